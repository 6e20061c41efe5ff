#include "sched/loops.h"

#include "base/digraph.h"
#include "base/sorted.h"
#include "symbols/unwinder.h"

enum {
	/// The function outside its loops.
	OUTERMOST = 0,
	CALLEE_SAVED = 1U << UNWIND_RBX | 1U << UNWIND_RBP | 0xfU << (UNWIND_R15 - 3),
	ALL_REGISTERS = (1U << UNWIND_RIP) - 1,
};

/// What matters here of one instruction.
struct step {
	uint64_t elf_vaddr;
	uint64_t target_vaddr;
	enum control_flow flow;
	uint32_t block;
	uint32_t written;
	uint32_t addressing;
	/// The constant that it adds to the one register that it writes, or 0.
	int64_t increment;
	/// The two registers that it compares.
	uint32_t compared;
	bool accesses_memory;
	bool is_repeated;
	bool is_system_call;
	bool is_padding;
	bool starts_block;
};

struct block {
	uint32_t first_step;
	uint32_t end_step;
	/// The innermost one.
	uint32_t loop;
	/// It runs once in each iteration of that loop. Set when the loop is described.
	bool always_runs;
};

struct loop {
	struct code_loop code;
	uint32_t head;
	uint32_t parent;
	bool is_described;
	/// Among the blocks that always run.
	bool has_access;
};

struct function_loops {
	VEC(struct step) steps;
	VEC(struct block) blocks;
	VEC(struct loop) loops;
	struct digraph graph;
};

typedef VEC(uint32_t) block_list;

static uint32_t register_bit(ZydisRegister name)
{
	uint8_t number = machine_register_number(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
	return number == NOT_A_REGISTER ? 0 : 1U << number;
}

static int64_t increment_of(const struct machine_instruction *instruction)
{
	const ZydisDecodedOperand *target = &instruction->operands[0];
	const ZydisDecodedOperand *source = &instruction->operands[1];
	if (instruction->decoded.operand_count_visible == 0 ||
	    target->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;
	switch (instruction->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_INC:
		return 1;
	case ZYDIS_MNEMONIC_DEC:
		return -1;
	case ZYDIS_MNEMONIC_ADD:
		return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? source->imm.value.s : 0;
	case ZYDIS_MNEMONIC_SUB:
		return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? -source->imm.value.s : 0;
	case ZYDIS_MNEMONIC_LEA:
		return source->mem.index == ZYDIS_REGISTER_NONE &&
				       register_bit(source->mem.base) ==
					       register_bit(target->reg.value)
			       ? source->mem.disp.value
			       : 0;
	default:
		return 0;
	}
}

static bool sets_frame_pointer(const struct machine_instruction *instruction)
{
	return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       machine_operand_register(&instruction->operands[0]) == UNWIND_RBP &&
	       machine_operand_register(&instruction->operands[1]) == UNWIND_RSP;
}

static bool is_local_variable(const ZydisDecodedOperand *operand, bool has_frame_pointer)
{
	return operand->mem.index == ZYDIS_REGISTER_NONE &&
	       (operand->mem.base == ZYDIS_REGISTER_RSP ||
		(operand->mem.base == ZYDIS_REGISTER_RBP && has_frame_pointer));
}

static struct step describe_step(const struct machine_instruction *instruction, uint64_t elf_vaddr,
				 bool has_frame_pointer)
{
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	struct step step = {
		.elf_vaddr = elf_vaddr,
		.target_vaddr = instruction->target_vaddr,
		.flow = instruction->flow,
		.written = machine_instruction_writes(instruction),
		.increment = increment_of(instruction),
		.is_repeated = instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_REP,
		.is_system_call = mnemonic == ZYDIS_MNEMONIC_SYSCALL,
		.is_padding = mnemonic == ZYDIS_MNEMONIC_NOP,
	};
	if (step.flow == FLOW_CALL || step.is_system_call)
		step.written |= ALL_REGISTERS & ~CALLEE_SAVED;
	bool may_access = !step.is_padding && mnemonic != ZYDIS_MNEMONIC_LEAVE;
	for (size_t i = 0; i < instruction->decoded.operand_count && may_access; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && mnemonic == ZYDIS_MNEMONIC_CMP)
			step.compared |= register_bit(operand->reg.value);
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
		    is_local_variable(operand, has_frame_pointer))
			continue;
		step.accesses_memory = true;
		step.addressing |=
			register_bit(operand->mem.base) | register_bit(operand->mem.index);
	}
	return step;
}

