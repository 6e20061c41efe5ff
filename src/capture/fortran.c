#include "capture/fortran.h"

#include <fnmatch.h>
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
		if (fnmatch(PREPROCESSOR_OPTIONS, option->name, FNM_EXTMATCH) != 0)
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

/// The file that a preprocessed source was made from, as CMake does for Ninja, or NULL.
static char *marked_original(const struct frontend_job *job)
{
	static const char marker[] = "# 1 \"";
	AUTO(buffer_release) struct buffer contents = {0};
	error_free(file_read(job->source->path, &contents));
	const char *text = buffer_text(&contents);
	if (!text_starts_with(text, marker))
		return NULL;
	text += strlen(marker);
	AUTO(memory_release) char *name = string_copy_prefix(text, strcspn(text, "\"\n"));
	return compiler_call_path(job->call, name);
}

struct error *fortran_make_ir(const struct frontend_job *job, struct fortran_modules *modules,
			      struct source_ir *ir)
{
	struct compiler_source source = *job->source;
	AUTO(memory_release) char *copy = NULL;
	if (source.needs_preprocessing) {
		copy = string_format("%s/preprocessed.f", job->work_folder);
		struct error *err = preprocess(job, copy);
		if (err)
			return err;
		source.path = copy;
		source.needs_preprocessing = false;
	} else {
		char *original = marked_original(job);
		if (original) {
			free(ir->source);
			ir->source = original;
		}
	}

	AUTO(memory_release) char *folder = path_folder(ir->source);
	struct frontend_job flang_job = *job;
	flang_job.source = &source;
	flang_job.original_folder = folder;
	struct error *err = fortran_modules_stage(modules, &flang_job);
	return err ? err : frontend_run(&flang_job, &ir->problem);
}
