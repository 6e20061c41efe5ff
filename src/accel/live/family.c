#include "accel/live/family.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/live_code.h"
#include "target/proc.h"
#include "target/process_traits.h"

/// Giving up and trying again is cheaper for the process than waiting for one slow thread. On a
/// crowded machine only waiting helps, so the patience then doubles.
#define FIRST_PATIENCE_NS (10 * NS_PER_MS)
#define LONGEST_PATIENCE_NS (2 * NS_PER_S)
enum {
	IMPATIENT_ATTEMPTS = 3,
	MOST_LATE_ATTEMPTS = 16,
	/// A sampler may have a thread for a moment.
	MOST_DENIED_ATTEMPTS = 20,
	LONGEST_REST_MS = 50,
};

struct error *member_ended(pid_t pid)
{
	struct error *err = error_new("process %d has ended, or has become another program", pid);
	err->system_code = ESRCH;
	return err;
}

static struct error *no_access(pid_t pid)
{
	if (errno != EACCES && errno != EPERM)
		return member_ended(pid);
	struct error *err = error_errno("cannot read process %d", pid);
	return error_hint(err, "`hotseat accel check %d` says what is missing", pid);
}

struct error *family_open(pid_t pid, struct family *out, struct elf_file **out_executable)
{
	struct family family = {.pid = pid, .start_ticks = proc_stat_number(pid, STAT_START_TICKS)};
	pid_t tid = proc_living_thread(pid);
	AUTO(memory_release) char *path = proc_executable_link(tid);
	AUTO(fd_close) int memory = live_code_open(pid);
	struct stat info;
	if (memory < 0 || stat(path, &info) != 0)
		return no_access(pid);
	AUTO(elf_file_release) struct elf_file *executable = NULL;
	struct error *err = elf_file_open(path, &executable);
	if (err)
		return err;

	family.executable_device = info.st_dev;
	family.executable_inode = info.st_ino;
	family.load_bias =
		proc_auxiliary_value(tid, AT_ENTRY) - elf_file_header(executable)->e_entry;
	family.secret_runtime_addr = proc_auxiliary_value(tid, AT_RANDOM);
	// This fails if there has been an exec since the memory was opened.
	if (!live_code_read(memory, family.secret_runtime_addr, family.secret, FAMILY_SECRET_BYTES))
		return member_ended(pid);
	*out = family;
	*out_executable = TAKE(executable);
	return NULL;
}

bool member_is_alive(const struct family *family, const struct member *member)
{
	uint8_t secret[FAMILY_SECRET_BYTES];
	return live_code_read(member->memory, family->secret_runtime_addr, secret,
			      sizeof(secret)) &&
	       memcmp(secret, family->secret, sizeof(secret)) == 0;
}

struct error *member_open(const struct family *family, pid_t pid, struct pauser *pauser,
			  struct member *out)
{
	*out = (struct member){.pid = pid,
			       .tid = proc_living_thread(pid),
			       .memory = live_code_open(pid),
			       .pauser = pauser};
	if (out->memory < 0)
		return no_access(pid);
	bool is_reused = pid == family->pid &&
			 proc_stat_number(pid, STAT_START_TICKS) != family->start_ticks;
	return !is_reused && member_is_alive(family, out) ? NULL : member_ended(pid);
}

void member_release(struct member *member)
{
	fd_close(&member->memory);
}

bool member_has_mark(const struct member *member, struct image_mark mark)
{
	uint64_t value;
	return mark.runtime_addr &&
	       live_code_read(member->memory, mark.runtime_addr, &value, sizeof(value)) &&
	       value == mark.value;
}

static pid_t parent_of(pid_t pid)
{
	struct task_status status;
	return proc_task_status(pid, pid, &status) ? status.parent : 0;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
	while (pid > 1 && pid != ancestor)
		pid = parent_of(pid);
	return pid == ancestor;
}

static bool runs_executable(const struct family *family, pid_t pid)
{
	AUTO(memory_release) char *path = proc_executable_link(pid);
	struct stat info;
	if (stat(path, &info) != 0) {
		if (errno != ENOENT)
			return false;
		free(path);
		path = proc_executable_link(pid);
		if (stat(path, &info) != 0)
			return false;
	}
	return info.st_dev == family->executable_device && info.st_ino == family->executable_inode;
}

static bool is_worker(const struct family *family, pid_t pid, struct image_mark mark)
{
	if (pid == family->pid || !runs_executable(family, pid))
		return false;
	AUTO(member_release) struct member member;
	AUTO(error_release) struct error *err = member_open(family, pid, NULL, &member);
	return !err && (descends_from(pid, family->pid) || member_has_mark(&member, mark)) &&
	       !proc_shares_memory(pid, parent_of(pid)) && member_is_alive(family, &member);
}

void family_list(const struct family *family, struct image_mark mark, pid_list *out)
{
	AUTO(vec_release) pid_list all = {0};
	proc_list_processes(&all);
	VEC_PUSH(out, family->pid);
	VEC_FOREACH(pid, &all)
		if (is_worker(family, *pid, mark))
			VEC_PUSH(out, *pid);
}

void member_rest(unsigned attempt)
{
	clock_sleep_ns(MIN(1 + 2 * attempt, LONGEST_REST_MS) * NS_PER_MS);
}

static struct error *denial(const struct member *member)
{
	struct error *err = thread_stop_check(member->tid);
	if (!err)
		err = error_hint(error_new("one of them cannot be traced"),
				 "end the debugger or tracer that has it");
	return error_wrap(err, "cannot stop the threads of process %d", member->pid);
}

struct error *member_pause(const struct member *member,
			   void (*run)(void *context, struct process_pause *pause), void *context)
{
	struct pause_request request = {member->pid, FIRST_PATIENCE_NS, run, context};
	for (unsigned late = 0, denied = 0;; member_rest(late + denied)) {
		switch (pause_foreign_tracer(member->tid) ? PAUSE_DENIED
							  : pauser_run(member->pauser, &request)) {
		case PAUSE_DONE:
			return NULL;
		case PAUSE_PROCESS_ENDED:
			return member_ended(member->pid);
		case PAUSE_DENIED:
			if (++denied == MOST_DENIED_ATTEMPTS)
				return denial(member);
			break;
		case PAUSE_LATE:
			if (++late == MOST_LATE_ATTEMPTS)
				return error_hint(
					error_new("a thread of process %d does not stop",
						  member->pid),
					"it may be waiting for a disk or a file server; try again later");
			if (late >= IMPATIENT_ATTEMPTS)
				request.patience_ns =
					MIN(2 * request.patience_ns, LONGEST_PATIENCE_NS);
			break;
		}
	}
}
