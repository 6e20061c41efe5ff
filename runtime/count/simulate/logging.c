/// Emits the code that writes the log.
#include <assert.h>

#include "simulate/encode.h"
#include "simulate/log.h"
#include "simulate/parts.h"
#include "simulate/path.h"
#include "simulate/replay.h"
#include "translate/exits.h"
#include "translate/liveness.h"

enum {
	PREFIX_32_BIT_ADDRESS = 0x67,
	OPCODE_JUMP_IF_RCX_IS_ZERO = 0xe3,
	OPCODE_SHORT_JUMP = 0xeb,
	/// The upper half of the cursor, which is 0 once the log is full.
	CURSOR_SIGN_OFFSET = STATE_OFFSET(log_cursor) + sizeof(uint32_t),
};

/// The registers that logging borrows.
enum scratch {
	SCRATCH_CURSOR,
	SCRATCH_ADDRESS,
};

/// Of the block that is being translated, those that are still to be emitted.
static struct logged_addresses pending;

static void emit_word_access(struct code *code, uint8_t opcode, unsigned reg,
			     enum guest_register cursor, uint32_t word)
{
	EMIT(code, PREFIX_GS);
	int32_t offset = (int32_t)(LOG_END_OFFSET + word * sizeof(uint64_t));
	emit_with_memory(code, opcode, reg, memory_at(cursor, offset));
}

static void emit_set_word(struct code *code, enum guest_register cursor, uint32_t word,
			  uint32_t value)
{
	emit_word_access(code, OPCODE_SET, 0, cursor, word);
	emit_u32(code, value);
}

static uint32_t spill_offset(enum scratch scratch)
{
	return STATE_OFFSET(log_spills) + scratch * (uint32_t)sizeof(uint64_t);
}

/// Saves a register that is not among the `busy` ones, and adds it to them. Registers take turns,
/// since each round trip through memory would otherwise wait for the one before.
static enum guest_register emit_borrow(struct code *code, enum scratch scratch, unsigned *busy)
{
	static unsigned turn;
	do
		turn = (turn + 1) % GUEST_REGISTER_COUNT;
	while (turn == GUEST_RSP || (*busy >> turn & 1));
	*busy |= 1U << turn;
	emit_gs(code, OP_STORE, WIDTH_64, turn, spill_offset(scratch));
	return turn;
}

static void emit_give_back(struct code *code, enum scratch scratch, enum guest_register reg)
{
	emit_gs(code, OP_LOAD, WIDTH_64, reg, spill_offset(scratch));
}

static enum guest_register emit_borrow_cursor(struct code *code, unsigned *busy)
{
	enum guest_register cursor = emit_borrow(code, SCRATCH_CURSOR, busy);
	emit_gs(code, OP_LOAD, WIDTH_64, cursor, STATE_OFFSET(log_cursor));
	return cursor;
}

/// Stores a vector register in the thread's state.
static void emit_store_indices(struct code *code, ZydisRegister vector)
{
	ZydisEncoderRequest request = {
		.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		.mnemonic = ZYDIS_MNEMONIC_VMOVUPS,
		.prefixes = ZYDIS_ATTRIB_HAS_SEGMENT_GS,
	};
	ZyanU16 size_bytes = ZydisRegisterGetWidth(request.machine_mode, vector) / 8;
	ZydisEncoderOperand *operand = request.operands;
	*operand++ = (ZydisEncoderOperand){
		.type = ZYDIS_OPERAND_TYPE_MEMORY,
		.mem = {.displacement = STATE_OFFSET(log_indices), .size = size_bytes}};
	if (ZydisRegisterGetClass(vector) == ZYDIS_REGCLASS_ZMM || ZydisRegisterGetId(vector) >= 16)
		*operand++ = (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER,
						   .reg.value = ZYDIS_REGISTER_K0};
	*operand++ =
		(ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = vector};
	request.operand_count = (ZyanU8)(operand - request.operands);
	ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
	ZyanStatus status = ZydisEncoderEncodeInstruction(&request, code->next, &length);
	assert(ZYAN_SUCCESS(status));
	code->next += length;
}

/// Leaves in `result` what is logged of an operand that is not simple, with `index` as its index.
static void emit_address(struct code *code, const struct memory_operand *operand, int index,
			 enum guest_register result)
{
	struct memory memory = {operand->base, index, operand->scale, 0};
	if (operand->has_32_bit_address) {
		EMIT(code, PREFIX_32_BIT_ADDRESS);
		memory.displacement = (int32_t)operand->displacement;
	}
	emit_with_memory(code, OPCODE_ADDRESS, result, memory);
}

/// Adds the base of fs to `address`, by way of `cursor`.
static void emit_add_fs(struct code *code, enum guest_register address, enum guest_register cursor)
{
	emit_gs(code, OP_LOAD, WIDTH_64, cursor, THREAD_FS_BASE);
	emit_with_memory(code, OPCODE_ADDRESS, address, (struct memory){address, cursor, 1, 0});
	emit_gs(code, OP_LOAD, WIDTH_64, cursor, STATE_OFFSET(log_cursor));
}

static void emit_log_computed(struct code *code, const struct logged_address *logged,
			      enum guest_register cursor, enum guest_register address)
{
	const struct memory_operand *operand = &logged->operand;
	if (operand->index_count)
		emit_store_indices(code, operand->index_vector);
	unsigned count = operand->index_count ? operand->index_count : 1;
	for (unsigned i = 0; i < count; i++) {
		if (operand->index_count)
			emit_gs(code,
				operand->index_bytes == sizeof(uint32_t) ? OPCODE_SIGN_EXTEND
									 : OP_LOAD,
				WIDTH_64, address,
				STATE_OFFSET(log_indices) + i * operand->index_bytes);
		emit_address(code, operand, operand->index_count ? (int)address : operand->index,
			     address);
		if (operand->is_in_fs)
			emit_add_fs(code, address, cursor);
		emit_word_access(code, OP_STORE, address, cursor, logged->word + i);
	}
}

