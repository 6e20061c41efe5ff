#include "formats/pprof.h"

#include <time.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "base/text.h"
#include "formats/pprof_fields.h"
#include "formats/protobuf.h"
#include "profile/costs.h"
#include "profile/format.h"
#include "profile/imported.h"
#include "profile/path_tree.h"
#include "profile/ranks.h"

enum {
	BLOCK_BYTES = 64 << 10,
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
	/// Higher levels take three times as long, for a few percent.
	GZIP_LEVEL = 3,
	GZIP_MEMORY_LEVEL = 8,
};

/// Where a metric's weights go among the values of a sample. NO_INDEX for nowhere.
struct placement {
	uint32_t value;
	uint32_t samples;
	bool is_negative;
};

/// A frame, with those that it is inlined into. Its id is its index plus one.
struct location {
	struct frame_id frame;
	/// The rest of them, or NO_INDEX.
	uint32_t outer;
	bool is_written;
};

/// A stack as pprof has it: its innermost location, and the stack that that was called from.
struct located_stack {
	uint32_t location;
	struct stack_id caller;
};

struct writer {
	const struct pprof_request *request;
	const struct profile *profile;
	FILE *out;
	z_stream zlib;
	/// Fields of the profile that are still to be compressed.
	struct buffer pending;
	struct string_table strings;

	struct placement placements[MAX_METRICS];
	size_t column_count;
	VEC(struct location) locations;
	struct located_stack *stacks;
	/// From a function and a file to an id. pprof has a file only for a whole function.
	struct index_map function_ids;
	uint64_t cut_location_id;
	struct pprof_counts counts;
};

static void writer_release(struct writer *writer)
{
	deflateEnd(&writer->zlib);
	buffer_release(&writer->pending);
	string_table_release(&writer->strings);
	vec_release(&writer->locations);
	free(writer->stacks);
	index_map_release(&writer->function_ids);
}

static void compress_pending(struct writer *writer, int flush)
{
	writer->zlib.next_in = writer->pending.bytes;
	writer->zlib.avail_in = writer->pending.size;
	do {
		uint8_t block[BLOCK_BYTES];
		writer->zlib.next_out = block;
		writer->zlib.avail_out = sizeof(block);
		deflate(&writer->zlib, flush);
		fwrite(block, 1, sizeof(block) - writer->zlib.avail_out, writer->out);
	} while (writer->zlib.avail_out == 0);
	writer->pending.size = 0;
}

static void put_message(struct writer *writer, unsigned number, struct buffer *message)
{
	wire_put_message(&writer->pending, number, message);
	if (writer->pending.size >= BLOCK_BYTES)
		compress_pending(writer, Z_NO_FLUSH);
}

static bool is_utf8(const char *text)
{
	for (size_t length; *text; text += length)
		if ((length = utf8_character_length(text)) == 0)
			return false;
	return true;
}

/// A string is written when it is first used, so that a file that gets cut still has its names.
static uint64_t string_id(struct writer *writer, const char *text)
{
	size_t known = writer->strings.strings.count;
	uint32_t index = string_table_intern(&writer->strings, text);
	if (index < known)
		return index;
	AUTO(buffer_release) struct buffer printable = {0};
	if (!is_utf8(text)) {
		text_append_printable(&printable, text);
		text = buffer_text(&printable);
		writer->counts.changed_names++;
	}
	wire_put_bytes(&writer->pending, PROFILE_STRING, text, strlen(text));
	return index;
}

/// Returns its column.
static uint32_t put_type(struct writer *writer, const char *name, const char *unit)
{
	AUTO(buffer_release) struct buffer type = {0};
	wire_put_number(&type, TYPE_NAME, string_id(writer, name));
	wire_put_number(&type, TYPE_UNIT,
			string_id(writer, strcmp(unit, UNIT_NS) == 0 ? PPROF_UNIT_NS : unit));
	put_message(writer, PROFILE_SAMPLE_TYPE, &type);
	return writer->column_count++;
}

