/// How the user names a line, FILE:LINE, or a function.
#pragma once

#include "base/pattern.h"
#include "profile/profile.h"

struct code_name {
	/// For a line, a pattern for its file, as in a scope. Otherwise the whole text.
	char *pattern;
	/// 0 for a function.
	uint32_t line;
	/// For a function, holds the pattern.
	struct pattern_set *functions;
};

/// Guard the result with code_name_release().
struct code_name code_name_parse(const char *text);
void code_name_release(struct code_name *name);
bool code_name_is_function(const struct code_name *name, const char *module_path,
			   const char *symbol, const char *function_name);
/// Whether a frame is at that line, or in that function.
bool code_name_has_frame(const struct code_name *name, const struct profile *profile,
			 struct frame_id frame);
