/// The runtime as the dynamic loader preloads it.

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "exported.h"
#include "guards.h"
#include "kernel.h"
#include "points.h"
#include "session.h"
#include "stacks.h"

enum {
	STATUS_BYTES = 4096,
	DECIMAL = 10,
	COZ_THROUGHPUT = 1,
	COZ_BEGIN = 2,
	COZ_END = 3,
};

/// How many modules had been loaded when the process started.
static unsigned long long first_module_count;

// These two stand in for the C library, which has not been initialised yet.

/// Returns NULL if the text does not start so.
static const char *skip_prefix(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

static const char *parse_number(const char *text, int32_t *out)
{
	for (*out = 0; *text >= '0' && *text <= '9'; text++)
		*out = *out * DECIMAL + (*text - '0');
	return text;
}

/// The loader has just made these calls, so no filter forbids them.
static int32_t count_seccomp_filters(void)
{
	static const char field[] = "Seccomp_filters:\t";
	long fd = KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	char status[STATUS_BYTES];
	long size = KERNEL_CALL(SYS_read, fd, status, sizeof(status) - 1);
	KERNEL_CALL(SYS_close, fd);
	status[size > 0 ? size : 0] = '\0';
	int32_t count = 0;
	for (const char *line = status; *line; line++) {
		const char *value = skip_prefix(line, field);
		if (value)
			parse_number(value, &count);
	}
	return count;
}

static bool join_if_safe(char **environment)
{
	const char *value = NULL;
	for (; *environment && !value; environment++)
		value = skip_prefix(*environment, CAUSAL_VARIABLE "=");
	if (!value)
		return false;
	int32_t segment;
	int32_t harmless_filters;
	value = parse_number(value, &segment);
	if (*value != ':')
		return false;
	parse_number(value + 1, &harmless_filters);
	return count_seccomp_filters() <= harmless_filters && session_join(segment);
}

static void connect_module(const struct dl_phdr_info *module)
{
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
			points_connect(start, start + segment->p_filesz);
	}
}

static int connect_first_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	first_module_count = module->dlpi_adds;
	connect_module(module);
	return 0;
}

static int connect_late_module(struct dl_phdr_info *module, size_t size, void *its_code)
{
	(void)size;
	if (module->dlpi_adds == first_module_count)
		return 1;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)its_code - (module->dlpi_addr + segment->p_vaddr) <
			    segment->p_memsz) {
			connect_module(module);
			return 1;
		}
	}
	return 0;
}

/// Runs before any other constructor. glibc has not set `environ` yet, but passes every
/// constructor the arguments of main(). musl does the opposite.
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	(void)argc;
	(void)argv;
	bool has_joined = join_if_safe(environ ? environ : environment);
	guards_start();
	stacks_start();
	if (has_joined)
		dl_iterate_phdr(connect_first_module, NULL);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the names that others look for.

/// Each module's _init() calls this if it exists, for gprof's sake. That tells of a dlopen() in
/// time, where a wrapper of dlopen() would change whose search path is used.
EXPORTED void __gmon_start__(void);
void __gmon_start__(void)
{
	if (session)
		dl_iterate_phdr(connect_late_module, __builtin_return_address(0));
}

/// What coz.h looks for.
EXPORTED struct causal_counter *_coz_get_counter(int type, const char *name);
struct causal_counter *_coz_get_counter(int type, const char *name)
{
	if (!session || !name || type < COZ_THROUGHPUT || type > COZ_END)
		return NULL;
	struct causal_point *point = point_named(name, strlen(name));
	if (type == COZ_THROUGHPUT)
		return &point->visits;
	point->is_untimed = true;
	return type == COZ_BEGIN ? &point->arrivals : &point->departures;
}

// NOLINTEND(bugprone-reserved-identifier)
