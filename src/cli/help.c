#include "cli/help.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/message.h"
#include "cli/terminal.h"

#define GAP "  "
/// What an option without a letter has in the place of "-o, ".
#define NO_LETTER "    "

bool help_is_asked_by(const char *word)
{
	return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/// Where the text after a line's last gap begins, such as the meaning of a term.
static size_t last_column(const char *line)
{
	const char *column = line;
	for (const char *gap; (gap = strstr(column, GAP));)
		column = gap + strspn(gap, " ");
	return (size_t)(column - line);
}

/// Each line is a paragraph, or a term and its meaning.
static void print_folded(const char *text, FILE *out)
{
	AUTO(buffer_release) struct buffer folded = {0};
	AUTO(memory_release) char *lines = string_copy(text);
	char *rest = lines;
	for (const char *line; (line = strsep(&rest, "\n")) && rest;) {
		size_t column = last_column(line);
		AUTO(memory_release) char *term = string_copy_prefix(line, column);
		buffer_puts(&folded, term);
		text_append_wrapped(&folded, line + column,
				    (struct margins){column, column, terminal_width(out)});
	}
	fputs(buffer_text(&folded), out);
}

static void append_options(const option_list *options, struct buffer *out)
{
	bool has_letters = false;
	VEC_FOREACH(option, options)
		has_letters |= option->spelling && option_letter(option);
	const char *indent = has_letters ? NO_LETTER : "";
	size_t width = 0;
	VEC_FOREACH(option, options)
		if (option->spelling)
			width = MAX(width, strlen(strstr(option->spelling, "--")));

	VEC_FOREACH(option, options) {
		if (!option->spelling) {
			buffer_printf(out, "\n%s:\n", option->help);
			continue;
		}
		if (option == options->items)
			buffer_puts(out, "\nOptions:\n");
		AUTO(memory_release)
		char *term = string_format("%s%s", option_letter(option) ? "" : indent,
					   option->spelling);
		buffer_printf(out, GAP "%-*s" GAP "%s\n", (int)(strlen(indent) + width), term,
			      option->help);
	}
}

static void print_commands(const char *first_indent, const char *indent, const char *lines)
{
	for (const char *line = lines; *line; line = strchr(line, '\n') + 1)
		printf("%s%.*s\n", line == lines ? first_indent : indent, (int)strcspn(line, "\n"),
		       line);
}

int help_print(const struct command_line *line)
{
	const struct command *command = line->command;
	AUTO(buffer_release) struct buffer text = {0};
	buffer_printf(&text, "\n%s", command->description);
	append_options(&line->options, &text);
	if (command->exit_status)
		buffer_printf(&text, "\nThe exit status is %s.\n", command->exit_status);

	print_commands("Usage: ", "       ", command->usage);
	print_folded(buffer_text(&text), stdout);
	print_commands("\nExamples:\n" GAP, GAP, command->examples);
	return message_finish_output();
}

void help_print_overview(const struct command *const *commands, FILE *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	buffer_puts(&text,
		    "Usage: hotseat COMMAND [OPTION...]\n"
		    "\n"
		    "Predicts a program's hot functions from its code, and traces only those. It "
		    "also samples, counts and experiments on any program, and speeds up a running "
		    "one.\n"
		    "\n"
		    "Commands:\n");
	for (; *commands; commands++)
		buffer_printf(&text, GAP "%-7s" GAP "%s\n", (*commands)->name,
			      (*commands)->summary);
	buffer_puts(&text,
		    "\n"
		    "Examples:\n"
		    "  hotseat build -- make -j4\n"
		    "  hotseat trace -- ./solver input.dat\n"
		    "  hotseat report --tree\n"
		    "\n"
		    "`hotseat COMMAND --help` describes one command; `hotseat --version` gives "
		    "the version.\n");
	print_folded(buffer_text(&text), out);
}
