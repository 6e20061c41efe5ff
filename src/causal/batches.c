#include "causal/batches.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/// A pause is so many times the usual time between visits, and long enough to be seen.
#define PAUSE_IN_VISITS 16
#define SHORTEST_PAUSE_NS (4.0 * NS_PER_MS)
/// A busy machine makes pauses too, but at random.
#define REGULAR_SIZE_FACTOR 1.15
#define LEAST_PAUSED_SHARE 0.05
/// Without a pause for so many periods, the program has gone on to something else.
#define PERIODS_TO_GIVE_UP 4

/// The first pause ends a batch whose beginning was not seen.
static size_t count_whole(const struct batches *batches)
{
	return MIN(MAX(batches->pause_count, 1) - 1, REMEMBERED_BATCHES);
}

double batches_period_ns(const struct batches *batches)
{
	double longest_ns = 0;
	for (size_t i = 0; i < count_whole(batches); i++)
		longest_ns = fmax(longest_ns, batches->recent[i].duration_ns);
	return longest_ns;
}

static bool is_pause(const struct batches *batches, double silence_ns, double slowdown)
{
	if (batches->steady_visits == 0)
		return false;
	double least_ns = fmax(SHORTEST_PAUSE_NS,
			       PAUSE_IN_VISITS * batches->steady_ns / batches->steady_visits);
	if (!batches->are_followed)
		return silence_ns > least_ns * slowdown;
	// The pause may be spared, or be a sleep. A hold-up in a batch should be far shorter.
	double shortest_ns = INFINITY;
	for (size_t i = 0; i < count_whole(batches); i++)
		shortest_ns = fmin(shortest_ns, batches->recent[i].pause_ns);
	return silence_ns > fmax(least_ns, shortest_ns) / 2;
}

static bool are_regular(const struct batches *batches)
{
	if (count_whole(batches) < REMEMBERED_BATCHES)
		return false;
	for (size_t i = 0; i < REMEMBERED_BATCHES; i++) {
		const struct batch *batch = &batches->recent[i];
		const struct batch *next = &batches->recent[(i + 1) % REMEMBERED_BATCHES];
		if (batch->visits > REGULAR_SIZE_FACTOR * next->visits ||
		    batch->pause_ns < LEAST_PAUSED_SHARE * batch->duration_ns)
			return false;
	}
	return true;
}

static void end_batch(struct batches *batches, double pause_ns)
{
	memmove(&batches->recent[1], &batches->recent[0],
		(REMEMBERED_BATCHES - 1) * sizeof(*batches->recent));
	batches->recent[0] = batches->current;
	batches->recent[0].pause_ns = pause_ns;
	batches->current = (struct batch){0};
	batches->pause_count++;
	batches->are_followed |= are_regular(batches);
}

void batches_note(struct batches *batches, uint64_t now_ns, uint64_t new_visits, double slowdown)
{
	batches->has_new_batch = false;
	if (new_visits == 0) {
		batches->still_ns = now_ns;
		return;
	}
	uint64_t moved_ns = batches->moved_ns;
	batches->moved_ns = now_ns;
	if (moved_ns == 0)
		return;
	// Only what was seen counts, as hotseat may have been late.
	double silence_ns = (double)(MAX(batches->still_ns, moved_ns) - moved_ns);
	double passed_ns = (double)(now_ns - moved_ns) / slowdown;
	batches->current.duration_ns += passed_ns;
	batches->has_new_batch = is_pause(batches, silence_ns, slowdown);
	if (batches->has_new_batch) {
		end_batch(batches, passed_ns);
	} else {
		batches->steady_ns += passed_ns;
		batches->steady_visits += (double)new_visits;
	}
	batches->current.visits += (double)new_visits;
	if (batches->are_followed &&
	    batches->current.duration_ns > PERIODS_TO_GIVE_UP * batches_period_ns(batches))
		*batches = (struct batches){0};
}

void batches_insist(struct batches *batches)
{
	batches->are_followed |= count_whole(batches) > 0;
}
