#include "accel/rewriting/counting_code.h"

#include <inttypes.h>

#include "accel/rewriting/call_recorder.h"
#include "symbols/machine_code.h"

enum {
	OPCODE_PUSH_RDI = 0x57,
	OPCODE_MOV_STORE = 0x89,
	OPCODE_TEST_EAX = 0xa9,
	OPCODE_CALL = 0xe8,
	OPCODE_JMP = 0xe9,
	OPCODE_GROUP_5 = 0xff,
	/// Intel SDM volume 2, sections 2.1.5 and 2.2.1.
	REX = 0x40,
	REX_R = 0x04,
	REX_B = 0x01,
	MODRM_REGISTER_FORM = 0xc0,
	MODRM_REG_MASK = 0x38,
	MODRM_JMP = 4 << 3,
	DISTANCE_BYTES = sizeof(int32_t),
	LONGEST_NOP_BYTES = 10,
	/// How far to look for the next use of the flags.
	LOOKAHEAD_INSTRUCTIONS = 48,
	FLAGS_OF_INC = ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF |
		       ZYDIS_CPUFLAG_PF,
};

// BOLT's counter is these three, with the counter's distance after the second.
static const uint8_t push_flags[] = {0x50, 0xb8, 0, 0, 0, 0,	0x9f, 0x50,
				     0xb8, 0,	 0, 0, 0, 0x0f, 0x90, 0xc0};
static const uint8_t lock_inc[] = {0xf0, 0x48, 0xff, 0x05};
static const uint8_t pop_flags[] = {0x80, 0xc0, 0x7f, 0x58, 0x9e, 0x58};
// In a function without calls, these two go around it: lea -128(%rsp), %rsp, and back.
static const uint8_t skip_red_zone[] = {0x48, 0x8d, 0x64, 0x24, 0x80};
static const uint8_t unskip_red_zone[] = {0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0};

// mov %rax, -8(%rsp); lahf; seto %al
static const uint8_t save_flags[] = {0x48, 0x89, 0x44, 0x24, 0xf8, 0x9f, 0x0f, 0x90, 0xc0};
// add $0x7f, %al; sahf; mov -8(%rsp), %rax
static const uint8_t restore_flags[] = {0x04, 0x7f, 0x9e, 0x48, 0x8b, 0x44, 0x24, 0xf8};
// mov %rdi, CALL_SITE_RDI_OFFSET(%rsp)
static const uint8_t save_rdi[] = {0x48, 0x89, 0x7c, 0x24, (uint8_t)CALL_SITE_RDI_OFFSET};

struct counter_site {
	size_t size_bytes;
	uint64_t counter_elf_vaddr;
	/// The function may keep data below the stack pointer.
	bool has_red_zone;
};

/// BOLT's stand-in for an indirect call.
struct call_site {
	size_t size_bytes;
	/// Loads the target into %rdi.
	struct machine_instruction load;
	const uint8_t *load_bytes;
	uint32_t number;
	bool is_tail_call;
};

/// Writes instructions that will run at an address.
struct emitter {
	uint8_t *next;
	uint64_t elf_vaddr;
};

struct replacer {
	/// The code is read from here, where it stays as BOLT wrote it.
	const struct elf_layout *rewritten;
	const struct image_draft *draft;
	struct draft_section *extra;
};

static void emit(struct emitter *out, const void *bytes, size_t size)
{
	memcpy(out->next, bytes, size);
	out->next += size;
	out->elf_vaddr += size;
}

/// For the last field of an instruction.
static void emit_distance(struct emitter *out, uint64_t target_elf_vaddr)
{
	uint32_t distance = (uint32_t)(target_elf_vaddr - (out->elf_vaddr + DISTANCE_BYTES));
	emit(out, &distance, sizeof(distance));
}

static void emit_branch(struct emitter *out, uint8_t opcode, uint64_t target_elf_vaddr)
{
	emit(out, &opcode, 1);
	emit_distance(out, target_elf_vaddr);
}

