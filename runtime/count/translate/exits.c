#include "translate/exits.h"

#include <assert.h>

#include "translate/address_map.h"
#include "translate/counters.h"
#include "translate/frames.h"
#include "translate/relocate.h"
#include "translate/stacks.h"

#define HASH_MULTIPLIER UINT32_C(0x9e3779b1)

enum {
	HASH_SHIFT = 14,
	CONDITION_MASK = 0xf,
	/// CF, PF, AF, ZF and SF, which LAHF gives where the flags register has them.
	LAHF_FLAGS = 0xd5,
	OVERFLOW_FLAG = 0x800,
};

/// By enum exit_reason: code that stores it and leaves the cache.
static const uint8_t *leave_code[EXIT_TRANSLATOR + 1];
static struct exit *stray_return;

static struct exit *exit_for_reason(struct block *block, enum exit_kind kind, uint64_t target,
				    enum exit_reason reason)
{
	struct exit *exit = cache_allocate(sizeof(*exit));
	exit->block = block;
	exit->kind = kind;
	exit->target = target;
	exit->thunk = cache_thunks.next;
	emit_gs_set(&cache_thunks, STATE_OFFSET(exit_offset), cache_data_offset(exit));
	emit_jump(&cache_thunks, leave_code[reason]);
	return exit;
}

struct exit *exit_new(struct block *block, enum exit_kind kind, uint64_t target)
{
	return exit_for_reason(block, kind, target, EXIT_TRANSLATOR);
}

const uint8_t *exit_new_service(struct block *block,
				void (*service)(struct thread_state *state, struct block *block))
{
	struct exit *exit = exit_new(block, EXIT_KIND_SERVICE, block->address);
	exit->service = service;
	return exit->thunk;
}

static struct exit *emit_exit(struct block *block, enum exit_kind kind, uint64_t target)
{
	struct exit *exit = exit_new(block, kind, target);
	exit->jump = emit_jump(&cache_code, exit->thunk);
	return exit;
}

void exits_emit_onward(struct block *block, uint64_t target)
{
	emit_exit(block, EXIT_KIND_ONWARD, target);
}

void emit_begin_transit(struct code *code)
{
	emit_spill(code, GUEST_RAX);
	emit_save_flags(code);
}

void emit_end_transit(struct code *code, bool flags_are_live)
{
	if (flags_are_live)
		emit_restore_flags(code);
	emit_unspill(code, GUEST_RAX);
	emit_unspill(code, GUEST_RCX);
}

const uint8_t *exits_emit_leave_transit(const uint8_t *thunk)
{
	const uint8_t *code = cache_thunks.next;
	emit_end_transit(&cache_thunks, true);
	emit_jump(&cache_thunks, thunk);
	return code;
}

uint64_t exits_end_transit(struct thread_state *state)
{
	struct thread *thread = &state->thread;
	uint64_t target = thread->registers[GUEST_RCX];
	thread->registers[GUEST_RAX] = state->spilled_rax;
	thread->registers[GUEST_RCX] = state->spilled_other;
	thread->flags &= ~(uint64_t)(LAHF_FLAGS | OVERFLOW_FLAG);
	thread->flags |= (state->saved_flags >> 8 & LAHF_FLAGS) |
			 (state->saved_flags & 1 ? OVERFLOW_FLAG : 0);
	return target;
}

const uint8_t **target_table_bucket(const struct target_table *table, uint64_t target)
{
	uint32_t offset = ((uint32_t)target * HASH_MULTIPLIER) >> HASH_SHIFT & table->mask;
	return &table->buckets[offset / sizeof(*table->buckets)];
}

/// Jumps to the bucket for the target in rcx. The mask is read before the buckets, and a larger
/// table is published the other way round, so no thread reads past a table's end.
static struct exit *emit_look_up(struct block *block, enum exit_kind kind)
{
	struct code *code = &cache_code;
	struct exit *exit = exit_new(block, kind, 0);
	exit->table = cache_allocate(sizeof(*exit->table));
	exit->table->buckets = cache_allocate(sizeof(*exit->table->buckets));
	exit->table->buckets[0] = exit->thunk;
	EMIT(code, 0x69, modrm(3, GUEST_RAX, GUEST_RCX)); // imul eax, ecx, HASH_MULTIPLIER
	emit_u32(code, HASH_MULTIPLIER);
	EMIT(code, 0xc1, 0xe8, HASH_SHIFT); // shr eax, HASH_SHIFT
	emit_cache_data(code, OP_AND, WIDTH_32, GUEST_RAX, &exit->table->mask);
	emit_cache_data(code, OP_ADD, WIDTH_64, GUEST_RAX, &exit->table->buckets);
	EMIT(code, 0xff, 0x20); // jmp [rax]
	return exit;
}

