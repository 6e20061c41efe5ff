#include "symbols/dwarf_index.h"

#include <dwarf.h>

#include "base/string_table.h"
#include "base/text.h"
#include "symbols/range_map.h"
#include "symbols/source_path.h"

/// Bounds the walks through scopes, which a corrupt file can make endless.
enum {
	MAX_SCOPE_DEPTH = 1024,
	MAX_NAME_SCOPES = 32,
};

/// An entry, and the index of the one around it or NO_INDEX.
struct nested_die {
	Dwarf_Die die;
	uint32_t parent;
};

/// Entries that lie in one another, and the innermost at each address.
struct die_tree {
	VEC(struct nested_die) dies;
	struct range_map by_address;
};

struct compiled_function {
	Dwarf_Die die;
	uint64_t first_address;
	bool calls_are_read;
	struct die_tree inlined_calls;
};

/// Most functions are at the top of their unit, and looking into the rest costs several times more.
enum reading {
	READ_NOTHING,
	READ_NAMESPACES,
	READ_ALL_SCOPES,
};

struct unit {
	/// For split DWARF, the skeleton, which has the lines.
	Dwarf_Die root;
	enum reading reading;
	VEC(struct compiled_function) functions;
	struct range_map functions_by_address;
	/// From the key of a function's origin to its index in `functions`.
	struct index_map functions_by_origin;
	/// Namespaces, types and functions, by the keys of the entries in them.
	struct die_tree scopes;
	/// Linkers move the code that they discard to address 0, where a long function's lines then
	/// mix with those of real code. This is where the longest ends.
	uint64_t discarded_end;
};

struct dwarf_index {
	const struct elf_file *module;
	VEC(struct unit *) units;
	struct range_map units_by_address;
	/// From libdw's handle to an index in `units`.
	struct index_map units_by_handle;
	struct string_table paths;
	/// From the address of libdw's string to an index in `paths`.
	struct index_map paths_by_spelling;
	const char *missing_split_file;
	size_t unreadable_unit_count;
};

/// Unlike an offset, this is unique across the main, the dwz and the .dwo files.
static uint64_t die_key(const Dwarf_Die *die)
{
	return (uintptr_t)die->addr;
}

/// Maps the code of an entry to `value`. Returns its first address, or 0 if it has no code.
static uint64_t map_code(const struct dwarf_index *index, struct unit *unit, Dwarf_Die *die,
			 struct range_map *map, size_t value)
{
	uint64_t first = 0;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;
	GElf_Phdr segment;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (start == 0 && end > unit->discarded_end)
			unit->discarded_end = end;
		if (start == 0 || start >= end ||
		    !elf_file_code_segment(index->module, start, &segment))
			continue;
		range_map_add(map, start, end, (uint32_t)value);
		first = first ? first : start;
	}
	return first;
}

static struct unit *add_unit(struct dwarf_index *index, const Dwarf_Die *root)
{
	struct unit *unit = memory_new(1, sizeof(*unit));
	unit->root = *root;
	index_map_put(&index->units_by_handle, (uintptr_t)root->cu, (uint32_t)index->units.count);
	VEC_PUSH(&index->units, unit);
	return unit;
}

struct dwarf_index *dwarf_index_new(Dwarf *dwarf, const struct elf_file *module)
{
	struct dwarf_index *index = memory_new(1, sizeof(*index));
	index->module = module;
	// .debug_aranges would be no quicker, and lacks the units that clang compiled.
	Dwarf_Die root;
	for (Dwarf_CU *handle = NULL;
	     dwarf_get_units(dwarf, handle, &handle, NULL, NULL, &root, NULL) == 0;)
		if (root.addr)
			add_unit(index, &root);
		else
			index->unreadable_unit_count++;
	// Of the units that claim one C++ inline function, the linker kept the first one's code.
	for (size_t i = index->units.count; i-- > 0;) {
		struct unit *unit = index->units.items[i];
		map_code(index, unit, &unit->root, &index->units_by_address, i);
	}
	return index;
}

