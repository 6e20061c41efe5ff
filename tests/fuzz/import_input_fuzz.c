/// Gunzips, converts UTF-16, splits into lines, and recognises formats.
#include <zlib.h>

#include "formats/import/recognise.h"
#include "importing.h"

static const char text[] = "\xef\xbb\xbfmain;solve 1\r\n\nmain;solve;dot 2\nmain 3";

static void append_member(struct buffer *out)
{
	const size_t room_bytes = 256;
	z_stream zlib = {.next_in = (uint8_t *)text,
			 .avail_in = sizeof(text) - 1,
			 .next_out = buffer_reserve(out, room_bytes),
			 .avail_out = room_bytes};
	deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 1, Z_DEFAULT_STRATEGY);
	deflate(&zlib, Z_FINISH);
	out->size += zlib.total_out;
	deflateEnd(&zlib);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct buffer valid;
	if (valid.size == 0) {
		append_member(&valid);
		append_member(&valid);
	}
	AUTO(buffer_release) struct buffer file = {0};
	make_file(cursor_over(valid.bytes, valid.size), cursor_over(data, size), &file);

	AUTO(input_release) struct input *input = input_over(file.bytes, file.size);
	for (struct input_line line; input_line(input, &line);)
		assert(line.text[line.length] == '\0' && !memchr(line.text, '\n', line.length));

	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err = import_adopt(input_over(file.bytes, file.size), "fuzz", &reader);
	assert(!err || size > 0);
	for (struct profile_records records; !err && profile_reader_next_records(reader, &records);)
		continue;
	return 0;
}
