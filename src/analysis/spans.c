#include "analysis/spans.h"

static uint32_t find_leader(const struct span *spans, size_t count, struct span_joiner *joiner)
{
	uint32_t leader = spans[0].function;
	uint64_t most_ns = 0;
	for (const struct span *span = spans; span < spans + count; span++) {
		while (joiner->busy_ns.count <= span->function)
			VEC_PUSH(&joiner->busy_ns, 0);
		uint64_t sum_ns = joiner->busy_ns.items[span->function] += span->busy_ns;
		if (sum_ns > most_ns) {
			most_ns = sum_ns;
			leader = span->function;
		}
	}
	for (size_t i = 0; i < count; i++)
		joiner->busy_ns.items[spans[i].function] = 0;
	return leader;
}

static struct span join(const struct span *spans, size_t count, struct span_joiner *joiner)
{
	struct span whole = spans[0];
	bool functions_differ = false;
	for (const struct span *span = spans + 1; span < spans + count; span++) {
		whole.end_ns = span->end_ns;
		whole.busy_ns += span->busy_ns;
		whole.calls += span->calls;
		whole.is_mixed |= span->is_mixed;
		functions_differ |= span->function != whole.function;
	}
	if (functions_differ) {
		whole.is_mixed = true;
		whole.function = find_leader(spans, count, joiner);
	}
	return whole;
}

void span_list_join(span_list *row, const span_list *callers, uint64_t resolution_ns,
		    struct span_joiner *joiner)
{
	size_t kept = 0;
	size_t caller = 0;
	for (size_t first = 0, end; first < row->count; first = end) {
		const struct span *span = &row->items[first];
		uint64_t last_ns;
		if (__builtin_add_overflow(span->start_ns, resolution_ns, &last_ns))
			last_ns = UINT64_MAX;
		while (callers && caller < callers->count &&
		       callers->items[caller].end_ns < span->end_ns)
			caller++;
		if (callers && caller < callers->count && callers->items[caller].end_ns < last_ns)
			last_ns = callers->items[caller].end_ns;

		for (end = first + 1; end < row->count && row->items[end].end_ns <= last_ns;)
			end++;
		row->items[kept++] = join(span, end - first, joiner);
	}
	row->count = kept;
}

void span_joiner_release(struct span_joiner *joiner)
{
	vec_release(&joiner->busy_ns);
}
