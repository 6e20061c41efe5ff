#include "annotations.h"

#include <hotseat.h>

#include "annotation_point.h"
#include "region.h"
#include "ring.h"

/// How often a thread is inside a region. Once that is muted, this tells which of its ends the
/// collector still waits for.
struct depth {
	uint16_t timed;
	/// These are inside the others.
	uint16_t untimed;
};

/// By id modulo the array's length.
static _Thread_local struct depth depths[256];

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

static struct depth *depth_of(uint32_t region)
{
	return &depths[region % (sizeof(depths) / sizeof(*depths))];
}

static void begin_region(struct hotseat_point *point, const char *name, size_t length)
{
	uint32_t region = region_of(point, name, length);
	struct depth *depth = depth_of(region);
	if (hotseat_region_open(region))
		depth->timed++;
	else if (region != NO_REGION && depth->timed > 0 && region_is_muted(region))
		depth->untimed++;
}

static void end_region(struct hotseat_point *point, const char *name, size_t length)
{
	uint32_t region = region_of(point, name, length);
	if (region == NO_REGION)
		return;
	struct depth *depth = depth_of(region);
	if ((depth->untimed > 0 || depth->timed == 0) && region_is_muted(region)) {
		depth->untimed -= depth->untimed > 0;
		return;
	}
	depth->timed -= depth->timed > 0;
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
