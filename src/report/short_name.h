/// Shorter forms of demangled C++ names. Any other text, and a name whose brackets do not match,
/// comes back as it is. The caller frees the results.
#pragma once

/// "Grid::relax(int) const._omp_fn.0" becomes "Grid::relax._omp_fn.0". Anonymous namespaces
/// and the standard library's inline ones go too.
char *name_without_parameters(const char *name);
/// "void std::sort<int*>" becomes "std::sort<...>". Call it on a name without parameters.
char *name_without_templates(const char *name);
/// Without both, and without a Go name's long import path and its type arguments.
char *name_as_label(const char *name);
