#include "analysis/mpi/alignment.h"

#include <math.h>

#include "analysis/mpi/clock_link.h"
#include "analysis/mpi/clock_order.h"
#include "profile/facts.h"

/// No time in a file is later, and sums of a few such times fit in 64 bits.
#define LATEST_NS 0x1p60
/// Two ranks measure the tick of one clock alike, to far better than this.
#define TICK_TOLERANCE 0.1

enum {
	/// On average. A tree of links is all that the fit uses, and this leaves it a choice.
	LINKS_PER_CLOCK = 16
};

/// A clock's times are those of the first rank that read it.
struct clock {
	double origin_ticks;
	double tick_ns;
	/// What the host took the date to be at time 0.
	double epoch_ns;

	/// Leads to the representative of the clocks that links connect with this one.
	uint32_t group;
	bool is_placed;
	double uncertainty_ns;
};

/// From a file's times to its clock's.
struct rank_clock {
	uint32_t clock;
	double offset_ns;
	double rate;
};

struct link {
	/// The first is the lower.
	uint32_t clocks[2];
	struct clock_link events;
	struct clock_line line;
};

struct alignment {
	/// By rank; the clock of a rank that was not added is NO_INDEX.
	VEC(struct rank_clock) ranks;
	VEC(struct clock) clocks;
	struct string_table clock_names;
	VEC(struct link) links;
	struct index_map link_by_clocks;
	struct clock_order *order;
	VEC(struct ordered_event) operation;

	/// By clock, once solved.
	struct clock_map *maps;
	double start_ns;
};

struct alignment *alignment_new(void)
{
	struct alignment *alignment = memory_new(1, sizeof(*alignment));
	alignment->order = clock_order_new();
	index_map_keep_sparse(&alignment->link_by_clocks);
	return alignment;
}

void alignment_free(struct alignment *alignment)
{
	for (size_t i = 0; alignment->maps && i < alignment->clocks.count; i++)
		vec_release(&alignment->maps[i].steps);
	free(alignment->maps);
	vec_release(&alignment->ranks);
	vec_release(&alignment->clocks);
	string_table_release(&alignment->clock_names);
	vec_release(&alignment->links);
	index_map_release(&alignment->link_by_clocks);
	clock_order_free(alignment->order);
	vec_release(&alignment->operation);
	free(alignment);
}

void alignment_add_rank(struct alignment *alignment, uint32_t rank, const struct profile *profile)
{
	struct clock own = {
		.origin_ticks = (double)profile_count(profile, FACT_OF_RUN, 0, FACT_CLOCK_ORIGIN),
		.tick_ns = profile_number(profile, FACT_OF_RUN, 0, FACT_CLOCK_TICK_NS),
		.epoch_ns = (double)profile_count(profile, FACT_OF_RUN, 0, FACT_EPOCH_ORIGIN_NS),
		.group = (uint32_t)alignment->clocks.count,
	};
	if (!(own.tick_ns > 0 && own.tick_ns <= LATEST_NS))
		own.tick_ns = 1;
	const char *name = profile_text(profile, FACT_OF_RUN, 0, FACT_CLOCK);
	AUTO(memory_release)
	char *key = name ? string_format("named %s", name) : string_format("rank %u", rank);
	uint32_t index = string_table_intern(&alignment->clock_names, key);
	if (index == alignment->clocks.count)
		VEC_PUSH(&alignment->clocks, own);

	const struct clock *clock = &alignment->clocks.items[index];
	double rate = clock->tick_ns / own.tick_ns;
	while (alignment->ranks.count <= rank)
		VEC_PUSH(&alignment->ranks, (struct rank_clock){.clock = NO_INDEX});
	alignment->ranks.items[rank] = (struct rank_clock){
		.clock = index,
		.offset_ns = (own.origin_ticks - clock->origin_ticks) * clock->tick_ns,
		.rate = fabs(rate - 1) < TICK_TOLERANCE ? rate : 1,
	};
}

bool alignment_needs_order(const struct alignment *alignment)
{
	return alignment->clocks.count > 1;
}

/// The event's clock is NO_INDEX for a rank that was not added.
static inline struct ordered_event locate(const struct alignment *alignment, uint32_t rank,
					  uint64_t time_ns, bool is_cause)
{
	if (rank >= alignment->ranks.count)
		return (struct ordered_event){.clock = NO_INDEX};
	const struct rank_clock *own = &alignment->ranks.items[rank];
	return (struct ordered_event){.time_ns =
					      own->offset_ns + own->rate * (double)(int64_t)time_ns,
				      .clock = own->clock,
				      .is_cause = is_cause};
}

