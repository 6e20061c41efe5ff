#include "causal/code_name.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "causal/scope.h"

struct code_name code_name_parse(const char *text)
{
	const char *colon = strrchr(text, ':');
	uint64_t line;
	if (colon && colon > text && text_parse_count(colon + 1, UINT32_MAX, &line) && line > 0)
		return (struct code_name){string_copy_prefix(text, colon - text), (uint32_t)line,
					  NULL};
	struct code_name name = {.pattern = string_copy(text),
				 .functions = memory_new(1, sizeof(*name.functions))};
	pattern_set_add(name.functions, text);
	return name;
}

void code_name_release(struct code_name *name)
{
	free(name->pattern);
	if (name->functions)
		pattern_set_release(name->functions);
	free(name->functions);
}

bool code_name_is_function(const struct code_name *name, const char *module_path,
			   const char *symbol, const char *function_name)
{
	struct pattern_module module = {.base_name = path_base_name(module_path)};
	return name->functions && pattern_set_match(name->functions, module, symbol, function_name);
}

bool code_name_has_frame(const struct code_name *name, const struct profile *profile,
			 struct frame_id frame)
{
	const struct frame *place = &profile->frames.items[frame.index];
	if (name->line)
		return place->line == name->line &&
		       scope_pattern_matches(name->pattern, place->file);
	const struct function *function = &profile->functions.items[place->function.index];
	return code_name_is_function(name, profile->modules.items[function->module.index].path,
				     function->symbol, function->name);
}
