#include "symbols/names.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

static const char *const clone_suffixes[] = {
	"cold", "constprop", "isra", "llvm", "localalias", "lto_priv", "part", "specialized",
};

static const char *const fortran_extensions[] = {
	".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18",
};

/// What GCC, clang and flang append to the name of a function for its OpenMP regions, and hotseat
/// for its stub.
static const char *const markers[] = {"._omp_fn", ".omp_outlined", "..omp_par", PLT_SUFFIX};

/// True if `dot` points at ".WORD", followed by another dot or the end.
static bool is_suffix(const char *dot, const char *word)
{
	size_t length = strlen(word);
	return strncmp(dot + 1, word, length) == 0 &&
	       (dot[1 + length] == '.' || dot[1 + length] == '\0');
}

static bool has_suffix(const char *symbol, const char *word)
{
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		if (is_suffix(dot, word))
			return true;
	return false;
}

size_t symbol_original_length(const char *symbol)
{
	// In a Rust name, ".." stands for "::".
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_LENGTH(clone_suffixes); i++)
			if (dot > symbol && dot[-1] != '.' && is_suffix(dot, clone_suffixes[i]))
				return dot - symbol;
	return strlen(symbol);
}

enum piece_kind symbol_piece_kind(const char *symbol)
{
	symbol += symbol_original_length(symbol);
	if (has_suffix(symbol, "cold"))
		return PIECE_COLD;
	return has_suffix(symbol, "part") ? PIECE_PART : PIECE_WHOLE;
}

char *symbol_base_variant(const char *symbol)
{
	if (!strstr(symbol, "C4") && !strstr(symbol, "D4"))
		return NULL;
	bool is_constructor = is_gnu_v3_mangled_ctor(symbol) == gnu_v3_unified_ctor;
	if (!is_constructor && is_gnu_v3_mangled_dtor(symbol) != gnu_v3_unified_dtor)
		return NULL;

	// The same two characters may also be part of a name.
	AUTO(memory_release) char *variant = string_copy(symbol);
	for (char *at = variant; (at = strstr(at, is_constructor ? "C4" : "D4")); at++) {
		at[1] = '2';
		if (is_gnu_v3_mangled_ctor(variant) == gnu_v3_base_object_ctor ||
		    is_gnu_v3_mangled_dtor(variant) == gnu_v3_base_object_dtor)
			return TAKE(variant);
		at[1] = '4';
	}
	return NULL;
}

static bool is_fortran_file(const char *path)
{
	const char *extension = path ? strrchr(path, '.') : NULL;
	for (size_t i = 0; extension && i < ARRAY_LENGTH(fortran_extensions); i++)
		if (strcasecmp(extension, fortran_extensions[i]) == 0)
			return true;
	return false;
}

/// gfortran: __MODULE_MOD_PROCEDURE, where a submodule is MODULE.SUBMODULE.
static char *demangle_gfortran_module(const char *symbol)
{
	const char *separator = strstr(symbol, "_MOD_");
	if (!text_starts_with(symbol, "__") || !separator || separator <= symbol + 2)
		return NULL;
	return string_format("%.*s::%s", (int)(separator - symbol - 2), symbol + 2,
			     separator + strlen("_MOD_"));
}

/// flang: _Q, then lower-case names, each after a capital for its kind: Module, Submodule, host
/// Function (unnamed for the main program), Procedure.
static char *demangle_flang(const char *symbol)
{
	if (strcmp(symbol, "_QQmain") == 0)
		return string_copy("MAIN");
	if (!text_starts_with(symbol, "_Q") || !symbol[2])
		return NULL;

	AUTO(buffer_release) struct buffer name = {0};
	for (const char *rest = symbol + 2; *rest;) {
		if (!strchr("MSFP", *rest++))
			return NULL;
		size_t length = 0;
		while (rest[length] && !isupper((unsigned char)rest[length]))
			length++;
		if (length > 0)
			buffer_printf(&name, "%s%.*s", name.size ? "::" : "", (int)length, rest);
		rest += length;
	}
	return name.size ? string_copy(buffer_text(&name)) : NULL;
}

/// External procedures end in "_", and gfortran's internal ones in ".N".
static char *demangle_plain_fortran(const char *symbol)
{
	// The body that a procedure shares with its ENTRY statements is "master.N.NAME_".
	const char *last_dot = strrchr(symbol, '.');
	if (text_starts_with(symbol, "master.") && text_ends_with(symbol, "_"))
		return string_format("%.*s.master", (int)strlen(last_dot) - 2, last_dot + 1);

	size_t length = strcspn(symbol, ".");
	if (symbol[length] == '.')
		return isdigit((unsigned char)symbol[length + 1])
			       ? string_copy_prefix(symbol, length)
			       : NULL;
	return length > 1 && symbol[length - 1] == '_' ? string_copy_prefix(symbol, length - 1)
						       : NULL;
}

static char *demangle_function(const char *symbol, const char *source_file)
{
	if (strcmp(symbol, "MAIN__") == 0)
		return string_copy("MAIN");

	char *name = demangle_gfortran_module(symbol);
	if (!name)
		name = demangle_flang(symbol);
	if (!name)
		name = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
	if (!name && is_fortran_file(source_file))
		name = demangle_plain_fortran(symbol);
	return name ? name : string_copy(symbol);
}

size_t symbol_host_length(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_LENGTH(markers); i++) {
		const char *marker = strstr(symbol, markers[i]);
		if (marker && marker > symbol)
			return marker - symbol;
	}
	return strlen(symbol);
}

size_t symbol_obscurity(const char *symbol)
{
	// glibc calls its own functions by such aliases, which appear in no source.
	return text_starts_with(symbol, "__GI_") ? SIZE_MAX : strspn(symbol, "_");
}

char *symbol_demangle(const char *symbol, const char *source_file)
{
	const char *marker = symbol + symbol_host_length(symbol);
	if (!*marker)
		return demangle_function(symbol, source_file);
	AUTO(memory_release) char *host = string_copy_prefix(symbol, marker - symbol);
	AUTO(memory_release) char *name = demangle_function(host, source_file);
	return string_format("%s%s", name, marker);
}