static uint32_t find_step(const struct function_loops *loops, uint64_t elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(&loops->steps, elf_vaddr, elf_vaddr);
	return count > 0 && loops->steps.items[count - 1].elf_vaddr == elf_vaddr
		       ? (uint32_t)count - 1
		       : NO_INDEX;
}

/// The step within the function that this one may jump to, or NO_INDEX.
static uint32_t find_target(const struct function_loops *loops, const struct step *step)
{
	return step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP
		       ? find_step(loops, step->target_vaddr)
		       : NO_INDEX;
}

static bool falls_through(const struct step *step)
{
	return step->flow == FLOW_NEXT || step->flow == FLOW_CALL || step->flow == FLOW_BRANCH;
}

static void cut_blocks(struct function_loops *loops)
{
	bool has_ended = true;
	VEC_FOREACH(step, &loops->steps) {
		uint32_t target = find_target(loops, step);
		if (target != NO_INDEX)
			loops->steps.items[target].starts_block = true;
		step->starts_block |= has_ended;
		has_ended = step->flow != FLOW_NEXT && step->flow != FLOW_CALL;
	}
	for (uint32_t i = 0; i < loops->steps.count; i++) {
		if (loops->steps.items[i].starts_block)
			VEC_PUSH(&loops->blocks, (struct block){.first_step = i, .loop = NO_INDEX});
		loops->steps.items[i].block = (uint32_t)loops->blocks.count - 1;
		VEC_LAST(&loops->blocks).end_step = i + 1;
	}
}

static const struct step *last_step(const struct function_loops *loops, uint32_t block)
{
	return &loops->steps.items[loops->blocks.items[block].end_step - 1];
}

/// The graph has one node after the blocks, through which indirect jumps lead to each block that
/// nothing else leads to: the cases of a jump table.
static void link_blocks(struct function_loops *loops)
{
	uint32_t count = (uint32_t)loops->blocks.count;
	uint32_t *starts = memory_new(count + 2, sizeof(*starts));
	AUTO(memory_release) bool *is_reached = memory_new(count + 1, sizeof(*is_reached));
	block_list targets = {0};
	for (uint32_t block = 0; block < count; block++) {
		const struct step *last = last_step(loops, block);
		uint32_t target = find_target(loops, last);
		if (target != NO_INDEX)
			VEC_PUSH(&targets, loops->steps.items[target].block);
		if (falls_through(last) && block + 1 < count)
			VEC_PUSH(&targets, block + 1);
		if (last->flow == FLOW_INDIRECT_JUMP)
			VEC_PUSH(&targets, count);
		starts[block + 1] = (uint32_t)targets.count;
	}
	VEC_FOREACH(target, &targets)
		is_reached[*target] = true;
	for (uint32_t block = 1; block < count; block++)
		if (!is_reached[block] && !last_step(loops, block)->is_padding)
			VEC_PUSH(&targets, block);
	starts[count + 1] = (uint32_t)targets.count;
	loops->graph = (struct digraph){count + 1, starts, targets.items};
}

static uint32_t outermost_so_far(const struct function_loops *loops, uint32_t loop)
{
	while (loops->loops.items[loop].parent != OUTERMOST)
		loop = loops->loops.items[loop].parent;
	return loop;
}

struct loop_search {
	struct digraph reverse;
	struct depth_first order;
	/// [nodes]: the last head from which each was visited.
	uint32_t *visitors;
};

static void push_predecessors(const struct loop_search *search, uint32_t head, uint32_t node,
			      block_list *pending)
{
	for (uint32_t i = search->reverse.starts[node]; i < search->reverse.starts[node + 1]; i++)
		if (depth_first_encloses(&search->order, head, search->reverse.targets[i]))
			VEC_PUSH(pending, search->reverse.targets[i]);
}

