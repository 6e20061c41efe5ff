/// What one block asks of the models, worked out when it is translated.
#pragma once

#include "simulate/operands.h"
#include "simulate/simulation.h"

enum {
	/// A longer operand is several accesses.
	LONGEST_ACCESS_BYTES = 64
};

/// A data access at a record's word plus the displacement, or an instruction's fetch.
struct access {
	int64_t displacement;
	uint32_t word;
	/// As simulator_access() takes it.
	uint32_t slot;
	uint8_t size_bytes;
	/// The enum simulated_event of a miss in the first level.
	uint8_t event;
	/// Of the instruction in its block.
	uint8_t position;
};

/// The words that a `rep` instruction logs.
struct repeat_words {
	/// Where each operand starts.
	uint64_t starts[MOST_MEMORY_OPERANDS];
	/// Where the first one stops.
	uint64_t stop;
	/// As struct count_repeat counts them.
	uint64_t further_rounds;
};

struct repeat_operand {
	enum guest_register reg;
	bool is_write;
	/// It counts the accesses, and the next two the misses.
	uint32_t slot;
};

struct repeat_plan {
	/// Of its struct repeat_words.
	uint32_t word;
	uint32_t element_bytes;
	/// 0 unless caches are simulated.
	unsigned operand_count;
	struct repeat_operand operands[MOST_MEMORY_OPERANDS];
};

enum block_ending {
	ENDING_PLAIN,
	ENDING_BRANCH,
	ENDING_INDIRECT,
	ENDING_RETURN,
};

struct block_plan {
	const struct block *parent;
	/// The first word that neither this block nor an ancestor uses.
	uint32_t end_word;
	enum block_ending ending;
	/// Counts the mispredictions of its last instruction, or is 0.
	uint32_t branch_slot;
	/// The parts that a call of this root belongs to.
	uint64_t parts;
	/// NULL unless it is a `rep` instruction.
	struct repeat_plan *repeat;
	/// In the order in which they happen. An instruction that lies in the same line as the one
	/// before it in the block has no fetch.
	uint32_t access_count;
	struct access accesses[];
};

/// An address that the code must log: all of `operand` but its displacement.
struct logged_address {
	struct memory_operand operand;
	uint32_t word;
	/// It is logged ahead of this instruction, which may be earlier than its own.
	uint8_t position;
};

/// Valid until the next block is planned.
struct logged_addresses {
	const struct logged_address *items;
	size_t count;
};

/// Sets the block's `plan`, and describes its slots in the raw file.
struct logged_addresses plan_block(struct block *block, const struct block *parent,
				   const struct instruction *instructions);

/// The general registers that an operand reads, with a bit for each.
static inline unsigned operand_registers(const struct memory_operand *operand)
{
	return (operand->base == NO_REGISTER ? 0 : 1U << operand->base) |
	       (operand->index == NO_REGISTER ? 0 : 1U << operand->index);
}

/// Whether the base register is all that must be logged.
static inline bool operand_is_simple(const struct memory_operand *operand)
{
	return operand->index == NO_REGISTER && !operand->index_count && !operand->is_in_fs &&
	       !operand->has_32_bit_address;
}
