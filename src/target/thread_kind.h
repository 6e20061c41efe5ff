/// What the system call that a thread is in means for stopping it.
#pragma once

#include <stdbool.h>

enum thread_kind {
	/// A stop makes its system call fail with EINTR, until we have undone that.
	THREAD_FRAGILE,
	THREAD_RUNNING,
	THREAD_ASLEEP,
	THREAD_KIND_COUNT,
};

/// -1 stands for no call.
enum thread_kind thread_kind_of_call(long system_call);
/// True of reading, writing and flushing. They change neither the mappings nor the descriptors, and
/// start nothing that runs.
bool call_only_moves_data(long system_call);
