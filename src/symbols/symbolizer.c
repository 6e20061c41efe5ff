#include "symbols/symbolizer.h"

#include <inttypes.h>

#include "symbols/names.h"
#include "symbols/symbolizer_kind.h"

struct source_frame symbolizer_frame(struct symbolizer *symbolizer, const char *symbol,
				     const char *file, uint32_t line)
{
	AUTO(memory_release) char *name = symbol_demangle(symbol, file);
	return (struct source_frame){
		.symbol = string_table_keep(&symbolizer->strings, symbol),
		.name = string_table_keep(&symbolizer->strings, name),
		.function_file = file ? string_table_keep(&symbolizer->strings, file) : "",
		.function_line = line,
		.file = "",
	};
}

struct source_frame symbolizer_nameless_frame(struct symbolizer *symbolizer, const char *module,
					      uint64_t address)
{
	AUTO(memory_release) char *text = string_format("%s+0x%" PRIx64, module, address);
	const char *name = string_table_keep(&symbolizer->strings, text);
	return (struct source_frame){.symbol = name, .name = name, .function_file = "", .file = ""};
}

void symbolizer_set_shortfall(struct symbolizer *symbolizer, struct error *reason)
{
	AUTO(memory_release)
	char *text = reason->hint ? string_format("%s; %s", reason->message, reason->hint)
				  : string_copy(reason->message);
	symbolizer->shortfall = string_table_keep(&symbolizer->strings, text);
	error_free(reason);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	symbolizer->release(symbolizer);
	string_table_release(&symbolizer->strings);
	free(symbolizer);
}

bool symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address, source_frame_list *frames)
{
	frames->count = 0;
	return symbolizer->resolve(symbolizer, address, frames);
}

const char *symbolizer_shortfall(const struct symbolizer *symbolizer)
{
	return symbolizer->shortfall;
}
