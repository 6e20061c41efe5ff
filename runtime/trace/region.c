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

uint32_t region_define(enum region_kind kind, const char *name, size_t length, uint64_t elf_vaddr)
{
	if (!session || !session_is_open())
		return NO_REGION;
	ring_enrol_process();
	struct wire_region wanted = {
		.kind = kind,
		.elf_vaddr = elf_vaddr,
		.name_bytes = length < MAX_REGION_NAME_BYTES ? length : MAX_REGION_NAME_BYTES,
	};
	uint32_t id = find_or_add_region(&wanted, name);
	if (id == NO_REGION)
		session->regions.overflowed = true;
	return id;
}

uint32_t hotseat_region_define(enum region_kind kind, const char *name)
{
	size_t length = 0;
	while (name[length])
		length++;
	return region_define(kind, name, length, 0);
}

static bool record_region(enum wire_code code, uint32_t region)
{
	return ring_record(code, (uint64_t)region * WIRE_OPERAND_UNIT);
}

bool hotseat_region_open(uint32_t region)
{
	if (region == NO_REGION || !session_is_open())
		return false;
	struct wire_region *entry = &session->regions.entries[region];
	if (!entry->muted && record_region(WIRE_REGION_OPEN, region))
		return true;
	entry->untimed_calls++;
	return false;
}

void hotseat_region_close(uint32_t region)
{
	record_region(WIRE_REGION_CLOSE, region);
}

bool hotseat_payload_attach(enum payload_kind kind, const uint64_t *values, uint32_t count)
{
	return session && count <= MAX_PAYLOAD_VALUES && ring_record_payload(kind, values, count);
}

uint64_t hotseat_trace_ticks(void)
{
	return session_ticks();
}
