#include "predict/inputs.h"

#include <ar.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "predict/archive.h"
#include "predict/libraries.h"
#include "predict/sources.h"
#include "symbols/go_table.h"
#include "symbols/nameless_code.h"
#include "symbols/static_library.h"

#define BITCODE_MAGIC "BC\xc0\xde"
#define BUILD_HINT "build it afresh with `hotseat build -- make`, or with CC=\"hotseat cc gcc\""

struct loader {
	struct inputs *inputs;
	struct source_jobs sources;
	/// Real paths, so that a file counts once however often it is named or linked.
	struct string_table seen;
};

struct magic {
	char text[SARMAG + 1];
};

static const char *keep(struct inputs *inputs, const char *text)
{
	return string_table_keep(&inputs->strings, text);
}

PRINTF_LIKE(3, 4)
static void add_gap(struct inputs *inputs, const char *subject, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *reason = string_vformat(format, arguments);
	va_end(arguments);
	VEC_PUSH(&inputs->gaps, (struct prediction_gap){.subject = keep(inputs, subject),
							.reason = keep(inputs, reason)});
}

static struct error *read_magic(const char *path, struct magic *out)
{
	*out = (struct magic){0};
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && pread(fd, out->text, SARMAG, 0) >= 0)
		return NULL;
	if (errno == ESPIPE)
		return error_hint(error_new("%s is a pipe", path), "save its contents in a file");
	return error_errno("cannot read %s", path);
}

static bool is_new(struct loader *loader, const char *real_path)
{
	size_t known = loader->seen.strings.count;
	return string_table_intern(&loader->seen, real_path) == known;
}

static void add_ir_file(struct inputs *inputs, const char *name, const char *path)
{
	VEC_PUSH(&inputs->modules, (struct source_module){
					   .subject = keep(inputs, name),
					   .container = keep(inputs, name),
					   .binary = NO_INDEX,
					   .ir_path = keep(inputs, path),
				   });
}

static bool carries_ir(const struct elf_file *file)
{
	struct cursor section;
	return elf_file_section(file, IR_SECTION_NAME, &section);
}

static void add_records(struct inputs *inputs, uint32_t index)
{
	struct binary *binary = &inputs->binaries.items[index];
	struct cursor section;
	if (!elf_file_section(binary->file, IR_SECTION_NAME, &section))
		return;
	ir_records_read(section, &binary->records);
	if (binary->records.damaged_count > 0)
		add_gap(inputs, binary->path, "some of its IR is damaged; build it again");
	if (binary->records.too_new_count > 0)
		add_gap(inputs, binary->path,
			"a newer hotseat stored some of its IR; upgrade, or build it again");

	// An object from gcc -flto has no machine code yet, so its IR stands alone.
	bool has_code = binary->is_linked || binary->table->functions.count > 0;
	VEC_FOREACH(record, &binary->records.list)
		VEC_PUSH(&inputs->modules,
			 (struct source_module){
				 .subject = record->source,
				 .container = binary->path,
				 .binary = has_code ? index : NO_INDEX,
				 .record = record,
				 .problem = *record->problem ? record->problem : NULL,
			 });
}

static void note_lost_symbols(struct inputs *inputs, const struct binary *binary)
{
	if (binary->table->stripped) {
		add_gap(inputs, binary->path,
			"it is stripped, so %s; use the copy in the build folder",
			binary->table->functions.count > 0
				? "only its exported functions are ranked"
				: "none of its functions is ranked");
		return;
	}
	size_t nameless = nameless_code_count(binary->file, binary->table);
	if (nameless > 0)
		add_gap(inputs, binary->path,
			"it seems partly stripped, which leaves %zu function%s with no function symbol "
			"unranked; use a copy with all its symbols",
			nameless, text_plural(nameless));
}

/// Owns `file` from now on.
static void add_binary(struct inputs *inputs, const char *name, struct elf_file *file)
{
	struct binary binary = {
		.path = keep(inputs, name),
		.file = file,
		.table = function_table_new(file),
		.is_linked = elf_file_header(file)->e_type != ET_REL,
	};
	VEC_PUSH(&inputs->binaries, binary);
	add_records(inputs, inputs->binaries.count - 1);
	if (binary.is_linked)
		note_lost_symbols(inputs, &binary);
	if (!binary.is_linked && binary.table->functions.count == 0 && !carries_ir(file))
		add_gap(inputs, name, "it has no IR, and no functions to rank by size");
}

