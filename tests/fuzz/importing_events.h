/// What the fuzz targets of other tools' traces share. The events must be as valid as those of
/// hotseat's own files, and go through the analysis of a trace or a job.
#pragma once

#include "analysis/analysis.h"
#include "analysis/mpi/parallel.h"
#include "importing.h"
#include "profile/communicators.h"
#include "profile/ranks.h"
#include "report/report.h"

struct checked_thread {
	uint64_t time_ns;
	uint64_t depth;
};

static inline void check_batch(const struct profile *profile, const struct event_batch *batch,
			       struct checked_thread *thread)
{
	size_t details = 0;
	assert(batch->count > 0);
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		assert(batch->times_ns[i] >= thread->time_ns && batch->times_ns[i] < MAX_TIME_NS);
		assert(code < EVENT_ENTER + profile->functions.count);
		assert(code > EVENT_ABANDON || thread->depth > 0);
		thread->time_ns = batch->times_ns[i];
		thread->depth += (code >= EVENT_ENTER) - (code <= EVENT_ABANDON);
		details += code == EVENT_DETAIL;
	}
	assert(details == batch->detail_count);
	for (size_t i = 0; i < details; i++) {
		const struct event_detail *detail = &batch->details[i];
		assert(detail->kind < DETAIL_KIND_COUNT);
		if (detail_form(detail->kind) == FORM_MESSAGE)
			assert(detail->message.peer <
			       communicator_peer_count(
				       &profile->communicators
						.items[detail->message.communicator.index]));
	}
}

static inline void analyse_events(struct profile_reader *reader)
{
	const struct profile *part = profile_reader_profile(reader);
	bool is_job = profile_is_of_job(part);
	AUTO(profile_release) struct profile whole = {0};
	AUTO(profile_merge_release) struct profile_merge merge = {.whole = &whole, .part = part};
	AUTO(analysis_release) struct analysis *analysis = analysis_new(true);
	AUTO(job_release) struct job job = {0};
	AUTO(vec_release) VEC(struct checked_thread) threads = {0};
	for (struct event_batch batch; profile_reader_next(reader, &batch);) {
		while (threads.count < part->threads.count)
			VEC_PUSH(&threads, (struct checked_thread){0});
		assert(batch.thread.index < threads.count);
		check_batch(part, &batch, &threads.items[batch.thread.index]);
		profile_merge_batch(&merge, &batch);
		analysis_add(analysis, &batch);
		if (is_job)
			call_log_add(&job.log, &whole, &batch);
	}
	VEC_FOREACH(thread, &threads)
		assert(thread->depth == 0);
	profile_merge_finish(&merge);
	if (is_job) {
		job_add_file(&job, "fuzz", &merge);
		job_finish(&job, &whole);
	}

	AUTO(summary_release) struct summary summary = analysis_finish(analysis, &whole);
	AUTO(parallel_summary_release) struct parallel_summary parallel = {0};
	struct report_options options = {0};
	if (job.ranks.count > 0) {
		AUTO(error_release)
		struct error *err =
			parallel_analyse(&job, &whole, &summary, &(weight_list){0}, &parallel);
		assert(!err);
		options.parallel = &parallel;
	}
	AUTO(buffer_release) struct buffer text = {0};
	report_text(&whole, &summary, &options, &text);
	assert(!strchr(buffer_text(&text), '\033'));
}

static inline void fuzz_trace_format(const struct import_format *format, struct cursor valid,
				     struct cursor data)
{
	AUTO(buffer_release) struct buffer file = {0};
	make_file(valid, data, &file);
	if (file.size > 0 && format->recognise)
		format->recognise(cursor_over(file.bytes, file.size));
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err = import_run(format, input_over(file.bytes, file.size), "fuzz", &reader);
	assert(!err || data.size > 0);
	if (!err)
		analyse_events(reader);
}
