#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *block)
{
	if (!block) {
		fputs("hotseat: out of memory\n", stderr);
		abort();
	}
	return block;
}

void *memory_new(size_t count, size_t item_bytes)
{
	return checked(calloc(count ? count : 1, item_bytes));
}

void *memory_resize(void *block, size_t count, size_t item_bytes)
{
	return checked(reallocarray(block, count ? count : 1, item_bytes));
}

char *string_copy(const char *text)
{
	return checked(strdup(text));
}

char *string_copy_prefix(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = string_vformat(format, arguments);
	va_end(arguments);
	return text;
}

char *string_vformat(const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	return checked(text);
}
