/// Where a command that measures writes, and what it says, when it is one rank of a parallel job.
#pragma once

#include "profile/job_directory.h"
#include "target/job.h"

struct job_output {
	struct job_membership job;
	/// The file to write.
	const char *path;
	struct rank_place place;
};

/// `path` is borrowed. In a parallel job it names the directory, unless it is a device. Guard *out
/// with job_output_release(), whether or not this succeeds.
MUST_CHECK struct error *job_output_open(const char *path, struct job_output *out);
void job_output_release(struct job_output *output);

/// Takes the place of the closing table in a parallel job. The first rank to end says where the
/// job's files are, with its `warnings`, which may be NULL. A rank that has failed then waits a
/// moment: its end has the launcher kill the others, whose files should reach up to the failure.
void job_output_close(const struct job_output *output, const string_list *warnings, int exit_status,
		      bool is_quiet);