static void put_metric(struct writer *writer, struct metric_id id, bool is_alone)
{
	const struct metric *metric = &writer->profile->metrics.items[id.index];
	struct placement *placement = &writer->placements[id.index];
	// Another tool's profile has its numbers of samples as metrics, if at all.
	if (metric->basis == BASIS_SAMPLED && !profile_is_imported(writer->profile)) {
		AUTO(memory_release)
		char *name = string_format("%s" PPROF_SAMPLES_SUFFIX, metric->name);
		placement->samples = put_type(writer, is_alone ? PPROF_SAMPLES : name, UNIT_COUNT);
	}
	bool is_signed = metric_is_increase(writer->profile, id);
	AUTO(memory_release)
	char *name = is_signed ? metric_net_name(metric) : string_copy(metric->name);
	placement->value = put_type(writer, name, metric->unit);
	if (is_signed)
		placement[1] = (struct placement){placement->value, NO_INDEX, true};
	uint32_t chosen = writer->request->metric.index;
	if (chosen == id.index || (is_signed && chosen == id.index + 1))
		wire_put_number(&writer->pending, PROFILE_DEFAULT_TYPE, string_id(writer, name));
	writer->counts.metrics++;
}

static void put_metrics(struct writer *writer)
{
	bool is_used[MAX_METRICS + 1] = {0};
	is_used[writer->request->metric.index] = true;
	VEC_FOREACH(weight, writer->request->weights)
		is_used[weight->metric.index] = true;
	size_t used_count = 0;
	for (uint32_t i = 0; i < writer->profile->metrics.count; i++) {
		is_used[i] |= profile_is_imported(writer->profile) &&
			      writer->profile->metrics.items[i].basis == BASIS_SAMPLED;
		is_used[i] |= metric_is_increase(writer->profile, (struct metric_id){i}) &&
			      is_used[i + 1];
		used_count += is_used[i];
		writer->placements[i] = (struct placement){NO_INDEX, NO_INDEX, false};
	}
	for (uint32_t i = 0; i < writer->profile->metrics.count; i++)
		if (is_used[i] && !writer->placements[i].is_negative)
			put_metric(writer, (struct metric_id){i}, used_count == 1);
}

/// pprof takes the first for the program. The flags keep it from looking for the files.
static void put_mapping(struct writer *writer, uint32_t index)
{
	const struct module *module = &writer->profile->modules.items[index];
	AUTO(buffer_release) struct buffer mapping = {0};
	wire_put_number(&mapping, MAPPING_ID, index + 1);
	wire_put_number(&mapping, MAPPING_PATH, string_id(writer, module->path));
	wire_put_number(&mapping, MAPPING_BUILD_ID, string_id(writer, module->build_id));
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED_FRAMES; flag++)
		wire_put_number(&mapping, flag, true);
	put_message(writer, PROFILE_MAPPING, &mapping);
}

static void put_run(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	for (int of_programs = 1; of_programs >= 0; of_programs--)
		for (uint32_t i = 0; i < profile->modules.count; i++)
			if (module_is_program(&profile->modules.items[i]) == of_programs)
				put_mapping(writer, i);
	const char *date = profile_text(profile, FACT_OF_RUN, 0, FACT_DATE);
	struct tm start = {0};
	if (date && strptime(date, "%FT%TZ", &start))
		wire_put_number(&writer->pending, PROFILE_TIME_NS,
				(uint64_t)timegm(&start) * NS_PER_S);
	wire_put_number(&writer->pending, PROFILE_DURATION_NS,
			profile_count(profile, FACT_OF_RUN, 0, FACT_ELAPSED_NS));

	AUTO(string_list_release) string_list comments = profile_warnings(profile);
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(profile);
	if (cut_short)
		string_list_adopt(&comments, string_format("cut short: %s", cut_short));
	if (profile_is_count(profile))
		string_list_add(&comments,
				"the stacks are estimated from calls; self values are exact");
	VEC_FOREACH(comment, &comments)
		wire_put_number(&writer->pending, PROFILE_COMMENT, string_id(writer, *comment));
}

