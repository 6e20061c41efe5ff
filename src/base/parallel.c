#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/vec.h"

enum {
	MAX_WIDTH = 16
};

struct queue {
	size_t count;
	parallel_job *job;
	void *context;
	atomic_size_t next;
};

size_t parallel_width(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return MAX_WIDTH;
	return CPU_COUNT(&allowed) < MAX_WIDTH ? CPU_COUNT(&allowed) : MAX_WIDTH;
}

static void drain(struct queue *queue, bool is_own_thread)
{
	for (size_t index; (index = queue->next++) < queue->count;)
		queue->job(queue->context, index, is_own_thread);
}

static void *help(void *queue)
{
	drain(queue, false);
	return NULL;
}

void parallel_run(size_t count, parallel_job *job, void *context)
{
	struct queue queue = {.count = count, .job = job, .context = context};
	AUTO(vec_release) VEC(pthread_t) threads = {0};
	for (size_t i = 1, width = parallel_width(); i < width && i < count; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, help, &queue) == 0)
			VEC_PUSH(&threads, thread);
	}
	drain(&queue, true);
	VEC_FOREACH(thread, &threads)
		pthread_join(*thread, NULL);
}
