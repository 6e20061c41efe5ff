/// Names the code of an ELF file, from its symbol tables and its DWARF, or from Go's tables.
#include <sys/param.h>

#include "base/file.h"
#include "base/go_name.h"
#include "base/sorted.h"
#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/function_symbols.h"
#include "symbols/function_table.h"
#include "symbols/go_frames.h"
#include "symbols/labels.h"
#include "symbols/loose_name.h"
#include "symbols/plt.h"
#include "symbols/symbolizer_kind.h"
#include "symbols/unwind_table.h"

struct file_symbolizer {
	struct symbolizer common;
	const struct elf_file *borrowed_file;
	struct debug_search search;
	string_list folders;

	/// NULL until the first address.
	struct elf_file *file;
	bool has_go_code;
	struct go_frames go;
	go_frame_list go_stack;

	/// NULL until the first address outside Go code.
	struct unwind_table *unwind_table;
	bool is_stripped;
	/// NULL for a stripped file with no debug information. Its functions have no clones, no
	/// namesakes and no sources, so `exported` does as well, at a tenth of the cost.
	struct function_table *functions;
	function_symbol_list exported;
	struct debug_info debug;
	struct elf_file *embedded_file;
	/// For a stripped file, from its debug file. NULL until needed.
	struct function_table *debug_functions;
	struct plt plt;
	label_list labels;
	bool labels_are_read;

	/// The functions met so far, without a place in them.
	source_frame_list known;
	/// To indices in `known`, from the address of a table's function, a symbol, a DWARF entry
	/// or a Go name.
	struct index_map known_by_source;
	die_list inlined_calls;
};

/// A function of one of the two tables. `function` is NULL for none.
struct listed_function {
	const struct function_table *table;
	const struct binary_function *function;
};

static const struct elf_file *debug_symbols_file(const struct file_symbolizer *self)
{
	return self->debug.separate_file ? self->debug.separate_file : self->embedded_file;
}

static struct error *explain_lack(struct file_symbolizer *self)
{
	if (self->debug.problem)
		return TAKE(self->debug.problem);
	if (!self->has_go_code && file_has_go_code(self->file))
		return error_hint(error_new("its Go tables cannot be read"),
				  "build it with Go 1.18 or later");
	// There is nothing to be done about the vDSO.
	if (self->debug.index || strcmp(self->search.path, VDSO_PATH) == 0)
		return NULL;
	if (self->is_stripped && !debug_symbols_file(self))
		return error_hint(
			error_new("it is stripped, so only exported functions have names"),
			"install its debug package, or set DEBUGINFOD_URLS");
	return error_hint(
		error_new(
			"it has no debug information, so lines and inlined functions are missing"),
		"build it with -g, or install its debug package");
}

static void load(struct file_symbolizer *self)
{
	self->is_stripped = file_is_stripped(self->file);
	self->unwind_table = unwind_table_new(self->file);
	self->debug = debug_info_load(self->file, &self->search);
	if (self->is_stripped && !self->debug.separate_file)
		self->embedded_file = debug_file_embedded(self->file);
	if (self->is_stripped && !self->debug.index && !debug_symbols_file(self))
		function_symbols_read(self->file, &self->exported);
	else
		self->functions = function_table_new(self->file);

	struct error *lack = explain_lack(self);
	if (lack)
		symbolizer_set_shortfall(&self->common, lack);
}

static const struct function_table *debug_functions(struct file_symbolizer *self)
{
	if (!self->debug_functions && self->is_stripped && debug_symbols_file(self))
		self->debug_functions = function_table_new(debug_symbols_file(self));
	return self->debug_functions;
}

static uint64_t entry_address(struct listed_function listed)
{
	return listed.table->pieces.items[listed.function->main_piece].elf_vaddr;
}

static struct listed_function listed_at(const struct function_table *table, uint64_t elf_vaddr)
{
	const struct code_piece *piece = table ? function_table_piece_at(table, elf_vaddr) : NULL;
	return (struct listed_function){table,
					piece ? &table->functions.items[piece->function] : NULL};
}

