#include "translate/block.h"

#include <assert.h>

#include "simulate/simulation.h"
#include "translate/counters.h"
#include "translate/exits.h"
#include "translate/forget.h"
#include "translate/ledger.h"
#include "translate/relocate.h"

enum {
	MOST_INSTRUCTIONS = 64,
	MOST_BYTES = MOST_INSTRUCTIONS * ZYDIS_MAX_INSTRUCTION_LENGTH,
	/// The cache is full long before this.
	MOST_BLOCKS = 1 << 24,
	LAHF_ZERO_FLAG = 0x40,
};

/// A block as the program has it.
struct source {
	struct instruction instructions[MOST_INSTRUCTIONS];
	unsigned count;
	uint8_t bytes[MOST_BYTES];
	size_t size_bytes;
};

/// By number, which is also the order of their code.
static struct block **blocks;
static uint32_t block_count;

static void add_to_source(struct source *source)
{
	const struct instruction *added = &source->instructions[source->count++];
	memcpy(source->bytes + source->size_bytes, added->bytes, sizeof(added->bytes));
	source->size_bytes += added->decoded.length;
}

static void read_source(const struct origin *origin, const struct instruction *first,
			struct source *source)
{
	source->count = 0;
	source->size_bytes = 0;
	source->instructions[0] = *first;
	add_to_source(source);
	while (source->count < MOST_INSTRUCTIONS) {
		struct instruction *next = &source->instructions[source->count];
		uint64_t address = instruction_end(next - 1);
		if (next[-1].kind != INSTRUCTION_PLAIN || address >= origin->region.end)
			return;
		decode_instruction(origin, address, next);
		if (next->kind == INSTRUCTION_REPEAT || next->kind >= INSTRUCTION_REFUSED)
			return;
		add_to_source(source);
	}
}

static void record_block(const struct block *block, const struct block *parent,
			 const struct source *source)
{
	size_t kept_bytes = block->origin->region.path ? 0 : source->size_bytes;
	struct count_block *record =
		ledger_append(COUNT_RECORD_BLOCK,
			      offsetof(struct count_block, lengths) + source->count + kept_bytes);
	record->address = block->address;
	record->mapping = block->origin->number;
	record->parent = parent ? parent->number : COUNT_NONE;
	record->instruction_count = block->instruction_count;
	for (unsigned i = 0; i < source->count; i++)
		record->lengths[i] = source->instructions[i].decoded.length;
	memcpy(record->lengths + source->count, source->bytes, kept_bytes);
	ledger_commit();
}

static struct block *block_new(struct origin *origin, const struct source *source,
			       struct block *parent)
{
	if (!blocks)
		blocks = engine_map(MOST_BLOCKS * sizeof(*blocks));
	assert(block_count < MOST_BLOCKS);
	struct block *block =
		cache_allocate(sizeof(*block) + (source->count + 1) * sizeof(block->points[0]));
	block->address = source->instructions[0].address;
	block->code = cache_code.next;
	block->origin = origin;
	block->root = parent ? parent->root : block;
	block->number = block_count;
	block->instructions_before = parent ? block_path_length(parent) : 0;
	block->instruction_count = (uint8_t)source->count;
	block->stack_effect = parent ? parent->stack_effect : STACK_KEPT;
	blocks[block_count++] = block;
	record_block(block, parent, source);
	return block;
}

/// Compares up to 8 bytes of the program's code, at rax + offset, with what they were.
static void emit_comparison(struct code *code, const uint8_t *bytes, size_t offset, size_t width)
{
	uint64_t expected = 0;
	memcpy(&expected, bytes + offset, width);
	emit_constant(code, GUEST_RCX, expected);
	if (width == sizeof(uint64_t))
		EMIT(code, REX | REX_W);
	else if (width == sizeof(uint16_t))
		EMIT(code, 0x66);
	EMIT(code, width == 1 ? 0x38 : 0x39); // cmp [rax + offset], rcx
	if (offset <= INT8_MAX) {
		EMIT(code, modrm(1, GUEST_RCX, GUEST_RAX), (uint8_t)offset);
	} else {
		EMIT(code, modrm(2, GUEST_RCX, GUEST_RAX));
		emit_u32(code, (uint32_t)offset);
	}
}

static void forget_changed(struct thread_state *state, struct block *block)
{
	(void)state;
	forget_tree(block->root);
}

/// Code that can be written with no system call is compared with its source each time it runs.
static void emit_source_check(struct block *block, const struct source *source)
{
	const uint8_t *changed = exits_emit_leave_transit(exit_new_service(block, forget_changed));
	struct code *code = &cache_code;
	emit_spill(code, GUEST_RCX);
	emit_begin_transit(code);
	emit_constant(code, GUEST_RAX, block->address);
	size_t width = sizeof(uint64_t);
	while (width > source->size_bytes)
		width /= 2;
	for (size_t done = 0; done < source->size_bytes; done += width) {
		size_t offset =
			done + width > source->size_bytes ? source->size_bytes - width : done;
		emit_comparison(code, source->bytes, offset, width);
		emit_branch(code, IF_NOT_EQUAL, changed);
	}
	emit_end_transit(code, true);
}

