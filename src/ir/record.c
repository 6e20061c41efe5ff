#include "ir/record.h"

#include <xxhash.h>
#include <zstd.h>

#define MAGIC "hotseat\x01"

enum {
	MAGIC_BYTES = sizeof(MAGIC) - 1,
	FORMAT_VERSION = 1,
	MAX_BITCODE_BYTES = 1 << 30,
	COMPRESSION_LEVEL = 3,
	FUNCTION_IS_LOCAL = 1,
};

enum field_tag {
	FIELD_SOURCE = 1,
	FIELD_UNIT = 2,
	FIELD_COMPILER = 3,
	FIELD_PROBLEM = 4,
	FIELD_BITCODE = 5,
	FIELD_FUNCTIONS = 6,
};

enum read_result {
	READ_OK,
	READ_DAMAGED,
	READ_TOO_NEW,
};

static bool read_functions(struct cursor in, struct ir_record *record)
{
	while (cursor_left(&in) > 0) {
		struct ir_function function;
		uint64_t flags;
		if (!cursor_string(&in, &function.symbol) ||
		    !cursor_varint(&in, &function.size_bytes) || !cursor_varint(&in, &flags))
			return false;
		function.is_local = flags & FUNCTION_IS_LOCAL;
		VEC_PUSH(&record->functions, function);
	}
	return true;
}

static bool read_field(uint64_t tag, struct cursor value, struct ir_record *record)
{
	switch (tag) {
	case FIELD_SOURCE:
		return cursor_string(&value, &record->source);
	case FIELD_UNIT:
		return cursor_string(&value, &record->unit);
	case FIELD_COMPILER:
		return cursor_string(&value, &record->compiler);
	case FIELD_PROBLEM:
		return cursor_string(&value, &record->problem);
	case FIELD_BITCODE:
		record->packed_bitcode = value;
		return true;
	case FIELD_FUNCTIONS:
		return read_functions(value, record);
	default:
		return true;
	}
}

static bool read_fields(struct cursor in, struct ir_record *out)
{
	struct ir_record record = {.source = "", .unit = "", .compiler = "", .problem = ""};
	while (cursor_left(&in) > 0) {
		uint64_t tag, size;
		struct cursor value;
		if (!cursor_varint(&in, &tag) || !cursor_varint(&in, &size) ||
		    !cursor_slice(&in, size, &value) || !read_field(tag, value, &record)) {
			vec_release(&record.functions);
			return false;
		}
	}
	*out = record;
	return true;
}

static enum read_result read_record(struct cursor *in, struct ir_record *out)
{
	char magic[MAGIC_BYTES];
	uint32_t version, size;
	uint64_t checksum;
	struct cursor fields;
	if (!cursor_copy(in, MAGIC_BYTES, magic) || memcmp(magic, MAGIC, MAGIC_BYTES) != 0 ||
	    !cursor_u32(in, &version) || !cursor_u32(in, &size) || !cursor_u64(in, &checksum) ||
	    !cursor_slice(in, size, &fields) || XXH3_64bits(fields.bytes, fields.size) != checksum)
		return READ_DAMAGED;
	if (version > FORMAT_VERSION)
		return READ_TOO_NEW;
	return version == FORMAT_VERSION && read_fields(fields, out) ? READ_OK : READ_DAMAGED;
}

static size_t next_magic_offset(const struct cursor *in, size_t from)
{
	const uint8_t *found = memmem(in->bytes + from, in->size - from, MAGIC, MAGIC_BYTES);
	return found ? (size_t)(found - in->bytes) : in->size;
}

void ir_records_read(struct cursor bytes, struct ir_records *out)
{
	while (cursor_left(&bytes) > 0) {
		size_t start = cursor_offset(&bytes);
		if (bytes.bytes[start] == 0) {
			bytes.offset++;
			continue;
		}
		struct ir_record record;
		switch (read_record(&bytes, &record)) {
		case READ_OK:
			VEC_PUSH(&out->list, record);
			break;
		case READ_TOO_NEW:
			out->too_new_count++;
			break;
		case READ_DAMAGED:
			out->damaged_count++;
			bytes.offset = next_magic_offset(&bytes, start + 1);
			break;
		}
	}
}

void ir_records_release(struct ir_records *records)
{
	VEC_FOREACH(record, &records->list)
		vec_release(&record->functions);
	vec_release(&records->list);
}

struct error *ir_record_bitcode(const struct ir_record *record, struct buffer *out)
{
	struct cursor packed = record->packed_bitcode;
	// zstd's two error values are above the limit too.
	unsigned long long size = ZSTD_getFrameContentSize(packed.bytes, packed.size);
	if (size > MAX_BITCODE_BYTES ||
	    ZSTD_decompress(buffer_reserve(out, size), size, packed.bytes, packed.size) != size)
		return error_hint(error_new("the stored IR of %s is damaged", record->source),
				  "build the program again with `hotseat build`");
	out->size += size;
	return NULL;
}

struct error *ir_bitcode_pack(struct cursor bitcode, struct buffer *out)
{
	if (bitcode.size > MAX_BITCODE_BYTES)
		return error_new("the IR is larger than 1 GiB");
	size_t bound = ZSTD_compressBound(bitcode.size);
	size_t size = ZSTD_compress(buffer_reserve(out, bound), bound, bitcode.bytes, bitcode.size,
				    COMPRESSION_LEVEL);
	if (ZSTD_isError(size))
		return error_new("cannot compress the IR: %s", ZSTD_getErrorName(size));
	out->size += size;
	return NULL;
}

static void write_field(struct buffer *out, enum field_tag tag, const void *bytes, size_t size)
{
	if (size == 0)
		return;
	buffer_varint(out, tag);
	buffer_varint(out, size);
	buffer_append(out, bytes, size);
}

static void write_string_field(struct buffer *out, enum field_tag tag, const char *text)
{
	if (text && *text)
		write_field(out, tag, text, strlen(text) + 1);
}

void ir_record_write(const struct ir_record *record, struct buffer *out)
{
	AUTO(buffer_release) struct buffer functions = {0};
	VEC_FOREACH(function, &record->functions) {
		buffer_string(&functions, function->symbol);
		buffer_varint(&functions, function->size_bytes);
		buffer_varint(&functions, function->is_local ? FUNCTION_IS_LOCAL : 0);
	}

	AUTO(buffer_release) struct buffer fields = {0};
	write_string_field(&fields, FIELD_SOURCE, record->source);
	write_string_field(&fields, FIELD_UNIT, record->unit);
	write_string_field(&fields, FIELD_COMPILER, record->compiler);
	write_string_field(&fields, FIELD_PROBLEM, record->problem);
	write_field(&fields, FIELD_BITCODE, record->packed_bitcode.bytes,
		    record->packed_bitcode.size);
	write_field(&fields, FIELD_FUNCTIONS, functions.bytes, functions.size);

	buffer_append(out, MAGIC, MAGIC_BYTES);
	buffer_u32(out, FORMAT_VERSION);
	buffer_u32(out, (uint32_t)fields.size);
	buffer_u64(out, XXH3_64bits(fields.bytes, fields.size));
	buffer_append(out, fields.bytes, fields.size);
}
