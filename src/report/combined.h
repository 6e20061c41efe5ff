/// Several profiles of one program in one table: by function, what was predicted, sampled and
/// counted, and what making it faster would gain.
#pragma once

#include "report/exhibit.h"
#include "report/report.h"

enum column_role {
	ROLE_PREDICTED,
	ROLE_SAMPLED,
	ROLE_EXACT,
	COLUMN_ROLE_COUNT,
};

struct combined_column {
	enum column_role role;
	uint32_t exhibit;
	/// NO_INDEX for the predictions that a trace has kept.
	struct metric_id source;
	/// Its name differs from those of the other columns, and belongs to the table.
	struct metric metric;
	uint64_t total;
};

struct combined_cell {
	/// False if the profile does not have the function.
	bool is_known;
	struct function_id function;
	uint64_t self;
	uint64_t total;
	/// Of the function's machine code: with what was inlined into it, and without its own
	/// inlined copies.
	uint64_t compiled_self;
	/// It was traced for only a part of the run.
	bool is_partial;
};

enum combined_flag {
	FLAG_NONE,
	FLAG_WORTH_FIXING,
	FLAG_HOT_NOT_WORTH_FIXING,
	FLAG_HURTS,
};

struct combined_row {
	const struct profile *profile;
	const struct function *function;
	/// By column.
	struct combined_cell *cells;
	bool has_calls;
	uint64_t calls;
	/// Samples found it only inlined, so predictions and counts have it in its callers.
	bool is_inlined;
	/// Its greatest measured share, and what that is of.
	double heat;
	const char *heat_metric;
	/// The experiment with the best gain, or NULL. It may be of just one line of the function.
	const struct curve *curve;
	bool is_curve_of_line;
	enum combined_flag flag;
};

struct combined {
	const struct exhibit *exhibits;
	size_t exhibit_count;
	/// In the order of their roles.
	VEC(struct combined_column) columns;
	/// The exhibit with experiments, or NO_INDEX.
	uint32_t causal;
	/// The hottest, and those with the greatest gain, come first.
	VEC(struct combined_row) rows;
	/// Why the profiles may not be of one program, a sentence each.
	string_list warnings;
	struct string_table names;
};

/// Borrows the exhibits. Guard the result with combined_release().
struct combined combined_of(const struct exhibit *exhibits, size_t count);
void combined_release(struct combined *combined);

/// The self value's share of the column.
double combined_share(const struct combined *combined, const struct combined_row *row,
		      size_t column);
/// The first column with that role, or NO_INDEX.
uint32_t combined_find_column(const struct combined *combined, enum column_role role);
const struct progress_point *combined_point(const struct combined *combined,
					    const struct curve *curve);
/// "predicted", "sampled" or "exact".
const char *column_role_name(enum column_role role);
/// "worth-fixing", "hot-not-worth-fixing", "hurts", or NULL.
const char *combined_flag_name(enum combined_flag flag);

/// The table's own warnings, and what each profile lacks. Guard it with string_list_release().
string_list combined_warnings(const struct combined *combined);
/// Why the row has its flag, to follow its name: "is worth fixing: ...". The caller frees it.
char *combined_explain(const struct combined *combined, const struct combined_row *row);
/// Of the options, only `top` and `wide` apply.
void combined_text(const struct combined *combined, const struct report_options *options,
		   struct buffer *out);
/// Writes the document of docs/json.md. The caller checks the stream for errors.
void combined_json(const struct combined *combined, FILE *out);
