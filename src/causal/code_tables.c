#include "causal/code_tables.h"

#include <assert.h>
#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

#include "symbols/machine_code.h"
#include "symbols/unwinding/unwind_rules.h"

enum {
	NEIGHBOURHOOD_BYTES = 1024,
	PLT_ENTRY_BYTES = 16,
	/// Up to here, an entry of the PLT has pushed nothing.
	PLT_PUSHED_OFFSET = 11,
};

void code_tables_release(struct code_tables *tables)
{
	vec_release(&tables->range_lines);
}

static bool is_same_mapping(const struct causal_mapping *shared, const struct code_mapping *own)
{
	return shared->start == own->start && shared->end == own->end &&
	       shared->load_bias == own->load_bias && shared->module == own->module;
}

/// Code that has no file has neither lines nor rules, and a JIT compiler makes much of it.
static bool is_listed(const struct code_mapping *mapping)
{
	return mapping->table != NULL;
}

static bool has_same_mappings(const struct causal_process *process,
			      const struct address_space *space)
{
	uint32_t count = 0;
	VEC_FOREACH(mapping, &space->mappings) {
		if (!is_listed(mapping) || count == CAUSAL_MAX_MAPPINGS)
			continue;
		if (!is_same_mapping(&process->mappings[count++], mapping))
			return false;
	}
	return count == process->mapping_count;
}

static void set_mappings(struct causal_process *process, const struct address_space *space)
{
	if (has_same_mappings(process, space))
		return;
	process->revision++;
	uint32_t count = 0;
	VEC_FOREACH(mapping, &space->mappings)
		if (is_listed(mapping) && count < CAUSAL_MAX_MAPPINGS)
			process->mappings[count++] = (struct causal_mapping){
				mapping->start, mapping->end, mapping->load_bias, mapping->module};
	process->mapping_count = count;
	process->revision++;
}

void code_tables_set_process(struct code_tables *tables, uint32_t process,
			     const struct address_space *space)
{
	bool may_have_lines = false;
	VEC_FOREACH(mapping, &space->mappings) {
		const struct causal_module *module =
			&tables->session->modules[mapping->module % CAUSAL_MAX_MODULES];
		may_have_lines |=
			is_listed(mapping) && (!module->has_ranges || module->range_count > 0);
	}
	set_mappings(&tables->session->processes[process], space);
	tables->session->processes[process].is_out_of_scope = !may_have_lines;
}

static struct error *check_lines(const struct code_tables *tables, const line_range_list *ranges)
{
	bool fits = ranges->count <= CAUSAL_MAX_RANGES - tables->range_lines.count;
	VEC_FOREACH(range, ranges)
		fits &= range->copy.line < CAUSAL_MAX_LINES && range->end <= UINT32_MAX;
	if (fits)
		return NULL;
	return error_hint(error_new("the scope is limited to %d lines in %d pieces, in the first "
				    "4 GB of each module",
				    CAUSAL_MAX_LINES, CAUSAL_MAX_RANGES),
			  "narrow it with --source-scope or --binary-scope");
}

struct error *code_tables_set_lines(struct code_tables *tables, uint32_t module,
				    const line_range_list *ranges)
{
	if (module >= CAUSAL_MAX_MODULES)
		return error_new("experiments are limited to the first %d modules",
				 CAUSAL_MAX_MODULES);
	struct causal_module *shared = &tables->session->modules[module];
	struct error *err = check_lines(tables, ranges);
	if (!err) {
		shared->first_range = (uint32_t)tables->range_lines.count;
		shared->range_count = (uint32_t)ranges->count;
		VEC_FOREACH(range, ranges) {
			tables->session->ranges[tables->range_lines.count] = (struct causal_range){
				(uint32_t)range->start, (uint32_t)range->end, range->copy.line};
			VEC_PUSH(&tables->range_lines, range->copy);
		}
	}
	shared->has_ranges = true;
	return err;
}

/// Understands the two expressions that compilers and linkers commonly write.
static void translate_expression(const struct register_rule *cfa, struct code_point point,
				 struct causal_rule *out)
{
	static const uint8_t plt_start[] = {DW_OP_breg7, WORD_BYTES, DW_OP_breg16, 0, DW_OP_lit15};
	const uint8_t *bytes = cfa->expression;
	if (cfa->expression_bytes == 3 && bytes[0] == DW_OP_breg6 && bytes[2] == DW_OP_deref) {
		out->kind = CAUSAL_RULE_THROUGH_RBP;
		// One byte of LEB128, with its sign in bit 6.
		out->frame_bytes = (int8_t)(bytes[1] << 1) / 2;
	} else if (cfa->expression_bytes > sizeof(plt_start) &&
		   memcmp(bytes, plt_start, sizeof(plt_start)) == 0) {
		bool has_pushed = point.resume_vaddr % PLT_ENTRY_BYTES >= PLT_PUSHED_OFFSET;
		out->kind = CAUSAL_RULE_FROM_RSP;
		out->frame_bytes = has_pushed ? 2 * WORD_BYTES : WORD_BYTES;
	}
}

static void translate_unpacked(const struct frame_rules *rules, struct code_point point,
			       struct causal_rule *out)
{
	const struct register_rule *return_address = &rules->registers[UNWIND_RIP];
	if (return_address->kind != RULE_AT_OFFSET || return_address->offset != -WORD_BYTES)
		return;
	const struct register_rule *cfa = &rules->cfa;
	if (cfa->kind == RULE_IS_EXPRESSION) {
		translate_expression(cfa, point, out);
	} else if (cfa->base == UNWIND_RSP || cfa->base == UNWIND_RBP) {
		out->kind = cfa->base == UNWIND_RSP ? CAUSAL_RULE_FROM_RSP : CAUSAL_RULE_FROM_RBP;
		out->frame_bytes = (int32_t)cfa->offset;
	}

