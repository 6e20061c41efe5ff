/// The stored patches of a redirected program, and the modules in a process's memory.
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "accel/live/loaded_modules.h"
#include "accel/live/patch_set.h"
#include "base/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void decode(struct cursor in)
{
	AUTO(patch_set_release) struct patch_set set = {0};
	if (!patch_set_decode(in, &set))
		return;
	AUTO(buffer_release) struct buffer again = {0};
	patch_set_encode(&set, &again);
	assert(again.size == in.size && memcmp(again.bytes, in.bytes, in.size) == 0);
}

/// A file stands in for the memory.
static void read_module(const struct buffer *image)
{
	AUTO(fd_close) int memory = memfd_create("module", MFD_CLOEXEC);
	struct loaded_module module = {.path = ""};
	if (!fd_write_all(memory, image->bytes, image->size) ||
	    !loaded_module_read(memory, 0, &module))
		return;
	loaded_module_find_symbol(memory, &module, "dl_iterate_phdr");
	AUTO(vec_release) address_list places = {0};
	loaded_module_find_words(memory, &module, &(uint64_t){1}, 1, &places);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	// The input follows a good start, which chance would not find.
	AUTO(buffer_release) struct buffer journal = {0};
	patch_set_encode(&(struct patch_set){0}, &journal);
	decode(cursor_over(journal.bytes, journal.size));
	journal.size = strlen((const char *)journal.bytes) + 1;
	buffer_append(&journal, bytes, size);
	decode(cursor_over(journal.bytes, journal.size));

	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		Elf64_Dyn table;
	} start = {
		.header = {.e_ident = ELFMAG "\2", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 3},
		.segments = {{.p_type = PT_LOAD, .p_flags = PF_W, .p_memsz = size},
			     {.p_type = PT_DYNAMIC,
			      .p_vaddr = sizeof(start) - sizeof(Elf64_Dyn),
			      .p_memsz = size}},
		.table = {.d_tag = DT_GNU_HASH, .d_un.d_ptr = sizeof(start)},
	};
	AUTO(buffer_release) struct buffer image = {0};
	buffer_append(&image, &start, sizeof(start));
	buffer_append(&image, bytes, size);
	read_module(&image);
	return 0;
}
