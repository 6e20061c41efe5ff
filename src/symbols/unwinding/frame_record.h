/// Frame pointers, for code of which nothing else is known, such as that of a JIT compiler.
///
/// Code that keeps no frame pointer leaves its caller's in rbp, and following that would skip a
/// frame. But its own return address then lies nearer on the stack, or in a register. So rbp is
/// believed only if nothing before the record that it points at could be a return address.
#pragma once

#include "symbols/unwinding/frame_state.h"

enum {
	/// The caller's rbp and the return address, which a frame pointer points at.
	FRAME_RECORD_BYTES = 2 * WORD_BYTES,
};

/// True if rbp points at the current frame's own record. Otherwise it notes why the walk ends.
MUST_CHECK bool frame_record_is_own(struct frame_state *state, const struct address_space *space,
				    bool in_call);
