/// Finds what DWARF says about an address. A unit is read when an address first falls in it, and a
/// function's inlined calls when one first falls in that.
#pragma once

#include "base/vec.h"
#include "symbols/code_survey.h"
#include "symbols/dwarf_die.h"
#include "symbols/elf_file.h"
#include "symbols/source_map.h"

struct dwarf_index;

typedef VEC(Dwarf_Die) die_list;

/// Borrows both. `module` is the file whose code `dwarf` describes. Strings that the index returns
/// are valid until it is freed.
struct dwarf_index *dwarf_index_new(Dwarf *dwarf, const struct elf_file *module);
void dwarf_index_free(struct dwarf_index *index);

/// Finds the function that has machine code of its own at an address.
bool dwarf_index_function(struct dwarf_index *index, uint64_t elf_vaddr, Dwarf_Die *out);
/// Replaces *calls with the inlined calls that an address is in, innermost first.
void dwarf_index_inlined_calls(struct dwarf_index *index, uint64_t elf_vaddr, die_list *calls);
/// The line of the instruction at an address.
struct source_position dwarf_index_line(struct dwarf_index *index, uint64_t elf_vaddr);

/// Adds the bounds of all lines, functions and inlined calls.
void dwarf_index_survey(struct dwarf_index *index, struct code_survey *survey);

/// Where a function, or the function of an inlined call, is defined.
struct source_position dwarf_index_definition(struct dwarf_index *index, Dwarf_Die *function);
/// Where an inlined call is made.
struct source_position dwarf_index_call_site(struct dwarf_index *index, Dwarf_Die *call);
/// Finds an address in a copy of the call's function that is not inlined, if its unit has one.
bool dwarf_index_own_code(struct dwarf_index *index, uint64_t elf_vaddr, Dwarf_Die *call,
			  uint64_t *out);
/// The function's name after those of the namespaces, types and functions around it, for the
/// caller to free. NULL if it has none.
char *dwarf_index_scoped_name(struct dwarf_index *index, Dwarf_Die *function);
/// The first .dwo file that was needed and could not be read, or NULL.
const char *dwarf_index_missing_split_file(const struct dwarf_index *index);
