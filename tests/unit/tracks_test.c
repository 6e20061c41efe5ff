#include "analysis/tracks.h"

#include "support.h"

enum {
	FUNCTIONS = 5,
	MOST_DEPTH = 6,
	EVENTS = 4000,
	LONG_NS = 1000 * 1000,
};

struct sample {
	struct profile profile;
	uint32_t codes[EVENTS];
	uint64_t times_ns[EVENTS];
};

static void sample_release(struct sample *sample)
{
	profile_release(&sample->profile);
}

/// Bursts of short calls, some of no length, with a long pause now and then.
static void make_sample(uint64_t seed, struct sample *sample)
{
	struct module_id module =
		profile_intern_module(&sample->profile, (struct module){"/app", ""});
	for (uint32_t i = 0; i < FUNCTIONS; i++)
		profile_intern_function(&sample->profile,
					(struct function){module, "f", "f", "", 0, i});
	uint64_t time_ns = 0;
	for (size_t i = 0, depth = 0; i < EVENTS; i++) {
		bool enters = depth == 0 || (depth < MOST_DEPTH && test_random(&seed, 2));
		depth += enters ? 1 : -1;
		time_ns += test_random(&seed, 200) ? test_random(&seed, 20) : LONG_NS;
		sample->codes[i] =
			enters ? EVENT_ENTER + test_random(&seed, FUNCTIONS) : EVENT_LEAVE;
		sample->times_ns[i] = time_ns;
	}
}

/// With a limit, spans are joined after every few events, while calls are open.
static struct tracks follow(const struct sample *sample, size_t limit)
{
	const size_t batch_events = 100;
	struct tracks tracks = {0};
	for (size_t i = 0; i < EVENTS; i += batch_events) {
		const struct event_batch batch = {.count = batch_events,
						  .codes = sample->codes + i,
						  .times_ns = sample->times_ns + i};
		tracks_add(&tracks, &sample->profile, &batch);
		tracks_fit(&tracks, limit);
	}
	tracks_finish(&tracks);
	tracks_fit(&tracks, limit);
	return tracks;
}

/// Each joined span must be exactly the next few of the calls.
static void check_row(const span_list *joined, const span_list *calls, uint64_t resolution_ns)
{
	const struct span *call = calls->items;
	VEC_FOREACH(span, joined) {
		assert_true(span->calls == 1 || span->end_ns - span->start_ns <= resolution_ns);
		assert_int_equal(span->start_ns, call->start_ns);
		uint64_t busy_ns = 0;
		uint32_t functions = 0;
		for (const struct span *end = call + span->calls; call < end; call++) {
			busy_ns += call->end_ns - call->start_ns;
			functions |= 1U << call->function;
		}
		assert_int_equal(span->end_ns, call[-1].end_ns);
		assert_int_equal(span->busy_ns, busy_ns);
		assert_true(functions & 1U << span->function);
		assert_int_equal(span->is_mixed, __builtin_popcount(functions) > 1);
	}
	assert_int_equal(call - calls->items, calls->count);
}

static void check_nesting(const span_list *inner, const span_list *outer)
{
	const struct span *around = outer->items;
	VEC_FOREACH(span, inner) {
		while (around->end_ns < span->end_ns)
			around++;
		assert_true(around <= &VEC_LAST(outer) && around->start_ns <= span->start_ns);
	}
}

static void joining_keeps_every_call_and_the_nesting(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 50; seed++) {
		AUTO(sample_release) struct sample sample = {0};
		make_sample(seed, &sample);
		size_t limit = 20 * seed;
		AUTO(tracks_release) struct tracks whole = follow(&sample, SIZE_MAX);
		AUTO(tracks_release) struct tracks joined = follow(&sample, limit);
		assert_true(whole.span_count >= EVENTS / 2 && joined.span_count <= limit);
		const span_list *rows = joined.threads.items[0].rows.items;
		for (size_t depth = 0; depth < whole.threads.items[0].rows.count; depth++) {
			check_row(&rows[depth], &whole.threads.items[0].rows.items[depth],
				  joined.resolution_ns);
			if (depth > 0)
				check_nesting(&rows[depth], &rows[depth - 1]);
		}
	}
}

static void many_short_calls_outweigh_a_longer_one(void **state)
{
	(void)state;
	AUTO(vec_release) span_list row = {0};
	VEC_PUSH(&row, (struct span){0, 5, 5, 1, .function = 1});
	for (uint64_t start_ns = 5; start_ns < 15; start_ns++)
		VEC_PUSH(&row, (struct span){start_ns, start_ns + 1, 1, 1, .function = 2});
	AUTO(span_joiner_release) struct span_joiner joiner = {0};
	span_list_join(&row, NULL, 15, &joiner);
	assert_int_equal(row.count, 1);
	assert_int_equal(row.items[0].function, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(joining_keeps_every_call_and_the_nesting),
		cmocka_unit_test(many_short_calls_outweigh_a_longer_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
