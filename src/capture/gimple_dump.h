/// Reads the text that GCC writes for -fdump-tree-optimized-raw-asmname-blocks. Operands stay
/// text, and lines of other kinds are skipped, so any input gives a result.
#pragma once

#include "base/string_table.h"

enum gimple_type {
	/// Also what a type is taken for when only a typedef's name is known.
	GIMPLE_INT64,
	GIMPLE_INT32,
	GIMPLE_INT16,
	GIMPLE_INT8,
	GIMPLE_BOOL,
	GIMPLE_FLOAT,
	GIMPLE_DOUBLE,
	GIMPLE_POINTER,
};

struct gimple_variable {
	enum gimple_type type;
	bool is_unsigned;
};

/// `gimple_assign <plus_expr, _3, _1, _2, NULL>` has the code "assign" and five operands.
struct gimple_statement {
	const char *code;
	VEC(const char *) operands;
};

struct gimple_block {
	uint32_t number;
	VEC(struct gimple_statement) statements;
	/// The numbers after `goto`: two for a condition, one for a jump.
	VEC(uint32_t) targets;
	/// The numbers of all blocks that can come next, by exceptions too.
	VEC(uint32_t) successors;
};

struct gimple_function {
	const char *symbol;
	/// The parameters come first.
	struct string_table variable_names;
	VEC(struct gimple_variable) variables;
	size_t parameter_count;
	VEC(struct gimple_block) blocks;
};

/// A zeroed dump is empty.
struct gimple_dump {
	VEC(struct gimple_function) functions;
	struct string_table strings;
};

void gimple_dump_parse(const char *text, struct gimple_dump *out);
/// Drops the functions whose symbols do not match a shell pattern.
void gimple_dump_keep(struct gimple_dump *dump, const char *pattern);
void gimple_dump_release(struct gimple_dump *dump);

/// The length of the text up to the first `stop` that is outside all brackets and quotes.
size_t gimple_span_until(const char *text, char stop);
