#include "sched/timeline.h"

#include <sys/param.h>

enum {
	/// The first periods last about 4 ms.
	FIRST_PERIOD_BITS = 22
};

static unsigned period_bits(const struct timeline *timeline)
{
	return FIRST_PERIOD_BITS + timeline->doublings;
}

static void add_amounts(struct sched_period *sum, struct sched_period part)
{
	sum->running_ns += part.running_ns;
	sum->waiting_ns += part.waiting_ns;
	sum->switches += part.switches;
}

/// Makes room for the time, and returns the index of its period.
static size_t reach(struct timeline *timeline, uint64_t time_ns)
{
	while (time_ns >> period_bits(timeline) >= MOST_SCHED_PERIODS) {
		for (size_t i = 1; i < MOST_SCHED_PERIODS; i++) {
			add_amounts(&timeline->periods[i / 2], timeline->periods[i]);
			timeline->periods[i] = (struct sched_period){0};
		}
		timeline->doublings++;
	}
	return time_ns >> period_bits(timeline);
}

static uint64_t take_share(uint64_t *amount, uint64_t part, uint64_t whole)
{
	uint64_t share = (uint64_t)((unsigned __int128)*amount * part / MAX(whole, 1));
	*amount -= share;
	return share;
}

void timeline_spread(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns,
		     struct sched_period amounts)
{
	size_t last = reach(timeline, end_ns - (end_ns > 0));
	for (size_t i = start_ns >> period_bits(timeline); i < last; i++) {
		uint64_t part_ns = ((i + 1) << period_bits(timeline)) - start_ns;
		uint64_t rest_ns = end_ns - start_ns;
		add_amounts(&timeline->periods[i],
			    (struct sched_period){
				    .running_ns = take_share(&amounts.running_ns, part_ns, rest_ns),
				    .waiting_ns = take_share(&amounts.waiting_ns, part_ns, rest_ns),
				    .switches = take_share(&amounts.switches, part_ns, rest_ns),
			    });
		start_ns += part_ns;
	}
	add_amounts(&timeline->periods[last], amounts);
}

void timeline_add_running(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns)
{
	timeline_spread(timeline, start_ns, end_ns,
			(struct sched_period){.running_ns = end_ns - start_ns});
}

void timeline_add_waiting(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns,
			  uint64_t waiting_ns)
{
	timeline_spread(timeline, start_ns, end_ns,
			(struct sched_period){.waiting_ns = waiting_ns});
}

void timeline_add_switch(struct timeline *timeline, uint64_t time_ns)
{
	timeline_spread(timeline, time_ns, time_ns, (struct sched_period){.switches = 1});
}

void timeline_finish(struct timeline *timeline, struct sched_run *run)
{
	size_t last = reach(timeline, run->elapsed_ns - (run->elapsed_ns > 0));
	run->period_ns = UINT64_C(1) << period_bits(timeline);
	for (size_t i = 0; i <= last; i++)
		VEC_PUSH(&run->periods, timeline->periods[i]);
}
