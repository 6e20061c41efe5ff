#include "analysis/sched/advice.h"

#include "analysis/sched/contrast.h"
#include "analysis/sched/demand.h"
#include "base/clock.h"

/// Fewer switches are those that any program makes as it starts and ends.
#define FEWEST_REMOVED_SWITCHES 200
/// Threads that run for less than this each have only started.
#define LEAST_RUNNING_NS_A_THREAD NS_PER_MS
/// With fewer switches to each other, threads do not take turns: they wait for other programs.
#define FEWEST_HANDOFFS_A_THREAD 5
/// With more pools than this to advise on their habits, the advice is for all threads together.
#define MOST_ADVISED_POOLS 2
/// Threads are crowded when this many a core, and half a thread more, are runnable.
#define CROWDED_LOAD 1.25
#define CROWDED_EXTRA_THREADS 0.5
/// The same in a relay, whose threads are blocked for this share of their time.
#define CROWDED_RELAY_LOAD 3.0
#define LEAST_RELAY_BLOCKED_SHARE 0.9
/// A pool is too large only if it has this share of the CPU time, waits for a CPU this long for
/// each second that it runs, and this share of the CPU time is spent in a crowd.
#define LEAST_POOL_SHARE 0.05
#define LEAST_WAITING_RATIO 0.25
#define LEAST_CROWDED_SHARE 0.2
/// Of a pool's size: a need of 2.05 threads is met by 2.
#define SIZE_TOLERANCE 0.1
/// Memory is taken to fit a cache of half its size, as some of it is always idle.
#define FITTING_CACHES 2
/// A line of 64 bytes in 100 ns, as when each read waits for the last.
#define SLOWEST_REFILL_S_PER_BYTE (100e-9 / 64)
#define LONG_SLICE_NS 100e6
/// The kernel ends no slice sooner than this for having lasted long enough.
#define SHORTEST_FULL_SLICE_NS 500e3

