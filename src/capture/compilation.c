#include "capture/compilation.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/child.h"
#include "capture/fortran.h"
#include "capture/gcc_fallback.h"
#include "symbols/function_table.h"

#define INPUT_NAME "<stdin>"
/// gfortran generates these for derived types, where flang calls its run-time library.
#define GFORTRAN_HELPERS "?(*_MOD_)__@(copy|final|deallocate)_*"
/// The body that the ENTRY points of a procedure share.
#define GFORTRAN_ENTRY_BODIES "master.+([0-9]).*"

void compilation_release(struct compilation *job)
{
	VEC_FOREACH(ir, &job->irs)
		source_ir_release(ir);
	vec_release(&job->irs);
	fortran_modules_release(&job->modules);
	free(job->input_copy);
	scratch_folder_release(&job->scratch);
	user_command_release(&job->command);
	string_list_release(&job->extended_argv);
	compiler_call_release(&job->call);
}

static bool is_standard_input(const struct compiler_source *source)
{
	return strcmp(source->path, "-") == 0;
}

struct error *compilation_copy_input(struct compilation *job)
{
	VEC_FOREACH(source, &job->call->sources) {
		if (!is_standard_input(source))
			continue;
		AUTO(buffer_release) struct buffer text = {0};
		if (!fd_read_all(STDIN_FILENO, &text))
			return error_errno("cannot read standard input");
		job->input_copy = string_format("%s/" INPUT_NAME, job->scratch);
		return file_replace(job->input_copy, text.bytes, text.size);
	}
	return NULL;
}

static struct compiler_source readable_source(const struct compilation *job, size_t index)
{
	struct compiler_source source = job->call->sources.items[index];
	if (is_standard_input(&source))
		source.path = job->input_copy;
	return source;
}

/// What is read from a pipe is lost to the user's compiler.
static bool can_be_read_twice(const char *path)
{
	return path_is_regular_file(path);
}

static struct error *run_frontend(struct compilation *job, size_t index, struct source_ir *ir)
{
	struct compiler_source source = readable_source(job, index);
	if (child_was_interrupted())
		return error_new("interrupted");
	if (!can_be_read_twice(source.path))
		return error_new("not a regular file, so only the compiler can read it");
	if (source.language == LANGUAGE_LLVM) {
		ir->input = string_copy(source.path);
		return NULL;
	}

	ir->input = string_format("%s/%zu.bc", job->scratch, index);
	struct frontend_job frontend = {
		.call = job->call,
		.source = &source,
		.original_folder = source.path == job->input_copy ? job->call->folder : NULL,
		.work_folder = job->scratch,
		.output = ir->input,
		.must_be_whole = job->driver == DRIVER_GCC,
	};
	if (source.language == LANGUAGE_FORTRAN && job->driver == DRIVER_GCC)
		return fortran_make_ir(&frontend, &job->modules, ir);
	return frontend_run(&frontend, &ir->problem);
}

void compilation_run_frontends(struct compilation *job)
{
	for (size_t i = 0; i < job->call->sources.count; i++) {
		const struct compiler_source *source = &job->call->sources.items[i];
		const char *path = is_standard_input(source) ? INPUT_NAME : source->path;
		struct source_ir ir = {.source = compiler_call_path(job->call, path)};
		struct error *err = run_frontend(job, i, &ir);
		if (err)
			source_ir_fail(&ir, err);
		VEC_PUSH(&job->irs, ir);
	}
}

static bool can_ask_gcc(const struct compilation *job, size_t index)
{
	struct compiler_source source = readable_source(job, index);
	bool is_translatable = source.language == LANGUAGE_C || source.language == LANGUAGE_CXX ||
			       source.language == LANGUAGE_FORTRAN;
	return job->driver == DRIVER_GCC && is_translatable && can_be_read_twice(source.path) &&
	       !child_was_interrupted();
}

/// The prepared IR of the source's functions whose symbols match `wanted`.
static struct source_ir ask_gcc(const struct compilation *job, size_t index, const char *wanted,
				const char *object)
{
	struct compiler_source source = readable_source(job, index);
	struct source_ir ir = {.source = string_copy(job->irs.items[index].source),
			       .input = string_format("%s/%zu.ll", job->scratch, index)};
	struct frontend_job fallback = {.call = job->call,
					.source = &source,
					.work_folder = job->scratch,
					.output = ir.input};
	struct error *err = gcc_fallback_run(&fallback, ir.source, wanted);
	if (err)
		source_ir_fail(&ir, err);
	source_ir_prepare(&ir, object, job->scratch);
	return ir;
}

static void fall_back_on_gcc(struct compilation *job, size_t index, const char *object)
{
	struct source_ir *ir = &job->irs.items[index];
	AUTO(source_ir_release) struct source_ir refused = *ir;
	*ir = ask_gcc(job, index, "*", object);
	AUTO(memory_release) char *trouble = ir->problem;
	ir->problem = source_ir_exists(ir) ? string_format("translated from GCC's own IR, after %s",
							   refused.problem)
					   : string_format("%s; then %s", refused.problem, trouble);
}

static bool object_defines(const char *object, const char *pattern)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(object, &file));
	if (!file)
		return false;
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	VEC_FOREACH(function, &table->functions)
		if (text_matches(pattern, function->symbol))
			return true;
	return false;
}

void compilation_write_record(struct compilation *job, size_t source_index, const char *object,
			      struct buffer *out)
{
	struct source_ir *ir = &job->irs.items[source_index];
	bool is_from_gfortran = object && can_ask_gcc(job, source_index) &&
				job->call->sources.items[source_index].language == LANGUAGE_FORTRAN;
	if (is_from_gfortran && object_defines(object, GFORTRAN_ENTRY_BODIES))
		source_ir_fail(ir, error_new("flang: it has no shared body for ENTRY points"));
	source_ir_prepare(ir, object, job->scratch);
	bool is_from_frontend = source_ir_exists(ir);
	if (!is_from_frontend && can_ask_gcc(job, source_index))
		fall_back_on_gcc(job, source_index, object);
	source_ir_write(ir, path_base_name(job->call->compiler), object, out);
	source_ir_report(ir);

	if (!is_from_gfortran || !is_from_frontend || !object_defines(object, GFORTRAN_HELPERS))
		return;
	AUTO(source_ir_release)
	struct source_ir helpers = ask_gcc(job, source_index, GFORTRAN_HELPERS, object);
	if (source_ir_exists(&helpers))
		source_ir_write(&helpers, "gfortran's helpers", NULL, out);
}
