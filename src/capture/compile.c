#include "capture/compile.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/bitcode_object.h"
#include "capture/call_purpose.h"
#include "capture/child.h"
#include "capture/driver_step.h"
#include "capture/elf_edit.h"
#include "capture/fortran.h"
#include "capture/link_inputs.h"
#include "capture/source_ir.h"
#include "capture/user_command.h"
#include "ir/frontend.h"
#include "ir/record.h"

struct compilation {
	struct compiler_call *call;
	/// The compiler and its arguments, as written.
	char *const *argv;
	enum driver_kind driver;
	struct user_command command;
	char *scratch;
	/// A copy of standard input, if that is a source.
	char *input_copy;
	struct fortran_modules modules;
	/// One for each of the call's sources.
	VEC(struct source_ir) irs;
};

static void compilation_release(struct compilation *job)
{
	VEC_FOREACH(ir, &job->irs)
		source_ir_release(ir);
	vec_release(&job->irs);
	fortran_modules_release(&job->modules);
	free(job->input_copy);
	scratch_folder_release(&job->scratch);
	user_command_release(&job->command);
	compiler_call_release(&job->call);
}

static bool is_standard_input(const struct compiler_source *source)
{
	return strcmp(source->path, "-") == 0;
}

static struct error *copy_standard_input(struct compilation *job)
{
	VEC_FOREACH(source, &job->call->sources) {
		if (!is_standard_input(source))
			continue;
		AUTO(buffer_release) struct buffer text = {0};
		if (!fd_read_all(STDIN_FILENO, &text))
			return error_errno("cannot read standard input");
		job->input_copy = string_format("%s/<stdin>", job->scratch);
		return file_replace(job->input_copy, text.bytes, text.size);
	}
	return NULL;
}

static struct error *run_frontend(struct compilation *job, const struct compiler_source *given,
				  struct source_ir *ir)
{
	struct compiler_source source = *given;
	struct frontend_job frontend = {.call = job->call,
					.source = &source,
					.work_folder = job->scratch,
					.output = ir->bitcode_path};
	if (is_standard_input(given)) {
		source.path = job->input_copy;
		frontend.original_folder = job->call->folder;
	}
	struct stat info;
	if (stat(source.path, &info) != 0 || !S_ISREG(info.st_mode))
		return error_new("not a regular file, so only the compiler can read it");

	if (source.language == LANGUAGE_FORTRAN && job->driver == DRIVER_GCC)
		return fortran_make_ir(&frontend, &job->modules, ir);
	if (source.language != LANGUAGE_LLVM)
		return frontend_run(&frontend, &ir->problem);
	free(ir->bitcode_path);
	ir->bitcode_path = string_copy(source.path);
	return NULL;
}

static void make_ir(struct compilation *job)
{
	VEC_FOREACH(source, &job->call->sources) {
		struct source_ir ir = {
			.source = compiler_call_path(
				job->call, is_standard_input(source) ? "<stdin>" : source->path),
			.bitcode_path = string_format("%s/%zu.bc", job->scratch, job->irs.count)};
		struct error *err = child_was_interrupted() ? error_new("interrupted")
							    : run_frontend(job, source, &ir);
		if (err)
			source_ir_fail(&ir, err);
		VEC_PUSH(&job->irs, ir);
	}
}

/// A Fortran source may need the modules that the compiler is making from an earlier one.
static bool can_overlap(const struct compiler_call *call)
{
	size_t fortran_count = 0;
	VEC_FOREACH(source, &call->sources)
		fortran_count += source->language == LANGUAGE_FORTRAN;
	return fortran_count <= 1;
}

static struct error *run_user_command(struct compilation *job, bool makes_ir_meanwhile,
				      struct capture_outcome *out)
{
	AUTO(fd_close)
	int input = job->input_copy ? open(job->input_copy, O_RDONLY | O_CLOEXEC) : -1;
	AUTO(memory_release)
	char *step_setting = string_format(DRIVER_STEP_FOLDER_VARIABLE "=%s", job->scratch);
	pid_t pid = 0;
	struct error *err =
		child_start(&(struct process_options){.argv = job->command.argv.items,
						      .settings = (char *[]){step_setting, NULL},
						      .stdin_fd = input < 0 ? 0 : input},
			    &pid);
	if (err) {
		out->failed_to_start = true;
		return err;
	}
	if (makes_ir_meanwhile)
		make_ir(job);
	out->status = child_wait(pid);
	out->has_run = true;
	return NULL;
}

