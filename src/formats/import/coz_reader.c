#include "formats/import/coz_reader.h"

#include <jansson.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "formats/import/recognise.h"
#include "profile/causal_facts.h"
#include "profile/format.h"

#define METRIC_EXPERIMENTS "experiments"
/// Every so often Coz writes its counts so far. This adds up all such records, while
/// METRIC_DISTINCT_SAMPLES takes the last of each run.
#define METRIC_LISTED_SAMPLES "samples"

#define COZ_SAMPLE_NS NS_PER_MS

enum {
	MAX_FIELDS = 16,
	MAX_RECORD_BYTES = 64 << 10,
	MAX_EXPERIMENTS = 1 << 24,
};

/// A line of either format. It borrows its strings.
struct record {
	const char *type;
	size_t field_count;
	struct {
		const char *key;
		/// NULL for a number of JSON.
		const char *text;
		double number;
	} fields[MAX_FIELDS];
	json_t *json;
};

static void record_release(struct record *record)
{
	json_decref(record->json);
}

static void add_field(struct record *record, const char *key, const char *text, double number)
{
	if (record->field_count == MAX_FIELDS)
		return;
	record->fields[record->field_count].key = key;
	record->fields[record->field_count].text = text;
	record->fields[record->field_count++].number = number;
}

/// Splits the line in place.
static void parse_record(char *line, struct record *out)
{
	line += strspn(line, " ");
	if (*line == '{') {
		out->json = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
		out->type = json_string_value(json_object_get(out->json, "type"));
		const char *key;
		json_t *value;
		json_object_foreach(out->json, key, value)
			add_field(out, key, json_string_value(value),
				  json_is_number(value) ? json_number_value(value) : NAN);
		return;
	}
	out->type = strsep(&line, "\t");
	for (char *field; (field = strsep(&line, "\t"));) {
		const char *key = strsep(&field, "=");
		if (!field)
			continue;
		char *end;
		double number = strtod(field, &end);
		add_field(out, key, field, end > field && !end[strspn(end, " ")] ? number : NAN);
	}
}

/// NULL if it is missing.
static const char *text_of(const struct record *record, const char *key)
{
	for (size_t i = 0; i < record->field_count; i++)
		if (strcmp(record->fields[i].key, key) == 0)
			return record->fields[i].text;
	return NULL;
}

/// NaN if it is missing or no number.
static double number_of(const struct record *record, const char *key)
{
	for (size_t i = 0; i < record->field_count; i++)
		if (strcmp(record->fields[i].key, key) == 0)
			return record->fields[i].number;
	return NAN;
}

/// Some versions join the words with an underscore.
static bool has_type(const struct record *record, const char *type)
{
	const char *own = record->type;
	for (; own && *type && (*own == *type || (*own == '_' && *type == '-')); own++)
		type++;
	return own && !*own && !*type;
}

static bool recognise(struct cursor head)
{
	struct cursor line;
	do {
		if (!head_next_line(&head, &line) || line.size > MAX_RECORD_BYTES)
			return false;
	} while (line.bytes[0] == '#');
	AUTO(memory_release) char *text = string_copy_prefix((const char *)line.bytes, line.size);
	AUTO(record_release) struct record record = {0};
	parse_record(text, &record);
	return (has_type(&record, "startup") && !isnan(number_of(&record, "time"))) ||
	       (has_type(&record, "experiment") && text_of(&record, "selected"));
}

/// By frame.
struct line_samples_so_far {
	/// In the latest record of this run, and which run that was.
	uint64_t latest;
	uint64_t run;
	uint64_t distinct;
};

struct coz_reader {
	struct import *import;
	struct profile *profile;
	struct module_id module;
	struct metric_id experiments;
	struct metric_id listed_samples;
	VEC(struct line_samples_so_far) lines;

	/// The points that follow belong to the last window, which took this long.
	bool is_in_experiment;
	double duration_ns;
	bool is_absurd;
	/// They belong to one that is left out on purpose.
	bool is_passing_over;

	uint64_t run_count;
	double earlier_runs_ns;
	double run_ns;
	uint64_t absurd_count;
	bool has_repeats;
};

static void coz_reader_release(struct coz_reader *reader)
{
	vec_release(&reader->lines);
}

static struct frame_id intern_line(struct coz_reader *reader, const char *place)
{
	const char *colon = strrchr(place, ':');
	uint64_t line = 0;
	bool has_line = colon && text_parse_count(colon + 1, INT32_MAX, &line);
	AUTO(memory_release) char *file = string_copy_prefix(place, has_line ? colon - place : 0);
	struct function_id function = profile_intern_function(
		reader->profile, (struct function){reader->module, place, place, file, line, 0});
	return profile_intern_frame(reader->profile, (struct frame){function, file, line, false});
}

