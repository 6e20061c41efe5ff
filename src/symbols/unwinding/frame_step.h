/// Applies the rules of a frame, which turns its registers into its caller's. A step that fails
/// says why in the state.
#pragma once

#include "symbols/unwinding/frame_state.h"
#include "symbols/unwinding/rule_cache.h"

/// For PACKED_FROM_RSP and PACKED_FROM_RBP.
MUST_CHECK bool frame_step_packed(struct frame_state *state, const struct packed_rules *rules);
MUST_CHECK bool frame_step(struct frame_state *state, const struct frame_rules *rules,
			   uint64_t load_bias);
