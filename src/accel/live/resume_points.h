/// The addresses at which the threads of a paused process will go on: at once, or when a signal
/// handler returns. A jump must not be written over one.
#pragma once

#include "sample/modules.h"
#include "target/memory_map.h"
#include "target/process_pause.h"

/// A zeroed one is ready. It serves any number of processes, one after the other.
struct resume_points {
	struct module_set modules;
	struct address_space space;
	struct memory_map map;
	struct buffer stack_copy;
	code_location_list frames;
	/// The mappings that will get jumps. A process may have thousands of others.
	VEC(struct code_mapping) watched;
	/// In rising order. There may be more than the true ones.
	VEC(struct resume_point { uint64_t runtime_addr; }) found;
};

/// Does what it can before the pause, and watches nothing yet.
void resume_points_prepare(struct resume_points *points, pid_t pid, pid_t tid);
/// Says where a jump is to be written. Points in other mappings may be left out.
void resume_points_watch(struct resume_points *points, uint64_t runtime_addr);
void resume_points_find(struct resume_points *points, const struct process_pause *pause);
/// Whether one lies in a range, other than at its start.
bool resume_points_within(const struct resume_points *points, uint64_t runtime_addr, size_t size);
