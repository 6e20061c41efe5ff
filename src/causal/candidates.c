#include "causal/candidates.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/sorted.h"
#include "symbols/code_survey.h"

static const struct line_copy no_line = {NO_INDEX, {NO_INDEX}};

struct module_reader {
	struct candidates *candidates;
	struct candidate_module module;
	struct module_id id;
	char *go_root;
	/// The source files met so far, and for each whether it is in scope.
	struct string_table files;
	VEC(bool) in_scope;
	source_frame_list frames;
};

static void module_reader_release(struct module_reader *reader)
{
	free(reader->go_root);
	string_table_release(&reader->files);
	vec_release(&reader->in_scope);
	vec_release(&reader->frames);
}

static bool wants_file(void *context, const char *path)
{
	struct module_reader *reader = context;
	uint32_t index = string_table_intern(&reader->files, path);
	if (index == reader->in_scope.count)
		VEC_PUSH(&reader->in_scope,
			 scope_has_source(reader->candidates->scope, path, reader->go_root));
	return reader->in_scope.items[index];
}

/// What stands in `files` for a function without lines. The caller frees it.
static char *function_key(const struct profile *profile, const struct function *function)
{
	return string_format("%s %s %s %u", profile->modules.items[function->module.index].build_id,
			     function->symbol, function->file, function->ordinal);
}

static struct line_copy intern_line(struct module_reader *reader, const struct source_frame *found)
{
	struct candidates *candidates = reader->candidates;
	struct profile *lines = &candidates->lines;
	struct function function = {reader->id,		  found->symbol,	found->name,
				    found->function_file, found->function_line, found->ordinal};
	AUTO(memory_release) char *stand_in = found->line ? NULL : function_key(lines, &function);
	uint64_t key = index_pair(
		string_table_intern(&candidates->files, stand_in ? stand_in : found->file),
		found->line);
	struct line_copy copy = {index_map_get(&candidates->by_place, key),
				 profile_intern_function(lines, function)};
	if (copy.line == NO_INDEX) {
		struct frame frame = {
			.function = copy.function, .file = found->file, .line = found->line};
		copy.line = profile_intern_frame(lines, frame).index;
		index_map_put(&candidates->by_place, key, copy.line);
	}
	return copy;
}

/// The innermost of the reader's frames that is in scope. Code that the compiler gave no line
/// stays with the line before it, or failing that the first of its function.
static struct line_copy choose_line(struct module_reader *reader, struct line_copy before)
{
	const struct profile *lines = &reader->candidates->lines;
	VEC_FOREACH(frame, &reader->frames) {
		if (!*frame->file || !wants_file(reader, frame->file))
			continue;
		if (frame->line > 0)
			return intern_line(reader, frame);
		if (before.line != NO_INDEX &&
		    strcmp(lines->functions.items[before.function.index].symbol, frame->symbol) ==
			    0)
			return before;
		frame->file = frame->function_file;
		frame->line = frame->function_line;
		if (frame->line > 0 && wants_file(reader, frame->file))
			return intern_line(reader, frame);
	}
	return no_line;
}

static void add_range(line_range_list *ranges, struct line_range range)
{
	if (ranges->count && VEC_LAST(ranges).end == range.start &&
	    VEC_LAST(ranges).copy.line == range.copy.line &&
	    VEC_LAST(ranges).copy.function.index == range.copy.function.index)
		VEC_LAST(ranges).end = range.end;
	else if (range.copy.line != NO_INDEX)
		VEC_PUSH(ranges, range);
}

static void note_gaps(struct module_reader *reader, const struct code_survey *survey,
		      const char *shortfall)
{
	struct candidates *candidates = reader->candidates;
	const char *name = path_base_name(reader->module.path);
	VEC_FOREACH(unit, &survey->unreadable_units)
		profile_add_warning(&candidates->lines, "skipped in %s: %s", name, *unit);
	if (!survey->has_lines && survey->bounds.count == 0) {
		candidates->stripped_module =
			candidates->lines.modules.items[reader->id.index].path;
		return;
	}
	candidates->has_read_code = true;
	if (shortfall)
		profile_add_warning(&candidates->lines, "%s: %s", name, shortfall);
}

struct debug_search candidates_debug_search(const struct candidates *candidates,
					    struct candidate_module module)
{
	return (struct debug_search){.path = module.path,
				     .root_fd = module.root_fd,
				     .folders = candidates->debug_folders,
				     .use_debuginfod = candidates->use_debuginfod};
}

static void read_module(struct candidates *candidates, struct candidate_module module,
			struct lined_module *out)
{
	AUTO(module_reader_release)
	struct module_reader reader = {
		.candidates = candidates,
		.module = module,
		.id = profile_intern_module(&candidates->lines,
					    (struct module){module.path, out->build}),
		.go_root = go_source_root(module.file),
	};
	struct debug_search search = candidates_debug_search(candidates, module);
	AUTO(symbolizer_release)
	struct symbolizer *symbolizer = symbolizer_for_file(module.file, &search);
	AUTO(code_survey_release)
	struct code_survey survey = {.wants_file = wants_file, .context = &reader};
	symbolizer_survey(symbolizer, &survey);
	// Without lines, nothing says that a library is the project's, or which sources it has.
	bool was_asked_for = module.is_program || candidates->scope->binaries.count > 0;
	if (!survey.has_lines && !was_asked_for)
		return;

