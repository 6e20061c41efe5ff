#include "accel/rewriting/call_gates.h"

#include <dwarf.h>

#include "symbols/machine_code.h"
#include "symbols/unwinding/cfi_section.h"
#include "target/plan_builder.h"
#include "target/proc.h"

enum {
	OPCODE_CALL = 0xe8,
	OPCODE_INT3 = 0xcc,
	GATE_ALIGNMENT_BYTES = 16,
	WORD_BYTES = sizeof(uint64_t),
	/// Of the table's distance in count_call.
	TABLE_FIELD_OFFSET = 32,
	/// By DWARF number: rbx, rbp, and r12 to r15.
	PRESERVED_REGISTERS = 1 << 3 | 1 << 6 | 0xf << 12,
};

// A hash of the stack's address chooses the counter, so that threads seldom share a cache line. It
// changes only the flags, as a caller may know which registers the function leaves alone.
// clang-format off
static const uint8_t count_call[] = {
	0x48, 0x89, 0x44, 0x24, 0xf8,       // mov %rax, -8(%rsp)
	0x48, 0x89, 0x4c, 0x24, 0xf0,       // mov %rcx, -16(%rsp)
	0x48, 0x89, 0xe0,                   // mov %rsp, %rax
	0x48, 0xc1, 0xe8, 16,               // shr $16, %rax
	0x69, 0xc0, 0xb1, 0x79, 0x37, 0x9e, // imul $0x9e3779b1, %eax
	0xc1, 0xe8, 32 - GATE_COUNTER_BITS, // shr $..., %eax
	0xc1, 0xe0, GATE_SPACING_BITS,      // shl $..., %eax
	0x48, 0x8d, 0x0d, 0, 0, 0, 0,       // lea table(%rip), %rcx
	0xf0, 0x48, 0xff, 0x04, 0x01,       // lock incq (%rcx,%rax)
	0x48, 0x8b, 0x4c, 0x24, 0xf0,       // mov -16(%rsp), %rcx
	0x48, 0x8b, 0x44, 0x24, 0xf8,       // mov -8(%rsp), %rax
};
// clang-format on

/// The distance in a call or a jump of the new code, and where it is to lead.
struct detour {
	uint64_t field_elf_vaddr;
	uint64_t target_elf_vaddr;
};

struct gate_builder {
	const struct code_pair *pair;
	const struct image_draft *draft;
	uint64_t elf_vaddr;
	struct function_table *functions;
	struct prologue_finder finder;
	struct plan_builder plan;
	VEC(struct image_gate) gates;
	VEC(struct detour) detours;

	/// Instructions for the unwinder, and the offset in the code that they have come to.
	struct buffer rules;
	size_t ruled_bytes;
	/// From the stack pointer to the caller's, and the registers that are pushed.
	uint64_t frame_bytes;
	uint32_t saved_registers;
};

static void gate_builder_release(struct gate_builder *builder)
{
	prologue_finder_release(&builder->finder);
	function_table_release(&builder->functions);
	plan_builder_release(&builder->plan);
	vec_release(&builder->gates);
	vec_release(&builder->detours);
	buffer_release(&builder->rules);
}

static void advance_rules(struct gate_builder *builder)
{
	size_t offset = builder->plan.code.size;
	buffer_u8(&builder->rules, DW_CFA_advance_loc4);
	buffer_u32(&builder->rules, (uint32_t)(offset - builder->ruled_bytes));
	builder->ruled_bytes = offset;
}

static void grow_frame(struct gate_builder *builder, uint64_t size_bytes)
{
	builder->frame_bytes += size_bytes;
	advance_rules(builder);
	buffer_u8(&builder->rules, DW_CFA_def_cfa_offset);
	buffer_varint(&builder->rules, builder->frame_bytes);
}

static void describe_push(struct gate_builder *builder, uint8_t number)
{
	grow_frame(builder, WORD_BYTES);
	if (number == NOT_A_REGISTER ||
	    !(PRESERVED_REGISTERS & ~builder->saved_registers & 1U << number))
		return;
	builder->saved_registers |= 1U << number;
	buffer_u8(&builder->rules, DW_CFA_offset | number);
	buffer_varint(&builder->rules, builder->frame_bytes / WORD_BYTES);
}

static void jump_to(struct gate_builder *builder, uint64_t elf_vaddr)
{
	plan_builder_displace(&builder->plan,
			      &(struct instruction){.kind = INSTRUCTION_JUMP, .target = elf_vaddr});
}

