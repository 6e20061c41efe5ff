#include "cli/recording_arguments.h"

#include <limits.h>

#include "cli/message.h"

/// The kernel's timers fire at most every 10 microseconds.
enum {
	HIGHEST_FREQUENCY_HZ = 100000
};

void recording_offer_options(struct recording_arguments *arguments, struct command_line *line,
			     const char *frequency_help)
{
	COMMAND_LINE_OFFER(line,
			   {"-p, --pid PID", "attach to a running process, until it ends or Ctrl-C",
			    .number = &arguments->pid, .least = 1, .most = INT_MAX},
			   {"-d, --duration TIME", "stop measuring after this long: 30, 500ms, 2m",
			    .duration_ns = &arguments->options.duration_ns, .least = 1},
			   {"-F, --frequency HZ", frequency_help,
			    .number = &arguments->frequency_hz, .least = 1,
			    .most = HIGHEST_FREQUENCY_HZ});
}

struct error *recording_take_subject(struct recording_arguments *arguments,
				     const struct command_line *line)
{
	struct measured_run *measured = &arguments->measured;
	if (arguments->pid && line->operands.count > 0)
		return error_hint(error_new("-p and a program cannot be given together"),
				  "to attach for a while, write -p PID --duration TIME");
	struct error *err = arguments->pid ? NULL : measured_run_take_program(measured, line);
	if (err)
		return err;
	struct record_options *options = &arguments->options;
	options->argv = measured->argv;
	options->sampler.pid = (pid_t)arguments->pid;
	options->sampler.frequency_hz = (uint32_t)arguments->frequency_hz;
	options->debug_folders = measured->debug_folders.items;
	options->use_debuginfod = measured->use_debuginfod;
	return NULL;
}

struct error *recording_open_output(struct recording_arguments *arguments)
{
	struct error *err = measured_run_open_output(&arguments->measured, (pid_t)arguments->pid);
	arguments->options.output = arguments->measured.output.path;
	return err;
}

void recording_announce_attaching(const struct record_options *options, const char *activity)
{
	if (!options->argv && !options->duration_ns)
		message_note("%s process %d until it ends, or until Ctrl-C", activity,
			     options->sampler.pid);
}

bool recording_ends_early(const struct recording_arguments *arguments,
			  struct record_outcome outcome, struct error *err, int *out_status)
{
	*out_status = outcome.exit_status;
	if (outcome.stage == RECORD_NOT_BEGUN)
		*out_status = message_fail(STATUS_OWN_FAILURE, err);
	else if (outcome.stage == RECORD_START_FAILED)
		*out_status = message_fail_to_start(err);
	else if (err)
		*out_status = message_fail_cut_short(outcome.exit_status, err);
	else if (arguments->measured.output.job.is_parallel)
		job_output_close(&arguments->measured.output, NULL, outcome.exit_status,
				 arguments->measured.is_quiet);
	else
		return false;
	return true;
}

int recording_closing_status(int program_status, struct error *err)
{
	return err ? message_fail(program_status ? program_status : STATUS_OWN_FAILURE, err)
		   : program_status;
}
