#include "analysis/log_reader.h"

#include "analysis/log_items.h"

void logged_call_release(struct logged_call *call)
{
	vec_release(&call->spans);
	vec_release(&call->details);
}

static inline bool next_item(struct log_reader *reader, uint8_t *item)
{
	if (LIKELY(cursor_u8(&reader->block, item)))
		return true;
	const struct reel *reel = &reader->thread->reel;
	if (reader->next_block == reel->blocks.count)
		return false;
	reader->block =
		reel_read_block(reel, &reader->log->spool, reader->next_block++, &reader->storage);
	return cursor_u8(&reader->block, item);
}

bool log_reader_advance(struct log_reader *reader)
{
	uint8_t item;
	if (!next_item(reader, &item))
		return false;
	reader->time_ns += reel_take_varint(&reader->block);
	return true;
}

static inline void read_message(struct cursor *in, enum detail_kind kind, struct event_detail *out)
{
	out->kind = kind;
	out->message.communicator.index = reel_take_varint(in);
	out->message.peer = reel_take_varint(in);
	out->message.tag = reel_take_varint(in);
	out->message.bytes = reel_take_varint(in);
	out->message.request = reel_take_varint(in);
}

static void read_wild_post(struct cursor *in, struct event_detail *out)
{
	struct found_source source;
	memcpy(&source, in->bytes + in->offset, sizeof(source));
	in->offset += sizeof(source);
	*out = (struct event_detail){DETAIL_POST,
				     .message = {.peer = source.peer, .tag = source.tag}};
	out->message.communicator.index = reel_take_varint(in);
	out->message.request = reel_take_varint(in);
}

static void read_collective(struct cursor *in, struct event_detail *out)
{
	*out = (struct event_detail){.kind = DETAIL_COLLECTIVE};
	out->collective.communicator.index = reel_take_varint(in);
	out->collective.kind = reel_take_varint(in);
	out->collective.root = reel_take_varint(in);
	out->collective.received_bytes = reel_take_varint(in);
	out->collective.request = reel_take_varint(in);
}

static inline void read_detail(struct cursor *in, uint8_t item, struct event_detail *out)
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

void log_reader_read(struct log_reader *reader, struct logged_call *out)
{
	struct cursor *in = &reader->block;
	out->activity = reel_take_varint(in);
	out->caller = reel_take_varint(in);
	out->enter_ns = reader->time_ns;
	out->spans.count = 0;
	out->details.count = 0;
	for (uint8_t item; next_item(reader, &item);) {
		if (item == ITEM_RETURN) {
			reader->time_ns += reel_take_varint(in);
			break;
		}
		if (item == ITEM_SPAN) {
			uint32_t activity = reel_take_varint(in);
			VEC_PUSH(&out->spans,
				 (struct activity_span){activity, reel_take_varint(in)});
			continue;
		}
		VEC_RESERVE(&out->details, out->details.count + 1);
		read_detail(in, item & ~ITEM_IS_VOID, &out->details.items[out->details.count]);
		out->details.count += !(item & ITEM_IS_VOID);
	}
	out->leave_ns = reader->time_ns;
}

void log_reader_release(struct log_reader *reader)
{
	buffer_release(&reader->storage);
}