static struct error *make_code_and_ir(struct compilation *job, struct capture_outcome *out)
{
	job->command = user_command_make(job->call, job->argv + 1, job->driver, true);
	struct error *err = run_user_command(job, can_overlap(job->call), out);
	if (!err && out->status != 0 && job->command.has_patch_points && !child_was_interrupted() &&
	    !user_compiler_has_patch_points(job->call)) {
		user_command_release(&job->command);
		job->command = user_command_make(job->call, job->argv + 1, job->driver, false);
		err = run_user_command(job, false, out);
	}
	if (!err && job->irs.count == 0)
		make_ir(job);
	return err;
}

/// Appends the record of a source, and reports how it fared.
static void write_record(struct compilation *job, struct source_ir *ir, const char *object,
			 struct buffer *out)
{
	source_ir_write(ir, path_base_name(job->call->compiler), object, job->scratch, out);
	journal_report(ir->bitcode_path ? JOURNAL_SOURCE_WITH_IR : JOURNAL_SOURCE_WITHOUT_IR,
		       ir->source, ir->problem);
}

static char *object_path(const struct compiler_call *call, const struct compiler_source *source)
{
	if (call->output)
		return string_copy(call->output);
	const char *name = path_base_name(source->path);
	const char *suffix = strrchr(name, '.');
	return string_format("%.*s.o", (int)(suffix ? (size_t)(suffix - name) : strlen(name)),
			     name);
}

static struct error *finish_object(struct compilation *job, struct source_ir *ir,
				   const char *object)
{
	AUTO(buffer_release) struct buffer record = {0};
	write_record(job, ir, object, &record);
	if (bitcode_object_detect_file(object))
		return bitcode_object_add_records(object, cursor_over(record.bytes, record.size));
	struct error *err =
		job->command.has_patch_points ? elf_edit_finish_patch_points(object) : NULL;
	return err ? err : elf_edit_add_records(object, cursor_over(record.bytes, record.size));
}

/// After a failed call, only objects that it wrote before or despite the failure are its own.
static bool was_written_since(const char *path, const char *scratch_mark)
{
	struct stat file, mark;
	return stat(path, &file) == 0 && stat(scratch_mark, &mark) == 0 &&
	       (file.st_mtim.tv_sec != mark.st_mtim.tv_sec
			? file.st_mtim.tv_sec > mark.st_mtim.tv_sec
			: file.st_mtim.tv_nsec > mark.st_mtim.tv_nsec);
}

static struct error *finish_objects(struct compilation *job, const char *start_mark, int status)
{
	struct error *last_error = NULL;
	for (size_t i = 0; i < job->irs.count; i++) {
		const struct compiler_source *source = &job->call->sources.items[i];
		AUTO(memory_release) char *object = object_path(job->call, source);
		if (source->language == LANGUAGE_HEADER ||
		    (status != 0 && !was_written_since(object, start_mark)))
			continue;
		struct error *err = finish_object(job, &job->irs.items[i], object);
		if (!err)
			continue;
		journal_report(JOURNAL_SOURCE_WITHOUT_IR, job->irs.items[i].source, err->message);
		error_free(last_error);
		last_error = err;
	}
	return last_error;
}

static void write_linked_sources(struct compilation *job, struct buffer *out)
{
	size_t object_count = 0;
	for (size_t i = 0; i < job->irs.count; i++) {
		if (job->call->sources.items[i].language == LANGUAGE_HEADER)
			continue;
		AUTO(memory_release)
		char *object = driver_step_object_path(job->scratch, object_count++);
		write_record(job, &job->irs.items[i], access(object, R_OK) == 0 ? object : NULL,
			     out);
	}
}

