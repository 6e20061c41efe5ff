/// What the commands that read profiles share.
#pragma once

#include "analysis/analysis.h"
#include "analysis/cost_set.h"
#include "analysis/mpi/parallel.h"
#include "analysis/tracks.h"
#include "analysis/views.h"
#include "cli/progress.h"
#include "profile/reader.h"

/// The profile or job in the current folder that was written last. The caller frees *out.
MUST_CHECK struct error *profile_input_newest(char **out);
/// Opens a file, and checks that it is a trace, a recording, a count or another tool's profile.
MUST_CHECK struct error *profile_input_open(const char *path, struct profile_reader **out);
void profile_input_show_progress(struct progress *progress, const char *path,
				 const struct profile_reader *reader);

struct input_file {
	char *path;
	uint64_t read_bytes;
};

/// What to work out while reading.
struct input_needs {
	/// Traces get a call tree, and its paths become their stacks. Counts get estimated ones.
	bool tree;
	/// A job gets its log of MPI calls.
	bool call_log;
	/// Counts are summed for each thread too.
	bool threads;
	/// Traces get their tracks, of that part of the run.
	bool tracks;
	struct track_window window;
};

/// Profiles of one kind, added together. Start with a zeroed one, and set `needs`.
struct profile_input {
	struct input_needs needs;
	/// Those that were read, in that order.
	VEC(struct input_file) files;
	/// Has the profile, whatever its kind, and the samples.
	struct stack_set stacks;
	/// NULL unless the files are traces.
	struct analysis *analysis;
	/// Of traces.
	struct summary summary;
	struct tracks tracks;
	/// Of counts.
	struct cost_set costs;
	/// The files are the ranks of `job`. One rank's file, named alone, is not a job.
	bool is_job;
	struct job job;
};

/// Reads files and the folders of jobs. Call it once.
MUST_CHECK struct error *profile_input_read(struct profile_input *input, const char *const *paths,
					    size_t count);
/// Whether the metric's values are the samples or the costs in `stacks`, not sums over events.
bool profile_input_is_sampled(const struct profile_input *input, struct metric_id metric);
/// Fails for a counter of a trace, which is summed by function only.
MUST_CHECK struct error *profile_input_check_has_stacks(const struct profile_input *input,
							struct metric_id metric);
/// Settles the stacks for showing that metric, which may get another id. Call it once. Borrows the
/// filter.
void profile_input_finish(struct profile_input *input, struct metric_id *metric,
			  const struct stack_filter *filter);
/// The views of a finished input that is sampled or counted, as views_compute() gives them.
MUST_CHECK struct error *profile_input_views(const struct profile_input *input,
					     const struct view_request *request, struct views *out);
/// Says on standard error if a later job has taken the place of the one at `path`, or if that is
/// only one rank.
void profile_input_tell_of_others(const struct profile_input *input, const char *path);
/// Shows a line of progress at once if the job is so long that replaying it will take a while.
/// Guard the result with progress_end().
struct progress profile_input_announce_replay(const struct profile_input *input);
/// Warns on standard error of a job's ranks that ended badly. `times` is by place, or NULL.
void profile_input_warn_of_ranks(const struct profile_input *input, const struct rank_times *times);
/// Reports an error, and returns the exit status. If the files were read, the options are to blame.
int profile_input_fail(const struct profile_input *input, struct error *err);
void profile_input_release(struct profile_input *input);
