#include "profile/detail_codec.h"

#include "profile/communicators.h"

// Each kind of value has a column of its own, where a program's repeats compress well.

void detail_history_release(struct detail_history *history)
{
	index_map_release(&history->counter_places);
	vec_release(&history->counters);
}

static uint64_t *last_counter(struct detail_history *history, struct thread_id thread,
			      struct metric_id metric)
{
	uint64_t key = index_pair(thread.index, metric.index);
	uint32_t place = index_map_get(&history->counter_places, key);
	if (place == NO_INDEX) {
		place = history->counters.count;
		index_map_put(&history->counter_places, key, place);
		VEC_PUSH(&history->counters, 0);
	}
	return &history->counters.items[place];
}

/// Twice the step forwards, or one less than twice the step back, modulo 2^64.
static void put_step(struct buffer *column, uint64_t value, uint64_t *last)
{
	uint64_t step = value - *last;
	buffer_varint(column, step << 1 ^ -(step >> 63));
	*last = value;
}

static inline bool take_step(struct cursor *column, uint64_t *last, uint64_t *out)
{
	uint64_t code;
	if (!cursor_varint(column, &code))
		return false;
	*out = *last += code >> 1 ^ -(code & 1);
	return true;
}

/// Shifted so that DETAIL_ANY and ROOT_SELF are small too.
enum {
	ID_SHIFT = 2
};

static void put_id(struct buffer *columns, uint32_t id)
{
	buffer_varint(&columns[EVENT_COLUMN_DETAIL_IDS], (uint32_t)(id + ID_SHIFT));
}

static inline bool take_id(struct cursor *columns, uint32_t *out)
{
	uint64_t code;
	if (!cursor_varint(&columns[EVENT_COLUMN_DETAIL_IDS], &code) || code > UINT32_MAX)
		return false;
	*out = (uint32_t)code - ID_SHIFT;
	return true;
}

static void put_request(struct detail_history *history, struct buffer *columns, uint64_t request)
{
	put_id(columns, request != 0);
	if (request != 0)
		put_step(&columns[EVENT_COLUMN_DETAIL_SERIALS], request, &history->request);
}

static inline bool take_request(struct detail_history *history, struct cursor *columns,
				uint64_t *out)
{
	uint32_t present;
	*out = 0;
	return take_id(columns, &present) &&
	       (!present ||
		take_step(&columns[EVENT_COLUMN_DETAIL_SERIALS], &history->request, out));
}

/// Returns how many peers the communicator has, or 0 if it is not defined.
static inline uint32_t take_communicator(struct cursor *columns, const struct profile *profile,
					 struct communicator_id *out)
{
	if (!take_id(columns, &out->index) || out->index >= profile->communicators.count)
		return 0;
	return communicator_peer_count(&profile->communicators.items[out->index]);
}

static void put_message(struct detail_history *history, struct buffer *columns,
			const struct message_detail *message)
{
	put_id(columns, message->communicator.index);
	put_id(columns, message->peer);
	put_id(columns, message->tag);
	buffer_varint(&columns[EVENT_COLUMN_DETAIL_BYTES], message->bytes);
	put_request(history, columns, message->request);
}

static bool take_message(struct detail_history *history, struct cursor *columns,
			 const struct profile *profile, bool any_peer, struct message_detail *out)
{
	uint32_t peer_count = take_communicator(columns, profile, &out->communicator);
	return peer_count > 0 && take_id(columns, &out->peer) &&
	       (out->peer < peer_count || (any_peer && out->peer == DETAIL_ANY)) &&
	       take_id(columns, &out->tag) &&
	       cursor_varint(&columns[EVENT_COLUMN_DETAIL_BYTES], &out->bytes) &&
	       take_request(history, columns, &out->request);
}

static void put_collective(struct detail_history *history, struct buffer *columns,
			   const struct collective_detail *collective)
{
	put_id(columns, collective->communicator.index);
	put_id(columns, collective->kind);
	put_id(columns, collective->root);
	buffer_varint(&columns[EVENT_COLUMN_DETAIL_BYTES], collective->sent_bytes);
	buffer_varint(&columns[EVENT_COLUMN_DETAIL_BYTES], collective->received_bytes);
	put_request(history, columns, collective->request);
}

