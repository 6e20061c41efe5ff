#include "launch.h"

#include "engine.h"
#include "guest_memory.h"
#include "kernel.h"
#include "memory_limits.h"
#include "simulate/simulation.h"
#include "wire/count_launch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
	/// The kernel's limits on one string and on all of them.
	LONGEST_STRING_BYTES = 32 * PAGE_BYTES,
	LARGEST_ENVIRONMENT_BYTES = 6 * 1024 * 1024,
	MOST_SETTINGS = 64,
	/// The variables that describe one exec: the path, the descriptor and the limit.
	EXEC_VARIABLES = 3,
	EXEC_VARIABLE_BYTES = PATH_MAX + 64,
};

static char *settings[MOST_SETTINGS + 1];
static size_t setting_count;
static const char *folder;
static char engine_path[PATH_MAX];

const char *engine_folder(void)
{
	return folder;
}

const char *launch_engine_path(void)
{
	return engine_path;
}

static bool is_setting(const char *variable)
{
	return strstr(variable, COUNT_PROGRAM_VARIABLE "=") != variable &&
	       strstr(variable, COUNT_DESCRIPTOR_VARIABLE "=") != variable &&
	       strstr(variable, COUNT_ADDRESS_LIMIT_VARIABLE "=") != variable;
}

static const struct rlimit *inherited_address_limit(void)
{
	static struct rlimit limit;
	char *text = getenv(COUNT_ADDRESS_LIMIT_VARIABLE);
	if (!text)
		return NULL;
	limit.rlim_cur = strtoul(text, &text, 10);
	limit.rlim_max = strtoul(text, NULL, 10);
	return &limit;
}

bool launch_read(char **arguments, char **environment, struct launch *out)
{
	const char *descriptor = getenv(COUNT_DESCRIPTOR_VARIABLE);
	folder = getenv(COUNT_FOLDER_VARIABLE);
	*out = (struct launch){
		.path = getenv(COUNT_PROGRAM_VARIABLE),
		.fd = descriptor ? (int)strtol(descriptor, NULL, 10) : -1,
		.arguments = (const char *const *)arguments,
		.environment = (const char **)environment,
		.address_limit = inherited_address_limit(),
	};
	size_t kept = 0;
	for (; *environment; environment++) {
		if (**environment == COUNT_GUEST_PREFIX)
			out->environment[kept++] = *environment + 1;
		else if (is_setting(*environment) && setting_count < MOST_SETTINGS)
			settings[setting_count++] = *environment;
	}
	out->environment[kept] = NULL;
	out->auxiliary_vector = (Elf64_auxv_t *)(environment + 1);
	environ = settings;
	return folder && out->path && realpath((const char *)getauxval(AT_EXECFN), engine_path);
}

/// Reads the program's variable number `index` to `to`. Returns the bytes that it takes, with its
/// terminator, 0 after the last, or a negative errno.
static long read_variable(uint64_t list, size_t index, char *to, size_t capacity)
{
	uint64_t address = 0;
	if (list && !guest_read(&address, list + index * sizeof(address), sizeof(address)))
		return -EFAULT;
	if (!address)
		return 0;
	long length = guest_read_string(to, address, capacity);
	if (length < 0)
		return length == -ENAMETOOLONG ? -E2BIG : length;
	return length + 1;
}

static long measure_variables(uint64_t list, size_t *count, size_t *text_bytes)
{
	static char scratch[LONGEST_STRING_BYTES];
	for (*count = *text_bytes = 0; *text_bytes < LARGEST_ENVIRONMENT_BYTES; ++*count) {
		long size = read_variable(list, *count, scratch, sizeof(scratch));
		if (size <= 0)
			return size;
		*text_bytes += 1 + size;
	}
	return -E2BIG;
}

long launch_environment(const char *path, int fd, uint64_t guest_environment, char ***out)
{
	size_t count, text_bytes;
	long result = measure_variables(guest_environment, &count, &text_bytes);
	if (result < 0)
		return result;
	bool begins_in_part =
		simulation_is_inherited_from(thread_current()) && !getenv(PART_INHERITED_VARIABLE);
	size_t slots = setting_count + begins_in_part + EXEC_VARIABLES + count + 1;
	char **list = calloc(1, slots * sizeof(*list) + EXEC_VARIABLES * EXEC_VARIABLE_BYTES +
					text_bytes);
	if (!list)
		return -ENOMEM;

	char **next = mempcpy(list, settings, setting_count * sizeof(*list));
	if (begins_in_part)
		*next++ = PART_INHERITED_VARIABLE "=1";
	char *text = (char *)&list[slots];
	*next++ = text;
	text += 1 + snprintf(text, EXEC_VARIABLE_BYTES, COUNT_PROGRAM_VARIABLE "=%s", path);
	*next++ = text;
	text += 1 + snprintf(text, EXEC_VARIABLE_BYTES, COUNT_DESCRIPTOR_VARIABLE "=%d", fd);
	*next++ = text;
	text += 1 + snprintf(text, EXEC_VARIABLE_BYTES, COUNT_ADDRESS_LIMIT_VARIABLE "=%lu %lu",
			     address_limit().rlim_cur, address_limit().rlim_max);
	// Another thread may have changed the variables since they were measured.
	const char *end = text + text_bytes;
	for (size_t i = 0; i < count && text < end; i++) {
		long size = read_variable(guest_environment, i, text + 1, end - text - 1);
		if (size <= 0)
			break;
		*text = COUNT_GUEST_PREFIX;
		*next++ = text;
		text += 1 + size;
	}
	*out = list;
	return 0;
}