/// Adds the loop of the blocks that lead back to `head`, if any do. Inner loops come first.
static void add_loop(struct function_loops *loops, struct loop_search *search, uint32_t head)
{
	AUTO(vec_release) block_list pending = {0};
	push_predecessors(search, head, head, &pending);
	if (pending.count == 0 || head == loops->blocks.count)
		return;
	uint32_t loop = (uint32_t)loops->loops.count;
	VEC_PUSH(&loops->loops, (struct loop){.head = head, .parent = OUTERMOST});
	loops->blocks.items[head].loop = loop;
	search->visitors[head] = head;
	while (pending.count > 0) {
		uint32_t node = pending.items[--pending.count];
		if (search->visitors[node] == head)
			continue;
		search->visitors[node] = head;
		push_predecessors(search, head, node, &pending);
		if (node == loops->blocks.count)
			continue;
		struct block *block = &loops->blocks.items[node];
		if (block->loop == NO_INDEX)
			block->loop = loop;
		uint32_t inner = outermost_so_far(loops, block->loop);
		if (inner != loop)
			loops->loops.items[inner].parent = loop;
	}
}

static void find_loops(struct function_loops *loops)
{
	VEC_PUSH(&loops->loops, (struct loop){.head = 0, .parent = NO_INDEX});
	struct loop_search search = {
		.reverse = digraph_reverse(&loops->graph),
		.order = depth_first_search(&loops->graph, loops->graph.node_count),
		.visitors = indices_new(loops->graph.node_count),
	};
	for (uint32_t i = 0; i < search.order.count; i++)
		add_loop(loops, &search, search.order.postorder[i]);
	VEC_FOREACH(block, &loops->blocks)
		if (block->loop == NO_INDEX)
			block->loop = OUTERMOST;
	digraph_release(&search.reverse);
	depth_first_release(&search.order);
	free(search.visitors);
}

struct function_loops *function_loops_new(const struct elf_file *file, uint64_t start_vaddr,
					  uint64_t end_vaddr)
{
	struct function_loops *loops = memory_new(1, sizeof(*loops));
	struct machine_instruction instruction;
	bool has_frame_pointer = false;
	for (uint64_t at = start_vaddr;
	     at < end_vaddr && at - start_vaddr < LOOPS_MAX_FUNCTION_BYTES &&
	     machine_code_decode(file, at, &instruction);
	     at = instruction.next_vaddr) {
		has_frame_pointer |= sets_frame_pointer(&instruction);
		VEC_PUSH(&loops->steps, describe_step(&instruction, at, has_frame_pointer));
	}
	if (loops->steps.count > 0) {
		cut_blocks(loops);
		link_blocks(loops);
		find_loops(loops);
	}
	return loops;
}

void function_loops_free(struct function_loops *loops)
{
	vec_release(&loops->steps);
	vec_release(&loops->blocks);
	vec_release(&loops->loops);
	digraph_release(&loops->graph);
	free(loops);
}

/// Inner loops included.
static bool loop_holds(const struct function_loops *loops, uint32_t loop, uint32_t node)
{
	if (node == loops->blocks.count)
		return true;
	uint32_t inner = loops->blocks.items[node].loop;
	while (inner != loop && inner != NO_INDEX)
		inner = loops->loops.items[inner].parent;
	return inner == loop;
}

/// Looks for a way through one iteration, or through the function, that passes no `avoided` node.
/// Gives its nodes in `way`, unless that is NULL.
static bool find_way_round(const struct function_loops *loops, uint32_t loop, uint32_t avoided,
			   block_list *way)
{
	const struct digraph *graph = &loops->graph;
	uint32_t head = loops->loops.items[loop].head;
	AUTO(memory_release) uint32_t *came_from = indices_new(graph->node_count);
	AUTO(vec_release) block_list queue = {0};
	if (head != avoided)
		VEC_PUSH(&queue, head);
	for (size_t next = 0; next < queue.count; next++) {
		uint32_t node = queue.items[next];
		bool is_last = loop == OUTERMOST && graph->starts[node] == graph->starts[node + 1];
		for (uint32_t i = graph->starts[node]; i < graph->starts[node + 1]; i++) {
			uint32_t target = graph->targets[i];
			is_last |= target == head && loop != OUTERMOST;
			if (target == head || target == avoided || came_from[target] != NO_INDEX ||
			    !loop_holds(loops, loop, target))
				continue;
			came_from[target] = node;
			VEC_PUSH(&queue, target);
		}
		if (!is_last)
			continue;
		for (; way && node != NO_INDEX; node = came_from[node])
			VEC_PUSH(way, node);
		return true;
	}
	return false;
}

