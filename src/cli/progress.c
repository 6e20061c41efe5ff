#include "cli/progress.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "report/layout.h"

#define PREFIX "hotseat: "
#define CLEAR_LINE "\r\033[K"
#define FIRST_DRAW_NS NS_PER_S
#define REDRAW_NS (100 * NS_PER_MS)

struct progress progress_begin(void)
{
	return (struct progress){
		.next_draw_ns =
			terminal_is_capable(stderr) ? clock_now_ns() + FIRST_DRAW_NS : UINT64_MAX,
	};
}

void progress_hurry(struct progress *progress)
{
	if (progress->next_draw_ns != UINT64_MAX)
		progress->next_draw_ns = 0;
}

void progress_update(struct progress *progress, const char *format, ...)
{
	uint64_t now_ns = clock_now_ns();
	if (now_ns < progress->next_draw_ns)
		return;
	progress->next_draw_ns = now_ns + REDRAW_NS;
	progress->shown = true;

	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);

	// A line that wraps could not be cleared.
	AUTO(memory_release)
	char *fitted = layout_fit(text, terminal_width(stderr) - sizeof(PREFIX));
	fprintf(stderr, CLEAR_LINE PREFIX "%s", fitted);
}

void progress_show_stage(void *progress, const char *stage, size_t done, size_t total)
{
	if (total > 0)
		progress_update(progress, "%s: %s of %s files", stage, text_count(done).text,
				text_count(total).text);
	else
		progress_update(progress, "%s", stage);
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs(CLEAR_LINE, stderr);
	progress->shown = false;
}
