#include "causal/named_points.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "target/stand_ins.h"

#define CHECK_PERIOD_NS (50 * NS_PER_MS)
/// The share of the CPU time that code beside a breakpoint may have, slowed as it is.
#define MOST_NEARBY_SHARE 0.15
/// A fork takes over breakpoints some time before it takes its id, while others take this many.
#define DOUBTFUL_IDS 256

struct named_point named_point_make(const char *text, struct entrance_cache *searches)
{
	return (struct named_point){
		.text = text, .name = code_name_parse(text), .searches = searches};
}

static void note_neighbours(struct named_point *point, struct candidates *candidates,
			    struct candidate_module module, const struct stand_ins *stand_ins)
{
	bool has_line = false;
	VEC_FOREACH(neighbour, &stand_ins->neighbours) {
		uint32_t line =
			line_ranges_find(candidates_add_module(candidates, module), *neighbour)
				.line;
		has_line |= line != NO_INDEX;
		if (line != NO_INDEX)
			index_map_put(&point->nearby_lines, line, 0);
	}
	point->may_slow_loop |= stand_ins->has_looping_neighbour && !has_line;
}

static entrance_list find_quiet_entrances(struct named_point *point, struct candidates *candidates,
					  struct candidate_module module)
{
	entrance_list entrances = {0};
	const entrance_list *found =
		entrances_find(point->searches, candidates, module, &point->name);
	VEC_FOREACH(entrance, found)
		VEC_PUSH(&entrances, *entrance);
	size_t found_count = entrances.count;
	for (size_t i = 0; i < found_count && entrances.count <= BREAKPOINT_MOST; i++) {
		AUTO(stand_ins_release)
		struct stand_ins stand_ins = stand_ins_find(
			module.file, entrances.items[i].elf_vaddr,
			point->name.line ? 1 : 1 + BREAKPOINT_MOST - entrances.count);
		note_neighbours(point, candidates, module, &stand_ins);
		entrances.items[i].elf_vaddr = stand_ins.places.items[0];
		// The visits of several calls add up, as those of copies do.
		for (size_t more = 1; more < stand_ins.places.count; more++)
			VEC_PUSH(&entrances, (struct entrance){stand_ins.places.items[more],
							       VEC_LAST(&entrances).copy + 1});
	}
	return entrances;
}

static const entrance_list *entrances_in(struct named_point *point, struct candidates *candidates,
					 struct candidate_module module, uint32_t module_id)
{
	if (index_map_get(&point->by_module, module_id) == NO_INDEX) {
		index_map_put(&point->by_module, module_id, (uint32_t)point->entrances.count);
		VEC_PUSH(&point->entrances, find_quiet_entrances(point, candidates, module));
	}
	return &point->entrances.items[index_map_get(&point->by_module, module_id)];
}

/// Whether a child was forked after its parent got the breakpoints.
static bool has_inherited(const struct named_point *point, pid_t pid)
{
	struct task_status status;
	if (point->processes.count == 0 || !proc_task_status(pid, 0, &status))
		return true;
	const struct armed_process *parent = &point->processes.items[0];
	VEC_FOREACH(process, &point->processes)
		if (process->pid == status.parent)
			parent = process;
	// Ids wrap around.
	uint32_t age = (uint32_t)(pid - parent->pid);
	if (age <= (uint32_t)(parent->newest_before - parent->pid))
		return false;
	if (age > (uint32_t)(parent->newest_after - parent->pid) + DOUBTFUL_IDS)
		return true;
	int in_use = breakpoint_registers_in_use(pid);
	return in_use < 0 || in_use >= parent->registers_in_use;
}

static struct error *explain(struct error *err, size_t wanted, const char *module_path)
{
	if (err->system_code != ENOSPC)
		return error_hint(err, "put HOTSEAT_PROGRESS in the source instead");
	error_free(err);
	return error_hint(error_new("it starts at %zu places in %s, and the processor can watch "
				    "%d in all",
				    wanted, path_base_name(module_path), BREAKPOINT_MOST),
			  "name a line of its caller, or put HOTSEAT_PROGRESS in the source");
}

static void disarm_from(struct named_point *point, size_t count)
{
	while (point->armed.count > count)
		breakpoint_release(&point->armed.items[--point->armed.count].breakpoint);
}

