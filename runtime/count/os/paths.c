#include "paths.h"

#include "engine.h"
#include "guest_memory.h"
#include "kernel.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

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

static bool is_same_link(int folder, const char *path, const char *own_link)
{
	struct stat given = {0}, own = {0};
	return KERNEL_CALL(SYS_newfstatat, folder, path, &given, AT_SYMLINK_NOFOLLOW) == 0 &&
	       KERNEL_CALL(SYS_newfstatat, AT_FDCWD, own_link, &own, AT_SYMLINK_NOFOLLOW) == 0 &&
	       given.st_dev == own.st_dev && given.st_ino == own.st_ino;
}

const char *path_behind_own_link(int folder, uint64_t address)
{
	static const char *const own_links[] = {"/proc/self/exe", "/proc/thread-self/exe"};
	char path[PATH_MAX];
	if (guest_read_string(path, address, sizeof(path)) < 0)
		return NULL;
	const char *slash = strrchr(path, '/');
	if (strcmp(slash ? slash + 1 : path, "exe") != 0)
		return NULL;
	for (size_t i = 0; i < sizeof(own_links) / sizeof(*own_links); i++)
		if (strcmp(path, own_links[i]) == 0 || is_same_link(folder, path, own_links[i]))
			return executable;
	return NULL;
}
