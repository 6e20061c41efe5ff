/// The tables of the stacks at which threads blocked, and at which they were preempted.
#pragma once

#include "report/sched/sched_report.h"

void page_switch_sites(const struct page *page, const struct sched_findings *findings,
		       size_t most_rows);
