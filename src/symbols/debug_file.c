#include "symbols/debug_file.h"

#include <libdeflate.h>
#include <lzma.h>

#include "base/file.h"
#include "symbols/debuginfod.h"
#include "symbols/dwarf_image.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
	MAX_EMBEDDED_BYTES = 256 << 20,
	FIRST_EMBEDDED_BYTES = 1 << 20,
};

/// The search for one file.
struct hunt {
	const struct debug_search *search;
	/// "" if the checksum has to decide.
	const char *build_id;
	uint32_t checksum;
	/// A file with DWARF ends the search. One with only symbols is kept in case there is none.
	struct elf_file *found;
	bool is_over;
	/// What was wrong with the first file that was turned down.
	struct error *rejection;
};

static bool is_wanted(const struct hunt *hunt, const struct elf_file *file)
{
	if (*hunt->build_id)
		return strcmp(elf_file_build_id(file), hunt->build_id) == 0;
	size_t size = 0;
	const char *bytes = elf_rawfile(elf_file_handle(file), &size);
	return libdeflate_crc32(0, bytes, size) == hunt->checksum;
}

static void reject(struct hunt *hunt, struct error *reason)
{
	if (hunt->rejection)
		error_free(reason);
	else
		hunt->rejection = reason;
}

static void try_file(struct hunt *hunt, int root_fd, const char *path)
{
	if (hunt->is_over)
		return;
	AUTO(fd_close) int fd = file_open_in_root(root_fd, path);
	if (fd < 0)
		return;
	AUTO(elf_file_release) struct elf_file *file = NULL;
	struct error *err = elf_file_open_fd(fd, path, &file);
	if (err) {
		reject(hunt, err);
		return;
	}
	if (!is_wanted(hunt, file)) {
		reject(hunt,
		       error_hint(error_new("%s is from another build, and was not used", path),
				  "install the debug file of this build"));
		return;
	}
	GElf_Shdr symbols;
	hunt->is_over = file_has_dwarf(file);
	if (hunt->is_over || (!hunt->found && elf_file_find_section(file, ".symtab", &symbols))) {
		elf_file_release(&hunt->found);
		hunt->found = TAKE(file);
	}
}

static void add_build_id_path(const struct hunt *hunt, const char *folder, string_list *paths)
{
	if (*hunt->build_id)
		string_list_adopt(paths, string_format("%s/.build-id/%.2s/%s.debug", folder,
						       hunt->build_id, hunt->build_id + 2));
}

static void try_files(struct hunt *hunt, int root_fd, const string_list *paths)
{
	VEC_FOREACH(path, paths)
		try_file(hunt, root_fd, *path);
}

static void try_servers(struct hunt *hunt)
{
	if (hunt->is_over || !hunt->search->use_debuginfod || !*hunt->build_id)
		return;
	AUTO(memory_release) char *path = NULL;
	struct error *err = debuginfod_fetch(hunt->build_id, &path);
	if (err)
		reject(hunt, err);
	else if (path)
		try_file(hunt, -1, path);
}

/// `linked_paths` are where the link in the file leads, and `name` is the base name that it gives,
/// or NULL.
static struct error *run_hunt(struct hunt *hunt, const string_list *linked_paths, const char *name,
			      struct elf_file **out)
{
	AUTO(string_list_release) string_list usual = {0};
	add_build_id_path(hunt, SYSTEM_DEBUG_FOLDER, &usual);
	VEC_FOREACH(path, linked_paths)
		string_list_add(&usual, *path);
	AUTO(string_list_release) string_list extra = {0};
	for (char *const *folder = hunt->search->folders; folder && *folder; folder++) {
		add_build_id_path(hunt, *folder, &extra);
		if (name)
			string_list_adopt(&extra, string_format("%s/%s", *folder, name));
	}

	if (hunt->search->root_fd >= 0)
		try_files(hunt, hunt->search->root_fd, &usual);
	try_files(hunt, -1, &usual);
	try_files(hunt, -1, &extra);
	try_servers(hunt);

