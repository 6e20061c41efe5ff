#include "formats/trace_events/spans.h"

#include <sys/param.h>

#include "base/sorted.h"
#include "formats/import/import.h"

enum {
	/// Most writers round starts and durations to microseconds, each on its own.
	ROUNDING_NS = 1000,
	/// How far down an end looks for a beginning of its name.
	MAX_SEARCH_DEPTH = 256,
};

/// The pairing of one thread's marks.
struct pairing {
	trace_span_list spans;
	/// Indices of the spans, innermost last.
	VEC(uint32_t) open;
	/// There are as many ends as beginnings, so none is to be thrown away for its name.
	bool is_balanced;
	/// Some end was not that of the innermost span.
	bool is_tangled;
};

/// The place among the open spans of the one that this ends, or NO_INDEX.
static uint32_t find_beginning(const struct pairing *pairing, uint32_t function)
{
	size_t count = pairing->open.count;
	if (function == NO_INDEX)
		return count - 1;
	for (size_t i = count; i > 0 && count - i < MAX_SEARCH_DEPTH; i--)
		if (pairing->spans.items[pairing->open.items[i - 1]].function == function)
			return i - 1;
	return pairing->is_balanced ? count - 1 : NO_INDEX;
}

/// Spans inside it that are still open may yet get their own ends. Until then they have this one.
static void end_span(struct pairing *pairing, uint32_t place, uint64_t time_ns)
{
	uint32_t *open = pairing->open.items;
	struct trace_span *span = &pairing->spans.items[open[place]];
	span->end_ns = time_ns;
	span->lacks_end = false;
	for (size_t i = place + 1; i < pairing->open.count; i++) {
		struct trace_span *inner = &pairing->spans.items[open[i]];
		inner->end_ns = MIN(inner->end_ns, time_ns);
		open[i - 1] = open[i];
		pairing->is_tangled = true;
	}
	pairing->open.count--;
}

static void pair_marks(struct track_events *track, struct pairing *pairing,
		       struct nesting_counts *counts)
{
	size_t end_count = 0;
	uint64_t last_ns = 0;
	bool is_sorted = true;
	VEC_FOREACH(mark, &track->marks) {
		end_count += mark->is_end;
		is_sorted &= mark->time_ns >= last_ns;
		last_ns = MAX(last_ns, mark->time_ns);
	}
	VEC_FOREACH(span, &track->spans)
		last_ns = MAX(last_ns, span->end_ns);
	if (!is_sorted)
		VEC_SORT_BY(&track->marks, time_ns);
	pairing->is_balanced = 2 * end_count == track->marks.count;

	VEC_RESERVE(&pairing->spans, track->marks.count - end_count);
	VEC_FOREACH(mark, &track->marks) {
		if (!mark->is_end) {
			VEC_PUSH(&pairing->spans,
				 (struct trace_span){mark->time_ns, last_ns, mark->function,
						     pairing->open.count, true, true});
			VEC_PUSH(&pairing->open, pairing->spans.count - 1);
			continue;
		}
		uint32_t place = find_beginning(pairing, mark->function);
		if (place == NO_INDEX)
			counts->stray_ends++;
		else
			end_span(pairing, place, mark->time_ns);
	}
}

static bool comes_before(const struct trace_span *a, const struct trace_span *b)
{
	return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : a->end_ns > b->end_ns;
}

static void invert_ends(trace_span_list *spans)
{
	VEC_FOREACH(span, spans)
		span->end_ns = ~span->end_ns;
}

/// Of identical spans, the first in the file stays first, and so is the outer one, as in viewers.
static void sort_spans(trace_span_list *spans)
{
	VEC_SORT_BY(spans, start_ns);
	for (size_t first = 0, after; first < spans->count; first = after) {
		bool is_sorted = true;
		for (after = first + 1;
		     after < spans->count &&
		     spans->items[after].start_ns == spans->items[first].start_ns;
		     after++)
			is_sorted &= !comes_before(&spans->items[after], &spans->items[after - 1]);
		if (is_sorted)
			continue;
		trace_span_list run = {spans->items + first, .count = after - first};
		invert_ends(&run);
		VEC_SORT_BY(&run, end_ns);
		invert_ends(&run);
	}
}

