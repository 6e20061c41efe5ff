#include "accel/outputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accel/config.h"
#include "accel/eligibility.h"
#include "accel/rewriting/instrumented_binary.h"
#include "accel/rewriting/rewrite.h"
#include "accel/status.h"
#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"

static struct error *make_folders(const char *path)
{
	if (path_is_folder(path))
		return NULL;
	AUTO(memory_release) char *parent = path_folder(path);
	struct error *err = strcmp(parent, path) != 0 ? make_folders(parent) : NULL;
	if (!err && mkdir(path, ACCESSPERMS) != 0)
		err = error_errno("cannot create the folder %s", path);
	return err;
}

/// Finds out before BOLT has run for a minute whether the file can be written.
static struct error *choose_path(const char *output, const char *default_folder,
				 const struct rewrite_job *job, const char *suffix, char **out)
{
	const char *folder = output ?: default_folder;
	bool names_file = output && !path_is_folder(output) && !text_ends_with(output, "/");
	struct error *err = names_file ? NULL : make_folders(folder);
	if (err)
		return err;
	AUTO(memory_release)
	char *path = names_file ? string_copy(output)
				: string_format("%s%s%s%s", folder,
						text_ends_with(folder, "/") ? "" : "/", job->name,
						suffix);
	if (file_is_same(path, job->binary_path))
		return error_hint(error_new("%s is the program itself", path),
				  "choose another file");
	struct stat info;
	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return error_hint(error_new("%s is not a regular file", path),
				  "choose another with -o");
	AUTO(memory_release) char *parent = path_folder(path);
	if (access(parent, W_OK) != 0)
		return error_hint(error_errno("cannot write %s", path),
				  "choose another place with -o");
	*out = TAKE(path);
	return NULL;
}

static struct error *check_profile(const struct accel_state *state, const struct job_status *status,
				   const char *profile_path)
{
	if (status->origin_path && status->origin_build_id && access(profile_path, F_OK) == 0)
		return NULL;
	struct error *err = error_new("there is no profile of process %d yet", state->pid);
	return status->program && status->state == JOB_RUNNING
		       ? error_hint(err, "wait until `hotseat accel status %d` is past collecting",
				    state->pid)
		       : error_hint(err, "run `hotseat accel start %d` first", state->pid);
}

static bool has_build_id(const char *path, const char *wanted)
{
	AUTO(memory_release) char *found = executable_build_id(path);
	return access(path, R_OK) == 0 && strcmp(found, wanted) == 0;
}

/// The process still has its executable where an upgrade has replaced the file.
static struct error *find_origin(const struct accel_state *state, const struct job_status *status,
				 char **out)
{
	AUTO(memory_release)
	char *running = proc_executable_link(state->pid);
	if (status->is_alive && !instrumented_binary_is(running) &&
	    has_build_id(running, status->origin_build_id))
		*out = TAKE(running);
	else if (has_build_id(status->origin_path, status->origin_build_id))
		*out = string_copy(status->origin_path);
	else
		return error_hint(error_new("%s is no longer the build that was profiled",
					    status->origin_path),
				  "run the new build, and `hotseat accel start` on that");
	return NULL;
}

struct error *output_snapshot(struct accel_state *state, const char *output, char **out_path)
{
	AUTO(job_status_release) struct job_status status = {0};
	AUTO(accel_config_release) struct accel_config config = {0};
	AUTO(memory_release) char *profile_path = accel_state_path(state, STATE_PROFILE_FILE);
	AUTO(memory_release) char *origin = NULL;
	struct error *err = job_status_load(state, &status) ?: accel_config_load(state, &config);
	err = err ?: check_profile(state, &status, profile_path);
	err = err ?: find_origin(state, &status, &origin);
	if (err)
		return err;

	struct rewrite_job job = {.binary_path = origin,
				  .name = path_base_name(status.origin_path),
				  .folder = state->folder};
	AUTO(memory_release) char *path = NULL;
	err = choose_path(output, config.snapshot_folder ?: ".", &job, ".dbo", &path);
	err = err ?: rewrite_snapshot(&job, profile_path, path);
	if (!err)
		*out_path = TAKE(path);
	return err;
}

struct error *output_instrumented_binary(const char *binary_path, const char *output,
					 char **out_path)
{
	if (instrumented_binary_is(binary_path))
		return error_hint(error_new("%s is instrumented already", binary_path),
				  "run it, and then `hotseat accel start PID`");
	AUTO(eligibility_release) struct eligibility eligibility = {0};
	struct error *err = eligibility_of_binary(binary_path, &eligibility);
	err = err ?: eligibility_refusal(&eligibility);

	struct rewrite_job job = {.binary_path = binary_path, .name = path_base_name(binary_path)};
	AUTO(memory_release) char *beside = path_folder(binary_path);
	AUTO(memory_release) char *path = NULL;
	AUTO(scratch_folder_release) char *scratch = NULL;
	err = err ?: choose_path(output, beside, &job, ".inst", &path);
	err = err ?: scratch_folder_new(&scratch);
	if (err)
		return err;
	job.folder = scratch;
	err = rewrite_instrumented_binary(&job, path);
	// An error may point at BOLT's log.
	if (err && err->hint && strstr(err->hint, scratch))
		scratch_folder_keep(&scratch);
	if (!err)
		*out_path = TAKE(path);
	return err;
}
