#include "symbols/go_frames.h"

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

static bool read_place(const struct go_table *table, const struct go_function *function,
		       uint64_t elf_vaddr, struct go_frame *frame)
{
	int32_t file;
	int32_t line;
	if (!go_table_value(table, function, function->lines, elf_vaddr, &line) || line < 0)
		return false;
	frame->line = (uint32_t)line;
	if (!go_table_value(table, function, function->files, elf_vaddr, &file) ||
	    !read_file_name(table, function, file, &frame->file))
		frame->file = "";
	return true;
}

/// Negative outside inlined code.
static int32_t call_index_at(const struct go_table *table, const struct go_function *function,
			     uint64_t elf_vaddr)
{
	uint32_t value_table;
	int32_t index;
	return word_at(function->value_tables, CALL_INDEX_TABLE, &value_table) &&
			       go_table_value(table, function, value_table, elf_vaddr, &index)
		       ? index
		       : -1;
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
		int32_t index = call_index_at(&go->table, function, elf_vaddr);
		if (index >= limit || !read_place(&go->table, function, elf_vaddr, &frame))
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
	// The padding after a function has no line, and nor has C code.
	if (!go_table_find(&go->table, elf_vaddr, &function) ||
	    !read_place(&go->table, &function, elf_vaddr, &frame))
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

static void survey_statements(const struct go_table *table, const struct go_function *function,
			      const struct code_survey *survey)
{
	struct go_value_walk walk = go_value_walk_begin(table, function, function->lines);
	for (uint64_t start = function->start; go_value_walk_next(&walk); start = walk.end) {
		struct go_frame frame;
		if (read_place(table, function, start, &frame))
			survey->take_statement(survey->context, frame.file, frame.line, start);
	}
}

void go_frames_survey(const struct go_frames *go, struct code_survey *survey)
{
	const struct go_table *table = &go->table;
	survey->has_lines = true;
	for (uint64_t position = 0; position < table->function_count; position++) {
		struct go_function function;
		if (!go_table_function(table, position, &function) ||
		    !has_wanted_file(table, &function, survey))
			continue;
		if (survey->take_statement)
			survey_statements(table, &function, survey);
		uint32_t calls = 0;
		word_at(function.value_tables, CALL_INDEX_TABLE, &calls);
		const uint32_t value_tables[] = {function.files, function.lines, calls};
		code_survey_add(survey, function.start);
		for (size_t i = 0; i < ARRAY_LENGTH(value_tables); i++) {
			struct go_value_walk walk =
				go_value_walk_begin(table, &function, value_tables[i]);
			while (go_value_walk_next(&walk) && walk.end <= function.end)
				code_survey_add(survey, walk.end);
		}
	}
}

char *go_readable_name(const char *name)
{
	const char *first = strchr(name, '[');
	const char *last = first ? strrchr(first, ']') : NULL;
	return last ? string_format("%.*s[...%s", (int)(first - name), name, last)
		    : string_copy(name);
}
