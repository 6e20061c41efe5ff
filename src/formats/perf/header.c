#include "formats/perf/header.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "base/text.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"

enum {
	MAGIC_BYTES = sizeof(MAGIC) - 1,
	PIPE_HEADER_BYTES = 16,
	SECTION_BYTES = 16,
	FEATURE_WORDS = 4,
	/// In a build id's record: its length follows it.
	MISC_BUILD_ID_HAS_SIZE = 1 << 15,
	UPDATE_OF_NAME = 2,
};

enum feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_COUNTS = 7,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_PARTS = 24,
};

bool perf_header_has_magic(const uint8_t *bytes, size_t size)
{
	return size >= MAGIC_BYTES && (memcmp(bytes, MAGIC, MAGIC_BYTES) == 0 ||
				       memcmp(bytes, SWAPPED_MAGIC, MAGIC_BYTES) == 0 ||
				       memcmp(bytes, FIRST_MAGIC, MAGIC_BYTES) == 0);
}

struct build_id_text build_id_format(struct fields bytes)
{
	struct build_id_text id = {""};
	uint8_t byte;
	for (size_t i = 0; i < MAX_BUILD_ID_BYTES && cursor_u8(&bytes.in, &byte); i++)
		snprintf(id.text + 2 * i, 3, "%02x", byte);
	if (id.text[strspn(id.text, "0")] == '\0')
		id.text[0] = '\0';
	return id;
}

bool build_id_matches(const char *recorded, const char *actual)
{
	size_t length = strnlen(actual, (size_t)2 * MAX_BUILD_ID_BYTES);
	return length > 0 && strncmp(recorded, actual, length) == 0 &&
	       recorded[length + strspn(recorded + length, "0")] == '\0';
}

static bool add_build_id(struct perf_header *header, struct perf_record record)
{
	struct fields *in = &record.body;
	fields_u32(in); // pid
	struct fields id = fields_take(in, MAX_BUILD_ID_BYTES, 1);
	struct fields size = fields_take(in, sizeof(uint32_t), 1);
	const char *path = fields_string(in);
	if (in->has_failed)
		return false;
	if (record.misc & MISC_BUILD_ID_HAS_SIZE)
		id = fields_take(&id, size.in.bytes[0], 1);
	uint32_t path_index = string_table_intern(&header->strings, path);
	index_map_put(&header->build_ids, path_index,
		      string_table_intern(&header->strings, build_id_format(id).text));
	return true;
}

const char *perf_header_build_id(const struct perf_header *header, const char *path)
{
	uint32_t index =
		index_map_get(&header->build_ids, string_table_find(&header->strings, path));
	return index == NO_INDEX ? "" : header->strings.strings.items[index];
}

static void read_event_names(struct perf_header *header, struct fields in)
{
	uint32_t count = fields_u32(&in);
	uint32_t attribute_bytes = fields_u32(&in);
	for (uint32_t i = 0; i < count && !in.has_failed; i++) {
		fields_take(&in, attribute_bytes, 1);
		uint32_t id_count = fields_u32(&in);
		const char *name = fields_sized_string(&in);
		struct fields ids = fields_take(&in, id_count, sizeof(uint64_t));
		uint32_t event = index_map_get(&header->events.by_id, fields_u64(&ids));
		recorded_events_rename(&header->events, event == NO_INDEX ? i : event, name);
	}
}

static void read_command(struct perf_header *header, struct fields in)
{
	for (uint32_t left = fields_u32(&in); left > 0; left--) {
		const char *word = fields_sized_string(&in);
		if (in.has_failed)
			return;
		string_list_add(&header->command, word);
	}
}

static void read_feature(struct perf_header *header, uint64_t feature, struct fields in)
{
	switch (feature) {
	case FEATURE_BUILD_IDS:
		for (struct perf_record record; perf_record_take(&in, &record);)
			add_build_id(header, record);
		break;
	case FEATURE_HOST:
		header->host = string_table_keep(&header->strings, fields_sized_string(&in));
		break;
	case FEATURE_KERNEL_RELEASE:
		header->kernel_release =
			string_table_keep(&header->strings, fields_sized_string(&in));
		break;
	case FEATURE_ARCHITECTURE:
		header->architecture =
			string_table_keep(&header->strings, fields_sized_string(&in));
		break;
	case FEATURE_CPU_COUNTS:
		fields_u32(&in); // those that exist, and then those that are online
		header->cpu_count = fields_u32(&in);
		break;
	case FEATURE_COMMAND:
		read_command(header, in);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(header, in);
		break;
	default:
		break;
	}
}

/// Takes an offset and a size, and returns that part of the file.
static struct fields take_section(struct fields *in, struct cursor file)
{
	struct fields whole = fields_over(file.bytes, file.size, in->is_swapped);
	whole.has_failed = !cursor_seek(&whole.in, fields_u64(in));
	uint64_t size_bytes = fields_u64(in);
	if (whole.has_failed || in->has_failed)
		return (struct fields){.has_failed = true};
	return fields_take(&whole, size_bytes, 1);
}

