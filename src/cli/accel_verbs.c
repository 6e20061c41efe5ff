#include "cli/accel_verbs.h"

#include <limits.h>
#include <string.h>

#include "accel/config.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/message.h"

#define DEFAULT_MEASURE_NS (3 * NS_PER_S)
#define SHORTEST_NS (100 * NS_PER_MS)

static const char CHECK_HELP[] =
	"Usage: hotseat accel check BINARY|PID [--json]\n"
	"\n"
	"Lists each condition with its remedy, and gives a level: 3 is supported, 2 lacks something\n"
	"of the process or the machine, 1 must be built again, and 0 can never be accelerated.\n"
	"The exit status is 0 only at level 3. Write ./123 for a file whose name is a number.\n"
	"\n"
	"Example:\n"
	"  hotseat accel check ./server\n";

static const char START_HELP[] =
	"Usage: hotseat accel start PID [--period SECONDS] [--progress NAME] [--wait]\n"
	"\n"
	"Instruments the process and its forked workers, collects a profile, runs BOLT, patches the\n"
	"new code in, and compares it with the old. The program is slower while it is instrumented.\n"
	"It returns at once. Run it again when the workload has changed.\n"
	"\n"
	"Options:\n"
	"  --period SECONDS    how long to collect, up to 600 (default: as configured, or 10)\n"
	"  --progress NAME     a progress point, or a function that runs once for each unit of work\n"
	"                      (default: the busiest HOTSEAT_PROGRESS; with none, nothing is measured)\n"
	"  --measure SECONDS   how long to compare (default: 3); 0 keeps the new code unmeasured\n"
	"  --wait              wait for the result and print it; Ctrl-C restores the original code\n"
	"  --json              with --wait, print the result as `status --json` does\n"
	"\n"
	"Example:\n"
	"  hotseat accel start 4242 --period 30 --progress handle_request --wait\n";

static const char STATUS_HELP[] =
	"Usage: hotseat accel status [PID] [--json]\n"
	"\n"
	"Prints Running with the phase, Finished, or Failed with the cause; and the functions that\n"
	"were replaced, the longest pause and the measured gain. Without PID, for every process.\n"
	"\n"
	"Example:\n"
	"  hotseat accel status 4242 --json | jq .gain.value\n";

static const char STOP_HELP[] =
	"Usage: hotseat accel stop PID\n"
	"\n"
	"Ends what `start` is doing, and restores the original code of the process and its workers.\n"
	"It also works after hotseat was killed.\n"
	"\n"
	"Example:\n"
	"  hotseat accel stop 4242\n";

static const char SNAPSHOT_HELP[] =
	"Usage: hotseat accel snapshot PID [-o FILE|FOLDER]\n"
	"\n"
	"Writes NAME.dbo, an executable that is optimised for the profile of the last `start`, to the\n"
	"configured snapshot-path, or else the current folder. It runs without hotseat.\n"
	"\n"
	"Example:\n"
	"  hotseat accel snapshot 4242 -o /opt/server/bin\n";

static const char INSTRUMENT_HELP[] =
	"Usage: hotseat accel instrument BINARY [-o FILE|FOLDER]\n"
	"\n"
	"Writes BINARY.inst, which counts its branches from the moment that it starts. Run it in the\n"
	"place of BINARY, and `start` optimises it. `start` does not need this step.\n"
	"\n"
	"Example:\n"
	"  hotseat accel instrument ./server && ./server.inst\n";

static const char CONF_HELP[] =
	"Usage: hotseat accel conf PID FILE\n"
	"       hotseat accel conf --template\n"
	"\n"
	"Keeps the settings of FILE for one process: origin-exe, snapshot-path and the stop strategy,\n"
	"as hce-wae has them. Without FILE, prints those in force. --template prints an example.\n"
	"\n"
	"Example:\n"
	"  hotseat accel conf --template >accel.conf && hotseat accel conf 4242 accel.conf\n";

const struct option ACCEL_OPTIONS[] = {
	{"period", required_argument, NULL, 'p'},
	{"progress", required_argument, NULL, 'g'},
	{"measure", required_argument, NULL, 'm'},
	{"wait", no_argument, NULL, 'w'},
	{"json", no_argument, NULL, 'j'},
	{"output", required_argument, NULL, 'o'},
	{"template", no_argument, NULL, 't'},
	{"help", no_argument, NULL, 'h'},
	{0},
};

const struct accel_verb ACCEL_VERBS[] = {
	{"check", CHECK_HELP, "jh", {OPERAND_PID | OPERAND_FILE}, accel_check_run},
	{"start", START_HELP, "pgmwjh", {OPERAND_PID}, accel_start_run},
	{"status", STATUS_HELP, "jh", {OPERAND_PID | OPERAND_OPTIONAL}, accel_status_run},
	{"stop", STOP_HELP, "h", {OPERAND_PID}, accel_stop_run},
	{"snapshot", SNAPSHOT_HELP, "oh", {OPERAND_PID}, accel_snapshot_run},
	{"instrument", INSTRUMENT_HELP, "oh", {OPERAND_FILE}, accel_instrument_run},
	{"conf", CONF_HELP, "th", {OPERAND_PID, OPERAND_FILE | OPERAND_OPTIONAL}, accel_conf_run},
	{0},
};

