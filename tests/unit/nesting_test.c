#include "support.h"

#include "trace/nesting.h"

enum {
	SITE_COUNT = 6,
	FRAME_BYTES = 64,
	STACK_TOP = 1 << 30,
	MAX_DEPTH = 40,
	/// Regions' ids, which are also their functions'.
	WRAPPED = SITE_COUNT,
	PHASE,
	STEP,
};

struct rig {
	site_list sites;
	struct tick_clock clock;
	struct nesting nesting;
	VEC(struct wire_event) events;
	struct event_columns out;
};

static const struct region *find_region(void *context, uint64_t id)
{
	static const struct region regions[] = {
		[WRAPPED] = {{WRAPPED}, REGION_MPI},
		[PHASE] = {{PHASE}, REGION_ANNOTATED},
		[STEP] = {{STEP}, REGION_ANNOTATED},
	};
	(void)context;
	return id >= WRAPPED && id <= STEP ? &regions[id] : NULL;
}

static int set_up(void **state)
{
	struct rig *rig = memory_new(1, sizeof(*rig));
	for (uint32_t i = 0; i < SITE_COUNT; i++)
		VEC_PUSH(&rig->sites, (struct site){.function = {i}});
	rig->clock.scale = UINT64_C(1) << TICK_SCALE_BITS;
	rig->nesting = (struct nesting){
		.sites = &rig->sites, .regions = {.find = find_region}, .clock = &rig->clock};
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

static void add_numbered(struct rig *rig, uint64_t ticks, uint32_t code, uint32_t number)
{
	VEC_PUSH(&rig->events, (struct wire_event){ticks, wire_pack_number(code, number)});
}

/// Takes each event's code and time.
#define EXPECT_ALL(rig, ...)                                                \
	do {                                                                \
		const uint32_t expected[][2] = {__VA_ARGS__};               \
		assert_int_equal((rig)->out.count, ARRAY_LENGTH(expected)); \
		for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)         \
			expect(rig, i, expected[i][0], expected[i][1]);     \
	} while (0)

static size_t count_incidents(const struct rig *rig, enum incident_kind kind, uint32_t function)
{
	size_t count = 0;
	VEC_FOREACH(incident, &rig->out.incidents)
		count += incident->kind == kind && incident->function.index == function;
	return count;
}

static void a_region_goes_on_from_the_call_that_begins_it_to_the_one_that_ends_it(void **state)
{
	struct rig *rig = *state;
	add(rig, 1, wire_site_code(0), place_at(0));
	add_numbered(rig, 2, WIRE_REGION_OPEN, PHASE);
	add(rig, 3, WIRE_RETURN, place_at(0));
	add(rig, 4, wire_site_code(1), place_at(0));
	add_numbered(rig, 5, WIRE_REGION_CLOSE, PHASE);
	add(rig, 6, WIRE_RETURN, place_at(0));
	convert(rig);
	EXPECT_ALL(rig, {EVENT_ENTER, 1}, {EVENT_ENTER + PHASE, 2}, {EVENT_LEAVE, 3},
		   {EVENT_LEAVE, 3}, {EVENT_ENTER + PHASE, 3}, {EVENT_ENTER + 1, 4},
		   {EVENT_LEAVE, 5}, {EVENT_LEAVE, 5}, {EVENT_ENTER + 1, 5}, {EVENT_LEAVE, 6});
	assert_int_equal(count_incidents(rig, INCIDENT_RESUMED, PHASE), 1);
	assert_int_equal(count_incidents(rig, INCIDENT_RESUMED, 1), 1);
	assert_int_equal(rig->out.incidents.count, 2);
}

static void regions_out_of_order_keep_their_times_and_are_counted(void **state)
{
	struct rig *rig = *state;
	add_numbered(rig, 1, WIRE_REGION_OPEN, PHASE);
	add_numbered(rig, 2, WIRE_REGION_OPEN, STEP);
	add_numbered(rig, 3, WIRE_REGION_CLOSE, PHASE);
	add_numbered(rig, 4, WIRE_REGION_CLOSE, PHASE);
	convert(rig);
	nesting_close_all(&rig->nesting, EVENT_UNWIND, 9, &rig->out);
	EXPECT_ALL(rig, {EVENT_ENTER + PHASE, 1}, {EVENT_ENTER + STEP, 2}, {EVENT_LEAVE, 3},
		   {EVENT_LEAVE, 3}, {EVENT_ENTER + STEP, 3}, {EVENT_UNWIND, 9});
	assert_int_equal(count_incidents(rig, INCIDENT_OVERLAP, PHASE), 1);
	assert_int_equal(count_incidents(rig, INCIDENT_NO_BEGINNING, PHASE), 1);
	assert_int_equal(count_incidents(rig, INCIDENT_NO_END, STEP), 1);
}

