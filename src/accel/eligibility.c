#include "accel/eligibility.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "accel/foreign_image.h"
#include "accel/live.h"
#include "accel/rewriting/elf_layout.h"
#include "accel/rewriting/instrumented_binary.h"
#include "accel/rewriting/rewrite.h"
#include "accel/state.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/module_path.h"
#include "symbols/elf_file.h"
#include "target/proc.h"

static enum accel_level level_without(const char *binary_condition)
{
	if (strcmp(binary_condition, "bolt") == 0)
		return LEVEL_NEEDS_SET_UP;
	return strcmp(binary_condition, "language") == 0 ||
			       strcmp(binary_condition, "executable") == 0
		       ? LEVEL_NEVER
		       : LEVEL_NEEDS_REBUILD;
}

static struct error *check_binary(const char *path, struct eligibility *result)
{
	struct error *err = rewrite_check(path, &result->conditions);
	VEC_FOREACH(condition, &result->conditions)
		if (!condition->ok)
			result->level = MIN(result->level, level_without(condition->name));
	return err;
}

struct error *eligibility_of_binary(const char *path, struct eligibility *out)
{
	AUTO(eligibility_release)
	struct eligibility result = {.program = string_copy(path), .level = LEVEL_SUPPORTED};
	struct error *err = check_binary(path, &result);
	if (err)
		return err;
	*out = result;
	result = (struct eligibility){0};
	return NULL;
}

/// The executable's path, or where that is not ours to see, the process's name.
static char *name_program(pid_t pid, const char *running_path)
{
	char path[PATH_MAX] = "";
	if (readlink(running_path, path, sizeof(path) - 1) > 0)
		return module_path_undeleted(path);
	struct task_status status;
	return string_copy(proc_task_status(pid, 0, &status) ? status.name : "?");
}

char *executable_build_id(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	return string_copy(file ? elf_file_build_id(file) : "");
}

/// Unlike a build id, every executable has one. 0 for a file that is none.
static uint64_t identity_of(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	if (!file)
		return 0;
	AUTO(elf_layout_release) struct elf_layout layout;
	elf_layout_read(file, &layout);
	return elf_layout_identity(&layout);
}

static void check_origin(struct eligibility *result, const char *origin_exe)
{
	if (instrumented_binary_is(result->running_path)) {
		AUTO(error_release)
		struct error *err = instrumented_binary_origin(result->running_path, origin_exe,
							       &result->origin_path);
		if (err)
			condition_add(&result->conditions, "origin",
				      err->hint ?: "set origin-exe with `hotseat accel conf`", "%s",
				      err->message);
		else
			condition_add(&result->conditions, "origin", NULL,
				      "it is instrumented, and was made from %s",
				      result->origin_path);
	} else if (origin_exe) {
		bool is_same = identity_of(origin_exe) == identity_of(result->running_path);
		condition_add(&result->conditions, "origin",
			      is_same ? NULL : "correct origin-exe, or leave it out",
			      "%sorigin-exe %s is %sthe program that the process runs",
			      is_same ? "" : "mismatch: ", origin_exe, is_same ? "" : "not ");
	}
}

static void check_other_jobs(pid_t pid, const char *state_folder, condition_list *out)
{
	AUTO(error_release) struct error *err = foreign_image_check(pid, state_folder);
	if (err)
		condition_add(out, "other-job", err->hint, "%s", err->message);
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
	// MPICH has a proxy between its launcher and the ranks, and a script may start those.
	const int most_generations = 4;
	struct task_status status;
	for (int i = 0; i < most_generations && proc_task_status(pid, 0, &status); i++) {
		if (status.parent == ancestor)
			return true;
		pid = status.parent;
	}
	return false;
}

static bool has_relocations(const char *path)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(path, &file));
	struct cursor relocations;
	return file && elf_file_section(file, ".rela.text", &relocations);
}

/// Nobody wants to rebuild mpirun or a shell, if what it has started was built for hotseat.
static void check_launcher(pid_t pid, condition_list *out)
{
	AUTO(vec_release) pid_list processes = {0};
	proc_list_processes(&processes);
	AUTO(buffer_release) struct buffer started = {0};
	VEC_FOREACH(process, &processes) {
		AUTO(memory_release) char *link = proc_executable_link(*process);
		if (!descends_from(*process, pid) || !has_relocations(link))
			continue;
		AUTO(memory_release) char *program = name_program(*process, link);
		buffer_printf(&started, "%s%d (%s)", started.size ? ", " : "", *process,
			      path_base_name(program));
	}
	if (started.size > 0)
		condition_add(out, "launcher",
			      "if you mean what it has started, give each of those ids in turn",
			      "it has started %s", buffer_text(&started));
}

struct error *eligibility_of_process(pid_t pid, const char *state_folder, const char *origin_exe,
				     struct eligibility *out)
{
	AUTO(eligibility_release) struct eligibility result = {.level = LEVEL_SUPPORTED};
	struct error *err = accel_state_check_pid(pid);
	if (err)
		return err;
	result.running_path = proc_executable_link(pid);
	result.program = name_program(pid, result.running_path);

	// Without the right to trace a process its executable cannot be read, and that is the news.
	AUTO(error_release) struct error *unreadable = check_binary(result.running_path, &result);
	if (!unreadable)
		check_origin(&result, origin_exe);
	if (!unreadable && !has_relocations(result.running_path) &&
	    result.level < LEVEL_NEEDS_SET_UP)
		check_launcher(pid, &result.conditions);
	err = live_check(pid, &result.conditions);
	if (err)
		return err;
	check_other_jobs(pid, state_folder, &result.conditions);
	if (condition_first_unmet(&result.conditions))
		result.level = MIN(result.level, LEVEL_NEEDS_SET_UP);
	else if (unreadable)
		return TAKE(unreadable);
	*out = result;
	result = (struct eligibility){0};
	return NULL;
}

struct error *eligibility_refusal(const struct eligibility *eligibility)
{
	AUTO(buffer_release) struct buffer findings = {0};
	AUTO(buffer_release) struct buffer remedies = {0};
	VEC_FOREACH(condition, &eligibility->conditions) {
		if (condition->ok)
			continue;
		buffer_printf(&findings, "%s%s", findings.size ? "; " : "", condition->finding);
		if (!strstr(buffer_text(&remedies), condition->remedy))
			buffer_printf(&remedies, "%s%s", remedies.size ? "; " : "",
				      condition->remedy);
	}
	if (findings.size == 0)
		return NULL;
	return error_hint(error_new("%s cannot be accelerated: %s",
				    path_base_name(eligibility->program), buffer_text(&findings)),
			  "%s", buffer_text(&remedies));
}

void eligibility_release(struct eligibility *eligibility)
{
	free(eligibility->program);
	free(eligibility->running_path);
	free(eligibility->origin_path);
	condition_list_release(&eligibility->conditions);
}
