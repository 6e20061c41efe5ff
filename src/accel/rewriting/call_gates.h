/// Counts the calls of a function in both of its codes, where a breakpoint is denied or too slow.
/// Its old entry jumps to one of two *gates* in the image, each of which adds 1 to a counter. One
/// goes on to the new copy. The other runs the instructions that the jump displaced, and goes back.
#pragma once

#include "accel/rewriting/image_frames.h"
#include "accel/rewriting/new_code.h"

enum {
	/// The table has 256 counters, 64 bytes apart.
	GATE_COUNTER_BITS = 8,
	GATE_SPACING_BITS = 6,
	GATE_TABLE_BYTES = 1 << (GATE_COUNTER_BITS + GATE_SPACING_BITS),
};

/// Appends gates to the draft's last section for those of the functions that have moved, and has
/// the new code call them by their old entries. If one of them is unfit, it does nothing at all.
/// The caller releases out->rules.
void call_gates_add(const struct code_pair *pair, const uint64_t *old_elf_vaddrs, size_t count,
		    struct image_draft *draft, struct code_image *image, struct extra_code *out);
/// Has the gates count in the zeroed table at image->calls_elf_vaddr.
void call_gates_connect(const struct image_draft *draft, const struct code_image *image);
/// The calls so far. Returns false if the process has no such table.
bool call_gates_read(pid_t tid, uint64_t table_runtime_addr, uint64_t *out);

/// The image, with entries that lead through its gates: to all of the new code, or to none of it.
/// The result borrows all else, so the caller releases only its `entries`.
struct code_image call_gates_view(const struct code_image *image, bool is_optimised);
