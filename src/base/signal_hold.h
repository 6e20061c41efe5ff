/// Keeps signals waiting, for a step that must not be cut short or a thread that must take none.
#pragma once

#include <pthread.h>
#include <signal.h>

/// The mask from before.
struct signal_hold {
	sigset_t original;
};

/// Blocks all signals in the calling thread. Guard the result with signal_hold_release().
static inline struct signal_hold signal_hold_start(void)
{
	struct signal_hold hold;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &hold.original);
	return hold;
}

static inline void signal_hold_release(struct signal_hold *hold)
{
	pthread_sigmask(SIG_SETMASK, &hold->original, NULL);
}

/// pthread_create(), for a thread that takes none of the process's signals.
static inline int signal_hold_create_thread(void *(*body)(void *), void *argument, pthread_t *out)
{
	struct signal_hold hold = signal_hold_start();
	int failure = pthread_create(out, NULL, body, argument);
	signal_hold_release(&hold);
	return failure;
}
