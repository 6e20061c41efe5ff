/// Reads labels from whatever measured them: a label file, a profile from `hotseat trace` or
/// `hotseat record`, or the directory of a parallel job. They are told apart by their contents.
#pragma once

#include "learn/labels.h"
#include "learn/own_modules.h"

/// Samples in a library that is not among `own` count for their callers, and other programs are
/// left out. `out` must be empty.
MUST_CHECK struct error *recording_read(const char *path, own_modules *own, struct labels *out);

/// Whether it is a regular file that starts as a profile does.
bool recording_is_profile(const char *path);

struct recorded_module {
	char *path;
	/// Hexadecimal, or "".
	char *build_id;
	bool is_program;
	/// In the unit of the labels: with it on the stack, as the innermost program.
	double time;
};

typedef VEC(struct recorded_module) recorded_modules;

/// Lists the modules that a profile names. A label file has none.
MUST_CHECK struct error *recording_read_modules(const char *path, recorded_modules *out);
void recorded_modules_release(recorded_modules *modules);
