/// The records are gone through twice: for all but the samples, and then for those.
#include "formats/perf/data_reader.h"

#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/perf/chains.h"
#include "formats/perf/tally.h"

#define MAX_FILE_BYTES (UINT64_C(1) << 40)

enum {
	/// Of lost samples: a filter dropped them, as it was told to.
	MISC_FILTERED = 1 << 15
};

/// A file of records.
struct part {
	/// NULL for the one that has the header.
	struct input *input;
	/// For a sentence.
	char *name;
	uint64_t offset;
	struct cursor records;
};

struct data_reader {
	struct import *import;
	struct perf_header header;
	VEC(struct part) parts;
	char *damage;
	struct history *history;
	struct perf_modules *modules;
	struct chains *chains;
	struct tally tally;

	/// Counts the records, and stands for the time where they have none.
	uint64_t position;
	bool has_times;
	size_t timed_event_count;
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t sample_count;
	uint64_t lost_records;
	uint64_t lost_samples;
	uint64_t throttles;
	bool has_hardware_trace;

	/// The last value of each counter that samples read.
	struct index_map reading_by_counter;
	VEC(uint64_t) readings;
};

static void data_reader_release(struct data_reader *reader)
{
	chains_release(&reader->chains);
	history_release(&reader->history);
	perf_modules_release(&reader->modules);
	tally_release(&reader->tally);
	perf_header_release(&reader->header);
	VEC_FOREACH(part, &reader->parts) {
		input_release(&part->input);
		free(part->name);
	}
	vec_release(&reader->parts);
	free(reader->damage);
	index_map_release(&reader->reading_by_counter);
	vec_release(&reader->readings);
}

/// perf record --threads writes a folder, in which each of its threads has a file.
static struct error *open_other_parts(struct data_reader *reader)
{
	AUTO(memory_release) char *folder = path_folder(reader->import->path);
	for (unsigned number = 0;; number++) {
		AUTO(memory_release) char *path = string_format("%s/data.%u", folder, number);
		if (!path_is_regular_file(path))
			break;
		VEC_PUSH(&reader->parts, (struct part){.name = string_format(" of %s", path)});
		struct part *part = &VEC_LAST(&reader->parts);
		struct error *err = input_open(path, &part->input);
		if (!err)
			err = input_whole(part->input, MAX_FILE_BYTES, &part->records);
		if (err)
			return err;
	}
	if (reader->parts.count == 1)
		return error_hint(error_new("its samples are in the files data.0, data.1 and so "
					    "on, which are not beside it"),
				  "copy the whole folder that `perf record --threads` wrote");
	return NULL;
}

static struct error *open_parts(struct data_reader *reader)
{
	struct cursor file;
	struct error *err = input_whole(reader->import->input, MAX_FILE_BYTES, &file);
	if (!err)
		err = perf_header_read(file, &reader->header);
	if (err)
		return err;
	const struct perf_header *header = &reader->header;
	VEC_PUSH(&reader->parts,
		 (struct part){.name = string_copy(""),
			       .offset = header->data_offset,
			       .records = cursor_over(file.bytes + header->data_offset,
						      header->data_bytes)});
	return header->has_parts ? open_other_parts(reader) : NULL;
}

static uint64_t time_of_news(struct data_reader *reader, struct fields body)
{
	const struct recorded_events *events = &reader->header.events;
	// In a pipe the events come as records, ahead of all news.
	if (reader->timed_event_count != events->list.count) {
		reader->timed_event_count = events->list.count;
		reader->has_times = recorded_events_have_times(events);
	}
	return reader->has_times ? recorded_news_time(events, body) : reader->position;
}

static bool take_news(struct data_reader *reader, struct perf_record record)
{
	switch (record.type) {
	case PERF_RECORD_SAMPLE:
		return true;
	case PERF_RECORD_LOST:
		fields_u64(&record.body); // id
		reader->lost_records += fields_u64(&record.body);
		return !record.body.has_failed;
	case PERF_RECORD_LOST_SAMPLES:
		reader->lost_samples += record.misc & MISC_FILTERED ? 0 : fields_u64(&record.body);
		return !record.body.has_failed;
	case PERF_RECORD_THROTTLE:
		reader->throttles++;
		return true;
	case RECORD_HARDWARE_TRACE:
		reader->has_hardware_trace = true;
		return true;
	case RECORD_DEFERRED_CHAIN:
		return chains_add_deferred(reader->chains, record.body);
	default:
		if (record.type >= RECORD_ATTRIBUTES)
			return perf_header_add_record(&reader->header, record);
		return history_add(reader->history, record, time_of_news(reader, record.body));
	}
}

