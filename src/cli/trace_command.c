#include <sys/stat.h>

#include "analysis/samples.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/job_output.h"
#include "cli/message.h"
#include "cli/trace_advisor.h"
#include "cli/trace_arguments.h"
#include "predict/model_notes.h"
#include "profile/facts.h"
#include "report/report.h"
#include "target/perf_event.h"

/// Predicted calls are those of a run of about a second. So many, at 50 ns each, would take it all.
#define PREDICTED_CALLS_A_BUDGET 2e7

static bool chooses_by_prediction(const struct trace_arguments *arguments)
{
	return arguments->top || arguments->choice.wanted.patterns.count == 0;
}

static struct error *explain_unusable_program(struct error *err, const char *path)
{
	AUTO(memory_release) char *real = libtool_real_program(path);
	if (real)
		return error_hint(err,
				  "the real program is %s; add --launcher to trace it through "
				  "the script",
				  real);
	if (!file_is_script(path))
		return err;
	return error_hint(err, "name the compiled program that it starts, or add --launcher to "
			       "trace whatever it starts");
}

/// A bad model is refused before the program runs, even if nothing is predicted until then.
static struct error *check_model(const char *path)
{
	// A pipe can be read only once.
	struct stat info;
	if (stat(path, &info) == 0 && S_ISFIFO(info.st_mode))
		return NULL;
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	return model_open(path, &model);
}

static bool adds_by_samples(const struct trace_arguments *arguments)
{
	return !arguments->is_fixed && arguments->takes_samples;
}

/// Finds out, before the program runs, whether there would be anything to trace. A rank has its
/// MPI calls.
static struct error *prepare_program(const struct trace_arguments *arguments, const char *path,
				     struct trace_advisor *advisor)
{
	if (arguments->is_launcher || (!advisor->selects && file_is_script(path)))
		return NULL;
	AUTO(elf_file_release) struct elf_file *program = NULL;
	struct error *err = elf_file_open(path, &program);
	if (err)
		return explain_unusable_program(err, path);
	err = trace_check_program(program);
	if (err || !advisor->selects)
		return err;

	err = trace_advisor_predict(advisor, (char *[]){(char *)path, NULL});
	if (err && err->system_code == PREDICT_NO_IR &&
	    (adds_by_samples(arguments) || job_detect().is_parallel)) {
		error_free(err);
		advisor->program_lacks_ir = true;
		return NULL;
	}
	if (err && err->system_code == PREDICT_NO_IR)
		return error_hint(
			err, "rebuild it with `hotseat build -- make`, or name functions with "
			     "-f; add --launcher if it only starts or loads the code to trace");
	if (err && err->system_code == ENOPKG)
		return error_hint(err, "%s; or do without, and name functions with -f", err->hint);
	return err;
}

static void describe_run(const struct trace_arguments *arguments, struct profile *profile)
{
	profile_describe_run(profile, "trace", arguments->measured.argv);
	profile_add_metric(
		profile, (struct metric){.name = "wall-time", .unit = "ns", .basis = BASIS_EXACT});

	AUTO(buffer_release) struct buffer selection = {0};
	const struct trace_advisor *advisor = arguments->choice.context;
	if (!arguments->is_fixed)
		profile_set_fact(profile,
				 (struct fact){.name = FACT_BUDGET, .number = arguments->budget});
	if (advisor->program_lacks_ir)
		buffer_printf(&selection, "%s, as there is no IR to predict from",
			      adds_by_samples(arguments) ? "by samples" : "only MPI");
	else if (chooses_by_prediction(arguments))
		buffer_printf(&selection, "top %s of the prediction",
			      arguments->top ? arguments->top : "10%");
	if (arguments->choice.wanted.patterns.count > 0)
		buffer_puts(&selection, selection.size ? ", and by name" : "by name");
	profile_set_fact(profile,
			 (struct fact){.name = FACT_SELECTION, .text = buffer_text(&selection)});
}

static void announce_waiting(void)
{
	message_note("the program has ended; tracing its background processes until they end, or "
		     "until Ctrl-C");
}

static void print_closing_table(struct recording *recording, const char *output)
{
	AUTO(summary_release)
	struct summary summary = analysis_finish(recording->analysis, recording->profile);
	summary_add_samples(&summary, recording->profile, &recording->weights);
	struct report_options options = {.top = CLOSING_TABLE_ROWS, .path = output};
	AUTO(buffer_release) struct buffer text = {0};
	report_text(recording->profile, &summary, &options, &text);
	fputs(buffer_text(&text), stderr);
}

