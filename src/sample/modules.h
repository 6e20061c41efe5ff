/// The files that the sampled processes have mapped. Each is opened as soon as it is heard of,
/// while it still exists, and is checked to be the one that was mapped.
#pragma once

#include "base/string_table.h"
#include "sample/sample.h"
#include "target/memory_map.h"

struct module_entry {
	struct sampled_module *module;
	/// NULL if there is no file.
	struct unwind_table *table;
};

struct process_root {
	int fd;
	uint64_t inode;
	uint64_t mount_namespace;
};

/// A zeroed set is empty.
struct module_set {
	VEC(struct module_entry) entries;
	/// Each description of a file that has come up, and from its index to the module.
	struct string_table keys;
	struct index_map by_key;
	VEC(struct process_root) roots;
};

/// Describes a mapping of a file or of the vDSO. Returns false for any other memory.
bool module_set_map(struct module_set *set, pid_t pid, const struct mapping_news *news,
		    struct code_mapping *out);
/// These return the module's index.
uint32_t module_set_add_generated(struct module_set *set, pid_t pid, uint32_t forked_from);
uint32_t module_set_kernel(struct module_set *set);
void module_set_release(struct module_set *set);
