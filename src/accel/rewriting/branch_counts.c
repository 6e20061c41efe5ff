#include "accel/rewriting/branch_counts.h"

#include <errno.h>

#include "accel/rewriting/edge_profile.h"
#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"

/// The counters of a process at one time. NULL arrays stand for zeroes.
struct reading {
	uint64_t *counters;
	struct call_slot *slots;
};

struct counted_process {
	pid_t pid;
	struct reading first;
	struct reading last;
};

struct branch_counts {
	struct counter_map map;
	VEC(struct counted_process) processes;
};

static void reading_release(struct reading *reading)
{
	free(reading->counters);
	free(reading->slots);
}

struct error *branch_counts_open(const struct code_image *image, struct branch_counts **out)
{
	AUTO(branch_counts_release) struct branch_counts *counts = memory_new(1, sizeof(*counts));
	struct error *err = counter_map_load(image->counter_tables_path, &counts->map);
	if (err)
		return err;
	*out = TAKE(counts);
	return NULL;
}

void branch_counts_free(struct branch_counts *counts)
{
	VEC_FOREACH(process, &counts->processes) {
		reading_release(&process->first);
		reading_release(&process->last);
	}
	vec_release(&counts->processes);
	counter_map_release(&counts->map);
	free(counts);
}

static struct counted_process *process_of(struct branch_counts *counts, pid_t pid)
{
	VEC_FOREACH(process, &counts->processes)
		if (process->pid == pid)
			return process;
	VEC_PUSH(&counts->processes, (struct counted_process){.pid = pid});
	return &VEC_LAST(&counts->processes);
}

static bool read_all(pid_t tid, uint64_t runtime_addr, size_t size, void *out)
{
	return size == 0 || proc_read_memory(tid, runtime_addr, size, out) == size;
}

static struct error *unreadable_error(pid_t pid, int code)
{
	errno = code == ESRCH || proc_has_ended(pid) ? ESRCH : code;
	if (errno == ESRCH || errno == EPERM)
		return error_errno("cannot read the counters of process %d", pid);
	return error_hint(
		error_new(
			"unknown mapping: process %d does not have the instrumented code where it "
			"should be",
			pid),
		"it may have executed another program; run `hotseat accel start` again");
}

static struct error *read_process(const struct counter_map *map, pid_t pid, uint64_t load_bias,
				  struct reading *out)
{
	const struct counter_places *places = &map->places;
	AUTO(reading_release)
	struct reading reading = {
		.counters = memory_new(map->tables.counter_count + 1, sizeof(*reading.counters)),
		.slots = memory_new(places->call_slot_count + 1, sizeof(*reading.slots)),
	};
	pid_t tid = proc_living_thread(pid);
	uint64_t token = 0;
	errno = 0;
	// The token comes last, so it also vouches that the process did not exec meanwhile.
	if (!read_all(tid, load_bias + places->counters_elf_vaddr,
		      map->tables.counter_count * sizeof(*reading.counters), reading.counters) ||
	    !read_all(tid, load_bias + places->call_slots_elf_vaddr,
		      places->call_slot_count * sizeof(*reading.slots), reading.slots) ||
	    !read_all(tid, load_bias + places->token_elf_vaddr, sizeof(token), &token) ||
	    token != places->token)
		return unreadable_error(pid, errno);
	*out = (struct reading){TAKE(reading.counters), TAKE(reading.slots)};
	return NULL;
}

static struct error *update(struct branch_counts *counts, pid_t pid, uint64_t load_bias,
			    bool is_first)
{
	struct reading reading = {0};
	struct error *err = read_process(&counts->map, pid, load_bias, &reading);
	if (err)
		return err;
	struct counted_process *process = process_of(counts, pid);
	struct reading *kept = is_first ? &process->first : &process->last;
	reading_release(kept);
	*kept = reading;
	return NULL;
}

struct error *branch_counts_begin(struct branch_counts *counts, pid_t pid, uint64_t load_bias)
{
	return update(counts, pid, load_bias, true);
}

struct error *branch_counts_read(struct branch_counts *counts, pid_t pid, uint64_t load_bias)
{
	return update(counts, pid, load_bias, false);
}

static uint64_t growth(uint64_t first, uint64_t last)
{
	return last > first ? last - first : 0;
}

static void add_process(const struct counter_map *map, const struct counted_process *process,
			uint64_t *counters, call_slot_list *calls)
{
	const struct reading *first = &process->first;
	for (size_t i = 0; i < map->tables.counter_count; i++)
		counters[i] +=
			growth(first->counters ? first->counters[i] : 0, process->last.counters[i]);
	// A slot never changes its key. Calls without a slot are found from the callee's side.
	for (size_t i = 1; i < map->places.call_slot_count; i++) {
		struct call_slot slot = process->last.slots[i];
		slot.count = growth(first->slots ? first->slots[i].count : 0, slot.count);
		if (slot.count > 0)
			VEC_PUSH(calls, slot);
	}
}

static int compare_calls(const void *left_item, const void *right_item)
{
	const struct call_slot *left = left_item;
	const struct call_slot *right = right_item;
	return left->site_plus_one != right->site_plus_one
		       ? COMPARE(left->site_plus_one, right->site_plus_one)
		       : COMPARE(left->target_distance, right->target_distance);
}

static void merge_calls(call_slot_list *calls)
{
	VEC_SORT(calls, compare_calls);
	size_t kept = 0;
	VEC_FOREACH(slot, calls) {
		if (kept > 0 && compare_calls(&calls->items[kept - 1], slot) == 0)
			calls->items[kept - 1].count += slot->count;
		else
			calls->items[kept++] = *slot;
	}
	calls->count = kept;
}

struct error *branch_counts_write(const struct branch_counts *counts, const char *path,
				  struct branch_summary *out)
{
	const struct counter_map *map = &counts->map;
	AUTO(memory_release)
	uint64_t *counters = memory_new(map->tables.counter_count + 1, sizeof(*counters));
	AUTO(vec_release) call_slot_list calls = {0};
	struct branch_summary summary = {0};
	VEC_FOREACH(process, &counts->processes) {
		if (!process->last.counters)
			continue;
		add_process(map, process, counters, &calls);
		summary.process_count++;
	}
	merge_calls(&calls);

	AUTO(buffer_release) struct buffer text = {0};
	edge_profile_format(map, counters, &calls, &text, &summary);
	if (summary.event_count == 0)
		return error_hint(
			error_new("no samples: none of the %s instrumented function%s ran",
				  text_count(summary.function_count).text,
				  text_plural(summary.function_count)),
			"put the program under load, or give a longer --period; time in libraries, "
			"or in a loop that never returns, cannot be accelerated");
	if (summary.matched_share == 0)
		return error_hint(
			error_new(
				"mismatch: none of the counts (0 %%) belongs to a known function"),
			"instrument the program again");
	struct error *err = file_replace(path, text.bytes, text.size);
	if (!err)
		*out = summary;
	return err;
}