/// What a counter has gained since the last sample that read it.
static uint64_t take_gain(struct data_reader *reader, uint64_t counter, uint64_t value)
{
	uint32_t index = index_map_get(&reader->reading_by_counter, counter);
	if (index == NO_INDEX) {
		index = reader->readings.count;
		index_map_put(&reader->reading_by_counter, counter, index);
		VEC_PUSH(&reader->readings, 0);
	}
	uint64_t *last = &reader->readings.items[index];
	uint64_t gain = value > *last ? value - *last : 0;
	*last += gain;
	return gain;
}

/// With {a,b}:S, one event samples for its group. As in perf, each that has gained gets a sample.
static void add_readings(struct data_reader *reader, struct recorded_sample *sample,
			 struct thread_id thread, struct stack_id stack)
{
	const struct recorded_events *events = &reader->header.events;
	// An inherited counter has one id, and a value for each thread.
	bool is_by_thread = events->list.items[sample->event].flags & EVENT_INHERITS;
	while (fields_left(&sample->counters) > 0) {
		struct fields counter = fields_take(&sample->counters, sample->counter_bytes, 1);
		uint64_t value = fields_u64(&counter);
		fields_take(&counter, sample->counter_id_offset - sizeof(value), 1);
		uint64_t id = fields_u64(&counter);
		uint32_t event = index_map_get(&events->by_id, id);
		uint64_t gain = take_gain(
			reader, id ^ index_pair(is_by_thread ? sample->tid : 0, 0), value);
		if (event != NO_INDEX && gain > 0)
			tally_add(&reader->tally, event, thread, stack, gain);
	}
}

static bool take_sample(struct data_reader *reader, struct perf_record record)
{
	if (record.type != PERF_RECORD_SAMPLE)
		return true;
	struct recorded_sample sample;
	if (!recorded_sample_decode(&reader->header.events, record.body, &sample))
		return false;
	reader->sample_count++;
	reader->first_ns = MIN(reader->first_ns, sample.time);
	reader->last_ns = MAX(reader->last_ns, sample.time);
	struct moment moment =
		history_moment(reader->history, &reader->import->profile, sample.pid, sample.tid,
			       reader->has_times ? sample.time : reader->position);
	struct stack_id stack = chains_stack(reader->chains, &sample, record.misc, moment);
	if (fields_left(&sample.counters) > 0)
		add_readings(reader, &sample, moment.thread, stack);
	else
		tally_add(&reader->tally, sample.event, moment.thread, stack, sample.period);
	return true;
}

/// Returns false if the record is not valid.
typedef bool record_taker(struct data_reader *reader, struct perf_record record);

static inline __attribute__((always_inline)) void walk_parts(struct data_reader *reader,
							     record_taker *take)
{
	reader->position = 0;
	VEC_FOREACH(part, &reader->parts) {
		AUTO(record_walk_release)
		struct record_walk walk = {
			.stored = {.in = part->records, .is_swapped = reader->header.is_swapped}};
		for (struct perf_record record;
		     import_goes_on(reader->import) && record_walk_next(&walk, &record);) {
			reader->position++;
			if (!take(reader, record))
				import_skip_record(
					reader->import, "one of type %u before byte %s%s",
					record.type,
					text_count(part->offset + walk.stored.in.offset).text,
					part->name);
			if (take == take_news)
				reader->position += record_walk_pass_samples(&walk);
		}
		if (walk.is_over_limit)
			import_refuse(reader->import, "%s", walk.damage);
		if (walk.damage && !reader->damage)
			reader->damage = string_format(
				"%s at byte %s%s", walk.damage,
				text_count(part->offset + walk.stored.in.offset).text, part->name);
	}
}

static void define_events(struct data_reader *reader)
{
	VEC_FOREACH(event, &reader->header.events.list) {
		bool lacks_periods =
			event->flags & EVENT_HAS_FREQUENCY &&
			!(event->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ));
		tally_add_event(&reader->tally, event->name,
				lacks_periods			 ? UNIT_SAMPLES
				: recorded_event_is_clock(event) ? UNIT_NS
								 : UNIT_COUNT);
	}
}

