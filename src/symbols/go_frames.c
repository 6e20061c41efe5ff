#include "symbols/go_frames.h"

#include "base/sorted.h"

/// The runtime's symtab.go defines these.
enum {
	/// PCDATA_InlTreeIndex and FUNCDATA_InlTree.
	CALL_INDEX_TABLE = 2,
	CALL_LIST_DATA = 3,
	/// The index of gofunc among the words of moduledata.
	FUNCTION_DATA_WORD_GO_1_18 = 38,
	FUNCTION_DATA_WORD_GO_1_20 = 40,
};

struct inlined_call {
	uint32_t function_id;
	uint32_t name_offset;
	/// From the function's start to an instruction that has the file and line of the call.
	uint32_t call_offset;
	uint32_t start_line;
};

struct inlined_call_go_1_18 {
	uint32_t parent_and_id;
	uint32_t file;
	uint32_t line;
	uint32_t name_offset;
	uint32_t call_offset;
};

bool go_frames_open(const struct elf_file *file, struct go_frames *out)
{
	*out = (struct go_frames){0};
	if (!go_table_open(file, &out->table))
		return false;
	size_t word = out->table.has_start_lines ? FUNCTION_DATA_WORD_GO_1_20
						 : FUNCTION_DATA_WORD_GO_1_18;
	uint64_t elf_vaddr;
	if (go_table_module_word(&out->table, word, &elf_vaddr))
		elf_file_loaded_bytes(file, elf_vaddr, &out->function_data);
	return true;
}

void go_frames_release(struct go_frames *go)
{
	vec_release(&go->decoded.files);
	vec_release(&go->decoded.lines);
	vec_release(&go->decoded.call_indices);
}

static bool word_at(struct cursor words, uint64_t index, uint32_t *out)
{
	return cursor_seek(&words, index * sizeof(*out)) && cursor_u32(&words, out);
}

/// Fails for an offset in the middle of a string, which shows that the layout is another one.
static bool string_at(struct cursor strings, uint32_t offset, const char **out)
{
	return cursor_seek(&strings, offset) &&
	       (offset == 0 || strings.bytes[offset - 1] == '\0') && cursor_string(&strings, out);
}

static bool read_file_name(const struct go_table *table, const struct go_function *function,
			   int32_t file, const char **out)
{
	uint32_t offset;
	return file >= 0 && word_at(table->units, (uint64_t)function->unit + file, &offset) &&
	       string_at(table->files, offset, out);
}

static void decode_values(const struct go_table *table, const struct go_function *function,
			  uint32_t value_table, go_value_list *out)
{
	out->count = 0;
	struct go_value_walk walk = go_value_walk_begin(table, function, value_table);
	while (go_value_walk_next(&walk) && walk.end <= function->end)
		VEC_PUSH(out, (struct go_value){walk.end, walk.value});
}

static void decode_function(struct go_frames *go, const struct go_function *function)
{
	struct go_decoded_function *decoded = &go->decoded;
	if (decoded->start == function->start && decoded->end == function->end)
		return;
	decoded->start = function->start;
	decoded->end = function->end;
	uint32_t call_indices = 0;
	word_at(function->value_tables, CALL_INDEX_TABLE, &call_indices);
	decode_values(&go->table, function, function->files, &decoded->files);
	decode_values(&go->table, function, function->lines, &decoded->lines);
	decode_values(&go->table, function, call_indices, &decoded->call_indices);
}

/// Negative where the table says nothing.
static int32_t value_at(const go_value_list *values, uint64_t elf_vaddr)
{
	size_t index = VEC_COUNT_UP_TO(values, end, elf_vaddr);
	return index < values->count ? values->items[index].value : -1;
}

/// `function` is the decoded one.
static bool read_place(const struct go_frames *go, const struct go_function *function,
		       uint64_t elf_vaddr, struct go_frame *frame)
{
	int32_t line = value_at(&go->decoded.lines, elf_vaddr);
	if (line < 0)
		return false;
	frame->line = (uint32_t)line;
	int32_t file = value_at(&go->decoded.files, elf_vaddr);
	if (!read_file_name(&go->table, function, file, &frame->file))
		frame->file = "";
	return true;
}

