/// The tables of a report on scheduling. Each ends in an empty line.
#pragma once

#include "report/sched/sched_report.h"

void page_pools(const struct page *page, const struct sched_findings *findings);
void page_sched_threads(const struct page *page, const struct sched_findings *findings);
/// Runnable threads against usable cores over time.
void page_demand(const struct page *page, const struct sched_run *run);
void page_slices(const struct page *page, const struct sched_counts *counts);
