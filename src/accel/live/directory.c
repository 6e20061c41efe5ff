#include "accel/live/directory.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "target/live_code.h"

enum {
	MOST_ATTEMPTS = 30,
	MOST_NAMESPACES = 64,
	/// The first version of struct r_debug that has a list of namespaces, from glibc 2.35.
	NAMESPACES_VERSION = 2,
};

static const char *const lookup_names[ACCEL_LOOKUP_COUNT] = {
	[ACCEL_FIND_OBJECT] = "_dl_find_object",
	[ACCEL_ITERATE_HEADERS] = "dl_iterate_phdr",
};

/// Where the C library defines a function. All is 0 if it does not.
struct definition {
	uint64_t value_runtime_addr;
	uint64_t load_bias;
	/// Where the symbol leads now.
	uint64_t runtime_addr;
};

struct publisher {
	const struct member *member;
	struct loaded_modules *loaded;
	const struct lookup_runtime *runtime;
	struct definition definitions[ACCEL_LOOKUP_COUNT];
	/// A copy, as the modules are read again.
	struct loaded_module loader;
	/// The loader's own struct r_debug, or 0 if it has no namespaces.
	uint64_t first_namespace;

	uint64_t runtime_bias;
	uint64_t directory;
	struct accel_directory_header header;

	/// Words that lead to the C library's functions.
	address_list references;
	bool was_loader_busy;
	bool has_failed;
};

#define HEADER_FIELD(publisher, field) \
	((publisher)->directory + offsetof(struct accel_directory_header, field))

static uint64_t read_word(const struct publisher *publisher, uint64_t runtime_addr)
{
	uint64_t word;
	return live_code_read(publisher->member->memory, runtime_addr, &word, sizeof(word)) ? word
											    : 0;
}

/// Nothing is written after a failure, as each step counts on the ones before.
static void write_bytes(struct publisher *publisher, uint64_t runtime_addr, const void *bytes,
			size_t size)
{
	if (!publisher->has_failed)
		publisher->has_failed =
			!live_code_write(publisher->member->memory, runtime_addr, bytes, size);
}

static void write_word(struct publisher *publisher, uint64_t runtime_addr, uint64_t word)
{
	write_bytes(publisher, runtime_addr, &word, sizeof(word));
}

static void find_definitions(struct publisher *publisher, const struct loaded_module *module)
{
	for (size_t i = 0; i < ACCEL_LOOKUP_COUNT; i++) {
		uint64_t place = loaded_module_find_symbol(publisher->member->memory, module,
							   lookup_names[i]);
		if (place && !publisher->definitions[i].value_runtime_addr)
			publisher->definitions[i] = (struct definition){
				place, module->load_bias,
				module->load_bias + read_word(publisher, place)};
	}
}

static void survey(struct publisher *publisher)
{
	int memory = publisher->member->memory;
	uint64_t loader_base = proc_auxiliary_value(publisher->member->tid, AT_BASE);
	uint64_t entry = proc_auxiliary_value(publisher->member->tid, AT_ENTRY);
	uint64_t debug = 0;
	// The first C library to be mapped is the highest. Others are of dlmopen().
	for (size_t i = publisher->loaded->modules.count; i-- > 0;) {
		const struct loaded_module *module = &publisher->loaded->modules.items[i];
		if (loaded_module_is_system(module))
			find_definitions(publisher, module);
		if (module->load_bias == loader_base && loader_base)
			publisher->loader = *module;
		if (loaded_module_holds(module, entry))
			debug = loaded_module_dynamic_address(memory, module, DT_DEBUG);
	}
	// Both came with glibc 2.35.
	if (publisher->definitions[ACCEL_FIND_OBJECT].runtime_addr &&
	    loaded_module_holds(&publisher->loader, debug))
		publisher->first_namespace = debug;
}

static bool has_same_code(const struct publisher *publisher, uint64_t load_bias)
{
	const struct lookup_runtime *runtime = publisher->runtime;
	GElf_Phdr segment;
	struct cursor code;
	if (!elf_file_code_segment(runtime->file, runtime->lookup_elf_vaddrs[0], &segment) ||
	    !elf_file_code(runtime->file, segment.p_vaddr, &code))
		return false;
	AUTO(memory_release) uint8_t *running = memory_new(code.size, 1);
	return live_code_read(publisher->member->memory, load_bias + segment.p_vaddr, running,
			      code.size) &&
	       memcmp(running, code.bytes, code.size) == 0;
}

