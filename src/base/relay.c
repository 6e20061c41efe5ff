#include "base/relay.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

enum {
	/// Large enough that the threads seldom wake each other.
	BLOCK_BYTES = 256 * 1024,
	BLOCK_COUNT = 8,
};

struct relay {
	relay_consumer *consume;
	void *context;
	struct buffer blocks[BLOCK_COUNT];
	bool has_tried_thread;
	bool has_thread;
	pthread_t thread;

	/// Guards what follows. Only the caller changes `filled`, so it may read that without.
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t filled;
	size_t taken;
	bool is_finished;
};

struct relay *relay_new(relay_consumer *consume, void *context)
{
	struct relay *relay = memory_new(1, sizeof(*relay));
	relay->consume = consume;
	relay->context = context;
	pthread_mutex_init(&relay->lock, NULL);
	pthread_cond_init(&relay->changed, NULL);
	return relay;
}

static void *take_blocks(void *argument)
{
	struct relay *relay = argument;
	pthread_mutex_lock(&relay->lock);
	while (relay->taken < relay->filled || !relay->is_finished) {
		if (relay->taken == relay->filled) {
			pthread_cond_wait(&relay->changed, &relay->lock);
			continue;
		}
		struct buffer block = relay->blocks[relay->taken % BLOCK_COUNT];
		pthread_mutex_unlock(&relay->lock);
		relay->consume(relay->context, block.bytes, block.size);
		pthread_mutex_lock(&relay->lock);
		relay->taken++;
		pthread_cond_signal(&relay->changed);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

static void try_thread(struct relay *relay)
{
	cpu_set_t cpus;
	bool is_alone = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) == 1;
	relay->has_tried_thread = true;
	relay->has_thread =
		!is_alone && pthread_create(&relay->thread, NULL, take_blocks, relay) == 0;
}

static struct buffer *current_block(struct relay *relay)
{
	return &relay->blocks[relay->filled % BLOCK_COUNT];
}

static void hand_over(struct relay *relay)
{
	if (relay->has_thread) {
		pthread_mutex_lock(&relay->lock);
		relay->filled++;
		pthread_cond_signal(&relay->changed);
		while (relay->filled - relay->taken == BLOCK_COUNT)
			pthread_cond_wait(&relay->changed, &relay->lock);
		pthread_mutex_unlock(&relay->lock);
	} else {
		relay->consume(relay->context, current_block(relay)->bytes,
			       current_block(relay)->size);
	}
	current_block(relay)->size = 0;
}

struct buffer *relay_next(struct relay *relay)
{
	if (!LIKELY(current_block(relay)->size < BLOCK_BYTES)) {
		if (!relay->has_tried_thread)
			try_thread(relay);
		hand_over(relay);
	}
	return current_block(relay);
}

void relay_finish(struct relay *relay)
{
	if (current_block(relay)->size > 0)
		hand_over(relay);
	if (relay->has_thread) {
		pthread_mutex_lock(&relay->lock);
		relay->is_finished = true;
		pthread_cond_signal(&relay->changed);
		pthread_mutex_unlock(&relay->lock);
		pthread_join(relay->thread, NULL);
	}
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		buffer_release(&relay->blocks[i]);
	pthread_mutex_destroy(&relay->lock);
	pthread_cond_destroy(&relay->changed);
	free(relay);
}
