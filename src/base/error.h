/// Errors as values. A function that can fail returns `struct error *`: NULL on success, otherwise
/// an error that the caller passes on or frees.
#pragma once

#include "base/memory.h"

struct error {
	/// What failed and why, starting in lower case, with no full stop.
	char *message;
	/// The user's next step, or NULL.
	char *hint;
	/// The errno behind the failure, or 0.
	int system_code;
};

MUST_CHECK NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_new(const char *format, ...);
/// Like error_new(), with the current errno's description appended.
MUST_CHECK NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_errno(const char *format, ...);
/// Sets the hint and returns `err`.
MUST_CHECK NEVER_NULL PRINTF_LIKE(2, 3) struct error *error_hint(struct error *err,
								 const char *format, ...);
/// Puts context in front of the message and returns `err`.
MUST_CHECK NEVER_NULL PRINTF_LIKE(2, 3) struct error *error_wrap(struct error *err,
								 const char *format, ...);
/// The next step after running out of something, wherever that happens. NULL for any other error.
const char *error_shortage_remedy(const struct error *err);
/// Accepts NULL.
void error_free(struct error *err);
DEFINE_RELEASE(error, error_free)
