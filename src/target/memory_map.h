/// What another process has mapped, according to /proc/PID/maps.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vec.h"

/// Any line of /proc/PID/maps.
struct memory_region {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t inode;
	bool is_executable;
	const char *path;
};

/// A zeroed map is empty.
struct memory_map {
	/// In rising order.
	VEC(struct memory_region) regions;
	struct buffer text;
};

/// Replaces the contents. Returns false if the process has gone.
bool memory_map_read(pid_t tid, struct memory_map *map);
/// Returns NULL if nothing is mapped there.
const struct memory_region *memory_map_find(const struct memory_map *map, uint64_t runtime_addr);
void memory_map_release(struct memory_map *map);

/// An executable mapping, as /proc or a perf event describes it.
struct mapping_news {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	/// As the process sees it. For memory that is no file, anything that is not an absolute
	/// path.
	const char *path;
	/// What identifies the file: its build id in hexadecimal, or where that is "", its inode.
	const char *build_id;
	uint64_t inode;
	uint64_t inode_generation;
};

/// The path stays the region's.
struct mapping_news mapping_news_of(const struct memory_region *region);
/// Takes the next executable mapping from the text of /proc/PID/maps, which it cuts up.
bool mapping_news_next(char **text, struct mapping_news *out);
