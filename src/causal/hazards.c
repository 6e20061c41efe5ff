#include "causal/hazards.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "symbols/go_table.h"
#include "symbols/machine_code.h"
#include "symbols/plt.h"
#include "symbols/unwinder.h"

enum {
	MOVE_TO_ESI = 0xbe,
	MOVE_TO_EDI = 0xbf,
	MOVE_BYTES = 5,
	/// Between an argument and its call.
	MOST_INSTRUCTIONS = 16,
	/// A wrapper has made its system call by then.
	WRAPPER_BYTES = 160,
	ANY_SYSTEM_CALL = -1,
};

/// A constant that is moved to a register, and the function that is called next.
static const struct hazardous_call {
	uint8_t move;
	uint32_t constant;
	const char *function;
	/// What that function calls in the kernel.
	long system_calls[2];
	enum causal_hazard hazard;
} calls[] = {
	{MOVE_TO_EDI,
	 SYS_rt_sigprocmask,
	 "syscall",
	 {ANY_SYSTEM_CALL, ANY_SYSTEM_CALL},
	 CAUSAL_BLOCKS_SIGNAL},
	{MOVE_TO_EDI,
	 SYS_rt_sigaction,
	 "syscall",
	 {ANY_SYSTEM_CALL, ANY_SYSTEM_CALL},
	 CAUSAL_TAKES_SIGNAL},
	{MOVE_TO_EDI,
	 SYS_seccomp,
	 "syscall",
	 {ANY_SYSTEM_CALL, ANY_SYSTEM_CALL},
	 CAUSAL_CONFINES_ITSELF},
	{MOVE_TO_EDI, PR_SET_SECCOMP, "prctl", {SYS_prctl, SYS_prctl}, CAUSAL_CONFINES_ITSELF},
	{MOVE_TO_ESI,
	 PR_SET_SECCOMP,
	 "syscall",
	 {ANY_SYSTEM_CALL, ANY_SYSTEM_CALL},
	 CAUSAL_CONFINES_ITSELF},
	{MOVE_TO_EDI,
	 RLIMIT_SIGPENDING,
	 "setrlimit",
	 {SYS_setrlimit, SYS_prlimit64},
	 CAUSAL_LIMITS_SIGNALS},
	{MOVE_TO_ESI,
	 RLIMIT_SIGPENDING,
	 "prlimit",
	 {SYS_prlimit64, SYS_prlimit64},
	 CAUSAL_LIMITS_SIGNALS},
};

/// Returns 0 if the code goes on in another way than by a direct call or jump.
static uint64_t next_callee(const struct elf_file *file, uint64_t elf_vaddr)
{
	struct machine_instruction instruction;
	for (int i = 0; i < MOST_INSTRUCTIONS && machine_code_decode(file, elf_vaddr, &instruction);
	     i++) {
		if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP)
			return instruction.target_vaddr;
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			break;
		elf_vaddr = instruction.next_vaddr;
	}
	return 0;
}

