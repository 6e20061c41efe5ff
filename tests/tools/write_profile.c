/// Writes a profile from a script on standard input, so that tests know every figure in it.
///
///   module PATH BUILD_ID        the module of the functions that follow
///   function NAME FILE LINE [SYMBOL]
///   thread PID TID NAME
///   run NAME VALUE              a fact; VALUE is text unless it is a number
///   of-function NAME VALUE      the same, of the last function
///   of-thread NAME VALUE        the same, of the last thread
///   THREAD TIME_NS EVENT        EVENT is a function's index, leave, unwind, abandon, own or mark
///   THREAD TIME_NS KIND VALUES  a detail, such as send or team-begin, with its fields in the order
///                               of details.h, between spaces. Those left out are 0, and -1 is any
///   communicator KEY NAME MEMBERS [REMOTE_MEMBERS]
///   sample THREAD METRIC COUNT STACK
///                               COUNT samples of 1 ms. STACK has frames, outermost first, between
///                               spaces: FUNCTION[:LINE][i for inlined], or a first "cut"
///   metric NAME UNIT            one more than the first
///   of-module NAME VALUE        a fact of the last module
///   flush
///   cut                         stops without an end marker
///
/// Fields are separated by `|`. With --record, the profile is a recording of cpu-time.
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "profile/communicators.h"
#include "profile/writer.h"

static void check(struct error *err)
{
	if (!err)
		return;
	fprintf(stderr, "write_profile: %s\n", err->message);
	exit(1);
}

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 10);
}

static void set_fact(struct profile *profile, enum fact_subject subject, size_t index,
		     char **fields)
{
	char *end;
	double value = strtod(fields[2], &end);
	profile_set_fact(profile, (struct fact){subject, index, fields[1], .number = value,
						.text = *end ? fields[2] : NULL});
}

static bool parse_detail(const char *name, char *values, struct event_detail *out)
{
	static const char *const names[DETAIL_KIND_COUNT] = {
		"send", "post", "receive",    "collective", "complete", "cancel", "counter",
		"fork", "join", "team-begin", "team-end",   "barrier",	"probe",  "task",
	};
	enum detail_kind kind = 0;
	while (kind < DETAIL_KIND_COUNT && strcmp(name, names[kind]) != 0)
		kind++;
	if (kind == DETAIL_KIND_COUNT)
		return false;

	uint64_t n[6];
	for (size_t i = 0; i < ARRAY_LENGTH(n); i++)
		n[i] = strtoull(values, &values, 10);
	const struct event_detail forms[] = {
		[FORM_MESSAGE] = {kind, .message = {{n[0]}, n[1], n[2], n[3], n[4]}},
		[FORM_COLLECTIVE] = {kind, .collective = {{n[0]}, n[1], n[2], n[3], n[4], n[5]}},
		[FORM_REQUEST] = {kind, .request = n[0]},
		[FORM_COUNTER] = {kind, .counter = {{n[0]}, n[1]}},
		[FORM_TEAM] = {kind, .team = {n[0], n[1], n[2]}},
	};
	*out = forms[detail_form(kind)];
	return true;
}

static void add_event(struct profile_writer *writer, char **fields)
{
	static const char *const names[] = {
		[EVENT_LEAVE] = "leave",  [EVENT_UNWIND] = "unwind", [EVENT_ABANDON] = "abandon",
		[EVENT_OWN_TIME] = "own", [EVENT_MARK] = "mark",
	};
	uint32_t code = EVENT_ENTER + number(fields[2]);
	for (uint32_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(fields[2], names[i]) == 0)
			code = i;
	struct event_detail detail;
	bool is_detail = parse_detail(fields[2], fields[3], &detail);
	if (is_detail)
		code = EVENT_DETAIL;
	uint64_t time_ns = number(fields[1]);
	struct event_batch batch = {{number(fields[0])}, 1, &code, &time_ns, is_detail, &detail};
	check(profile_writer_events(writer, &batch));
}

