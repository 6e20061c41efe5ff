/// How far the acceleration of a process has come, and what it achieved. The file in the state
/// folder and the output of `status --json` are the same document.
#pragma once

#include "accel/state.h"
#include "base/estimate.h"

enum job_state {
	JOB_RUNNING,
	JOB_FINISHED,
	JOB_FAILED,
};

enum job_phase {
	PHASE_NONE,
	PHASE_INSTRUMENTING,
	PHASE_COLLECTING,
	PHASE_OPTIMISING,
	PHASE_PATCHING,
	PHASE_MEASURING,
};

/// What the process runs.
enum job_code {
	CODE_ORIGINAL,
	CODE_INSTRUMENTED,
	CODE_OPTIMISED,
};

/// How a job that did not fail has ended.
enum job_outcome {
	OUTCOME_NONE,
	OUTCOME_APPLIED,
	OUTCOME_ROLLED_BACK,
	OUTCOME_STOPPED,
};

struct skipped_note {
	char *function;
	char *reason;
};

/// Strings are owned, and all but `program` may be NULL.
struct job_status {
	pid_t pid;
	char *program;
	/// Of the executable that the profile belongs to.
	char *origin_path;
	char *origin_build_id;
	bool is_alive;
	/// Since 1970.
	int64_t started_ms;

	enum job_state state;
	enum job_phase phase;
	enum job_code code;
	enum job_outcome outcome;
	/// Why it failed, or why the optimised code was taken out again.
	char *cause;
	char *remedy;

	size_t process_count;
	/// Workers that could not be patched, and why the first of them could not.
	size_t left_process_count;
	char *left_cause;
	size_t replaced_count;
	VEC(struct skipped_note) skipped;
	/// The longest for which any process stood still.
	uint64_t pause_ns;

	/// The profile: functions that ran, and the share of its events that belong to the binary.
	size_t profiled_count;
	double matched_share;

	/// The point or function that was counted.
	char *progress;
	/// Ratios to the original code, above 1 where the new code is better: of visits in a
	/// second, and of visits in a second of CPU time.
	struct estimate gain;
	struct estimate cpu_gain;
	/// Why the gain is unmeasured, or what may bend it.
	char *gain_note;
};

/// Guard the result with job_status_release().
struct job_status job_status_make(pid_t pid, const char *program);
void job_status_release(struct job_status *status);
/// Copies the error's message and hint as cause and remedy.
void job_status_fail(struct job_status *status, const struct error *err);
/// Replaces one of its strings with a copy of `text`, which may be NULL.
void job_status_set_text(char **member, const char *text);

const char *job_state_name(enum job_state state);
/// NULL for none.
const char *job_phase_name(enum job_phase phase);
const char *job_code_name(enum job_code code);

/// Writes the members of an object that is open.
void job_status_put(const struct job_status *status, struct json_writer *json);
MUST_CHECK struct error *job_status_parse(const void *bytes, size_t size, struct job_status *out);

MUST_CHECK struct error *job_status_save(const struct job_status *status,
					 const struct accel_state *state);
/// Gives the status as it is now: a job whose worker has died has failed. If there never was a
/// job, out->program stays NULL.
MUST_CHECK struct error *job_status_load(struct accel_state *state, struct job_status *out);
