#include "accel/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accel/rewriting/instrumented_binary.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "target/proc.h"

#define SESSION_NICENESS "10"
#define POLL_NS (10 * NS_PER_MS)
/// How long a worker may take to go, after which it is killed. The journal makes that safe.
#define STOP_PATIENCE_NS (20 * NS_PER_S)

enum {
	/// The worker's only descriptor beside the standard ones.
	REPLY_FD = 3
};

static volatile sig_atomic_t is_cancelled;

static void note_cancellation(int number)
{
	(void)number;
	is_cancelled = true;
}

static void reset_signals(void)
{
	struct sigaction cancel = {.sa_handler = note_cancellation, .sa_flags = SA_RESTART};
	sigaction(SIGTERM, &cancel, NULL);
	sigaction(SIGINT, &cancel, NULL);
	sigaction(SIGHUP, &cancel, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void detach(int reply_fd)
{
	reset_signals();
	setsid();
	prctl(PR_SET_NAME, "hotseat-accel");
	umask(S_IWGRP | S_IWOTH);
	if (reply_fd != REPLY_FD)
		dup3(reply_fd, REPLY_FD, O_CLOEXEC);
	int nothing = open("/dev/null", O_RDWR);
	for (int fd = 0; fd < REPLY_FD; fd++)
		if (nothing < 0 || dup2(nothing, fd) < 0)
			close(fd);
	fd_close_range(REPLY_FD + 1, UINT_MAX);
}

/// The kernel may share the CPUs among sessions first, and BOLT's own niceness then counts only
/// within ours.
static bool lower_session_priority(void)
{
	AUTO(fd_close) int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
	return group >= 0 && fd_write_all(group, SESSION_NICENESS, strlen(SESSION_NICENESS));
}

static bool is_running(struct accel_state *state)
{
	AUTO(job_status_release) struct job_status status = {0};
	error_free(job_status_load(state, &status));
	return status.program && status.state == JOB_RUNNING;
}

/// A worker that has written its last status, or a `stop`, is about to let go.
static struct error *take_locks(struct accel_state *state)
{
	uint64_t deadline_ns = clock_now_ns() + STOP_PATIENCE_NS;
	struct error *err;
	while ((err = accel_state_lock(state, ACCEL_LOCK_PROCESS)) && err->system_code == EAGAIN &&
	       !is_running(state) && clock_now_ns() < deadline_ns) {
		error_free(err);
		clock_sleep_ns(POLL_NS);
	}
	return err ?: accel_state_lock(state, ACCEL_LOCK_WORKER);
}

/// The reply is a message and a hint, which are both empty if all is well. If nobody is left to
/// hear it, the job is as good as ever.
static bool send_reply(const struct error *err)
{
	AUTO(fd_close) int fd = REPLY_FD;
	AUTO(buffer_release) struct buffer reply = {0};
	buffer_string(&reply, err ? err->message : "");
	const char *hint = err ? err->hint ?: error_shortage_remedy(err) : NULL;
	buffer_string(&reply, hint ?: "");
	return fd_write_all(fd, reply.bytes, reply.size);
}

static void work(struct accel_state *state, const struct accel_job_options *options)
{
	AUTO(accel_job_release) struct accel_job *job = NULL;
	AUTO(error_release)
	struct error *err =
		take_locks(state) ?: accel_job_prepare(state, options, &is_cancelled, &job);
	send_reply(err);
	if (err)
		return;
	lower_session_priority();
	accel_state_prune();
	accel_job_run(job);
}

static struct error *read_reply(int fd)
{
	AUTO(buffer_release) struct buffer reply = {0};
	if (!fd_read_all(fd, &reply))
		return error_errno("cannot hear from hotseat's worker");
	struct cursor in = {.bytes = reply.bytes, .size = reply.size};
	const char *message;
	const char *hint;
	if (!cursor_string(&in, &message) || !cursor_string(&in, &hint))
		return error_new("hotseat's worker died before it touched the process");
	if (!*message)
		return NULL;
	struct error *err = error_new("%s", message);
	return *hint ? error_hint(err, "%s", hint) : err;
}

struct error *worker_start(const struct accel_state *state, const struct accel_job_options *options)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno("cannot start a worker");
	AUTO(fd_close) int reader = ends[0];
	AUTO(fd_close) int writer = ends[1];
	pid_t child = fork();
	if (child < 0)
		return error_errno("cannot start a worker");
	if (child == 0) {
		detach(writer);
		struct accel_state own = *state;
		own.lock_fd = 0;
		work(&own, options);
		_exit(0);
	}
	fd_close(&writer);
	return read_reply(reader);
}

/// The worker leads its group, which has BOLT in it too.
static bool signal_worker(struct accel_state *state, int number)
{
	pid_t worker = 0;
	if (!accel_state_is_locked(state, ACCEL_LOCK_WORKER, &worker))
		return false;
	if (worker > 1) {
		kill(-worker, number);
		kill(-worker, SIGCONT);
	}
	return true;
}

void worker_cancel(struct accel_state *state)
{
	signal_worker(state, SIGTERM);
}

/// The request is repeated, as BOLT may have started just after the last one.
static struct error *take_over(struct accel_state *state, bool *out_had_worker)
{
	uint64_t began_ns = clock_now_ns();
	for (;; clock_sleep_ns(POLL_NS)) {
		uint64_t waited_ns = clock_now_ns() - began_ns;
		struct error *err = accel_state_lock(state, ACCEL_LOCK_PROCESS);
		if (!err || err->system_code != EAGAIN)
			return err;
		if (waited_ns > 2 * STOP_PATIENCE_NS)
			return error_hint(err, "another `hotseat accel stop` may be suspended");
		error_free(err);
		*out_had_worker |=
			signal_worker(state, waited_ns < STOP_PATIENCE_NS ? SIGTERM : SIGKILL);
	}
}

static struct error *record_stop(struct accel_state *state, const struct live_report *report)
{
	AUTO(job_status_release) struct job_status status = {0};
	AUTO(error_release) struct error *damage = job_status_load(state, &status);
	if (!status.program) {
		AUTO(memory_release) char *path = accel_state_path(state, STATE_STATUS_FILE);
		unlink(path);
		return NULL;
	}
	AUTO(memory_release) char *running = proc_executable_link(state->pid);
	status.state = JOB_FINISHED;
	status.phase = PHASE_NONE;
	status.outcome = OUTCOME_STOPPED;
	status.code = instrumented_binary_is(running) ? CODE_INSTRUMENTED : CODE_ORIGINAL;
	status.replaced_count = 0;
	status.pause_ns = MAX(status.pause_ns, report->longest_pause_ns);
	job_status_set_text(&status.cause, NULL);
	job_status_set_text(&status.remedy, NULL);
	return job_status_save(&status, state);
}

struct error *worker_stop(struct accel_state *state, struct live_report *out_report,
			  bool *out_was_changed)
{
	*out_was_changed = false;
	AUTO(live_program_release) struct live_program *program = NULL;
	struct error *err =
		take_over(state, out_was_changed) ?: live_open(state->pid, state->folder, &program);
	if (err)
		return err;
	*out_was_changed |= live_is_redirected(program);
	return live_restore(program, out_report) ?: record_stop(state, out_report);
}
