/// A source file as it is now, which may not be as it was when the program was built.
#pragma once

#include "profile/profile.h"

struct source_text {
	/// Empty if the file cannot be read.
	string_list lines;
	/// Why the lines are missing or may not be the program's, or NULL.
	char *problem;
};

/// Reads the file of a frame, whoever may have named it.
struct source_text source_text_read_file(const struct profile *profile, const struct frame *frame);
/// The same, unless the profile is another tool's.
struct source_text source_text_read(const struct profile *profile, const struct frame *frame);
/// Lines count from 1. Returns NULL if there is no such line.
const char *source_text_line(const struct source_text *text, uint32_t line);
void source_text_release(struct source_text *text);
