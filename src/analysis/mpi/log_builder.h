/// Writes the call log from events. It never looks at the profile, so it can run in a thread of its
/// own while that grows.
#pragma once

#include "analysis/mpi/call_log.h"

struct log_builder;

struct log_builder *log_builder_new(struct call_log *log);
/// Gives the role of the next function.
void log_builder_define(struct log_builder *builder, enum activity_role role);
/// `pid` is that of the batch's thread.
void log_builder_add(struct log_builder *builder, uint32_t pid, const struct event_batch *batch);
/// Ends the threads that were added so far.
void log_builder_end_file(struct log_builder *builder);
void log_builder_free(struct log_builder *builder);
