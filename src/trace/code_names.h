/// Names OpenMP's regions, and the functions that compilers make of them, after the source function
/// and line.
#pragma once

#include "profile/profile.h"

struct code_names;

/// Borrows the profile, and the folders, which are as debug_search has them.
struct code_names *code_names_new(struct profile *profile, char *const *debug_folders);
void code_names_free(struct code_names *names);

/// Gives a function such as "relax:12 [omp barrier]", where `what` is "omp barrier", with that for
/// its symbol too. `is_body` says that the address is the start of a function that the compiler
/// made from a region or a task. The strings are valid until the next call.
struct function code_names_describe(struct code_names *names, struct module_id module,
				    uint64_t elf_vaddr, bool is_body, const char *what);
/// If `function`, which starts at that address, is such a body, gives it a name like those above.
void code_names_rename_body(struct code_names *names, uint64_t elf_vaddr,
			    struct function *function);