static void emit_return_table_index(struct code *code)
{
	EMIT(code, OP_LOAD, modrm(3, GUEST_RAX, GUEST_RSP));
	EMIT(code, 0x25); // and eax, RETURN_TABLE_MASK
	emit_u32(code, RETURN_TABLE_MASK);
}

void emit_swap_return_address(struct code *code, const struct exit *landing)
{
	if (fits_signed_32(landing->target)) {
		EMIT(code, 0x48, 0xc7, 0x04, 0x24); // mov qword [rsp], target
		emit_u32(code, (uint32_t)landing->target);
	} else {
		emit_constant(code, GUEST_RAX, landing->target);
		EMIT(code, 0x48, 0x89, 0x04, 0x24); // mov [rsp], rax
	}
	emit_return_table_index(code);
	emit_gs_based_set(code, WIDTH_32, GUEST_RAX, RETURN_TABLE_OFFSET,
			  (uint32_t)(landing->jump - cache_start()));
}

void exits_swap_return_address(struct thread_state *state, const struct exit *landing)
{
	uint64_t stack_pointer = state->thread.registers[GUEST_RSP];
	uint32_t entry = (uint32_t)(landing->jump - cache_start());
	memcpy((void *)stack_pointer, &landing->target, sizeof(landing->target));
	memcpy((char *)state + RETURN_TABLE_OFFSET + (stack_pointer & RETURN_TABLE_MASK), &entry,
	       sizeof(entry));
}

/// A real `call` over the landing, so that the processor predicts the return. Returns the landing.
static struct exit *emit_call(struct block *block, const struct instruction *instruction)
{
	emit_call_over_jump(&cache_code);
	return emit_exit(block, EXIT_KIND_LANDING, instruction_end(instruction));
}

static void emit_load_return_address(struct code *code)
{
	EMIT(code, 0x48, 0x8b, 0x0c, 0x24); // mov rcx, [rsp]
}

/// A real `ret`, to the landing that the return table has for this place on the stack. An empty
/// entry gives the start of the cache, which looks up stray returns.
static void emit_return_to_landing(struct code *code, uint16_t popped_bytes)
{
	uint8_t **start = cache_allocate(sizeof(*start));
	*start = cache_start();
	frames_emit_close(code);
	emit_load_return_address(code);
	emit_return_table_index(code);
	emit_gs_based(code, OP_LOAD, WIDTH_32, GUEST_RAX, GUEST_RAX, RETURN_TABLE_OFFSET);
	emit_cache_data(code, OP_ADD, WIDTH_64, GUEST_RAX, start);
	EMIT(code, 0x48, 0x89, 0x04, 0x24); // mov [rsp], rax
	if (popped_bytes)
		EMIT(code, 0xc2, (uint8_t)popped_bytes, popped_bytes >> 8); // ret popped_bytes
	else
		EMIT(code, 0xc3); // ret
}

/// Returns share their end, since copies of it would crowd the processor's caches of code.
static const uint8_t *shared_return(uint16_t popped_bytes)
{
	static struct address_map returns;
	void **code = address_map_at(&returns, popped_bytes);
	if (!*code) {
		*code = cache_thunks.next;
		emit_return_to_landing(&cache_thunks, popped_bytes);
	}
	return *code;
}

static bool switches_stack(const struct block *block)
{
	return block->stack_effect >= STACK_FROM_REGISTER;
}

void exits_emit_stack_check(struct block *block, const struct instruction *instruction)
{
	if (!switches_stack(block) || (instruction->kind != INSTRUCTION_CALL &&
				       instruction->kind != INSTRUCTION_INDIRECT_CALL))
		return;
	const uint8_t *thunk =
		exit_new(block, EXIT_KIND_SWITCHING_CALL, instruction->address)->thunk;
	if (simulation_is_on) {
		emit_jump(&cache_code, thunk);
		return;
	}
	const uint8_t *elsewhere = exits_emit_leave_transit(thunk);
	emit_spill(&cache_code, GUEST_RCX);
	emit_begin_transit(&cache_code);
	frames_emit_compare(&cache_code);
	emit_branch(&cache_code, IF_ABOVE, elsewhere);
	if (block->stack_effect == STACK_FROM_MEMORY) {
		EMIT(&cache_code, 0x48, 0x8d, 0x84, 0x24); // lea rax, [rsp + STACK_ARGUMENT_BYTES]
		emit_u32(&cache_code, STACK_ARGUMENT_BYTES);
		emit_gs(&cache_code, OP_COMPARE, WIDTH_64, GUEST_RAX,
			STATE_OFFSET(stack_before_load));
		emit_branch(&cache_code, IF_BELOW, elsewhere);
	}
	emit_end_transit(&cache_code, true);
}

