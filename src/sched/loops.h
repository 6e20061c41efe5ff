/// The loops of one function, found from its machine code alone.
#pragma once

#include "symbols/machine_code.h"

/// A register that a loop changes by a constant, once in each iteration and nowhere else.
struct loop_counter {
	/// A DWARF number, or NOT_A_REGISTER if the loop has no counter.
	uint8_t number;
	/// The register that it is compared with, if the loop leaves that alone.
	uint8_t bound;
	bool counts_down;
};

/// An innermost loop; what a loop has outside its inner ones; or a function outside all its loops.
struct code_loop {
	/// False for the last of these.
	bool repeats;
	struct loop_counter counter;
	/// Sets of general registers: those that it or its inner loops may change, and those from
	/// which it forms addresses.
	uint32_t written;
	uint32_t addressing;
};

struct loop_site {
	/// Valid as long as the function's loops are.
	const struct code_loop *loop;
	/// Names the instructions of the loop that run exactly as often as this one.
	uint64_t stretch_vaddr;
	/// Some instruction of the stretch reads or writes memory other than the stack.
	bool stretch_has_access;
	/// A sample lands here while such an access waits for the cache.
	bool shows_access;
	/// A sample lands here if it fell due while the kernel had interrupts off.
	bool follows_system_call;
};

struct function_loops;

enum {
	/// Code beyond this in one function is not looked at.
	LOOPS_MAX_FUNCTION_BYTES = 1 << 20
};

/// Reads the code from `start_vaddr` up to `end_vaddr`, or to the first bytes that are no
/// instruction. The caller frees the result.
struct function_loops *function_loops_new(const struct elf_file *file, uint64_t start_vaddr,
					  uint64_t end_vaddr);
void function_loops_free(struct function_loops *loops);
DEFINE_RELEASE(function_loops, function_loops_free)

/// Returns false if no instruction starts at the address.
bool function_loops_site(struct function_loops *loops, uint64_t elf_vaddr, struct loop_site *out);
