#include "analysis/mpi/messages.h"

#include "base/pool.h"
#include "profile/format.h"

enum transfer_role {
	TRANSFER_SEND,
	TRANSFER_RECEIVE,
	TRANSFER_PROBE,
};

/// One end of a message. It lives while it is queued, or its own call has yet to complete it.
struct transfer {
	enum transfer_role role;
	bool is_queued;
	bool is_completed;
	/// Of a receive: `message` has the sender's half.
	bool is_matched;
	/// In its queue. Only the first of a queue has the last.
	uint32_t next;
	uint32_t last;
	struct need need;
	uint64_t received_bytes;
	struct matched_message message;
};

/// The messages from one rank to another in one communicator.
struct link {
	struct traffic traffic;
	uint32_t sender_place;
	uint32_t receiver_place;
};

struct messages {
	struct replay *replay;
	VEC(struct link) links;
	struct index_map link_by_key;
	POOL(struct transfer) transfers;
	/// From a link and a tag to the first transfer that has found no partner. A queue has
	/// either sends, or receives and probes.
	struct index_map queues;
	struct index_map transfer_by_request;
};

struct messages *messages_new(struct replay *replay)
{
	struct messages *messages = memory_new(1, sizeof(*messages));
	messages->replay = replay;
	index_map_keep_sparse(&messages->link_by_key);
	index_map_keep_sparse(&messages->queues);
	index_map_keep_sparse(&messages->transfer_by_request);
	return messages;
}

static const struct actor *acting(const struct messages *messages)
{
	return &messages->replay->actors[messages->replay->acting];
}

static __attribute__((noinline)) uint32_t add_link(struct messages *messages, uint64_t key,
						   uint32_t sender, uint32_t receiver)
{
	const struct job *job = messages->replay->job;
	index_map_put(&messages->link_by_key, key, messages->links.count);
	VEC_PUSH(&messages->links, (struct link){{.sender = sender, .receiver = receiver},
						 job_place(job, sender),
						 job_place(job, receiver)});
	return messages->links.count - 1;
}

static inline uint32_t find_link(struct messages *messages, const struct message_detail *detail,
				 bool is_outgoing)
{
	const struct group *group = replay_group(messages->replay, detail->communicator.index);
	uint32_t self = acting(messages)->rank;
	uint32_t peer = group_peer(group, detail->peer);
	// Only a post that was completed in another communicator than its own has no such peer.
	if (peer == NO_INDEX)
		peer = self;
	uint32_t sender = is_outgoing ? self : peer;
	uint32_t receiver = is_outgoing ? peer : self;
	uint64_t key = ((uint64_t)group->id * MAX_RANKS + sender) * MAX_RANKS + receiver;
	uint32_t index = index_map_get(&messages->link_by_key, key);
	return LIKELY(index != NO_INDEX) ? index : add_link(messages, key, sender, receiver);
}

static struct transfer *transfer_at(struct messages *messages, uint32_t index)
{
	return POOL_AT(&messages->transfers, index);
}

static inline uint32_t new_transfer(struct messages *messages, enum transfer_role role)
{
	uint32_t index = POOL_TAKE(&messages->transfers);
	struct transfer *transfer = transfer_at(messages, index);
	*transfer = (struct transfer){.role = role};
	return index;
}

/// `first` is the queue's first transfer, or NO_INDEX.
static inline void enqueue(struct messages *messages, uint64_t queue, uint32_t first,
			   uint32_t index)
{
	struct transfer *transfer = transfer_at(messages, index);
	transfer->is_queued = true;
	transfer->next = NO_INDEX;
	transfer->last = index;
	if (first == NO_INDEX) {
		index_map_put(&messages->queues, queue, index);
		return;
	}
	transfer_at(messages, transfer_at(messages, first)->last)->next = index;
	transfer_at(messages, first)->last = index;
}

