/// What the three kinds of symbolizer share. Each has a `struct symbolizer` as its first member.
#pragma once

#include "base/string_table.h"
#include "symbols/symbolizer.h"

struct symbolizer {
	/// Appends to an empty list, as symbolizer_resolve() describes.
	bool (*resolve)(struct symbolizer *symbolizer, uint64_t address, source_frame_list *frames);
	/// Releases what the kind has added.
	void (*release)(struct symbolizer *symbolizer);
	struct string_table strings;
	const char *shortfall;
};

/// A frame of the function with this symbol. `file` is where it is defined, or NULL.
struct source_frame symbolizer_frame(struct symbolizer *symbolizer, const char *symbol,
				     const char *file, uint32_t line);
/// A frame for code that has no name: "MODULE+0xADDRESS".
struct source_frame symbolizer_nameless_frame(struct symbolizer *symbolizer, const char *module,
					      uint64_t address);
/// Makes an error the shortfall, and frees it.
void symbolizer_set_shortfall(struct symbolizer *symbolizer, struct error *reason);