static bool take_collective(struct detail_history *history, struct cursor *columns,
			    const struct profile *profile, struct collective_detail *out)
{
	uint32_t peer_count = take_communicator(columns, profile, &out->communicator);
	uint32_t kind;
	if (peer_count == 0 || !take_id(columns, &kind))
		return false;
	out->kind = kind < COLLECTIVE_KIND_COUNT ? kind : COLLECTIVE_OTHER;
	return take_id(columns, &out->root) && (out->root < peer_count || out->root >= ROOT_SELF) &&
	       cursor_varint(&columns[EVENT_COLUMN_DETAIL_BYTES], &out->sent_bytes) &&
	       cursor_varint(&columns[EVENT_COLUMN_DETAIL_BYTES], &out->received_bytes) &&
	       take_request(history, columns, &out->request);
}

static void put_counter(struct detail_history *history, struct thread_id thread,
			struct buffer *columns, const struct counter_detail *counter)
{
	put_id(columns, counter->metric.index);
	put_step(&columns[EVENT_COLUMN_DETAIL_COUNTS], counter->value,
		 last_counter(history, thread, counter->metric));
}

static bool take_counter(struct detail_history *history, struct thread_id thread,
			 struct cursor *columns, const struct profile *profile,
			 struct counter_detail *out)
{
	return take_id(columns, &out->metric.index) && out->metric.index < profile->metrics.count &&
	       take_step(&columns[EVENT_COLUMN_DETAIL_COUNTS],
			 last_counter(history, thread, out->metric), &out->value);
}

static void put_team(struct detail_history *history, struct buffer *columns,
		     const struct team_detail *team)
{
	put_step(&columns[EVENT_COLUMN_DETAIL_SERIALS], team->instance, &history->instance);
	put_id(columns, team->member);
	put_id(columns, team->size);
}

static bool take_team(struct detail_history *history, struct cursor *columns,
		      struct team_detail *out)
{
	return take_step(&columns[EVENT_COLUMN_DETAIL_SERIALS], &history->instance,
			 &out->instance) &&
	       take_id(columns, &out->member) && take_id(columns, &out->size);
}

void detail_encode(struct detail_history *history, struct thread_id thread,
		   const struct event_detail *detail, struct buffer *columns)
{
	put_id(columns, detail->kind);
	switch (detail_form(detail->kind)) {
	case FORM_MESSAGE:
		put_message(history, columns, &detail->message);
		break;
	case FORM_COLLECTIVE:
		put_collective(history, columns, &detail->collective);
		break;
	case FORM_REQUEST:
		put_request(history, columns, detail->request);
		break;
	case FORM_COUNTER:
		put_counter(history, thread, columns, &detail->counter);
		break;
	case FORM_TEAM:
		put_team(history, columns, &detail->team);
		break;
	}
}

static bool take_detail(struct detail_history *history, struct thread_id thread,
			struct cursor *columns, const struct profile *profile,
			struct event_detail *out)
{
	uint32_t kind;
	if (!take_id(columns, &kind) || kind >= DETAIL_KIND_COUNT)
		return false;
	out->kind = kind;
	switch (detail_form(kind)) {
	case FORM_MESSAGE:
		return take_message(history, columns, profile, kind == DETAIL_POST, &out->message);
	case FORM_COLLECTIVE:
		return take_collective(history, columns, profile, &out->collective);
	case FORM_REQUEST:
		return take_request(history, columns, &out->request);
	case FORM_COUNTER:
		return take_counter(history, thread, columns, profile, &out->counter);
	case FORM_TEAM:
		return take_team(history, columns, &out->team);
	}
	return false;
}

// With all of it inlined, and on a copy of the cursors, their offsets can stay in registers.
__attribute__((flatten)) bool details_decode(struct detail_history *history,
					     struct thread_id thread, struct cursor *columns,
					     const struct profile *profile, size_t count,
					     struct event_detail *out)
{
	struct cursor copies[EVENT_COLUMN_COUNT];
	memcpy(copies, columns, sizeof(copies));
	for (size_t i = 0; i < count; i++)
		if (!take_detail(history, thread, copies, profile, &out[i]))
			return false;
	memcpy(columns, copies, sizeof(copies));
	return true;
}
