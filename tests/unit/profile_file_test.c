#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/chunk.h"
#include "profile/definitions.h"
#include "profile/facts.h"
#include "profile/reader.h"
#include "profile/writer.h"
#include "sample_trace.h"
#include "support.h"

#define PATH "test.hot"
#define NEVER SIZE_MAX

static const struct sample_shape small_shape = {.functions = 300, .threads = 3, .events = 400};

/// Reads to the end, checks that the events are the first of `trace`, and returns their number.
static size_t read_prefix(struct profile_reader *reader, const struct sample_trace *trace)
{
	size_t position = 0;
	struct event_batch batch;
	while (profile_reader_next(reader, &batch)) {
		assert_in_range(batch.count, 1, trace->events.count - position);
		for (size_t i = 0; i < batch.count; i++, position++) {
			struct sample_event expected = trace->events.items[position];
			assert_int_equal(batch.thread.index, expected.thread);
			assert_int_equal(batch.codes[i], expected.code);
			assert_int_equal(batch.times_ns[i], expected.time_ns);
		}
	}
	return position;
}

static const char *damage_of(const struct profile_reader *reader)
{
	return profile_text(profile_reader_profile(reader), FACT_OF_RUN, 0, FACT_DAMAGE);
}

static void assert_holds_whole(const char *path, const struct sample_trace *trace)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_open(path, &reader));
	assert_int_equal(read_prefix(reader, trace), trace->events.count);
	assert_null(damage_of(reader));
}

/// Returns NULL if the bytes do not open.
static struct profile_reader *open_bytes(uint8_t *bytes, size_t size)
{
	struct profile_reader *reader = NULL;
	error_free(profile_reader_adopt(fmemopen(bytes, size, "rb"), PATH, &reader));
	return reader;
}

static void random_traces_come_back_unchanged(void **state)
{
	(void)state;
	const struct sample_shape shapes[] = {
		{1, 1, 0}, {1, 1, 1}, {5, 1, 65536}, {5, 2, 65537}, {40000, 3000, 200000},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
		AUTO(sample_trace_release)
		struct sample_trace trace = sample_trace_new(i, shapes[i]);
		sample_trace_write(&trace, PATH, NEVER);
		assert_holds_whole(PATH, &trace);
		sample_trace_write(&trace, PATH, 7);
		assert_holds_whole(PATH, &trace);
	}
}

static void definitions_and_facts_added_while_writing_come_back(void **state)
{
	(void)state;
	AUTO(profile_release) struct profile profile = {0};
	sample_trace_define(&profile, 1, 1);
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(PATH, &profile, &writer));
	profile_set_fact(&profile, (struct fact){.name = FACT_LOST_EVENTS, .number = 1});
	assert_ok(profile_writer_flush(writer));

	struct module_id module =
		profile_intern_module(&profile, (struct module){"/lib/p.so", "ff"});
	struct function late = {module, "_Z1gv", "g()\xff\n", "g.cc", 70000, 2};
	assert_int_equal(profile_intern_function(&profile, late).index, 1);
	assert_int_equal(profile_intern_function(&profile, late).index, 1);
	profile_add_thread(&profile, (struct thread){7, 8, "late", "other"});
	profile_set_fact(&profile, (struct fact){.name = FACT_LOST_EVENTS, .number = 2.5});
	profile_set_fact(&profile, (struct fact){FACT_OF_THREAD, 1, FACT_THREAD_NAME, .text = ""});
	struct event_batch batch = {{1}, 1,   (uint32_t[]){EVENT_ENTER + 1}, (uint64_t[]){5},
				    0,	 NULL};
	assert_ok(profile_writer_events(writer, &batch));
	assert_ok(profile_writer_finish(writer));

	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_open(PATH, &reader));
	assert_true(profile_reader_next(reader, &batch));
	const struct profile *read = profile_reader_profile(reader);
	assert_string_equal(read->kind, "trace");
	assert_int_equal(read->command.count, 3);
	assert_string_equal(read->command.items[1], "two words");
	assert_string_equal(read->metrics.items[0].unit, "ns");
	assert_string_equal(read->modules.items[1].build_id, "ff");
	struct function function = read->functions.items[1];
	assert_int_equal(function.module.index, 1);
	assert_string_equal(function.symbol, late.symbol);
	assert_string_equal(function.name, late.name);
	assert_string_equal(function.file, late.file);
	assert_int_equal(function.line, late.line);
	assert_int_equal(function.ordinal, late.ordinal);
	assert_int_equal(read->threads.items[1].tid, 8);
	assert_string_equal(read->threads.items[1].program, "other");
	assert_string_equal(profile_thread_name(read, (struct thread_id){0}), "worker");
	assert_string_equal(profile_thread_name(read, (struct thread_id){1}), "");
	assert_true(profile_number(read, FACT_OF_RUN, 0, FACT_LOST_EVENTS) == 2.5);
	assert_null(profile_text(read, FACT_OF_RUN, 0, FACT_LOST_EVENTS));
}