static trace_span_list merge_spans(const trace_span_list *first, const trace_span_list *second)
{
	trace_span_list all = {0};
	VEC_RESERVE(&all, first->count + second->count);
	for (size_t i = 0, k = 0; i < first->count || k < second->count;) {
		bool takes_second =
			i == first->count ||
			(k < second->count && comes_before(&second->items[k], &first->items[i]));
		all.items[all.count++] = takes_second ? second->items[k++] : first->items[i++];
	}
	return all;
}

void track_events_settle(struct track_events *track, struct nesting_counts *counts)
{
	sort_spans(&track->spans);
	if (track->marks.count == 0)
		return;
	struct pairing pairing = {0};
	pair_marks(track, &pairing, counts);
	vec_release(&pairing.open);
	// Otherwise their order is the file's, which also tells where spans of no length belong.
	if (pairing.is_tangled) {
		sort_spans(&pairing.spans);
		VEC_FOREACH(span, &pairing.spans)
			span->is_paired = false;
	}
	trace_span_list all = pairing.spans;
	if (track->spans.count > 0) {
		all = merge_spans(&pairing.spans, &track->spans);
		vec_release(&pairing.spans);
	}
	track_events_release(track);
	track->spans = all;
}

void track_events_release(struct track_events *track)
{
	vec_release(&track->spans);
	vec_release(&track->marks);
	*track = (struct track_events){0};
}

static bool is_over_before(const struct trace_span *open, const struct trace_span *next)
{
	if (open->end_ns != next->start_ns)
		return open->end_ns < next->start_ns;
	if (next->end_ns > next->start_ns)
		return true;
	if (open->is_paired && next->is_paired)
		return next->depth <= open->depth;
	return open->start_ns == open->end_ns;
}

/// `next` starts within `open`, and ends after it. Returns false if rounding cannot explain that.
static bool trim(struct trace_span *open, struct trace_span *next)
{
	uint64_t inside_ns = open->end_ns - next->start_ns;
	uint64_t outside_ns = next->end_ns - open->end_ns;
	if (MIN(inside_ns, outside_ns) > ROUNDING_NS)
		return false;
	if (outside_ns <= inside_ns)
		next->end_ns = open->end_ns;
	else
		open->end_ns = next->start_ns;
	return true;
}

size_t span_walk_next(struct span_walk *walk, struct nesting_counts *counts, uint64_t origin_ns,
		      size_t room, uint32_t *codes, uint64_t *times_ns)
{
	size_t count = 0;
	while (count < room) {
		struct trace_span *open = walk->open.count > 0 ? &VEC_LAST(&walk->open) : NULL;
		struct trace_span *next =
			walk->next < walk->spans.count ? &walk->spans.items[walk->next] : NULL;
		if (open && (!next || is_over_before(open, next))) {
			codes[count] = open->lacks_end ? EVENT_ABANDON : EVENT_LEAVE;
			walk->time_ns = MAX(walk->time_ns, open->end_ns);
			times_ns[count++] = walk->time_ns - origin_ns;
			walk->open.count--;
		} else if (!next) {
			break;
		} else if (open && next->end_ns > open->end_ns) {
			if (trim(open, next))
				counts->trimmed++;
			else
				VEC_PUSH(&walk->crossing, walk->spans.items[walk->next++]);
		} else if (walk->open.count == MAX_IMPORTED_DEPTH) {
			counts->too_deep++;
			walk->next++;
		} else {
			codes[count] = EVENT_ENTER + next->function;
			walk->time_ns = MAX(walk->time_ns, next->start_ns);
			times_ns[count++] = walk->time_ns - origin_ns;
			VEC_PUSH(&walk->open, walk->spans.items[walk->next++]);
		}
	}
	return count;
}

void span_walk_release(struct span_walk *walk)
{
	vec_release(&walk->spans);
	vec_release(&walk->open);
	vec_release(&walk->crossing);
	*walk = (struct span_walk){0};
}
