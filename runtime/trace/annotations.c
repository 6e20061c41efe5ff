#include "annotations.h"

#include <hotseat.h>

#include "annotation_point.h"
#include "region.h"
#include "ring.h"

/// The regions that this thread has recorded the beginning of, by id modulo the array's length.
/// Once a region is muted, they tell which of its ends the collector still waits for.
static _Thread_local uint16_t open_counts[256];

static uint32_t region_of(struct hotseat_point *point, const char *name, size_t length)
{
	uint32_t region = __atomic_load_n(&point->notes[0], __ATOMIC_RELAXED);
	if (region != NO_REGION)
		return region;
	region = region_define(REGION_ANNOTATED, name, length);
	if (point->name)
		__atomic_store_n(&point->notes[0], region, __ATOMIC_RELAXED);
	return region;
}

static uint16_t *open_count_of(uint32_t region)
{
	return &open_counts[region % (sizeof(open_counts) / sizeof(*open_counts))];
}

static void begin_region(struct hotseat_point *point, const char *name, size_t length)
{
	uint32_t region = region_of(point, name, length);
	if (hotseat_region_open(region))
		++*open_count_of(region);
}

static void end_region(struct hotseat_point *point, const char *name, size_t length)
{
	uint32_t region = region_of(point, name, length);
	uint16_t *open_count = open_count_of(region);
	if (region == NO_REGION || (*open_count == 0 && region_is_muted(region)))
		return;
	*open_count -= *open_count > 0;
	hotseat_region_close(region);
}

void annotations_add_module(const struct module_notes *notes, uintptr_t load_bias)
{
	for (uint64_t elf_vaddr = notes->points_start;
	     elf_vaddr + sizeof(struct hotseat_point) <= notes->points_end;
	     elf_vaddr += _Alignof(struct hotseat_point)) {
		struct hotseat_point *point = (struct hotseat_point *)(load_bias + elf_vaddr);
		if (!point_has_signature(point))
			continue;
		if (point->kind == HOTSEAT_KIND_BEGIN)
			point->listener = begin_region;
		else if (point->kind == HOTSEAT_KIND_END)
			point->listener = end_region;
	}
}
