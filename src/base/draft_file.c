#include "base/draft_file.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

struct error *draft_file_open(struct draft_file *file, const char *path)
{
	struct stat old;
	file->path = realpath(path, NULL);
	if (!file->path)
		file->path = string_copy(path);
	bool exists = lstat(file->path, &old) == 0;
	if (exists && !S_ISREG(old.st_mode)) {
		file->stream = fopen(path, "we");
		return file->stream ? NULL : error_errno("cannot write %s", path);
	}
	if (exists && access(file->path, W_OK) != 0)
		return error_errno("cannot write %s", path);

	AUTO(memory_release) char *draft = string_format("%s.%lx.tmp", file->path, clock_now_ns());
	file->stream = fopen(draft, "wxe");
	if (!file->stream)
		return error_errno("cannot write %s", path);
	file->draft_path = TAKE(draft);
	if (exists && fchmod(fileno(file->stream), old.st_mode & ALLPERMS) != 0)
		return error_errno("cannot write %s", path);
	return NULL;
}

struct error *draft_file_commit(struct draft_file *file)
{
	if (fflush(file->stream) != 0 || ferror(file->stream) || fclose(TAKE(file->stream)) != 0 ||
	    (file->draft_path && rename(file->draft_path, file->path) != 0))
		return error_errno("cannot write %s", file->path);
	free(TAKE(file->draft_path));
	return NULL;
}

void draft_file_release(struct draft_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->draft_path)
		unlink(file->draft_path);
	free(file->draft_path);
	free(file->path);
}
