#include "analysis/mpi/job_samples.h"

#include <math.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"

/// By how many standard deviations two counts of samples must differ.
#define SIGNIFICANT_DEVIATIONS 3.0
/// Samples that account for this much of an excess are taken for all of it, since they measure it
/// only roughly. With less, the rest stays where it was.
#define ENOUGH_EXPLAINED 0.5

static const char *module_name(const struct profile *profile, const struct function *function)
{
	return path_base_name(profile->modules.items[function->module.index].path);
}

enum stack_zone job_zone_of(const struct profile *profile, const struct function *function)
{
	static const char *const libraries[] = {"libmpi.", "libmpi_", "libmpich", "libmpifort",
						"libhotseat-mpi"};
	static const char *const prefixes[] = {"MPI_", "PMPI_"};
	const char *name = function->name;
	if (!TEXT_STARTS_WITH_ANY(module_name(profile, function), libraries) &&
	    !TEXT_STARTS_WITH_ANY(name, prefixes))
		return ZONE_WORK;
	bool is_setup = strcasestr(name, "mpi_init") || strcasestr(name, "mpi_finalize");
	return is_setup ? ZONE_MPI_SETUP : ZONE_MPI;
}

static bool is_system_code(const struct profile *profile, const struct function *function)
{
	static const char *const prefixes[] = {
		"[kernel]", "[vdso]",	   "ld-linux",	  "libc.",	 "libm.",
		"libmvec.", "libgcc_s.",   "libstdc++.",  "libc++",	 "libgomp",
		"libomp",   "libgfortran", "libhotseat-", "libpthread.",
	};
	return TEXT_STARTS_WITH_ANY(module_name(profile, function), prefixes);
}

struct function_traits {
	enum stack_zone zone;
	bool is_system;
	/// It waits for no rank, so it and all that it calls are the caller's work.
	bool is_mpi_clock;
};

void job_samples_prepare(struct job_samples *samples)
{
	const struct profile *profile = samples->profile;
	samples->metric = profile_find_metric(profile, METRIC_CPU_TIME).index;
	samples->off_cpu_metric = profile_find_metric(profile, METRIC_OFF_CPU_TIME).index;
	AUTO(memory_release)
	struct function_traits *traits = memory_new(profile->functions.count, sizeof(*traits));
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		traits[i] = (struct function_traits){
			job_zone_of(profile, function), is_system_code(profile, function),
			strcasestr(function->name, "mpi_wtime") != NULL};
	}

	AUTO(memory_release) bool *reads_clock = memory_new(profile->stacks.count, sizeof(bool));
	samples->owners = memory_new(profile->stacks.count, sizeof(*samples->owners));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		struct function_id function = profile->frames.items[stack.frame.index].function;
		struct function_traits own = traits[function.index];
		samples->owners[i] = (struct stack_owner){function, own.zone};
		if (stack_is_base(stack.parent))
			continue;
		struct stack_owner caller = samples->owners[stack.parent.index];
		reads_clock[i] = own.is_mpi_clock || reads_clock[stack.parent.index];
		bool works_for_caller = own.is_system && own.zone == ZONE_WORK &&
					!traits[caller.function.index].is_system;
		if (caller.zone != ZONE_WORK || reads_clock[i] || works_for_caller)
			samples->owners[i] = caller;
	}
}

void job_samples_release(struct job_samples *samples)
{
	free(samples->owners);
}

/// NO_INDEX for a weight that is no CPU time of a rank.
static uint32_t place_of(const struct job_samples *samples, const struct weight *weight)
{
	return weight->metric.index == samples->metric
		       ? job_place_of_thread(samples->job, weight->thread)
		       : NO_INDEX;
}

void job_samples_tabulate(const struct job_samples *samples, bool work_only,
			  struct rank_table *table)
{
	VEC_FOREACH(weight, samples->weights) {
		uint32_t place = place_of(samples, weight);
		struct stack_owner owner = samples->owners[weight->stack.index];
		if (place != NO_INDEX && (owner.zone == ZONE_WORK || !work_only))
			rank_table_add(table, owner.function, place, weight_amount(weight));
	}
	rank_table_sort(table);
}

bool job_samples_time_ranks(const struct job_samples *samples, struct rank_times *ranks)
{
	size_t thread_count = samples->profile->threads.count;
	AUTO(memory_release)
	struct rank_times *threads = memory_new(thread_count, sizeof(*threads));
	VEC_FOREACH(weight, samples->weights) {
		enum stack_zone zone = samples->owners[weight->stack.index].zone;
		struct rank_times *thread = &threads[weight->thread.index];
		if (place_of(samples, weight) == NO_INDEX || zone == ZONE_MPI_SETUP)
			continue;
		thread->is_timed = true;
		thread->span_ns += weight->value;
		*(zone == ZONE_MPI ? &thread->mpi_ns : &thread->useful_ns) += weight->value;
	}

	bool has_samples = false;
	for (uint32_t i = 0; i < thread_count; i++) {
		if (!threads[i].is_timed)
			continue;
		struct rank_times *rank =
			&ranks[job_place_of_thread(samples->job, (struct thread_id){i})];
		if (threads[i].mpi_ns > rank->mpi_ns ||
		    (threads[i].mpi_ns == rank->mpi_ns && threads[i].span_ns >= rank->span_ns)) {
			rank->is_timed = true;
			rank->span_ns = threads[i].span_ns;
			rank->useful_ns = threads[i].useful_ns;
			rank->mpi_ns = threads[i].mpi_ns;
		}
		has_samples = true;
	}
	return has_samples;
}

