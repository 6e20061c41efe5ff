/// An option of a command: how it is spelled, what its help says, and where its value goes.
#pragma once

#include "base/error.h"
#include "base/pattern.h"
#include "base/string_list.h"

struct option_value {
	/// The option as it was typed, for messages: "-F" or "--frequency".
	const char *option;
	/// Borrowed from the arguments. NULL for a switch.
	const char *text;
};

struct command_option {
	/// "--json", "--top N" or "-o, --output FILE". Without one, `help` is a heading.
	const char *spelling;
	const char *help;

	// Set one of these, or none if command_line_has() is all that is needed.

	bool *on;
	bool *off;
	const char **text;
	/// These two may be repeated.
	string_list *list;
	struct pattern_set *patterns;
	/// These three lie between `least` and `most`. A time may have no `most`.
	uint64_t *number;
	uint64_t *duration_ns;
	uint64_t *size_bytes;
	/// An index into `choices`, which ends with NULL.
	unsigned *choice;
	/// For any other kind of value.
	struct error *(*take)(struct option_value value, void *context);

	uint64_t least;
	uint64_t most;
	const char *const *choices;
	void *context;
	/// A switch that also takes "=yes" and "=no".
	bool takes_answer;
	/// It might be thought to add up, so a second value is refused. Otherwise the last counts.
	bool only_once;
};

/// "output", for the caller to free.
char *option_name(const struct command_option *option);
/// 'o', or 0.
char option_letter(const struct command_option *option);
bool option_needs_value(const struct command_option *option);

/// Checks the value, and puts it where it goes.
MUST_CHECK struct error *option_take(const struct command_option *option,
				     struct option_value value);
/// "--top takes WANTED, not 'x'".
MUST_CHECK NEVER_NULL PRINTF_LIKE(2, 3) struct error *option_refuse(struct option_value value,
								    const char *wanted, ...);

/// A `take` that adds the real path of a folder to a string_list.
MUST_CHECK struct error *option_take_folder(struct option_value value, void *list);
