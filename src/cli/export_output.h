/// What the formats of `hotseat export` share: the request, the output, and telling of losses.
#pragma once

#include "base/draft_file.h"
#include "cli/output_path.h"
#include "cli/profile_input.h"

enum export_format {
	EXPORT_CALLGRIND,
	EXPORT_CHROME,
	EXPORT_COZ,
	EXPORT_CSV,
	EXPORT_FOLDED,
	EXPORT_OTF2,
	EXPORT_PPROF,
	EXPORT_SVG,
};

struct export_request {
	const char *input;
	const char *output;
	enum export_format format;
	const char *metric;
	struct stack_filter filter;
};

bool export_goes_to_file(const struct export_request *request);
/// Refuses an output that is a file of the input, which need not have been read.
MUST_CHECK struct error *export_guard_output(const struct export_request *request,
					     const struct profile_input *input);
/// Guards the output, and sets *out to the draft's stream or to standard output.
MUST_CHECK struct error *export_begin_stream(const struct export_request *request,
					     const struct profile_input *input,
					     struct draft_file *file, FILE **out);
/// Returns the exit status.
int export_end_stream(const struct export_request *request, struct draft_file *file);

/// Warns "COUNT NOUNs TEXT", unless the count is 0.
void export_warn_of_count(uint64_t count, const char *noun, const char *text);
/// Warns of what the trace lacks. `profile` is the input's, if that was read.
void export_tell_trace_losses(const struct profile_input *input, const struct profile *profile,
			      uint64_t open_calls);
/// Warns of what the finished input's stacks of that metric lack.
void export_tell_stack_losses(const struct profile_input *input, struct metric_id metric);
