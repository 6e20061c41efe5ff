#include "formats/import/pprof_reader.h"

#include <fnmatch.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/import/pprof_tables.h"
#include "formats/import/recognise.h"
#include "formats/import/signed_weights.h"
#include "profile/format.h"
#include "profile/path_tree.h"

#define MAX_PPROF_BYTES (UINT64_C(4) << 30)

enum {
	/// The note on labels that are left out names this many.
	LISTED_LABELS = 5
};

/// The format has no signature. Text can pass for a few fields, but has no small bytes.
static bool recognise(struct cursor head)
{
	bool has_small_byte = false;
	for (size_t i = 0; i < head.size && !has_small_byte; i++)
		has_small_byte = head.bytes[i] < '\t';
	const size_t telling_fields = 4;
	size_t field_count = 0;
	bool has_string = false;
	bool has_type = false;
	for (struct wire_field field; field_count < telling_fields && wire_next(&head, &field);) {
		if (field.number > PROFILE_FIELD_COUNT || !pprof_field_is_sound(&field))
			return false;
		if (field.number == PROFILE_STRING && !has_string && field.bytes.size > 0)
			return false;
		if (field.number == PROFILE_SAMPLE_TYPE && field.bytes.size > 0 &&
		    field.bytes.bytes[0] >> 3 > TYPE_UNIT)
			return false;
		has_string |= field.number == PROFILE_STRING;
		has_type |= field.number == PROFILE_SAMPLE_TYPE;
		field_count++;
	}
	return has_small_byte && (field_count == telling_fields || (has_type && field_count > 1));
}

/// One of the values of each sample.
struct column {
	struct metric_id metric;
	/// The column that says how many samples it came from, or NO_INDEX.
	uint32_t samples;
};

enum label_role {
	ROLE_UNSEEN,
	ROLE_PID,
	ROLE_TID,
	ROLE_THREAD,
	ROLE_OTHER,
};

/// A frame of the last sample. The next often has the same outer ones.
struct step {
	uint64_t location_id;
	struct stack_id stack;
	size_t depth;
};

typedef VEC(uint64_t) number_list;

struct pprof_reader {
	struct import *import;
	struct pprof_tables tables;
	VEC(struct column) columns;
	struct signed_weights weights;
	/// The column of the default metric.
	uint32_t first_column;
	uint64_t sample_count;

	/// By string: what it means as a label's key.
	uint8_t *roles;
	string_list other_labels;
	/// In the order of the profile's threads.
	struct string_table thread_keys;
	struct thread last_thread;
	struct thread_id last_thread_id;

	number_list locations;
	number_list values;
	VEC(struct step) steps;
};

static void pprof_reader_release(struct pprof_reader *reader)
{
	pprof_tables_release(&reader->tables);
	vec_release(&reader->columns);
	signed_weights_release(&reader->weights);
	free(reader->roles);
	string_list_release(&reader->other_labels);
	string_table_release(&reader->thread_keys);
	vec_release(&reader->locations);
	vec_release(&reader->values);
	vec_release(&reader->steps);
}

static const char *type_text(struct pprof_reader *reader, size_t column, unsigned field)
{
	return pprof_text(&reader->tables,
			  pprof_numbers(reader->tables.types.items[column]).of[field]);
}

static uint32_t find_column(struct pprof_reader *reader, const char *name)
{
	for (uint32_t i = 0; i < reader->tables.types.count && *name; i++)
		if (strcmp(type_text(reader, i, TYPE_NAME), name) == 0)
			return i;
	return NO_INDEX;
}

static uint32_t find_samples_column(struct pprof_reader *reader, uint32_t column)
{
	const char *name = type_text(reader, column, TYPE_NAME);
	if (strcmp(name, PPROF_SAMPLES) == 0 || text_ends_with(name, PPROF_SAMPLES_SUFFIX))
		return column;
	AUTO(memory_release) char *own = string_format("%s" PPROF_SAMPLES_SUFFIX, name);
	uint32_t found = find_column(reader, own);
	if (found == NO_INDEX && reader->tables.types.count == 2)
		return find_column(reader, PPROF_SAMPLES);
	return found;
}