/// The file's own table comes first, so that a debug file never changes a function's name.
static struct listed_function function_at(struct file_symbolizer *self, uint64_t elf_vaddr)
{
	struct listed_function own = listed_at(self->functions, elf_vaddr);
	if (own.function)
		return own;
	struct listed_function listed = listed_at(debug_functions(self), elf_vaddr);
	if (listed.function)
		own = listed_at(self->functions, entry_address(listed));
	return own.function ? own : listed;
}

static bool recall(const struct file_symbolizer *self, const void *source, struct source_frame *out)
{
	uint32_t index = index_map_get(&self->known_by_source, (uintptr_t)source);
	if (index != NO_INDEX)
		*out = self->known.items[index];
	return index != NO_INDEX;
}

static struct source_frame remember(struct file_symbolizer *self, const void *source,
				    struct source_frame frame)
{
	index_map_put(&self->known_by_source, (uintptr_t)source, (uint32_t)self->known.count);
	VEC_PUSH(&self->known, frame);
	return frame;
}

static uint32_t count_earlier_namesakes(struct listed_function listed)
{
	uint32_t count = 0;
	for (const struct binary_function *other = listed.function;
	     other->next_namesake != NO_INDEX;) {
		other = &listed.table->functions.items[other->next_namesake];
		count += strcmp(other->unit, listed.function->unit) == 0;
	}
	return count;
}

static struct source_frame listed_frame(struct file_symbolizer *self, struct listed_function listed)
{
	struct source_frame frame;
	if (recall(self, listed.function, &frame))
		return frame;

	struct source_position position = {0};
	Dwarf_Die die;
	if (self->debug.index &&
	    dwarf_index_function(self->debug.index, entry_address(listed), &die))
		position = dwarf_index_definition(self->debug.index, &die);
	// GCC defines the body of a region nowhere, but it starts at the directive.
	if (self->debug.index && position.line == 0 &&
	    symbol_is_openmp_body(listed.function->symbol))
		position = dwarf_index_line(self->debug.index, entry_address(listed));
	frame = symbolizer_frame(&self->common, listed.function->symbol,
				 position.file ? position.file : listed.function->unit,
				 position.line);
	// Namesakes from one line are copies of one function, such as a header's static one.
	if (position.line == 0)
		frame.ordinal = count_earlier_namesakes(listed);
	return remember(self, listed.function, frame);
}

/// Linkers and compilers fold identical functions, so shared code does not prove that two are one.
static bool is_defined_at(struct file_symbolizer *self, struct listed_function listed,
			  struct source_position position)
{
	if (!listed.function || !position.file)
		return false;
	struct source_frame frame = listed_frame(self, listed);
	return frame.function_line == position.line &&
	       strcmp(frame.function_file, position.file) == 0;
}

static struct listed_function function_named(struct file_symbolizer *self, const char *symbol)
{
	const struct function_table *table = self->functions;
	uint32_t index = function_table_find(table, symbol);
	if (index == NO_INDEX && debug_functions(self)) {
		table = debug_functions(self);
		index = function_table_find(table, symbol);
	}
	if (index == NO_INDEX)
		return (struct listed_function){0};
	return function_at(self, entry_address((struct listed_function){
					 table, &table->functions.items[index]}));
}

/// DWARF may give an alias of the symbol that the table goes by, as it does for constructors.
static struct listed_function find_alias(struct file_symbolizer *self, const char *symbol)
{
	AUTO(memory_release) char *variant = symbol_base_variant(symbol);
	struct listed_function listed = function_named(self, variant ? variant : symbol);
	return listed.function && strcmp(listed.function->symbol, symbol) != 0
		       ? listed
		       : (struct listed_function){0};
}

/// Names a function as its own machine code is named, if it has any.
static struct source_frame describe_die(struct file_symbolizer *self, uint64_t elf_vaddr,
					Dwarf_Die *die)
{
	struct dwarf_index *index = self->debug.index;
	struct source_position position = dwarf_index_definition(index, die);
	struct listed_function listed = {0};
	uint64_t own_code;
	if (dwarf_index_own_code(index, elf_vaddr, die, &own_code))
		listed = function_at(self, own_code);
	if (is_defined_at(self, listed, position))
		return listed_frame(self, listed);

	const char *symbol = die_linkage_name(die);
	AUTO(memory_release)
	char *scoped_name = symbol ? NULL : dwarf_index_scoped_name(index, die);
	if (!symbol)
		symbol = scoped_name ? scoped_name : "{unnamed function}";
	listed = find_alias(self, symbol);
	if (is_defined_at(self, listed, position))
		return listed_frame(self, listed);
	return symbolizer_frame(&self->common, symbol, position.file, position.line);
}

