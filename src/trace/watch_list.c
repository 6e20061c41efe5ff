#include "trace/watch_list.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/go_table.h"

#define JUMPS "calls left by longjmp end at estimated times"
#define THREAD_ENDS "calls left by pthread_exit or cancellation end at estimated times"
#define COROUTINES "coroutines may go unnoticed"
#define ENDS "calls open at exit or exec end at estimated times"
#define SEARCH "a tail call to it from a traced function may search other paths"
#define REGIONS "some OpenMP regions are missing"
#define BARRIERS "some waiting at OpenMP barriers counts as work"
#define TASKS "some OpenMP tasks count as waiting at barriers"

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

static const struct watched_function in_openmp[] = {
	{"GOMP_parallel", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_static", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_dynamic", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_guided", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_runtime", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_nonmonotonic_dynamic", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_nonmonotonic_guided", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_nonmonotonic_runtime", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_loop_maybe_nonmonotonic_runtime", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_sections", WATCH_GOMP_PARALLEL, REGIONS},
	{"GOMP_parallel_reductions", WATCH_GOMP_REDUCTIONS, REGIONS},
	{"__kmpc_fork_call", WATCH_KMP_FORK, REGIONS},
	{"GOMP_barrier", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_barrier_cancel", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_loop_end", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_loop_end_cancel", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_sections_end", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_sections_end_cancel", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_single_copy_start", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_single_copy_end", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_workshare_task_reduction_unregister", WATCH_OMP_BARRIER, BARRIERS},
	{"__kmpc_barrier", WATCH_OMP_BARRIER, BARRIERS},
	{"__kmpc_cancel_barrier", WATCH_OMP_BARRIER, BARRIERS},
	{"__kmpc_copyprivate", WATCH_OMP_BARRIER, BARRIERS},
	{"__kmpc_reduce", WATCH_OMP_BARRIER, BARRIERS},
	{"__kmpc_reduce_nowait", WATCH_OMP_BARRIER, BARRIERS},
	{"__kmpc_end_reduce", WATCH_OMP_BARRIER, BARRIERS},
	{"GOMP_task", WATCH_GOMP_TASK, TASKS},
	{"GOMP_taskloop", WATCH_GOMP_TASK, TASKS},
	{"GOMP_taskloop_ull", WATCH_GOMP_TASK, TASKS},
	{"__kmpc_omp_task_alloc", WATCH_KMP_TASK, TASKS},
	{0},
};

/// Before glibc 2.34 the files had version numbers in their names, and the library was in parts.
static const char *const c_library_names[] = {
	"libc.so.", "libc-2.", "libdl-2.", "libpthread-2.", NULL,
};
static const char *const loader_names[] = {"ld-linux-x86-64.so.", "ld-2.", NULL};
/// Python's wheels bring copies with a hash in their names.
static const char *const openmp_names[] = {
	"libgomp.", "libgomp-", "libomp.", "libomp-", "libiomp5.", "libiomp5-", NULL,
};
static const char *const unwinder_and_sanitizer_names[] = {
	"libgcc_s.", "libunwind", "libasan.",	  "libtsan.",
	"liblsan.",  "libubsan.", "libclang_rt.", NULL,
};
static const char *const mpi_names[] = {
	"libmpi",  "libopen-pal", "libopen-rte", "libmca_", "mca_",	  "libpmi",
	"libucp.", "libuct",	  "libucs.",	 "libucm.", "libfabric.", NULL,
};
static const char *const runtime_names[] = {"libhotseat-", NULL};

static bool is_named(const struct elf_file *module, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_starts_with(path_base_name(elf_file_path(module)), *prefixes))
			return true;
	return false;
}

static bool has_symbol(const struct elf_file *module, const char *symbol)
{
	struct cursor names;
	return elf_file_section(module, ".strtab", &names) &&
	       memmem(names.bytes, cursor_left(&names), symbol, strlen(symbol) + 1);
}

bool watch_list_has_openmp(const struct elf_file *module)
{
	// A runtime that is linked statically gives itself away by a name that it never exports.
	return is_named(module, openmp_names) || has_symbol(module, "gomp_team_start") ||
	       has_symbol(module, "__kmp_fork_call");
}

const struct watched_function *watch_list_of(const struct elf_file *module)
{
	if (is_named(module, c_library_names))
		return in_c_library;
	if (is_named(module, loader_names))
		return in_loader;
	return watch_list_has_openmp(module) ? in_openmp : NULL;
}

bool watch_list_is_own(const struct elf_file *module)
{
	return is_named(module, runtime_names);
}

bool watch_list_is_mpi(const struct elf_file *module)
{
	return is_named(module, mpi_names);
}

bool watch_list_is_off_limits(const struct elf_file *module)
{
	const char *const *const families[] = {c_library_names, loader_names,
					       openmp_names,	unwinder_and_sanitizer_names,
					       mpi_names,	runtime_names};
	for (size_t i = 0; i < ARRAY_LENGTH(families); i++)
		if (is_named(module, families[i]))
			return true;
	return false;
}

const char *watch_list_obstacle(const struct elf_file *module)
{
	if (is_named(module, loader_names))
		return "it belongs to the dynamic loader";
	if (file_has_go_code(module))
		return "Go's runtime needs every return address to be its own";
	return NULL;
}
