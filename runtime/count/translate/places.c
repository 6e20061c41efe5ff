#include "translate/places.h"

#include "translate/address_map.h"
#include "translate/frames.h"
#include "translate/liveness.h"

enum {
	LIST_BYTES = 16,
	LISTS_PER_CHUNK = 16,
};

/// The places in a short stretch of code. Code runs near code that has just run, so this misses the
/// processor's caches far less than a hash of each address would.
struct chunk {
	/// For cache_data_at(), or 0.
	uint32_t lists[LISTS_PER_CHUNK];
};

static struct address_map chunks;

struct place *place_at(uint64_t address)
{
	void **chunk = address_map_at(&chunks, address / LIST_BYTES / LISTS_PER_CHUNK);
	if (!*chunk)
		*chunk = cache_allocate(sizeof(struct chunk));
	uint32_t *list = &((struct chunk *)*chunk)->lists[address / LIST_BYTES % LISTS_PER_CHUNK];
	struct place *place;
	for (uint32_t next = *list; next; next = place->next) {
		place = cache_data_at(next);
		if (place->low_address == (uint8_t)address)
			return place;
	}
	place = cache_allocate(sizeof(*place));
	*place = (struct place){.next = *list, .low_address = (uint8_t)address};
	*list = cache_data_offset(place);
	return place;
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
