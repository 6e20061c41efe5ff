#include "support.h"

#include "accel/live/free_range.h"

#define MB (UINT64_C(1) << 20)
#define ALIGNMENT (64 * UINT64_C(1024))

static struct address_plan plan_with_heap(uint64_t start, uint64_t end)
{
	struct address_plan plan = {.executable_end = 10 * MB,
				    .limit = 2048 * MB,
				    .heap_start = start,
				    .heap_end = end};
	VEC_PUSH(&plan.taken, (struct taken_range){start, end});
	VEC_PUSH(&plan.taken, (struct taken_range){0, 10 * MB});
	return plan;
}

static void the_gap_below_the_heap_comes_first(void **state)
{
	(void)state;
	struct address_plan plan = plan_with_heap(30 * MB, 40 * MB);
	uint64_t start;
	assert_true(address_plan_find(&plan, 20 * MB, ALIGNMENT, &start));
	assert_int_equal(start, 10 * MB);
	assert_true(address_plan_find(&plan, 21 * MB, ALIGNMENT, &start));
	assert_true(start >= 1900 * MB);
	vec_release(&plan.taken);
}

static void a_heap_that_fills_the_reach_leaves_nothing(void **state)
{
	(void)state;
	struct address_plan plan = plan_with_heap(10 * MB, 2000 * MB);
	uint64_t start;
	assert_false(address_plan_find(&plan, MB, ALIGNMENT, &start));
	vec_release(&plan.taken);
}

/// Each image takes a fraction of the room that was asked for it.
static void images_overlap_nothing_and_fill_most_of_the_reach(void **state)
{
	(void)state;
	for (uint64_t round = 1; round <= 10; round++) {
		uint64_t seed = round;
		uint64_t heap = 10 * MB + test_random(&seed, 1000) * MB;
		struct address_plan plan = plan_with_heap(heap, heap + 100 * MB);
		uint64_t used = 0;
		for (uint64_t start; address_plan_find(&plan, 16 * MB, ALIGNMENT, &start);) {
			assert_true(start % ALIGNMENT == 0 && start + 16 * MB <= plan.limit);
			assert_true(start < heap || start >= plan.heap_end + 64 * MB);
			VEC_FOREACH(taken, &plan.taken)
				assert_true(taken->end <= start || taken->start >= start + 16 * MB);
			uint64_t size = MB + test_random(&seed, 4 * MB);
			VEC_PUSH(&plan.taken, (struct taken_range){start, start + size});
			used += size;
		}
		assert_true(used > 1700 * MB);
		vec_release(&plan.taken);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_gap_below_the_heap_comes_first),
		cmocka_unit_test(a_heap_that_fills_the_reach_leaves_nothing),
		cmocka_unit_test(images_overlap_nothing_and_fill_most_of_the_reach),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
