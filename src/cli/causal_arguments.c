#include "cli/causal_arguments.h"

#include <getopt.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "causal/experimenter.h"
#include "cli/message.h"

/// Coz's word for what `--` does.
#define COZ_SEPARATOR "---"

const char causal_help[] =
	"Usage: hotseat causal [OPTION...] -- PROGRAM [ARGUMENT...]\n"
	"       hotseat causal run [OPTION...] --- PROGRAM [ARGUMENT...]\n"
	"\n"
	"Finds out by experiment which lines are worth speeding up, and by how much throughput or\n"
	"latency would improve. Build the program with -g. Runs add up in one profile.\n"
	"\n"
	"Progress is marked in the source, with hotseat.h, coz.h or the Go package, or else:\n"
	"  -p, --progress WHERE        count visits to a FUNCTION or a FILE:LINE; may be repeated\n"
	"      --end-to-end            time whole runs, with one experiment in each\n"
	"\n"
	"What to try (in a PATTERN, % stands for any text; both may be repeated):\n"
	"  -b, --binary-scope PATTERN  these executables and libraries; MAIN is the executable\n"
	"  -s, --source-scope PATTERN  these source files (default for both: the project's own)\n"
	"      --fixed-line WHERE      only this FILE:LINE, or this FUNCTION as a whole\n"
	"      --fixed-speedup N       only a cut of N percent of a line's time, up to 90\n"
	"\n"
	"When to end the experiments (default: with the program):\n"
	"  -d, --duration TIME         after this long: 30, 500ms, 2m\n"
	"      --until-settled         once the ranking no longer changes\n"
	"      --terminate             then send the program SIGTERM, and do not let it run on\n"
	"  -r, --runs N                run the program up to N times, as --end-to-end needs\n"
	"\n"
	"Names and output:\n"
	"      --debug-dir FOLDER      also look here for debug files\n"
	"      --no-debuginfod         do not ask the servers in $DEBUGINFOD_URLS\n"
	"  -o, --output FILE           where to write (default PROGRAM.causal.hot)\n"
	"      --fresh                 do not add to earlier runs; keep them as FILE.old\n"
	"  -q, --quiet                 leave out the closing answer\n"
	"\n"
	"The exit status is the program's; 125 if hotseat failed, 126 or 127 if it could not start.\n"
	"\n"
	"Examples:\n"
	"  hotseat causal -- ./server --requests 100000\n"
	"  hotseat causal --progress write_block --until-settled --terminate -- ./packer big.tar\n"
	"  hotseat causal --fixed-line solver.c:88 -- mpirun -n 4 ./solver\n"
	"  hotseat causal -- go test -bench Pipeline -benchtime 10s\n";

enum {
	OPTION_END_TO_END = 256,
	OPTION_FIXED_LINE,
	OPTION_FIXED_SPEEDUP,
	OPTION_UNTIL_SETTLED,
	OPTION_TERMINATE,
	OPTION_DEBUG_DIR,
	OPTION_NO_DEBUGINFOD,
	OPTION_FRESH,
};

