/// What must hold of a binary, a process or the machine before a command can work.
#pragma once

#include <stdbool.h>

#include "base/json_writer.h"
#include "base/vec.h"

struct condition {
	/// Static, and part of the JSON: "relocations", "symbols", "language" and so on.
	const char *name;
	bool ok;
	/// What was found, in lower case and with no full stop.
	char *finding;
	/// The user's next step. NULL if the condition holds.
	char *remedy;
};

typedef VEC(struct condition) condition_list;

/// Appends a condition, which holds if `remedy` is NULL. Both texts are copied.
PRINTF_LIKE(4, 5)
void condition_add(condition_list *list, const char *name, const char *remedy,
		   const char *finding_format, ...);
/// The first that does not hold, or NULL.
const struct condition *condition_first_unmet(const condition_list *list);
/// Writes the member `checks`.
void condition_list_put_json(struct json_writer *json, const condition_list *list);
void condition_list_release(condition_list *list);
