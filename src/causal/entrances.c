#include "causal/entrances.h"

#include "base/buffer.h"
#include "base/go_name.h"
#include "base/sorted.h"
#include "symbols/function_table.h"
#include "symbols/go_table.h"

struct search {
	const struct code_name *name;
	struct candidate_module module;
	struct debug_search debug;
	entrance_list *found;
	/// What tells the copies apart, in the order of their numbers.
	struct string_table copies;

	/// Where the statements start that may be entrances.
	VEC(struct code_bound) statements;
	bool last_was_wanted;
	/// A function, or a line that only calls one, may be inlined at any statement.
	bool seeks_inlined_calls;
	source_frame_list frames;

	/// The symbols met so far, and for each whether it is the function.
	struct string_table symbols;
	VEC(bool) is_wanted;
};

static void search_release(struct search *search)
{
	string_table_release(&search->copies);
	vec_release(&search->statements);
	vec_release(&search->frames);
	string_table_release(&search->symbols);
	vec_release(&search->is_wanted);
}

static bool is_the_function(const struct search *search, const char *symbol, const char *name)
{
	return code_name_is_function(search->name, search->module.path, symbol, name);
}

/// An inlined function is met at each of its statements in each of its copies.
static bool is_in_the_function(struct search *search, const struct source_frame *frame)
{
	uint32_t index = string_table_intern(&search->symbols, frame->symbol);
	if (index == search->is_wanted.count)
		VEC_PUSH(&search->is_wanted, is_the_function(search, frame->symbol, frame->name));
	return search->is_wanted.items[index];
}

static void add_entry_point(struct search *search, uint64_t elf_vaddr)
{
	VEC_FOREACH(known, search->found)
		if (known->elf_vaddr == elf_vaddr)
			return;
	AUTO(memory_release) char *key = string_format("%zu", search->found->count);
	VEC_PUSH(search->found,
		 (struct entrance){elf_vaddr, string_table_intern(&search->copies, key)});
}

static void search_symbols(struct search *search, const struct elf_file *file)
{
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	uint32_t aliased = function_table_find(table, search->name->pattern);
	VEC_FOREACH(piece, &table->pieces) {
		const struct binary_function *function = &table->functions.items[piece->function];
		AUTO(memory_release) char *name = symbol_demangle(function->symbol, function->unit);
		if (piece->kind == PIECE_WHOLE &&
		    (piece->function == aliased || is_the_function(search, function->symbol, name)))
			add_entry_point(search, piece->elf_vaddr);
	}
}

static void search_go_functions(struct search *search)
{
	struct go_table table;
	if (!go_table_open(search->module.file, &table))
		return;
	for (uint64_t position = 0; position < table.function_count; position++) {
		struct go_function function;
		if (!go_table_function(&table, position, &function))
			continue;
		AUTO(memory_release) char *name = go_name_of_symbol(function.name);
		if (is_the_function(search, function.name, name))
			add_entry_point(search, function.start);
	}
}

static void search_entry_points(struct search *search, bool is_in_scope)
{
	search_symbols(search, search->module.file);
	search_go_functions(search);
	AUTO(elf_file_release) struct elf_file *debug_file = NULL;
	if (is_in_scope)
		error_free(debug_file_find(search->module.file, &search->debug, &debug_file));
	if (debug_file)
		search_symbols(search, debug_file);
}

static bool wants_file(void *context, const char *path)
{
	const struct code_name *name = ((struct search *)context)->name;
	return !name->line || scope_pattern_matches(name->pattern, path);
}

static void take_statement(void *context, const char *path, uint32_t line, uint64_t elf_vaddr)
{
	struct search *search = context;
	bool is_wanted = line == search->name->line && wants_file(search, path);
	// Statements that follow one another on a line are one visit.
	if (search->seeks_inlined_calls || (is_wanted && !search->last_was_wanted))
		VEC_PUSH(&search->statements, (struct code_bound){elf_vaddr});
	search->last_was_wanted = is_wanted;
}