void named_point_arm(struct named_point *point, struct candidates *candidates,
		     struct candidate_module module, const struct engine_mapping *mapping)
{
	const entrance_list *entrances =
		entrances_in(point, candidates, module, mapping->module_id);
	if (entrances->count == 0 || point->is_given_up ||
	    (mapping->is_inherited && has_inherited(point, mapping->pid)))
		return;
	point->was_found = true;
	size_t armed_before = point->armed.count;
	struct armed_process process = {mapping->pid, .newest_before = proc_newest_id()};
	VEC_FOREACH(entrance, entrances) {
		bool starts_copy =
			entrance == entrances->items || entrance->copy != entrance[-1].copy;
		VEC_PUSH(&point->armed, (struct armed_entrance){.starts_copy = starts_copy});
		struct error *err =
			breakpoint_open(mapping->pid, mapping->load_bias + entrance->elf_vaddr,
					&VEC_LAST(&point->armed).breakpoint);
		if (!err)
			continue;
		// Some of a point's copies may be the wrong ones to go by.
		disarm_from(point, armed_before);
		error_free(point->problem);
		point->problem = explain(err, entrances->count, module.path);
		return;
	}
	process.newest_after = proc_newest_id();
	process.registers_in_use = breakpoint_registers_in_use(mapping->pid);
	VEC_PUSH(&point->processes, process);
}

static void give_up(struct named_point *point, struct error *problem)
{
	disarm_from(point, 0);
	error_free(point->problem);
	point->problem = problem;
	point->is_given_up = true;
}

/// Since the last call.
static uint64_t take_nearby_ns(struct named_point *point, const struct engine *engine)
{
	if (point->nearby_lines.count == 0)
		return 0;
	AUTO(vec_release) line_ticks_list lines = {0};
	engine_read_lines(engine, &lines);
	uint64_t ticks = 0;
	VEC_FOREACH(line, &lines)
		if (index_map_get(&point->nearby_lines, line->first.line) != NO_INDEX)
			ticks += line->ticks;
	uint64_t new_ticks = ticks - point->checked_nearby_ticks;
	point->checked_nearby_ticks = ticks;
	return new_ticks * ENGINE_TICK_NS;
}

static void check_cost(struct named_point *point, const struct engine *engine, uint64_t hits,
		       uint64_t cpu_ns)
{
	uint64_t used_ns = cpu_ns - point->checked_cpu_ns;
	if (used_ns < CHECK_PERIOD_NS)
		return;
	uint64_t new_hits = hits - point->checked_hits;
	point->checked_hits = hits;
	point->checked_cpu_ns = cpu_ns;
	point->is_costly |= new_hits * BREAKPOINT_COSTLY_GAP_NS > used_ns;
	if (new_hits * BREAKPOINT_LEAST_GAP_NS > used_ns)
		give_up(point,
			error_hint(
				error_new("it comes every %s, and a visit costs microseconds",
					  text_duration((double)used_ns / (double)new_hits).text),
				"name a place outside the loop, or put HOTSEAT_PROGRESS in the source"));
	else if ((double)take_nearby_ns(point, engine) > MOST_NEARBY_SHARE * (double)used_ns)
		give_up(point,
			error_hint(
				error_new("a breakpoint there slows the busy code right beside it"),
				"name another place, put HOTSEAT_PROGRESS in the source, or build with "
				"-falign-functions=64 -falign-loops=64"));
}

void named_point_update(struct named_point *point, const struct engine *engine, uint64_t cpu_ns)
{
	if (point->armed.count == 0)
		return;
	uint64_t all_hits = 0;
	uint64_t visits = 0;
	uint64_t busiest = 0;
	VEC_FOREACH(armed, &point->armed) {
		if (armed->starts_copy) {
			visits += busiest;
			busiest = 0;
		}
		uint64_t hits = breakpoint_count(&armed->breakpoint);
		busiest = MAX(busiest, hits);
		all_hits += hits;
	}
	point->visits = visits + busiest;
	check_cost(point, engine, all_hits, cpu_ns);
}

void named_point_release(struct named_point *point)
{
	code_name_release(&point->name);
	error_free(point->problem);
	disarm_from(point, 0);
	vec_release(&point->armed);
	vec_release(&point->processes);
	index_map_release(&point->nearby_lines);
	index_map_release(&point->by_module);
	VEC_FOREACH(entrances, &point->entrances)
		vec_release(entrances);
	vec_release(&point->entrances);
}