static void emit_nops_until(struct emitter *out, uint64_t end_elf_vaddr)
{
	static const uint8_t nops[LONGEST_NOP_BYTES][LONGEST_NOP_BYTES] = {
		{0x90},
		{0x66, 0x90},
		{0x0f, 0x1f, 0x00},
		{0x0f, 0x1f, 0x40},
		{0x0f, 0x1f, 0x44},
		{0x66, 0x0f, 0x1f, 0x44},
		{0x0f, 0x1f, 0x80},
		{0x0f, 0x1f, 0x84},
		{0x66, 0x0f, 0x1f, 0x84},
		{0x66, 0x2e, 0x0f, 0x1f, 0x84},
	};
	while (out->elf_vaddr < end_elf_vaddr) {
		size_t size = end_elf_vaddr - out->elf_vaddr;
		size = size < LONGEST_NOP_BYTES ? size : LONGEST_NOP_BYTES;
		emit(out, nops[size - 1], size);
	}
}

static bool take(struct cursor *in, const uint8_t *bytes, size_t size)
{
	bool matches = cursor_left(in) >= size && memcmp(in->bytes + in->offset, bytes, size) == 0;
	in->offset += matches ? size : 0;
	return matches;
}

static bool match_counter(const uint8_t *bytes, size_t size, uint64_t elf_vaddr,
			  struct counter_site *out)
{
	struct cursor in = cursor_over(bytes, size);
	uint64_t distance;
	out->has_red_zone = take(&in, skip_red_zone, sizeof(skip_red_zone));
	if (!take(&in, push_flags, sizeof(push_flags)) || !take(&in, lock_inc, sizeof(lock_inc)) ||
	    !cursor_integer(&in, DISTANCE_BYTES, true, &distance))
		return false;
	out->counter_elf_vaddr = elf_vaddr + in.offset + distance;
	if (!take(&in, pop_flags, sizeof(pop_flags)) ||
	    (out->has_red_zone && !take(&in, unskip_red_zone, sizeof(unskip_red_zone))))
		return false;
	out->size_bytes = in.offset;
	return true;
}

/// Shifts and string comparisons are not among these, as with a count of 0 they set nothing.
static bool overwrites_flags(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_COMISD:
	case ZYDIS_MNEMONIC_COMISS:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_UCOMISD:
	case ZYDIS_MNEMONIC_UCOMISS:
	case ZYDIS_MNEMONIC_VCOMISD:
	case ZYDIS_MNEMONIC_VCOMISS:
	case ZYDIS_MNEMONIC_VUCOMISD:
	case ZYDIS_MNEMONIC_VUCOMISS:
	case ZYDIS_MNEMONIC_XOR:
		return true;
	default:
		return false;
	}
}

/// True unless the flags that an increment changes are sure to be unused from this address on.
static bool flags_may_be_live(const struct elf_file *file, uint64_t elf_vaddr)
{
	for (int i = 0; i < LOOKAHEAD_INSTRUCTIONS; i++) {
		struct cursor code;
		struct counter_site counter;
		struct machine_instruction next;
		if (!elf_file_code(file, elf_vaddr, &code))
			return true;
		if (match_counter(code.bytes, code.size, elf_vaddr, &counter)) {
			elf_vaddr += counter.size_bytes;
			continue;
		}
		if (!machine_bytes_decode(code.bytes, code.size, elf_vaddr, &next) ||
		    (next.decoded.cpu_flags && next.decoded.cpu_flags->tested & FLAGS_OF_INC))
			return true;
		// The ABI keeps no flags across calls.
		if (overwrites_flags(next.decoded.mnemonic) || next.flow == FLOW_CALL ||
		    next.flow == FLOW_RETURN || next.flow == FLOW_TRAP)
			return false;
		if (next.flow != FLOW_NEXT && next.flow != FLOW_JUMP)
			return true;
		elf_vaddr = next.flow == FLOW_JUMP ? next.target_vaddr : next.next_vaddr;
	}
	return true;
}

static void emit_increment(struct emitter *out, const struct counter_site *site)
{
	emit(out, lock_inc, sizeof(lock_inc));
	emit_distance(out, site->counter_elf_vaddr);
}

