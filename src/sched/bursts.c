#include "sched/bursts.h"

#include <sys/param.h>

#include "base/clock.h"

/// What these cost in a virtual machine, where each traps to the host. They are less elsewhere.
#define SAMPLE_COST_NS 6000.0
#define TIMER_COST_NS 5000.0
#define RECORDS_COST_NS 2000.0
/// The share of the running time for records and samples together. Records alone can take more than
/// all of it, so samples may always cost the second, in proportion to them.
#define BUDGET_SHARE 0.029
#define SAMPLES_TO_RECORDS 0.45
/// The timer may take this share of the running time. Beyond it, it takes the place of samples.
#define FREE_TIMER_SHARE 0.005
#define SHORTEST_BURST_NS (40 * NS_PER_MS)
#define LONGEST_PAUSE_RATIO 9.0
/// A pause must save much more than it costs to begin and to end it.
#define LEAST_PAUSE_RATIO 0.2

enum {
	/// A burst and its pause last at least so many times as long as a shift.
	SHIFTS_A_CYCLE = 500
};

static struct burst_totals since_mark(const struct bursts *bursts, struct burst_totals totals)
{
	const struct burst_totals *mark = &bursts->at_mark;
	return (struct burst_totals){
		.running_ns = totals.running_ns - MIN(mark->running_ns, totals.running_ns),
		.switches = totals.switches - mark->switches,
		.timed_switches =
			totals.timed_switches - MIN(mark->timed_switches, totals.timed_switches),
	};
}

static double pause_ratio(const struct bursts *bursts, struct burst_totals burst)
{
	double sample_share = SAMPLE_COST_NS * bursts->frequency_hz / NS_PER_S;
	double running_ns = (double)MAX(burst.running_ns, 1);
	double timer_share = TIMER_COST_NS * (double)burst.timed_switches / running_ns;
	double record_share = RECORDS_COST_NS * (double)burst.switches / running_ns;
	double allowed_share = sample_share + FREE_TIMER_SHARE;
	if (bursts->has_budget)
		allowed_share = MIN(allowed_share, MAX(BUDGET_SHARE - record_share,
						       SAMPLES_TO_RECORDS * record_share));
	double ratio = (sample_share + timer_share) / allowed_share - 1;
	return ratio < LEAST_PAUSE_RATIO ? 0 : MIN(ratio, LONGEST_PAUSE_RATIO);
}

void bursts_finish(struct bursts *bursts, struct burst_totals totals)
{
	if (!bursts->is_paused) {
		struct burst_totals burst = since_mark(bursts, totals);
		bursts->sampled.running_ns += burst.running_ns;
		bursts->sampled.switches += burst.switches;
		bursts->sampled.timed_switches += burst.timed_switches;
	}
	bursts->at_mark = totals;
}

bool bursts_advance(struct bursts *bursts, struct burst_totals totals, uint64_t now_ns)
{
	uint64_t length_ns = now_ns - bursts->mark_ns;
	bool was_paused = bursts->is_paused;
	uint64_t least_ns =
		(uint64_t)((double)(SHIFTS_A_CYCLE * bursts->shift_ns) / (1 + bursts->pause_ratio));
	if (was_paused ? now_ns < bursts->pause_end_ns
		       : length_ns < MAX(SHORTEST_BURST_NS, least_ns))
		return false;

	if (!was_paused) {
		bursts->pause_ratio = pause_ratio(bursts, since_mark(bursts, totals));
		bursts->pause_end_ns = now_ns + (uint64_t)(bursts->pause_ratio * (double)length_ns);
	}
	bursts_finish(bursts, totals);
	bursts->mark_ns = now_ns;
	bursts->is_paused = !was_paused && bursts->pause_ratio > 0;
	return bursts->is_paused != was_paused;
}