static void add_function(struct dwarf_index *index, struct unit *unit, Dwarf_Die *die)
{
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return;
	size_t number = unit->functions.count;
	uint64_t first = map_code(index, unit, die, &unit->functions_by_address, number);
	if (!first)
		return;
	VEC_PUSH(&unit->functions, (struct compiled_function){.die = *die, .first_address = first});
	Dwarf_Die origin = die_origin(*die);
	index_map_put(&unit->functions_by_origin, die_key(&origin), (uint32_t)number);
}

static bool is_worth_reading(int tag, enum reading reading)
{
	if (tag == DW_TAG_namespace || tag == DW_TAG_module)
		return true;
	return reading == READ_ALL_SCOPES &&
	       (tag == DW_TAG_subprogram || tag == DW_TAG_class_type ||
		tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
		tag == DW_TAG_lexical_block);
}

/// `end` is a key beyond those of the entries in the scope.
static void read_scope(struct dwarf_index *index, struct unit *unit, struct nested_die scope,
		       uint64_t end, unsigned depth)
{
	Dwarf_Die child;
	if (depth > MAX_SCOPE_DEPTH || dwarf_child(&scope.die, &child) != 0)
		return;
	uint32_t number = (uint32_t)unit->scopes.dies.count;
	VEC_PUSH(&unit->scopes.dies, scope);
	range_map_add(&unit->scopes.by_address, die_key(&child), end, number);

	for (bool more = true; more;) {
		Dwarf_Die die = child;
		int tag = dwarf_tag(&die);
		more = dwarf_siblingof(&die, &child) == 0;
		if (tag == DW_TAG_subprogram)
			add_function(index, unit, &die);
		if (is_worth_reading(tag, unit->reading))
			read_scope(index, unit, (struct nested_die){die, number},
				   more ? die_key(&child) : end, depth + 1);
	}
}

static void die_tree_release(struct die_tree *tree)
{
	vec_release(&tree->dies);
	range_map_release(&tree->by_address);
}

static void forget_contents(struct unit *unit)
{
	VEC_FOREACH(function, &unit->functions)
		die_tree_release(&function->inlined_calls);
	vec_release(&unit->functions);
	range_map_release(&unit->functions_by_address);
	index_map_release(&unit->functions_by_origin);
	die_tree_release(&unit->scopes);
	*unit = (struct unit){.root = unit->root, .discarded_end = unit->discarded_end};
}

static struct unit *read_unit(struct dwarf_index *index, struct unit *unit, enum reading reading)
{
	if (unit->reading >= reading)
		return unit;
	forget_contents(unit);
	unit->reading = reading;

	uint8_t type;
	Dwarf_Die root;
	Dwarf_Die split_root;
	if (dwarf_cu_info(unit->root.cu, NULL, &type, &root, &split_root, NULL, NULL, NULL) != 0)
		return unit;
	if (type == DW_UT_skeleton && split_root.addr) {
		root = split_root;
	} else if (type == DW_UT_skeleton && !index->missing_split_file) {
		const char *name = die_string(&root, DW_AT_dwo_name);
		index->missing_split_file = name ? name : die_string(&root, DW_AT_GNU_dwo_name);
	}
	read_scope(index, unit, (struct nested_die){root, NO_INDEX}, UINT64_MAX, 0);
	return unit;
}

static struct unit *unit_at(struct dwarf_index *index, uint64_t elf_vaddr)
{
	uint32_t number = range_map_find(&index->units_by_address, elf_vaddr);
	return number == NO_INDEX ? NULL
				  : read_unit(index, index->units.items[number], READ_NAMESPACES);
}

/// With LTO or dwz, it need not be a unit that has code.
static struct unit *unit_of(struct dwarf_index *index, Dwarf_Die *die)
{
	uint32_t number = index_map_get(&index->units_by_handle, (uintptr_t)die->cu);
	if (number != NO_INDEX)
		return read_unit(index, index->units.items[number], READ_ALL_SCOPES);
	Dwarf_Die root;
	return dwarf_diecu(die, &root, NULL, NULL)
		       ? read_unit(index, add_unit(index, &root), READ_ALL_SCOPES)
		       : NULL;
}

