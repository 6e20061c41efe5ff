#include "loader.h"

#include "engine.h"
#include "kernel.h"
#include "launch.h"
#include "layout.h"
#include "mappings.h"
#include "memory_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

/// Beside the engine.
#define OWN_VDSO "hotseat-vdso.so"

enum {
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS
};

static int protection_of(const Elf64_Phdr *segment)
{
	return (segment->p_flags & PF_R ? PROT_READ : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	       (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static long map_segment(int fd, const Elf64_Phdr *segment, uint64_t bias)
{
	static const char zeros[PAGE_BYTES];
	int protection = protection_of(segment);
	uint64_t start = bias + segment->p_vaddr;
	uint64_t file_end = start + segment->p_filesz;
	uint64_t end = page_ceiling(start + segment->p_memsz);
	uint64_t mapped = page_floor(start);
	if (segment->p_filesz > 0) {
		long result =
			memory_map(mapped, file_end - mapped, protection, MAP_PRIVATE | MAP_FIXED,
				   fd, segment->p_offset - (start - mapped));
		if (result < 0)
			return result;
		mapped = page_ceiling(file_end);
		if (segment->p_memsz > segment->p_filesz && (protection & PROT_WRITE) &&
		    !guest_write(file_end, zeros, mapped - file_end))
			return -ENOEXEC;
	}
	if (mapped == end)
		return 0;
	return memory_map(mapped, end - mapped, protection, ANONYMOUS | MAP_FIXED, -1, 0);
}

static uint64_t alignment_of(const struct elf_program *file)
{
	uint64_t alignment = PAGE_BYTES;
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		uint64_t wanted = file->segments[i].p_align;
		if (file->segments[i].p_type == PT_LOAD && wanted > alignment &&
		    __builtin_popcountll(wanted) == 1)
			alignment = wanted;
	}
	return alignment;
}

static uint64_t span_bytes(const struct elf_program *file)
{
	return file->end_vaddr - file->start_vaddr;
}

/// Maps the file at `place`, if it can be relocated, and returns its bias or a negative errno.
static long map_file(const struct elf_program *file, uint64_t place)
{
	uint64_t size = span_bytes(file);
	place = file->header.e_type == ET_EXEC ? file->start_vaddr : place & -alignment_of(file);
	// Only to see that the span is free: the holes between segments stay unmapped.
	long result = memory_map(place, size, PROT_NONE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (result == -EEXIST && file->header.e_type == ET_DYN)
		result = memory_map(0, size, PROT_NONE, ANONYMOUS, -1, 0);
	if (result < 0)
		return result;
	uint64_t bias = result - file->start_vaddr;
	memory_unmap(result, size);
	for (size_t i = 0; i < file->header.e_phnum && result >= 0; i++)
		if (file->segments[i].p_type == PT_LOAD)
			result = map_segment(file->fd, &file->segments[i], bias);
	return result < 0 ? result : (long)bias;
}

static uint64_t headers_vaddr(const struct elf_program *file)
{
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		uint64_t offset = file->header.e_phoff - segment->p_offset;
		if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
			return segment->p_vaddr + offset;
	}
	return 0;
}

/// Returns its address, or 0.
static uint64_t map_own_vdso(void)
{
	const char *engine = launch_engine_path();
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%.*s/" OWN_VDSO, (int)(strrchr(engine, '/') - engine),
		 engine);
	int fd = (int)KERNEL_CALL(SYS_open, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	static struct elf_program file;
	long bias = elf_program_read(fd, &file)
			    ? map_file(&file, LAYOUT_MAPPINGS_TOP - span_bytes(&file))
			    : -ENOEXEC;
	KERNEL_CALL(SYS_close, fd);
	return bias < 0 ? 0 : bias;
}

/// Lets the program use the engine's. Returns its address, or 0.
static uint64_t share_kernels_vdso(void)
{
	uint64_t start = getauxval(AT_SYSINFO_EHDR);
	if (!start)
		return 0;
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
	uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
	mappings_add((struct mapping){.start = start,
				      .end = start + page_ceiling(size),
				      .path = "[vdso]",
				      .protection = PROT_READ | PROT_EXEC});
	return start;
}

static void place_heap_and_mappings(const struct program *program, uint64_t image_end)
{
	if (program->interpreter.fd < 0) {
		// In the loader's place, a heap would have no room to grow.
		bool is_moved = program->executable.header.e_type == ET_DYN;
		memory_set_first_break(is_moved ? LAYOUT_EXECUTABLE : image_end);
		return;
	}
	uint64_t loader_end = LAYOUT_LOADER + span_bytes(&program->interpreter);
	memory_set_first_break(image_end + (loader_end - image_end) % LAYOUT_PERIOD_BYTES);
	mappings_set_floor(loader_end + LAYOUT_LOADER_GAP_BYTES);
}

long loader_load(const struct program *program, bool has_kernels_vdso, struct loaded_program *out)
{
	const struct elf_program *executable = &program->executable;
	bool is_dynamic = program->interpreter.fd >= 0;
	long bias = map_file(executable, is_dynamic ? LAYOUT_EXECUTABLE : LAYOUT_LOADER);
	if (bias < 0)
		return bias;
	const Elf64_Phdr *stack = elf_program_segment(executable, PT_GNU_STACK);
	*out = (struct loaded_program){
		.start = bias + executable->header.e_entry,
		.entry = bias + executable->header.e_entry,
		.headers = bias + headers_vaddr(executable),
		.header_count = executable->header.e_phnum,
		.image_start = bias + executable->start_vaddr,
		.image_end = bias + executable->end_vaddr,
		.executable_stack = stack && (stack->p_flags & PF_X),
	};
	if (is_dynamic) {
		long interpreter_bias = map_file(&program->interpreter, LAYOUT_LOADER);
		if (interpreter_bias < 0)
			return interpreter_bias;
		out->interpreter_base = interpreter_bias;
		out->start = interpreter_bias + program->interpreter.header.e_entry;
	}
	place_heap_and_mappings(program, out->image_end);
	uint64_t kernels_vdso = share_kernels_vdso();
	uint64_t own_vdso = kernels_vdso && !has_kernels_vdso ? map_own_vdso() : 0;
	out->vdso = own_vdso ? own_vdso : kernels_vdso;
	return 0;
}
