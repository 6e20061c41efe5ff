#include "predict/archive.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbols/static_library.h"

struct unpacking {
	const char *folder;
	struct archive *out;
};

static struct error *list_member(void *context, const char *path)
{
	struct unpacking *unpacking = context;
	string_list_add(&unpacking->out->names, path_base_name(path));
	string_list_add(&unpacking->out->paths, path);
	return NULL;
}

static struct error *copy_member(void *context, const char *name, Elf *member)
{
	struct unpacking *unpacking = context;
	struct archive *out = unpacking->out;
	size_t size;
	const char *bytes = elf_rawfile(member, &size);
	if (!bytes)
		return NULL;
	string_list_add(&out->names, name);
	string_list_adopt(&out->paths,
			  string_format("%s/%zu", unpacking->folder, out->paths.count));
	const char *copy = VEC_LAST(&out->paths);
	AUTO(fd_close) int fd = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0 || !fd_write_all(fd, bytes, size))
		return error_errno("cannot write %s", copy);
	return NULL;
}

struct error *archive_unpack(const char *path, const char *folder, struct archive *out)
{
	if (mkdir(folder, S_IRWXU) != 0)
		return error_errno("cannot create %s", folder);
	struct unpacking unpacking = {folder, out};
	return static_library_visit(path,
				    (struct member_visitor){copy_member, list_member, &unpacking});
}

void archive_release(struct archive *archive)
{
	string_list_release(&archive->names);
	string_list_release(&archive->paths);
}
