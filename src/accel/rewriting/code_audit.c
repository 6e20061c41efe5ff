#include "accel/rewriting/code_audit.h"

#include "accel/image.h"
#include "base/index_map.h"
#include "base/sorted.h"
#include "base/text.h"
#include "symbols/machine_code.h"
#include "symbols/names.h"

#define HOLDS_LABELS "it holds the addresses of its labels as data, as computed goto does"
#define HOLDS_DATA "it has data among its code"
#define USES_CODE_AS_DATA "it uses code, or what lies among code, as data"
#define JUMPED_INTO "a jump leads into its first five bytes"

enum {
	BITS_PER_BYTE = 8,
};

/// What may be the table of a switch.
struct jump_table {
	uint64_t elf_vaddr;
	uint32_t function;
	/// Its entries are addresses. Otherwise they are 32-bit distances from its start.
	bool is_absolute;
};

struct auditor {
	const struct elf_layout *layout;
	struct code_audit *audit;
	uint64_t floor_elf_vaddr;
	VEC(struct jump_table) tables;
	/// The places of absolute tables' entries, and of the operands that jump through them.
	struct index_map switch_words;
	/// From the start of each such table to its function.
	struct index_map switch_tables;
};

struct audited_function *code_audit_function_at(const struct code_audit *audit, uint64_t elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(&audit->functions, elf_vaddr, elf_vaddr);
	struct audited_function *function = count ? &audit->functions.items[count - 1] : NULL;
	return function && elf_vaddr - function->elf_vaddr < function->span.size ? function : NULL;
}

struct audited_function *code_audit_entry_at(const struct code_audit *audit, uint64_t elf_vaddr)
{
	struct audited_function *function = code_audit_function_at(audit, elf_vaddr);
	return function && function->elf_vaddr == elf_vaddr ? function : NULL;
}

static void doubt(struct audited_function *function, const char *reason)
{
	if (function && !function->doubt)
		function->doubt = reason;
}

static void obstruct(struct audited_function *function, const char *reason)
{
	if (!function->entry_obstacle)
		function->entry_obstacle = reason;
}

/// Control can arrive at this address other than from the instruction before it.
static void note_arrival(struct code_audit *audit, uint64_t elf_vaddr)
{
	struct audited_function *function = code_audit_function_at(audit, elf_vaddr);
	if (function && elf_vaddr > function->elf_vaddr &&
	    elf_vaddr < function->elf_vaddr + IMAGE_JUMP_BYTES)
		obstruct(function, JUMPED_INTO);
}

static bool is_function_symbol(const struct layout_symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/// Of the symbols at one address, functions come first, and of those the largest.
static int compare_symbols(const void *left_item, const void *right_item)
{
	const struct layout_symbol *left = left_item;
	const struct layout_symbol *right = right_item;
	if (left->entry.st_value != right->entry.st_value)
		return COMPARE(left->entry.st_value, right->entry.st_value);
	if (is_function_symbol(left) != is_function_symbol(right))
		return is_function_symbol(left) ? -1 : 1;
	if (left->entry.st_size != right->entry.st_size)
		return COMPARE(right->entry.st_size, left->entry.st_size);
	return strcmp(left->name, right->name);
}

static void add_function(struct auditor *auditor, const struct layout_symbol *symbol)
{
	const struct layout_section *section =
		elf_layout_section(auditor->layout, symbol->entry.st_shndx);
	size_t offset = symbol->entry.st_value - section->header.sh_addr;
	struct audited_function function = {
		.elf_vaddr = symbol->entry.st_value,
		.size_bytes = symbol->entry.st_size,
		.span = cursor_over(section->contents.bytes + offset,
				    section->contents.size - offset),
		.symbol = symbol->name,
		.is_fragment = symbol_piece_kind(symbol->name) == PIECE_COLD,
	};
	if (!is_function_symbol(symbol))
		doubt(&function, "it lies among the code, but is not marked as a function");
	if (function.is_fragment)
		obstruct(&function, "it is a part of another function");
	if (function.size_bytes < IMAGE_JUMP_BYTES)
		obstruct(&function, function.size_bytes ? "it is shorter than a jump"
							: "its symbol gives no size");
	VEC_PUSH(&auditor->audit->functions, function);
}

static void list_functions(struct auditor *auditor, uint64_t from_elf_vaddr)
{
	AUTO(vec_release) VEC(struct layout_symbol) symbols = {0};
	VEC_FOREACH(symbol, &auditor->layout->symbols)
		if (symbol->entry.st_value >= from_elf_vaddr &&
		    elf_layout_is_code_symbol(auditor->layout, symbol))
			VEC_PUSH(&symbols, *symbol);
	VEC_SORT(&symbols, compare_symbols);

	struct code_audit *audit = auditor->audit;
	VEC_FOREACH(symbol, &symbols) {
		if (audit->functions.count > 0) {
			struct audited_function *last = &VEC_LAST(&audit->functions);
			uint64_t distance = symbol->entry.st_value - last->elf_vaddr;
			if (distance == 0)
				continue;
			if (distance < last->size_bytes) {
				// Another module may call it, or find it by its name.
				note_arrival(audit, symbol->entry.st_value);
				if (GELF_ST_TYPE(symbol->entry.st_info) == STT_OBJECT)
					doubt(last, HOLDS_DATA);
				continue;
			}
			if (distance < last->span.size)
				last->span.size = distance;
		}
		add_function(auditor, symbol);
	}
	VEC_FOREACH(function, &audit->functions)
		if (function->size_bytes == 0 || function->size_bytes > function->span.size)
			function->size_bytes = function->span.size;
}

static void check_entry(struct audited_function *function,
			const struct machine_instruction *instruction)
{
	uint64_t end = instruction->next_vaddr - function->elf_vaddr;
	if (end - instruction->decoded.length >= IMAGE_JUMP_BYTES)
		return;
	// A system call that is restarted goes back to its own first byte.
	if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
	    (instruction->flow == FLOW_CALL && end < IMAGE_JUMP_BYTES))
		obstruct(function, "a call returns into its first five bytes");
	// Whatever follows is reached somehow, if only as a landing pad.
	else if (end < IMAGE_JUMP_BYTES && instruction->flow != FLOW_NEXT &&
		 instruction->flow != FLOW_BRANCH)
		obstruct(function, JUMPED_INTO);
}

