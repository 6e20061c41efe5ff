/// One exhibit's tables, each with its heaviest rows first, so that a page can take as many as it
/// has room for.
#pragma once

#include "analysis/views.h"
#include "report/exhibit.h"

enum {
	SHEET_MAX_METRICS = 32
};

struct sheet_metric {
	struct metric_id id;
	uint64_t total;
	uint64_t samples;
	bool has_paths;
	bool has_lines;
};

struct ranked_row {
	/// Rises as the row's greatest share of any metric falls.
	uint64_t rank;
	uint32_t row;
};

typedef VEC(struct ranked_row) ranking;

#define UNKNOWN_CALLS UINT64_MAX

struct sheet_edge {
	struct function_id caller;
	struct function_id callee;
	uint64_t calls;
};

struct sheet {
	const struct exhibit *exhibit;
	const struct profile *profile;
	/// Those that the page has, and which of them comes first.
	VEC(struct sheet_metric) metrics;
	size_t first_metric;
	size_t metrics_left_out;

	/// Has the functions and the lines.
	struct views views;
	ranking functions;
	ranking lines;
	/// By function; NULL if no call was counted.
	uint64_t *calls;

	/// False for the kinds that have no callers.
	bool has_paths;
	/// The keys of the table are indices of these.
	VEC(struct sheet_edge) edges;
	struct usage_table edge_values;
	ranking ranked_edges;

	/// Some function is known to be of a program, and not of a library.
	bool knows_program;
};

/// Guard the result with sheet_release().
struct sheet sheet_of(const struct exhibit *exhibit);
void sheet_release(struct sheet *sheet);

/// A value's share of a metric as a whole number, where all of it is SHEET_WHOLE. Only 0 gives 0.
#define SHEET_WHOLE (UINT64_C(1) << 40)
uint64_t sheet_share(const struct sheet_metric *metric, uint64_t value);

/// Of a trace: the functions that have calls from only a part of the run.
size_t sheet_count_partly_traced(const struct sheet *sheet);
/// The metric of a trace's samples, if there are enough of them to go by; otherwise SIZE_MAX.
size_t sheet_telling_samples(const struct sheet *sheet);

/// Under hotseat's name for it, or perf's.
bool module_is_kernel(const struct module *module);
bool sheet_is_unnamed(const struct sheet *sheet, struct function_id function);
/// False for libraries, the kernel, MPI and the like: what the user cannot readily change. A
/// library with debug information that is not among the system's is taken for a part of the
/// program.
bool sheet_is_program(const struct sheet *sheet, struct function_id function);
/// A name without parameters and template arguments, of bounded length. The caller frees it.
char *sheet_label(const char *name);