static void an_exception_ends_a_call_with_its_regions(void **state)
{
	struct rig *rig = *state;
	add(rig, 1, wire_site_code(0), place_at(0));
	add_numbered(rig, 2, WIRE_REGION_OPEN, WRAPPED);
	add(rig, 3, WIRE_UNWIND, 0);
	convert(rig);
	EXPECT_ALL(rig, {EVENT_ENTER, 1}, {EVENT_ENTER + WRAPPED, 2}, {EVENT_UNWIND, 3},
		   {EVENT_UNWIND, 3});
}

static void a_payload_keeps_its_place_though_it_comes_in_parts(void **state)
{
	struct rig *rig = *state;
	add_numbered(rig, 1, WIRE_REGION_OPEN, WRAPPED);
	add(rig, UINT64_MAX, WIRE_VALUE, 0);
	convert(rig);
	rig->events.count = 0;
	add(rig, 7, WIRE_VALUE, 0);
	add_numbered(rig, 2, WIRE_PAYLOAD, PAYLOAD_MPI);
	add_numbered(rig, 3, WIRE_REGION_CLOSE, WRAPPED);
	convert(rig);

	EXPECT_ALL(rig, {EVENT_ENTER + WRAPPED, 1}, {EVENT_LEAVE, 3});
	assert_int_equal(rig->out.payloads.count, 1);
	const struct placed_payload *placed = rig->out.payloads.items;
	assert_int_equal(placed->position, 1);
	assert_int_equal(placed->payload.time_ns, 2);
	assert_int_equal(placed->payload.function.index, WRAPPED);
	assert_int_equal(placed->payload.count, 2);
	assert_int_equal(placed->payload.values[0], UINT64_MAX);
	assert_int_equal(placed->payload.values[1], 7);
}

/// Mostly what a program would do next, so that stacks grow; now and then anything at all.
static void add_random_event(struct rig *rig, uint64_t *seed, size_t *depth)
{
	uint64_t ticks = 10 * rig->events.count + test_random(seed, 30);
	uint32_t call = wire_site_code((uint32_t)test_random(seed, SITE_COUNT));
	uint64_t action = test_random(seed, 20);
	if (action < 7)
		add(rig, ticks, call, place_at(++*depth));
	else if (action < 10)
		add(rig, ticks, call + WIRE_TAIL_CALL, place_at(*depth));
	else if (action < 17)
		add(rig, ticks, WIRE_RETURN, place_at(*depth > 0 ? (*depth)-- : 0));
	else if (action < 18)
		add_numbered(rig, ticks, WIRE_REGION_OPEN + test_random(seed, 2),
			     WRAPPED + test_random(seed, 3));
	else if (action < 19)
		add(rig, ticks, test_random(seed, WIRE_PAYLOAD + 1),
		    place_at(test_random(seed, *depth + 2)));
	else
		add(rig, ticks, WIRE_FIRST_SITE + test_random(seed, 2 * SITE_COUNT + 2),
		    test_random(seed, 2) ? place_at(test_random(seed, *depth + 2)) : 0);
}

static void the_fast_loop_agrees_with_the_general_path(void **state)
{
	struct rig *rig = *state;
	rig->sites.items[1] = (struct site){.function = {0}, .is_part = true};
	for (uint64_t round = 1; round <= 2000; round++) {
		uint64_t seed = round;
		size_t depth = 0;
		for (rig->events.count = 0; rig->events.count < 200;)
			add_random_event(rig, &seed, &depth);

		AUTO(nesting_release) struct nesting fast = rig->nesting;
		AUTO(nesting_release) struct nesting general = rig->nesting;
		AUTO(event_columns_release) struct event_columns got = {0};
		AUTO(event_columns_release) struct event_columns expected = {0};
		size_t cut = test_random(&seed, rig->events.count);
		nesting_add(&fast, rig->events.items, cut, &got);
		nesting_add(&fast, rig->events.items + cut, rig->events.count - cut, &got);
		VEC_FOREACH(event, &rig->events)
			nesting_add_one(&general, *event, &expected);
		nesting_close_all(&fast, EVENT_ABANDON, 0, &got);
		nesting_close_all(&general, EVENT_ABANDON, 0, &expected);

		assert_int_equal(got.count, expected.count);
		assert_memory_equal(got.codes, expected.codes, got.count * sizeof(*got.codes));
		assert_memory_equal(got.times_ns, expected.times_ns,
				    got.count * sizeof(*got.times_ns));
		assert_int_equal(got.incidents.count, expected.incidents.count);
		assert_int_equal(fast.unmatched_returns, general.unmatched_returns);
		assert_ptr_equal(fast.unreliable, general.unreliable);
	}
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
		RIGGED(a_region_goes_on_from_the_call_that_begins_it_to_the_one_that_ends_it),
		RIGGED(regions_out_of_order_keep_their_times_and_are_counted),
		RIGGED(an_exception_ends_a_call_with_its_regions),
		RIGGED(a_payload_keeps_its_place_though_it_comes_in_parts),
		RIGGED(the_fast_loop_agrees_with_the_general_path),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
