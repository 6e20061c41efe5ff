#include "target/prologue.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	RETURN_ADDRESS_BYTES = 8,
	SHORT_JUMP_REACH = 128
};
enum {
	OPCODE_JMP = 0xe9,
	OPCODE_ESCAPE = 0x0f,
	OPCODE_JCC = 0x80,
	OPCODE_FAMILY_MASK = 0xf0
};

#define UNDECODABLE "its code cannot be decoded"
#define LOOPS_AT_START "a loop starts at its first instruction"
#define JUMPED_INTO "a jump leads into its first five bytes"

void prologue_finder_release(struct prologue_finder *finder)
{
	index_map_release(&finder->long_jump_targets);
	if (finder->unwind_rules)
		dwarf_cfi_end(finder->unwind_rules);
}

/// Empty if the symbol lies outside the file's code.
static struct cursor piece_code(const struct prologue_finder *finder,
				const struct code_piece *piece)
{
	struct cursor rest;
	struct cursor code;
	if (elf_file_code(finder->file, piece->elf_vaddr, &rest) &&
	    cursor_slice(&rest, piece->size_bytes, &code))
		return code;
	return cursor_over(NULL, 0);
}

bool prologue_is_patch_point(const struct prologue *prologue)
{
	for (size_t i = 0; i < prologue->instruction_count; i++)
		if (prologue->instructions[i].kind != INSTRUCTION_PADDING)
			return false;
	return true;
}

static bool is_overwritten(const struct prologue *prologue, uint64_t elf_vaddr)
{
	return elf_vaddr > prologue->elf_vaddr && elf_vaddr < prologue->elf_vaddr + PATCH_BYTES;
}

static const char *gather(const struct prologue_finder *finder, const struct code_piece *piece,
			  struct prologue *out)
{
	struct cursor code;
	GElf_Phdr segment;
	if (!elf_file_code_segment(finder->file, piece->elf_vaddr, &segment) ||
	    !elf_file_code(finder->file, piece->elf_vaddr, &code))
		return UNDECODABLE;
	if (segment.p_flags & PF_W)
		return "its code is writable, so it may change";

	*out = (struct prologue){.elf_vaddr = piece->elf_vaddr,
				 .segment_elf_vaddr = segment.p_vaddr,
				 .original = code.bytes};
	bool reachable = true;
	struct instruction next;
	for (uint64_t end = piece->elf_vaddr; end < out->elf_vaddr + PATCH_BYTES;
	     end = instruction_end(&next)) {
		if (!instruction_next(&code, piece->elf_vaddr, &next))
			return UNDECODABLE;
		if (next.kind == INSTRUCTION_ENDBR && next.address == piece->elf_vaddr) {
			out->elf_vaddr += next.length;
			out->original += next.length;
		} else if (reachable && next.address < piece->elf_vaddr + piece->size_bytes) {
			if (next.kind == INSTRUCTION_IMMOVABLE)
				return "one of its first instructions cannot be moved";
			out->instructions[out->instruction_count++] = next;
			out->resume_elf_vaddr = instruction_end(&next);
			reachable = instruction_falls_through(&next);
		} else {
			// A short function can still be patched if only padding follows it.
			const struct code_piece *owner =
				function_table_piece_at(finder->table, next.address);
			if (reachable || next.kind != INSTRUCTION_PADDING ||
			    (owner && owner != piece))
				return "it returns or ends within five bytes";
		}
	}
	return NULL;
}

/// Jump tables are not read. But a label is never put before an instruction that builds the frame,
/// or between a comparison and its branch.
static bool could_hide_label(const struct prologue *prologue)
{
	if (prologue_is_patch_point(prologue))
		return false;
	for (size_t i = prologue->instruction_count; i-- > 1;) {
		const struct instruction *instruction = &prologue->instructions[i];
		if (instruction->grows_frame)
			return false;
		if (instruction->kind != INSTRUCTION_CONDITIONAL_JUMP)
			return true;
	}
	return false;
}

/// True if the straight-line code after the prologue is still building the frame.
static bool frame_grows_later(const struct prologue_finder *finder, const struct prologue *prologue)
{
	struct cursor code;
	struct instruction next;
	if (!elf_file_code(finder->file, prologue->resume_elf_vaddr, &code))
		return false;
	while (instruction_next(&code, prologue->resume_elf_vaddr, &next) &&
	       next.kind == INSTRUCTION_PLAIN)
		if (next.grows_frame)
			return true;
	return false;
}

