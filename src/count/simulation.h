/// hotseat's side of the simulators and of counting only parts of a run.
#pragma once

#include "count/part_server.h"
#include "count/raw_image.h"
#include "profile/profile.h"

/// A zeroed one counts everything and simulates nothing.
struct simulation_options {
	bool simulates_caches;
	bool simulates_branches;
	/// If not NULL, threads take turns on their CPUs' caches, and the only simulated metrics
	/// are the times that this adds. Caches must be simulated, with lines of REFILL_LINE_BYTES.
	const struct refill_prices *turn_prices;
	/// A size of 0 stands for the default.
	struct cache_geometry caches[CACHE_COUNT];
	/// Threads and programs that start within a part are not counted for that alone.
	bool forbids_inheriting;
	part_list parts;
};

/// Sets one cache's geometry, which turns the cache simulation on.
MUST_CHECK struct error *simulation_options_set_cache(struct simulation_options *options,
						      enum cache_name cache, const char *text);
/// Adds the regions, and if `has_functions` the functions, that `text` names.
MUST_CHECK struct error *simulation_options_add_part(struct simulation_options *options,
						     const char *text, bool has_functions);
void simulation_options_release(struct simulation_options *options);

/// What the threads so far have told of the parts.
struct part_findings {
	struct part_visits visits[MAX_PARTS];
	uint64_t unended_regions[MAX_PARTS];
	uint64_t inherited_threads;
	/// Threads that counted nothing.
	uint64_t idle_threads;
	string_list region_names;
	string_list unsearched_modules;
};

/// Set the first two members, which it borrows, and zero the rest.
struct simulation {
	struct simulation_options *options;
	struct debug_search debug_places;
	struct part_server *server;
	struct part_findings findings;
};

/// Adds the metrics and the conditions to a profile that has only `instructions`, and prepares the
/// engine's folder.
MUST_CHECK struct error *simulation_start(struct simulation *simulation, const char *folder,
					  struct profile *profile);
/// Notes in the profile what became of each part. Call it after the last image.
void simulation_finish(struct simulation *simulation, struct profile *profile);
void simulation_release(struct simulation *simulation);
