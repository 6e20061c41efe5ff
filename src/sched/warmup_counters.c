#include "sched/warmup_counters.h"

#include "base/statistics.h"
#include "sched/loop_variables.h"

#define SAME_DATA_SHARE 0.8

static double position_spread(struct sample_span part)
{
	AUTO(memory_release) double *positions = memory_new(part.count, sizeof(*positions));
	for (size_t i = 0; i < part.count; i++)
		positions[i] = counter_position(part.items[i]);
	return statistics_quantile(positions, part.count, 0.95) -
	       statistics_quantile(positions, part.count, 0.05);
}

enum pass_lengths warmup_pass_lengths(struct sample_span loop)
{
	if (loop_of(loop)->counter.number == NOT_A_REGISTER)
		return PASSES_UNKNOWN;
	size_t young = loop.count * 2 / 3;
	size_t old = loop.count / 4;
	return agree(position_spread((struct sample_span){loop.items, young}),
		     position_spread((struct sample_span){loop.items + loop.count - old, old}))
		       ? PASSES_ALIKE
		       : PASSES_DIFFER;
}

bool warmup_keeps_its_data(struct sample_span loop)
{
	const struct code_loop *code = loop_of(loop);
	if (code->counter.number == NOT_A_REGISTER)
		return false;
	uint32_t registers = code->addressing & ~code->written & ~(1U << UNWIND_RSP);
	if (code->counter.bound != NOT_A_REGISTER && code->addressing & 1U << code->counter.number)
		registers |= 1U << code->counter.bound;
	AUTO(index_map_release) struct index_map latest = {0};
	size_t compared = 0;
	size_t kept = 0;
	for (uint32_t i = 0; i < loop.count; i++) {
		uint32_t earlier = index_map_get(&latest, loop.items[i]->thread);
		index_map_put(&latest, loop.items[i]->thread, i);
		compared += earlier != NO_INDEX;
		kept += earlier != NO_INDEX &&
			has_kept_registers(loop.items[earlier], loop.items[i], registers);
	}
	return registers && compared > 0 && (double)kept >= SAME_DATA_SHARE * (double)compared;
}
