#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/otf2/state.h"
#include "profile/communicators.h"
#include "profile/facts.h"
#include "profile/ranks.h"

#define ANCHOR_ENDING ".otf2"
#define DEFAULT_NAME "traces"

/// After a failed write, OTF2 3.0 frees a file's buffer twice if the file is closed. So an archive
/// that has failed is left open, and kept here for the little that remains of the process.
static OTF2_Archive *volatile abandoned_archive;

static void keep_failure(struct archive_writer *writer, OTF2_ErrorCode result, const char *detail)
{
	if (!writer->failure)
		writer->failure =
			error_new("cannot write %s: %s%s%s", writer->anchor,
				  OTF2_Error_GetDescription(result), *detail ? ": " : "", detail);
}

void archive_note_result(struct archive_writer *writer, OTF2_ErrorCode result)
{
	keep_failure(writer, result, "");
}

/// Some failures, such as those of a last flush, reach only this function.
PRINTF_LIKE(6, 0)
static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
			       OTF2_ErrorCode result, const char *format, va_list arguments)
{
	(void)file;
	(void)line;
	(void)function;
	AUTO(memory_release)
	char *detail = format ? string_vformat(format, arguments) : string_copy("");
	if (result > OTF2_SUCCESS)
		keep_failure(context, result, detail);
	return result;
}

static OTF2_FlushType flush_unless_failed(void *context, OTF2_FileType type,
					  OTF2_LocationRef location, void *caller, bool is_final)
{
	(void)type;
	(void)location;
	(void)caller;
	(void)is_final;
	return ((struct archive_writer *)context)->failure ? OTF2_NO_FLUSH : OTF2_FLUSH;
}

/// A buffer gets one chunk. Refusing a second makes the library flush, and free the first.
static void *allocate_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
			    void **chunk, uint64_t size_bytes)
{
	(void)context;
	(void)type;
	(void)location;
	return *chunk ? NULL : (*chunk = memory_resize(NULL, size_bytes, 1));
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
		       bool is_final)
{
	(void)context;
	(void)type;
	(void)location;
	(void)is_final;
	free(TAKE(*chunk));
}

/// Whether the path is free, or a folder with nothing but an archive's files of locations.
static bool may_replace_folder(const char *path)
{
	DIR *listing = opendir(path);
	if (!listing)
		return errno == ENOENT;
	bool is_archive = true;
	for (const struct dirent *entry; is_archive && (entry = readdir(listing));) {
		const char *ending = entry->d_name + strspn(entry->d_name, "0123456789");
		is_archive = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
			     (ending > entry->d_name &&
			      (strcmp(ending, ".evt") == 0 || strcmp(ending, ".def") == 0));
	}
	closedir(listing);
	return is_archive;
}

/// An archive is three things side by side. Returns the one whose place is taken by something
/// else, for the caller to free, or NULL.
static char *find_obstacle(const char *stem)
{
	AUTO(memory_release) char *anchor = string_format("%s" ANCHOR_ENDING, stem);
	AUTO(memory_release) char *definitions = string_format("%s.def", stem);
	struct stat info;
	bool has_anchor = stat(anchor, &info) == 0;
	if (has_anchor && !S_ISREG(info.st_mode))
		return TAKE(anchor);
	if (stat(definitions, &info) == 0 && !(has_anchor && S_ISREG(info.st_mode)))
		return TAKE(definitions);
	return may_replace_folder(stem) ? NULL : string_copy(stem);
}

/// The path of the anchor file without its ending. The caller frees it.
static char *choose_stem(const char *output)
{
	const char *base = path_base_name(output);
	if (*base != '.' && text_ends_with(base, ANCHOR_ENDING)) {
		// For app.otf2, the folder's place is likely to be taken by the program itself.
		AUTO(memory_release)
		char *stem = string_copy_prefix(output, strlen(output) - strlen(ANCHOR_ENDING));
		AUTO(memory_release) char *obstacle = find_obstacle(stem);
		struct stat info;
		if (!obstacle || (stat(output, &info) == 0 && !S_ISDIR(info.st_mode)))
			return TAKE(stem);
	}
	return string_format("%s%s" DEFAULT_NAME, output, *base ? "/" : "");
}

static struct error *choose_place(struct archive_writer *writer, const char *output)
{
	AUTO(memory_release) char *stem = choose_stem(output);
	AUTO(memory_release) char *folder = path_folder(stem);
	writer->name = string_copy(path_base_name(stem));
	writer->anchor = string_format("%s" ANCHOR_ENDING, stem);
	struct error *err = draft_folder_open(&writer->draft, folder);
	AUTO(memory_release) char *obstacle = err ? NULL : find_obstacle(stem);
	if (!obstacle)
		return err;
	return error_hint(
		error_new("%s is in the way, and is not part of an OTF2 archive", obstacle),
		"move it, or choose another name with -o");
}

