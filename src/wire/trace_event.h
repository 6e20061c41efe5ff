/// What the hooks in a traced program write to their thread's ring. The hooks keep no call stack:
/// each event carries a stack address, from which the collector works out the nesting.
#pragma once

#include <stdint.h>

enum {
	WIRE_CODE_BITS = 20,
	/// Operands are stored in units of this many bytes or ticks.
	WIRE_OPERAND_UNIT = 8,
};

/// Unless noted, the operand is the place on the stack of the call's return address.
enum wire_code {
	WIRE_RETURN,
	/// An exception or a cancellation left the innermost call. No operand.
	WIRE_UNWIND,
	/// The operand is the stack pointer after the jump.
	WIRE_LONGJMP,
	/// swapcontext() or setcontext(). No operand.
	WIRE_STACK_SWITCH,
	/// The bounds of the thread's alternate signal stack.
	WIRE_SIGNAL_STACK_START,
	WIRE_SIGNAL_STACK_END,
	/// The operand is the number of ticks just spent on hotseat's own work.
	WIRE_OWN_TIME,
	/// Events were dropped before this one. No operand.
	WIRE_GAP,
	/// The operand is a region's id, in units.
	WIRE_REGION_OPEN,
	WIRE_REGION_CLOSE,
	/// One number of the payload that follows. It takes the place of the ticks, and the operand
	/// means nothing.
	WIRE_VALUE,
	/// The operand is the payload's kind, in units.
	WIRE_PAYLOAD,
	/// From here on, two codes for each site: a call, and a tail call from a traced function.
	WIRE_FIRST_SITE = 32,
};

/// A site is a patched entry point of a traced function.
enum {
	WIRE_MAX_SITES = ((1 << WIRE_CODE_BITS) - WIRE_FIRST_SITE) / 2
};

/// Functions of the C library and of OpenMP that are patched so that the runtime sees them coming.
/// A thunk passes the entry hook either one of these or wire_site_code().
enum wire_watch {
	WATCH_LONGJMP,
	/// Called where pthread_exit() or cancellation has jumped to, by a longjmp() of their own.
	WATCH_LANDING,
	WATCH_STACK_SWITCH,
	WATCH_SIGALTSTACK,
	WATCH_VFORK,
	WATCH_EXEC,
	WATCH_EXIT,
	/// dlopen() and its kin, which act on behalf of the module that they will return to.
	WATCH_CALLER_SENSITIVE,
	/// The dynamic loader's notice to debuggers that the list of modules has changed.
	WATCH_MODULES_CHANGED,

	// The rest are OpenMP's. GOMP is GCC's interface, which libomp offers beside its own, KMP.
	WATCH_GOMP_PARALLEL,
	WATCH_GOMP_REDUCTIONS,
	WATCH_KMP_FORK,
	WATCH_OMP_BARRIER,
	WATCH_GOMP_TASK,
	WATCH_KMP_TASK,
};

struct wire_event {
	_Alignas(16) uint64_t ticks;
	/// The operand, above the code.
	uint64_t what;
};

static inline uint32_t wire_site_code(uint32_t site)
{
	return WIRE_FIRST_SITE + 2 * site;
}

static inline uint32_t wire_code_site(uint32_t code)
{
	return (code - WIRE_FIRST_SITE) / 2;
}

/// Added to a site's code for a tail call.
enum {
	WIRE_TAIL_CALL = 1
};

static inline uint64_t wire_pack(uint32_t code, uint64_t operand)
{
	return operand / WIRE_OPERAND_UNIT << WIRE_CODE_BITS | code;
}

/// For an operand that is given in units.
static inline uint64_t wire_pack_number(uint32_t code, uint32_t number)
{
	return (uint64_t)number << WIRE_CODE_BITS | code;
}

static inline uint32_t wire_code_of(uint64_t what)
{
	return what & ((1 << WIRE_CODE_BITS) - 1);
}

static inline uint64_t wire_operand_of(uint64_t what)
{
	return (what >> WIRE_CODE_BITS) * WIRE_OPERAND_UNIT;
}
