#include "sched/cpu_caches.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/file.h"
#include "wire/refill_prices.h"

enum {
	KIB = 1024,
	MOST_CACHES = 8,
};

/// The text is empty if there is no such file.
static struct buffer read_property(unsigned index, const char *name)
{
	AUTO(memory_release)
	char *path = string_format("/sys/devices/system/cpu/cpu0/cache/index%u/%s", index, name);
	struct buffer text = {0};
	error_free(file_read(path, &text));
	return text;
}

static uint64_t read_number(unsigned index, const char *name)
{
	AUTO(buffer_release) struct buffer text = read_property(index, name);
	return strtoull(buffer_text(&text), NULL, 10);
}

static uint32_t count_sharing_cpus(unsigned index)
{
	AUTO(buffer_release) struct buffer mask = read_property(index, "shared_cpu_map");
	uint32_t count = 0;
	for (const char *digit = buffer_text(&mask); *digit; digit++)
		if (isxdigit((unsigned char)*digit))
			count += __builtin_popcountl(strtoul((char[]){*digit, '\0'}, NULL, 16));
	return MAX(count, 1);
}

/// The model's number of sets is a power of two, so the ways make up the size.
static struct cache_geometry nearest_shape(uint64_t size_bytes, uint64_t ways)
{
	uint64_t lines = size_bytes / REFILL_LINE_BYTES;
	uint64_t sets = 1;
	while (2 * sets * ways <= lines)
		sets *= 2;
	return (struct cache_geometry){lines / sets * sets * REFILL_LINE_BYTES,
				       (uint32_t)(lines / sets), REFILL_LINE_BYTES};
}

struct cpu_caches cpu_caches_find(void)
{
	struct cpu_caches caches = {
		.own = {[CACHE_I1] = nearest_shape(UINT64_C(32) * KIB, 8),
			[CACHE_D1] = nearest_shape(UINT64_C(32) * KIB, 8),
			[CACHE_LL] = nearest_shape(UINT64_C(1024) * KIB, 16)},
		.sharing_cpus = 1,
	};
	for (unsigned index = 0; index < MOST_CACHES; index++) {
		uint64_t level = read_number(index, "level");
		uint64_t size_bytes = read_number(index, "size") * KIB;
		uint64_t ways = read_number(index, "ways_of_associativity");
		if (size_bytes > caches.largest_bytes) {
			caches.largest_bytes = size_bytes;
			caches.sharing_cpus = count_sharing_cpus(index);
		}
		if (level < 1 || level > 2 || size_bytes == 0 || ways < 1 ||
		    ways > CACHE_MOST_WAYS / 2)
			continue;
		AUTO(buffer_release) struct buffer type = read_property(index, "type");
		enum cache_name first_level = buffer_text(&type)[0] == 'I' ? CACHE_I1 : CACHE_D1;
		caches.own[level == 1 ? first_level : CACHE_LL] = nearest_shape(size_bytes, ways);
	}
	return caches;
}
