#include "symbols/unwinding/go_rules.h"

#include "base/text.h"
#include "symbols/machine_code.h"

enum {
	/// The assembly functions that write rsp are far shorter than this.
	MAX_FUNCTION_BYTES = 1 << 16
};

/// In these, the first move to rsp switches stacks, and a later one switches back. Those that call
/// the vDSO keep the old rsp in r12 meanwhile.
static const char *const STACK_SWITCHERS[] = {
	"runtime.systemstack", "runtime.mcall",
	"runtime.morestack",   "runtime.asmcgocall",
	"runtime.nanotime1",   "runtime.walltime",
	"runtime.vgetrandom1", "time.now",
	"runtime.clone",       "gogo",
};

/// A signal handler makes it look as if the interrupted code had called these.
static const char *const INJECTED_CALLS[] = {
	"runtime.asyncPreempt",
	"runtime.sigpanic",
	"runtime.sigpanic0",
	"runtime.debugCallV2",
};

enum stack_position {
	STACK_NOT_REACHED,
	STACK_AS_IN_TABLE,
	/// The same in the parent, but the child of clone is on a stack of its own.
	STACK_CLONED,
	STACK_SWITCHED,
	STACK_UNKNOWN,
};

/// What holds before an instruction, on every path to it.
struct stack_fact {
	enum stack_position position;
	/// If r12 holds an earlier rsp, the CFA's distance from it. Otherwise 0.
	int64_t cfa_from_r12;
};

struct survey {
	const struct go_table *table;
	const struct go_function *function;
	bool is_switcher;
	/// By offset in the function.
	struct stack_fact *facts;
	VEC(uint64_t) pending;
};

/// The distance from rsp to the CFA according to the table, or 0.
static int64_t cfa_offset_at(const struct go_table *table, const struct go_function *function,
			     uint64_t elf_vaddr)
{
	int32_t size;
	if (!go_table_value(table, function, function->frame_sizes, elf_vaddr, &size) || size < 0)
		return 0;
	return (int64_t)size + WORD_BYTES;
}

static enum stack_position position_after(const struct survey *survey, uint64_t elf_vaddr,
					  const struct machine_instruction *instruction,
					  enum stack_position before)
{
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_SYSCALL && before == STACK_AS_IN_TABLE &&
	    strcmp(survey->function->name, "runtime.clone") == 0)
		return STACK_CLONED;
	if (instruction->decoded.operand_count_visible == 0 ||
	    machine_operand_register(&instruction->operands[0]) != UNWIND_RSP ||
	    !(instruction->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return before;

	if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		if (!survey->is_switcher)
			return STACK_UNKNOWN;
		return before < STACK_SWITCHED ? STACK_SWITCHED : STACK_AS_IN_TABLE;
	}
	bool table_follows =
		cfa_offset_at(survey->table, survey->function, elf_vaddr) !=
		cfa_offset_at(survey->table, survey->function, instruction->next_vaddr);
	return table_follows || before == STACK_SWITCHED ? before : STACK_UNKNOWN;
}

static struct stack_fact fact_after(const struct survey *survey, uint64_t elf_vaddr,
				    const struct machine_instruction *instruction)
{
	struct stack_fact fact = survey->facts[elf_vaddr - survey->function->start];
	if (machine_instruction_writes(instruction) >> UNWIND_R12 & 1) {
		bool copies_rsp = survey->is_switcher && fact.position == STACK_AS_IN_TABLE &&
				  instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
				  machine_operand_register(&instruction->operands[1]) == UNWIND_RSP;
		fact.cfa_from_r12 =
			copies_rsp ? cfa_offset_at(survey->table, survey->function, elf_vaddr) : 0;
	}
	fact.position = position_after(survey, elf_vaddr, instruction, fact.position);
	return fact;
}