static void add_operand(struct auditor *auditor, struct address_operand operand)
{
	struct audited_function *named = code_audit_entry_at(auditor->audit, operand.value);
	if (named) {
		named->is_address_taken = true;
		named->is_named_by_number |= !operand.is_relative;
	}
	if (operand.value >= auditor->floor_elf_vaddr)
		VEC_PUSH(&auditor->audit->operands, operand);
}

static void check_relative_operand(struct auditor *auditor, uint32_t index,
				   const struct machine_instruction *instruction, uint64_t target)
{
	struct audited_function *function = &auditor->audit->functions.items[index];
	struct audited_function *owner = code_audit_function_at(auditor->audit, target);
	bool is_address = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_LEA;
	if (!owner) {
		if (is_address)
			VEC_PUSH(&auditor->tables, (struct jump_table){target, index, false});
	} else if (!is_address || target != owner->elf_vaddr || owner->is_fragment) {
		bool is_label = is_address && (owner == function || owner->is_fragment);
		doubt(function, is_label ? HOLDS_LABELS : USES_CODE_AS_DATA);
		doubt(owner, is_label ? HOLDS_LABELS : HOLDS_DATA);
	}
}

/// `jmp *table(,%index,8)`, or the same by way of a register.
static bool jumps_through_table(const struct machine_instruction *instruction,
				const ZydisDecodedOperand *memory, struct cursor rest)
{
	if (memory->mem.base != ZYDIS_REGISTER_NONE || memory->mem.scale != sizeof(uint64_t))
		return false;
	struct machine_instruction next;
	return instruction->flow == FLOW_INDIRECT_JUMP ||
	       (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
		machine_bytes_decode(rest.bytes + rest.offset, cursor_left(&rest), 0, &next) &&
		next.flow == FLOW_INDIRECT_JUMP &&
		machine_operand_register(&next.operands[0]) ==
			machine_operand_register(&instruction->operands[0]));
}

