/// Reads profiles of any kinds, and adds together those that are of one kind.
#pragma once

#include "cli/profile_input.h"
#include "report/exhibit.h"

struct exhibit_request {
	/// The one to show first, in the profiles that have it; or NULL.
	const char *metric;
	/// Borrowed by the set.
	const struct stack_filter *filter;
	/// Call trees, timelines and the waits of jobs are wanted too.
	bool is_for_page;
	struct track_window window;
};

/// Start with a zeroed one.
struct exhibit_set {
	/// In the order in which their first files were named.
	VEC(struct exhibit) exhibits;
	/// Reading failed because of the options, and not of a file.
	bool is_misused;
	/// What each exhibit borrows.
	VEC(struct holding *) holdings;
};

/// Looks only at the beginnings of files, and not at all at pipes.
bool paths_differ_in_kind(const string_list *paths);
/// Whether the file is a profile of any format, or a prediction.
bool path_holds_profile(const char *path);
/// The same for the output of `hotseat predict --json`.
bool path_holds_prediction(const char *path);

MUST_CHECK struct error *exhibit_set_read(struct exhibit_set *set, const string_list *paths,
					  const struct exhibit_request *request);
/// Warns on standard error of profiles that are cut short.
void exhibit_set_warn(const struct exhibit_set *set);
void exhibit_set_release(struct exhibit_set *set);

/// Settles the stacks of an input with all its metrics, and borrows from it. Call it once.
struct exhibit exhibit_of_input(struct profile_input *input, struct metric_id metric,
				const struct stack_filter *filter);
