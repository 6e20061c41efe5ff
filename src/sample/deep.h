/// Whole stacks for samples of CPU time that the kernel's copy is too short for.
///
/// Joining such a copy to an earlier stack, or to one read later, names wrong callers. So the
/// sample is held back, and the thread is stopped until it is found as deep again. That stop's
/// stack, which is whole and true, then stands for the time of the samples near it. Deep code is
/// thus sampled at a lower rate with greater weights, and the rest as ever. A sample with no such
/// stop near it is given as it was, cut.
///
/// A thread that is often deep is stopped at random moments. Those would seldom find one that is
/// deep only now and then, so that one is stopped straight after a deep sample.
#pragma once

#include "sample/state.h"

struct deep_shortfall {
	uint32_t metric;
	uint64_t value;
	uint64_t time_ns;
	/// Where the copy ended, how long it was, and how long it could have been.
	uint64_t copy_end;
	size_t copy_bytes;
	size_t copy_limit_bytes;
	/// The address that the unwinder missed.
	uint64_t missing;
	/// How many of the innermost frames are the kernel's.
	size_t kernel_frames;
};

/// The kernel's copy also ends at a page that was never touched. So the first time that a thread is
/// seen on a whole stack, the pages that it is likely to grow into are read.
void deep_prepare(struct task *task, uint64_t stack_pointer);
/// Takes over the sample whose cut stack is in `sampling->frames`.
void deep_hold(struct sampling *sampling, struct task *task,
	       const struct deep_shortfall *shortfall);
/// Asks for the stops that are due, and gives up on samples that have waited too long. Returns when
/// to call again, or UINT64_MAX.
uint64_t deep_serve(struct sampling *sampling, uint64_t now_ns);
/// True if samples should be looked at as soon as they are taken.
bool deep_wants_alert(const struct sampling *sampling, uint64_t now_ns);
/// Offers the stack in `sampling->frames`, of a thread stopped at `stack_pointer`.
void deep_take_stop(struct sampling *sampling, struct task *task, uint64_t stack_pointer,
		    struct unwind_result result);
/// Settles the samples of a task that is ending.
void deep_end(struct sampling *sampling, struct task *task);
