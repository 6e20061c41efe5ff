#include <getopt.h>

#include "base/file.h"
#include "base/process.h"
#include "cli/count_output.h"
#include "cli/job_output.h"
#include "cli/message.h"
#include "count/count.h"

static const char help[] =
	"Usage: hotseat count [OPTION...] -- PROGRAM [ARGUMENT...]\n"
	"\n"
	"Counts every instruction and every call of any program, its libraries, its threads and\n"
	"its children. The same run gives the same counts, however busy the machine is. It needs\n"
	"no rebuild and no privilege.\n"
	"\n"
	"What to count:\n"
	"      --native-cpu         show the program this machine's processor and vDSO, not fixed ones\n"
	"      --toggle-collect F   count only within the function or hotseat.h region F, in any\n"
	"                           thread or child; F can be a glob, and this can be repeated\n"
	"      --region NAME        the same for regions alone\n"
	"      --no-inherit         leave out the threads and programs that start in there\n"
	"\n"
	"Simulations, which also estimate cycles, and are the same on every machine:\n"
	"      --cache-sim          count data accesses and cache misses\n"
	"      --branch-sim         count branches and mispredictions\n"
	"      --I1 SIZE,WAYS,LINE  the instruction cache (default 32K,8,64)\n"
	"      --D1 SIZE,WAYS,LINE  the data cache (default 32K,8,64)\n"
	"      --LL SIZE,WAYS,LINE  the last-level cache (default 8M,16,64)\n"
	"\n"
	"Names and output:\n"
	"      --debug-dir FOLDER   also look here for debug files\n"
	"      --no-debuginfod      do not ask the servers in $DEBUGINFOD_URLS\n"
	"  -o, --output FILE        where to write (default PROGRAM.count.hot)\n"
	"  -q, --quiet              leave out the closing table\n"
	"\n"
	"The exit status is the program's; 125 if hotseat failed, 126 or 127 if it could not start.\n"
	"\n"
	"Examples:\n"
	"  hotseat count -- ./solver input.dat && hotseat report --source 'Grid::relax'\n"
	"  hotseat count --cache-sim --toggle-collect solve -- ./solver input.dat\n"
	"  hotseat count -o new.hot -- ./solver input.dat && hotseat diff old.hot new.hot\n";

enum {
	OPTION_NATIVE_CPU = 256,
	OPTION_TOGGLE_COLLECT,
	OPTION_REGION,
	OPTION_NO_INHERIT,
	OPTION_CACHE_SIM,
	OPTION_BRANCH_SIM,
	/// One for each enum cache_name.
	OPTION_CACHE,
	OPTION_DEBUG_DIR = OPTION_CACHE + CACHE_COUNT,
	OPTION_NO_DEBUGINFOD,
};