	struct line_copy line = no_line;
	for (size_t i = 0; i + 1 < survey.bounds.count; i++) {
		uint64_t start = survey.bounds.items[i].elf_vaddr;
		bool is_named = symbolizer_resolve(symbolizer, start, &reader.frames);
		const struct source_frame *frame = &reader.frames.items[0];
		bool stands_in = survey.has_whole_functions && is_named && !*frame->file &&
				 candidates->scope->sources.count == 0;
		line = stands_in ? intern_line(&reader, frame) : choose_line(&reader, line);
		add_range(&out->ranges,
			  (struct line_range){start, survey.bounds.items[i + 1].elf_vaddr, line});
	}
	const char *shortfall = symbolizer_shortfall(symbolizer);
	if (!shortfall && survey.has_lines && survey.has_whole_functions)
		shortfall = "only a part of it has lines; build all of it with -g";
	note_gaps(&reader, &survey, shortfall);
}

const line_range_list *candidates_add_module(struct candidates *candidates,
					     struct candidate_module module)
{
	static const line_range_list no_ranges = {0};
	if (!scope_has_module(candidates->scope, module.path, module.is_program))
		return &no_ranges;
	AUTO(memory_release) char *build = module_build_key(module.file);
	VEC_FOREACH(known, &candidates->modules)
		if (strcmp(known->build, build) == 0 && strcmp(known->path, module.path) == 0)
			return &known->ranges;
	struct lined_module added = {.path = string_copy(module.path), .build = TAKE(build)};
	read_module(candidates, module, &added);
	VEC_PUSH(&candidates->modules, added);
	return &VEC_LAST(&candidates->modules).ranges;
}

void candidates_release(struct candidates *candidates)
{
	VEC_FOREACH(module, &candidates->modules) {
		free(module->path);
		free(module->build);
		vec_release(&module->ranges);
	}
	vec_release(&candidates->modules);
	profile_release(&candidates->lines);
	string_table_release(&candidates->files);
	index_map_release(&candidates->by_place);
}

size_t candidates_count(const struct candidates *candidates)
{
	return candidates->lines.frames.count;
}

/// An earlier run may have had the same build in another place, as with `go run`.
static struct module_id intern_build(struct profile *profile, struct module module)
{
	for (uint32_t i = 0; i < profile->modules.count; i++)
		if (strcmp(profile->modules.items[i].build_id, module.build_id) == 0)
			return (struct module_id){i};
	return profile_intern_module(profile, module);
}

/// The instances of a template count as one function, so that it keeps its lines together.
static struct function_id intern_definition(struct profile *profile, struct function function)
{
	VEC_FOREACH(known, &profile->functions)
		if (function.line && known->line == function.line &&
		    strcmp(known->file, function.file) == 0)
			return (struct function_id){(uint32_t)(known - profile->functions.items)};
	return profile_intern_function(profile, function);
}

struct frame_id candidates_intern(const struct candidates *candidates, struct line_copy copy,
				  struct profile *profile)
{
	const struct profile *lines = &candidates->lines;
	struct frame frame = lines->frames.items[copy.line];
	// Another copy may have run first, also in an earlier run.
	VEC_FOREACH(known, &profile->frames)
		if (frame.line && known->line == frame.line && strcmp(known->file, frame.file) == 0)
			return (struct frame_id){(uint32_t)(known - profile->frames.items)};
	struct function function = lines->functions.items[copy.function.index];
	function.module = intern_build(profile, lines->modules.items[function.module.index]);
	frame.function = frame.line ? intern_definition(profile, function)
				    : profile_intern_function(profile, function);
	return profile_intern_frame(profile, frame);
}

uint32_t candidates_find(const struct candidates *candidates, const struct profile *profile,
			 struct frame_id frame)
{
	const struct frame *place = &profile->frames.items[frame.index];
	AUTO(memory_release)
	char *stand_in =
		place->line
			? NULL
			: function_key(profile, &profile->functions.items[place->function.index]);
	uint32_t file = string_table_find(&candidates->files, stand_in ? stand_in : place->file);
	return index_map_get(&candidates->by_place, index_pair(file, place->line));
}

char *module_build_key(const struct elf_file *file)
{
	struct cursor code;
	if (*elf_file_build_id(file) || !elf_file_section(file, ".text", &code))
		return string_copy(elf_file_build_id(file));
	// Go's own id changes with the sources even if the code does not, as when lines move.
	struct cursor go_id;
	uint64_t seed = elf_file_section(file, ".note.go.buildid", &go_id)
				? XXH3_64bits(go_id.bytes, go_id.size)
				: 0;
	return string_format("%016" PRIx64, XXH3_64bits_withSeed(code.bytes, code.size, seed));
}

struct line_copy line_ranges_find(const line_range_list *ranges, uint64_t elf_vaddr)
{
	size_t count = VEC_COUNT_UP_TO(ranges, start, elf_vaddr);
	return count && elf_vaddr < ranges->items[count - 1].end ? ranges->items[count - 1].copy
								 : no_line;
}
