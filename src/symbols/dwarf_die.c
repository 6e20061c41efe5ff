#include "symbols/dwarf_die.h"

#include <dwarf.h>

#include "base/text.h"

/// In a corrupt file, references can go round in a circle.
enum {
	MAX_REFERENCES = 16
};

static Dwarf_Die follow(Dwarf_Die die, unsigned reference)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;
	for (int i = 0; i < MAX_REFERENCES && dwarf_attr(&die, reference, &attribute) &&
			dwarf_formref_die(&attribute, &target);
	     i++)
		die = target;
	return die;
}

Dwarf_Die die_origin(Dwarf_Die die)
{
	return follow(die, DW_AT_abstract_origin);
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint32_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0)
		return 0;
	return (uint32_t)number;
}

const char *die_linkage_name(Dwarf_Die *function)
{
	const char *name = die_string(function, DW_AT_linkage_name);
	return name ? name : die_string(function, DW_AT_MIPS_linkage_name);
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
	return follow(die_origin(die), DW_AT_specification);
}

bool die_is_rejoined_part(Dwarf_Die *call, Dwarf_Die *caller)
{
	return die_origin(*call).addr == die_origin(*caller).addr &&
	       die_number(call, DW_AT_call_line) == die_number(call, DW_AT_decl_line) &&
	       die_number(call, DW_AT_call_column) == die_number(call, DW_AT_decl_column);
}

bool die_is_lambda_body(Dwarf_Die *function)
{
	const char *name = dwarf_diename(function);
	return name && text_starts_with(name, "operator()") &&
	       dwarf_hasattr_integrate(function, DW_AT_artificial);
}

bool die_is_lambda_type(Dwarf_Die *type)
{
	Dwarf_Die member;
	if (dwarf_child(type, &member) != 0)
		return false;
	do {
		if (dwarf_tag(&member) == DW_TAG_subprogram && die_is_lambda_body(&member))
			return true;
	} while (dwarf_siblingof(&member, &member) == 0);
	return false;
}

static int language_of(Dwarf_Die *die)
{
	Dwarf_Die root;
	return dwarf_diecu(die, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
}

bool die_is_c(Dwarf_Die *die)
{
	int language = language_of(die);
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

bool die_is_cxx(Dwarf_Die *die)
{
	int language = language_of(die);
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}
