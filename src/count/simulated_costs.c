#include "count/simulated_costs.h"

#include "count/simulated_metrics.h"

enum {
	/// Of each kind, for messages.
	MOST_NAMES = 64
};

/// What one instruction cost in one thread.
struct site_events {
	struct site_id site;
	uint64_t instructions;
	struct event_counts events;
};

struct own_costs {
	VEC(struct site_events) rows;
	struct index_map by_site;
};

static void own_costs_release(struct own_costs *own)
{
	vec_release(&own->rows);
	index_map_release(&own->by_site);
}

static bool has_slots(const struct raw_image *image, uint64_t first, uint32_t count)
{
	return first < image->header.slot_count && count <= image->header.slot_count - first;
}

static void add_name(const struct count_record *record, string_list *names)
{
	const struct count_name *named = (const struct count_name *)record;
	if (memchr(named->name, '\0', record->size_bytes - sizeof(*named)) &&
	    names->count < MOST_NAMES && !string_list_contains(names, named->name))
		string_list_add(names, named->name);
}

void simulated_costs_add_image(struct simulation *simulation, const struct raw_image *image)
{
	VEC_FOREACH(record, &image->simulation_records) {
		if ((*record)->kind == COUNT_RECORD_REGION_NAME)
			add_name(*record, &simulation->findings.region_names);
		else if ((*record)->kind == COUNT_RECORD_UNSEARCHED)
			add_name(*record, &simulation->findings.unsearched_modules);
	}
}

static const struct simulated_thread *find_summary(const struct raw_image *image,
						   const uint64_t *slots)
{
	VEC_FOREACH(record, &image->simulation_records) {
		const struct count_summary *summary = (const struct count_summary *)*record;
		if ((*record)->kind == COUNT_RECORD_SUMMARY &&
		    (*record)->size_bytes >= sizeof(*summary) &&
		    has_slots(image, summary->slot, SLOTS_OF(struct simulated_thread)))
			return (const struct simulated_thread *)&slots[summary->slot];
	}
	return NULL;
}

static void add_findings(struct part_findings *findings, const struct simulated_thread *summary,
			 bool has_costs)
{
	findings->inherited_threads += summary->is_inherited != 0;
	findings->idle_threads += !has_costs;
	for (size_t part = 0; part < MAX_PARTS; part++) {
		const struct part_visits *visits = &summary->parts[part];
		findings->visits[part].calls += visits->calls;
		findings->visits[part].beginnings += visits->beginnings;
		findings->visits[part].stray_ends += visits->stray_ends;
		if (visits->beginnings > visits->ends)
			findings->unended_regions[part] += visits->beginnings - visits->ends;
	}
}

static void close_open_calls(const struct raw_image *image, struct event_counts totals,
			     uint64_t *slots)
{
	VEC_FOREACH(record, &image->frames) {
		if (!has_slots(image, (*record)->slot, SLOTS_OF(struct simulated_frame)))
			continue;
		struct simulated_frame frame;
		memcpy(&frame, &slots[(*record)->slot], sizeof(frame));
		uint64_t edge_slot = frame.call.cost_offset / sizeof(*slots) - 1;
		if (!frame.call.stack_pointer ||
		    !has_slots(image, edge_slot, SLOTS_OF(struct simulated_call)))
			continue;
		struct simulated_call *call = (struct simulated_call *)&slots[edge_slot];
		for (int event = 0; event < EVENT_COUNT; event++)
			if (frame.events_at_entry.of[event] <= totals.of[event])
				call->events.of[event] +=
					totals.of[event] - frame.events_at_entry.of[event];
	}
}

static void add_tallies(struct image_costs *work, const struct count_tallies *record,
			const uint64_t *slots, struct own_costs *own)
{
	const struct raw_image *image = work->image;
	size_t size_bytes = record->record.size_bytes;
	if (size_bytes < sizeof(*record) || record->block >= image->blocks.count ||
	    record->count > (size_bytes - sizeof(*record)) / sizeof(*record->tallies))
		return;
	const uint64_t *runs = &work->runs.items[work->first_runs[record->block]];
	for (uint32_t i = 0; i < record->count; i++) {
		const struct count_tally *tally = &record->tallies[i];
		if (tally->position >= image->blocks.items[record->block]->instruction_count ||
		    tally->event >= EVENT_COUNT || !has_slots(image, tally->slot, 1))
			continue;
		uint64_t count = tally->per_run ? tally->per_run * runs[tally->position]
						: slots[tally->slot];
		if (count == 0)
			continue;
		struct site_id site = image_costs_site(work, record->block, tally->position);
		uint32_t row = index_map_get(&own->by_site, site.index);
		if (row != NO_INDEX)
			own->rows.items[row].events.of[tally->event] += count;
	}
}

static void add_own_costs(const struct simulation *simulation, struct image_costs *work,
			  struct thread_id thread, const uint64_t *slots, cost_list *costs)
{
	AUTO(own_costs_release) struct own_costs own = {0};
	VEC_RESERVE(&own.rows, costs->count);
	index_map_reserve(&own.by_site, costs->count);
	VEC_FOREACH(cost, costs) {
		if (cost_is_of_call(cost))
			continue;
		index_map_put(&own.by_site, cost->site.index, (uint32_t)own.rows.count);
		VEC_PUSH(&own.rows,
			 (struct site_events){.site = cost->site, .instructions = cost->value});
	}
	VEC_FOREACH(record, &work->image->simulation_records)
		if ((*record)->kind == COUNT_RECORD_TALLIES)
			add_tallies(work, (const struct count_tallies *)*record, slots, &own);
	VEC_FOREACH(row, &own.rows)
		simulated_metrics_add_costs(
			simulation->options,
			(struct cost){.thread = thread, .site = row->site, .callee = NO_SITE},
			row->instructions, &row->events, costs);
}

static void add_calls(const struct simulation *simulation, struct image_costs *work,
		      struct thread_id thread, const uint64_t *slots, cost_list *costs)
{
	VEC_FOREACH(edge, &work->image->edges) {
		if ((*edge)->kind == COUNT_EDGE_PLAIN ||
		    !has_slots(work->image, (*edge)->slot, SLOTS_OF(struct simulated_call)))
			continue;
		const struct simulated_call *call =
			(const struct simulated_call *)&slots[(*edge)->slot];
		struct cost cost = {
			.thread = thread, .metric = COST_CALLS, .value = call->opening_count};
		if ((call->instructions == 0 && call->opening_count == 0) ||
		    !image_costs_call(work, *edge, &cost))
			continue;
		if (cost.value > 0)
			VEC_PUSH(costs, cost);
		simulated_metrics_add_costs(simulation->options, cost, call->instructions,
					    &call->events, costs);
	}
}

void simulated_costs_add_thread(struct simulation *simulation, struct image_costs *work,
				struct thread_id thread, uint64_t *slots, cost_list *costs)
{
	const struct simulated_thread *summary = find_summary(work->image, slots);
	if (!summary)
		return;
	add_findings(&simulation->findings, summary, costs->count > 0);
	close_open_calls(work->image, summary->events, slots);
	add_own_costs(simulation, work, thread, slots, costs);
	add_calls(simulation, work, thread, slots, costs);
}