/// The result is valid until the next unit is read.
static struct compiled_function *function_at(struct dwarf_index *index, struct unit *unit,
					     uint64_t elf_vaddr)
{
	if (!unit)
		return NULL;
	if (range_map_find(&unit->functions_by_address, elf_vaddr) == NO_INDEX)
		read_unit(index, unit, READ_ALL_SCOPES);
	uint32_t number = range_map_find(&unit->functions_by_address, elf_vaddr);
	return number == NO_INDEX ? NULL : &unit->functions.items[number];
}

bool dwarf_index_function(struct dwarf_index *index, uint64_t elf_vaddr, Dwarf_Die *out)
{
	const struct compiled_function *function =
		function_at(index, unit_at(index, elf_vaddr), elf_vaddr);
	if (function)
		*out = function->die;
	return function;
}

static void read_inlined_calls(struct dwarf_index *index, struct unit *unit,
			       struct nested_die scope, struct die_tree *calls, unsigned depth)
{
	Dwarf_Die child;
	if (depth > MAX_SCOPE_DEPTH || dwarf_child(&scope.die, &child) != 0)
		return;
	do {
		int tag = dwarf_tag(&child);
		struct nested_die inner = {child, scope.parent};
		if (tag == DW_TAG_inlined_subroutine) {
			VEC_PUSH(&calls->dies, inner);
			inner.parent = (uint32_t)calls->dies.count - 1;
			map_code(index, unit, &child, &calls->by_address, inner.parent);
		}
		if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
			read_inlined_calls(index, unit, inner, calls, depth + 1);
	} while (dwarf_siblingof(&child, &child) == 0);
}

static struct die_tree *inlined_calls_of(struct dwarf_index *index, struct unit *unit,
					 struct compiled_function *function)
{
	if (!function->calls_are_read)
		read_inlined_calls(index, unit, (struct nested_die){function->die, NO_INDEX},
				   &function->inlined_calls, 0);
	function->calls_are_read = true;
	return &function->inlined_calls;
}

void dwarf_index_inlined_calls(struct dwarf_index *index, uint64_t elf_vaddr, die_list *calls)
{
	calls->count = 0;
	struct unit *unit = unit_at(index, elf_vaddr);
	struct compiled_function *function = function_at(index, unit, elf_vaddr);
	if (!function)
		return;
	struct die_tree *tree = inlined_calls_of(index, unit, function);
	for (uint32_t number = range_map_find(&tree->by_address, elf_vaddr); number != NO_INDEX;) {
		Dwarf_Die *call = &tree->dies.items[number].die;
		number = tree->dies.items[number].parent;
		if (!die_is_rejoined_part(call, number == NO_INDEX ? &function->die
								   : &tree->dies.items[number].die))
			VEC_PUSH(calls, *call);
	}
}

/// `spelling` is a name from the file table of the unit at `root`.
static const char *full_path(struct dwarf_index *index, Dwarf_Die *root, const char *spelling)
{
	if (!spelling)
		return NULL;
	uint32_t number = index_map_get(&index->paths_by_spelling, (uintptr_t)spelling);
	if (number == NO_INDEX) {
		// libdw has put the unit's folder before some names. That matters if it is
		// relative.
		const char *folder = die_string(root, DW_AT_comp_dir);
		if (folder && text_starts_with(spelling, folder) && spelling[strlen(folder)] == '/')
			folder = NULL;
		AUTO(memory_release) char *path = source_path(folder, spelling);
		number = string_table_intern(&index->paths, path);
		index_map_put(&index->paths_by_spelling, (uintptr_t)spelling, number);
	}
	return index->paths.strings.items[number];
}

struct source_position dwarf_index_line(struct dwarf_index *index, uint64_t elf_vaddr)
{
	struct unit *unit = unit_at(index, elf_vaddr);
	if (!unit || elf_vaddr <= unit->discarded_end)
		return (struct source_position){0};
	Dwarf_Line *row = dwarf_getsrc_die(&unit->root, elf_vaddr);
	int line;
	if (!row || dwarf_lineno(row, &line) != 0)
		return (struct source_position){0};
	return (struct source_position){
		.file = full_path(index, &unit->root, dwarf_linesrc(row, NULL, NULL)),
		.line = (uint32_t)line,
	};
}

