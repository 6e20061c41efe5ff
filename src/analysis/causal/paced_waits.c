#include "analysis/causal/paced_waits.h"

#include "base/statistics.h"

/// Below this, a share would hardly fall.
#define LEAST_STRETCH 1.1
/// There are many threads, so one must stand out by more than its 95 % margin.
#define FALL_IN_MARGINS 1.5

/// A wait has vanished if it was seen so often, clearly more than later, and has fallen to this.
#define LEAST_SIGHTINGS 2
#define SURPLUS_IN_DEVIATIONS 2.5
#define VANISHED_SHARE 0.35
/// Less of a fall will do if the plain windows saved this share of the cost.
#define CATCHING_UP_SHARE 0.075
#define FALLEN_SHARE 0.9
#define LEAST_SAVED_OF_FALL 0.35
#define NOISE_OF_SAVING 0.06

enum {
	SYSTEM_CALL_LIMIT = 512
};

enum {
	PLAIN,
	SLOWED,
	SIDES
};

/// Of one thread in one system call: its shares of the windows in which it was seen.
struct waiter {
	double sums[SIDES];
	double squares[SIDES];
};

static struct estimate mean_share(const struct waiter *waiter, int side, double windows)
{
	double mean = waiter->sums[side] / windows;
	double variance = fmax(0, waiter->squares[side] - windows * mean * mean) / (windows - 1);
	return estimate_around(mean, student_factor(windows - 1) * sqrt(variance / windows));
}

struct estimate paced_wait_share(const struct experiments *experiments, uint32_t slowdown,
				 double stretch)
{
	AUTO(vec_release) VEC(struct waiter) waiters = {0};
	AUTO(index_map_release) struct index_map places = {0};
	double windows[SIDES] = {0};
	VEC_FOREACH(wait, &experiments->waits) {
		const struct window *window = &experiments->windows.items[wait->window];
		int side = window->kind == WINDOW_PLAIN ? PLAIN : SLOWED;
		if (wait->looks == 0 || (side == SLOWED && (window->kind != WINDOW_ALL ||
							    window->other_slowdown != slowdown)))
			continue;
		windows[side] += wait->tid == 0;
		uint64_t key = index_pair(wait->tid, wait->system_call);
		if (index_map_get(&places, key) == NO_INDEX) {
			index_map_put(&places, key, waiters.count);
			VEC_PUSH(&waiters, (struct waiter){0});
		}
		struct waiter *waiter = &waiters.items[index_map_get(&places, key)];
		double share = (double)wait->waiting / wait->looks;
		waiter->sums[side] += share;
		waiter->squares[side] += share * share;
	}

	struct estimate largest = {0};
	if (windows[PLAIN] < 2 || windows[SLOWED] < 2 || !(stretch > LEAST_STRETCH))
		return largest;
	VEC_FOREACH(waiter, &waiters) {
		struct estimate plain = mean_share(waiter, PLAIN, windows[PLAIN]);
		struct estimate slowed = mean_share(waiter, SLOWED, windows[SLOWED]);
		double fall = plain.value - slowed.value;
		double margin = hypot(estimate_margin(plain), estimate_margin(slowed));
		if (fall <= FALL_IN_MARGINS * margin)
			continue;
		// If the fall can account for the whole wait, that is known better than the fall.
		struct estimate paced =
			estimate_times(estimate_around(fall, margin), 1 / (1 - 1 / stretch));
		if (paced.high >= plain.value)
			paced = plain;
		if (paced.value > largest.value)
			largest = paced;
	}
	return largest;
}

/// Of one system call, over all threads.
struct call_tally {
	double watching;
	double plain;
	double slowed;
	/// The looks during watches, once for each thread that was seen in the call.
	double thread_looks;
};

/// The slowed windows have most of the looks, and count too if the wait was never seen again.
static bool has_surely_fallen(const struct call_tally *call, const struct call_tally *looks)
{
	double later_looks = looks->plain + (call->plain + call->slowed == 0 ? looks->slowed : 0);
	double watching_share = looks->watching / (looks->watching + later_looks);
	double expected = (call->watching + call->plain) * watching_share;
	return call->watching >= LEAST_SIGHTINGS &&
	       call->watching - expected >
		       SURPLUS_IN_DEVIATIONS * sqrt(expected * (1 - watching_share));
}

bool has_vanished_wait(const struct experiments *experiments, double saved_share)
{
	double left_share = saved_share > CATCHING_UP_SHARE ? FALLEN_SHARE : VANISHED_SHARE;
	struct call_tally calls[SYSTEM_CALL_LIMIT] = {0};
	struct call_tally looks = {0};
	VEC_FOREACH(wait, &experiments->waits) {
		enum window_kind kind = experiments->windows.items[wait->window].kind;
		if (wait->system_call >= SYSTEM_CALL_LIMIT)
			continue;
		struct call_tally *tally = wait->tid ? &calls[wait->system_call] : &looks;
		double count = wait->tid ? wait->waiting : wait->looks;
		tally->watching += kind == WINDOW_WATCH ? count : 0;
		tally->thread_looks += kind == WINDOW_WATCH ? wait->looks : 0;
		tally->plain += kind == WINDOW_PLAIN ? count : 0;
		tally->slowed += kind == WINDOW_ALL ? count : 0;
	}
	if (looks.watching == 0 || looks.plain == 0)
		return false;
	for (const struct call_tally *call = calls; call < calls + SYSTEM_CALL_LIMIT; call++) {
		// The wait of a thread that stands by can come and go without any effect.
		double thread_share = call->watching / call->thread_looks;
		double fall = thread_share *
			      (1 - call->plain / looks.plain * looks.watching / call->watching);
		if (!(saved_share > LEAST_SAVED_OF_FALL * fall - NOISE_OF_SAVING))
			continue;
		if (has_surely_fallen(call, &looks) &&
		    call->plain / looks.plain < left_share * call->watching / looks.watching)
			return true;
	}
	return false;
}