	const struct register_rule *rbp = &rules->registers[UNWIND_RBP];
	int64_t slot = -rbp->offset / WORD_BYTES;
	if (rbp->kind == RULE_DEFAULT)
		out->rbp_slot = CAUSAL_REGISTER_SAME;
	else if (rbp->kind == RULE_AT_OFFSET && slot > 0 && slot < CAUSAL_REGISTER_LOST)
		out->rbp_slot = (uint8_t)slot;
	else
		out->rbp_slot = out->kind == CAUSAL_RULE_THROUGH_RBP ? 1 : CAUSAL_REGISTER_LOST;
}

static bool follows_pause(const struct elf_file *file, uint64_t elf_vaddr)
{
	static const uint8_t pause[] = {0xf3, 0x90};
	return machine_code_matches(file, elf_vaddr - sizeof(pause), pause, sizeof(pause));
}

static void translate(const struct module_entry *module, struct code_point point,
		      struct causal_rule *out)
{
	enum {
		PACKED_RBP = 1
	};
	static_assert((int)PACKED_SLOT_SAME == CAUSAL_REGISTER_SAME &&
			      (int)PACKED_SLOT_LOST == CAUSAL_REGISTER_LOST,
		      "slots are copied");
	const struct packed_rules *packed = unwind_table_rules(module->table, point);
	out->is_spinning =
		!point.in_call && follows_pause(module->module->file, point.resume_vaddr);
	if (packed->kind == PACKED_ROOT || (packed->traits & FRAME_MAY_SWITCH_STACKS)) {
		out->kind = CAUSAL_RULE_ROOT;
	} else if (packed->traits & (FRAME_NEEDS_FRAME_POINTER | FRAME_AFTER_CLONE)) {
		out->kind = CAUSAL_RULE_NONE;
	} else if (packed->kind == PACKED_ELSEWHERE) {
		translate_unpacked(unwind_table_unpack(module->table, packed), point, out);
	} else if (packed->kind != PACKED_NONE) {
		out->kind = packed->kind == PACKED_FROM_RSP ? CAUSAL_RULE_FROM_RSP
							    : CAUSAL_RULE_FROM_RBP;
		out->frame_bytes = packed->cfa_offset;
		out->rbp_slot = packed->slots[PACKED_RBP];
	}
}

/// Returns false if the key has a rule already, or no place for one.
static bool add_rule(struct code_tables *tables, const struct module_set *modules, uint32_t module,
		     struct code_point point)
{
	uint64_t key = causal_rule_key(module, point.resume_vaddr, point.in_call);
	uint32_t hash = causal_key_hash(key);
	for (uint32_t probe = 0; probe < CAUSAL_RULE_PROBES; probe++) {
		struct causal_rule *rule =
			&tables->session->rules[(hash + probe) % CAUSAL_RULE_SLOTS];
		if (rule->key == key)
			return false;
		if (rule->key == 0) {
			translate(&modules->entries.items[module], point, rule);
			rule->key = key;
			tables->rule_count++;
			return true;
		}
	}
	return false;
}

/// A thread that was at one address will soon be at those around it.
static void add_function(struct code_tables *tables, const struct module_set *modules,
			 uint32_t module, struct code_point point)
{
	uint64_t elf_vaddr = code_point_address(point);
	const struct module_entry *entry = &modules->entries.items[module];
	uint64_t start;
	if (!unwind_table_function_start(entry->table, elf_vaddr, &start))
		return;
	// Decoding from the middle of an instruction soon falls into step.
	uint64_t address = elf_vaddr - MIN(elf_vaddr - start, NEIGHBOURHOOD_BYTES);
	uint64_t its_start;
	struct machine_instruction instruction;
	while (address < elf_vaddr + NEIGHBOURHOOD_BYTES &&
	       unwind_table_function_start(entry->table, address, &its_start) &&
	       its_start == start &&
	       machine_code_decode(entry->module->file, address, &instruction)) {
		if (!point.in_call)
			add_rule(tables, modules, module, (struct code_point){address, false});
		address = instruction.next_vaddr;
		if (instruction.flow == FLOW_CALL)
			add_rule(tables, modules, module, (struct code_point){address, true});
	}
}

static bool answer(struct code_tables *tables, const struct module_set *modules, uint64_t key)
{
	uint32_t module = (uint32_t)(key >> CAUSAL_KEY_MODULE_SHIFT) - 1;
	struct code_point point = {
		.resume_vaddr = key % (UINT64_C(1) << CAUSAL_KEY_MODULE_SHIFT) >> 1,
		.in_call = key & 1,
	};
	if (module >= modules->entries.count || !modules->entries.items[module].table ||
	    !add_rule(tables, modules, module, point))
		return false;
	if (tables->rule_count < CAUSAL_RULE_SLOTS / 2)
		add_function(tables, modules, module, point);
	return true;
}

bool code_tables_answer(struct code_tables *tables, const struct module_set *modules)
{
	bool has_answered = false;
	for (size_t i = 0; i < CAUSAL_REQUEST_SLOTS; i++) {
		_Atomic uint64_t *request = &tables->session->requests[i];
		if (atomic_load_explicit(request, memory_order_relaxed) != 0)
			has_answered |= answer(tables, modules, atomic_exchange(request, 0));
	}
	return has_answered;
}
