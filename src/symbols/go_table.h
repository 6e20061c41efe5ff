/// The table of functions that every Go program carries, stripped or not (.gopclntab), in the
/// layouts of Go 1.18 and later. The Go runtime's symtab.go describes it.
#pragma once

#include "symbols/elf_file.h"

/// For the commands that can do nothing with Go code.
#define GO_COMMANDS_HINT \
	"`hotseat record`, `count`, `sched` and `causal` work on a Go program as it is"

/// Each cursor runs from the start of its part to the end of the table.
struct go_table {
	const struct elf_file *file;
	uint64_t elf_vaddr;
	/// The layout of Go 1.20 and later, which has the lines where functions start.
	bool has_start_lines;
	uint64_t function_count;
	/// The address that functions count from.
	uint64_t text_vaddr;
	/// funcnametab, cutab, filetab, pctab and functab.
	struct cursor names;
	struct cursor units;
	struct cursor files;
	struct cursor values;
	struct cursor functions;
};

enum go_function_flag {
	GO_FUNCTION_TOP_FRAME = 1 << 0,
	GO_FUNCTION_WRITES_SP = 1 << 1,
};

struct go_function {
	/// `end` is the start of the next function.
	uint64_t start;
	uint64_t end;
	const char *name;
	/// Tables for go_table_value(): the frame's size, the file's index in the unit, and the
	/// line.
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	/// The index in the table's `units` of this function's first file.
	uint32_t unit;
	/// 0 before Go 1.20.
	uint32_t start_line;
	/// A set of enum go_function_flag.
	uint8_t flags;
	/// Arrays of 32-bit offsets: of more tables for go_table_value() (pcdata), and of data
	/// from the module's gofunc (funcdata).
	struct cursor value_tables;
	struct cursor data_offsets;
};

/// True of a file that Go has linked, whether or not its table can be read.
bool file_has_go_code(const struct elf_file *file);
/// Returns false if the file has no table that we can read. The table borrows `file`, and needs no
/// release.
bool go_table_open(const struct elf_file *file, struct go_table *out);
/// The function at a position below `function_count`.
bool go_table_function(const struct go_table *table, uint64_t position, struct go_function *out);
/// Finds the function that holds an address.
bool go_table_find(const struct go_table *table, uint64_t elf_vaddr, struct go_function *out);
/// Finds what one of a function's tables says about an address. Table 0 says nothing.
bool go_table_value(const struct go_table *table, const struct go_function *function,
		    uint32_t value_table, uint64_t elf_vaddr, int32_t *out);
/// Reads a word of the runtime's moduledata, by index. It searches the file, so keep the answer.
bool go_table_module_word(const struct go_table *table, size_t index, uint64_t *out);

/// A walk through one of a function's tables. Each step gives a value, and where it ends.
struct go_value_walk {
	struct cursor in;
	uint64_t function_start;
	uint64_t end;
	int32_t value;
};

struct go_value_walk go_value_walk_begin(const struct go_table *table,
					 const struct go_function *function, uint32_t value_table);
bool go_value_walk_next(struct go_value_walk *walk);