static void define_metric(struct pprof_reader *reader, uint32_t column)
{
	const char *given = type_text(reader, column, TYPE_NAME);
	const char *unit = type_text(reader, column, TYPE_UNIT);
	bool needs_number = find_column(reader, given) != column;
	AUTO(memory_release)
	char *name = needs_number ? string_format("%s-%u", *given ? given : "value", column + 1)
				  : string_copy(given);
	unit = strcmp(unit, PPROF_UNIT_NS) == 0 ? UNIT_NS : *unit ? unit : UNIT_COUNT;
	reader->columns.items[column] = (struct column){
		import_metric(reader->import, (struct metric){name, unit, BASIS_SAMPLED}),
		find_samples_column(reader, column)};
}

/// The default is named by a string, and is the last type if none is.
static void define_metrics(struct pprof_reader *reader)
{
	struct pprof_tables *tables = &reader->tables;
	uint32_t first =
		find_column(reader, pprof_text(tables, tables->numbers[PROFILE_DEFAULT_TYPE]));
	reader->first_column = first == NO_INDEX ? tables->types.count - 1 : first;
	for (size_t i = 0; i < tables->types.count; i++)
		VEC_PUSH(&reader->columns, (struct column){0});
	define_metric(reader, reader->first_column);
	for (uint32_t i = 0; i < tables->types.count; i++)
		if (i != reader->first_column)
			define_metric(reader, i);
}

static enum label_role role_of_key(struct pprof_reader *reader, const char *key)
{
	static const struct {
		const char *key;
		enum label_role role;
	} roles[] = {
		{PPROF_LABEL_PID, ROLE_PID},	   {PPROF_LABEL_TID, ROLE_TID},
		{"thread id", ROLE_TID},	   {"thread_id", ROLE_TID},
		{PPROF_LABEL_THREAD, ROLE_THREAD}, {"thread name", ROLE_THREAD},
		{"thread_name", ROLE_THREAD},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++)
		if (strcmp(key, roles[i].key) == 0)
			return roles[i].role;
	if (strcmp(key, "pprof::base") == 0)
		import_note(reader->import,
			    "shares are of all changes together, where pprof "
			    "gives those of a -diff_base file as shares of the base");
	else if (reader->other_labels.count <= LISTED_LABELS)
		string_list_add(&reader->other_labels, key);
	return ROLE_OTHER;
}

static void read_label(struct pprof_reader *reader, struct cursor message, struct thread *thread)
{
	struct message_numbers label = pprof_numbers(message);
	uint64_t key = label.of[LABEL_KEY];
	if (key >= reader->tables.strings.count)
		return;
	if (reader->roles[key] == ROLE_UNSEEN)
		reader->roles[key] = role_of_key(reader, pprof_text(&reader->tables, key));
	if (reader->roles[key] == ROLE_OTHER)
		return;
	const char *text = pprof_text(&reader->tables, label.of[LABEL_TEXT]);
	uint32_t number = (uint32_t)(*text ? strtoull(text, NULL, 0) : label.of[LABEL_NUMBER]);
	if (reader->roles[key] == ROLE_PID)
		thread->pid = number;
	else if (reader->roles[key] == ROLE_TID || !*text)
		thread->tid = number;
	else
		thread->name = text;
}

static struct thread_id find_thread(struct pprof_reader *reader, struct thread thread)
{
	struct profile *profile = &reader->import->profile;
	const struct thread *last = &reader->last_thread;
	if (profile->threads.count > 0 && thread.pid == last->pid && thread.tid == last->tid &&
	    thread.name == last->name)
		return reader->last_thread_id;
	reader->last_thread = thread;
	AUTO(memory_release)
	char *key =
		string_format("%u %u %s", thread.pid, thread.tid, thread.name ? thread.name : "");
	reader->last_thread_id.index = string_table_intern(&reader->thread_keys, key);
	if (reader->last_thread_id.index == profile->threads.count)
		profile_add_thread(profile, thread);
	return reader->last_thread_id;
}

/// A repeated number may come alone or packed with others.
static bool append_numbers(number_list *list, struct wire_field *field)
{
	if (field->type != WIRE_BYTES)
		VEC_PUSH(list, field->value);
	for (uint64_t value;
	     list->count <= MAX_IMPORTED_DEPTH && cursor_varint(&field->bytes, &value);)
		VEC_PUSH(list, value);
	return cursor_left(&field->bytes) == 0 && list->count <= MAX_IMPORTED_DEPTH;
}

static bool is_cut_mark(const struct profile *profile, struct frame_id frame)
{
	struct function_id function = profile->frames.items[frame.index].function;
	return strcmp(profile->functions.items[function.index].name, CUT_NAME) == 0;
}

static void refuse_depth(struct pprof_reader *reader)
{
	import_refuse(reader->import, "a stack has more than %s frames",
		      text_count(MAX_IMPORTED_DEPTH).text);
}