static uint64_t put_function(struct writer *writer, uint64_t key, const struct function *function)
{
	uint32_t id = index_map_get(&writer->function_ids, key);
	if (id != NO_INDEX)
		return id;
	id = writer->function_ids.count + 1;
	index_map_put(&writer->function_ids, key, id);
	AUTO(buffer_release) struct buffer message = {0};
	wire_put_number(&message, FUNCTION_ID, id);
	wire_put_number(&message, FUNCTION_NAME, string_id(writer, function->name));
	wire_put_number(&message, FUNCTION_SYMBOL, string_id(writer, function->symbol));
	wire_put_number(&message, FUNCTION_FILE, string_id(writer, function->file));
	wire_put_number(&message, FUNCTION_LINE, function->line);
	put_message(writer, PROFILE_FUNCTION, &message);
	return id;
}

static void append_line(struct writer *writer, struct buffer *location, const struct frame *frame)
{
	struct function function = writer->profile->functions.items[frame->function.index];
	if (*frame->file && strcmp(frame->file, function.file) != 0) {
		function.file = frame->file;
		function.line = 0;
	}
	uint64_t key = index_pair(frame->function.index, string_id(writer, function.file));
	AUTO(buffer_release) struct buffer line = {0};
	wire_put_number(&line, LINE_FUNCTION, put_function(writer, key, &function));
	wire_put_number(&line, LINE_NUMBER, frame->line);
	wire_put_message(location, LOCATION_LINE, &line);
}

static uint64_t put_location(struct writer *writer, uint32_t index)
{
	struct location *locations = writer->locations.items;
	if (locations[index].is_written)
		return index + 1;
	locations[index].is_written = true;
	const struct frame *frames = writer->profile->frames.items;
	struct function_id innermost = frames[locations[index].frame.index].function;
	AUTO(buffer_release) struct buffer message = {0};
	wire_put_number(&message, LOCATION_ID, index + 1);
	wire_put_number(&message, LOCATION_MAPPING,
			writer->profile->functions.items[innermost.index].module.index + 1);
	for (uint32_t i = index; i != NO_INDEX; i = locations[i].outer)
		append_line(writer, &message, &frames[locations[i].frame.index]);
	put_message(writer, PROFILE_LOCATION, &message);
	return index + 1;
}

/// What a cut stack hangs from.
static uint64_t put_cut_location(struct writer *writer)
{
	if (writer->cut_location_id)
		return writer->cut_location_id;
	writer->cut_location_id = writer->locations.count + 1;
	const struct function cut = {.symbol = CUT_NAME, .name = CUT_NAME, .file = ""};
	AUTO(buffer_release) struct buffer line = {0};
	AUTO(buffer_release) struct buffer message = {0};
	wire_put_number(&line, LINE_FUNCTION, put_function(writer, UINT64_MAX, &cut));
	wire_put_number(&message, LOCATION_ID, writer->cut_location_id);
	wire_put_message(&message, LOCATION_LINE, &line);
	put_message(writer, PROFILE_LOCATION, &message);
	return writer->cut_location_id;
}

static void locate_stacks(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO(index_map_release) struct index_map by_key = {0};
	writer->stacks = memory_new(profile->stacks.count, sizeof(*writer->stacks));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		struct located_stack outer = {NO_INDEX, stack.parent};
		if (profile->frames.items[stack.frame.index].inlined &&
		    !stack_is_base(stack.parent))
			outer = writer->stacks[stack.parent.index];
		uint64_t key = index_pair(outer.location, stack.frame.index);
		uint32_t location = index_map_get(&by_key, key);
		if (location == NO_INDEX) {
			location = writer->locations.count;
			index_map_put(&by_key, key, location);
			VEC_PUSH(&writer->locations,
				 (struct location){stack.frame, outer.location, false});
		}
		writer->stacks[i] = (struct located_stack){location, outer.caller};
	}
}

