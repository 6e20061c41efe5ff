/// Runs the experiments of one run of a program: chooses the windows, times them, and stores what
/// it sees in the profile. It goes on from the experiments that the profile already has.
#pragma once

#include "profile/profile.h"

enum {
	NO_FIXED_SPEEDUP = -1,
	/// For this the rest is slowed ten times.
	MAX_SPEEDUP_PERCENT = 90,
};

struct experiment_options {
	/// The whole run is one window, and its end the only progress.
	bool end_to_end;
	/// From 0 to MAX_SPEEDUP_PERCENT, or NO_FIXED_SPEEDUP.
	int fixed_speedup_percent;
	/// NULL, or says which lines experiments are confined to. It gets the rig's context.
	bool (*is_fixed_line)(void *context, struct frame_id line);
	/// The fixed lines are those of a function, and are sped up together.
	bool fixes_function;
	uint64_t seed;
};

/// All counts are since the start of the run.
struct point_reading {
	struct point_id point;
	/// For a latency point, the departures.
	uint64_t visits;
	uint64_t arrivals;
	int64_t in_flight_ns;
};

typedef VEC(struct point_reading) point_reading_list;

struct line_reading {
	struct frame_id line;
	uint64_t samples;
	/// Without delays.
	uint64_t cpu_ns;
	/// As line_time has them.
	uint64_t kernel_samples;
};

typedef VEC(struct line_reading) line_reading_list;

struct waiting_thread {
	uint32_t tid;
	uint32_t system_call;
};

typedef VEC(struct waiting_thread) waiting_thread_list;

/// The program under experiment, or a simulation of one. The lists that these functions append to
/// are empty, and they define points and lines in the profile as they meet them.
struct rig {
	void *context;
	/// The marks may name lines of earlier runs, which this one has not met.
	void (*slow)(void *context, const struct window *window, struct mark_list marks);
	/// Returns the time of the reading.
	uint64_t (*read_points)(void *context, point_reading_list *out);
	void (*read_lines)(void *context, line_reading_list *out);
	/// The threads that may be waiting for the outside world. Returns false if it is too
	/// soon for another look.
	bool (*read_waiting)(void *context, waiting_thread_list *out);
};

struct experimenter;

/// Call it as the program starts. It sets the first window at once, and borrows the profile.
struct experimenter *experimenter_new(struct profile *profile, struct experiment_options options,
				      struct rig rig);
/// Does what is due, and returns when to call again, by the clock of `read_points`. Waking on
/// time matters: aim for 0.1 ms. Calling early does no harm.
uint64_t experimenter_step(struct experimenter *experimenter);
/// True once more experiments would not change the ranking, and the gains are known to 2 points or
/// withheld. With `end_to_end`, ask after experimenter_finish().
bool experimenter_is_settled(const struct experimenter *experimenter);
/// Stores the rest, and stops slowing. `completed` is true if the program ran to its end and
/// succeeded, without which an end-to-end run does not count.
void experimenter_finish(struct experimenter *experimenter, bool completed);
void experimenter_free(struct experimenter *experimenter);
DEFINE_RELEASE(experimenter, experimenter_free)
