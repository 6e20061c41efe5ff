/// Turns the running totals of a rig into the slices, line times and waits of a profile.
#pragma once

#include "causal/experimenter.h"

struct logged_point {
	struct point_reading now;
	/// At the start of the slice.
	struct point_reading start;
	/// Between the last two readings.
	uint64_t new_visits;
	bool has_moved;
};

struct line_state {
	struct line_reading last;
	/// Its CPU time in the last slice.
	uint64_t sliced_ns;
	/// What the profile does not have yet.
	struct line_time unstored;
};

/// Set the first two members, and zero the rest.
struct logbook {
	struct profile *profile;
	struct rig rig;

	/// Of the last reading.
	uint64_t now_ns;
	uint32_t window;
	/// The window's slices begin and end with batches.
	bool is_of_batches;
	/// The window when the lines were last stored.
	uint32_t stored_window;
	uint64_t window_start_ns;
	uint64_t slice_start_ns;
	/// In the order in which they were first read.
	VEC(struct logged_point) points;
	VEC(struct line_state) lines;
	struct index_map line_places;
	/// Of the window. The first counts the looks.
	VEC(struct outside_wait) waits;
	/// Of the run: all looks, and those that found more or fewer waiting threads than the last.
	uint64_t look_count;
	uint64_t changed_looks;
	size_t last_waiting;

	point_reading_list point_readings;
	line_reading_list line_readings;
	waiting_thread_list waiting_threads;
};

/// Reads the clock and the points.
void logbook_read(struct logbook *logbook);
/// Notes which threads are waiting.
void logbook_look(struct logbook *logbook);
/// Sets the window in the rig. It and its first slice begin at the last reading.
void logbook_begin_window(struct logbook *logbook, uint32_t window);
/// Stores what the points saw up to the last reading, and begins the next slice. `aligned` is the
/// place in `points` of one at whose visits the slice begins and ends, or NO_INDEX.
void logbook_cut(struct logbook *logbook, bool is_used, uint32_t aligned);
/// Stores the waits that were seen since the last call, or since the window began.
void logbook_store_waits(struct logbook *logbook);
/// Stores the work that was seen in each line, up to the last cut.
void logbook_store_lines(struct logbook *logbook);
void logbook_release(struct logbook *logbook);
