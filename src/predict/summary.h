/// A module as hotseat-llvm summarises it. wire/ir_summary.h has the meaning of the fields.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/index_map.h"
#include "base/vec.h"
#include "wire/ir_summary.h"

/// A run of items in one of a summary's vectors.
struct span {
	uint32_t first;
	uint32_t count;
};

/// Loops with `item` pointing at each item of `vec` within `span`.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared.
#define SPAN_FOREACH(item, vec, span)                                                             \
	for (__typeof__(*(vec)->items) *item = (span).count ? (vec)->items + (span).first : NULL; \
	     item && item < (vec)->items + (span).first + (span).count; item++)
// NOLINTEND(bugprone-macro-parentheses)

struct summary_symbol {
	const char *name;
	uint32_t flags;
	/// The symbol that this is an alias of, or NO_INDEX.
	uint32_t aliasee;
};

struct summary_reference {
	uint32_t symbol;
	uint32_t slot;
	/// A symbol, or NO_INDEX.
	uint32_t receiver;
};

struct summary_call {
	/// A symbol, or NO_INDEX for an indirect call, which has a type and a slot instead.
	uint32_t callee;
	uint32_t type;
	uint32_t slot;
	uint32_t constant_arguments;
	uint32_t string_arguments;
};

struct summary_block {
	uint32_t flags;
	enum branch_test test;
	uint32_t trips;
	uint32_t operations[OPERATION_COUNT];
	/// Successors are numbered within their function.
	struct span successors;
	struct span calls;
	struct span references;
	/// Of its branch, if that is in a loop; otherwise 0. The file is "" for the function's own.
	uint32_t line;
	const char *file;
};

struct summary_function {
	uint32_t symbol;
	/// "" if unknown.
	const char *file;
	uint32_t line;
	/// "" if the IR was prepared without an object, or the object lacks the function.
	const char *object_symbol;
	uint32_t object_bytes;
	uint32_t flags;
	uint32_t type;
	uint32_t argument_count;
	/// At least one; the first is the entry.
	struct span blocks;
};

struct summary_table {
	uint32_t symbol;
	struct span references;
};

/// Every index in it is within bounds. A zeroed summary is empty.
struct ir_summary {
	const char *source;
	/// Prepared with an object: a function without an object symbol is not in the binary.
	bool is_mirrored;
	VEC(struct summary_symbol) symbols;
	VEC(struct summary_table) tables;
	VEC(struct summary_function) functions;
	VEC(struct summary_block) blocks;
	VEC(uint32_t) successors;
	VEC(struct summary_call) calls;
	VEC(struct summary_reference) references;
	/// The strings point into this.
	struct buffer bytes;
};

MUST_CHECK struct error *ir_summary_parse(struct cursor bytes, struct ir_summary *out);
void ir_summary_release(struct ir_summary *summary);

/// How many instructions the block has, its branch included.
uint64_t summary_block_size(const struct summary_block *block);