static uint32_t find_group(struct alignment *alignment, uint32_t index)
{
	struct clock *clocks = alignment->clocks.items;
	while (clocks[index].group != index) {
		clocks[index].group = clocks[clocks[index].group].group;
		index = clocks[index].group;
	}
	return index;
}

/// Returns NULL if there are enough links without this one.
static struct clock_link *find_link(struct alignment *alignment, uint32_t first, uint32_t second)
{
	uint32_t index = index_map_get(&alignment->link_by_clocks, index_pair(first, second));
	if (index != NO_INDEX)
		return &alignment->links.items[index].events;

	uint32_t first_group = find_group(alignment, first);
	uint32_t second_group = find_group(alignment, second);
	if (first_group == second_group &&
	    alignment->links.count >= LINKS_PER_CLOCK * alignment->clocks.count)
		return NULL;
	alignment->clocks.items[second_group].group = first_group;
	index_map_put(&alignment->link_by_clocks, index_pair(first, second),
		      (uint32_t)alignment->links.count);
	VEC_PUSH(&alignment->links, (struct link){.clocks = {first, second}});
	return &VEC_LAST(&alignment->links).events;
}

/// A cause and an effect give an order; two effects of one operation, a hint.
static inline void relate(struct alignment *alignment, struct ordered_event one,
			  struct ordered_event other)
{
	if (one.clock == other.clock)
		return;
	struct ordered_event first = one.clock < other.clock ? one : other;
	struct ordered_event second = one.clock < other.clock ? other : one;
	struct clock_link *link = find_link(alignment, first.clock, second.clock);
	if (link && first.is_cause != second.is_cause)
		clock_link_add_order(link, first.time_ns, second.time_ns, first.is_cause);
	else if (link)
		clock_link_add_hint(link, first.time_ns, second.time_ns);
}

void alignment_add_order(struct alignment *alignment, uint32_t sender, uint64_t send_ns,
			 uint32_t receiver, uint64_t receive_ns)
{
	struct ordered_event events[] = {locate(alignment, sender, send_ns, true),
					 locate(alignment, receiver, receive_ns, false)};
	if (events[0].clock == events[1].clock || events[0].clock == NO_INDEX ||
	    events[1].clock == NO_INDEX)
		return;
	relate(alignment, events[0], events[1]);
	clock_order_add(alignment->order, events, ARRAY_LENGTH(events));
}

/// Of the causes on the lowest clock that has any, the last; or of such effects, the first. The
/// same clock is thus the hub of all operations of a communicator.
static const struct ordered_event *find_hub(const struct alignment *alignment, bool is_cause)
{
	const struct ordered_event *hub = NULL;
	VEC_FOREACH(event, &alignment->operation) {
		if (event->is_cause != is_cause)
			continue;
		if (!hub || event->clock < hub->clock ||
		    (event->clock == hub->clock && (event->time_ns > hub->time_ns) == is_cause))
			hub = event;
	}
	return hub;
}

void alignment_add_collective(struct alignment *alignment, const struct alignment_member *members,
			      size_t count)
{
	alignment->operation.count = 0;
	bool ends_together = true;
	for (const struct alignment_member *member = members; member < members + count; member++) {
		struct ordered_event enter =
			locate(alignment, member->rank, member->enter_ns, true);
		if (enter.clock == NO_INDEX)
			continue;
		if (member->gives)
			VEC_PUSH(&alignment->operation, enter);
		if (member->needs)
			VEC_PUSH(&alignment->operation,
				 locate(alignment, member->rank, member->leave_ns, false));
		ends_together &= member->gives && member->needs;
	}
	const struct ordered_event *cause = find_hub(alignment, true);
	const struct ordered_event *effect = find_hub(alignment, false);
	if (!cause || !effect)
		return;

	bool spans_clocks = false;
	VEC_FOREACH(event, &alignment->operation) {
		spans_clocks |= event->clock != cause->clock;
		relate(alignment, *event, event->is_cause ? *effect : *cause);
		if (ends_together && !event->is_cause)
			relate(alignment, *event, *effect);
	}
	if (spans_clocks)
		clock_order_add(alignment->order, alignment->operation.items,
				alignment->operation.count);
}

/// What to add to the second clock to get the first, if both hosts had the right date.
static double guess_ns(const struct alignment *alignment, uint32_t first, uint32_t second)
{
	return alignment->clocks.items[second].epoch_ns - alignment->clocks.items[first].epoch_ns;
}

