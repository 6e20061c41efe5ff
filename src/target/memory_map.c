#include "target/memory_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/sorted.h"
#include "target/proc.h"

static bool next_region(char **text, struct memory_region *out)
{
	for (const char *line; (line = strsep(text, "\n"));) {
		char rights[sizeof("r-xp")];
		int path_offset = 0;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
			   &out->start, &out->end, rights, &out->file_offset, &out->inode,
			   &path_offset) == 5) {
			out->is_executable = strchr(rights, 'x');
			out->path = line + path_offset;
			return true;
		}
	}
	return false;
}

bool memory_map_read(pid_t tid, struct memory_map *map)
{
	map->regions.count = 0;
	char *rest = proc_read(tid, "maps", &map->text) ? (char *)map->text.bytes : NULL;
	for (struct memory_region region; next_region(&rest, &region);)
		VEC_PUSH(&map->regions, region);
	return map->regions.count > 0;
}

const struct memory_region *memory_map_find(const struct memory_map *map, uint64_t runtime_addr)
{
	size_t count = VEC_COUNT_UP_TO(&map->regions, start, runtime_addr);
	const struct memory_region *region = count ? &map->regions.items[count - 1] : NULL;
	return region && runtime_addr < region->end ? region : NULL;
}

void memory_map_release(struct memory_map *map)
{
	vec_release(&map->regions);
	buffer_release(&map->text);
}

struct mapping_news mapping_news_of(const struct memory_region *region)
{
	return (struct mapping_news){
		.start = region->start,
		.end = region->end,
		.file_offset = region->file_offset,
		.path = region->path,
		.build_id = "",
		.inode = region->inode,
	};
}

bool mapping_news_next(char **text, struct mapping_news *out)
{
	for (struct memory_region region; next_region(text, &region);) {
		if (region.is_executable) {
			*out = mapping_news_of(&region);
			return true;
		}
	}
	return false;
}