static void every_truncation_keeps_the_complete_chunks(void **state)
{
	(void)state;
	AUTO(sample_trace_release) struct sample_trace trace = sample_trace_new(1, small_shape);
	sample_trace_write(&trace, PATH, 2);
	AUTO(buffer_release) struct buffer file = {0};
	assert_ok(file_read(PATH, &file));

	size_t events_before = 0;
	size_t whole_bytes = FORMAT_HEADER_BYTES;
	for (size_t size = FORMAT_HEADER_BYTES; size < file.size; size++) {
		struct chunk_header next;
		memcpy(&next, file.bytes + whole_bytes, sizeof(next));
		bool completes_chunk = size == whole_bytes + sizeof(next) + next.size_bytes;
		if (completes_chunk)
			whole_bytes = size;

		AUTO(profile_reader_release)
		struct profile_reader *reader = open_bytes(file.bytes, size);
		assert_int_equal(reader != NULL, whole_bytes > FORMAT_HEADER_BYTES);
		if (!reader)
			continue;
		size_t events = read_prefix(reader, &trace);
		assert_int_equal(events > events_before,
				 completes_chunk && next.type == CHUNK_EVENTS);
		events_before = events;
		assert_non_null(damage_of(reader));
		const struct profile *profile = profile_reader_profile(reader);
		assert_int_equal(profile_count(profile, FACT_OF_RUN, 0, FACT_UNREAD_BYTES),
				 size - whole_bytes);
	}
	assert_int_equal(events_before, trace.events.count);
}

static void a_flipped_bit_anywhere_is_noticed_and_invents_nothing(void **state)
{
	(void)state;
	AUTO(sample_trace_release) struct sample_trace trace = sample_trace_new(2, small_shape);
	sample_trace_write(&trace, PATH, 2);
	AUTO(buffer_release) struct buffer file = {0};
	assert_ok(file_read(PATH, &file));

	uint64_t seed = 3;
	for (size_t offset = 0; offset < file.size; offset++) {
		uint8_t bit = 1 << test_random(&seed, 8);
		file.bytes[offset] ^= bit;
		AUTO(profile_reader_release)
		struct profile_reader *reader = open_bytes(file.bytes, file.size);
		if (reader) {
			read_prefix(reader, &trace);
			assert_non_null(damage_of(reader));
		}
		file.bytes[offset] ^= bit;
	}
}

static void assert_events_refused(struct sample_event second, const char *reason)
{
	AUTO(sample_trace_release) struct sample_trace trace = {0};
	sample_trace_define(&trace.profile, 1, 2);
	VEC_PUSH(&trace.events, (struct sample_event){0, EVENT_ENTER, 1000});
	VEC_PUSH(&trace.events, (struct sample_event){1, EVENT_MARK, 1000});
	VEC_PUSH(&trace.events, (struct sample_event){0, EVENT_MARK, 1000});
	VEC_PUSH(&trace.events, second);
	sample_trace_write(&trace, PATH, 1);

	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_open(PATH, &reader));
	assert_in_range(read_prefix(reader, &trace), 2, 3);
	assert_non_null(strstr(damage_of(reader), reason));
}

