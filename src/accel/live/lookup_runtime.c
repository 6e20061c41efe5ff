#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "accel/live/directory.h"
#include "base/file.h"
#include "base/process.h"
#include "symbols/symbol_walk.h"

static struct error *copy_runtime(const char *path)
{
	AUTO(memory_release) char *installed = NULL;
	AUTO(buffer_release) struct buffer wanted = {0};
	AUTO(buffer_release) struct buffer present = {0};
	struct error *err = process_private_file(ACCEL_RUNTIME_FILE, &installed);
	if (!err)
		err = file_read(installed, &wanted);
	if (err)
		return err;
	error_free(file_read(path, &present));
	if (present.size == wanted.size && memcmp(present.bytes, wanted.bytes, wanted.size) == 0)
		return NULL;
	return file_replace(path, wanted.bytes, wanted.size);
}

static void read_segments(struct lookup_runtime *runtime)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf_file_handle(runtime->file), i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		uint64_t lead_bytes = header.p_vaddr % IMAGE_PAGE_BYTES;
		struct image_segment segment = {
			.elf_vaddr = header.p_vaddr - lead_bytes,
			.file_offset = header.p_offset - lead_bytes,
			.size_bytes = roundup(lead_bytes + header.p_memsz, IMAGE_PAGE_BYTES),
			.protection = PROT_READ | (header.p_flags & PF_X ? PROT_EXEC : 0),
		};
		runtime->size_bytes = segment.elf_vaddr + segment.size_bytes;
		if (!(header.p_flags & PF_W))
			VEC_PUSH(&runtime->segments, segment);
	}
}

static void read_symbols(struct lookup_runtime *runtime)
{
	struct symbol_walk walk = symbol_walk_begin(runtime->file, SHT_DYNSYM);
	GElf_Sym symbol;
	for (const char *name; (name = symbol_walk_next(&walk, &symbol));) {
		if (strcmp(name, ACCEL_DIRECTORY_SYMBOL) == 0)
			runtime->directory_elf_vaddr = symbol.st_value;
		else if (strcmp(name, ACCEL_FIND_OBJECT_SYMBOL) == 0)
			runtime->lookup_elf_vaddrs[ACCEL_FIND_OBJECT] = symbol.st_value;
		else if (strcmp(name, ACCEL_ITERATE_HEADERS_SYMBOL) == 0)
			runtime->lookup_elf_vaddrs[ACCEL_ITERATE_HEADERS] = symbol.st_value;
	}
}

struct error *lookup_runtime_open(const char *folder, struct lookup_runtime *out)
{
	out->path = string_format("%s/" ACCEL_RUNTIME_FILE, folder);
	struct error *err = copy_runtime(out->path);
	if (!err)
		err = elf_file_open(out->path, &out->file);
	if (err)
		return err;
	read_segments(out);
	read_symbols(out);
	uint64_t relocation_bytes = 0;
	if (!out->directory_elf_vaddr || !out->lookup_elf_vaddrs[ACCEL_FIND_OBJECT] ||
	    !out->lookup_elf_vaddrs[ACCEL_ITERATE_HEADERS] ||
	    elf_file_dynamic_value(out->file, DT_PLTRELSZ, &relocation_bytes) ||
	    (elf_file_dynamic_value(out->file, DT_RELASZ, &relocation_bytes) && relocation_bytes))
		return error_hint(error_new(ACCEL_RUNTIME_FILE " cannot be mapped as it is"),
				  "build hotseat again, without flags that instrument its code");
	return NULL;
}

struct error *listing_describe(const struct elf_file *file, uint64_t load_bias,
			       struct accel_listing *out)
{
	const char *path = elf_file_path(file);
	*out = (struct accel_listing){.link.load_bias = load_bias, .start = UINT64_MAX};
	if ((size_t)snprintf(out->path, sizeof(out->path), "%s", path) >= sizeof(out->path))
		return error_new("the path %s has over %d bytes", path, ACCEL_PATH_BYTES - 1);

	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf_file_handle(file), i, &header); i++) {
		uint64_t start = load_bias + header.p_vaddr;
		if (header.p_type == PT_DYNAMIC)
			out->link.dynamic = start;
		if (header.p_type == PT_GNU_EH_FRAME) {
			out->eh_frame_header = start;
		} else if (header.p_type == PT_LOAD) {
			out->start = MIN(out->start, start);
			out->end = MAX(out->end, start + header.p_memsz);
		} else {
			continue;
		}
		if (out->header_count == ACCEL_MOST_HEADERS)
			return error_new("%s has too many segments", path);
		out->headers[out->header_count++] = header;
	}
	return out->eh_frame_header ? NULL : error_new("%s has no unwinding tables", path);
}