const struct accel_verb *accel_verb_find(const char *word)
{
	if (text_starts_with(word, "--"))
		word += strlen("--");
	for (const struct accel_verb *verb = ACCEL_VERBS; verb->name; verb++)
		if (strcmp(verb->name, word) == 0)
			return verb;
	return NULL;
}

static struct error *parse_time(const char *option, const char *word, uint64_t *out_ns)
{
	if (text_parse_duration(word, out_ns) && *out_ns >= SHORTEST_NS &&
	    *out_ns <= ACCEL_LONGEST_PERIOD_S * NS_PER_S)
		return NULL;
	return error_new("%s needs a time of 0.1 to %d seconds, not '%s'", option,
			 ACCEL_LONGEST_PERIOD_S, word);
}

static struct error *take_option(int letter, struct accel_request *request)
{
	switch (letter) {
	case 'p':
		return parse_time("--period", optarg, &request->period_ns);
	case 'm':
		request->measure_ns = 0;
		return strcmp(optarg, "0") == 0
			       ? NULL
			       : parse_time("--measure", optarg, &request->measure_ns);
	case 'g':
		request->progress = optarg;
		return *optarg ? NULL : error_new("--progress needs a name");
	case 'o':
		request->output = optarg;
		return *optarg ? NULL : error_new("-o needs a path");
	default:
		request->waits |= letter == 'w';
		request->json |= letter == 'j';
		request->wants_template |= letter == 't';
		request->help |= letter == 'h';
		return NULL;
	}
}

static struct error *parse_options(const struct accel_verb *verb, int argc, char **argv,
				   struct accel_request *request)
{
	for (int letter; (letter = getopt_long(argc, argv, ":ho:", ACCEL_OPTIONS, NULL)) != -1;) {
		if (letter == '?' || letter == ':')
			return option_error(letter, argv);
		const struct option *option = ACCEL_OPTIONS;
		while (option->val != letter)
			option++;
		if (!strchr(verb->options, letter))
			return error_new("%s has no option --%s", verb->name, option->name);
		struct error *err = take_option(letter, request);
		if (err)
			return err;
	}
	return NULL;
}

static struct error *take_operand(unsigned kinds, const char *word, struct accel_request *request)
{
	uint64_t pid;
	if ((kinds & OPERAND_PID) && text_parse_count(word, INT_MAX, &pid) && pid > 0)
		request->pid = (pid_t)pid;
	else if (kinds & OPERAND_FILE)
		request->file = word;
	else if (kinds & OPERAND_PID)
		return error_hint(error_new("'%s' is not the id of a process", word),
				  "`pidof NAME` gives the id of a program");
	else
		return error_new("unexpected argument '%s'", word);
	return NULL;
}

static struct error *parse_operands(const struct accel_verb *verb, size_t count, char **words,
				    struct accel_request *request)
{
	if (count == 0 && !(verb->operands[0] & OPERAND_OPTIONAL) && !request->wants_template)
		return error_new("%s needs %s", verb->name,
				 verb->operands[0] == OPERAND_PID ? "the id of a process"
				 : verb->operands[0] == OPERAND_FILE
					 ? "a binary"
					 : "a binary or a process's id");
	for (size_t i = 0; i < count; i++) {
		bool is_expected = i < ARRAY_LENGTH(verb->operands) && !request->wants_template;
		struct error *err = take_operand(is_expected ? verb->operands[i] : OPERAND_NONE,
						 words[i], request);
		if (err)
			return err;
	}
	return NULL;
}

static int print_help(const struct accel_verb *verb)
{
	fputs(verb->help, stdout);
	return message_finish_output();
}

static bool asks_for_help(const char *word)
{
	return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

int accel_verb_run(int argc, char **argv)
{
	bool wants_help = asks_for_help(argv[0]);
	if (wants_help && argc == 1)
		return message_help(&accel_command);
	const struct accel_verb *verb = accel_verb_find(argv[wants_help]);
	if (!verb)
		return message_usage(STATUS_USAGE, &accel_command,
				     error_new("unknown verb '%s'", argv[wants_help]));
	if (wants_help)
		return print_help(verb);

	struct accel_request request = {.measure_ns = DEFAULT_MEASURE_NS};
	struct error *err = parse_options(verb, argc, argv, &request);
	if (!err && request.help)
		return print_help(verb);
	err = err ?: parse_operands(verb, (size_t)(argc - optind), argv + optind, &request);
	if (!err)
		return verb->run(&request);
	return message_fail(STATUS_USAGE,
			    err->hint ? err
				      : error_hint(err, "see `hotseat accel help %s`", verb->name));
}
