/// The directory in which the ranks of one job write a file each.
///
/// Ranks agree on it through the file system alone, and never move or replace anything. If PATH is
/// another job's, they take PATH.2, then PATH.3; the number goes before an ending ".hot".
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/string_list.h"

struct rank_request {
	uint64_t job_id;
	uint32_t rank;
	/// Other jobs may have this id too, so only a directory that was begun just now will do.
	bool is_anonymous;
};

struct rank_place {
	char *directory;
	/// Exists, and is empty.
	char *file;
	/// The directory is not at the path that was asked for.
	bool is_numbered;
};

/// Guard *out with rank_place_release().
MUST_CHECK struct error *job_directory_join(const char *path, struct rank_request request,
					    struct rank_place *out);
/// Returns true for one rank of the job: the first to call it.
bool job_directory_note_end(const struct rank_place *place);
void rank_place_release(struct rank_place *place);

/// The first of `path` and its numbered forms that is no directory, for the file of a run that is
/// no job. The caller frees it.
char *job_directory_step_aside(const char *path);

/// The newest of the numbered directories that jobs wrote because `path` was taken, or NULL if none
/// is newer than it. The caller frees it.
char *job_directory_successor(const char *path);

/// Appends the paths of the directory's profiles, with the numbers in their names in rising order.
MUST_CHECK struct error *job_directory_list(const char *directory, string_list *out);
