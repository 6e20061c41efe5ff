/// Finds and runs BOLT, which is another program and may not be installed.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/string_list.h"

/// Names the llvm-bolt to use.
#define BOLT_VARIABLE "HOTSEAT_BOLT"

struct bolt {
	char *path;
	unsigned major_version;
};

MUST_CHECK struct error *bolt_find(struct bolt *out);
void bolt_release(struct bolt *bolt);

/// What BOLT's log says of a run.
struct bolt_report {
	uint64_t profiled_function_count;
	/// Of the counts in the profile, from 0 to 1.
	double matched_share;
	/// The line that best explains a failure, made printable, or NULL.
	char *complaint;
};

void bolt_report_parse(const char *log, struct bolt_report *out);
void bolt_report_release(struct bolt_report *report);

/// Runs it on `arguments`, at low priority, with its output in a file. `name` is what to call the
/// binary in an error.
MUST_CHECK struct error *bolt_run(const struct bolt *bolt, const string_list *arguments,
				  const char *name, const char *log_path, struct bolt_report *out);
