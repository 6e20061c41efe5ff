#include "mpi_store.h"

#include "kernel.h"
#include "mpi_call.h"

enum {
	FIRST_MAP_SLOTS = 256,
	SLAB_BYTES = 16 * PAGE_BYTES,
};

struct mpi_map_slot {
	uint64_t key;
	uintptr_t value;
};

struct free_block {
	struct free_block *next;
};

struct scratch {
	size_t size;
	max_align_t room[];
};

static _Atomic bool is_locked;
static struct free_block *free_blocks;
/// The last that was returned, since a program tends to make the same call again.
static struct scratch *_Atomic spare_scratch;

void mpi_lock(void)
{
	while (mpi.is_threaded && atomic_exchange_explicit(&is_locked, true, memory_order_acquire))
		KERNEL_CALL(SYS_sched_yield);
}

void mpi_unlock(void)
{
	atomic_store_explicit(&is_locked, false, memory_order_release);
}

static void *allocate(size_t size)
{
	void *memory = kernel_map(0, size);
	if (!memory)
		mpi_note_gap(MPI_GAP_NO_MEMORY);
	return memory;
}

static size_t home_of(const struct mpi_map *map, uint64_t key)
{
	return mpi_hash(0, key) & (map->capacity - 1);
}

/// The key's slot, or the free one where it would go.
static struct mpi_map_slot *find_slot(const struct mpi_map *map, uint64_t key)
{
	size_t index = home_of(map, key);
	while (map->slots[index].key && map->slots[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

uintptr_t mpi_map_get(const struct mpi_map *map, uint64_t key)
{
	return map->count > 0 ? find_slot(map, key)->value : 0;
}

static bool grow(struct mpi_map *map)
{
	struct mpi_map larger = {.count = map->count,
				 .capacity = map->capacity ? 2 * map->capacity : FIRST_MAP_SLOTS};
	larger.slots = allocate(larger.capacity * sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].key)
			*find_slot(&larger, map->slots[i].key) = map->slots[i];
	if (map->slots)
		KERNEL_CALL(SYS_munmap, map->slots, map->capacity * sizeof(*map->slots));
	*map = larger;
	return true;
}

bool mpi_map_put(struct mpi_map *map, uint64_t key, uintptr_t value)
{
	if (2 * map->count >= map->capacity && !mpi_map_get(map, key) && !grow(map))
		return false;
	struct mpi_map_slot *slot = find_slot(map, key);
	map->count += !slot->key;
	*slot = (struct mpi_map_slot){key, value};
	return true;
}

void mpi_map_remove(struct mpi_map *map, uint64_t key)
{
	if (!mpi_map_get(map, key))
		return;
	// Later keys move up into the hole, unless that would put them before their home.
	size_t mask = map->capacity - 1;
	size_t hole = find_slot(map, key) - map->slots;
	for (size_t next = (hole + 1) & mask; map->slots[next].key; next = (next + 1) & mask) {
		if (((next - home_of(map, map->slots[next].key)) & mask) >=
		    ((next - hole) & mask)) {
			map->slots[hole] = map->slots[next];
			hole = next;
		}
	}
	map->slots[hole] = (struct mpi_map_slot){0};
	map->count--;
}

void *mpi_block_new(void)
{
	char *slab = free_blocks ? NULL : allocate(SLAB_BYTES);
	for (size_t offset = 0; slab && offset < SLAB_BYTES; offset += MPI_BLOCK_BYTES)
		mpi_block_free(slab + offset);
	struct free_block *block = free_blocks;
	if (block)
		free_blocks = block->next;
	return block;
}

void mpi_block_free(void *block)
{
	if (!block)
		return;
	((struct free_block *)block)->next = free_blocks;
	free_blocks = block;
}

static void unmap_scratch(struct scratch *scratch)
{
	if (scratch)
		KERNEL_CALL(SYS_munmap, scratch, sizeof(*scratch) + scratch->size);
}

void *mpi_scratch_take(size_t size)
{
	struct scratch *scratch = atomic_exchange(&spare_scratch, NULL);
	if (scratch && scratch->size >= size)
		return scratch->room;
	unmap_scratch(scratch);
	scratch = allocate(sizeof(*scratch) + size);
	if (!scratch)
		return NULL;
	scratch->size = size;
	return scratch->room;
}

void mpi_scratch_return(void *scratch)
{
	struct scratch *whole =
		(struct scratch *)((char *)scratch - offsetof(struct scratch, room));
	unmap_scratch(atomic_exchange(&spare_scratch, whole));
}
