#include "paths.h"

#include "engine.h"
#include "guest_memory.h"
#include "kernel.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

enum {
	PROC_PATH_BYTES = 48
};

static const char *executable;

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

static const char *intern(const char *path)
{
	static void *tree;
	engine_lock();
	const char **node = tfind(path, &tree, compare_paths);
	if (!node) {
		char *copy = strdup(path);
		node = copy ? tsearch(copy, &tree, compare_paths) : NULL;
	}
	if (!node)
		engine_refuse("out of memory for the path %s", path);
	const char *interned = *node;
	engine_unlock();
	return interned;
}

const char *path_of_descriptor(int fd)
{
	char link[PROC_PATH_BYTES], path[PATH_MAX];
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	long length = KERNEL_CALL(SYS_readlink, link, path, sizeof(path) - 1);
	if (length < 0)
		return NULL;
	path[length] = '\0';
	return intern(path);
}

void path_set_executable(const char *path)
{
	executable = path;
}

const char *path_behind_own_link(uint64_t address)
{
	static const char prefix[] = "/proc/";
	char path[PROC_PATH_BYTES], by_pid[PROC_PATH_BYTES];
	if (guest_read_string(path, address, sizeof(path)) < 0 ||
	    strncmp(path, prefix, strlen(prefix)) != 0)
		return NULL;
	const char *rest = path + strlen(prefix);
	snprintf(by_pid, sizeof(by_pid), "%ld/exe", KERNEL_CALL(SYS_getpid));
	bool is_own = strcmp(rest, "self/exe") == 0 || strcmp(rest, "thread-self/exe") == 0 ||
		      strcmp(rest, by_pid) == 0;
	return is_own ? executable : NULL;
}
