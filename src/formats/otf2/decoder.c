#include "formats/archive/decoder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/otf2/decoder_state.h"

/// The last two bytes of every whole file of definitions or events.
#define FILE_ENDING "\x02\x01"

enum {
	FLUSH_BYTES = 60 << 10,
	/// The library is ended after this much CPU time without a result.
	PATIENCE_S = 20,
};

static void renew_patience(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = PATIENCE_S}, NULL);
}

static void flush(struct decoder *decoder)
{
	// The reader has gone if this fails.
	if (!fd_write_all(decoder->out_fd, decoder->out.bytes, decoder->out.size))
		raise(SIGKILL);
	decoder->out.size = decoder->last_record = 0;
	renew_patience();
}

void decoder_put(struct decoder *decoder, enum stream_kind kind, const uint64_t *numbers,
		 size_t count, const char *text)
{
	if (decoder->out.size >= FLUSH_BYTES)
		flush(decoder);
	decoder->last_record = decoder->out.size;
	size_t text_bytes = strlen(text) + 1;
	uint32_t size_bytes;
	uint8_t *start = buffer_reserve(
		&decoder->out, sizeof(size_bytes) + (2 + count) * VARINT_MAX_BYTES + text_bytes);
	uint8_t *next = varint_encode(varint_encode(start + sizeof(size_bytes), kind), count);
	for (size_t i = 0; i < count; i++)
		next = varint_encode(next, numbers[i]);
	next = mempcpy(next, text, text_bytes);
	size_bytes = next - start - sizeof(size_bytes);
	memcpy(start, &size_bytes, sizeof(size_bytes));
	decoder->out.size += next - start;
}

PRINTF_LIKE(6, 0)
static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
			       OTF2_ErrorCode result, const char *format, va_list arguments)
{
	(void)file;
	(void)line;
	(void)function;
	struct decoder *decoder = context;
	if (result > OTF2_SUCCESS && !decoder->complaint) {
		AUTO(memory_release)
		char *detail = format ? string_vformat(format, arguments) : string_copy("");
		decoder->complaint =
			string_format("%s: %s", OTF2_Error_GetDescription(result), detail);
	}
	return result;
}

/// The caller frees it.
static char *take_complaint(struct decoder *decoder)
{
	return decoder->complaint ? TAKE(decoder->complaint) : string_copy("it is corrupt");
}

enum file_state {
	FILE_WHOLE,
	FILE_MISSING,
	FILE_CUT,
};

/// Anything but a regular file counts as missing, as opening it could block.
static enum file_state state_of_file(const char *path)
{
	struct stat info;
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
		return FILE_MISSING;
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char ending[sizeof(FILE_ENDING) - 1];
	bool is_whole = pread(fd, ending, sizeof(ending), info.st_size - (off_t)sizeof(ending)) ==
				sizeof(ending) &&
			memcmp(ending, FILE_ENDING, sizeof(ending)) == 0;
	return fd < 0 ? FILE_MISSING : is_whole ? FILE_WHOLE : FILE_CUT;
}

struct archive {
	struct decoder decoder;
	/// The anchor's path without its extension.
	char *stem;
	OTF2_Reader *reader;
	OTF2_EvtReaderCallbacks *callbacks;
};

static char *location_path(const struct archive *archive, const struct decoded_location *location,
			   const char *extension)
{
	return string_format("%s/%" PRIu64 ".%s", archive->stem, location->id, extension);
}

/// Returns why it failed, or NULL.
static char *read_definitions(struct archive *archive)
{
	struct decoder *decoder = &archive->decoder;
	AUTO(memory_release) char *path = string_format("%s.def", archive->stem);
	enum file_state state = state_of_file(path);
	if (state != FILE_WHOLE)
		return string_format("its definitions, %s, are %s", path,
				     state == FILE_MISSING ? "missing" : "cut short");
	AUTO(memory_release) char *creator = NULL;
	OTF2_Reader_GetCreator(archive->reader, &creator);
	decoder_put(decoder, STREAM_CREATOR, NULL, 0, creator ? creator : "");

	OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(archive->reader);
	OTF2_GlobalDefReaderCallbacks *callbacks = decoder_definition_callbacks();
	uint64_t count;
	bool is_read = definitions &&
		       !OTF2_Reader_RegisterGlobalDefCallbacks(archive->reader, definitions,
							       callbacks, decoder) &&
		       !OTF2_Reader_ReadAllGlobalDefinitions(archive->reader, definitions, &count);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	AUTO(memory_release) char *complaint = take_complaint(decoder);
	return is_read ? NULL : string_format("%s: %s", path, complaint);
}

/// These map a location's own ids and clock to the archive's. An archive need not have them.
static bool read_local_definitions(struct archive *archive, const struct decoded_location *location)
{
	AUTO(memory_release) char *path = location_path(archive, location, "def");
	enum file_state state = state_of_file(path);
	if (state != FILE_WHOLE)
		return state == FILE_MISSING;
	OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(archive->reader, location->id);
	uint64_t count;
	return definitions &&
	       !OTF2_Reader_ReadAllLocalDefinitions(archive->reader, definitions, &count) &&
	       !OTF2_Reader_CloseDefReader(archive->reader, definitions);
}

