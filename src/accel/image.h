/// Code that BOLT has rewritten, ready to be loaded beside the executable that it came from.
/// Addresses are the executable's own: in a process, add the executable's load bias.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

/// An image's file is named after the program, with one of these and a number.
#define IMAGE_INSTRUMENTED_MARK ".instrumented-"
#define IMAGE_OPTIMISED_MARK ".optimised-"

enum {
	/// An image starts at a multiple of this.
	IMAGE_ALIGNMENT_BYTES = 64 << 10,
	IMAGE_PAGE_BYTES = 4096,
	/// The jump that redirects an entry.
	IMAGE_JUMP_BYTES = 5,
};

/// To be mapped privately from the image's file. All three numbers are multiples of a page.
struct image_segment {
	uint64_t elf_vaddr;
	uint64_t file_offset;
	uint64_t size_bytes;
	/// As mmap() takes it.
	int protection;
};

/// A word of the image, in any segment, that must be set to a run-time address before the code
/// runs. Only images of position-independent executables have any.
struct image_relocation {
	uint64_t elf_vaddr;
	uint64_t target_elf_vaddr;
};

/// A function that has a new copy. Both copies keep the same frame, and either may run at any time.
struct image_entry {
	uint64_t old_elf_vaddr;
	uint64_t new_elf_vaddr;
	/// A jump fits at the old entry, and nothing branches into it. A thread, or a signal
	/// handler's saved context, may still be within those bytes. No call returns into them.
	bool can_redirect;
	/// The same holds of the new entry, for a jump back to the old one.
	bool can_point_back;
	/// Some code has the old address, and may compare a virtual table's word with it.
	bool is_address_taken;
};

/// The two gates that count the calls of one function.
struct image_gate {
	/// Of the old copy: its entry, and where the jump to the first gate goes.
	uint64_t entry_elf_vaddr;
	uint64_t prologue_elf_vaddr;
	/// The gate that goes on in the old copy, and the one that goes on in the new.
	uint64_t to_old_elf_vaddr;
	uint64_t to_new_elf_vaddr;
};

struct skipped_function {
	char *symbol;
	/// Static. It finishes the sentence "it is left as it was, as".
	const char *reason;
};

/// A zeroed image is empty.
struct code_image {
	/// An ELF file with just these segments, a symbol table, and unwinding tables that its
	/// program headers lead to. Whoever maps it gets names and stacks from the usual tools.
	char *path;
	/// In rising order.
	VEC(struct image_segment) segments;
	VEC(struct image_relocation) relocations;
	/// In order of old address. In the image for a running BINARY.inst, each function has two:
	/// one from the original code, and one from the instrumented.
	VEC(struct image_entry) entries;
	VEC(struct skipped_function) skipped;
	/// How many functions are reached by a redirected entry.
	size_t replaced_count;
	/// For an optimised image, the share of the profile, from 0 to 1, that BOLT could use.
	double matched_share;

	/// 256 zeroed, writable bytes for the loader's use.
	uint64_t spare_elf_vaddr;
	/// An idle listener for the program's progress points.
	uint64_t listener_elf_vaddr;
	/// For the progress function and its clones, or none. They share one table of counters.
	VEC(struct image_gate) gates;
	uint64_t calls_elf_vaddr;

	/// The 64-bit counters of instrumented code. An optimised image has none.
	uint64_t counters_elf_vaddr;
	size_t counter_count;
	/// The file that says what they count.
	char *counter_tables_path;
};

void code_image_release(struct code_image *image);

/// Finds where an entry of a running process jumps to, or 0 if it has no such jump. Returns false
/// if it cannot be read.
bool image_read_jump(pid_t tid, uint64_t runtime_addr, uint64_t *out);