/// Of the links from a placed clock to another, the one that leaves the latter least uncertain.
static const struct link *best_link(const struct alignment *alignment, double *uncertainty_ns)
{
	const struct link *best = NULL;
	VEC_FOREACH(link, &alignment->links) {
		const struct clock *first = &alignment->clocks.items[link->clocks[0]];
		const struct clock *second = &alignment->clocks.items[link->clocks[1]];
		if (first->is_placed == second->is_placed)
			continue;
		double sum_ns = (first->is_placed ? first : second)->uncertainty_ns +
				link->line.uncertainty_ns;
		if (!best || sum_ns < *uncertainty_ns) {
			best = link;
			*uncertainty_ns = sum_ns;
		}
	}
	return best;
}

static void place_by_link(struct alignment *alignment, const struct link *link,
			  double uncertainty_ns)
{
	struct clock_map *first = &alignment->maps[link->clocks[0]];
	struct clock_map *second = &alignment->maps[link->clocks[1]];
	bool places_second = alignment->clocks.items[link->clocks[0]].is_placed;
	if (places_second) {
		second->rate = first->rate * (1 + link->line.drift);
		second->offset_ns = first->offset_ns + first->rate * link->line.offset_ns;
	} else {
		first->rate = second->rate / (1 + link->line.drift);
		first->offset_ns = second->offset_ns - first->rate * link->line.offset_ns;
	}
	struct clock *placed = &alignment->clocks.items[link->clocks[places_second]];
	placed->is_placed = true;
	placed->uncertainty_ns = uncertainty_ns;
}

/// Grows a tree of shortest paths from the first clock. One that no link reaches goes by its date.
static void place_clocks(struct alignment *alignment)
{
	VEC_FOREACH(link, &alignment->links)
		link->line = clock_link_fit(&link->events,
					    guess_ns(alignment, link->clocks[0], link->clocks[1]));
	for (uint32_t root = 0; root < alignment->clocks.count; root++) {
		struct clock *clock = &alignment->clocks.items[root];
		if (clock->is_placed)
			continue;
		clock->is_placed = true;
		clock->uncertainty_ns = root == 0 ? 0 : INFINITY;
		alignment->maps[root] =
			(struct clock_map){.offset_ns = guess_ns(alignment, 0, root), .rate = 1};
		double uncertainty_ns = 0;
		for (const struct link *link; (link = best_link(alignment, &uncertainty_ns));)
			place_by_link(alignment, link, uncertainty_ns);
	}
}

static void summarize(const struct alignment *alignment, struct alignment_summary *out)
{
	out->clock_count = alignment->clocks.count;
	for (uint32_t i = 0; i < alignment->clocks.count; i++) {
		const struct clock_map *map = &alignment->maps[i];
		out->offset_ns =
			fmax(out->offset_ns, fabs(map->offset_ns - guess_ns(alignment, 0, i)));
		out->drift = fmax(out->drift, fabs(map->rate - 1));
		out->step_count += map->steps.count;
		if (map->steps.count > 0)
			out->stepped_ns = fmax(out->stepped_ns, VEC_LAST(&map->steps).total_ns);
		out->uncertainty_ns =
			fmax(out->uncertainty_ns, alignment->clocks.items[i].uncertainty_ns);
	}
	out->uncertainty_ns += out->stepped_ns;
}

struct error *alignment_solve(struct alignment *alignment, struct alignment_summary *out)
{
	alignment->maps = memory_new(alignment->clocks.count, sizeof(*alignment->maps));
	place_clocks(alignment);
	struct alignment_summary summary = {0};
	struct error *err = clock_order_enforce(alignment->order, alignment->maps,
						alignment->clocks.count, &summary.unordered_count);
	if (err)
		return err;

	alignment->start_ns = INFINITY;
	VEC_FOREACH(rank, &alignment->ranks)
		if (rank->clock != NO_INDEX)
			alignment->start_ns = fmin(
				alignment->start_ns,
				clock_map_time(&alignment->maps[rank->clock], rank->offset_ns));
	summarize(alignment, &summary);
	*out = summary;
	return NULL;
}

uint64_t alignment_time(const struct alignment *alignment, uint32_t rank, uint64_t time_ns)
{
	struct ordered_event event = locate(alignment, rank, time_ns, false);
	if (event.clock == NO_INDEX)
		return time_ns;
	double job_ns =
		clock_map_time(&alignment->maps[event.clock], event.time_ns) - alignment->start_ns;
	return (uint64_t)(int64_t)(job_ns < LATEST_NS ? job_ns : LATEST_NS);
}
