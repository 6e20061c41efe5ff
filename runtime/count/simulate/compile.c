#include "simulate/compile.h"

#include "kernel.h"
#include "simulate/encode.h"
#include "simulate/log.h"
#include "simulate/replay.h"
#include "translate/counters.h"

enum {
	/// Of the code for the usual case, and as much again for the calls of the models.
	CODE_BYTES = 128 << 20,
	/// More than any one event takes of either, and more than the end of a path.
	EVENT_BYTES = 256,

	OPCODE_PUSH = 0x50,
	OPCODE_POP = 0x58,
	ALWAYS = -1,
};

// What the code keeps in the registers that survive calls.
#define WORDS GUEST_RBX
#define HISTORY GUEST_RBP
#define SIMULATOR GUEST_R12
#define STATE GUEST_R13
#define ENTRIES GUEST_R14
/// Of both first-level caches.
#define CLOCK GUEST_R15

uint32_t *compiled_paths;
static uint8_t *code_start;
static struct code usual;
static struct code unusual;
static uint64_t *(*enter)(uint64_t *words, struct thread_state *state);

static void emit_relative(struct code *code, const uint8_t *target)
{
	emit_u32(code, (uint32_t)(target - (code->next + sizeof(uint32_t))));
}

/// `condition` is an enum condition, or ALWAYS.
static void emit_go_to(struct code *code, int condition, const uint8_t *target)
{
	if (condition == ALWAYS)
		EMIT(code, OPCODE_JUMP);
	else
		EMIT(code, OPCODE_ESCAPE, OPCODE_BRANCH | condition);
	emit_relative(code, target);
}

/// A step of the replay. Its third argument is in rdx.
struct step {
	const void *function;
	uint32_t slot;
	uint64_t fourth;
};

static void emit_call(struct code *code, const void *function, enum guest_register first)
{
	emit_with_memory(code, OPCODE_ADDRESS, GUEST_RDI, memory_at(first, 0));
	emit_constant(code, GUEST_RAX, (uint64_t)function);
	EMIT(code, 0xff, 0xd0); // call rax
}

static void emit_step(struct code *code, struct step step, enum guest_register first)
{
	emit_constant(code, GUEST_RSI, step.slot);
	emit_constant(code, GUEST_RCX, step.fourth);
	emit_call(code, step.function, first);
}

/// A part of the simulator, or of its caches' storage, in whichever thread runs the code.
static struct memory in_simulator(const struct simulator *simulator, const void *part)
{
	return memory_at(SIMULATOR, (const char *)part - (const char *)simulator);
}

/// The item of such an array at the index in rax.
static struct memory item_in_simulator(const struct simulator *simulator, const void *array,
				       unsigned item_bytes)
{
	return (struct memory){SIMULATOR, GUEST_RAX, item_bytes,
			       in_simulator(simulator, array).displacement};
}

static struct memory clock_of(enum cache_name cache)
{
	return memory_at(SIMULATOR, (int64_t)offsetof(struct simulator, caches[cache].clock));
}

static struct memory history_field(void)
{
	return memory_at(SIMULATOR, offsetof(struct simulator, predictor.history));
}

static void emit_cache_step(struct code *code, enum cache_name cache, struct step step)
{
	emit_with_memory(code, OP_STORE, CLOCK, clock_of(cache));
	emit_step(code, step, SIMULATOR);
	emit_with_memory(code, OP_LOAD, CLOCK, clock_of(cache));
}

/// As cache_try_hit(), for the line in rcx. If that fails, it goes to the next unusual code.
static void emit_try_hit(const struct simulator *simulator, const struct cache *cache,
			 struct memory hint)
{
	emit_with_memory(&usual, OPCODE_SIGN_EXTEND, GUEST_RAX, hint);
	emit_with_memory(&usual, OP_COMPARE, GUEST_RCX,
			 item_in_simulator(simulator, cache->lines, sizeof(*cache->lines)));
	emit_go_to(&usual, IF_NOT_EQUAL, unusual.next);
	EMIT(&usual, 0x49, 0xff, 0xc7); // inc CLOCK
	emit_with_memory(&usual, OP_STORE, CLOCK,
			 item_in_simulator(simulator, cache->times, sizeof(*cache->times)));
}

