#include "region.h"

#include "ring.h"

/// FNV-1a.
static uint32_t hash_position(const struct wire_region *wanted, const char *name)
{
	const uint64_t prime = 0x100000001b3;
	uint64_t hash = (wanted->elf_vaddr * REGION_KIND_COUNT + wanted->kind + 1) * prime;
	for (uint32_t i = 0; i < wanted->name_bytes; i++)
		hash = (hash ^ (uint8_t)name[i]) * prime;
	return (hash ^ hash >> 32) % REGION_HASH_SIZE;
}

static bool is_same_region(uint32_t id, const struct wire_region *wanted, const char *name)
{
	const struct wire_region *known = &session->regions.entries[id];
	if (known->kind != wanted->kind || known->elf_vaddr != wanted->elf_vaddr ||
	    known->profile_module != wanted->profile_module ||
	    known->name_bytes != wanted->name_bytes)
		return false;
	for (uint32_t i = 0; i < wanted->name_bytes; i++)
		if (session->regions.names[known->name_offset + i] != name[i])
			return false;
	return true;
}

static uint32_t add_region(const struct wire_region *wanted, const char *name)
{
	struct region_directory *regions = &session->regions;
	if (regions->last_id >= MAX_REGIONS - 1 ||
	    regions->name_bytes + wanted->name_bytes > REGION_NAMES_BYTES)
		return NO_REGION;
	uint32_t id = ++regions->last_id;
	uint64_t offset = atomic_fetch_add(&regions->name_bytes, wanted->name_bytes);
	if (id >= MAX_REGIONS || offset + wanted->name_bytes > REGION_NAMES_BYTES)
		return NO_REGION;

	for (uint32_t i = 0; i < wanted->name_bytes; i++)
		regions->names[offset + i] = name[i];
	struct wire_region *entry = &regions->entries[id];
	entry->kind = wanted->kind;
	entry->elf_vaddr = wanted->elf_vaddr;
	entry->profile_module = wanted->profile_module;
	entry->name_offset = offset;
	entry->name_bytes = wanted->name_bytes;
	return id;
}

static uint32_t find_or_add_region(const struct wire_region *wanted, const char *name)
{
	_Atomic uint32_t *hash = session->regions.hash;
	uint32_t own_id = NO_REGION;
	for (uint32_t i = hash_position(wanted, name);; i = (i + 1) % REGION_HASH_SIZE) {
		uint32_t id = hash[i];
		if (id == NO_REGION) {
			own_id = own_id ? own_id : add_region(wanted, name);
			if (own_id == NO_REGION ||
			    atomic_compare_exchange_strong(&hash[i], &id, own_id))
				return own_id;
		}
		if (is_same_region(id, wanted, name))
			return id;
	}
}

static uint32_t define(const struct wire_region *wanted, const char *name)
{
	if (!session || !session_is_open())
		return NO_REGION;
	ring_enrol_process();
	uint32_t id = find_or_add_region(wanted, name);
	if (id == NO_REGION)
		session->regions.overflowed = true;
	return id;
}

uint32_t region_define(enum region_kind kind, const char *name, size_t length)
{
	uint32_t name_bytes = length < MAX_REGION_NAME_BYTES ? length : MAX_REGION_NAME_BYTES;
	return define(&(struct wire_region){.kind = kind, .name_bytes = name_bytes}, name);
}

uint32_t region_define_by_code(enum region_kind kind, uint32_t profile_module, uint64_t elf_vaddr)
{
	struct wire_region wanted = {
		.kind = kind, .profile_module = profile_module, .elf_vaddr = elf_vaddr};
	return define(&wanted, "");
}

uint32_t hotseat_region_define(enum region_kind kind, const char *name)
{
	size_t length = 0;
	while (name[length])
		length++;
	return region_define(kind, name, length);
}

static bool record_region(enum wire_code code, uint32_t region)
{
	return ring_record(code, (uint64_t)region * WIRE_OPERAND_UNIT);
}

bool region_is_muted(uint32_t region)
{
	return session->regions.entries[region].muted;
}

void region_open_even_if_muted(uint32_t region)
{
	record_region(WIRE_REGION_OPEN, region);
}

void region_count_untimed(uint32_t region, uint64_t count)
{
	if (region != NO_REGION)
		session->regions.untimed_calls[0][region] += count;
}

void region_count_untimed_in_team(uint32_t region, uint32_t member)
{
	if (region != NO_REGION)
		session->regions.untimed_calls[member % REGION_COUNT_STRIPES][region]++;
}

bool hotseat_region_open(uint32_t region)
{
	if (region == NO_REGION || !session_is_open())
		return false;
	if (!region_is_muted(region) && record_region(WIRE_REGION_OPEN, region))
		return true;
	region_count_untimed(region, 1);
	return false;
}

void hotseat_region_close(uint32_t region)
{
	record_region(WIRE_REGION_CLOSE, region);
}

bool hotseat_payload_attach(enum payload_kind kind, const uint64_t *values, uint32_t count)
{
	return session && count <= MAX_PAYLOAD_VALUES &&
	       ring_record_payload(kind, values, count, TICKS_NOW);
}
