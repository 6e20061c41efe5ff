#include "count/raw_image.h"

#include <unistd.h>

#include "profile/profile.h"

enum {
	OPEN_CALL_SLOTS = sizeof(struct count_open_call) / sizeof(uint64_t)
};

static bool read_at(int fd, uint64_t offset, size_t size, void *out)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool raw_header_read(int fd, struct count_header *out)
{
	return read_at(fd, 0, sizeof(*out), out) && out->magic == COUNT_MAGIC;
}

/// Whether the record has a terminated string from this offset.
static bool has_string_at(const struct count_record *record, size_t offset)
{
	return record->size_bytes > offset &&
	       memchr((const char *)record + offset, 0, record->size_bytes - offset);
}

static bool has_slots(const struct raw_image *image, uint64_t first, uint32_t count)
{
	return first < image->header.slot_count && count <= image->header.slot_count - first;
}

static bool add_command(struct raw_image *image, const struct count_command *command)
{
	if (!has_string_at(&command->record, offsetof(struct count_command, text)))
		return false;
	image->program = command->text;
	return true;
}

static bool add_mapping(struct raw_image *image, const struct count_mapping *mapping)
{
	VEC_PUSH(&image->mappings, mapping);
	return has_string_at(&mapping->record, offsetof(struct count_mapping, path));
}

static bool add_block(struct raw_image *image, const struct count_block *block)
{
	size_t size = block->record.size_bytes;
	const size_t fixed_size = offsetof(struct count_block, lengths);
	if (size < fixed_size || size - fixed_size < block->instruction_count ||
	    block->mapping >= image->mappings.count ||
	    (block->parent != COUNT_NONE && block->parent >= image->blocks.count))
		return false;
	size_t code_size = 0;
	for (size_t i = 0; i < block->instruction_count; i++) {
		if (block->lengths[i] > MAX_INSTRUCTION_BYTES)
			return false;
		code_size += block->lengths[i];
	}
	VEC_PUSH(&image->blocks, block);
	return !raw_block_code(image, block) ||
	       code_size <= size - fixed_size - block->instruction_count;
}

static bool is_valid_edge(const struct raw_image *image, const struct count_edge *edge)
{
	if (edge->record.size_bytes < sizeof(*edge) || edge->kind > COUNT_EDGE_SIGNAL)
		return false;
	bool is_plain = edge->kind == COUNT_EDGE_PLAIN;
	if (!has_slots(image, edge->slot, is_plain ? 1 : 2 + (edge->has_stub_cost != 0)) ||
	    (!is_plain && edge->callee >= image->blocks.count))
		return false;
	if (edge->kind >= COUNT_EDGE_THREAD_START)
		return true;
	return edge->block < image->blocks.count &&
	       edge->executed <= image->blocks.items[edge->block]->instruction_count &&
	       (is_plain || edge->executed > 0);
}

static bool add_edge(struct raw_image *image, const struct count_edge *edge)
{
	VEC_PUSH(&image->edges, edge);
	return is_valid_edge(image, edge);
}

static bool add_repeat(struct raw_image *image, const struct count_repeat *repeat)
{
	VEC_PUSH(&image->repeats, repeat);
	return repeat->record.size_bytes >= sizeof(*repeat) && has_slots(image, repeat->slot, 1) &&
	       repeat->block < image->blocks.count &&
	       image->blocks.items[repeat->block]->instruction_count > 0;
}

static bool add_frame(struct raw_image *image, const struct count_frame *frame)
{
	VEC_PUSH(&image->frames, frame);
	return frame->record.size_bytes >= sizeof(*frame) &&
	       has_slots(image, frame->slot, OPEN_CALL_SLOTS);
}

static bool add_thread(struct raw_image *image, const struct count_thread *thread)
{
	VEC_PUSH(&image->threads, (struct raw_thread){.start = thread});
	return thread->record.size_bytes >= sizeof(*thread) &&
	       memchr(thread->name, 0, sizeof(thread->name));
}