static void impossible_events_stop_the_reader(void **state)
{
	(void)state;
	assert_events_refused((struct sample_event){1, EVENT_LEAVE, 2000}, "never began");
	assert_events_refused((struct sample_event){0, EVENT_ENTER + 1, 2000}, "not defined");
	assert_events_refused((struct sample_event){2, EVENT_ENTER, 2000}, "no known thread");
	assert_events_refused((struct sample_event){0, EVENT_LEAVE, 999}, "backwards");
	assert_events_refused((struct sample_event){0, EVENT_LEAVE, MAX_TIME_NS}, "two years");
}

static void unknown_chunks_and_columns_are_skipped(void **state)
{
	(void)state;
	AUTO(profile_release) struct profile profile = {0};
	sample_trace_define(&profile, 1, 1);
	AUTO(buffer_release) struct buffer column = {0};
	buffer_string(&column, "later");

	AUTO(chunk_builder_release) struct chunk_builder file = {0};
	buffer_puts(&file.out, FORMAT_MAGIC);
	buffer_u32(&file.out, FORMAT_VERSION);
	definitions_encode(&profile, &(struct definitions_written){0}, &file);
	chunk_begin(&file, 1000, 1);
	buffer_puts(&file.out, "not even columns");
	chunk_end(&file);
	chunk_begin(&file, CHUNK_MODULES, 1);
	const uint32_t tags[] = {500, 0, 2, 1};
	for (size_t i = 0; i < ARRAY_LENGTH(tags); i++)
		chunk_add_column(&file, tags[i], CONTENT_TEXT, &column);
	chunk_end(&file);
	chunk_begin(&file, CHUNK_END, 0);
	chunk_end(&file);

	AUTO(profile_reader_release)
	struct profile_reader *reader = open_bytes(file.out.bytes, file.out.size);
	assert_false(profile_reader_next(reader, &(struct event_batch){0}));
	assert_null(damage_of(reader));
	const struct profile *read = profile_reader_profile(reader);
	assert_string_equal(read->modules.items[1].path, "later");
	assert_int_equal(profile_count(read, FACT_OF_RUN, 0, FACT_UNKNOWN_CHUNKS), 1);
}

static void other_files_are_refused_with_the_cause(void **state)
{
	(void)state;
	struct profile_reader *reader;
	assert_error(profile_reader_open(PATH, &reader), "No such file");
	assert_error(profile_reader_open(".", &reader), "Is a directory");
	assert_ok(file_replace(PATH, "", 0));
	assert_error(profile_reader_open(PATH, &reader), "is empty");
	assert_ok(file_replace(PATH, "#!/bin/sh\necho\n", 15));
	assert_error(profile_reader_open(PATH, &reader), "not a hotseat profile");
	assert_ok(file_replace(PATH, FORMAT_MAGIC "\2\0\0\0", FORMAT_HEADER_BYTES));
	assert_error(profile_reader_open(PATH, &reader), "format version 2");
}

/// Makes writes fail beyond `size_bytes`, as on a full disk, and returns the old limit.
static rlim_t limit_file_size(rlim_t size_bytes)
{
	struct rlimit limit;
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	rlim_t old = limit.rlim_cur;
	limit.rlim_cur = size_bytes;
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
	return old;
}

