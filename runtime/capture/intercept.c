/// Preloaded into every process of a build. A process that turns out to be a compiler replaces
/// itself with `hotseat cc` before its main() runs, so it does not matter how it was found or
/// started, and wrappers such as mpicc have added their options by then. No function is interposed.
#include <errno.h>
#include <limits.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "wire/capture.h"

/// The C library has not started yet, so getenv() would find nothing.
static char *find_hotseat(char **environment)
{
	static const char prefix[] = CAPTURE_PROGRAM_VARIABLE "=";
	for (; *environment; environment++)
		if (strncmp(*environment, prefix, sizeof(prefix) - 1) == 0)
			return *environment + sizeof(prefix) - 1;
	return NULL;
}

static bool is_intercepted(void)
{
	char path[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - 1);
	if (length <= 0)
		return false;
	path[length] = '\0';
	const char *slash = strrchr(path, '/');
	return slash && (driver_kind_of(slash + 1) != DRIVER_NONE || tool_can_strip(slash + 1));
}

static void become_hotseat_cc(char *hotseat, int argc, char **argv, char **environment)
{
	// The path as it was given to exec, since "clang++" and "clang" are links to one file.
	char *compiler = (char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
	if (!compiler || argc < 1)
		return;
	char **command = __builtin_alloca((argc + 3) * sizeof(*command));
	command[0] = hotseat;
	command[1] = "cc";
	command[2] = compiler;
	for (int i = 1; i <= argc; i++)
		command[i + 2] = argv[i];
	execve(hotseat, command, environment);
}

/// glibc passes main()'s arguments to the constructors of shared libraries.
__attribute__((constructor)) static void intercept(int argc, char **argv, char **environment)
{
	int saved_errno = errno;
	char *hotseat = find_hotseat(environment);
	if (hotseat && is_intercepted())
		become_hotseat_cc(hotseat, argc, argv, environment);
	errno = saved_errno;
}

/// AddressSanitizer refuses to start behind a preloaded library. ASAN_OPTIONS lifts that too, but
/// the build may well set its own.
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