	*out = hunt->found;
	if (!hunt->found)
		return hunt->rejection;
	error_free(hunt->rejection);
	return NULL;
}

/// The section holds a name, padding, and a checksum in its last four bytes.
static const char *read_debug_link(const struct elf_file *module, uint32_t *checksum)
{
	struct cursor link;
	struct cursor padding;
	const char *name;
	if (!elf_file_section(module, ".gnu_debuglink", &link) || !cursor_string(&link, &name) ||
	    !cursor_slice(&link, cursor_left(&link) - sizeof(*checksum), &padding) ||
	    !cursor_u32(&link, checksum))
		return NULL;
	return path_base_name(name);
}

struct error *debug_file_find(const struct elf_file *module, const struct debug_search *search,
			      struct elf_file **out)
{
	struct hunt hunt = {.search = search, .build_id = elf_file_build_id(module)};
	const char *name = read_debug_link(module, &hunt.checksum);
	AUTO(string_list_release) string_list paths = {0};
	if (name) {
		AUTO(memory_release) char *folder = path_folder(search->path);
		if (strcmp(name, path_base_name(search->path)) != 0)
			string_list_adopt(&paths, string_format("%s/%s", folder, name));
		string_list_adopt(&paths, string_format("%s/.debug/%s", folder, name));
		string_list_adopt(&paths, string_format(SYSTEM_DEBUG_FOLDER "%s/%s", folder, name));
	}
	return run_hunt(&hunt, &paths, name, out);
}

struct error *debug_file_find_shared(const struct elf_file *holder,
				     const struct debug_search *search, struct elf_file **out)
{
	*out = NULL;
	struct cursor link;
	const char *name;
	if (!elf_file_section(holder, ".gnu_debugaltlink", &link))
		return NULL;
	if (!cursor_string(&link, &name) || cursor_left(&link) == 0)
		return error_new("%s has a damaged link to its dwz file", elf_file_path(holder));
	AUTO(buffer_release) struct buffer build_id = {0};
	for (uint8_t byte; cursor_u8(&link, &byte);)
		buffer_printf(&build_id, "%02x", byte);

	AUTO(string_list_release) string_list paths = {0};
	if (*name == '/') {
		string_list_add(&paths, name);
	} else {
		// The holder may have been reached through a link in .build-id.
		AUTO(memory_release) char *real = realpath(elf_file_path(holder), NULL);
		AUTO(memory_release)
		char *folder = path_folder(real ? real : elf_file_path(holder));
		AUTO(memory_release) char *module_folder = path_folder(search->path);
		string_list_adopt(&paths, string_format("%s/%s", folder, name));
		string_list_adopt(&paths, string_format("%s/%s", module_folder, name));
	}
	struct hunt hunt = {.search = search, .build_id = buffer_text(&build_id)};
	struct error *err = run_hunt(&hunt, &paths, path_base_name(name), out);
	if (err || *out)
		return err;
	return error_hint(error_new("its debug information needs %s, which is missing", name),
			  "install the whole debug package");
}

struct elf_file *debug_file_embedded(const struct elf_file *module)
{
	struct cursor packed;
	if (!elf_file_section(module, ".gnu_debugdata", &packed))
		return NULL;

	AUTO(buffer_release) struct buffer image = {0};
	lzma_ret result = LZMA_BUF_ERROR;
	for (size_t room = FIRST_EMBEDDED_BYTES;
	     result == LZMA_BUF_ERROR && room <= MAX_EMBEDDED_BYTES; room *= 4) {
		uint64_t memory_limit = MAX_EMBEDDED_BYTES;
		size_t consumed = 0;
		uint8_t *place = buffer_reserve(&image, room);
		result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &consumed,
						   packed.size, place, &image.size, room);
	}
	struct elf_file *file = NULL;
	if (result == LZMA_OK)
		error_free(elf_file_open_memory(image.bytes, image.size, elf_file_path(module),
						&file));
	return file;
}
