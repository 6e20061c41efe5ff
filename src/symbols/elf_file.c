#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/static_library.h"

/// Libtool names itself in the first lines of its wrapper scripts.
enum {
	HEAD_BYTES = 512
};

enum {
	PAGE_BYTES = 4096
};

struct elf_file {
	char *path;
	/// The contents, if they were not mapped from a file.
	struct buffer image;
	Elf *elf;
	GElf_Ehdr header;
	struct cursor contents;
	VEC(GElf_Phdr) segments;
	struct buffer build_id;
	/// When it was opened. Zeroed if it is not mapped from a file.
	struct stat info;
};

struct file_head {
	char text[HEAD_BYTES + 1];
};

static struct file_head read_head(const char *path)
{
	struct file_head head = {0};
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || pread(fd, head.text, HEAD_BYTES, 0) < 0)
		head.text[0] = '\0';
	return head;
}

bool file_is_script(const char *path)
{
	return text_starts_with(read_head(path).text, "#!");
}

bool file_is_static_library(const char *path)
{
	return static_library_has_magic(read_head(path).text);
}

char *libtool_real_program(const char *path)
{
	if (!file_is_script(path) || !strstr(read_head(path).text, "libtool"))
		return NULL;

	AUTO(memory_release) char *folder = path_folder(path);
	char *real = string_format("%s/.libs/%s", folder, path_base_name(path));
	if (access(real, F_OK) == 0)
		return real;
	free(real);
	return string_format("%s/.libs/lt-%s", folder, path_base_name(path));
}

static struct error *not_elf_error(const char *path)
{
	AUTO(memory_release) char *real = libtool_real_program(path);
	if (real)
		return error_hint(error_new("%s is a libtool wrapper script, not a binary", path),
				  "the real program is %s; to find its libraries too, put "
				  "`./libtool --mode=execute` before hotseat",
				  real);
	if (file_is_script(path))
		return error_hint(error_new("%s is a script, not a binary", path),
				  "name the compiled program that it starts");
	return error_hint(error_new("%s is not an ELF file", path),
			  "name a compiled Linux program or library");
}

static struct error *damaged_error(const char *path)
{
	return error_hint(error_new("%s is a damaged or incomplete ELF file", path),
			  "build or copy it again");
}

static bool read_layout(struct elf_file *file)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);
	size_t segment_count;
	if (!bytes || elf_getphdrnum(file->elf, &segment_count) != 0)
		return false;
	file->contents = cursor_over(bytes, size);

	uint64_t section_table_bytes = (uint64_t)file->header.e_shnum * sizeof(Elf64_Shdr);
	if (file->header.e_shoff > size || section_table_bytes > size - file->header.e_shoff)
		return false;
	for (size_t i = 0; i < segment_count; i++) {
		GElf_Phdr segment;
		if (!gelf_getphdr(file->elf, (int)i, &segment))
			return false;
		VEC_PUSH(&file->segments, segment);
	}
	return true;
}

static void read_build_id(struct elf_file *file)
{
	const void *id;
	ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);
	for (ssize_t i = 0; i < length; i++)
		buffer_printf(&file->build_id, "%02x", ((const uint8_t *)id)[i]);
	buffer_text(&file->build_id);
}

static struct elf_file *file_new(const char *path)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = memory_new(1, sizeof(*file));
	file->path = string_copy(path);
	return file;
}

static struct error *read_headers(struct elf_file *file)
{
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return damaged_error(file->path);
	if (file->header.e_machine != EM_X86_64 || gelf_getclass(file->elf) != ELFCLASS64)
		return error_hint(error_new("%s is not x86-64 code", file->path),
				  "hotseat works on 64-bit x86 programs only");
	if (!read_layout(file))
		return damaged_error(file->path);
	read_build_id(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **out)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_errno("cannot open %s", path);
	return elf_file_open_fd(fd, path, out);
}

struct error *elf_file_open_fd(int fd, const char *path, struct elf_file **out)
{
	struct stat info;
	if (fstat(fd, &info) != 0)
		return error_errno("cannot open %s", path);
	char magic[SELFMAG];
	if (!S_ISREG(info.st_mode) || pread(fd, magic, SELFMAG, 0) != SELFMAG ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return not_elf_error(path);

	AUTO(elf_file_release) struct elf_file *file = file_new(path);
	file->info = info;
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct error *err = read_headers(file);
	if (err)
		return err;

	// The mapping outlives the descriptor, so any number of files can be open.
	elf_cntl(file->elf, ELF_C_FDDONE);
	*out = TAKE(file);
	return NULL;
}

struct error *elf_file_open_memory(const void *bytes, size_t size, const char *name,
				   struct elf_file **out)
{
	AUTO(elf_file_release) struct elf_file *file = file_new(name);
	buffer_append(&file->image, bytes, size);
	file->elf = elf_memory((char *)file->image.bytes, size);
	struct error *err = read_headers(file);
	if (err)
		return err;
	*out = TAKE(file);
	return NULL;
}

struct elf_file *elf_file_open_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct elf_file *file = NULL;
	if (image)
		error_free(elf_file_open_memory(
			image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize,
			VDSO_PATH, &file));
	return file;
}

