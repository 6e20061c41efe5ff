/// What the parts of the sampler share.
#pragma once

#include "sample/tasks.h"
#include "target/short_transfer.h"

struct sampling {
	struct sample_sink sink;
	struct return_finder returns;
	bool leaves_deep_stacks;
	struct task_table tasks;
	struct sampler_counts counts;
	/// Samples that wait for a stop to give them a whole stack.
	size_t held_samples;
	/// Until then, the next of them should be seen at once.
	uint64_t alert_end_ns;

	/// Threads that stay stopped until the call that their stop cut short is complete.
	VEC(struct short_transfer) transfers;

	/// For erand48().
	unsigned short random_state[3];

	/// The last stack that was unwound.
	code_location_list frames;
	struct buffer stack_copy;
};

/// Asks a thread to stop, unless it has been asked already. Returns false if it cannot be.
bool task_request_stop(struct task *task, unsigned reason);

/// Lets a stopped thread go on, as soon as it can without noticing.
void sampling_resume(struct sampling *sampling, const struct stopped_thread *thread);
void sampling_advance_transfers(struct sampling *sampling);
/// Lets their threads go on with short counts.
void sampling_end_transfers(struct sampling *sampling);

/// A pause of random length, so that looking never falls in step with a periodic program.
uint64_t sampling_random_pause_ns(struct sampling *sampling, uint64_t mean_ns);

/// Unwinds a thread into `sampling->frames`.
struct unwind_result sampling_unwind(struct sampling *sampling, const struct task *task,
				     const struct unwind_registers *registers,
				     struct stack_memory *memory);
/// Unwinds a thread that is not running into `sampling->frames`, reading its stack as needed.
struct unwind_result sampling_unwind_live(struct sampling *sampling, const struct task *task,
					  const struct unwind_registers *registers);
/// The same from the two registers that /proc gives of a blocked thread.
struct unwind_result sampling_unwind_blocked(struct sampling *sampling, const struct task *task,
					     const struct blocked_thread *blocked);

/// Hands on a sample of a task, filling in the thread and the frames.
void sampling_emit(struct sampling *sampling, const struct task *task,
		   const code_location_list *frames, struct sample sample);

void code_locations_copy(const code_location_list *from, code_location_list *to);
void sampling_release(struct sampling *sampling);
