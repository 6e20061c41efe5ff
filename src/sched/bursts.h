/// When to sample. While sampling is on, the kernel stops and starts a timer at each switch, unless
/// the two threads can swap theirs. Where that or the records cost much, sampling pauses to make up
/// for it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// Sums over all threads since the start.
struct burst_totals {
	uint64_t running_ns;
	uint64_t switches;
	/// The switches that stop and start the timer.
	uint64_t timed_switches;
};

/// Set the first three members, and zero the rest. Sampling is on at first.
struct bursts {
	uint32_t frequency_hz;
	/// The user has not chosen that frequency, so samples may give way to records.
	bool has_budget;
	/// When sampling was last judged, or came on.
	uint64_t mark_ns;

	struct burst_totals at_mark;
	bool is_paused;
	uint64_t pause_end_ns;
	/// The last pause, as a multiple of the time for which sampling had been on.
	double pause_ratio;
	/// How long it took to switch sampling on or off, which grows with the threads.
	uint64_t shift_ns;
	/// While it was on, up to the mark.
	struct burst_totals sampled;
};

/// Returns true if `is_paused` has changed.
bool bursts_advance(struct bursts *bursts, struct burst_totals totals, uint64_t now_ns);
/// Brings `sampled` up to date.
void bursts_finish(struct bursts *bursts, struct burst_totals totals);
