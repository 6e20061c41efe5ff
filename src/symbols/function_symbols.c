#include "symbols/function_symbols.h"

#include "base/sorted.h"
#include "symbols/names.h"

/// In the version of a dynamic symbol: new programs cannot link against it.
#define VERSION_IS_HIDDEN 0x8000

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

bool file_is_stripped(const struct elf_file *file)
{
	GElf_Shdr header;
	return !find_section(elf_file_handle(file), SHT_SYMTAB, &header);
}

static bool is_defined_function(const GElf_Sym *entry)
{
	return GELF_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_name != 0 &&
	       entry->st_shndx != SHN_UNDEF && entry->st_size > 0;
}

/// The versions of the symbols that function_symbols_read() reads, or NULL.
static Elf_Data *find_versions(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf_file_handle(file), SHT_GNU_versym, &header);
	return section && file_is_stripped(file) ? elf_getdata(section, NULL) : NULL;
}

static bool has_hidden_version(Elf_Data *versions, int index)
{
	GElf_Versym version;
	return versions && gelf_getversym(versions, index, &version) &&
	       (version & VERSION_IS_HIDDEN);
}

void function_symbols_read(const struct elf_file *file, function_symbol_list *out)
{
	Elf *elf = elf_file_handle(file);
	GElf_Shdr header;
	Elf_Scn *large_indices = find_section(elf, SHT_SYMTAB_SHNDX, &header);
	Elf_Scn *section =
		find_section(elf, file_is_stripped(file) ? SHT_DYNSYM : SHT_SYMTAB, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	if (!data)
		return;
	Elf_Data *index_data = large_indices ? elf_getdata(large_indices, NULL) : NULL;
	Elf_Data *versions = find_versions(file);
	VEC_RESERVE(out, data->d_size / sizeof(Elf64_Sym));

	const char *unit = "";
	uint32_t unit_number = 0;
	GElf_Sym entry;
	Elf32_Word large_index = 0;
	for (int i = 0; gelf_getsymshndx(data, index_data, i, &entry, &large_index); i++) {
		bool is_file = GELF_ST_TYPE(entry.st_info) == STT_FILE;
		if (!is_file && !is_defined_function(&entry))
			continue;
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
		if (!name)
			continue;
		if (is_file) {
			unit = name;
			unit_number++;
			continue;
		}
		// Linkers make hidden functions local, but they belong to no unit.
		bool internal = GELF_ST_BIND(entry.st_info) == STB_LOCAL && *unit &&
				GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
		VEC_PUSH(out, (struct function_symbol){
				      .elf_vaddr = entry.st_value,
				      .size_bytes = entry.st_size,
				      .name = name,
				      .unit = internal ? unit : "",
				      .unit_number = internal ? unit_number : 0,
				      .section = entry.st_shndx == SHN_XINDEX ? large_index
									      : entry.st_shndx,
				      .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
				      .is_obsolete = has_hidden_version(versions, i),
			      });
	}
	VEC_SORT_BY(out, elf_vaddr);
	VEC_SORT_BY(out, section);
}

static bool same_place(const struct function_symbol *left, const struct function_symbol *right)
{
	return left->section == right->section && left->elf_vaddr == right->elf_vaddr;
}

static bool is_better_name(const struct function_symbol *symbol,
			   const struct function_symbol *other)
{
	if (symbol->unit_number != other->unit_number)
		return symbol->unit_number < other->unit_number;
	size_t obscurity = symbol_obscurity(symbol->name);
	size_t other_obscurity = symbol_obscurity(other->name);
	if (obscurity != other_obscurity)
		return obscurity < other_obscurity;
	if (symbol->is_obsolete != other->is_obsolete)
		return other->is_obsolete;
	if (symbol->is_weak != other->is_weak)
		return other->is_weak;
	return strcmp(symbol->name, other->name) < 0;
}

struct alias_run function_symbols_aliases(const function_symbol_list *symbols, size_t index)
{
	const struct function_symbol *items = symbols->items;
	while (index > 0 && same_place(&items[index - 1], &items[index]))
		index--;
	struct alias_run run = {.first = index, .end = index + 1, .best = index};
	for (; run.end < symbols->count && same_place(&items[run.end], &items[index]); run.end++)
		if (is_better_name(&items[run.end], &items[run.best]))
			run.best = run.end;
	return run;
}

const struct function_symbol *function_symbols_at(const function_symbol_list *symbols,
						  uint64_t elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(symbols, elf_vaddr, elf_vaddr);
	if (count == 0)
		return NULL;
	const struct function_symbol *best =
		&symbols->items[function_symbols_aliases(symbols, count - 1).best];
	return elf_vaddr - best->elf_vaddr < best->size_bytes ? best : NULL;
}
