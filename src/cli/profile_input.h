/// What the commands that read profiles share.
#pragma once

#include "cli/progress.h"
#include "profile/reader.h"

/// The profile in the current folder that was written last. The caller frees *out.
MUST_CHECK struct error *profile_input_newest(char **out);
/// Opens a file, and checks that it is a trace.
MUST_CHECK struct error *profile_input_open(const char *path, struct profile_reader **out);
void profile_input_show_progress(struct progress *progress, const char *path,
				 const struct profile_reader *reader);
/// Warns on standard error if the profile is cut short.
void profile_input_warn_if_cut(const struct profile *profile);
