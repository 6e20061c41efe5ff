#include "cli/causal_arguments.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "causal/code_name.h"
#include "causal/experimenter.h"
#include "cli/message.h"

/// Coz's word for what `--` does.
#define COZ_SEPARATOR "---"

/// Coz takes up to 100, for which the rest would have to be slowed without end.
static struct error *take_speedup(struct option_value value, void *out_percent)
{
	const char *text = value.text;
	AUTO(memory_release)
	char *digits = string_copy_prefix(text, strlen(text) - text_ends_with(text, "%"));
	uint64_t percent;
	if (!text_parse_count(digits, 100, &percent))
		return option_refuse(value, "a whole percentage from 0 to 100");
	if (percent > MAX_SPEEDUP_PERCENT)
		message_note("trying a cut of %d%%, the largest that can be measured",
			     MAX_SPEEDUP_PERCENT);
	*(int *)out_percent = (int)MIN(percent, MAX_SPEEDUP_PERCENT);
	return NULL;
}

static struct error *check_place(struct option_value value)
{
	const char *text = value.text;
	AUTO(code_name_release) struct code_name name = code_name_parse(text);
	const char *colon = strrchr(text, ':');
	bool has_lone_colon = colon && (colon == text || colon[-1] != ':') && !strchr(colon, ']');
	if (!*text || (!name.line && has_lone_colon))
		return option_refuse(value, "FILE:LINE or a function's name");
	return NULL;
}

static struct error *add_point(struct option_value value, void *points)
{
	uint64_t pid;
	if (text_parse_count(value.text, INT32_MAX, &pid))
		return error_hint(
			option_refuse(value, "FILE:LINE or a function's name"),
			"causal cannot attach to a process; write `hotseat causal -- ./program`");
	if (!string_list_contains(points, value.text))
		string_list_add(points, value.text);
	return check_place(value);
}

static struct error *take_fixed_line(struct option_value value, void *out)
{
	*(const char **)out = value.text;
	return check_place(value);
}

void causal_arguments_offer(struct command_line *line, struct causal_arguments *out)
{
	*out = (struct causal_arguments){
		.options = {.fixed_speedup_percent = NO_FIXED_SPEEDUP, .run_count = 1}};
	struct causal_options *options = &out->options;
	line->other_separator = COZ_SEPARATOR;
	COMMAND_LINE_OFFER(line,
			   {.help = "Progress, unless hotseat.h, coz.h or the Go package marks it"},
			   {"-p, --progress WHERE",
			    "count visits to a FUNCTION or a FILE:LINE; may be repeated",
			    .take = add_point, .context = &options->named_points},
			   {"--end-to-end", "time whole runs, with one experiment in each",
			    .on = &options->is_end_to_end});
	COMMAND_LINE_OFFER(
		line, {.help = "What to try (in a PATTERN, % stands for any text)"},
		{"-b, --binary-scope PATTERN",
		 "these executables and libraries, where MAIN is the executable; "
		 "may be repeated",
		 .list = &options->scope.binaries},
		{"-s, --source-scope PATTERN",
		 "the same for source files (default for both: the project's own)",
		 .list = &options->scope.sources},
		{"--fixed-line WHERE", "only this FILE:LINE, or this FUNCTION as a whole",
		 .take = take_fixed_line, .context = &options->fixed_line, .only_once = true},
		{"--fixed-speedup N", "only a cut of N percent of a line's time, up to 90",
		 .take = take_speedup, .context = &options->fixed_speedup_percent,
		 .only_once = true});
	COMMAND_LINE_OFFER(
		line, {.help = "When to end the experiments (default: with the program)"},
		{"-d, --duration TIME", "after this long: 30, 500ms, 2m",
		 .duration_ns = &options->duration_ns, .least = 1},
		{"--until-settled", "once the ranking no longer changes",
		 .on = &options->ends_when_settled},
		{"--terminate", "then send the program SIGTERM, and do not let it run on",
		 .on = &options->terminates},
		{"-r, --runs N", "run the program up to N times, as --end-to-end needs",
		 .number = &options->run_count, .least = 1, .most = UINT32_MAX});
	measured_run_offer_options(&out->measured, line);
	COMMAND_LINE_OFFER(line, {"--fresh", "do not add to earlier runs; keep them as FILE.old",
				  .on = &options->is_fresh});
}

static struct error *check_together(const struct causal_options *options)
{
	bool ends_early = options->duration_ns || options->ends_when_settled;
	if (options->terminates && !ends_early)
		return error_hint(error_new("--terminate needs a time to do so"),
				  "add --until-settled or --duration");
	if (options->is_end_to_end &&
	    (options->duration_ns || options->terminates || options->named_points.count > 0))
		return error_hint(error_new("--end-to-end times whole runs"),
				  "leave out --progress, --duration and --terminate");
	return NULL;
}

struct error *causal_arguments_settle(const struct command_line *line,
				      struct causal_arguments *arguments)
{
	struct measured_run *measured = &arguments->measured;
	struct error *err = measured_run_take_program(measured, line);
	if (err)
		return err;
	arguments->options.argv = measured->argv;
	arguments->options.debug_folders = measured->debug_folders.items;
	arguments->options.use_debuginfod = measured->use_debuginfod;
	return check_together(&arguments->options);
}

void causal_arguments_release(struct causal_arguments *arguments)
{
	scope_release(&arguments->options.scope);
	string_list_release(&arguments->options.named_points);
	measured_run_release(&arguments->measured);
}
