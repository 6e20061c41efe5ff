/// A thread's speed from a register that counts a loop's iterations, or the passes of a loop around
/// it. All these take the samples of one loop.
#pragma once

#include "sched/warmup.h"

/// From how far a counter moves between neighbouring samples of a slice. It needs slices that are
/// several times `period_ns` long.
struct warmup_loss warmup_pair_loss(struct sample_span loop, uint64_t period_ns);
/// For threads that start each slice at the same count: each value of the counter then stands for
/// the same work, and its share of the samples is its time.
struct warmup_loss warmup_sweep_loss(struct sample_span loop);

/// True if the loop runs once in a slice, from its start.
bool warmup_is_one_sweep(struct sample_span loop);
/// True if each thread runs the loop on the same data each time.
bool warmup_keeps_its_data(struct sample_span loop);
