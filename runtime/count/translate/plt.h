/// The linker's stubs, through which one module calls another's functions, and often its own.
#pragma once

#include "translate/decode.h"

struct plt_stub {
	/// Of the word that the stub jumps through.
	uint64_t pointer_address;
	/// The jump, and any `endbr64` before it.
	unsigned instruction_count;
};

/// Returns false unless a stub starts at `address`.
bool plt_stub_at(const struct origin *origin, uint64_t address, struct plt_stub *out);

/// Returns the function that the stub leads to, or 0 while the loader has not bound it.
uint64_t plt_stub_target(const struct origin *origin, const struct plt_stub *stub);
