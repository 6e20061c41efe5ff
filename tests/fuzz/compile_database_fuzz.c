/// Reading a compile_commands.json.
#include <assert.h>
#include <sys/mman.h>

#include "base/file.h"
#include "predict/sources.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void read_database(const void *bytes, size_t size)
{
	AUTO(fd_close) int fd = memfd_create("database", MFD_CLOEXEC);
	bool written = fd_write_all(fd, bytes, size);
	assert(written);
	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", fd);
	AUTO(source_jobs_release) struct source_jobs jobs = {0};
	error_free(source_jobs_add_database(&jobs, path));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	// "@" would name a response file to read.
	if (memchr(bytes, '@', size))
		return 0;
	read_database(bytes, size);
	AUTO(memory_release)
	char *entry =
		string_format("[{\"directory\": \".\", \"command\": \"%.*s\"}]", (int)size, bytes);
	read_database(entry, strlen(entry));
	return 0;
}
