#include "cli/message.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cli/terminal.h"

#define COLOR_RED "\033[1;31m"
#define COLOR_YELLOW "\033[1;33m"
#define COLOR_RESET "\033[0m"

static void append_line(struct buffer *out, const char *text)
{
	text_append_printable(out, text);
	buffer_puts(out, "\n");
}

void message_note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);

	AUTO(buffer_release) struct buffer line = {0};
	buffer_puts(&line, "hotseat: ");
	append_line(&line, text);
	fputs(buffer_text(&line), stderr);
}

/// Most hints are written for the usual cause, such as a missing permission.
static bool overlooks_limit(const struct error *err)
{
	return (err->system_code == EMFILE || err->system_code == EFBIG) &&
	       !strstr(err->hint, "ulimit");
}

static void append_hint(struct buffer *out, const char *hint)
{
	if (!hint)
		return;
	buffer_puts(out, "  hint: ");
	append_line(out, hint);
}

static void print_error(const char *severity, const char *color, struct error *err)
{
	AUTO(buffer_release) struct buffer lines = {0};
	if (terminal_wants_color(stderr))
		buffer_printf(&lines, "hotseat: %s%s:" COLOR_RESET " ", color, severity);
	else
		buffer_printf(&lines, "hotseat: %s: ", severity);
	append_line(&lines, err->message);
	if (!err->hint || overlooks_limit(err))
		append_hint(&lines, error_shortage_remedy(err));
	append_hint(&lines, err->hint);
	fputs(buffer_text(&lines), stderr);
	error_free(err);
}

void message_warn(struct error *err)
{
	print_error("warning", COLOR_YELLOW, err);
}

int message_fail(int status, struct error *err)
{
	print_error("error", COLOR_RED, err);
	return status;
}

int message_fail_to_start(struct error *err)
{
	if (err->system_code == EMFILE || err->system_code == EAGAIN)
		return message_fail(STATUS_OWN_FAILURE, err);
	return message_fail(err->system_code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, err);
}

int message_fail_cut_short(int program_status, struct error *err)
{
	err = error_hint(
		err,
		"the file is cut short, and opens with what was written before; make room, or choose another place with -o");
	return message_fail(program_status ? program_status : STATUS_OWN_FAILURE, err);
}

int message_usage(const struct command *command, struct error *err)
{
	if (!err->hint)
		err = error_hint(err, "see `hotseat %s --help`", command->name);
	return message_fail(command->runs_program ? STATUS_OWN_FAILURE : STATUS_USAGE, err);
}

int message_finish_output(void)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		return message_fail(STATUS_FAILED, error_errno("cannot write to standard output"));
	return STATUS_OK;
}
