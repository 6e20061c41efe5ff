/// A round of experiments while it is being put together.
#pragma once

#include "analysis/causal/curves.h"
#include "analysis/causal/line_totals.h"
#include "base/random.h"

typedef VEC(struct frame_id) line_list;

struct drafted_window {
	struct window window;
	line_list marks;
	/// It fills a queue, so a window that is compared with nothing follows it.
	bool leaves_surplus;
};

/// A zeroed one is empty.
typedef VEC(struct drafted_window) round_draft;

/// The least slowdown of the rest with which a line can seem so much faster.
uint32_t slowdown_for_speedup(int speedup_percent);

/// A window that slows everything alike, or nothing.
void draft_add_reference(round_draft *draft, uint32_t slowdown);
void draft_add_blocked(round_draft *draft);
/// These take over the marks.
void draft_add_speedup(round_draft *draft, enum window_kind kind, line_list marks,
		       int speedup_percent);
void draft_add_alone(round_draft *draft, enum window_kind kind, line_list marks);
/// The windows that screen the lines. Each call confounds their interactions in another way.
void draft_add_screening(round_draft *draft, const line_list *lines, int speedup_percent,
			 struct random *random);

/// Appends the windows, of which one must be plain, in a random order, but for what queues ask:
/// - The references stay together, so that only the first gets what another window has left.
/// - They lead the very first round, which knows of no surplus yet.
/// - A long window comes early, and is followed by a long reference, in which the queues go back.
void draft_store(round_draft *draft, struct random *random, struct experiments *experiments);
void round_draft_release(round_draft *draft);
