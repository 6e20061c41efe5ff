#include "count/geometry.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

enum {
	KIB = 1024,
	MIB = KIB * KIB,
	MOST_CACHE_BYTES = 512 * MIB,
	LEAST_LINE_BYTES = 16,
	MOST_LINE_BYTES = 4096,
	FIELD_COUNT = 3,
};

struct cache_geometry geometry_default(enum cache_name cache)
{
	static const struct cache_geometry first_level = {UINT64_C(32) * KIB, 8, 64};
	static const struct cache_geometry last_level = {UINT64_C(8) * MIB, 16, 64};
	return cache == CACHE_LL ? last_level : first_level;
}

const char *geometry_cache_name(enum cache_name cache)
{
	static const char *const names[] = {
		[CACHE_I1] = "I1", [CACHE_D1] = "D1", [CACHE_LL] = "LL"};
	return names[cache];
}

static bool is_power_of_two(uint64_t number)
{
	return __builtin_popcountll(number) == 1;
}

static bool parse_fields(const char *text, uint64_t numbers[FIELD_COUNT])
{
	AUTO(memory_release) char *copy = string_copy(text);
	char *rest = copy;
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		char *field = strsep(&rest, ",");
		if (!field || !(i == 0 ? text_parse_size(field, &numbers[i])
				       : text_parse_count(field, UINT64_MAX, &numbers[i])))
			return false;
	}
	return !rest;
}

struct error *geometry_parse(const char *text, struct cache_geometry *out)
{
	uint64_t numbers[FIELD_COUNT];
	if (!parse_fields(text, numbers))
		return error_new("a cache is given as SIZE,WAYS,LINE, such as 32K,8,64, not '%s'",
				 text);
	uint64_t size_bytes = numbers[0];
	uint64_t ways = numbers[1];
	uint64_t line_bytes = numbers[2];
	if (!is_power_of_two(line_bytes) || line_bytes < LEAST_LINE_BYTES ||
	    line_bytes > MOST_LINE_BYTES)
		return error_new("a line has a power of two from %d to %d bytes, not %" PRIu64,
				 LEAST_LINE_BYTES, MOST_LINE_BYTES, line_bytes);
	if (ways < 1 || ways > CACHE_MOST_WAYS)
		return error_new("a cache has 1 to %d ways, not %" PRIu64, CACHE_MOST_WAYS, ways);
	if (size_bytes > MOST_CACHE_BYTES)
		return error_new("a cache has at most %dM bytes", MOST_CACHE_BYTES / MIB);

	uint64_t set_bytes = ways * line_bytes;
	if (size_bytes % set_bytes != 0 || !is_power_of_two(size_bytes / set_bytes)) {
		uint64_t fitting_bytes = set_bytes;
		while (2 * fitting_bytes <= size_bytes)
			fitting_bytes *= 2;
		return error_hint(
			error_new("the number of sets, SIZE / WAYS / LINE, must be a power of two"),
			"try %" PRIu64 ",%" PRIu64 ",%" PRIu64 ", or another number of ways",
			fitting_bytes, ways, line_bytes);
	}
	*out = (struct cache_geometry){size_bytes, (uint32_t)ways, (uint32_t)line_bytes};
	return NULL;
}

char *geometry_text(struct cache_geometry geometry)
{
	return string_format("%" PRIu64 ",%" PRIu32 ",%" PRIu32, geometry.size_bytes, geometry.ways,
			     geometry.line_bytes);
}