static void emit_fetch(const struct simulator *simulator, const struct fetch *fetch)
{
	const struct cache *cache = &simulator->caches[CACHE_I1];
	uint64_t line = (fetch->address + fetch->size_bytes - 1) >> cache->line_shift;
	if (fetch->runs_on || fetch->address >> cache->line_shift == line) {
		emit_constant(&usual, GUEST_RCX, line);
		emit_try_hit(simulator, cache,
			     in_simulator(simulator, &cache->hints[line % CACHE_HINT_COUNT]));
	} else {
		emit_go_to(&usual, ALWAYS, unusual.next);
	}
	emit_constant(&unusual, GUEST_RDX, fetch->address);
	emit_cache_step(&unusual, CACHE_I1,
			(struct step){replay_fetch, fetch->slot, fetch->size_bytes});
	emit_go_to(&unusual, ALWAYS, usual.next);
}

static void emit_address_to_rdx(const struct access *access)
{
	struct memory word = memory_at(WORDS, (int64_t)(access->word * sizeof(uint64_t)));
	if (access->word == WORD_ZERO || !fits_signed_32((uint64_t)access->displacement)) {
		emit_constant(&usual, GUEST_RDX, (uint64_t)access->displacement);
		if (access->word != WORD_ZERO)
			emit_with_memory(&usual, OP_ADD, GUEST_RDX, word);
		return;
	}
	emit_with_memory(&usual, OP_LOAD, GUEST_RDX, word);
	if (access->displacement)
		emit_with_memory(&usual, OPCODE_ADDRESS, GUEST_RDX,
				 memory_at(GUEST_RDX, access->displacement));
}

/// It looks for the last byte's line by the first byte's hint. That is of the first byte's set, so
/// it fails for an access that spans lines.
static void emit_access(const struct simulator *simulator, const struct access *access)
{
	const struct cache *cache = &simulator->caches[CACHE_D1];
	emit_address_to_rdx(access);
	emit_with_memory(&usual, OPCODE_ADDRESS, GUEST_RCX,
			 memory_at(GUEST_RDX, access->size_bytes - 1));
	EMIT(&usual, 0x48, 0xc1, 0xe9, (uint8_t)cache->line_shift); // shr rcx, line_shift
	EMIT(&usual, 0x89, 0xd0);				    // mov eax, edx
	EMIT(&usual, 0xc1, 0xe8, (uint8_t)cache->line_shift);	    // shr eax, line_shift
	EMIT(&usual, 0x25);					    // and eax, ...
	emit_u32(&usual, CACHE_HINT_COUNT - 1);
	emit_try_hit(simulator, cache,
		     item_in_simulator(simulator, cache->hints, sizeof(*cache->hints)));
	const void *function = access->event == EVENT_D1_WRITE_MISSES ? replay_write : replay_read;
	emit_cache_step(&unusual, CACHE_D1,
			(struct step){function, access->slot, access->size_bytes});
	emit_go_to(&unusual, ALWAYS, usual.next);
}

static void emit_branch_event(const struct simulator *simulator, const struct branch *branch)
{
	const uint8_t *counters =
		simulator->predictor.counters[branch->address % (1 << BRANCH_ADDRESS_BITS)];
	EMIT(&usual, 0x89, 0xea);				  // mov edx, HISTORY
	EMIT(&usual, 0x83, 0xe2, (1 << BRANCH_HISTORY_BITS) - 1); // and edx, ...
	EMIT(&usual, 0x8d, 0x6c, 0x12, branch->is_taken); // lea HISTORY, [rdx + rdx + is_taken]
	EMIT(&usual, 0x41, 0x80, 0xbc, 0x14);		  // cmp byte [SIMULATOR + rdx + ...], ...
	emit_u32(&usual, (uint32_t)in_simulator(simulator, counters).displacement);
	EMIT(&usual, branch->is_taken ? BRANCH_SURELY_TAKEN : BRANCH_SURELY_NOT_TAKEN);
	emit_go_to(&usual, IF_NOT_EQUAL, unusual.next);
	emit_with_memory(&unusual, OP_STORE, GUEST_RDX, history_field());
	emit_constant(&unusual, GUEST_RDX, branch->address);
	emit_step(&unusual, (struct step){replay_branch, branch->slot, branch->is_taken},
		  SIMULATOR);
	emit_go_to(&unusual, ALWAYS, usual.next);
}

