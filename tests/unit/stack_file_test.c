#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "profile/writer.h"
#include "sample_recording.h"
#include "support.h"

#define PATH "test.hot"

static const struct recording_shape small_shape = {.functions = 5, .stacks = 40, .weights = 30};

/// Grows the recording `flushes` times, and flushes after each.
static void write_growing(struct sample_recording *recording, struct recording_shape shape,
			  size_t flushes)
{
	uint64_t seed = 1;
	sample_recording_grow(recording, (struct recording_shape){0}, &seed);
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(PATH, &recording->profile, &writer));
	for (size_t i = 0; i < flushes; i++) {
		size_t done = recording->weights.count;
		sample_recording_grow(recording, shape, &seed);
		assert_ok(profile_writer_weights(writer, recording->weights.items + done,
						 shape.weights));
		assert_ok(profile_writer_flush(writer));
	}
	assert_ok(profile_writer_finish(writer));
}

static void write_whole(const struct sample_recording *recording)
{
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(PATH, &recording->profile, &writer));
	assert_ok(
		profile_writer_weights(writer, recording->weights.items, recording->weights.count));
	assert_ok(profile_writer_finish(writer));
}

static void merge_from(struct profile_reader *reader, struct sample_recording *out)
{
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &out->profile,
				      .part = profile_reader_profile(reader)};
	for (weight_list *weights; (weights = profile_reader_next_weights(reader));) {
		profile_merge_weights(&merge, weights);
		VEC_FOREACH(weight, weights)
			VEC_PUSH(&out->weights, *weight);
	}
	profile_merge_finish(&merge);
}

static void merge_file(struct sample_recording *out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_open(PATH, &reader));
	merge_from(reader, out);
}

static const char *damage_of(const struct sample_recording *recording)
{
	return profile_text(&recording->profile, FACT_OF_RUN, 0, FACT_DAMAGE);
}

static void assert_stacks_begin(const struct profile *part, const struct profile *whole)
{
	assert_in_range(part->frames.count, 0, whole->frames.count);
	for (size_t i = 0; i < part->frames.count; i++) {
		struct frame a = part->frames.items[i];
		struct frame b = whole->frames.items[i];
		assert_true(a.function.index == b.function.index && a.line == b.line &&
			    a.inlined == b.inlined);
		assert_string_equal(a.file, b.file);
	}
	assert_in_range(part->stacks.count, 0, whole->stacks.count);
	assert_memory_equal(part->stacks.items, whole->stacks.items,
			    part->stacks.count * sizeof(struct stack));
}

static void assert_same_weights(weight_list *actual, weight_list *expected, uint64_t factor)
{
	weight_list_compact(actual);
	weight_list_compact(expected);
	assert_int_equal(actual->count, expected->count);
	for (size_t i = 0; i < actual->count; i++) {
		struct weight a = actual->items[i];
		struct weight b = expected->items[i];
		assert_true(a.thread.index == b.thread.index && a.stack.index == b.stack.index &&
			    a.metric.index == b.metric.index);
		assert_true(a.samples == factor * b.samples && a.value == factor * b.value);
	}
}

static void equal_frames_and_stacks_get_one_id(void **state)
{
	(void)state;
	AUTO(sample_recording_release) struct sample_recording recording = {0};
	sample_recording_grow(&recording, (struct recording_shape){.functions = 2}, &(uint64_t){1});
	struct profile *profile = &recording.profile;
	const struct frame frames[] = {
		{{0}, "a.c", 1, false}, {{1}, "a.c", 1, false}, {{0}, "b.c", 1, false},
		{{0}, "a.c", 2, false}, {{0}, "a.c", 1, true},
	};
	for (size_t i = 0; i < 2 * ARRAY_LENGTH(frames); i++)
		assert_int_equal(
			profile_intern_frame(profile, frames[i % ARRAY_LENGTH(frames)]).index,
			i % ARRAY_LENGTH(frames));
	const struct stack stacks[] = {
		{STACK_ROOT, {0}}, {STACK_CUT, {0}}, {STACK_ROOT, {1}}, {{0}, {0}}};
	for (size_t i = 0; i < 2 * ARRAY_LENGTH(stacks); i++) {
		struct stack stack = stacks[i % ARRAY_LENGTH(stacks)];
		assert_int_equal(profile_intern_stack(profile, stack.parent, stack.frame).index,
				 i % ARRAY_LENGTH(stacks));
	}
}

