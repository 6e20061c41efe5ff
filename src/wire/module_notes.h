/// What hotseat tells a process about a module that it has loaded, besides how to patch it.
/// Addresses are those of the module's file, and 0 where they do not apply.
#pragma once

#include <stdint.h>

struct module_notes {
	/// All its points from hotseat.h lie in this part of its data.
	uint64_t points_start;
	uint64_t points_end;

	/// If it uses OpenMP: where its code is, and its index in the profile.
	uint64_t code_start;
	uint64_t code_end;
	uint32_t profile_module;

	/// If it is an OpenMP runtime: omp_get_thread_num() and omp_get_num_threads().
	uint64_t get_member;
	uint64_t get_team_size;
};
