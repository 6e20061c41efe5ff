#include "translate/file_view.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "engine.h"
#include "kernel.h"

struct file_view file_view_open(const char *path)
{
	struct file_view view = {0};
	long fd = KERNEL_CALL(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return view;
	struct stat status = {0};
	if (KERNEL_CALL(SYS_fstat, fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
		view.bytes = kernel_address(KERNEL_CALL(SYS_mmap, engine_reserve(status.st_size),
							status.st_size, PROT_READ,
							MAP_PRIVATE | MAP_FIXED, fd, 0));
	KERNEL_CALL(SYS_close, fd);
	if (view.bytes) {
		view.size_bytes = status.st_size;
		view.modified_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	}
	return view;
}

void file_view_close(struct file_view view)
{
	if (view.bytes)
		KERNEL_CALL(SYS_munmap, view.bytes, view.size_bytes);
}
