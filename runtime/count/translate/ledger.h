/// Writes the raw file (wire/count.h), and gives each thread its memory. All of it needs the lock.
#pragma once

#include "translate/state.h"

void ledger_open(const char *program, char *const *arguments);

/// Returns a zeroed record with its header set. It is part of the file after ledger_commit().
void *ledger_append(uint32_t kind, size_t size_bytes);
void ledger_commit(void);

/// Returns the first of some new slots, which are 0 in every thread.
uint32_t ledger_add_slots(uint32_t count);

/// Returns a zeroed state, with zeroed slots.
struct thread_state *ledger_thread_new(void);
void ledger_thread_start(struct thread_state *state);
/// Takes the name of the calling thread, if that is the one given.
void ledger_thread_name(struct thread_state *state);
void ledger_thread_end(struct thread_state *state);
/// True if no other thread can be running translated code.
bool ledger_has_one_thread(void);

/// In the child of a fork: goes on in a new file, with one thread whose slots are all 0.
void ledger_fork(struct thread_state *state);
void ledger_set_ending(enum count_ending ending);
