#include "symbols/source_frames.h"

#include "profile/facts.h"

struct function_id source_function_intern(struct profile *profile, struct module_id module,
					  const struct source_frame *source, bool is_named)
{
	struct function function = {
		.module = module,
		.symbol = source->symbol,
		.name = source->name,
		.file = source->function_file,
		.line = source->function_line,
		.ordinal = source->ordinal,
	};
	struct function_id id = profile_intern_function(profile, function);
	if (!is_named)
		profile_set_function_number(profile, id, FACT_UNRESOLVED, 1);
	return id;
}
