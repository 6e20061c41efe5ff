#include "sample/brief_waits.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

/// No more than this is missed of one wait: a look takes about 30 us, and a timer's slack is 50.
#define MOST_MISSED_NS (NS_PER_MS / 10.0)
#define SURE_DEVIATIONS 3

void brief_waits_start(struct brief_waits *waits, pid_t tid)
{
	struct thread_switches switches;
	if (proc_thread_switches(tid, &switches))
		waits->switches = switches.voluntary;
}

void brief_waits_note_stop(struct brief_waits *waits)
{
	waits->switches++;
	waits->missed_ns -= MOST_MISSED_NS;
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

uint64_t brief_waits_take(struct brief_waits *waits, pid_t tid, const struct look_span *span,
			  uint64_t least_ns)
{
	// After an exec, the counts may be another thread's.
	if (span->before.runs == 0 || span->after.runs < span->before.runs ||
	    span->after.cpu_ns < span->before.cpu_ns ||
	    span->after.waiting_ns < span->before.waiting_ns)
		return 0;
	add_span(waits, span);
	struct thread_switches switches;
	if (waits->missed_ns < (double)least_ns + SURE_DEVIATIONS * sqrt(waits->variance) ||
	    !proc_thread_switches(tid, &switches))
		return 0;

	// What its waits cannot explain is a hypervisor's, or a wait for a CPU that goes on.
	uint64_t count = switches.voluntary - MIN(waits->switches, switches.voluntary);
	uint64_t missed_ns = (uint64_t)fmin(waits->missed_ns, (double)count * MOST_MISSED_NS);
	*waits = (struct brief_waits){.switches = switches.voluntary};
	return missed_ns >= least_ns ? missed_ns : 0;
}
