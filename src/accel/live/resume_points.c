#include "accel/live/resume_points.h"

#include <sys/param.h>

#include "base/sorted.h"
#include "target/live_stack.h"

enum {
	/// A call that is restarted goes back to its instruction.
	SYSTEM_CALL_INSTRUCTION_BYTES = 2,
	MOST_SCANNED_BYTES = 256 * 1024,
};

static void add(struct resume_points *points, uint64_t runtime_addr)
{
	// A recursion gives the same one many times.
	if (points->found.count == 0 || VEC_LAST(&points->found).runtime_addr != runtime_addr)
		VEC_PUSH(&points->found, (struct resume_point){runtime_addr});
}

static struct unwind_result walk(struct resume_points *points, pid_t tid,
				 const struct unwind_registers *registers)
{
	struct live_stack stack = {.tid = tid, .copy = &points->stack_copy};
	struct stack_memory memory = live_stack_memory(&stack, registers->values[UNWIND_RSP]);
	return unwind(&points->space, registers, &memory, &points->frames);
}

/// The tables come from disk, and are parsed, when they are first needed.
static void warm_up(struct resume_points *points, pid_t pid)
{
	AUTO(vec_release) pid_list threads = {0};
	proc_list_threads(pid, &threads);
	VEC_FOREACH(tid, &threads) {
		struct blocked_thread blocked;
		if (!proc_blocked_thread(*tid, &blocked))
			continue;
		struct unwind_registers registers = {.known = 1U << UNWIND_RSP | 1U << UNWIND_RIP};
		registers.values[UNWIND_RSP] = blocked.stack_pointer;
		registers.values[UNWIND_RIP] = blocked.instruction_pointer;
		walk(points, *tid, &registers);
	}
}

void resume_points_prepare(struct resume_points *points, pid_t pid, pid_t tid)
{
	points->space.mappings.count = 0;
	points->watched.count = 0;
	memory_map_read(tid, &points->map);
	VEC_FOREACH(region, &points->map.regions) {
		struct mapping_news news = mapping_news_of(region);
		if (!region->is_executable)
			continue;
		// Code that the program has moved to huge pages has no file, but gets jumps too.
		struct code_mapping mapping;
		if (!module_set_map(&points->modules, tid, &news, &mapping))
			mapping = (struct code_mapping){
				.start = region->start, .end = region->end, .module = NO_INDEX};
		address_space_map(&points->space, mapping);
	}
	warm_up(points, pid);
}

void resume_points_watch(struct resume_points *points, uint64_t runtime_addr)
{
	const struct code_mapping *mapping = address_space_find(&points->space, runtime_addr);
	if (mapping &&
	    (points->watched.count == 0 || VEC_LAST(&points->watched).start != mapping->start))
		VEC_PUSH(&points->watched, *mapping);
}

static void add_frame(struct resume_points *points, struct code_location frame)
{
	VEC_FOREACH(mapping, &points->watched) {
		uint64_t runtime_addr = mapping->load_bias + frame.address;
		if (mapping->module == frame.module && runtime_addr >= mapping->start &&
		    runtime_addr < mapping->end)
			add(points, runtime_addr);
	}
}

/// Where a stack cannot be followed, any address of code on it may be one that a signal
/// interrupted.
static void scan(struct resume_points *points, pid_t tid, uint64_t from_runtime_addr)
{
	uint64_t start = from_runtime_addr & -sizeof(uint64_t);
	const struct memory_region *region = memory_map_find(&points->map, start);
	size_t size = region ? MIN(region->end - start, MOST_SCANNED_BYTES) : MOST_SCANNED_BYTES;
	uint8_t *bytes = buffer_reserve(&points->stack_copy, size);
	struct cursor in = cursor_over(bytes, proc_read_memory(tid, start, size, bytes));
	for (uint64_t word; cursor_u64(&in, &word);)
		if (address_space_find(&points->space, word))
			add(points, word);
}

static void add_thread(struct resume_points *points, const struct stopped_thread *thread)
{
	const uint64_t *registers = thread->registers.values;
	add(points, registers[UNWIND_RIP]);
	add(points, registers[UNWIND_RIP] - SYSTEM_CALL_INSTRUCTION_BYTES);
	struct unwind_result result = walk(points, thread->tid, &thread->registers);
	VEC_FOREACH(frame, &points->frames)
		add_frame(points, *frame);
	if (result.end == UNWIND_COMPLETE && result.frame_pointer_steps == 0)
		return;
	scan(points, thread->tid, registers[UNWIND_RSP]);
	// The walk may have got further than that, or onto another stack.
	if (result.reach - registers[UNWIND_RSP] > MOST_SCANNED_BYTES / 2)
		scan(points, thread->tid, result.reach);
}

void resume_points_find(struct resume_points *points, const struct process_pause *pause)
{
	points->found.count = 0;
	VEC_FOREACH(thread, &pause->threads)
		add_thread(points, thread);
	VEC_FOREACH(thread, &pause->held)
		add_thread(points, thread);
	VEC_SORT_BY(&points->found, runtime_addr);
}

bool resume_points_within(const struct resume_points *points, uint64_t runtime_addr, size_t size)
{
	size_t count = VEC_COUNT_UP_TO(&points->found, runtime_addr, runtime_addr + size - 1);
	return count > 0 && points->found.items[count - 1].runtime_addr > runtime_addr;
}
