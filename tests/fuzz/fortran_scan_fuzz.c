/// The search for modules in a Fortran source, in both forms.
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "capture/fortran_scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	// Without a slash, no included file is found.
	if (size > 0 && memchr(bytes, '/', size))
		return 0;
	AUTO(fd_close) int fd = memfd_create("source", MFD_CLOEXEC);
	if (!fd_write_all(fd, bytes, size))
		return 0;
	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", fd);
	AUTO(module_mentions_release) struct module_mentions mentions = {0};
	fortran_scan(path, false, &(string_list){0}, &mentions);
	fortran_scan(path, true, &(string_list){0}, &mentions);
	return 0;
}