static void stacks_and_weights_come_back_as_written(void **state)
{
	(void)state;
	AUTO(sample_recording_release) struct sample_recording written = {0};
	AUTO(sample_recording_release) struct sample_recording read = {0};
	write_growing(&written, (struct recording_shape){100, 50000, 2 * MAX_WEIGHTS_PER_CHUNK}, 3);
	merge_file(&read);
	assert_null(damage_of(&read));
	assert_int_equal(read.profile.stacks.count, written.profile.stacks.count);
	assert_stacks_begin(&read.profile, &written.profile);
	assert_same_weights(&read.weights, &written.weights, 1);
}

static void truncated_file_keeps_whole_flushes(void **state)
{
	(void)state;
	AUTO(sample_recording_release) struct sample_recording written = {0};
	const size_t flushes = 3;
	write_growing(&written, small_shape, flushes);
	AUTO(buffer_release) struct buffer file = {0};
	assert_ok(file_read(PATH, &file));

	AUTO(vec_release) weight_list expected = {0};
	size_t flushed = 0;
	for (size_t size = 1; size < file.size; size++) {
		AUTO(profile_reader_release) struct profile_reader *reader = NULL;
		error_free(profile_reader_adopt(fmemopen(file.bytes, size, "rb"), PATH, &reader));
		if (!reader)
			continue;
		AUTO(sample_recording_release) struct sample_recording read = {0};
		merge_from(reader, &read);
		assert_non_null(damage_of(&read));
		assert_stacks_begin(&read.profile, &written.profile);
		weight_list_compact(&read.weights);
		if (read.weights.count > expected.count)
			for (size_t i = 0; i < small_shape.weights; i++)
				VEC_PUSH(&expected, written.weights.items[flushed++]);
		assert_same_weights(&read.weights, &expected, 1);
	}
	assert_int_equal(flushed, flushes * small_shape.weights);
}

static void impossible_weight_stops_the_reader(void **state)
{
	(void)state;
	const struct weight bad[] = {
		{.thread = {3}}, {.stack = {1000}},	    {.stack = STACK_ROOT},
		{.metric = {2}}, {.value = MAX_WEIGHT_SUM},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
		AUTO(sample_recording_release) struct sample_recording written = {0};
		AUTO(sample_recording_release) struct sample_recording read = {0};
		sample_recording_grow(&written, small_shape, &(uint64_t){1});
		VEC_PUSH(&written.weights, bad[i]);
		write_whole(&written);
		merge_file(&read);
		assert_non_null(strstr(damage_of(&read), "weight that is not valid"));
		assert_int_equal(read.weights.count, 0);
	}
}

static void stack_with_an_undefined_frame_stops_the_reader(void **state)
{
	(void)state;
	AUTO(sample_recording_release) struct sample_recording written = {0};
	AUTO(sample_recording_release) struct sample_recording read = {0};
	sample_recording_grow(&written, small_shape, &(uint64_t){1});
	VEC_PUSH(&written.profile.stacks, (struct stack){{0}, {written.profile.frames.count}});
	write_whole(&written);
	merge_file(&read);
	assert_non_null(strstr(damage_of(&read), "stack that is not valid"));
}

static void merged_files_share_stacks_and_add_losses(void **state)
{
	(void)state;
	AUTO(sample_recording_release) struct sample_recording written = {0};
	AUTO(sample_recording_release) struct sample_recording read = {0};
	sample_recording_grow(&written, small_shape, &(uint64_t){1});
	profile_set_fact(&written.profile, (struct fact){.name = FACT_LOST_SAMPLES, .number = 3});
	profile_set_fact(&written.profile,
			 (struct fact){FACT_OF_MODULE, 1, FACT_SHORTFALL, .text = "stripped"});
	write_whole(&written);
	merge_file(&read);
	merge_file(&read);

	assert_int_equal(read.profile.metrics.count, written.profile.metrics.count);
	assert_int_equal(read.profile.threads.count, 2 * written.profile.threads.count);
	assert_int_equal(read.profile.stacks.count, written.profile.stacks.count);
	assert_int_equal(profile_count(&read.profile, FACT_OF_RUN, 0, FACT_LOST_SAMPLES), 6);
	assert_string_equal(profile_text(&read.profile, FACT_OF_MODULE, 1, FACT_SHORTFALL),
			    "stripped");
	VEC_FOREACH(weight, &read.weights)
		weight->thread.index %= written.profile.threads.count;
	assert_same_weights(&read.weights, &written.weights, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_frames_and_stacks_get_one_id),
		cmocka_unit_test(stacks_and_weights_come_back_as_written),
		cmocka_unit_test(truncated_file_keeps_whole_flushes),
		cmocka_unit_test(impossible_weight_stops_the_reader),
		cmocka_unit_test(stack_with_an_undefined_frame_stops_the_reader),
		cmocka_unit_test(merged_files_share_stacks_and_add_losses),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