static int record(struct trace_arguments *arguments, struct tick_clock clock)
{
	const char *path = arguments->measured.program;
	const struct job_output *output = &arguments->measured.output;
	AUTO(profile_release) struct profile profile = {0};
	describe_run(arguments, &profile);
	job_describe(&output->job, &profile);
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	struct error *err = profile_writer_open(output->path, &profile, &writer);
	if (err)
		return message_fail(STATUS_OWN_FAILURE, err);

	AUTO(analysis_release) struct analysis *analysis = analysis_new(false);
	AUTO(recording_release)
	struct recording recording = {.profile = &profile,
				      .writer = writer,
				      .analysis = analysis,
				      .debug_folders = arguments->measured.debug_folders.items};
	AUTO(memory_release) char *real_path = arguments->is_launcher ? NULL : realpath(path, NULL);
	struct trace_options options = {
		.argv = arguments->measured.argv,
		.program_path = real_path,
		.use_debuginfod = arguments->measured.use_debuginfod,
		.budget = arguments->budget,
		.is_fixed = arguments->is_fixed,
		.spares_named = !arguments->has_budget,
		.takes_samples = arguments->takes_samples,
		.buffer_bytes = arguments->buffer_bytes,
		.max_wait_ns = arguments->max_wait_ns,
		.counters = arguments->counters,
		.clock = clock,
		.on_waiting = announce_waiting,
	};
	struct trace_outcome outcome;
	err = trace_run(&options, &arguments->choice, &recording, &outcome);
	if (err) {
		profile_writer_withdraw(writer);
		return outcome.is_own_failure ? message_fail(STATUS_OWN_FAILURE, err)
					      : message_fail_to_start(err);
	}

	if (output->job.is_parallel)
		job_output_close(output, &recording.warnings.strings, outcome.exit_status,
				 arguments->measured.is_quiet);
	else if (!arguments->measured.is_quiet)
		print_closing_table(&recording, output->path);
	if (!recording.write_error)
		return outcome.exit_status;
	return message_fail_cut_short(outcome.exit_status, TAKE(recording.write_error));
}

static int run(char **argv)
{
	AUTO(trace_arguments_release) struct trace_arguments arguments;
	AUTO(command_line_release) struct command_line line = {.command = &trace_command};
	trace_arguments_offer(&line, &arguments);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = trace_arguments_settle(&line, &arguments);
	if (err)
		return message_usage(&trace_command, err);
	if (arguments.takes_samples)
		perf_warm_up();
	struct tick_clock clock = tick_clock_begin(arguments.uses_tsc);

	if (!measured_run_find_program(&arguments.measured, &status))
		return status;

	AUTO(trace_advisor_release)
	struct trace_advisor advisor = {.model_path = arguments.model,
					.rule = arguments.rule,
					.selects = chooses_by_prediction(&arguments)};
	advisor.rule.excluded = &arguments.choice.excluded;
	arguments.choice.advise = trace_advisor_advise;
	arguments.choice.context = &advisor;
	arguments.choice.has_standbys = !arguments.is_fixed && !arguments.top && advisor.selects;
	if (!arguments.is_fixed && arguments.takes_samples)
		arguments.choice.most_predicted_calls = arguments.budget * PREDICTED_CALLS_A_BUDGET;
	err = arguments.model ? check_model(arguments.model) : NULL;
	if (!err)
		err = prepare_program(&arguments, arguments.measured.program, &advisor);
	if (!err)
		err = measured_run_open_output(&arguments.measured, 0);
	return err ? message_fail(STATUS_OWN_FAILURE, err) : record(&arguments, clock);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "run a program, and time each call of its predicted hot functions",
	.usage = "hotseat trace [OPTION...] -- PROGRAM [ARGUMENT...]\n",
	.description =
		"Predicts the hot functions of a program from `hotseat build`, runs it with "
		"only those patched, and records the start and end of each of their calls. It "
		"samples the program too: hot functions that were missed are patched in as it "
		"runs, and those that are called too often for the budget are patched out. Any "
		"other program with symbols is traced by that alone.\n",
	.exit_status = MEASURED_RUN_EXIT_STATUS,
	.examples = "hotseat trace -- ./solver input.dat\n"
		    "hotseat trace --top 40 -x 'vec_*' -- ./solver input.dat\n"
		    "hotseat trace -f 'Grid::*' -f 'deflate@libz*' -- ./server\n"
		    "mpirun -n 8 hotseat trace -- ./solver input.dat\n"
		    "hotseat trace --launcher -- ./run-tests.sh\n",
	.runs_program = true,
	.run = run,
};
