#include "capture/link_inputs.h"

#include <ar.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/bitcode_object.h"
#include "capture/source_ir.h"
#include "ir/record.h"
#include "symbols/function_table.h"
#include "symbols/static_library.h"

struct examination {
	const struct compiler_call *call;
	const char *scratch;
	const struct elf_file *output;
	/// The output's IR section; may be empty.
	struct cursor linked_records;
	/// Made when first needed.
	struct function_table *linked_functions;
	struct string_table examined_paths;
	struct link_findings findings;
};

/// What the sections of an ELF object say about it.
struct object_facts {
	struct cursor records;
	bool is_gcc_lto;
	Elf_Scn *symbols;
};

static struct object_facts object_facts_of(Elf *elf)
{
	struct object_facts facts = {0};
	size_t names_index;
	if (elf_getshdrstrndx(elf, &names_index) != 0)
		return facts;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names_index, header.sh_name)
					   : NULL;
		if (!name)
			continue;
		Elf_Data *data =
			strcmp(name, IR_SECTION_NAME) == 0 ? elf_rawdata(section, NULL) : NULL;
		if (data && data->d_buf)
			facts.records = cursor_over(data->d_buf, data->d_size);
		if (header.sh_type == SHT_SYMTAB)
			facts.symbols = section;
		facts.is_gcc_lto |= text_starts_with(name, ".gnu.lto_");
	}
	return facts;
}

/// True if the output has a function that only this object can have given it.
static bool gave_a_function(struct examination *state, Elf *elf, Elf_Scn *symbols)
{
	if (!state->linked_functions)
		state->linked_functions = function_table_new(state->output);
	GElf_Shdr header;
	Elf_Data *data =
		symbols && gelf_getshdr(symbols, &header) ? elf_getdata(symbols, NULL) : NULL;
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		if (symbol.st_info != GELF_ST_INFO(STB_GLOBAL, STT_FUNC) ||
		    symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && function_table_find(state->linked_functions, name) != NO_INDEX)
			return true;
	}
	return false;
}

static void carry_records(struct examination *state, struct cursor records)
{
	// An object with both machine code and GCC's IR may have been linked as any other.
	struct cursor linked = state->linked_records;
	if (!linked.size || !memmem(linked.bytes, linked.size, records.bytes, records.size))
		buffer_append(&state->findings.records, records.bytes, records.size);
}

static void add_record(struct examination *state, struct source_ir *ir)
{
	source_ir_prepare(ir, NULL, state->scratch);
	source_ir_write(ir, "", NULL, &state->findings.records);
	source_ir_report(ir);
}

static void examine_bitcode(struct examination *state, const char *name, struct cursor contents)
{
	struct cursor records;
	if (bitcode_object_records(contents, &records)) {
		carry_records(state, records);
		return;
	}
	AUTO(source_ir_release)
	struct source_ir ir = {.source = string_copy(name),
			       .input = string_format("%s/input.bc", state->scratch)};
	struct error *err = file_replace(ir.input, contents.bytes, contents.size);
	if (err)
		source_ir_fail(&ir, err);
	add_record(state, &ir);
}

static void examine_object(struct examination *state, const char *name, Elf *elf)
{
	struct cursor contents = {0};
	contents.bytes = (const uint8_t *)elf_rawfile(elf, &contents.size);
	if (contents.bytes && bitcode_object_detect(contents)) {
		examine_bitcode(state, name, contents);
		return;
	}
	GElf_Ehdr header;
	if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header) || header.e_type != ET_REL)
		return;

	struct object_facts facts = object_facts_of(elf);
	state->findings.has_gcc_lto |= facts.is_gcc_lto;
	if (facts.records.size > 0) {
		if (facts.is_gcc_lto)
			carry_records(state, facts.records);
	} else if (facts.is_gcc_lto || gave_a_function(state, elf, facts.symbols)) {
		AUTO(source_ir_release)
		struct source_ir ir = {.source = string_copy(name),
				       .problem = string_copy("not compiled under hotseat")};
		add_record(state, &ir);
	}
}

static void examine_file(struct examination *state, const char *given_path);

struct library {
	struct examination *state;
	const char *path;
};

static struct error *examine_member(void *context, const char *name, Elf *member)
{
	const struct library *library = context;
	AUTO(memory_release) char *whole_name = string_format("%s(%s)", library->path, name);
	examine_object(library->state, whole_name, member);
	return NULL;
}

static struct error *examine_thin_member(void *context, const char *path)
{
	const struct library *library = context;
	examine_file(library->state, path);
	return NULL;
}

static void examine_file(struct examination *state, const char *given_path)
{
	AUTO(memory_release) char *path = compiler_call_path(state->call, given_path);
	if (string_table_find(&state->examined_paths, path) != NO_INDEX)
		return;
	string_table_intern(&state->examined_paths, path);

	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SARMAG + 1] = "";
	if (fd < 0 || pread(fd, magic, SARMAG, 0) <= 0)
		return;
	if (static_library_has_magic(magic)) {
		struct library library = {state, path};
		struct member_visitor visitor = {examine_member, examine_thin_member, &library};
		error_free(static_library_visit(path, visitor));
		return;
	}
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf)
		examine_object(state, path, elf);
	elf_end(elf);
}

/// Takes the first archive of that name, even beside a shared library: only what it gave the
/// output is reported, and records of code that is not there do no harm.
static void list_library(const struct compiler_call *call, const char *name, string_list *paths)
{
	VEC_FOREACH(option, &call->options) {
		if (strcmp(option->name, "-L") != 0)
			continue;
		AUTO(memory_release)
		char *path = name[0] == ':' ? string_format("%s/%s", option->value, name + 1)
					    : string_format("%s/lib%s.a", option->value, name);
		if (access(path, R_OK) == 0) {
			string_list_add(paths, path);
			return;
		}
	}
}

static void list_linker_words(const struct compiler_call *call, const char *words,
			      string_list *paths)
{
	AUTO(memory_release) char *list = string_copy(words);
	for (char *rest = list, *word; (word = strsep(&rest, ","));) {
		if (text_starts_with(word, "-l"))
			list_library(call, word + strlen("-l"), paths);
		else if (text_ends_with(word, ".a") || text_ends_with(word, ".o"))
			string_list_add(paths, word);
	}
}

string_list link_inputs_list(const struct compiler_call *call)
{
	string_list paths = {0};
	VEC_FOREACH(input, &call->linker_inputs)
		string_list_add(&paths, *input);
	VEC_FOREACH(option, &call->options) {
		if (strcmp(option->name, "-l") == 0)
			list_library(call, option->value, &paths);
		else if (strcmp(option->name, "-Xlinker") == 0)
			list_linker_words(call, option->value, &paths);
		else if (text_starts_with(option->name, "-Wl,"))
			list_linker_words(call, option->name, &paths);
	}
	return paths;
}

struct link_findings link_inputs_examine(const struct compiler_call *call,
					 const struct elf_file *output, const char *scratch)
{
	struct examination state = {.call = call, .scratch = scratch, .output = output};
	elf_file_section(output, IR_SECTION_NAME, &state.linked_records);

	AUTO(string_list_release) string_list paths = link_inputs_list(call);
	VEC_FOREACH(path, &paths)
		examine_file(&state, *path);
	function_table_release(&state.linked_functions);
	string_table_release(&state.examined_paths);
	return state.findings;
}

void link_findings_release(struct link_findings *findings)
{
	buffer_release(&findings->records);
}
