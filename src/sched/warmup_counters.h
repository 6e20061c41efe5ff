/// A thread's speed from a variable that counts a loop's iterations, or the passes of a loop around
/// it. All these take the samples of one loop.
#pragma once

#include "sched/warmup.h"

/// Passes measure work only if they are as long early in a slice as late.
enum pass_lengths {
	PASSES_ALIKE,
	PASSES_DIFFER,
	/// The loop has no counter in a register that would tell.
	PASSES_UNKNOWN,
};

enum pass_lengths warmup_pass_lengths(struct sample_span loop);

// These two count passes only if that is allowed, and otherwise only the loop's own iterations.

/// From how far a counter moves between neighbouring samples of a slice. It needs slices that are
/// several times `period_ns` long.
struct warmup_loss warmup_pair_loss(struct sample_span loop, bool may_count_passes,
				    uint64_t period_ns);
/// For threads that start each slice at the same count: each value of the counter then stands for
/// the same work, and its share of the samples is its time.
struct warmup_loss warmup_sweep_loss(struct sample_span loop, bool may_count_passes);

/// True if the loop runs once in a slice, from its start.
bool warmup_is_one_sweep(struct sample_span loop);
/// True if each thread runs the loop on the same data each time.
bool warmup_keeps_its_data(struct sample_span loop);
