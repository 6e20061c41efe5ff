/// Which measure of a loop's loss to believe, and whether the loop ever got warm.
#pragma once

#include "profile/sched_costs.h"
#include "sched/warmup.h"

struct loop_loss {
	struct warmup_loss loss;
	enum speed_method method;
};

/// `mix` is the sum over the loop's stretches. `work` has its samples of work, if there are any.
struct loop_loss loop_loss_choose(struct warmup_loss mix, struct sample_span loop,
				  struct sample_span work, uint64_t period_ns);
/// If not, the loss is a lower bound. It was found in so many of the loop's samples.
bool loop_is_seen_warm(struct sample_span loop, struct warmup_loss loss, double compared_samples);

/// True if it is more than noise.
bool loss_stands_out(struct warmup_loss loss);
/// True if threads had time to fill their core's caches.
bool slices_are_long(struct sample_span span);
