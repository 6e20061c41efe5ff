#include "target/cgroup.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"

enum {
	/// The places of fields in a line of mountinfo (proc(5)), before and after its " - ".
	MOUNT_ROOT_FIELD = 3,
	MOUNT_OPTIONS_FIELD = 2,
	ESCAPE_DIGITS = 3,
};

static bool lists_cpu(char *list)
{
	for (const char *name; (name = strsep(&list, ","));)
		if (strcmp(name, "cpu") == 0)
			return true;
	return false;
}

/// Cuts up `groups`. Where both versions are mounted, a controller is in the first if it is named.
static const char *find_group(char *groups, bool *is_version_2)
{
	const char *unified = NULL;
	for (char *line; (line = strsep(&groups, "\n"));) {
		strsep(&line, ":");
		char *controllers = strsep(&line, ":");
		if (line && *controllers == '\0') {
			unified = line;
		} else if (line && lists_cpu(controllers)) {
			*is_version_2 = false;
			return line;
		}
	}
	*is_version_2 = true;
	return unified;
}

/// The field after `skipped` others, or NULL.
static char *next_field(char **line, int skipped)
{
	for (int i = 0; i < skipped; i++)
		strsep(line, " ");
	return strsep(line, " ");
}

/// Paths in mountinfo have spaces and the like as octal escapes.
static void unescape(char *path)
{
	char *out = path;
	for (const char *in = path; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= ESCAPE_DIGITS) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += ESCAPE_DIGITS;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
}

static bool mounts_controller(char *tail, bool is_version_2)
{
	const char *type = next_field(&tail, 0);
	char *options = next_field(&tail, MOUNT_OPTIONS_FIELD - 1);
	return is_version_2 ? strcmp(type, "cgroup2") == 0
			    : strcmp(type, "cgroup") == 0 && lists_cpu(options);
}

static bool locate_in_mount(char *line, const char *group, struct cgroup_place *out)
{
	char *tail = strstr(line, " - ");
	if (!tail || !mounts_controller(tail + strlen(" - "), out->is_version_2))
		return false;
	char *root = next_field(&line, MOUNT_ROOT_FIELD);
	char *mount_point = next_field(&line, 0);
	if (!mount_point)
		return false;
	unescape(root);
	unescape(mount_point);

	// A container's mount shows only the part of the tree from its own group down.
	size_t root_length = strcmp(root, "/") == 0 ? 0 : strlen(root);
	if (strncmp(group, root, root_length) != 0 ||
	    (group[root_length] != '\0' && group[root_length] != '/'))
		return false;
	const char *below = group + root_length;
	out->folder = string_format("%s%s", mount_point, strcmp(below, "/") == 0 ? "" : below);
	out->mount_length = strlen(mount_point);
	return true;
}

bool cgroup_locate(const char *groups, const char *mounts, struct cgroup_place *out)
{
	*out = (struct cgroup_place){0};
	AUTO(memory_release) char *groups_copy = string_copy(groups);
	AUTO(memory_release) char *mounts_copy = string_copy(mounts);
	const char *group = find_group(groups_copy, &out->is_version_2);
	// A group outside our namespace has a path that leads up out of the mount.
	if (!group || text_starts_with(group, "/.."))
		return false;
	char *rest = mounts_copy;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (locate_in_mount(line, group, out))
			return true;
	return false;
}

void cgroup_place_release(struct cgroup_place *place)
{
	memory_release(&place->folder);
}

static void append_setting(const char *folder, const char *name, struct buffer *out)
{
	AUTO(memory_release) char *path = string_format("%s/%s", folder, name);
	error_free(file_read(path, out));
}

/// No quota is "max" in version 2, and -1 in version 1.
static double own_quota_cores(const char *folder, bool is_version_2)
{
	AUTO(buffer_release) struct buffer text = {0};
	append_setting(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", &text);
	if (!is_version_2)
		append_setting(folder, "cpu.cfs_period_us", &text);
	char *rest;
	long long quota_us = strtoll(buffer_text(&text), &rest, 10);
	long long period_us = strtoll(rest, NULL, 10);
	return quota_us > 0 && period_us > 0 ? (double)quota_us / (double)period_us : 0;
}

double cgroup_quota_cores(const struct cgroup_place *place)
{
	AUTO(memory_release) char *folder = string_copy(place->folder);
	double least = 0;
	for (;;) {
		double cores = own_quota_cores(folder, place->is_version_2);
		if (cores > 0 && (least == 0 || cores < least))
			least = cores;
		char *slash = strrchr(folder + place->mount_length, '/');
		if (!slash)
			return least;
		*slash = '\0';
	}
}

bool cgroup_watch_quota(struct cgroup_watch *watch, pid_t tid, double *out_cores)
{
	AUTO(buffer_release) struct buffer groups = {0};
	if (!proc_read(tid, "cgroup", &groups))
		return false;
	if (strcmp(buffer_text(&groups), buffer_text(&watch->groups)) != 0) {
		watch->groups.size = 0;
		buffer_puts(&watch->groups, buffer_text(&groups));
		AUTO(buffer_release) struct buffer mounts = {0};
		proc_read(getpid(), "mountinfo", &mounts);
		cgroup_place_release(&watch->place);
		watch->is_located =
			cgroup_locate(buffer_text(&groups), buffer_text(&mounts), &watch->place);
	}
	*out_cores = watch->is_located ? cgroup_quota_cores(&watch->place) : 0;
	return true;
}

void cgroup_watch_release(struct cgroup_watch *watch)
{
	buffer_release(&watch->groups);
	cgroup_place_release(&watch->place);
}
