/// The sentences around the tables that every kind of profile has.
#pragma once

#include "report/page.h"

uint64_t page_run_count(const struct page *page, const char *fact_name);

/// "Trace of ./app", "Trace of ./app on 8 ranks" or "3 recordings together". The caller frees it.
char *profile_title(const struct profile *profile, size_t command_width);
/// The first line: the title, `details`, and how the run ended.
void page_heading(const struct page *page, const char *details);
/// "1.20 s cpu-time": the whole of a metric, and its name. The caller frees it.
char *describe_recorded(const struct stack_set *stacks, struct metric_id id, bool is_net);
/// Names the metrics that the page does not show, with their totals.
void page_other_metrics(const struct page *page, const struct stack_set *stacks);
/// Says that `count` rows, with `share` of the whole, are not shown. Nothing for none.
void page_note_left_out(const struct page *page, size_t count, const char *noun, double share);
/// The next step, below a warning or a note.
void page_hint(const struct page *page, const char *text);

/// A count that is worth a line unless it is zero: "SEVERITY: COUNT NOUNs TEXT".
struct counted_caveat {
	uint64_t count;
	const char *severity;
	const char *noun;
	const char *text;
	/// May be NULL.
	const char *hint;
};

void page_counted_caveats(const struct page *page, const struct counted_caveat *caveats,
			  size_t count);
/// Whether the profile is cut short or from a newer version, and the run's own warnings.
void page_run_caveats(const struct page *page);
/// The same in short, for one of several profiles. `subject` names it: "the old trace".
void profile_list_gaps(const struct profile *profile, const char *subject, string_list *out);
void page_end(const struct page *page);
/// What to type for the rows that were left out. The caller frees it.
char *page_way_to_all_rows(const struct page *page);