/// Callgrind runs a `rep` instruction once for each round, and once more to find that the count is
/// 0. So a comparison that ends it early saves that last time.
static void emit_repeat(struct block *block, const struct instruction *instruction)
{
	struct code *code = &cache_code;
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	enum width width = decoded->address_width == 32 ? WIDTH_32 : WIDTH_64;
	block->repeats_32_bits = width == WIDTH_32;
	block->repeat_slot = counters_add_repeat(block);

	emit_gs(code, OP_STORE, WIDTH_64, GUEST_RCX, STATE_OFFSET(rounds_before));
	block->repeat_offset = (uint16_t)(code->next - block->code);
	emit_bytes(code, instruction->bytes, decoded->length);
	emit_spill(code, GUEST_RAX);
	emit_save_flags(code);
	emit_gs(code, OP_LOAD, width, GUEST_RAX, STATE_OFFSET(rounds_before));
	if (width == WIDTH_64)
		EMIT(code, REX | REX_W);
	EMIT(code, OP_SUBTRACT, modrm(3, GUEST_RAX, GUEST_RCX));
	uint8_t *no_rounds = emit_skip(code, IF_EQUAL);
	if (decoded->cpu_flags->modified & ZYDIS_CPUFLAG_ZF) {
		EMIT(code, 0x65, 0xf6, 0x04, 0x25); // test byte gs:[...], LAHF_ZERO_FLAG
		emit_u32(code, STATE_OFFSET(saved_flags) + 1);
		EMIT(code, LAHF_ZERO_FLAG);
		bool while_equal = !(decoded->attributes & ZYDIS_ATTRIB_HAS_REPNE);
		uint8_t *ran_out = emit_skip(code, while_equal ? IF_NOT_EQUAL : IF_EQUAL);
		EMIT(code, 0x48, 0xff, 0xc8); // dec rax
		emit_skip_end(code, ran_out);
	}
	counters_emit_rounds(code, block);
	emit_skip_end(code, no_rounds);
	emit_restore_flags(code);
	emit_unspill(code, GUEST_RAX);
	if (simulation_is_on)
		simulation_emit_after_repeat(block);
}

static uint16_t offset_in(const struct block *block)
{
	assert(cache_code.next - block->code <= UINT16_MAX);
	return (uint16_t)(cache_code.next - block->code);
}

static void emit_instruction(struct block *block, const struct instruction *instruction,
			     struct point *point)
{
	point->length = instruction->decoded.length;
	point->spilled = NO_SPILL;
	enum stack_effect effect = instruction_stack_effect(instruction);
	if (effect != STACK_KEPT)
		block->stack_effect = effect;
	if (effect == STACK_FROM_MEMORY)
		emit_gs(&cache_code, OP_STORE, WIDTH_64, GUEST_RSP,
			STATE_OFFSET(stack_before_load));

	if (instruction->kind > INSTRUCTION_REPEAT)
		point->spilled = exits_emit_ending(block, instruction);
	else if (instruction->kind == INSTRUCTION_REPEAT)
		emit_repeat(block, instruction);
	else
		point->spilled = relocate_instruction(&cache_code, instruction);
}

struct block *block_translate(struct origin *origin, const struct instruction *first,
			      struct block *parent)
{
	// Too large for the engine's stacks, and the lock is held.
	static struct source source;
	cache_check_room();
	read_source(origin, first, &source);
	struct block *block = block_new(origin, &source, parent);
	const struct instruction *last = &source.instructions[source.count - 1];
	bool straddles = instruction_end(last) > origin->region.end;
	if (origin->region.may_change || straddles)
		emit_source_check(block, &source);
	if (simulation_is_on)
		simulation_begin_block(block, parent, source.instructions);

	for (unsigned i = 0; i < source.count; i++) {
		block->points[i].offset = i == 0 ? 0 : offset_in(block);
		exits_emit_stack_check(block, &source.instructions[i]);
		if (simulation_is_on)
			simulation_emit_before(block, i);
		emit_instruction(block, &source.instructions[i], &block->points[i]);
	}
	bool runs_on = last->kind <= INSTRUCTION_REPEAT;
	block->points[source.count] = (struct point){
		.offset = runs_on ? offset_in(block) : UINT16_MAX,
		.spilled = NO_SPILL,
	};
	if (runs_on)
		exits_emit_onward(block, instruction_end(last));
	block->code_bytes = offset_in(block);
	forget_watch(block, !origin->is_stable || straddles);
	return block;
}

struct block *block_at_code(const uint8_t *address)
{
	uint32_t low = 0;
	uint32_t high = block_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (blocks[middle]->code <= address)
			low = middle + 1;
		else
			high = middle;
	}
	struct block *block = low ? blocks[low - 1] : NULL;
	return block && address <= block->code + block->code_bytes ? block : NULL;
}

uint64_t block_address_after(const struct block *block, unsigned executed)
{
	uint64_t address = block->address;
	for (unsigned i = 0; i < executed; i++)
		address += block->points[i].length;
	return address;
}
