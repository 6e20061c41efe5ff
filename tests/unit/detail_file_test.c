#include <unistd.h>

#include "base/file.h"
#include "profile/communicators.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "profile/writer.h"
#include "sample_trace.h"
#include "support.h"

#define PATH "test.hot"

enum {
	THREADS = 3,
	PEERS = 5,
};

static void define(struct profile *profile)
{
	sample_trace_define(profile, 1, THREADS);
	profile_add_metric(profile, (struct metric){"page-faults", "count", BASIS_EXACT});
	profile_add_communicator(profile, (struct communicator){.name = "world", .members = "0-4"});
	profile_add_communicator(
		profile, (struct communicator){UINT64_MAX, "", "9", .remote_members = "0-8:2"});
}

/// Of any width, up to all 64 bits.
static uint64_t any_number(uint64_t *seed)
{
	uint64_t bits = test_random(seed, UINT32_MAX) << 32 | test_random(seed, UINT32_MAX);
	return test_random(seed, 8) ? bits >> test_random(seed, 64) : 0;
}

static void make_detail(uint64_t *seed, struct event_detail *out)
{
	out->kind = test_random(seed, DETAIL_KIND_COUNT);
	uint32_t peer = test_random(seed, PEERS);
	switch (detail_form(out->kind)) {
	case FORM_MESSAGE:
		out->message.communicator.index = test_random(seed, 2);
		out->message.peer = out->kind == DETAIL_POST && peer == 0 ? DETAIL_ANY : peer;
		out->message.tag = any_number(seed);
		out->message.bytes = any_number(seed);
		out->message.request = any_number(seed);
		break;
	case FORM_COLLECTIVE:
		out->collective.communicator.index = test_random(seed, 2);
		out->collective.kind = test_random(seed, COLLECTIVE_KIND_COUNT);
		out->collective.root = peer - 2;
		out->collective.sent_bytes = any_number(seed);
		out->collective.received_bytes = any_number(seed);
		out->collective.request = any_number(seed);
		break;
	case FORM_REQUEST:
		out->request = any_number(seed);
		break;
	case FORM_COUNTER:
		out->counter.metric.index = test_random(seed, 2);
		out->counter.value = any_number(seed);
		break;
	case FORM_TEAM:
		out->team = (struct team_detail){any_number(seed), peer, any_number(seed)};
		break;
	}
}

static void assert_same_detail(const struct event_detail *a, const struct event_detail *b)
{
	assert_int_equal(a->kind, b->kind);
	switch (detail_form(a->kind)) {
	case FORM_MESSAGE:
		assert_int_equal(a->message.communicator.index, b->message.communicator.index);
		assert_int_equal(a->message.peer, b->message.peer);
		assert_int_equal(a->message.tag, b->message.tag);
		assert_int_equal(a->message.bytes, b->message.bytes);
		assert_int_equal(a->message.request, b->message.request);
		break;
	case FORM_COLLECTIVE:
		assert_int_equal(a->collective.communicator.index,
				 b->collective.communicator.index);
		assert_int_equal(a->collective.kind, b->collective.kind);
		assert_int_equal(a->collective.root, b->collective.root);
		assert_int_equal(a->collective.sent_bytes, b->collective.sent_bytes);
		assert_int_equal(a->collective.received_bytes, b->collective.received_bytes);
		assert_int_equal(a->collective.request, b->collective.request);
		break;
	case FORM_REQUEST:
		assert_int_equal(a->request, b->request);
		break;
	case FORM_COUNTER:
		assert_int_equal(a->counter.metric.index, b->counter.metric.index);
		assert_int_equal(a->counter.value, b->counter.value);
		break;
	case FORM_TEAM:
		assert_memory_equal(&a->team, &b->team, sizeof(a->team));
		break;
	}
}

/// The times count the events, so that the time of a detail is its place in `details`.
static void write_random(uint64_t seed, size_t count, size_t longest_batch,
			 struct event_detail *details)
{
	AUTO(profile_release) struct profile profile = {0};
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	define(&profile);
	assert_ok(profile_writer_open(PATH, &profile, &writer));
	AUTO(memory_release) uint32_t *codes = memory_new(count, sizeof(*codes));
	AUTO(memory_release) uint64_t *times_ns = memory_new(count, sizeof(*times_ns));
	AUTO(memory_release) struct event_detail *packed = memory_new(count, sizeof(*packed));
	for (size_t done = 0; done < count;) {
		struct event_batch batch = {
			{test_random(&seed, THREADS)}, 0, codes, times_ns, 0, packed};
		for (size_t size = 1 + test_random(&seed, longest_batch);
		     batch.count < size && done < count; done++) {
			bool is_detail = done % 3 != 1;
			codes[batch.count] = is_detail ? EVENT_DETAIL : EVENT_ENTER;
			times_ns[batch.count++] = done;
			make_detail(&seed, &details[done]);
			if (is_detail)
				packed[batch.detail_count++] = details[done];
		}
		assert_ok(profile_writer_events(writer, &batch));
	}
	assert_ok(profile_writer_finish(writer));
}

