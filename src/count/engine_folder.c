#include "count/engine_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "wire/count_launch.h"

#define MEMORY_FOLDER "/dev/shm"
#define FOLDER_PREFIX "hotseat-count-"
/// A container has only 64 MB there.
#define LEAST_FREE_BYTES (UINT64_C(1) << 30)

enum {
	/// A younger folder may be about to be locked.
	STALE_AGE_S = 60
};

/// Counters in a file on disk fault each time that they have been written back.
static const char *choose_parent(void)
{
	struct statvfs space;
	bool has_room = statvfs(MEMORY_FOLDER, &space) == 0 &&
			(uint64_t)space.f_bavail * space.f_frsize >= LEAST_FREE_BYTES;
	return has_room && access(MEMORY_FOLDER, W_OK) == 0 ? MEMORY_FOLDER : scratch_parent();
}

/// Returns a descriptor that holds the lock, or -1.
static int lock_folder(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0)
		fd_close(&fd);
	return fd;
}

/// A batch system kills the sweeper together with the rest of a job.
static void remove_stale_folders(void)
{
	AUTO(globfree) glob_t matches = {0};
	glob(MEMORY_FOLDER "/" FOLDER_PREFIX "*", GLOB_NOSORT, NULL, &matches);
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		struct stat info;
		if (lstat(matches.gl_pathv[i], &info) != 0 || info.st_uid != geteuid() ||
		    info.st_mtime + STALE_AGE_S > time(NULL))
			continue;
		AUTO(fd_close) int lock_fd = lock_folder(matches.gl_pathv[i]);
		char *path = lock_fd >= 0 ? string_copy(matches.gl_pathv[i]) : NULL;
		scratch_folder_release(&path);
	}
}

/// Written in full, so that a notice can still say that the folder has filled up.
static struct error *create_notices(const char *folder)
{
	AUTO(memory_release) char *path = string_format("%s/" COUNT_NOTICES_FILE, folder);
	AUTO(memory_release) struct count_notices *notices = memory_new(1, sizeof(*notices));
	struct error *err = file_replace(path, notices, sizeof(*notices));
	return err && err->system_code == ENOSPC
		       ? error_hint(err, "set TMPDIR to a folder with more room")
		       : err;
}

struct error *engine_folder_create(struct engine_folder *folder)
{
	remove_stale_folders();
	struct error *err = scratch_folder_new_in(choose_parent(), FOLDER_PREFIX, &folder->path);
	if (err)
		return err;
	folder->lock_fd = lock_folder(folder->path);
	return create_notices(folder->path);
}

static void tell_unlisted(struct profile *profile, uint32_t total, uint32_t listed,
			  const char *fate)
{
	if (total > listed)
		profile_add_warning(profile, "%s more programs %s", text_count(total - listed).text,
				    fate);
}

char *engine_folder_read_notices(const struct engine_folder *folder, int program,
				 struct profile *profile)
{
	AUTO(memory_release) char *path = string_format("%s/" COUNT_NOTICES_FILE, folder->path);
	AUTO(memory_release) struct count_notices *notices = memory_new(1, sizeof(*notices));
	AUTO(fd_close) int fd = file_open_in_root(-1, path);
	if (fd < 0 || read(fd, notices, sizeof(*notices)) != sizeof(*notices))
		return NULL;

	char *refusal = NULL;
	uint32_t listed[COUNT_NOTICE_KINDS] = {0};
	for (size_t i = 0; i < MIN(notices->slots_taken, COUNT_NOTICE_SLOTS); i++) {
		const struct count_notice *notice = &notices->slots[i];
		uint32_t kind = notice->kind;
		if (kind == COUNT_NOTICE_NONE || kind >= COUNT_NOTICE_KINDS)
			continue;
		listed[kind]++;
		AUTO(memory_release)
		char *text = string_copy_prefix(notice->text, sizeof(notice->text));
		if (kind == COUNT_NOTICE_UNCOUNTED) {
			profile_add_warning(profile, "%s", text);
			continue;
		}
		AUTO(memory_release)
		char *reason = string_format("hotseat ended process %d: %s", notice->pid, text);
		if (profile_text(profile, FACT_OF_RUN, 0, FACT_STOPPED_EARLY))
			profile_add_warning(profile, "%s", reason);
		else
			profile_set_text(profile, FACT_STOPPED_EARLY, reason);
		if (notice->pid == program && !refusal)
			refusal = TAKE(text);
	}
	tell_unlisted(profile, notices->totals[COUNT_NOTICE_REFUSED], listed[COUNT_NOTICE_REFUSED],
		      "were ended by hotseat");
	tell_unlisted(profile, notices->totals[COUNT_NOTICE_UNCOUNTED],
		      listed[COUNT_NOTICE_UNCOUNTED], "ran uncounted");
	profile_set_count(profile, FACT_UNCOUNTED_PROGRAMS,
			  notices->totals[COUNT_NOTICE_UNCOUNTED]);
	return refusal;
}

void engine_folder_release(struct engine_folder *folder)
{
	scratch_folder_release(&folder->path);
	fd_close(&folder->lock_fd);
}