static void add_weight(struct coz_reader *reader, struct frame_id line, struct metric_id metric,
		       uint64_t value)
{
	struct stack_id stack = profile_intern_stack(reader->profile, STACK_ROOT, line);
	uint64_t samples = metric.index == reader->experiments.index ? 0 : value;
	import_add_weight(reader->import, (struct weight){import_only_thread(reader->import), stack,
							  metric, samples, value});
}

static bool read_experiment(struct coz_reader *reader, const struct record *record)
{
	struct experiments *experiments = &reader->profile->experiments;
	const char *selected = text_of(record, "selected");
	double speedup = number_of(record, "speedup");
	reader->duration_ns = number_of(record, "duration");
	// What `hotseat export` adds to fill a curve is no measurement.
	reader->is_passing_over = number_of(record, "interpolated") > 0;
	reader->is_in_experiment = false;
	if (!selected || !(speedup >= 0 && speedup <= 1) || isnan(reader->duration_ns))
		return false;
	if (reader->is_passing_over)
		return true;
	if (experiments->windows.count == MAX_EXPERIMENTS)
		import_refuse(reader->import, "it has more than %s experiments",
			      text_count(MAX_EXPERIMENTS).text);

	struct frame_id line = intern_line(reader, selected);
	add_weight(reader, line, reader->experiments, 1);
	VEC_PUSH(&experiments->marks, (struct window_mark){experiments->windows.count, line});
	VEC_PUSH(&experiments->windows,
		 (struct window){
			 .kind = WINDOW_BUT_LINE,
			 .opens_round = true,
			 .marked_slowdown = (uint32_t)lround(FULL_SPEED * (1 - speedup)),
			 .other_slowdown = FULL_SPEED,
		 });
	// Where the delays exceed the time that passed, Coz's subtraction wraps around.
	reader->is_absurd = reader->duration_ns < 0 || reader->duration_ns >= (double)MAX_TIME_NS;
	reader->absurd_count += reader->is_absurd;
	if (reader->is_absurd)
		reader->duration_ns = 0;
	reader->is_in_experiment = true;
	return true;
}

static bool is_count(double number)
{
	return number >= 0 && number <= (double)MAX_TIME_NS;
}

static bool read_point(struct coz_reader *reader, const struct record *record, enum point_kind kind)
{
	struct experiments *experiments = &reader->profile->experiments;
	bool is_latency = kind == POINT_LATENCY;
	const char *name = text_of(record, "name");
	double visits = number_of(record, is_latency ? "departures" : "delta");
	double arrivals = is_latency ? number_of(record, "arrivals") : 0;
	double in_flight = is_latency ? number_of(record, "difference") : 0;
	if (reader->is_passing_over)
		return true;
	if (!reader->is_in_experiment || !name || !is_count(visits) || !is_count(arrivals) ||
	    !is_count(in_flight) || !(in_flight * reader->duration_ns <= (double)MAX_WEIGHT_SUM))
		return false;
	struct point_id point =
		profile_intern_point(reader->profile, (struct progress_point){name, kind});
	if (experiments->points.count > MAX_POINTS || experiments->slices.count > MAX_EXPERIMENTS)
		import_refuse(reader->import,
			      "it has more than %s progress points, or %s records of them",
			      text_count(MAX_POINTS).text, text_count(MAX_EXPERIMENTS).text);
	VEC_PUSH(&experiments->slices,
		 (struct window_slice){
			 .window = experiments->windows.count - 1,
			 .point = point,
			 .role = reader->is_absurd ? SLICE_UNUSED : SLICE_TIMED,
			 .duration_ns = (uint64_t)reader->duration_ns,
			 .visits = (uint64_t)visits,
			 .arrivals = (uint64_t)arrivals,
			 .in_flight_ns = (uint64_t)(in_flight * reader->duration_ns),
		 });
	return true;
}

static bool read_samples(struct coz_reader *reader, const struct record *record)
{
	const char *place = text_of(record, "location");
	double number = number_of(record, "count");
	if (!place || !is_count(number))
		return false;
	uint64_t count = (uint64_t)number;
	struct frame_id line = intern_line(reader, place);
	add_weight(reader, line, reader->listed_samples, count);
	while (reader->lines.count <= line.index)
		VEC_PUSH(&reader->lines, (struct line_samples_so_far){0});
	struct line_samples_so_far *seen = &reader->lines.items[line.index];
	// A count that falls is that of another run, whose start was not written.
	uint64_t earlier =
		seen->run == reader->run_count && seen->latest <= count ? seen->latest : 0;
	reader->has_repeats |= earlier > 0;
	*seen = (struct line_samples_so_far){count, reader->run_count,
					     seen->distinct + count - earlier};
	return true;
}

