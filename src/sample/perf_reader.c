#include "sample/perf_reader.h"

#include <limits.h>
#include <sys/param.h>

#include "base/clock.h"
#include "sample/deep.h"
#include "target/perf_decode.h"

static bool is_twin(struct perf_reader *reader, const struct task *task, uint32_t source_index)
{
	const struct perf_group *group = reader->group;
	const struct perf_source *source = &group->sources.items[source_index];
	uint64_t key = index_pair(task->thread.serial,
				  (uint32_t)source->cpu << CHAR_BIT | (uint8_t)source->event);
	if (index_map_get(&reader->believed_sources, key) == NO_INDEX)
		index_map_put(&reader->believed_sources, key, source_index);
	return index_map_get(&reader->believed_sources, key) != source_index;
}

static void add_kernel_frames(struct sampling *sampling, struct cursor chain,
			      code_location_list *out)
{
	uint32_t module = NO_INDEX;
	for (uint64_t address; cursor_u64(&chain, &address);) {
		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		if (module == NO_INDEX)
			module = module_set_kernel(&sampling->tasks.modules);
		// All but the first are return addresses.
		VEC_PUSH(out, (struct code_location){module, address - (out->count > 0)});
	}
}

/// Leaves the frames in `sampling->frames`.
static struct unwind_result unwind_copy(struct sampling *sampling, struct task *task,
					const struct perf_sample *sample)
{
	if (!sample->has_registers) {
		sampling->frames.count = 0;
		VEC_PUSH(&sampling->frames, (struct code_location){.module = NO_INDEX});
		return (struct unwind_result){.end = UNWIND_NO_REGISTER};
	}
	struct stack_memory memory = {
		.start = sample->registers.values[UNWIND_RSP],
		.bytes = sample->stack.bytes,
		.size = sample->stack.size,
		.trail = &task->trail,
	};
	return sampling_unwind(sampling, task, &sample->registers, &memory);
}

static void take_point(const struct sampling *sampling, const struct task *task,
		       const struct perf_sample *sample, bool is_work)
{
	if (!sample->has_registers)
		return;
	uint64_t runtime_addr = sample->registers.values[UNWIND_RIP];
	const struct code_mapping *mapping =
		address_space_find(&task->process->space, runtime_addr);
	const struct point_sample point = {
		.location = {mapping ? mapping->module : NO_INDEX,
			     runtime_addr - (mapping ? mapping->load_bias : 0)},
		.registers = &sample->registers,
		.time_ns = sample->time_ns,
		.period_ns = is_work ? 0 : sample->period,
		.is_work = is_work,
		.stack_top = sample->stack,
	};
	const struct thread_observer *observer = sampling->tasks.observer;
	observer->take_point(observer->context, &task->thread, &point);
}

static void take_switch(struct perf_reader *reader, struct task_table *tasks, int cpu,
			const struct perf_switch *change)
{
	// A thread that has been reaped has no id any more.
	if (change->tid <= 0)
		return;
	const struct task *task = tasks_get(tasks, change->pid, change->tid);
	if (!reader->may_have_twins || change->source == NO_INDEX ||
	    !is_twin(reader, task, change->source))
		tasks->observer->take_switch(tasks->observer->context, &task->thread, cpu, change);
}

static void take_sample(struct perf_reader *reader, struct sampling *sampling,
			const struct perf_sample *sample)
{
	if (!perf_group_vet_sample(reader->group, sample->source, sample->pid, sample->time_ns))
		return;
	struct task *task = tasks_get(&sampling->tasks, sample->pid, sample->tid);
	if (reader->may_have_twins && is_twin(reader, task, sample->source))
		return;
	uint32_t metric = reader->group->sources.items[sample->source].event;
	if (perf_source_has_points(&reader->group->sources.items[sample->source])) {
		take_point(sampling, task, sample, metric == PERF_SOURCE_WORK);
		return;
	}
	struct unwind_result result = unwind_copy(sampling, task, sample);

	if (result.end == UNWIND_COMPLETE)
		deep_prepare(task, sample->registers.values[UNWIND_RSP]);

	code_location_list *frames = &reader->with_kernel;
	frames->count = 0;
	add_kernel_frames(sampling, sample->kernel_chain, frames);
	size_t kernel_frames = frames->count;
	// In the kernel with no stack at all is where an ending thread is.
	bool is_ending = kernel_frames > 0 && sample->stack.size == 0;
	if (kernel_frames > 0) {
		VEC_FOREACH(frame, &sampling->frames)
			VEC_PUSH(frames, *frame);
		code_locations_copy(frames, &sampling->frames);
	}

	// A stop is a fair sample of CPU time, but not of any other event.
	if (result.end == UNWIND_NO_MEMORY && !is_ending && !sampling->leaves_deep_stacks &&
	    reader->group->request.events[metric] == event_cpu_time()) {
		struct deep_shortfall shortfall = {
			.metric = metric,
			.value = sample->period,
			.time_ns = sample->time_ns,
			.copy_end = sample->registers.values[UNWIND_RSP] + sample->stack.size,
			.copy_bytes = sample->stack.size,
			.copy_limit_bytes = sample->stack_limit_bytes,
			.missing = result.reach,
			.kernel_frames = kernel_frames,
		};
		deep_hold(sampling, task, &shortfall);
		return;
	}
	sampling_emit(
		sampling, task, &sampling->frames,
		(struct sample){
			.metric = metric, .count = 1, .value = sample->period, .end = result.end});
}

