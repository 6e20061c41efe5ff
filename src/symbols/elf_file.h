/// An x86-64 ELF file, opened for reading: an executable, a shared library or an object.
/// Pointers that these functions return are valid until the file is closed.
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/cursor.h"
#include "base/error.h"

struct elf_file;

/// What the kernel calls the library that it maps into every process.
#define VDSO_PATH "[vdso]"

/// Explains what the file is if it is something else, such as a libtool script.
/// The caller closes *out with elf_file_close().
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **out);
/// The same from a descriptor, which is not needed afterwards. `path` is what to call the file.
MUST_CHECK struct error *elf_file_open_fd(int fd, const char *path, struct elf_file **out);
/// The same from an image in memory, such as the vDSO. The bytes are copied.
MUST_CHECK struct error *elf_file_open_memory(const void *bytes, size_t size, const char *name,
					      struct elf_file **out);
/// Our own vDSO, which is that of every 64-bit process of this kernel. NULL if there is none.
struct elf_file *elf_file_open_vdso(void);
/// A second handle on the bytes of `file`, which it borrows. One handle serves one thread only, but
/// any thread may call this.
struct elf_file *elf_file_share(const struct elf_file *file);
/// Whether other contents have been written into the very file, as cp does. They show through the
/// mapping, so nothing must be read from it any more. Any thread may call this.
bool elf_file_is_overwritten(const struct elf_file *file);
void elf_file_close(struct elf_file *file);
DEFINE_RELEASE(elf_file, elf_file_close)

const char *elf_file_path(const struct elf_file *file);
/// The libelf handle, for what this interface does not cover.
Elf *elf_file_handle(const struct elf_file *file);
const GElf_Ehdr *elf_file_header(const struct elf_file *file);
/// The build id in hexadecimal, or "" if there is none.
const char *elf_file_build_id(const struct elf_file *file);
/// True if the dynamic loader starts this file, which is what LD_PRELOAD needs.
bool elf_file_has_interpreter(const struct elf_file *file);
/// The address of the dynamic section, or 0.
uint64_t elf_file_dynamic_address(const struct elf_file *file);
/// True if the file needs a shared library whose name starts with `prefix`.
bool elf_file_needs_library(const struct elf_file *file, const char *prefix);

/// Finds the contents of the first section called `name`.
bool elf_file_section(const struct elf_file *file, const char *name, struct cursor *out);
/// Finds the first section called `name` that has contents, and its header. NULL if there is none.
Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/// Finds the first segment of a type, such as PT_GNU_EH_FRAME.
bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *out);
/// Finds what the file loads at an address, up to the end of its segment.
bool elf_file_loaded_bytes(const struct elf_file *file, uint64_t elf_vaddr, struct cursor *out);
/// Finds the value of the first dynamic entry with a tag, such as DT_PLTGOT.
bool elf_file_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t *out);
/// Given an executable mapping of the file, finds what to subtract from a run-time address to get
/// the file's own. Returns false if the file has no code at that offset.
bool elf_file_load_bias(const struct elf_file *file, uint64_t map_start, uint64_t map_file_offset,
			uint64_t *out);
/// Finds the loaded, executable segment that holds an address.
bool elf_file_code_segment(const struct elf_file *file, uint64_t elf_vaddr, GElf_Phdr *out);
/// Finds the machine code from an address to the end of its segment.
bool elf_file_code(const struct elf_file *file, uint64_t elf_vaddr, struct cursor *out);

bool file_is_script(const char *path);
bool file_is_static_library(const char *path);
/// If `path` is a libtool wrapper script, returns the real program's path for the caller to free.
/// Otherwise returns NULL.
char *libtool_real_program(const char *path);
