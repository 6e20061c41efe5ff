#include "symbols/function_table.h"

#include "base/text.h"

/// A defined function symbol, before aliases and clones are merged.
struct symbol {
	struct code_piece piece;
	/// Index in the table's names of the symbol without clone suffixes.
	uint32_t original_name;
	/// Counts the STT_FILE symbols before a local symbol; 0 for a global one.
	uint32_t unit_number;
	const char *unit;
	bool weak;
	bool is_clone;
};

typedef VEC(struct symbol) symbol_list;

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static uint32_t intern_original_name(struct function_table *table, const struct symbol *symbol)
{
	const char *own_name = symbol->piece.symbol;
	if (!symbol->is_clone)
		return string_table_intern(&table->names, own_name);
	AUTO(memory_release)
	char *name = string_copy_prefix(own_name, symbol_original_length(own_name));
	return string_table_intern(&table->names, name);
}

static void read_symbols(struct function_table *table, Elf *elf, symbol_list *out)
{
	GElf_Shdr header;
	Elf_Scn *large_indices = find_section(elf, SHT_SYMTAB_SHNDX, &header);
	Elf_Scn *section = find_section(elf, SHT_SYMTAB, &header);
	table->stripped = !section;
	if (!section)
		section = find_section(elf, SHT_DYNSYM, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	Elf_Data *index_data = large_indices ? elf_getdata(large_indices, NULL) : NULL;

	const char *unit = "";
	uint32_t unit_number = 0;
	GElf_Sym entry;
	Elf32_Word large_index = 0;
	for (int i = 0; data && gelf_getsymshndx(data, index_data, i, &entry, &large_index); i++) {
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
		if (name && GELF_ST_TYPE(entry.st_info) == STT_FILE) {
			unit = name;
			unit_number++;
		}
		if (!name || !*name || GELF_ST_TYPE(entry.st_info) != STT_FUNC ||
		    entry.st_shndx == SHN_UNDEF || entry.st_size == 0)
			continue;
		// Linkers make hidden functions local, but they belong to no unit.
		bool internal = GELF_ST_BIND(entry.st_info) == STB_LOCAL && *unit &&
				GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
		bool is_clone = name[symbol_original_length(name)] != '\0';
		struct code_piece piece = {
			.elf_vaddr = entry.st_value,
			.size_bytes = entry.st_size,
			.section = entry.st_shndx == SHN_XINDEX ? large_index : entry.st_shndx,
			.kind = is_clone ? symbol_piece_kind(name) : PIECE_WHOLE,
			.symbol = name,
		};
		VEC_PUSH(out, (struct symbol){
				      .piece = piece,
				      .unit_number = internal ? unit_number : 0,
				      .unit = internal ? unit : "",
				      .weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
				      .is_clone = is_clone,
			      });
	}
}

static bool same_place(const struct code_piece *left, const struct code_piece *right)
{
	return left->section == right->section && left->elf_vaddr == right->elf_vaddr;
}

/// Orders by place, and puts the best name for a place first.
static int compare_symbols(const void *left_item, const void *right_item)
{
	const struct symbol *left = left_item;
	const struct symbol *right = right_item;
	if (left->piece.section != right->piece.section)
		return COMPARE(left->piece.section, right->piece.section);
	if (left->piece.elf_vaddr != right->piece.elf_vaddr)
		return COMPARE(left->piece.elf_vaddr, right->piece.elf_vaddr);
	if (left->unit_number != right->unit_number)
		return COMPARE(left->unit_number, right->unit_number);
	size_t left_underscores = strspn(left->piece.symbol, "_");
	size_t right_underscores = strspn(right->piece.symbol, "_");
	if (left_underscores != right_underscores)
		return COMPARE(left_underscores, right_underscores);
	if (left->weak != right->weak)
		return COMPARE(left->weak, right->weak);
	return strcmp(left->piece.symbol, right->piece.symbol);
}

/// Merges symbols into functions. A function is known by its unit's number and its name.
struct merger {
	struct function_table *table;
	/// From a function's key to the symbol that names it, where it exists other than as clones.
	struct index_map originals;
	/// From a function's key to its index in the table.
	struct index_map local_functions;
	/// The same by name alone, which is quicker for the many functions of a large library.
	uint32_t *global_functions;
	const struct symbol *symbols;
};

static uint64_t function_key(const struct symbol *symbol)
{
	return index_pair(symbol->unit_number, symbol->original_name);
}

/// The symbol that names the function to which `symbol` belongs. Clones are always local, so a
/// clone belongs to the original in its own unit, or else to the global one.
static const struct symbol *find_original(const struct merger *merger, const struct symbol *symbol)
{
	uint32_t index = index_map_get(&merger->originals, function_key(symbol));
	if (index == NO_INDEX)
		index = index_map_get(&merger->originals, index_pair(0, symbol->original_name));
	return index == NO_INDEX ? symbol : &merger->symbols[index];
}

static uint32_t add_function(struct merger *merger, const struct symbol *original)
{
	struct function_table *table = merger->table;
	uint32_t index = (uint32_t)table->functions.count;
	VEC_PUSH(&table->functions,
		 (struct binary_function){
			 .symbol = table->names.strings.items[original->original_name],
			 .unit = original->unit,
			 .main_piece = (uint32_t)table->pieces.count,
			 .next_namesake = table->by_name[original->original_name],
		 });
	table->by_name[original->original_name] = index;
	if (original->unit_number == 0)
		merger->global_functions[original->original_name] = index;
	else
		index_map_put(&merger->local_functions, function_key(original), index);
	return index;
}

static void add_piece(struct merger *merger, const struct symbol *symbol)
{
	struct function_table *table = merger->table;
	const struct symbol *original = symbol->is_clone ? find_original(merger, symbol) : symbol;
	struct code_piece piece = symbol->piece;
	piece.function = original->unit_number == 0
				 ? merger->global_functions[original->original_name]
				 : index_map_get(&merger->local_functions, function_key(original));
	if (piece.function == NO_INDEX)
		piece.function = add_function(merger, original);
	VEC_PUSH(&table->pieces, piece);

	struct binary_function *function = &table->functions.items[piece.function];
	function->size_bytes += piece.size_bytes;
	if (!symbol->is_clone || piece.kind < table->pieces.items[function->main_piece].kind)
		function->main_piece = (uint32_t)table->pieces.count - 1;
}

static void merge_symbols(struct function_table *table, const symbol_list *symbols)
{
	struct merger merger = {.table = table,
				.global_functions = indices_new(table->names.strings.count),
				.symbols = symbols->items};
	bool has_clones = false;
	VEC_FOREACH(symbol, symbols)
		has_clones |= symbol->is_clone;
	index_map_reserve(&merger.originals, has_clones ? symbols->count : 0);

	uint32_t best = 0;
	for (uint32_t i = 0; has_clones && i < symbols->count; i++) {
		if (!same_place(&symbols->items[i].piece, &symbols->items[best].piece))
			best = i;
		if (!symbols->items[i].is_clone)
			index_map_put(&merger.originals, function_key(&symbols->items[i]), best);
	}
	VEC_FOREACH(symbol, symbols)
		if (table->pieces.count == 0 ||
		    !same_place(&symbol->piece, &VEC_LAST(&table->pieces)))
			add_piece(&merger, symbol);
	index_map_release(&merger.originals);
	index_map_release(&merger.local_functions);
	free(merger.global_functions);
}

static void add_aliases(struct function_table *table, const symbol_list *symbols)
{
	const struct code_piece *piece = table->pieces.items;
	VEC_FOREACH(symbol, symbols) {
		if (!same_place(&symbol->piece, piece))
			piece++;
		if (table->by_name[symbol->original_name] == NO_INDEX)
			table->by_name[symbol->original_name] = piece->function;
	}
}

struct function_table *function_table_new(const struct elf_file *file)
{
	struct function_table *table = memory_new(1, sizeof(*table));
	AUTO(vec_release) symbol_list symbols = {0};
	read_symbols(table, elf_file_handle(file), &symbols);
	index_map_reserve(&table->names.by_hash, symbols.count);
	VEC_FOREACH(symbol, &symbols)
		symbol->original_name = intern_original_name(table, symbol);
	table->by_name = indices_new(table->names.strings.count);
	VEC_SORT(&symbols, compare_symbols);
	merge_symbols(table, &symbols);
	add_aliases(table, &symbols);
	return table;
}

void function_table_free(struct function_table *table)
{
	vec_release(&table->functions);
	vec_release(&table->pieces);
	string_table_release(&table->names);
	free(table->by_name);
	free(table);
}

uint32_t function_table_find(const struct function_table *table, const char *symbol)
{
	uint32_t name = string_table_find(&table->names, symbol);
	return name == NO_INDEX ? NO_INDEX : table->by_name[name];
}

const struct code_piece *function_table_piece_at(const struct function_table *table,
						 uint64_t elf_vaddr)
{
	size_t low = 0;
	size_t high = table->pieces.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->pieces.items[middle].elf_vaddr <= elf_vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return NULL;
	const struct code_piece *piece = &table->pieces.items[low - 1];
	return elf_vaddr - piece->elf_vaddr < piece->size_bytes ? piece : NULL;
}

/// True for `NAME.lto_priv.N` and `NAME.llvm.N`, but not for their clones and parts.
static bool is_renamed_static(const char *symbol)
{
	const char *suffix = symbol + symbol_original_length(symbol);
	return (text_starts_with(suffix, ".lto_priv.") || text_starts_with(suffix, ".llvm.")) &&
	       strchr(suffix + 1, '.') == strrchr(suffix, '.');
}

uint32_t *function_table_count_joined(const struct function_table *table)
{
	uint32_t *counts = memory_new(table->functions.count, sizeof(*counts));
	VEC_FOREACH(piece, &table->pieces)
		counts[piece->function] += is_renamed_static(piece->symbol);
	return counts;
}
