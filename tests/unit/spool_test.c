#include "base/index_map.h"
#include "base/spool.h"
#include "support.h"

enum {
	REELS = 3,
	/// With this many on each reel, most are in the file.
	RECORDS = 12000,
	RECORD_BYTES = 1000,
	PATCH_PERIOD = 97,
};

static void fill(struct spool *spool, struct reel *reels)
{
	static uint64_t positions[REELS][RECORDS];
	for (size_t i = 0; i < RECORDS; i++) {
		for (size_t r = 0; r < REELS; r++) {
			uint8_t *record = reel_begin_record(&reels[r], spool, RECORD_BYTES);
			positions[r][i] = reel_position(&reels[r]);
			memset(record, (int)((i + r) % 200), RECORD_BYTES);
			reel_end_record(&reels[r], record + RECORD_BYTES);
		}
	}
	for (size_t r = 0; r < REELS; r++) {
		for (size_t back = 0; back < RECORDS; back += PATCH_PERIOD)
			reel_patch(&reels[r], spool, positions[r][RECORDS - 1 - back] + 1, "\xff",
				   1);
		reel_finish(&reels[r], spool);
	}
}

static void reels_give_back_their_records_with_patches(void **state)
{
	(void)state;
	AUTO(spool_release) struct spool spool = {0};
	AUTO(buffer_release) struct buffer storage = {0};
	struct reel reels[REELS] = {0};
	fill(&spool, reels);
	assert_true(spool.has_file);
	for (size_t r = 0; r < REELS; r++) {
		size_t i = 0;
		for (size_t block = 0; block < reels[r].blocks.count; block++) {
			struct cursor in = reel_read_block(&reels[r], &spool, block, &storage);
			for (struct cursor record; cursor_slice(&in, RECORD_BYTES, &record); i++) {
				bool patched = (RECORDS - 1 - i) % PATCH_PERIOD == 0;
				assert_int_equal(record.bytes[0], (i + r) % 200);
				assert_int_equal(record.bytes[1], patched ? 0xff : (i + r) % 200);
			}
			assert_int_equal(cursor_left(&in), 0);
		}
		assert_int_equal(i, RECORDS);
		reel_release(&reels[r]);
	}
	assert_ok(spool_take_failure(&spool));
}

static void a_spool_without_a_file_fails_with_the_remedy(void **state)
{
	(void)state;
	setenv("TMPDIR", "/no/such/folder", true);
	AUTO(spool_release) struct spool spool = {0};
	struct reel reels[REELS] = {0};
	fill(&spool, reels);
	assert_error(spool_take_failure(&spool), "set TMPDIR");
	for (size_t r = 0; r < REELS; r++)
		reel_release(&reels[r]);
}

static void removed_keys_leave_the_others_in_a_map(void **state)
{
	(void)state;
	enum {
		KEYS = 200
	};
	AUTO(index_map_release) struct index_map map = {0};
	AUTO(memory_release) uint32_t *expected = indices_new(KEYS);
	uint64_t seed = 1;
	for (uint32_t step = 0; step < 100000; step++) {
		uint64_t key = test_random(&seed, KEYS);
		// The cube crowds the slots, which consecutive keys do not.
		uint64_t crowded = key * key * key;
		assert_int_equal(index_map_take(&map, crowded), expected[key]);
		expected[key] = test_random(&seed, 3) ? step : NO_INDEX;
		if (expected[key] != NO_INDEX)
			index_map_put(&map, crowded, step);
	}
	assert_in_range(map.count, 1, KEYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reels_give_back_their_records_with_patches),
		cmocka_unit_test(a_spool_without_a_file_fails_with_the_remedy),
		cmocka_unit_test(removed_keys_leave_the_others_in_a_map),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
