#include "profile/definitions.h"

#include "profile/communicators.h"
#include "profile/stacks.h"
#include "profile/steps.h"

enum {
	/// A chunk is closed once its columns hold this much.
	TARGET_CHUNK_BYTES = 1 << 20
};

enum field_kind {
	FIELD_NONE,
	/// A uint32_t, an id or an enumeration.
	FIELD_INTEGER,
	/// An id, as a step from the highest in the chunk so far.
	FIELD_NEWEST_ID,
	FIELD_U64,
	FIELD_BOOL,
	FIELD_DOUBLE,
	FIELD_STRING,
	FIELD_OPTIONAL_STRING,
};

struct field {
	enum field_kind kind;
	size_t offset;
};

/// A row of any of the tables.
union row {
	const char *word;
	struct metric metric;
	struct module module;
	struct function function;
	struct frame frame;
	struct thread thread;
	struct communicator communicator;
	struct fact fact;
	struct progress_point point;
	struct window window;
	struct window_mark mark;
	struct window_slice slice;
	struct line_time line_time;
	struct outside_wait wait;
};

/// How one kind of definition is stored. A field's position is the tag of its column.
struct schema {
	size_t row_bytes;
	struct field fields[COLUMN_TAG_LIMIT];
	/// Returns false if the row is not valid.
	bool (*add)(struct profile *profile, const union row *row);
};

/// The first word is the kind of run, and the others are its command line.
static bool add_run_word(struct profile *profile, const union row *row)
{
	if (profile->kind)
		string_list_add(&profile->command, row->word);
	else
		profile->kind = string_table_keep(&profile->strings, row->word);
	return profile->command.count <= MAX_DEFINITIONS;
}

static bool add_metric(struct profile *profile, const union row *row)
{
	return row->metric.basis < BASIS_COUNT &&
	       profile_add_metric(profile, row->metric).index < MAX_METRICS;
}

// A repeated module, function or frame would shift the ids of all that follow it.

static bool add_module(struct profile *profile, const union row *row)
{
	size_t next = profile->modules.count;
	return next < MAX_DEFINITIONS && profile_intern_module(profile, row->module).index == next;
}

static bool add_function(struct profile *profile, const union row *row)
{
	size_t next = profile->functions.count;
	return next < MAX_DEFINITIONS && row->function.module.index < profile->modules.count &&
	       profile_intern_function(profile, row->function).index == next;
}

static bool add_frame(struct profile *profile, const union row *row)
{
	size_t next = profile->frames.count;
	return next < MAX_DEFINITIONS && row->frame.function.index < profile->functions.count &&
	       profile_intern_frame(profile, row->frame).index == next;
}

static bool add_thread(struct profile *profile, const union row *row)
{
	return profile_add_thread(profile, row->thread).index < MAX_DEFINITIONS;
}

static bool add_communicator(struct profile *profile, const union row *row)
{
	struct communicator communicator = row->communicator;
	return communicator_count_groups(&communicator) &&
	       profile_add_communicator(profile, communicator).index < MAX_DEFINITIONS;
}

static bool add_fact(struct profile *profile, const union row *row)
{
	const size_t subject_counts[FACT_SUBJECT_COUNT] = {
		[FACT_OF_RUN] = 1,
		[FACT_OF_FUNCTION] = profile->functions.count,
		[FACT_OF_THREAD] = profile->threads.count,
		[FACT_OF_MODULE] = profile->modules.count,
	};
	// Later versions may state facts about other things.
	if (row->fact.subject >= FACT_SUBJECT_COUNT)
		return true;
	if (row->fact.index >= subject_counts[row->fact.subject])
		return false;
	profile_set_fact(profile, row->fact);
	return profile->facts.count <= MAX_DEFINITIONS;
}

static bool add_point(struct profile *profile, const union row *row)
{
	size_t next = profile->experiments.points.count;
	return next < MAX_POINTS && row->point.kind < POINT_KIND_COUNT &&
	       profile_intern_point(profile, row->point).index == next;
}

static bool is_slowdown(uint32_t slowdown)
{
	return slowdown >= FULL_SPEED && slowdown <= MAX_SLOWDOWN;
}

static bool add_window(struct profile *profile, const union row *row)
{
	struct experiments *experiments = &profile->experiments;
	if (row->window.kind >= WINDOW_KIND_COUNT || !is_slowdown(row->window.marked_slowdown) ||
	    !is_slowdown(row->window.other_slowdown) ||
	    (experiments->windows.count == 0 && !row->window.opens_round))
		return false;
	VEC_PUSH(&experiments->windows, row->window);
	return experiments->windows.count <= MAX_DEFINITIONS;
}

