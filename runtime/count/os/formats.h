/// The two formats that the engine executes: 64-bit ELF files, and scripts that start with "#!".
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum {
	/// How much of a script the kernel reads.
	SCRIPT_HEAD_BYTES = 256,
	MOST_SEGMENTS = 64,
};

struct script_line {
	char interpreter[SCRIPT_HEAD_BYTES];
	/// Empty if there is none.
	char argument[SCRIPT_HEAD_BYTES];
};

/// Returns false if the file is no script that the kernel would accept.
bool script_line_read(int fd, struct script_line *out);

struct elf_program {
	int fd;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
	/// The pages that the loadable segments span, before relocation.
	uint64_t start_vaddr;
	uint64_t end_vaddr;
	/// Empty for a static program.
	char interpreter[PATH_MAX];
};

/// Returns false unless the file is a well-formed x86-64 program. `out` borrows the descriptor.
bool elf_program_read(int fd, struct elf_program *out);
/// Returns NULL if there is no segment of the type.
const Elf64_Phdr *elf_program_segment(const struct elf_program *file, uint32_t type);
