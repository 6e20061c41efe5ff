/// The counters that a traced thread reads at the start and the end of each call. A
/// PAYLOAD_COUNTERS has their running totals, in the order of the plan.
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_COUNTERS = 8,
	/// A counter's failure if the kernel took it off the processor for a time. Any other is an
	/// errno.
	COUNTER_DISPLACED = 1 << 16,
};

/// All but the first need neither a descriptor nor any privilege.
enum counter_source {
	SOURCE_PERF,
	SOURCE_PAGE_FAULTS,
	SOURCE_CONTEXT_SWITCHES,
	SOURCE_CPU_TIME,
};

struct wire_counter {
	uint32_t source;
	/// Set by a thread in which the counter did not work.
	_Atomic uint32_t failure;
	/// For SOURCE_PERF.
	struct perf_event_attr attribute;
};

struct counter_plan {
	uint32_t count;
	/// Times that a counter was opened again, because the program had closed its descriptor.
	_Atomic uint64_t reopenings;
	struct wire_counter counters[MAX_COUNTERS];
};

/// What read() gives for a counter of the plan.
struct perf_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

#define PERF_READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/// Reads the calling thread's own counter through its mapped page, by the protocol that
/// linux/perf_event.h describes. Returns false if the counter has missed any time.
static inline bool counter_page_read(const volatile struct perf_event_mmap_page *page,
				     uint64_t (*read_pmc)(uint32_t index), uint64_t *out)
{
	uint32_t sequence;
	bool is_whole;
	do {
		sequence = page->lock;
		atomic_signal_fence(memory_order_seq_cst);
		uint32_t index = page->index;
		is_whole =
			page->cap_user_rdpmc && index && page->time_enabled == page->time_running;
		if (is_whole) {
			// The register is narrower than 64 bits, and signed.
			unsigned unused_bits = 64 - page->pmc_width;
			*out = page->offset +
			       ((int64_t)(read_pmc(index - 1) << unused_bits) >> unused_bits);
		}
		atomic_signal_fence(memory_order_seq_cst);
	} while (page->lock != sequence);
	return is_whole;
}