/// The runtime of another version of hotseat is treated like the C library, and goes on serving its
/// own images.
static bool find_runtime(struct publisher *publisher)
{
	const struct lookup_runtime *runtime = publisher->runtime;
	publisher->runtime_bias = publisher->definitions[ACCEL_ITERATE_HEADERS].runtime_addr -
				  runtime->lookup_elf_vaddrs[ACCEL_ITERATE_HEADERS];
	publisher->directory = publisher->runtime_bias + runtime->directory_elf_vaddr;
	return has_same_code(publisher, publisher->runtime_bias) &&
	       live_code_read(publisher->member->memory, publisher->directory, &publisher->header,
			      sizeof(publisher->header)) &&
	       publisher->header.magic == ACCEL_DIRECTORY_MAGIC;
}

static uint64_t listing_runtime_addr(const struct publisher *publisher, uint64_t index)
{
	return publisher->directory + offsetof(struct accel_directory, listings) +
	       index * sizeof(struct accel_listing);
}

/// The threads are stopped, or know nothing of the directory yet.
static void append_listing(struct publisher *publisher, struct accel_listing listing)
{
	uint64_t index = publisher->header.count++;
	uint64_t place = listing_runtime_addr(publisher, index);
	listing.link.name = place + offsetof(struct accel_listing, path);
	listing.link.previous = index ? listing_runtime_addr(publisher, index - 1)
				      : HEADER_FIELD(publisher, placeholder);
	write_bytes(publisher, place, &listing, sizeof(listing));
	write_word(publisher, listing.link.previous + offsetof(struct accel_link, next), place);
	write_word(publisher, HEADER_FIELD(publisher, count), publisher->header.count);
}

static struct error *map_runtime(struct publisher *publisher)
{
	const struct lookup_runtime *runtime = publisher->runtime;
	struct mapping_order order = {.path = runtime->path,
				      .segments = runtime->segments.items,
				      .segment_count = runtime->segments.count,
				      .floating_bytes = runtime->size_bytes};
	struct accel_listing listing;
	struct error *err = member_map(publisher->member, publisher->loaded, &order);
	if (!err)
		err = listing_describe(runtime->file, order.load_bias, &listing);
	if (err)
		return err;

	publisher->runtime_bias = order.load_bias;
	publisher->directory = order.load_bias + runtime->directory_elf_vaddr;
	publisher->header = (struct accel_directory_header){
		.magic = ACCEL_DIRECTORY_MAGIC,
		.debugger_view = {.version = NAMESPACES_VERSION,
				  .first_link = HEADER_FIELD(publisher, placeholder)},
		// Its own load bias reads as an empty name.
		.placeholder.name = HEADER_FIELD(publisher, placeholder.load_bias),
	};
	for (size_t i = 0; i < ACCEL_LOOKUP_COUNT; i++)
		publisher->header.lookups[i] = publisher->definitions[i].runtime_addr;
	if (publisher->first_namespace) {
		struct accel_namespace *view = &publisher->header.debugger_view;
		view->breakpoint =
			read_word(publisher, publisher->first_namespace +
						     offsetof(struct accel_namespace, breakpoint));
		view->loader_base = publisher->loader.load_bias;
	}
	write_bytes(publisher, publisher->directory, &publisher->header, sizeof(publisher->header));
	append_listing(publisher, listing);
	return NULL;
}

static void find_references(struct publisher *publisher)
{
	publisher->references.count = 0;
	VEC_FOREACH(module, &publisher->loaded->modules)
		if (!strstr(path_base_name(module->path), ACCEL_RUNTIME_FILE))
			loaded_module_find_words(publisher->member->memory, module,
						 publisher->header.lookups, ACCEL_LOOKUP_COUNT,
						 &publisher->references);
}

static uint64_t stand_in(const struct publisher *publisher, size_t lookup)
{
	return publisher->runtime_bias + publisher->runtime->lookup_elf_vaddrs[lookup];
}

