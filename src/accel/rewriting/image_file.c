#include "accel/rewriting/image_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "accel/rewriting/counter_map.h"
#include "base/draft_file.h"
#include "symbols/joined_code.h"

#define HEADERS_SECTION ".headers"

enum {
	OPCODE_JMP = 0xe9,
	TABLE_ALIGNMENT_BYTES = 8,
	HOLE_BYTES = 256 << 10,
};

typedef VEC(Elf64_Phdr) segment_list;

struct elf_writer {
	struct draft_file file;
	/// Why a write failed, or NULL.
	struct error *failure;
	/// The end of all that is written.
	uint64_t size_bytes;
	/// What to take from an address to get its place in the file.
	uint64_t shift;
	/// The draft is added to an executable.
	bool is_joined;

	Elf64_Ehdr header;
	segment_list segments;
	VEC(Elf64_Shdr) sections;
	struct buffer section_names;
	struct buffer symbols;
	struct buffer symbol_names;
	size_t first_draft_section;
};

static void elf_writer_release(struct elf_writer *writer)
{
	draft_file_release(&writer->file);
	error_free(writer->failure);
	vec_release(&writer->segments);
	vec_release(&writer->sections);
	buffer_release(&writer->section_names);
	buffer_release(&writer->symbols);
	buffer_release(&writer->symbol_names);
}

static void write_at(struct elf_writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	FILE *stream = writer->file.stream;
	if (size > 0 && !writer->failure &&
	    (fseeko(stream, (off_t)offset, SEEK_SET) != 0 || fwrite(bytes, size, 1, stream) != 1))
		writer->failure = error_errno("cannot write %s", writer->file.path);
	if (offset + size > writer->size_bytes)
		writer->size_bytes = offset + size;
}

static uint64_t write_at_end(struct elf_writer *writer, const void *bytes, size_t size)
{
	uint64_t offset = roundup(writer->size_bytes, TABLE_ALIGNMENT_BYTES);
	write_at(writer, offset, bytes, size);
	return offset;
}

