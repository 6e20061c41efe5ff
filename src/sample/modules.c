#include "sample/modules.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/module_path.h"
#include "target/memory_file.h"

#define KERNEL "[kernel]"

static uint64_t inode_at(pid_t pid, const char *name)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/%s", pid, name);
	struct stat info;
	return stat(path, &info) == 0 ? info.st_ino : 0;
}

/// Returns -1 if the process has gone.
static int root_of(struct module_set *set, pid_t pid)
{
	struct process_root root = {
		.inode = inode_at(pid, "root"),
		.mount_namespace = inode_at(pid, "ns/mnt"),
	};
	VEC_FOREACH(known, &set->roots)
		if (known->inode == root.inode && known->mount_namespace == root.mount_namespace)
			return known->fd;

	AUTO(memory_release) char *path = string_format("/proc/%d/root", pid);
	root.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root.fd >= 0)
		VEC_PUSH(&set->roots, root);
	return root.fd;
}

static uint32_t add_entry(struct module_set *set, struct sampled_module module)
{
	struct module_entry entry = {
		.module = memory_new(1, sizeof(module)),
		.table = module.file ? unwind_table_new(module.file) : NULL,
	};
	*entry.module = module;
	VEC_PUSH(&set->entries, entry);
	return (uint32_t)set->entries.count - 1;
}

/// Returns where the index of the module with this description is kept in `by_key`.
static uint64_t key_of(struct module_set *set, const char *path, const char *build_id,
		       const struct mapping_news *news)
{
	AUTO(memory_release)
	char *text = *build_id ? string_format("%s %s", build_id, path)
			       : string_format("%" PRIu64 ".%" PRIu64 " %s", news->inode,
					       news->inode_generation, path);
	return string_table_intern(&set->keys, text);
}

/// Opens `route` if it leads to the file that was mapped, and otherwise returns NULL.
static struct elf_file *try_route(const char *route, const char *path,
				  const struct mapping_news *news)
{
	struct stat info;
	if (stat(route, &info) != 0 || !S_ISREG(info.st_mode))
		return NULL;
	AUTO(fd_close) int fd = open(route, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &info) != 0 || (!*news->build_id && info.st_ino != news->inode))
		return NULL;

	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open_fd(fd, path, &file));
	if (file && *news->build_id && strcmp(elf_file_build_id(file), news->build_id) != 0)
		return NULL;
	return TAKE(file);
}

static struct elf_file *open_mapped_file(pid_t pid, const char *path,
					 const struct mapping_news *news)
{
	// The last two also reach a deleted file; map_files only for a privileged user.
	AUTO(string_list_release) string_list routes = {0};
	string_list_adopt(&routes, string_format("/proc/%d/root%s", pid, path));
	string_list_add(&routes, path);
	string_list_adopt(&routes, string_format("/proc/%d/exe", pid));
	string_list_adopt(&routes, string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
						 news->start, news->end));
	struct elf_file *file = NULL;
	for (size_t i = 0; i < routes.count && !file; i++)
		file = try_route(routes.items[i], path, news);

	const char *original = memory_file_original(path);
	struct stat info;
	if (!file && original && stat(original, &info) == 0) {
		struct mapping_news same = *news;
		same.inode = info.st_ino;
		file = try_route(original, path, &same);
	}
	return file;
}

/// Returns NO_INDEX for memory that only looks like a file.
static uint32_t open_module(struct module_set *set, pid_t pid, const char *path,
			    const struct mapping_news *news)
{
	AUTO(elf_file_release)
	struct elf_file *file = strcmp(path, VDSO_PATH) == 0 ? elf_file_open_vdso()
							     : open_mapped_file(pid, path, news);
	if (!file && module_path_is_fileless(path))
		return NO_INDEX;

	// The kernel gives a build id only if it is at hand, so one file can have two descriptions.
	uint64_t key = key_of(set, path, file ? elf_file_build_id(file) : news->build_id, news);
	uint32_t index = index_map_get(&set->by_key, key);
	if (index != NO_INDEX)
		return index;

	struct sampled_module module = {
		.path = string_copy(path),
		.file = TAKE(file),
		.root_fd = root_of(set, pid),
	};
	index = add_entry(set, module);
	index_map_put(&set->by_key, key, index);
	return index;
}

bool module_set_map(struct module_set *set, pid_t pid, const struct mapping_news *news,
		    struct code_mapping *out)
{
	if (news->path[0] != '/' && strcmp(news->path, VDSO_PATH) != 0)
		return false;
	AUTO(memory_release) char *path = module_path_undeleted(news->path);

	uint64_t key = key_of(set, path, news->build_id, news);
	uint32_t index = index_map_get(&set->by_key, key);
	// An inode does not tell one content from the next.
	const struct elf_file *known =
		index == NO_INDEX ? NULL : set->entries.items[index].module->file;
	if (!*news->build_id && known && elf_file_is_overwritten(known)) {
		index_map_take(&set->by_key, key);
		index = NO_INDEX;
	}
	if (index == NO_INDEX)
		index = open_module(set, pid, path, news);
	if (index == NO_INDEX)
		return false;
	index_map_put(&set->by_key, key, index);

	// Without the file, its offsets are the best addresses there are.
	const struct module_entry *entry = &set->entries.items[index];
	*out = (struct code_mapping){
		.start = news->start,
		.end = news->end,
		.load_bias = news->start - news->file_offset,
		.module = index,
		.table = entry->table,
	};
	return !entry->module->file || elf_file_load_bias(entry->module->file, news->start,
							  news->file_offset, &out->load_bias);
}

uint32_t module_set_add_generated(struct module_set *set, pid_t pid, uint32_t forked_from)
{
	pid_t own_pid = (pid_t)proc_status_number(pid, "NSpid");
	struct sampled_module module = {
		.kind = MODULE_GENERATED,
		.path = string_copy("[generated]"),
		.root_fd = root_of(set, pid),
		.own_pid = own_pid ? own_pid : pid,
		.forked_from = forked_from,
	};
	return add_entry(set, module);
}

uint32_t module_set_kernel(struct module_set *set)
{
	uint64_t key = string_table_intern(&set->keys, KERNEL);
	if (index_map_get(&set->by_key, key) == NO_INDEX) {
		struct sampled_module module = {
			.kind = MODULE_KERNEL, .path = string_copy(KERNEL), .root_fd = -1};
		index_map_put(&set->by_key, key, add_entry(set, module));
	}
	return index_map_get(&set->by_key, key);
}

void module_set_release(struct module_set *set)
{
	VEC_FOREACH(entry, &set->entries) {
		unwind_table_release(&entry->table);
		elf_file_release(&entry->module->file);
		free(entry->module->path);
		free(entry->module);
	}
	VEC_FOREACH(root, &set->roots)
		fd_close(&root->fd);
	vec_release(&set->entries);
	vec_release(&set->roots);
	string_table_release(&set->keys);
	index_map_release(&set->by_key);
}
