#include "mpi_communicators.h"

#include "mpi_call.h"
#include "mpi_store.h"
#include "ring.h"

enum {
	RANKS_AT_ONCE = 128
};

_Static_assert(sizeof(struct mpi_communicator) <= MPI_BLOCK_BYTES, "a block holds a communicator");

/// From handles to blocks.
static struct mpi_map communicators;
/// From the hash of a communicator's origin and members to how many there have been.
static struct mpi_map counts;
static mpi_handle world_handle;
static mpi_handle null_handle;

static void remember(mpi_handle handle, struct mpi_communicator communicator)
{
	mpi_lock();
	struct mpi_communicator *block = (void *)mpi_map_get(&communicators, handle);
	if (!block)
		block = mpi_block_new();
	if (block && mpi_map_put(&communicators, handle, (uintptr_t)block))
		*block = communicator;
	mpi_unlock();
}

static bool recall(mpi_handle handle, struct mpi_communicator *out)
{
	mpi_lock();
	const struct mpi_communicator *block = (void *)mpi_map_get(&communicators, handle);
	if (block)
		*out = *block;
	mpi_unlock();
	return block;
}

void mpi_communicator_forget(mpi_handle handle)
{
	mpi_lock();
	mpi_block_free((void *)mpi_map_get(&communicators, handle));
	mpi_map_remove(&communicators, handle);
	mpi_unlock();
}

static uint64_t next_key(uint64_t likeness)
{
	likeness |= 1;
	mpi_lock();
	uint64_t count = mpi_map_get(&counts, likeness) + 1;
	mpi_map_put(&counts, likeness, count);
	mpi_unlock();
	// The top bit keeps it from 0 and from the predefined keys.
	return mpi_hash(likeness, count) | UINT64_C(1) << 63;
}

static void record_members(enum mpi_step step, struct mpi_members members)
{
	mpi_record_now(&(struct mpi_record){step, .members = members}, sizeof(members));
}

static void define(uint64_t key, uint64_t original_key)
{
	struct mpi_record record = {MPI_STEP_DEFINE, .definition = {key, original_key}};
	mpi_record_now(&record, sizeof(record.definition));
	// The collector may read another thread's ring first, and must know the key by then.
	if (mpi.is_threaded)
		ring_await_collector();
}

struct group_scan {
	enum mpi_step step;
	struct mpi_members run;
	uint64_t hash;
	/// Some member is not in MPI_COMM_WORLD.
	bool is_foreign;
};

static void add_member(struct group_scan *scan, int rank)
{
	scan->is_foreign |= rank == mpi.abi.undefined;
	if (scan->is_foreign)
		return;
	scan->hash = mpi_hash(scan->hash, rank);
	struct mpi_members *run = &scan->run;
	if (run->count == 1)
		run->stride = rank - (int)run->first;
	if (run->count > 0 && rank == run->first + run->stride * (int64_t)run->count) {
		run->count++;
		return;
	}
	if (run->count > 0)
		record_members(scan->step, *run);
	*run = (struct mpi_members){.first = rank, .count = 1};
}

/// Records the members of the local or the remote group.
static struct group_scan scan_group(mpi_handle handle, enum mpi_step step, int size)
{
	struct group_scan scan = {.step = step};
	mpi_handle world = 0;
	mpi_handle group = 0;
	mpi.query.comm_group(world_handle, &world);
	(step == MPI_STEP_MEMBERS ? mpi.query.comm_group : mpi.query.comm_remote_group)(handle,
											&group);
	for (int first = 0; first < size; first += RANKS_AT_ONCE) {
		int count = size - first < RANKS_AT_ONCE ? size - first : RANKS_AT_ONCE;
		int ranks[RANKS_AT_ONCE];
		int world_ranks[RANKS_AT_ONCE];
		for (int i = 0; i < count; i++)
			ranks[i] = first + i;
		mpi.query.group_translate_ranks(group, count, ranks, world, world_ranks);
		for (int i = 0; i < count; i++)
			add_member(&scan, world_ranks[i]);
	}
	record_members(step, scan.run);
	mpi.query.group_free(&group);
	mpi.query.group_free(&world);
	return scan;
}

static struct mpi_communicator measure(mpi_handle handle)
{
	struct mpi_communicator communicator = {0};
	int is_inter = 0;
	mpi.query.comm_rank(handle, &communicator.rank);
	mpi.query.comm_size(handle, &communicator.size);
	mpi.query.comm_test_inter(handle, &is_inter);
	communicator.is_inter = is_inter;
	communicator.peer_count = communicator.size;
	if (is_inter)
		mpi.query.comm_remote_size(handle, &communicator.peer_count);
	return communicator;
}

void mpi_communicator_add(mpi_handle handle, uint64_t origin)
{
	if (handle == null_handle)
		return;
	struct mpi_communicator communicator = measure(handle);
	struct group_scan local = scan_group(handle, MPI_STEP_MEMBERS, communicator.size);
	struct group_scan remote = {0};
	if (communicator.is_inter)
		remote = scan_group(handle, MPI_STEP_REMOTE_MEMBERS, communicator.peer_count);
	// A sum, as the other side of an intercommunicator has the groups the other way round.
	if (local.is_foreign || remote.is_foreign)
		mpi_note_gap(MPI_GAP_OTHER_JOBS);
	else
		communicator.key = next_key(mpi_hash(origin, local.hash + remote.hash));
	define(communicator.key, 0);
	remember(handle, communicator);
}

void mpi_communicator_add_copy(mpi_handle handle, struct mpi_communicator original)
{
	struct mpi_communicator copy = original;
	copy.key = next_key(original.key);
	define(copy.key, original.key);
	remember(handle, copy);
}

bool mpi_communicator_find(mpi_handle handle, struct mpi_communicator *out)
{
	if (!mpi.is_started)
		return false;
	if (recall(handle, out))
		return out->key != 0;
	// It comes from a function that is only timed, or from an extension.
	mpi_communicator_add(handle, 0);
	return recall(handle, out) && out->key != 0;
}

static mpi_handle predefined_handle(int number)
{
	return mpi.query.comm_f2c ? mpi.query.comm_f2c(number) : (mpi_handle)number;
}

static struct mpi_communicator add_predefined(mpi_handle handle, uint64_t key, int first_rank)
{
	struct mpi_communicator communicator = measure(handle);
	communicator.key = key;
	record_members(MPI_STEP_MEMBERS, (struct mpi_members){first_rank, 1, communicator.size});
	define(key, 0);
	remember(handle, communicator);
	return communicator;
}

struct mpi_communicator mpi_communicators_start(void)
{
	world_handle = predefined_handle(mpi.abi.comm_world);
	null_handle = predefined_handle(mpi.abi.comm_null);
	struct mpi_communicator world = add_predefined(world_handle, MPI_KEY_WORLD, 0);
	add_predefined(predefined_handle(mpi.abi.comm_self), MPI_KEY_SELF, world.rank);
	return world;
}