static bool add_mark(struct profile *profile, const union row *row)
{
	struct experiments *experiments = &profile->experiments;
	uint32_t last = experiments->marks.count ? VEC_LAST(&experiments->marks).window : 0;
	if (row->mark.window < last || row->mark.window >= experiments->windows.count ||
	    row->mark.line.index >= profile->frames.count)
		return false;
	VEC_PUSH(&experiments->marks, row->mark);
	return experiments->marks.count <= MAX_DEFINITIONS;
}

static bool add_slice(struct profile *profile, const union row *row)
{
	struct experiments *experiments = &profile->experiments;
	const struct window_slice *slice = &row->slice;
	if (slice->window >= experiments->windows.count ||
	    slice->point.index >= experiments->points.count || slice->role >= SLICE_ROLE_COUNT ||
	    slice->age_ns > MAX_TIME_NS || slice->duration_ns > MAX_TIME_NS)
		return false;
	VEC_PUSH(&experiments->slices, *slice);
	return experiments->slices.count <= MAX_DEFINITIONS;
}

static bool add_line_time(struct profile *profile, const union row *row)
{
	if (row->line_time.line.index >= profile->frames.count ||
	    row->line_time.since_window >= profile->experiments.windows.count)
		return false;
	VEC_PUSH(&profile->experiments.line_times, row->line_time);
	return profile->experiments.line_times.count <= MAX_DEFINITIONS;
}

static bool add_outside_wait(struct profile *profile, const union row *row)
{
	struct experiments *experiments = &profile->experiments;
	if (row->wait.window >= experiments->windows.count || row->wait.waiting > row->wait.looks)
		return false;
	VEC_PUSH(&experiments->waits, row->wait);
	return experiments->waits.count <= MAX_DEFINITIONS;
}

// clang-format off
static const struct schema schemas[] = {
	[CHUNK_RUN] = {sizeof(const char *), {{FIELD_STRING, 0}}, add_run_word},
	[CHUNK_METRICS] = {sizeof(struct metric), {
		{FIELD_STRING, offsetof(struct metric, name)},
		{FIELD_STRING, offsetof(struct metric, unit)},
		{FIELD_INTEGER, offsetof(struct metric, basis)},
	}, add_metric},
	[CHUNK_MODULES] = {sizeof(struct module), {
		{FIELD_STRING, offsetof(struct module, path)},
		{FIELD_STRING, offsetof(struct module, build_id)},
	}, add_module},
	[CHUNK_FUNCTIONS] = {sizeof(struct function), {
		{FIELD_INTEGER, offsetof(struct function, module)},
		{FIELD_STRING, offsetof(struct function, symbol)},
		{FIELD_STRING, offsetof(struct function, name)},
		{FIELD_STRING, offsetof(struct function, file)},
		{FIELD_INTEGER, offsetof(struct function, line)},
		{FIELD_INTEGER, offsetof(struct function, ordinal)},
	}, add_function},
	[CHUNK_FRAMES] = {sizeof(struct frame), {
		{FIELD_NEWEST_ID, offsetof(struct frame, function)},
		{FIELD_STRING, offsetof(struct frame, file)},
		{FIELD_INTEGER, offsetof(struct frame, line)},
		{FIELD_BOOL, offsetof(struct frame, inlined)},
	}, add_frame},
	[CHUNK_THREADS] = {sizeof(struct thread), {
		{FIELD_INTEGER, offsetof(struct thread, pid)},
		{FIELD_INTEGER, offsetof(struct thread, tid)},
		{FIELD_STRING, offsetof(struct thread, name)},
		{FIELD_STRING, offsetof(struct thread, program)},
	}, add_thread},
	[CHUNK_COMMUNICATORS] = {sizeof(struct communicator), {
		{FIELD_U64, offsetof(struct communicator, key)},
		{FIELD_STRING, offsetof(struct communicator, name)},
		{FIELD_STRING, offsetof(struct communicator, members)},
		{FIELD_STRING, offsetof(struct communicator, remote_members)},
	}, add_communicator},
	[CHUNK_FACTS] = {sizeof(struct fact), {
		{FIELD_INTEGER, offsetof(struct fact, subject)},
		{FIELD_INTEGER, offsetof(struct fact, index)},
		{FIELD_STRING, offsetof(struct fact, name)},
		{FIELD_DOUBLE, offsetof(struct fact, number)},
		{FIELD_OPTIONAL_STRING, offsetof(struct fact, text)},
	}, add_fact},
	[CHUNK_POINTS] = {sizeof(struct progress_point), {
		{FIELD_STRING, offsetof(struct progress_point, name)},
		{FIELD_INTEGER, offsetof(struct progress_point, kind)},
	}, add_point},
	[CHUNK_WINDOWS] = {sizeof(struct window), {
		{FIELD_INTEGER, offsetof(struct window, kind)},
		{FIELD_BOOL, offsetof(struct window, opens_round)},
		{FIELD_BOOL, offsetof(struct window, is_long)},
		{FIELD_INTEGER, offsetof(struct window, marked_slowdown)},
		{FIELD_INTEGER, offsetof(struct window, other_slowdown)},
	}, add_window},
	[CHUNK_MARKS] = {sizeof(struct window_mark), {
		{FIELD_INTEGER, offsetof(struct window_mark, window)},
		{FIELD_INTEGER, offsetof(struct window_mark, line)},
	}, add_mark},
	[CHUNK_SLICES] = {sizeof(struct window_slice), {
		{FIELD_INTEGER, offsetof(struct window_slice, window)},
		{FIELD_INTEGER, offsetof(struct window_slice, point)},
		{FIELD_INTEGER, offsetof(struct window_slice, role)},
		{FIELD_U64, offsetof(struct window_slice, age_ns)},
		{FIELD_U64, offsetof(struct window_slice, duration_ns)},
		{FIELD_U64, offsetof(struct window_slice, visits)},
		{FIELD_U64, offsetof(struct window_slice, arrivals)},
		{FIELD_U64, offsetof(struct window_slice, in_flight_ns)},
		{FIELD_U64, offsetof(struct window_slice, work_ns)},
		{FIELD_U64, offsetof(struct window_slice, marked_ns)},
	}, add_slice},
	[CHUNK_LINE_TIMES] = {sizeof(struct line_time), {
		{FIELD_INTEGER, offsetof(struct line_time, line)},
		{FIELD_U64, offsetof(struct line_time, samples)},
		{FIELD_U64, offsetof(struct line_time, plain_ns)},
		{FIELD_INTEGER, offsetof(struct line_time, since_window)},
		{FIELD_U64, offsetof(struct line_time, kernel_samples)},
		{FIELD_U64, offsetof(struct line_time, apportioned_ns)},
	}, add_line_time},
	[CHUNK_OUTSIDE_WAITS] = {sizeof(struct outside_wait), {
		{FIELD_INTEGER, offsetof(struct outside_wait, window)},
		{FIELD_INTEGER, offsetof(struct outside_wait, tid)},
		{FIELD_INTEGER, offsetof(struct outside_wait, system_call)},
		{FIELD_INTEGER, offsetof(struct outside_wait, looks)},
		{FIELD_INTEGER, offsetof(struct outside_wait, waiting)},
	}, add_outside_wait},
};
// clang-format on

