#include "symbols/unwinding/system_code.h"

#include <sys/ucontext.h>

#include "base/text.h"
#include "symbols/machine_code.h"

enum {
	/// No code that is recognised here is longer.
	MAX_STUB_BYTES = 128,
	SYSCALL_BYTES = 2,
};

/// mov $SYS_rt_sigreturn, %rax; syscall
static const uint8_t SIGNAL_RETURN[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
/// glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi
static const uint8_t START_CONTEXT[] = {0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff};
/// glibc's swapcontext: mov 0xa0(%rdx), %rsp; mov 0x80(%rdx), %rbx
static const uint8_t LOAD_CONTEXT[] = {0x48, 0x8b, 0xa2, 0xa0, 0x00, 0x00, 0x00,
				       0x48, 0x8b, 0x9a, 0x80, 0x00, 0x00, 0x00};
/// glibc's clone and clone3: syscall; test %rax, %rax; jl error; and then je child; ret
static const uint8_t CLONE_TEST[] = {0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c};
static const uint8_t CLONE_PARTING[] = {0x74, 0x01, 0xc3};

static bool is_dynamic_loader(const struct elf_file *file)
{
	uint64_t strings_vaddr;
	uint64_t name_offset;
	struct cursor in;
	const char *name;
	return elf_file_dynamic_value(file, DT_STRTAB, &strings_vaddr) &&
	       elf_file_dynamic_value(file, DT_SONAME, &name_offset) &&
	       elf_file_loaded_bytes(file, strings_vaddr + name_offset, &in) &&
	       cursor_string(&in, &name) && text_starts_with(name, "ld-");
}

/// Older linkers give a library the start of its code as an entry point, whatever is there.
static bool can_be_started(const struct elf_file *file)
{
	uint64_t flags;
	return elf_file_header(file)->e_type == ET_EXEC || elf_file_has_interpreter(file) ||
	       (elf_file_dynamic_value(file, DT_FLAGS_1, &flags) && (flags & DF_1_PIE)) ||
	       is_dynamic_loader(file);
}

/// True if control runs straight from the entry point to `point`. The last call may never return,
/// so after a call only moves count as going on: padding or a prologue is another function.
static bool runs_straight_from_entry(const struct elf_file *file, struct code_point point)
{
	uint64_t elf_vaddr = elf_file_header(file)->e_entry;
	uint64_t wanted = code_point_address(point);
	if (wanted - elf_vaddr > MAX_STUB_BYTES)
		return false;
	bool after_call = false;
	for (struct machine_instruction instruction;
	     machine_code_decode(file, elf_vaddr, &instruction);
	     elf_vaddr = instruction.next_vaddr) {
		ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
		if (after_call && mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_LEA)
			return false;
		if (wanted < instruction.next_vaddr)
			return true;
		after_call = instruction.flow == FLOW_CALL;
		if (instruction.flow != FLOW_NEXT && !after_call)
			return false;
	}
	return false;
}

static bool is_entry_point(const struct elf_file *file, struct code_point point,
			   const struct cfi_entry *entry)
{
	return (entry ? entry->start == elf_file_header(file)->e_entry
		      : runs_straight_from_entry(file, point)) &&
	       can_be_started(file);
}

static bool is_start_context(const struct elf_file *file, uint64_t elf_vaddr)
{
	return machine_code_matches(file, machine_code_skip_landing(file, elf_vaddr), START_CONTEXT,
				    sizeof(START_CONTEXT));
}

/// While the kernel carries out the system call, rip is already past it.
static bool is_signal_return(const struct elf_file *file, struct code_point point)
{
	static const uint8_t offsets[] = {0, sizeof(SIGNAL_RETURN) - SYSCALL_BYTES,
					  sizeof(SIGNAL_RETURN)};
	for (size_t i = 0; i < (point.in_call ? 1 : ARRAY_LENGTH(offsets)); i++)
		if (machine_code_matches(file, point.resume_vaddr - offsets[i], SIGNAL_RETURN,
					 sizeof(SIGNAL_RETURN)))
			return true;
	return false;
}

/// Once the handler has returned, rsp points at the kernel's ucontext.
static struct frame_rules signal_return_rules(void)
{
	static const uint8_t positions[UNWIND_REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	struct frame_rules rules = {
		.cfa = rule_register(UNWIND_RSP, offsetof(ucontext_t, uc_mcontext.gregs)),
		.traits = FRAME_INTERRUPTS | FRAME_PLANTED};
	for (size_t number = 0; number < UNWIND_REGISTER_COUNT; number++)
		rules.registers[number] = rule_at_offset((int64_t)positions[number] * WORD_BYTES);
	return rules;
}

bool system_code_rules(const struct elf_file *file, struct code_point point,
		       const struct cfi_entry *entry, struct frame_rules *out)
{
	// Reading code costs page faults, so the entry first rules out what it can.
	bool may_be_planted = !entry || point.resume_vaddr == entry->end;
	if (may_be_planted && is_signal_return(file, point)) {
		*out = signal_return_rules();
		return true;
	}
	if (may_be_planted && is_start_context(file, point.resume_vaddr)) {
		*out = frame_rules_root();
		out->traits = FRAME_PLANTED;
		return true;
	}
	bool is_stub = entry && entry->end - entry->start <= MAX_STUB_BYTES;
	if ((is_stub && is_start_context(file, entry->start)) ||
	    is_entry_point(file, point, entry)) {
		*out = frame_rules_root();
		return true;
	}
	return false;
}

bool system_code_is_changing_context(const struct elf_file *file, struct code_point point,
				     const struct cfi_entry *entry)
{
	// It has saved a whole context by then, and its rules have not changed since its start.
	struct cursor code;
	if (point.in_call || point.resume_vaddr - entry->start < MAX_STUB_BYTES ||
	    cursor_left(&entry->instructions) >= WORD_BYTES ||
	    !elf_file_code(file, point.resume_vaddr - MAX_STUB_BYTES, &code))
		return false;
	size_t window = MAX_STUB_BYTES + sizeof(LOAD_CONTEXT) - 1;
	return code.size >= window &&
	       memmem(code.bytes, window, LOAD_CONTEXT, sizeof(LOAD_CONTEXT));
}

bool system_code_is_after_clone(const struct elf_file *file, struct code_point point)
{
	// The operand of jl lies between the two patterns.
	const uint64_t parting_offset = sizeof(CLONE_TEST) + 1;
	for (uint64_t offset = SYSCALL_BYTES; offset <= parting_offset; offset++) {
		uint64_t start = point.resume_vaddr - offset;
		if (machine_code_matches(file, start, CLONE_TEST, sizeof(CLONE_TEST)) &&
		    machine_code_matches(file, start + parting_offset, CLONE_PARTING,
					 sizeof(CLONE_PARTING)))
			return true;
	}
	return false;
}
