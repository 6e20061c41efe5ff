/// What `hotseat sched --simulate` found, in a report. All add nothing if it was not run.
#pragma once

#include "report/sched/sched_costs.h"

void page_simulation(const struct page *page, const struct sched_findings *findings);
/// Adds a member to the open object.
void document_simulation(struct document *doc, const struct sched_findings *findings);
/// Appends the functions that pay in the model.
void simulated_cold_functions(const struct profile *profile, cold_function_list *out);