/// As text, since pprof takes a number for a quantity, and drops a 0.
PRINTF_LIKE(4, 5)
static void append_label(struct writer *writer, struct buffer *sample, const char *key,
			 const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);
	AUTO(buffer_release) struct buffer label = {0};
	wire_put_number(&label, LABEL_KEY, string_id(writer, key));
	wire_put_number(&label, LABEL_TEXT, string_id(writer, text));
	wire_put_message(sample, SAMPLE_LABEL, &label);
}

static void append_labels(struct writer *writer, struct buffer *out, struct thread_id id)
{
	const struct thread *thread = &writer->profile->threads.items[id.index];
	const char *name = profile_thread_name(writer->profile, id);
	uint32_t rank = profile_thread_rank(writer->profile, id);
	if (thread->pid)
		append_label(writer, out, PPROF_LABEL_PID, "%u", thread->pid);
	if (thread->tid)
		append_label(writer, out, PPROF_LABEL_TID, "%u", thread->tid);
	if (*name && (thread->tid || writer->profile->threads.count > 1))
		append_label(writer, out, PPROF_LABEL_THREAD, "%s", name);
	if (rank != NO_INDEX)
		append_label(writer, out, PPROF_LABEL_RANK, "%u", rank);
}

static void put_sample(struct writer *writer, struct stack_id stack, const uint64_t *values,
		       const struct buffer *labels)
{
	AUTO(buffer_release) struct buffer numbers = {0};
	AUTO(buffer_release) struct buffer sample = {0};
	for (; !stack_is_base(stack); stack = writer->stacks[stack.index].caller)
		buffer_varint(&numbers, put_location(writer, writer->stacks[stack.index].location));
	if (stack.index == STACK_CUT.index)
		buffer_varint(&numbers, put_cut_location(writer));
	wire_put_message(&sample, SAMPLE_LOCATION, &numbers);
	for (size_t i = 0; i < writer->column_count; i++)
		buffer_varint(&numbers, values[i]);
	wire_put_message(&sample, SAMPLE_VALUE, &numbers);
	buffer_append(&sample, labels->bytes, labels->size);
	put_message(writer, PROFILE_SAMPLE, &sample);
	writer->counts.samples++;
}

static void add_weight(const struct writer *writer, const struct weight *weight, uint64_t *values)
{
	struct placement placement = writer->placements[weight->metric.index];
	values[placement.value] += placement.is_negative ? -weight->value : weight->value;
	if (placement.samples != NO_INDEX)
		values[placement.samples] += weight->samples;
}

static void put_samples(struct writer *writer)
{
	AUTO(vec_release) weight_list sorted = {0};
	VEC_FOREACH(weight, writer->request->weights) {
		VEC_PUSH(&sorted, *weight);
		if (!writer->request->has_threads)
			VEC_LAST(&sorted).thread.index = 0;
	}
	VEC_SORT_BY(&sorted, stack);
	VEC_SORT_BY(&sorted, thread);

	AUTO(buffer_release) struct buffer labels = {0};
	for (size_t i = 0; i < sorted.count && !ferror(writer->out);) {
		struct weight first = sorted.items[i];
		if (writer->request->has_threads &&
		    (i == 0 || sorted.items[i - 1].thread.index != first.thread.index)) {
			labels.size = 0;
			append_labels(writer, &labels, first.thread);
		}
		uint64_t values[2 * MAX_METRICS] = {0};
		for (; i < sorted.count && sorted.items[i].stack.index == first.stack.index &&
		       sorted.items[i].thread.index == first.thread.index;
		     i++)
			add_weight(writer, &sorted.items[i], values);
		put_sample(writer, first.stack, values, &labels);
	}
}

struct pprof_counts pprof_write(const struct pprof_request *request, FILE *out)
{
	AUTO(writer_release)
	struct writer writer = {.request = request, .profile = request->profile, .out = out};
	// It fails only without memory.
	if (deflateInit2(&writer.zlib, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	string_id(&writer, "");
	put_metrics(&writer);
	put_run(&writer);
	locate_stacks(&writer);
	put_samples(&writer);
	compress_pending(&writer, Z_FINISH);
	return writer.counts;
}
