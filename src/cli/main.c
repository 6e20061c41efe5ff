#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/own_stack.h"
#include "base/spelling.h"
#include "cli/command.h"
#include "cli/failed_writes.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/terminal.h"
#include "report/layout.h"

#define LIST_COMMAND(name) &name##_command,
static const struct command *const commands[] = {FOR_EACH_COMMAND(LIST_COMMAND) NULL};

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp((*command)->name, name) == 0)
			return *command;
	return NULL;
}

static struct error *unknown_command(const char *name)
{
	struct spelling_guess guess = {.typed = name};
	for (const struct command *const *command = commands; *command; command++)
		spelling_offer(&guess, (*command)->name);
	spelling_offer(&guess, "--version");
	spelling_offer(&guess, "--help");
	struct error *err = error_new("unknown command '%s'", name);
	if (guess.word)
		return error_hint(err, "did you mean `hotseat %s`?", guess.word);
	return error_hint(err, "%s`hotseat --help` lists the commands",
			  *name == '-' ? "options come after the command; " : "");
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
		help_print_overview(commands, stderr);
		return STATUS_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("hotseat " HOTSEAT_VERSION);
		return message_finish_output();
	}
	bool wants_help = help_is_asked_by(argv[1]);
	if (wants_help && argc == 2) {
		help_print_overview(commands, stdout);
		return message_finish_output();
	}

	const char *name = argv[wants_help ? 2 : 1];
	const struct command *command = find_command(name);
	if (!command)
		return message_fail(STATUS_USAGE, unknown_command(name));
	if (wants_help)
		return command->run((char *[]){argv[2], "--help", argv[3], NULL});
	memory_fail_with(command->runs_program ? STATUS_OWN_FAILURE : STATUS_FAILED);
	failed_writes_survive(!command->runs_program);
	layout_set_width(terminal_width(command->runs_program ? stderr : stdout));
	return own_stack_run(command->run, argv + 1);
}