static struct source_frame die_frame(struct file_symbolizer *self, uint64_t elf_vaddr,
				     Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(*die);
	struct source_frame frame;
	if (recall(self, origin.addr, &frame))
		return frame;
	return remember(self, origin.addr, describe_die(self, elf_vaddr, &origin));
}

static const struct label *label_at(struct file_symbolizer *self, uint64_t elf_vaddr)
{
	if (!self->labels_are_read) {
		labels_read(&self->labels, self->file, self->file);
		if (debug_symbols_file(self))
			labels_read(&self->labels, self->file, debug_symbols_file(self));
	}
	self->labels_are_read = true;
	return labels_find(&self->labels, self->file, self->unwind_table, elf_vaddr);
}

static bool find_stub_frame(struct file_symbolizer *self, uint64_t elf_vaddr,
			    struct source_frame *out)
{
	struct plt_target target;
	if (!plt_find(&self->plt, self->file, elf_vaddr, &target))
		return false;
	const struct label *resolver = target.symbol ? NULL : label_at(self, target.resolver_vaddr);
	if (resolver)
		target.symbol = resolver->symbol;
	if (!target.symbol)
		return false;
	AUTO(memory_release) char *symbol = string_format("%s" PLT_SUFFIX, target.symbol);
	*out = symbolizer_frame(&self->common, symbol, NULL, 0);
	return true;
}

static bool find_exported_frame(struct file_symbolizer *self, uint64_t elf_vaddr,
				struct source_frame *out)
{
	const struct function_symbol *found = function_symbols_at(&self->exported, elf_vaddr);
	if (found && !recall(self, found, out)) {
		AUTO(memory_release)
		char *symbol = string_copy_prefix(found->name, symbol_original_length(found->name));
		*out = remember(self, found, symbolizer_frame(&self->common, symbol, "", 0));
	}
	return found;
}

/// Finds the function that has the address in machine code of its own.
static bool find_outer_frame(struct file_symbolizer *self, uint64_t elf_vaddr,
			     struct source_frame *out)
{
	struct listed_function listed = function_at(self, elf_vaddr);
	if (listed.function) {
		*out = listed_frame(self, listed);
		return true;
	}
	if (find_exported_frame(self, elf_vaddr, out) || find_stub_frame(self, elf_vaddr, out))
		return true;
	Dwarf_Die die;
	if (self->debug.index && dwarf_index_function(self->debug.index, elf_vaddr, &die)) {
		*out = die_frame(self, elf_vaddr, &die);
		return true;
	}
	const struct label *label = label_at(self, elf_vaddr);
	if (label)
		*out = symbolizer_frame(&self->common, label->symbol, NULL, 0);
	return label;
}

static void push_frame(source_frame_list *frames, struct source_frame frame,
		       struct source_position place)
{
	frame.file = place.file ? place.file : "";
	frame.line = place.line;
	VEC_PUSH(frames, frame);
}

/// Returns the place in the outer function.
static struct source_position push_inlined_frames(struct file_symbolizer *self, uint64_t elf_vaddr,
						  source_frame_list *frames)
{
	struct dwarf_index *index = self->debug.index;
	struct source_position place = dwarf_index_line(index, elf_vaddr);
	dwarf_index_inlined_calls(index, elf_vaddr, &self->inlined_calls);
	VEC_FOREACH(call, &self->inlined_calls) {
		push_frame(frames, die_frame(self, elf_vaddr, call), place);
		place = dwarf_index_call_site(index, call);
	}

	const char *missing = dwarf_index_missing_split_file(index);
	if (missing && !self->common.shortfall)
		symbolizer_set_shortfall(
			&self->common,
			error_hint(
				error_new(
					"inlined functions are missing, as %s is absent or from another build",
					missing),
				"keep the .dwo files where they were compiled (.dwp files are not read)"));
	return place;
}

