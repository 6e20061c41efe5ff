#include "cli/export_timeline.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/message.h"
#include "formats/chrome.h"
#include "formats/import/input.h"
#include "formats/otf2/archive.h"
#include "report/mpi/job_caveats.h"

// A job's clocks can be aligned only once all its files are read, so they are read a second time.

/// Viewers hold a trace in a browser's memory, and give up at about this many calls.
enum {
	VIEWER_CALL_LIMIT = 5 * 1000 * 1000
};

/// Where events go.
struct event_sink {
	void *writer;
	/// Returns false if it takes no more.
	bool (*add)(void *writer, const struct event_batch *batch);
	/// May be NULL.
	void (*end_file)(void *writer);
};

struct timeline {
	const struct export_request *request;
	struct profile_input input;
	struct alignment_summary alignment;
	struct replay_result replay;
	/// Of the second reading, in which the ids come out as they did in the first.
	struct profile again;
	VEC(uint64_t) times_ns;
	uint64_t counter_readings;
	uint64_t collectives;
};

static void timeline_release(struct timeline *timeline)
{
	profile_input_release(&timeline->input);
	profile_release(&timeline->again);
	vec_release(&timeline->replay.matrix);
	vec_release(&timeline->times_ns);
}

static bool is_stream(const char *path)
{
	struct stat info;
	return strcmp(path, STANDARD_INPUT) == 0 ||
	       (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}

static struct error *check_is_trace(const struct profile *profile, const char *path)
{
	if (strcmp(profile->kind, KIND_TRACE) == 0)
		return NULL;
	return error_hint(
		error_new("%s is a %s, which has no timeline", path, profile_noun(profile)),
		"choose --format svg, folded, pprof or callgrind, or run `hotseat trace`");
}

static struct error *read_first_time(struct timeline *timeline)
{
	struct profile_input *input = &timeline->input;
	input->needs.call_log = true;
	struct error *err = profile_input_read(input, &timeline->request->input, 1);
	if (!err)
		err = check_is_trace(&input->stacks.profile, timeline->request->input);
	if (!err && input->is_job) {
		AUTO(progress_end) struct progress progress = profile_input_announce_replay(input);
		err = replay_align(&input->job, &input->stacks.profile, &timeline->alignment);
	}
	if (!err)
		profile_input_tell_of_others(input, timeline->request->input);
	return err;
}

static void count_details(struct timeline *timeline, const struct event_batch *batch)
{
	for (size_t i = 0; i < batch->detail_count; i++) {
		timeline->counter_readings += batch->details[i].kind == DETAIL_COUNTER;
		timeline->collectives += batch->details[i].kind == DETAIL_COLLECTIVE;
	}
}

static void align_batch(struct timeline *timeline, struct event_batch *batch)
{
	const struct job *job = &timeline->input.job;
	// A launcher's own threads read the clock that the ranks in its file do.
	uint32_t rank = job->thread_ranks.items[batch->thread.index];
	if (rank == NO_INDEX)
		rank = job->ranks.items[0].rank;
	VEC_RESERVE(&timeline->times_ns, batch->count);
	for (size_t i = 0; i < batch->count; i++)
		timeline->times_ns.items[i] =
			alignment_time(job->alignment, rank, batch->times_ns[i]);
	batch->times_ns = timeline->times_ns.items;
}

static bool fits_within(const struct profile *part, const struct profile *whole)
{
	return part->threads.count <= whole->threads.count &&
	       part->functions.count <= whole->functions.count &&
	       part->metrics.count <= whole->metrics.count &&
	       part->communicators.count <= whole->communicators.count;
}

static struct error *error_changed(const char *path)
{
	return error_hint(error_new("%s changed while it was being exported", path),
			  "wait for the run to end, or export a copy");
}

/// Sets *stopped if the sink or a signal ends it early.
static struct error *pass_file(struct timeline *timeline, const struct input_file *file,
			       struct event_sink sink, struct progress *progress, bool *stopped)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_input_open(file->path, &reader);
	if (err)
		return err;
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &timeline->again,
				      .part = profile_reader_profile(reader)};
	for (struct event_batch batch; profile_reader_next(reader, &batch);) {
		profile_merge_batch(&merge, &batch);
		if (!fits_within(merge.whole, &timeline->input.stacks.profile))
			return error_changed(file->path);
		if (timeline->input.is_job)
			align_batch(timeline, &batch);
		count_details(timeline, &batch);
		*stopped = !sink.add(sink.writer, &batch);
		if (*stopped)
			return NULL;
		profile_input_show_progress(progress, file->path, reader);
	}
	profile_merge_finish(&merge);
	if (sink.end_file)
		sink.end_file(sink.writer);
	return profile_reader_offset(reader) == file->read_bytes ? NULL : error_changed(file->path);
}

