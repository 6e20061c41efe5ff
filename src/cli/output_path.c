#include "cli/output_path.h"

#include <string.h>

#include "base/file.h"

struct error *output_path_take(struct option_value value, void *out)
{
	if (strcmp(value.text, STANDARD_OUTPUT) == 0)
		return error_hint(error_new("%s cannot go to standard output here", value.option),
				  "name a file");
	return option_take(&(struct command_option){"--output FILE", .text = out}, value);
}

struct error *output_path_spare_program(const char *output, const char *program)
{
	if (!output || !file_is_same(output, program))
		return NULL;
	return error_hint(error_new("%s is the program itself", output), "choose another file");
}
