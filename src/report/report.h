/// Traces, recordings and counts for people, and for programs.
#pragma once

#include <stdio.h>

#include "analysis/summary.h"
#include "analysis/views.h"
#include "base/buffer.h"

enum report_order {
	ORDER_SELF,
	ORDER_TOTAL,
	ORDER_CALLS,
	ORDER_MEAN,
	ORDER_WORST,
	ORDER_PREDICTED,
	ORDER_NAME,
};

/// What a text report shows of a job, besides its warnings. The last two can be combined.
enum job_view {
	JOB_VIEW_NONE = 0,
	JOB_VIEW_OVERVIEW = 1 << 0,
	JOB_VIEW_RANKS = 1 << 1,
	JOB_VIEW_MATRIX = 1 << 2,
};

enum {
	/// Of the table that a run ends with.
	CLOSING_TABLE_ROWS = 10
};

struct parallel_summary;

struct report_options {
	/// The most rows that a table shows. 0 shows all, with the functions that were never
	/// called.
	size_t top;
	/// The user chose `top`.
	bool has_top;
	/// Views pass over the rows that have no self value.
	bool self_only;
	enum report_order order;
	/// For a trace: what to show in place of the flat table. The first needs a summary with a
	/// tree, and the last is that tree added up in other ways, or NULL.
	bool tree;
	bool threads;
	const struct views *views;
	/// The metric that views are shown and sorted by.
	struct metric_id metric;
	/// That is an increase, as profile/imported.h has it, and tables take its decrease from it.
	bool is_net;
	/// A recording's tree has at most this many rows, or if 0 as many as `top` says, and leaves
	/// out the paths with a smaller share than the next.
	size_t top_paths;
	double least_path_share;
	/// Shortens no name or path, however wide the table gets.
	bool wide;
	/// Where else to look for source files, or NULL.
	const string_list *source_folders;
	/// NULL unless the profile is of a job.
	const struct parallel_summary *parallel;
	enum job_view job_view;
	/// The profile's file, for the line that says how to see more. May be NULL.
	const char *path;
};

/// Appends the whole report: the counts, the tables, and all that limits them. The text is
/// harmless to a terminal.
void report_text(const struct profile *profile, const struct summary *summary,
		 const struct report_options *options, struct buffer *out);

/// Appends only what says how far that can be trusted.
void report_trace_caveats(const struct profile *profile, const struct summary *summary,
			  const struct report_options *options, struct buffer *out);

/// Writes the document of docs/json.md, with every row. The caller checks the stream for errors.
void report_json(const struct profile *profile, const struct summary *summary,
		 const struct report_options *options, FILE *out);

/// The same two for a recording, with the views that were computed. The orders that they know are
/// self, total and name.
void report_recording_text(const struct views *views, const struct report_options *options,
			   struct buffer *out);
void report_recording_json(const struct views *views, const struct report_options *options,
			   FILE *out);
/// Appends only the warnings and notes of report_recording_text().
void report_recording_caveats(const struct stack_set *stacks, struct metric_id metric,
			      struct buffer *out);

/// The same three for a count. Its views can be in order of calls too.
void report_count_text(const struct views *views, const struct report_options *options,
		       struct buffer *out);
void report_count_json(const struct views *views, const struct report_options *options, FILE *out);
void report_count_caveats(const struct stack_set *stacks, struct metric_id metric, bool has_paths,
			  struct buffer *out);
