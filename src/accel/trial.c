#include "accel/trial.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/statistics.h"

enum {
	/// Of windows, in one round. There are two rounds at most.
	PAIRS = 8,
	LEAST_PAIRS = 3,
	MOST_STALLS = 2,
	/// How much longer than asked a trial may get by waiting for visits.
	MOST_STRETCH = 10,
};

#define LEAST_ALLOWANCE_NS (30 * NS_PER_S)
/// A difference below this decides nothing, and is not worth a second round.
#define NEGLIGIBLE 0.01

struct trial {
	const struct trial_subject *subject;
	uint64_t window_ns;
	uint64_t allowance_ns;
	uint64_t spent_ns;
	/// Of the logarithms of each pair's ratios.
	struct moments gains;
	struct moments cpu_gains;
	unsigned stalls;
	bool is_idle;
};

static double log_rate(uint64_t visits, uint64_t time_ns)
{
	return log((double)visits / (double)time_ns);
}

static void add_pair(struct trial *trial, struct trial_window old, struct trial_window new)
{
	moments_add(&trial->gains,
		    log_rate(new.visits, new.elapsed_ns) - log_rate(old.visits, old.elapsed_ns));
	if (old.cpu_ns && new.cpu_ns)
		moments_add(&trial->cpu_gains,
			    log_rate(new.visits, new.cpu_ns) - log_rate(old.visits, old.cpu_ns));
}

/// Pairs take turns at starting with the optimised code, which cancels a steady drift and halves
/// the number of switches.
static struct error *run_pair(struct trial *trial)
{
	struct trial_window windows[2] = {0};
	bool is_optimised = (trial->gains.count + trial->stalls) % 2 == 1;
	for (int i = 0; i < 2 && !trial->is_idle; i++, is_optimised = !is_optimised) {
		struct trial_window *window = &windows[is_optimised];
		struct error *err = trial->subject->observe(trial->subject->context, is_optimised,
							    trial->window_ns, window);
		if (err)
			return err;
		trial->spent_ns += window->elapsed_ns;
		trial->is_idle = !is_optimised && window->visits == 0;
	}
	if (!trial->is_idle && windows[true].visits == 0)
		trial->stalls++;
	else if (!trial->is_idle)
		add_pair(trial, windows[false], windows[true]);
	return NULL;
}

static bool may_go_on(const struct trial *trial)
{
	return !trial->is_idle && trial->stalls < MOST_STALLS &&
	       (trial->gains.count < LEAST_PAIRS || trial->spent_ns < trial->allowance_ns);
}

static struct estimate as_ratio(const struct moments *logarithms)
{
	if (logarithms->count < LEAST_PAIRS)
		return NO_ESTIMATE;
	struct estimate mean = moments_estimate(logarithms);
	return (struct estimate){exp(mean.value), exp(mean.low), exp(mean.high)};
}

static bool is_clearly_worse(struct estimate gain)
{
	return gain.high < 1 - NEGLIGIBLE;
}

static bool is_clear(struct estimate gain)
{
	return is_clearly_worse(gain) || gain.low > 1 - NEGLIGIBLE;
}

static struct trial_result conclude(const struct trial *trial)
{
	if (trial->stalls == MOST_STALLS)
		return (struct trial_result){TRIAL_STALLED, NO_ESTIMATE, NO_ESTIMATE};
	struct trial_result result = {TRIAL_NOT_SLOWER, as_ratio(&trial->gains),
				      as_ratio(&trial->cpu_gains)};
	// Where clients set the pace, slower code shows only in the CPU time.
	if (isnan(result.gain.value))
		result.verdict = TRIAL_UNMEASURED;
	else if (is_clearly_worse(result.gain) ||
		 (is_clearly_worse(result.cpu_gain) && result.gain.low < 1 + NEGLIGIBLE))
		result.verdict = TRIAL_SLOWER;
	return result;
}

struct error *trial_run(const struct trial_subject *subject, uint64_t duration_ns,
			struct trial_result *out)
{
	struct trial trial = {
		.subject = subject,
		.window_ns = duration_ns / PAIRS / 2,
		.allowance_ns = MAX(MOST_STRETCH * duration_ns, LEAST_ALLOWANCE_NS),
	};
	while (may_go_on(&trial) && trial.gains.count / PAIRS < 2) {
		if (trial.gains.count == PAIRS && is_clear(as_ratio(&trial.gains)))
			break;
		struct error *err = run_pair(&trial);
		if (err)
			return err;
	}
	*out = conclude(&trial);
	return NULL;
}
