#include "sched/warmup_even.h"

#include <math.h>

/// The share of the samples whose slices must have begun by preemption.
#define MIN_PREEMPTED_SHARE 0.7
/// With more of the samples in one loop, that loop's own mix is the better guide.
#define MAX_LOOP_SHARE 0.8
/// How much of the time may move between loops from young to old, beyond what noise moves.
#define MAX_SHIFT 0.07
/// No loop's misses make it this many times as common among the young.
#define MAX_YOUNG_FACTOR 4
/// In standard errors.
#define EVIDENCE 2.5

enum age_side {
	YOUNG,
	OLD,
	SIDE_COUNT,
};

struct side_counts {
	double clock[SIDE_COUNT];
	double waits[SIDE_COUNT];
};

/// The youngest and the oldest third of all.
static struct side_counts count_sides(struct sample_span part, struct sample_span all)
{
	uint64_t young_ns = all.items[all.count / 3]->age_ns;
	uint64_t old_ns = all.items[all.count * 2 / 3]->age_ns;
	struct side_counts counts = {0};
	for (size_t i = 0; i < part.count; i++) {
		const struct aged_sample *sample = part.items[i];
		double *sides = sample->site.shows_access ? counts.waits : counts.clock;
		sides[YOUNG] += sample->age_ns < young_ns;
		sides[OLD] += sample->age_ns >= old_ns;
	}
	return counts;
}

static bool is_mostly_preempted(struct sample_span all)
{
	size_t count = 0;
	for (size_t i = 0; i < all.count; i++)
		count += all.items[i]->follows_preemption;
	return (double)count >= MIN_PREEMPTED_SHARE * (double)all.count;
}

/// A yield is recorded as a preemption, so the samples themselves must show this.
static bool is_code_even(struct sample_span all, const sample_groups *loops)
{
	struct side_counts whole = count_sides(all, all);
	if (whole.clock[YOUNG] == 0 || whole.clock[OLD] == 0)
		return false;
	double shift = 0;
	VEC_FOREACH(loop, loops) {
		struct side_counts counts = count_sides(span_of(loop), all);
		double young = counts.clock[YOUNG] + counts.waits[YOUNG];
		double old = counts.clock[OLD] + counts.waits[OLD];
		if ((double)loop->count > MAX_LOOP_SHARE * (double)all.count)
			return false;
		if (young > MAX_YOUNG_FACTOR * (old + EVIDENCE * sqrt(old + 1)))
			shift += counts.waits[YOUNG] / (whole.clock[YOUNG] + whole.waits[YOUNG]);
		double young_share = counts.clock[YOUNG] / whole.clock[YOUNG];
		double old_share = counts.clock[OLD] / whole.clock[OLD];
		double noise =
			sqrt(young_share / whole.clock[YOUNG] + old_share / whole.clock[OLD]);
		shift += fmax(0, young_share - old_share - noise);
	}
	return shift <= MAX_SHIFT;
}

struct warmup_loss warmup_even_loss(struct sample_span all, const sample_groups *loops)
{
	if (all.count < WARMUP_MIN_SAMPLES || !is_mostly_preempted(all) ||
	    !is_code_even(all, loops))
		return (struct warmup_loss){0};
	AUTO(memory_release) double *ticks = memory_new(all.count, sizeof(*ticks));
	for (size_t i = 0; i < all.count; i++)
		ticks[i] = !all.items[i]->site.shows_access;
	return warmup_from_speeds(all, ticks);
}

void warmup_even_parts(struct sample_span all, const sample_groups *loops, double *out)
{
	struct side_counts whole = count_sides(all, all);
	double speed = whole.clock[YOUNG] / whole.clock[OLD];
	for (size_t i = 0; i < loops->count; i++) {
		struct side_counts counts = count_sides(span_of(&loops->items[i]), all);
		double excess = counts.waits[YOUNG] - speed * counts.waits[OLD];
		double noise = sqrt(counts.waits[YOUNG] + speed * speed * counts.waits[OLD]);
		out[i] = excess > EVIDENCE * noise ? excess : 0;
	}
}