static void encode_field(enum field_kind kind, const void *value, uint32_t *highest_id,
			 struct buffer *column)
{
	switch (kind) {
	case FIELD_NONE:
		break;
	case FIELD_INTEGER:
		buffer_varint(column, *(const uint32_t *)value);
		break;
	case FIELD_NEWEST_ID:
		column_put_newest(column, *(const uint32_t *)value, highest_id);
		break;
	case FIELD_U64:
		buffer_varint(column, *(const uint64_t *)value);
		break;
	case FIELD_BOOL:
		buffer_u8(column, *(const bool *)value);
		break;
	case FIELD_DOUBLE:
		buffer_append(column, value, sizeof(double));
		break;
	case FIELD_STRING:
		buffer_string(column, *(const char *const *)value);
		break;
	case FIELD_OPTIONAL_STRING: {
		const char *text = *(const char *const *)value;
		buffer_u8(column, text != NULL);
		if (text)
			buffer_string(column, text);
		break;
	}
	}
}

static bool decode_field(enum field_kind kind, struct cursor *column, uint32_t *highest_id,
			 void *value)
{
	uint64_t integer;
	uint8_t flag;
	switch (kind) {
	case FIELD_NONE:
		return true;
	case FIELD_INTEGER:
		if (!cursor_varint(column, &integer) || integer > UINT32_MAX)
			return false;
		*(uint32_t *)value = (uint32_t)integer;
		return true;
	case FIELD_NEWEST_ID:
		return column_take_newest(column, highest_id, value);
	case FIELD_U64:
		return cursor_varint(column, value);
	case FIELD_BOOL:
		if (!cursor_u8(column, &flag))
			return false;
		*(bool *)value = flag;
		return true;
	case FIELD_DOUBLE:
		return cursor_copy(column, sizeof(double), value);
	case FIELD_STRING:
		return cursor_string(column, value);
	case FIELD_OPTIONAL_STRING:
		return cursor_u8(column, &flag) && (!flag || cursor_string(column, value));
	}
	return false;
}