/// Whoever may read the file may run it.
static struct error *commit(struct elf_writer *writer)
{
	if (writer->failure)
		return TAKE(writer->failure);
	int fd = fileno(writer->file.stream);
	struct stat info;
	if (!writer->file.is_direct &&
	    (fstat(fd, &info) != 0 ||
	     fchmod(fd, (info.st_mode & ACCESSPERMS) |
				(info.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2) != 0))
		return error_errno("cannot make %s executable", writer->file.path);
	return draft_file_commit(&writer->file);
}

static uint32_t add_name(struct buffer *names, const char *prefix, const char *name)
{
	uint32_t offset = (uint32_t)names->size;
	buffer_puts(names, prefix);
	buffer_string(names, name);
	return offset;
}

/// Sections that share a page share a segment.
static void add_segments(struct elf_writer *writer, const struct image_draft *draft)
{
	size_t first = writer->segments.count;
	VEC_FOREACH(section, &draft->sections) {
		uint64_t start = section->elf_vaddr - section->elf_vaddr % IMAGE_PAGE_BYTES;
		uint32_t flags = PF_R | (section->protection & PROT_WRITE ? PF_W : 0) |
				 (section->protection & PROT_EXEC ? PF_X : 0);
		Elf64_Phdr *last =
			writer->segments.count > first ? &VEC_LAST(&writer->segments) : NULL;
		if (!last || (flags != last->p_flags && start >= last->p_vaddr + last->p_memsz)) {
			VEC_PUSH(&writer->segments, (Elf64_Phdr){.p_type = PT_LOAD,
								 .p_offset = start - writer->shift,
								 .p_vaddr = start,
								 .p_paddr = start,
								 .p_align = IMAGE_PAGE_BYTES});
			last = &VEC_LAST(&writer->segments);
		}
		uint64_t end =
			roundup(section->elf_vaddr + section->contents.size, IMAGE_PAGE_BYTES);
		last->p_flags |= flags;
		last->p_filesz = last->p_memsz = end - last->p_vaddr;
	}
}

static Elf64_Phdr segment_over(const struct elf_writer *writer, uint32_t type, uint64_t elf_vaddr,
			       size_t size)
{
	return (Elf64_Phdr){.p_type = type,
			    .p_flags = PF_R,
			    .p_offset = elf_vaddr - writer->shift,
			    .p_vaddr = elf_vaddr,
			    .p_paddr = elf_vaddr,
			    .p_filesz = size,
			    .p_memsz = size,
			    .p_align = sizeof(uint32_t)};
}

static bool is_unwinding_table(const char *name)
{
	return strcmp(name, ".eh_frame") == 0 || strcmp(name, ".eh_frame_hdr") == 0;
}

static void write_loaded(struct elf_writer *writer, const struct image_draft *draft)
{
	add_segments(writer, draft);
	writer->size_bytes =
		VEC_LAST(&writer->segments).p_offset + VEC_LAST(&writer->segments).p_filesz;
	const struct draft_section *index = image_draft_find(draft, ".eh_frame_hdr");
	VEC_PUSH(&writer->segments,
		 segment_over(writer, PT_GNU_EH_FRAME, index->elf_vaddr, index->contents.size));

	writer->first_draft_section = writer->sections.count;
	VEC_FOREACH(section, &draft->sections) {
		bool has_prefix = writer->is_joined && !is_unwinding_table(section->name);
		Elf64_Shdr header = {
			.sh_name = add_name(&writer->section_names,
					    has_prefix ? JOINED_SECTION_PREFIX : "", section->name),
			.sh_type = SHT_PROGBITS,
			.sh_flags = SHF_ALLOC | (section->protection & PROT_WRITE ? SHF_WRITE : 0) |
				    (section->protection & PROT_EXEC ? SHF_EXECINSTR : 0),
			.sh_addr = section->elf_vaddr,
			.sh_offset = section->elf_vaddr - writer->shift,
			.sh_size = section->contents.size,
			.sh_addralign = 1,
		};
		VEC_PUSH(&writer->sections, header);
		write_at(writer, header.sh_offset, section->contents.bytes, header.sh_size);
	}
}

/// Returns how many symbols the table has up to its last local one. In an executable the new ones
/// cannot be local, as those come first and relocations refer to symbols by their places.
static uint32_t add_symbols(struct elf_writer *writer, const struct image_draft *draft)
{
	uint32_t local_count = 1;
	VEC_FOREACH(symbol, &draft->symbols) {
		Elf64_Sym entry = symbol->entry;
		bool is_file = ELF64_ST_TYPE(entry.st_info) == STT_FILE;
		if (is_file && writer->is_joined)
			continue;
		if (writer->is_joined)
			entry.st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC);
		for (size_t i = 0; !is_file && i < draft->sections.count; i++)
			if (entry.st_value >= draft->sections.items[i].elf_vaddr)
				entry.st_shndx = (uint16_t)(writer->first_draft_section + i);
		entry.st_name = add_name(&writer->symbol_names, "", symbol->name);
		buffer_append(&writer->symbols, &entry, sizeof(entry));
		if (ELF64_ST_BIND(entry.st_info) == STB_LOCAL)
			local_count = (uint32_t)(writer->symbols.size / sizeof(entry));
	}
	return local_count;
}

static size_t add_table(struct elf_writer *writer, const char *name, uint32_t type)
{
	VEC_PUSH(&writer->sections,
		 (Elf64_Shdr){.sh_name = add_name(&writer->section_names, "", name),
			      .sh_type = type,
			      .sh_addralign = 1});
	return writer->sections.count - 1;
}

static void write_table(struct elf_writer *writer, size_t index, const struct buffer *contents)
{
	writer->sections.items[index].sh_offset =
		write_at_end(writer, contents->bytes, contents->size);
	writer->sections.items[index].sh_size = contents->size;
}

