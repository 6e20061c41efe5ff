#include "support.h"

#include "base/sorted.h"

struct item {
	uint32_t narrow;
	uint32_t arrival;
	uint64_t wide;
};

typedef VEC(struct item) item_list;

/// Few of the bits vary, so that keys repeat and some digits are the same in all.
static item_list random_items(unsigned seed)
{
	srandom(seed);
	uint64_t mask = 0;
	for (int i = 0; i < 8; i++)
		mask |= UINT64_C(1) << random() % 64;
	item_list items = {0};
	for (uint32_t i = 0; i < seed; i++) {
		uint64_t key =
			((uint64_t)random() << 33 ^ (uint64_t)random() << 2 ^ random()) & mask;
		VEC_PUSH(&items, (struct item){(uint32_t)key, i, key});
	}
	return items;
}

static int compare_wide(const void *left_item, const void *right_item)
{
	const struct item *left = left_item;
	const struct item *right = right_item;
	return left->wide != right->wide ? COMPARE(left->wide, right->wide)
					 : COMPARE(left->arrival, right->arrival);
}

static void sorting_agrees_with_qsort_and_keeps_ties_in_order(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 300; seed++) {
		AUTO(vec_release) item_list ours = random_items(seed);
		AUTO(vec_release) item_list theirs = random_items(seed);
		VEC_SORT_BY(&ours, wide);
		VEC_SORT(&theirs, compare_wide);
		for (size_t i = 0; i < ours.count; i++)
			assert_int_equal(ours.items[i].arrival, theirs.items[i].arrival);
	}
}

static void searching_agrees_with_counting(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 100; seed++) {
		AUTO(vec_release) item_list items = random_items(seed);
		VEC_SORT_BY(&items, narrow);
		VEC_FOREACH(wanted, &items) {
			uint32_t key = wanted->narrow - wanted->arrival % 2;
			size_t count = 0;
			VEC_FOREACH(item, &items)
				count += item->narrow <= key;
			assert_int_equal(VEC_COUNT_UP_TO(&items, narrow, key), count);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_agrees_with_qsort_and_keeps_ties_in_order),
		cmocka_unit_test(searching_agrees_with_counting),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