static bool read_call(const struct go_frames *go, const struct go_function *function,
		      uint64_t index, struct inlined_call *out)
{
	struct cursor in = go->function_data;
	uint32_t list;
	if (!word_at(function->data_offsets, CALL_LIST_DATA, &list))
		return false;
	if (go->table.has_start_lines)
		return cursor_seek(&in, list + index * sizeof(*out)) &&
		       cursor_copy(&in, sizeof(*out), out);

	struct inlined_call_go_1_18 old;
	if (!cursor_seek(&in, list + index * sizeof(old)) || !cursor_copy(&in, sizeof(old), &old))
		return false;
	*out = (struct inlined_call){.name_offset = old.name_offset,
				     .call_offset = old.call_offset};
	return true;
}

static bool push_frames(const struct go_frames *go, const struct go_function *function,
			uint64_t elf_vaddr, go_frame_list *frames)
{
	// A call comes after the one that it is in, so the indices fall.
	for (int32_t limit = INT32_MAX;;) {
		struct go_frame frame = {.name = function->name,
					 .start_line = function->start_line};
		int32_t index = value_at(&go->decoded.call_indices, elf_vaddr);
		if (index >= limit || !read_place(go, function, elf_vaddr, &frame))
			return false;
		if (index < 0) {
			VEC_PUSH(frames, frame);
			return true;
		}
		struct inlined_call call;
		if (!read_call(go, function, index, &call) ||
		    !string_at(go->table.names, call.name_offset, &frame.name))
			return false;
		frame.start_line = call.start_line;
		VEC_PUSH(frames, frame);
		elf_vaddr = function->start + call.call_offset;
		limit = index;
	}
}

bool go_frames_find(struct go_frames *go, uint64_t elf_vaddr, go_frame_list *frames)
{
	frames->count = 0;
	struct go_function function;
	struct go_frame frame;
	if (!go_table_find(&go->table, elf_vaddr, &function))
		return false;
	decode_function(go, &function);
	// The padding after a function has no line, and nor has C code.
	if (!read_place(go, &function, elf_vaddr, &frame))
		return false;
	if (!push_frames(go, &function, elf_vaddr, frames)) {
		go->has_lost_calls = true;
		frames->count = 0;
		VEC_PUSH(frames, (struct go_frame){function.name, function.start_line, "", 0});
	}
	return true;
}

static bool has_wanted_file(const struct go_table *table, const struct go_function *function,
			    const struct code_survey *survey)
{
	struct go_value_walk walk = go_value_walk_begin(table, function, function->files);
	for (const char *path; go_value_walk_next(&walk);)
		if (read_file_name(table, function, walk.value, &path) &&
		    survey->wants_file(survey->context, path))
			return true;
	return false;
}

static void survey_statements(const struct go_frames *go, const struct go_function *function,
			      const struct code_survey *survey)
{
	uint64_t start = function->start;
	VEC_FOREACH(line, &go->decoded.lines) {
		struct go_frame frame;
		if (read_place(go, function, start, &frame))
			survey->take_statement(survey->context, frame.file, frame.line, start);
		start = line->end;
	}
}

static void add_bounds(const go_value_list *values, struct code_survey *survey)
{
	VEC_FOREACH(value, values)
		code_survey_add(survey, value->end);
}

void go_frames_survey(struct go_frames *go, struct code_survey *survey)
{
	const struct go_table *table = &go->table;
	survey->has_lines = true;
	for (uint64_t position = 0; position < table->function_count; position++) {
		struct go_function function;
		if (!go_table_function(table, position, &function) ||
		    !has_wanted_file(table, &function, survey))
			continue;
		decode_function(go, &function);
		if (survey->take_statement)
			survey_statements(go, &function, survey);
		code_survey_add(survey, function.start);
		add_bounds(&go->decoded.files, survey);
		add_bounds(&go->decoded.lines, survey);
		add_bounds(&go->decoded.call_indices, survey);
	}
}
