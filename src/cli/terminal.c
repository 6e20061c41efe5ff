#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "report/layout.h"

enum {
	LEAST_WIDTH = 60
};

bool terminal_is_capable(FILE *stream)
{
	const char *name = getenv("TERM");
	return isatty(fileno(stream)) && !(name && strcmp(name, "dumb") == 0);
}

bool terminal_wants_color(FILE *stream)
{
	const char *no_color = getenv("NO_COLOR");
	return terminal_is_capable(stream) && !(no_color && *no_color);
}

size_t terminal_width(FILE *stream)
{
	struct winsize size;
	if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
		return REPORT_WIDTH;
	return MIN(MAX(size.ws_col, LEAST_WIDTH), REPORT_WIDTH);
}
