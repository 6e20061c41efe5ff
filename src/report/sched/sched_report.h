/// How a program's threads were scheduled, and what that cost: for people, and for programs.
#pragma once

#include "analysis/sched/pools.h"
#include "profile/sched_costs.h"
#include "report/document.h"
#include "report/page.h"

/// What the parts of such a report work from.
struct sched_findings {
	const struct stack_set *stacks;
	const struct profile *profile;
	/// False if the file ends before the figures, which are then all 0.
	bool has_run;
	struct sched_run run;
	thread_pool_list pools;
	/// False if the machine could not be calibrated. They are then all 0.
	bool has_costs;
	struct sched_costs costs;
};

/// Borrows the set, which is settled and of one file. Guard the result with
/// sched_findings_release().
struct sched_findings sched_findings_of(const struct stack_set *stacks);
void sched_findings_release(struct sched_findings *findings);

/// With `is_short`, it is the answer that a run closes with. `options->threads` gives a row for
/// each thread.
void report_sched_text(const struct sched_findings *findings, const struct report_options *options,
		       bool is_short, struct buffer *out);
/// Two parts of that, for findings that have a run: whether threads compete, and all caveats.
void page_sched_demand(const struct page *page, const struct sched_run *run);
void page_sched_caveats(const struct page *page, const struct sched_findings *findings);
/// Adds the members "sched", "compare" and "advice".
void document_sched(struct document *doc, const struct stack_set *stacks);