/// The file has the innermost location first.
static struct stack_id intern_locations(struct pprof_reader *reader)
{
	struct profile *profile = &reader->import->profile;
	const uint64_t *ids = reader->locations.items;
	size_t count = reader->locations.count;
	size_t shared = 0;
	while (shared < count && shared < reader->steps.count &&
	       reader->steps.items[shared].location_id == ids[count - 1 - shared])
		shared++;
	reader->steps.count = shared;
	pprof_expect_locations(&reader->tables, ids, count - shared);

	struct step step = shared ? VEC_LAST(&reader->steps) : (struct step){.stack = STACK_ROOT};
	for (size_t i = shared; i < count && step.depth <= MAX_IMPORTED_DEPTH; i++) {
		step.location_id = ids[count - 1 - i];
		struct frame_run run = pprof_frames(&reader->tables, step.location_id);
		const struct frame_id *frames = &reader->tables.frames.items[run.first];
		if (i == 0 && run.count == 1 && is_cut_mark(profile, run.outermost))
			step.stack = STACK_CUT;
		else
			step.stack = profile_intern_stack(profile, step.stack, run.outermost);
		for (size_t k = 1; k < run.count; k++)
			step.stack = profile_intern_stack(profile, step.stack, frames[k]);
		step.depth += run.count;
		VEC_PUSH(&reader->steps, step);
	}
	if (step.depth > MAX_IMPORTED_DEPTH)
		refuse_depth(reader);
	if (stack_is_base(step.stack))
		return profile_intern_stack(profile, step.stack,
					    pprof_unknown_frame(&reader->tables));
	return step.stack;
}

static uint64_t samples_of(const struct pprof_reader *reader, uint32_t column)
{
	uint32_t source = reader->columns.items[column].samples;
	return source == NO_INDEX || reader->values.items[source] > MAX_WEIGHT_SUM
		       ? 0
		       : reader->values.items[source];
}

static void add_values(struct pprof_reader *reader, struct thread thread)
{
	struct weight weight = {.stack = STACK_ROOT};
	for (uint32_t i = 0; i < reader->columns.count; i++) {
		uint64_t value = reader->values.items[i];
		if (value == 0)
			continue;
		if (stack_is_base(weight.stack)) {
			weight.thread = find_thread(reader, thread);
			weight.stack = intern_locations(reader);
		}
		bool is_negative = value > INT64_MAX;
		weight.metric = reader->columns.items[i].metric;
		weight.value = is_negative ? -value : value;
		weight.samples = samples_of(reader, i);
		signed_weights_add(&reader->weights, reader->import, weight, is_negative);
		if (reader->columns.items[i].samples == i)
			reader->sample_count += weight.samples;
	}
}

static void read_sample(struct pprof_reader *reader, struct cursor message, size_t offset)
{
	reader->locations.count = 0;
	reader->values.count = 0;
	struct thread thread = {0};
	bool is_sound = true;
	for (struct wire_field field; is_sound && wire_next(&message, &field);) {
		if (field.number == SAMPLE_LOCATION)
			is_sound = append_numbers(&reader->locations, &field);
		else if (field.number == SAMPLE_VALUE)
			is_sound = append_numbers(&reader->values, &field);
		else if (field.number == SAMPLE_LABEL)
			read_label(reader, field.bytes, &thread);
	}
	if (reader->locations.count > MAX_IMPORTED_DEPTH)
		refuse_depth(reader);
	else if (!is_sound || reader->values.count != reader->columns.count)
		import_skip_record(reader->import,
				   "the sample at byte %s, without one value for each type",
				   text_count(offset).text);
	else
		add_values(reader, thread);
}

static void read_samples(struct pprof_reader *reader)
{
	struct cursor fields = reader->tables.whole;
	reader->roles = memory_new(reader->tables.strings.count, sizeof(*reader->roles));
	size_t offset = 0;
	for (struct wire_field field; import_goes_on(reader->import) && wire_next(&fields, &field);
	     offset = cursor_offset(&fields))
		if (field.number == PROFILE_SAMPLE)
			read_sample(reader, field.bytes, offset);
}

