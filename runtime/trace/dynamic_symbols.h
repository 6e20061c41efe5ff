/// A loaded library's exported symbols, and a way to stand in for its functions.
///
/// Unlike a preloaded definition, a redirection exists only where the library does, and catches
/// every caller that finds the function by name: through the PLT, a pointer or dlsym().
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dynamic_symbols {
	const struct link_map *module;
	ElfW(Sym) * symbols;
	const char *names;
	/// "" if the library has none.
	const char *soname;
	/// One of these is NULL.
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

struct redirection {
	ElfW(Sym) * symbol;
	uintptr_t replacement;
};

/// The module need not be relocated yet. Returns false for the program, and if it exports nothing.
bool dynamic_symbols_open(const struct link_map *module, struct dynamic_symbols *out);
/// Returns NULL unless the module itself defines the name.
ElfW(Sym) * dynamic_symbols_find(const struct dynamic_symbols *table, const char *name);
/// The length of `symbols`, which also has those that the module only refers to.
size_t dynamic_symbols_count(const struct dynamic_symbols *table);

static inline uintptr_t dynamic_symbols_address(const struct dynamic_symbols *table,
						const ElfW(Sym) * symbol)
{
	return table->module->l_addr + symbol->st_value;
}

/// Makes the loader resolve the symbols to their replacements, and corrects the references that it
/// has already resolved. Call it only while the list of modules cannot change. Returns false if
/// some memory could not be written.
bool dynamic_symbols_redirect(const struct dynamic_symbols *table,
			      const struct redirection *redirections, size_t count);

/// False for an address that is not mapped.
bool address_is_readable(const void *address);
/// Returns what follows `prefix` in `text`, or NULL if `text` starts otherwise.
const char *name_after(const char *text, const char *prefix);
bool name_equals(const char *name, const char *other);
