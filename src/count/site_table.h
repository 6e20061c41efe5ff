/// Turns the instructions that ran into the profile's sites. Each is named once, however many
/// processes ran it.
#pragma once

#include "count/raw_image.h"
#include "profile/costs.h"
#include "symbols/symbolizer.h"

struct code_module;
struct site_page;

/// Set the first three members, and zero the rest.
struct site_table {
	struct profile *profile;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;

	/// What tells the modules apart, in their order.
	struct string_table keys;
	VEC(struct code_module *) modules;
	/// Of all modules.
	VEC(struct site_page) pages;
	source_frame_list found;
	bool has_signal_site;
	struct site_id signal_site;
};

/// A mapping of one process, ready for look-ups.
struct code_mapping {
	struct code_module *module;
	/// A run-time address less this is the module's own.
	uint64_t bias;
};

struct code_mapping site_table_map(struct site_table *table, const struct count_header *process,
				   const struct count_mapping *mapping);

struct counted_instruction {
	uint64_t runtime_addr;
	uint8_t length;
	/// Where no table says how far functions reach, one starts at each such instruction.
	bool is_called;
	/// NULL if they are in the file.
	const uint8_t *bytes;
};

/// Makes room for an image with this many instructions.
void site_table_expect(struct site_table *table, size_t count);
/// Ask in rising order of address, which is quickest and gives the smallest file.
struct site_id site_table_find(struct site_table *table, struct code_mapping mapping,
			       const struct counted_instruction *instruction);
/// The site that stands for the caller of signal handlers.
struct site_id site_table_signal(struct site_table *table);
/// Notes in the profile which modules lack names or lines.
void site_table_note_shortfalls(struct site_table *table);
void site_table_release(struct site_table *table);
