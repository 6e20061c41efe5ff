/// Emits the ends of blocks. At first every exit leads to the engine, which links it (link.h).
#pragma once

#include "translate/block.h"

/// Emits the code that all blocks share.
void exits_init(void);

/// Emits an instruction that ends its block. Returns the register that is spilled if it faults.
enum guest_register exits_emit_ending(struct block *block, const struct instruction *instruction);
/// Goes before every instruction. Before a call, if the stack pointer was just loaded, it emits a
/// check for whether that is on another stack.
void exits_emit_stack_check(struct block *block, const struct instruction *instruction);
/// Ends a block whose last instruction goes on to the next.
void exits_emit_onward(struct block *block, uint64_t target);

struct exit *exit_new(struct block *block, enum exit_kind kind, uint64_t target);
/// Returns a thunk to jump to before the block's first instruction, with all of the program's
/// state in place. The engine calls `service`, and starts the block again unless it is forgotten.
const uint8_t *exit_new_service(struct block *block,
				void (*service)(struct thread_state *state, struct block *block));

/// The exit of all returns that no landing expected, and the code that looks up their targets.
struct exit *exits_stray_return(void);
const uint8_t *exits_stray_return_code(void);

/// Saves rax and the flags, once rcx is spilled.
void emit_begin_transit(struct code *code);
void emit_end_transit(struct code *code, bool flags_are_live);
/// Returns code, out of the way, that ends the transit and goes to a thunk.
const uint8_t *exits_emit_leave_transit(const uint8_t *thunk);
/// The engine's own emit_end_transit(). Returns the target.
uint64_t exits_end_transit(struct thread_state *state);

/// After a `call` in the cache, puts the program's return address in place of the landing's, and
/// notes the landing in the return table. It overwrites rax and the flags.
void emit_swap_return_address(struct code *code, const struct exit *landing);
/// The engine's own.
void exits_swap_return_address(struct thread_state *state, const struct exit *landing);

/// The bucket for a target, as the emitted code finds it.
const uint8_t **target_table_bucket(const struct target_table *table, uint64_t target);
