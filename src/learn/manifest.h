/// The list of programs that a model is trained and scored on.
#pragma once

#include "base/error.h"
#include "base/string_table.h"

enum split {
	SPLIT_TRAIN,
	SPLIT_TEST,
};

struct manifest_entry {
	const char *name;
	/// Programs that share code share a group, and are never on both sides of a split.
	const char *group;
	const char *language;
	enum split split;
	/// Paths.
	const char *program;
	const char *labels;
	/// NULL without block labels.
	const char *blocks;
};

/// A zeroed manifest is empty. Release it even after a failure.
struct manifest {
	VEC(struct manifest_entry) entries;
	struct string_table strings;
};

MUST_CHECK struct error *manifest_read(const char *path, struct manifest *out);
/// Relative paths in the text are taken from `folder`.
MUST_CHECK struct error *manifest_parse(const void *bytes, size_t size, const char *folder,
					struct manifest *out);
void manifest_release(struct manifest *manifest);

const char *split_name(enum split split);
/// By split, and then NULL.
extern const char *const SPLIT_NAMES[];