/// Takes the first off, and returns the new first.
static inline uint32_t dequeue(struct messages *messages, uint64_t queue, struct transfer *first)
{
	first->is_queued = false;
	if (first->next == NO_INDEX) {
		index_map_take(&messages->queues, queue);
	} else {
		transfer_at(messages, first->next)->last = first->last;
		index_map_put(&messages->queues, queue, first->next);
	}
	return first->next;
}

static bool has_role(struct messages *messages, uint32_t index, enum transfer_role role)
{
	return index != NO_INDEX && transfer_at(messages, index)->role == role;
}

static void deliver(struct replay *replay, const struct transfer *receive)
{
	const struct matched_message *message = &receive->message;
	if (!receive->is_matched) {
		replay->counts.unmatched_receives++;
		return;
	}
	replay->counts.backward_messages += message->receive_ns < message->send_ns;
	replay->counts.resized_messages += message->bytes != receive->received_bytes;
	if (replay->listener->message)
		replay->listener->message(replay->listener->context, message);
}

static inline void end_if_over(struct messages *messages, uint32_t index)
{
	const struct transfer *transfer = transfer_at(messages, index);
	if (transfer->is_queued || !transfer->is_completed)
		return;
	if (transfer->role == TRANSFER_RECEIVE)
		deliver(messages->replay, transfer);
	POOL_GIVE_BACK(&messages->transfers, index);
}

static void match(struct transfer *receive, const struct matched_message *sent)
{
	receive->is_matched = true;
	receive->message.sender = sent->sender;
	receive->message.send_ns = sent->send_ns;
	receive->message.tag = sent->tag;
	receive->message.bytes = sent->bytes;
}

static void remember_request(struct messages *messages, uint64_t request, uint32_t index)
{
	index_map_put(&messages->transfer_by_request, request_key(acting(messages)->rank, request),
		      index);
}

static uint32_t take_request(struct messages *messages, uint64_t request)
{
	return index_map_take(&messages->transfer_by_request,
			      request_key(acting(messages)->rank, request));
}

/// The call that is being replayed ends the transfer, and so may wait for its partner.
static inline void complete(struct messages *messages, uint32_t index)
{
	struct transfer *transfer = transfer_at(messages, index);
	transfer->is_completed = true;
	// A send need not wait, as MPI may buffer it.
	if (transfer->is_queued)
		transfer->need = replay_need(messages->replay, transfer->role != TRANSFER_SEND);
	end_if_over(messages, index);
}

void messages_send(struct messages *messages, const struct message_detail *detail)
{
	struct replay *replay = messages->replay;
	uint32_t link_index = find_link(messages, detail, true);
	struct link *link = &messages->links.items[link_index];
	link->traffic.messages++;
	link->traffic.bytes += detail->bytes;
	struct matched_message sent = {.sender = replay->acting,
				       .send_ns = replay->now_ns,
				       .tag = detail->tag,
				       .bytes = detail->bytes};

	uint64_t queue = index_pair(link_index, detail->tag);
	uint32_t first = index_map_get(&messages->queues, queue);
	while (first != NO_INDEX && !has_role(messages, first, TRANSFER_SEND)) {
		uint32_t index = first;
		struct transfer *other = transfer_at(messages, index);
		first = dequeue(messages, queue, other);
		match(other, &sent);
		link->traffic.late_sender_ns += replay_meet(replay, other->need, WAIT_LATE_SENDER);
		end_if_over(messages, index);
		if (other->role == TRANSFER_RECEIVE)
			return;
	}
	if (!replay_is_live(replay, link->receiver_place)) {
		replay->counts.unmatched_sends++;
		return;
	}

	uint32_t index = new_transfer(messages, TRANSFER_SEND);
	transfer_at(messages, index)->message = sent;
	enqueue(messages, queue, first, index);
	if (detail->request)
		remember_request(messages, detail->request, index);
	else
		complete(messages, index);
}

