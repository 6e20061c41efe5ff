/// The shapes of simulated caches, as the user writes them.
#pragma once

#include "base/error.h"
#include "wire/cache_geometry.h"

/// The same on every machine.
struct cache_geometry geometry_default(enum cache_name cache);
/// "I1", "D1" or "LL".
const char *geometry_cache_name(enum cache_name cache);

/// Parses SIZE,WAYS,LINE, in which the size can end in K or M.
MUST_CHECK struct error *geometry_parse(const char *text, struct cache_geometry *out);
/// The same with the size in bytes, for the caller to free.
char *geometry_text(struct cache_geometry geometry);
