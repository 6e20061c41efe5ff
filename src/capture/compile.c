#include "capture/compile.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sweeper.h"
#include "capture/annotations.h"
#include "capture/call_purpose.h"
#include "capture/child.h"
#include "capture/driver_step.h"
#include "capture/outputs.h"
#include "capture/strip.h"

/// A Fortran source may need the modules that the compiler is making from an earlier one.
static bool can_overlap(const struct compiler_call *call)
{
	size_t fortran_count = 0;
	VEC_FOREACH(source, &call->sources)
		fortran_count += source->language == LANGUAGE_FORTRAN;
	return fortran_count <= 1;
}

/// With `messages_fd` 0, the compiler's messages go where ours do.
static struct error *run_user_command(struct compilation *job, bool makes_ir_meanwhile,
				      int messages_fd, struct capture_outcome *out)
{
	AUTO(fd_close)
	int input = job->input_copy ? open(job->input_copy, O_RDONLY | O_CLOEXEC) : -1;
	AUTO(memory_release)
	char *step_setting = string_format(DRIVER_STEP_FOLDER_VARIABLE "=%s", job->scratch);
	pid_t pid = 0;
	struct error *err =
		child_start(&(struct process_options){.argv = job->command.argv.items,
						      .settings = (char *[]){step_setting, NULL},
						      .stdin_fd = input < 0 ? 0 : input,
						      .stdout_fd = messages_fd,
						      .stderr_fd = messages_fd,
						      .orphan_signal = SIGTERM},
			    &pid);
	if (err) {
		out->failed_to_start = true;
		return err;
	}
	if (makes_ir_meanwhile)
		compilation_run_frontends(job);
	out->status = child_wait(pid);
	out->has_run = true;
	return NULL;
}

/// The command line does not always show which linker runs, and some fail on --emit-relocs. If the
/// fault is the program's instead, it has been reported once already.
static struct error *retry_without_relocations(struct compilation *job, struct capture_outcome *out)
{
	AUTO(fd_close) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	user_command_drop_relocations(&job->command);
	return run_user_command(job, false, nowhere < 0 ? 0 : nowhere, out);
}

static struct error *make_code_and_ir(struct compilation *job, struct capture_outcome *out)
{
	job->command = user_command_make(job->call, job->argv + 1, job->driver, true);
	struct error *err = run_user_command(job, can_overlap(job->call), 0, out);
	if (!err && out->status != 0 && !child_was_interrupted() &&
	    user_command_lacks_patch_points(&job->command, job->driver, job->scratch)) {
		user_command_release(&job->command);
		job->command = user_command_make(job->call, job->argv + 1, job->driver, false);
		err = run_user_command(job, false, 0, out);
	}
	if (!err && out->status != 0 && !child_was_interrupted() && job->command.relocations_word)
		err = retry_without_relocations(job, out);
	if (!err && job->irs.count == 0)
		compilation_run_frontends(job);
	return err;
}

static struct error *replace_process(char *const *argv, struct capture_outcome *out)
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
	return replace_process(job->argv, out);
}

static struct error *make_outputs(struct compilation *job, struct capture_outcome *out)
{
	struct timespec started;
	clock_gettime(CLOCK_REALTIME_COARSE, &started);
	struct error *err = make_code_and_ir(job, out);
	if (err || child_was_interrupted())
		return err;
	if (out->status != 0) {
		bool may_have_objects = job->call->stage == STAGE_OBJECT && job->irs.count > 1;
		return may_have_objects ? outputs_finish_objects(job, &started) : NULL;
	}
	fortran_modules_publish(&job->modules, job->call, job->scratch);
	return job->call->stage == STAGE_OBJECT ? outputs_finish_objects(job, NULL)
						: outputs_finish_link(job);
}

/// Compilers pass over a $TMPDIR that they cannot use, and so the build goes on.
static struct error *make_scratch(struct compilation *job)
{
	struct error *err = scratch_folder_new(&job->scratch);
	if (err)
		error_free(scratch_folder_new_in(P_tmpdir, SCRATCH_PREFIX, &job->scratch));
	if (job->scratch)
		error_free(TAKE(err));
	return err;
}

static struct error *compile(struct compilation *job, struct capture_outcome *out)
{
	struct error *err = make_scratch(job);
	if (err)
		return give_up(job, err, out);
	if ((err = compilation_copy_input(job)))
		return err;

	// What the compiler has written and we have not finished would look up to date to make.
	AUTO(string_list_release) string_list outputs = outputs_list(job->call);
	sweeper_watch_outputs(&outputs);
	err = make_outputs(job, out);
	sweeper_end_outputs(&outputs, child_was_interrupted());
	return err;
}

/// A script may have a compiler's name, and add options before it starts the real one.
static bool is_script(const char *path)
{
	char head[sizeof("#!")] = "";
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, head, sizeof(head) - 1) > 0 && strcmp(head, "#!") == 0;
}

static void offer_annotations(struct compilation *job, const char *compiler_path)
{
	annotations_offer_header();
	char *option = annotations_module_option(job->call, compiler_path);
	if (!option)
		return;
	string_list_add_all(&job->extended_argv, job->argv);
	string_list_adopt(&job->extended_argv, option);
	struct compiler_call *extended = NULL;
	error_free(compiler_call_parse(job->extended_argv.items, NULL, &extended));
	if (!extended)
		return;
	compiler_call_free(job->call);
	job->call = extended;
	job->argv = job->extended_argv.items;
}

struct error *capture_compile(char *const *argv, struct capture_outcome *out)
{
	*out = (struct capture_outcome){0};
	// What this call starts is not to come back here.
	unsetenv(CAPTURE_PROGRAM_VARIABLE);

	AUTO(compilation_release) struct compilation job = {.argv = argv};
	error_free(compiler_call_parse(argv, NULL, &job.call));
	if (!job.call)
		return replace_process(argv, out);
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
	if (tool_can_strip(driver_name)) {
		out->has_run = strip_run_softened(driver_name, argv);
		return out->has_run ? NULL : replace_process(argv, out);
	}
	job.driver = driver_kind_of(driver_name);
	if (job.driver == DRIVER_NONE || is_script(path))
		return capture_build(job.argv, NULL, out);

	offer_annotations(&job, path);
	switch (call_purpose_of(job.call, driver_name)) {
	case PURPOSE_CODE:
		return compile(&job, out);
	case PURPOSE_FOREIGN_CODE:
		return give_up(&job, error_new("not compiled for x86-64 Linux"), out);
	default:
		journal_report(JOURNAL_LEFT_ALONE, path, NULL);
		return replace_process(job.argv, out);
	}
}
