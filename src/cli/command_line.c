#include "cli/command_line.h"

#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/message.h"

void command_line_offer(struct command_line *line, const struct command_option *options)
{
	for (; options->help; options++)
		VEC_PUSH(&line->options, *options);
}

const struct command_option *command_line_find(const struct command_line *line, const char *word)
{
	VEC_FOREACH(option, &line->options) {
		if (!option->spelling)
			continue;
		AUTO(memory_release) char *name = option_name(option);
		const char short_spelling[] = {'-', option_letter(option), '\0'};
		if ((text_starts_with(word, "--") && strcmp(word + strlen("--"), name) == 0) ||
		    (option_letter(option) && strcmp(word, short_spelling) == 0))
			return option;
	}
	return NULL;
}

bool command_line_has(const struct command_line *line, const char *name)
{
	VEC_FOREACH(word, &line->given)
		if (text_starts_with(*word, name) && strcspn(*word, "=") == strlen(name))
			return true;
	return false;
}

void command_line_warn_if_given(const struct command_line *line, const char *name, const char *when)
{
	if (command_line_has(line, name))
		message_warn(error_new("%s has no effect %s", name, when));
}

static struct error *unknown_option(const struct command_line *line, const char *word)
{
	AUTO(string_list_release) string_list names = {0};
	VEC_FOREACH(option, &line->options)
		if (option->spelling)
			string_list_adopt(&names, option_name(option));
	string_list_add(&names, "help");

	struct spelling_guess guess = {.typed = word + strspn(word, "-")};
	VEC_FOREACH(name, &names)
		spelling_offer(&guess, *name);
	struct error *err = error_new("%s has no option %s", line->command->name, word);
	return guess.word ? error_hint(err, "did you mean --%s?", guess.word) : err;
}

struct reader {
	struct command_line *line;
	/// The next word; NULL at the end.
	char **words;
	bool wants_help;
};

static bool is_separator(const struct command_line *line, const char *word)
{
	return strcmp(word, "--") == 0 ||
	       (line->other_separator && strcmp(word, line->other_separator) == 0);
}

static bool asks_for_help(const char *option)
{
	return strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0;
}

/// A forgotten value must not make a file's name of the next option.
static bool next_is_value(const struct reader *reader)
{
	const char *word = *reader->words;
	if (!word || is_separator(reader->line, word))
		return false;
	// That option may have its own value joined to it.
	size_t length = text_starts_with(word, "--") ? strcspn(word, "=") : strnlen(word, 2);
	AUTO(memory_release) char *option = string_copy_prefix(word, length);
	return !asks_for_help(option) && !command_line_find(reader->line, option);
}

/// `value.text` is NULL unless it was joined to the option.
static struct error *read_option(struct reader *reader, struct option_value value)
{
	struct command_line *line = reader->line;
	if (asks_for_help(value.option)) {
		reader->wants_help = true;
		return NULL;
	}
	const struct command_option *option = command_line_find(line, value.option);
	if (!option)
		return unknown_option(line, value.option);
	if (option_needs_value(option) && !value.text) {
		if (!next_is_value(reader))
			return error_new("%s needs a value: %s", value.option,
					 strstr(option->spelling, "--"));
		value.text = *reader->words++;
	}

	AUTO(memory_release) char *name = option_name(option);
	AUTO(memory_release) char *spelled = string_format("--%s", name);
	if (option->only_once && command_line_has(line, spelled))
		return error_new("%s can be given only once", spelled);
	string_list_adopt(&line->given,
			  value.text ? string_format("%s=%s", spelled, value.text) : TAKE(spelled));
	return option_take(option, value);
}

static struct error *read_long(struct reader *reader, const char *word)
{
	const char *sign = strchr(word, '=');
	AUTO(memory_release) char *spelled = string_copy_prefix(word, strcspn(word, "="));
	return read_option(reader, (struct option_value){spelled, sign ? sign + 1 : NULL});
}

/// Letters may share a dash, and the rest of the word may be the value of the last.
static struct error *read_letters(struct reader *reader, const char *word)
{
	// "-output" would otherwise write to a file called "utput".
	AUTO(memory_release) char *as_long = string_format("-%.*s", (int)strcspn(word, "="), word);
	if (command_line_find(reader->line, as_long) || strcmp(as_long, "--help") == 0)
		return unknown_option(reader->line, as_long + 1);

	for (const char *letter = word + 1; *letter && !reader->wants_help; letter++) {
		const char spelled[] = {'-', *letter, '\0'};
		const struct command_option *option = command_line_find(reader->line, spelled);
		bool has_value = option && option_needs_value(option) && letter[1];
		struct error *err = read_option(
			reader, (struct option_value){spelled, has_value ? letter + 1 : NULL});
		if (err || has_value)
			return err;
	}
	return NULL;
}

static struct error *read_words(struct reader *reader)
{
	struct command_line *line = reader->line;
	while (*reader->words && !reader->wants_help) {
		const char *word = *reader->words++;
		if (is_separator(line, word))
			break;
		if (word[0] != '-' || word[1] == '\0') {
			string_list_add(&line->operands, word);
			if (line->command->runs_program)
				break;
			continue;
		}
		struct error *err =
			word[1] == '-' ? read_long(reader, word) : read_letters(reader, word);
		if (err)
			return err;
	}
	line->unseparated_count = line->operands.count;
	string_list_add_all(&line->operands, reader->words);
	return NULL;
}

bool command_line_read(struct command_line *line, char **argv, int *out_status)
{
	struct reader reader = {.line = line, .words = argv + 1};
	struct error *err = read_words(&reader);
	if (err)
		*out_status = message_usage(line->command, err);
	else if (reader.wants_help)
		*out_status = help_print(line);
	return !err && !reader.wants_help;
}

void command_line_release(struct command_line *line)
{
	vec_release(&line->options);
	string_list_release(&line->given);
	string_list_release(&line->operands);
}
