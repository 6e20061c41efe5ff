/// Reads the arguments of a command. One list of options gives both the parser and the help.
///
/// A long option must be spelled in full: an abbreviation would stop working when a later version
/// adds an option that begins alike.
#pragma once

#include "cli/command.h"
#include "cli/option.h"

typedef VEC(struct command_option) option_list;

/// Set the command, zero the rest, and offer the options.
struct command_line {
	const struct command *command;
	option_list options;
	/// A word that does what `--` does, or NULL.
	const char *other_separator;

	/// The options that were given, in order, as "--NAME" or "--NAME=VALUE".
	string_list given;
	/// The other words. For a command that runs a program, the first of them ends the options.
	string_list operands;
	/// How many of those came before any `--`.
	size_t unseparated_count;
};

/// Adds options, each written as the initialiser of a struct command_option.
#define COMMAND_LINE_OFFER(line, ...) \
	command_line_offer(line, (const struct command_option[]){__VA_ARGS__, {0}})
/// The same for an array that ends with a zeroed one.
void command_line_offer(struct command_line *line, const struct command_option *options);

/// argv[0] is the command's name. Returns true if the command is to go on. Otherwise this has
/// printed the help or a mistake, and sets the exit status.
bool command_line_read(struct command_line *line, char **argv, int *out_status);

/// The option that `word` spells, as "--output" or "-o"; or NULL.
const struct command_option *command_line_find(const struct command_line *line, const char *word);
/// `name` is such as "--top", and stands for the option's letter too.
bool command_line_has(const struct command_line *line, const char *name);
/// If the option was given, warns that it has no effect `when`: "with --fixed".
void command_line_warn_if_given(const struct command_line *line, const char *name,
				const char *when);

void command_line_release(struct command_line *line);
