#include "formats/perf/binaries.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/line_reader.h"

#define ARCHIVE_HINT \
	"unpack the result of `perf archive` into ~/.debug, or run `perf script` where it was recorded"
#define RUNNING_SYMBOLS "/proc/kallsyms"

bool recording_is_local(const struct perf_header *header)
{
	struct utsname here;
	return uname(&here) == 0 && header->host && header->kernel_release &&
	       strcmp(header->host, here.nodename) == 0 &&
	       strcmp(header->kernel_release, here.release) == 0;
}

/// perf record keeps what it sampled there. Returns NULL if there can be no such file.
static char *cached_path(const char *build_id, const char *name)
{
	const char *home = getenv("HOME");
	if (!home || strlen(build_id) <= 2)
		return NULL;
	return string_format("%s/.debug/.build-id/%.2s/%s/%s", home, build_id, build_id + 2, name);
}

/// Opening a device can have effects, so nothing else is opened.
static int open_regular(const char *path)
{
	if (!path || path[0] != '/' || !path_is_regular_file(path))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/// A file that is built again often gets its old inode, but then in a new generation. Where the
/// file system tells that, it also shows that this is the machine, which a cut recording does not
/// say.
static bool is_untouched(int fd, const struct file_identity *identity,
			 const struct recording_origin *origin)
{
	struct stat info;
	if (fstat(fd, &info) != 0 || info.st_ino != identity->inode ||
	    clock_ns_of(info.st_mtim) > clock_ns_of(origin->written))
		return false;
	long generation = 0;
	if (identity->inode_generation == 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0)
		return origin->is_local;
	return (uint32_t)generation == (uint32_t)identity->inode_generation;
}

static struct error *open_at(const char *route, const struct file_identity *identity,
			     const struct recording_origin *origin, struct elf_file **out)
{
	AUTO(fd_close) int fd = open_regular(route);
	if (fd < 0)
		return error_hint(error_new("it is not on this machine, or cannot be read"),
				  ARCHIVE_HINT);
	if (!*identity->build_id && !is_untouched(fd, identity, origin))
		return error_hint(error_new("the recording has no build id for it, and the file "
					    "here may be another"),
				  "record with --buildid-mmap");
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open_fd(fd, identity->path, &file));
	if (!file)
		return error_hint(error_new("the file here is not x86-64 ELF"),
				  "run `perf script` where it was recorded, and name its output");
	if (*identity->build_id && !build_id_matches(identity->build_id, elf_file_build_id(file)))
		return error_hint(error_new("the file here is from another build"), ARCHIVE_HINT);
	*out = TAKE(file);
	return NULL;
}

static struct error *open_own_vdso(const struct file_identity *identity,
				   const struct recording_origin *origin, struct elf_file **out)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_open_vdso();
	if (!file ||
	    !(*identity->build_id ? build_id_matches(identity->build_id, elf_file_build_id(file))
				  : origin->is_local))
		return error_hint(error_new("it belongs to another kernel"), ARCHIVE_HINT);
	*out = TAKE(file);
	return NULL;
}

struct error *binary_open(const struct file_identity *identity,
			  const struct recording_origin *origin, struct elf_file **out)
{
	bool is_vdso = strcmp(identity->path, VDSO_PATH) == 0;
	AUTO(error_release)
	struct error *err = is_vdso ? open_own_vdso(identity, origin, out)
				    : open_at(identity->path, identity, origin, out);
	if (!err)
		return NULL;
	AUTO(memory_release) char *copy = cached_path(identity->build_id, is_vdso ? "vdso" : "elf");
	AUTO(error_release) struct error *second_err = open_at(copy, identity, origin, out);
	return second_err ? TAKE(err) : NULL;
}

