#include "predict/name_list.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

enum {
	MAX_PATTERN_BYTES = 64
};

bool name_list_matches(const char *list, const char *name)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		// Nearly every pattern is ruled out by the letters that it starts with.
		if (strncmp(list, name, strcspn(list, " *?[")) != 0)
			continue;
		char pattern[MAX_PATTERN_BYTES] = {0};
		assert(length < sizeof(pattern));
		memcpy(pattern, list, length);
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}
