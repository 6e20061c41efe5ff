/// Makes IR from sources that were named directly or by a compile_commands.json.
#pragma once

#include "ir/compiler_call.h"
#include "predict/inputs.h"

struct source_job {
	const struct compiler_call *call;
	const struct compiler_source *source;
	/// Absolute.
	const char *path;
	const char *output;
	bool is_done;
	/// The outcome of the last attempt.
	struct error *failure;
	char *omissions;
};

/// A zeroed list is empty. A source that is added again keeps its first command.
struct source_jobs {
	VEC(struct source_job) list;
	VEC(struct compiler_call *) calls;
	struct string_table paths;
};

/// `options` is NULL-terminated, or NULL.
MUST_CHECK struct error *source_jobs_add_file(struct source_jobs *jobs, const char *path,
					      char *const *options);
MUST_CHECK struct error *source_jobs_add_database(struct source_jobs *jobs, const char *path);
/// Adds a module for each source. One that does not compile gets a problem, and is no error.
MUST_CHECK struct error *source_jobs_run(struct source_jobs *jobs, struct inputs *inputs);
void source_jobs_release(struct source_jobs *jobs);
