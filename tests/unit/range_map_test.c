#include "support.h"

#include "symbols/range_map.h"

enum {
	SPACE = 500
};

static void the_last_range_added_wins(void **state)
{
	(void)state;
	for (uint64_t round = 1; round <= 50; round++) {
		uint64_t seed = round;
		AUTO(range_map_release) struct range_map map = {0};
		AUTO(memory_release) uint32_t *painted = indices_new(SPACE);
		for (uint32_t index = 0; index < 200; index++) {
			uint64_t start = test_random(&seed, SPACE);
			uint64_t end = start + test_random(&seed, 4 * round);
			range_map_add(&map, start, end, index);
			for (uint64_t at = start; at < end && at < SPACE; at++)
				painted[at] = index;
			if (test_random(&seed, 20) > 0)
				continue;
			for (uint64_t at = 0; at < SPACE; at++)
				assert_int_equal(range_map_find(&map, at), painted[at]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_last_range_added_wins)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
