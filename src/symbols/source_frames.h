/// Puts what a symbolizer has found into a profile.
#pragma once

#include "profile/stacks.h"
#include "symbols/symbolizer.h"

/// Defines the frame and its function, which is marked as unresolved unless `is_named`.
struct frame_id source_frame_intern(struct profile *profile, struct module_id module,
				    const struct source_frame *source, bool is_inlined,
				    bool is_named);
