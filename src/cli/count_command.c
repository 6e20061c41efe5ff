#include "base/text.h"
#include "cli/count_output.h"
#include "cli/gap_output.h"
#include "cli/measured_run.h"
#include "cli/message.h"
#include "count/count.h"
#include "count/geometry.h"

struct count_arguments {
	struct measured_run measured;
	bool is_cpu_native;
	struct simulation_options simulation;
};

static void count_arguments_release(struct count_arguments *arguments)
{
	simulation_options_release(&arguments->simulation);
	measured_run_release(&arguments->measured);
}

static struct error *add_part(struct option_value value, void *simulation)
{
	return simulation_options_add_part(simulation, value.text, true);
}

static struct error *add_region(struct option_value value, void *simulation)
{
	return simulation_options_add_part(simulation, value.text, false);
}

/// The option is named after its cache.
static struct error *set_cache(struct option_value value, void *simulation)
{
	enum cache_name cache = 0;
	while (!text_ends_with(value.option, geometry_cache_name(cache)))
		cache++;
	return simulation_options_set_cache(simulation, cache, value.text);
}

static void offer_options(struct command_line *line, struct count_arguments *out)
{
	struct simulation_options *simulation = &out->simulation;
	COMMAND_LINE_OFFER(line, {.help = "What to count"},
			   {"--native-cpu",
			    "show the program this machine's processor and vDSO, not fixed ones",
			    .on = &out->is_cpu_native},
			   {"--toggle-collect GLOB",
			    "count only within these functions and hotseat.h regions, in any "
			    "thread or child; may be repeated",
			    .take = add_part, .context = simulation},
			   {"--region GLOB", "the same for regions alone", .take = add_region,
			    .context = simulation},
			   {"--no-inherit",
			    "leave out the threads and programs that start in there",
			    .on = &simulation->forbids_inheriting});
	// Callgrind's users write `--cache-sim=yes`.
	COMMAND_LINE_OFFER(
		line,
		{.help = "Simulations, which also estimate cycles, and are the same on every machine"},
		{"--cache-sim", "count data accesses and cache misses",
		 .on = &simulation->simulates_caches, .takes_answer = true},
		{"--branch-sim", "count branches and mispredictions",
		 .on = &simulation->simulates_branches, .takes_answer = true},
		{"--I1 SIZE,WAYS,LINE", "the instruction cache (default: 32K,8,64)",
		 .take = set_cache, .context = simulation},
		{"--D1 SIZE,WAYS,LINE", "the data cache (default: 32K,8,64)", .take = set_cache,
		 .context = simulation},
		{"--LL SIZE,WAYS,LINE", "the last-level cache (default: 8M,16,64)",
		 .take = set_cache, .context = simulation});
	measured_run_offer_options(&out->measured, line);
}

static int count(struct count_arguments *arguments)
{
	const struct measured_run *measured = &arguments->measured;
	const struct job_output *output = &measured->output;
	struct count_options options = {
		.argv = measured->argv,
		.program = measured->program,
		.output = output->path,
		.is_cpu_native = arguments->is_cpu_native,
		.simulation = &arguments->simulation,
		.debug_folders = measured->debug_folders.items,
		.use_debuginfod = measured->use_debuginfod,
	};
	AUTO(stack_set_release) struct stack_set stacks = {0};
	AUTO(cost_set_release) struct cost_set costs = {0};
	struct count_outcome outcome;
	struct error *err = count_run(&options, &stacks.profile, &costs, &outcome);
	AUTO(memory_release) char *refusal = outcome.refusal;
	if (!outcome.has_run)
		return message_fail(STATUS_OWN_FAILURE, err);
	if (err)
		return message_fail_cut_short(outcome.exit_status, err);
	if (refusal)
		return message_fail(outcome.exit_status, error_new("%s", refusal));

	AUTO(string_list_release) string_list warnings = profile_warnings(&stacks.profile);
	if (output->job.is_parallel) {
		job_output_close(output, &warnings, outcome.exit_status, measured->is_quiet);
	} else if (measured->is_quiet) {
		gap_warn_of_all(&stacks.profile);
	} else {
		count_print_table(&stacks, &costs, output->path);
	}
	return outcome.exit_status;
}

static int run(char **argv)
{
	AUTO(count_arguments_release) struct count_arguments arguments = {0};
	AUTO(command_line_release) struct command_line line = {.command = &count_command};
	offer_options(&line, &arguments);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = measured_run_take_program(&arguments.measured, &line);
	if (err)
		return message_usage(&count_command, err);
	if (arguments.simulation.parts.count == 0)
		command_line_warn_if_given(&line, "--no-inherit",
					   "without --toggle-collect or --region");

	if (!measured_run_find_program(&arguments.measured, &status))
		return status;
	err = measured_run_open_output(&arguments.measured, 0);
	return err ? message_fail(STATUS_OWN_FAILURE, err) : count(&arguments);
}

const struct command count_command = {
	.name = "count",
	.summary = "count every instruction and call, exactly and repeatably",
	.usage = "hotseat count [OPTION...] -- PROGRAM [ARGUMENT...]\n",
	.description =
		"Counts every instruction and every call of any program, its libraries, its "
		"threads and its children. The same run gives the same counts, however busy the "
		"machine is. It needs no rebuild and no privilege.\n",
	.exit_status = MEASURED_RUN_EXIT_STATUS,
	.examples =
		"hotseat count -- ./solver input.dat && hotseat report --source 'Grid::relax'\n"
		"hotseat count --cache-sim --toggle-collect solve -- ./solver input.dat\n"
		"hotseat count -o new.hot -- ./solver input.dat && hotseat diff old.hot new.hot\n",
	.runs_program = true,
	.run = run,
};