static bool block_has_access(const struct function_loops *loops, const struct block *block)
{
	for (uint32_t i = block->first_step; i < block->end_step; i++)
		if (loops->steps.items[i].accesses_memory)
			return true;
	return false;
}

static void mark_blocks_that_always_run(struct function_loops *loops, uint32_t loop)
{
	AUTO(vec_release) block_list way = {0};
	find_way_round(loops, loop, NO_INDEX, &way);
	VEC_FOREACH(node, &way) {
		if (*node == loops->blocks.count || loops->blocks.items[*node].loop != loop ||
		    find_way_round(loops, loop, *node, NULL))
			continue;
		loops->blocks.items[*node].always_runs = true;
		loops->loops.items[loop].has_access |=
			block_has_access(loops, &loops->blocks.items[*node]);
	}
}

/// Of several counters, it takes one that is compared with a bound.
static void describe_registers(struct function_loops *loops, uint32_t loop)
{
	struct code_loop *code = &loops->loops.items[loop].code;
	uint32_t written_twice = 0;
	VEC_FOREACH(step, &loops->steps) {
		if (!loop_holds(loops, loop, step->block))
			continue;
		written_twice |= code->written & step->written;
		code->written |= step->written;
		code->addressing |= step->addressing;
	}
	code->counter = (struct loop_counter){NOT_A_REGISTER, NOT_A_REGISTER, false};
	VEC_FOREACH(step, &loops->steps) {
		const struct block *block = &loops->blocks.items[step->block];
		if (loop == OUTERMOST || block->loop != loop || !block->always_runs ||
		    step->increment == 0 || !step->written || step->written & written_twice ||
		    code->counter.bound != NOT_A_REGISTER)
			continue;
		code->counter.number = (uint8_t)__builtin_ctz(step->written);
		code->counter.counts_down = step->increment < 0;
		VEC_FOREACH(test, &loops->steps)
			if (test->compared & step->written && test->compared & ~code->written &&
			    loops->blocks.items[test->block].loop == loop)
				code->counter.bound =
					(uint8_t)__builtin_ctz(test->compared & ~code->written);
	}
}

static uint64_t block_vaddr(const struct function_loops *loops, uint32_t block)
{
	return loops->steps.items[loops->blocks.items[block].first_step].elf_vaddr;
}

bool function_loops_site(struct function_loops *loops, uint64_t elf_vaddr, struct loop_site *out)
{
	uint32_t index = find_step(loops, elf_vaddr);
	if (index == NO_INDEX)
		return false;
	const struct step *step = &loops->steps.items[index];
	const struct step *previous = index > 0 && falls_through(step - 1) ? step - 1 : NULL;
	const struct block *block = &loops->blocks.items[step->block];
	struct loop *loop = &loops->loops.items[block->loop];
	if (!loop->is_described) {
		loop->is_described = true;
		loop->code.repeats = block->loop != OUTERMOST;
		mark_blocks_that_always_run(loops, block->loop);
		describe_registers(loops, block->loop);
	}
	// An interrupt waits for the oldest instruction, and so finds the one after it.
	bool follows_access = previous && previous->accesses_memory;
	*out = (struct loop_site){
		.loop = &loop->code,
		.stretch_vaddr = block_vaddr(loops, block->always_runs ? loop->head : step->block),
		.stretch_has_access =
			block->always_runs ? loop->has_access : block_has_access(loops, block),
		.shows_access = follows_access || step->is_repeated,
		.follows_system_call = previous && previous->is_system_call,
	};
	return true;
}
