/// Moves the raw files of the engine's folder into the profile.
#pragma once

#include "analysis/cost_set.h"
#include "count/simulation.h"
#include "count/site_table.h"
#include "profile/writer.h"

/// Set the first five members, and zero the rest.
struct harvest {
	const char *folder;
	struct site_table sites;
	struct profile_writer *writer;
	struct cost_set *sums;
	struct simulation *simulation;

	cost_list costs;
	size_t lost_threads;
	/// The first process included.
	size_t killed_processes;
};

/// Takes the images of processes that are gone, which frees their room, for about this long.
/// Returns false if more are waiting.
bool harvest_ended(struct harvest *harvest, uint64_t duration_ns);
/// Takes all that is left, and notes in the profile what could not be counted.
void harvest_finish(struct harvest *harvest);
void harvest_release(struct harvest *harvest);