/// Go's tables have no file for a function, so it is that of the first place seen in it. A wrapper
/// that the compiler made has the name of the function that it calls, but is another one.
static struct source_frame go_function_frame(struct file_symbolizer *self,
					     const struct go_frame *go)
{
	const char *symbol = string_table_keep(&self->common.strings, go->name);
	bool has_source = *go->file && strcmp(go->file, "<autogenerated>") != 0;
	struct source_frame frame;
	if (has_source && recall(self, symbol, &frame))
		return frame;
	AUTO(memory_release) char *name = go_name_of_symbol(symbol);
	frame = (struct source_frame){.symbol = symbol,
				      .name = string_table_keep(&self->common.strings, name),
				      .function_file = go->file,
				      .function_line = go->start_line};
	return has_source ? remember(self, symbol, frame) : frame;
}

static bool push_go_frames(struct file_symbolizer *self, uint64_t elf_vaddr,
			   source_frame_list *frames)
{
	if (!self->has_go_code || !go_frames_find(&self->go, elf_vaddr, &self->go_stack))
		return false;
	VEC_FOREACH(go, &self->go_stack)
		push_frame(frames, go_function_frame(self, go),
			   (struct source_position){go->file, go->line});
	if (self->go.has_lost_calls && !self->common.shortfall)
		symbolizer_set_shortfall(
			&self->common,
			error_hint(error_new("its table of inlined Go functions cannot be read"),
				   "build it with -gcflags=-l to see every function"));
	return true;
}

static struct source_frame nameless_frame(struct file_symbolizer *self, uint64_t elf_vaddr)
{
	uint64_t start;
	bool is_bounded = unwind_table_function_start(self->unwind_table, elf_vaddr, &start);
	if (!is_bounded)
		start = elf_vaddr;
	struct source_frame frame =
		symbolizer_nameless_frame(&self->common, path_base_name(self->search.path), start);
	frame.is_unbounded = !is_bounded;
	return frame;
}

/// Lowers *end to the first start after an address, among `vec`, which is in order of address.
#define LOWER_TO_NEXT_START(end, vec, address)                               \
	do {                                                                 \
		size_t next_ = VEC_COUNT_UP_TO(vec, elf_vaddr, address);     \
		if (next_ < (vec)->count)                                    \
			*(end) = MIN(*(end), (vec)->items[next_].elf_vaddr); \
	} while (0)

/// Without lines, the answer holds until the function ends or another name begins.
static uint64_t find_reach(struct file_symbolizer *self, uint64_t elf_vaddr)
{
	if (self->debug.index || debug_symbols_file(self) || self->has_go_code)
		return 0;
	const struct code_piece *piece =
		self->functions ? function_table_piece_at(self->functions, elf_vaddr) : NULL;
	const struct function_symbol *symbol = function_symbols_at(&self->exported, elf_vaddr);
	uint64_t end;
	if (piece) {
		end = piece->elf_vaddr + piece->size_bytes;
	} else if (symbol) {
		end = symbol->elf_vaddr + symbol->size_bytes;
	} else {
		end = unwind_table_entry_end(self->unwind_table, elf_vaddr);
		// One entry covers all of the PLT.
		struct plt_target target;
		if (label_at(self, elf_vaddr) ||
		    plt_find(&self->plt, self->file, elf_vaddr, &target) ||
		    plt_find(&self->plt, self->file, end - 1, &target))
			return 0;
		LOWER_TO_NEXT_START(&end, &self->labels, elf_vaddr);
	}
	if (self->functions)
		LOWER_TO_NEXT_START(&end, &self->functions->pieces, elf_vaddr);
	LOWER_TO_NEXT_START(&end, &self->exported, elf_vaddr);
	return end - elf_vaddr;
}

static struct file_symbolizer *open_file(struct symbolizer *symbolizer)
{
	struct file_symbolizer *self = (struct file_symbolizer *)symbolizer;
	if (!self->file) {
		self->file = elf_file_share(self->borrowed_file);
		self->has_go_code = go_frames_open(self->file, &self->go);
	}
	return self;
}

