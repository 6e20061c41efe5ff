#include "symbols/source_frames.h"

#include "profile/facts.h"

struct frame_id source_frame_intern(struct profile *profile, struct module_id module,
				    const struct source_frame *source, bool is_inlined,
				    bool is_named)
{
	struct function function = {
		.module = module,
		.symbol = source->symbol,
		.name = source->name,
		.file = source->function_file,
		.line = source->function_line,
		.ordinal = source->ordinal,
	};
	struct frame frame = {
		.function = profile_intern_function(profile, function),
		.file = source->file,
		.line = source->line,
		.inlined = is_inlined,
	};
	if (!is_named)
		profile_set_function_number(profile, frame.function, FACT_UNRESOLVED, 1);
	return profile_intern_frame(profile, frame);
}
