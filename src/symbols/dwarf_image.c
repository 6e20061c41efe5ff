#include "symbols/dwarf_image.h"

#include <endian.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/vec.h"

enum {
	/// ELFCOMPRESS_ZSTD, which elf.h lacks before glibc 2.37.
	COMPRESSED_WITH_ZSTD = 2,
	/// Bounds what a corrupt header can have us allocate. It is the most that deflate can
	/// reach.
	MAX_COMPRESSION_RATIO = 1032,
	/// Less than this is unpacked about as fast as it is found in the cache.
	LEAST_CACHED_BYTES = 1 << 18,
};

#define LEGACY_MAGIC "ZLIB"

/// What names, lines and inlining are read from.
static const char *const needed_sections[] = {
	".debug_info",	   ".debug_abbrev", ".debug_str",    ".debug_str_offsets", ".debug_line",
	".debug_line_str", ".debug_addr",   ".debug_ranges", ".debug_rnglists",	   ".debug_types",
};

struct stored_section {
	const char *name;
	struct cursor bytes;
	/// An ELFCOMPRESS_ value, or 0.
	uint32_t compression;
	uint64_t unpacked_bytes;
};

typedef VEC(struct stored_section) section_list;

/// .zdebug_NAME, from before the gABI had compressed sections.
static bool find_legacy_section(const struct elf_file *file, struct stored_section *section)
{
	AUTO(memory_release) char *name = string_format(".z%s", section->name + 1);
	struct cursor magic;
	uint64_t size;
	if (!elf_file_section(file, name, &section->bytes) ||
	    !cursor_slice(&section->bytes, strlen(LEGACY_MAGIC), &magic) ||
	    !cursor_u64(&section->bytes, &size))
		return false;
	section->compression = ELFCOMPRESS_ZLIB;
	section->unpacked_bytes = be64toh(size);
	return true;
}

static bool find_section(const struct elf_file *file, const char *name, struct stored_section *out)
{
	*out = (struct stored_section){.name = name};
	GElf_Shdr header;
	if (!elf_file_find_section(file, name, &header))
		return find_legacy_section(file, out);
	if (!elf_file_section(file, name, &out->bytes))
		return false;
	out->unpacked_bytes = header.sh_size;
	if (!(header.sh_flags & SHF_COMPRESSED))
		return true;

	Elf64_Chdr packing;
	if (!cursor_copy(&out->bytes, sizeof(packing), &packing) || packing.ch_type == 0)
		return false;
	out->compression = packing.ch_type;
	out->unpacked_bytes = packing.ch_size;
	return true;
}

bool file_has_dwarf(const struct elf_file *file)
{
	struct stored_section section;
	return find_section(file, ".debug_info", &section) && section.unpacked_bytes > 0;
}

static bool inflate_exactly(const void *packed, size_t packed_bytes, void *out, size_t size)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool whole = inflater && libdeflate_zlib_decompress(inflater, packed, packed_bytes, out,
							    size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return whole;
}

static bool append_unpacked(const struct stored_section *section, struct buffer *out)
{
	const uint8_t *packed = section->bytes.bytes + cursor_offset(&section->bytes);
	size_t packed_bytes = cursor_left(&section->bytes);
	size_t size = section->unpacked_bytes;
	if (size / MAX_COMPRESSION_RATIO > packed_bytes)
		return false;
	uint8_t *place = buffer_reserve(out, size);
	out->size += size;
	switch (section->compression) {
	case 0:
		memcpy(place, packed, size);
		return true;
	case ELFCOMPRESS_ZLIB:
		return inflate_exactly(packed, packed_bytes, place, size);
	case COMPRESSED_WITH_ZSTD:
		return ZSTD_decompress(place, size, packed, packed_bytes) == size;
	default:
		return false;
	}
}

bool dwarf_section_read(const struct elf_file *file, const char *name, struct buffer *room,
			struct cursor *out)
{
	struct stored_section section;
	if (!find_section(file, name, &section) ||
	    (section.compression && !append_unpacked(&section, room)))
		return false;
	*out = section.compression ? cursor_over(room->bytes, room->size) : section.bytes;
	return true;
}

