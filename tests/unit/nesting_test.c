#include "support.h"

#include "trace/nesting.h"

enum {
	SITE_COUNT = 6,
	FRAME_BYTES = 64,
	STACK_TOP = 1 << 30,
	MAX_DEPTH = 40
};

struct rig {
	site_list sites;
	struct tick_clock clock;
	struct nesting nesting;
	VEC(struct wire_event) events;
	struct event_columns out;
};

static int set_up(void **state)
{
	struct rig *rig = memory_new(1, sizeof(*rig));
	for (uint32_t i = 0; i < SITE_COUNT; i++)
		VEC_PUSH(&rig->sites, (struct site){.function = {i}});
	rig->clock.scale = UINT64_C(1) << TICK_SCALE_BITS;
	rig->nesting = (struct nesting){.sites = &rig->sites, .clock = &rig->clock};
	*state = rig;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;
	vec_release(&rig->sites);
	vec_release(&rig->events);
	nesting_release(&rig->nesting);
	event_columns_release(&rig->out);
	free(rig);
	return 0;
}

static uint64_t place_at(size_t depth)
{
	return STACK_TOP - depth * FRAME_BYTES;
}

static void add(struct rig *rig, uint64_t ticks, uint32_t code, uint64_t operand)
{
	VEC_PUSH(&rig->events,
		 (struct wire_event){.ticks = ticks, .what = wire_pack(code, operand)});
}

static void convert(struct rig *rig)
{
	nesting_add(&rig->nesting, rig->events.items, rig->events.count, &rig->out);
}

static void expect(const struct rig *rig, size_t index, uint32_t code, uint64_t time_ns)
{
	assert_true(index < rig->out.count);
	assert_int_equal(rig->out.codes[index], code);
	assert_int_equal(rig->out.times_ns[index], time_ns);
}

static void a_simulated_program_comes_out_as_it_ran(void **state)
{
	struct rig *rig = *state;
	AUTO(vec_release) VEC(uint32_t) expected = {0};
	uint64_t seed = 7;
	size_t depth = 0;
	for (uint64_t ticks = 1; ticks < 20000; ticks++) {
		uint64_t action = test_random(&seed, 10);
		if (depth == 0 || (action < 6 && depth < MAX_DEPTH)) {
			uint32_t site = (uint32_t)test_random(&seed, SITE_COUNT);
			add(rig, ticks, wire_site_code(site), place_at(depth++));
			VEC_PUSH(&expected, EVENT_ENTER + site);
		} else if (action < 8) {
			add(rig, ticks, WIRE_RETURN, place_at(--depth));
			VEC_PUSH(&expected, EVENT_LEAVE);
		} else if (action == 8) {
			add(rig, ticks, WIRE_UNWIND, 0);
			depth--;
			VEC_PUSH(&expected, EVENT_UNWIND);
		} else {
			size_t survivors = depth - test_random(&seed, depth < 3 ? depth + 1 : 3);
			add(rig, ticks, WIRE_LONGJMP, place_at(survivors) + sizeof(void *));
			for (; depth > survivors; depth--)
				VEC_PUSH(&expected, EVENT_UNWIND);
		}
	}
	convert(rig);
	assert_int_equal(rig->out.count, expected.count);
	assert_memory_equal(rig->out.codes, expected.items, expected.count * sizeof(uint32_t));
	assert_null(rig->nesting.unreliable);
}

static void time_never_runs_backwards_and_never_wraps(void **state)
{
	struct rig *rig = *state;
	const uint64_t a_week_ns = UINT64_C(604800000000000);
	add(rig, 1000, wire_site_code(0), place_at(0));
	add(rig, 990, wire_site_code(1), place_at(1));
	add(rig, a_week_ns, WIRE_RETURN, place_at(1));
	convert(rig);
	expect(rig, 1, EVENT_ENTER + 1, 1000);
	expect(rig, 2, EVENT_LEAVE, a_week_ns);
}

static void calls_left_unseen_are_abandoned(void **state)
{
	struct rig *rig = *state;
	add(rig, 1, wire_site_code(0), place_at(0));
	add(rig, 2, wire_site_code(1), place_at(1));
	add(rig, 3, wire_site_code(2), place_at(1));
	add(rig, 4, WIRE_RETURN, place_at(0));
	convert(rig);
	expect(rig, 2, EVENT_ABANDON, 3);
	expect(rig, 3, EVENT_ENTER + 2, 3);
	expect(rig, 4, EVENT_ABANDON, 4);
	expect(rig, 5, EVENT_LEAVE, 4);
}

static void a_return_on_another_stack_marks_the_thread(void **state)
{
	struct rig *rig = *state;
	add(rig, 1, wire_site_code(0), place_at(0));
	add(rig, 2, WIRE_RETURN, place_at(1000));
	convert(rig);
	assert_int_equal(rig->out.count, 1);
	assert_int_equal(rig->nesting.unmatched_returns, 1);
	assert_non_null(rig->nesting.unreliable);
}

static void a_gap_ends_open_calls_where_knowledge_ends(void **state)
{
	struct rig *rig = *state;
	add(rig, 10, wire_site_code(0), place_at(0));
	add(rig, 500, WIRE_GAP, 0);
	add(rig, 600, WIRE_RETURN, place_at(0));
	convert(rig);
	assert_int_equal(rig->out.count, 2);
	expect(rig, 1, EVENT_ABANDON, 10);
	assert_null(rig->nesting.unreliable);
}

static void own_time_is_set_apart(void **state)
{
	struct rig *rig = *state;
	add(rig, 100, wire_site_code(0), place_at(0));
	add(rig, 1000, WIRE_OWN_TIME, 800);
	convert(rig);
	expect(rig, 1, EVENT_MARK, 200);
	expect(rig, 2, EVENT_OWN_TIME, 1000);
}

int main(void)
{
#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		RIGGED(a_simulated_program_comes_out_as_it_ran),
		RIGGED(time_never_runs_backwards_and_never_wraps),
		RIGGED(calls_left_unseen_are_abandoned),
		RIGGED(a_return_on_another_stack_marks_the_thread),
		RIGGED(a_gap_ends_open_calls_where_knowledge_ends),
		RIGGED(own_time_is_set_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
