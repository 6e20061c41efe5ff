/// The cache and branch simulators, and counting only parts of a run: what the translator calls.
///
/// With either, translated code counts nothing itself. It appends a *record* to its thread's *log*
/// for each pass through a tree: which edge ended the pass, and the registers that addresses came
/// from. Whenever the thread comes to the engine, and when the log is full, the records are
/// *replayed*: that feeds the models, keeps the open calls, and counts if the thread is in a part.
///
/// Call the functions after simulation_init() only if `simulation_is_on`. Those that take a block
/// need the lock.
#pragma once

#include "translate/block.h"
#include "wire/count_simulation.h"

extern bool simulation_is_on;
extern struct simulation_settings simulation_settings;

/// Reads the settings, if there are any. Call it once the raw file is open.
void simulation_init(void);

/// The calling thread is the new one's creator, unless this is the first. These need the lock.
void simulation_thread_new(struct thread_state *state);
void simulation_thread_end(struct thread_state *state);
/// In the child of a fork, before its calls are opened again.
void simulation_forked(struct thread_state *state);
/// Whether a thread or a program that `thread` starts now is to be counted whole. It can be called
/// at any time.
bool simulation_is_inherited_from(struct thread *thread);

/// The calling thread has moved some pages. This too can be called at any time.
void simulation_note_move(uint64_t from, uint64_t to, uint64_t size_bytes);

/// Whether a function of a part starts here. hotseat finds more functions than the engine does.
bool simulation_starts_part(const struct origin *origin, uint64_t address);

/// Works out what a new block logs, and emits what comes ahead of its first instruction.
void simulation_begin_block(struct block *block, const struct block *parent,
			    const struct instruction *instructions);
/// Emits what comes ahead of an instruction of that block. It changes no register and no flag.
void simulation_emit_before(const struct block *block, unsigned position);
/// Around the end of a `rep` instruction's code: logs rax as its further rounds, unless that is
/// skipped as they are none, and then logs where it stopped.
void simulation_emit_rounds(const struct block *block);
void simulation_emit_after_repeat(const struct block *block);

/// As counters_define_edge(). `target` is NULL if it is not known.
void simulation_define_edge(uint32_t slot, const struct block *block, unsigned executed,
			    enum count_edge_kind kind, const struct block *target);
/// Ends the record of a pass through the whole of `block`. Its replay also opens the call that the
/// edge makes, or closes those that a return ends. It changes no register and no flag.
void simulation_emit_edge(struct code *code, const struct block *block, uint32_t slot);

/// Replays the whole records in the log. It needs no lock.
void simulation_catch_up(struct thread_state *state);
/// Replays a pass that the engine ends itself, on the way to the thread's `pc`. It leaves the open
/// calls to the caller.
void simulation_take_edge(struct thread_state *state, uint32_t slot);
/// Replays a `rep` instruction that a signal stopped after so many rounds.
void simulation_cut_repeat(struct thread_state *state, const struct block *block, uint64_t rounds,
			   uint64_t rsi, uint64_t rdi);

/// Called for each struct count_open_call that is opened or closed.
void simulation_call_opened(struct thread_state *state, uint32_t frame_slot);
void simulation_call_closed(struct thread_state *state, uint32_t frame_slot, uint32_t cost_slot);

/// If the thread has just called the listener of an annotation, this does its work and returns
/// from it. It needs the lock.
void simulation_serve_listener(struct thread_state *state);