static void describe_run(struct pprof_reader *reader)
{
	struct pprof_tables *tables = &reader->tables;
	struct profile *profile = &reader->import->profile;
	profile_set_count(profile, FACT_ELAPSED_NS, tables->numbers[PROFILE_DURATION_NS]);
	profile_set_fact(profile, (struct fact){.name = FACT_SAMPLE_COUNT,
						.number = (double)reader->sample_count});
	time_t start = (time_t)(tables->numbers[PROFILE_TIME_NS] / NS_PER_S);
	struct tm utc;
	char date[sizeof("2000-01-01T00:00:00Z")];
	if (start > 0 && gmtime_r(&start, &utc) && strftime(date, sizeof(date), "%FT%TZ", &utc))
		profile_set_text(profile, FACT_DATE, date);
	if (tables->mappings.messages.count == 0)
		return;
	// The first mapping is the program.
	const char *program = pprof_text(
		tables, pprof_numbers(tables->mappings.messages.items[0]).of[MAPPING_PATH]);
	if (*program && *program != '[')
		string_list_add(&profile->command, program);
	VEC_FOREACH(thread, &profile->threads)
		thread->program = path_base_name(program);
}

static void tell_of_omissions(struct pprof_reader *reader)
{
	AUTO(buffer_release) struct buffer keys = {0};
	for (size_t i = 0; i < reader->other_labels.count; i++)
		buffer_printf(&keys, "%s%s", i ? ", " : "",
			      i < LISTED_LABELS ? reader->other_labels.items[i] : "...");
	if (keys.size > 0)
		import_note(reader->import,
			    "samples that differ only in their labels (%s) are added together",
			    buffer_text(&keys));
	if (*pprof_text(&reader->tables, reader->tables.numbers[PROFILE_DROP_FRAMES]))
		import_note(
			reader->import,
			"the file asks for some frames to be hidden (drop_frames); all are shown");
}

static struct error *read_pprof(struct import *import)
{
	struct cursor bytes;
	struct error *err = input_whole(import->input, MAX_PPROF_BYTES, &bytes);
	if (err)
		return err;
	AUTO(pprof_reader_release)
	struct pprof_reader reader = {.import = import, .tables.import = import};
	struct pprof_tables *tables = &reader.tables;
	pprof_tables_load(tables, bytes);
	if (tables->types.count > MAX_METRICS)
		import_refuse(import, "it has more than %d metrics", MAX_METRICS);
	if (tables->types.count > 0 && import_goes_on(import)) {
		define_metrics(&reader);
		read_samples(&reader);
		describe_run(&reader);
		signed_weights_finish(&reader.weights, import);
		tell_of_omissions(&reader);
	}
	if (tables->whole.size < bytes.size)
		import_stop(import, "the field at byte %s is incomplete or corrupt%s",
			    text_count(tables->whole.size).text,
			    tables->dangling_count ? ", so names are missing" : "");
	else if (tables->dangling_count > 0)
		import_stop(import, "it ends at byte %s without all the names that it refers to",
			    text_count(bytes.size).text);
	return NULL;
}

/// The first line of Go's profiles with ?debug=1 and of gperftools' heap profiles, or the header of
/// its CPU profiles in words of either size.
static bool recognise_legacy(struct cursor head)
{
	static const uint64_t wide_header[] = {0, 3, 0};
	static const uint32_t narrow_header[] = {0, 3, 0};
	static const char *const first_lines[] = {
		"heap profile: *@ *", "* profile: total [0-9]*", "--- contention*",
		"--- mutex:",	      "--- heapz [0-9] ---",	 "--- threadz [0-9]* ---",
	};
	if (head.size >= sizeof(wide_header) &&
	    (memcmp(head.bytes, wide_header, sizeof(wide_header)) == 0 ||
	     memcmp(head.bytes, narrow_header, sizeof(narrow_header)) == 0))
		return true;
	struct cursor line;
	if (!head_next_line(&head, &line))
		return false;
	AUTO(memory_release) char *text = string_copy_prefix((const char *)line.bytes, line.size);
	for (size_t i = 0; i < ARRAY_LENGTH(first_lines); i++)
		if (fnmatch(first_lines[i], text, 0) == 0)
			return true;
	return false;
}

static struct error *refuse_legacy(struct import *import)
{
	(void)import;
	return error_hint(error_new("it is in one of pprof's legacy formats, whose addresses only "
				    "the program can name"),
			  "convert it: go tool pprof -proto -output NEW.pb.gz PROGRAM FILE");
}

const struct import_format pprof_legacy_format = {
	"pprof", "pprof profile", KIND_RECORD, recognise_legacy, refuse_legacy,
};
const struct import_format pprof_format = {
	"pprof", "pprof profile", KIND_RECORD, recognise, read_pprof,
};
