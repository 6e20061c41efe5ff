/// The threads of views, summed by process. One that executes another program counts as two.
#pragma once

#include "analysis/views.h"

struct process_sums {
	/// Its first thread.
	struct thread_id thread;
	size_t thread_count;
	/// By metric.
	uint64_t *values;
};

typedef VEC(struct process_sums) process_list;

/// In the order of their first threads.
process_list views_processes(const struct views *views);
void process_list_release(process_list *processes);