static void survey_ranges(const struct range_map *map, struct code_survey *survey)
{
	VEC_FOREACH(range, &map->ranges) {
		code_survey_add(survey, range->start);
		code_survey_add(survey, range->end);
	}
}

static bool has_wanted_file(struct dwarf_index *index, struct unit *unit,
			    const struct code_survey *survey)
{
	Dwarf_Files *files;
	size_t count = 0;
	dwarf_getsrcfiles(&unit->root, &files, &count);
	for (size_t i = 0; i < count; i++) {
		const char *path =
			full_path(index, &unit->root, dwarf_filesrc(files, i, NULL, NULL));
		if (path && survey->wants_file(survey->context, path))
			return true;
	}
	return false;
}

static void survey_row(struct dwarf_index *index, struct unit *unit, Dwarf_Line *row,
		       struct code_survey *survey)
{
	Dwarf_Addr elf_vaddr;
	if (dwarf_lineaddr(row, &elf_vaddr) != 0)
		return;
	code_survey_add(survey, elf_vaddr);

	bool is_statement;
	bool is_end;
	int line;
	if (!survey->take_statement || dwarf_linebeginstatement(row, &is_statement) != 0 ||
	    dwarf_lineendsequence(row, &is_end) != 0 || dwarf_lineno(row, &line) != 0)
		return;
	const char *path = full_path(index, &unit->root, dwarf_linesrc(row, NULL, NULL));
	if (path && is_statement && !is_end && elf_vaddr > unit->discarded_end)
		survey->take_statement(survey->context, path, (uint32_t)line, elf_vaddr);
}

static void survey_unit(struct dwarf_index *index, struct unit *unit, struct code_survey *survey)
{
	Dwarf_Lines *rows;
	size_t count;
	if (dwarf_getsrclines(&unit->root, &rows, &count) != 0) {
		const char *reason = dwarf_errmsg(-1);
		const char *name = dwarf_diename(&unit->root);
		string_list_adopt(&survey->unreadable_units,
				  string_format("the lines of %s cannot be read (%s)",
						name ? name : "a unit without a name", reason));
		return;
	}
	survey->has_lines = true;
	if (!has_wanted_file(index, unit, survey))
		return;
	for (size_t i = 0; i < count; i++)
		survey_row(index, unit, dwarf_onesrcline(rows, i), survey);
	read_unit(index, unit, READ_ALL_SCOPES);
	survey_ranges(&unit->functions_by_address, survey);
	VEC_FOREACH(function, &unit->functions)
		survey_ranges(&inlined_calls_of(index, unit, function)->by_address, survey);
}

void dwarf_index_survey(struct dwarf_index *index, struct code_survey *survey)
{
	survey_ranges(&index->units_by_address, survey);
	VEC_FOREACH(unit, &index->units) {
		Dwarf_Die *root = &(*unit)->root;
		bool has_code =
			dwarf_hasattr(root, DW_AT_low_pc) || dwarf_hasattr(root, DW_AT_ranges);
		if (has_code && dwarf_srclang(root) != DW_LANG_Go)
			survey_unit(index, *unit, survey);
	}
	if (index->unreadable_unit_count > 0)
		string_list_adopt(&survey->unreadable_units,
				  string_format("%zu unit%s of an unknown DWARF version or kind",
						index->unreadable_unit_count,
						text_plural(index->unreadable_unit_count)));
}