static const char *check_own_jumps(const struct prologue_finder *finder,
				   const struct code_piece *piece, const struct prologue *prologue)
{
	// A jump to the first byte is a tail call if a patch point or endbr64 is there, since the
	// compiler puts loops after those. Otherwise nobody can tell it from a loop.
	bool entry_is_marked =
		prologue_is_patch_point(prologue) && prologue->elf_vaddr == piece->elf_vaddr;
	// Nothing jumps into the middle of a compiler's NOP.
	if (entry_is_marked && prologue->instruction_count == 1)
		return NULL;
	bool has_jump_table = false;
	struct cursor code = piece_code(finder, piece);
	for (struct instruction next; instruction_next(&code, piece->elf_vaddr, &next);) {
		if (next.branches && is_overwritten(prologue, next.target))
			return JUMPED_INTO;
		if (next.branches && next.target == prologue->elf_vaddr && !entry_is_marked)
			return LOOPS_AT_START;
		has_jump_table |=
			next.kind == INSTRUCTION_INDIRECT_JUMP && !next.displacement_offset;
	}
	if (cursor_left(&code) > 0 && !prologue_is_patch_point(prologue))
		return UNDECODABLE;
	if (has_jump_table && could_hide_label(prologue) && !frame_grows_later(finder, prologue))
		return "a jump table may lead into its first five bytes";
	return NULL;
}

const char *prologue_find(const struct prologue_finder *finder, const struct code_piece *piece,
			  struct prologue *out)
{
	const char *obstacle = gather(finder, piece, out);
	return obstacle ? obstacle : check_own_jumps(finder, piece, out);
}

/// Steps past the next bytes that look like a 32-bit jump. Not decoding makes this quick, and
/// covers code that has no symbol; a stray match only costs a function its patch.
static bool next_long_jump(struct cursor *code, uint64_t start_elf_vaddr, uint64_t *target)
{
	for (size_t i = code->offset; i + PATCH_BYTES <= code->size; i++) {
		if (code->bytes[i] != OPCODE_JMP &&
		    (i == 0 || code->bytes[i - 1] != OPCODE_ESCAPE ||
		     (code->bytes[i] & OPCODE_FAMILY_MASK) != OPCODE_JCC))
			continue;
		int32_t distance;
		memcpy(&distance, &code->bytes[i + 1], sizeof(distance));
		*target = start_elf_vaddr + i + PATCH_BYTES + (uint64_t)distance;
		code->offset = i + 1;
		return true;
	}
	return false;
}

static void scan_long_jumps(struct prologue_finder *finder, uint64_t elf_vaddr)
{
	GElf_Phdr segment;
	struct cursor code;
	finder->long_jumps_scanned = true;
	if (!elf_file_code_segment(finder->file, elf_vaddr, &segment) ||
	    !elf_file_code(finder->file, segment.p_vaddr, &code))
		return;
	for (uint64_t target; next_long_jump(&code, segment.p_vaddr, &target);)
		if (target - segment.p_vaddr < code.size)
			index_map_put(&finder->long_jump_targets, target, 0);
}

/// BOLT moves unlikely blocks away, even those of a loop that starts at the first instruction.
static bool cold_part_loops_to(const struct prologue_finder *finder, const struct code_piece *piece,
			       const struct prologue *prologue)
{
	if (index_map_get(&finder->long_jump_targets, prologue->elf_vaddr) == NO_INDEX ||
	    finder->table->functions.items[piece->function].size_bytes == piece->size_bytes)
		return false;
	VEC_FOREACH(part, &finder->table->pieces) {
		if (part->function != piece->function || part->kind != PIECE_COLD)
			continue;
		struct cursor code = piece_code(finder, part);
		for (uint64_t target; next_long_jump(&code, part->elf_vaddr, &target);)
			if (target == prologue->elf_vaddr)
				return true;
	}
	return false;
}

static bool piece_jumps_into(const struct prologue_finder *finder, const struct code_piece *piece,
			     const struct prologue *prologue)
{
	struct cursor code = piece_code(finder, piece);
	for (struct instruction next; instruction_next(&code, piece->elf_vaddr, &next);)
		if (next.branches && is_overwritten(prologue, next.target))
			return true;
	return false;
}