/// By stack: whether a trace of the cause's rank could have put its time down to the cause. The
/// caller frees the result.
static bool *stacks_of_cause(const struct job_samples *samples, struct cause cause)
{
	const struct profile *profile = samples->profile;
	AUTO(memory_release) bool *is_traced = memory_new(profile->functions.count, sizeof(bool));
	VEC_FOREACH(function, &samples->job->ranks.items[cause.place].wholly_traced)
		is_traced[function->index] = true;

	bool *inside = memory_new(profile->stacks.count, sizeof(*inside));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		uint32_t function = profile->frames.items[stack.frame.index].function.index;
		if (samples->owners[i].zone != ZONE_WORK)
			inside[i] = false;
		else if (function == cause.function.index || is_traced[function])
			inside[i] = function == cause.function.index;
		else if (stack_is_base(stack.parent))
			inside[i] = cause.kind == CAUSE_UNTRACED;
		else
			inside[i] = inside[stack.parent.index];
	}
	return inside;
}

/// A cause's stacks in one metric, over the threads that call MPI.
struct cause_samples {
	struct rank_table table;
	/// Of all their stacks between MPI_Init and MPI_Finalize.
	double total_ns;
};

static void cause_samples_release(struct cause_samples *found)
{
	rank_table_release(&found->table);
}

static struct cause_samples tabulate_cause(const struct job_samples *samples, const bool *inside,
					   uint32_t metric)
{
	AUTO(memory_release)
	bool *calls_mpi = memory_new(samples->profile->threads.count, sizeof(bool));
	VEC_FOREACH(thread, &samples->job->log.threads)
		calls_mpi[thread->thread.index] = true;

	struct cause_samples found = {0};
	VEC_FOREACH(weight, samples->weights) {
		if (weight->metric.index != metric || !calls_mpi[weight->thread.index])
			continue;
		uint32_t place = job_place_of_thread(samples->job, weight->thread);
		if (place == NO_INDEX)
			continue;
		struct stack_owner owner = samples->owners[weight->stack.index];
		if (inside[weight->stack.index])
			rank_table_add(&found.table, owner.function, place, weight_amount(weight));
		if (owner.zone != ZONE_MPI_SETUP)
			found.total_ns += (double)weight->value;
	}
	rank_table_sort(&found.table);
	return found;
}

/// How long a nanosecond of CPU time took, as the threads that call MPI may have shared CPUs.
static double cpu_stretch(const struct job *job, double cpu_ns, double blocked_ns)
{
	double runnable_ns = -blocked_ns;
	VEC_FOREACH(thread, &job->log.threads)
		runnable_ns += (double)(thread->end_ns - thread->start_ns);
	return cpu_ns > 0 ? fmax(1, runnable_ns / cpu_ns) : 1;
}

/// 0 unless it is more than chance.
static uint64_t excess_in_row(struct rank_row row, uint32_t place, size_t rank_count)
{
	struct amount median = rank_row_spread(row, rank_count).median;
	for (size_t i = 0; i < row.count; i++)
		if (row.cells[i].place == place)
			return amount_exceeds(row.cells[i].amount, median)
				       ? row.cells[i].amount.value - median.value
				       : 0;
	return 0;
}

bool amount_exceeds(struct amount amount, struct amount other)
{
	double deviation = sqrt((double)amount.samples + (double)other.samples);
	return amount.value > other.value &&
	       (double)amount.samples - (double)other.samples > SIGNIFICANT_DEVIATIONS * deviation;
}

static struct cause part_of(struct cause cause, double share)
{
	cause.direct_ns *= share;
	cause.indirect_ns *= share;
	cause.excess_ns *= share;
	return cause;
}

/// A function that took longer on a cause's rank than on the median one.
struct suspect {
	struct function_id function;
	double excess_ns;
};

typedef VEC(struct suspect) suspect_list;

static void add_suspects(const struct job *job, struct cause cause, const struct rank_table *table,
			 double stretch, suspect_list *out)
{
	for (struct rank_row row = {0}; rank_table_next(table, &row);) {
		uint64_t excess_ns = excess_in_row(row, cause.place, job->ranks.count);
		if (excess_ns > 0)
			VEC_PUSH(out, (struct suspect){row.cells->function,
						       stretch * (double)excess_ns});
	}
}

static suspect_list find_suspects(const struct job_samples *samples, struct cause cause)
{
	AUTO(memory_release) bool *inside = stacks_of_cause(samples, cause);
	AUTO(cause_samples_release)
	struct cause_samples running = tabulate_cause(samples, inside, samples->metric);
	AUTO(cause_samples_release)
	struct cause_samples blocked = tabulate_cause(samples, inside, samples->off_cpu_metric);
	suspect_list suspects = {0};
	add_suspects(samples->job, cause, &running.table,
		     cpu_stretch(samples->job, running.total_ns, blocked.total_ns), &suspects);
	add_suspects(samples->job, cause, &blocked.table, 1, &suspects);
	return suspects;
}

void job_samples_refine(const struct job_samples *samples, struct cause cause, cause_list *out)
{
	AUTO(vec_release) suspect_list suspects = find_suspects(samples, cause);
	double found_ns = 0;
	VEC_FOREACH(suspect, &suspects)
		found_ns += suspect->excess_ns;
	bool explains_all = found_ns > 0 && found_ns >= ENOUGH_EXPLAINED * cause.excess_ns;
	if (!explains_all)
		VEC_PUSH(out, part_of(cause, found_ns > 0 ? 1 - found_ns / cause.excess_ns : 1));

	VEC_FOREACH(suspect, &suspects) {
		struct cause part = part_of(
			cause, suspect->excess_ns / (explains_all ? found_ns : cause.excess_ns));
		if (suspect->function.index != cause.function.index) {
			part.kind = CAUSE_FUNCTION;
			part.function = suspect->function;
			part.sampled_ns = cause_waiting_ns(&part);
		}
		VEC_PUSH(out, part);
	}
}
