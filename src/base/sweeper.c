#include "base/sweeper.h"

#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/signal_hold.h"

#define SWEEPER_NAME "hotseat-sweeper"
/// The kernel sends this whenever the thread that is the sweeper's parent ends.
#define PARENT_SIGNAL SIGUSR1
#define SWEEP_SIGNAL SIGUSR2

enum {
	MAX_WATCHES = 16,
	OPEN_FOLDER_LIMIT = 16,
	/// A program that we started may still be creating files.
	REMOVAL_TRIES = 8,
};

struct output {
	char *path;
	struct stat before;
};

struct watch {
	/// NULL if the place is free.
	char *path;
	/// 0 if there is none.
	_Atomic pid_t sweeper;
	/// If there are any, `path` only names the watch.
	VEC(struct output) outputs;
	/// To be removed after `path` if it is empty then, or NULL.
	char *parent;
};

/// Global for the signal handler. The lock guards the paths, which that does not read.
static struct watch watches[MAX_WATCHES];
static pthread_mutex_t paths_lock = PTHREAD_MUTEX_INITIALIZER;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info;
	(void)type;
	(void)walk;
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	struct stat info;
	for (int i = 0; i < REMOVAL_TRIES && lstat(path, &info) == 0; i++)
		nftw(path, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS);
}

static void remove_if_changed(const struct output *output)
{
	struct stat now;
	if (lstat(output->path, &now) == 0 && S_ISREG(now.st_mode) &&
	    !file_is_unchanged(&output->before, &now))
		unlink(output->path);
}

static void sweep(const struct watch *watch)
{
	if (watch->outputs.count == 0)
		remove_tree(watch->path);
	VEC_FOREACH(output, &watch->outputs)
		remove_if_changed(output);
	if (watch->parent)
		rmdir(watch->parent);
}

/// All signals are blocked.
static _Noreturn void serve(const struct watch *watch, pid_t parent)
{
	prctl(PR_SET_NAME, SWEEPER_NAME);
	prctl(PR_SET_PDEATHSIG, PARENT_SIGNAL);
	// Locks and the ends of pipes must not outlast their owner.
	fd_close_range(0, UINT_MAX);
	sigset_t awaited;
	sigemptyset(&awaited);
	sigaddset(&awaited, PARENT_SIGNAL);
	sigaddset(&awaited, SWEEP_SIGNAL);
	// A batch system may signal every process of a job, so the sender matters.
	siginfo_t signal;
	while (getppid() == parent)
		if (sigwaitinfo(&awaited, &signal) == SWEEP_SIGNAL && signal.si_pid == parent)
			break;
	sweep(watch);
	_exit(0);
}

/// Safe in a signal handler.
static void end_sweeper(struct watch *watch, int signal)
{
	pid_t sweeper = atomic_exchange(&watch->sweeper, 0);
	// The id is the sweeper's only until it is reaped, and means nothing to our other children.
	if (!sweeper || waitpid(sweeper, NULL, WNOHANG) != 0)
		return;
	kill(sweeper, signal);
	kill(sweeper, SIGCONT);
	process_wait(sweeper);
}

static void sweep_and_end(int number)
{
	for (size_t i = 0; i < MAX_WATCHES; i++)
		end_sweeper(&watches[i], SWEEP_SIGNAL);
	raise(number);
	// The first process of a container is immune to that.
	_exit(process_shell_status(number));
}

static void catch_ending_signals(void)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
	const struct sigaction action = {.sa_handler = sweep_and_end,
					 .sa_flags = SA_RESETHAND | SA_NODEFER};
	struct sigaction old;
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

/// With NULL, finds a free place. The caller holds the lock.
static struct watch *find_watch(const char *path)
{
	for (struct watch *watch = watches; watch < watches + MAX_WATCHES; watch++)
		if (path && watch->path ? strcmp(watch->path, path) == 0 : path == watch->path)
			return watch;
	return NULL;
}

static void start_sweeper(struct watch *watch)
{
	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	pid_t parent = getpid();
	pid_t sweeper = fork();
	if (sweeper == 0)
		serve(watch, parent);
	if (sweeper < 0)
		return;
	// Out of reach of a SIGKILL for our process group.
	setpgid(sweeper, sweeper);
	watch->sweeper = sweeper;
	catch_ending_signals();
}

static void add_outputs(struct watch *watch, const string_list *paths)
{
	VEC_FOREACH(path, paths) {
		struct output output = {.path = string_copy(*path)};
		if (lstat(*path, &output.before) != 0)
			output.before = (struct stat){0};
		VEC_PUSH(&watch->outputs, output);
	}
}

/// `parent` and `outputs` may be NULL.
static void start_watch(const char *path, const char *parent, const string_list *outputs)
{
	pthread_mutex_lock(&paths_lock);
	struct watch *watch = find_watch(NULL);
	if (watch) {
		watch->path = string_copy(path);
		watch->parent = parent ? string_copy(parent) : NULL;
		if (outputs)
			add_outputs(watch, outputs);
		start_sweeper(watch);
	}
	pthread_mutex_unlock(&paths_lock);
}

void sweeper_watch(const char *path)
{
	start_watch(path, NULL, NULL);
}

void sweeper_watch_with_parent(const char *path, const char *parent)
{
	start_watch(path, parent, NULL);
}

void sweeper_watch_outputs(const string_list *paths)
{
	if (paths->count > 0)
		start_watch(paths->items[0], NULL, paths);
}

/// Ends the watch of that name, if there is one.
static void end_watch(const char *path, bool sweeps)
{
	pthread_mutex_lock(&paths_lock);
	struct watch *watch = find_watch(path);
	if (watch) {
		if (sweeps)
			sweep(watch);
		end_sweeper(watch, SIGKILL);
		VEC_FOREACH(output, &watch->outputs)
			free(output->path);
		vec_release(&watch->outputs);
		free(TAKE(watch->parent));
		free(TAKE(watch->path));
	}
	pthread_mutex_unlock(&paths_lock);
}

void sweeper_spare(const char *path)
{
	end_watch(path, false);
}

void sweeper_remove(const char *path)
{
	remove_tree(path);
	sweeper_spare(path);
}

void sweeper_end_outputs(const string_list *paths, bool removes)
{
	if (paths->count > 0)
		end_watch(paths->items[0], removes);
}
