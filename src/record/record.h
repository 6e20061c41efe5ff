/// Samples a program into a profile.
#pragma once

#include "record/scribe.h"
#include "sample/sampler.h"

/// A run that has been sampled and named, and whose file is still open.
struct record_ending {
	struct profile *profile;
	struct profile_writer *writer;
	struct scribe *scribe;
	const struct sampler *sampler;
	struct supervisor *supervisor;
	/// NULL unless hotseat saw its own child end.
	const struct program_end *program_end;
	size_t processes_left;
};

/// For a command that makes more of a run than a recording.
struct record_extension {
	const char *kind;
	/// Adds metrics, after those of the sampler.
	void (*describe)(void *context, struct profile *profile);
	/// Called just before the program starts. What is given to `recording` is recorded.
	void (*begin)(void *context, struct sampler *sampler, struct sample_sink recording);
	/// Gets the sampler's samples, in the recording's place.
	void (*take)(void *context, const struct sample *sample);
	/// Called whenever the sampler has been awake. Returns when to call again at the latest.
	uint64_t (*serve)(void *context, uint64_t now_ns);
	/// Called when the run is over, before the last samples are taken.
	void (*end)(void *context);
	struct error *(*conclude)(void *context, const struct record_ending *ending);
	void *context;
	/// How often samples are named and written while the program runs.
	uint64_t flush_period_ns;
};

struct record_options {
	struct sampler_options sampler;
	/// The program to start, NULL-terminated; NULL if the sampler attaches.
	char *const *argv;
	/// Its standard input; 0 is our own.
	int stdin_fd;
	const char *output;
	/// How long to sample, or 0 for as long as the program runs.
	uint64_t duration_ns;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;
	/// NULL for a plain recording.
	const struct record_extension *extension;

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
