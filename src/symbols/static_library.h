/// Goes through the members of an archive that ar has made, thin or not.
#pragma once

#include <libelf.h>
#include <stdbool.h>

#include "base/error.h"

/// Going by the start of a file.
bool static_library_has_magic(const char *head);

/// The first error that these return ends the visit.
struct member_visitor {
	/// For a member that is in the archive, and need not be ELF. It lasts until this returns.
	struct error *(*take_contents)(void *context, const char *name, Elf *member);
	/// For one of a thin archive, which only names it.
	struct error *(*take_path)(void *context, const char *path);
	void *context;
};

MUST_CHECK struct error *static_library_visit(const char *path, struct member_visitor visitor);
