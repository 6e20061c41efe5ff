#include "symbols/function_table.h"

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/function_symbols.h"

/// A function symbol, before aliases and clones are merged.
struct symbol {
	const struct function_symbol *own;
	/// Index in the table's names of the symbol without clone suffixes.
	uint32_t original_name;
	/// Index of the symbol that names this one's place.
	uint32_t best_alias;
	bool is_clone;
};

typedef VEC(struct symbol) symbol_list;

static struct symbol describe(struct function_table *table, const struct function_symbol *own,
			      size_t best_alias)
{
	size_t length = symbol_original_length(own->name);
	AUTO(memory_release)
	char *original = own->name[length] ? string_copy_prefix(own->name, length) : NULL;
	return (struct symbol){
		.own = own,
		.original_name =
			string_table_intern(&table->names, original ? original : own->name),
		.best_alias = (uint32_t)best_alias,
		.is_clone = original != NULL,
	};
}

static void describe_all(struct function_table *table, const function_symbol_list *listed,
			 symbol_list *out)
{
	index_map_reserve(&table->names.by_hash, listed->count);
	VEC_RESERVE(out, listed->count);
	while (out->count < listed->count) {
		struct alias_run run = function_symbols_aliases(listed, out->count);
		for (size_t i = run.first; i < run.end; i++)
			VEC_PUSH(out, describe(table, &listed->items[i], run.best));
	}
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
	return index_pair(symbol->own->unit_number, symbol->original_name);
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
			 .unit = original->own->unit,
			 .main_piece = (uint32_t)table->pieces.count,
			 .next_namesake = table->by_name[original->original_name],
		 });
	table->by_name[original->original_name] = index;
	if (original->own->unit_number == 0)
		merger->global_functions[original->original_name] = index;
	else
		index_map_put(&merger->local_functions, function_key(original), index);
	return index;
}

static void add_piece(struct merger *merger, const struct symbol *symbol)
{
	struct function_table *table = merger->table;
	const struct symbol *original = symbol->is_clone ? find_original(merger, symbol) : symbol;
	const struct function_symbol *own = symbol->own;
	struct code_piece piece = {
		.elf_vaddr = own->elf_vaddr,
		.size_bytes = own->size_bytes,
		.section = own->section,
		.kind = symbol->is_clone ? symbol_piece_kind(own->name) : PIECE_WHOLE,
		.symbol = own->name,
	};
	piece.function = original->own->unit_number == 0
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

	VEC_FOREACH(symbol, symbols)
		if (has_clones && !symbol->is_clone)
			index_map_put(&merger.originals, function_key(symbol), symbol->best_alias);
	VEC_RESERVE(&table->pieces, symbols->count);
	VEC_RESERVE(&table->functions, symbols->count);
	for (size_t i = 0; i < symbols->count; i++)
		if (symbols->items[i].best_alias == i)
			add_piece(&merger, &symbols->items[i]);
	index_map_release(&merger.originals);
	index_map_release(&merger.local_functions);
	free(merger.global_functions);
}

static void add_aliases(struct function_table *table, const symbol_list *symbols)
{
	const struct code_piece *piece = table->pieces.items;
	VEC_FOREACH(symbol, symbols) {
		if (symbol > symbols->items && symbol->best_alias != symbol[-1].best_alias)
			piece++;
		if (table->by_name[symbol->original_name] == NO_INDEX)
			table->by_name[symbol->original_name] = piece->function;
	}
}

struct function_table *function_table_new(const struct elf_file *file)
{
	struct function_table *table = memory_new(1, sizeof(*table));
	table->stripped = file_is_stripped(file);
	AUTO(vec_release) function_symbol_list listed = {0};
	AUTO(vec_release) symbol_list symbols = {0};
	function_symbols_read(file, &listed);
	describe_all(table, &listed, &symbols);
	table->by_name = indices_new(table->names.strings.count);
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
	size_t count = VEC_COUNT_UP_TO(&table->pieces, elf_vaddr, elf_vaddr);
	if (count == 0)
		return NULL;
	const struct code_piece *piece = &table->pieces.items[count - 1];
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
