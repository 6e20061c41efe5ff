/// Reads a trace, and takes it through the analysis, every report and the export.
#include <assert.h>

#include "analysis/analysis.h"
#include "formats/chrome.h"
#include "mutation.h"
#include "profile/communicators.h"
#include "profile/definitions.h"
#include "profile/event_codec.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	/// A few compressed bytes can stand for millions of events.
	MAX_BATCHES = 64
};

static void define(struct profile *profile)
{
	profile->kind = "trace";
	string_list_add(&profile->command, "app");
	profile_add_metric(profile, (struct metric){METRIC_WALL_TIME, "ns", BASIS_EXACT});
	struct module_id module = profile_intern_module(profile, (struct module){"/app", "ab"});
	profile_intern_function(profile, (struct function){module, "f", "f", "/a.c", 1, 0});
	profile_intern_function(profile,
				(struct function){module, "g", "n::g(int (*)())", "", 0, 0});
	profile_add_thread(profile, (struct thread){1, 1, "a", "app"});
	profile_add_thread(profile, (struct thread){1, 2, "b", "app"});
	profile_add_communicator(profile,
				 (struct communicator){.name = "all", .members = "0-4:2,1"});
}

static void add_definitions(struct chunk_builder *file)
{
	const struct fact facts[] = {
		{.name = FACT_ELAPSED_NS, .number = 1e6},
		{.name = FACT_CALL_COST_NS, .number = 40},
		{.name = FACT_SIGNAL, .number = 9},
		{.name = FACT_WARNINGS, .text = "a\nb"},
		{FACT_OF_FUNCTION, 0, FACT_PREDICTED_SHARE, .number = 0.5},
		{FACT_OF_FUNCTION, 1, FACT_PREDICTED_SHARE, .number = 0.1},
		{FACT_OF_FUNCTION, 1, FACT_SKIPPED, .text = "why"},
		{FACT_OF_THREAD, 1, FACT_UNRELIABLE, .text = "why"},
	};
	AUTO(profile_release) struct profile profile = {0};
	struct definitions_written written = {0};
	define(&profile);
	// One chunk each keeps the columns short, and so uncompressed and open to change.
	for (size_t i = 0; i < ARRAY_LENGTH(facts); i++) {
		profile_set_fact(&profile, facts[i]);
		definitions_encode(&profile, &written, file);
	}
}

static void add_events(struct chunk_builder *file, uint32_t thread, size_t repeats)
{
	const uint32_t codes[] = {EVENT_ENTER,	EVENT_ENTER + 1, EVENT_MARK,   EVENT_OWN_TIME,
				  EVENT_LEAVE,	EVENT_ENTER,	 EVENT_UNWIND, EVENT_DETAIL,
				  EVENT_DETAIL, EVENT_DETAIL,	 EVENT_DETAIL, EVENT_DETAIL};
	const struct event_detail details[] = {
		{DETAIL_SEND, .message = {.peer = 3, .bytes = 8, .request = 1}},
		{DETAIL_COMPLETE, .request = 1},
		{DETAIL_COLLECTIVE, .collective = {.kind = COLLECTIVE_BCAST, .root = 1}},
		{DETAIL_COUNTER, .counter = {.value = 7}},
		{DETAIL_TEAM_BEGIN, .team = {1, 0, 2}},
	};
	AUTO(event_encoder_release) struct event_encoder encoder = {0};
	uint64_t times_ns[ARRAY_LENGTH(codes)];
	uint64_t time_ns = 0;
	for (size_t repeat = 0; repeat < repeats; repeat++) {
		for (size_t i = 0; i < ARRAY_LENGTH(codes); i++)
			times_ns[i] = time_ns += 100 * i;
		event_encoder_add(&encoder, &(struct event_batch){{thread},
								  ARRAY_LENGTH(codes),
								  codes,
								  times_ns,
								  ARRAY_LENGTH(details),
								  details});
	}
	event_encoder_drain(&encoder, file);
}

static const struct buffer *valid_file(void)
{
	static struct chunk_builder file;
	if (file.out.size)
		return &file.out;
	begin_file(&file);
	add_definitions(&file);
	add_events(&file, 0, 2);
	add_events(&file, 1, 10);
	end_file(&file);
	return &file.out;
}

static void read_into(const struct buffer *file, struct profile *whole, struct analysis *analysis,
		      FILE *sink)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err =
		profile_reader_adopt(fmemopen(file->bytes, file->size, "rb"), "input", &reader);
	if (err)
		return;
	const struct profile *part = profile_reader_profile(reader);
	AUTO(profile_merge_release) struct profile_merge merge = {.whole = whole, .part = part};
	AUTO(chrome_writer_release) struct chrome_writer *chrome = chrome_writer_new(part, sink);
	struct event_batch batch;
	for (size_t i = 0; i < MAX_BATCHES && profile_reader_next(reader, &batch); i++) {
		chrome_writer_add(chrome, &batch);
		profile_merge_batch(&merge, &batch);
		analysis_add(analysis, &batch);
	}
	chrome_writer_finish(chrome);
	profile_merge_finish(&merge);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer file = {0};
	buffer_append(&file, valid_file()->bytes, valid_file()->size);
	apply_changes(&file, cursor_over(data, size));
	mend_checksums(&file);

	FILE *sink = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	AUTO(profile_release) struct profile profile = {0};
	AUTO(analysis_release) struct analysis *analysis = analysis_new(true);
	read_into(&file, &profile, analysis, sink);
	if (size % 2)
		read_into(valid_file(), &profile, analysis, sink);
	AUTO(summary_release) struct summary summary = analysis_finish(analysis, &profile);
	VEC_FOREACH(stats, &summary.functions)
		assert(stats->self_ns <= stats->total_ns && stats->total_ns <= summary.traced_ns);

	AUTO(buffer_release) struct buffer text = {0};
	report_text(&profile, &summary, &(struct report_options){.tree = true, .threads = true},
		    &text);
	assert(!strchr(buffer_text(&text), '\033'));
	report_json(&profile, &summary, &(struct report_options){.order = ORDER_MEAN, .tree = true},
		    sink);
	fclose(sink);
	return 0;
}
