/// Commands and response files, split into words as GCC and binutils do it.
#pragma once

#include "base/error.h"
#include "base/string_list.h"

/// Appends the words of a command, minding quotes and backslashes.
void command_split(const char *command, string_list *out);
/// Appends `words`, with those of the file in place of each "@file". A relative name starts in
/// `folder`. Like the tools, keeps the word if it names no regular file. Files may nest 16 deep.
MUST_CHECK struct error *command_expand(char *const *words, const char *folder, string_list *out);
