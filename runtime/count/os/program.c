#include "program.h"

#include "kernel.h"
#include "layout.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef AT_EXECVE_CHECK
#define AT_EXECVE_CHECK 0x10000
#endif

/// Whether the kernel would refuse the path out of hand, as in most steps of a search of PATH.
static bool program_is_missing(const char *path)
{
	struct stat status = {0};
	return KERNEL_CALL(SYS_stat, path, &status) < 0 || !S_ISREG(status.st_mode);
}

bool program_is_text(const char *path)
{
	char head[SCRIPT_HEAD_BYTES] = {0};
	long fd = KERNEL_CALL(SYS_open, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	long size = KERNEL_CALL(SYS_read, fd, head, sizeof(head) - 1);
	KERNEL_CALL(SYS_close, fd);
	// As for the shells, the first line decides: an archive may follow a script.
	long first_line = (long)strcspn(head, "\n");
	return first_line == size || head[first_line] == '\n';
}

static bool may_execute(const char *path, int fd)
{
	// From Linux 6.14 the kernel gives its whole verdict, with busy files and security modules.
	const char *const arguments[] = {path, NULL};
	long result =
		KERNEL_CALL(SYS_execveat, fd, "", arguments, NULL, AT_EMPTY_PATH | AT_EXECVE_CHECK);
	if (result != -EINVAL && result != -ENOSYS)
		return result == 0;
	result = KERNEL_CALL(SYS_faccessat2, fd, "", X_OK, AT_EMPTY_PATH | AT_EACCESS);
	if (result == -ENOSYS || result == -EPERM)
		result = KERNEL_CALL(SYS_access, path, X_OK);
	return result == 0;
}

/// Returns a descriptor, or -1.
static int open_executable(const char *path, int fd)
{
	if (fd < 0 && !program_is_missing(path))
		fd = (int)KERNEL_CALL(SYS_open, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (may_execute(path, fd))
		return fd;
	KERNEL_CALL(SYS_close, fd);
	return -1;
}

static bool gains_privileges(int fd)
{
	struct stat status = {0};
	struct statfs file_system = {0};
	KERNEL_CALL(SYS_fstat, fd, &status);
	KERNEL_CALL(SYS_fstatfs, fd, &file_system);
	if ((file_system.f_flags & ST_NOSUID) || KERNEL_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) == 1)
		return false;
	uid_t user = geteuid();
	const mode_t set_group = S_ISGID | S_IXGRP;
	return ((status.st_mode & S_ISUID) && status.st_uid != user) ||
	       ((status.st_mode & set_group) == set_group && status.st_gid != getegid()) ||
	       (user != 0 && KERNEL_CALL(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0);
}

static const char *open_parts(const char *path, int fd, struct program *program)
{
	struct script_line line;
	program->executable.fd = fd = open_executable(path, fd);
	while (fd >= 0 && script_line_read(fd, &line)) {
		if (program->script_count == MOST_SCRIPTS)
			return "its scripts are nested too deeply";
		program->scripts[program->script_count++] = line;
		KERNEL_CALL(SYS_close, fd);
		program->executable.fd = fd = open_executable(line.interpreter, -1);
	}
	if (fd < 0)
		return "it cannot be read";
	if (!elf_program_read(fd, &program->executable))
		return "it is not a 64-bit x86 program";
	if (program->executable.start_vaddr == LAYOUT_ENGINE)
		return "it is the engine of another `hotseat count`, which does the counting";
	if (gains_privileges(fd))
		return "it is set-user-ID or set-group-ID, or has capabilities";
	if (!program->executable.interpreter[0])
		return NULL;
	program->interpreter.fd = fd = open_executable(program->executable.interpreter, -1);
	if (fd < 0 || !elf_program_read(fd, &program->interpreter))
		return "its dynamic loader cannot be read";
	return NULL;
}

const char *program_open(const char *path, int fd, struct program *out)
{
	out->script_count = 0;
	out->interpreter.fd = -1;
	const char *obstacle = open_parts(path, fd, out);
	if (obstacle)
		program_close(out);
	return obstacle;
}

void program_close(struct program *program)
{
	if (program->executable.fd >= 0)
		KERNEL_CALL(SYS_close, program->executable.fd);
	if (program->interpreter.fd >= 0)
		KERNEL_CALL(SYS_close, program->interpreter.fd);
}