/// It stays a real call. A push and a jump would have every later return mispredicted, and the old
/// code would seem slow. Returns false if the call may have a landing pad.
static bool displace_call(struct gate_builder *builder, const struct instruction *call)
{
	size_t start = builder->plan.code.size;
	jump_to(builder, call->target);
	builder->plan.code.bytes[start] = OPCODE_CALL;
	AUTO(cfi_section_release)
	struct cfi_section frames = cfi_section_eh_frame(builder->pair->original->file);
	struct cfi_entry entry;
	return !cfi_section_find(&frames, call->address, &entry) || !entry.has_handlers;
}

/// Returns false if no rule can say where the caller's registers are after the instruction.
static bool displace(struct gate_builder *builder, const struct instruction *instruction)
{
	if (instruction->kind == INSTRUCTION_CALL)
		return displace_call(builder, instruction);
	plan_builder_displace(&builder->plan, instruction);
	if (instruction->kind != INSTRUCTION_PLAIN)
		return true;

	struct machine_instruction plain;
	if (!machine_bytes_decode(instruction->bytes, instruction->length, 0, &plain))
		return false;
	if (!instruction->grows_frame)
		return !(machine_instruction_writes(&plain) &
			 (PRESERVED_REGISTERS | 1U << FRAME_REGISTER_RSP) &
			 ~builder->saved_registers);
	if (plain.decoded.mnemonic == ZYDIS_MNEMONIC_PUSH)
		describe_push(builder, machine_operand_register(&plain.operands[0]));
	else
		grow_frame(builder, plain.operands[1].imm.value.u);
	return builder->frame_bytes <= INT32_MAX;
}

static uint64_t begin_gate(struct gate_builder *builder)
{
	struct buffer *code = &builder->plan.code;
	while (code->size % GATE_ALIGNMENT_BYTES != 0)
		buffer_u8(code, OPCODE_INT3);
	uint64_t elf_vaddr = builder->elf_vaddr + code->size;
	buffer_append(code, count_call, sizeof(count_call));
	return elf_vaddr;
}

static bool go_on_in_old_code(struct gate_builder *builder, const struct prologue *prologue)
{
	builder->frame_bytes = WORD_BYTES;
	builder->saved_registers = 0;
	buffer_u8(&builder->rules, DW_CFA_remember_state);
	for (size_t i = 0; i < prologue->instruction_count; i++)
		if (!displace(builder, &prologue->instructions[i]))
			return false;
	jump_to(builder, prologue->resume_elf_vaddr);
	advance_rules(builder);
	buffer_u8(&builder->rules, DW_CFA_restore_state);
	return true;
}

/// The old code would count each turn of such a loop, and the new code none.
static bool loops_to_its_entry(const struct audited_function *function)
{
	struct cursor code = function->span;
	for (struct instruction next; instruction_next(&code, function->elf_vaddr, &next);)
		if (next.branches && next.target == function->elf_vaddr)
			return true;
	return false;
}

/// Returns false if a branch to the new entry is too short to reach the old one.
static bool find_detours(struct gate_builder *builder, const struct image_entry *entry)
{
	VEC_FOREACH(function, &builder->pair->rewritten_audit->functions) {
		if (!image_draft_bytes(builder->draft, function->elf_vaddr, function->span.size))
			continue;
		struct cursor code = function->span;
		for (struct instruction next;
		     instruction_next(&code, function->elf_vaddr, &next);) {
			bool is_call = next.kind == INSTRUCTION_CALL;
			if ((!next.branches && !is_call) || next.target != entry->new_elf_vaddr)
				continue;
			// A loop whose first instructions BOLT has removed, such as a patch point.
			if (!is_call && function->elf_vaddr == entry->new_elf_vaddr)
				continue;
			if (next.length < IMAGE_JUMP_BYTES || (!is_call && function->is_fragment))
				return false;
			VEC_PUSH(&builder->detours,
				 (struct detour){instruction_end(&next) - sizeof(uint32_t),
						 entry->old_elf_vaddr});
		}
	}
	return true;
}

static bool add_gates_of(struct gate_builder *builder, const struct image_entry *entry)
{
	const struct code_piece *piece =
		function_table_piece_at(builder->functions, entry->old_elf_vaddr);
	struct prologue prologue;
	if (!entry->can_redirect || !piece || piece->elf_vaddr != entry->old_elf_vaddr ||
	    prologue_find_for_tracing(&builder->finder, piece, &prologue) ||
	    loops_to_its_entry(
		    code_audit_entry_at(builder->pair->original_audit, entry->old_elf_vaddr)) ||
	    !find_detours(builder, entry))
		return false;

	struct image_gate gate = {.entry_elf_vaddr = entry->old_elf_vaddr,
				  .prologue_elf_vaddr = prologue.elf_vaddr};
	gate.to_new_elf_vaddr = begin_gate(builder);
	jump_to(builder, entry->new_elf_vaddr);
	gate.to_old_elf_vaddr = begin_gate(builder);
	VEC_PUSH(&builder->gates, gate);
	return go_on_in_old_code(builder, &prologue);
}

