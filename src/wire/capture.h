/// What `hotseat build` and the library that it preloads into a build agree on.
#pragma once

#include <stdbool.h>
#include <string.h>

/// The path of hotseat. While it is set, a compiler that starts becomes `hotseat cc COMPILER`.
#define CAPTURE_PROGRAM_VARIABLE "HOTSEAT_CAPTURE"
#define CAPTURE_LIBRARY_NAME "libhotseat-capture.so"

enum driver_kind {
	/// Anything else, including wrappers that start a driver: mpicc, ccache.
	DRIVER_NONE,
	DRIVER_GCC,
	DRIVER_CLANG,
	DRIVER_FLANG,
};

/// The length of a program's name without a version such as "-12" or "-19.1".
static inline size_t driver_unversioned_length(const char *name)
{
	size_t length = strlen(name);
	while (length > 0 && strchr("0123456789.-", name[length - 1]))
		length--;
	return length;
}

/// Tells a compiler driver by its file's own name, with links followed: "x86_64-linux-gnu-g++-12".
static inline enum driver_kind driver_kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum driver_kind kind;
	} drivers[] = {
		{"gcc", DRIVER_GCC},	     {"g++", DRIVER_GCC},     {"c++", DRIVER_GCC},
		{"gfortran", DRIVER_GCC},    {"clang", DRIVER_CLANG}, {"clang++", DRIVER_CLANG},
		{"flang-new", DRIVER_FLANG}, {"flang", DRIVER_FLANG},
	};
	size_t length = driver_unversioned_length(name);
	for (size_t i = 0; i < sizeof(drivers) / sizeof(drivers[0]); i++) {
		size_t wanted = strlen(drivers[i].name);
		if (length < wanted || memcmp(name + length - wanted, drivers[i].name, wanted) != 0)
			continue;
		if (length == wanted || name[length - wanted - 1] == '-')
			return drivers[i].kind;
	}
	return DRIVER_NONE;
}
