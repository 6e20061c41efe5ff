#include "symbols/nameless_code.h"

#include <sys/param.h>

#include "symbols/labels.h"
#include "symbols/unwind_table.h"

/// The step through bytes that belong to nothing, which is the usual alignment of functions.
enum {
	STEP_BYTES = 16
};

size_t nameless_code_count(const struct elf_file *file, const struct function_table *table)
{
	GElf_Shdr text;
	struct cursor code;
	if (!elf_file_find_section(file, ".text", &text) ||
	    !elf_file_code(file, text.sh_addr, &code))
		return 0;

	size_t count = 0;
	AUTO(vec_release) label_list labels = {0};
	labels_read(&labels, file, file);
	uint64_t nameless_bytes = 0;
	AUTO(unwind_table_release) struct unwind_table *rules = unwind_table_new(file);
	uint64_t size_bytes = MIN(text.sh_size, cursor_left(&code));
	for (uint64_t address = text.sh_addr; address - text.sh_addr < size_bytes;) {
		const struct code_piece *piece = function_table_piece_at(table, address);
		uint64_t next = piece ? piece->elf_vaddr + piece->size_bytes
				      : unwind_table_entry_end(rules, address);
		uint64_t start;
		if (next <= address) {
			next = (address / STEP_BYTES + 1) * STEP_BYTES;
		} else if (!piece && unwind_table_function_start(rules, address, &start) &&
			   !function_table_piece_at(table, start) &&
			   !labels_find(&labels, file, rules, start)) {
			count++;
			nameless_bytes += next - start;
		}
		address = next;
	}
	return nameless_bytes >= size_bytes / 100 ? count : 0;
}