/// The share of the running time that falls in periods with more runnable threads than cores.
static double crowded_share(const struct sched_run *run, double load)
{
	double running_ns = 0;
	double crowded_ns = 0;
	for (size_t i = 0; i < run->periods.count; i++) {
		const struct sched_period *period = &run->periods.items[i];
		double runnable_ns = (double)period->running_ns + (double)period->waiting_ns;
		double limit = load * period->usable_cores + CROWDED_EXTRA_THREADS;
		running_ns += (double)period->running_ns;
		if (runnable_ns >= limit * (double)sched_period_length_ns(run, i))
			crowded_ns += (double)period->running_ns;
	}
	return running_ns > 0 ? crowded_ns / running_ns : 0;
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static double running_share(const struct advice_basis *basis, const struct advice_subject *subject)
{
	return ratio((double)subject->counts.running_ns, (double)basis->whole.counts.running_ns);
}

/// Starts an advice that removes so many of the subject's switches.
static struct advice removing(const struct advice_basis *basis, enum advice_kind kind,
			      const struct advice_subject *subject, struct estimate switches)
{
	double direct = ratio(1, (double)sched_counts_switches(&basis->whole.counts));
	double indirect =
		ratio(subject->indirect_share, (double)sched_counts_switches(&subject->counts));
	struct estimate direct_s = estimate_times(basis->direct_s, direct);
	struct estimate indirect_s = estimate_times(basis->indirect_s, indirect);
	return (struct advice){
		.kind = kind,
		.subject = *subject,
		.switches = switches.value,
		.saving_s = {switches.value * (direct_s.value + indirect_s.value),
			     switches.low * (direct_s.low + indirect_s.low),
			     switches.high * (direct_s.high + indirect_s.high)},
		.is_lower_bound = basis->is_lower_bound,
	};
}

/// No change saves more than the subject uses.
static struct advice bounded(const struct advice_basis *basis, struct advice advice)
{
	double most_s = basis->cpu_s * running_share(basis, &advice.subject);
	struct estimate *saving_s = &advice.saving_s;
	*saving_s = (struct estimate){fmin(fmax(saving_s->value, 0), most_s),
				      fmin(fmax(saving_s->low, 0), most_s),
				      fmax(fmin(saving_s->high, most_s), 0)};
	return advice;
}

static void add_if_worth_it(const struct advice_basis *basis, struct advice advice,
			    advice_list *out)
{
	advice = bounded(basis, advice);
	// An idle program may spend most of next to nothing on switching.
	double scale_s = fmax(basis->cpu_s, (double)basis->run->elapsed_ns / NS_PER_S);
	if (advice.switches >= FEWEST_REMOVED_SWITCHES &&
	    advice.saving_s.value >= LEAST_SAVING_SHARE * scale_s)
		VEC_PUSH(out, advice);
}

/// Enough threads to keep the subject's part of the cores busy while some wait for the outside.
static double fitting_size(const struct advice_basis *basis, const struct advice_subject *subject)
{
	const struct sched_counts *counts = &subject->counts;
	double outside = subject->habits.waiting_outside *
			 ratio((double)counts->blocked_ns, (double)counts->running_ns);
	double cores = basis->run->usable_cores * running_share(basis, subject);
	return fmax(1, ceil(cores * (1 + outside) - SIZE_TOLERANCE));
}

/// Threads that each run for a moment, wake the next and block. The one that was woken often
/// preempts its waker, so a few are runnable however small the pool is.
static bool is_relay(const struct sched_counts *counts)
{
	double all_ns = (double)(counts->running_ns + counts->waiting_ns + counts->blocked_ns);
	return counts->voluntary > counts->involuntary &&
	       (double)counts->running_ns < SHORTEST_FULL_SLICE_NS * (double)counts->voluntary &&
	       (double)counts->blocked_ns >= LEAST_RELAY_BLOCKED_SHARE * all_ns;
}

static bool is_oversubscribed(const struct advice_basis *basis,
			      const struct advice_subject *subject)
{
	const struct sched_counts *counts = &subject->counts;
	if ((double)subject->threads <=
		    fmax(basis->run->usable_cores, fitting_size(basis, subject)) ||
	    counts->running_ns / LEAST_RUNNING_NS_A_THREAD < subject->threads ||
	    running_share(basis, subject) < LEAST_POOL_SHARE ||
	    ratio((double)counts->waiting_ns, (double)counts->running_ns) < LEAST_WAITING_RATIO)
		return false;
	uint64_t handoffs = counts->voluntary_handoffs + counts->involuntary_handoffs;
	if (basis->run->has_records && handoffs / FEWEST_HANDOFFS_A_THREAD < subject->threads)
		return false;
	double load = is_relay(counts) ? CROWDED_RELAY_LOAD : CROWDED_LOAD;
	// A team goes at the pace of its last thread, so one too many is enough.
	return subject->habits.uses_openmp ||
	       crowded_share(basis->run, load) >= LEAST_CROWDED_SHARE;
}

/// Where the threads' memory together overflows the shared cache and that of fewer would not, a
/// thread may be cold for all of its slice. Its speed then shows nothing of the loss, which can be
/// anything up to fetching its memory at each switch. A team shares out the same data at any size.
static double most_lost_in_shared_cache_s(const struct advice_basis *basis,
					  const struct advice_subject *subject, double size,
					  double switches)
{
	double memory_bytes = (double)basis->run->peak_memory_bytes;
	double cache_bytes = (double)basis->run->cache_bytes;
	double own_bytes = memory_bytes / (double)subject->threads;
	if (subject->habits.uses_openmp || memory_bytes <= cache_bytes ||
	    size * own_bytes > FITTING_CACHES * cache_bytes)
		return 0;
	double own_code_s = basis->cpu_s - basis->system_s - basis->indirect_s.high;
	return fmin(switches * own_bytes * SLOWEST_REFILL_S_PER_BYTE,
		    fmax(0, own_code_s) * running_share(basis, subject));
}

/// Threads that have a core each no longer preempt each other. Their waits for each other go
/// with the threads if all meet at a barrier, and stay if there is one for each piece of work.
static struct advice shrink(const struct advice_basis *basis, const struct advice_subject *subject)
{
	const struct sched_counts *counts = &subject->counts;
	const struct habits *habits = &subject->habits;
	double size = fitting_size(basis, subject);
	double gone = 1 - size / (double)subject->threads;
	double preemptions = (double)counts->involuntary;
	double waits = (double)counts->voluntary * (1 - habits->waiting_outside) *
		       (1 - habits->monitoring);
	double least = gone * (preemptions + (habits->uses_openmp ? waits : 0));
	struct advice advice = removing(
		basis, ADVICE_SMALLER_POOL, subject,
		(struct estimate){gone * (preemptions + waits), least, preemptions + waits});

	double share = running_share(basis, subject);
	advice.threads = (size_t)size;
	advice.spinning_s = gone * habits->spinning * share * (basis->cpu_s - basis->system_s);
	advice.kernel_s = gone * share * fmax(0, basis->system_s - basis->direct_s.high);
	advice.cache_s = most_lost_in_shared_cache_s(basis, subject, size, advice.switches);
	advice.saving_s.value += advice.spinning_s;
	advice.saving_s.high += advice.spinning_s + advice.kernel_s + advice.cache_s;
	return bounded(basis, advice);
}

/// The involuntary switches, by their likely cause.
struct preemptions {
	double yields;
	/// A thread that is woken often preempts the one that woke it.
	double wakings;
	double slice_ends;
};

static struct preemptions preemptions_of(const struct advice_subject *subject)
{
	const struct sched_counts *counts = &subject->counts;
	double full_slices = 0;
	for (size_t bucket = 0; bucket < SLICE_BUCKETS; bucket++)
		if ((double)slice_bucket_start_ns(bucket) >= SHORTEST_FULL_SLICE_NS)
			full_slices += (double)counts->slices[bucket];

	double all = (double)counts->involuntary;
	struct preemptions causes = {.yields = all * subject->habits.yielding};
	causes.wakings = fmin((double)counts->voluntary, all - causes.yields);
	causes.slice_ends = fmin(full_slices, all - causes.yields - causes.wakings);
	// A sample seldom falls in the yield that ends its slice, so stacks show too few of them.
	if (causes.yields > 0)
		causes.yields = all - causes.wakings - causes.slice_ends;
	return causes;
}

static void advise_on_habits(const struct advice_basis *basis, const struct advice_subject *subject,
			     advice_list *out)
{
	double own_share = 1 - subject->habits.monitoring;
	double waits = own_share * (double)subject->counts.voluntary;
	struct preemptions causes = preemptions_of(subject);
	causes.wakings *= own_share;
	double gone = 1 - 1.0 / ADVISED_BATCH_FACTOR;
	struct estimate batched = {waits + causes.wakings, waits, waits + causes.wakings};
	add_if_worth_it(
		basis,
		removing(basis, ADVICE_LARGER_BATCHES, subject, estimate_times(batched, gone)),
		out);
	// Threads that sleep instead still switch, unless most of their yields were in vain.
	add_if_worth_it(basis,
			removing(basis, ADVICE_STOP_YIELDING, subject,
				 (struct estimate){causes.yields, 0, causes.yields}),
			out);
}

/// Returns false if long slices were not tried.
static bool measure_long_slices(const struct advice_basis *basis, advice_list *out)
{
	const struct trials *trials = &basis->trials;
	for (size_t side = 1; trials->rounds.count > 1 && side < trials->side_count; side++) {
		if (!trials->sides[side].slice_ns)
			continue;
		struct side_contrast contrast = trials_contrast(trials, side);
		double scale = ratio(basis->cpu_s, trials_mean(trials, 0).cpu_s.value);
		struct advice advice = {
			.kind = ADVICE_LONGER_SLICES,
			.subject = basis->whole,
			.switches = -contrast.change.switches.value,
			.saving_s = estimate_times(contrast.change.cpu_s, -scale),
			.is_measured = true,
		};
		if (advice.saving_s.low > 0 && !contrast.runs_for_fixed_time)
			add_if_worth_it(basis, advice, out);
		return true;
	}
	return false;
}

static void advise_on_slices(const struct advice_basis *basis, advice_list *out)
{
	if (measure_long_slices(basis, out))
		return;
	const struct advice_subject *whole = &basis->whole;
	double staying = (double)whole->counts.running_ns / LONG_SLICE_NS;
	double ends =
		fmin(preemptions_of(whole).slice_ends, (double)whole->counts.involuntary_handoffs);
	double gone = fmax(0, ends - staying);
	// The kernel keeps to the shortest slice in a CPU's queue, which may be another program's.
	add_if_worth_it(
		basis,
		removing(basis, ADVICE_LONGER_SLICES, whole, (struct estimate){gone, 0, gone}),
		out);
}

static void advise_on_neighbours(const struct advice_basis *basis, advice_list *out)
{
	const struct sched_run *run = basis->run;
	const struct sched_counts *counts = &basis->whole.counts;
	// A quota that runs out looks the same.
	if (!run->has_records || run->usable_cores < run->allowed_cpus ||
	    contention_of_run(run) != CONTENTION_OTHER)
		return;
	double gone = fmax(0, (double)counts->involuntary - (double)counts->involuntary_handoffs -
				      (double)run->own_wakeups);
	add_if_worth_it(basis,
			removing(basis, ADVICE_OWN_CPUS, &basis->whole, estimate_around(gone, 0)),
			out);
}

static int compare_savings(const void *left, const void *right)
{
	const struct advice *first = left;
	const struct advice *second = right;
	int order = COMPARE(second->saving_s.value, first->saving_s.value);
	return order ? order : COMPARE(first->kind, second->kind);
}

advice_list advice_find(const struct advice_basis *basis)
{
	advice_list advice = {0};
	if (!(basis->cpu_s > 0) || !(basis->run->usable_cores > 0))
		return advice;
	bool has_large_pool = false;
	size_t advised_pools = 0;
	VEC_FOREACH(pool, &basis->pools) {
		if (is_oversubscribed(basis, pool)) {
			VEC_PUSH(&advice, shrink(basis, pool));
			has_large_pool = true;
		} else {
			size_t before = advice.count;
			advise_on_habits(basis, pool, &advice);
			advised_pools += advice.count > before;
		}
	}
	if (!has_large_pool && advised_pools > MOST_ADVISED_POOLS)
		advice.count = 0;
	// Many small pools can do together what none does alone.
	if (!has_large_pool && is_oversubscribed(basis, &basis->whole))
		VEC_PUSH(&advice, shrink(basis, &basis->whole));
	if (advice.count == 0)
		advise_on_habits(basis, &basis->whole, &advice);
	advise_on_slices(basis, &advice);
	advise_on_neighbours(basis, &advice);
	VEC_SORT(&advice, compare_savings);
	return advice;
}
