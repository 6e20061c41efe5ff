#include "dynamic_symbols.h"

#include <errno.h>
#include <unistd.h>

#include "kernel.h"

/// The words that a DT_GNU_HASH table starts with. A Bloom filter, buckets and chains follow.
enum {
	GNU_BUCKET_COUNT,
	GNU_FIRST_SYMBOL,
	GNU_FILTER_WORDS,
	GNU_FILTER_SHIFT,
	GNU_HEADER_WORDS,
};

enum {
	SYSV_SYMBOL_COUNT = 1
};

const char *name_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

bool name_equals(const char *name, const char *other)
{
	const char *rest = name_after(name, other);
	return rest && !*rest;
}

bool address_is_readable(const void *address)
{
	return KERNEL_CALL(SYS_access, address, F_OK) != -EFAULT;
}

/// Returns 0 if there is no such entry.
static uintptr_t dynamic_value(const struct link_map *module, int64_t tag)
{
	for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/// The loader has added the load bias already, unless the dynamic section is read-only.
static void *dynamic_pointer(const struct link_map *module, int64_t tag)
{
	uintptr_t value = dynamic_value(module, tag);
	return (void *)(value && value < module->l_addr ? value + module->l_addr : value);
}

bool dynamic_symbols_open(const struct link_map *module, struct dynamic_symbols *out)
{
	out->module = module;
	out->symbols = dynamic_pointer(module, DT_SYMTAB);
	out->names = dynamic_pointer(module, DT_STRTAB);
	out->gnu_hash = dynamic_pointer(module, DT_GNU_HASH);
	out->sysv_hash = out->gnu_hash ? NULL : dynamic_pointer(module, DT_HASH);
	if (!module->l_name[0] || !out->symbols || !out->names)
		return false;
	out->soname = out->names + dynamic_value(module, DT_SONAME);
	return out->gnu_hash ? out->gnu_hash[GNU_BUCKET_COUNT] > 0 : out->sysv_hash != NULL;
}

static const uint32_t *gnu_buckets(const uint32_t *hash)
{
	return hash + GNU_HEADER_WORDS +
	       hash[GNU_FILTER_WORDS] * sizeof(ElfW(Addr)) / sizeof(*hash);
}

static bool ends_gnu_chain(const uint32_t *hash, size_t index)
{
	return gnu_buckets(hash)[hash[GNU_BUCKET_COUNT] + index - hash[GNU_FIRST_SYMBOL]] & 1;
}

size_t dynamic_symbols_count(const struct dynamic_symbols *table)
{
	const uint32_t *hash = table->gnu_hash;
	if (!hash)
		return table->sysv_hash[SYSV_SYMBOL_COUNT];
	size_t last = 0;
	for (uint32_t i = 0; i < hash[GNU_BUCKET_COUNT]; i++)
		if (gnu_buckets(hash)[i] > last)
			last = gnu_buckets(hash)[i];
	while (last > 0 && !ends_gnu_chain(hash, last))
		last++;
	return last + 1;
}

static bool defines(const struct dynamic_symbols *table, size_t index, const char *name)
{
	const ElfW(Sym) *symbol = &table->symbols[index];
	return symbol->st_shndx != SHN_UNDEF && name_equals(table->names + symbol->st_name, name);
}

ElfW(Sym) * dynamic_symbols_find(const struct dynamic_symbols *table, const char *name)
{
	const uint32_t *hash = table->gnu_hash;
	if (!hash) {
		for (size_t i = 0; i < table->sysv_hash[SYSV_SYMBOL_COUNT]; i++)
			if (defines(table, i, name))
				return &table->symbols[i];
		return NULL;
	}
	uint32_t code = 5381;
	for (const char *character = name; *character; character++)
		code = 33 * code + (uint8_t)*character;
	for (size_t i = gnu_buckets(hash)[code % hash[GNU_BUCKET_COUNT]]; i > 0; i++) {
		if (defines(table, i, name))
			return &table->symbols[i];
		if (ends_gnu_chain(hash, i))
			break;
	}
	return NULL;
}

static bool protect(uintptr_t start, size_t size, int protection)
{
	uintptr_t page = start & -(uintptr_t)PAGE_BYTES;
	return KERNEL_CALL(SYS_mprotect, page, start + size - page, protection) == 0;
}

/// For a slot in a data segment, which the loader may have made read-only since it filled it.
static bool store_in_slot(uintptr_t *slot, uintptr_t value)
{
	// Has the kernel add 0 to the slot, to learn whether it can.
	bool is_writable = KERNEL_CALL(SYS_futex, slot, FUTEX_WAKE_OP | FUTEX_PRIVATE_FLAG, 0, 0,
				       slot, FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
	if (!is_writable && !protect((uintptr_t)slot, sizeof(*slot), PROT_READ | PROT_WRITE))
		return false;
	*slot = value;
	return is_writable || protect((uintptr_t)slot, sizeof(*slot), PROT_READ);
}

struct redirection_job {
	const struct dynamic_symbols *table;
	const struct redirection *redirections;
	size_t count;
	/// Of the functions' addresses.
	uintptr_t lowest;
	uintptr_t highest;
	bool failed;
};

static void correct_slot(struct redirection_job *job, uintptr_t *slot)
{
	if (*slot < job->lowest || *slot > job->highest)
		return;
	for (size_t i = 0; i < job->count; i++) {
		if (*slot == dynamic_symbols_address(job->table, job->redirections[i].symbol)) {
			job->failed |= !store_in_slot(slot, job->redirections[i].replacement);
			return;
		}
	}
}

static void correct_references(struct redirection_job *job, const struct link_map *module,
			       int64_t table_tag, int64_t size_tag)
{
	const ElfW(Rela) *relocations = dynamic_pointer(module, table_tag);
	size_t count = relocations ? dynamic_value(module, size_tag) / sizeof(*relocations) : 0;
	// Those that name no symbol come first, and are most.
	size_t first = table_tag == DT_RELA ? dynamic_value(module, DT_RELACOUNT) : 0;
	bool may_be_in_code = dynamic_value(module, DT_FLAGS) & DF_TEXTREL;
	for (size_t i = first; i < count; i++) {
		uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
		uintptr_t slot = module->l_addr + relocations[i].r_offset;
		if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		    (type == R_X86_64_64 && !may_be_in_code && slot % sizeof(slot) == 0))
			correct_slot(job, (uintptr_t *)slot);
	}
}

/// Of the segment that holds the symbols, or -1 if the library's headers are not where it starts.
static int protection_of_symbols(const struct dynamic_symbols *table)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)table->module->l_addr;
	if (!header || !address_is_readable(header) ||
	    !name_after((const char *)header->e_ident, ELFMAG))
		return -1;
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)((const char *)header + header->e_phoff);
	uintptr_t elf_vaddr = (uintptr_t)table->symbols - table->module->l_addr;
	for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++)
		if (segment->p_type == PT_LOAD && elf_vaddr - segment->p_vaddr < segment->p_memsz)
			return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			       (segment->p_flags & PF_X ? PROT_EXEC : 0);
	return -1;
}

bool dynamic_symbols_redirect(const struct dynamic_symbols *table,
			      const struct redirection *redirections, size_t count)
{
	int protection = protection_of_symbols(table);
	size_t size = dynamic_symbols_count(table) * sizeof(*table->symbols);
	if (protection < 0 || !protect((uintptr_t)table->symbols, size, protection | PROT_WRITE))
		return false;

	struct redirection_job job = {table, redirections, count, UINTPTR_MAX, 0, false};
	for (size_t i = 0; i < count; i++) {
		uintptr_t address = dynamic_symbols_address(table, redirections[i].symbol);
		job.lowest = address < job.lowest ? address : job.lowest;
		job.highest = address > job.highest ? address : job.highest;
	}
	const struct link_map *module = table->module;
	while (module->l_prev)
		module = module->l_prev;
	for (; module; module = module->l_next) {
		correct_references(&job, module, DT_RELA, DT_RELASZ);
		correct_references(&job, module, DT_JMPREL, DT_PLTRELSZ);
	}

	for (size_t i = 0; i < count; i++)
		redirections[i].symbol->st_value =
			redirections[i].replacement - table->module->l_addr;
	protect((uintptr_t)table->symbols, size, protection);
	return !job.failed;
}
