#include "translate/origin.h"

#include <stdio.h>
#include <string.h>

#include "simulate/simulation.h"
#include "translate/cache.h"
#include "translate/file_view.h"
#include "translate/ledger.h"

/// A file that was read before. It may have been loaded again, or be in several mappings.
struct known_file {
	const char *path;
	uint64_t size_bytes;
	uint64_t modified_ns;
	struct entries entries;
	struct known_file *next;
};

/// The last one found comes first.
static struct origin *origins;
static uint32_t origin_count;
static struct known_file *known_files;
static const struct known_file no_file;

static const struct known_file *know_file(const char *path, struct file_view view)
{
	for (const struct known_file *file = known_files; file; file = file->next)
		if (file->size_bytes == view.size_bytes && file->modified_ns == view.modified_ns &&
		    strcmp(file->path, path) == 0)
			return file;
	struct known_file *file = cache_allocate(sizeof(*file));
	*file = (struct known_file){path, view.size_bytes, view.modified_ns,
				    entries_read(view.bytes, view.size_bytes), known_files};
	known_files = file;
	return file;
}

static const struct known_file *read_file(const struct code_region *region)
{
	if (!region->path || region->path[0] != '/')
		return &no_file;
	struct file_view view = file_view_open(region->path);
	const struct known_file *file = know_file(region->path, view);
	file_view_close(view);
	return file;
}

static struct origin *origin_new(const struct code_region *region)
{
	const struct known_file *file = read_file(region);
	const char *path = region->path ? region->path : "";
	size_t path_bytes = strlen(path) + 1;
	struct count_mapping *mapping =
		ledger_append(COUNT_RECORD_MAPPING, sizeof(*mapping) + path_bytes);
	mapping->start = region->start;
	mapping->end = region->end;
	mapping->file_offset = region->file_offset;
	mapping->file_size_bytes = file->size_bytes;
	mapping->file_modified_ns = file->modified_ns;
	memcpy(mapping->path, path, path_bytes);
	ledger_commit();

	struct origin *origin = cache_allocate(sizeof(*origin));
	origin->region = *region;
	origin->number = origin_count++;
	origin->is_stable = region->path && !region->may_change;
	origin->entries = &file->entries;
	return origin;
}

struct origin *origin_take(uint64_t start, uint64_t end)
{
	for (struct origin **link = &origins; *link; link = &(*link)->next) {
		struct origin *origin = *link;
		if (origin->region.start < end && start < origin->region.end) {
			*link = origin->next;
			return origin;
		}
	}
	return NULL;
}

struct origin *origin_find(uint64_t address)
{
	struct origin *origin = origin_take(address, address + 1);
	if (!origin) {
		struct code_region region;
		if (!code_region_find(address, &region))
			return NULL;
		origin = origin_new(&region);
	}
	origin->next = origins;
	origins = origin;
	return origin;
}

static uint64_t file_offset_of(const struct origin *origin, uint64_t address)
{
	return address - origin->region.start + origin->region.file_offset;
}

bool origin_starts_function(const struct origin *origin, uint64_t address)
{
	return entries_has(origin->entries, file_offset_of(origin, address)) ||
	       (simulation_is_on && simulation_starts_part(origin, address));
}

bool origin_is_outside_text(const struct origin *origin, uint64_t address)
{
	return origin->is_stable && origin->entries->bits && address >= origin->region.start &&
	       address < origin->region.end &&
	       !offset_range_has(origin->entries->text, file_offset_of(origin, address));
}

/// Each file's .text is a zone, all PLTs are one, and so is all other code.
static const void *zone_of(const struct origin *origin, uint64_t address)
{
	static const char plt_zone;
	uint64_t file_offset = file_offset_of(origin, address);
	if (offset_range_has(origin->entries->text, file_offset))
		return origin->entries;
	return offset_range_has(origin->entries->plt, file_offset) ? &plt_zone : NULL;
}

bool origin_jump_is_call(const struct origin *from, uint64_t from_address, const struct origin *to,
			 uint64_t to_address)
{
	return origin_starts_function(to, to_address) ||
	       zone_of(from, from_address) != zone_of(to, to_address);
}

void origin_describe(const struct origin *origin, uint64_t address, char *text, size_t size_bytes)
{
	if (origin->region.path)
		snprintf(text, size_bytes, "%s+0x%lx", origin->region.path,
			 file_offset_of(origin, address));
	else
		snprintf(text, size_bytes, "generated code");
}
