#include "target/perf_spill.h"

#include <pthread.h>

struct spilled_block {
	struct spilled_block *next;
	/// NULL if the reader has allocated it.
	struct spill_space *space;
	size_t size;
	/// Whole records.
	uint8_t bytes[];
};

struct perf_spill {
	/// Guards the next three and the ring's tail.
	pthread_mutex_t lock;
	struct spilled_block *first;
	struct spilled_block *last;
	size_t block_count;

	/// The reader's: its block or NULL, its place in that, and how many more it may go on to.
	struct spilled_block *current;
	size_t offset;
	size_t readable_blocks;
};

/// Returns NULL if the space is full.
static struct spilled_block *block_new(struct spill_space *space, size_t size)
{
	size_t whole = sizeof(struct spilled_block) + size;
	struct spilled_block *block;
	if (space) {
		if (space->unread_blocks == 0)
			space->used_bytes = 0;
		if (whole > space->size_bytes - space->used_bytes)
			return NULL;
		block = (struct spilled_block *)(space->bytes + space->used_bytes);
		space->used_bytes += whole;
		space->unread_blocks++;
	} else {
		block = memory_resize(NULL, 1, whole);
	}
	*block = (struct spilled_block){.space = space, .size = size};
	return block;
}

static void block_free(struct spilled_block *block)
{
	if (block && block->space)
		block->space->unread_blocks--;
	else
		free(block);
}

struct perf_spill *perf_spill_new(void)
{
	struct perf_spill *spill = memory_new(1, sizeof(*spill));
	pthread_mutex_init(&spill->lock, NULL);
	return spill;
}

void perf_spill_free(struct perf_spill *spill)
{
	block_free(spill->current);
	while (spill->first) {
		struct spilled_block *block = spill->first;
		spill->first = block->next;
		block_free(block);
	}
	free(spill);
}

/// Returns false if another thread has moved some of the same records meanwhile.
static bool try_to_move(struct perf_ring *ring, struct spill_space *space)
{
	struct perf_spill *spill = ring->spill;
	pthread_mutex_lock(&spill->lock);
	uint64_t tail = ring->tail;
	size_t size = perf_ring_head(ring) - tail;
	pthread_mutex_unlock(&spill->lock);
	struct spilled_block *block = size ? block_new(space, size) : NULL;
	if (!block)
		return true;
	perf_ring_copy(ring, tail, size, block->bytes);

	pthread_mutex_lock(&spill->lock);
	bool is_ours = ring->tail == tail;
	if (is_ours) {
		perf_ring_hand_back(ring, tail + size);
		*(spill->first ? &spill->last->next : &spill->first) = block;
		spill->last = block;
		spill->block_count++;
	}
	pthread_mutex_unlock(&spill->lock);
	if (!is_ours)
		block_free(block);
	return is_ours;
}

void perf_spill_move(struct perf_ring *ring, struct spill_space *space)
{
	while (!try_to_move(ring, space))
		continue;
}

void perf_spill_refresh(struct perf_ring *ring)
{
	perf_spill_move(ring, NULL);
	pthread_mutex_lock(&ring->spill->lock);
	ring->spill->readable_blocks = ring->spill->block_count;
	pthread_mutex_unlock(&ring->spill->lock);
}

bool perf_spill_peek(struct perf_spill *spill, struct perf_record *out)
{
	if (!spill->current) {
		if (spill->readable_blocks == 0)
			return false;
		spill->readable_blocks--;
		pthread_mutex_lock(&spill->lock);
		spill->current = spill->first;
		spill->first = spill->current->next;
		spill->block_count--;
		pthread_mutex_unlock(&spill->lock);
	}
	const uint8_t *bytes = spill->current->bytes + spill->offset;
	memcpy(&out->header, bytes, sizeof(out->header));
	out->body =
		cursor_over(bytes + sizeof(out->header), out->header.size - sizeof(out->header));
	return true;
}

void perf_spill_drop(struct perf_spill *spill, const struct perf_record *record)
{
	spill->offset += record->header.size;
	if (spill->offset == spill->current->size) {
		block_free(TAKE(spill->current));
		spill->offset = 0;
	}
}
