/// Turns the program's code into code that counts itself, and keeps the raw file (wire/count.h).
/// The functions take the engine's lock where they need it.
#pragma once

#include <sys/ucontext.h>

#include "thread.h"
#include "wire/count.h"

/// Creates the raw file. `arguments` ends with NULL.
void translator_init(const char *program, char *const *arguments);

/// Returns a thread that is zeroed, but for `self` and the translator's own state.
struct thread *translator_thread_new(void);
/// The thread itself calls this before it first runs, with its pid, tid, pc and registers set.
void translator_thread_start(struct thread *thread);
/// Stores the counts and frees the thread. Any thread may call it. The memory stays mapped, but
/// goes to the next new thread as soon as the lock is free.
void translator_thread_end(struct thread *thread);

/// Call this each time that the thread comes out of the code cache, before anything else. It
/// finishes the exits from EXIT_TRANSLATOR on, and sets `pc` for them.
void translator_left_cache(struct thread *thread);

enum translation_fault {
	/// Part of the instruction is not executable, from `fault_address`: SIGSEGV.
	TRANSLATION_NOT_EXECUTABLE,
	/// SIGILL.
	TRANSLATION_UNDEFINED_OPCODE,
};

struct translation {
	/// Where to enter the code cache, or NULL if the instruction faults. It may go unused.
	const void *entry;
	enum translation_fault fault;
	uint64_t fault_address;
};

/// Finds or makes the code for the thread's `pc`. Calls engine_refuse() if that cannot be done.
struct translation translator_find(struct thread *thread);

/// For a thread that a signal stopped in the code cache. If it is between two of the program's
/// instructions, or `fault` says that one of them faulted, this turns `registers` into the
/// program's own, counts what has run, and returns true. Otherwise it changes nothing.
bool translator_recover(struct thread *thread, greg_t *registers, bool fault);

/// A SIGBUS there means that the file could not grow, which the second says. They take no lock.
bool translator_is_in_raw_file(struct thread *thread, const void *address);
_Noreturn void translator_refuse_for_room(void);

/// Call once `pc` and the stack pointer are the handler's.
void translator_signal_enter(struct thread *thread);
/// Call once `pc` and the stack pointer are the interrupted code's again.
void translator_signal_return(struct thread *thread);

/// Forgets the translations of some memory that was unmapped, replaced or protected anew.
void translator_invalidate(uint64_t start, uint64_t end);

/// Hold the lock from before the first to after the second. A child's pid and tid must be set.
void translator_before_fork(struct thread *thread);
void translator_after_fork(struct thread *thread, bool is_child);

/// Notes why the image is about to end. After an exec that failed, pass COUNT_ENDING_NONE.
void translator_finish(struct thread *thread, enum count_ending ending);
