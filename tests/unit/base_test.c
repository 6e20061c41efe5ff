#include "support.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/json_writer.h"
#include "base/process.h"
#include "base/string_table.h"
#include "base/table.h"
#include "base/text.h"

static void varints_survive_a_round_trip_and_refuse_every_prefix(void **state)
{
	(void)state;
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		uint64_t value = test_random(&seed, UINT64_MAX) >> test_random(&seed, 64);
		AUTO(buffer_release) struct buffer bytes = {0};
		buffer_varint(&bytes, value);

		uint64_t read_back = 0;
		struct cursor whole = cursor_over(bytes.bytes, bytes.size);
		assert_true(cursor_varint(&whole, &read_back));
		assert_int_equal(read_back, value);
		struct cursor cut = cursor_over(bytes.bytes, bytes.size - 1);
		assert_false(cursor_varint(&cut, &read_back));
		assert_int_equal(cursor_offset(&cut), 0);
	}
}

static void string_table_numbers_each_string_once(void **state)
{
	(void)state;
	AUTO(string_table_release) struct string_table table = {0};
	for (uint32_t i = 0; i < 3000; i++) {
		AUTO(memory_release) char *text = string_format("name%u", i % 1000);
		assert_int_equal(string_table_intern(&table, text), i % 1000);
	}
	assert_int_equal(string_table_find(&table, "name999"), 999);
	assert_int_equal(string_table_find(&table, "name1000"), NO_INDEX);
}

static void numbers_keep_three_digits(void **state)
{
	(void)state;
	assert_string_equal(text_count(999).text, "999");
	assert_string_equal(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(text_duration(12).text, "12 ns");
	assert_string_equal(text_duration(999700).text, "1.00 ms");
	assert_string_equal(text_duration(6e9).text, "6.00 s");
	assert_string_equal(text_duration(7.2e12).text, "7200 s");
	assert_string_equal(text_size(45600).text, "45.6 kB");
}

static void a_broken_character_counts_byte_by_byte(void **state)
{
	(void)state;
	assert_int_equal(utf8_character_count("größe"), 5);
	assert_int_equal(utf8_character_count("gr\xc3"), 3);
}

static void table_cells_are_aligned_cut_and_harmless(void **state)
{
	(void)state;
	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){.title = "name", .max_width = 9});
	table_add_column(&table, (struct table_column){.title = "n", .alignment = TABLE_RIGHT});
	table_add_cell(&table, "\033[2J\xff");
	table_add_cell(&table, "100");
	table_add_cell(&table, "größe");
	table_add_cell(&table, "2");

	AUTO(buffer_release) struct buffer out = {0};
	table_render(&table, &out);
	assert_string_equal(buffer_text(&out), "name         n\n"
					       "\\x1b[2...  100\n"
					       "größe        2\n");
}

static void json_strings_are_always_valid(void **state)
{
	(void)state;
	AUTO(memory_release) char *text = NULL;
	size_t size;
	struct json_writer json = {.out = open_memstream(&text, &size)};
	json_put_string(&json, NULL, "a\"b\\\n\xc3\xa9\xc3(\xed\xa0\x80");
	fclose(json.out);
	assert_string_equal(text, "\"a\\\"b\\\\\\u000a\xc3\xa9\\ufffd(\\ufffd\\ufffd\\ufffd\"");
}

static void lines_read_the_same_from_windows(void **state)
{
	(void)state;
	AUTO(scratch_folder_release) char *folder = NULL;
	assert_ok(scratch_folder_new(&folder));
	AUTO(memory_release) char *path = string_format("%s/list", folder);
	const char *text = UTF8_BYTE_ORDER_MARK "one\r\n\r\ntwo";
	assert_ok(file_replace(path, text, strlen(text)));

	AUTO(string_list_release) string_list lines = {0};
	assert_ok(file_read_lines(path, &lines));
	assert_int_equal(lines.count, 3);
	assert_string_equal(lines.items[0], "one");
	assert_string_equal(lines.items[1], "");
	assert_string_equal(lines.items[2], "two");
}

static void a_shell_reads_a_word_back_as_it_was(void **state)
{
	(void)state;
	static const char *const texts[] = {"a.hot", "", "my prog", "it's", "$HOME;*\\\"`"};
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		AUTO(memory_release) char *word = text_shell_word(texts[i]);
		AUTO(memory_release) char *script = string_format("printf %%s %s", word);
		struct process_options options = {.argv = (char *[]){"sh", "-c", script, NULL}};
		AUTO(process_output_release) struct process_output output = {0};
		assert_ok(process_capture(&options, &output));
		assert_string_equal(buffer_text(&output.standard_output), texts[i]);
	}
}

static void a_child_gives_its_streams_and_status(void **state)
{
	(void)state;
	struct process_options options = {
		.argv = (char *[]){"sh", "-c", "echo $WORD; echo two >&2; kill -TERM $$", NULL},
		.settings = (char *[]){"WORD=one", NULL},
	};
	AUTO(process_output_release) struct process_output output = {0};
	assert_ok(process_capture(&options, &output));
	assert_string_equal(buffer_text(&output.standard_output), "one\n");
	assert_string_equal(buffer_text(&output.standard_error), "two\n");
	assert_int_equal(output.status, 128 + SIGTERM);

	options.argv = (char *[]){"no-such-program-anywhere", NULL};
	assert_error(process_capture(&options, &output), "No such file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_survive_a_round_trip_and_refuse_every_prefix),
		cmocka_unit_test(string_table_numbers_each_string_once),
		cmocka_unit_test(numbers_keep_three_digits),
		cmocka_unit_test(a_broken_character_counts_byte_by_byte),
		cmocka_unit_test(table_cells_are_aligned_cut_and_harmless),
		cmocka_unit_test(json_strings_are_always_valid),
		cmocka_unit_test(lines_read_the_same_from_windows),
		cmocka_unit_test(a_shell_reads_a_word_back_as_it_was),
		cmocka_unit_test(a_child_gives_its_streams_and_status),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
