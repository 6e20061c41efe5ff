#include "support.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#include "target/perf_spill.h"

enum {
	PAGE_BYTES = 4096,
	RECORDS = 20000,
	MOVERS = 3,
};

/// Its size does not divide the ring's, so some run over the end.
struct numbered_record {
	struct perf_event_header header;
	uint64_t number;
	uint64_t complement;
};

struct mover {
	struct perf_ring *ring;
	const atomic_bool *is_over;
	struct spill_space space;
	_Alignas(uint64_t) uint8_t memory[2 * PAGE_BYTES];
	pthread_t thread;
};

static void *move(void *argument)
{
	struct mover *mover = argument;
	while (!*mover->is_over) {
		perf_spill_move(mover->ring, &mover->space);
		sched_yield();
	}
	return NULL;
}

/// As the kernel does. Returns false if there is no room.
static bool write_record(struct perf_event_mmap_page *control, uint64_t number)
{
	const struct numbered_record record = {{.size = sizeof(record)}, number, ~number};
	uint64_t head = control->data_head;
	if (head + sizeof(record) - __atomic_load_n(&control->data_tail, __ATOMIC_ACQUIRE) >
	    PAGE_BYTES)
		return false;
	uint8_t *data = (uint8_t *)control + PAGE_BYTES;
	size_t before_end = MIN(sizeof(record), PAGE_BYTES - head % PAGE_BYTES);
	memcpy(data + head % PAGE_BYTES, &record, before_end);
	memcpy(data, (const uint8_t *)&record + before_end, sizeof(record) - before_end);
	__atomic_store_n(&control->data_head, head + sizeof(record), __ATOMIC_RELEASE);
	return true;
}

static uint64_t read_records(struct perf_ring *ring, uint64_t next)
{
	perf_ring_refresh(ring);
	for (struct perf_record record; perf_ring_peek(ring, &record); next++) {
		const uint64_t expected[] = {next, ~next};
		assert_memory_equal(record.body.bytes, expected, sizeof(expected));
		perf_ring_drop(ring, &record);
	}
	return next;
}

static void each_record_arrives_once_and_in_order_whoever_moves_it(void **state)
{
	(void)state;
	AUTO(memory_release) struct perf_event_mmap_page *control = memory_new(2, PAGE_BYTES);
	struct perf_ring ring = {
		.control = control, .size_bytes = PAGE_BYTES, .spill = perf_spill_new()};
	atomic_bool is_over = false;
	AUTO(memory_release) struct mover *movers = memory_new(MOVERS, sizeof(*movers));
	for (struct mover *mover = movers; mover < movers + MOVERS; mover++) {
		*mover = (struct mover){
			&ring, &is_over,
			.space = {mover->memory, .size_bytes = sizeof(mover->memory)}};
		if (mover > movers)
			assert_int_equal(pthread_create(&mover->thread, NULL, move, mover), 0);
	}
	// This thread plays the first mover, so that some are moved however the others are
	// scheduled.
	uint64_t seed = 1;
	uint64_t read = 0;
	for (uint64_t written = 0; written < RECORDS;) {
		if (test_random(&seed, 100) == 0)
			perf_spill_move(&ring, &movers->space);
		if (write_record(control, written)) {
			written++;
			continue;
		}
		read = read_records(&ring, read);
		assert_int_equal(read, written);
	}
	assert_int_equal(read_records(&ring, read), RECORDS);
	is_over = true;
	for (struct mover *mover = movers + 1; mover < movers + MOVERS; mover++)
		pthread_join(mover->thread, NULL);
	assert_true(movers->space.used_bytes > 0 && movers->space.unread_blocks == 0);
	perf_spill_free(ring.spill);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_record_arrives_once_and_in_order_whoever_moves_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