static const struct option long_options[] = {
	{"progress", required_argument, NULL, 'p'},
	{"end-to-end", no_argument, NULL, OPTION_END_TO_END},
	{"binary-scope", required_argument, NULL, 'b'},
	{"source-scope", required_argument, NULL, 's'},
	{"fixed-line", required_argument, NULL, OPTION_FIXED_LINE},
	{"fixed-speedup", required_argument, NULL, OPTION_FIXED_SPEEDUP},
	{"duration", required_argument, NULL, 'd'},
	{"until-settled", no_argument, NULL, OPTION_UNTIL_SETTLED},
	{"terminate", no_argument, NULL, OPTION_TERMINATE},
	{"runs", required_argument, NULL, 'r'},
	{"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
	{"no-debuginfod", no_argument, NULL, OPTION_NO_DEBUGINFOD},
	{"output", required_argument, NULL, 'o'},
	{"fresh", no_argument, NULL, OPTION_FRESH},
	{"quiet", no_argument, NULL, 'q'},
	{"help", no_argument, NULL, 'h'},
	{0},
};

/// Coz takes up to 100, for which the rest would have to be slowed without end.
static struct error *parse_speedup(const char *text, struct causal_options *out)
{
	AUTO(memory_release)
	char *digits = string_copy_prefix(text, strlen(text) - text_ends_with(text, "%"));
	uint64_t percent;
	if (!text_parse_count(digits, 100, &percent))
		return error_new("--fixed-speedup takes a whole percentage from 0 to 100, not '%s'",
				 text);
	if (percent > MAX_SPEEDUP_PERCENT)
		message_note("trying a cut of %d %%, the largest that can be measured",
			     MAX_SPEEDUP_PERCENT);
	out->fixed_speedup_percent = (int)MIN(percent, MAX_SPEEDUP_PERCENT);
	return NULL;
}

static struct error *check_place(const char *option, const char *text)
{
	AUTO(code_name_release) struct code_name name = code_name_parse(text);
	const char *colon = strrchr(text, ':');
	bool has_lone_colon = colon && (colon == text || colon[-1] != ':') && !strchr(colon, ']');
	if (!*text || (!name.line && has_lone_colon))
		return error_new("%s takes FILE:LINE or a function's name, not '%s'", option, text);
	return NULL;
}

static struct error *apply_experiment_option(int option, char **argv, struct causal_options *out)
{
	switch (option) {
	case 'p':
		if (!string_list_contains(&out->named_points, optarg))
			string_list_add(&out->named_points, optarg);
		return check_place("--progress", optarg);
	case OPTION_END_TO_END:
		out->is_end_to_end = true;
		return NULL;
	case 'b':
		string_list_add(&out->scope.binaries, optarg);
		return NULL;
	case 's':
		string_list_add(&out->scope.sources, optarg);
		return NULL;
	case OPTION_FIXED_LINE:
		out->fixed_line = optarg;
		return check_place("--fixed-line", optarg);
	case OPTION_FIXED_SPEEDUP:
		return parse_speedup(optarg, out);
	case 'd':
		if (!text_parse_duration(optarg, &out->duration_ns) || out->duration_ns == 0)
			return error_new(
				"--duration takes a time such as 30, 500ms or 2m, not '%s'",
				optarg);
		return NULL;
	case 'r':
		if (!text_parse_count(optarg, UINT32_MAX, &out->run_count) || out->run_count == 0)
			return error_new("--runs takes a number from 1, not '%s'", optarg);
		return NULL;
	case OPTION_UNTIL_SETTLED:
		out->ends_when_settled = true;
		return NULL;
	case OPTION_TERMINATE:
		out->terminates = true;
		return NULL;
	default:
		return option_error(option, argv);
	}
}

static struct error *apply_option(int option, char **argv, struct causal_arguments *out)
{
	switch (option) {
	case OPTION_DEBUG_DIR:
		string_list_add(&out->options.debug_folders, optarg);
		return NULL;
	case OPTION_NO_DEBUGINFOD:
		out->options.use_debuginfod = false;
		return NULL;
	case 'o':
		out->options.output = optarg;
		return NULL;
	case OPTION_FRESH:
		out->options.is_fresh = true;
		return NULL;
	case 'q':
		out->is_quiet = true;
		return NULL;
	case 'h':
		out->wants_help = true;
		return NULL;
	default:
		return apply_experiment_option(option, argv, &out->options);
	}
}

static void keep_words(int code, string_list *words)
{
	for (const struct option *option = long_options; option->name; option++)
		if (option->val == code)
			string_list_adopt(words,
					  option->has_arg
						  ? string_format("--%s=%s", option->name, optarg)
						  : string_format("--%s", option->name));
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

struct error *causal_arguments_parse(int argc, char **argv, struct causal_arguments *out)
{
	*out = (struct causal_arguments){.options = {.fixed_speedup_percent = NO_FIXED_SPEEDUP,
						     .run_count = 1,
						     .use_debuginfod = true}};
	if (argc > 1 && strcmp(argv[1], "run") == 0) {
		argc--;
		argv++;
	}
	while (optind < argc) {
		if (strcmp(argv[optind], COZ_SEPARATOR) == 0) {
			optind++;
			break;
		}
		int option = getopt_long(argc, argv, "+:p:b:s:d:r:o:qh", long_options, NULL);
		if (option == -1)
			break;
		struct error *err = apply_option(option, argv, out);
		if (err || out->wants_help)
			return err;
		keep_words(option, &out->option_words);
	}
	if (optind == argc)
		return error_hint(error_new("there is no program to run"),
				  "write `hotseat causal -- ./program`");
	out->options.argv = argv + optind;
	return check_together(&out->options);
}

void causal_arguments_release(struct causal_arguments *arguments)
{
	scope_release(&arguments->options.scope);
	string_list_release(&arguments->options.named_points);
	string_list_release(&arguments->options.debug_folders);
	string_list_release(&arguments->option_words);
}
