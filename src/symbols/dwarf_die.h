/// What single DWARF entries say. Attributes are also taken from an entry's origin and declaration.
#pragma once

#include <elfutils/libdw.h>

/// The entry that stands for the source function, which all its copies and inlined calls share.
Dwarf_Die die_origin(Dwarf_Die die);
/// The entry in the namespace or class where the thing was first declared.
Dwarf_Die die_declaration(Dwarf_Die die);

/// NULL if there is no such attribute.
const char *die_string(Dwarf_Die *die, unsigned name);
/// 0 if there is no such attribute.
uint32_t die_number(Dwarf_Die *die, unsigned name);
/// NULL if there is none, as for C functions, and with GCC for C++ ones that have no linkage.
const char *die_linkage_name(Dwarf_Die *function);

/// As GCC describes them: the function has no place in the source, and its type no name.
bool die_is_lambda_body(Dwarf_Die *function);
bool die_is_lambda_type(Dwarf_Die *type);

/// By the language of the entry's unit.
bool die_is_c(Dwarf_Die *die);
bool die_is_cxx(Dwarf_Die *die);

/// GCC may split a function and inline the part again. It then shows as a call of the function to
/// itself, made at the place where the function's name stands.
bool die_is_rejoined_part(Dwarf_Die *call, Dwarf_Die *caller);
