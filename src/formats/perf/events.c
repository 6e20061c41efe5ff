#include "formats/perf/events.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/buffer.h"

enum {
	WORD_BYTES = sizeof(uint64_t),
	BRANCH_BYTES = 3 * WORD_BYTES,
	DEFAULT_MAX_CHAIN = 127,
	/// PERF_SAMPLE_BRANCH_COUNTERS, since Linux 6.8.
	BRANCHES_HAVE_COUNTERS = 1 << 19,
};

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};
static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static const char *const cache_names[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};
/// By operation, and then for accesses and for misses.
static const char *const cache_results[][2] = {
	{"loads", "load-misses"},
	{"stores", "store-misses"},
	{"prefetches", "prefetch-misses"},
};

static void append_kind(struct buffer *name, const struct recorded_event *event)
{
	uint64_t config = event->config;
	uint8_t cache = config;
	uint8_t operation = config >> 8;
	uint64_t result = config >> 16;
	if (event->type == PERF_TYPE_HARDWARE && config < ARRAY_LENGTH(hardware_names))
		buffer_puts(name, hardware_names[config]);
	else if (event->type == PERF_TYPE_SOFTWARE && config < ARRAY_LENGTH(software_names))
		buffer_puts(name, software_names[config]);
	else if (event->type == PERF_TYPE_HW_CACHE && cache < ARRAY_LENGTH(cache_names) &&
		 operation < ARRAY_LENGTH(cache_results) &&
		 result <= PERF_COUNT_HW_CACHE_RESULT_MISS)
		buffer_printf(name, "%s-%s", cache_names[cache], cache_results[operation][result]);
	else
		buffer_printf(name, "event-%u-%#" PRIx64, event->type, config);
}

static void append_if_included(struct buffer *modifiers, const struct recorded_event *event,
			       uint64_t exclusion, char letter)
{
	if (!(event->flags & exclusion))
		buffer_u8(modifiers, letter);
}

/// A pipe of an older perf has no names, and gets those that perf shows for it. A file lacks them
/// only if it has lost its end, and gets those that were probably typed, with no word of guests.
static char *name_from_attributes(const struct recorded_event *event, bool is_of_pipe)
{
	AUTO(buffer_release) struct buffer modifiers = {0};
	if (event->flags &
	    (EVENT_EXCLUDES_KERNEL | EVENT_EXCLUDES_USER | EVENT_EXCLUDES_HYPERVISOR)) {
		append_if_included(&modifiers, event, EVENT_EXCLUDES_KERNEL, 'k');
		append_if_included(&modifiers, event, EVENT_EXCLUDES_USER, 'u');
		append_if_included(&modifiers, event, EVENT_EXCLUDES_HYPERVISOR, 'h');
	}
	buffer_append(&modifiers, "ppp", event->flags >> EVENT_PRECISION_SHIFT & 3);
	bool excludes_guests = event->flags & EVENT_EXCLUDES_GUESTS;
	if (is_of_pipe &&
	    (event->flags & EVENT_EXCLUDES_HOST || excludes_guests == (modifiers.size > 0))) {
		append_if_included(&modifiers, event, EVENT_EXCLUDES_HOST, 'H');
		append_if_included(&modifiers, event, EVENT_EXCLUDES_GUESTS, 'G');
	}
	AUTO(buffer_release) struct buffer kind = {0};
	append_kind(&kind, event);
	return string_format("%s%s%s", buffer_text(&kind), modifiers.size ? ":" : "",
			     buffer_text(&modifiers));
}

/// A big-endian compiler lays out bit fields from the highest bit.
static uint64_t reverse_bits(uint64_t word)
{
	uint64_t reversed = 0;
	for (size_t bit = 0; bit < 64; bit++)
		reversed = reversed << 1 | (word >> bit & 1);
	return reversed;
}

/// Fields that an older perf does not have read as 0.
static struct recorded_event decode_attributes(struct fields in)
{
	struct recorded_event event = {.type = fields_u32(&in)};
	fields_u32(&in); // size
	event.config = fields_u64(&in);
	event.period = fields_u64(&in);
	event.sample_type = fields_u64(&in);
	event.read_format = fields_u64(&in);
	event.flags = in.is_swapped ? reverse_bits(fields_u64(&in)) : fields_u64(&in);
	fields_take(&in, 3, WORD_BYTES); // wake-up, breakpoint, config1 and config2
	event.branch_sample_type = in.has_failed ? 0 : fields_u64(&in);
	event.user_registers = in.has_failed ? 0 : fields_u64(&in);
	fields_take(&in, 5, sizeof(uint32_t)); // stack size, clock, registers and watermark
	event.max_chain = in.has_failed ? 0 : fields_u16(&in);
	if (event.max_chain == 0)
		event.max_chain = DEFAULT_MAX_CHAIN;
	return event;
}

bool recorded_events_add(struct recorded_events *events, struct fields attributes,
			 struct fields ids, bool is_of_pipe)
{
	if (fields_left(&attributes) < PERF_ATTR_SIZE_VER0 || events->list.count == MAX_PERF_EVENTS)
		return false;
	struct recorded_event event = decode_attributes(attributes);
	event.name = name_from_attributes(&event, is_of_pipe);
	while (fields_left(&ids) >= WORD_BYTES)
		index_map_put(&events->by_id, fields_u64(&ids), events->list.count);
	VEC_PUSH(&events->list, event);
	return true;
}