static struct error *finish(struct elf_writer *writer, const struct image_draft *draft,
			    size_t symbols_index)
{
	if (draft->counter_map.size > 0)
		write_table(writer, add_table(writer, COUNTER_MAP_SECTION, SHT_PROGBITS),
			    &draft->counter_map);
	write_table(writer, symbols_index, &writer->symbols);
	write_table(writer, writer->sections.items[symbols_index].sh_link, &writer->symbol_names);
	write_table(writer, writer->header.e_shstrndx, &writer->section_names);

	writer->header.e_shnum = (uint16_t)writer->sections.count;
	writer->header.e_shoff = write_at_end(writer, writer->sections.items,
					      writer->sections.count * sizeof(Elf64_Shdr));
	writer->header.e_phnum = (uint16_t)writer->segments.count;
	write_at(writer, writer->header.e_phoff, writer->segments.items,
		 writer->segments.count * sizeof(Elf64_Phdr));
	write_at(writer, 0, &writer->header, sizeof(writer->header));
	return commit(writer);
}

struct error *image_file_write(const struct image_draft *draft, const struct elf_layout *original,
			       const char *path, struct code_image *image)
{
	uint64_t start = draft->sections.items[0].elf_vaddr;
	AUTO(elf_writer_release)
	struct elf_writer writer = {
		.header = *elf_file_header(original->file),
		// The first page has the headers.
		.shift = start - start % IMAGE_PAGE_BYTES - IMAGE_PAGE_BYTES,
	};
	struct error *err = draft_file_open(&writer.file, path);
	if (err)
		return err;
	writer.header.e_entry = 0;
	writer.header.e_phoff = sizeof(writer.header);
	add_table(&writer, "", SHT_NULL);
	writer.sections.items[0].sh_addralign = 0;
	buffer_u8(&writer.symbol_names, 0);
	buffer_append(&writer.symbols, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
	write_loaded(&writer, draft);

	size_t names_index = add_table(&writer, ".strtab", SHT_STRTAB);
	size_t symbols_index = add_table(&writer, ".symtab", SHT_SYMTAB);
	writer.header.e_shstrndx = (uint16_t)add_table(&writer, ".shstrtab", SHT_STRTAB);
	Elf64_Shdr *symbols = &writer.sections.items[symbols_index];
	symbols->sh_link = (uint32_t)names_index;
	symbols->sh_info = add_symbols(&writer, draft);
	symbols->sh_entsize = sizeof(Elf64_Sym);
	symbols->sh_addralign = TABLE_ALIGNMENT_BYTES;
	if ((err = finish(&writer, draft, symbols_index)))
		return err;

	VEC_FOREACH(segment, &writer.segments) {
		int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				 (segment->p_flags & PF_X ? PROT_EXEC : 0);
		if (segment->p_type == PT_LOAD)
			VEC_PUSH(&image->segments,
				 (struct image_segment){segment->p_vaddr, segment->p_offset,
							segment->p_filesz, protection});
	}
	return NULL;
}

// Before Linux 5.18, a program is told where its headers are on the assumption that the whole
// file is mapped in one piece. So the image lies as far into the file as it does into memory.
uint64_t image_file_joining_address(const struct elf_layout *original)
{
	uint64_t file_end = original->start_elf_vaddr + original->bytes.size;
	return roundup(file_end > original->end_elf_vaddr ? file_end : original->end_elf_vaddr,
		       IMAGE_ALIGNMENT_BYTES);
}

static void write_jumps(struct elf_writer *writer, const struct elf_layout *original,
			const struct code_image *image)
{
	VEC_FOREACH(entry, &image->entries) {
		GElf_Phdr segment;
		if (!entry->can_redirect ||
		    !elf_file_code_segment(original->file, entry->old_elf_vaddr, &segment))
			continue;
		uint8_t jump[IMAGE_JUMP_BYTES] = {OPCODE_JMP};
		uint32_t distance =
			(uint32_t)(entry->new_elf_vaddr - entry->old_elf_vaddr - sizeof(jump));
		memcpy(&jump[1], &distance, sizeof(distance));
		write_at(writer, entry->old_elf_vaddr - segment.p_vaddr + segment.p_offset, jump,
			 sizeof(jump));
	}
}

static void copy_contents(const struct elf_layout *layout, size_t index, struct buffer *out)
{
	const struct layout_section *section = elf_layout_section(layout, index);
	buffer_append(out, section->contents.bytes, section->contents.size);
}

/// Takes over the executable's tables, and returns the index of its symbols, or 0 if it cannot.
static size_t adopt_tables(struct elf_writer *writer, const struct elf_layout *original)
{
	const struct layout_section *symbols = elf_layout_find_section(original, ".symtab");
	size_t names_index = writer->header.e_shstrndx;
	if (!symbols || !elf_layout_section(original, symbols->header.sh_link) ||
	    !elf_layout_section(original, names_index) || symbols->header.sh_link == names_index ||
	    original->sections.count > SHN_LORESERVE / 2)
		return 0;
	size_t symbols_index = (size_t)(symbols - original->sections.items);
	copy_contents(original, symbols_index, &writer->symbols);
	copy_contents(original, symbols->header.sh_link, &writer->symbol_names);
	copy_contents(original, names_index, &writer->section_names);
	VEC_FOREACH(section, &original->sections) {
		VEC_PUSH(&writer->sections, section->header);
		if (is_unwinding_table(section->name))
			VEC_LAST(&writer->sections).sh_name =
				add_name(&writer->section_names, ".original", section->name);
	}
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(original->file), i, &segment); i++)
		if (segment.p_type != PT_GNU_EH_FRAME)
			VEC_PUSH(&writer->segments, segment);
	return symbols_index;
}

