/// What the commands that read profiles share.
#pragma once

#include "analysis/analysis.h"
#include "analysis/stack_set.h"
#include "cli/progress.h"
#include "profile/reader.h"

/// The profile in the current folder that was written last. The caller frees *out.
MUST_CHECK struct error *profile_input_newest(char **out);
/// Opens a file, and checks that it is a trace or a recording.
MUST_CHECK struct error *profile_input_open(const char *path, struct profile_reader **out);
void profile_input_show_progress(struct progress *progress, const char *path,
				 const struct profile_reader *reader);
/// Warns on standard error if the profile is cut short.
void profile_input_warn_if_cut(const struct profile *profile);

/// Traces, or recordings, added together. Start with a zeroed one, and set `with_tree` if need be.
struct profile_input {
	/// Traces get a call tree, and its paths become their stacks.
	bool with_tree;
	/// Has the profile, whatever its kind.
	struct stack_set stacks;
	/// NULL unless the files are traces.
	struct analysis *analysis;
	/// Of traces, once finished.
	struct summary summary;
};

MUST_CHECK struct error *profile_input_add(struct profile_input *input, const char *path);
/// Call it once, after the last file. Borrows the filter.
void profile_input_finish(struct profile_input *input, const struct stack_filter *filter);
/// Reports an error, and returns the exit status. If the files were read, the options are to blame.
int profile_input_fail(const struct profile_input *input, struct error *err);
void profile_input_release(struct profile_input *input);