/// With nowhere to keep the flags, BOLT's code runs in a stub. No unwinding rules cover that, so
/// an unwinder stops there, where wrong ones would lead it astray.
static uint64_t add_stub(struct draft_section *extra, const struct counter_site *site,
			 uint64_t resume_elf_vaddr)
{
	uint64_t start = extra->elf_vaddr + extra->contents.size;
	struct emitter out = {buffer_extend(&extra->contents, site->size_bytes + IMAGE_JUMP_BYTES),
			      start};
	emit(&out, skip_red_zone, sizeof(skip_red_zone));
	emit(&out, push_flags, sizeof(push_flags));
	emit_increment(&out, site);
	emit(&out, pop_flags, sizeof(pop_flags));
	emit(&out, unskip_red_zone, sizeof(unskip_red_zone));
	emit_branch(&out, OPCODE_JMP, resume_elf_vaddr);
	return start;
}

static void replace_counter(struct replacer *replacer, struct emitter out,
			    const struct counter_site *site)
{
	uint64_t end = out.elf_vaddr + site->size_bytes;
	if (!flags_may_be_live(replacer->rewritten->file, end)) {
		emit_increment(&out, site);
	} else if (site->has_red_zone) {
		emit_branch(&out, OPCODE_JMP, add_stub(replacer->extra, site, end));
	} else {
		emit(&out, save_flags, sizeof(save_flags));
		emit_increment(&out, site);
		emit(&out, restore_flags, sizeof(restore_flags));
	}
	emit_nops_until(&out, end);
}

static bool next_instruction(struct cursor *in, uint64_t start_elf_vaddr,
			     struct machine_instruction *out)
{
	if (!machine_bytes_decode(in->bytes + in->offset, cursor_left(in),
				  start_elf_vaddr + in->offset, out))
		return false;
	in->offset += out->decoded.length;
	return true;
}

static bool sets_register(const struct machine_instruction *instruction, ZydisRegister name)
{
	return instruction->decoded.operand_count_visible == 2 &&
	       instruction->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       instruction->operands[0].reg.value == name;
}

/// BOLT undoes its push around a load that uses the stack pointer.
static void skip_stack_adjustment(struct cursor *in)
{
	struct cursor ahead = *in;
	struct machine_instruction next;
	if (next_instruction(&ahead, 0, &next) && sets_register(&next, ZYDIS_REGISTER_RSP))
		*in = ahead;
}

/// push %rdi; mov TARGET, %rdi; push %rdi; mov $NUMBER, %rdi; push %rdi; call or jmp HANDLER
static bool match_call(const struct replacer *replacer, const uint8_t *bytes, size_t size,
		       uint64_t elf_vaddr, struct call_site *out)
{
	static const uint8_t push_rdi[] = {OPCODE_PUSH_RDI};
	struct cursor in = cursor_over(bytes, size);
	if (!take(&in, push_rdi, 1))
		return false;
	skip_stack_adjustment(&in);
	out->load_bytes = in.bytes + in.offset;
	if (!next_instruction(&in, elf_vaddr, &out->load) ||
	    out->load.decoded.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    !sets_register(&out->load, ZYDIS_REGISTER_RDI))
		return false;
	skip_stack_adjustment(&in);

	struct machine_instruction number;
	struct machine_instruction branch;
	if (!take(&in, push_rdi, 1) || !next_instruction(&in, elf_vaddr, &number) ||
	    !sets_register(&number, ZYDIS_REGISTER_RDI) ||
	    number.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE || !take(&in, push_rdi, 1) ||
	    !next_instruction(&in, elf_vaddr, &branch) ||
	    (branch.flow != FLOW_CALL && branch.flow != FLOW_JUMP))
		return false;
	out->number = (uint32_t)number.operands[1].imm.value.u;
	out->is_tail_call = branch.flow == FLOW_JUMP;
	out->size_bytes = in.offset;
	// The handler is in a section that the draft has left out.
	return branch.target_vaddr > elf_vaddr &&
	       !image_draft_bytes(replacer->draft, branch.target_vaddr, 1);
}

/// Emits the load at another address, and returns its bytes.
static uint8_t *emit_load(struct emitter *out, const struct call_site *site)
{
	uint8_t *bytes = out->next;
	const struct machine_instruction *load = &site->load;
	emit(out, site->load_bytes, load->decoded.length);
	if (load->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
	    load->operands[1].mem.base == ZYDIS_REGISTER_RIP) {
		struct emitter field = {out->next - DISTANCE_BYTES,
					out->elf_vaddr - DISTANCE_BYTES};
		emit_distance(&field, load->next_vaddr + (uint64_t)load->decoded.raw.disp.value);
	}
	return bytes;
}

