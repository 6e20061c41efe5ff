/// Decides how hard a traced program is sampled, and estimates what that costs it. It is arithmetic
/// alone.
///
/// Sampling starts at full speed, to find hot functions soon and to give a short run enough
/// samples, and then slows down. While it is on, each context switch is dearer too, so a program
/// that switches very often is sampled in bursts.
#pragma once

#include "target/perf_group.h"

struct pace_schedule {
	enum perf_gear gear;
	/// Sampling is on for one part in this many of the time.
	uint32_t stride;
	bool has_slowed;
	uint64_t since_ns;
	/// By how much the rests are behind the bursts. Keeping count makes up for late wake-ups.
	double owed_rest_ns;
	/// During bursts, the age of the run at which the next review is due.
	uint64_t review_ns;
};

struct pace {
	/// Of the program's CPU time.
	double budget;
	bool uses_ptrace;

	uint64_t samples;
	/// What they stand for.
	double sampled_ns;
	/// Of that, in bursts.
	double burst_sampled_ns;
	/// Context switches a nanosecond of CPU time, of late.
	double switch_rate;
	/// The estimated time that the kernel has taken from the program.
	double cost_ns;

	struct pace_schedule schedule;
};

uint32_t pace_full_frequency_hz(double budget);
/// 0 if the budget affords the full one throughout.
uint32_t pace_low_frequency_hz(double budget);

struct pace pace_start(double budget, bool uses_ptrace);
/// Returns the CPU time that samples of `period_ns` in all stand for.
uint64_t pace_count_samples(struct pace *pace, uint64_t count, uint64_t period_ns);
/// Takes note of a thread that was picked by a sample.
void pace_note_switches(struct pace *pace, uint64_t switches, uint64_t cpu_ns);
/// The schedule from now on. `age_ns` is the run's time, and `threads` counts all that it has had.
struct pace_schedule pace_review(const struct pace *pace, uint64_t age_ns, uint64_t threads);
