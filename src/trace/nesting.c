#include "trace/nesting.h"

#define SWITCHED_STACKS "it switches between stacks (coroutines or user-level threads)"
#define OVERWRITTEN "the program overwrote some of its events"

/// One raw event gives at most this many, counting the later end of a call that it starts.
enum {
	MOST_EVENTS_FROM_ONE = 2
};

static void reserve_columns(struct event_columns *out, size_t extra)
{
	if (out->count + extra <= out->capacity)
		return;
	out->capacity = vec_next_capacity(out->capacity, out->count + extra);
	out->codes = memory_resize(out->codes, out->capacity, sizeof(*out->codes));
	out->times_ns = memory_resize(out->times_ns, out->capacity, sizeof(*out->times_ns));
}

static inline void emit(struct event_columns *out, uint32_t code, uint64_t time_ns)
{
	out->codes[out->count] = code;
	out->times_ns[out->count] = time_ns;
	out->count++;
}

/// A handler on the alternate signal stack is deeper than whatever it interrupted, wherever that
/// stack lies. Its offset in that stack is lower than any address.
static inline uint64_t place_of(const struct nesting *nesting, uint64_t address)
{
	bool on_signal_stack =
		address >= nesting->signal_stack_start && address < nesting->signal_stack_end;
	return on_signal_stack ? address - nesting->signal_stack_start : address;
}

/// With no call open, this is above every place.
static inline uint64_t innermost_place(const struct nesting *nesting)
{
	return nesting->calls.count ? VEC_LAST(&nesting->calls).place : UINT64_MAX;
}

static inline void close_innermost(struct nesting *nesting, enum event_code code,
				   struct event_columns *out)
{
	if (!nesting->calls.items[--nesting->calls.count].continues)
		emit(out, code, nesting->last_ns);
}

static inline void close_below(struct nesting *nesting, uint64_t place, enum event_code code,
			       struct event_columns *out)
{
	while (innermost_place(nesting) < place)
		close_innermost(nesting, code, out);
}

/// A function that makes a tail call stays open, so that its total includes its callee's time. But
/// a chain that comes round to it again ends that call, or the chain would grow without end.
static void close_tail_cycle(struct nesting *nesting, uint64_t place, uint32_t site,
			     struct event_columns *out)
{
	const struct open_call *calls = nesting->calls.items;
	for (size_t depth = nesting->calls.count; depth > 0 && calls[depth - 1].place == place;
	     depth--) {
		if (calls[depth - 1].site == site) {
			while (nesting->calls.count >= depth)
				close_innermost(nesting, EVENT_LEAVE, out);
			return;
		}
	}
}

static bool continues_innermost(const struct nesting *nesting, struct site part)
{
	if (nesting->calls.count == 0)
		return false;
	struct site caller = nesting->sites->items[VEC_LAST(&nesting->calls).site];
	return caller.function.index == part.function.index && !caller.is_part;
}

static inline void enter(struct nesting *nesting, uint32_t code, uint64_t place,
			 struct event_columns *out)
{
	uint32_t index = wire_code_site(code);
	if (index >= nesting->sites->count) {
		nesting->unreliable = OVERWRITTEN;
		return;
	}
	// Calls at this place or deeper were left in some way that the runtime does not see.
	if (code == wire_site_code(index)) {
		close_below(nesting, place + 1, EVENT_ABANDON, out);
	} else {
		close_below(nesting, place, EVENT_ABANDON, out);
		close_tail_cycle(nesting, place, index, out);
	}

	struct site site = nesting->sites->items[index];
	bool continues = site.is_part && continues_innermost(nesting, site);
	nesting->calls.items[nesting->calls.count++] =
		(struct open_call){.place = place, .site = index, .continues = continues};
	if (!continues)
		emit(out, EVENT_ENTER + site.function.index, nesting->last_ns);
}

static inline void leave(struct nesting *nesting, uint64_t place, struct event_columns *out)
{
	close_below(nesting, place, EVENT_ABANDON, out);
	if (innermost_place(nesting) == place) {
		close_below(nesting, place + 1, EVENT_LEAVE, out);
		return;
	}
	nesting->unmatched_returns++;
	if (nesting->calls.count > 0 || !nesting->may_lack_calls)
		nesting->unreliable = SWITCHED_STACKS;
}

static void note_own_time(struct nesting *nesting, uint64_t previous_ns, uint64_t ticks,
			  struct event_columns *out)
{
	if (nesting->calls.count == 0)
		return;
	uint64_t own_ns = tick_clock_duration_ns(nesting->clock, ticks);
	if (own_ns < nesting->last_ns - previous_ns)
		emit(out, EVENT_MARK, nesting->last_ns - own_ns);
	emit(out, EVENT_OWN_TIME, nesting->last_ns);
}