static void emit_indirect(const struct simulator *simulator, const struct path *path)
{
	const uint64_t *last_target =
		&simulator->predictor.targets[path->indirect_address % BRANCH_TARGET_COUNT];
	emit_constant(&usual, GUEST_RDX, path->target);
	emit_with_memory(&usual, OP_COMPARE, GUEST_RDX, in_simulator(simulator, last_target));
	emit_go_to(&usual, IF_NOT_EQUAL, unusual.next);
	emit_step(&unusual,
		  (struct step){replay_indirect, path->indirect_slot, path->indirect_address},
		  SIMULATOR);
	emit_go_to(&unusual, ALWAYS, usual.next);
}

static void emit_add_to_slot(uint32_t slot, uint64_t amount)
{
	if (amount == 0)
		return;
	emit_with_memory(&usual, OPCODE_GROUP_IMM32, GROUP_ADD,
			 memory_at(STATE, slot_offset(slot)));
	emit_u32(&usual, (uint32_t)amount);
}

static void emit_counting(const struct simulator *simulator, const struct path *path)
{
	uint8_t *not_counting = NULL;
	if (simulation_settings.part_count > 0) {
		emit_constant(&usual, GUEST_RAX, 0);
		emit_with_memory(&usual, OP_COMPARE, GUEST_RAX,
				 in_simulator(simulator, &simulator->weight));
		not_counting = emit_skip(&usual, IF_EQUAL);
	}
	emit_add_to_slot(path->slot, 1);
	emit_add_to_slot(COUNT_TOTAL_SLOT, path->instruction_count);
	uint32_t totals_slot = (uint32_t)(simulator->summary->events.of - simulator->slots);
	for (uint32_t event = 0; event < FIRST_VARYING_EVENT; event++)
		emit_add_to_slot(totals_slot + event, path->fixed_events[event]);
	if (not_counting)
		emit_skip_end(&usual, not_counting);
}

/// Goes to the code for the record at WORDS. An edge without any leads to the start, which returns.
static void emit_dispatch(void)
{
	EMIT(&usual, 0x8b, 0x03);	      // mov eax, [WORDS]
	EMIT(&usual, 0x41, 0x8b, 0x04, 0x86); // mov eax, [ENTRIES + rax * 4]
	EMIT(&usual, 0x48, 0x8d, 0x0d);	      // lea rcx, [rip + ...]
	emit_relative(&usual, code_start);
	EMIT(&usual, 0x48, 0x01, 0xc8); // add rax, rcx
	EMIT(&usual, 0xff, 0xe0);	// jmp rax
}

static void emit_path(const struct simulator *simulator, const struct path *path)
{
	const struct stretch *stretch = &path->first;
	for (uint32_t i = 0; i < stretch->fetch_count; i++)
		emit_fetch(simulator, &stretch->fetches[i]);
	for (uint32_t i = 0; i < stretch->access_count; i++)
		emit_access(simulator, &stretch->accesses[i]);
	for (uint32_t i = 0; i < stretch->branch_count; i++)
		emit_branch_event(simulator, &stretch->branches[i]);
	if (path->indirect_slot)
		emit_indirect(simulator, path);
	emit_counting(simulator, path);
	struct memory stack_pointer = memory_at(WORDS, WORD_STACK_POINTER * sizeof(uint64_t));
	if (path->frame_slot) {
		emit_with_memory(&usual, OP_LOAD, GUEST_RDX, stack_pointer);
		emit_step(&usual, (struct step){replay_call, path->slot, path->frame_slot}, STATE);
	} else if (path->returns) {
		emit_with_memory(&usual, OP_LOAD, GUEST_RSI, stack_pointer);
		emit_call(&usual, replay_return, STATE);
	}
	emit_with_memory(&usual, OPCODE_ADDRESS, WORDS,
			 memory_at(WORDS, (int64_t)(path->word_count * sizeof(uint64_t))));
	emit_dispatch();
}