/// What BOLT takes for a tail call may be a jump within the function, with everything live. So it
/// becomes the plain jump that it was.
static void restore_jump(struct emitter out, const struct call_site *site)
{
	uint64_t end = out.elf_vaddr + site->size_bytes;
	const ZydisDecodedInstructionRaw *raw = &site->load.decoded.raw;
	uint8_t *bytes = emit_load(&out, site);
	uint8_t *modrm = &bytes[raw->modrm.offset];
	if (modrm[-1] == OPCODE_MOV_STORE) {
		// This form has the source in the other field.
		bytes[raw->rex.offset] = REX | (bytes[raw->rex.offset] & REX_R ? REX_B : 0);
		*modrm = MODRM_REGISTER_FORM | raw->modrm.reg;
	}
	modrm[-1] = OPCODE_GROUP_5;
	*modrm = (*modrm & ~MODRM_REG_MASK) | MODRM_JMP;
	emit_nops_until(&out, end);
}

/// The call stays last, so that it returns where the exception tables expect.
static void replace_call(const struct replacer *replacer, struct emitter out,
			 const struct call_site *site)
{
	uint64_t end = out.elf_vaddr + site->size_bytes;
	emit(&out, save_rdi, sizeof(save_rdi));
	emit_load(&out, site);
	emit_nops_until(&out, end + CALL_SITE_NUMBER_OFFSET - 1);
	emit(&out, &(uint8_t){OPCODE_TEST_EAX}, 1);
	emit(&out, &site->number, sizeof(site->number));
	emit_branch(&out, OPCODE_CALL, replacer->extra->elf_vaddr);
}

static struct error *replace_in(struct replacer *replacer, const struct audited_function *function)
{
	uint8_t *copy =
		image_draft_bytes(replacer->draft, function->elf_vaddr, function->span.size);
	uint64_t first_new = replacer->draft->sections.items[0].elf_vaddr;
	for (struct cursor code = function->span; copy && cursor_left(&code) > 0;) {
		const uint8_t *bytes = code.bytes + code.offset;
		struct emitter out = {copy + code.offset, function->elf_vaddr + code.offset};
		struct counter_site counter;
		struct call_site call;
		struct machine_instruction other;
		if (match_counter(bytes, cursor_left(&code), out.elf_vaddr, &counter)) {
			replace_counter(replacer, out, &counter);
			code.offset += counter.size_bytes;
		} else if (match_call(replacer, bytes, cursor_left(&code), out.elf_vaddr, &call)) {
			if (call.is_tail_call)
				restore_jump(out, &call);
			else
				replace_call(replacer, out, &call);
			code.offset += call.size_bytes;
		} else if (!next_instruction(&code, function->elf_vaddr, &other)) {
			break;
		} else if (other.decoded.raw.imm[0].is_relative &&
			   other.target_vaddr >= first_new &&
			   !image_draft_bytes(replacer->draft, other.target_vaddr - 1, 1) &&
			   !image_draft_bytes(replacer->draft, other.target_vaddr, 1)) {
			return error_hint(
				error_new("BOLT has instrumented %s in an unknown way, at "
					  "offset %" PRIu64,
					  function->symbol, out.elf_vaddr - function->elf_vaddr),
				"BOLT 19 and 22 are known to work");
		}
	}
	return NULL;
}

struct error *counting_code_replace(const struct elf_layout *rewritten,
				    const struct code_audit *audit, const struct image_draft *draft,
				    struct draft_section *extra)
{
	// The stubs will grow over the addresses of what the draft has left out.
	struct image_draft own = *draft;
	own.sections.count = (size_t)(extra - draft->sections.items);
	struct replacer replacer = {.rewritten = rewritten, .draft = &own, .extra = extra};
	buffer_append(&extra->contents, call_recorder, (size_t)(call_recorder_end - call_recorder));
	VEC_FOREACH(function, &audit->functions) {
		struct error *err = replace_in(&replacer, function);
		if (err)
			return err;
	}
	return NULL;
}
