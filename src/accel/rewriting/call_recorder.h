/// The code that counts the targets of indirect calls in an instrumented image, and its table.
#pragma once

/// Where a call site leaves its %rdi, from its own stack pointer.
#define CALL_SITE_RDI_OFFSET (-24)
/// Where the code has the site's 32-bit number, from the return address: just before the call.
#define CALL_SITE_NUMBER_OFFSET (-9)
#define CALL_RECORDER_PROBES 16

#ifndef __ASSEMBLER__

#include <stdint.h>

extern const uint8_t call_recorder[];
extern const uint8_t call_recorder_end[];

/// The last bytes of the code.
struct call_recorder_settings {
	/// From the start of the code.
	uint64_t table_distance;
	/// One less than a power of two. The table has CALL_RECORDER_PROBES more slots than that
	/// power.
	uint64_t mask;
};

/// The first slot has no key, and counts the calls for which there was no room.
struct call_slot {
	/// From the start of the code. 0 for a target that is too far away.
	int32_t target_distance;
	/// 0 in a free slot.
	uint32_t site_plus_one;
	uint64_t count;
};

#endif
