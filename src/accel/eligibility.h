/// Whether a binary or a running process can be accelerated.
#pragma once

#include <sys/types.h>

#include "base/condition.h"
#include "base/error.h"

enum accel_level {
	/// It is no program that BOLT could rewrite.
	LEVEL_NEVER,
	LEVEL_NEEDS_REBUILD,
	/// The binary will do, but the process or the machine will not.
	LEVEL_NEEDS_SET_UP,
	LEVEL_SUPPORTED,
};

/// Guard one with eligibility_release().
struct eligibility {
	/// As the user knows the executable.
	char *program;
	/// Of a process: a path that leads to its executable whatever has become of that.
	char *running_path;
	/// Of a running BINARY.inst whose original was found: the path of that.
	char *origin_path;
	condition_list conditions;
	enum accel_level level;
};

MUST_CHECK struct error *eligibility_of_binary(const char *path, struct eligibility *out);
/// `state_folder` is the process's, and `origin_exe` is as configured. Either may be NULL.
MUST_CHECK struct error *eligibility_of_process(pid_t pid, const char *state_folder,
						const char *origin_exe, struct eligibility *out);
/// Names every obstacle with its remedy. NULL if there is none.
MUST_CHECK struct error *eligibility_refusal(const struct eligibility *eligibility);
void eligibility_release(struct eligibility *eligibility);

/// The build id of an executable, or "". The caller frees it.
char *executable_build_id(const char *path);