static bool add_thread_end(struct raw_image *image, const struct count_thread_end *end)
{
	size_t size = end->record.size_bytes;
	if (size < sizeof(*end) ||
	    (size - sizeof(*end)) / sizeof(end->values[0]) < end->value_count ||
	    end->thread >= image->threads.count)
		return false;
	for (size_t i = 0; i < end->value_count; i++)
		if (!has_slots(image, end->values[i].slot, 1))
			return false;
	image->threads.items[end->thread].end = end;
	return true;
}

static bool add_record(struct raw_image *image, const void *record)
{
	uint32_t kind = ((const struct count_record *)record)->kind;
	switch (kind) {
	case COUNT_RECORD_VOID:
		return true;
	case COUNT_RECORD_COMMAND:
		return add_command(image, record);
	case COUNT_RECORD_MAPPING:
		return add_mapping(image, record);
	case COUNT_RECORD_BLOCK:
		return add_block(image, record);
	case COUNT_RECORD_EDGE:
		return add_edge(image, record);
	case COUNT_RECORD_REPEAT:
		return add_repeat(image, record);
	case COUNT_RECORD_FRAME:
		return add_frame(image, record);
	case COUNT_RECORD_THREAD:
		return add_thread(image, record);
	case COUNT_RECORD_THREAD_END:
		return add_thread_end(image, record);
	default:
		VEC_PUSH(&image->simulation_records, record);
		return kind >= COUNT_RECORD_SIMULATION;
	}
}

static struct error *index_log(struct raw_image *image)
{
	for (size_t offset = 0; offset < image->log.size;) {
		const struct count_record *record = (const void *)(image->log.bytes + offset);
		size_t left = image->log.size - offset;
		if (left < sizeof(*record) || record->size_bytes < sizeof(*record) ||
		    record->size_bytes > left || record->size_bytes % COUNT_RECORD_ALIGNMENT != 0 ||
		    !add_record(image, record))
			return error_new("the record at byte %zu of its log is not valid", offset);
		offset += record->size_bytes;
	}
	return NULL;
}

struct error *raw_image_read(int fd, struct raw_image *image)
{
	struct count_header *header = &image->header;
	image->program = "";
	if (!raw_header_read(fd, header) || header->slot_count > COUNT_MAX_SLOTS ||
	    header->slot_count <= COUNT_TOTAL_SLOT ||
	    header->log_bytes > COUNT_AREAS_OFFSET - COUNT_LOG_OFFSET)
		return error_new("its header is not valid");
	uint8_t *log = buffer_reserve(&image->log, header->log_bytes);
	memory_will_fill(log, header->log_bytes);
	if (!read_at(fd, COUNT_LOG_OFFSET, header->log_bytes, log))
		return error_new("its log is incomplete");
	image->log.size = header->log_bytes;
	return index_log(image);
}

static void close_open_calls(const struct raw_image *image, uint64_t *slots)
{
	uint64_t total = slots[COUNT_TOTAL_SLOT];
	VEC_FOREACH(frame, &image->frames) {
		struct count_open_call call;
		memcpy(&call, &slots[(*frame)->slot], sizeof(call));
		size_t cost_slot = call.cost_offset / sizeof(*slots);
		if (call.stack_pointer && cost_slot < image->header.slot_count &&
		    call.entry_total <= total)
			slots[cost_slot] += total - call.entry_total;
	}
}

bool raw_thread_read_slots(int fd, const struct raw_image *image, const struct raw_thread *thread,
			   uint64_t *slots)
{
	size_t size = image->header.slot_count * sizeof(*slots);
	uint32_t area = thread->start->area;
	if (area == COUNT_NONE)
		return false;
	if (thread->end) {
		memset(slots, 0, size);
		for (size_t i = 0; i < thread->end->value_count; i++)
			slots[thread->end->values[i].slot] = thread->end->values[i].value;
	} else if (!read_at(fd, COUNT_AREAS_OFFSET + area * COUNT_AREA_BYTES, size, slots)) {
		return false;
	}
	close_open_calls(image, slots);
	return true;
}

void raw_image_release(struct raw_image *image)
{
	buffer_release(&image->log);
	vec_release(&image->mappings);
	vec_release(&image->blocks);
	vec_release(&image->edges);
	vec_release(&image->repeats);
	vec_release(&image->frames);
	vec_release(&image->threads);
	vec_release(&image->simulation_records);
}
