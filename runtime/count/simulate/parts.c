#include "simulate/parts.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "kernel.h"
#include "simulate/regions.h"
#include "translate/address_map.h"
#include "translate/ledger.h"
#include "translate/places.h"

bool *part_frames;

/// By an origin's number: a struct address_map from its functions' addresses to their parts.
static struct address_map origins;

void parts_init(void)
{
	if (simulation_settings.part_count > 0)
		part_frames = engine_map(COUNT_MAX_SLOTS * sizeof(*part_frames));
}

static bool connect_to_hotseat(long connection)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" PART_SOCKET_FILE,
		 engine_folder());
	long result;
	do
		result = KERNEL_CALL(SYS_connect, connection, &address, sizeof(address));
	while (result == -EINTR);
	return result == 0;
}

/// `call` is SYS_sendto or SYS_recvfrom.
static bool transfer(long call, long connection, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		long count = KERNEL_CALL(call, connection, (char *)bytes + done, size - done,
					 MSG_NOSIGNAL, NULL, 0);
		if (count <= 0 && count != -EINTR)
			return false;
		done += count > 0 ? count : 0;
	}
	return true;
}

static bool ask(long connection, const struct code_region *region, struct address_map *functions)
{
	// Too large for the engine's stacks, and the lock is held.
	static struct part_question question;
	question.file_offset = region->file_offset;
	snprintf(question.path, sizeof(question.path), "%s", region->path);
	if (!connect_to_hotseat(connection) ||
	    !transfer(SYS_sendto, connection, &question, sizeof(question)))
		return false;

	for (struct part_mark mark = {0};
	     transfer(SYS_recvfrom, connection, &mark, sizeof(mark));) {
		uint64_t address = region->start + (uint64_t)mark.offset;
		if (mark.kind == PART_MARK_END)
			return true;
		if (mark.kind == PART_MARK_POINT)
			regions_listen_at(address);
		else
			*address_map_at(functions, address) = (void *)mark.parts;
	}
	return false;
}

static void search(const struct code_region *region, struct address_map *functions)
{
	long connection = KERNEL_CALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool is_answered = connection >= 0 && ask(connection, region, functions);
	if (connection >= 0)
		KERNEL_CALL(SYS_close, connection);
	if (!is_answered)
		parts_record_name(COUNT_RECORD_UNSEARCHED, region->path);
}

void parts_record_name(enum simulation_record_kind kind, const char *name)
{
	size_t name_bytes = strlen(name) + 1;
	struct count_name *record = ledger_append(kind, sizeof(*record) + name_bytes);
	memcpy(record->name, name, name_bytes);
	ledger_commit();
}

static uint64_t parts_at(const struct origin *origin, uint64_t address)
{
	if (!origin->region.path || origin->region.path[0] != '/')
		return 0;
	struct address_map *functions = address_map_get(&origins, origin->number);
	if (!functions) {
		functions = cache_allocate(sizeof(*functions));
		*address_map_at(&origins, origin->number) = functions;
		search(&origin->region, functions);
	}
	return (uint64_t)address_map_get(functions, address);
}

bool simulation_starts_part(const struct origin *origin, uint64_t address)
{
	return part_frames && parts_at(origin, address);
}

uint64_t parts_note_root(const struct block *root)
{
	if (!part_frames)
		return 0;
	uint64_t parts = parts_at(root->origin, root->address);
	// An address keeps its frame when another module takes its place.
	struct place *place = place_at(root->address);
	if (parts || place->frame_slot)
		part_frames[place_frame_slot(place)] = parts != 0;
	return parts;
}

void parts_note_call(struct simulator *simulator, uint64_t parts, uint32_t slot)
{
	for (; parts; parts &= parts - 1)
		simulator->summary->parts[__builtin_ctzll(parts)].calls++;
	if (!simulator->weight)
		((struct simulated_call *)&simulator->slots[slot])->opening_count++;
}
