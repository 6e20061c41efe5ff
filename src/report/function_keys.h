/// Finds the same function in profiles of different kinds, and of different tools.
///
/// Functions are the same if their names are, and their libraries where all profiles know those.
/// If any profile has several such, the base names of their source files must agree too.
#pragma once

#include "report/exhibit.h"

struct function_keys {
	/// By exhibit, then by function: a number below `count`.
	VEC(uint32_t *) keys;
	size_t count;
};

/// A profile that knows only lines, as Coz's do, has each in the function that another has it in.
/// Guard the result with function_keys_release().
struct function_keys function_keys_of(const struct exhibit *exhibits, size_t count);
void function_keys_release(struct function_keys *keys);

/// Whether the exhibit's functions are really single lines.
bool exhibit_has_only_lines(const struct exhibit *exhibit);