/// Rust's own main function is called by a generated one, which never has lines.
static bool is_main(const char *symbol)
{
	return strcmp(symbol, "main") == 0 ||
	       (text_starts_with(symbol, "_ZN") && strstr(symbol, "4main17h")) ||
	       (text_starts_with(symbol, "_RNvC") && text_ends_with(symbol, "4main"));
}

static bool main_lacks_lines(const struct file_symbolizer *self)
{
	if (!self->debug.index || self->has_go_code)
		return false;
	bool has_main = false;
	VEC_FOREACH(function, &self->functions->functions) {
		if (!is_main(function->symbol))
			continue;
		has_main = true;
		uint64_t elf_vaddr =
			entry_address((struct listed_function){self->functions, function});
		if (dwarf_index_line(self->debug.index, elf_vaddr).file)
			return false;
	}
	return has_main;
}

void symbolizer_survey(struct symbolizer *symbolizer, struct code_survey *survey)
{
	struct file_symbolizer *self = open_file(symbolizer);
	if (self->has_go_code)
		go_frames_survey(&self->go, survey);
	// Go's own tables do without DWARF, unless there is C code too.
	struct cursor rules;
	if (self->has_go_code && !elf_file_section(self->file, ".eh_frame", &rules))
		self->search.names_only = true;
	if (!self->unwind_table)
		load(self);
	if (self->debug.index)
		dwarf_index_survey(self->debug.index, survey);
	else if (self->has_go_code)
		symbolizer->shortfall = NULL;
	survey->has_whole_functions = self->functions && !self->is_stripped &&
				      (!survey->has_lines || main_lacks_lines(self));
	if (survey->has_whole_functions)
		VEC_FOREACH(piece, &self->functions->pieces) {
			code_survey_add(survey, piece->elf_vaddr);
			code_survey_add(survey, piece->elf_vaddr + piece->size_bytes);
		}
	code_survey_settle(survey, self->file);
}

static bool resolve(struct symbolizer *symbolizer, uint64_t elf_vaddr, source_frame_list *frames)
{
	struct file_symbolizer *self = open_file(symbolizer);
	if (push_go_frames(self, elf_vaddr, frames))
		return true;
	if (!self->unwind_table)
		load(self);

	struct source_frame outer;
	bool is_named = find_outer_frame(self, elf_vaddr, &outer);
	if (!is_named)
		outer = nameless_frame(self, elf_vaddr);
	outer.reach_bytes = find_reach(self, elf_vaddr);
	if (!is_named) {
		VEC_PUSH(frames, outer);
		return false;
	}
	struct source_position place = {0};
	if (self->debug.index && self->search.skips_inlining)
		place = dwarf_index_line(self->debug.index, elf_vaddr);
	else if (self->debug.index)
		place = push_inlined_frames(self, elf_vaddr, frames);
	push_frame(frames, outer, place);
	return true;
}

static void release(struct symbolizer *symbolizer)
{
	struct file_symbolizer *self = (struct file_symbolizer *)symbolizer;
	function_table_release(&self->functions);
	function_table_release(&self->debug_functions);
	elf_file_release(&self->embedded_file);
	debug_info_release(&self->debug);
	unwind_table_release(&self->unwind_table);
	elf_file_release(&self->file);
	string_list_release(&self->folders);
	plt_release(&self->plt);
	vec_release(&self->exported);
	vec_release(&self->labels);
	go_frames_release(&self->go);
	vec_release(&self->go_stack);
	vec_release(&self->known);
	index_map_release(&self->known_by_source);
	vec_release(&self->inlined_calls);
}

struct symbolizer *symbolizer_for_file(const struct elf_file *file,
				       const struct debug_search *search)
{
	struct file_symbolizer *self = memory_new(1, sizeof(*self));
	self->common = (struct symbolizer){.resolve = resolve, .release = release};
	self->borrowed_file = file;
	if (search->folders)
		string_list_add_all(&self->folders, search->folders);
	self->search = *search;
	self->search.path = string_table_keep(&self->common.strings, search->path);
	self->search.folders = self->folders.items;
	return &self->common;
}