/// Writes rows from *next up to `count` as one chunk, or as many of them as fill it.
static void encode_chunk(enum chunk_type type, const void *rows, size_t count, size_t *next,
			 struct chunk_builder *builder)
{
	const struct schema *schema = &schemas[type];
	struct buffer columns[COLUMN_TAG_LIMIT] = {0};
	uint32_t highest_ids[COLUMN_TAG_LIMIT] = {0};
	size_t first = *next;
	for (size_t size = 0; *next < count && size < TARGET_CHUNK_BYTES; ++*next) {
		const char *row = (const char *)rows + *next * schema->row_bytes;
		size = 0;
		for (size_t tag = 0; tag < COLUMN_TAG_LIMIT; tag++) {
			struct field field = schema->fields[tag];
			encode_field(field.kind, row + field.offset, &highest_ids[tag],
				     &columns[tag]);
			size += columns[tag].size;
		}
	}

	chunk_begin(builder, type, *next - first);
	for (size_t tag = 0; tag < COLUMN_TAG_LIMIT; tag++) {
		chunk_add_column(builder, tag, CONTENT_TEXT, &columns[tag]);
		buffer_release(&columns[tag]);
	}
	chunk_end(builder);
}

static void encode_rows(enum chunk_type type, const void *rows, size_t count, size_t *next,
			struct chunk_builder *builder)
{
	while (*next < count)
		encode_chunk(type, rows, count, next, builder);
}

static void encode_run(const struct profile *profile, struct chunk_builder *builder)
{
	AUTO(string_list_release) string_list words = {0};
	string_list_add(&words, profile->kind ? profile->kind : "");
	VEC_FOREACH(word, &profile->command)
		string_list_add(&words, *word);
	encode_rows(CHUNK_RUN, words.items, words.count, &(size_t){0}, builder);
}

static void encode_facts(const struct profile *profile, uint64_t since_revision,
			 struct chunk_builder *builder)
{
	AUTO(vec_release) VEC(struct fact) changed = {0};
	VEC_FOREACH(fact, &profile->facts)
		if (fact->revision > since_revision)
			VEC_PUSH(&changed, *fact);
	encode_rows(CHUNK_FACTS, changed.items, changed.count, &(size_t){0}, builder);
}

static void encode_experiments(const struct experiments *all, struct definitions_written *written,
			       struct chunk_builder *builder)
{
	encode_rows(CHUNK_POINTS, all->points.items, all->points.count, &written->points, builder);
	encode_rows(CHUNK_WINDOWS, all->windows.items, all->windows.count, &written->windows,
		    builder);
	encode_rows(CHUNK_MARKS, all->marks.items, all->marks.count, &written->marks, builder);
	encode_rows(CHUNK_SLICES, all->slices.items, all->slices.count, &written->slices, builder);
	encode_rows(CHUNK_LINE_TIMES, all->line_times.items, all->line_times.count,
		    &written->line_times, builder);
	encode_rows(CHUNK_OUTSIDE_WAITS, all->waits.items, all->waits.count, &written->waits,
		    builder);
}

void definitions_encode(const struct profile *profile, struct definitions_written *written,
			struct chunk_builder *builder)
{
	if (!written->run)
		encode_run(profile, builder);
	written->run = true;
	encode_rows(CHUNK_METRICS, profile->metrics.items, profile->metrics.count,
		    &written->metrics, builder);
	encode_rows(CHUNK_MODULES, profile->modules.items, profile->modules.count,
		    &written->modules, builder);
	encode_rows(CHUNK_FUNCTIONS, profile->functions.items, profile->functions.count,
		    &written->functions, builder);
	encode_rows(CHUNK_FRAMES, profile->frames.items, profile->frames.count, &written->frames,
		    builder);
	encode_rows(CHUNK_THREADS, profile->threads.items, profile->threads.count,
		    &written->threads, builder);
	encode_rows(CHUNK_COMMUNICATORS, profile->communicators.items, profile->communicators.count,
		    &written->communicators, builder);
	encode_experiments(&profile->experiments, written, builder);
	if (written->fact_revision < profile->fact_revision)
		encode_facts(profile, written->fact_revision, builder);
	written->fact_revision = profile->fact_revision;
}

bool definitions_have_type(uint32_t type)
{
	return type < ARRAY_LENGTH(schemas) && schemas[type].add;
}

bool definitions_decode(uint32_t type, struct chunk_table *table, struct profile *profile)
{
	const struct schema *schema = &schemas[type];
	uint32_t highest_ids[COLUMN_TAG_LIMIT] = {0};
	for (uint64_t i = 0; i < table->row_count; i++) {
		union row row;
		memset(&row, 0, sizeof(row));
		for (size_t tag = 0; tag < COLUMN_TAG_LIMIT; tag++) {
			struct field field = schema->fields[tag];
			if (!decode_field(field.kind, &table->columns[tag], &highest_ids[tag],
					  (char *)&row + field.offset))
				return false;
		}
		if (!schema->add(profile, &row))
			return false;
	}
	return true;
}