void recorded_events_rename(struct recorded_events *events, uint32_t index, const char *name)
{
	if (index >= events->list.count || !*name)
		return;
	free(events->list.items[index].name);
	events->list.items[index].name = string_copy(name);
}

void recorded_events_release(struct recorded_events *events)
{
	VEC_FOREACH(event, &events->list)
		free(event->name);
	vec_release(&events->list);
	index_map_release(&events->by_id);
}

bool recorded_event_is_clock(const struct recorded_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

/// Without -mpopcnt the builtin is a call, and most masks here are empty or nearly.
static inline size_t count_bits(uint64_t mask)
{
	size_t count = 0;
	for (; mask; mask &= mask - 1)
		count++;
	return count;
}

/// Records that perf made up itself have the id 0, and the layout of the first event.
static uint32_t event_of_id(const struct recorded_events *events, uint64_t id)
{
	return id == 0 ? 0 : index_map_get(&events->by_id, id);
}

/// perf makes sure that the id is in the same place for all events.
static uint32_t event_of_sample(const struct recorded_events *events, struct fields body)
{
	if (events->list.count <= 1)
		return events->list.count - 1;
	uint64_t type = events->list.items[0].sample_type;
	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	const uint64_t before_id =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		fields_take(&body, count_bits(type & before_id), WORD_BYTES);
	return event_of_id(events, fields_u64(&body));
}

static void take_counters(struct fields *in, uint64_t format, struct recorded_sample *out)
{
	size_t times = count_bits(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t words = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	uint64_t count = 1;
	out->counter_id_offset = WORD_BYTES;
	if (format & PERF_FORMAT_GROUP) {
		count = fields_u64(in);
		fields_take(in, times, WORD_BYTES);
	} else {
		words += times;
		out->counter_id_offset += times * WORD_BYTES;
	}
	out->counter_bytes = words * WORD_BYTES;
	struct fields counters = fields_take(in, count, out->counter_bytes);
	if (format & PERF_FORMAT_ID)
		out->counters = counters;
}

static void take_branches(struct fields *in, uint64_t branch_type, struct recorded_sample *out)
{
	uint64_t count = fields_u64(in);
	if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		fields_u64(in);
	out->branches = fields_take(in, count, BRANCH_BYTES);
	if (branch_type & BRANCHES_HAVE_COUNTERS)
		fields_take(in, count, WORD_BYTES);
}

static void take_stack(struct fields *in, struct recorded_sample *out)
{
	uint64_t room_bytes = fields_u64(in);
	if (room_bytes == 0)
		return;
	struct fields room = fields_take(in, room_bytes, 1);
	out->stack = fields_take(&room, fields_u64(in), 1);
}

bool recorded_sample_decode(const struct recorded_events *events, struct fields body,
			    struct recorded_sample *out)
{
	out->event = event_of_sample(events, body);
	if (out->event == NO_INDEX)
		return false;
	const struct recorded_event *event = &events->list.items[out->event];
	uint64_t type = event->sample_type;
	struct fields *in = &body;
	if (type & PERF_SAMPLE_IDENTIFIER)
		fields_u64(in);
	out->runtime_addr = type & PERF_SAMPLE_IP ? fields_u64(in) : 0;
	out->pid = type & PERF_SAMPLE_TID ? fields_u32(in) : 0;
	out->tid = type & PERF_SAMPLE_TID ? fields_u32(in) : 0;
	out->time = type & PERF_SAMPLE_TIME ? fields_u64(in) : 0;
	const uint64_t unused =
		PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	fields_take(in, count_bits(type & unused), WORD_BYTES);
	out->period = type & PERF_SAMPLE_PERIOD		   ? fields_u64(in)
		      : event->flags & EVENT_HAS_FREQUENCY ? 1
							   : event->period;

	out->counters = out->chain = out->branches = (struct fields){0};
	out->registers = out->stack = (struct fields){0};
	if (type & PERF_SAMPLE_READ)
		take_counters(in, event->read_format, out);
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->chain = fields_take(in, fields_u64(in), WORD_BYTES);
	if (type & PERF_SAMPLE_RAW)
		fields_take(in, fields_u32(in), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(in, event->branch_sample_type, out);
	out->register_abi = type & PERF_SAMPLE_REGS_USER ? fields_u64(in) : 0;
	if (out->register_abi != PERF_SAMPLE_REGS_ABI_NONE)
		out->registers = fields_take(in, count_bits(event->user_registers), WORD_BYTES);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(in, out);
	return !in->has_failed;
}

bool recorded_events_have_times(const struct recorded_events *events)
{
	VEC_FOREACH(event, &events->list)
		if (!(event->sample_type & PERF_SAMPLE_TIME) ||
		    !(event->flags & EVENT_MARKS_ALL_RECORDS))
			return false;
	return true;
}

/// `position` counts from 1.
static uint64_t word_from_end(struct fields body, size_t position)
{
	size_t distance = position * WORD_BYTES;
	return distance <= body.in.size && cursor_seek(&body.in, body.in.size - distance)
		       ? fields_u64(&body)
		       : 0;
}

uint64_t recorded_news_time(const struct recorded_events *events, struct fields body)
{
	if (events->list.count == 0)
		return 0;
	const struct recorded_event *event = &events->list.items[0];
	if (event->sample_type & PERF_SAMPLE_IDENTIFIER) {
		uint32_t index = event_of_id(events, word_from_end(body, 1));
		event = &events->list.items[index == NO_INDEX ? 0 : index];
	}
	const uint64_t after_time =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	return word_from_end(body, 1 + count_bits(event->sample_type & after_time));
}