/// The bits are in words of the recording machine, which may have had 32 bits. Every perf writes
/// the host's name.
static uint64_t take_feature_bits(struct fields *in)
{
	uint64_t bits = fields_u64(in);
	fields_take(in, FEATURE_WORDS - 1, sizeof(uint64_t));
	return in->is_swapped && !(bits >> FEATURE_HOST & 1) ? bits << 32 | bits >> 32 : bits;
}

static void read_features(struct perf_header *header, struct cursor file, uint64_t bits)
{
	struct fields table = fields_over(file.bytes, file.size, header->is_swapped);
	fields_take(&table, header->data_offset + header->data_bytes, 1);
	for (uint64_t feature = 0; feature < 64; feature++) {
		if (!(bits >> feature & 1))
			continue;
		struct fields section = take_section(&table, file);
		if (section.has_failed)
			header->damage = "it ends before its names of events and build ids do";
		else
			read_feature(header, feature, section);
	}
}

static bool read_events(struct perf_header *header, struct cursor file, struct fields table,
			uint64_t entry_bytes)
{
	if (table.has_failed || entry_bytes <= SECTION_BYTES)
		return false;
	// Lists that overlap would take quadratic time.
	size_t id_bytes = 0;
	while (fields_left(&table) >= entry_bytes) {
		struct fields attributes = fields_take(&table, entry_bytes - SECTION_BYTES, 1);
		struct fields ids = take_section(&table, file);
		id_bytes += fields_left(&ids);
		if (id_bytes > file.size ||
		    !recorded_events_add(&header->events, attributes, ids, false))
			return false;
	}
	return header->events.list.count > 0;
}

static struct error *refuse_header(void)
{
	return error_hint(error_new("its header is cut short or corrupt, so no record can be read"),
			  "copy the file again, or repeat the recording");
}

struct error *perf_header_read(struct cursor file, struct perf_header *out)
{
	if (!perf_header_has_magic(file.bytes, file.size))
		return refuse_header();
	if (memcmp(file.bytes, FIRST_MAGIC, MAGIC_BYTES) == 0)
		return error_hint(error_new("it has the layout of perf before Linux 3.4"),
				  "turn it into text with `perf script`, and name that file");
	out->file_bytes = file.size;
	out->is_swapped = memcmp(file.bytes, SWAPPED_MAGIC, MAGIC_BYTES) == 0;
	struct fields in = fields_over(file.bytes, file.size, out->is_swapped);
	fields_take(&in, MAGIC_BYTES, 1);
	if (fields_u64(&in) == PIPE_HEADER_BYTES) {
		out->data_offset = PIPE_HEADER_BYTES;
		out->data_bytes = file.size - PIPE_HEADER_BYTES;
		return NULL;
	}

	uint64_t entry_bytes = fields_u64(&in);
	struct fields events = take_section(&in, file);
	out->data_offset = fields_u64(&in);
	out->data_bytes = fields_u64(&in);
	fields_take(&in, SECTION_BYTES, 1); // types of events, which perf no longer writes
	uint64_t features = take_feature_bits(&in);
	if (in.has_failed || out->data_offset > file.size ||
	    !read_events(out, file, events, entry_bytes))
		return refuse_header();

	out->has_parts = features >> FEATURE_PARTS & 1;
	uint64_t room_bytes = file.size - out->data_offset;
	if (out->data_bytes > 0 && out->data_bytes <= room_bytes) {
		read_features(out, file, features);
		return NULL;
	}
	out->damage = out->data_bytes == 0 ? "perf record did not finish it" : "it ends early";
	out->data_bytes = room_bytes;
	return NULL;
}

static bool add_event(struct perf_header *header, struct fields in)
{
	struct fields start = in;
	fields_u32(&start); // type
	struct fields attributes = fields_take(&in, fields_u32(&start), 1);
	return recorded_events_add(&header->events, attributes, in, true);
}

static void update_event(struct perf_header *header, struct fields in)
{
	uint64_t kind = fields_u64(&in);
	uint32_t event = index_map_get(&header->events.by_id, fields_u64(&in));
	if (kind == UPDATE_OF_NAME)
		recorded_events_rename(&header->events, event, fields_string(&in));
}

bool perf_header_add_record(struct perf_header *header, struct perf_record record)
{
	switch (record.type) {
	case RECORD_ATTRIBUTES:
		return add_event(header, record.body);
	case RECORD_BUILD_ID:
		return add_build_id(header, record);
	case RECORD_EVENT_UPDATE:
		update_event(header, record.body);
		return true;
	case RECORD_FEATURE: {
		uint64_t feature = fields_u64(&record.body);
		read_feature(header, feature, record.body);
		return true;
	}
	default:
		return true;
	}
}

void perf_header_release(struct perf_header *header)
{
	recorded_events_release(&header->events);
	string_list_release(&header->command);
	string_table_release(&header->strings);
	index_map_release(&header->build_ids);
}
