/// What `hotseat build` and the library that it preloads into a build agree on.
#pragma once

#include <stdbool.h>
#include <string.h>

/// The path of hotseat. While it is set, a compiler or strip that starts becomes `hotseat cc`.
#define CAPTURE_PROGRAM_VARIABLE "HOTSEAT_CAPTURE"
#define CAPTURE_LIBRARY_NAME "libhotseat-capture.so"

enum driver_kind {
	/// Anything else, including wrappers that start a driver: mpicc, ccache.
	DRIVER_NONE,
	DRIVER_GCC,
	DRIVER_CLANG,
	DRIVER_FLANG,
};

/// True for `tool` with any target before it and any version after it: "x86_64-linux-gnu-g++-12".
static inline bool tool_is_named(const char *name, const char *tool)
{
	size_t length = strlen(name);
	while (length > 0 && strchr("0123456789.-", name[length - 1]))
		length--;
	size_t wanted = strlen(tool);
	return length >= wanted && memcmp(name + length - wanted, tool, wanted) == 0 &&
	       (length == wanted || name[length - wanted - 1] == '-');
}

/// Tells a compiler driver by the name of its file, with links followed.
static inline enum driver_kind driver_kind_of(const char *name)
{
	if (tool_is_named(name, "gcc") || tool_is_named(name, "g++") ||
	    tool_is_named(name, "c++") || tool_is_named(name, "gfortran"))
		return DRIVER_GCC;
	if (tool_is_named(name, "clang") || tool_is_named(name, "clang++"))
		return DRIVER_CLANG;
	if (tool_is_named(name, "flang") || tool_is_named(name, "flang-new"))
		return DRIVER_FLANG;
	return DRIVER_NONE;
}

/// LLVM's strip and objcopy, or binutils' for this system. Other programs of those names take other
/// options.
static inline bool tool_can_strip(const char *name)
{
	bool has_known_maker =
		!strchr(name, '-') || strncmp(name, "llvm-", strlen("llvm-")) == 0 ||
		(strncmp(name, "x86_64-", strlen("x86_64-")) == 0 && strstr(name, "linux"));
	return has_known_maker && (tool_is_named(name, "strip") || tool_is_named(name, "objcopy"));
}
