/// The parsers of command lines, and all that decides by their results without running anything.
#include <string.h>

#include "capture/call_purpose.h"
#include "capture/strip_call.h"
#include "capture/user_command.h"
#include "ir/command_words.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(memory_release) char *text = string_copy_prefix(size ? (const char *)bytes : "", size);
	// A response file would be any file of the machine.
	if (strchr(text, '@'))
		return 0;
	AUTO(string_list_release) string_list words = {0};
	command_split(text, &words);
	if (words.count > 0) {
		AUTO(strip_call_release)
		struct strip_call strip =
			strip_call_parse(size % 2 ? "strip" : "objcopy", words.items);
	}
	AUTO(compiler_call_release) struct compiler_call *call = NULL;
	error_free(compiler_call_parse(words.items, "/project", &call));
	if (!call)
		return 0;
	call_purpose_of(call, call->compiler);
	struct user_command command = user_command_make(call, words.items + 1, DRIVER_GCC, true);
	user_command_release(&command);
	return 0;
}
