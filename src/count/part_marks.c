#include "count/part_marks.h"

#include "base/file.h"
#include "symbols/annotation_points.h"
#include "symbols/function_table.h"
#include "symbols/go_table.h"
#include "symbols/labels.h"
#include "symbols/machine_code.h"

struct search {
	const struct elf_file *file;
	part_list *parts;
	struct pattern_module module;
	part_mark_list marks;
};

static uint64_t parts_named(struct search *search, const char *symbol, const char *name)
{
	uint64_t parts = 0;
	for (size_t i = 0; i < search->parts->count; i++)
		if (pattern_set_match(&search->parts->items[i].functions, search->module, symbol,
				      name))
			parts |= UINT64_C(1) << i;
	return parts;
}

static void mark_function(struct search *search, uint64_t elf_vaddr, uint64_t parts)
{
	if (parts)
		VEC_PUSH(&search->marks,
			 (struct part_mark){(int64_t)elf_vaddr, parts, PART_MARK_FUNCTION});
}

/// The table knows each function by one symbol, and the user may have written another.
static void add_aliases(struct search *search, const struct function_table *table,
			uint64_t *parts_by_function)
{
	for (size_t i = 0; i < search->parts->count; i++) {
		VEC_FOREACH(pattern, &search->parts->items[i].functions.patterns) {
			uint32_t function = function_table_find(table, pattern->name);
			if (function == NO_INDEX || !pattern_applies_to(pattern, search->module))
				continue;
			parts_by_function[function] |= UINT64_C(1) << i;
			pattern->matched = true;
		}
	}
}

/// The address that an instruction puts in a register, or 0.
static uint64_t address_taken(const struct machine_instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
	    source->mem.base == ZYDIS_REGISTER_RIP)
		return instruction->next_vaddr + (uint64_t)source->mem.disp.value;
	bool is_constant = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
			   source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	return is_constant ? source->imm.value.u : 0;
}

/// A name such as `memcpy` stands for all the variants among which its resolver chooses.
static void mark_variants(struct search *search, const struct label *resolver, uint64_t parts)
{
	bool has_fixed_addresses = elf_file_header(search->file)->e_type == ET_EXEC;
	struct machine_instruction instruction;
	for (uint64_t elf_vaddr = resolver->elf_vaddr;
	     elf_vaddr - resolver->elf_vaddr < resolver->size_bytes &&
	     machine_code_decode(search->file, elf_vaddr, &instruction);
	     elf_vaddr = instruction.next_vaddr) {
		uint64_t variant = address_taken(&instruction);
		GElf_Phdr segment;
		if ((has_fixed_addresses || instruction.decoded.mnemonic == ZYDIS_MNEMONIC_LEA) &&
		    variant && elf_file_code_segment(search->file, variant, &segment))
			mark_function(search, variant, parts);
	}
}

static void search_labels(struct search *search, const struct elf_file *holder)
{
	AUTO(vec_release) label_list labels = {0};
	labels_read(&labels, search->file, holder);
	VEC_FOREACH(label, &labels) {
		AUTO(memory_release) char *name = symbol_demangle(label->symbol, NULL);
		uint64_t parts = parts_named(search, label->symbol, name);
		if (parts && label->is_resolver)
			mark_variants(search, label, parts);
		else
			mark_function(search, label->elf_vaddr, parts);
	}
}

/// `holder` is the module or its debug file.
static void search_symbols(struct search *search, const struct elf_file *holder)
{
	search_labels(search, holder);
	AUTO(function_table_release) struct function_table *table = function_table_new(holder);
	AUTO(memory_release) uint64_t *parts = memory_new(table->functions.count, sizeof(*parts));
	for (size_t i = 0; i < table->functions.count; i++) {
		const struct binary_function *function = &table->functions.items[i];
		AUTO(memory_release) char *name = symbol_demangle(function->symbol, function->unit);
		parts[i] = parts_named(search, function->symbol, name);
	}
	add_aliases(search, table, parts);
	VEC_FOREACH(piece, &table->pieces)
		if (piece->kind != PIECE_COLD)
			mark_function(search, piece->elf_vaddr, parts[piece->function]);
}

static void search_debug_file(struct search *search, const struct elf_file *file,
			      struct debug_search places)
{
	places.path = elf_file_path(file);
	AUTO(elf_file_release) struct elf_file *debug_file = NULL;
	// The report tells of debug files that cannot be used.
	error_free(debug_file_find(file, &places, &debug_file));
	if (!debug_file)
		debug_file = debug_file_embedded(file);
	if (debug_file)
		search_symbols(search, debug_file);
}

static void search_go_table(struct search *search, const struct elf_file *file)
{
	struct go_table table;
	if (!go_table_open(file, &table))
		return;
	struct go_function function;
	for (uint64_t elf_vaddr = table.text_vaddr;
	     go_table_find(&table, elf_vaddr, &function) && function.end > elf_vaddr;
	     elf_vaddr = function.end)
		mark_function(search, function.start,
			      parts_named(search, function.name, function.name));
}

static bool may_have_functions(const struct search *search)
{
	VEC_FOREACH(part, search->parts)
		if (pattern_set_applies_to(&part->functions, search->module))
			return true;
	return false;
}

static int compare_marks(const void *left, const void *right)
{
	return COMPARE(((const struct part_mark *)left)->offset,
		       ((const struct part_mark *)right)->offset);
}

/// Several tables can name one address.
static void sort_and_merge(part_mark_list *marks)
{
	VEC_SORT(marks, compare_marks);
	size_t kept = 0;
	VEC_FOREACH(mark, marks) {
		if (kept > 0 && marks->items[kept - 1].offset == mark->offset)
			marks->items[kept - 1].parts |= mark->parts;
		else
			marks->items[kept++] = *mark;
	}
	marks->count = kept;
}

part_mark_list part_marks_find(const struct elf_file *file, part_list *parts,
			       struct debug_search places)
{
	struct search search = {.file = file,
				.parts = parts,
				.module.base_name = path_base_name(elf_file_path(file))};
	if (may_have_functions(&search)) {
		search_symbols(&search, file);
		search_debug_file(&search, file, places);
		search_go_table(&search, file);
	}
	AUTO(vec_release) annotation_point_list points = annotation_points_find(file);
	VEC_FOREACH(point, &points)
		VEC_PUSH(&search.marks,
			 (struct part_mark){.offset = (int64_t)*point, .kind = PART_MARK_POINT});
	sort_and_merge(&search.marks);
	return search.marks;
}
