// libelf can update a file too, but it lays out and rewrites all of it.
#include "capture/elf_edit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "ir/record.h"
#include "symbols/function_table.h"

#define PATCH_TABLE_NAME "__patchable_function_entries"

static const uint8_t branch_target[] = {0xf3, 0x0f, 0x1e, 0xfa}; // endbr64
static const uint8_t short_nops[] = {0x90, 0x90, 0x90, 0x90, 0x90};
static const uint8_t long_nop[] = {0x0f, 0x1f, 0x44, 0x00, 0x00};

struct elf_edit {
	struct elf_file *file;
	int fd;
	struct cursor contents;
	VEC(Elf64_Shdr) sections;
	size_t names_index;
};

static void elf_edit_release(struct elf_edit *edit)
{
	elf_file_release(&edit->file);
	fd_close(&edit->fd);
	vec_release(&edit->sections);
}

static struct error *elf_edit_open(const char *path, struct elf_edit *edit)
{
	struct error *err = elf_file_open(path, &edit->file);
	if (err)
		return err;
	Elf *elf = elf_file_handle(edit->file);
	edit->contents.bytes = (const uint8_t *)elf_rawfile(elf, &edit->contents.size);

	size_t count;
	if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &edit->names_index) != 0 ||
	    edit->names_index == SHN_UNDEF || edit->names_index >= count)
		return error_new("%s has no table of sections", path);
	for (size_t i = 0; i < count; i++) {
		Elf64_Shdr section;
		if (!gelf_getshdr(elf_getscn(elf, i), &section))
			return error_new("%s has a damaged table of sections", path);
		VEC_PUSH(&edit->sections, section);
	}

	edit->fd = open(path, O_WRONLY | O_CLOEXEC);
	return edit->fd < 0 ? error_errno("cannot change %s", path) : NULL;
}

static struct error *write_at(const struct elf_edit *edit, uint64_t file_offset, const void *bytes,
			      size_t size)
{
	if (lseek(edit->fd, (off_t)file_offset, SEEK_SET) < 0 ||
	    !fd_write_all(edit->fd, bytes, size))
		return error_errno("cannot change %s", elf_file_path(edit->file));
	return NULL;
}

static bool is_named(const struct elf_edit *edit, const Elf64_Shdr *section, const char *name)
{
	const char *actual =
		elf_strptr(elf_file_handle(edit->file), edit->names_index, section->sh_name);
	return actual && strcmp(actual, name) == 0;
}

static bool bytes_at(const struct elf_edit *edit, uint64_t file_offset, uint64_t size,
		     struct cursor *out)
{
	struct cursor in = edit->contents;
	struct cursor skipped;
	return cursor_slice(&in, file_offset, &skipped) && cursor_slice(&in, size, out);
}

/// Moves a section to the end of `tail`, the bytes that will follow the file, and extends it.
static bool extend_section(const struct elf_edit *edit, Elf64_Shdr *section, struct cursor extra,
			   struct buffer *tail)
{
	struct cursor old;
	if (!bytes_at(edit, section->sh_offset, section->sh_size, &old))
		return false;
	section->sh_offset = edit->contents.size + tail->size;
	section->sh_size += extra.size;
	buffer_append(tail, old.bytes, old.size);
	buffer_append(tail, extra.bytes, extra.size);
	return true;
}

static Elf64_Shdr *find_or_add_ir_section(struct elf_edit *edit, struct buffer *tail)
{
	VEC_FOREACH(section, &edit->sections)
		if (is_named(edit, section, IR_SECTION_NAME))
			return section;

	Elf64_Shdr *names = &edit->sections.items[edit->names_index];
	Elf64_Shdr added = {
		.sh_name = (Elf64_Word)names->sh_size, .sh_type = SHT_PROGBITS, .sh_addralign = 1};
	if (!extend_section(edit, names, cursor_over(IR_SECTION_NAME, sizeof(IR_SECTION_NAME)),
			    tail))
		return NULL;
	VEC_PUSH(&edit->sections, added);
	return &VEC_LAST(&edit->sections);
}

