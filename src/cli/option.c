#include "cli/option.h"

#include <string.h>
#include <sys/stat.h>

#include "base/spelling.h"
#include "base/text.h"

static const char *long_spelling(const struct command_option *option)
{
	return strstr(option->spelling, "--");
}

char *option_name(const struct command_option *option)
{
	const char *name = long_spelling(option) + strlen("--");
	return string_copy_prefix(name, strcspn(name, " "));
}

char option_letter(const struct command_option *option)
{
	return long_spelling(option) == option->spelling ? '\0' : option->spelling[1];
}

bool option_needs_value(const struct command_option *option)
{
	return strchr(long_spelling(option), ' ') != NULL;
}

struct error *option_refuse(struct option_value value, const char *wanted, ...)
{
	va_list arguments;
	va_start(arguments, wanted);
	AUTO(memory_release) char *text = string_vformat(wanted, arguments);
	va_end(arguments);
	return error_new("%s takes %s, not '%s'", value.option, text, value.text);
}

static struct error *take_switch(const struct command_option *option, struct option_value value)
{
	if (value.text && !option->takes_answer)
		return error_new("%s takes no value", value.option);
	bool is_wanted = !value.text || strcmp(value.text, "yes") == 0;
	if (!is_wanted && strcmp(value.text, "no") != 0)
		return option_refuse(value, "yes, no or nothing");
	if (option->on)
		*option->on = is_wanted;
	if (option->off)
		*option->off = !is_wanted;
	return NULL;
}

static struct error *take_number(const struct command_option *option, struct option_value value)
{
	if (text_parse_count(value.text, option->most, option->number) &&
	    *option->number >= option->least)
		return NULL;
	if (option->most >= INT32_MAX && strspn(value.text, "0123456789") < strlen("1000000000"))
		return option_refuse(value, "a whole number from %s",
				     text_count(option->least).text);
	return option_refuse(value, "a whole number from %s to %s", text_count(option->least).text,
			     text_count(option->most).text);
}

static struct error *take_duration(const struct command_option *option, struct option_value value)
{
	if (!text_parse_duration(value.text, option->duration_ns))
		return option_refuse(value, "a time such as 30, 500ms or 2m");
	if (*option->duration_ns >= option->least &&
	    (!option->most || *option->duration_ns <= option->most))
		return NULL;
	if (!option->most)
		return option_refuse(value, "a time above 0");
	return option_refuse(value, "a time of %g to %g seconds", (double)option->least / 1e9,
			     (double)option->most / 1e9);
}

static struct error *take_size(const struct command_option *option, struct option_value value)
{
	const uint64_t kib = 1024;
	if (text_parse_size(value.text, option->size_bytes) &&
	    *option->size_bytes >= option->least && *option->size_bytes <= option->most)
		return NULL;
	return option_refuse(value, "a size from %juK to %juM", (uintmax_t)(option->least / kib),
			     (uintmax_t)(option->most / kib / kib));
}

static struct error *take_choice(const struct command_option *option, struct option_value value)
{
	struct spelling_guess guess = {.typed = value.text};
	AUTO(buffer_release) struct buffer wanted = {0};
	for (unsigned i = 0; option->choices[i]; i++) {
		if (strcmp(option->choices[i], value.text) == 0) {
			*option->choice = i;
			return NULL;
		}
		if (i > 0)
			buffer_puts(&wanted, option->choices[i + 1] ? ", " : " or ");
		buffer_puts(&wanted, option->choices[i]);
		spelling_offer(&guess, option->choices[i]);
	}
	struct error *err = option_refuse(value, "%s", buffer_text(&wanted));
	return guess.word ? error_hint(err, "did you mean %s?", guess.word) : err;
}

struct error *option_take(const struct command_option *option, struct option_value value)
{
	if (!option_needs_value(option))
		return take_switch(option, value);
	if (option->take)
		return option->take(value, option->context);
	if (option->number)
		return take_number(option, value);
	if (option->duration_ns)
		return take_duration(option, value);
	if (option->size_bytes)
		return take_size(option, value);
	if (option->choice)
		return take_choice(option, value);

	// As from a variable of the shell that is not set.
	if (!*value.text)
		return error_new("the value of %s is empty", value.option);
	if (option->list)
		string_list_add(option->list, value.text);
	else if (option->patterns)
		pattern_set_add(option->patterns, value.text);
	else
		*option->text = value.text;
	return NULL;
}

struct error *option_take_folder(struct option_value value, void *list)
{
	AUTO(memory_release) char *real = realpath(value.text, NULL);
	struct stat info;
	if (!real || stat(real, &info) != 0)
		return error_errno("cannot use %s %s", value.option, value.text);
	if (!S_ISDIR(info.st_mode))
		return option_refuse(value, "a folder");
	string_list_adopt(list, TAKE(real));
	return NULL;
}