/// Hand-written assembly lets one function go on in the middle of another.
static bool others_jump_into(struct prologue_finder *finder, const struct code_piece *piece,
			     const struct prologue *prologue)
{
	if (!finder->long_jumps_scanned)
		scan_long_jumps(finder, piece->elf_vaddr);
	for (uint64_t byte = 1; byte < PATCH_BYTES; byte++)
		if (index_map_get(&finder->long_jump_targets, prologue->elf_vaddr + byte) !=
		    NO_INDEX)
			return true;

	const struct code_piece *first = finder->table->pieces.items;
	const struct code_piece *end = first + finder->table->pieces.count;
	const struct code_piece *near = piece;
	while (near > first &&
	       near[-1].elf_vaddr + near[-1].size_bytes + SHORT_JUMP_REACH > piece->elf_vaddr)
		near--;
	for (; near < end && near->elf_vaddr < prologue->resume_elf_vaddr + SHORT_JUMP_REACH;
	     near++)
		if (near != piece && (is_overwritten(prologue, near->elf_vaddr) ||
				      piece_jumps_into(finder, near, prologue)))
			return true;
	return false;
}

/// Where the return address is, for a range of a function's code.
struct return_slot {
	uint64_t end_elf_vaddr;
	bool described;
	/// FRAME_REGISTER_NONE if it is not simply at an offset from a register.
	int base;
	int64_t offset;
};

static struct return_slot find_return_slot(struct prologue_finder *finder, uint64_t elf_vaddr)
{
	if (!finder->rules_opened)
		finder->unwind_rules = dwarf_getcfi_elf(elf_file_handle(finder->file));
	finder->rules_opened = true;

	struct return_slot slot = {.end_elf_vaddr = UINT64_MAX, .base = FRAME_REGISTER_NONE};
	AUTO(memory_release) Dwarf_Frame *frame = NULL;
	if (!finder->unwind_rules ||
	    dwarf_cfi_addrframe(finder->unwind_rules, elf_vaddr, &frame) != 0)
		return slot;

	slot.described = true;
	Dwarf_Op *rule;
	size_t rule_length;
	if (dwarf_frame_info(frame, NULL, &slot.end_elf_vaddr, NULL) >= 0 &&
	    dwarf_frame_cfa(frame, &rule, &rule_length) == 0 && rule_length == 1 &&
	    rule->atom == DW_OP_bregx) {
		slot.base = (int)rule->number;
		slot.offset = (int64_t)rule->number2 - RETURN_ADDRESS_BYTES;
	}
	return slot;
}

/// `slot` is that of the piece's first instruction.
static bool may_read_return_address(struct prologue_finder *finder, const struct code_piece *piece,
				    struct return_slot slot)
{
	struct cursor code = piece_code(finder, piece);
	for (struct frame_load load; instruction_scan_for_frame_load(&code, &load);) {
		if (load.offset < 0)
			continue;
		if (piece->elf_vaddr + load.position >= slot.end_elf_vaddr)
			slot = find_return_slot(finder, piece->elf_vaddr + load.position);
		if (load.base == slot.base && load.offset == slot.offset)
			return true;
	}
	return false;
}

static const char *check_return_address(struct prologue_finder *finder,
					const struct code_piece *piece)
{
	struct return_slot slot = find_return_slot(finder, piece->elf_vaddr);
	if (piece->elf_vaddr == elf_file_header(finder->file)->e_entry ||
	    (slot.described && (slot.base != FRAME_REGISTER_RSP || slot.offset != 0)))
		return "it is jumped to, and has no return address";
	if (!may_read_return_address(finder, piece, slot))
		return NULL;

	struct cursor code = piece_code(finder, piece);
	for (struct instruction next; instruction_next(&code, piece->elf_vaddr, &next);) {
		if (next.frame_base == FRAME_REGISTER_NONE || next.frame_offset < 0)
			continue;
		if (next.address >= slot.end_elf_vaddr)
			slot = find_return_slot(finder, next.address);
		if (next.frame_base == slot.base && next.frame_offset == slot.offset)
			return "it reads its own return address";
	}
	return NULL;
}

const char *prologue_find_for_tracing(struct prologue_finder *finder,
				      const struct code_piece *piece, struct prologue *out)
{
	const char *obstacle = prologue_find(finder, piece, out);
	if (obstacle)
		return obstacle;
	if (!prologue_is_patch_point(out) && others_jump_into(finder, piece, out))
		return JUMPED_INTO;
	if (!prologue_is_patch_point(out) && cold_part_loops_to(finder, piece, out))
		return LOOPS_AT_START;
	return check_return_address(finder, piece);
}