static void index_profile(struct archive_writer *writer)
{
	const struct profile *profile = writer->profile;
	writer->location_of_thread = indices_new(profile->threads.count);
	writer->communicator_ids = communicator_identities(profile);
	writer->is_mpi = memory_new(profile->functions.count, sizeof(bool));
	for (uint32_t i = 0; i < profile->functions.count; i++)
		writer->is_mpi[i] = function_is_mpi(profile, (struct function_id){i});
	writer->counter_ids = indices_new(profile->metrics.count);
	writer->is_untrusted = memory_new(profile->metrics.count, sizeof(bool));
	for (size_t i = 0; i < profile->metrics.count; i++) {
		AUTO(memory_release)
		char *fact =
			string_format(FACT_MISSING_COUNTER "%s", profile->metrics.items[i].name);
		writer->is_untrusted[i] = profile_find_fact(profile, FACT_OF_RUN, 0, fact);
	}
}

struct error *archive_writer_open(const char *output, const struct profile *profile,
				  struct archive_writer **out)
{
	static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = flush_unless_failed};
	static const OTF2_MemoryCallbacks memory = {allocate_chunk, free_chunk};
	AUTO(archive_writer_release) struct archive_writer *writer = memory_new(1, sizeof(*writer));
	writer->profile = profile;
	index_profile(writer);
	archive_add_speakers(writer);
	struct error *err = choose_place(writer, output);
	if (err)
		return err;

	OTF2_Error_RegisterCallback(on_error, writer);
	writer->archive = OTF2_Archive_Open(writer->draft.path, writer->name, OTF2_FILEMODE_WRITE,
					    OTF2_CHUNK_SIZE_MIN, OTF2_UNDEFINED_UINT64,
					    OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	archive_check(writer, OTF2_Archive_SetFlushCallbacks(writer->archive, &flushing, writer));
	archive_check(writer, OTF2_Archive_SetMemoryCallbacks(writer->archive, &memory, NULL));
	archive_check(writer, OTF2_Archive_SetSerialCollectiveCallbacks(writer->archive));
	archive_check(writer, OTF2_Archive_SetCreator(writer->archive, "hotseat"));
	archive_check(writer, OTF2_Archive_OpenEvtFiles(writer->archive));
	if (writer->failure)
		return TAKE(writer->failure);
	*out = TAKE(writer);
	return NULL;
}

static uint32_t rank_limit(const char *members)
{
	AUTO(vec_release) rank_list ranks = rank_list_parse(members);
	uint32_t limit = 0;
	VEC_FOREACH(rank, &ranks)
		limit = MAX(limit, *rank + 1);
	return limit;
}

/// Every rank that anything refers to needs a location.
static uint32_t count_ranks(const struct archive_writer *writer)
{
	uint32_t count = 0;
	VEC_FOREACH(process, &writer->processes)
		if (process->rank != NO_INDEX)
			count = MAX(count, process->rank + 1);
	VEC_FOREACH(communicator, &writer->profile->communicators) {
		uint32_t local = rank_limit(communicator->members);
		uint32_t remote = rank_limit(communicator->remote_members);
		count = MAX(count, MAX(local, remote));
	}
	return count;
}

struct error *archive_writer_finish(struct archive_writer *writer, struct archive_counts *out)
{
	archive_writer_end_threads(writer);
	// Readers refuse an archive without any location.
	uint32_t rank_count =
		writer->locations.count ? count_ranks(writer) : MAX(1, count_ranks(writer));
	archive_add_silent_ranks(writer, rank_count);
	if (!writer->failure)
		archive_check(writer, OTF2_Archive_CloseEvtFiles(writer->archive));
	if (!writer->failure)
		archive_write_definitions(writer, rank_count);
	if (!writer->failure)
		archive_check(writer, OTF2_Archive_Close(TAKE(writer->archive)));
	if (writer->failure)
		return TAKE(writer->failure);

	*out = writer->counts;
	AUTO(memory_release) char *definitions = string_format("%s.def", writer->name);
	const char *const names[] = {writer->name, definitions, path_base_name(writer->anchor)};
	return draft_folder_commit(&writer->draft, names, ARRAY_LENGTH(names));
}

const char *archive_writer_anchor(const struct archive_writer *writer)
{
	return writer->anchor;
}

void archive_writer_free(struct archive_writer *writer)
{
	if (writer->archive) {
		// With a failure on record, ending the threads only frees what is ours.
		archive_note_result(writer, OTF2_ERROR_INVALID);
		archive_writer_end_threads(writer);
		abandoned_archive = writer->archive;
	}
	OTF2_Error_RegisterCallback(NULL, NULL);
	draft_folder_release(&writer->draft);
	error_free(writer->failure);
	VEC_FOREACH(team, &writer->teams)
		vec_release(&team->members);
	vec_release(&writer->teams);
	vec_release(&writer->locations);
	vec_release(&writer->open_locations);
	vec_release(&writer->processes);
	vec_release(&writer->counters);
	index_map_release(&writer->process_by_key);
	index_map_release(&writer->team_by_key);
	index_map_release(&writer->collective_by_request);
	POOL_RELEASE(&writer->collectives);
	free(writer->location_of_thread);
	free(writer->is_mpi);
	free(writer->communicator_ids);
	free(writer->counter_ids);
	free(writer->is_untrusted);
	free(writer->name);
	free(writer->anchor);
	free(writer);
}
