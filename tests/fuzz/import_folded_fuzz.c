/// Reads folded stacks.
#include "formats/import/folded_reader.h"
#include "importing.h"

static const char valid[] = "# a comment\n"
			    "main;solve;dot_[i] 12\n"
			    "main;solve;_ZN4Grid5relaxEi 3.25\r\n"
			    "[cut];inflate 1e3\n"
			    "main;with space 7;solve -4\n"
			    "main;solve; 9007199254740993\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format(&folded_format, cursor_over(valid, sizeof(valid) - 1), cursor_over(data, size));
	return 0;
}
