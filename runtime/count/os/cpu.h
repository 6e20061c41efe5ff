/// The state of the real processor that the engine and the program take turns at.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/// XSAVE's standard format, up to the last AVX-512 register.
	VECTOR_STATE_BYTES = 2688,
	SYSCALL_INSTRUCTION_BYTES = 2,
	FLAG_TRAP = 1 << 8,
	FLAG_DIRECTION = 1 << 10,
	FLAG_ALIGNMENT_CHECK = 1 << 18,
	/// The flags with which a program starts.
	FLAGS_INITIAL = 0x202,
	/// Those that a signal handler can change in the context that it returns to.
	FLAGS_RESTORED = 0x40cd5,
};

/// x87, SSE, AVX and AVX-512, as far as the processor has them. The engine's own code touches no
/// other component, so those stay in the processor.
extern uint32_t cpu_vector_components;
extern uint32_t cpu_vector_bytes;
/// Linux allows WRFSBASE from 5.9. Without it, each switch costs a system call.
extern bool cpu_has_fsgsbase;
extern uint64_t cpu_engine_fs_base;

/// Returns false if the processor lacks XSAVE.
bool cpu_init(void);

uint64_t cpu_fs_base(void);
void cpu_set_fs_base(uint64_t base);

/// The real value of the extended control register XCR0.
uint64_t cpu_enabled_components(void);

/// Gives the registers the values that they have in a new process or a signal handler.
void vector_state_reset(void *state);
/// Clears the reserved bits that the program may have set, on which XRSTOR would fault.
/// Without `extended`, only the part that FXSAVE writes is meant.
void vector_state_sanitise(void *state, bool extended);
