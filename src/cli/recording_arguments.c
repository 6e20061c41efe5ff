#include "cli/recording_arguments.h"

#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/message.h"

/// The kernel's timers fire at most every 10 microseconds.
enum {
	HIGHEST_FREQUENCY_HZ = 100000
};

struct recording_arguments recording_arguments_of(const struct command *command)
{
	return (struct recording_arguments){.command = command, .options.use_debuginfod = true};
}

void recording_arguments_release(struct recording_arguments *arguments)
{
	string_list_release(&arguments->debug_folders);
	job_output_release(&arguments->output);
	free(arguments->program);
	free(arguments->default_output);
}

struct error *option_parse_positive(const char *option, uint64_t limit, uint64_t *out)
{
	if (!text_parse_count(optarg, limit, out) || *out == 0)
		return error_new("%s takes a number from 1 to %s, not '%s'", option,
				 text_count(limit).text, optarg);
	return NULL;
}

struct error *recording_apply_option(int option, char **argv, struct recording_arguments *out)
{
	struct record_options *options = &out->options;
	uint64_t number = 0;
	struct error *err = NULL;
	switch (option) {
	case 'p':
		err = option_parse_positive("-p", INT_MAX, &number);
		options->sampler.pid = (pid_t)number;
		return err;
	case 'F':
		err = option_parse_positive("-F", HIGHEST_FREQUENCY_HZ, &number);
		options->sampler.frequency_hz = (uint32_t)number;
		return err;
	case 'd':
		if (!text_parse_duration(optarg, &options->duration_ns) ||
		    options->duration_ns == 0)
			return error_new(
				"--duration takes a time such as 30, 500ms or 2m, not '%s'",
				optarg);
		return NULL;
	case OPTION_DEBUG_DIR:
		string_list_add(&out->debug_folders, optarg);
		return NULL;
	case OPTION_NO_DEBUGINFOD:
		options->use_debuginfod = false;
		return NULL;
	case 'o':
		options->output = optarg;
		return NULL;
	case 'q':
		out->is_quiet = true;
		return NULL;
	case 'h':
		out->wants_help = true;
		return NULL;
	default:
		return option_error(option, argv);
	}
}

struct error *recording_take_program(int argc, char **argv, struct recording_arguments *out)
{
	struct record_options *options = &out->options;
	if (optind == argc && !options->sampler.pid)
		return error_hint(error_new("there is no program to record"),
				  "write `hotseat %s -- ./program`, or attach with -p PID",
				  out->command->name);
	if (optind < argc && options->sampler.pid)
		return error_hint(error_new("-p and a program cannot be given together"),
				  "to attach for a while, write -p PID --duration SECONDS");
	options->argv = optind < argc ? argv + optind : NULL;
	options->debug_folders = out->debug_folders.items;
	return NULL;
}

struct error *recording_find_program(struct recording_arguments *arguments)
{
	char *const *argv = arguments->options.argv;
	return argv ? process_find(argv[0], &arguments->program) : NULL;
}

struct error *recording_open_output(struct recording_arguments *arguments)
{
	struct record_options *options = &arguments->options;
	struct error *err = arguments->program
				    ? option_check_output(options->output, arguments->program)
				    : NULL;
	if (err)
		return err;
	struct task_status status = {.name = "process"};
	if (!options->argv)
		proc_task_status(options->sampler.pid, 0, &status);
	arguments->default_output = string_format(
		"%s.%s.hot", path_base_name(options->argv ? options->argv[0] : status.name),
		arguments->command->name);
	err = job_output_open(options->output ? options->output : arguments->default_output,
			      &arguments->output);
	options->output = arguments->output.path;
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
	else if (arguments->output.job.is_parallel)
		job_output_close(&arguments->output, NULL, outcome.exit_status,
				 arguments->is_quiet);
	else
		return false;
	return true;
}

int recording_closing_status(int program_status, struct error *err)
{
	return err ? message_fail(program_status ? program_status : STATUS_OWN_FAILURE, err)
		   : program_status;
}