/// The copy of the code that the search's frames are in, from the one at `depth` outwards.
static uint32_t find_copy(struct search *search, size_t depth)
{
	AUTO(buffer_release) struct buffer key = {0};
	const source_frame_list *frames = &search->frames;
	buffer_puts(&key, frames->items[depth].symbol);
	for (size_t i = depth + 1; i < frames->count; i++)
		buffer_printf(&key, " %s:%u", frames->items[i].symbol, frames->items[i].line);
	return string_table_intern(&search->copies, buffer_text(&key));
}

/// A statement may start with code that is inlined into it, or have no instruction of its own.
static void add_line_entrance(struct search *search, uint64_t elf_vaddr)
{
	size_t depth = 0;
	for (size_t i = 0; i < search->frames.count; i++) {
		const struct source_frame *frame = &search->frames.items[i];
		if (wants_file(search, frame->file))
			depth = i;
		if (depth == i && frame->line == search->name->line)
			break;
	}
	VEC_PUSH(search->found, (struct entrance){elf_vaddr, find_copy(search, depth)});
}

/// The first statement of an inlined call stands for it.
static void add_inlined_entrance(struct search *search, uint64_t elf_vaddr)
{
	for (size_t i = 0; i + 1 < search->frames.count; i++) {
		const struct source_frame *frame = &search->frames.items[i];
		const struct source_frame *caller = frame + 1;
		if (search->name->line ? caller->line != search->name->line ||
						 !wants_file(search, caller->file)
				       : !is_in_the_function(search, frame))
			continue;
		size_t known = search->copies.strings.count;
		uint32_t copy = find_copy(search, i);
		if (copy == known)
			VEC_PUSH(search->found, (struct entrance){elf_vaddr, copy});
	}
}

static void search_statements(struct search *search)
{
	AUTO(symbolizer_release)
	struct symbolizer *symbolizer = symbolizer_for_file(search->module.file, &search->debug);
	AUTO(code_survey_release)
	struct code_survey survey = {
		.wants_file = wants_file, .take_statement = take_statement, .context = search};
	search->statements.count = 0;
	symbolizer_survey(symbolizer, &survey);
	VEC_SORT_BY(&search->statements, elf_vaddr);
	uint64_t last_vaddr = 0;
	VEC_FOREACH(statement, &search->statements) {
		if (statement->elf_vaddr == last_vaddr ||
		    !symbolizer_resolve(symbolizer, statement->elf_vaddr, &search->frames))
			continue;
		last_vaddr = statement->elf_vaddr;
		if (!search->seeks_inlined_calls)
			add_line_entrance(search, statement->elf_vaddr);
		else
			add_inlined_entrance(search, statement->elf_vaddr);
	}
}

static void search_module(const struct candidates *candidates, struct candidate_module module,
			  const struct code_name *name, entrance_list *out)
{
	AUTO(search_release)
	struct search search = {.name = name,
				.module = module,
				.debug = candidates_debug_search(candidates, module),
				.found = out};
	bool is_in_scope =
		module.is_program || scope_has_module(candidates->scope, module.path, false);
	if (!name->line)
		search_entry_points(&search, is_in_scope);
	else if (is_in_scope)
		search_statements(&search);
	search.seeks_inlined_calls = !name->line || out->count == 0;
	if (is_in_scope && search.seeks_inlined_calls)
		search_statements(&search);
	VEC_SORT_BY(out, copy);
}

const entrance_list *entrances_find(struct entrance_cache *cache,
				    const struct candidates *candidates,
				    struct candidate_module module, const struct code_name *name)
{
	AUTO(memory_release) char *build = module_build_key(module.file);
	AUTO(memory_release)
	char *key = string_format("%s:%u\n%s\n%s", name->pattern, name->line, module.path, build);
	uint32_t index = string_table_intern(&cache->keys, key);
	if (index == cache->lists.count) {
		VEC_PUSH(&cache->lists, (entrance_list){0});
		search_module(candidates, module, name, &VEC_LAST(&cache->lists));
	}
	return &cache->lists.items[index];
}

void entrance_cache_release(struct entrance_cache *cache)
{
	VEC_FOREACH(list, &cache->lists)
		vec_release(list);
	vec_release(&cache->lists);
	string_table_release(&cache->keys);
}
