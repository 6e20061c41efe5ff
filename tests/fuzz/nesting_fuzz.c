/// Whatever a program leaves in its ring, the events that come out nest and run forwards.
#include <assert.h>

#include "base/cursor.h"
#include "trace/nesting.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	SITE_COUNT = 4,
	CODE_LIMIT = WIRE_FIRST_SITE + 2 * (SITE_COUNT + 1)
};

static const struct region *find_region(void *context, uint64_t id)
{
	static const struct region regions[] = {
		{{0}, REGION_MPI}, {{1}, REGION_ANNOTATED}, {{3}, REGION_ANNOTATED}};
	(void)context;
	return id < ARRAY_LENGTH(regions) ? &regions[id] : NULL;
}

static void check(const struct event_columns *out)
{
	size_t depth = 0;
	for (size_t i = 0; i < out->count; i++) {
		assert(i == 0 || out->times_ns[i] >= out->times_ns[i - 1]);
		assert(out->codes[i] < EVENT_ENTER + SITE_COUNT);
		if (out->codes[i] >= EVENT_ENTER) {
			depth++;
		} else if (out->codes[i] <= EVENT_ABANDON) {
			assert(depth > 0);
			depth--;
		}
	}
	assert(depth == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct site site_items[SITE_COUNT] = {{.function = {0}},
					      {.function = {0}, .is_part = true},
					      {.function = {1}},
					      {.function = {2}}};
	site_list sites = {.items = site_items, .count = SITE_COUNT};
	struct tick_clock clock = {.scale = UINT64_C(1) << TICK_SCALE_BITS};
	AUTO(nesting_release)
	struct nesting nesting = {
		.sites = &sites, .regions = {.find = find_region}, .clock = &clock};

	// Small fields, so that places and sites often coincide.
	AUTO(vec_release) VEC(struct wire_event) events = {0};
	struct cursor in = cursor_over(bytes, size);
	for (uint8_t ticks, code, place;
	     cursor_u8(&in, &ticks) && cursor_u8(&in, &code) && cursor_u8(&in, &place);)
		VEC_PUSH(&events, (struct wire_event){.ticks = events.count * 64 + ticks,
						      .what = wire_pack(code % CODE_LIMIT, place)});

	AUTO(event_columns_release) struct event_columns out = {0};
	nesting_add(&nesting, events.items, events.count, &out);
	nesting_close_all(&nesting, EVENT_ABANDON, 0, &out);
	check(&out);
	return 0;
}