/// The number that is in eax at a function's first `syscall`, or ANY_SYSTEM_CALL if that is the
/// function's first argument. Returns false if it does something else.
static bool find_wrapped_call(const struct elf_file *file, uint64_t elf_vaddr, long *out)
{
	bool has_number = false;
	bool only_reads = false;
	struct machine_instruction step;
	for (uint64_t end = elf_vaddr + WRAPPER_BYTES;
	     elf_vaddr < end && machine_code_decode(file, elf_vaddr, &step) &&
	     (step.flow == FLOW_NEXT || step.flow == FLOW_BRANCH);
	     elf_vaddr = step.next_vaddr) {
		const ZydisDecodedOperand *to = &step.operands[0];
		const ZydisDecodedOperand *from = &step.operands[1];
		if (step.decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
			return has_number && !(*out == SYS_prlimit64 && only_reads);
		// getrlimit() gives no new limit.
		only_reads |= step.decoded.mnemonic == ZYDIS_MNEMONIC_XOR &&
			      to->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			      to->reg.value == ZYDIS_REGISTER_EDX;
		if (step.decoded.mnemonic != ZYDIS_MNEMONIC_MOV ||
		    to->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    (to->reg.value != ZYDIS_REGISTER_EAX && to->reg.value != ZYDIS_REGISTER_RAX))
			continue;
		bool is_constant = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
		*out = is_constant ? (long)from->imm.value.u : ANY_SYSTEM_CALL;
		has_number = is_constant || machine_operand_register(from) == UNWIND_RDI;
	}
	return false;
}

static bool is_function(const struct elf_file *file, struct plt *plt, uint64_t elf_vaddr,
			const struct hazardous_call *call)
{
	struct plt_target target;
	if (plt_find(plt, file, elf_vaddr, &target))
		return target.symbol && text_starts_with(target.symbol, call->function);
	long number = 0;
	return find_wrapped_call(file, elf_vaddr, &number) &&
	       (number == call->system_calls[0] || number == call->system_calls[1]);
}

static bool segment_has_call(const struct elf_file *file, struct plt *plt, uint64_t elf_vaddr,
			     const struct hazardous_call *call)
{
	uint8_t move[MOVE_BYTES] = {call->move};
	memcpy(move + 1, &call->constant, sizeof(call->constant));
	struct cursor code;
	if (!elf_file_code(file, elf_vaddr, &code))
		return false;
	const uint8_t *start = code.bytes + code.offset;
	const uint8_t *end = start + cursor_left(&code);
	for (const uint8_t *found = start;
	     (found = memmem(found, (size_t)(end - found), move, sizeof(move))); found++) {
		uint64_t callee = next_callee(file, elf_vaddr + (uint64_t)(found - start));
		if (callee && is_function(file, plt, callee, call))
			return true;
	}
	return false;
}

static bool names_symbol(const struct elf_file *file, const char *name)
{
	static const char *const tables[] = {".strtab", ".dynstr"};
	struct cursor names;
	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
		if (elf_file_section(file, tables[i], &names) &&
		    memmem(names.bytes, names.size, name, strlen(name) + 1))
			return true;
	return false;
}

/// A tick may land on a stack for signals that is in use, and a thread's first one on a
/// coroutine's. Go's runtime leaves room on the former, and takes no signal on the latter.
static bool has_own_stacks(const struct elf_file *file)
{
	struct go_table go;
	return !go_table_open(file, &go) &&
	       (names_symbol(file, "sigaltstack") ||
		(names_symbol(file, "makecontext") && names_symbol(file, "pthread_create")));
}

enum causal_hazard hazard_find(const struct elf_file *program)
{
	AUTO(plt_release) struct plt plt = {0};
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(program), i, &segment); i++)
		for (size_t k = 0; segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
				   k < ARRAY_LENGTH(calls);
		     k++)
			if (segment_has_call(program, &plt, segment.p_vaddr, &calls[k]))
				return calls[k].hazard;
	return has_own_stacks(program) ? CAUSAL_OWN_STACKS : CAUSAL_NO_HAZARD;
}

char *hazard_explain(enum causal_hazard hazard, bool is_only_feared)
{
	static const struct {
		const char *deed;
		const char *remedy;
	} texts[CAUSAL_HAZARD_COUNT] = {
		[CAUSAL_NO_HAZARD] = {"asks to be left out", "report this"},
		[CAUSAL_TAKES_SIGNAL] = {"sets signals' actions by raw system calls",
					 "have it leave signal 32 alone"},
		[CAUSAL_CONFINES_ITSELF] = {"confines itself with seccomp",
					    "run it with its sandbox off"},
		[CAUSAL_BLOCKS_SIGNAL] = {"blocks signals by raw system calls",
					  "have it leave signal 32 alone"},
		[CAUSAL_OWN_STACKS] = {"sets up stacks of its own", "link it dynamically"},
		[CAUSAL_LIMITS_SIGNALS] = {"changes its limit on pending signals",
					   "set that with `ulimit -i` instead"},
		[CAUSAL_SMALL_SIGNAL_STACK] = {"sets a stack for signals that is too small here",
					       "give it sysconf(_SC_SIGSTKSZ) bytes"},
	};
	if (is_only_feared)
		return string_format("it has code that %s, and does not load hotseat's library, "
				     "which would see that coming; link it dynamically, and keep "
				     "LD_PRELOAD",
				     texts[hazard].deed);
	return string_format("it %s; %s", texts[hazard].deed, texts[hazard].remedy);
}
