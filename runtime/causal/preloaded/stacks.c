#include "stacks.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "exported.h"
#include "guards.h"
#include "kernel.h"
#include "session.h"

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
	void *(*routine)(void *);
	void *argument;
};

static bool is_started;
/// Its value is the thread's stack.
static pthread_key_t stack_key;
static void *next_pthread_create;

static void use_stack(void *memory)
{
	stack_t stack = {.ss_sp = memory, .ss_size = CAUSAL_SIGNAL_STACK_BYTES};
	KERNEL_CALL(SYS_sigaltstack, &stack, NULL);
}

static void free_stack(void *memory)
{
	if (guards_is_confined())
		return;
	stack_t current = {0};
	stack_t none = {.ss_flags = SS_DISABLE};
	KERNEL_CALL(SYS_sigaltstack, NULL, &current);
	if (current.ss_sp != memory || KERNEL_CALL(SYS_sigaltstack, &none, NULL) == 0)
		KERNEL_CALL(SYS_munmap, memory, CAUSAL_SIGNAL_STACK_BYTES);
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
	if (!session || pthread_key_create(&stack_key, free_stack) != 0)
		return;
	is_started = true;
	void *memory = kernel_map(0, CAUSAL_SIGNAL_STACK_BYTES);
	if (memory)
		adopt_stack(memory);
}

static void *run_thread(void *memory)
{
	struct thread_start start = *(struct thread_start *)memory;
	adopt_stack(memory);
	return start.routine(start.argument);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*routine)(void *), void *argument)
{
	__typeof__(pthread_create) *create =
		next_definition(&next_pthread_create, "pthread_create");
	struct thread_start *start = is_started && !guards_is_confined()
					     ? kernel_map(0, CAUSAL_SIGNAL_STACK_BYTES)
					     : NULL;
	if (start) {
		*start = (struct thread_start){routine, argument};
		if (create(thread, attributes, run_thread, start) == 0)
			return 0;
		KERNEL_CALL(SYS_munmap, start, CAUSAL_SIGNAL_STACK_BYTES);
	}
	return create(thread, attributes, routine, argument);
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