/// The symbols serve the libraries that are loaded later, and the references that are not bound
/// yet. That of dl_iterate_phdr() comes first, as it is how the runtime is found again.
static void interpose(void *context, struct process_pause *pause)
{
	struct publisher *publisher = context;
	for (size_t i = ACCEL_LOOKUP_COUNT; i-- > 0;) {
		const struct definition *definition = &publisher->definitions[i];
		if (!definition->value_runtime_addr)
			continue;
		write_word(publisher, definition->value_runtime_addr,
			   stand_in(publisher, i) - definition->load_bias);
		// The library may have been unloaded since.
		VEC_FOREACH(place, &publisher->references)
			if (read_word(publisher, *place) == publisher->header.lookups[i])
				write_word(publisher, *place, stand_in(publisher, i));
	}
	// It may have looked one up, and be about to store the old address.
	publisher->was_loader_busy = false;
	VEC_FOREACH(thread, &pause->threads)
		publisher->was_loader_busy |= loaded_module_holds(
			&publisher->loader, thread->registers.values[UNWIND_RIP]);
}

static bool are_symbols_changed(const struct publisher *publisher)
{
	for (size_t i = 0; i < ACCEL_LOOKUP_COUNT; i++)
		if (publisher->definitions[i].value_runtime_addr &&
		    publisher->definitions[i].runtime_addr != stand_in(publisher, i))
			return false;
	return true;
}

static struct error *interpose_everywhere(struct publisher *publisher)
{
	bool is_settled = are_symbols_changed(publisher);
	for (unsigned attempt = 0; attempt < MOST_ATTEMPTS && !publisher->has_failed; attempt++) {
		find_references(publisher);
		if (is_settled && publisher->references.count == 0)
			break;
		struct error *err = member_pause(publisher->member, interpose, publisher);
		if (err)
			return err;
		is_settled = !publisher->was_loader_busy;
		if (!is_settled)
			member_rest(attempt);
		loaded_modules_read(publisher->loaded, publisher->member->tid);
	}
	return NULL;
}

static void show_to_debuggers(struct publisher *publisher)
{
	uint64_t own = HEADER_FIELD(publisher, debugger_view);
	uint64_t namespace = publisher->first_namespace;
	for (unsigned i = 0; namespace && namespace != own && i < MOST_NAMESPACES; i++) {
		uint64_t link = namespace + offsetof(struct accel_namespace, next);
		if (!read_word(publisher, link))
			write_word(publisher, link, own);
		namespace = read_word(publisher, link);
	}
	int32_t version = NAMESPACES_VERSION;
	if (namespace == own && (int32_t)read_word(publisher, publisher->first_namespace) < version)
		write_bytes(publisher, publisher->first_namespace, &version, sizeof(version));
}

struct announcement {
	struct publisher *publisher;
	const struct accel_listing *listing;
	struct image_mark mark;
};

static void announce(void *context, struct process_pause *pause)
{
	(void)pause;
	const struct announcement *announcement = context;
	append_listing(announcement->publisher, *announcement->listing);
	show_to_debuggers(announcement->publisher);
	write_word(announcement->publisher, announcement->mark.runtime_addr,
		   announcement->mark.value);
}

struct error *member_publish(const struct member *member, struct loaded_modules *loaded,
			     const struct lookup_runtime *runtime,
			     const struct accel_listing *listing, struct image_mark mark)
{
	struct publisher publisher = {.member = member, .loaded = loaded, .runtime = runtime};
	survey(&publisher);
	if (!publisher.definitions[ACCEL_ITERATE_HEADERS].runtime_addr)
		return error_hint(error_new("process %d has no shared C library through which its "
					    "unwinder could learn of new code",
					    member->pid),
				  "link it without -static");

	struct error *err = find_runtime(&publisher) ? NULL : map_runtime(&publisher);
	if (!err && publisher.header.count >= ACCEL_MOST_IMAGES)
		err = error_hint(error_new("process %d has had %d images, which is the most",
					   member->pid, ACCEL_MOST_IMAGES - 1),
				 "restart it");
	if (!err)
		err = interpose_everywhere(&publisher);
	vec_release(&publisher.references);
	if (!err)
		err = member_pause(member, announce,
				   &(struct announcement){&publisher, listing, mark});
	if (!err && publisher.has_failed)
		err = error_errno("cannot write to process %d", member->pid);
	return err;
}
