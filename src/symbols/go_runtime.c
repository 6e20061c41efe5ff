#include "symbols/go_runtime.h"

#include "base/index_map.h"
#include "symbols/go_table.h"
#include "symbols/machine_code.h"

/// From the runtime's runtime2.go.
enum {
	STATUS_WAITING = 4,
	STATUS_BEING_SCANNED = 0x1000,
};

static bool find_function(const struct go_table *table, const char *name, struct go_function *out)
{
	for (uint64_t position = 0; position < table->function_count; position++)
		if (go_table_function(table, position, out) && strcmp(out->name, name) == 0)
			return true;
	return false;
}

/// allgadd appends to the list, which is the one slice that it touches: three words in a row.
static bool find_list(const struct go_table *table, uint64_t *out)
{
	struct go_function function;
	if (!find_function(table, "runtime.allgadd", &function))
		return false;
	AUTO(index_map_release) struct index_map moved = {0};
	struct machine_instruction instruction;
	for (uint64_t elf_vaddr = function.start;
	     elf_vaddr < function.end && machine_code_decode(table->file, elf_vaddr, &instruction);
	     elf_vaddr = instruction.next_vaddr) {
		const ZydisDecodedOperand *operand = machine_memory_operand(&instruction);
		if (instruction.decoded.mnemonic != ZYDIS_MNEMONIC_MOV || !operand ||
		    operand->mem.base != ZYDIS_REGISTER_RIP)
			continue;
		uint64_t word = instruction.next_vaddr + (uint64_t)operand->mem.disp.value;
		index_map_put(&moved, word, 0);
		for (size_t before = 0; before < 3; before++) {
			*out = word - before * sizeof(word);
			if (index_map_get(&moved, *out) != NO_INDEX &&
			    index_map_get(&moved, *out + sizeof(word)) != NO_INDEX &&
			    index_map_get(&moved, *out + 2 * sizeof(word)) != NO_INDEX)
				return true;
		}
	}
	return false;
}

/// casgstatus changes the status by its first compare-and-swap.
static bool find_status_offset(const struct go_table *table, uint32_t *out)
{
	struct go_function function;
	if (!find_function(table, "runtime.casgstatus", &function))
		return false;
	struct machine_instruction instruction;
	for (uint64_t elf_vaddr = function.start;
	     elf_vaddr < function.end && machine_code_decode(table->file, elf_vaddr, &instruction);
	     elf_vaddr = instruction.next_vaddr) {
		const ZydisDecodedOperand *operand = machine_memory_operand(&instruction);
		if (instruction.decoded.mnemonic != ZYDIS_MNEMONIC_CMPXCHG || !operand)
			continue;
		int64_t offset = operand->mem.disp.value;
		*out = (uint32_t)offset;
		return offset >= (int64_t)sizeof(struct goroutine_head) &&
		       offset <= GOROUTINE_MOST_STATUS_OFFSET;
	}
	return false;
}

bool go_runtime_find(const struct elf_file *file, struct go_runtime *out)
{
	struct go_table table;
	return go_table_open(file, &table) && find_list(&table, &out->list_vaddr) &&
	       find_status_offset(&table, &out->status_offset);
}

bool goroutine_is_parked(uint32_t status)
{
	return (status & ~(uint32_t)STATUS_BEING_SCANNED) == STATUS_WAITING;
}
