/// Scope guards, and the attributes that the whole code base uses.
#pragma once

#include <stddef.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index, first_argument) \
	__attribute__((format(printf, format_index, first_argument)))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/// Calls `release(&variable)` when the variable leaves its scope.
#define AUTO(release) __attribute__((cleanup(release)))

/// Yields a pointer and clears the variable, so that its guard lets go of it.
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

/// Defines `name_release`, the guard of a `struct name *` that `destroy` frees.
#define DEFINE_RELEASE(name, destroy)                          \
	static inline void name##_release(struct name **owner) \
	{                                                      \
		if (*owner)                                    \
			destroy(*owner);                       \
	}