static bool read_record(struct coz_reader *reader, const struct record *record)
{
	if (has_type(record, "experiment"))
		return read_experiment(reader, record);
	if (has_type(record, "throughput-point") || has_type(record, "progress-point"))
		return read_point(reader, record, POINT_THROUGHPUT);
	if (has_type(record, "latency-point"))
		return read_point(reader, record, POINT_LATENCY);
	// If this is an experiment that is damaged, its points must not go to the one before.
	reader->is_in_experiment = reader->is_passing_over = false;
	if (has_type(record, "samples"))
		return read_samples(reader, record);
	if (has_type(record, "startup")) {
		reader->run_count++;
		reader->earlier_runs_ns += reader->run_ns;
		reader->run_ns = 0;
		return true;
	}
	if (has_type(record, "runtime") && is_count(number_of(record, "time"))) {
		reader->run_ns = number_of(record, "time");
		return true;
	}
	return has_type(record, "shutdown");
}

static void add_line_times(struct coz_reader *reader)
{
	struct profile *profile = reader->profile;
	struct metric_id metric =
		import_metric(reader->import,
			      (struct metric){METRIC_DISTINCT_SAMPLES, UNIT_COUNT, BASIS_SAMPLED});
	uint64_t sum = 0;
	for (uint32_t i = 0; i < reader->lines.count; i++) {
		uint64_t samples = reader->lines.items[i].distinct;
		if (samples == 0)
			continue;
		sum += samples;
		add_weight(reader, (struct frame_id){i}, metric, samples);
		VEC_PUSH(&profile->experiments.line_times,
			 (struct line_time){.line = {i},
					    .samples = samples,
					    .plain_ns = samples * COZ_SAMPLE_NS});
	}
	profile_set_count(profile, FACT_SAMPLES_IN_SCOPE, sum);
	profile_set_fact(profile, (struct fact){.name = FACT_SAMPLE_COUNT, .number = (double)sum});
}

static void describe_runs(struct coz_reader *reader)
{
	struct profile *profile = reader->profile;
	profile_set_count(profile, FACT_RUN_COUNT, reader->run_count ? reader->run_count : 1);
	profile_set_fact(profile,
			 (struct fact){.name = FACT_ELAPSED_NS,
				       .number = reader->earlier_runs_ns + reader->run_ns});
	profile_set_count(profile, FACT_SAMPLE_NS, COZ_SAMPLE_NS);
	profile_set_count(profile, FACT_LINES_IN_SCOPE, profile->frames.count);
	if (reader->absurd_count > 0)
		profile_add_warning(
			profile, "%s experiment%s with a negative duration left out of the curves",
			text_count(reader->absurd_count).text, text_plural(reader->absurd_count));
	if (reader->has_repeats)
		import_note(
			reader->import,
			"Coz lists its running counts again and again: the metric '" METRIC_LISTED_SAMPLES
			"' adds up the lists, while '" METRIC_DISTINCT_SAMPLES
			"' and the shares of CPU time count each sample once");
}

static bool read_line(struct coz_reader *reader, const struct input_line *line, struct buffer *copy)
{
	if (line->length > MAX_RECORD_BYTES || line->is_corrupt) {
		reader->is_in_experiment = reader->is_passing_over = false;
		return false;
	}
	if (strspn(line->text, " \t") == line->length || *line->text == '#')
		return true;
	copy->size = 0;
	buffer_string(copy, line->text);
	AUTO(record_release) struct record record = {0};
	parse_record((char *)copy->bytes, &record);
	return read_record(reader, &record);
}

static struct error *read_coz(struct import *import)
{
	AUTO(coz_reader_release)
	struct coz_reader reader = {.import = import,
				    .profile = &import->profile,
				    .module = import_module(import, NULL, NULL)};
	reader.experiments =
		import_metric(import, (struct metric){METRIC_EXPERIMENTS, UNIT_COUNT, BASIS_EXACT});
	reader.listed_samples = import_metric(
		import, (struct metric){METRIC_LISTED_SAMPLES, UNIT_COUNT, BASIS_SAMPLED});
	AUTO(buffer_release) struct buffer copy = {0};
	for (struct input_line line; import_line(import, &line);)
		if (!read_line(&reader, &line, &copy))
			import_skip_line(import, &line);
	add_line_times(&reader);
	describe_runs(&reader);
	return NULL;
}

const struct import_format coz_format = {
	"coz", "Coz profile", KIND_CAUSAL, recognise, read_coz,
};
