#include "stacks.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <threads.h>

#include "exported.h"
#include "guards.h"
#include "kernel.h"
#include "session.h"
#include "signal_stack.h"
#include "thread_life.h"

enum {
	/// More than the handler takes, and than the kernel's frame without AMX.
	HANDLER_BYTES = 1024,
	USUAL_FRAME_BYTES = 4096,
	/// AT_MINSIGSTKSZ includes AMX's registers, which are saved only for a process that has
	/// asked for them.
	TILE_BYTES = 8192,
	TILE_FEATURE = 18,
	/// ARCH_GET_XCOMP_PERM, which older headers lack.
	GET_PERMITTED_FEATURES = 0x1022,
};

/// Lies at the bottom of the new thread's stack for signals.
struct thread_start {
	union {
		void *(*routine)(void *);
		thrd_start_t c11_routine;
	};
	void *argument;
};

static bool is_started;
/// Its value is the thread's stack.
static pthread_key_t stack_key;
static void *next_pthread_create;
static void *next_sigaction;

static void use_stack(void *memory)
{
	stack_t stack = {.ss_sp = memory, .ss_size = CAUSAL_SIGNAL_STACK_BYTES};
	KERNEL_CALL(SYS_sigaltstack, &stack, NULL);
}

static void free_stack(void *memory)
{
	if (guards_is_confined())
		return;
	thread_life_end();
	stack_t current = {0};
	stack_t none = {.ss_flags = SS_DISABLE};
	KERNEL_CALL(SYS_sigaltstack, NULL, &current);
	if (current.ss_sp != memory || KERNEL_CALL(SYS_sigaltstack, &none, NULL) == 0)
		signal_stack_unmap(memory);
}

static void adopt_stack(void *memory)
{
	pthread_setspecific(stack_key, memory);
	use_stack(memory);
}

void stacks_start(void)
{
	// An allocator may start a thread while it holds a lock, and dlsym() may allocate.
	next_definition(&next_pthread_create, "pthread_create");
	next_definition(&next_sigaction, "sigaction");
	if (!session || pthread_key_create(&stack_key, free_stack) != 0)
		return;
	is_started = true;
	void *memory = signal_stack_map();
	if (memory)
		adopt_stack(memory);
}

static void *run_thread(void *memory)
{
	struct thread_start start = *(struct thread_start *)memory;
	adopt_stack(memory);
	thread_life_begin();
	return start.routine(start.argument);
}

static int run_c11_thread(void *memory)
{
	struct thread_start start = *(struct thread_start *)memory;
	adopt_stack(memory);
	thread_life_begin();
	return start.c11_routine(start.argument);
}

static struct thread_start *map_thread_stack(void)
{
	return is_started && !guards_is_confined() ? signal_stack_map() : NULL;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*routine)(void *), void *argument)
{
	__typeof__(pthread_create) *create =
		next_definition(&next_pthread_create, "pthread_create");
	struct thread_start *start = map_thread_stack();
	if (start) {
		*start = (struct thread_start){.routine = routine, .argument = argument};
		if (create(thread, attributes, run_thread, start) == 0)
			return 0;
		signal_stack_unmap(start);
	}
	return create(thread, attributes, routine, argument);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	static void *next;
	__typeof__(thrd_create) *create = next_definition(&next, "thrd_create");
	struct thread_start *start = map_thread_stack();
	if (start) {
		*start = (struct thread_start){.c11_routine = routine, .argument = argument};
		if (create(thread, run_c11_thread, start) == thrd_success)
			return thrd_success;
		signal_stack_unmap(start);
	}
	return create(thread, routine, argument);
}

/// The program's own stack for signals has room for one signal, so ticks wait while it is in use.
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *out_old)
{
	const unsigned long tick_bit = 1UL << (CAUSAL_SIGNAL - 1);
	__typeof__(sigaction) *change = next_definition(&next_sigaction, "sigaction");
	struct sigaction guarded;
	if (is_started && action && (action->sa_flags & SA_ONSTACK)) {
		guarded = *action;
		guarded.sa_mask.__val[0] |= tick_bit;
		action = &guarded;
	}
	int result = change(number, action, out_old);
	if (is_started && result == 0 && out_old && (out_old->sa_flags & SA_ONSTACK))
		out_old->sa_mask.__val[0] &= ~tick_bit;
	return result;
}

static bool may_use_tiles(void)
{
	uint64_t features = 0;
	KERNEL_CALL(SYS_arch_prctl, GET_PERMITTED_FEATURES, &features);
	return features >> TILE_FEATURE & 1;
}

static bool holds_a_tick(const stack_t *stack)
{
	int saved_errno = errno;
	size_t frame_bytes = getauxval(AT_MINSIGSTKSZ);
	errno = saved_errno;
	if (frame_bytes == 0)
		frame_bytes = USUAL_FRAME_BYTES;
	if (stack->ss_size >= frame_bytes + HANDLER_BYTES)
		return true;
	return frame_bytes > TILE_BYTES && !guards_is_confined() && !may_use_tiles() &&
	       stack->ss_size >= frame_bytes - TILE_BYTES + HANDLER_BYTES;
}

/// The program does not see our stack, which it might take for its own and free.
EXPORTED int sigaltstack(const stack_t *stack, stack_t *out_old)
{
	bool disables = stack && (stack->ss_flags & SS_DISABLE);
	if (stack && !disables && !holds_a_tick(stack))
		guards_withdraw(CAUSAL_SMALL_SIGNAL_STACK);
	long result = KERNEL_CALL(SYS_sigaltstack, stack, out_old);
	if (result < 0) {
		errno = (int)-result;
		return -1;
	}

	void *ours = is_started ? pthread_getspecific(stack_key) : NULL;
	if (ours && out_old && out_old->ss_sp == ours)
		*out_old = (stack_t){.ss_flags = SS_DISABLE};
	if (ours && disables && !guards_is_confined())
		use_stack(ours);
	return 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
