#include "exec.h"

#include "engine.h"
#include "guest_memory.h"
#include "kernel.h"
#include "launch.h"
#include "life_cycle.h"
#include "memory_limits.h"
#include "notices.h"
#include "paths.h"
#include "program.h"
#include "signal_state.h"
#include "switch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum exec_argument {
	EXEC_FOLDER,
	EXEC_PATH,
	EXEC_ARGUMENTS,
	EXEC_ENVIRONMENT,
	EXEC_FLAGS
};

struct exec_target {
	/// What the program will find in AT_EXECFN.
	char name[PATH_MAX];
	/// What to open.
	const char *path;
	/// The path leads through a descriptor that the exec closes.
	bool vanishes;
};

static bool closes_on_exec(int fd)
{
	long flags = KERNEL_CALL(SYS_fcntl, fd, F_GETFD);
	return flags > 0 && (flags & FD_CLOEXEC);
}

/// Returns false if the call is one that the kernel will refuse, or that executes nothing.
static bool find_target(const uint64_t *arguments, struct exec_target *target)
{
	int folder = (int)arguments[EXEC_FOLDER], flags = (int)arguments[EXEC_FLAGS];
	char given[PATH_MAX];
	if ((flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) ||
	    guest_read_string(given, arguments[EXEC_PATH], sizeof(given)) < 0)
		return false;
	struct stat status = {0};
	if (KERNEL_CALL(SYS_newfstatat, folder, given, &status, flags) < 0 ||
	    !S_ISREG(status.st_mode))
		return false;

	bool is_relative = folder != AT_FDCWD && given[0] != '/';
	int length = is_relative ? snprintf(target->name, sizeof(target->name), "/dev/fd/%d%s%s",
					    folder, given[0] ? "/" : "", given)
				 : snprintf(target->name, sizeof(target->name), "%s", given);
	const char *executable = path_behind_own_link(folder, arguments[EXEC_PATH]);
	target->path = executable ? executable : target->name;
	target->vanishes = is_relative ? closes_on_exec(folder)
				       : strstr(given, "/proc/") == given ||
						 strstr(given, "/dev/fd/") == given;
	return length < (int)sizeof(target->name);
}

static long call_kernel(struct thread *thread, long number, const uint64_t *arguments)
{
	if (!signal_state_expose(thread->task))
		return SYSCALL_POSTPONED;
	life_cycle_finish(thread, COUNT_ENDING_EXEC);
	long result = switch_syscall(number, arguments);
	life_cycle_finish(thread, COUNT_ENDING_NONE);
	signal_state_conceal(thread->task);
	return result;
}

static long exec_natively(struct thread *thread, const uint64_t *arguments,
			  const struct exec_target *target, const char *reason)
{
	uint64_t redirected[6];
	memcpy(redirected, arguments, sizeof(redirected));
	if (target->path != target->name)
		redirected[EXEC_PATH] = (uint64_t)target->path;
	struct count_notice *notice = notice_native_program(target->path, reason);
	address_limit_expose(true);
	long result = call_kernel(thread, SYS_execveat, redirected);
	address_limit_expose(false);
	notice_withdraw(notice);
	return result;
}

static long exec_engine(struct thread *thread, const uint64_t *arguments, const char *name, int fd)
{
	struct task *task = thread->task;
	engine_lock();
	long result =
		launch_environment(name, fd, arguments[EXEC_ENVIRONMENT], &task->exec_environment);
	engine_unlock();
	if (result < 0)
		return result;
	const uint64_t for_engine[6] = {(uint64_t)launch_engine_path(), arguments[EXEC_ARGUMENTS],
					(uint64_t)task->exec_environment};
	result = call_kernel(thread, SYS_execve, for_engine);
	engine_lock();
	free(task->exec_environment);
	task->exec_environment = NULL;
	engine_unlock();
	return result;
}

static const char *obstacle_in_process(const struct task *task)
{
	if (task->traced)
		return "a debugger is tracing it";
	if (KERNEL_CALL(SYS_access, launch_engine_path(), X_OK) < 0 ||
	    KERNEL_CALL(SYS_access, engine_folder(), W_OK | X_OK) < 0 || geteuid() != getuid())
		return "hotseat's files are out of its reach, as after a change of user or root";
	return NULL;
}

long syscall_exec(struct thread *thread, const uint64_t *arguments)
{
	struct exec_target target;
	if (!find_target(arguments, &target))
		return call_kernel(thread, SYS_execveat, arguments);
	struct program program;
	const char *obstacle = obstacle_in_process(thread->task);
	if (!obstacle)
		obstacle = program_open(target.path, -1, &program);
	if (obstacle)
		return exec_natively(thread, arguments, &target, obstacle);
	program_close(&program);
	if (!target.vanishes)
		return exec_engine(thread, arguments, target.name, -1);
	// An interpreter could not open such a script, and the kernel says so.
	if (program.script_count > 0 && (int)arguments[EXEC_FOLDER] != AT_FDCWD)
		return -ENOENT;

	long fd = KERNEL_CALL(SYS_open, target.path, O_RDONLY);
	if (fd < 0)
		return fd;
	long result = exec_engine(thread, arguments, target.name, (int)fd);
	KERNEL_CALL(SYS_close, fd);
	return result;
}