static bool can_compile(const struct simulator *simulator, const struct path *path)
{
	const struct stretch *stretch = &path->first;
	size_t event_count = stretch->fetch_count + stretch->access_count + stretch->branch_count;
	size_t most_bytes = (event_count + 2) * EVENT_BYTES;
	const struct cache *data = &simulator->caches[CACHE_D1];
	// emit_access() needs an access not to wrap round the sets.
	bool suits_cache = data->set_mask << data->line_shift >= LONGEST_ACCESS_BYTES;
	return suits_cache && !stretch->repeat && !path->parts &&
	       usual.next + most_bytes <= code_start + CODE_BYTES &&
	       unusual.next + most_bytes <= code_start + 2 * (size_t)CODE_BYTES;
}

void compile_path(const struct simulator *simulator, const struct path *path)
{
	engine_lock();
	if (!compiled_paths[path->slot] && can_compile(simulator, path)) {
		uint32_t entry = (uint32_t)(usual.next - code_start);
		emit_path(simulator, path);
		__atomic_store_n(&compiled_paths[path->slot], entry, __ATOMIC_RELEASE);
	}
	engine_unlock();
}

/// Emits the way out, and then `enter`.
static void emit_doors(void)
{
	static const enum guest_register kept[] = {WORDS, HISTORY, SIMULATOR, STATE, ENTRIES, CLOCK,
						   // This one only aligns the stack.
						   GUEST_RCX};
	const size_t kept_count = sizeof(kept) / sizeof(*kept);

	emit_with_memory(&usual, OP_STORE, HISTORY, history_field());
	emit_with_memory(&usual, OP_STORE, CLOCK, clock_of(CACHE_I1));
	emit_with_memory(&usual, OP_STORE, CLOCK, clock_of(CACHE_D1));
	emit_with_memory(&usual, OPCODE_ADDRESS, GUEST_RAX, memory_at(WORDS, 0));
	for (size_t i = kept_count; i-- > 0;)
		EMIT(&usual, REX | (kept[i] >= GUEST_R8 ? REX_B : 0), OPCODE_POP | (kept[i] & 7));
	EMIT(&usual, 0xc3); // ret

	enter = (__typeof__(enter))usual.next;
	for (size_t i = 0; i < kept_count; i++)
		EMIT(&usual, REX | (kept[i] >= GUEST_R8 ? REX_B : 0), OPCODE_PUSH | (kept[i] & 7));
	emit_with_memory(&usual, OPCODE_ADDRESS, WORDS, memory_at(GUEST_RDI, 0));
	emit_with_memory(&usual, OPCODE_ADDRESS, STATE, memory_at(GUEST_RSI, 0));
	emit_with_memory(&usual, OP_LOAD, SIMULATOR, memory_at(STATE, STATE_OFFSET(simulator)));
	emit_with_memory(&usual, OP_LOAD, HISTORY, history_field());
	emit_constant(&usual, ENTRIES, (uint64_t)compiled_paths);
	emit_with_memory(&usual, OP_LOAD, CLOCK, clock_of(CACHE_I1));
	emit_with_memory(&usual, OP_LOAD, GUEST_RAX, clock_of(CACHE_D1));
	EMIT(&usual, 0x49, 0x39, 0xc7);	      // cmp CLOCK, rax
	EMIT(&usual, 0x4c, 0x0f, 0x42, 0xf8); // cmovb CLOCK, rax
	emit_dispatch();
}

void compile_init(void)
{
	compiled_paths = simulator_map_huge(COUNT_MAX_SLOTS * sizeof(*compiled_paths));
	code_start = simulator_map_huge(2 * (size_t)CODE_BYTES);
	// The code cache has been allowed the same.
	KERNEL_CALL(SYS_mprotect, code_start, 2 * (size_t)CODE_BYTES,
		    PROT_READ | PROT_WRITE | PROT_EXEC);
	usual.next = code_start;
	unusual.next = code_start + CODE_BYTES;
	emit_doors();
}

uint64_t *compiled_replay(struct thread_state *state, uint64_t *words)
{
	return enter(words, state);
}
