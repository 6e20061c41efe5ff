/// Slows a program and all that it starts, line by line, and counts its progress.
///
/// Every thread has a *tick* for each ENGINE_TICK_NS of its CPU time. A tick belongs to the
/// innermost line in scope on the thread's stack, and the thread then spins for as many whole ticks
/// as that line's factor asks. The engine has a thread of its own to follow the program. Call these
/// functions from any one other thread.
#pragma once

#include "base/string_list.h"
#include "causal/candidates.h"
#include "sample/sample.h"
#include "target/supervisor.h"
#include "wire/causal.h"

#define ENGINE_TICK_NS CAUSAL_TICK_NS

struct engine;

/// If the machine allows no experiments, this says why. Call it after supervisor_new(). In
/// rank 0 of a parallel job, it waits for the other ranks and follows them too.
MUST_CHECK struct error *engine_new(struct engine **out);
/// Whatever still runs goes on at full speed.
void engine_free(struct engine *engine);
DEFINE_RELEASE(engine, engine_free)

/// Has the supervisor start the program, and follows it. The engine fills in `settings` and
/// `before_exec`.
MUST_CHECK struct error *engine_start(struct engine *engine, struct supervisor *supervisor,
				      struct process_options options);
/// Ends all slowing, and takes the last news. What follows may still be called.
void engine_finish(struct engine *engine);

/// A file's code has been mapped into a process, or has come to it by fork.
struct engine_mapping {
	pid_t pid;
	uint64_t load_bias;
	/// The same for all mappings of one file.
	uint32_t module_id;
	/// Stays until the engine is freed. Its `file` is not NULL, and is the engine's to use:
	/// take elf_file_share() of it.
	const struct sampled_module *module;
	/// It is its process's executable.
	bool is_program;
	/// No mapping of the module came before. Answer with engine_set_lines().
	bool is_first;
	/// The process has it from its parent.
	bool is_inherited;
};

/// Takes the oldest mapping that has not been taken. The program does not wait for this.
bool engine_next_mapping(struct engine *engine, struct engine_mapping *out);
/// Readable while there may be one.
int engine_mapping_fd(const struct engine *engine);
/// Gives a module's lines in scope, if any. Until then, the ticks that reach it are unresolved.
/// Fails beyond CAUSAL_MAX_LINES or CAUSAL_MAX_RANGES, and the module then has no lines.
MUST_CHECK struct error *engine_set_lines(struct engine *engine, uint32_t module_id,
					  const line_range_list *ranges);
/// Appends the processes that are alive.
void engine_list_processes(struct engine *engine, pid_list *out);

/// A factor of 1 is full speed, and one of 2 takes twice the CPU time. Whole factors slow every
/// tick alike. Others are right on average, and add up to half a tick of jitter.
struct engine_window {
	const uint32_t *marked_lines;
	size_t marked_count;
	/// Both from 1 to CAUSAL_MAX_FACTOR.
	double marked_factor;
	/// For all other time on a CPU, in the kernel and outside the scope too.
	double other_factor;
};

/// Holds for all threads from their next tick on, until the next call. At first nothing is slowed.
void engine_set_window(struct engine *engine, const struct engine_window *window);

/// All counts are since the start.
struct engine_point {
	/// The user's text. Stays until the engine is freed.
	const char *name;
	/// Of a throughput point. A name may be both that and a latency point.
	uint64_t visits;
	uint64_t arrivals;
	uint64_t departures;
	/// The integral over time of arrivals less departures. By Little's law, its growth divided
	/// by that of `departures` is the mean latency. It is exact, but with coz.h, whose counters
	/// are sampled every millisecond.
	int64_t in_flight_ns;
};

struct engine_reading {
	/// By clock_now_ns().
	uint64_t time_ns;
	/// A point keeps its index.
	VEC(struct engine_point) points;
	/// Visits to names beyond the first CAUSAL_MAX_POINTS.
	uint64_t lost_visits;

	/// The program's own work, without delays, by where it was.
	uint64_t ticks[CAUSAL_PLACE_COUNT];
	/// Those of them that were in marked lines.
	uint64_t marked_ticks;
	/// Spent in delays.
	uint64_t delay_ticks;
	/// All that have been given ticks.
	uint64_t thread_count;
};

/// Replaces *out, which is zeroed or an earlier reading. It takes microseconds.
void engine_read(struct engine *engine, struct engine_reading *out);
void engine_reading_release(struct engine_reading *reading);

struct line_ticks {
	/// The copy that had the first tick.
	struct line_copy first;
	uint64_t ticks;
	/// Those in the kernel that it is suspected of. They are slowed as if they were not its
	/// own.
	uint64_t kernel_ticks;
};

typedef VEC(struct line_ticks) line_ticks_list;

/// Replaces *out with the lines that have had a tick. A line keeps its index.
void engine_read_lines(const struct engine *engine, line_ticks_list *out);

/// What the engine could not slow. An experiment is only as good as these are small.
struct engine_gaps {
	/// CPU time of all processes, delays included, and the part of it that no tick stands for.
	uint64_t cpu_ns;
	uint64_t unslowed_ns;
	/// Some process was not slowed at all, and its progress may have gone uncounted.
	bool has_left_out;
	/// Sentences with a cause and a next step, each given once.
	string_list warnings;
};

/// Replaces *out, which is zeroed or an earlier result.
void engine_read_gaps(struct engine *engine, struct engine_gaps *out);
void engine_gaps_release(struct engine_gaps *gaps);
