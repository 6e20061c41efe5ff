#include "sample/state.h"

#include <sys/param.h>

#include "base/clock.h"
#include "target/live_stack.h"
#include "target/thread_stop.h"

bool task_request_stop(struct task *task, unsigned reason)
{
	if (!task->stop_reasons && !thread_stop_request(task->thread.pid, task->thread.tid))
		return false;
	if (!task->stop_reasons)
		task->stop_request_ns = clock_now_ns();
	task->stop_reasons |= reason;
	return true;
}

void sampling_resume(struct sampling *sampling, const struct stopped_thread *thread)
{
	struct short_transfer transfer;
	if (short_transfer_begin(thread, &transfer))
		VEC_PUSH(&sampling->transfers, transfer);
	else
		thread_stop_resume(thread);
}

void sampling_advance_transfers(struct sampling *sampling)
{
	size_t kept = 0;
	VEC_FOREACH(transfer, &sampling->transfers) {
		if (short_transfer_advance(transfer))
			sampling->transfers.items[kept++] = *transfer;
		else
			short_transfer_end(transfer);
	}
	sampling->transfers.count = kept;
}

void sampling_end_transfers(struct sampling *sampling)
{
	VEC_FOREACH(transfer, &sampling->transfers)
		short_transfer_end(transfer);
	sampling->transfers.count = 0;
}

uint64_t sampling_random_pause_ns(struct sampling *sampling, uint64_t mean_ns)
{
	return (uint64_t)(2 * erand48(sampling->random_state) * (double)mean_ns);
}

struct process_query {
	const struct sampling *sampling;
	const struct task *task;
};

static uint64_t find_return(void *context, const struct code_mapping *mapping,
			    uint64_t runtime_addr)
{
	const struct process_query *query = context;
	const struct sampling *sampling = query->sampling;
	return sampling->returns.find(sampling->returns.context, &query->task->thread,
				      sampling->tasks.modules.entries.items[mapping->module].module,
				      mapping->load_bias, runtime_addr);
}

static bool read_code(void *context, uint64_t runtime_addr, size_t size, void *out)
{
	const struct process_query *query = context;
	return proc_read_memory(query->task->thread.tid, runtime_addr, size, out) == size;
}

struct unwind_result sampling_unwind(struct sampling *sampling, const struct task *task,
				     const struct unwind_registers *registers,
				     struct stack_memory *memory)
{
	struct process_query query = {sampling, task};
	memory->find_return = sampling->returns.find ? find_return : NULL;
	memory->read_code = read_code;
	memory->process_context = &query;
	struct unwind_result result =
		unwind(&task->process->space, registers, memory, &sampling->frames);
	memory->process_context = NULL;
	return result;
}

struct unwind_result sampling_unwind_live(struct sampling *sampling, const struct task *task,
					  const struct unwind_registers *registers)
{
	struct live_stack stack = {.tid = task->thread.tid, .copy = &sampling->stack_copy};
	struct stack_memory memory = live_stack_memory(&stack, registers->values[UNWIND_RSP]);
	struct unwind_result result = sampling_unwind(sampling, task, registers, &memory);
	result.read_below_rsp = stack.lowest_addr < registers->values[UNWIND_RSP];
	return result;
}

struct unwind_result sampling_unwind_blocked(struct sampling *sampling, const struct task *task,
					     const struct blocked_thread *blocked)
{
	struct unwind_registers registers = {
		.values = {[UNWIND_RSP] = blocked->stack_pointer,
			   [UNWIND_RIP] = blocked->instruction_pointer},
		.known = 1U << UNWIND_RSP | 1U << UNWIND_RIP,
	};
	return sampling_unwind_live(sampling, task, &registers);
}

void sampling_emit(struct sampling *sampling, const struct task *task,
		   const code_location_list *frames, struct sample sample)
{
	sample.thread = &task->thread;
	sample.frames = frames->items;
	sample.frame_count = frames->count;
	sampling->sink.take(sampling->sink.context, &sample);
}

void code_locations_copy(const code_location_list *from, code_location_list *to)
{
	VEC_RESERVE(to, from->count);
	memcpy(to->items, from->items, from->count * sizeof(*from->items));
	to->count = from->count;
}

void sampling_release(struct sampling *sampling)
{
	sampling_end_transfers(sampling);
	vec_release(&sampling->transfers);
	tasks_release(&sampling->tasks);
	vec_release(&sampling->frames);
	buffer_release(&sampling->stack_copy);
}
