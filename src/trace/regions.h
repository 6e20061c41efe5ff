/// Gives each region that the processes define a function in the profile, once it is used.
#pragma once

#include "trace/nesting.h"
#include "trace/recording.h"
#include "wire/region_directory.h"

struct regions;

/// Borrows its arguments.
struct regions *regions_new(struct region_directory *directory, struct recording *recording);
void regions_free(struct regions *regions);

/// For a nesting.
struct region_finder regions_finder(struct regions *regions);
/// Counts something that a nesting has met.
void regions_note_incident(struct regions *regions, struct incident incident);
/// Adds each region's untimed calls to `calls`, which is by function. Call regions_update() first.
void regions_add_untimed_calls(const struct regions *regions, uint64_t *calls);
/// Brings the profile's facts and warnings up to date.
void regions_update(struct regions *regions);

/// From now on the function's region is counted, and not timed. Returns false if it is no region,
/// or one that cannot do without its events.
bool regions_mute(struct regions *regions, struct function_id function);