static void check_operands(struct auditor *auditor, uint32_t index,
			   const struct machine_instruction *instruction, struct cursor rest)
{
	const ZydisDecodedInstructionRaw *raw = &instruction->decoded.raw;
	uint64_t start = instruction->next_vaddr - instruction->decoded.length;
	bool is_pie = elf_layout_is_pie(auditor->layout);
	const ZydisDecodedOperand *memory = machine_memory_operand(instruction);
	if (memory && raw->disp.size >= sizeof(uint32_t) * BITS_PER_BYTE) {
		struct address_operand operand = {
			.field_elf_vaddr = start + raw->disp.offset,
			.value = (uint64_t)raw->disp.value,
			.function = index,
			.size_bytes = raw->disp.size / BITS_PER_BYTE,
			.is_relative = memory->mem.base == ZYDIS_REGISTER_RIP,
		};
		if (operand.is_relative) {
			operand.value += instruction->next_vaddr;
			check_relative_operand(auditor, index, instruction, operand.value);
		} else if (!is_pie && jumps_through_table(instruction, memory, rest)) {
			VEC_PUSH(&auditor->tables, (struct jump_table){operand.value, index, true});
			index_map_put(&auditor->switch_words, operand.field_elf_vaddr, index);
		}
		if (operand.is_relative || !is_pie)
			add_operand(auditor, operand);
	}
	if (!is_pie && !raw->imm[0].is_relative &&
	    raw->imm[0].size >= sizeof(uint32_t) * BITS_PER_BYTE)
		add_operand(auditor, (struct address_operand){
					     .field_elf_vaddr = start + raw->imm[0].offset,
					     .value = raw->imm[0].value.u,
					     .function = index,
					     .size_bytes = raw->imm[0].size / BITS_PER_BYTE,
				     });
}

static void check_branch(struct auditor *auditor, struct audited_function *function,
			 const struct machine_instruction *instruction)
{
	uint64_t target = instruction->next_vaddr + instruction->decoded.raw.imm[0].value.u;
	note_arrival(auditor->audit, target);
	if (instruction->flow == FLOW_CALL && target > function->elf_vaddr &&
	    target < function->elf_vaddr + function->size_bytes)
		doubt(function, "it calls a place within itself");
}

static void scan_function(struct auditor *auditor, uint32_t index)
{
	struct audited_function *function = &auditor->audit->functions.items[index];
	size_t earlier_tables = auditor->tables.count;
	bool jumps_indirectly = false;
	for (struct cursor code = function->span; cursor_left(&code) > 0;) {
		struct machine_instruction instruction;
		if (!machine_bytes_decode(code.bytes + code.offset, cursor_left(&code),
					  function->elf_vaddr + code.offset, &instruction)) {
			if (code.offset < function->size_bytes)
				function->doubt = HOLDS_DATA;
			break;
		}
		code.offset += instruction.decoded.length;
		jumps_indirectly |= instruction.flow == FLOW_INDIRECT_JUMP;
		check_entry(function, &instruction);
		if (instruction.decoded.raw.imm[0].is_relative)
			check_branch(auditor, function, &instruction);
		else if (instruction.decoded.mnemonic != ZYDIS_MNEMONIC_NOP)
			check_operands(auditor, index, &instruction, code);
	}
	if (!jumps_indirectly)
		auditor->tables.count = earlier_tables;
}

/// Nothing says how long a table is. It is taken to go on while its entries lead into the function.
static void follow_table(struct auditor *auditor, const struct jump_table *table)
{
	const struct audited_function *function = &auditor->audit->functions.items[table->function];
	struct cursor entries;
	if (!elf_file_loaded_bytes(auditor->layout->file, table->elf_vaddr, &entries))
		return;
	size_t entry_bytes = table->is_absolute ? sizeof(uint64_t) : sizeof(uint32_t);
	for (uint64_t target; cursor_integer(&entries, entry_bytes, true, &target);) {
		if (!table->is_absolute)
			target += table->elf_vaddr;
		// A case that cannot happen may have its label at the very end.
		const struct audited_function *owner =
			target == function->elf_vaddr + function->size_bytes
				? function
				: code_audit_function_at(auditor->audit, target);
		if (!owner || (owner != function && !owner->is_fragment && !function->is_fragment))
			return;
		note_arrival(auditor->audit, target);
		if (table->is_absolute) {
			index_map_put(&auditor->switch_tables, table->elf_vaddr, table->function);
			index_map_put(&auditor->switch_words,
				      table->elf_vaddr + entries.offset - entry_bytes,
				      table->function);
		}
	}
}

static bool is_unwinding_section(const struct layout_section *section)
{
	return text_starts_with(section->name, ".eh_frame") ||
	       text_starts_with(section->name, ".gcc_except_table") ||
	       strcmp(section->name, ".sframe") == 0;
}

/// `place` holds the address `target`, which is in the code.
static void check_held_address(struct auditor *auditor, uint64_t place, uint64_t target)
{
	struct audited_function *owner = code_audit_function_at(auditor->audit, target);
	struct audited_function *holder = code_audit_function_at(auditor->audit, place);
	if (!owner || index_map_get(&auditor->switch_words, place) != NO_INDEX)
		return;
	if (target == owner->elf_vaddr && !owner->is_fragment)
		return;
	if (target < owner->elf_vaddr + owner->size_bytes)
		doubt(owner, HOLDS_LABELS);
	doubt(holder, USES_CODE_AS_DATA);
}

