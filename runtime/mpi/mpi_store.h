/// Memory for what the wrappers remember. It comes from the kernel, not from the program's heap.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// A hash table from keys other than 0 to values other than 0. A zeroed one is empty.
struct mpi_map {
	struct mpi_map_slot *slots;
	size_t count;
	/// 0 or a power of two.
	size_t capacity;
};

/// Guards all maps and blocks. Hold it briefly, and never across a call into MPI.
void mpi_lock(void);
void mpi_unlock(void);

/// Returns 0 for an unknown key.
uintptr_t mpi_map_get(const struct mpi_map *map, uint64_t key);
/// Adds or replaces. Returns false, and notes the gap, if there is no memory.
bool mpi_map_put(struct mpi_map *map, uint64_t key, uintptr_t value);
void mpi_map_remove(struct mpi_map *map, uint64_t key);

enum {
	MPI_BLOCK_BYTES = 64
};

/// Returns NULL, and notes the gap, if there is no memory.
void *mpi_block_new(void);
/// Accepts NULL.
void mpi_block_free(void *block);

/// Room for the length of one call, or NULL as above. These two need no lock.
void *mpi_scratch_take(size_t size);
void mpi_scratch_return(void *scratch);

static inline uint64_t mpi_hash(uint64_t seed, uint64_t value)
{
	// The finaliser of SplitMix64.
	uint64_t bits = seed * UINT64_C(0x9e3779b97f4a7c15) + value + 1;
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}
