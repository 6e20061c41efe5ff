/// What the estimates from counters share: the variables in the samples of one loop.
#pragma once

#include "sched/warmup.h"

/// How far two readings of one quantity may differ, as a factor.
#define AGREEMENT 1.3

enum {
	VARIABLE_COUNT = UNWIND_RIP + STACK_SLOTS,
};

static inline const struct code_loop *loop_of(struct sample_span span)
{
	return span.items[0]->site.loop;
}

/// How far the loop's own counter is from its bound, or from 0.
static inline double counter_position(const struct aged_sample *sample)
{
	struct loop_counter counter = sample->site.loop->counter;
	uint64_t bound = counter.bound == NOT_A_REGISTER ? 0 : sample->registers[counter.bound];
	return (double)(int64_t)(sample->registers[counter.number] - bound);
}

static inline bool agree(double left, double right)
{
	return left <= AGREEMENT * right && right <= AGREEMENT * left;
}

/// Variables are numbered: the registers, and then the slots of the stack.
static inline uint64_t variable_of(const struct aged_sample *sample, size_t number)
{
	return number < UNWIND_RIP ? sample->registers[number]
				   : sample->stack_slots[number - UNWIND_RIP];
}

/// Passes may be counted by any variable that the loop is not known to change.
static inline bool may_count(struct sample_span loop, bool may_count_passes, size_t number)
{
	const struct code_loop *code = loop_of(loop);
	if (number == code->counter.number)
		return true;
	return may_count_passes && number != UNWIND_RSP &&
	       (number >= UNWIND_RIP || !(code->written & 1U << number));
}

static inline bool has_kept_registers(const struct aged_sample *earlier,
				      const struct aged_sample *later, uint32_t registers)
{
	for (size_t number = 0; number < UNWIND_RIP; number++)
		if (registers & 1U << number &&
		    earlier->registers[number] != later->registers[number])
			return false;
	return true;
}
