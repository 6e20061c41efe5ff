/// Names the regions that are known by their code, after the source function and line.
#pragma once

#include "profile/profile.h"

struct code_names;

/// Borrows the profile.
struct code_names *code_names_new(struct profile *profile);
void code_names_free(struct code_names *names);

/// Adds a function such as "relax:12 [omp barrier]", where `what` is "omp barrier". `is_body` says
/// that the address is the start of a function that the compiler made from a parallel region.
struct function_id code_names_define(struct code_names *names, struct module_id module,
				     uint64_t elf_vaddr, bool is_body, const char *what);
