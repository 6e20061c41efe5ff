/// BOLT's description of the counters that it puts in code: the note in .bolt.instr.tables.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

#define BOLT_TABLES_SECTION ".bolt.instr.tables"
/// The counter of an edge or a call whose count follows from those of others.
#define NO_COUNTER UINT32_MAX

/// A place in the original code.
struct bolt_place {
	/// Where the function's name is in the tables' strings, as a profile spells it.
	uint32_t name;
	uint32_t offset;
};

/// An entry of a function.
struct bolt_target {
	struct bolt_place place;
	uint64_t new_elf_vaddr;
};

/// Blocks are numbered within their function. The edges without a counter form trees, and each
/// leaf of those has a counter of its own.
struct bolt_leaf {
	uint32_t block;
	uint32_t counter;
};

struct bolt_edge {
	struct bolt_place from;
	uint32_t from_block;
	struct bolt_place to;
	uint32_t to_block;
	uint32_t counter;
};

/// A direct call. Without a counter, it runs as often as its block.
struct bolt_call {
	struct bolt_place from;
	uint32_t from_block;
	struct bolt_place to;
	uint32_t counter;
	uint64_t target_new_elf_vaddr;
};

struct bolt_entry {
	uint64_t block;
	uint64_t new_elf_vaddr;
};

struct bolt_function {
	VEC(struct bolt_leaf) leaves;
	VEC(struct bolt_edge) edges;
	VEC(struct bolt_call) calls;
	VEC(struct bolt_entry) entries;
	/// Above the number of any block that these name.
	uint32_t block_count;
};

struct bolt_tables {
	/// By the numbers that the code has for them.
	VEC(struct bolt_place) indirect_calls;
	/// In order of new address.
	VEC(struct bolt_target) targets;
	VEC(struct bolt_function) functions;
	/// Above the number of any counter.
	size_t counter_count;
	/// Borrowed from the note.
	struct cursor strings;
};

/// `out` starts zeroed, and is to be released even on failure.
MUST_CHECK struct error *bolt_tables_parse(struct cursor note, struct bolt_tables *out);
void bolt_tables_release(struct bolt_tables *tables);

/// NULL if the place has no usable name.
const char *bolt_tables_name(const struct bolt_tables *tables, struct bolt_place place);
/// The entry at an address of the new code, or NULL.
const struct bolt_target *bolt_tables_target(const struct bolt_tables *tables,
					     uint64_t new_elf_vaddr);
