/// Lets the sampler unwind through the runtime's return stubs.
#pragma once

#include "sample/sample.h"
#include "wire/live_patching.h"

/// Set `live`, and zero the rest. Only the sampler's thread uses it.
struct stub_returns {
	const struct live_patching *live;
	/// What was read from processes, by thread and stub.
	struct index_map by_thread_and_stub;
	VEC(uint64_t) addresses;
};

struct return_finder stub_returns_finder(struct stub_returns *returns);
void stub_returns_release(struct stub_returns *returns);
