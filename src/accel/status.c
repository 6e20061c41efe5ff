#include "accel/status.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>

#include "accel/live.h"
#include "base/clock.h"
#include "base/file.h"

static const char *const STATE_NAMES[] = {"Running", "Finished", "Failed"};
static const char *const PHASE_NAMES[] = {NULL,		"instrumenting", "collecting",
					  "optimising", "patching",	 "measuring"};
static const char *const CODE_NAMES[] = {"original", "instrumented", "optimised"};
static const char *const OUTCOME_NAMES[] = {NULL, "applied", "rolled-back", "stopped"};

const char *job_state_name(enum job_state state)
{
	return STATE_NAMES[state];
}

const char *job_phase_name(enum job_phase phase)
{
	return PHASE_NAMES[phase];
}

const char *job_code_name(enum job_code code)
{
	return CODE_NAMES[code];
}

struct job_status job_status_make(pid_t pid, const char *program)
{
	return (struct job_status){
		.pid = pid,
		.program = string_copy(program),
		.is_alive = true,
		.started_ms = (int64_t)(clock_read_ns(CLOCK_REALTIME) / NS_PER_MS),
		.matched_share = NAN,
		.gain = NO_ESTIMATE,
		.cpu_gain = NO_ESTIMATE,
	};
}

void job_status_release(struct job_status *status)
{
	char *texts[] = {status->program,   status->origin_path, status->origin_build_id,
			 status->cause,	    status->remedy,	 status->progress,
			 status->gain_note, status->left_cause};
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		free(texts[i]);
	VEC_FOREACH(note, &status->skipped) {
		free(note->function);
		free(note->reason);
	}
	vec_release(&status->skipped);
	*status = (struct job_status){0};
}

void job_status_set_text(char **member, const char *text)
{
	char *copy = text ? string_copy(text) : NULL;
	free(*member);
	*member = copy;
}

void job_status_fail(struct job_status *status, const struct error *err)
{
	status->state = JOB_FAILED;
	status->outcome = OUTCOME_NONE;
	job_status_set_text(&status->cause, err->message);
	job_status_set_text(&status->remedy, err->hint ?: error_shortage_remedy(err));
}

static void put_gain(struct json_writer *json, const char *key, struct estimate gain)
{
	if (isnan(gain.value))
		json_put_null(json, key);
	else
		json_put_estimate(json, key, gain);
}

void job_status_put(const struct job_status *status, struct json_writer *json)
{
	json_put_integer(json, "pid", status->pid);
	json_put_string(json, "program", status->program);
	json_put_string(json, "origin", status->origin_path);
	json_put_string(json, "build_id", status->origin_build_id);
	json_put_bool(json, "alive", status->is_alive);
	json_put_integer(json, "started_ms", status->started_ms);
	json_put_string(json, "state", STATE_NAMES[status->state]);
	json_put_string(json, "phase", PHASE_NAMES[status->phase]);
	json_put_string(json, "outcome", OUTCOME_NAMES[status->outcome]);
	json_put_string(json, "code", CODE_NAMES[status->code]);
	json_put_string(json, "cause", status->cause);
	json_put_string(json, "remedy", status->remedy);
	json_put_integer(json, "processes", (int64_t)status->process_count);
	json_put_integer(json, "processes_left", (int64_t)status->left_process_count);
	json_put_string(json, "left_cause", status->left_cause);
	json_put_integer(json, "functions_profiled", (int64_t)status->profiled_count);
	json_put_number(json, "matched_share", status->matched_share);
	json_put_integer(json, "functions_replaced", (int64_t)status->replaced_count);
	json_put_number(json, "pause_ms", (double)status->pause_ns / NS_PER_MS);
	json_put_string(json, "progress", status->progress);
	put_gain(json, "gain_factor", status->gain);
	put_gain(json, "cpu_gain_factor", status->cpu_gain);
	json_put_string(json, "gain_note", status->gain_note);
	json_begin_array(json, "skipped");
	VEC_FOREACH(note, &status->skipped) {
		json_begin_object(json, NULL);
		json_put_string(json, "function", note->function);
		json_put_string(json, "reason", note->reason);
		json_end_object(json);
	}
	json_end_array(json);
}

static char *get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? string_copy(text) : NULL;
}

static double get_number(const json_t *object, const char *key, double otherwise)
{
	const json_t *value = json_object_get(object, key);
	return json_is_number(value) ? json_number_value(value) : otherwise;
}

static double get_bounded(const json_t *object, const char *key, double most)
{
	return fmin(fmax(get_number(object, key, 0), 0), most);
}

static struct estimate get_gain(const json_t *object, const char *key)
{
	const json_t *gain = json_object_get(object, key);
	return (struct estimate){get_number(gain, "value", NAN), get_number(gain, "low", -INFINITY),
				 get_number(gain, "high", INFINITY)};
}

/// The index of the key's value among the names, or -1.
static int get_choice(const json_t *object, const char *key, const char *const *names, size_t count)
{
	const char *text = json_string_value(json_object_get(object, key));
	for (size_t i = 0; i < count; i++)
		if (text && names[i] ? strcmp(text, names[i]) == 0 : text == names[i])
			return (int)i;
	return -1;
}

