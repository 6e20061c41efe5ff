#include "accel/state_root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accel/state.h"
#include "base/file.h"

#define ELSEWHERE_HINT "set " ACCEL_STATE_VARIABLE " to a folder of your own"

static struct error *check_ownership(const char *path, const struct stat *info)
{
	if (S_ISLNK(info->st_mode))
		return error_hint(error_new("%s is a symbolic link, and is not trusted", path),
				  "remove it, or " ELSEWHERE_HINT);
	if (info->st_uid != geteuid())
		return error_hint(
			error_new("%s belongs to user %u, and is not trusted", path, info->st_uid),
			"remove it, or " ELSEWHERE_HINT);
	return NULL;
}

struct error *state_root_check_folder(const char *path)
{
	struct stat info;
	if (lstat(path, &info) != 0)
		return error_hint(error_errno("cannot use %s", path), ELSEWHERE_HINT);
	struct error *err = check_ownership(path, &info);
	if (err)
		return err;
	if (!S_ISDIR(info.st_mode))
		return error_hint(error_new("%s is not a folder", path), ELSEWHERE_HINT);
	if (info.st_mode & (S_IWGRP | S_IWOTH))
		return error_hint(
			error_new("other users can write to %s, so it is not trusted", path),
			"if nobody has, run `chmod 700 %s`", path);
	return NULL;
}

struct error *state_root_check_contents(const char *path)
{
	DIR *folder = opendir(path);
	if (!folder)
		return error_errno("cannot read %s", path);
	struct error *err = NULL;
	for (struct dirent *entry; !err && (entry = readdir(folder));) {
		AUTO(memory_release) char *inner = string_format("%s/%s", path, entry->d_name);
		struct stat info;
		if (strcmp(entry->d_name, "..") != 0 && lstat(inner, &info) == 0)
			err = check_ownership(inner, &info);
	}
	closedir(folder);
	return err;
}

/// Whoever can rename a folder above ours can put another in its place. A group is trusted with
/// that, as many systems give each user one and let it write.
static struct error *check_ancestors(const char *real_path)
{
	// In a user namespace, the owner of the system's folders is not 0.
	struct stat top;
	uid_t system_owner = stat("/", &top) == 0 ? top.st_uid : 0;
	AUTO(memory_release) char *path = string_copy(real_path);
	for (char *slash; (slash = strrchr(path, '/')) && slash != path;) {
		*slash = '\0';
		struct stat info;
		if (stat(path, &info) != 0)
			return error_errno("cannot use %s", path);
		bool is_foreign = info.st_uid != geteuid() && info.st_uid != system_owner;
		if (is_foreign || (info.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
			return error_hint(
				error_new("another user can change %s, so %s is not trusted", path,
					  real_path),
				ELSEWHERE_HINT);
	}
	return NULL;
}

/// Under `sudo -E`, a folder that root made in someone's home would lock them out of it.
static bool may_create_in(const char *parent)
{
	struct stat info;
	return stat(parent, &info) == 0 && (info.st_uid == geteuid() || (info.st_mode & S_IWOTH));
}

static void make_folders(const char *path)
{
	if (access(path, F_OK) == 0 || errno != ENOENT)
		return;
	AUTO(memory_release) char *parent = path_folder(path);
	if (strcmp(parent, path) != 0)
		make_folders(parent);
	if (may_create_in(parent))
		mkdir(path, S_IRWXU);
}

/// Resolves the links above the last name, which stays as it is.
static struct error *prepare(const char *path, char **out)
{
	make_folders(path);
	AUTO(memory_release) char *parent = path_folder(path);
	AUTO(memory_release) char *real_parent = realpath(parent, NULL);
	struct stat info;
	if (!real_parent || lstat(path, &info) != 0)
		return error_hint(error_new("cannot create %s", path), ELSEWHERE_HINT);
	AUTO(memory_release) char *real = string_format("%s/%s", real_parent, path_base_name(path));
	struct error *err = check_ancestors(real);
	if (!err)
		*out = TAKE(real);
	return err;
}

static void add_candidate(string_list *list, const char *parent, const char *rest)
{
	if (parent && parent[0] == '/')
		string_list_adopt(list, string_format("%s/%s", parent, rest));
}

static struct error *choose_root(char **out)
{
	const char *chosen = getenv(ACCEL_STATE_VARIABLE);
	if (chosen && *chosen) {
		make_folders(chosen);
		AUTO(memory_release) char *real = realpath(chosen, NULL);
		return prepare(real ?: chosen, out);
	}
	AUTO(string_list_release) string_list candidates = {0};
	add_candidate(&candidates, getenv("XDG_STATE_HOME"), "hotseat/accel");
	add_candidate(&candidates, getenv("HOME"), ".local/state/hotseat/accel");
	const struct passwd *user = getpwuid(geteuid());
	add_candidate(&candidates, user ? user->pw_dir : NULL, ".local/state/hotseat/accel");
	// The accounts of servers often have no home.
	AUTO(memory_release) char *name = string_format("hotseat-accel-%u", geteuid());
	add_candidate(&candidates, "/var/tmp", name);
	add_candidate(&candidates, "/tmp", name);
	struct error *err = NULL;
	VEC_FOREACH(candidate, &candidates) {
		error_free(err);
		err = prepare(*candidate, out);
		if (!err)
			break;
	}
	return err;
}

struct error *state_root_find(char **out)
{
	AUTO(memory_release) char *root = NULL;
	struct error *err = choose_root(&root) ?: state_root_check_folder(root);
	if (!err)
		*out = TAKE(root);
	return err;
}