static void add_libraries(struct loader *loader, const struct elf_file *file)
{
	AUTO(linked_libraries_release) struct linked_libraries libraries = {0};
	AUTO(error_release) struct error *err = linked_libraries_find(file, &libraries);
	if (err)
		add_gap(loader->inputs, elf_file_path(file), "%s", err->message);
	VEC_FOREACH(name, &libraries.missing)
		add_gap(loader->inputs, *name, GAP_MISSING_LIBRARY);
	VEC_FOREACH(path, &libraries.paths) {
		AUTO(elf_file_release) struct elf_file *library = NULL;
		AUTO(error_release) struct error *unreadable = elf_file_open(*path, &library);
		if (unreadable)
			add_gap(loader->inputs, *path, "%s", unreadable->message);
		if (unreadable || !carries_ir(library) || !is_new(loader, *path))
			continue;
		add_binary(loader->inputs, *path, TAKE(library));
		VEC_LAST(&loader->inputs->binaries).is_dependency = true;
	}
}

static struct error *add_elf(struct loader *loader, const char *path, const char *real_path)
{
	struct elf_file *file;
	struct error *err = elf_file_open(path, &file);
	if (err)
		return err;
	add_binary(loader->inputs, real_path, file);
	if (VEC_LAST(&loader->inputs->binaries).is_linked)
		add_libraries(loader, file);
	return NULL;
}

static struct error *add_member(struct inputs *inputs, const char *name, const char *path)
{
	struct magic magic;
	struct error *err = read_magic(path, &magic);
	if (err)
		return err;
	if (text_starts_with(magic.text, BITCODE_MAGIC)) {
		add_ir_file(inputs, name, path);
		return NULL;
	}
	struct elf_file *file;
	AUTO(error_release) struct error *unreadable = elf_file_open(path, &file);
	if (unreadable)
		add_gap(inputs, name, "it is not an x86-64 object, or it is damaged");
	else
		add_binary(inputs, name, file);
	return NULL;
}

static struct error *add_archive(struct inputs *inputs, const char *path)
{
	AUTO(archive_release) struct archive archive = {0};
	const char *folder;
	struct error *err = inputs_scratch_path(inputs, &folder);
	if (!err)
		err = archive_unpack(path, folder, &archive);
	for (size_t i = 0; !err && i < archive.names.count; i++) {
		AUTO(memory_release)
		char *name = string_format("%s(%s)", path, archive.names.items[i]);
		err = add_member(inputs, name, archive.paths.items[i]);
	}
	return err;
}

static struct error *refuse_go(const char *path)
{
	struct error *err = error_new("%s is Go, which gives no IR to predict from", path);
	err->system_code = PREDICT_NO_IR;
	return error_hint(err, GO_COMMANDS_HINT);
}

static struct error *add_file(struct loader *loader, const char *path)
{
	struct magic magic;
	struct error *err = read_magic(path, &magic);
	if (err)
		return err;
	AUTO(memory_release) char *real_path = realpath(path, NULL);
	if (!real_path)
		return error_errno("cannot read %s", path);
	if (!is_new(loader, real_path))
		return NULL;

	enum source_language language = source_language_of(path);
	if (text_starts_with(magic.text, ELFMAG) || text_starts_with(magic.text, "#!"))
		return add_elf(loader, path, real_path);
	if (static_library_has_magic(magic.text))
		return add_archive(loader->inputs, real_path);
	if (text_starts_with(magic.text, BITCODE_MAGIC) || language == LANGUAGE_LLVM) {
		add_ir_file(loader->inputs, real_path, real_path);
		return NULL;
	}
	if (text_ends_with(path, ".json"))
		return source_jobs_add_database(&loader->sources, path);
	if (text_ends_with(path, ".go"))
		return refuse_go(path);
	if (language != LANGUAGE_NONE)
		return source_jobs_add_file(&loader->sources, path,
					    loader->inputs->request->compiler_options);
	return error_hint(
		error_new("%s is not a program, a library, an object, IR or a source", path),
		"`hotseat predict --help` lists the kinds of input");
}

