/// What the sampled stacks of a job say about its ranks.
#pragma once

#include "analysis/mpi/parallel.h"

enum stack_zone {
	ZONE_WORK,
	ZONE_MPI,
	/// In MPI_Init or MPI_Finalize.
	ZONE_MPI_SETUP,
};

/// Goes by the function alone, so what MPI's functions call in other libraries is work here.
enum stack_zone job_zone_of(const struct profile *profile, const struct function *function);

/// Whose a stack's time is. Time in MPI is that of the call that the program made, and time in the
/// C library and its like is that of the caller, as a trace would have them. Where no code of
/// the program is below, as in an idle thread of OpenMP, it is the innermost function's.
struct stack_owner {
	struct function_id function;
	enum stack_zone zone;
};

/// Set the first three, and leave the rest to job_samples_prepare().
struct job_samples {
	const struct job *job;
	const struct profile *profile;
	const weight_list *weights;

	/// The indices of cpu-time and off-cpu-time, or NO_INDEX.
	uint32_t metric;
	uint32_t off_cpu_metric;
	/// By stack.
	struct stack_owner *owners;
};

void job_samples_prepare(struct job_samples *samples);
void job_samples_release(struct job_samples *samples);

/// Adds CPU time by owner and rank, and sorts the table. With `work_only` it leaves out MPI.
void job_samples_tabulate(const struct job_samples *samples, bool work_only,
			  struct rank_table *table);
/// Sets each rank's times from the samples of the thread that spends most in MPI, or else of its
/// busiest. Returns false if there are no samples.
bool job_samples_time_ranks(const struct job_samples *samples, struct rank_times *ranks);

/// Appends the cause to `out`, divided among the functions below it that are not wholly traced and
/// that the samples show to take longer on its rank than on the median one.
void job_samples_refine(const struct job_samples *samples, struct cause cause, cause_list *out);

/// Whether the first has more samples than the second by more than chance.
bool amount_exceeds(struct amount amount, struct amount other);
