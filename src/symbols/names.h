/// What linker symbols mean: the source name behind one, and the function that a clone came from.
#pragma once

#include <stddef.h>

/// Ends the symbol that hotseat gives a PLT stub.
#define PLT_SUFFIX "@plt"

/// How a piece of machine code relates to the source function that it was made from.
enum piece_kind {
	/// The function, or a specialised copy (.isra, .constprop): entering it is a call.
	PIECE_WHOLE,
	/// The bulk of a function whose first test was split off or inlined (.part).
	PIECE_PART,
	/// Unlikely blocks that were moved away (.cold). They are jumped to, never called.
	PIECE_COLD,
};

/// The length of `symbol` without the suffixes that compilers give clones.
size_t symbol_original_length(const char *symbol);
enum piece_kind symbol_piece_kind(const char *symbol);

/// The length of `symbol` without what marks it as an OpenMP region or a stub of its function.
size_t symbol_host_length(const char *symbol);

/// Of a function's aliases, the one for which this is least makes the best name.
size_t symbol_obscurity(const char *symbol);

/// GCC's DWARF has one "unified" symbol for a C++ constructor or destructor, which no code bears.
/// Returns that of its base variant for the caller to free, or NULL for any other symbol.
char *symbol_base_variant(const char *symbol);

/// The name as the source has it: C++, Rust, gfortran and flang names are demangled, and other
/// symbols are returned as they are. `source_file` may be NULL; it tells the Fortran procedure
/// `solve_` from a C function of that name. The caller frees the result.
char *symbol_demangle(const char *symbol, const char *source_file);