/// The measured command if a "--" marks it, and otherwise perf's own.
static void describe_run(struct data_reader *reader)
{
	const struct perf_header *header = &reader->header;
	struct profile *profile = &reader->import->profile;
	size_t first = 0;
	for (size_t i = 0; first == 0 && i + 1 < header->command.count; i++)
		if (strcmp(header->command.items[i], "--") == 0)
			first = i + 1;
	for (size_t i = first; i < header->command.count; i++)
		string_list_add(&profile->command, header->command.items[i]);
	profile_set_text(profile, FACT_HOST, header->host);
	profile_set_text(profile, FACT_KERNEL, header->kernel_release);
	profile_set_count(profile, FACT_CPU_COUNT, header->cpu_count);
	if (reader->last_ns > reader->first_ns)
		profile_set_count(profile, FACT_ELAPSED_NS, reader->last_ns - reader->first_ns);
}

static void note_losses(struct data_reader *reader)
{
	struct profile *profile = &reader->import->profile;
	// Since Linux 6.0 perf reads each event's losses at the end, and so writes them twice.
	bool are_repeated = reader->header.events.list.count > 0 &&
			    reader->header.events.list.items[0].read_format & PERF_FORMAT_LOST;
	profile_set_count(profile, FACT_LOST_SAMPLES,
			  are_repeated ? MAX(reader->lost_records, reader->lost_samples)
				       : reader->lost_records + reader->lost_samples);
	profile_set_count(profile, FACT_THROTTLES, reader->throttles);
	if (reader->has_hardware_trace)
		profile_add_warning(profile, "its hardware trace is not decoded; `perf inject "
					     "--itrace` turns that into samples");
}

static void note_stacks(struct data_reader *reader)
{
	const struct chain_counts *counts = chains_counts(reader->chains);
	const struct {
		uint64_t count;
		const char *cause;
	} cuts[] = {
		{counts->too_long, "at the most frames that are recorded; raise the sysctl "
				   "kernel.perf_event_max_stack"},
		{counts->short_copies,
		 "where perf's copy of the stack ends; record with --call-graph dwarf,65528"},
		{counts->no_rules, "in code whose binary is missing, or has no unwind tables"},
		{counts->other_machine, "at the program's side, as only x86-64 is unwound; run "
					"`perf script` where it was recorded"},
		{counts->no_user_part, "at the kernel's entry, as the rest was never written"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cuts); i++)
		if (cuts[i].count > 0)
			import_note(reader->import, "%s stack%s cut %s",
				    text_count(cuts[i].count).text,
				    cuts[i].count == 1 ? " is" : "s are", cuts[i].cause);
	if (counts->without_callers == reader->sample_count)
		tally_note_lack_of_callers(&reader->tally);
	if (counts->by_frame_pointers > 0)
		import_note(reader->import,
			    "callers come from frame pointers, and are missing or wrong around "
			    "code built without them; --call-graph dwarf needs none");
}

static void note_damage(struct data_reader *reader)
{
	const char *ending = reader->header.damage;
	if (ending && reader->damage)
		import_stop(reader->import, "%s: %s", ending, reader->damage);
	else if (ending)
		import_stop(reader->import, "%s, at byte %s", ending,
			    text_count(reader->header.file_bytes).text);
	else if (reader->damage)
		import_stop(reader->import, "%s", reader->damage);
}

/// A pipe is as new as the present.
static struct timespec time_of_writing(const char *path)
{
	struct stat info;
	if (stat(path, &info) == 0 && S_ISREG(info.st_mode))
		return info.st_mtim;
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return now;
}

static struct error *read_perf_data(struct import *import)
{
	AUTO(data_reader_release)
	struct data_reader reader = {.import = import,
				     .history = history_new(),
				     .tally.import = import,
				     .first_ns = UINT64_MAX};
	struct error *err = open_parts(&reader);
	if (err)
		return err;
	reader.modules =
		perf_modules_new(&import->profile, &reader.header, time_of_writing(import->path));
	reader.chains = chains_new(&reader.header, reader.history, reader.modules);
	walk_parts(&reader, take_news);
	err = history_settle(reader.history, reader.modules, chains_will_unwind(&reader.header));
	if (err)
		return err;

	define_events(&reader);
	walk_parts(&reader, take_sample);
	if (reader.sample_count == 0 && reader.has_hardware_trace)
		return error_hint(error_new("it has a hardware trace, and no samples"),
				  "`perf inject --itrace` turns the trace into samples");
	tally_finish(&reader.tally);
	perf_modules_note_shortfalls(reader.modules);
	describe_run(&reader);
	note_losses(&reader);
	note_stacks(&reader);
	note_damage(&reader);
	return NULL;
}

static bool recognise(struct cursor head)
{
	return perf_header_has_magic(head.bytes, head.size);
}

const struct import_format perf_data_format = {
	"perf-data", "perf.data file", KIND_RECORD, recognise, read_perf_data,
};
