#include "trace/watch_list.h"

#include "base/file.h"
#include "base/text.h"

#define JUMPS "calls left by longjmp end at estimated times"
#define THREAD_ENDS "calls left by pthread_exit or cancellation end at estimated times"
#define COROUTINES "coroutines may go unnoticed"
#define ENDS "calls open at exit or exec end at estimated times"
#define SEARCH "a tail call to it from a traced function may search other paths"

static const struct watched_function in_c_library[] = {
	{"siglongjmp", WATCH_LONGJMP, JUMPS},
	{"__longjmp_chk", WATCH_LONGJMP, JUMPS},
	{"__call_tls_dtors", WATCH_LANDING, THREAD_ENDS},
	{"__pthread_unwind_next", WATCH_LANDING, THREAD_ENDS},
	{"swapcontext", WATCH_STACK_SWITCH, COROUTINES},
	{"sigaltstack", WATCH_SIGALTSTACK, "handlers on an alternate stack may be nested wrongly"},
	{"vfork", WATCH_VFORK, "calls after it may be lost"},
	{"execve", WATCH_EXEC, ENDS},
	{"execveat", WATCH_EXEC, ENDS},
	{"fexecve", WATCH_EXEC, ENDS},
	{"_exit", WATCH_EXIT, ENDS},
	{"dlopen", WATCH_CALLER_SENSITIVE, SEARCH},
	{"dlmopen", WATCH_CALLER_SENSITIVE, SEARCH},
	{"dlsym", WATCH_CALLER_SENSITIVE, SEARCH},
	{"dlvsym", WATCH_CALLER_SENSITIVE, SEARCH},
	{0},
};

static const struct watched_function in_loader[] = {
	{"_dl_debug_state", WATCH_MODULES_CHANGED, "libraries loaded by dlopen are not traced"},
	{0},
};

/// Before glibc 2.34 the files had version numbers in their names, and the library was in parts.
static const char *const c_library_names[] = {
	"libc.so.", "libc-2.", "libdl-2.", "libpthread-2.", NULL,
};
static const char *const loader_names[] = {"ld-linux-x86-64.so.", "ld-2.", NULL};
static const char *const runtime_names[] = {"libhotseat-", NULL};

static bool is_named(const struct elf_file *module, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_starts_with(path_base_name(elf_file_path(module)), *prefixes))
			return true;
	return false;
}

const struct watched_function *watch_list_of(const struct elf_file *module)
{
	if (is_named(module, c_library_names))
		return in_c_library;
	return is_named(module, loader_names) ? in_loader : NULL;
}

bool watch_list_is_own(const struct elf_file *module)
{
	return is_named(module, runtime_names);
}

const char *watch_list_obstacle(const struct elf_file *module)
{
	struct cursor section;
	if (is_named(module, loader_names))
		return "it belongs to the dynamic loader";
	if (elf_file_section(module, ".go.buildinfo", &section) ||
	    elf_file_section(module, ".note.go.buildid", &section))
		return "Go's runtime needs every return address to be its own";
	return NULL;
}
