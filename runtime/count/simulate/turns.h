/// What threads lose by taking turns on a CPU. Each access goes through the thread's own caches,
/// which nobody disturbs, and through those of the CPU that it runs on, which all processes share.
/// It costs the difference between the two outcomes.
///
/// Threads use the shared models without a lock. One that is preempted or moved in the middle of
/// an access can misplace a line, which is far below what the models get wrong anyway.
#pragma once

#include "simulate/cache_model.h"
#include "thread.h"

struct simulator;

enum {
	STRIDE_COUNT = 64
};

/// Of the lines that one instruction misses.
struct stride {
	uint64_t last_line;
	int64_t step;
};

/// A thread's part. Start with a zeroed one.
struct turn_taker {
	struct simulated_cpu *cpu;
	/// The caches of `cpu`.
	struct cache caches[CACHE_COUNT];
	uint32_t tid;
	uint32_t pid;
	/// How many lines have missed the second level: its own, and those of all CPUs.
	uint32_t fetched_alone;
	uint32_t fetched_together;
	uint32_t fetched_before_turn;
	/// Its part of `fetched_together` that other CPUs have yet to hear of.
	uint32_t untold_fetches;
	/// The last outer level that it fetched from, less REFILL_OUTER.
	uint32_t usual_step;
	/// The thread's count of instructions at its last miss, and 16 times the mean gap.
	uint64_t last_miss_time;
	uint64_t gap_sum;
	struct stride strides[STRIDE_COUNT];
};

void turns_init(void);
/// Call it before each replay. It notices if another thread has had the CPU since the last.
void turns_resume(struct simulator *simulator, const struct thread *thread);
/// Adds picoseconds to the two slots from `slot`, as struct simulation_settings tells.
void turns_access(struct simulator *simulator, enum cache_name cache, uint64_t address,
		  uint64_t size_bytes, uint32_t slot);
