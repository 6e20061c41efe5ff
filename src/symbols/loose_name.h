/// Pairs the symbols that two compilers gave the same source functions. GCC and clang differ over
/// lambdas, ABI tags, constructor variants and OpenMP bodies; gfortran and flang over most names.
#pragma once

#include <stdbool.h>

#include "base/index_map.h"

/// How much of a name is kept, from most to least.
enum looseness {
	/// Scopes, template arguments and parameters.
	LOOSE_SIGNATURE,
	/// The same, but all the lambdas of a function are alike.
	LOOSE_ANY_LAMBDA,
	/// Scopes and template arguments.
	LOOSE_NO_PARAMETERS,
	/// For C++, the scopes alone. For Fortran, the procedure's own name.
	LOOSE_BARE,
	LOOSENESS_COUNT,
};

/// A spelling that does not depend on the compiler, for the caller to free, or NULL if the symbol
/// cannot be read that far. `openmp_host` is NULL, or names the function that an OpenMP body was
/// cut from where the body's own symbol does not.
char *loose_name(const char *symbol, const char *openmp_host, enum looseness looseness);

/// True for the body of a parallel region or of a task.
bool symbol_is_openmp_body(const char *symbol);

struct loose_symbol {
	const char *symbol;
	/// As for loose_name().
	const char *openmp_host;
	/// It may well have no partner, so it pairs only at LOOSE_SIGNATURE.
	bool needs_signature;
	/// Set by loose_name_pair(): an index in the other list, or NO_INDEX.
	uint32_t partner;
};

/// Pairs each symbol with at most one of the other list, the most alike first. Equally alike ones
/// are paired in the order of the lists.
void loose_name_pair(struct loose_symbol *left, size_t left_count, struct loose_symbol *right,
		     size_t right_count);
