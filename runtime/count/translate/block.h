/// A translated block, the exits at its end, and the edges that were taken from them.
///
/// A block has no counter. Where it can, it goes straight on to a child that was translated for it
/// alone, so the blocks form trees, and the path from a tree's root to any block is known. Only an
/// edge, which leads to another root, counts: once for the whole path.
#pragma once

#include "translate/decode.h"
#include "translate/emit.h"

/// Where one of the program's instructions is in the cache.
struct point {
	/// From the block's `code`. At this offset all registers and live flags are the program's.
	uint16_t offset;
	uint8_t length;
	/// The register that is spilled if the instruction faults, or NO_SPILL.
	uint8_t spilled;
};

struct block {
	uint64_t address;
	uint8_t *code;
	struct origin *origin;
	struct block *root;
	/// NULL unless the simulation is on.
	struct block_plan *plan;
	/// Of its struct count_block.
	uint32_t number;
	/// The instructions of its ancestors.
	uint32_t instructions_before;
	uint32_t code_bytes;
	/// For a `rep` instruction, which is alone in its block: the slot of its struct
	/// count_repeat, and where the instruction itself is. Otherwise 0.
	uint32_t repeat_slot;
	uint16_t repeat_offset;
	bool repeats_32_bits;
	uint8_t instruction_count;
	/// The last enum stack_effect on the path, other than STACK_KEPT.
	uint8_t stack_effect;

	// The next four are of roots only.
	bool flags_are_live;
	/// The program's code has changed, and nothing leads here any more.
	bool is_forgotten;
	struct edge *incoming;
	struct block *next_root;

	/// One for each instruction, and one for the end.
	struct point points[];
};

/// What a thread has done when it takes an exit. *In transit* means that the target is in rcx, and
/// that rax, rcx and the flags are saved in the thread's state.
enum exit_kind {
	/// Ran off the end of the block.
	EXIT_KIND_ONWARD,
	/// Jumped, or passed a branch.
	EXIT_KIND_JUMP,
	/// Called, and left the address of `landing` in place of the return address.
	EXIT_KIND_CALL,
	/// In transit.
	EXIT_KIND_INDIRECT_JUMP,
	/// In transit, with the program's return address on the stack.
	EXIT_KIND_INDIRECT_CALL,
	/// In transit, and counted: returned to the call in this block, perhaps wrongly predicted.
	EXIT_KIND_LANDING,
	/// In transit, and counted: returned where no landing expected it. It has no block.
	EXIT_KIND_STRAY_RETURN,
	/// In transit: jumped after loading the stack pointer.
	EXIT_KIND_SWITCHING_JUMP,
	/// In transit: returned after loading the stack pointer.
	EXIT_KIND_SWITCHING_RETURN,
	/// Is about to make the block's call on another stack.
	EXIT_KIND_SWITCHING_CALL,
	/// Is about to make a system call, or to ask what the processor is.
	EXIT_KIND_SYSTEM,
	/// Counted: took an edge whose target has been forgotten.
	EXIT_KIND_RELINK,
	/// Did not start the block, since `service` must run first.
	EXIT_KIND_SERVICE,
};

/// The targets of an exit in transit. Each bucket is the code of an edge, which compares the target
/// and else goes on to the next, or is the exit's thunk.
struct target_table {
	const uint8_t **buckets;
	/// Of a bucket's offset in bytes.
	uint32_t mask;
	uint32_t edge_count;
};

struct exit {
	struct block *block;
	/// Unless the exit is in transit. For a landing, the return address.
	uint64_t target;
	/// Goes to the engine.
	const uint8_t *thunk;
	/// Goes to the thunk until the exit is linked.
	uint8_t *jump;
	struct edge *edges;
	/// An enum exit_kind.
	uint8_t kind;
	/// How often the exit has reached a PLT stub, and been left unlinked or linked through it.
	uint8_t stub_attempts;
	/// The slot for passes that the engine counts itself, or 0.
	uint32_t slot;
	union {
		/// EXIT_KIND_JUMP: the branch's other exit.
		struct exit *other;
		/// EXIT_KIND_CALL
		struct exit *landing;
		/// EXIT_KIND_RELINK
		struct edge *broken;
		/// EXIT_KIND_SERVICE
		void (*service)(struct thread_state *state, struct block *block);
		struct target_table *table;
	};
};

struct edge {
	struct exit *exit;
	uint64_t target;
	uint8_t *code;
	/// For an edge that compares the target: its branch for any other, or NULL once it is
	/// broken.
	uint8_t *mismatch;
	/// To the target's root.
	uint8_t *jump;
	struct edge *next_of_exit;
	struct edge *next_incoming;
	/// Its count, or 0 if it is counted elsewhere.
	uint32_t slot;
	/// The slot of the callee's struct count_open_call, or 0 unless this is a call.
	uint32_t frame_slot;
};

/// Translates from `first`, which must be of a kind that blocks hold, to the end of the cache.
struct block *block_translate(struct origin *origin, const struct instruction *first,
			      struct block *parent);

/// The block whose code holds `address`, or ends there. NULL if there is none.
struct block *block_at_code(const uint8_t *address);

/// The program's address after the first so many instructions.
uint64_t block_address_after(const struct block *block, unsigned executed);

static inline uint64_t block_end(const struct block *block)
{
	return block_address_after(block, block->instruction_count);
}

/// The instructions from the tree's root to the block's end.
static inline uint32_t block_path_length(const struct block *block)
{
	return block->instructions_before + block->instruction_count;
}
