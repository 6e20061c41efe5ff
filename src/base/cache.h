/// Keeps what is slow to work out for later runs, in a folder of the user's own. It is only ever a
/// short cut: an entry that is missing or damaged is not found, and one that cannot be written is
/// not kept. Any number of processes and threads may use it at once.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/// With this set to "off", nothing is found and nothing is kept.
#define CACHE_VARIABLE "HOTSEAT_CACHE"

enum {
	/// A larger entry is not kept.
	CACHE_ENTRY_BYTES = 64 << 20,
	/// Beyond this, the entries that were used longest ago are removed.
	CACHE_TOTAL_BYTES = 256 << 20,
};

bool cache_is_on(void);

/// Creates hotseat/NAME under $XDG_CACHE_HOME or ~/.cache, or failing those under $TMPDIR. Returns
/// its path for the caller to free, or NULL if nothing will do.
char *cache_folder(const char *name);

/// A key names all that the entry depends on, the version of its layout included. `out` is empty,
/// and stays so if there is no such entry.
bool cache_load(const char *key, struct buffer *out);
void cache_store(const char *key, const void *bytes, size_t size);

/// An entry's bytes, mapped privately. A zeroed view holds nothing.
struct cache_view {
	uint8_t *bytes;
	size_t size;
};

/// Like cache_load(), without the copy.
bool cache_map(const char *key, struct cache_view *out);
void cache_view_release(struct cache_view *view);

/// Waits until no other process holds the key's lock, so that of many which miss an entry at once
/// only one works it out. Returns a descriptor that holds the lock until it is closed; or -1 if the
/// file system has no locks, or the wait has lasted minutes.
int cache_lock(const char *key);
