/// What `hotseat-llvm summarize` tells hotseat about a module. The two are built together, so this
/// is not a stored format.
///
/// A request on standard input is a u64 size and that many bytes of bitcode or textual IR. The
/// reply on standard output is a u64 size and that many bytes: a summary_status, then a message or
/// a summary. Below, numbers are varints, and `X*` is a count followed by that many X.
///
///     summary    source-name symbol* table* function*
///     symbol     name symbol_flags aliasee+1
///     table      symbol reference*            a variable whose initial value holds addresses
///     function   symbol file line object-symbol object-bytes function_flags type arguments block*
///     block      block_flags branch_test trips count[OPERATION_COUNT] successor* call* reference*
///                branch-line [branch-file]    the file, "" for the function's, unless the line is
///                0
///     call       callee+1 type slot constant-arguments string-arguments
///     reference  symbol slot receiver+1       an address that is taken, and who is handed it
///
/// Symbols and blocks are named by index, and "+1" makes 0 mean none. A type is a hash of a
/// function's signature. A slot says where a function pointer is kept.
#pragma once

/// The source-name of a module that gives none.
#define IR_UNKNOWN_SOURCE "<unknown>"

enum summary_status {
	SUMMARY_OK,
	SUMMARY_FAILED,
};

enum symbol_flags {
	SYMBOL_INTERNAL = 1 << 0,
	/// Other modules may define it too.
	SYMBOL_WEAK = 1 << 1,
	/// No other binary can take its place.
	SYMBOL_HIDDEN = 1 << 2,
	SYMBOL_VARIABLE = 1 << 3,
};

enum function_flags {
	FUNCTION_MARKED_COLD = 1 << 0,
	FUNCTION_MARKED_HOT = 1 << 1,
	FUNCTION_MARKED_INLINE = 1 << 2,
	FUNCTION_VARIADIC = 1 << 3,
	FUNCTION_RETURNS_VALUE = 1 << 4,
};

enum block_flags {
	BLOCK_RETURNS = 1 << 0,
	/// It ends in `unreachable`, or goes on unwinding.
	BLOCK_DEAD_END = 1 << 1,
	BLOCK_HANDLES_EXCEPTION = 1 << 2,
	BLOCK_CALLS_COLD = 1 << 3,
	/// It passes a string that reads like an error message.
	BLOCK_COMPLAINS = 1 << 4,
};

/// What a block's branch decides on. The first successor is where it goes if this holds.
enum branch_test {
	TEST_NONE,
	/// A switch or a computed goto.
	TEST_MANY_WAYS,
	/// __builtin_expect says so.
	TEST_EXPECTED,
	/// A counter is compared with its bound; the successors are in no order. With a constant
	/// start, step and bound, the block has `trips`.
	TEST_COUNTER_CONSTANT,
	TEST_COUNTER_ARGUMENT,
	TEST_COUNTER_OTHER,
	TEST_POINTERS_EQUAL,
	TEST_NEGATIVE,
	TEST_INTEGERS_EQUAL,
	TEST_FLOATS_EQUAL,
	TEST_FLOAT_ORDER,
	/// A global variable is not zero, as an option that is switched on.
	TEST_GLOBAL_SET,
	TEST_OTHER,
	TEST_COUNT,
};

enum operation {
	OPERATION_ADD,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_BITS,
	OPERATION_FLOAT,
	OPERATION_FLOAT_DIVIDE,
	OPERATION_COMPARE,
	OPERATION_CAST,
	OPERATION_PHI,
	/// An address with constant offsets, and one with a variable index.
	OPERATION_FIELD,
	OPERATION_INDEX,
	OPERATION_LOAD,
	OPERATION_STORE,
	OPERATION_CALL,
	OPERATION_ATOMIC,
	/// The rest describe instructions that are already counted above.
	OPERATION_FIRST_TRAIT,
	OPERATION_VECTOR = OPERATION_FIRST_TRAIT,
	OPERATION_GLOBAL_ACCESS,
	OPERATION_POINTER_LOAD,
	OPERATION_NARROW_ACCESS,
	OPERATION_FLOAT_ACCESS,
	/// An index that was itself loaded from an array.
	OPERATION_GATHER,
	OPERATION_COUNT,
};

enum pointer_slot {
	SLOT_UNKNOWN,
	SLOT_ARGUMENT,
	/// SLOT_FIELD + N is byte N of a structure, or of a virtual table from its first function.
	SLOT_FIELD,
};
