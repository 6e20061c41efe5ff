#include "simulate/repeat.h"

#include "simulate/log.h"
#include "simulate/plan.h"
#include "translate/counters.h"

/// How many elements from the one at `address` on lie wholly in its line. It is at least 1.
static uint64_t elements_in_line(uint64_t address, uint64_t element_bytes, bool descends)
{
	uint64_t line_bytes = simulation_settings.caches[CACHE_D1].line_bytes;
	uint64_t offset = address & (line_bytes - 1);
	if (offset + element_bytes > line_bytes)
		return 1;
	return descends ? offset / element_bytes + 1 : (line_bytes - offset) / element_bytes;
}

static void replay_accesses(struct simulator *simulator, const struct block *block,
			    const struct repeat_words *words)
{
	const struct repeat_plan *repeat = block->plan->repeat;
	int64_t distance = (int64_t)(words->stop - words->starts[0]);
	uint64_t address_mask = block->repeats_32_bits ? UINT32_MAX : UINT64_MAX;
	if (block->repeats_32_bits)
		distance = (int32_t)distance;
	bool descends = distance < 0;
	uint64_t size_bytes = repeat->element_bytes;
	uint64_t count = (uint64_t)(descends ? -distance : distance) / size_bytes;
	// Further accesses to the same lines are hits, unless the operands can evict each other.
	bool may_skip = simulator->caches[CACHE_D1].ways >= repeat->operand_count;

	for (uint64_t done = 0, alike; done < count; done += may_skip ? alike : 1) {
		alike = count;
		for (unsigned i = 0; i < repeat->operand_count; i++) {
			const struct repeat_operand *operand = &repeat->operands[i];
			uint64_t offset = descends ? -(done * size_bytes) : done * size_bytes;
			uint64_t address = (words->starts[i] + offset) & address_mask;
			simulator_access(simulator, CACHE_D1, address, size_bytes,
					 operand->is_write ? EVENT_D1_WRITE_MISSES
							   : EVENT_D1_READ_MISSES,
					 operand->slot + 1);
			uint64_t in_line = elements_in_line(address, size_bytes, descends);
			alike = in_line < alike ? in_line : alike;
		}
	}
	for (unsigned i = 0; i < repeat->operand_count; i++)
		simulator_count(simulator,
				repeat->operands[i].is_write ? EVENT_DATA_WRITES : EVENT_DATA_READS,
				repeat->operands[i].slot, count);
}

static void replay_branches(struct simulator *simulator, const struct block *block,
			    uint64_t taken_count, bool has_ended)
{
	uint64_t misses = 0;
	for (uint64_t i = 0; i < taken_count && i < BRANCH_SETTLING_COUNT; i++)
		misses += branch_conditional(&simulator->predictor, block->address, true);
	if (has_ended)
		misses += branch_conditional(&simulator->predictor, block->address, false);
	simulator_count(simulator, EVENT_BRANCH_MISSES, block->plan->branch_slot, misses);
	simulator->summary->events.of[EVENT_BRANCHES] +=
		(taken_count + has_ended) * simulator->weight;
}

static void replay(struct simulator *simulator, const struct block *block,
		   const struct repeat_words *words, bool has_ended)
{
	if (block->plan->repeat->operand_count > 0)
		replay_accesses(simulator, block, words);
	if (block->plan->branch_slot)
		replay_branches(simulator, block, words->further_rounds, has_ended);
	simulator->slots[block->repeat_slot] += words->further_rounds * simulator->weight;
	simulator->slots[COUNT_TOTAL_SLOT] += words->further_rounds * simulator->weight;
}

void repeat_replay(struct simulator *simulator, const struct block *block, const uint64_t *words)
{
	replay(simulator, block, (const struct repeat_words *)&words[block->plan->repeat->word],
	       true);
}

void simulation_cut_repeat(struct thread_state *state, const struct block *block, uint64_t rounds,
			   uint64_t rsi, uint64_t rdi)
{
	simulation_catch_up(state);
	const struct repeat_plan *repeat = block->plan->repeat;
	struct repeat_words *words =
		(struct repeat_words *)&log_words(state, state->log_cursor)[repeat->word];
	words->stop = repeat->operands[0].reg == GUEST_RSI ? rsi : rdi;
	words->further_rounds = rounds;
	replay(state->simulator, block, words, false);
}
