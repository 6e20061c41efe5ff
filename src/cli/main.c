#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/own_stack.h"
#include "cli/command.h"
#include "cli/message.h"

#define LIST_COMMAND(name) &name##_command,
static const struct command *const commands[] = {FOR_EACH_COMMAND(LIST_COMMAND) NULL};

static void print_overview(FILE *out)
{
	fputs("Usage: hotseat COMMAND [OPTION...]\n"
	      "\n"
	      "Predicts a program's hot functions from its code, and traces only those. It also\n"
	      "samples, counts and experiments on any program, and speeds up a running one.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\n"
	      "Example:\n"
	      "  hotseat build -- make -j4\n"
	      "  hotseat trace -- ./solver input.dat\n"
	      "  hotseat report --tree\n"
	      "\n"
	      "`hotseat COMMAND --help` describes one command; `hotseat --version` gives the version.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp((*command)->name, name) == 0)
			return *command;
	return NULL;
}

static bool asks_for_help(const char *word)
{
	return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/// Keeps our own files and pipes from taking the numbers of closed standard streams. The stand-ins
/// cannot be read or written, and the programs that we start find the streams closed.
static void reserve_standard_descriptors(void)
{
	int fd;
	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	memory_prepare_heap();
	reserve_standard_descriptors();
	if (argc < 2) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("hotseat " HOTSEAT_VERSION);
		return message_finish_output();
	}
	bool wants_help = asks_for_help(argv[1]);
	if (wants_help && argc == 2) {
		print_overview(stdout);
		return message_finish_output();
	}

	const char *name = argv[wants_help ? 2 : 1];
	const struct command *command = find_command(name);
	if (!command)
		return message_fail(STATUS_USAGE,
				    error_hint(error_new("unknown command '%s'", name),
					       "`hotseat --help` lists the commands"));
	return wants_help ? message_help(command) : own_stack_run(command->run, argc - 1, argv + 1);
}
