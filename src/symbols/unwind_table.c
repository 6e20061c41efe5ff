#include "symbols/unwind_table.h"

#include "symbols/machine_code.h"
#include "symbols/unwinding/cfi_program.h"
#include "symbols/unwinding/derived_rules.h"
#include "symbols/unwinding/frame_size.h"
#include "symbols/unwinding/go_rules.h"
#include "symbols/unwinding/system_code.h"
#include "symbols/unwinding/unwind_rules.h"

/// The cache's keys have room for this much code, which is all that the usual code models allow.
#define MAX_CODE_BYTES (UINT32_MAX / 2)

#define SIZE_UNKNOWN (NO_INDEX - 1)

struct unwind_table {
	struct rule_cache cache;
	/// The address that keys count from.
	uint64_t first_vaddr;
	const struct elf_file *file;
	struct cfi_section eh_frame;
	struct cfi_section debug_frame;
	bool has_read_debug_frame;
	struct go_table go;
	bool has_go;
	/// From a return address to its frame's size, or to SIZE_UNKNOWN.
	struct index_map frame_sizes;
};

struct unwind_table *unwind_table_new(const struct elf_file *file)
{
	struct unwind_table *table = memory_new(1, sizeof(*table));
	table->file = file;
	table->eh_frame = cfi_section_eh_frame(file);
	table->has_go = go_table_open(file, &table->go);
	GElf_Phdr first;
	if (elf_file_segment(file, PT_LOAD, &first))
		table->first_vaddr = first.p_vaddr;
	return table;
}

void unwind_table_free(struct unwind_table *table)
{
	rule_cache_release(&table->cache);
	cfi_section_release(&table->eh_frame);
	cfi_section_release(&table->debug_frame);
	index_map_release(&table->frame_sizes);
	free(table);
}

/// Returns the section that has an entry for an address, or NULL.
static const struct cfi_section *find_entry(struct unwind_table *table, uint64_t elf_vaddr,
					    struct cfi_entry *out)
{
	if (cfi_section_find(&table->eh_frame, elf_vaddr, out))
		return &table->eh_frame;
	if (!table->has_read_debug_frame) {
		table->debug_frame = cfi_section_debug_frame(table->file);
		table->has_read_debug_frame = true;
	}
	return cfi_section_find(&table->debug_frame, elf_vaddr, out) ? &table->debug_frame : NULL;
}

/// Go's table also lists C functions that its linker has taken in, but without frame sizes.
static bool find_go_function(const struct unwind_table *table, uint64_t elf_vaddr,
			     struct go_function *out)
{
	return table->has_go && go_table_find(&table->go, elf_vaddr, out) && out->frame_sizes != 0;
}

static bool find_rules(struct unwind_table *table, struct code_point point, struct frame_rules *out)
{
	const struct elf_file *file = table->file;
	uint64_t elf_vaddr = code_point_address(point);
	struct go_function function;
	if (find_go_function(table, elf_vaddr, &function))
		return go_rules_find(&table->go, &function, point, out);

	struct cfi_entry entry;
	const struct cfi_section *section = find_entry(table, elf_vaddr, &entry);
	if (system_code_rules(file, point, section ? &entry : NULL, out))
		return true;
	if (section)
		return !system_code_is_changing_context(file, point, &entry) &&
		       cfi_program_run(section, &entry, elf_vaddr, out);

	if (system_code_is_after_clone(file, point)) {
		*out = frame_rules_plain(UNWIND_RSP, WORD_BYTES);
		out->traits = FRAME_DERIVED | FRAME_AFTER_CLONE;
		return true;
	}
	return derived_rules_find(file, point, out);
}

const struct packed_rules *unwind_table_rules(struct unwind_table *table, struct code_point point)
{
	static const struct packed_rules none = {.kind = PACKED_NONE};
	uint64_t distance = point.resume_vaddr - table->first_vaddr;
	if (distance >= MAX_CODE_BYTES)
		return &none;
	uint32_t key = 1 + 2 * (uint32_t)distance + point.in_call;
	const struct packed_rules *cached = rule_cache_find(&table->cache, key);
	if (LIKELY(cached))
		return cached;
	struct frame_rules rules;
	return rule_cache_add(&table->cache, key, find_rules(table, point, &rules) ? &rules : NULL);
}

const struct frame_rules *unwind_table_unpack(const struct unwind_table *table,
					      const struct packed_rules *packed)
{
	return &table->cache.unpacked.items[packed->index];
}

bool unwind_table_is_return_address(struct unwind_table *table, uint64_t elf_vaddr)
{
	struct code_point point = {.resume_vaddr = elf_vaddr, .in_call = true};
	return machine_code_follows_call(table->file, elf_vaddr) ||
	       (unwind_table_rules(table, point)->traits & FRAME_PLANTED);
}

bool unwind_table_frame_size(struct unwind_table *table, uint64_t return_vaddr, uint32_t *out_bytes)
{
	uint32_t size = index_map_get(&table->frame_sizes, return_vaddr);
	if (size == NO_INDEX) {
		struct cfi_entry entry;
		if (!find_entry(table, return_vaddr - 1, &entry) ||
		    !frame_size_find(table->file, (struct function_bounds){entry.start, entry.end},
				     return_vaddr, &size))
			size = SIZE_UNKNOWN;
		index_map_put(&table->frame_sizes, return_vaddr, size);
	}
	*out_bytes = size;
	return size != SIZE_UNKNOWN;
}

bool unwind_table_function_start(struct unwind_table *table, uint64_t elf_vaddr, uint64_t *out)
{
	struct go_function function;
	struct cfi_entry entry;
	if (find_go_function(table, elf_vaddr, &function))
		*out = function.start;
	else if (find_entry(table, elf_vaddr, &entry))
		*out = entry.start;
	else
		return false;
	return true;
}

uint64_t unwind_table_entry_end(struct unwind_table *table, uint64_t elf_vaddr)
{
	struct cfi_entry entry;
	return find_entry(table, elf_vaddr, &entry) ? entry.end : elf_vaddr;
}
