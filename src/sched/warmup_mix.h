/// A thread's speed from where its samples land. Instructions that never wait for memory take as
/// long cold as warm, so their share of the samples rises and falls with the speed.
#pragma once

#include "sched/warmup.h"

/// For the samples of one stretch. It learns from them which instructions wait.
struct warmup_loss warmup_mix_loss(struct sample_span stretch);
/// True if nearly all the samples of a loop are at one instruction.
bool warmup_mix_is_blind(struct sample_span loop);

/// Sums over stretches that each have too few samples. A zeroed pool is empty.
struct mix_pool {
	/// Samples at accesses and at other instructions, crossed between young and old, as Mantel
	/// and Haenszel's estimator has them.
	double slower;
	double faster;
	double young_waits;
	/// The variance of `slower` less `faster` if age makes no difference.
	double variance;
};

/// Samples are young below `young_ns`.
void mix_pool_add(struct mix_pool *pool, struct sample_span stretch, uint64_t young_ns);
/// Assumes that accesses are slowed alike in all the stretches.
struct warmup_loss mix_pool_loss(const struct mix_pool *pool);
