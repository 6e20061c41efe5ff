// Stands in for the two functions through which unwinders find a module's tables, and adds the
// images of `hotseat accel` to their answers. It is mapped without the loader, so it has no
// relocation and calls no library by name. It takes no lock of its own, and so is as safe in a
// signal handler, or after a fork, as the functions that it stands in for.

#include <link.h>
#include <stddef.h>

#include "wire/accel.h"

#define EXPORTED __attribute__((visibility("protected")))

/// The start of glibc's struct dl_find_object, which headers lack before 2.35.
struct found_object {
	uint64_t flags;
	uint64_t map_start;
	uint64_t map_end;
	const struct accel_link *link;
	uint64_t eh_frame_header;
};

typedef int module_visitor(struct dl_phdr_info *module, size_t size, void *context);
typedef int find_function(void *address, struct found_object *out);
typedef int iterate_function(module_visitor *visit, void *context);

EXPORTED find_function hotseat_accel_find_object;
EXPORTED iterate_function hotseat_accel_iterate_headers;
EXPORTED struct accel_directory hotseat_accel_directory;

static uint64_t listing_count(void)
{
	return __atomic_load_n(&hotseat_accel_directory.header.count, __ATOMIC_ACQUIRE);
}

int hotseat_accel_find_object(void *address, struct found_object *out)
{
	const struct accel_directory *directory = &hotseat_accel_directory;
	find_function *find = (find_function *)directory->header.lookups[ACCEL_FIND_OBJECT];
	if (find(address, out) == 0)
		return 0;

	// The newest image is the likeliest.
	for (uint64_t i = listing_count(); i-- > 0;) {
		const struct accel_listing *listing = &directory->listings[i];
		if ((uintptr_t)address >= listing->start && (uintptr_t)address < listing->end) {
			*out = (struct found_object){.map_start = listing->start,
						     .map_end = listing->end,
						     .link = &listing->link,
						     .eh_frame_header = listing->eh_frame_header};
			return 0;
		}
	}
	return -1;
}

struct iteration {
	module_visitor *visit;
	void *context;
	uint64_t listing_count;
	/// How often modules have come and gone, by which callers know that their caches are stale.
	unsigned long long additions;
	unsigned long long removals;
	int result;
};

static int visit_loaded_module(struct dl_phdr_info *module, size_t size, void *context)
{
	struct iteration *iteration = context;
	if (size >= offsetof(struct dl_phdr_info, dlpi_subs) + sizeof(module->dlpi_subs)) {
		module->dlpi_adds += iteration->listing_count;
		iteration->additions = module->dlpi_adds;
		iteration->removals = module->dlpi_subs;
	}
	return iteration->visit(module, size, iteration->context);
}

/// The C library calls this for its first module, with its lock held. libgcc counts on that lock
/// to guard a cache.
static int visit_listings(struct dl_phdr_info *first, size_t size, void *context)
{
	(void)first;
	(void)size;
	struct iteration *iteration = context;
	for (uint64_t i = iteration->listing_count; i-- > 0;) {
		const struct accel_listing *listing = &hotseat_accel_directory.listings[i];
		struct dl_phdr_info module = {.dlpi_addr = listing->link.load_bias,
					      .dlpi_name = listing->path,
					      .dlpi_phdr = listing->headers,
					      .dlpi_phnum = (Elf64_Half)listing->header_count,
					      .dlpi_adds = iteration->additions,
					      .dlpi_subs = iteration->removals};
		iteration->result = iteration->visit(&module, sizeof(module), iteration->context);
		if (iteration->result)
			break;
	}
	return 1;
}

int hotseat_accel_iterate_headers(module_visitor *visit, void *context)
{
	iterate_function *iterate =
		(iterate_function *)hotseat_accel_directory.header.lookups[ACCEL_ITERATE_HEADERS];
	struct iteration iteration = {
		.visit = visit, .context = context, .listing_count = listing_count()};
	iteration.result = iterate(visit_loaded_module, &iteration);
	if (!iteration.result)
		iterate(visit_listings, &iteration);
	return iteration.result;
}
