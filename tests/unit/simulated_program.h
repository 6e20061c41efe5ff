/// A simulated program for causal experiments: threads that each have a CPU, and repeat a script.
#pragma once

#include "causal/experimenter.h"

enum {
	SIMULATED_THREADS = 4,
	SIMULATED_STEPS = 24,
	SIMULATED_LINES = 24,
	SIMULATED_SEMAPHORES = 8,
};

enum action {
	/// Ends the script, which then starts again.
	DO_REPEAT,
	/// `which` is the line, from 1. Each ten lines are one function.
	DO_WORK,
	DO_SLEEP,
	/// Sleeps until the next multiple of the duration that it has not slept until before.
	DO_KEEP_PACE,
	/// `which` is the semaphore.
	DO_WAIT,
	DO_POST,
	DO_VISIT,
	DO_BEGIN,
	DO_END,
};

struct script_step {
	enum action action;
	int which;
	double duration_us;
	/// What is taken from the semaphore, or added.
	int amount;
	/// The work goes on until a clock says so, however little of it has been done.
	bool is_by_clock;
};

struct program_model {
	struct script_step scripts[SIMULATED_THREADS][SIMULATED_STEPS];
	int semaphores[SIMULATED_SEMAPHORES];
	/// What the delays take beyond their due, as a share of the slowed time.
	double excess;
	/// The size of the work takes a new value every 70 ms, within this further share of its
	/// mean.
	double unevenness;
	/// Each piece of work is larger or smaller by a random factor, whose logarithm has this
	/// standard deviation.
	double spread;
	/// The chance in each 70 ms that the whole machine stands still for 10.
	double stall_chance;
};

struct simulated_run {
	struct experiment_options options;
	/// The run ends after this time, or so many visits if not 0, or once it has settled.
	double seconds;
	uint64_t visits;
	bool until_settled;
	/// The experiments are confined to this line, or its function, if not 0.
	int fixed_line;
};

struct simulated_outcome {
	double seconds;
	uint64_t visits;
	bool is_settled;
	/// How often hotseat would have woken.
	uint64_t steps;
};

/// Adds a run to the profile. The machine's speed drifts, each step has jitter, and now and then a
/// thread is held up.
struct simulated_outcome simulate_experiments(const struct program_model *model,
					      struct simulated_run run, struct profile *profile);
/// What really cutting a share from the time of some lines gains: in the latency if the program
/// has one, and else in the time between visits.
double simulate_true_gain(const struct program_model *model, int first_line, int last_line,
			  double speedup);
