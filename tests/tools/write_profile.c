/// Writes a profile from a script on standard input, so that tests know every figure in it.
///
///   module PATH BUILD_ID        the module of the functions that follow
///   function NAME FILE LINE
///   thread PID TID NAME
///   run NAME VALUE              a fact; VALUE is text unless it is a number
///   of-function NAME VALUE      the same, of the last function
///   of-thread NAME VALUE        the same, of the last thread
///   THREAD TIME_NS EVENT        EVENT is a function's index, leave, unwind, abandon, own or mark
///   flush
///   cut                         stops without an end marker
///
/// Fields are separated by `|`.
#include <stdio.h>
#include <string.h>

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
	uint64_t time_ns = number(fields[1]);
	check(profile_writer_events(
		writer, &(struct event_batch){{number(fields[0])}, 1, &code, &time_ns}));
}

static void obey(char **fields, struct profile *profile, struct profile_writer *writer)
{
	static struct module_id module;
	if (strcmp(fields[0], "module") == 0)
		module = profile_intern_module(profile, (struct module){fields[1], fields[2]});
	else if (strcmp(fields[0], "function") == 0)
		profile_intern_function(profile,
					(struct function){module, fields[1], fields[1], fields[2],
							  number(fields[3]), 0});
	else if (strcmp(fields[0], "thread") == 0)
		profile_add_thread(profile, (struct thread){number(fields[1]), number(fields[2]),
							    fields[3], "app"});
	else if (strcmp(fields[0], "run") == 0)
		set_fact(profile, FACT_OF_RUN, 0, fields);
	else if (strcmp(fields[0], "of-function") == 0)
		set_fact(profile, FACT_OF_FUNCTION, profile->functions.count - 1, fields);
	else if (strcmp(fields[0], "of-thread") == 0)
		set_fact(profile, FACT_OF_THREAD, profile->threads.count - 1, fields);
	else if (strcmp(fields[0], "flush") == 0)
		check(profile_writer_flush(writer));
	else
		add_event(writer, fields);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		check(error_new("usage: write_profile OUT [COMMAND...] <SCRIPT"));
	AUTO(profile_release) struct profile profile = {0};
	profile_describe_run(&profile, "trace", argv + 2);
	profile_add_metric(&profile, (struct metric){METRIC_WALL_TIME, "ns", BASIS_EXACT});
	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	check(profile_writer_open(argv[1], &profile, &writer));

	char line[BUFSIZ];
	while (fgets(line, sizeof(line), stdin) && strcmp(line, "cut\n") != 0) {
		char *fields[] = {"", "", "", ""};
		char *rest = line;
		for (size_t i = 0; i < ARRAY_LENGTH(fields) && rest; i++)
			fields[i] = strsep(&rest, "|\n");
		obey(fields, &profile, writer);
	}
	check(feof(stdin) ? profile_writer_finish(writer) : profile_writer_flush(writer));
	return 0;
}