/// Makes an ELF file that has just these sections, unpacked.
static struct error *unpack(const struct elf_file *file, const section_list *sections,
			    struct buffer *out)
{
	Elf64_Ehdr header = *elf_file_header(file);
	header.e_phoff = 0;
	header.e_phnum = 0;
	header.e_shoff = sizeof(header);
	header.e_shnum = sections->count + 2;
	header.e_shstrndx = header.e_shnum - 1;
	buffer_append(out, &header, sizeof(header));

	Elf64_Shdr table[ARRAY_LENGTH(needed_sections) + 2] = {0};
	buffer_append(out, table, sizeof(table));
	AUTO(buffer_release) struct buffer names = {0};
	buffer_string(&names, "");
	Elf64_Shdr *entry = &table[1];
	VEC_FOREACH(section, sections) {
		*entry++ = (Elf64_Shdr){.sh_name = names.size,
					.sh_type = SHT_PROGBITS,
					.sh_offset = out->size,
					.sh_size = section->unpacked_bytes};
		buffer_string(&names, section->name);
		if (!append_unpacked(section, out))
			return error_new("cannot unpack %s of %s", section->name,
					 elf_file_path(file));
	}
	*entry = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = out->size, .sh_size = names.size};
	buffer_append(out, names.bytes, names.size);
	memcpy(out->bytes + header.e_shoff, table, sizeof(table));
	return NULL;
}

/// The key for the cache: it depends on the packed bytes themselves, as a build id can be missing.
static char *describe_sections(const section_list *sections)
{
	AUTO(buffer_release) struct buffer key = {0};
	buffer_puts(&key, "unpacked DWARF 1");
	VEC_FOREACH(section, sections)
		buffer_printf(&key, " %s %" PRIx64, section->name,
			      XXH3_64bits(section->bytes.bytes, section->bytes.size));
	return string_copy(buffer_text(&key));
}

/// The C library's debug file takes longer to unpack than a short run takes to record.
static struct error *unpack_or_recall(const struct elf_file *file, const section_list *sections,
				      struct dwarf_image *image)
{
	struct buffer *out = &image->unpacked;
	uint64_t size = 0;
	VEC_FOREACH(section, sections)
		size += section->unpacked_bytes;
	if (size < LEAST_CACHED_BYTES || size > CACHE_ENTRY_BYTES)
		return unpack(file, sections, out);

	AUTO(memory_release) char *key = describe_sections(sections);
	if (cache_map(key, &image->recalled))
		return NULL;
	struct error *err = unpack(file, sections, out);
	if (!err)
		cache_store(key, out->bytes, out->size);
	return err;
}

/// Any such section counts: libdw would try to unpack it in place, in a read-only mapping.
static bool has_compressed_section(const struct elf_file *file)
{
	Elf *elf = elf_file_handle(file);
	size_t names_index;
	if (elf_getshdrstrndx(elf, &names_index) != 0)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header))
			continue;
		const char *name = elf_strptr(elf, names_index, header.sh_name);
		if ((header.sh_flags & SHF_COMPRESSED) || (name && strstr(name, ".zdebug")))
			return true;
	}
	return false;
}

struct error *dwarf_image_open(struct dwarf_image *image, const struct elf_file *file)
{
	Elf *elf = elf_file_handle(file);
	if (has_compressed_section(file)) {
		AUTO(vec_release) section_list sections = {0};
		struct stored_section section;
		for (size_t i = 0; i < ARRAY_LENGTH(needed_sections); i++)
			if (find_section(file, needed_sections[i], &section))
				VEC_PUSH(&sections, section);
		struct error *err = unpack_or_recall(file, &sections, image);
		if (err)
			return err;
		elf = image->recalled.bytes
			      ? elf_memory((char *)image->recalled.bytes, image->recalled.size)
			      : elf_memory((char *)image->unpacked.bytes, image->unpacked.size);
		image->unpacked_elf = elf;
	}
	image->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	if (!image->dwarf)
		return error_new("cannot read the debug information in %s", elf_file_path(file));
	return NULL;
}

void dwarf_image_release(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->unpacked_elf);
	buffer_release(&image->unpacked);
	cache_view_release(&image->recalled);
	*image = (struct dwarf_image){0};
}