static struct error *add_path(struct loader *loader, const char *path)
{
	if (!path_is_folder(path))
		return add_file(loader, path);

	AUTO(memory_release) char *database = string_format("%s/compile_commands.json", path);
	if (access(database, F_OK) == 0)
		return add_file(loader, database);
	AUTO(memory_release) char *go_module = string_format("%s/go.mod", path);
	if (path_is_regular_file(go_module))
		return refuse_go(path);
	return error_hint(
		error_new("%s is a folder with no compile_commands.json", path),
		"name a program that was built there, or its sources; or have CMake write the file, "
		"with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
}

/// Refuses inputs from which no model could tell anything.
static struct error *check_usable(const struct inputs *inputs)
{
	const char *first = inputs->request->paths[0];
	bool has_functions = false;
	bool stripped = false;
	VEC_FOREACH(binary, &inputs->binaries) {
		if (inputs->modules.count == 0 && binary->records.too_new_count > 0)
			return error_hint(
				error_new("a newer hotseat stored the IR in %s", binary->path),
				"upgrade hotseat, or build it again with this one");
		if (inputs->modules.count == 0 && binary->records.damaged_count > 0)
			return error_hint(error_new("the IR in %s is damaged", binary->path),
					  BUILD_HINT);
		if (inputs->modules.count == 0 && file_has_go_code(binary->file))
			return refuse_go(binary->path);
		has_functions |=
			binary->table->functions.count > 0 &&
			!(binary->table->stripped && elf_file_has_interpreter(binary->file));
		stripped |= binary->table->stripped;
	}
	if (inputs->modules.count == 0) {
		struct error *err = error_new(
			"%s%s no IR", first,
			inputs->request->paths[1] ? " and the other inputs carry" : " carries");
		err->system_code = PREDICT_NO_IR;
		return error_hint(err, BUILD_HINT);
	}
	if (stripped && !has_functions)
		return error_hint(
			error_new("%s is stripped, so its functions cannot be found", first),
			"use the copy in the build folder, from before `strip` or `install -s`");
	return NULL;
}

struct error *inputs_load(const struct predict_inputs *request, struct inputs *out)
{
	out->request = request;
	struct loader loader = {.inputs = out};
	struct error *err = NULL;
	for (char *const *path = request->paths; *path && !err; path++)
		err = add_path(&loader, *path);
	if (!err)
		err = source_jobs_run(&loader.sources, out);
	source_jobs_release(&loader.sources);
	string_table_release(&loader.seen);
	return err ? err : check_usable(out);
}

void inputs_release(struct inputs *inputs)
{
	VEC_FOREACH(module, &inputs->modules)
		ir_summary_release(&module->summary);
	VEC_FOREACH(binary, &inputs->binaries) {
		ir_records_release(&binary->records);
		function_table_free(binary->table);
		elf_file_close(binary->file);
	}
	vec_release(&inputs->modules);
	vec_release(&inputs->binaries);
	vec_release(&inputs->gaps);
	string_table_release(&inputs->strings);
	scratch_folder_release(&inputs->scratch_folder);
}

struct error *inputs_scratch_path(struct inputs *inputs, const char **out)
{
	struct error *err =
		inputs->scratch_folder ? NULL : scratch_folder_new(&inputs->scratch_folder);
	if (err)
		return err;
	AUTO(memory_release)
	char *path = string_format("%s/%zu", inputs->scratch_folder, inputs->scratch_count++);
	*out = keep(inputs, path);
	return NULL;
}

void inputs_note_problem(struct inputs *inputs, struct source_module *module, struct error *err)
{
	module->problem = keep(inputs, err->message);
	module->hint = err->hint ? keep(inputs, err->hint) : NULL;
	error_free(err);
}

void inputs_report_progress(const struct inputs *inputs, const char *stage, size_t done,
			    size_t total)
{
	if (inputs->request->on_progress)
		inputs->request->on_progress(inputs->request->context, stage, done, total);
}