struct elf_file *elf_file_share(const struct elf_file *file)
{
	struct elf_file *twin = file_new(file->path);
	twin->elf = elf_memory((char *)file->contents.bytes, file->contents.size);
	// These bytes have passed once. If they have changed since, the twin has nothing to give.
	error_free(read_headers(twin));
	buffer_text(&twin->build_id);
	return twin;
}

bool elf_file_is_overwritten(const struct elf_file *file)
{
	struct stat now;
	if (!file->info.st_ino || stat(file->path, &now) != 0 || now.st_dev != file->info.st_dev ||
	    now.st_ino != file->info.st_ino || file_is_unchanged(&file->info, &now))
		return false;
	if (file->build_id.size == 0 || now.st_size != file->info.st_size)
		return true;
	// It may only have been touched.
	AUTO(elf_file_release) struct elf_file *current = NULL;
	error_free(elf_file_open(file->path, &current));
	return !current || strcmp(elf_file_build_id(current), elf_file_build_id(file)) != 0;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	buffer_release(&file->image);
	vec_release(&file->segments);
	buffer_release(&file->build_id);
	free(file->path);
	free(file);
}

const char *elf_file_path(const struct elf_file *file)
{
	return file->path;
}

Elf *elf_file_handle(const struct elf_file *file)
{
	return file->elf;
}

const GElf_Ehdr *elf_file_header(const struct elf_file *file)
{
	return &file->header;
}

const char *elf_file_build_id(const struct elf_file *file)
{
	return (const char *)file->build_id.bytes;
}

bool elf_file_has_interpreter(const struct elf_file *file)
{
	VEC_FOREACH(segment, &file->segments)
		if (segment->p_type == PT_INTERP)
			return true;
	return false;
}

uint64_t elf_file_dynamic_address(const struct elf_file *file)
{
	VEC_FOREACH(segment, &file->segments)
		if (segment->p_type == PT_DYNAMIC)
			return segment->p_vaddr;
	return 0;
}

bool elf_file_needs_library(const struct elf_file *file, const char *prefix)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Dyn entry;
		for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
			if (entry.d_tag != DT_NEEDED)
				continue;
			const char *name = elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
			if (name && text_starts_with(name, prefix))
				return true;
		}
	}
	return false;
}

static bool slice_contents(const struct elf_file *file, uint64_t file_offset, uint64_t size,
			   struct cursor *out)
{
	struct cursor in = file->contents;
	struct cursor skipped;
	return cursor_slice(&in, file_offset, &skipped) && cursor_slice(&in, size, out);
}

Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names_index;
	if (elf_getshdrstrndx(file->elf, &names_index) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *section_name = elf_strptr(file->elf, names_index, header->sh_name);
		if (section_name && strcmp(section_name, name) == 0)
			return section;
	}
	return NULL;
}

bool elf_file_section(const struct elf_file *file, const char *name, struct cursor *out)
{
	GElf_Shdr header;
	return elf_file_find_section(file, name, &header) &&
	       slice_contents(file, header.sh_offset, header.sh_size, out);
}

bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *out)
{
	VEC_FOREACH(segment, &file->segments) {
		if (segment->p_type == type) {
			*out = *segment;
			return true;
		}
	}
	return false;
}

bool elf_file_loaded_bytes(const struct elf_file *file, uint64_t elf_vaddr, struct cursor *out)
{
	VEC_FOREACH(segment, &file->segments) {
		uint64_t skipped = elf_vaddr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && skipped < segment->p_filesz)
			return slice_contents(file, segment->p_offset + skipped,
					      segment->p_filesz - skipped, out);
	}
	return false;
}

bool elf_file_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t *out)
{
	GElf_Phdr segment;
	struct cursor in;
	if (!elf_file_segment(file, PT_DYNAMIC, &segment) ||
	    !slice_contents(file, segment.p_offset, segment.p_filesz, &in))
		return false;
	for (Elf64_Dyn entry; cursor_copy(&in, sizeof(entry), &entry) && entry.d_tag != DT_NULL;) {
		if (entry.d_tag == tag) {
			*out = entry.d_un.d_val;
			return true;
		}
	}
	return false;
}

bool elf_file_load_bias(const struct elf_file *file, uint64_t map_start, uint64_t map_file_offset,
			uint64_t *out)
{
	// lld and mold let segments share a page of the file, so only executable ones count, and of
	// those the last, which is the one that starts in that page.
	bool found = false;
	VEC_FOREACH(segment, &file->segments) {
		uint64_t first_page = segment->p_offset - segment->p_offset % PAGE_BYTES;
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    map_file_offset < first_page ||
		    map_file_offset >= segment->p_offset + segment->p_filesz)
			continue;
		*out = (map_start - map_file_offset) - (segment->p_vaddr - segment->p_offset);
		found = true;
	}
	return found;
}

bool elf_file_code_segment(const struct elf_file *file, uint64_t elf_vaddr, GElf_Phdr *out)
{
	VEC_FOREACH(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    elf_vaddr - segment->p_vaddr < segment->p_filesz) {
			*out = *segment;
			return true;
		}
	}
	return false;
}

bool elf_file_code(const struct elf_file *file, uint64_t elf_vaddr, struct cursor *out)
{
	GElf_Phdr segment;
	if (!elf_file_code_segment(file, elf_vaddr, &segment))
		return false;
	uint64_t skipped = elf_vaddr - segment.p_vaddr;
	return slice_contents(file, segment.p_offset + skipped, segment.p_filesz - skipped, out);
}
