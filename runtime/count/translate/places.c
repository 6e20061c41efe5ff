#include "translate/places.h"

#include "translate/address_map.h"
#include "translate/frames.h"
#include "translate/liveness.h"

static struct address_map places;

struct place *place_at(uint64_t address)
{
	void **place = address_map_at(&places, address);
	if (!*place)
		*place = cache_allocate(sizeof(struct place));
	return *place;
}

uint32_t place_frame_slot(struct place *place)
{
	if (!place->frame_slot)
		place->frame_slot = frames_add();
	return place->frame_slot;
}

bool destination_find(uint64_t address, struct destination *out)
{
	out->address = address;
	out->place = place_at(address);
	out->origin = out->place->root ? out->place->root->origin : origin_find(address);
	if (out->place->root)
		return true;
	if (!out->origin)
		return false;
	decode_instruction(out->origin, address, &out->first);
	return out->first.kind < INSTRUCTION_REFUSED;
}

bool destination_flags_are_live(const struct destination *destination)
{
	const struct block *root = destination->place->root;
	return root ? root->flags_are_live
		    : flags_are_live_at(destination->origin, destination->address);
}

struct block *destination_root(struct destination *destination, bool flags_are_live)
{
	struct place *place = destination->place;
	if (!place->root) {
		place->root = block_translate(destination->origin, &destination->first, NULL);
		place->root->flags_are_live = flags_are_live;
	}
	return place->root;
}
