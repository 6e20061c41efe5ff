#include "analysis/mpi/parallel.h"

#include <math.h>

#include "analysis/mpi/job_samples.h"
#include "analysis/mpi/waiting.h"
#include "profile/facts.h"

/// The thread that initialised MPI stands for its rank, or else the one with the longest span.
static void time_ranks_by_calls(struct parallel_summary *parallel)
{
	VEC_FOREACH(thread, &parallel->job->log.threads) {
		uint32_t place = job_place_of_thread(parallel->job, thread->thread);
		if (place == NO_INDEX)
			continue;
		parallel->has_calls = true;
		struct rank_times *rank = &parallel->ranks[place];
		uint64_t span_ns = thread->end_ns - thread->start_ns;
		parallel->time_ns += span_ns;
		rank->finalized |= thread->finalized;
		if (thread->stuck_in.index != NO_INDEX)
			rank->stuck_in = thread->stuck_in;
		if (rank->initialized || (!thread->initialized && span_ns < rank->span_ns))
			continue;
		rank->is_timed = true;
		rank->initialized = thread->initialized;
		rank->span_ns = span_ns;
		rank->mpi_ns = thread->mpi_ns;
		rank->useful_ns = span_ns - thread->mpi_ns - thread->own_ns;
	}
}

static struct efficiency find_efficiency(const struct parallel_summary *parallel)
{
	struct efficiency efficiency = {!parallel->has_calls, 0, NAN, NAN, NAN};
	double sum_ns = 0;
	double greatest_ns = 0;
	size_t count = 0;
	bool communicates = parallel->has_calls;
	for (size_t i = 0; i < parallel->job->ranks.count; i++) {
		const struct rank_times *rank = &parallel->ranks[i];
		count += rank->is_timed;
		sum_ns += (double)rank->useful_ns;
		greatest_ns = fmax(greatest_ns, (double)rank->useful_ns);
		communicates |= rank->mpi_ns > 0;
		if (rank->span_ns > efficiency.runtime_ns)
			efficiency.runtime_ns = rank->span_ns;
	}
	if (greatest_ns == 0)
		return efficiency;
	efficiency.load_balance = sum_ns / (double)count / greatest_ns;
	if (communicates) {
		efficiency.communication = greatest_ns / (double)efficiency.runtime_ns;
		efficiency.parallel = efficiency.load_balance * efficiency.communication;
	}
	return efficiency;
}

static void spread_traced(const struct job *job, const struct summary *summary,
			  struct function_spread *by_function)
{
	AUTO(rank_table_release) struct rank_table self = {0};
	AUTO(rank_table_release) struct rank_table total = {0};
	for (uint32_t i = 0; i < summary->threads.count; i++) {
		uint32_t place = job_place_of_thread(job, (struct thread_id){i});
		if (place == NO_INDEX)
			continue;
		VEC_FOREACH(stats, &summary->threads.items[i].functions) {
			rank_table_add(&self, stats->function, place,
				       (struct amount){.value = stats->self_ns});
			rank_table_add(&total, stats->function, place,
				       (struct amount){.value = stats->total_ns});
		}
	}
	rank_table_sort(&self);
	rank_table_sort(&total);
	for (struct rank_row row = {0}; rank_table_next(&self, &row);) {
		by_function[row.cells->function.index].is_traced = true;
		by_function[row.cells->function.index].self =
			rank_row_spread(row, job->ranks.count);
	}
	for (struct rank_row row = {0}; rank_table_next(&total, &row);)
		by_function[row.cells->function.index].total =
			rank_row_spread(row, job->ranks.count);
}

/// A region is defined only in the ranks that enter it.
static void mark_partial(const struct job *job, const struct profile *profile,
			 struct function_spread *by_function)
{
	AUTO(memory_release) size_t *ranks = memory_new(profile->functions.count, sizeof(*ranks));
	VEC_FOREACH(rank, &job->ranks)
		VEC_FOREACH(function, &rank->wholly_traced)
			ranks[function->index]++;
	for (uint32_t i = 0; i < profile->functions.count; i++)
		by_function[i].is_partial =
			by_function[i].is_traced && ranks[i] < job->ranks.count &&
			!profile_text(profile, FACT_OF_FUNCTION, i, FACT_REGION);
}

static void spread_functions(struct parallel_summary *parallel, const struct summary *summary,
			     const struct job_samples *samples)
{
	const struct profile *profile = samples->profile;
	AUTO(memory_release)
	struct function_spread *by_function =
		memory_new(profile->functions.count, sizeof(*by_function));
	if (summary) {
		spread_traced(parallel->job, summary, by_function);
		mark_partial(parallel->job, profile, by_function);
	}
	AUTO(rank_table_release) struct rank_table cpu = {0};
	job_samples_tabulate(samples, parallel->has_calls, &cpu);
	for (struct rank_row row = {0}; rank_table_next(&cpu, &row);) {
		struct function_spread *entry = &by_function[row.cells->function.index];
		entry->is_sampled = true;
		entry->cpu = rank_row_spread(row, parallel->job->ranks.count);
	}
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		by_function[i].function.index = i;
		if (by_function[i].is_traced || by_function[i].is_sampled)
			VEC_PUSH(&parallel->functions, by_function[i]);
	}
}

/// Without MPI calls nobody is seen to wait, but an imbalance still shows in the samples.
static void find_sampled_excesses(struct parallel_summary *parallel,
				  const struct job_samples *samples)
{
	AUTO(rank_table_release) struct rank_table work = {0};
	job_samples_tabulate(samples, true, &work);
	for (struct rank_row row = {0}; rank_table_next(&work, &row);) {
		struct amount median = rank_row_spread(row, parallel->job->ranks.count).median;
		for (const struct rank_cell *cell = row.cells; cell < row.cells + row.count; cell++)
			if (amount_exceeds(cell->amount, median))
				VEC_PUSH(&parallel->causes,
					 (struct cause){.function = cell->function,
							.place = cell->place,
							.excess_ns = (double)(cell->amount.value -
									      median.value)});
	}
	causes_sort(&parallel->causes);
}

struct error *parallel_analyse(struct job *job, const struct profile *profile,
			       const struct summary *summary, const weight_list *weights,
			       struct parallel_summary *out)
{
	*out = (struct parallel_summary){.job = job};
	out->ranks = memory_new(job->ranks.count, sizeof(*out->ranks));
	for (size_t i = 0; i < job->ranks.count; i++)
		out->ranks[i].stuck_in.index = NO_INDEX;
	AUTO(job_samples_release)
	struct job_samples samples = {.job = job, .profile = profile, .weights = weights};
	job_samples_prepare(&samples);

	time_ranks_by_calls(out);
	if (!out->has_calls) {
		job_samples_time_ranks(&samples, out->ranks);
		find_sampled_excesses(out, &samples);
	}
	out->efficiency = find_efficiency(out);
	spread_functions(out, summary, &samples);
	return out->has_calls ? waiting_analyse(job, &samples, out) : NULL;
}

void parallel_summary_release(struct parallel_summary *parallel)
{
	free(parallel->ranks);
	vec_release(&parallel->functions);
	vec_release(&parallel->replay.matrix);
	vec_release(&parallel->sites);
	vec_release(&parallel->causes);
}
