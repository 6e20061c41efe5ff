#include "formats/archive/otf2_reader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/archive/decoder.h"
#include "formats/archive/timeline.h"
#include "formats/import/recognise.h"

#define WHOLE_ARCHIVE_HINT \
	"an archive is NAME.otf2, NAME.def and the folder NAME, side by side; copy all three"

struct archive_reader {
	struct import *import;
	/// 0 if the stream is the import's input.
	pid_t decoder;
	struct input *stream;
	struct stream_record record;
	struct catalog *catalog;
	struct archive_timeline *timeline;
	uint64_t location;
	bool has_ended;
	/// What was wrong with the first location that had damage, and how many had.
	char *damage;
	uint64_t damaged_count;
};

static void reader_free(void *context)
{
	struct archive_reader *reader = context;
	if (reader->decoder > 0) {
		kill(reader->decoder, SIGKILL);
		waitpid(reader->decoder, NULL, 0);
		input_close(reader->stream);
	}
	vec_release(&reader->record.numbers);
	archive_timeline_release(&reader->timeline);
	catalog_release(&reader->catalog);
	free(reader->damage);
	free(reader);
}

/// Returns false where the stream breaks off.
static bool take_record(struct archive_reader *reader)
{
	struct cursor in = input_peek(reader->stream, sizeof(uint32_t));
	uint32_t size_bytes;
	if (!cursor_u32(&in, &size_bytes))
		return false;
	if (cursor_left(&in) < size_bytes)
		in = input_peek(reader->stream, sizeof(size_bytes) + size_bytes);
	struct cursor body;
	uint64_t kind;
	uint64_t count;
	if (!cursor_seek(&in, sizeof(size_bytes)) || !cursor_slice(&in, size_bytes, &body) ||
	    !cursor_varint(&body, &kind) || kind > STREAM_READING ||
	    !cursor_varint(&body, &count) || count > cursor_left(&body))
		return false;
	input_take(reader->stream, in.offset);

	struct stream_record *record = &reader->record;
	VEC_RESERVE(&record->numbers, count + MIN_STREAM_NUMBERS);
	memset(record->numbers.items, UINT8_MAX, MIN_STREAM_NUMBERS * sizeof(uint64_t));
	record->kind = kind;
	record->numbers.count = count;
	for (size_t i = 0; i < count; i++)
		if (!cursor_varint(&body, &record->numbers.items[i]))
			return false;
	return cursor_string(&body, &record->text);
}

static void note_damage(struct archive_reader *reader, const char *text)
{
	if (*text && reader->damaged_count++ == 0)
		reader->damage = string_copy(text);
}

static void end_archive(struct archive_reader *reader, bool is_whole)
{
	archive_timeline_end(reader->timeline, 0);
	archive_timeline_finish(reader->timeline);
	reader->has_ended = true;
	if (!is_whole)
		import_stop(reader->import,
			    "the OTF2 library failed on the events of location %s, so the rest of "
			    "them and all later locations are missing",
			    text_count(reader->location).text);
	else if (reader->damaged_count > 1)
		import_stop(reader->import, "%s, and %s other location%s damaged too",
			    reader->damage, text_count(reader->damaged_count - 1).text,
			    reader->damaged_count == 2 ? " is" : "s are");
	else if (reader->damage)
		import_stop(reader->import, "%s", reader->damage);
}

static bool next_batch(void *context, struct event_batch *out)
{
	struct archive_reader *reader = context;
	const struct stream_record *record = &reader->record;
	while (!reader->has_ended) {
		bool is_due = true;
		if (!import_goes_on(reader->import)) {
			end_archive(reader, true);
		} else if (!take_record(reader)) {
			end_archive(reader, false);
		} else if (record->kind >= STREAM_ENTER) {
			archive_timeline_add(reader->timeline, record);
			is_due = archive_timeline_is_full(reader->timeline);
		} else if (record->kind == STREAM_END_LOCATION) {
			archive_timeline_end(reader->timeline, record->numbers.items[0]);
			note_damage(reader, record->text);
		} else if (record->kind == STREAM_BEGIN_LOCATION) {
			reader->location = record->numbers.items[0];
			if (!archive_timeline_begin(reader->timeline, reader->location))
				end_archive(reader, false);
		} else {
			end_archive(reader, record->kind == STREAM_END);
		}
		if (is_due && archive_timeline_take(reader->timeline, out))
			return true;
	}
	return false;
}

static struct error *read_definitions(struct archive_reader *reader)
{
	struct import *import = reader->import;
	const struct stream_record *record = &reader->record;
	import_metric(import, (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	bool has_record;
	while ((has_record = take_record(reader)) && record->kind < STREAM_ORIGIN &&
	       import_goes_on(import))
		catalog_add(reader->catalog, record);
	if (has_record && record->kind == STREAM_END)
		return error_hint(error_new("%s", record->text), WHOLE_ARCHIVE_HINT);
	if (!has_record || record->kind != STREAM_ORIGIN)
		return error_hint(error_new("the OTF2 library failed on its definitions or its "
					    "first events, which must be corrupt"),
				  "copy the archive again, or repeat the run");
	struct error *err = catalog_settle(reader->catalog);
	if (err)
		return err;
	reader->timeline = archive_timeline_new(import, reader->catalog, record->numbers.items[0]);
	import->events.next = next_batch;
	return NULL;
}

static struct archive_reader *reader_new(struct import *import)
{
	struct archive_reader *reader = memory_new(1, sizeof(*reader));
	*reader = (struct archive_reader){import, .stream = import->input,
					  .catalog = catalog_new(import)};
	import->events = (struct import_events){reader, .release = reader_free};
	return reader;
}

static struct error *read_stream(struct import *import)
{
	return read_definitions(reader_new(import));
}

#ifdef HOTSEAT_HAS_OTF2
/// What the library does when it fails is reported by the reader, and must leave nothing behind.
static void become_decoder(const char *anchor_path, int out_fd)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (null_fd >= 0) {
		dup2(null_fd, STDOUT_FILENO);
		dup2(null_fd, STDERR_FILENO);
	}
	archive_decode(anchor_path, out_fd);
	_exit(0);
}

static struct error *read_otf2(struct import *import)
{
	if (!input_is_plain_file(import->input) || !text_ends_with(import->path, ".otf2"))
		return error_hint(error_new("it is the anchor of an OTF2 archive, which must be a "
					    "plain file whose name ends in .otf2"),
				  WHOLE_ARCHIVE_HINT);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno("cannot make a pipe");
	struct archive_reader *reader = reader_new(import);
	reader->decoder = fork();
	if (reader->decoder == 0) {
		close(ends[0]);
		become_decoder(import->path, ends[1]);
	}
	struct error *err = reader->decoder < 0 ? error_errno("cannot start a process") : NULL;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return err;
	}
	reader->stream = input_adopt(ends[0]);
	return read_definitions(reader);
}
#else
static struct error *read_otf2(struct import *import)
{
	(void)import;
	return error_hint(
		error_new("it is an OTF2 archive, and this hotseat was built without OTF2"),
		"install libotf2-trace-dev, and build again");
}
#endif

/// The second byte is the order of the others.
static bool recognise(struct cursor head)
{
	return head_starts_with(head, "\003BOTF2") || head_starts_with(head, "\003#OTF2");
}

const struct import_format otf2_format = {
	"otf2", "OTF2 archive", KIND_TRACE, recognise, read_otf2,
};
const struct import_format otf2_stream_format = {
	"otf2", "OTF2 archive", KIND_TRACE, NULL, read_stream,
};