static struct error *finish_link(struct compilation *job)
{
	const char *path = job->call->output ? job->call->output : "a.out";
	journal_report(JOURNAL_LINKED, path, NULL);
	if (job->command.keeps_symbols)
		journal_report(JOURNAL_SYMBOLS_KEPT, path, NULL);
	// An output in another format, as with --oformat binary, has no place for IR.
	AUTO(elf_file_release) struct elf_file *output = NULL;
	error_free(elf_file_open(path, &output));
	if (!output)
		return NULL;

	AUTO(buffer_release) struct buffer records = {0};
	write_linked_sources(job, &records);
	AUTO(link_findings_release)
	struct link_findings findings = link_inputs_examine(job->call, output, job->scratch);
	buffer_append(&records, findings.records.bytes, findings.records.size);

	bool made_code = findings.has_gcc_lto || job->irs.count > 0;
	struct error *err = made_code && job->command.has_patch_points
				    ? elf_edit_finish_patch_points(path)
				    : NULL;
	if (err || records.size == 0)
		return err;
	return elf_edit_add_records(path, cursor_over(records.bytes, records.size));
}

static struct error *run_unchanged(char *const *argv, struct capture_outcome *out)
{
	execvp(argv[0], argv);
	out->failed_to_start = true;
	return error_errno("cannot run %s", argv[0]);
}

/// Compiles as if hotseat were not there, because of `err`, which this frees.
static struct error *give_up(struct compilation *job, struct error *err,
			     struct capture_outcome *out)
{
	VEC_FOREACH(source, &job->call->sources) {
		AUTO(memory_release) char *path = compiler_call_path(job->call, source->path);
		journal_report(JOURNAL_SOURCE_WITHOUT_IR, path, err->message);
	}
	error_free(err);
	scratch_folder_release(&job->scratch);
	return run_unchanged(job->argv, out);
}

static struct error *compile(struct compilation *job, struct capture_outcome *out)
{
	struct error *err = scratch_folder_new(&job->scratch);
	if (err)
		return give_up(job, err, out);
	AUTO(memory_release) char *start_mark = string_format("%s/started", job->scratch);
	if ((err = file_replace(start_mark, "", 0)))
		return give_up(job, err, out);
	if ((err = copy_standard_input(job)))
		return err;

	if ((err = make_code_and_ir(job, out)) || child_was_interrupted())
		return err;
	if (out->status == 0)
		fortran_modules_publish(&job->modules, job->call, job->scratch);
	if (job->call->stage == STAGE_OBJECT)
		return finish_objects(job, start_mark, out->status);
	return out->status == 0 ? finish_link(job) : NULL;
}

/// A script may have a compiler's name, and add options before it starts the real one.
static bool is_script(const char *path)
{
	char head[sizeof("#!")] = "";
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, head, sizeof(head) - 1) > 0 && strcmp(head, "#!") == 0;
}

struct error *capture_compile(char *const *argv, struct capture_outcome *out)
{
	*out = (struct capture_outcome){0};
	// What this call starts is not to come back here.
	unsetenv(CAPTURE_PROGRAM_VARIABLE);

	AUTO(compilation_release) struct compilation job = {.argv = argv};
	error_free(compiler_call_parse(argv, NULL, &job.call));
	if (!job.call)
		return run_unchanged(argv, out);
	while (strcmp(job.argv[0], job.call->compiler) != 0)
		job.argv++;

	AUTO(memory_release) char *path = NULL;
	struct error *err = process_find(job.call->compiler, &path);
	if (err) {
		out->failed_to_start = true;
		return err;
	}
	AUTO(memory_release) char *real_path = realpath(path, NULL);
	const char *driver_name = path_base_name(real_path ? real_path : path);
	job.driver = driver_kind_of(driver_name);
	if (job.driver == DRIVER_NONE || is_script(path))
		return capture_build(job.argv, NULL, out);

	switch (call_purpose_of(job.call, driver_name)) {
	case PURPOSE_CODE:
		return compile(&job, out);
	case PURPOSE_FOREIGN_CODE:
		return give_up(&job, error_new("not compiled for x86-64 Linux"), out);
	default:
		journal_report(JOURNAL_LEFT_ALONE, path, NULL);
		return run_unchanged(job.argv, out);
	}
}
