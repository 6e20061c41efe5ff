/// The modules taken together, as a linker would see them. They are never really linked, so
/// duplicate definitions do no harm, and static functions stay with their modules.
#pragma once

#include "predict/inputs.h"
#include "predict/library_calls.h"

/// A function that has IR.
struct routine {
	uint32_t module;
	const struct summary_function *function;
	/// Index in the functions of its binary's table, or NO_INDEX.
	uint32_t compiled;
	/// NO_INDEX if it is not in its binary: it was inlined everywhere, or is not used.
	uint32_t row;
	/// Another copy of it is the one that counts.
	bool is_duplicate;
};

/// A variable whose initial value holds addresses.
struct address_table {
	uint32_t module;
	const struct summary_table *table;
};

enum target_kind {
	/// In a library without IR.
	TARGET_LIBRARY,
	TARGET_ROUTINE,
	TARGET_TABLE,
	/// A function that has a row, but no IR.
	TARGET_ROW,
};

/// What a symbol stands for.
struct target {
	enum target_kind kind;
	uint32_t index;
	/// LIBRARY_OTHER unless the kind is TARGET_LIBRARY.
	enum library_class library_class;
};

struct row_origin {
	/// The binary and the index in its table's functions, or NO_INDEX twice.
	uint32_t binary;
	uint32_t compiled;
	/// NO_INDEX for a row that is ranked by size.
	uint32_t routine;
	/// It has no IR because nobody wrote it for this program: a compiler generated it, or it is
	/// from a static system library.
	bool is_incidental;
};

struct binary_links {
	/// For each function of the table: the routine that describes it, and its row. Either may
	/// be NO_INDEX.
	uint32_t *routines;
	uint32_t *rows;
};

struct program {
	const struct inputs *inputs;
	struct prediction *rows;
	/// In the order of the modules and their functions.
	VEC(struct routine) routines;
	VEC(struct address_table) tables;
	/// [binaries]
	struct binary_links *links;
	/// [modules][symbols]
	struct target **targets;
	/// [rows]
	VEC(struct row_origin) row_origins;
};

/// Joins the modules, and adds the rows and gaps to `rows`. Guard *out with program_release().
void program_link(const struct inputs *inputs, struct prediction *rows, struct program *out);
void program_release(struct program *program);

/// True for a specialised copy of an inline function that only its own source uses.
bool routine_is_private_copy(const struct program *program, const struct routine *routine);

static inline const struct ir_summary *program_summary(const struct program *program,
						       uint32_t module)
{
	return &program->inputs->modules.items[module].summary;
}

static inline const struct summary_symbol *routine_symbol(const struct program *program,
							  const struct routine *routine)
{
	return &program_summary(program, routine->module)->symbols.items[routine->function->symbol];
}

/// NO_INDEX for IR that stands alone.
static inline uint32_t routine_binary(const struct program *program, const struct routine *routine)
{
	return program->inputs->modules.items[routine->module].binary;
}