static const struct option long_options[] = {
	{"native-cpu", no_argument, NULL, OPTION_NATIVE_CPU},
	{"toggle-collect", required_argument, NULL, OPTION_TOGGLE_COLLECT},
	{"region", required_argument, NULL, OPTION_REGION},
	{"no-inherit", no_argument, NULL, OPTION_NO_INHERIT},
	{"cache-sim", optional_argument, NULL, OPTION_CACHE_SIM},
	{"branch-sim", optional_argument, NULL, OPTION_BRANCH_SIM},
	{"I1", required_argument, NULL, OPTION_CACHE + CACHE_I1},
	{"D1", required_argument, NULL, OPTION_CACHE + CACHE_D1},
	{"LL", required_argument, NULL, OPTION_CACHE + CACHE_LL},
	{"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
	{"no-debuginfod", no_argument, NULL, OPTION_NO_DEBUGINFOD},
	{"output", required_argument, NULL, 'o'},
	{"quiet", no_argument, NULL, 'q'},
	{"help", no_argument, NULL, 'h'},
	{0},
};

struct count_arguments {
	struct count_options options;
	struct simulation_options simulation;
	string_list debug_folders;
	bool is_quiet;
	bool wants_help;
};

static void count_arguments_release(struct count_arguments *arguments)
{
	simulation_options_release(&arguments->simulation);
	string_list_release(&arguments->debug_folders);
}

/// Callgrind's users write `--cache-sim=yes`.
static struct error *parse_switch(const char *name, const char *text, bool *out)
{
	if (text && strcmp(text, "yes") != 0 && strcmp(text, "no") != 0)
		return error_new("%s takes yes, no or nothing, not '%s'", name, text);
	*out = !text || strcmp(text, "yes") == 0;
	return NULL;
}

static struct error *apply_option(int option, char **argv, struct count_arguments *out)
{
	switch (option) {
	case OPTION_NATIVE_CPU:
		out->options.is_cpu_native = true;
		return NULL;
	case OPTION_TOGGLE_COLLECT:
	case OPTION_REGION:
		return simulation_options_add_part(&out->simulation, optarg,
						   option == OPTION_TOGGLE_COLLECT);
	case OPTION_NO_INHERIT:
		out->simulation.forbids_inheriting = true;
		return NULL;
	case OPTION_CACHE_SIM:
		return parse_switch("--cache-sim", optarg, &out->simulation.simulates_caches);
	case OPTION_BRANCH_SIM:
		return parse_switch("--branch-sim", optarg, &out->simulation.simulates_branches);
	case OPTION_CACHE + CACHE_I1:
	case OPTION_CACHE + CACHE_D1:
	case OPTION_CACHE + CACHE_LL:
		return simulation_options_set_cache(&out->simulation, option - OPTION_CACHE,
						    optarg);
	case OPTION_DEBUG_DIR:
		string_list_add(&out->debug_folders, optarg);
		return NULL;
	case OPTION_NO_DEBUGINFOD:
		out->options.use_debuginfod = false;
		return NULL;
	case 'o':
		out->options.output = optarg;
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

static struct error *parse(int argc, char **argv, struct count_arguments *out)
{
	for (int option; (option = getopt_long(argc, argv, "+:o:qh", long_options, NULL)) != -1;) {
		struct error *err = apply_option(option, argv, out);
		if (err || out->wants_help)
			return err;
	}
	if (optind == argc)
		return error_hint(error_new("there is no program to count"),
				  "write `hotseat count -- ./program`");
	out->options.argv = argv + optind;
	out->options.simulation = &out->simulation;
	out->options.debug_folders = out->debug_folders.items;
	return NULL;
}

static int count(const struct count_arguments *arguments, const struct job_output *output)
{
	AUTO(stack_set_release) struct stack_set stacks = {0};
	AUTO(cost_set_release) struct cost_set costs = {0};
	struct count_outcome outcome;
	struct error *err = count_run(&arguments->options, &stacks.profile, &costs, &outcome);
	AUTO(memory_release) char *refusal = outcome.refusal;
	if (!outcome.has_run)
		return message_fail(STATUS_OWN_FAILURE, err);
	if (err)
		return message_fail_cut_short(outcome.exit_status, err);
	if (refusal)
		return message_fail(outcome.exit_status, error_new("%s", refusal));

	AUTO(string_list_release) string_list warnings = profile_warnings(&stacks.profile);
	if (output->job.is_parallel) {
		job_output_close(output, &warnings, outcome.exit_status, arguments->is_quiet);
	} else if (arguments->is_quiet) {
		count_print_warnings(&stacks.profile);
	} else {
		count_print_table(&stacks, &costs, arguments->options.output);
	}
	return outcome.exit_status;
}

static int run(int argc, char **argv)
{
	AUTO(count_arguments_release)
	struct count_arguments arguments = {.options.use_debuginfod = true};
	struct count_options *options = &arguments.options;
	struct error *err = parse(argc, argv, &arguments);
	if (err)
		return message_usage(STATUS_OWN_FAILURE, &count_command, err);
	if (arguments.wants_help)
		return message_help(&count_command);

	AUTO(memory_release) char *program = NULL;
	err = process_find(options->argv[0], &program);
	if (err)
		return message_fail_to_start(err);
	options->program = program;
	err = option_check_output(options->output, program);
	if (err)
		return message_fail(STATUS_OWN_FAILURE, err);

	AUTO(memory_release)
	char *output = string_format("%s.count.hot", path_base_name(options->argv[0]));
	AUTO(job_output_release) struct job_output job_output;
	err = job_output_open(options->output ? options->output : output, &job_output);
	options->output = job_output.path;
	return err ? message_fail(STATUS_OWN_FAILURE, err) : count(&arguments, &job_output);
}

const struct command count_command = {
	.name = "count",
	.summary = "count every instruction and call, exactly and repeatably",
	.help = help,
	.run = run,
};
