#include "simulate/plan.h"

#include "simulate/log.h"
#include "translate/ledger.h"

enum {
	/// A gather of 16 elements, and its fetch.
	MOST_ACCESSES = UINT8_MAX * 17,
	MOST_TALLIES = UINT8_MAX * EVENT_COUNT,
	/// Logging borrows three others, which must not be rsp.
	MOST_REGISTERS_AT_ONCE = GUEST_REGISTER_COUNT - 4,
};

/// A register whose value is a word of the record plus `change`, unless the word is WORD_ZERO.
struct known_value {
	uint32_t word;
	int32_t change;
};

struct planner {
	uint32_t next_word;
	/// Of the instruction that is being planned.
	uint8_t position;
	struct known_value known[GUEST_REGISTER_COUNT];
	/// Addresses are logged in batches, each ahead of one instruction. These are the latest
	/// batch's position, the registers that it reads, and those that have changed since.
	uint8_t batch_position;
	unsigned batch_registers;
	unsigned changed_registers;
	bool has_batch;

	size_t access_count;
	size_t address_count;
	size_t tally_count;
};

// Too large for the engine's stacks, and the lock is held.
static struct access accesses[MOST_ACCESSES];
static struct logged_address addresses[UINT8_MAX * MOST_MEMORY_OPERANDS];
static struct count_tally tallies[MOST_TALLIES];

static void tally_each_run(struct planner *planner, enum simulated_event event, unsigned count)
{
	tallies[planner->tally_count++] = (struct count_tally){
		.position = planner->position, .event = event, .per_run = (uint16_t)count};
}

static uint32_t tally_in_slot(struct planner *planner, enum simulated_event event)
{
	uint32_t slot = ledger_add_slots(1);
	tallies[planner->tally_count++] =
		(struct count_tally){.position = planner->position, .event = event, .slot = slot};
	return slot;
}

/// Takes a slot for each of the two levels, and returns the first.
static uint32_t tally_misses(struct planner *planner, enum simulated_event first_level)
{
	uint32_t slot = tally_in_slot(planner, first_level);
	tally_in_slot(planner, first_level + 1);
	return slot;
}

static void plan_fetch(struct planner *planner, const struct instruction *instruction)
{
	uint64_t line_bytes = simulation_settings.caches[CACHE_I1].line_bytes;
	if (planner->position > 0 && (instruction->address - 1) / line_bytes ==
					     (instruction_end(instruction) - 1) / line_bytes)
		return;
	accesses[planner->access_count++] = (struct access){
		.displacement = (int64_t)instruction->address,
		.word = WORD_ZERO,
		.slot = tally_misses(planner, EVENT_I1_MISSES),
		.size_bytes = instruction->decoded.length,
		.event = EVENT_I1_MISSES,
		.position = planner->position,
	};
}

/// Returns the first of the operand's new words.
static uint32_t log_address(struct planner *planner, const struct memory_operand *operand)
{
	unsigned registers = operand_registers(operand);
	bool joins_batch = planner->has_batch && !(registers & planner->changed_registers) &&
			   __builtin_popcount(registers | planner->batch_registers) <=
				   MOST_REGISTERS_AT_ONCE &&
			   !operand->index_count;
	if (!joins_batch) {
		planner->has_batch = true;
		planner->batch_position = planner->position;
		planner->batch_registers = 0;
		planner->changed_registers = 0;
	}
	planner->batch_registers |= registers;
	uint32_t word = planner->next_word;
	planner->next_word += operand->index_count ? operand->index_count : 1;
	addresses[planner->address_count++] =
		(struct logged_address){*operand, word, planner->batch_position};
	return word;
}

/// Returns an access with its word and its displacement.
static struct access locate(struct planner *planner, const struct memory_operand *operand)
{
	struct access access = {.displacement = operand->displacement, .word = WORD_ZERO};
	if (!operand_is_simple(operand)) {
		access.word = log_address(planner, operand);
		// Such an address wraps round with its displacement, so the code must add that.
		if (operand->has_32_bit_address)
			access.displacement = 0;
	} else if (operand->base != NO_REGISTER) {
		struct known_value *base = &planner->known[operand->base];
		if (base->word == WORD_ZERO)
			*base = (struct known_value){.word = log_address(planner, operand)};
		access.word = base->word;
		access.displacement += base->change;
	}
	return access;
}

static void plan_operand(struct planner *planner, const struct memory_operand *operand)
{
	struct access access = locate(planner, operand);
	access.position = planner->position;
	access.event = operand->is_write ? EVENT_D1_WRITE_MISSES : EVENT_D1_READ_MISSES;
	access.slot = tally_misses(planner, access.event);

	size_t first = planner->access_count;
	if (operand->index_count) {
		access.size_bytes = (uint8_t)operand->size_bytes;
		for (unsigned i = 0; i < operand->index_count; i++, access.word++)
			accesses[planner->access_count++] = access;
	} else {
		for (uint32_t left = operand->size_bytes; left > 0; left -= access.size_bytes) {
			access.size_bytes =
				left < LONGEST_ACCESS_BYTES ? left : LONGEST_ACCESS_BYTES;
			accesses[planner->access_count++] = access;
			access.displacement += access.size_bytes;
		}
	}
	tally_each_run(planner, operand->is_write ? EVENT_DATA_WRITES : EVENT_DATA_READS,
		       planner->access_count - first);
}

