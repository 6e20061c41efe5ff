/// Samples a program into a profile.
#pragma once

#include "sample/sampler.h"

struct record_options {
	struct sampler_options sampler;
	/// The program to start, NULL-terminated; NULL if the sampler attaches.
	char *const *argv;
	const char *output;
	/// How long to sample, or 0 for as long as the program runs.
	uint64_t duration_ns;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;

	/// Called once sampling is sure to work, before the program starts.
	void (*on_ready)(const struct record_options *options, struct sampler_method method);
};

enum record_stage {
	/// The program has not been started, and there is no new file.
	RECORD_NOT_BEGUN,
	/// The error is that the program could not be started.
	RECORD_START_FAILED,
	/// There is a file. If there is an error too, it is cut short.
	RECORD_MADE,
};

struct record_outcome {
	enum record_stage stage;
	/// The program's, as the shell gives it; 0 if attached.
	int exit_status;
};

/// Returns when the program has ended. If attached, also at the end of the duration, and on a
/// signal to stop. Sets *out whether or not it succeeds.
MUST_CHECK struct error *record_run(const struct record_options *options,
				    struct record_outcome *out);
