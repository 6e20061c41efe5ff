#include "analysis/mpi/log_reader.h"

#include "analysis/mpi/log_items.h"

/// Returns false at the end.
static bool load_block(struct log_reader *reader)
{
	const struct reel *reel = &reader->thread->reel;
	if (reader->next_block == reel->blocks.count)
		return false;
	struct cursor block =
		reel_read_block(reel, &reader->log->spool, reader->next_block++, &reader->block);
	if (block.size == 0)
		return false;
	reader->next = block.bytes;
	reader->end = block.bytes + block.size;
	return true;
}

bool log_reader_advance(struct log_reader *reader)
{
	if (reader->next == reader->end && !load_block(reader))
		return false;
	const uint8_t *in = reader->next + 1;
	reader->time_ns += reel_take_varint(&in);
	reader->next = in;
	return true;
}

static inline void read_message(const uint8_t **in, enum detail_kind kind, struct event_detail *out)
{
	out->kind = kind;
	out->message.communicator.index = reel_take_varint(in);
	out->message.peer = reel_take_varint(in);
	out->message.tag = reel_take_varint(in);
	out->message.bytes = reel_take_varint(in);
	out->message.request = reel_take_varint(in);
}

static inline void read_wild_post(const uint8_t **in, struct event_detail *out)
{
	struct found_source source;
	memcpy(&source, *in, sizeof(source));
	*in += sizeof(source);
	*out = (struct event_detail){DETAIL_POST,
				     .message = {.peer = source.peer, .tag = source.tag}};
	out->message.communicator.index = reel_take_varint(in);
	out->message.request = reel_take_varint(in);
}

static inline void read_collective(const uint8_t **in, struct event_detail *out)
{
	*out = (struct event_detail){.kind = DETAIL_COLLECTIVE};
	out->collective.communicator.index = reel_take_varint(in);
	out->collective.kind = reel_take_varint(in);
	out->collective.root = reel_take_varint(in);
	out->collective.received_bytes = reel_take_varint(in);
	out->collective.request = reel_take_varint(in);
}

static inline void read_detail(const uint8_t **in, uint8_t item, struct event_detail *out)
{
	static const enum detail_kind message_kinds[] = {
		[ITEM_SEND] = DETAIL_SEND,
		[ITEM_POST] = DETAIL_POST,
		[ITEM_RECEIVE] = DETAIL_RECEIVE,
		[ITEM_PROBE] = DETAIL_PROBE,
	};
	if (item == ITEM_WILD_POST) {
		read_wild_post(in, out);
	} else if (item == ITEM_COLLECTIVE) {
		read_collective(in, out);
	} else if (item == ITEM_COMPLETE) {
		out->kind = DETAIL_COMPLETE;
		out->request = reel_take_varint(in);
	} else {
		read_message(in, message_kinds[item], out);
	}
}

struct logged_call *log_reader_read(struct log_reader *reader, struct buffer *out)
{
	const uint8_t *in = reader->next;
	size_t start = out->size;
	struct logged_call *call = buffer_extend(out, sizeof(*call));
	call->enter_ns = reader->time_ns;
	call->activity = reel_take_varint(&in);
	call->caller = reel_take_varint(&in);
	uint32_t span_count = 0;
	uint32_t detail_count = 0;
	for (;;) {
		if (!LIKELY(in != reader->end)) {
			if (!load_block(reader))
				break;
			in = reader->next;
		}
		uint8_t item = *in++;
		if (item == ITEM_RETURN) {
			reader->time_ns += reel_take_varint(&in);
			break;
		}
		if (item == ITEM_SPAN) {
			struct activity_span *span = buffer_extend(out, sizeof(*span));
			span->activity = reel_take_varint(&in);
			span->duration_ns = reel_take_varint(&in);
			span_count++;
			continue;
		}
		struct event_detail *detail = buffer_extend(out, sizeof(*detail));
		read_detail(&in, item & ~ITEM_IS_VOID, detail);
		if (item & ITEM_IS_VOID)
			out->size -= sizeof(*detail);
		else
			detail_count++;
	}
	reader->next = in;
	// The buffer may have moved.
	call = (void *)(out->bytes + start);
	call->leave_ns = reader->time_ns;
	call->span_count = span_count;
	call->detail_count = detail_count;
	return call;
}

void log_reader_release(struct log_reader *reader)
{
	buffer_release(&reader->block);
}