#define GET_CHOICE(object, key, names) get_choice(object, key, names, ARRAY_LENGTH(names))

static void get_skipped(const json_t *array, struct job_status *status)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *note = json_array_get(array, i);
		VEC_PUSH(&status->skipped,
			 (struct skipped_note){get_text(note, "function") ?: string_copy(""),
					       get_text(note, "reason") ?: string_copy("")});
	}
}

struct error *job_status_parse(const void *bytes, size_t size, struct job_status *out)
{
	json_error_t problem;
	json_auto_t *document = json_loadb(size ? bytes : "", size, 0, &problem);
	if (!document)
		return error_new("%s", problem.text);
	int state = GET_CHOICE(document, "state", STATE_NAMES);
	int phase = GET_CHOICE(document, "phase", PHASE_NAMES);
	int code = GET_CHOICE(document, "code", CODE_NAMES);
	int outcome = GET_CHOICE(document, "outcome", OUTCOME_NAMES);
	if (state < 0 || phase < 0 || code < 0 || outcome < 0 ||
	    !json_is_string(json_object_get(document, "program")))
		return error_new("it holds no status that this version knows");
	*out = (struct job_status){
		.pid = (pid_t)get_bounded(document, "pid", INT_MAX),
		.program = get_text(document, "program"),
		.origin_path = get_text(document, "origin"),
		.origin_build_id = get_text(document, "build_id"),
		.is_alive = json_is_true(json_object_get(document, "alive")),
		.started_ms = (int64_t)get_bounded(document, "started_ms", 1e15),
		.state = state,
		.phase = phase,
		.code = code,
		.outcome = outcome,
		.cause = get_text(document, "cause"),
		.remedy = get_text(document, "remedy"),
		.process_count = (size_t)get_bounded(document, "processes", INT_MAX),
		.left_process_count = (size_t)get_bounded(document, "processes_left", INT_MAX),
		.left_cause = get_text(document, "left_cause"),
		.replaced_count = (size_t)get_bounded(document, "functions_replaced", INT_MAX),
		.pause_ns =
			(uint64_t)llround(get_bounded(document, "pause_ms", INT_MAX) * NS_PER_MS),
		.profiled_count = (size_t)get_bounded(document, "functions_profiled", INT_MAX),
		.matched_share = get_number(document, "matched_share", NAN),
		.progress = get_text(document, "progress"),
		.gain = get_gain(document, "gain_factor"),
		.cpu_gain = get_gain(document, "cpu_gain_factor"),
		.gain_note = get_text(document, "gain_note"),
	};
	get_skipped(json_object_get(document, "skipped"), out);
	return NULL;
}

struct error *job_status_save(const struct job_status *status, const struct accel_state *state)
{
	AUTO(memory_release) char *text = NULL;
	size_t size = 0;
	struct json_writer json = {.out = open_memstream(&text, &size)};
	if (!json.out)
		return error_errno("cannot write the status");
	json_begin_object(&json, NULL);
	job_status_put(status, &json);
	json_end_object(&json);
	fclose(json.out);
	AUTO(memory_release) char *path = accel_state_path(state, STATE_STATUS_FILE);
	return file_replace(path, text, size);
}

static struct error *read_status(const struct accel_state *state, struct job_status *out)
{
	AUTO(memory_release) char *path = accel_state_path(state, STATE_STATUS_FILE);
	AUTO(buffer_release) struct buffer text = {0};
	struct error *err = file_read(path, &text);
	if (err && err->system_code == ENOENT) {
		error_free(err);
		return NULL;
	}
	if (err)
		return err;
	err = job_status_parse(text.bytes, text.size, out);
	return err ? error_hint(error_wrap(err, "%s is damaged", path),
				"`hotseat accel stop %d` restores the process without it",
				state->pid)
		   : NULL;
}

static void note_dead_worker(struct job_status *status)
{
	AUTO(error_release)
	struct error *err = error_new("hotseat's worker was killed while %s",
				      PHASE_NAMES[status->phase] ?: "starting");
	if (status->is_alive)
		err = error_hint(err, "`hotseat accel stop %d` restores the original code",
				 status->pid);
	job_status_fail(status, err);
}

/// An exec keeps the id and the start time, but none of the new code.
static void note_exec(const struct accel_state *state, struct job_status *status)
{
	AUTO(live_program_release) struct live_program *program = NULL;
	error_free(live_open(state->pid, state->folder, &program));
	if (!program || live_is_redirected(program))
		return;
	status->code = CODE_ORIGINAL;
	status->replaced_count = 0;
}

struct error *job_status_load(struct accel_state *state, struct job_status *out)
{
	// A worker that ends between the two looks must not be taken for one that died, nor one
	// that starts between them.
	bool had_worker = accel_state_is_locked(state, ACCEL_LOCK_WORKER, NULL);
	struct error *err = read_status(state, out);
	if (err || !out->program)
		return err;
	out->is_alive = accel_state_is_alive(state);
	if (out->state == JOB_RUNNING && !had_worker &&
	    !accel_state_is_locked(state, ACCEL_LOCK_WORKER, NULL))
		note_dead_worker(out);
	if (out->is_alive && out->state != JOB_RUNNING && out->code == CODE_OPTIMISED)
		note_exec(state, out);
	return NULL;
}
