#include "sample/brief_waits.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

/// No more than this is missed of one wait: a look takes about 30 us, and a timer's slack is 50.
#define MOST_MISSED_NS (NS_PER_MS / 10.0)
#define SURE_DEVIATIONS 3
/// Turns on a CPU that come faster than this are no preemptions.
#define FREQUENT_TURN_NS NS_PER_MS

void brief_waits_start(struct brief_waits *waits, pid_t tid)
{
	struct thread_switches switches;
	if (proc_thread_switches(tid, &switches))
		waits->switches = switches.voluntary;
}

void brief_waits_note_stop(struct brief_waits *waits, uint64_t longest_ns)
{
	waits->switches++;
	waits->missed_ns -= (double)longest_ns;
}

static void add_span(struct brief_waits *waits, const struct look_span *span)
{
	// The kernel books time late, so this can be negative, or too long. The sum evens out.
	double elapsed_ns = (double)span->elapsed_ns;
	double blocked_ns = elapsed_ns - (double)(span->after.cpu_ns - span->before.cpu_ns) -
			    (double)(span->after.waiting_ns - span->before.waiting_ns);
	waits->missed_ns += blocked_ns - (span->is_sampled ? elapsed_ns : 0);
	waits->variance += fmax(0, blocked_ns * (elapsed_ns - blocked_ns));
}

static bool is_sure(const struct brief_waits *waits, uint64_t least_ns)
{
	return waits->missed_ns >= (double)least_ns + SURE_DEVIATIONS * sqrt(waits->variance);
}

static uint64_t open_switches(const struct brief_waits *waits)
{
	return waits->read_switches - MIN(waits->switches, waits->read_switches);
}

/// What its waits cannot explain is a hypervisor's, or a wait for a CPU that goes on.
static double explicable_ns(const struct brief_waits *waits)
{
	return fmin(waits->missed_ns, (double)open_switches(waits) * MOST_MISSED_NS);
}

static uint64_t settle(struct brief_waits *waits, uint64_t least_ns)
{
	uint64_t missed_ns = (uint64_t)explicable_ns(waits);
	*waits = (struct brief_waits){.switches = waits->read_switches,
				      .read_switches = waits->read_switches};
	return missed_ns >= least_ns ? missed_ns : 0;
}

uint64_t brief_waits_take(struct brief_waits *waits, pid_t tid, const struct look_span *span,
			  uint64_t least_ns)
{
	// After an exec, the counts may be another thread's.
	if (span->before.runs == 0 || span->after.runs < span->before.runs ||
	    span->after.cpu_ns < span->before.cpu_ns ||
	    span->after.waiting_ns < span->before.waiting_ns)
		return 0;
	add_span(waits, span);
	bool is_busy = (span->after.runs - span->before.runs) * FREQUENT_TURN_NS >
		       span->elapsed_ns + FREQUENT_TURN_NS;
	struct thread_switches switches;
	if (!(is_busy || is_sure(waits, least_ns)) || !proc_thread_switches(tid, &switches))
		return 0;
	waits->read_switches = switches.voluntary;
	return is_sure(waits, least_ns) ? settle(waits, least_ns) : 0;
}

uint64_t brief_waits_end(const struct brief_waits *waits, struct brief_waits *pool,
			 uint64_t least_ns)
{
	if (open_switches(waits) == 0)
		return 0;
	pool->missed_ns += explicable_ns(waits);
	pool->variance += waits->variance;
	pool->read_switches += open_switches(waits);
	return is_sure(pool, least_ns) ? settle(pool, least_ns) : 0;
}
