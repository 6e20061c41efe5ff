/// What must hold of a binary, a process or the machine before a program can be accelerated.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct accel_condition {
	/// Static, and part of the JSON: "relocations", "symbols", "language" and so on.
	const char *name;
	bool ok;
	/// What was found, in lower case and with no full stop.
	char *finding;
	/// The user's next step. NULL if the condition holds.
	char *remedy;
};

typedef VEC(struct accel_condition) accel_condition_list;

/// Appends a condition, which holds if `remedy` is NULL. Both texts are copied.
PRINTF_LIKE(4, 5)
void accel_condition_add(accel_condition_list *list, const char *name, const char *remedy,
			 const char *finding_format, ...);
/// The first that does not hold, or NULL.
const struct accel_condition *accel_condition_first_unmet(const accel_condition_list *list);
void accel_condition_list_release(accel_condition_list *list);