struct error *image_file_write_joined(struct image_draft *draft, const struct elf_layout *original,
				      const struct code_image *image, const char *path)
{
	AUTO(elf_writer_release)
	struct elf_writer writer = {.header = *elf_file_header(original->file),
				    .shift = original->start_elf_vaddr,
				    .is_joined = true};
	size_t symbols_index = adopt_tables(&writer, original);
	if (symbols_index == 0)
		return error_new("the executable's tables of sections cannot be added to");
	struct error *err = draft_file_open(&writer.file, path);
	if (err)
		return err;
	write_at(&writer, 0, original->bytes.bytes, original->bytes.size);
	write_jumps(&writer, original, image);

	// The program headers no longer fit where they were. No section needs more than one.
	struct draft_section *headers = image_draft_add(draft, HEADERS_SECTION, PROT_READ);
	size_t room = (writer.segments.count + draft->sections.count + 1) * sizeof(Elf64_Phdr);
	memset(buffer_extend(&headers->contents, room), 0, room);
	writer.header.e_phoff = headers->elf_vaddr - writer.shift;
	write_loaded(&writer, draft);
	VEC_FOREACH(segment, &writer.segments)
		if (segment->p_type == PT_PHDR)
			*segment = segment_over(&writer, PT_PHDR, headers->elf_vaddr,
						writer.segments.count * sizeof(Elf64_Phdr));
	add_symbols(&writer, draft);
	return finish(&writer, draft, symbols_index);
}

static bool is_all_zero(const uint8_t *bytes, size_t size)
{
	return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

struct error *executable_write_copy(const struct elf_layout *layout, const file_edit_list *edits,
				    const char *path)
{
	AUTO(elf_writer_release) struct elf_writer writer = {0};
	struct error *err = draft_file_open(&writer.file, path);
	if (err)
		return err;
	// BOLT's output has a hole as large as the program's uninitialised data, which stays one.
	struct cursor in = layout->bytes;
	for (; cursor_left(&in) > HOLE_BYTES; in.offset += HOLE_BYTES)
		if (!is_all_zero(in.bytes + in.offset, HOLE_BYTES))
			write_at(&writer, in.offset, in.bytes + in.offset, HOLE_BYTES);
	write_at(&writer, in.offset, in.bytes + in.offset, cursor_left(&in));
	VEC_FOREACH(edit, edits)
		write_at(&writer, edit->file_offset, &edit->value, edit->size_bytes);
	return commit(&writer);
}
