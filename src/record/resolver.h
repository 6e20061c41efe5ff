/// Turns addresses into the profile's frames, each address once.
#pragma once

#include "profile/stacks.h"
#include "sample/sample.h"
#include "symbols/symbolizer.h"

struct resolved_location {
	/// Its frames in the resolver's, outermost first.
	uint32_t first_frame;
	uint32_t frame_count;
	/// It is in a function of the kernel under which the thread has no stack of its own: it is
	/// ending, or loading another program.
	bool replaces_user_stack;
	bool is_in_kernel;
};

struct resolver_module {
	/// NULL for addresses in no mapping.
	const struct sampled_module *sampled;
	/// The rest is set when the first address comes.
	bool is_open;
	struct module_id id;
	/// NULL if there is no file.
	struct symbolizer *symbolizer;
	/// From an address to its index in the resolver's locations.
	struct index_map by_address;
};

/// Set the first three members, and zero the rest.
struct resolver {
	struct profile *profile;
	/// As debug_search has them.
	char *const *debug_folders;
	bool use_debuginfod;

	/// By the sampler's index.
	VEC(struct resolver_module) modules;
	struct resolver_module unknown;
	VEC(struct resolved_location) locations;
	VEC(struct frame_id) frames;
	source_frame_list found;
};

void resolver_add_module(struct resolver *resolver, const struct sampled_module *module);
struct resolved_location resolver_find(struct resolver *resolver, struct code_location location);
/// New addresses in those get no name, rather than one from the new contents.
void resolver_forget_overwritten_files(struct resolver *resolver);
/// Notes in the profile which modules lack names or lines.
void resolver_note_shortfalls(struct resolver *resolver);
void resolver_release(struct resolver *resolver);