struct error *elf_edit_add_records(const char *path, struct cursor records)
{
	AUTO(elf_edit_release) struct elf_edit edit = {.fd = -1};
	struct error *err = elf_edit_open(path, &edit);
	if (err)
		return err;

	AUTO(buffer_release) struct buffer tail = {0};
	Elf64_Shdr *section = find_or_add_ir_section(&edit, &tail);
	if (!section || !extend_section(&edit, section, records, &tail))
		return error_new("%s has a section that reaches past its end", path);
	while ((edit.contents.size + tail.size) % _Alignof(Elf64_Shdr) != 0)
		buffer_u8(&tail, 0);

	Elf64_Ehdr header = *elf_file_header(edit.file);
	header.e_shoff = edit.contents.size + tail.size;
	// A count too large for the header stands in the first section (gABI, "Sections").
	bool count_fits = edit.sections.count < SHN_LORESERVE;
	header.e_shnum = count_fits ? (Elf64_Half)edit.sections.count : 0;
	edit.sections.items[0].sh_size = count_fits ? 0 : edit.sections.count;
	buffer_append(&tail, edit.sections.items, edit.sections.count * sizeof(Elf64_Shdr));

	err = write_at(&edit, edit.contents.size, tail.bytes, tail.size);
	if (!err)
		return write_at(&edit, 0, &header, sizeof(header));
	// The file is sound either way, but the build may need the room.
	if (ftruncate(edit.fd, (off_t)edit.contents.size) != 0)
		return error_hint(err, "it is sound, but has unused bytes at its end");
	return err;
}

static bool has_bytes_at(const struct elf_edit *edit, uint64_t file_offset, const uint8_t *wanted,
			 size_t size)
{
	struct cursor found;
	return bytes_at(edit, file_offset, size, &found) && memcmp(found.bytes, wanted, size) == 0;
}

static struct error *merge_entry_nops(const struct elf_edit *edit)
{
	AUTO(function_table_release) struct function_table *table = function_table_new(edit->file);
	VEC_FOREACH(piece, &table->pieces) {
		if (piece->section >= edit->sections.count || piece->kind == PIECE_COLD)
			continue;
		const Elf64_Shdr *section = &edit->sections.items[piece->section];
		uint64_t file_offset = section->sh_offset + piece->elf_vaddr - section->sh_addr;
		if (has_bytes_at(edit, file_offset, branch_target, sizeof(branch_target)))
			file_offset += sizeof(branch_target);
		if (!has_bytes_at(edit, file_offset, short_nops, sizeof(short_nops)))
			continue;
		struct error *err = write_at(edit, file_offset, long_nop, sizeof(long_nop));
		if (err)
			return err;
	}
	return NULL;
}

static struct error *empty_patch_tables(struct elf_edit *edit)
{
	VEC_FOREACH(section, &edit->sections) {
		if (is_named(edit, section, ".rela" PATCH_TABLE_NAME)) {
			section->sh_size = 0;
		} else if (is_named(edit, section, PATCH_TABLE_NAME)) {
			// GNU ld goes by the name, so it loses its underscores.
			section->sh_name += strspn(PATCH_TABLE_NAME, "_");
			section->sh_size = 0;
			section->sh_link = SHN_UNDEF;
			section->sh_flags = (section->sh_flags & SHF_GROUP) | SHF_EXCLUDE;
		}
	}
	return write_at(edit, elf_file_header(edit->file)->e_shoff, edit->sections.items,
			edit->sections.count * sizeof(Elf64_Shdr));
}

struct error *elf_edit_finish_patch_points(const char *path)
{
	AUTO(elf_edit_release) struct elf_edit edit = {.fd = -1};
	struct error *err = elf_edit_open(path, &edit);
	if (!err)
		err = merge_entry_nops(&edit);
	if (!err && elf_file_header(edit.file)->e_type == ET_REL)
		err = empty_patch_tables(&edit);
	return err;
}
