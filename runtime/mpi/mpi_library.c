#include "mpi_library.h"

#include "dynamic_symbols.h"
#include "mpi_entry.h"
#include "mpi_functions.h"

#define PROFILING_PREFIX "PMPI_"

struct mpi_library mpi;

/// By entry.
static struct mpi_function functions[MPI_ENTRY_COUNT];
static struct redirection redirections[2 * MPI_ENTRY_COUNT];
/// One redirection of the library that is wrapped, and what it left in the symbol.
static const ElfW(Sym) * witness;
static uintptr_t witness_value;

int mpi_dispatch(uint32_t entry, uintptr_t *arguments)
{
	return mpi_call_wrap(&functions[entry], arguments);
}

static void *find_function(const struct dynamic_symbols *table, const char *name, bool *is_missing)
{
	const ElfW(Sym) *symbol = dynamic_symbols_find(table, name);
	*is_missing |= !symbol;
	return symbol ? (void *)dynamic_symbols_address(table, symbol) : NULL;
}

static bool find_queries(const struct dynamic_symbols *table, struct mpi_library *out)
{
	bool is_missing = false;
	struct mpi_queries *query = &out->query;
	if (out->abi.family == MPI_FAMILY_OPEN_MPI)
		query->comm_f2c = find_function(table, "PMPI_Comm_f2c", &is_missing);
	query->comm_rank = find_function(table, "PMPI_Comm_rank", &is_missing);
	query->comm_size = find_function(table, "PMPI_Comm_size", &is_missing);
	query->comm_remote_size = find_function(table, "PMPI_Comm_remote_size", &is_missing);
	query->comm_test_inter = find_function(table, "PMPI_Comm_test_inter", &is_missing);
	query->comm_group = find_function(table, "PMPI_Comm_group", &is_missing);
	query->comm_remote_group = find_function(table, "PMPI_Comm_remote_group", &is_missing);
	query->group_translate_ranks =
		find_function(table, "PMPI_Group_translate_ranks", &is_missing);
	query->group_free = find_function(table, "PMPI_Group_free", &is_missing);
	query->type_size_x = find_function(table, "PMPI_Type_size_x", &is_missing);
	query->query_thread = find_function(table, "PMPI_Query_thread", &is_missing);
	return !is_missing;
}

static bool has_version(const char *soname, const char *version)
{
	while (*soname && !name_equals(soname, version))
		soname++;
	return *soname;
}

/// Goes by a symbol that each family's mpi.h refers to, and by the version of the interface.
static bool recognize(const struct dynamic_symbols *table, struct mpi_library *out)
{
	if (dynamic_symbols_find(table, "ompi_mpi_comm_world") &&
	    has_version(table->soname, ".so.40"))
		out->abi = open_mpi_abi();
	else if (dynamic_symbols_find(table, "MPIR_Dup_fn") && has_version(table->soname, ".so.12"))
		out->abi = mpich_abi();
	else
		return false;
	return find_queries(table, out);
}

/// Returns how many redirections it has listed.
static size_t list_redirections(const struct dynamic_symbols *table)
{
	size_t count = 0;
	size_t entry = 0;
	size_t symbol_count = dynamic_symbols_count(table);
	for (size_t i = 0; i < symbol_count && entry < MPI_ENTRY_COUNT; i++) {
		ElfW(Sym) *symbol = &table->symbols[i];
		const char *name = table->names + symbol->st_name;
		const char *stem = name_after(name, PROFILING_PREFIX);
		struct mpi_function *function = &functions[entry];
		if (!stem || symbol->st_shndx == SHN_UNDEF ||
		    ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
		    !mpi_function_describe(stem, function))
			continue;
		function->name = name + 1;
		function->original = (void *)dynamic_symbols_address(table, symbol);

		uintptr_t wrapper = (uintptr_t)mpi_entries + MPI_ENTRY_BYTES * entry++;
		if (function->row->poll) {
			*function->row->poll->function = function;
			wrapper = (uintptr_t)function->row->poll->wrapper;
		}
		redirections[count++] = (struct redirection){symbol, wrapper};
		ElfW(Sym) *public = dynamic_symbols_find(table, function->name);
		if (public)
			redirections[count++] = (struct redirection){public, wrapper};
	}
	return count;
}

static bool has_wrapped_library(void)
{
	return witness && address_is_readable(witness) && witness->st_value == witness_value;
}

static enum mpi_gap wrap_library(const struct dynamic_symbols *table)
{
	struct mpi_library library = {0};
	if (!recognize(table, &library))
		return MPI_GAP_UNKNOWN_LIBRARY;
	if (has_wrapped_library())
		return MPI_GAP_SECOND_LIBRARY;
	mpi = library;
	bool is_redirected =
		dynamic_symbols_redirect(table, redirections, list_redirections(table));
	witness = dynamic_symbols_find(table, "PMPI_Init");
	witness_value = witness->st_value;
	return is_redirected ? MPI_GAP_NONE : MPI_GAP_READ_ONLY_LIBRARY;
}

void mpi_add_module(const struct link_map *module)
{
	struct dynamic_symbols table;
	if (dynamic_symbols_open(module, &table) && dynamic_symbols_find(&table, "PMPI_Init"))
		mpi_note_gap(wrap_library(&table));
}
