#include "capture/gcc_assembly.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

struct reader {
	struct gcc_assembly *assembly;
	/// From the number that .file gives to an index in `files`.
	struct index_map file_indices;
	/// The label that the next .loc places, or NO_INDEX.
	uint32_t unplaced;
};

static uint32_t symbol_index(struct gcc_assembly *assembly, const char *name)
{
	uint32_t index = string_table_intern(&assembly->names, name);
	if (index == assembly->symbols.count)
		VEC_PUSH(&assembly->symbols, (struct assembly_symbol){0});
	return index;
}

static struct assembly_symbol *symbol_named(struct gcc_assembly *assembly, const char *name)
{
	uint32_t index = symbol_index(assembly, name);
	return &assembly->symbols.items[index];
}

/// The operands are a number and a quoted name.
static void read_file(struct reader *reader, char *operands)
{
	char *quote = strchr(operands, '"');
	if (!isdigit((unsigned char)operands[0]) || !quote)
		return;
	char *name = quote + 1;
	name[strcspn(name, "\"")] = '\0';
	index_map_put(&reader->file_indices, strtoul(operands, NULL, 10),
		      string_table_intern(&reader->assembly->files, name));
}

/// The operands are a file's number, a line and a column.
static void read_location(struct reader *reader, char *operands)
{
	uint32_t file = index_map_get(&reader->file_indices, strtoul(operands, &operands, 10));
	if (reader->unplaced == NO_INDEX || file == NO_INDEX)
		return;
	struct assembly_symbol *symbol = &reader->assembly->symbols.items[reader->unplaced];
	symbol->file = reader->assembly->files.strings.items[file];
	symbol->line = (uint32_t)strtoul(operands, NULL, 10);
	reader->unplaced = NO_INDEX;
}

static void read_directive(struct reader *reader, char *operands)
{
	const char *name = strsep(&operands, " \t");
	if (!operands)
		return;
	if (strcmp(name, ".globl") == 0)
		symbol_named(reader->assembly, operands)->is_global = true;
	else if (strcmp(name, ".weak") == 0)
		symbol_named(reader->assembly, operands)->is_weak = true;
	else if (strcmp(name, ".quad") == 0 &&
		 (isalpha((unsigned char)*operands) || *operands == '_'))
		symbol_named(reader->assembly, operands)->is_in_data = true;
	else if (strcmp(name, ".file") == 0)
		read_file(reader, operands);
	else if (strcmp(name, ".loc") == 0)
		read_location(reader, operands);
}

void gcc_assembly_parse(const char *text, struct gcc_assembly *out)
{
	struct reader reader = {.assembly = out, .unplaced = NO_INDEX};
	AUTO(memory_release) char *lines = string_copy(text);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		if (text_starts_with(line, "\t.")) {
			read_directive(&reader, line + 1);
		} else if (!strchr(".\t", line[0]) && text_ends_with(line, ":")) {
			line[strlen(line) - 1] = '\0';
			reader.unplaced = symbol_index(out, line);
		}
	}
	index_map_release(&reader.file_indices);
}

struct assembly_symbol gcc_assembly_find(const struct gcc_assembly *assembly, const char *name)
{
	uint32_t index = string_table_find(&assembly->names, name);
	return index == NO_INDEX ? (struct assembly_symbol){0} : assembly->symbols.items[index];
}

void gcc_assembly_release(struct gcc_assembly *assembly)
{
	string_table_release(&assembly->names);
	vec_release(&assembly->symbols);
	string_table_release(&assembly->files);
}