static void random_details_come_back_with_their_events(void **state)
{
	(void)state;
	const size_t count = 150000;
	const size_t longest_batches[] = {1, 40, count};
	AUTO(memory_release) struct event_detail *details = memory_new(count, sizeof(*details));
	for (size_t seed = 0; seed < ARRAY_LENGTH(longest_batches); seed++) {
		write_random(seed, count, longest_batches[seed], details);
		AUTO(profile_reader_release) struct profile_reader *reader = NULL;
		assert_ok(profile_reader_open(PATH, &reader));
		size_t read = 0;
		for (struct event_batch batch; profile_reader_next(reader, &batch);) {
			size_t seen = 0;
			for (size_t i = 0; i < batch.count; i++)
				if (batch.codes[i] == EVENT_DETAIL)
					assert_same_detail(&batch.details[seen++],
							   &details[batch.times_ns[i]]);
			assert_int_equal(seen, batch.detail_count);
			read += batch.count;
		}
		assert_int_equal(read, count);

		struct communicator bridge = profile_reader_profile(reader)->communicators.items[1];
		assert_int_equal(bridge.key, UINT64_MAX);
		assert_int_equal(bridge.size, 1);
		assert_int_equal(bridge.remote_size, PEERS);
	}
}

static void write_one(const struct profile *profile, const struct event_detail *detail)
{
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(PATH, profile, &writer));
	struct event_batch batch = {
		{0}, 1, (uint32_t[]){EVENT_DETAIL}, (uint64_t[]){1}, detail != NULL, detail};
	assert_ok(profile_writer_events(writer, &batch));
	assert_ok(profile_writer_finish(writer));
}

static void details_that_refer_to_nothing_are_damage(void **state)
{
	(void)state;
	const struct event_detail *const impossible[] = {
		&(struct event_detail){DETAIL_SEND, .message.communicator = {2}},
		&(struct event_detail){DETAIL_SEND, .message.peer = PEERS},
		&(struct event_detail){DETAIL_RECEIVE, .message.peer = DETAIL_ANY},
		&(struct event_detail){DETAIL_COLLECTIVE, .collective.root = PEERS},
		&(struct event_detail){DETAIL_COUNTER, .counter.metric = {2}},
		NULL,
	};
	AUTO(profile_release) struct profile profile = {0};
	define(&profile);
	for (size_t i = 0; i < ARRAY_LENGTH(impossible); i++) {
		write_one(&profile, impossible[i]);
		AUTO(profile_reader_release) struct profile_reader *reader = NULL;
		assert_ok(profile_reader_open(PATH, &reader));
		assert_false(profile_reader_next(reader, &(struct event_batch){0}));
		assert_non_null(
			profile_text(profile_reader_profile(reader), FACT_OF_RUN, 0, FACT_DAMAGE));
	}
}

static void merging_joins_communicators_by_key_and_members(void **state)
{
	(void)state;
	AUTO(profile_release) struct profile whole = {0};
	AUTO(profile_release) struct profile part = {0};
	define(&part);
	const struct communicator later[] = {
		{.members = "0-4"}, {.key = 1, .members = "0-4"}, {.members = "0-3"}};
	const uint32_t expected[] = {0, 2, 3};
	AUTO(profile_merge_release) struct profile_merge merge = {.whole = &whole, .part = &part};
	for (size_t i = 0; i < ARRAY_LENGTH(later); i++) {
		struct event_detail detail = {DETAIL_SEND,
					      .message.communicator =
						      profile_add_communicator(&part, later[i])};
		struct event_batch batch = {
			{0}, 1, (uint32_t[]){EVENT_DETAIL}, (uint64_t[]){1}, 1, &detail};
		profile_merge_batch(&merge, &batch);
		assert_int_equal(batch.details[0].message.communicator.index, expected[i]);
	}
}

static void lists_of_ranks_come_back_from_short_texts(void **state)
{
	(void)state;
	const uint32_t known[] = {0, 1, 2, 3, 8, 10, 12, 14, 7, 20, 21};
	AUTO(memory_release) char *known_text = rank_list_format(known, ARRAY_LENGTH(known));
	assert_string_equal(known_text, "0-3,8-14:2,7,20-21");

	for (uint64_t seed = 0, round = 0; round < 500; round++) {
		uint32_t ranks[12];
		size_t count = 1 + test_random(&seed, ARRAY_LENGTH(ranks));
		for (size_t i = 0; i < count; i++)
			ranks[i] = i && test_random(&seed, 3) ? ranks[i - 1] + 1 + round % 3
							      : test_random(&seed, 30);
		AUTO(memory_release) char *text = rank_list_format(ranks, count);
		AUTO(vec_release) rank_list back = rank_list_parse(text);
		assert_int_equal(back.count, count);
		assert_memory_equal(back.items, ranks, count * sizeof(*ranks));
	}

	const char *const malformed[] = {"1,",	",",	   "3-1",	  "0-4:0",	"x",
					 "1 2", "1048576", "0-1048575,0", "99999999999"};
	for (size_t i = 0; i < ARRAY_LENGTH(malformed); i++)
		assert_false(rank_text_count(malformed[i], &(uint32_t){0}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_details_come_back_with_their_events),
		cmocka_unit_test(details_that_refer_to_nothing_are_damage),
		cmocka_unit_test(merging_joins_communicators_by_key_and_members),
		cmocka_unit_test(lists_of_ranks_come_back_from_short_texts),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
