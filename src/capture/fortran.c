#include "capture/fortran.h"

#include <string.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#define PREPROCESSOR_OPTIONS \
	"-@(I|D|U|isystem|iquote|idirafter|nostdinc|undef|O*|m!(llvm)|f@(openmp|openacc|PI?|pi?))"

/// The two compilers' preprocessors differ, and so do the macros that they define.
static struct error *preprocess(const struct frontend_job *job, const char *output)
{
	AUTO(string_list_release) string_list command = {0};
	string_list_add(&command, job->call->compiler);
	VEC_FOREACH(option, &job->call->options) {
		if (!text_matches(PREPROCESSOR_OPTIONS, option->name))
			continue;
		string_list_add(&command, option->name);
		if (option->value)
			string_list_add(&command, option->value);
	}
	char *language = job->source->is_fixed_form ? "-xf77-cpp-input" : "-xf95-cpp-input";
	string_list_add_all(&command, (char *[]){"-E", "-w", "-o", (char *)output, language, NULL});
	string_list_adopt(&command, compiler_call_path(job->call, job->source->path));

	AUTO(process_output_release) struct process_output result = {0};
	struct error *err =
		process_capture(&(struct process_options){.argv = command.items}, &result);
	return err || result.status == 0 ? err : error_new("gfortran could not preprocess it");
}

/// For a line marker such as `# 12 "name" 2`, returns where the name starts. Otherwise NULL.
static const char *marked_name(const char *line)
{
	if (!text_starts_with(line, "# "))
		return NULL;
	line += strlen("# ");
	line += strspn(line, "0123456789");
	return text_starts_with(line, " \"") ? line + strlen(" \"") : NULL;
}

/// If the file was preprocessed from another, as CMake does for Ninja, returns that one's path.
static char *marked_original(const struct compiler_call *call, const string_list *lines)
{
	const char *name = lines->count > 0 ? marked_name(lines->items[0]) : NULL;
	if (!name)
		return NULL;
	AUTO(memory_release) char *path = string_copy_prefix(name, strcspn(name, "\""));
	return compiler_call_path(call, path);
}

/// flang runs in another folder, so the line markers of its copy have absolute paths.
static struct error *write_marked_copy(const struct compiler_call *call, const string_list *lines,
				       const char *path)
{
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(line, lines) {
		const char *name = marked_name(*line);
		if (name && !strchr("/<", *name))
			buffer_printf(&text, "%.*s%s/%s\n", (int)(name - *line), *line,
				      call->folder, name);
		else
			buffer_printf(&text, "%s\n", *line);
	}
	return file_replace(path, text.bytes, text.size);
}

struct error *fortran_make_ir(const struct frontend_job *job, struct fortran_modules *modules,
			      struct source_ir *ir)
{
	struct compiler_source source = *job->source;
	AUTO(memory_release)
	char *copy = string_format("%s/copy-of-%s", job->work_folder, path_base_name(source.path));
	struct error *err = source.needs_preprocessing ? preprocess(job, copy) : NULL;
	AUTO(string_list_release) string_list lines = {0};
	if (err || (err = file_read_lines(source.needs_preprocessing ? copy : source.path, &lines)))
		return err;

	char *original = marked_original(job->call, &lines);
	if (original) {
		free(ir->source);
		ir->source = original;
		source.path = copy;
		source.needs_preprocessing = false;
		if ((err = write_marked_copy(job->call, &lines, copy)))
			return err;
	}

	AUTO(memory_release) char *folder = path_folder(ir->source);
	struct frontend_job flang_job = *job;
	flang_job.source = &source;
	flang_job.original_folder = folder;
	err = fortran_modules_stage(modules, &flang_job);
	return err ? err : frontend_run(&flang_job, &ir->problem);
}