static void emit_batch(struct code *code, const struct logged_address *batch, size_t count)
{
	unsigned busy = 0;
	bool computes = false;
	for (size_t i = 0; i < count; i++) {
		busy |= operand_registers(&batch[i].operand);
		computes |= !operand_is_simple(&batch[i].operand);
	}
	enum guest_register cursor = emit_borrow_cursor(code, &busy);
	enum guest_register address = computes ? emit_borrow(code, SCRATCH_ADDRESS, &busy) : cursor;
	for (size_t i = 0; i < count; i++) {
		if (operand_is_simple(&batch[i].operand))
			emit_word_access(code, OP_STORE, batch[i].operand.base, cursor,
					 batch[i].word);
		else
			emit_log_computed(code, &batch[i], cursor, address);
	}
	if (computes)
		emit_give_back(code, SCRATCH_ADDRESS, address);
	emit_give_back(code, SCRATCH_CURSOR, cursor);
}

#define REPEAT_WORD(repeat, field) \
	((repeat)->word + (uint32_t)(offsetof(struct repeat_words, field) / sizeof(uint64_t)))

static void emit_log_register(struct code *code, enum guest_register reg, uint32_t word)
{
	unsigned busy = 1U << reg;
	enum guest_register cursor = emit_borrow_cursor(code, &busy);
	emit_word_access(code, OP_STORE, reg, cursor, word);
	emit_give_back(code, SCRATCH_CURSOR, cursor);
}

static void emit_before_repeat(struct code *code, const struct repeat_plan *repeat)
{
	unsigned busy = 1U << GUEST_RSI | 1U << GUEST_RDI;
	enum guest_register cursor = emit_borrow_cursor(code, &busy);
	for (unsigned i = 0; i < repeat->operand_count; i++)
		emit_word_access(code, OP_STORE, repeat->operands[i].reg, cursor,
				 REPEAT_WORD(repeat, starts) + i);
	emit_set_word(code, cursor, REPEAT_WORD(repeat, further_rounds), 0);
	emit_give_back(code, SCRATCH_CURSOR, cursor);
}

void simulation_emit_rounds(const struct block *block)
{
	emit_log_register(&cache_code, GUEST_RAX, REPEAT_WORD(block->plan->repeat, further_rounds));
}

void simulation_emit_after_repeat(const struct block *block)
{
	const struct repeat_plan *repeat = block->plan->repeat;
	if (repeat->operand_count > 0)
		emit_log_register(&cache_code, repeat->operands[0].reg, REPEAT_WORD(repeat, stop));
}

void simulation_emit_before(const struct block *block, unsigned position)
{
	if (block->plan->repeat)
		emit_before_repeat(&cache_code, block->plan->repeat);
	size_t count = 0;
	while (count < pending.count && pending.items[count].position == position)
		count++;
	if (count > 0)
		emit_batch(&cache_code, pending.items, count);
	pending.items += count;
	pending.count -= count;
}

static void empty_log(struct thread_state *state, struct block *root)
{
	(void)root;
	replay_rewind(state);
}

static void emit_check_room(struct code *code, struct block *root)
{
	const uint8_t *full = exit_new_service(root, empty_log);
	if (!flags_are_live_at(root->origin, root->address)) {
		emit_gs_test(code, STATE_OFFSET(log_cursor));
		emit_branch(code, IF_NOT_SIGN, full);
		return;
	}
	emit_gs(code, OP_STORE, WIDTH_64, GUEST_RCX, spill_offset(SCRATCH_CURSOR));
	emit_gs(code, OP_LOAD, WIDTH_32, GUEST_RCX, CURSOR_SIGN_OFFSET);
	EMIT(code, OPCODE_JUMP_IF_RCX_IS_ZERO, 2, OPCODE_SHORT_JUMP, 0);
	uint8_t *has_room = code->next;
	emit_give_back(code, SCRATCH_CURSOR, GUEST_RCX);
	emit_jump(code, full);
	emit_skip_end(code, has_room);
	emit_give_back(code, SCRATCH_CURSOR, GUEST_RCX);
}

void simulation_begin_block(struct block *block, const struct block *parent,
			    const struct instruction *instructions)
{
	pending = plan_block(block, parent, instructions);
	if (parent)
		return;
	block->plan->parts = parts_note_root(block);
	emit_check_room(&cache_code, block);
}

void simulation_emit_edge(struct code *code, const struct block *block, uint32_t slot)
{
	// Edges work with these two, so they would be the latest to have their values.
	unsigned busy = 1U << GUEST_RAX | 1U << GUEST_RCX;
	enum guest_register cursor = emit_borrow_cursor(code, &busy);
	emit_set_word(code, cursor, WORD_EDGE, slot);
	emit_word_access(code, OP_STORE, GUEST_RSP, cursor, WORD_STACK_POINTER);
	int32_t record_bytes = (int32_t)(block->plan->end_word * sizeof(uint64_t));
	emit_with_memory(code, OPCODE_ADDRESS, cursor, memory_at(cursor, record_bytes));
	emit_gs(code, OP_STORE, WIDTH_64, cursor, STATE_OFFSET(log_cursor));
	emit_give_back(code, SCRATCH_CURSOR, cursor);
}
