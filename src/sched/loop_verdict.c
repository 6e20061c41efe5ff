#include "sched/loop_verdict.h"

#include "sched/warmup_counters.h"
#include "sched/warmup_mix.h"

/// A loss stands out from the noise at so many standard errors.
#define EVIDENCE 2.5
/// A counter that is in doubt must find between these multiples of what the mix found.
#define MIN_COUNTER_FACTOR 0.6
#define MAX_COUNTER_FACTOR 3.0
/// Samples of work are good enough with a standard error of this share of the loop's time.
#define WORK_NOISE_SHARE 0.04
/// A loop that is seen to lose this share of its time has been seen to warm up. Less may be no more
/// than the prefetcher's start, in a loop that then goes on missing.
#define CLEAR_WARMUP_SHARE 0.2
/// The same for a loop that is known to run many times in a slice, and for one that may.
#define REPEATED_WARMUP_SHARE 0.03
#define UNCOUNTED_WARMUP_SHARE 0.08
/// With this share of its oldest samples at accesses, a loop may still be missing the caches.
#define WAITING_SHARE 0.75
/// Slices are long if a tenth of the samples are older than this, which is time enough to fill a
/// core's own caches at random.
#define LONG_SLICE_NS (2500 * NS_PER_US)
/// Ages are too uncertain to show that a loop which is over sooner than this runs only once.
#define AGE_JITTER_NS (4 * NS_PER_US)

bool slices_are_long(struct sample_span span)
{
	return span.count > 0 && span.items[span.count * 9 / 10]->age_ns >= LONG_SLICE_NS;
}

bool loss_stands_out(struct warmup_loss loss)
{
	return loss.samples > EVIDENCE * sqrt(loss.variance);
}

/// The mix misses the loss where every instruction waits, and overstates it where a wait hides the
/// work of the others. So a counter prevails, unless it may have been misread.
static struct loop_loss weigh_counters(struct warmup_loss mix, struct sample_span loop,
				       uint64_t period_ns)
{
	const struct loop_loss mixed = {mix, SPEED_BY_MIX};
	enum pass_lengths lengths = warmup_pass_lengths(loop);
	bool may_count_passes = lengths != PASSES_DIFFER;
	// Pairs blur a warm-up that is over within a period or two, which a sweep does not.
	struct warmup_loss sweep = warmup_sweep_loss(loop, may_count_passes);
	struct warmup_loss loss =
		sweep.is_known ? sweep : warmup_pair_loss(loop, may_count_passes, period_ns);
	// Nothing runs faster for being cold, so such a counter does not count equal work.
	if (!loss.is_known || loss.samples < -EVIDENCE * sqrt(loss.variance))
		return mixed;

	double noise = EVIDENCE * sqrt(mix.variance + loss.variance);
	// Early passes that merely are longer leave the mix as it is.
	bool may_be_too_high = lengths == PASSES_UNKNOWN && !warmup_mix_is_blind(loop);
	if (may_be_too_high && loss.samples > MAX_COUNTER_FACTOR * fmax(0, mix.samples) + noise)
		return mixed;
	// A counter that starts afresh between two samples may seem to have moved little.
	bool may_be_too_low = !sweep.is_known && mix.is_known;
	if (may_be_too_low && loss.samples < MIN_COUNTER_FACTOR * mix.samples - noise)
		return mixed;
	bool is_noisier = may_be_too_low && mix.variance < loss.variance / 4 &&
			  fabs(loss.samples - mix.samples) < noise;
	return is_noisier ? mixed : (struct loop_loss){loss, SPEED_BY_COUNTER};
}

/// Samples of work assume nothing about the loop, and so prevail unless they are much the noisier.
static struct loop_loss prefer_work(struct loop_loss found, struct sample_span loop,
				    struct sample_span work)
{
	struct warmup_loss loss = warmup_from_work(loop, work);
	double tolerable = fmax(found.loss.variance, pow(WORK_NOISE_SHARE * (double)loop.count, 2));
	return loss.is_known && (!found.loss.is_known || loss.variance <= tolerable)
		       ? (struct loop_loss){loss, SPEED_BY_WORK}
		       : found;
}

struct loop_loss loop_loss_choose(struct warmup_loss mix, struct sample_span loop,
				  struct sample_span work, uint64_t period_ns)
{
	return prefer_work(weigh_counters(mix, loop, period_ns), loop, work);
}

static bool is_still_waiting(struct sample_span loop)
{
	size_t oldest = loop.count / 4;
	size_t waits = 0;
	for (size_t i = loop.count - oldest; i < loop.count; i++)
		waits += loop.items[i]->site.shows_access;
	return (double)waits >= WAITING_SHARE * (double)oldest;
}

/// Getting faster is not enough: a single pass over cold data does too, as the TLB fills and the
/// prefetchers bring in the neighbours of what it has read.
bool loop_is_seen_warm(struct sample_span loop, struct warmup_loss loss, double compared_samples)
{
	const struct code_loop *code = loop.items[0]->site.loop;
	if (code->repeats && !(code->addressing & code->written))
		return true;
	double share = loss_stands_out(loss) ? loss.samples / compared_samples : 0;
	bool is_waiting = is_still_waiting(loop);
	if (share >= CLEAR_WARMUP_SHARE && (loss.has_settled || !is_waiting))
		return true;
	if (!loss.has_several_passes && warmup_is_one_sweep(loop))
		return loop.items[loop.count / 2]->age_ns > WARMUP_HORIZON_NS;
	uint64_t age_spread_ns =
		loop.items[loop.count * 9 / 10]->age_ns - loop.items[loop.count / 10]->age_ns;
	bool is_rerun = warmup_keeps_its_data(loop) &&
			(loss.has_several_passes || age_spread_ns > AGE_JITTER_NS || !is_waiting);
	if (slices_are_long(loop) || is_rerun)
		return true;
	bool is_repeated = loss.has_several_passes || code->counter.number != NOT_A_REGISTER;
	return (loss.has_settled || !is_waiting) &&
	       share >= (is_repeated ? REPEATED_WARMUP_SHARE : UNCOUNTED_WARMUP_SHARE);
}
