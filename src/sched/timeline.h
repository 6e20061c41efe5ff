/// Running and waiting time by period of the run. The periods grow with the run, so that there are
/// never more than MOST_SCHED_PERIODS. Times count from its start. A zeroed timeline is empty.
#pragma once

#include "profile/sched_run.h"

struct timeline {
	/// How often the periods have doubled.
	unsigned doublings;
	struct sched_period periods[MOST_SCHED_PERIODS];
};

void timeline_add_running(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns);
/// Spreads `waiting_ns` evenly between the two times.
void timeline_add_waiting(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns,
			  uint64_t waiting_ns);
/// The same for what is known only as sums. It ignores `usable_cores`.
void timeline_spread(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns,
		     struct sched_period amounts);
void timeline_add_switch(struct timeline *timeline, uint64_t time_ns);

/// Gives the run its periods, up to its `elapsed_ns`.
void timeline_finish(struct timeline *timeline, struct sched_run *run);
