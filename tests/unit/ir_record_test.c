#include "ir/record.h"
#include "support.h"

static void append_record(struct buffer *out, const char *source, const char *bitcode)
{
	AUTO(buffer_release) struct buffer packed = {0};
	if (bitcode)
		assert_ok(ir_bitcode_pack(cursor_over(bitcode, strlen(bitcode)), &packed));
	struct ir_record record = {.source = source,
				   .unit = "util.c",
				   .compiler = "gcc",
				   .problem = bitcode ? NULL : "assembly has no IR",
				   .packed_bitcode = cursor_over(packed.bytes, packed.size)};
	VEC_PUSH(&record.functions, (struct ir_function){"helper", 300, true});
	ir_record_write(&record, out);
	vec_release(&record.functions);
}

static void records_come_back_in_order_across_padding(void **state)
{
	(void)state;
	AUTO(buffer_release) struct buffer bytes = {0};
	append_record(&bytes, "/a/util.c", "first bitcode");
	buffer_u64(&bytes, 0);
	append_record(&bytes, "/b/util.s", NULL);
	buffer_u8(&bytes, 0);

	AUTO(ir_records_release) struct ir_records records = {0};
	ir_records_read(cursor_over(bytes.bytes, bytes.size), &records);
	assert_int_equal(records.list.count, 2);
	assert_int_equal(records.damaged_count, 0);
	const struct ir_record *first = &records.list.items[0];
	assert_string_equal(first->source, "/a/util.c");
	assert_string_equal(first->problem, "");
	AUTO(buffer_release) struct buffer bitcode = {0};
	assert_ok(ir_record_bitcode(first, &bitcode));
	assert_string_equal(buffer_text(&bitcode), "first bitcode");
	assert_false(ir_record_has_bitcode(&first[1]));
	assert_string_equal(first[1].problem, "assembly has no IR");
}

/// As version 0.1 wrote it, with a field of a later version (tag 99) after the others.
static const char stored_record[] = "hotseat\001\001\000\000\000\066\000\000\000"
				    "\031\344\257\325D\303\021\251"
				    "\001\007/a/u.c\000"
				    "\002\004u.c\000"
				    "\003\004gcc\000"
				    "\004\004why\000"
				    "\005\013\050\265/\375\040\002\021\000\000BC"
				    "\006\005f\000\254\002\001"
				    "c\005later";

static void a_record_of_the_first_release_still_reads(void **state)
{
	(void)state;
	AUTO(ir_records_release) struct ir_records records = {0};
	ir_records_read(cursor_over(stored_record, sizeof(stored_record) - 1), &records);
	assert_int_equal(records.list.count, 1);
	const struct ir_record *record = &records.list.items[0];
	assert_string_equal(record->source, "/a/u.c");
	assert_string_equal(record->unit, "u.c");
	assert_string_equal(record->compiler, "gcc");
	assert_string_equal(record->problem, "why");
	assert_int_equal(record->functions.count, 1);
	assert_string_equal(record->functions.items[0].symbol, "f");
	assert_int_equal(record->functions.items[0].size_bytes, 300);
	assert_true(record->functions.items[0].is_local);
	AUTO(buffer_release) struct buffer bitcode = {0};
	assert_ok(ir_record_bitcode(record, &bitcode));
	assert_string_equal(buffer_text(&bitcode), "BC");
}

static void any_damaged_byte_costs_only_its_own_record(void **state)
{
	(void)state;
	AUTO(buffer_release) struct buffer bytes = {0};
	append_record(&bytes, "/a/util.c", "first");
	size_t first_size = bytes.size;
	append_record(&bytes, "/b/util.c", "second");

	for (size_t i = 0; i < first_size; i++) {
		bytes.bytes[i] ^= 0x10;
		AUTO(ir_records_release) struct ir_records records = {0};
		ir_records_read(cursor_over(bytes.bytes, bytes.size), &records);
		assert_int_equal(records.list.count, 1);
		assert_string_equal(records.list.items[0].source, "/b/util.c");
		bool is_in_version = i >= 8 && i < 12;
		assert_int_equal(records.too_new_count, is_in_version);
		assert_int_equal(records.damaged_count, !is_in_version);
		bytes.bytes[i] ^= 0x10;
	}
}

static void a_cut_record_is_counted(void **state)
{
	(void)state;
	for (size_t size = 1; size < sizeof(stored_record) - 1; size++) {
		AUTO(ir_records_release) struct ir_records records = {0};
		ir_records_read(cursor_over(stored_record, size), &records);
		assert_int_equal(records.list.count, 0);
		assert_int_equal(records.damaged_count, 1);
	}
}

static void bitcode_that_does_not_unpack_is_an_error(void **state)
{
	(void)state;
	struct ir_record record = {.source = "/a/util.c", .packed_bitcode = cursor_over("junk", 4)};
	AUTO(buffer_release) struct buffer bitcode = {0};
	assert_error(ir_record_bitcode(&record, &bitcode), "/a/util.c is damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_back_in_order_across_padding),
		cmocka_unit_test(a_record_of_the_first_release_still_reads),
		cmocka_unit_test(any_damaged_byte_costs_only_its_own_record),
		cmocka_unit_test(a_cut_record_is_counted),
		cmocka_unit_test(bitcode_that_does_not_unpack_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
