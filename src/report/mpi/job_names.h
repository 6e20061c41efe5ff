/// What the parts of a job's analysis are called.
#pragma once

#include "analysis/mpi/parallel.h"

/// As JSON has it: "late_sender".
static inline const char *wait_kind_key(enum wait_kind kind)
{
	static const char *const keys[WAIT_KIND_COUNT] = {
		[WAIT_LATE_SENDER] = "late_sender",
		[WAIT_LATE_RECEIVER] = "late_receiver",
		[WAIT_BARRIER] = "barrier",
		[WAIT_N_TO_N] = "n_to_n",
		[WAIT_LATE_BROADCAST] = "late_broadcast",
		[WAIT_EARLY_REDUCE] = "early_reduce",
		[WAIT_FINALIZE] = "finalize",
	};
	return keys[kind];
}

/// For people: "late sender".
static inline const char *wait_kind_words(enum wait_kind kind)
{
	static const char *const kinds[WAIT_KIND_COUNT] = {
		[WAIT_LATE_SENDER] = "late sender",
		[WAIT_LATE_RECEIVER] = "late receiver",
		[WAIT_BARRIER] = "barrier",
		[WAIT_N_TO_N] = "N-to-N",
		[WAIT_LATE_BROADCAST] = "late broadcast",
		[WAIT_EARLY_REDUCE] = "early reduce",
		[WAIT_FINALIZE] = "end of the job",
	};
	return kinds[kind];
}

/// The function's name, or what stands in for it.
static inline const char *cause_name(const struct profile *profile, const struct cause *cause)
{
	static const char *const names[] = {
		[CAUSE_UNTRACED] = "[untraced code]",
		[CAUSE_MINOR] = "[minor functions]",
		[CAUSE_OWN] = "[hotseat]",
		[CAUSE_THREADS] = "[other threads]",
	};
	return cause->kind == CAUSE_FUNCTION ? profile->functions.items[cause->function.index].name
					     : names[cause->kind];
}
