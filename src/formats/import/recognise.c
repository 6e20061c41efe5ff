#include "formats/import/recognise.h"

#include <ctype.h>
#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/archive/otf2_reader.h"
#include "formats/import/callgrind_reader.h"
#include "formats/import/coz_reader.h"
#include "formats/import/folded_reader.h"
#include "formats/import/pprof_reader.h"
#include "formats/perf/data_reader.h"
#include "formats/perf/script_reader.h"
#include "formats/trace_events/chrome_reader.h"
#include "profile/format.h"

#define FORMATS_HINT                                                                               \
	"hotseat reads its own *.hot files, perf.data, `perf script` text, folded stacks, pprof, " \
	"Callgrind, Chrome traces, OTF2 and Coz profiles"

/// Those with a signature come first, and the loosest last.
static const struct import_format *const formats[] = {
	&perf_data_format,    &otf2_format,	   &pprof_format,
	&pprof_legacy_format, &coz_format,	   &chrome_format,
	&callgrind_format,    &perf_script_format, &folded_format,
};

/// What is often mistaken for a profile, or wrapped around one.
static const struct {
	const char *magic;
	const char *description;
	const char *hint;
} strangers[] = {
	{"\x28\xb5\x2f\xfd", "is compressed with zstd", "pipe it: zstdcat FILE | hotseat report -"},
	{"\xfd\x37zXZ", "is compressed with xz", "pipe it: xzcat FILE | hotseat report -"},
	{"BZh91AY", "is compressed with bzip2", "pipe it: bzcat FILE | hotseat report -"},
	{"\x1f\x8b", "is gzipped more than twice", "pipe it: zcat FILE | hotseat report -"},
	{"PK\x03\x04", "is a zip archive", "unpack it, and name the profile in it"},
	{"go 1.", "is a Go execution trace",
	 "convert it: go tool trace -pprof=sync FILE >NEW.pb.gz"},
	{"goroutine ", "is a dump of goroutines as text", "fetch the profile without ?debug=2"},
	{"\177ELF", "is a program, not a profile", "measure it with `hotseat record -- PROGRAM`"},
};

bool head_starts_with(struct cursor head, const char *prefix)
{
	return cursor_left(&head) >= strlen(prefix) &&
	       memcmp(head.bytes + head.offset, prefix, strlen(prefix)) == 0;
}

bool head_next_line(struct cursor *head, struct cursor *out)
{
	while (cursor_left(head) > 0) {
		const uint8_t *start = head->bytes + head->offset;
		const uint8_t *end = memchr(start, '\n', cursor_left(head));
		size_t length = end ? (size_t)(end - start) : cursor_left(head);
		head->offset += length + (end != NULL);
		while (length > 0 && isspace(start[length - 1]))
			length--;
		*out = cursor_over(start, length);
		if (length > 0)
			return true;
	}
	return false;
}

static struct error *explain_stranger(struct input *input, struct cursor head, const char *path)
{
	if (input_problem(input))
		return error_hint(error_new("cannot read %s: %s", path, input_problem(input)),
				  "copy the file again, or repeat the run");
	if (head.size == 0) {
		struct error *err = error_new("%s is empty", path);
		err->system_code = ENODATA;
		return error_hint(err, FORMATS_HINT);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(strangers); i++)
		if (head_starts_with(head, strangers[i].magic))
			return error_hint(error_new("%s %s", path, strangers[i].description), "%s",
					  strangers[i].hint);
	return error_hint(
		error_new("%s is not a hotseat profile, nor in another format that is known", path),
		FORMATS_HINT);
}

static const struct import_format *find_format(struct input *input)
{
	input_skip_byte_order_mark(input);
	struct cursor head = input_peek(input, HEAD_BYTES);
	if (folded_is_certain(head))
		return &folded_format;
	for (size_t i = 0; i < ARRAY_LENGTH(formats) && head.size > 0; i++)
		if (formats[i]->recognise(head))
			return formats[i];
	return NULL;
}

const struct import_format *import_identify(const char *path)
{
	if (!path_is_regular_file(path))
		return NULL;
	AUTO(input_release) struct input *input = NULL;
	AUTO(error_release) struct error *err = input_open(path, &input);
	if (err || head_starts_with(input_peek(input, FORMAT_MAGIC_BYTES), FORMAT_MAGIC))
		return NULL;
	return find_format(input);
}

struct error *import_adopt(struct input *given, const char *path, struct profile_reader **out)
{
	AUTO(input_release) struct input *input = given;
	if (head_starts_with(input_peek(input, FORMAT_MAGIC_BYTES), FORMAT_MAGIC))
		return input_is_plain_file(input)
			       ? profile_reader_open(path, out)
			       : profile_reader_adopt(input_into_stream(TAKE(input)), path, out);

	const struct import_format *format = find_format(input);
	if (!format)
		return explain_stranger(input, input_peek(input, HEAD_BYTES), path);
	return import_run(format, TAKE(input), path, out);
}

struct error *import_open(const char *path, struct input_watcher watcher,
			  struct profile_reader **out)
{
	struct input *input;
	struct error *err = input_open(path, &input);
	if (err && (text_starts_with(path, "http://") || text_starts_with(path, "https://")))
		return error_hint(
			err, "hotseat fetches nothing; pipe it: curl -s URL | hotseat report -");
	if (err)
		return err;
	input_watch(input, watcher);
	return import_adopt(input, path, out);
}
