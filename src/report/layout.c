#include "report/layout.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/go_name.h"
#include "profile/imported.h"
#include "report/short_name.h"

#define ELLIPSIS "..."
#define SCOPE_MARK "::"

enum {
	CONTINUATION_INDENT = 4
};

/// Like the locale, it is a property of the process's output that all text depends on.
static size_t width_of_output = REPORT_WIDTH;

void layout_set_width(size_t columns)
{
	width_of_output = columns;
}

size_t layout_width(void)
{
	return width_of_output;
}

void layout_paragraph(struct buffer *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *raw = string_vformat(format, arguments);
	va_end(arguments);
	AUTO(buffer_release) struct buffer printable = {0};
	text_append_printable(&printable, raw);
	text_append_wrapped(
		out, buffer_text(&printable),
		(struct margins){.indent = CONTINUATION_INDENT, .width = layout_width()});
}

static bool is_inside_character(const char *text)
{
	return ((uint8_t)*text & 0xc0) == 0x80;
}

char *layout_fit(const char *raw, size_t width)
{
	AUTO(buffer_release) struct buffer printable = {0};
	text_append_printable(&printable, raw);
	const char *text = buffer_text(&printable);
	if (printable.size <= width)
		return string_copy(text);

	// The end of a qualified name says more than its beginning.
	size_t kept = width - strlen(ELLIPSIS);
	size_t head = kept / 3;
	const char *tail = text + printable.size - (kept - head);
	while (is_inside_character(text + head))
		head--;
	while (is_inside_character(tail))
		tail++;
	return string_format("%.*s" ELLIPSIS "%s", (int)head, text, tail);
}

static char *without_import_path(const char *name)
{
	return string_copy(go_name_skip_path(name));
}

/// A cut in the middle keeps a short last part whole. A long one, as Fortran's procedures often
/// are, needs the room of its scopes.
static char *fit_scoped_name(const char *name, size_t width)
{
	const char *last = name;
	for (const char *at = name; (at = strstr(at, SCOPE_MARK)); at += strlen(SCOPE_MARK))
		last = at + strlen(SCOPE_MARK);
	if (strlen(name) <= width || last == name || strlen(last) <= width / 2)
		return layout_fit(name, width);
	AUTO(memory_release) char *marked = string_format(ELLIPSIS SCOPE_MARK "%s", last);
	return layout_fit(strlen(marked) <= width ? marked : last, width);
}

char *layout_name(const char *name, size_t width)
{
	char *(*const steps[])(const char *) = {without_import_path, name_without_parameters,
						name_without_templates,
						go_name_without_type_arguments};
	AUTO(memory_release) char *shortened = string_copy(name);
	for (size_t i = 0; i < ARRAY_LENGTH(steps) && strlen(shortened) > width; i++) {
		AUTO(memory_release) char *longer = shortened;
		shortened = steps[i](longer);
	}
	return fit_scoped_name(shortened, width);
}

char *layout_source(const struct profile *profile, const struct function *function,
		    const char *folder)
{
	const char *file = function->file;
	// Where nothing has a module, saying so in every row tells nothing.
	if (!*file && profile_is_imported(profile) && profile->modules.count == 1 &&
	    strcmp(profile->modules.items[0].path, UNKNOWN_MODULE_PATH) == 0)
		return string_copy("");
	if (!*file) {
		const char *module =
			path_base_name(profile->modules.items[function->module.index].path);
		return *module == '[' ? string_copy(module) : string_format("[%s]", module);
	}
	file = path_relative_to(file, folder);
	return function->line ? string_format("%s:%u", file, function->line) : string_copy(file);
}

struct short_text layout_value(const struct metric *metric, uint64_t value)
{
	if (strcmp(metric->unit, UNIT_NS) == 0)
		return text_duration((double)value);
	if (strcmp(metric->unit, UNIT_BYTES) == 0)
		return text_size((double)value);
	struct short_text text = text_count(value / metric_divisor(metric));
	if (value % metric_divisor(metric)) {
		struct decimal_text exact = metric_decimal_text(metric, value);
		strncat(text.text, strchr(exact.text, '.'),
			sizeof(text.text) - strlen(text.text) - 1);
	}
	return text;
}

struct short_text layout_percent(double share)
{
	struct short_text result;
	double percent = 100 * share;
	if (share == 0 || share >= 1)
		snprintf(result.text, sizeof(result.text), "%.0f%%", percent);
	else if (percent < 0.05)
		snprintf(result.text, sizeof(result.text), "<0.1%%");
	else
		snprintf(result.text, sizeof(result.text), "%.1f%%",
			 percent < 99.9 ? percent : 99.9);
	return result;
}

struct short_text layout_seconds(double time_s, double scale_s)
{
	const int most_decimals = 6;
	int decimals =
		scale_s > 0 ? (int)fmin(fmax(2 - floor(log10(scale_s)), 0), most_decimals) : 0;
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%.*f", decimals, time_s);
	return text;
}