static void follow_registers(struct planner *planner, const ZydisDecodedInstruction *decoded,
			     const ZydisDecodedOperand *operands)
{
	unsigned written = registers_written(decoded, operands);
	planner->changed_registers |= written;
	int step = stack_step(decoded, operands);
	if (step) {
		planner->known[GUEST_RSP].change += step;
		written &= ~(1U << GUEST_RSP);
	}
	for (; written; written &= written - 1)
		planner->known[__builtin_ctz(written)].word = WORD_ZERO;
}

static void plan_data(struct planner *planner, const struct instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	decode_operands(instruction, operands);
	struct memory_operand memory[MOST_MEMORY_OPERANDS];
	unsigned count =
		memory_operands_find(&instruction->decoded, operands, instruction->address, memory);
	for (unsigned i = 0; i < count; i++)
		plan_operand(planner, &memory[i]);
	follow_registers(planner, &instruction->decoded, operands);
}

static struct repeat_plan *plan_repeat(struct planner *planner,
				       const struct instruction *instruction)
{
	struct repeat_plan *repeat = cache_allocate(sizeof(*repeat));
	repeat->word = planner->next_word;
	planner->next_word += SLOTS_OF(struct repeat_words);
	if (!simulation_settings.simulates_caches)
		return repeat;

	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	decode_operands(instruction, operands);
	struct memory_operand memory[MOST_MEMORY_OPERANDS];
	repeat->operand_count =
		memory_operands_find(&instruction->decoded, operands, instruction->address, memory);
	for (unsigned i = 0; i < repeat->operand_count; i++) {
		bool is_write = memory[i].is_write;
		uint32_t slot =
			tally_in_slot(planner, is_write ? EVENT_DATA_WRITES : EVENT_DATA_READS);
		tally_misses(planner, is_write ? EVENT_D1_WRITE_MISSES : EVENT_D1_READ_MISSES);
		repeat->operands[i] = (struct repeat_operand){memory[i].base, is_write, slot};
		repeat->element_bytes = memory[i].size_bytes;
	}
	return repeat;
}

static enum block_ending ending_of(const struct instruction *last)
{
	switch (last->kind) {
	case INSTRUCTION_BRANCH:
	case INSTRUCTION_SHORT_BRANCH:
		return ENDING_BRANCH;
	case INSTRUCTION_INDIRECT_JUMP:
	case INSTRUCTION_INDIRECT_CALL:
		return ENDING_INDIRECT;
	case INSTRUCTION_RETURN:
		return ENDING_RETURN;
	default:
		return ENDING_PLAIN;
	}
}

/// Returns the slot for mispredictions, or 0. A `rep` instruction branches after each round.
static uint32_t plan_branch(struct planner *planner, const struct instruction *last)
{
	enum block_ending ending = ending_of(last);
	if (ending == ENDING_BRANCH || last->kind == INSTRUCTION_REPEAT) {
		tally_each_run(planner, EVENT_BRANCHES, 1);
		return tally_in_slot(planner, EVENT_BRANCH_MISSES);
	}
	if (ending != ENDING_INDIRECT)
		return 0;
	tally_each_run(planner, EVENT_INDIRECT_BRANCHES, 1);
	return tally_in_slot(planner, EVENT_INDIRECT_MISSES);
}

static void record_tallies(const struct block *block, size_t count)
{
	if (count == 0)
		return;
	struct count_tallies *record =
		ledger_append(COUNT_RECORD_TALLIES, sizeof(*record) + count * sizeof(*tallies));
	record->block = block->number;
	record->count = (uint32_t)count;
	memcpy(record->tallies, tallies, count * sizeof(*tallies));
	ledger_commit();
}

struct logged_addresses plan_block(struct block *block, const struct block *parent,
				   const struct instruction *instructions)
{
	struct planner planner = {.next_word = parent ? parent->plan->end_word : FIRST_FREE_WORD};
	for (unsigned i = 0; i < block->instruction_count; i++) {
		planner.position = (uint8_t)i;
		if (!simulation_settings.simulates_caches)
			continue;
		plan_fetch(&planner, &instructions[i]);
		if (instructions[i].kind != INSTRUCTION_REPEAT)
			plan_data(&planner, &instructions[i]);
	}

	const struct instruction *last = &instructions[planner.position];
	size_t access_bytes = planner.access_count * sizeof(*accesses);
	struct block_plan *plan = cache_allocate(sizeof(*plan) + access_bytes);
	plan->parent = parent;
	plan->ending = ending_of(last);
	plan->repeat = last->kind == INSTRUCTION_REPEAT ? plan_repeat(&planner, last) : NULL;
	plan->branch_slot =
		simulation_settings.simulates_branches ? plan_branch(&planner, last) : 0;
	plan->end_word = planner.next_word;
	plan->access_count = (uint32_t)planner.access_count;
	memcpy(plan->accesses, accesses, access_bytes);
	if (plan->end_word > MOST_RECORD_WORDS)
		engine_refuse(
			"the code before %#lx runs too far without a call or a loop to be simulated",
			block->address);
	block->plan = plan;
	record_tallies(block, planner.tally_count);
	return (struct logged_addresses){addresses, planner.address_count};
}
