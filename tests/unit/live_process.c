#include "live_process.h"

#include <sys/uio.h>

#include "base/file.h"
#include "base/text.h"
#include "support.h"

enum {
	PAGE_BYTES = 4096,
	RED_ZONE_BYTES = 128,
};

struct stack_reader {
	const struct live_process *process;
	uint64_t rsp;
	uint8_t bytes[PAGE_BYTES];
};

static bool read_memory(const struct live_process *process, uint64_t runtime_addr, void *out,
			size_t size)
{
	struct iovec local = {out, size};
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
	struct iovec remote = {(void *)runtime_addr, size};
	return process_vm_readv(process->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

uint64_t live_process_word(const struct live_process *process, uint64_t runtime_addr)
{
	uint64_t word = 0;
	assert_true(read_memory(process, runtime_addr, &word, sizeof(word)));
	return word;
}

/// Adds the mapping that a line of /proc/PID/maps describes, if it is new code.
static void add_mapping(struct live_process *process, char *line)
{
	struct code_mapping mapping = {.module = (uint32_t)process->modules.count};
	char *rest;
	mapping.start = strtoull(line, &rest, 16);
	mapping.end = strtoull(rest + 1, &rest, 16);
	if (!text_starts_with(rest, " r-xp") || address_space_find(&process->space, mapping.start))
		return;
	uint64_t file_offset = strtoull(rest + strlen(" r-xp"), &rest, 16);

	struct live_module module;
	if (text_ends_with(rest, "[vdso]")) {
		size_t size = mapping.end - mapping.start;
		AUTO(memory_release) void *image = memory_new(size, 1);
		assert_true(read_memory(process, mapping.start, image, size));
		assert_ok(elf_file_open_memory(image, size, "[vdso]", &module.file));
	} else {
		assert_ok(elf_file_open(strchr(rest, '/'), &module.file));
	}
	assert_true(
		elf_file_load_bias(module.file, mapping.start, file_offset, &mapping.load_bias));
	module.load_bias = mapping.load_bias;
	module.table = mapping.table = unwind_table_new(module.file);
	VEC_PUSH(&process->modules, module);
	address_space_map(&process->space, mapping);
}

const struct live_module *live_process_module(struct live_process *process, uint64_t runtime_addr)
{
	if (!address_space_find(&process->space, runtime_addr)) {
		AUTO(memory_release) char *path = string_format("/proc/%d/maps", process->pid);
		AUTO(string_list_release) string_list lines = {0};
		assert_ok(file_read_lines(path, &lines));
		VEC_FOREACH(line, &lines)
			add_mapping(process, *line);
	}
	const struct code_mapping *mapping = address_space_find(&process->space, runtime_addr);
	assert_non_null(mapping);
	return mapping ? &process->modules.items[mapping->module] : NULL;
}

static bool fetch_to_page_end(struct stack_memory *memory, uint64_t runtime_addr)
{
	struct stack_reader *reader = memory->context;
	size_t size = PAGE_BYTES - runtime_addr % PAGE_BYTES;
	if (reader->rsp - runtime_addr - 1 < RED_ZONE_BYTES ||
	    !read_memory(reader->process, runtime_addr, reader->bytes, size))
		return false;
	memory->start = runtime_addr;
	memory->bytes = reader->bytes;
	memory->size = size;
	return true;
}

struct unwind_result live_process_unwind(const struct live_process *process,
					 const struct user_regs_struct *registers, uint32_t known,
					 code_location_list *frames)
{
	struct unwind_registers values = {.values = {registers->rax, registers->rdx, registers->rcx,
						     registers->rbx, registers->rsi, registers->rdi,
						     registers->rbp, registers->rsp, registers->r8,
						     registers->r9, registers->r10, registers->r11,
						     registers->r12, registers->r13, registers->r14,
						     registers->r15, registers->rip},
					  .known = known};
	for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++)
		if (!(known >> number & 1))
			values.values[number] = 0;
	struct stack_reader reader = {.process = process, .rsp = registers->rsp};
	struct stack_memory memory = {.fetch = fetch_to_page_end, .context = &reader};
	return unwind(&process->space, &values, &memory, frames);
}

void live_process_release(struct live_process *process)
{
	VEC_FOREACH(module, &process->modules) {
		unwind_table_free(module->table);
		elf_file_close(module->file);
	}
	vec_release(&process->modules);
	address_space_release(&process->space);
}
