#include "cli/accel_verbs.h"

#include <limits.h>
#include <string.h>

#include "accel/config.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/output_path.h"

#define DEFAULT_MEASURE_NS (3 * NS_PER_S)
#define SHORTEST_NS (100 * NS_PER_MS)

static const struct command check_help = {
	.name = "accel check",
	.usage = "hotseat accel check [--json] BINARY|PID\n",
	.description =
		"Lists each condition with its remedy, and gives a level: 3 is supported, 2 "
		"lacks something of the process or the machine, 1 must be built again, and 0 "
		"can never be accelerated. Write ./123 for a file whose name is a number.\n",
	.exit_status = "0 at level 3, and otherwise 1",
	.examples = "hotseat accel check ./server\n",
};

static const struct command start_help = {
	.name = "accel start",
	.usage = "hotseat accel start [OPTION...] PID\n",
	.description =
		"Instruments the process and its children, collects a profile, runs BOLT, "
		"patches the new code in, and compares it with the old. The program is slower "
		"while it is instrumented. It returns at once. Run it again when the workload "
		"has changed.\n",
	.examples = "hotseat accel start 4242 --period 30 --progress handle_request --wait\n",
};

static const struct command status_help = {
	.name = "accel status",
	.usage = "hotseat accel status [--json] [PID]\n",
	.description =
		"Prints Running with the phase, Finished, or Failed with the cause; and the "
		"functions that were replaced, the longest pause and the measured gain. Without "
		"PID, for every process.\n",
	.examples = "hotseat accel status 4242 --json | jq .gain_factor.value\n",
};

static const struct command stop_help = {
	.name = "accel stop",
	.usage = "hotseat accel stop PID\n",
	.description =
		"Ends what `start` is doing, and restores the original code of the process and "
		"its workers. It also works after hotseat was killed.\n",
	.examples = "hotseat accel stop 4242\n",
};

static const struct command snapshot_help = {
	.name = "accel snapshot",
	.usage = "hotseat accel snapshot [-o OUT] PID\n",
	.description =
		"Writes NAME.dbo, an executable that is optimised for the profile of the last "
		"`start`, to the configured snapshot-path, or else the current folder. It runs "
		"without hotseat.\n",
	.examples = "hotseat accel snapshot 4242 -o /opt/server/bin\n",
};

static const struct command instrument_help = {
	.name = "accel instrument",
	.usage = "hotseat accel instrument [-o OUT] BINARY\n",
	.description =
		"Writes BINARY.inst, which counts its branches from the moment that it starts. "
		"Run it in the place of BINARY, and `start` optimises it. `start` does not need "
		"this step.\n",
	.examples = "hotseat accel instrument ./server && ./server.inst\n",
};

static const struct command conf_help = {
	.name = "accel conf",
	.usage = "hotseat accel conf PID [FILE]\n"
		 "hotseat accel conf --template\n",
	.description =
		"Keeps the settings of FILE for one process: origin-exe, snapshot-path and the "
		"stop strategy, as hce-wae has them. Without FILE, prints those in force.\n",
	.examples = "hotseat accel conf --template >accel.conf && hotseat accel conf 4242 "
		    "accel.conf\n",
};

static struct command_option time_option(const char *spelling, const char *help, uint64_t *out_ns)
{
	return (struct command_option){spelling, help, .duration_ns = out_ns, .least = SHORTEST_NS,
				       .most = ACCEL_LONGEST_PERIOD_S * NS_PER_S};
}

static struct error *take_measure(struct option_value value, void *out_ns)
{
	if (text_parse_duration(value.text, out_ns) && *(uint64_t *)out_ns == 0)
		return NULL;
	struct command_option option = time_option("--measure TIME", "", out_ns);
	return option_take(&option, value);
}

