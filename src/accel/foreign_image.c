#include "accel/foreign_image.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "accel/image.h"
#include "accel/state.h"
#include "base/file.h"
#include "profile/module_path.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_walk.h"
#include "target/memory_file.h"
#include "target/memory_map.h"
#include "target/proc.h"

typedef VEC(struct mapping_news) mapping_list;

static bool is_image(const struct mapping_news *mapping)
{
	const char *name = path_base_name(mapping->path);
	return strstr(name, IMAGE_OPTIMISED_MARK) || strstr(name, IMAGE_INSTRUMENTED_MARK);
}

static char *find_jump(pid_t tid, const struct elf_file *executable, uint64_t load_bias,
		       const mapping_list *images)
{
	struct symbol_walk walk = symbol_walk_begin(executable, SHT_SYMTAB);
	for (GElf_Sym symbol; symbol_walk_next(&walk, &symbol);) {
		uint64_t target;
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    !image_read_jump(tid, load_bias + symbol.st_value, &target))
			continue;
		VEC_FOREACH(image, images)
			if (target >= image->start && target < image->end)
				return string_copy(image->path);
	}
	return NULL;
}

/// The path of the mapping of an image that calls go to, or NULL.
static char *find_active_image(pid_t pid)
{
	pid_t tid = proc_living_thread(pid);
	AUTO(memory_release) char *link = proc_executable_link(tid);
	AUTO(elf_file_release) struct elf_file *executable = NULL;
	AUTO(buffer_release) struct buffer maps = {0};
	char program[PATH_MAX] = "";
	error_free(elf_file_open(link, &executable));
	if (!executable || readlink(link, program, sizeof(program) - 1) < 0 ||
	    !proc_read(tid, "maps", &maps))
		return NULL;

	AUTO(vec_release) mapping_list images = {0};
	uint64_t load_bias = 0;
	bool has_bias = false;
	char *rest = (char *)maps.bytes;
	for (struct mapping_news mapping; mapping_news_next(&rest, &mapping);) {
		if (strcmp(mapping.path, program) == 0)
			has_bias = has_bias || elf_file_load_bias(executable, mapping.start,
								  mapping.file_offset, &load_bias);
		else if (is_image(&mapping))
			VEC_PUSH(&images, mapping);
	}
	return has_bias && images.count > 0 ? find_jump(tid, executable, load_bias, &images) : NULL;
}

/// An image lies in the folder of the process for which it was made.
static struct error *describe(pid_t pid, const char *image_path)
{
	AUTO(memory_release) char *folder = path_folder(image_path);
	AUTO(memory_release) char *root = path_folder(folder);
	pid_t owner = (pid_t)strtol(path_base_name(folder), NULL, 10);
	if (owner > 0 && owner != pid)
		return error_hint(error_new("process %d is accelerated as a worker of process %d",
					    pid, owner),
				  "`hotseat accel stop %d` restores that and its workers", owner);
	return error_hint(error_new("process %d was accelerated by another user, or with another "
				    "state folder",
				    pid),
			  "run `hotseat accel stop %d` as that user, with " ACCEL_STATE_VARIABLE
			  "=%s",
			  pid, owner > 0 ? root : "FOLDER");
}

struct error *foreign_image_check(pid_t pid, const char *own_folder)
{
	AUTO(memory_release) char *mapped = find_active_image(pid);
	if (!mapped)
		return NULL;
	AUTO(memory_release) char *undeleted = module_path_undeleted(mapped);
	const char *path = memory_file_original(undeleted) ?: undeleted;
	AUTO(memory_release)
	char *own = own_folder ? string_format("%s/%s", own_folder, path_base_name(path)) : NULL;
	return own && access(own, F_OK) == 0 ? NULL : describe(pid, path);
}