/// Given RTLD_NEXT, these fail for a caller that is in none of the loader's modules.
static bool looks_up_its_caller(const char *symbol)
{
	return strcmp(symbol, "dlsym") == 0 || text_starts_with(symbol, "dlsym@") ||
	       strcmp(symbol, "dlvsym") == 0 || text_starts_with(symbol, "dlvsym@");
}

static void check_relocation(struct auditor *auditor, const struct layout_section *section,
			     const GElf_Rela *relocation)
{
	if (GELF_R_SYM(relocation->r_info) >= auditor->layout->symbols.count)
		return;
	const struct layout_symbol *symbol =
		&auditor->layout->symbols.items[GELF_R_SYM(relocation->r_info)];
	const struct layout_section *home =
		elf_layout_section(auditor->layout, symbol->entry.st_shndx);
	uint64_t place = relocation->r_offset;
	uint64_t target = symbol->entry.st_value + (uint64_t)relocation->r_addend;
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	bool is_absolute = type == R_X86_64_64 || type == R_X86_64_32 || type == R_X86_64_32S;
	// In .rodata, such distances are the tables of switches.
	bool is_distance = type == R_X86_64_PC32 && !layout_section_is_code(section) &&
			   !text_starts_with(section->name, ".rodata");

	if (strcmp(symbol->name, "_end") == 0 || (home && is_unwinding_section(home))) {
		auditor->audit->depends_on_layout = true;
		doubt(code_audit_function_at(auditor->audit, place),
		      "it depends on the layout of the executable");
	}
	// It also reaches other functions by distances, which BOLT's own output would leave stale.
	if (layout_section_is_code(section) &&
	    (type == R_X86_64_GOTPC64 || type == R_X86_64_PC64)) {
		auditor->audit->depends_on_layout = true;
		doubt(code_audit_function_at(auditor->audit, place),
		      "it works out addresses from its own, as with -mcmodel=large");
	}
	if (looks_up_its_caller(symbol->name))
		doubt(code_audit_function_at(auditor->audit, place),
		      "it calls dlsym, whose answer depends on where it is called from");
	if (home && layout_section_is_code(home) && (is_absolute || is_distance))
		check_held_address(auditor, place, target);
	uint32_t user = is_absolute ? index_map_get(&auditor->switch_tables, target) : NO_INDEX;
	if (user != NO_INDEX && index_map_get(&auditor->switch_words, place) == NO_INDEX)
		doubt(&auditor->audit->functions.items[user], HOLDS_LABELS);
}

/// These are the linker's, kept by --emit-relocs. The loader's are among them.
static void check_relocations(struct auditor *auditor)
{
	VEC_FOREACH(table, &auditor->layout->sections) {
		const struct layout_section *section =
			elf_layout_section(auditor->layout, table->header.sh_info);
		if (table->header.sh_type != SHT_RELA || table->header.sh_flags & SHF_ALLOC ||
		    !section || !(section->header.sh_flags & SHF_ALLOC) ||
		    is_unwinding_section(section) ||
		    strcmp(section->name, PATCH_POINTS_SECTION) == 0)
			continue;
		struct cursor in = table->contents;
		for (GElf_Rela relocation; cursor_copy(&in, sizeof(relocation), &relocation);)
			check_relocation(auditor, section, &relocation);
	}
}

void code_audit_run(const struct elf_layout *layout, uint64_t from_elf_vaddr,
		    uint64_t floor_elf_vaddr, struct code_audit *out)
{
	*out = (struct code_audit){0};
	struct auditor auditor = {
		.layout = layout, .audit = out, .floor_elf_vaddr = floor_elf_vaddr};
	list_functions(&auditor, from_elf_vaddr);
	for (uint32_t index = 0; index < out->functions.count; index++)
		scan_function(&auditor, index);
	VEC_FOREACH(table, &auditor.tables)
		follow_table(&auditor, table);
	check_relocations(&auditor);

	vec_release(&auditor.tables);
	index_map_release(&auditor.switch_words);
	index_map_release(&auditor.switch_tables);
}

void code_audit_release(struct code_audit *audit)
{
	vec_release(&audit->functions);
	vec_release(&audit->operands);
}
