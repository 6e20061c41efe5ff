/// The members of a static library, as files.
#pragma once

#include "base/error.h"
#include "base/string_list.h"

struct archive {
	/// Members may share a name.
	string_list names;
	string_list paths;
};

/// Copies the members into `folder`, which it creates. Those of a thin archive stay where they are.
MUST_CHECK struct error *archive_unpack(const char *path, const char *folder, struct archive *out);
void archive_release(struct archive *archive);
