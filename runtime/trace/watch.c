#include "watch.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "modules.h"
#include "openmp.h"
#include "ring.h"
#include "roster.h"
#include "stubs.h"

/// How glibc keeps the stack pointer in a jmp_buf (sysdeps/x86_64: jmpbuf-offsets.h, PTR_MANGLE).
enum {
	JMPBUF_STACK_POINTER = 6,
	POINTER_GUARD_ROTATION = 17
};

static uintptr_t longjmp_stack_pointer(const uintptr_t *jump_buffer)
{
	uintptr_t guard;
	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	uintptr_t mangled = jump_buffer[JMPBUF_STACK_POINTER];
	return (mangled >> POINTER_GUARD_ROTATION | mangled << (64 - POINTER_GUARD_ROTATION)) ^
	       guard;
}

static void note_signal_stack(const stack_t *stack)
{
	if (!stack)
		return;
	if (stack->ss_flags & SS_DISABLE)
		ring_note_signal_stack(0, 0);
	else
		ring_note_signal_stack((uintptr_t)stack->ss_sp,
				       (uintptr_t)stack->ss_sp + stack->ss_size);
}

/// After a tail call from a traced function, dlopen() would take this library for its caller, and
/// search the wrong paths. So that call ends here.
static void restore_real_caller(uintptr_t *return_slot)
{
	if (!stub_contains(*return_slot))
		return;
	*return_slot = stub_real_return(*return_slot);
	ring_record(WIRE_RETURN, (uintptr_t)return_slot);
}

/// The child borrows this thread's state, so its calls count as the thread's own.
static void note_vfork(const uintptr_t *return_slot)
{
	// The child cannot claim a ring.
	this_thread.vfork_stack_pointer = 0;
	if (ring_process_is_enrolled() && !ring_is_claimed())
		ring_make_room();
	this_thread.vfork_stack_pointer = (uintptr_t)(return_slot + 1);
}

/// A search along PATH tries exec in every folder. Where the argument is a descriptor, and so no
/// path, the answer is EFAULT.
static bool is_doomed_exec(const char *path)
{
	long result = KERNEL_CALL(SYS_access, path, F_OK);
	return result == -ENOENT || result == -ENOTDIR;
}

static void note_end(bool by_exec)
{
	// For the parent, the end of a child of vfork() is like a jump back to that call.
	if (ring_is_borrowed())
		ring_record(WIRE_LONGJMP, this_thread.vfork_stack_pointer);
	else if (ring_is_claimed())
		ring_record_counters();
	this_thread.vfork_stack_pointer = 0;
	session_note_end(by_exec);
}

void watch_notice(enum wire_watch watch, uintptr_t *return_slot, const void *first_argument)
{
	switch (watch) {
	case WATCH_LONGJMP:
		if (ring_is_claimed())
			ring_record(WIRE_LONGJMP, longjmp_stack_pointer(first_argument));
		break;
	case WATCH_LANDING:
		if (ring_is_claimed())
			ring_record(WIRE_LONGJMP, (uintptr_t)(return_slot + 1));
		break;
	case WATCH_STACK_SWITCH:
		roster.header.switches_stacks = true;
		if (ring_is_claimed())
			ring_record(WIRE_STACK_SWITCH, 0);
		break;
	case WATCH_SIGALTSTACK:
		note_signal_stack(first_argument);
		break;
	case WATCH_VFORK:
		note_vfork(return_slot);
		break;
	case WATCH_EXEC:
		if (!is_doomed_exec(first_argument))
			note_end(true);
		break;
	case WATCH_EXIT:
		note_end(false);
		break;
	case WATCH_CALLER_SENSITIVE:
		restore_real_caller(return_slot);
		break;
	case WATCH_MODULES_CHANGED:
		modules_update();
		break;
	default:
		openmp_divert(watch, hook_frame_of(return_slot));
	}
}
