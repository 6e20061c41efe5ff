/// The executable and libraries of a process, read from its memory. The files may have been
/// replaced since they were loaded, or lie in a container.
#pragma once

#include <elf.h>

#include "symbols/unwinder.h"
#include "target/memory_map.h"

enum {
	LOADED_MOST_HEADERS = 32
};

struct loaded_module {
	/// Borrowed from the map.
	const char *path;
	uint64_t load_bias;
	size_t header_count;
	Elf64_Phdr headers[LOADED_MOST_HEADERS];
};

/// Set `memory`, from live_code_open(), and zero the rest.
struct loaded_modules {
	int memory;
	struct memory_map map;
	VEC(struct loaded_module) modules;
};

/// Replaces the contents. Returns false if the process has gone.
bool loaded_modules_read(struct loaded_modules *loaded, pid_t tid);
/// Takes the module whose ELF header is at an address.
bool loaded_module_read(int memory, uint64_t runtime_addr, struct loaded_module *out);
void loaded_modules_release(struct loaded_modules *loaded);

/// The C library or the dynamic loader, which stay for as long as the process lives.
bool loaded_module_is_system(const struct loaded_module *module);
bool loaded_module_holds(const struct loaded_module *module, uint64_t runtime_addr);
/// The run-time address that a dynamic entry such as DT_DEBUG holds, or 0.
uint64_t loaded_module_dynamic_address(int memory, const struct loaded_module *module, int64_t tag);
/// Finds where the dynamic symbol table has the value of a function that the module defines, or
/// returns 0.
uint64_t loaded_module_find_symbol(int memory, const struct loaded_module *module,
				   const char *name);
/// Appends the places in the module's data that hold one of some values.
void loaded_module_find_words(int memory, const struct loaded_module *module,
			      const uint64_t *values, size_t value_count, address_list *out);
/// Executable bytes that no segment uses, in a module that stays. 0 if there are not that many.
uint64_t loaded_modules_find_room(const struct loaded_modules *loaded, size_t size_bytes);
