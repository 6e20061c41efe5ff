// The counting engine. It is executed in place of the program, loads that into its own process, and
// runs it through the translator from the first instruction.
#include "dispatch.h"
#include "engine.h"
#include "identity.h"
#include "initial_stack.h"
#include "kernel.h"
#include "memory_limits.h"
#include "notices.h"
#include "paths.h"
#include "signal_state.h"
#include "translator.h"

#include <asm/prctl.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SHELL_PATH "/bin/sh"

/// The lock needs a thread before the translator can make one.
static void adopt_provisional_thread(void)
{
	static struct thread provisional = {.self = &provisional};
	KERNEL_CALL(SYS_arch_prctl, ARCH_SET_GS, &provisional);
}

/// Returns the errno of the failure.
static int run_natively(const struct launch *launch, const char *reason)
{
	struct count_notice *notice = notice_native_program(launch->path, reason);
	address_limit_expose(true);
	execve(launch->path, (char *const *)launch->arguments, (char *const *)launch->environment);
	int error = errno;
	notice_withdraw(notice);
	address_limit_expose(false);
	return error;
}

/// Has the shell run the file, as execvp() does with one that is in no format of the kernel's.
static void hand_to_shell(struct launch *launch)
{
	size_t count = 0;
	while (launch->arguments[count])
		count++;
	const char **arguments = engine_map((count + 3) * sizeof(*arguments));
	memcpy(&arguments[1], launch->arguments, count * sizeof(*arguments));
	arguments[0] = SHELL_PATH;
	arguments[1] = launch->path;
	launch->arguments = arguments;
	launch->path = SHELL_PATH;
	launch->fd = -1;
}

/// Returns only if the engine can run the program.
static void open_or_run_natively(struct launch *launch, struct program *program)
{
	for (bool is_shell = false;; is_shell = true) {
		const char *obstacle = program_open(launch->path, launch->fd, program);
		if (!obstacle)
			return;
		int error = run_natively(launch, obstacle);
		if (error != ENOEXEC || is_shell || !program_is_text(launch->path))
			notice_cannot_run(launch->path, error);
		hand_to_shell(launch);
	}
}

static bool wants_native_cpu(void)
{
	return getenv(COUNT_NATIVE_CPU_VARIABLE) != NULL;
}

/// Loads the program, and gives the thread its first `pc` and stack pointer.
static void load(const struct launch *launch, struct program *program, struct thread *thread)
{
	struct loaded_program loaded;
	engine_lock();
	long result = loader_load(program, wants_native_cpu(), &loaded);
	if (result == 0)
		result = initial_stack_build(launch, program, &loaded);
	engine_unlock();
	if (result < 0)
		notice_cannot_run(launch->path, (int)-result);
	thread->pc = loaded.start;
	thread->registers[GUEST_RSP] = result;
	path_set_executable(path_of_descriptor(program->executable.fd));
	program_close(program);
}

int main(int argument_count, char **arguments, char **environment)
{
	(void)argument_count;
	struct launch launch;
	static struct program program;
	if (!launch_read(arguments, environment, &launch)) {
		static const char usage[] = "This program is a part of 'hotseat count'.\n";
		KERNEL_CALL(SYS_write, STDERR_FILENO, usage, strlen(usage));
		return COUNT_EXIT_REFUSED;
	}
	address_limit_init(launch.address_limit);
	if (!notices_open(engine_folder()))
		notice_cannot_run(launch.path, run_natively(&launch, "hotseat has ended"));
	if (!cpu_init())
		engine_refuse("counting needs a processor with XSAVE");
	open_or_run_natively(&launch, &program);

	uint64_t blocked = kernel_block_signals();
	// The heap stays in one piece, next to the engine's executable.
	mallopt(M_MMAP_MAX, 0);
	adopt_provisional_thread();
	prctl(PR_SET_NAME, basename(launch.path));
	identity_init(wants_native_cpu());
	translator_init(launch.path, (char *const *)launch.arguments);

	struct thread *thread = task_new_thread();
	task_adopt(thread);
	thread->task->blocked = blocked;
	signal_actions_init(thread->task);
	load(&launch, &program, thread);
	dispatch_run(thread);
}
