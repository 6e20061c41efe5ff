#include "accel/live/loaded_modules.h"

#include <libelf.h>
#include <string.h>
#include <sys/param.h>

#include "accel/image.h"
#include "profile/module_path.h"
#include "target/live_code.h"

enum {
	/// A module's code follows its header within so many mappings.
	MOST_REGIONS_TO_CODE = 4,
	MOST_DYNAMIC_ENTRIES = 256,
	LONGEST_HASH_CHAIN = 4096,
	LONGEST_NAME_BYTES = 64,
	/// Tables of pointers come first in a segment, and large arrays last.
	MOST_SCANNED_FILE_BYTES = 32 << 20,
	MOST_SCANNED_ZEROED_BYTES = 1 << 20,
	SCANNED_WORDS = 32 * 1024,
};

bool loaded_module_read(int memory, uint64_t runtime_addr, struct loaded_module *out)
{
	Elf64_Ehdr header;
	if (!live_code_read(memory, runtime_addr, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > LOADED_MOST_HEADERS ||
	    !live_code_read(memory, runtime_addr + header.e_phoff, out->headers,
			    header.e_phnum * sizeof(Elf64_Phdr)))
		return false;
	out->header_count = header.e_phnum;
	for (size_t i = 0; i < out->header_count; i++) {
		if (out->headers[i].p_type == PT_LOAD) {
			out->load_bias =
				runtime_addr - (out->headers[i].p_vaddr - out->headers[i].p_offset);
			return true;
		}
	}
	return false;
}

static bool starts_module(const struct memory_map *map, size_t index)
{
	const struct memory_region *first = &map->regions.items[index];
	if (first->file_offset != 0 || !first->inode)
		return false;
	for (size_t i = index; i < MIN(index + MOST_REGIONS_TO_CODE, map->regions.count); i++)
		if (map->regions.items[i].inode == first->inode &&
		    map->regions.items[i].is_executable)
			return true;
	return false;
}

/// A program may also map a library as plain data.
static bool is_laid_out(const struct memory_map *map, const struct loaded_module *module,
			uint64_t inode)
{
	for (size_t i = 0; i < module->header_count; i++) {
		const Elf64_Phdr *segment = &module->headers[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		// Code may have been moved to huge pages.
		const struct memory_region *region =
			memory_map_find(map, module->load_bias + segment->p_vaddr);
		return region && region->is_executable &&
		       (region->inode == inode || !region->inode);
	}
	return false;
}

bool loaded_modules_read(struct loaded_modules *loaded, pid_t tid)
{
	loaded->modules.count = 0;
	if (!memory_map_read(tid, &loaded->map))
		return false;
	for (size_t i = 0; i < loaded->map.regions.count; i++) {
		const struct memory_region *region = &loaded->map.regions.items[i];
		struct loaded_module module = {.path = region->path};
		if (starts_module(&loaded->map, i) &&
		    loaded_module_read(loaded->memory, region->start, &module) &&
		    is_laid_out(&loaded->map, &module, region->inode))
			VEC_PUSH(&loaded->modules, module);
	}
	return true;
}

void loaded_modules_release(struct loaded_modules *loaded)
{
	memory_map_release(&loaded->map);
	vec_release(&loaded->modules);
}

bool loaded_module_is_system(const struct loaded_module *module)
{
	return module_path_is_c_library(module->path);
}

bool loaded_module_holds(const struct loaded_module *module, uint64_t runtime_addr)
{
	for (size_t i = 0; i < module->header_count; i++) {
		const Elf64_Phdr *segment = &module->headers[i];
		if (segment->p_type == PT_LOAD &&
		    runtime_addr - module->load_bias - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

uint64_t loaded_module_dynamic_address(int memory, const struct loaded_module *module, int64_t tag)
{
	Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
	size_t count = 0;
	for (size_t i = 0; i < module->header_count; i++) {
		const Elf64_Phdr *segment = &module->headers[i];
		size_t size = MIN(segment->p_memsz, sizeof(entries));
		if (segment->p_type == PT_DYNAMIC &&
		    live_code_read(memory, module->load_bias + segment->p_vaddr, entries, size))
			count = size / sizeof(*entries);
	}
	for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
		// glibc relocates these entries, and musl does not.
		uint64_t value = entries[i].d_un.d_ptr;
		if (entries[i].d_tag == tag)
			return value && value < module->load_bias ? value + module->load_bias
								  : value;
	}
	return 0;
}

static bool is_function_named(int memory, uint64_t symbol_addr, uint64_t strings_addr,
			      const char *name)
{
	Elf64_Sym symbol;
	char found[LONGEST_NAME_BYTES];
	size_t size = MIN(strlen(name) + 1, sizeof(found));
	return live_code_read(memory, symbol_addr, &symbol, sizeof(symbol)) &&
	       ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
	       live_code_read(memory, strings_addr + symbol.st_name, found, size) &&
	       memcmp(found, name, size) == 0;
}

uint64_t loaded_module_find_symbol(int memory, const struct loaded_module *module, const char *name)
{
	uint64_t table = loaded_module_dynamic_address(memory, module, DT_GNU_HASH);
	uint64_t symbols = loaded_module_dynamic_address(memory, module, DT_SYMTAB);
	uint64_t strings = loaded_module_dynamic_address(memory, module, DT_STRTAB);
	struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	} sizes;
	if (!table || !live_code_read(memory, table, &sizes, sizeof(sizes)) || !sizes.bucket_count)
		return 0;

	uint64_t buckets = table + sizeof(sizes) + sizeof(uint64_t) * sizes.filter_words;
	uint64_t chains = buckets + sizeof(uint32_t) * sizes.bucket_count;
	uint64_t bucket = (uint32_t)elf_gnu_hash(name) % sizes.bucket_count;
	uint32_t index;
	if (!live_code_read(memory, buckets + sizeof(index) * bucket, &index, sizeof(index)) ||
	    index < sizes.first_symbol)
		return 0;
	// The lowest bit of a link ends the chain.
	uint32_t link = 0;
	for (unsigned step = 0; step < LONGEST_HASH_CHAIN && !(link & 1); step++, index++) {
		uint64_t symbol = symbols + sizeof(Elf64_Sym) * index;
		if (is_function_named(memory, symbol, strings, name))
			return symbol + offsetof(Elf64_Sym, st_value);
		if (!live_code_read(memory, chains + sizeof(link) * (index - sizes.first_symbol),
				    &link, sizeof(link)))
			break;
	}
	return 0;
}

void loaded_module_find_words(int memory, const struct loaded_module *module,
			      const uint64_t *values, size_t value_count, address_list *out)
{
	AUTO(memory_release) uint64_t *words = memory_resize(NULL, SCANNED_WORDS, sizeof(*words));
	for (size_t i = 0; i < module->header_count; i++) {
		const Elf64_Phdr *segment = &module->headers[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		uint64_t size =
			MIN(segment->p_memsz, MIN(segment->p_filesz, MOST_SCANNED_FILE_BYTES) +
						      MOST_SCANNED_ZEROED_BYTES);
		uint64_t start = (module->load_bias + segment->p_vaddr) & -sizeof(*words);
		for (uint64_t left = size / sizeof(*words), count; left > 0; left -= count) {
			count = MIN(left, SCANNED_WORDS);
			if (!live_code_read(memory, start, words, count * sizeof(*words)))
				break;
			for (size_t k = 0; k < count; k++, start += sizeof(*words))
				for (size_t v = 0; v < value_count; v++)
					if (values[v] && words[k] == values[v])
						VEC_PUSH(out, start);
		}
	}
}

static uint64_t room_in(const struct loaded_module *module, size_t size_bytes)
{
	for (size_t i = 0; i < module->header_count; i++) {
		const Elf64_Phdr *segment = &module->headers[i];
		uint64_t end = module->load_bias + segment->p_vaddr + segment->p_memsz;
		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X &&
		    (-end & (IMAGE_PAGE_BYTES - 1)) >= size_bytes)
			return end;
	}
	return 0;
}

uint64_t loaded_modules_find_room(const struct loaded_modules *loaded, size_t size_bytes)
{
	VEC_FOREACH(module, &loaded->modules) {
		uint64_t room = loaded_module_is_system(module) ? room_in(module, size_bytes) : 0;
		if (room)
			return room;
	}
	// The vDSO is a whole file, but seldom fills its last page.
	VEC_FOREACH(region, &loaded->map.regions) {
		Elf64_Ehdr header;
		if (strcmp(region->path, VDSO_PATH) == 0 &&
		    live_code_read(loaded->memory, region->start, &header, sizeof(header))) {
			uint64_t end = region->start + header.e_shoff +
				       header.e_shnum * sizeof(Elf64_Shdr);
			return end + size_bytes <= region->end ? end : 0;
		}
	}
	return 0;
}
