/// A source file as it is now, which may not be as it was when the program was built.
#pragma once

#include "profile/profile.h"

struct source_text {
	/// Empty if the file cannot be read.
	string_list lines;
	/// Why the lines are missing or may not be the program's, or NULL.
	char *problem;
	/// The problem is only that it was found at another path.
	bool has_only_moved;
	/// It was not looked for, as no folder was named.
	bool needs_folder;
};

/// Reads the file of a frame: at its own path if the profile `is_trusted` and it is there, and
/// otherwise from one of the folders of --source-dir, which may be NULL.
struct source_text source_text_find(const struct profile *profile, const struct frame *frame,
				    bool is_trusted, const string_list *folders);
/// The same for a terminal or JSON, which trust every profile but another tool's.
struct source_text source_text_read(const struct profile *profile, const struct frame *frame,
				    const string_list *folders);
/// Lines count from 1. Returns NULL if there is no such line.
const char *source_text_line(const struct source_text *text, uint32_t line);
void source_text_release(struct source_text *text);
