#include "accel/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "accel/state_root.h"
#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"

#define LOCK_FILE "lock"
#define NAME_FORMAT "%d-%" PRIu64 "-%08" PRIx32 "-%08" PRIx32

enum {
	KEPT_FOR_S = 24 * 60 * 60,
};

/// A home folder may be shared by several machines, or by containers whose ids mean other
/// processes.
struct place {
	/// Of the boot and the PID namespace.
	uint32_t boot;
	uint32_t machine;
};

static struct place own_place(void)
{
	AUTO(buffer_release) struct buffer boot = {0};
	file_read_boot_id(&boot);
	char host[HOST_NAME_MAX + 1] = "";
	gethostname(host, sizeof(host) - 1);
	struct stat space;
	uint64_t seed = stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0;
	return (struct place){(uint32_t)XXH3_64bits_withSeed(boot.bytes, boot.size, seed),
			      (uint32_t)XXH3_64bits_withSeed(host, strlen(host), seed)};
}

/// False if the process has ended, even if its parent has yet to notice.
static bool read_start_ticks(pid_t pid, uint64_t *out)
{
	*out = proc_stat_number(pid, STAT_START_TICKS);
	return !proc_has_ended(pid);
}

static struct error *identify(pid_t pid, uint64_t *out_start_ticks)
{
	if (!read_start_ticks(pid, out_start_ticks))
		return error_hint(error_new("there is no running process %d", pid),
				  "`pidof NAME` gives the id of a program");
	pid_t leader = (pid_t)proc_status_number(pid, "Tgid");
	if (leader && leader != pid)
		return error_hint(error_new("%d is a thread of process %d", pid, leader),
				  "name the process");
	return NULL;
}

struct error *accel_state_check_pid(pid_t pid)
{
	uint64_t start_ticks;
	return identify(pid, &start_ticks);
}

bool accel_state_is_alive(const struct accel_state *state)
{
	uint64_t start_ticks;
	return state->is_of_this_boot && read_start_ticks(state->pid, &start_ticks) &&
	       start_ticks == state->start_ticks;
}

static int compare_starts(const void *left, const void *right)
{
	const struct accel_state *a = left;
	const struct accel_state *b = right;
	return COMPARE(a->start_ticks, b->start_ticks) ?: COMPARE(a->pid, b->pid);
}

/// Those of this boot, and of earlier ones of this machine. Nothing is checked.
static void list_folders(const char *root, accel_state_list *out)
{
	DIR *folder = opendir(root);
	if (!folder)
		return;
	struct place here = own_place();
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct accel_state state = {0};
		struct place place;
		int length = 0;
		if (sscanf(entry->d_name, "%9d-%19" SCNu64 "-%8" SCNx32 "-%8" SCNx32 "%n",
			   &state.pid, &state.start_ticks, &place.boot, &place.machine,
			   &length) != 4 ||
		    entry->d_name[length] || state.pid <= 0 ||
		    (place.boot != here.boot && place.machine != here.machine))
			continue;
		state.is_of_this_boot = place.boot == here.boot;
		state.folder = string_format("%s/%s", root, entry->d_name);
		VEC_PUSH(out, state);
	}
	closedir(folder);
	VEC_SORT(out, compare_starts);
}

static struct error *check_folder(const char *folder)
{
	return state_root_check_folder(folder) ?: state_root_check_contents(folder);
}

static struct error *find_in(const char *root, pid_t pid, struct accel_state *out)
{
	AUTO(accel_state_list_release) accel_state_list states = {0};
	list_folders(root, &states);
	uint64_t start_ticks = 0;
	bool is_running = read_start_ticks(pid, &start_ticks);
	struct accel_state *found = NULL;
	VEC_FOREACH(state, &states)
		if (state->is_of_this_boot && state->pid == pid &&
		    (!is_running || state->start_ticks == start_ticks))
			found = state;
	struct error *err = found ? check_folder(found->folder) : NULL;
	if (found && !err) {
		*out = *found;
		found->folder = NULL;
	}
	return err;
}

struct error *accel_state_find(pid_t pid, struct accel_state *out)
{
	AUTO(memory_release) char *root = NULL;
	return state_root_find(&root) ?: find_in(root, pid, out);
}

