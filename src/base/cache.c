#include "base/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"

/// An entry is a file named after the hash of its key. It holds its bytes, then their checksum.
#define ENTRIES_FOLDER "entries"
/// Beside that folder. A key's lock is on one byte of this file, which stays empty.
#define LOCK_FILE "lock"
/// The holder of a lock may have been stopped.
#define LOCK_PATIENCE_NS (300 * NS_PER_S)
#define LOCK_POLL_NS (10 * NS_PER_MS)

struct stored_entry {
	char *name;
	time_t used;
	uint64_t size_bytes;
};

static bool make_own_folder(const char *path)
{
	// Under `sudo -E`, a folder that root made in someone's home would lock them out of it.
	AUTO(memory_release) char *parent = path_folder(path);
	struct stat info;
	if (stat(parent, &info) == 0 && (info.st_uid == geteuid() || (info.st_mode & S_IWOTH)))
		mkdir(path, S_IRWXU);
	return stat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
	       access(path, W_OK) == 0;
}

char *cache_folder(const char *name)
{
	const char *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	const char *temporary = getenv("TMPDIR");
	AUTO(string_list_release) string_list parents = {0};
	if (xdg && xdg[0] == '/')
		string_list_add(&parents, xdg);
	if (home && home[0] == '/')
		string_list_adopt(&parents, string_format("%s/.cache", home));
	// Package builds and compute nodes often have no home to write to.
	string_list_adopt(&parents,
			  string_format("%s/hotseat-cache-%u",
					temporary && *temporary ? temporary : "/tmp", geteuid()));
	VEC_FOREACH(parent, &parents) {
		AUTO(memory_release) char *own = string_format("%s/hotseat", *parent);
		AUTO(memory_release) char *folder = string_format("%s/%s", own, name);
		if (make_own_folder(*parent) && make_own_folder(own) && make_own_folder(folder))
			return TAKE(folder);
	}
	return NULL;
}

bool cache_is_on(void)
{
	const char *setting = getenv(CACHE_VARIABLE);
	return !setting || strcmp(setting, "off") != 0;
}

static char *entries_folder(void)
{
	return cache_is_on() ? cache_folder(ENTRIES_FOLDER) : NULL;
}

static char *entry_path(const char *folder, const char *key)
{
	XXH128_hash_t hash = XXH3_128bits(key, strlen(key));
	return string_format("%s/%016" PRIx64 "%016" PRIx64, folder, hash.high64, hash.low64);
}

static uint64_t checksum(const char *key, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, XXH3_64bits(key, strlen(key)));
}

bool cache_map(const char *key, struct cache_view *out)
{
	AUTO(memory_release) char *folder = entries_folder();
	AUTO(memory_release) char *path = folder ? entry_path(folder, key) : NULL;
	AUTO(fd_close) int fd = path ? file_open_in_root(-1, path) : -1;
	uint64_t stored_sum;
	struct stat info;
	if (fd < 0 || fstat(fd, &info) != 0 || (size_t)info.st_size < sizeof(stored_sum) ||
	    (size_t)info.st_size > CACHE_ENTRY_BYTES + sizeof(stored_sum))
		return false;

	// An entry is replaced by renaming, so the mapped file never changes.
	uint8_t *bytes = mmap(NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return false;
	*out = (struct cache_view){bytes, info.st_size - sizeof(stored_sum)};
	memcpy(&stored_sum, bytes + out->size, sizeof(stored_sum));
	if (stored_sum != checksum(key, bytes, out->size)) {
		cache_view_release(out);
		return false;
	}
	futimens(fd, NULL);
	return true;
}

void cache_view_release(struct cache_view *view)
{
	if (view->bytes)
		munmap(view->bytes, view->size + sizeof(uint64_t));
	*view = (struct cache_view){0};
}

bool cache_load(const char *key, struct buffer *out)
{
	AUTO(cache_view_release) struct cache_view view = {0};
	if (!cache_map(key, &view))
		return false;
	buffer_append(out, view.bytes, view.size);
	return true;
}

static int compare_newest_first(const void *left_item, const void *right_item)
{
	const struct stored_entry *left = left_item;
	const struct stored_entry *right = right_item;
	return COMPARE(right->used, left->used);
}

/// Drafts that killed writers have left behind go the same way as entries.
static void make_room(const char *folder, size_t wanted_bytes)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return;
	int folder_fd = dirfd(listing);
	AUTO(vec_release) VEC(struct stored_entry) entries = {0};
	struct stat info;
	for (const struct dirent *item; folder_fd >= 0 && (item = readdir(listing));)
		if (fstatat(folder_fd, item->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(info.st_mode))
			VEC_PUSH(&entries, (struct stored_entry){string_copy(item->d_name),
								 info.st_mtime, info.st_size});
	VEC_SORT(&entries, compare_newest_first);

	uint64_t total_bytes = wanted_bytes;
	VEC_FOREACH(entry, &entries) {
		total_bytes += entry->size_bytes;
		if (total_bytes > CACHE_TOTAL_BYTES)
			unlinkat(folder_fd, entry->name, 0);
		free(entry->name);
	}
	closedir(listing);
}

/// Writing past `ulimit -f` would end the process.
static bool may_write(size_t size)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void cache_store(const char *key, const void *bytes, size_t size)
{
	AUTO(memory_release) char *folder = entries_folder();
	if (!folder || size > CACHE_ENTRY_BYTES || !may_write(size + sizeof(uint64_t)))
		return;
	make_room(folder, size);

	AUTO(memory_release) char *path = entry_path(folder, key);
	uint64_t sum = checksum(key, bytes, size);
	const struct iovec parts[] = {{(void *)bytes, size}, {&sum, sizeof(sum)}};
	// An entry that cannot be stored is only made again.
	AUTO(error_release)
	struct error *err = file_replace_parts(path, S_IRUSR | S_IWUSR, parts, ARRAY_LENGTH(parts));
}

int cache_lock(const char *key)
{
	AUTO(memory_release) char *folder = entries_folder();
	AUTO(memory_release) char *path = folder ? string_format("%s/../" LOCK_FILE, folder) : NULL;
	int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
	struct flock lock = {.l_type = F_WRLCK,
			     .l_start = (off_t)(XXH3_64bits(key, strlen(key)) % INT32_MAX),
			     .l_len = 1};
	uint64_t start_ns = clock_now_ns();
	while (fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) != 0) {
		bool is_held = errno == EAGAIN || errno == EACCES;
		uint64_t waited_ns = clock_now_ns() - start_ns;
		if (!is_held || waited_ns > LOCK_PATIENCE_NS) {
			fd_close(&fd);
			break;
		}
		// Thousands of ranks may be asking one file server, so they ask ever less often.
		const uint64_t share_of_wait = 16;
		clock_sleep_ns(LOCK_POLL_NS + waited_ns / share_of_wait);
	}
	return fd;
}
