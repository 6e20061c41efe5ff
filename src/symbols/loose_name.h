/// Pairs the symbols that two compilers gave the same source functions. GCC and clang differ over
/// lambdas, ABI tags, constructor variants and OpenMP bodies; gfortran and flang over most names.
#pragma once

#include <stdbool.h>

#include "base/index_map.h"

/// A spelling of the whole name that is the same for both compilers. The caller frees it.
char *loose_name(const char *symbol);

/// True for the body of a parallel region or of a task.
bool symbol_is_openmp_body(const char *symbol);

struct loose_symbol {
	const char *symbol;
	/// NULL, or the function that an OpenMP body was cut from, if its own symbol does not say.
	const char *openmp_host;
	/// It may well have no partner, so it pairs only with one of the same whole name.
	bool needs_signature;
	/// Set by loose_name_pair(): an index in the other list, or NO_INDEX.
	uint32_t partner;
};

/// Pairs each symbol with at most one of the other list, the most alike first. Equally alike ones
/// are paired in the order of the lists, which should be that of the source. `left` is LLVM's.
void loose_name_pair(struct loose_symbol *left, size_t left_count, struct loose_symbol *right,
		     size_t right_count);
