/// The reader of IR records, and of the block that holds them in a bitcode object.
#include <xxhash.h>
#include <zstd.h>

#include "capture/bitcode_object.h"
#include "ir/record.h"

enum {
	/// Anything up to 1 GiB is allowed, which would only slow the fuzzer down.
	MAX_UNPACKED_BYTES = 1 << 20
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void try_records(struct cursor bytes)
{
	AUTO(ir_records_release) struct ir_records records = {0};
	ir_records_read(bytes, &records);
	VEC_FOREACH(record, &records.list) {
		AUTO(buffer_release) struct buffer out = {0};
		ir_record_write(record, &out);
		struct cursor packed = record->packed_bitcode;
		if (ZSTD_getFrameContentSize(packed.bytes, packed.size) <= MAX_UNPACKED_BYTES)
			error_free(ir_record_bitcode(record, &out));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	try_records(cursor_over(bytes, size));
	struct cursor block;
	if (bitcode_object_records(cursor_over(bytes, size), &block))
		try_records(block);

	// Random bytes never have the right checksum, so they are also tried as a record's fields.
	AUTO(buffer_release) struct buffer sealed = {0};
	buffer_puts(&sealed, "hotseat\x01");
	buffer_u32(&sealed, 1);
	buffer_u32(&sealed, (uint32_t)size);
	buffer_u64(&sealed, XXH3_64bits(bytes, size));
	buffer_append(&sealed, bytes, size);
	try_records(cursor_over(sealed.bytes, sealed.size));
	return 0;
}
