/// The part of a replay that matches messages, by MPI's rule: with one communicator, sender,
/// receiver and tag, the nth send goes to the nth receive that was posted.
#pragma once

#include "analysis/mpi/replay_state.h"

struct messages;

struct messages *messages_new(struct replay *replay);

// These are steps of the call that is being replayed.
void messages_send(struct messages *messages, const struct message_detail *detail);
void messages_post(struct messages *messages, const struct message_detail *detail);
void messages_receive(struct messages *messages, const struct message_detail *detail);
void messages_probe(struct messages *messages, const struct message_detail *detail);
/// Returns false if the request is none of a message that is still in flight.
bool messages_complete(struct messages *messages, uint64_t request);

/// Counts what was never matched, and gives the matrix.
traffic_list messages_finish(struct messages *messages);
void messages_free(struct messages *messages);
DEFINE_RELEASE(messages, messages_free)
