/// Predicts where a program will spend its time, from its IR.
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "base/string_table.h"
#include "gnn/model.h"
#include "predict/calibration.h"
#include "predict/evidence.h"
#include "predict/selection.h"

/// The system_code of the error for inputs that carry no IR at all.
#define PREDICT_NO_IR ENODATA

/// A function with this share of the time or more is hot. The threshold is Hotspy's.
#define HOT_SHARE 0.001

struct predict_inputs {
	/// NULL-terminated: programs, shared libraries, objects, archives, .bc and .ll files,
	/// sources and compile_commands.json files. Linked libraries with IR are included.
	char *const *paths;
	/// Options for compiling bare sources; NULL-terminated, or NULL.
	char *const *compiler_options;
	bool keeps_evidence;
	/// May be NULL. `stage` is a phrase such as "reading IR".
	void (*on_progress)(void *context, const char *stage, size_t done, size_t total);
	void *context;
};

enum prediction_source {
	PREDICTED_BY_MODEL,
	/// There was no IR for the function.
	PREDICTED_BY_SIZE,
};

struct predicted_function {
	/// The file that holds the function. For a program or shared library, its real path.
	const char *module;
	/// Index in the functions of that module's function_table, or NO_INDEX if the module is not
	/// a program or shared library.
	uint32_t table_index;
	const char *symbol;
	/// As binary_function has it; "" for a function that is not in a binary.
	const char *unit;
	const char *name;
	/// NULL and 0 if unknown.
	const char *file;
	uint32_t line;
	/// Of the machine code, or 0 if there is none.
	uint64_t size_bytes;
	/// See fingerprint_of().
	uint64_t fingerprint;
	enum prediction_source source;
	double share;
	/// With its callees, whose time is split among their callers by branch heuristics.
	double total_share;
	/// NAN for a function that is ranked by size.
	double calls;
	/// Its mean share in the runs that the model recalls, if there are any.
	double recalled_share;
	bool selected;
	/// If the prediction has evidence: the function's index in its nodes, or NO_INDEX.
	uint32_t node;
};

#define GAP_MISSING_LIBRARY "this library was not found; set LD_LIBRARY_PATH"

/// Something that the model could not see, or saw only in part.
struct prediction_gap {
	/// A source, an object or a binary.
	const char *subject;
	const char *reason;
	/// How many functions are ranked by size because of it. May be 0.
	size_t function_count;
};

struct prediction {
	/// By falling share; the shares sum to 1. For a binary, all the functions of its
	/// function_table but for the toolchain's own, such as _start.
	VEC(struct predicted_function) functions;
	/// By falling count of functions.
	VEC(struct prediction_gap) gaps;
	size_t by_size_count;
	size_t selected_count;
	/// Some IR went unread because LLVM stopped, perhaps only for want of memory.
	bool helper_stopped;
	/// How many of the runs that the model was tuned on are of this program.
	size_t recalled_count;
	/// The model's, and the program's. predict/confidence.h reads these.
	struct calibration calibration;
	struct traits traits;
	/// NULL unless it was asked for.
	struct evidence *evidence;
	/// Owns the strings above.
	struct string_table strings;
};

/// Runs helper processes, and waits for them by id. The caller frees *out with prediction_free().
MUST_CHECK struct error *predict(const struct predict_inputs *inputs, const struct gnn_model *model,
				 struct selection_rule rule, struct prediction **out);
/// Selects afresh, by another rule.
void prediction_select(struct prediction *prediction, struct selection_rule rule);
/// The order of a prediction's functions, for qsort().
int predicted_function_compare(const void *left, const void *right);
void prediction_free(struct prediction *prediction);
DEFINE_RELEASE(prediction, prediction_free)