struct error *accel_state_create(pid_t pid, struct accel_state *out)
{
	AUTO(memory_release) char *root = NULL;
	AUTO(accel_state_release) struct accel_state state = {0};
	uint64_t start_ticks = 0;
	struct error *err = identify(pid, &start_ticks) ?: state_root_find(&root);
	err = err ?: find_in(root, pid, &state);
	if (err)
		return err;
	if (!state.folder) {
		struct place here = own_place();
		state = (struct accel_state){
			.pid = pid,
			.start_ticks = start_ticks,
			.is_of_this_boot = true,
			.folder = string_format("%s/" NAME_FORMAT, root, pid, start_ticks,
						here.boot, here.machine),
		};
		if (mkdir(state.folder, S_IRWXU) != 0 && errno != EEXIST)
			return error_errno("cannot create %s", state.folder);
		err = check_folder(state.folder);
		if (err)
			return err;
	}
	*out = state;
	state.folder = NULL;
	return NULL;
}

struct error *accel_state_list_all(accel_state_list *out)
{
	AUTO(memory_release) char *root = NULL;
	struct error *err = state_root_find(&root);
	if (err)
		return err;
	AUTO(accel_state_list_release) accel_state_list states = {0};
	list_folders(root, &states);
	VEC_FOREACH(state, &states) {
		if (!state->is_of_this_boot)
			continue;
		err = check_folder(state->folder);
		if (err)
			return err;
		VEC_PUSH(out, *state);
		state->folder = NULL;
	}
	return NULL;
}

static void remove_large_files(const struct accel_state *state)
{
	static const char *const kept[] = {
		".", "..", LOCK_FILE, STATE_STATUS_FILE, STATE_CONFIG_FILE, STATE_PROFILE_FILE};
	DIR *folder = opendir(state->folder);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		bool is_kept = TEXT_IS_ONE_OF(entry->d_name, kept);
		char *path = is_kept ? NULL : accel_state_path(state, entry->d_name);
		scratch_folder_release(&path);
	}
	closedir(folder);
}

void accel_state_prune(void)
{
	AUTO(memory_release) char *root = NULL;
	AUTO(error_release) struct error *no_root = state_root_find(&root);
	AUTO(accel_state_list_release) accel_state_list states = {0};
	if (!no_root)
		list_folders(root, &states);
	VEC_FOREACH(state, &states) {
		AUTO(error_release) struct error *err = check_folder(state->folder);
		struct stat info;
		if (err || accel_state_is_alive(state) || stat(state->folder, &info) != 0 ||
		    accel_state_is_locked(state, ACCEL_LOCK_PROCESS, NULL))
			continue;
		if (!state->is_of_this_boot || time(NULL) - info.st_mtime > KEPT_FOR_S)
			scratch_folder_release(&state->folder);
		else
			remove_large_files(state);
	}
}

char *accel_state_path(const struct accel_state *state, const char *name)
{
	return string_format("%s/%s", state->folder, name);
}

void accel_state_release(struct accel_state *state)
{
	if (state->lock_fd > 0)
		close(state->lock_fd);
	free(state->folder);
	*state = (struct accel_state){0};
}

void accel_state_list_release(accel_state_list *list)
{
	VEC_FOREACH(state, list)
		accel_state_release(state);
	vec_release(list);
}

/// Closing any descriptor of a file ends the process's locks on it, so a state keeps just one.
static bool open_lock_file(struct accel_state *state)
{
	AUTO(memory_release) char *path = accel_state_path(state, LOCK_FILE);
	if (state->lock_fd <= 0)
		state->lock_fd =
			open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
	return state->lock_fd > 0;
}

static struct flock byte_of(enum accel_lock lock)
{
	return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1};
}

struct error *accel_state_lock(struct accel_state *state, enum accel_lock lock)
{
	struct flock range = byte_of(lock);
	if (open_lock_file(state) && fcntl(state->lock_fd, F_SETLK, &range) == 0)
		return NULL;
	if (state->lock_fd <= 0 || (errno != EAGAIN && errno != EACCES))
		return error_errno("cannot lock %s/" LOCK_FILE, state->folder);
	struct error *err = error_hint(
		error_new("hotseat is already at work on process %d", state->pid),
		"`hotseat accel status %d` shows how far it is, and `hotseat accel stop %d` ends it",
		state->pid, state->pid);
	err->system_code = EAGAIN;
	return err;
}

bool accel_state_is_locked(struct accel_state *state, enum accel_lock lock, pid_t *out_holder)
{
	struct flock range = byte_of(lock);
	if (!open_lock_file(state) || fcntl(state->lock_fd, F_GETLK, &range) != 0 ||
	    range.l_type == F_UNLCK)
		return false;
	if (out_holder)
		*out_holder = range.l_pid > 0 ? range.l_pid : 0;
	return true;
}