static struct error *pass_events(struct timeline *timeline, struct event_sink sink)
{
	AUTO(progress_end) struct progress progress = progress_begin();
	bool stopped = false;
	struct error *err = NULL;
	for (size_t i = 0; !err && !stopped && i < timeline->input.files.count; i++)
		err = pass_file(timeline, &timeline->input.files.items[i], sink, &progress,
				&stopped);
	return err;
}

static void tell_of_job(const struct timeline *timeline)
{
	if (!timeline->input.is_job)
		return;
	AUTO(memory_release) char *alignment = describe_alignment(&timeline->alignment);
	if (alignment)
		message_note("%s", alignment);
	AUTO(string_list_release)
	string_list warnings = job_replay_warnings(&timeline->input.job, &timeline->replay.counts);
	VEC_FOREACH(warning, &warnings)
		message_warn(error_new("%s", *warning));
}

struct chrome_export {
	struct chrome_writer *writer;
	FILE *out;
	const struct call_log *log;
};

static bool add_to_chrome(void *context, const struct event_batch *batch)
{
	struct chrome_export *export = context;
	chrome_writer_add(export->writer, batch);
	return !ferror(export->out);
}

static void add_arrow(void *context, const struct matched_message *message)
{
	struct chrome_export *export = context;
	if (ferror(export->out))
		return;
	chrome_writer_add_arrow(
		export->writer,
		&(struct chrome_arrow){
			.sender = export->log->threads.items[message->sender].thread,
			.receiver = export->log->threads.items[message->receiver].thread,
			.send_ns = message->send_ns,
			.receive_ns = message->receive_ns,
			.tag = message->tag,
			.bytes = message->bytes,
		});
}

static struct error *write_chrome_from_files(struct timeline *timeline,
					     struct chrome_export *export)
{
	struct profile_input *input = &timeline->input;
	struct error *err = pass_events(timeline, (struct event_sink){export, add_to_chrome, NULL});
	if (err || !input->is_job)
		return err;
	const struct replay_listener listener = {export, .message = add_arrow};
	return replay_run(&input->job, &input->stacks.profile, &listener, &timeline->replay);
}

static void write_chrome_from_stream(struct timeline *timeline, struct profile_reader *reader,
				     struct chrome_export *export)
{
	AUTO(progress_end) struct progress progress = progress_begin();
	struct event_batch batch;
	while (profile_reader_next(reader, &batch) && add_to_chrome(export, &batch)) {
		count_details(timeline, &batch);
		profile_input_show_progress(&progress, timeline->request->input, reader);
	}
}

static void tell_chrome_result(const struct timeline *timeline, const struct profile *profile,
			       struct chrome_counts counts)
{
	const struct export_request *request = timeline->request;
	AUTO(memory_release)
	char *arrows = counts.arrows
			       ? string_format(" and %s message%s", text_count(counts.arrows).text,
					       text_plural(counts.arrows))
			       : string_copy("");
	if (export_goes_to_file(request))
		message_note(
			"wrote %s call%s%s to %s; predictions, samples and source lines stay in "
			"the profile",
			text_count(counts.calls).text, text_plural(counts.calls), arrows,
			request->output);
	export_tell_trace_losses(&timeline->input, profile, counts.open_calls);
	tell_of_job(timeline);
	if (timeline->collectives > 0)
		message_note(
			"collectives are plain calls here; --format otf2 has their roots and bytes");
	if (!timeline->input.is_job && profile->communicators.count > 0)
		message_note("messages have arrows only in the export of a job's folder");
	export_warn_of_count(timeline->counter_readings, "counter reading",
			     "left out; --format otf2 has them");
	export_warn_of_count(counts.renumbered_threads, "thread",
			     "given a new id, the old one being taken");
	if (counts.calls > VIEWER_CALL_LIMIT)
		message_warn(
			error_hint(error_new("a browser may not have the memory for so many calls"),
				   "trace again without the functions that have the most"));
}

