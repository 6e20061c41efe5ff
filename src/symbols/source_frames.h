/// Puts what a symbolizer has found into a profile.
#pragma once

#include "profile/stacks.h"
#include "symbols/symbolizer.h"

/// Marks the function as unresolved unless `is_named`.
struct function_id source_function_intern(struct profile *profile, struct module_id module,
					  const struct source_frame *source, bool is_named);

static inline struct frame_id source_frame_intern(struct profile *profile,
						  struct function_id function,
						  const struct source_frame *source,
						  bool is_inlined)
{
	return profile_intern_frame(
		profile, (struct frame){function, source->file, source->line, is_inlined});
}
