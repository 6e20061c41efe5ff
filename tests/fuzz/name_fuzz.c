/// All that takes a function's name apart: demangling, shortening, fitting and matching.
#include <assert.h>
#include <string.h>

#include "base/go_name.h"
#include "base/pattern.h"
#include "report/layout.h"
#include "report/short_name.h"
#include "symbols/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	WIDTH = 20
};

static void read_symbol(const char *symbol)
{
	assert(symbol_original_length(symbol) <= strlen(symbol));
	assert(symbol_host_length(symbol) <= strlen(symbol));
	symbol_piece_kind(symbol);
	free(symbol_base_variant(symbol));
	free(symbol_demangle(symbol, "a.f90"));
	free(go_name_of_symbol(symbol));
}

static void shorten(const char *name)
{
	free(name_as_label(name));
	free(go_name_plain(name));
	go_function_is_of_library(name, name);
	AUTO(memory_release) char *fitted = layout_name(name, WIDTH);
	assert(utf8_character_count(fitted) <= WIDTH);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(memory_release) char *text = string_copy_prefix((const char *)bytes, size);
	read_symbol(text);
	shorten(text);

	AUTO(pattern_set_release) struct pattern_set patterns = {0};
	pattern_set_add(&patterns, "solve");
	pattern_set_add(&patterns, "Grid::*@app");
	pattern_set_match(&patterns, (struct pattern_module){.base_name = "app"}, text, text);
	return 0;
}
