/// Changes that hotseat makes, in place, to what the user's compiler or linker has just written.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/// Adds stored records to the end of the file's IR section, which is made if need be. If this
/// fails part-way, the file is still what it was to every ELF reader.
MUST_CHECK struct error *elf_edit_add_records(const char *path, struct cursor records);

/// Tidies up after -fpatchable-function-entry=5. GCC's five one-byte NOPs become one instruction.
/// An object's table of them is emptied: nothing reads it, and GCC 12 writes one that fails to
/// link once an inline function is in two objects.
MUST_CHECK struct error *elf_edit_finish_patch_points(const char *path);
