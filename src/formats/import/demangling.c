#include <libiberty/demangle.h>
#include <setjmp.h>

#include "formats/import/import.h"
#include "symbols/names.h"

// A symbol can refer back to its own parts, so one of a few hundred bytes can stand for a name of
// gigabytes. The demanglers that write through a callback keep their state on the stack, and can be
// left by a jump.

enum {
	MAX_SYMBOL_BYTES = 4 << 10,
	MAX_NAME_BYTES = 64 << 10,
};

struct budget {
	size_t used_bytes;
	jmp_buf exhausted;
};

static void spend(const char *piece, size_t length, void *context)
{
	(void)piece;
	struct budget *budget = context;
	budget->used_bytes += length;
	if (budget->used_bytes > MAX_NAME_BYTES)
		longjmp(budget->exhausted, 1);
}

static bool has_short_name(const char *symbol)
{
	struct budget budget = {0};
	if (setjmp(budget.exhausted))
		return false;
	if (!rust_demangle_callback(symbol, DMGL_PARAMS | DMGL_ANSI, spend, &budget))
		cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, spend, &budget);
	return true;
}

char *import_demangle(const char *symbol)
{
	AUTO(memory_release) char *host = string_copy_prefix(symbol, symbol_host_length(symbol));
	if (strlen(symbol) > MAX_SYMBOL_BYTES || !has_short_name(host))
		return string_copy(symbol);
	return symbol_demangle(symbol, NULL);
}