static void reach(struct survey *survey, uint64_t elf_vaddr, struct stack_fact fact)
{
	if (elf_vaddr < survey->function->start || elf_vaddr >= survey->function->end)
		return;
	struct stack_fact *old = &survey->facts[elf_vaddr - survey->function->start];
	if (old->position != STACK_NOT_REACHED) {
		if (old->position != fact.position)
			fact.position = STACK_UNKNOWN;
		if (old->cfa_from_r12 != fact.cfa_from_r12)
			fact.cfa_from_r12 = 0;
		if (old->position == fact.position && old->cfa_from_r12 == fact.cfa_from_r12)
			return;
	}
	*old = fact;
	VEC_PUSH(&survey->pending, elf_vaddr);
}

/// Follows every path through a function that writes rsp.
static struct stack_fact survey_function(const struct go_table *table,
					 const struct go_function *function, uint64_t wanted_vaddr)
{
	uint64_t size = function->end - function->start;
	if (size > MAX_FUNCTION_BYTES || wanted_vaddr - function->start >= size)
		return (struct stack_fact){.position = STACK_UNKNOWN};
	AUTO(memory_release) struct stack_fact *facts = memory_new(size, sizeof(*facts));
	struct survey survey = {.table = table,
				.function = function,
				.is_switcher = TEXT_IS_ONE_OF(function->name, STACK_SWITCHERS),
				.facts = facts};

	reach(&survey, function->start, (struct stack_fact){.position = STACK_AS_IN_TABLE});
	while (survey.pending.count > 0) {
		uint64_t elf_vaddr = survey.pending.items[--survey.pending.count];
		struct machine_instruction instruction;
		if (!machine_code_decode(table->file, elf_vaddr, &instruction))
			continue;
		struct stack_fact fact = fact_after(&survey, elf_vaddr, &instruction);
		enum control_flow flow = instruction.flow;
		if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
			reach(&survey, instruction.target_vaddr, fact);
		if (flow == FLOW_BRANCH || flow == FLOW_NEXT || flow == FLOW_CALL)
			reach(&survey, instruction.next_vaddr, fact);
	}
	vec_release(&survey.pending);
	return facts[wanted_vaddr - function->start];
}

/// Go marks neither the entry points, which jump to rt0_go, nor the code that sigtramp returns to.
static bool is_root(const struct go_function *function)
{
	return (function->flags & GO_FUNCTION_TOP_FRAME) ||
	       strcmp(function->name, "_rt0_amd64_linux") == 0 ||
	       strcmp(function->name, "_rt0_amd64") == 0 ||
	       text_starts_with(function->name, "runtime.sigreturn");
}

/// Go preserves no register across a call.
static struct frame_rules go_frame(uint8_t cfa_base, int64_t cfa_offset, uint8_t traits)
{
	struct frame_rules rules = frame_rules_plain(cfa_base, cfa_offset);
	for (unsigned number = 0; number < UNWIND_RIP; number++)
		if (register_is_callee_saved(number))
			rules.registers[number].kind = RULE_UNDEFINED;
	rules.traits = traits;
	return rules;
}

bool go_rules_find(const struct go_table *table, const struct go_function *function,
		   struct code_point point, struct frame_rules *out)
{
	struct stack_fact fact = {.position = STACK_AS_IN_TABLE};
	if (is_root(function))
		fact.position = STACK_SWITCHED;
	else if (function->flags & GO_FUNCTION_WRITES_SP)
		fact = survey_function(table, function, point.resume_vaddr);

	if (fact.position == STACK_AS_IN_TABLE || fact.position == STACK_CLONED) {
		uint8_t traits = fact.position == STACK_CLONED ? FRAME_AFTER_CLONE : 0;
		if (TEXT_IS_ONE_OF(function->name, INJECTED_CALLS))
			traits |= FRAME_INTERRUPTS;
		*out = go_frame(UNWIND_RSP,
				cfa_offset_at(table, function, code_point_address(point)), traits);
		return out->cfa.offset != 0;
	}
	if (fact.cfa_from_r12 != 0) {
		*out = go_frame(UNWIND_R12, fact.cfa_from_r12, FRAME_MAY_SWITCH_STACKS);
		return true;
	}
	*out = frame_rules_root();
	return fact.position == STACK_SWITCHED;
}
