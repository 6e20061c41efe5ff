/// This process's place in a parallel job, as mpirun or srun has put it in the environment.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "profile/profile.h"

/// Users set this where their launcher gives a job no name.
#define JOB_VARIABLE "HOTSEAT_JOB"

struct job_membership {
	/// If false, this is no job of several ranks, and all else is 0.
	bool is_parallel;
	uint32_t rank;
	/// 0 if the launcher does not say.
	uint32_t rank_count;
	/// At least 1. Where the launcher does not say, as many as there are ranks or CPUs.
	uint32_t ranks_on_host;
	/// Equal on all ranks. It is a hash, since launchers put secrets in their variables.
	uint64_t id;
	/// The launcher gave no name, so all jobs of this size have this id.
	bool is_anonymous;
};

struct job_membership job_detect(void);
/// Sets the facts that make a profile that of a rank, if the job is parallel.
void job_describe(const struct job_membership *job, struct profile *profile);

/// True for a launcher's own process. These send each signal to every process of a rank.
bool job_is_launcher(pid_t pid);
