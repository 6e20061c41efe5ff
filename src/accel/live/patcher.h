/// Writes a set of patches into one process, or takes it out. Old and new code may call each other
/// in any mixture, so the work is cut into short pauses, and can be left at any point.
#pragma once

#include "accel/live/patch_set.h"
#include "accel/live/resume_points.h"

enum patch_direction {
	PATCH_REDIRECT,
	PATCH_RESTORE,
};

struct patch_counts {
	size_t written[SITE_KIND_COUNT];
	/// Left, as a thread stayed within their bytes.
	size_t busy[SITE_KIND_COUNT];
};

/// The process must have the set's image. If it is as asked already, it is not stopped.
MUST_CHECK struct error *member_patch(const struct member *member, const struct patch_set *set,
				      enum patch_direction direction, struct resume_points *points,
				      struct patch_counts *out);
