/// What `report --html` and `diff --html` share: writing the page.
#pragma once

#include "cli/exhibit_set.h"

/// A zeroed one asks for no page.
struct page_request {
	const char *output;
	bool no_source;
	/// Real paths, or NULL.
	const string_list *source_folders;
	struct track_window window;
};

bool page_goes_to_standard_output(const struct page_request *request);
/// Refuses an output that would replace a profile.
MUST_CHECK struct error *page_check_output(const char *output, const string_list *inputs);

/// These return the exit status.
int page_write(const struct page_request *request, const struct exhibit *exhibits, size_t count);
/// The inputs are those that were compared, and are not finished yet.
int page_write_comparison(const struct page_request *request, const struct comparison *comparison,
			  const char *const paths[SIDE_COUNT],
			  struct profile_input *const inputs[SIDE_COUNT]);
