/// What the user's files come to: binaries, which have functions to rank, and modules of IR.
#pragma once

#include "ir/record.h"
#include "predict/predict.h"
#include "predict/summary.h"
#include "symbols/function_table.h"

/// A program, a shared library or an object.
struct binary {
	/// A real path, or "archive(member)".
	const char *path;
	struct elf_file *file;
	struct function_table *table;
	struct ir_records records;
	/// Not an object.
	bool is_linked;
	/// A library that was not named, but is linked by something that was.
	bool is_dependency;
};

/// One source's IR, or the news that it has none.
struct source_module {
	/// The source or file to name in messages.
	const char *subject;
	/// The input that it belongs to.
	const char *container;
	/// The binary that holds its machine code, or NO_INDEX.
	uint32_t binary;
	/// The IR is in a record or in a file; with neither, `problem` says why.
	const struct ir_record *record;
	const char *ir_path;
	/// Why there is no summary, or what the summary leaves out, or NULL.
	const char *problem;
	/// The next step for `problem`, or NULL.
	const char *hint;
	bool has_summary;
	struct ir_summary summary;
};

struct inputs {
	const struct predict_inputs *request;
	VEC(struct binary) binaries;
	VEC(struct source_module) modules;
	/// What is amiss with whole binaries. The strings here and above are in `strings`.
	VEC(struct prediction_gap) gaps;
	struct string_table strings;
	bool helper_stopped;
	/// Made on demand.
	char *scratch_folder;
	size_t scratch_count;
};

/// Opens the files and compiles the sources. `out` starts zeroed, and is released in any case.
MUST_CHECK struct error *inputs_load(const struct predict_inputs *request, struct inputs *out);
void inputs_release(struct inputs *inputs);

/// A fresh path in the scratch folder, valid as long as `inputs`.
MUST_CHECK struct error *inputs_scratch_path(struct inputs *inputs, const char **out);
/// Records the error as the module's problem, and frees it.
void inputs_note_problem(struct inputs *inputs, struct source_module *module, struct error *err);
void inputs_report_progress(const struct inputs *inputs, const char *stage, size_t done,
			    size_t total);