static void add_rare_event(struct nesting *nesting, uint64_t what, uint64_t previous_ns,
			   struct event_columns *out)
{
	uint64_t operand = wire_operand_of(what);
	switch (wire_code_of(what)) {
	case WIRE_UNWIND:
		if (nesting->calls.count > 0)
			close_below(nesting, innermost_place(nesting) + 1, EVENT_UNWIND, out);
		break;
	case WIRE_LONGJMP:
		close_below(nesting, place_of(nesting, operand), EVENT_UNWIND, out);
		break;
	case WIRE_STACK_SWITCH:
		nesting->unreliable = SWITCHED_STACKS;
		break;
	case WIRE_SIGNAL_STACK_START:
		nesting->signal_stack_start = operand;
		nesting->signal_stack_end = operand;
		break;
	case WIRE_SIGNAL_STACK_END:
		nesting->signal_stack_end = operand;
		break;
	case WIRE_OWN_TIME:
		note_own_time(nesting, previous_ns, operand, out);
		break;
	case WIRE_GAP:
		// Nothing is known of the calls since the event before.
		nesting->last_ns = previous_ns;
		close_below(nesting, UINT64_MAX, EVENT_ABANDON, out);
		nesting->may_lack_calls = true;
		break;
	default:
		nesting->unreliable = OVERWRITTEN;
	}
}

/// Processors' counters may differ by a few ticks, and threads move between them.
static inline uint64_t time_after(const struct tick_clock *clock, uint64_t ticks, uint64_t last_ns)
{
	uint64_t time_ns = tick_clock_time_ns(clock, ticks);
	return time_ns > last_ns ? time_ns : last_ns;
}

static void add_any_event(struct nesting *nesting, struct wire_event event,
			  struct event_columns *out)
{
	uint64_t previous_ns = nesting->last_ns;
	nesting->last_ns = time_after(nesting->clock, event.ticks, previous_ns);

	uint32_t code = wire_code_of(event.what);
	uint64_t place = place_of(nesting, wire_operand_of(event.what));
	if (code >= WIRE_FIRST_SITE)
		enter(nesting, code, place, out);
	else if (code == WIRE_RETURN)
		leave(nesting, place, out);
	else
		add_rare_event(nesting, event.what, previous_ns, out);
}

/// True for a tail call that is the first of its chain, and no cycle.
static inline bool starts_chain(const struct open_call *calls, size_t depth, uint32_t site)
{
	return calls[depth - 1].site != site &&
	       (depth == 1 || calls[depth - 2].place != calls[depth - 1].place);
}

/// Does what add_any_event() would for the usual calls and returns, but faster, since its state is
/// in registers. Returns how many events it took before one of another kind.
static size_t add_usual_events(struct nesting *nesting, const struct wire_event *events,
			       size_t count, struct event_columns *out)
{
	const struct tick_clock clock = *nesting->clock;
	const site_list sites = *nesting->sites;
	struct open_call *calls = nesting->calls.items;
	size_t depth = nesting->calls.count;
	uint64_t innermost = innermost_place(nesting);
	uint64_t last_ns = nesting->last_ns;
	struct event_columns columns = *out;
	const uint64_t signal_stack_start = nesting->signal_stack_start;
	const uint64_t signal_stack_bytes = nesting->signal_stack_end - signal_stack_start;

	const struct wire_event *event = events;
	for (; event < events + count; event++) {
		uint64_t what = event->what;
		uint32_t code = wire_code_of(what);
		uint64_t place = wire_operand_of(what);
		uint64_t time_ns = time_after(&clock, event->ticks, last_ns);
		if (code == WIRE_RETURN) {
			if (place != innermost)
				break;
			do {
				if (!calls[--depth].continues)
					emit(&columns, EVENT_LEAVE, time_ns);
				innermost = depth ? calls[depth - 1].place : UINT64_MAX;
			} while (innermost == place);
		} else {
			uint32_t site = wire_code_site(code);
			bool nests =
				code & WIRE_TAIL_CALL
					? place == innermost && starts_chain(calls, depth, site)
					: place < innermost;
			if (site >= sites.count || !nests || sites.items[site].is_part ||
			    place - signal_stack_start < signal_stack_bytes)
				break;
			calls[depth].place = place;
			calls[depth].site = site;
			calls[depth++].continues = false;
			innermost = place;
			emit(&columns, EVENT_ENTER + sites.items[site].function.index, time_ns);
		}
		last_ns = time_ns;
	}

	nesting->calls.count = depth;
	nesting->last_ns = last_ns;
	out->count = columns.count;
	return event - events;
}

void nesting_add(struct nesting *nesting, const struct wire_event *events, size_t count,
		 struct event_columns *out)
{
	reserve_columns(out, nesting->calls.count + MOST_EVENTS_FROM_ONE * count);
	VEC_RESERVE(&nesting->calls, nesting->calls.count + count);
	for (size_t i = 0; i < count;) {
		i += add_usual_events(nesting, events + i, count - i, out);
		if (i < count)
			add_any_event(nesting, events[i++], out);
	}
}

void nesting_close_all(struct nesting *nesting, enum event_code code, uint64_t time_ns,
		       struct event_columns *out)
{
	reserve_columns(out, nesting->calls.count);
	if (time_ns > nesting->last_ns)
		nesting->last_ns = time_ns;
	close_below(nesting, UINT64_MAX, code, out);
}

void nesting_release(struct nesting *nesting)
{
	vec_release(&nesting->calls);
}

void event_columns_release(struct event_columns *columns)
{
	free(columns->codes);
	free(columns->times_ns);
}
