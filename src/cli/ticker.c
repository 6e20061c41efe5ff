#include "cli/ticker.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/signal_hold.h"
#include "cli/progress.h"
#include "cli/terminal.h"

struct ticker {
	const char *activity;
	pthread_t thread;
	sem_t stop;
};

static void *tick(void *context)
{
	struct ticker *ticker = context;
	AUTO(progress_end) struct progress progress = progress_begin();
	uint64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
	for (unsigned elapsed_s = 1;; elapsed_s++) {
		struct timespec deadline = clock_timespec(start_ns + elapsed_s * NS_PER_S);
		if (sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &deadline) == 0)
			return NULL;
		progress_update(&progress, "%s (%u s)", ticker->activity, elapsed_s);
	}
}

struct ticker *ticker_start(const char *activity)
{
	if (!terminal_is_capable(stderr))
		return NULL;
	AUTO(memory_release) struct ticker *ticker = memory_new(1, sizeof(*ticker));
	ticker->activity = activity;
	sem_init(&ticker->stop, 0, 0);

	// Signals are for the thread that does the work.
	bool has_started = signal_hold_create_thread(tick, ticker, &ticker->thread) == 0;
	return has_started ? TAKE(ticker) : NULL;
}

void ticker_stop(struct ticker *ticker)
{
	if (!ticker)
		return;
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	free(ticker);
}
