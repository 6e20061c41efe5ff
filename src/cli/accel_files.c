/// The verbs about files: check, instrument, conf and snapshot.
#include <string.h>
#include <unistd.h>

#include "accel/config.h"
#include "accel/outputs.h"
#include "accel/status.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/accel_output.h"
#include "cli/accel_verbs.h"
#include "cli/message.h"
#include "cli/ticker.h"

/// The settings may hold an origin-exe, but their being unreadable is no reason not to check.
static struct error *check_process(pid_t pid, struct eligibility *out)
{
	AUTO(accel_state_release) struct accel_state state = {0};
	AUTO(accel_config_release) struct accel_config config = {0};
	struct error *err = accel_state_find(pid, &state);
	if (!err && state.folder)
		err = accel_config_load(&state, &config);
	if (err)
		message_warn(err);
	return eligibility_of_process(pid, state.folder, config.origin_exe, out);
}

/// A bare name that is not in this folder may be a program on the PATH.
static char *find_binary(const char *name)
{
	char *found = NULL;
	if (access(name, F_OK) != 0)
		error_free(process_find(name, &found));
	return found ?: string_copy(name);
}

int accel_check_run(const struct accel_request *request)
{
	AUTO(eligibility_release) struct eligibility eligibility = {0};
	AUTO(memory_release) char *binary = request->file ? find_binary(request->file) : NULL;
	struct error *err = binary ? eligibility_of_binary(binary, &eligibility)
				   : check_process(request->pid, &eligibility);
	if (err)
		return message_fail(STATUS_FAILED, err);
	int printed = accel_output_check(&eligibility, request->json);
	return eligibility.level == LEVEL_SUPPORTED ? printed : STATUS_FAILED;
}

#define RUNNING_BOLT "running BOLT, which takes a minute for a large program"

int accel_instrument_run(const struct accel_request *request)
{
	AUTO(memory_release) char *path = NULL;
	struct ticker *ticker = ticker_start(RUNNING_BOLT);
	struct error *err = output_instrumented_binary(request->file, request->output, &path);
	ticker_stop(ticker);
	if (err)
		return message_fail(STATUS_FAILED, err);
	message_note("wrote %s; run it, and then `hotseat accel start PID`", path);
	return STATUS_OK;
}

static void warn_if_slower(struct accel_state *state)
{
	AUTO(job_status_release) struct job_status status = {0};
	error_free(job_status_load(state, &status));
	if (status.outcome == OUTCOME_ROLLED_BACK)
		message_warn(
			error_hint(error_new("the job that made its profile was rolled back, as %s",
					     status.cause ?: "it was slower"),
				   "compare the snapshot with the original before you use it"));
}

int accel_snapshot_run(const struct accel_request *request)
{
	AUTO(accel_state_release) struct accel_state state = {0};
	struct error *err = accel_state_find(request->pid, &state);
	if (!err && !state.folder)
		err = accel_state_check_pid(request->pid)
			      ?: error_hint(error_new("there is no profile of process %d yet",
						      request->pid),
					    "run `hotseat accel start %d` first", request->pid);
	if (err)
		return message_fail(STATUS_FAILED, err);
	AUTO(memory_release) char *path = NULL;
	struct ticker *ticker = ticker_start(RUNNING_BOLT);
	err = output_snapshot(&state, request->output, &path);
	ticker_stop(ticker);
	if (err)
		return message_fail(STATUS_FAILED, err);
	message_note("wrote %s", path);
	warn_if_slower(&state);
	return STATUS_OK;
}

static struct error *print_settings(pid_t pid)
{
	AUTO(accel_state_release) struct accel_state state = {0};
	AUTO(accel_config_release) struct accel_config config = {0};
	struct error *err = accel_state_check_pid(pid) ?: accel_state_find(pid, &state);
	if (!err && state.folder)
		err = accel_config_load(&state, &config);
	if (err)
		return err;
	AUTO(buffer_release) struct buffer text = {0};
	AUTO(buffer_release) struct buffer shown = {0};
	accel_config_format(&config, &text);
	char *rest = (char *)buffer_text(&text);
	for (const char *line; (line = strsep(&rest, "\n")) && rest;) {
		text_append_printable(&shown, line);
		buffer_puts(&shown, "\n");
	}
	fputs(buffer_text(&shown), stdout);
	return NULL;
}

/// A wrong origin-exe is better found now than by `start`.
static struct error *check_origin(const struct accel_state *state, const char *origin_exe)
{
	if (access(origin_exe, R_OK) != 0)
		return error_hint(error_errno("cannot read origin-exe %s", origin_exe),
				  "name the executable that was instrumented");
	AUTO(eligibility_release) struct eligibility eligibility = {0};
	struct error *err =
		eligibility_of_process(state->pid, state->folder, origin_exe, &eligibility);
	VEC_FOREACH(condition, &eligibility.conditions)
		if (!condition->ok && strcmp(condition->name, "origin") == 0)
			return error_hint(error_new("%s", condition->finding), "%s",
					  condition->remedy);
	return err;
}

static struct error *store_settings(pid_t pid, const char *path)
{
	AUTO(accel_config_release) struct accel_config config = {0};
	AUTO(accel_state_release) struct accel_state state = {0};
	struct error *err = accel_config_read(path, &config) ?: accel_state_create(pid, &state);
	if (!err && config.origin_exe)
		err = check_origin(&state, config.origin_exe);
	err = err ?: accel_config_store(&config, &state);
	if (!err)
		message_note("process %d has the settings of %s", pid, path);
	return err;
}

int accel_conf_run(const struct accel_request *request)
{
	struct error *err = NULL;
	if (request->wants_template)
		fputs(accel_config_template, stdout);
	else if (request->file)
		err = store_settings(request->pid, request->file);
	else
		err = print_settings(request->pid);
	return err ? message_fail(STATUS_FAILED, err) : message_finish_output();
}