static void after_a_failed_write_nothing_more_is_written(void **state)
{
	(void)state;
	AUTO(sample_trace_release)
	struct sample_trace trace = sample_trace_new(4, (struct sample_shape){5, 1, 300000});
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	assert_ok(profile_writer_open(PATH, &trace.profile, &writer));

	rlim_t old_limit = limit_file_size(300000);
	struct error *err = NULL;
	struct event_batch batch;
	for (size_t position = 0; !err && sample_trace_next(&trace, &position, &batch);)
		err = profile_writer_events(writer, &batch);
	limit_file_size(old_limit);
	assert_error(err, "File too large");
	assert_error(profile_writer_events(writer, &batch), "File too large");
	assert_error(profile_writer_flush(writer), "File too large");
	assert_error(profile_writer_finish(writer), "File too large");

	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_open(PATH, &reader));
	assert_true(read_prefix(reader, &trace) > 0);
	assert_non_null(strstr(damage_of(reader), "incomplete"));
	assert_int_equal(profile_reader_offset(reader), 300000);
}

static void previous_files_survive_a_start_that_fails(void **state)
{
	(void)state;
	AUTO(sample_trace_release) struct sample_trace first = sample_trace_new(5, small_shape);
	AUTO(sample_trace_release) struct sample_trace second = sample_trace_new(6, small_shape);
	sample_trace_write(&first, PATH, NEVER);
	sample_trace_write(&second, PATH, NEVER);

	struct profile_writer *writer;
	rlim_t old_limit = limit_file_size(10);
	struct error *err = profile_writer_open(PATH, &first.profile, &writer);
	limit_file_size(old_limit);
	assert_error(err, "cannot write " PATH);
	assert_holds_whole(PATH, &second);
	assert_holds_whole(PATH ".old", &first);
}

static void a_second_writer_is_refused(void **state)
{
	(void)state;
	AUTO(sample_trace_release) struct sample_trace trace = sample_trace_new(7, small_shape);
	// The first round creates the file, and the second replaces it.
	for (int round = 0; round < 2; round++) {
		AUTO(profile_writer_release) struct profile_writer *first = NULL;
		assert_ok(profile_writer_open(PATH, &trace.profile, &first));
		struct profile_writer *second;
		struct error *err = profile_writer_open(PATH, &trace.profile, &second);
		assert_int_equal(err->system_code, EBUSY);
		assert_error(err, "another hotseat");
	}
}

static void links_and_pipes_stay_what_they_are(void **state)
{
	(void)state;
	AUTO(sample_trace_release) struct sample_trace trace = sample_trace_new(8, small_shape);
	struct stat info;
	assert_int_equal(symlink(PATH, "link"), 0);
	sample_trace_write(&trace, "link", NEVER);
	sample_trace_write(&trace, "link", NEVER);
	assert_true(lstat("link", &info) == 0 && S_ISLNK(info.st_mode));
	assert_holds_whole(PATH, &trace);
	assert_holds_whole(PATH ".old", &trace);

	assert_int_equal(mkfifo("pipe", 0600), 0);
	FILE *stream = fdopen(open("pipe", O_RDONLY | O_NONBLOCK), "rb");
	sample_trace_write(&trace, "pipe", NEVER);
	assert_true(lstat("pipe", &info) == 0 && S_ISFIFO(info.st_mode));
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	assert_ok(profile_reader_adopt(stream, "pipe", &reader));
	assert_int_equal(read_prefix(reader, &trace), trace.events.count);
}

#define FILE_TEST(test) \
	cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FILE_TEST(random_traces_come_back_unchanged),
		FILE_TEST(definitions_and_facts_added_while_writing_come_back),
		FILE_TEST(every_truncation_keeps_the_complete_chunks),
		FILE_TEST(a_flipped_bit_anywhere_is_noticed_and_invents_nothing),
		FILE_TEST(impossible_events_stop_the_reader),
		FILE_TEST(unknown_chunks_and_columns_are_skipped),
		FILE_TEST(other_files_are_refused_with_the_cause),
		FILE_TEST(after_a_failed_write_nothing_more_is_written),
		FILE_TEST(previous_files_survive_a_start_that_fails),
		FILE_TEST(a_second_writer_is_refused),
		FILE_TEST(links_and_pipes_stay_what_they_are),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
