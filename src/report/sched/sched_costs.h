/// What switching cost, in a report on scheduling.
#pragma once

#include "report/sched/sched_report.h"

/// The one sentence that comes first.
void page_cost_answer(const struct page *page, const struct sched_findings *findings);
/// How the direct and the indirect cost were arrived at. Ends in an empty line.
void page_cost_details(const struct page *page, const struct sched_findings *findings);
/// The functions that pay for cold caches, if any do. Ends in an empty line.
void page_cold_functions(const struct page *page, const struct sched_findings *findings,
			 size_t most_rows);
void page_cost_caveats(const struct page *page, const struct sched_findings *findings);

/// Adds members to the open object.
void document_sched_costs(struct document *doc, const struct sched_findings *findings);

struct cold_function {
	struct function_id id;
	uint64_t lost_ns;
};

typedef VEC(struct cold_function) cold_function_list;

/// The greatest loss first. Guard the result with vec_release().
cold_function_list cold_functions(const struct sched_findings *findings);
