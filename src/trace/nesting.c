#include "trace/nesting.h"

#define SWITCHED_STACKS "it switches between stacks (coroutines or user-level threads)"
#define OVERWRITTEN "the program overwrote some of its events"

/// A usual event gives at most this many, counting the later end of a call that it starts.
enum {
	MOST_EVENTS_FROM_ONE = 2
};

/// Regions that were taken off the stack, innermost first, to be put back in another call.
struct carried_regions {
	uint32_t ids[MAX_CARRIED_REGIONS];
	size_t count;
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

static inline bool is_region(struct open_call call)
{
	return call.place % 2 == 1;
}

/// The place of the regions that lie directly in what is at `place`.
static inline uint64_t region_place_in(uint64_t place)
{
	if (place == UINT64_MAX)
		return UINT64_MAX - 2;
	return place % 2 == 1 || place == 0 ? place | 1 : place - 1;
}

static const struct region *find_region(const struct nesting *nesting, uint64_t id)
{
	return nesting->regions.find(nesting->regions.context, id);
}

static struct function_id function_of(const struct nesting *nesting, struct open_call call)
{
	return is_region(call) ? find_region(nesting, call.site)->function
			       : nesting->sites->items[call.site].function;
}

/// Returns NULL if only regions are open.
static const struct open_call *innermost_call(const struct nesting *nesting)
{
	for (size_t depth = nesting->calls.count; depth > 0; depth--)
		if (!is_region(nesting->calls.items[depth - 1]))
			return &nesting->calls.items[depth - 1];
	return NULL;
}

static void note_incident(enum incident_kind kind, struct function_id function,
			  struct event_columns *out)
{
	VEC_PUSH(&out->incidents, (struct incident){.kind = kind, .function = function});
}

/// For a call that has ended, or a region that has missed its own end.
static inline void close_innermost(struct nesting *nesting, enum event_code code,
				   struct event_columns *out)
{
	struct open_call call = nesting->calls.items[--nesting->calls.count];
	if (!call.continues)
		emit(out, code, nesting->last_ns);
	if (is_region(call) && find_region(nesting, call.site)->kind == REGION_ANNOTATED) {
		nesting->annotated_regions--;
		note_incident(INCIDENT_NO_END, function_of(nesting, call), out);
	}
}

static inline void close_below(struct nesting *nesting, uint64_t place, enum event_code code,
			       struct event_columns *out)
{
	while (innermost_place(nesting) < place)
		close_innermost(nesting, code, out);
}

static void push_region(struct nesting *nesting, uint32_t id, struct event_columns *out)
{
	struct open_call call = {.place = region_place_in(innermost_place(nesting)), .site = id};
	nesting->calls.items[nesting->calls.count++] = call;
	emit(out, EVENT_ENTER + function_of(nesting, call).index, nesting->last_ns);
}

/// Ends all that is inside the call at `place`. Its own regions go on in `carried`.
static void clear_call(struct nesting *nesting, uint64_t place, struct carried_regions *carried,
		       struct event_columns *out)
{
	carried->count = 0;
	while (innermost_place(nesting) < place) {
		struct open_call call = VEC_LAST(&nesting->calls);
		// A wrapper's region cannot outlive anything: it was left by a jump.
		if (call.place == region_place_in(place) && carried->count < MAX_CARRIED_REGIONS &&
		    find_region(nesting, call.site)->kind != REGION_MPI) {
			carried->ids[carried->count++] = call.site;
			nesting->calls.count--;
			emit(out, EVENT_LEAVE, nesting->last_ns);
		} else {
			close_innermost(nesting, EVENT_ABANDON, out);
		}
	}
}

static void resume_regions(struct nesting *nesting, const struct carried_regions *carried,
			   struct event_columns *out)
{
	for (size_t i = carried->count; i > 0; i--) {
		push_region(nesting, carried->ids[i - 1], out);
		note_incident(INCIDENT_RESUMED, function_of(nesting, VEC_LAST(&nesting->calls)),
			      out);
	}
}

static void open_region(struct nesting *nesting, uint32_t id, const struct region *region,
			struct event_columns *out)
{
	if (region->kind == REGION_ANNOTATED && nesting->annotated_regions == MAX_OPEN_REGIONS) {
		nesting->ignored_regions++;
		note_incident(INCIDENT_TOO_DEEP, region->function, out);
		return;
	}
	nesting->annotated_regions += region->kind == REGION_ANNOTATED;
	push_region(nesting, id, out);
}

/// Ends the region at `index`. What began inside it and is still open is broken off, and resumed.
static void remove_region(struct nesting *nesting, size_t index, struct event_columns *out)
{
	struct open_call *calls = nesting->calls.items;
	struct function_id function = function_of(nesting, calls[index]);
	for (size_t i = index; i < nesting->calls.count; i++)
		if (!calls[i].continues)
			emit(out, EVENT_LEAVE, nesting->last_ns);

	bool overlaps = false;
	nesting->calls.count--;
	for (size_t i = index; i < nesting->calls.count; i++) {
		calls[i] = calls[i + 1];
		overlaps |= is_region(calls[i]);
		if (calls[i].continues)
			continue;
		emit(out, EVENT_ENTER + function_of(nesting, calls[i]).index, nesting->last_ns);
		note_incident(INCIDENT_RESUMED, function_of(nesting, calls[i]), out);
	}
	if (overlaps)
		note_incident(INCIDENT_OVERLAP, function, out);
}

static void close_region(struct nesting *nesting, uint32_t id, const struct region *region,
			 struct event_columns *out)
{
	bool is_annotated = region->kind == REGION_ANNOTATED;
	if (is_annotated && nesting->ignored_regions > 0) {
		nesting->ignored_regions--;
		return;
	}
	for (size_t depth = nesting->calls.count; depth > 0; depth--) {
		struct open_call call = nesting->calls.items[depth - 1];
		if (is_region(call) && call.site == id) {
			nesting->annotated_regions -= is_annotated;
			remove_region(nesting, depth - 1, out);
			return;
		}
	}
	if (is_annotated && !nesting->may_lack_calls)
		note_incident(INCIDENT_NO_BEGINNING, region->function, out);
}

static void add_region_event(struct nesting *nesting, uint32_t code, uint64_t id,
			     struct event_columns *out)
{
	const struct region *region = find_region(nesting, id);
	if (!region)
		nesting->unreliable = OVERWRITTEN;
	else if (code == WIRE_REGION_OPEN)
		open_region(nesting, id, region, out);
	else
		close_region(nesting, id, region, out);
}

static void add_value(struct nesting *nesting, uint64_t value)
{
	if (nesting->payload.count < MAX_PAYLOAD_VALUES)
		nesting->payload.values[nesting->payload.count++] = value;
	else
		nesting->unreliable = OVERWRITTEN;
}

static void add_payload(struct nesting *nesting, uint64_t kind, struct event_columns *out)
{
	struct payload *payload = &nesting->payload;
	if (kind < PAYLOAD_KIND_COUNT) {
		payload->kind = kind;
		payload->time_ns = nesting->last_ns;
		payload->function = nesting->calls.count
					    ? function_of(nesting, VEC_LAST(&nesting->calls))
					    : (struct function_id){NO_INDEX};
		VEC_PUSH(&out->payloads, (struct placed_payload){out->count, *payload});
	} else {
		nesting->unreliable = OVERWRITTEN;
	}
	*payload = (struct payload){0};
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
	const struct open_call *call = innermost_call(nesting);
	if (!call)
		return false;
	struct site caller = nesting->sites->items[call->site];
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
		struct carried_regions carried;
		clear_call(nesting, place, &carried, out);
		// The new call lies inside the regions, and so cannot share its callers' place.
		if (carried.count > 0)
			close_below(nesting, place + 1, EVENT_LEAVE, out);
		resume_regions(nesting, &carried, out);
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
	struct carried_regions carried;
	clear_call(nesting, place, &carried, out);
	if (innermost_place(nesting) == place) {
		close_below(nesting, place + 1, EVENT_LEAVE, out);
		resume_regions(nesting, &carried, out);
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
		if (innermost_call(nesting))
			close_below(nesting, innermost_call(nesting)->place + 1, EVENT_UNWIND, out);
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
	case WIRE_REGION_OPEN:
	case WIRE_REGION_CLOSE:
		add_region_event(nesting, wire_code_of(what), operand / WIRE_OPERAND_UNIT, out);
		break;
	case WIRE_PAYLOAD:
		add_payload(nesting, operand / WIRE_OPERAND_UNIT, out);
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

void nesting_add_one(struct nesting *nesting, struct wire_event event, struct event_columns *out)
{
	// It may break off all that is open, and resume it.
	reserve_columns(out, 2 * nesting->calls.count + MOST_EVENTS_FROM_ONE);
	VEC_RESERVE(&nesting->calls, nesting->calls.count + 1);

	uint32_t code = wire_code_of(event.what);
	if (code == WIRE_VALUE) {
		add_value(nesting, event.ticks);
		return;
	}
	uint64_t previous_ns = nesting->last_ns;
	nesting->last_ns = time_after(nesting->clock, event.ticks, previous_ns);

	uint64_t address = wire_operand_of(event.what);
	// A call that began before its part of the stack became the signal stack keeps its place.
	bool ends_innermost = code == WIRE_RETURN && address == innermost_place(nesting);
	uint64_t place = ends_innermost ? address : place_of(nesting, address);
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

/// Does what nesting_add_one() would for the usual calls and returns, but faster, since its state
/// is in registers. Returns how many events it took before one of another kind.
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
	VEC_RESERVE(&nesting->calls, nesting->calls.count + count);
	for (size_t i = 0; i < count;) {
		reserve_columns(out, nesting->calls.count + MOST_EVENTS_FROM_ONE * (count - i));
		i += add_usual_events(nesting, events + i, count - i, out);
		for (; i < count && wire_code_of(events[i].what) == WIRE_VALUE; i++)
			add_value(nesting, events[i].ticks);
		if (i < count)
			nesting_add_one(nesting, events[i++], out);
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
	vec_release(&columns->payloads);
	vec_release(&columns->incidents);
}