/// Starts a receive or a probe.
static inline uint32_t post(struct messages *messages, const struct message_detail *detail,
			    enum transfer_role role)
{
	uint32_t link = find_link(messages, detail, false);
	uint64_t queue = index_pair(link, detail->tag);
	uint32_t first = index_map_get(&messages->queues, queue);
	uint32_t index = new_transfer(messages, role);
	if (!has_role(messages, first, TRANSFER_SEND)) {
		if (replay_is_live(messages->replay, messages->links.items[link].sender_place))
			enqueue(messages, queue, first, index);
	} else if (role == TRANSFER_RECEIVE) {
		struct transfer *send = transfer_at(messages, first);
		dequeue(messages, queue, send);
		match(transfer_at(messages, index), &send->message);
		replay_meet(messages->replay, send->need, WAIT_LATE_RECEIVER);
		end_if_over(messages, first);
	}
	return index;
}

void messages_post(struct messages *messages, const struct message_detail *detail)
{
	remember_request(messages, detail->request, post(messages, detail, TRANSFER_RECEIVE));
}

void messages_receive(struct messages *messages, const struct message_detail *detail)
{
	uint32_t index = detail->request ? take_request(messages, detail->request) : NO_INDEX;
	if (!has_role(messages, index, TRANSFER_RECEIVE))
		index = post(messages, detail, TRANSFER_RECEIVE);
	struct transfer *receive = transfer_at(messages, index);
	receive->received_bytes = detail->bytes;
	receive->message.receiver = messages->replay->acting;
	receive->message.receive_ns = acting(messages)->leave_ns;
	complete(messages, index);
}

void messages_probe(struct messages *messages, const struct message_detail *detail)
{
	complete(messages, post(messages, detail, TRANSFER_PROBE));
}

bool messages_complete(struct messages *messages, uint64_t request)
{
	uint32_t index = take_request(messages, request);
	if (!has_role(messages, index, TRANSFER_SEND))
		return false;
	complete(messages, index);
	return true;
}

static int compare_traffic(const void *left, const void *right)
{
	const struct traffic *a = left;
	const struct traffic *b = right;
	return COMPARE(index_pair(a->sender, a->receiver), index_pair(b->sender, b->receiver));
}

/// Adds up the links of each pair of ranks.
static traffic_list make_matrix(const struct messages *messages)
{
	traffic_list cells = {0};
	VEC_FOREACH(link, &messages->links)
		if (link->traffic.messages > 0)
			VEC_PUSH(&cells, link->traffic);
	VEC_SORT(&cells, compare_traffic);
	size_t kept = 0;
	VEC_FOREACH(cell, &cells) {
		if (kept == 0 || compare_traffic(&cells.items[kept - 1], cell) != 0) {
			cells.items[kept++] = *cell;
			continue;
		}
		cells.items[kept - 1].messages += cell->messages;
		cells.items[kept - 1].bytes += cell->bytes;
		cells.items[kept - 1].late_sender_ns += cell->late_sender_ns;
	}
	cells.count = kept;
	return cells;
}

traffic_list messages_finish(struct messages *messages)
{
	struct replay_counts *counts = &messages->replay->counts;
	VEC_FOREACH(transfer, &messages->transfers.all) {
		if (!transfer->is_queued)
			continue;
		counts->unmatched_sends += transfer->role == TRANSFER_SEND;
		counts->unmatched_receives +=
			transfer->role == TRANSFER_RECEIVE && transfer->is_completed;
	}
	VEC_FOREACH(link, &messages->links) {
		counts->messages += link->traffic.messages;
		counts->bytes += link->traffic.bytes;
	}
	return make_matrix(messages);
}

void messages_free(struct messages *messages)
{
	vec_release(&messages->links);
	index_map_release(&messages->link_by_key);
	POOL_RELEASE(&messages->transfers);
	index_map_release(&messages->queues);
	index_map_release(&messages->transfer_by_request);
	free(messages);
}
