#include "trace/recording.h"

#include <string.h>

#include "base/buffer.h"
#include "profile/facts.h"

/// Keeps a program with thousands of unreadable modules from drowning the report.
enum {
	MAX_WARNINGS = 20
};
enum {
	LEAST_WEIGHTS_TO_COMPACT = 1 << 14
};
/// Among the lone threads, in place of one that both sources have met.
#define THREAD_IS_PAIRED (NO_INDEX - 1)

void recording_add_events(struct recording *recording, const struct event_batch *batch)
{
	analysis_add(recording->analysis, batch);
	if (!recording->write_error)
		recording->write_error = profile_writer_events(recording->writer, batch);
}

void recording_add_detail(struct recording *recording, struct thread_id thread, uint64_t time_ns,
			  const struct event_detail *detail)
{
	const uint32_t code = EVENT_DETAIL;
	recording_add_events(recording, &(struct event_batch){.thread = thread,
							      .count = 1,
							      .codes = &code,
							      .times_ns = &time_ns,
							      .detail_count = 1,
							      .details = detail});
}

void recording_add_weights(struct recording *recording, const weight_list *weights)
{
	if (!recording->write_error)
		recording->write_error =
			profile_writer_weights(recording->writer, weights->items, weights->count);
	VEC_FOREACH(weight, weights)
		VEC_PUSH(&recording->weights, *weight);
	if (recording->weights.count > 2 * recording->compacted_count + LEAST_WEIGHTS_TO_COMPACT) {
		weight_list_compact(&recording->weights);
		recording->compacted_count = recording->weights.count;
	}
}

struct thread_id recording_add_thread(struct recording *recording, struct thread thread,
				      enum thread_source source)
{
	// A thread's id outlives exec, but its name and its program do not.
	struct index_map *others = &recording->lone_threads[!source];
	struct thread_id id = {index_map_get(others, thread.tid)};
	if (id.index < recording->profile->threads.count) {
		const struct thread *known = &recording->profile->threads.items[id.index];
		if (strcmp(known->name, thread.name) == 0 ||
		    strcmp(known->program, thread.program) == 0) {
			index_map_put(others, thread.tid, THREAD_IS_PAIRED);
			return id;
		}
	}
	id = profile_add_thread(recording->profile, thread);
	index_map_put(&recording->lone_threads[source], thread.tid, id.index);
	return id;
}

void recording_flush(struct recording *recording)
{
	if (!recording->write_error)
		recording->write_error = profile_writer_flush(recording->writer);
}

void recording_finish(struct recording *recording)
{
	if (!recording->write_error)
		recording->write_error = profile_writer_finish(recording->writer);
}

void recording_release(struct recording *recording)
{
	error_free(recording->write_error);
	string_table_release(&recording->warnings);
	vec_release(&recording->weights);
	for (size_t i = 0; i < THREAD_SOURCE_COUNT; i++)
		index_map_release(&recording->lone_threads[i]);
}

void recording_warn(struct recording *recording, struct error *warning)
{
	AUTO(error_release) struct error *owned = warning;
	AUTO(memory_release)
	char *line = owned->hint ? string_format("%s; %s", owned->message, owned->hint)
				 : string_copy(owned->message);
	string_table_intern(&recording->warnings, line);

	const string_list *lines = &recording->warnings.strings;
	AUTO(buffer_release) struct buffer text = {0};
	for (size_t i = 0; i < lines->count && i < MAX_WARNINGS; i++)
		buffer_printf(&text, "%s%s", i ? "\n" : "", lines->items[i]);
	if (lines->count > MAX_WARNINGS)
		buffer_printf(&text, "\n%zu more warnings are left out",
			      lines->count - MAX_WARNINGS);
	profile_set_text(recording->profile, FACT_WARNINGS, buffer_text(&text));
}

void recording_warn_of_missing_calls(struct recording *recording, struct error *warning)
{
	profile_set_count(recording->profile, FACT_CALLS_MISSING, 1);
	recording_warn(recording, warning);
}