/// Returns false if the library has failed, or was stopped.
static bool run_events(struct archive *archive, const struct decoded_location *location,
		       uint64_t *count_out)
{
	OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(archive->reader, location->id);
	if (!events)
		return false;
	bool is_read = !OTF2_Reader_RegisterEvtCallbacks(archive->reader, events,
							 archive->callbacks, &archive->decoder) &&
		       !OTF2_Reader_ReadAllLocalEvents(archive->reader, events, count_out);
	OTF2_Reader_CloseEvtReader(archive->reader, events);
	return is_read;
}

/// Writers do not agree on what the clock's offset is, so the first event is taken for time 0.
static void find_origin(struct archive *archive)
{
	struct decoder *decoder = &archive->decoder;
	decoder->is_probing = true;
	decoder->earliest_time = UINT64_MAX;
	VEC_FOREACH(location, &decoder->locations) {
		renew_patience();
		location->is_unusable = !read_local_definitions(archive, location);
		AUTO(memory_release) char *path = location_path(archive, location, "evt");
		uint64_t count;
		if (!location->is_unusable && state_of_file(path) != FILE_MISSING)
			run_events(archive, location, &count);
	}
	decoder->is_probing = false;
	DECODER_PUT(decoder, STREAM_ORIGIN, "", decoder->earliest_time);
}

/// Returns what cut them short, or NULL.
static char *read_events(struct archive *archive, const struct decoded_location *location,
			 uint64_t *count_out)
{
	struct decoder *decoder = &archive->decoder;
	AUTO(memory_release) char *path = location_path(archive, location, "evt");
	enum file_state state = state_of_file(path);
	if (state == FILE_MISSING)
		return location->event_count > 0 ? string_format("%s is missing", path) : NULL;
	if (location->is_unusable)
		return string_format("the definitions that go with %s are damaged", path);
	free(TAKE(decoder->complaint));
	decoder->is_cut = state == FILE_CUT;
	if (run_events(archive, location, count_out) && !decoder->is_cut)
		return *count_out >= location->event_count
			       ? NULL
			       : string_format("%s ends after %" PRIu64 " of its %" PRIu64
					       " events",
					       path, *count_out, location->event_count);
	if (decoder->passed_events > 0)
		decoder->out.size = decoder->last_record;
	AUTO(memory_release) char *complaint = take_complaint(decoder);
	return string_format("%s is %s after about %" PRIu64 " of its %" PRIu64 " events%s%s", path,
			     decoder->is_cut ? "cut" : "corrupt", decoder->passed_events,
			     location->event_count, decoder->is_cut ? "" : ": ",
			     decoder->is_cut ? "" : complaint);
}

static void decode_location(struct archive *archive, const struct decoded_location *location)
{
	struct decoder *decoder = &archive->decoder;
	DECODER_PUT(decoder, STREAM_BEGIN_LOCATION, "", location->id);
	flush(decoder);
	decoder->last_time = decoder->passed_events = 0;
	uint64_t count = 0;
	AUTO(memory_release) char *damage = read_events(archive, location, &count);
	DECODER_PUT(decoder, STREAM_END_LOCATION, damage ? damage : "",
		    damage || count < decoder->passed_events ? 0 : count - decoder->passed_events);
}

/// Returns why it failed, or NULL.
static char *decode(struct archive *archive, const char *anchor_path)
{
	archive->reader = OTF2_Reader_Open(anchor_path);
	if (!archive->reader || OTF2_Reader_SetSerialCollectiveCallbacks(archive->reader))
		return take_complaint(&archive->decoder);
	char *failure = read_definitions(archive);
	if (failure)
		return failure;
	VEC_FOREACH(location, &archive->decoder.locations)
		OTF2_Reader_SelectLocation(archive->reader, location->id);
	OTF2_Reader_OpenDefFiles(archive->reader);
	OTF2_Reader_OpenEvtFiles(archive->reader);
	archive->callbacks = decoder_event_callbacks();
	find_origin(archive);
	VEC_FOREACH(location, &archive->decoder.locations)
		decode_location(archive, location);
	return NULL;
}

void archive_decode(const char *anchor_path, int out_fd)
{
	// New memory is then zero, which past the end of a cut file the library takes for an end.
	mallopt(M_PERTURB, UINT8_MAX);
	signal(SIGPROF, SIG_DFL);
	renew_patience();
	// It lasts as long as the process.
	static struct archive archive;
	archive.decoder.out_fd = out_fd;
	archive.stem = string_copy_prefix(anchor_path, strlen(anchor_path) - strlen(".otf2"));
	OTF2_Error_RegisterCallback(on_error, &archive.decoder);
	AUTO(memory_release) char *failure = decode(&archive, anchor_path);
	decoder_put(&archive.decoder, STREAM_END, NULL, 0, failure ? failure : "");
	flush(&archive.decoder);
}