static void take_news(struct task_table *tasks, const struct perf_record *record,
		      const struct perf_news *news)
{
	uint32_t type = record->header.type;
	if (type == PERF_RECORD_FORK) {
		tasks_note_fork(tasks, news->parent_tid, news->pid, news->tid);
	} else if (type == PERF_RECORD_COMM && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
		tasks_note_exec(tasks, news->pid, news->name);
	} else if (type == PERF_RECORD_COMM) {
		tasks_note_name(tasks_get(tasks, news->pid, news->tid), news->name);
	} else if (type == PERF_RECORD_MMAP2) {
		tasks_note_mapping(tasks, tasks_get(tasks, news->pid, news->tid)->process,
				   &news->mapping);
	} else if (tasks_find(tasks, news->tid)) {
		tasks_remove(tasks, tasks_find(tasks, news->tid));
	}
}

/// The oldest record of one ring.
struct ring_front {
	struct perf_ring *ring;
	int cpu;
	bool is_news;
	/// The count of the records that this ring has lost.
	uint64_t *lost;
	struct perf_record record;
	uint64_t time_ns;
};

static void take_record(struct perf_reader *reader, struct sampling *sampling,
			const struct ring_front *front)
{
	const struct perf_record *record = &front->record;
	struct sampler_counts *counts = &sampling->counts;
	struct perf_sample sample;
	struct perf_news news;
	struct perf_switch change;
	if (record->header.type == PERF_RECORD_SWITCH) {
		if (perf_decode_switch(reader->group, record, &change))
			take_switch(reader, &sampling->tasks, front->cpu, &change);
	} else if (record->header.type == PERF_RECORD_SAMPLE) {
		if (perf_decode_sample(reader->group, record, &sample))
			take_sample(reader, sampling, &sample);
		else
			reader->losses.samples++;
	} else if (record->header.type == PERF_RECORD_THROTTLE) {
		counts->throttles++;
	} else if (record->header.type == PERF_RECORD_LOST) {
		*front->lost += perf_decode_lost(record);
		// A thread that has ended by now may have records to come, and would begin again.
		if (front->is_news && sampling->tasks.observer)
			tasks_reread_maps(&sampling->tasks);
		else if (front->is_news)
			tasks_reread(&sampling->tasks);
	} else if (perf_decode_news(record, &news)) {
		take_news(&sampling->tasks, record, &news);
	}
}

/// Returns false if the ring has nothing from before `until_ns`.
static bool advance(struct ring_front *front, uint64_t until_ns)
{
	if (!perf_ring_peek(front->ring, &front->record))
		return false;
	front->time_ns = perf_decode_time(&front->record);
	return front->time_ns <= until_ns;
}

bool perf_reader_drain(struct perf_reader *reader, struct sampling *sampling)
{
	// Whatever a record from before this moment depends on is in some ring by now.
	uint64_t until_ns = clock_now_ns();
	AUTO(vec_release) VEC(struct ring_front) fronts = {0};
	VEC_FOREACH(cpu, &reader->group->cpus) {
		struct ring_front rings[] = {
			{&cpu->news, cpu->number, .is_news = true, .lost = &reader->losses.news},
			{&cpu->samples, cpu->number, .lost = &reader->losses.samples},
			{&cpu->switches, cpu->number, .lost = &reader->losses.switches},
		};
		for (size_t i = 0; i < ARRAY_LENGTH(rings) && rings[i].ring->control; i++) {
			perf_ring_refresh(rings[i].ring);
			if (advance(&rings[i], until_ns))
				VEC_PUSH(&fronts, rings[i]);
		}
	}

	bool had_news = false;
	while (fronts.count > 0) {
		struct ring_front *oldest = fronts.items;
		VEC_FOREACH(front, &fronts)
			if (front->time_ns < oldest->time_ns)
				oldest = front;
		had_news |= oldest->is_news;
		sampling->tasks.record_ns = oldest->time_ns;
		take_record(reader, sampling, oldest);
		perf_ring_drop(oldest->ring, &oldest->record);
		if (!advance(oldest, until_ns))
			*oldest = fronts.items[--fronts.count];
	}
	sampling->tasks.record_ns = 0;
	return had_news;
}

void perf_reader_count_losses(const struct perf_reader *reader, struct sampling *sampling,
			      bool ask_kernel)
{
	struct perf_losses asked = {0};
	if (ask_kernel)
		asked = perf_group_losses(reader->group);
	sampling->counts.lost_samples = MAX(asked.samples, reader->losses.samples);
	sampling->counts.lost_records = MAX(asked.news, reader->losses.news);
	sampling->counts.lost_switch_records = MAX(asked.switches, reader->losses.switches);
}

void perf_reader_release(struct perf_reader *reader)
{
	perf_pump_release(&reader->pump);
	perf_group_release(&reader->group);
	index_map_release(&reader->believed_sources);
	vec_release(&reader->with_kernel);
	*reader = (struct perf_reader){0};
}