/// dwarf_decl_file() of elfutils 0.188 takes file 0 for "none", but in DWARF 5 it is the unit's
/// own.
static const char *file_attribute(struct dwarf_index *index, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Half version;
	Dwarf_Die root;
	Dwarf_Files *files;
	if (!dwarf_attr_integrate(die, name, &attribute) ||
	    dwarf_formudata(&attribute, &number) != 0 ||
	    !dwarf_cu_die(attribute.cu, &root, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (number == 0 && version < 5) || dwarf_getsrcfiles(&root, &files, NULL) != 0)
		return NULL;
	return full_path(index, &root, dwarf_filesrc(files, number, NULL, NULL));
}

/// Finds the namespace, type or function in which an entry is declared.
static bool find_scope(struct dwarf_index *index, Dwarf_Die die, Dwarf_Die *out)
{
	Dwarf_Die declaration = die_declaration(die);
	struct unit *unit = unit_of(index, &declaration);
	uint32_t number =
		unit ? range_map_find(&unit->scopes.by_address, die_key(&declaration)) : NO_INDEX;
	for (; number != NO_INDEX; number = unit->scopes.dies.items[number].parent) {
		struct nested_die scope = unit->scopes.dies.items[number];
		if (scope.parent != NO_INDEX && dwarf_tag(&scope.die) != DW_TAG_lexical_block) {
			*out = scope.die;
			return true;
		}
	}
	return false;
}

struct source_position dwarf_index_definition(struct dwarf_index *index, Dwarf_Die *function)
{
	Dwarf_Die placed = *function;
	if (!dwarf_hasattr_integrate(function, DW_AT_decl_line) && die_is_lambda_body(function))
		find_scope(index, *function, &placed);
	return (struct source_position){file_attribute(index, &placed, DW_AT_decl_file),
					die_number(&placed, DW_AT_decl_line)};
}

struct source_position dwarf_index_call_site(struct dwarf_index *index, Dwarf_Die *call)
{
	return (struct source_position){file_attribute(index, call, DW_AT_call_file),
					die_number(call, DW_AT_call_line)};
}

bool dwarf_index_own_code(struct dwarf_index *index, uint64_t elf_vaddr, Dwarf_Die *call,
			  uint64_t *out)
{
	struct unit *unit = unit_at(index, elf_vaddr);
	Dwarf_Die origin = die_origin(*call);
	// Lambdas and Fortran's internal procedures are inside other functions.
	if (unit && !die_linkage_name(&origin) && !die_is_c(&origin))
		read_unit(index, unit, READ_ALL_SCOPES);
	uint32_t number =
		unit ? index_map_get(&unit->functions_by_origin, die_key(&origin)) : NO_INDEX;
	if (number != NO_INDEX)
		*out = unit->functions.items[number].first_address;
	return number != NO_INDEX;
}

static const char *scope_name(Dwarf_Die *scope)
{
	const char *name = dwarf_diename(scope);
	if (name)
		return name;
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return die_is_lambda_type(scope) ? "{lambda}" : "{unnamed type}";
}

static void append_scoped_name(struct dwarf_index *index, Dwarf_Die die, unsigned depth,
			       struct buffer *out)
{
	Dwarf_Die scope;
	if (depth < MAX_NAME_SCOPES && find_scope(index, die, &scope)) {
		append_scoped_name(index, scope, depth + 1, out);
		buffer_puts(out, "::");
	}
	buffer_puts(out, scope_name(&die));
}

char *dwarf_index_scoped_name(struct dwarf_index *index, Dwarf_Die *function)
{
	const char *own_name = dwarf_diename(function);
	if (!own_name)
		return NULL;
	Dwarf_Die origin = die_origin(*function);
	if (!die_is_cxx(&origin))
		return string_copy(own_name);
	AUTO(buffer_release) struct buffer name = {0};
	append_scoped_name(index, *function, 0, &name);
	return string_copy(buffer_text(&name));
}

const char *dwarf_index_missing_split_file(const struct dwarf_index *index)
{
	return index->missing_split_file;
}

void dwarf_index_free(struct dwarf_index *index)
{
	VEC_FOREACH(unit, &index->units) {
		forget_contents(*unit);
		free(*unit);
	}
	vec_release(&index->units);
	range_map_release(&index->units_by_address);
	index_map_release(&index->units_by_handle);
	string_table_release(&index->paths);
	index_map_release(&index->paths_by_spelling);
	free(index);
}