static void set_distance(const struct image_draft *draft, uint64_t field_elf_vaddr,
			 uint64_t target_elf_vaddr)
{
	uint32_t distance = (uint32_t)(target_elf_vaddr - (field_elf_vaddr + sizeof(distance)));
	memcpy(image_draft_bytes(draft, field_elf_vaddr, sizeof(distance)), &distance,
	       sizeof(distance));
}

static void install(const struct gate_builder *builder, struct image_draft *draft,
		    struct code_image *image)
{
	buffer_append(&VEC_LAST(&draft->sections).contents, builder->plan.code.bytes,
		      builder->plan.code.size);
	VEC_FOREACH(fixup, &builder->plan.fixups)
		set_distance(draft, builder->elf_vaddr + fixup->offset, fixup->target);
	VEC_FOREACH(detour, &builder->detours)
		set_distance(draft, detour->field_elf_vaddr, detour->target_elf_vaddr);
	VEC_FOREACH(gate, &builder->gates) {
		VEC_PUSH(&image->gates, *gate);
		// The new entry is reached only from the old one, and a jump back would be a loop.
		VEC_FOREACH(entry, &image->entries)
			entry->can_point_back &= entry->old_elf_vaddr != gate->entry_elf_vaddr;
	}
}

void call_gates_add(const struct code_pair *pair, const uint64_t *old_elf_vaddrs, size_t count,
		    struct image_draft *draft, struct code_image *image, struct extra_code *out)
{
	const struct draft_section *section = &VEC_LAST(&draft->sections);
	AUTO(gate_builder_release)
	struct gate_builder builder = {.pair = pair,
				       .draft = draft,
				       .elf_vaddr = section->elf_vaddr + section->contents.size,
				       .functions = function_table_new(pair->original->file)};
	builder.finder =
		(struct prologue_finder){.file = pair->original->file, .table = builder.functions};
	for (size_t i = 0; i < count; i++)
		VEC_FOREACH(entry, &image->entries)
			if (entry->old_elf_vaddr == old_elf_vaddrs[i] &&
			    !add_gates_of(&builder, entry))
				return;
	install(&builder, draft, image);
	*out = (struct extra_code){builder.elf_vaddr, (uint32_t)builder.plan.code.size,
				   builder.rules};
	builder.rules = (struct buffer){0};
}

void call_gates_connect(const struct image_draft *draft, const struct code_image *image)
{
	VEC_FOREACH(gate, &image->gates) {
		set_distance(draft, gate->to_old_elf_vaddr + TABLE_FIELD_OFFSET,
			     image->calls_elf_vaddr);
		set_distance(draft, gate->to_new_elf_vaddr + TABLE_FIELD_OFFSET,
			     image->calls_elf_vaddr);
	}
}

bool call_gates_read(pid_t tid, uint64_t table_runtime_addr, uint64_t *out)
{
	uint64_t words[GATE_TABLE_BYTES / WORD_BYTES];
	if (proc_read_memory(tid, table_runtime_addr, sizeof(words), words) != sizeof(words))
		return false;
	*out = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		*out += words[i];
	return true;
}

struct code_image call_gates_view(const struct code_image *image, bool is_optimised)
{
	struct code_image view = *image;
	view.entries = (typeof(view.entries)){0};
	view.replaced_count = is_optimised ? image->replaced_count : 0;
	VEC_FOREACH(entry, &image->entries) {
		struct image_entry shown = *entry;
		bool has_gate = false;
		VEC_FOREACH(gate, &image->gates) {
			if (gate->entry_elf_vaddr != entry->old_elf_vaddr)
				continue;
			has_gate = true;
			shown.old_elf_vaddr =
				is_optimised ? gate->entry_elf_vaddr : gate->prologue_elf_vaddr;
			shown.new_elf_vaddr =
				is_optimised ? gate->to_new_elf_vaddr : gate->to_old_elf_vaddr;
		}
		if (is_optimised || has_gate)
			VEC_PUSH(&view.entries, shown);
	}
	return view;
}
