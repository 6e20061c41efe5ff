#include "symbols/unwinding/derived_rules.h"

#include "symbols/unwinding/symbolic_state.h"

enum {
	MAX_INSTRUCTIONS = 1024,
	/// The ABI aligns rsp to this at a call.
	CALL_ALIGNMENT = 16,
	/// The third word of the PLT's GOT is the loader's resolver, which is jumped to with two
	/// arguments on the stack.
	RESOLVER_SLOT_OFFSET = 2 * WORD_BYTES,
	RESOLVER_ARGUMENT_BYTES = 2 * WORD_BYTES,
};

struct code_range {
	uint64_t start;
	uint64_t size;
};

struct path {
	uint64_t elf_vaddr;
	struct symbolic_state state;
	/// A bit for each remainder of rsp's offset, by CALL_ALIGNMENT, that a call was made with.
	uint32_t call_remainders;
	/// The path has passed a call that no symbol vouches for, with this in rbp.
	bool needs_anchor;
	struct symbolic_value anchor;
};

struct search {
	const struct elf_file *file;
	bool passes_calls;
	/// The symbol that holds the point; empty if there is none.
	struct code_range function;
	bool has_met_own_call;
	VEC(struct path) pending;
	/// From an address to the index of the rsp that it was first reached with.
	struct index_map visited;
	VEC(struct symbolic_value) visited_rsp;
	bool has_answer;
	bool has_conflict;
	struct frame_rules answer;
};

static bool range_holds(struct code_range range, uint64_t elf_vaddr)
{
	return elf_vaddr - range.start < range.size;
}

/// A plain scan, since this is rare and a table of all functions takes long to build.
static struct code_range find_symbol(const struct elf_file *file, uint64_t elf_vaddr)
{
	struct cursor in;
	if (!elf_file_section(file, ".symtab", &in) && !elf_file_section(file, ".dynsym", &in))
		return (struct code_range){0};
	for (Elf64_Sym symbol; cursor_copy(&in, sizeof(symbol), &symbol);) {
		struct code_range range = {symbol.st_value, symbol.st_size};
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && range_holds(range, elf_vaddr))
			return range;
	}
	return (struct code_range){0};
}

static bool section_holds(const struct elf_file *file, const char *name, uint64_t elf_vaddr)
{
	GElf_Shdr header;
	return elf_file_find_section(file, name, &header) &&
	       range_holds((struct code_range){header.sh_addr, header.sh_size}, elf_vaddr);
}

static uint32_t remainder_bit(int64_t offset)
{
	return 1U << (uint64_t)offset % CALL_ALIGNMENT;
}

static struct frame_rules rules_at_return(const struct symbolic_state *state,
					  struct symbolic_value cfa)
{
	struct frame_rules rules = frame_rules_plain(cfa.base, cfa.offset);
	rules.traits = FRAME_DERIVED;
	for (unsigned number = 0; number < UNWIND_RIP; number++) {
		struct symbolic_value value = state->registers[number];
		if (!register_is_callee_saved(number))
			continue;
		if (value.kind == SYMBOLIC_SUM && value.offset == 0)
			rules.registers[number] = rule_register(value.base, 0);
		else if (value.kind == SYMBOLIC_LOADED && value.base == cfa.base)
			rules.registers[number] = rule_at_offset(value.offset - cfa.offset);
		else
			rules.registers[number].kind = RULE_UNDEFINED;
	}
	return rules;
}

/// Takes note of a path that leaves the function with its return address at `slot`.
static void conclude(struct search *search, const struct path *path, struct symbolic_value slot)
{
	struct symbolic_value cfa = symbolic_add(slot, WORD_BYTES);
	if (cfa.kind != SYMBOLIC_SUM || (cfa.base != UNWIND_RSP && cfa.base != UNWIND_RBP) ||
	    cfa.offset < WORD_BYTES)
		return;
	// Running on from a call into the start of a function puts the CFA out of alignment.
	if (cfa.base == UNWIND_RSP && (path->call_remainders & ~remainder_bit(cfa.offset)))
		return;

	struct frame_rules rules = rules_at_return(&path->state, cfa);
	if (path->needs_anchor && !symbolic_equal(path->anchor, symbolic_add(slot, -WORD_BYTES))) {
		struct symbolic_value first_rbp = {.kind = SYMBOLIC_SUM, .base = UNWIND_RBP};
		if (!symbolic_equal(path->anchor, first_rbp))
			return;
		rules.traits |= FRAME_NEEDS_FRAME_POINTER;
	}

	const struct register_rule *first = &search->answer.cfa;
	if (search->has_answer && first->base == cfa.base && first->offset != cfa.offset)
		search->has_conflict = true;
	if (!search->has_answer || (search->answer.traits & FRAME_NEEDS_FRAME_POINTER))
		search->answer = rules;
	search->has_answer = true;
}

/// A jump through the GOT is a tail call, as in the PLT. Any other may stay in the function.
static void conclude_at_jump(struct search *search, const struct path *path, uint64_t slot_vaddr)
{
	struct symbolic_value rsp = path->state.registers[UNWIND_RSP];
	uint64_t got_vaddr;
	if (elf_file_dynamic_value(search->file, DT_PLTGOT, &got_vaddr) &&
	    slot_vaddr == got_vaddr + RESOLVER_SLOT_OFFSET)
		conclude(search, path, symbolic_add(rsp, RESOLVER_ARGUMENT_BYTES));
	else if (section_holds(search->file, ".got.plt", slot_vaddr) ||
		 section_holds(search->file, ".got", slot_vaddr))
		conclude(search, path, rsp);
}