static struct frame_id parse_frame(struct profile *profile, const char *word)
{
	char *rest;
	struct frame frame = {.function = {strtoul(word, &rest, 10)}};
	if (*rest == ':') {
		frame.file = profile->functions.items[frame.function.index].file;
		frame.line = strtoul(rest + 1, &rest, 10);
	}
	frame.inlined = *rest == 'i';
	return profile_intern_frame(profile, frame);
}

static void add_samples(struct profile *profile, struct profile_writer *writer, char **fields)
{
	struct stack_id stack = STACK_ROOT;
	for (const char *word; (word = strsep(&fields[4], " "));)
		stack = strcmp(word, "cut") == 0
				? STACK_CUT
				: profile_intern_stack(profile, stack, parse_frame(profile, word));
	uint64_t count = number(fields[3]);
	struct weight weight = {
		{number(fields[1])}, stack, {number(fields[2])}, count, count * NS_PER_MS};
	check(profile_writer_weights(writer, &weight, 1));
}

static void obey(char **fields, struct profile *profile, struct profile_writer *writer)
{
	static struct module_id module;
	if (strcmp(fields[0], "module") == 0)
		module = profile_intern_module(profile, (struct module){fields[1], fields[2]});
	else if (strcmp(fields[0], "function") == 0)
		profile_intern_function(
			profile, (struct function){module, *fields[4] ? fields[4] : fields[1],
						   fields[1], fields[2], number(fields[3]), 0});
	else if (strcmp(fields[0], "thread") == 0)
		profile_add_thread(profile, (struct thread){number(fields[1]), number(fields[2]),
							    fields[3], "app"});
	else if (strcmp(fields[0], "communicator") == 0)
		profile_add_communicator(
			profile, (struct communicator){number(fields[1]), fields[2], fields[3],
						       .remote_members = fields[4]});
	else if (strcmp(fields[0], "run") == 0)
		set_fact(profile, FACT_OF_RUN, 0, fields);
	else if (strcmp(fields[0], "of-function") == 0)
		set_fact(profile, FACT_OF_FUNCTION, profile->functions.count - 1, fields);
	else if (strcmp(fields[0], "of-thread") == 0)
		set_fact(profile, FACT_OF_THREAD, profile->threads.count - 1, fields);
	else if (strcmp(fields[0], "of-module") == 0)
		set_fact(profile, FACT_OF_MODULE, module.index, fields);
	else if (strcmp(fields[0], "metric") == 0)
		profile_add_metric(profile, (struct metric){fields[1], fields[2], BASIS_SAMPLED});
	else if (strcmp(fields[0], "sample") == 0)
		add_samples(profile, writer, fields);
	else if (strcmp(fields[0], "flush") == 0)
		check(profile_writer_flush(writer));
	else
		add_event(writer, fields);
}

int main(int argc, char **argv)
{
	bool is_recording = argc > 1 && strcmp(argv[1], "--record") == 0;
	argc -= is_recording;
	argv += is_recording;
	if (argc < 2)
		check(error_new("usage: write_profile [--record] OUT [COMMAND...] <SCRIPT"));
	AUTO(profile_release) struct profile profile = {0};
	profile_describe_run(&profile, is_recording ? KIND_RECORD : KIND_TRACE, argv + 2);
	profile_add_metric(&profile,
			   is_recording ? (struct metric){METRIC_CPU_TIME, UNIT_NS, BASIS_SAMPLED}
					: (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	check(profile_writer_open(argv[1], &profile, &writer));

	AUTO(memory_release) char *line = NULL;
	size_t capacity = 0;
	while (getline(&line, &capacity, stdin) > 0 && strcmp(line, "cut\n") != 0) {
		char *fields[] = {"", "", "", "", ""};
		char *rest = line;
		for (size_t i = 0; i < ARRAY_LENGTH(fields) && rest; i++)
			fields[i] = strsep(&rest, "|\n");
		obey(fields, &profile, writer);
	}
	check(feof(stdin) ? profile_writer_finish(writer) : profile_writer_flush(writer));
	return 0;
}