static void emit_return(struct block *block, const struct instruction *instruction)
{
	struct code *code = &cache_code;
	uint16_t popped_bytes = (uint16_t)instruction->decoded.raw.imm[0].value.u;
	// If the stack is unreadable, this faults before anything is counted.
	emit_spill(code, GUEST_RCX);
	emit_load_return_address(code);
	emit_begin_transit(code);
	if (switches_stack(block)) {
		EMIT(code, 0x48, 0x81, 0xc4); // add rsp, ...
		emit_u32(code, sizeof(uint64_t) + popped_bytes);
		emit_exit(block, EXIT_KIND_SWITCHING_RETURN, 0);
		return;
	}
	counters_emit(code, block, counters_add_plain_edge(block, block->instruction_count));
	emit_jump(code, shared_return(popped_bytes));
}

static void emit_indirect_jump(struct block *block, const struct instruction *instruction)
{
	relocate_target_to_rcx(&cache_code, instruction);
	emit_begin_transit(&cache_code);
	if (switches_stack(block))
		emit_exit(block, EXIT_KIND_SWITCHING_JUMP, 0);
	else
		emit_look_up(block, EXIT_KIND_INDIRECT_JUMP);
}

static void emit_indirect_call(struct block *block, const struct instruction *instruction)
{
	relocate_target_to_rcx(&cache_code, instruction);
	const struct exit *landing = emit_call(block, instruction);
	emit_begin_transit(&cache_code);
	emit_swap_return_address(&cache_code, landing);
	emit_look_up(block, EXIT_KIND_INDIRECT_CALL);
}

static void emit_branch_exits(struct block *block, const struct instruction *instruction)
{
	struct exit *taken = exit_new(block, EXIT_KIND_JUMP, instruction_target(instruction));
	taken->jump = emit_branch(&cache_code, instruction->decoded.opcode & CONDITION_MASK,
				  taken->thunk);
	taken->other = emit_exit(block, EXIT_KIND_JUMP, instruction_end(instruction));
}

static void emit_short_branch_exits(struct block *block, const struct instruction *instruction)
{
	emit_bytes(&cache_code, instruction->bytes, instruction->decoded.length);
	uint8_t *taken = cache_code.next;
	emit_exit(block, EXIT_KIND_JUMP, instruction_end(instruction));
	emit_skip_end(&cache_code, taken);
	emit_exit(block, EXIT_KIND_JUMP, instruction_target(instruction));
}

static void emit_system_exit(struct block *block, const struct instruction *instruction,
			     enum exit_reason reason)
{
	struct exit *exit =
		exit_for_reason(block, EXIT_KIND_SYSTEM, instruction_end(instruction), reason);
	exit->jump = emit_jump(&cache_code, exit->thunk);
}

enum guest_register exits_emit_ending(struct block *block, const struct instruction *instruction)
{
	switch (instruction->kind) {
	case INSTRUCTION_JUMP:
		emit_exit(block, EXIT_KIND_JUMP, instruction_target(instruction));
		return NO_SPILL;
	case INSTRUCTION_BRANCH:
		emit_branch_exits(block, instruction);
		return NO_SPILL;
	case INSTRUCTION_SHORT_BRANCH:
		emit_short_branch_exits(block, instruction);
		return NO_SPILL;
	case INSTRUCTION_CALL: {
		struct exit *landing = emit_call(block, instruction);
		emit_exit(block, EXIT_KIND_CALL, instruction_target(instruction))->landing =
			landing;
		return NO_SPILL;
	}
	case INSTRUCTION_INDIRECT_JUMP:
		emit_indirect_jump(block, instruction);
		return GUEST_RCX;
	case INSTRUCTION_INDIRECT_CALL:
		emit_indirect_call(block, instruction);
		return GUEST_RCX;
	case INSTRUCTION_RETURN:
		emit_return(block, instruction);
		return GUEST_RCX;
	case INSTRUCTION_SYSCALL:
		emit_system_exit(block, instruction, EXIT_SYSCALL);
		return NO_SPILL;
	case INSTRUCTION_CPUID:
		emit_system_exit(block, instruction, EXIT_CPUID);
		return NO_SPILL;
	default:
		assert(instruction->kind == INSTRUCTION_XGETBV);
		emit_system_exit(block, instruction, EXIT_XGETBV);
		return NO_SPILL;
	}
}

void exits_init(void)
{
	for (uint32_t reason = 0; reason <= EXIT_TRANSLATOR; reason++) {
		leave_code[reason] = cache_thunks.next;
		emit_gs_set(&cache_thunks, THREAD_EXIT_REASON, reason);
		EMIT(&cache_thunks, 0x65, 0xff, 0x24, 0x25); // jmp gs:[THREAD_EXIT_ROUTINE]
		emit_u32(&cache_thunks, THREAD_EXIT_ROUTINE);
	}
	assert(cache_code.next == exits_stray_return_code());
	stray_return = emit_look_up(NULL, EXIT_KIND_STRAY_RETURN);
}

struct exit *exits_stray_return(void)
{
	return stray_return;
}

const uint8_t *exits_stray_return_code(void)
{
	return cache_start();
}