/// Returns false if the path ends at the call, which returns to `path->elf_vaddr`.
static bool pass_call(struct search *search, struct path *path)
{
	bool is_own = range_holds(search->function, path->elf_vaddr - 1);
	search->has_met_own_call |= is_own;
	if (!search->passes_calls || (is_own && !range_holds(search->function, path->elf_vaddr)))
		return false;
	struct symbolic_value rsp = path->state.registers[UNWIND_RSP];
	if (rsp.kind == SYMBOLIC_SUM && rsp.base == UNWIND_RSP)
		path->call_remainders |= remainder_bit(rsp.offset);
	if (!is_own) {
		path->needs_anchor = true;
		path->anchor = path->state.registers[UNWIND_RBP];
	}
	return true;
}

/// Returns false if the address has been reached before. A loop that moves rsp, as a stack probe
/// does, shows itself here.
static bool visit(struct search *search, const struct path *path)
{
	struct symbolic_value rsp = path->state.registers[UNWIND_RSP];
	uint32_t index = index_map_get(&search->visited, path->elf_vaddr);
	if (index >= search->visited_rsp.count) {
		index_map_put(&search->visited, path->elf_vaddr,
			      (uint32_t)search->visited_rsp.count);
		VEC_PUSH(&search->visited_rsp, rsp);
		return true;
	}
	struct symbolic_value first = search->visited_rsp.items[index];
	if (first.kind == SYMBOLIC_SUM && rsp.kind == SYMBOLIC_SUM && first.base == rsp.base &&
	    first.offset != rsp.offset)
		search->has_conflict = true;
	return false;
}

/// Goes backward first, so that loops are seen before the budget runs out.
static void fork_path(struct search *search, struct path *path, uint64_t target_vaddr)
{
	bool is_backward = target_vaddr < path->elf_vaddr;
	VEC_PUSH(&search->pending, *path);
	if (is_backward)
		path->elf_vaddr = target_vaddr;
	else
		VEC_LAST(&search->pending).elf_vaddr = target_vaddr;
}

/// Runs one instruction. Returns false at the end of the path.
static bool advance(struct search *search, struct path *path)
{
	struct machine_instruction instruction;
	if (!visit(search, path) || search->visited_rsp.count > MAX_INSTRUCTIONS ||
	    !machine_code_decode(search->file, path->elf_vaddr, &instruction))
		return false;
	if (instruction.flow == FLOW_RETURN) {
		conclude(search, path, path->state.registers[UNWIND_RSP]);
		return false;
	}

	symbolic_state_run(&path->state, &instruction);
	path->elf_vaddr = instruction.next_vaddr;
	switch (instruction.flow) {
	case FLOW_NEXT:
		return true;
	case FLOW_CALL:
		return pass_call(search, path);
	case FLOW_BRANCH:
		fork_path(search, path, instruction.target_vaddr);
		return true;
	case FLOW_JUMP:
		path->elf_vaddr = instruction.target_vaddr;
		return true;
	case FLOW_INDIRECT_JUMP:
		conclude_at_jump(search, path, instruction.target_vaddr);
		return false;
	default:
		return false;
	}
}

static bool explore(struct search *search, struct code_point point, struct frame_rules *out)
{
	struct path path = {.elf_vaddr = point.resume_vaddr, .state = symbolic_state_initial()};
	if (!point.in_call || pass_call(search, &path))
		VEC_PUSH(&search->pending, path);
	while (search->pending.count > 0) {
		path = search->pending.items[--search->pending.count];
		while (advance(search, &path))
			continue;
	}
	vec_release(&search->pending);
	vec_release(&search->visited_rsp);
	index_map_release(&search->visited);
	*out = search->answer;
	return search->has_answer && !search->has_conflict;
}

/// A function that starts by setting up rbp keeps it for as long as it has calls to make.
static bool rules_from_prologue(const struct search *search, struct code_point point,
				struct frame_rules *out)
{
	// push %rbp; mov %rsp, %rbp
	static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5};
	uint64_t start = machine_code_skip_landing(search->file, search->function.start);
	if (!search->has_met_own_call || point.resume_vaddr < start + sizeof(prologue) ||
	    !machine_code_matches(search->file, start, prologue, sizeof(prologue)))
		return false;
	struct symbolic_value cfa = {SYMBOLIC_SUM, UNWIND_RBP, (int64_t)2 * WORD_BYTES};
	struct symbolic_state state = {.registers[UNWIND_RBP] = {SYMBOLIC_LOADED, UNWIND_RBP, 0}};
	*out = rules_at_return(&state, cfa);
	return true;
}

bool derived_rules_find(const struct elf_file *file, struct code_point point,
			struct frame_rules *out)
{
	struct search direct = {.file = file};
	if (explore(&direct, point, out))
		return true;
	struct search through_calls = {.file = file,
				       .passes_calls = true,
				       .function = find_symbol(file, code_point_address(point))};
	return (explore(&through_calls, point, out) && !direct.has_conflict) ||
	       rules_from_prologue(&through_calls, point, out);
}
