#include "cli/measured_run.h"

#include "base/file.h"
#include "base/process.h"
#include "cli/message.h"
#include "cli/output_path.h"
#include "target/proc.h"

void measured_run_offer_options(struct measured_run *measured, struct command_line *line)
{
	measured->command = line->command;
	measured->use_debuginfod = true;
	measured->output_help =
		string_format("where to write (default: PROGRAM.%s.hot)", line->command->name);
	COMMAND_LINE_OFFER(
		line, {.help = "Names and output"},
		{"--debug-dir DIR", "also look here for debug files; may be repeated",
		 .take = option_take_folder, .context = &measured->debug_folders},
		{"--no-debuginfod", "do not ask the servers in $DEBUGINFOD_URLS",
		 .off = &measured->use_debuginfod},
		{"-o, --output FILE", measured->output_help, .take = output_path_take,
		 .context = &measured->chosen_output},
		{"-q, --quiet", "leave out the closing answer", .on = &measured->is_quiet});
}

struct error *measured_run_take_program(struct measured_run *measured,
					const struct command_line *line)
{
	if (line->operands.count == 0)
		return error_hint(error_new("there is no program to run"),
				  "write `hotseat %s -- ./program`%s", line->command->name,
				  command_line_find(line, "--pid") ? ", or attach with -p PID"
								   : "");
	measured->argv = line->operands.items;
	return NULL;
}

bool measured_run_find_program(struct measured_run *measured, int *out_status)
{
	if (!measured->argv)
		return true;
	struct error *err = process_find(measured->argv[0], &measured->program);
	if (err) {
		*out_status = message_fail_to_start(err);
		return false;
	}
	err = output_path_spare_program(measured->chosen_output, measured->program);
	if (err)
		*out_status = message_fail(STATUS_OWN_FAILURE, err);
	return !err;
}

const char *measured_run_output_path(struct measured_run *measured, pid_t pid)
{
	if (measured->chosen_output)
		return measured->chosen_output;
	struct task_status status = {.name = "process"};
	if (!measured->argv)
		proc_task_status(pid, 0, &status);
	free(measured->default_output);
	measured->default_output = string_format(
		"%s.%s.hot", path_base_name(measured->argv ? measured->argv[0] : status.name),
		measured->command->name);
	return measured->default_output;
}

struct error *measured_run_open_output(struct measured_run *measured, pid_t pid)
{
	const char *path = measured_run_output_path(measured, pid);
	if (!measured->chosen_output && path_is_folder(path) && !job_detect().is_parallel) {
		AUTO(memory_release) char *taken = TAKE(measured->default_output);
		path = measured->default_output = job_directory_step_aside(taken);
		if (!measured->is_quiet)
			message_note("writing %s, as %s is a job's folder", path, taken);
	}
	return job_output_open(path, &measured->output);
}

void measured_run_release(struct measured_run *measured)
{
	string_list_release(&measured->debug_folders);
	job_output_release(&measured->output);
	free(measured->program);
	free(measured->output_help);
	free(measured->default_output);
}