int export_chrome(const struct export_request *request)
{
	AUTO(timeline_release) struct timeline timeline = {.request = request};
	AUTO(profile_reader_release) struct profile_reader *stream = NULL;
	struct error *err = is_stream(request->input) ? profile_input_open(request->input, &stream)
						      : read_first_time(&timeline);
	const struct profile *profile =
		stream ? profile_reader_profile(stream) : &timeline.input.stacks.profile;
	if (!err && stream)
		err = check_is_trace(profile, request->input);
	AUTO(draft_file_release) struct draft_file file = {0};
	struct chrome_export export = {.log = &timeline.input.job.log};
	if (!err)
		err = export_begin_stream(request, &timeline.input, &file, &export.out);
	if (err)
		return message_fail(STATUS_FAILED, err);

	AUTO(chrome_writer_release)
	struct chrome_writer *writer = chrome_writer_new(profile, export.out);
	export.writer = writer;
	if (stream)
		write_chrome_from_stream(&timeline, stream, &export);
	else
		err = write_chrome_from_files(&timeline, &export);
	if (err)
		return message_fail(STATUS_FAILED, err);
	struct chrome_counts counts = chrome_writer_finish(writer);
	if (export_end_stream(request, &file) != STATUS_OK)
		return STATUS_FAILED;
	tell_chrome_result(&timeline, profile, counts);
	return STATUS_OK;
}

#ifdef HOTSEAT_HAS_OTF2

static bool add_to_archive(void *writer, const struct event_batch *batch)
{
	return archive_writer_add(writer, batch);
}

static void end_archive_file(void *writer)
{
	archive_writer_end_threads(writer);
}

static void tell_archive_result(const struct timeline *timeline, const char *anchor,
				struct archive_counts counts)
{
	message_note("wrote %s call%s and %s message%s to %s; predictions and samples stay in the "
		     "profile",
		     text_count(counts.calls).text, text_plural(counts.calls),
		     text_count(counts.messages).text, text_plural(counts.messages), anchor);
	export_tell_trace_losses(&timeline->input, &timeline->input.stacks.profile,
				 counts.open_calls);
	tell_of_job(timeline);
	export_warn_of_count(counts.odd_endings, "call",
			     "left by an exception, a jump or an estimate, shown as returning");
	export_warn_of_count(counts.plain_collectives, "collective",
			     "of a kind that OTF2 lacks, shown as plain calls");
	export_warn_of_count(counts.teamless_parts, "part",
			     "of parallel regions shown without a team, as its threads changed");
}

int export_otf2(const struct export_request *request)
{
	AUTO(timeline_release) struct timeline timeline = {.request = request};
	AUTO(archive_writer_release) struct archive_writer *writer = NULL;
	struct archive_counts counts;
	struct error *err = NULL;
	if (is_stream(request->input))
		err = error_hint(
			error_new("--format otf2 reads %s twice, which it cannot", request->input),
			"save it to a file first");
	if (!err)
		err = read_first_time(&timeline);
	if (!err)
		err = export_guard_output(request, &timeline.input);
	if (!err)
		err = archive_writer_open(request->output, &timeline.input.stacks.profile, &writer);
	if (!err)
		err = pass_events(&timeline,
				  (struct event_sink){writer, add_to_archive, end_archive_file});
	if (!err)
		err = archive_writer_finish(writer, &counts);
	if (err)
		return message_fail(STATUS_FAILED, err);
	tell_archive_result(&timeline, archive_writer_anchor(writer), counts);
	return STATUS_OK;
}

#else

int export_otf2(const struct export_request *request)
{
	(void)request;
	return message_fail(
		STATUS_FAILED,
		error_hint(error_new("this hotseat was built without OTF2"),
			   "install libotf2-trace-dev and build again, or choose --format chrome"));
}

#endif
