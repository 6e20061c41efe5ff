#include "profile/job_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/// Holds the id of the job that the directory belongs to. Whoever creates it has decided that.
#define OWNER_FILE ".job"
/// Created by the rank that ends first.
#define END_FILE ".ended"
#define PROFILE_ENDING ".hot"
#define OTHER_PATH_HINT "choose another directory with -o"
#define OWNER_POLL_NS (5 * NS_PER_MS)

enum {
	/// All the ranks of a job have started within this time.
	LAUNCH_S = 60,
	/// An owner file that stays empty for this many looks was left by a rank that died.
	OWNER_POLLS = 2000,
	MAX_DIRECTORIES = 100000,
};

/// Number 1 is the path itself. The caller frees it.
static char *numbered_path(const char *path, unsigned number)
{
	size_t length = strlen(path);
	while (length > 1 && path[length - 1] == '/')
		length--;
	AUTO(memory_release) char *plain = string_copy_prefix(path, length);
	if (number == 1)
		return TAKE(plain);
	if (text_ends_with(plain, PROFILE_ENDING))
		length -= strlen(PROFILE_ENDING);
	return string_format("%.*s.%u%s", (int)length, plain, number, plain + length);
}

char *job_directory_step_aside(const char *path)
{
	for (unsigned number = 1;; number++) {
		AUTO(memory_release) char *numbered = numbered_path(path, number);
		if (!path_is_folder(numbered))
			return TAKE(numbered);
	}
}

/// Succeeds for one of the ranks that try, on NFS and Lustre too.
static int create_new(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
}

static bool holds_profiles(const char *directory)
{
	DIR *listing = opendir(directory);
	if (!listing)
		return false;
	bool found = false;
	for (const struct dirent *entry; !found && (entry = readdir(listing));)
		found = text_ends_with(entry->d_name, PROFILE_ENDING);
	closedir(listing);
	return found;
}

static bool is_owner(const char *owner_file, const char *id, bool is_anonymous)
{
	for (int poll = 0; poll < OWNER_POLLS; poll++) {
		// Opened afresh each time, which is what makes NFS show another host's write.
		AUTO(fd_close) int fd = open(owner_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		AUTO(buffer_release) struct buffer owner = {0};
		struct stat info;
		if (fd < 0 || fstat(fd, &info) != 0 || !fd_read_all(fd, &owner))
			return false;
		bool is_recent = time(NULL) - info.st_mtime < LAUNCH_S;
		if (owner.size > 0 || !is_recent)
			return strcmp(buffer_text(&owner), id) == 0 && (is_recent || !is_anonymous);
		clock_sleep_ns(OWNER_POLL_NS);
	}
	return false;
}

static struct error *error_cannot_write(const char *path)
{
	return error_hint(error_errno("cannot write %s", path), OTHER_PATH_HINT);
}

static struct error *claim_directory(const char *directory, struct rank_request request,
				     bool *is_ours)
{
	*is_ours = false;
	struct stat info;
	if (mkdir(directory, ACCESSPERMS) != 0 && errno != EEXIST)
		return error_cannot_write(directory);
	if (stat(directory, &info) != 0 || !S_ISDIR(info.st_mode))
		return NULL;

	AUTO(memory_release) char *owner_file = string_format("%s/" OWNER_FILE, directory);
	AUTO(memory_release) char *id = string_format("%016" PRIx64 "\n", request.job_id);
	if (!holds_profiles(directory)) {
		AUTO(fd_close)
		int fd = create_new(owner_file);
		*is_ours = fd >= 0 && fd_write_all(fd, id, strlen(id));
		if (*is_ours)
			return NULL;
		if (errno != EEXIST)
			return error_cannot_write(directory);
	}
	*is_ours = is_owner(owner_file, id, request.is_anonymous);
	return NULL;
}

static bool has_own_name(const char *directory)
{
	const char *name = path_base_name(directory);
	return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

struct error *job_directory_join(const char *path, struct rank_request request,
				 struct rank_place *out)
{
	for (unsigned number = 1; number <= MAX_DIRECTORIES; number++) {
		AUTO(memory_release) char *directory = numbered_path(path, number);
		if (!has_own_name(directory))
			return error_hint(error_new("a parallel job cannot write to '%s'", path),
					  "give -o the name of a directory for this job alone");
		bool is_ours;
		struct error *err = claim_directory(directory, request, &is_ours);
		if (err)
			return err;
		if (!is_ours)
			continue;

		AUTO(memory_release)
		char *file = string_format("%s/rank-%u" PROFILE_ENDING, directory, request.rank);
		AUTO(fd_close)
		int fd = create_new(file);
		// The job runs hotseat a second time, or its id has come round again.
		if (fd < 0 && errno == EEXIST)
			continue;
		if (fd < 0)
			return error_cannot_write(file);
		*out = (struct rank_place){.directory = TAKE(directory),
					   .file = TAKE(file),
					   .is_numbered = number > 1};
		return NULL;
	}
	return error_hint(
		error_new("%d earlier jobs have written beside %s", MAX_DIRECTORIES, path),
		OTHER_PATH_HINT);
}

bool job_directory_note_end(const struct rank_place *place)
{
	AUTO(memory_release) char *path = string_format("%s/" END_FILE, place->directory);
	AUTO(fd_close) int fd = create_new(path);
	return fd >= 0;
}

void rank_place_release(struct rank_place *place)
{
	free(place->directory);
	free(place->file);
}

static uint64_t modified_ns(const struct stat *info)
{
	return clock_ns_of(info->st_mtim);
}

char *job_directory_successor(const char *path)
{
	struct stat info;
	if (stat(path, &info) != 0)
		return NULL;
	uint64_t newest_ns = modified_ns(&info);
	char *newest = NULL;
	for (unsigned number = 2;; number++) {
		AUTO(memory_release) char *directory = numbered_path(path, number);
		AUTO(memory_release) char *owner_file = string_format("%s/" OWNER_FILE, directory);
		if (stat(owner_file, &info) != 0)
			return newest;
		if (modified_ns(&info) >= newest_ns) {
			newest_ns = modified_ns(&info);
			free(newest);
			newest = TAKE(directory);
		}
	}
}

static int is_profile(const struct dirent *entry)
{
	return text_ends_with(entry->d_name, PROFILE_ENDING);
}

struct error *job_directory_list(const char *directory, string_list *out)
{
	AUTO(memory_release) struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_profile, versionsort);
	if (count < 0)
		return error_errno("cannot list %s", directory);
	AUTO(memory_release) char *plain = numbered_path(directory, 1);
	for (int i = 0; i < count; i++) {
		string_list_adopt(out, string_format("%s/%s", plain, entries[i]->d_name));
		free(entries[i]);
	}
	return NULL;
}
