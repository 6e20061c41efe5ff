#include "target/perf_decode.h"

#include <stdio.h>

/// From the order of PERF_SAMPLED_REGISTERS to DWARF's.
static const uint8_t dwarf_numbers[UNWIND_REGISTER_COUNT] = {
	UNWIND_RAX,    UNWIND_RBX,    UNWIND_RCX,    UNWIND_RDX,    UNWIND_RSI,	   UNWIND_RDI,
	UNWIND_RBP,    UNWIND_RSP,    UNWIND_RIP,    UNWIND_R8,	    UNWIND_R8 + 1, UNWIND_R8 + 2,
	UNWIND_R8 + 3, UNWIND_R8 + 4, UNWIND_R8 + 5, UNWIND_R8 + 6, UNWIND_R15,
};

/// The layouts of perf_event_open(2), for the fields that a perf_group asks for.
struct sample_start {
	uint64_t id;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
};

/// Ends every record that is not a sample.
struct record_trailer {
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t id;
};

struct mmap2_fields {
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	union {
		struct {
			uint32_t major;
			uint32_t minor;
			uint64_t inode;
			uint64_t generation;
		} file;
		struct {
			uint8_t size;
			uint8_t reserved[3];
			uint8_t bytes[BUILD_ID_MAX_BYTES];
		} build_id;
	};
	uint32_t protection;
	uint32_t flags;
};

uint64_t perf_decode_time(const struct perf_record *record)
{
	struct cursor in = record->body;
	struct sample_start start;
	if (record->header.type == PERF_RECORD_SAMPLE)
		return cursor_copy(&in, sizeof(start), &start) ? start.time_ns : 0;

	struct record_trailer trailer;
	if (in.size < sizeof(trailer))
		return 0;
	memcpy(&trailer, in.bytes + in.size - sizeof(trailer), sizeof(trailer));
	return trailer.time_ns;
}

static bool decode_kernel_chain(struct cursor *in, struct perf_sample *out)
{
	uint64_t count;
	return cursor_u64(in, &count) && count <= cursor_left(in) / sizeof(uint64_t) &&
	       cursor_slice(in, count * sizeof(uint64_t), &out->kernel_chain);
}

static bool decode_registers(struct cursor *in, struct perf_sample *out)
{
	uint64_t abi;
	if (!cursor_u64(in, &abi))
		return false;
	for (size_t i = 0; i < UNWIND_REGISTER_COUNT && abi != PERF_SAMPLE_REGS_ABI_NONE; i++)
		if (!cursor_u64(in, &out->registers.values[dwarf_numbers[i]]))
			return false;
	out->has_registers = abi == PERF_SAMPLE_REGS_ABI_64;
	out->registers.known = (1U << UNWIND_REGISTER_COUNT) - 1;
	return true;
}

static bool decode_stack(struct cursor *in, struct perf_sample *out)
{
	uint64_t limit;
	uint64_t used = 0;
	struct cursor room;
	if (!cursor_u64(in, &limit) || !cursor_slice(in, limit, &room) ||
	    (limit > 0 && !cursor_u64(in, &used)))
		return false;
	out->stack_limit_bytes = limit;
	return cursor_slice(&room, used, &out->stack);
}

bool perf_decode_sample(const struct perf_group *group, const struct perf_record *record,
			struct perf_sample *out)
{
	struct cursor in = record->body;
	struct sample_start start;
	if (!cursor_copy(&in, sizeof(start), &start))
		return false;
	uint32_t source = index_map_get(&group->by_id, start.id);
	if (source == NO_INDEX || !perf_source_has_samples(&group->sources.items[source]))
		return false;

	*out = (struct perf_sample){
		.source = source,
		.pid = (pid_t)start.pid,
		.tid = (pid_t)start.tid,
		.time_ns = start.time_ns,
		.period = group->sources.items[source].period,
	};
	if (perf_source_has_points(&group->sources.items[source]))
		return decode_registers(&in, out) && decode_stack(&in, out);
	return (out->period || cursor_u64(&in, &out->period)) &&
	       (!group->samples_kernel || decode_kernel_chain(&in, out)) &&
	       decode_registers(&in, out) && decode_stack(&in, out);
}

static bool decode_mapping(const struct perf_record *record, struct cursor *in,
			   struct perf_news *out)
{
	struct mmap2_fields fields;
	const char *path;
	if (!cursor_copy(in, sizeof(fields), &fields) || !cursor_string(in, &path))
		return false;
	out->mapping = (struct mapping_news){
		.start = fields.start,
		.end = fields.start + fields.length,
		.file_offset = fields.file_offset,
		// Anonymous memory is called "//anon".
		.path = path[0] == '/' && path[1] == '/' ? "" : path,
		.build_id = out->build_id,
	};
	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		out->mapping.inode = fields.file.inode;
		out->mapping.inode_generation = fields.file.generation;
		return true;
	}
	for (size_t i = 0; i < fields.build_id.size && i < BUILD_ID_MAX_BYTES; i++)
		snprintf(&out->build_id[2 * i], sizeof("ff"), "%02x", fields.build_id.bytes[i]);
	return true;
}

static bool decode_id(struct cursor *in, pid_t *out)
{
	return cursor_copy(in, sizeof(*out), out);
}

bool perf_decode_news(const struct perf_record *record, struct perf_news *out)
{
	struct cursor in = record->body;
	*out = (struct perf_news){0};
	switch (record->header.type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return decode_id(&in, &out->pid) && decode_id(&in, &out->parent_pid) &&
		       decode_id(&in, &out->tid) && decode_id(&in, &out->parent_tid);
	case PERF_RECORD_COMM:
		return decode_id(&in, &out->pid) && decode_id(&in, &out->tid) &&
		       cursor_string(&in, &out->name);
	case PERF_RECORD_MMAP2:
		return decode_id(&in, &out->pid) && decode_id(&in, &out->tid) &&
		       decode_mapping(record, &in, out);
	default:
		return false;
	}
}

bool perf_decode_switch(const struct perf_group *group, const struct perf_record *record,
			struct perf_switch *out)
{
	struct cursor in = record->body;
	struct record_trailer trailer;
	if (!cursor_copy(&in, sizeof(trailer), &trailer))
		return false;
	*out = (struct perf_switch){
		.source = index_map_get(&group->by_id, trailer.id),
		.pid = (pid_t)trailer.pid,
		.tid = (pid_t)trailer.tid,
		.time_ns = trailer.time_ns,
		.is_out = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT,
		.is_preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
	};
	return true;
}

uint64_t perf_decode_lost(const struct perf_record *record)
{
	struct cursor in = record->body;
	uint64_t id;
	uint64_t count;
	return cursor_u64(&in, &id) && cursor_u64(&in, &count) ? count : 0;
}
