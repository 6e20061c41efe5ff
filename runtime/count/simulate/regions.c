#include "simulate/regions.h"

#include <fnmatch.h>
#include <hotseat.h>
#include <stdlib.h>

#include "simulate/parts.h"
#include "translate/address_map.h"
#include "translate/frames.h"

enum {
	/// For the message about a name that matched none.
	MOST_NAMES_RECORDED = 64
};

/// The program cannot execute these, so a call of one comes to the engine, and is then counted as
/// if the listener had no instructions.
static const char listeners[2];
#define BEGIN_LISTENER ((uint64_t)&listeners[0])
#define END_LISTENER ((uint64_t)&listeners[1])

static uint64_t hash_of(const char *name)
{
	const uint64_t multiplier = 0x100000001b3;
	uint64_t hash = 0;
	for (; *name; name++)
		hash = (hash ^ (unsigned char)*name) * multiplier;
	return hash >> 1;
}

static void record_name(const char *name)
{
	static struct address_map recorded;
	if (recorded.count == MOST_NAMES_RECORDED || address_map_get(&recorded, hash_of(name)))
		return;
	*address_map_at(&recorded, hash_of(name)) = &recorded;
	parts_record_name(COUNT_RECORD_REGION_NAME, name);
}

static uint64_t parts_named(const char *name)
{
	record_name(name);
	uint64_t parts = 0;
	for (unsigned part = 0; part < simulation_settings.part_count; part++) {
		const char *glob = simulation_settings.region_globs[part];
		if (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0)
			parts |= UINT64_C(1) << part;
	}
	return parts;
}

static bool read_terminated_name(uint64_t address, char name[PART_NAME_BYTES])
{
	name[PART_NAME_BYTES - 1] = '\0';
	for (size_t i = 0; i < PART_NAME_BYTES - 1; i++) {
		if (!guest_read(&name[i], address + i, 1))
			return false;
		if (!name[i])
			break;
	}
	return true;
}

void regions_listen_at(uint64_t address)
{
	static const uint32_t signature[] = {HOTSEAT_SIGNATURE};
	struct hotseat_point point;
	if (!guest_read(&point, address, sizeof(point)) ||
	    memcmp(point.signature, signature, sizeof(signature)) != 0 ||
	    (point.kind != HOTSEAT_KIND_BEGIN && point.kind != HOTSEAT_KIND_END))
		return;
	// A point that serves many names has none, and a static program has not relocated it yet.
	char name[PART_NAME_BYTES];
	bool has_name = point.name && llabs((int64_t)((uint64_t)point.name - address)) <= INT32_MAX;
	if (has_name && read_terminated_name((uint64_t)point.name, name) && !parts_named(name))
		return;
	uint64_t listener = point.kind == HOTSEAT_KIND_BEGIN ? BEGIN_LISTENER : END_LISTENER;
	guest_write(address + offsetof(struct hotseat_point, listener), &listener,
		    sizeof(listener));
}

static void begin_region(struct simulator *simulator, unsigned part)
{
	simulator->summary->parts[part].beginnings++;
	simulator->open_regions[part]++;
	simulator->open_count++;
}

static void end_region(struct simulator *simulator, unsigned part)
{
	if (simulator->open_regions[part] == 0) {
		simulator->summary->parts[part].stray_ends++;
		return;
	}
	simulator->summary->parts[part].ends++;
	simulator->open_regions[part]--;
	simulator->open_count--;
}

static void visit(struct simulator *simulator, const struct thread *thread)
{
	char name[PART_NAME_BYTES];
	uint64_t length = thread->registers[GUEST_RDX];
	length = length < sizeof(name) ? length : sizeof(name) - 1;
	name[length] = '\0';
	if (!guest_read(name, thread->registers[GUEST_RSI], length))
		return;
	for (uint64_t parts = parts_named(name); parts; parts &= parts - 1) {
		if (thread->pc == BEGIN_LISTENER)
			begin_region(simulator, __builtin_ctzll(parts));
		else
			end_region(simulator, __builtin_ctzll(parts));
	}
	simulator_settle_weight(simulator);
}

void simulation_serve_listener(struct thread_state *state)
{
	struct thread *thread = &state->thread;
	uint64_t return_address;
	if ((thread->pc != BEGIN_LISTENER && thread->pc != END_LISTENER) ||
	    !guest_read(&return_address, thread->registers[GUEST_RSP], sizeof(return_address)))
		return;
	visit(state->simulator, thread);
	thread->pc = return_address;
	thread->registers[GUEST_RSP] += sizeof(return_address);
	// The compiler may have made it a tail call.
	frames_close_below(state, thread->registers[GUEST_RSP]);
}