static void offer_start(struct command_line *line, struct accel_request *request)
{
	request->measure_ns = DEFAULT_MEASURE_NS;
	COMMAND_LINE_OFFER(
		line,
		time_option("--period TIME",
			    "how long to collect, up to 10m (default: as configured, or 10s)",
			    &request->period_ns),
		{"--progress NAME",
		 "a progress point, or a function that runs once for each unit of work "
		 "(default: the busiest HOTSEAT_PROGRESS; with none, nothing is measured)",
		 .text = &request->progress, .only_once = true},
		{"--measure TIME",
		 "how long to compare (default: 3s); 0 keeps the new code unmeasured",
		 .take = take_measure, .context = &request->measure_ns},
		{"--wait", "wait for the result and print it; Ctrl-C restores the original code",
		 .on = &request->waits},
		{"--json", "with --wait, print the result as `status --json` does",
		 .on = &request->json});
}

static void offer_json(struct command_line *line, struct accel_request *request)
{
	COMMAND_LINE_OFFER(line, {"--json", "print one JSON document", .on = &request->json});
}

static void offer_output(struct command_line *line, struct accel_request *request)
{
	COMMAND_LINE_OFFER(line,
			   {"-o, --output OUT", "the file to write, or a folder to write it in",
			    .take = output_path_take, .context = &request->output});
}

static void offer_template(struct command_line *line, struct accel_request *request)
{
	COMMAND_LINE_OFFER(line, {"--template", "print an example of such a file",
				  .on = &request->wants_template});
}

const struct accel_verb ACCEL_VERBS[] = {
	{"check", &check_help, offer_json, {OPERAND_PID | OPERAND_FILE}, accel_check_run},
	{"start", &start_help, offer_start, {OPERAND_PID}, accel_start_run},
	{"status", &status_help, offer_json, {OPERAND_PID | OPERAND_OPTIONAL}, accel_status_run},
	{"stop", &stop_help, NULL, {OPERAND_PID}, accel_stop_run},
	{"snapshot", &snapshot_help, offer_output, {OPERAND_PID}, accel_snapshot_run},
	{"instrument", &instrument_help, offer_output, {OPERAND_FILE}, accel_instrument_run},
	{"conf",
	 &conf_help,
	 offer_template,
	 {OPERAND_PID, OPERAND_FILE | OPERAND_OPTIONAL},
	 accel_conf_run},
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

struct command_line accel_verb_line(const struct accel_verb *verb, struct accel_request *request)
{
	struct command_line line = {.command = verb->command};
	if (verb->offer_options)
		verb->offer_options(&line, request);
	return line;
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

static struct error *settle(const struct accel_verb *verb, const struct command_line *line,
			    struct accel_request *request)
{
	if (verb->run == accel_start_run && request->json && !request->waits)
		return error_new("--json needs --wait");
	if (request->measure_ns == 0)
		command_line_warn_if_given(line, "--progress", "with --measure 0");
	return parse_operands(verb, line->operands.count, line->operands.items, request);
}

static struct error *unknown_verb(const char *word)
{
	struct spelling_guess guess = {.typed = word + strspn(word, "-")};
	for (const struct accel_verb *verb = ACCEL_VERBS; verb->name; verb++)
		spelling_offer(&guess, verb->name);
	struct error *err = error_new("unknown verb '%s'", word);
	return guess.word ? error_hint(err, "did you mean %s?", guess.word) : err;
}

int accel_verb_run(char **argv)
{
	bool wants_help = help_is_asked_by(argv[0]);
	if (wants_help && !argv[1])
		return help_print(&(struct command_line){.command = &accel_command});
	const struct accel_verb *verb = accel_verb_find(argv[wants_help]);
	if (!verb)
		return message_usage(&accel_command, unknown_verb(argv[wants_help]));

	struct accel_request request = {0};
	AUTO(command_line_release) struct command_line line = accel_verb_line(verb, &request);
	if (wants_help)
		return help_print(&line);
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	struct error *err = settle(verb, &line, &request);
	return err ? message_usage(verb->command, err) : verb->run(&request);
}