struct error *binary_open_perf_map(uint32_t pid, const struct recording_origin *origin,
				   struct symbolizer **out)
{
	if (!origin->is_local)
		return error_hint(error_new("the code was generated on another machine"),
				  "run `perf script` there, and name its output");
	AUTO(memory_release) char *path = string_format("/tmp/perf-%u.map", pid);
	struct stat info;
	if (lstat(path, &info) == 0 &&
	    (!S_ISREG(info.st_mode) || (geteuid() && info.st_uid && info.st_uid != geteuid())))
		return error_hint(error_new("%s is not a file of yours", path),
				  "report as the user who ran the program");
	*out = symbolizer_for_perf_map(-1, path);
	return NULL;
}

static struct build_id_text running_kernel_build_id(void)
{
	AUTO(buffer_release) struct buffer notes = {0};
	error_free(file_read("/sys/kernel/notes", &notes));
	struct fields in = fields_over(notes.bytes, notes.size, false);
	while (!in.has_failed) {
		uint64_t name_bytes = fields_u32(&in);
		uint64_t value_bytes = fields_u32(&in);
		uint32_t type = fields_u32(&in);
		struct fields name = fields_take(&in, (name_bytes + 3) / 4, 4);
		struct fields value = fields_take(&in, (value_bytes + 3) / 4, 4);
		if (type == NT_GNU_BUILD_ID && strcmp(fields_string(&name), "GNU") == 0)
			return build_id_format(value);
	}
	return (struct build_id_text){""};
}

/// Returns 0 if the list lacks it, or hides addresses.
static uint64_t listed_address(const char *path, const char *symbol)
{
	AUTO(line_reader_release) struct line_reader lines = {.fd = open_regular(path)};
	for (char *line; lines.fd >= 0 && (line = line_reader_next(&lines));) {
		uint64_t address;
		if (line_take_hex(&line, &address) && line[0] && line[1] == ' ' &&
		    strcmp(line + 2, symbol) == 0)
			return address;
	}
	return 0;
}

struct error *binary_open_kernel(const char *build_id, struct kernel_anchor anchor,
				 const struct recording_origin *origin, struct symbolizer **out,
				 uint64_t *shift_out)
{
	if (!*anchor.symbol || anchor.runtime_addr == 0)
		return error_hint(error_new("the recording does not say where the kernel was"),
				  "record as root, or set the sysctl kernel.kptr_restrict=0");
	bool is_running = *build_id ? build_id_matches(build_id, running_kernel_build_id().text)
				    : origin->is_local;
	uint64_t address = is_running ? listed_address(RUNNING_SYMBOLS, anchor.symbol) : 0;
	if (address && (*build_id || address == anchor.runtime_addr)) {
		*out = symbolizer_for_kernel();
		*shift_out = address - anchor.runtime_addr;
		return NULL;
	}
	AUTO(memory_release) char *copy = cached_path(build_id, "kallsyms");
	address = listed_address(copy, anchor.symbol);
	if (address) {
		*out = symbolizer_for_kallsyms(copy, NULL);
		*shift_out = address - anchor.runtime_addr;
		return NULL;
	}
	if (is_running)
		return error_hint(error_new(RUNNING_SYMBOLS " hides its addresses, or is of a "
							    "later boot"),
				  "report as root, or record with --buildid-mmap");
	return error_hint(error_new("it is not the kernel that runs here"), ARCHIVE_HINT);
}

/// "snd_hda 4096 1 - Live 0xffffffffc0000000" is from snd-hda.ko, which perf may call [snd_hda].
static bool line_is_of_module(const char *line, const char *path)
{
	const char *name = path[0] == '[' ? path + 1 : path_base_name(path);
	size_t length = strcspn(name, ".]");
	for (size_t i = 0; i < length; i++)
		if (line[i] != (name[i] == '-' ? '_' : name[i]))
			return false;
	return line[length] == ' ';
}

bool kernel_module_is_loaded(const char *path, uint64_t runtime_addr)
{
	AUTO(line_reader_release) struct line_reader lines = {.fd = open_regular("/proc/modules")};
	for (char *line; lines.fd >= 0 && (line = line_reader_next(&lines));) {
		const char *address = strstr(line, " 0x");
		if (address && line_is_of_module(line, path))
			return strtoull(address, NULL, 16) == runtime_addr;
	}
	return false;
}
