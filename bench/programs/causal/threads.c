/// The shapes of the causal benchmark that need only the C library. See work.h.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

enum {
	CROWD_THREADS = 6,
	QUEUE_DEPTH = 32,
	BATCH_ITEMS = 60,
};

static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Two threads work side by side, and meet after each item. The shapes differ in how they meet.

static sem_t semaphores[2];
static atomic_int tokens[2];
static int pipes[2][2];

static void meet_at_barrier(int side)
{
	(void)side;
	pthread_barrier_wait(&barrier);
}

static void meet_by_semaphore(int side)
{
	sem_post(&semaphores[!side]);
	sem_wait(&semaphores[side]);
}

static void meet_by_futex(int side)
{
	tokens[!side]++;
	syscall(SYS_futex, &tokens[!side], FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	while (tokens[side] == 0)
		syscall(SYS_futex, &tokens[side], FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
	tokens[side]--;
}

static void meet_by_pipe(int side)
{
	char token = 0;
	if (write(pipes[!side][1], &token, 1) != 1 || read(pipes[side][0], &token, 1) != 1)
		exit(0);
}

static void (*meet)(int side) = meet_at_barrier;

static void lead(void)
{
	WORK("leading", 1200)
	WORK("rest", 800)
	meet(0);
	visit();
}

static void trail(void)
{
	WORK("trailing", 1550)
	meet(1);
}

// Two threads that keep a lock held all the time.

static void lock_in_turn(void)
{
	WORK("unlocked", 700)
	pthread_mutex_lock(&mutex);
	WORK("locked", 1100)
	visit();
	pthread_mutex_unlock(&mutex);
}

// Two stages with a queue between them.

static pthread_cond_t queue_changed = PTHREAD_COND_INITIALIZER;
static int queued;

static void change_queue(int change)
{
	pthread_mutex_lock(&mutex);
	while (queued + change < 0 || queued + change > QUEUE_DEPTH)
		pthread_cond_wait(&queue_changed, &mutex);
	queued += change;
	pthread_mutex_unlock(&mutex);
	pthread_cond_signal(&queue_changed);
}

static void produce(void)
{
	WORK("producing", 360)
	change_queue(1);
}

static void consume(void)
{
	change_queue(-1);
	WORK("consuming", 500)
	visit();
}

static void work_then_sleep(void)
{
	WORK("awake", 1200)
	rest(1000);
	visit();
}

static void sleep_longer(void)
{
	rest(2600);
	meet(1);
}

static void sleep_nearly_as_long(void)
{
	rest(1750);
	meet(1);
}

// More threads than the benchmark's two CPUs, between serial stretches.

static void join_crowd(void)
{
	pthread_barrier_wait(&barrier);
	WORK("crowded", 900)
	pthread_barrier_wait(&barrier);
}

static void lead_crowd(void)
{
	WORK("alone", 1500)
	join_crowd();
	visit();
}

// A client prepares a request, which a server answers. Preparing is no part of the latency.

static void request(void)
{
	WORK("preparing", 1500)
	double begin_ns = now_ns();
	BEGIN();
	sem_post(&semaphores[1]);
	sem_wait(&semaphores[0]);
	WORK("parsing", 500)
	END();
	if (!tally(begin_ns))
		exit(0);
}

static void serve(void)
{
	sem_wait(&semaphores[1]);
	WORK("serving", 1000)
	sem_post(&semaphores[0]);
}

// A rival takes turns with the thread that makes the progress. The sooner it is back, the worse.

static atomic_int next_ticket;
static atomic_int now_serving;

static void wait_for_turn(void)
{
	int ticket = next_ticket++;
	for (int seen; (seen = now_serving) != ticket;)
		syscall(SYS_futex, &now_serving, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

static void end_turn(void)
{
	now_serving++;
	syscall(SYS_futex, &now_serving, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void use_turn(void)
{
	wait_for_turn();
	WORK("useful", 200)
	end_turn();
	visit();
}

static void compete(void)
{
	WORK("away", 3000)
	wait_for_turn();
	WORK("holding", 1000)
	end_turn();
}

// Two threads that are started for each item, as in Coz's example.

static void *live_longer(void *unused)
{
	WORK("longer", 2000)
	return unused;
}

static void *live_shorter(void *unused)
{
	WORK("shorter", 1500)
	return unused;
}

static void spawn_pair(void)
{
	pthread_t threads[2];
	if (pthread_create(&threads[0], NULL, live_longer, NULL) != 0 ||
	    pthread_create(&threads[1], NULL, live_shorter, NULL) != 0)
		exit(1);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	visit();
}

// One thread loads a batch, in which no progress is made, and then two work it off.

static void load_batch(void)
{
	WORK("loading", 14000)
	for (int i = 0; i < BATCH_ITEMS; i++)
		sem_post(&semaphores[1]);
	for (int i = 0; i < BATCH_ITEMS; i++)
		sem_wait(&semaphores[0]);
	if (!tally(0))
		exit(0);
}

static void work_batch_off(void)
{
	sem_wait(&semaphores[1]);
	WORK("batched", 600)
	PROGRESS();
	sem_post(&semaphores[0]);
}

// Sixteen lines to rank.

static void lead_with_eight(void)
{
	WORK("a1", 1000)
	WORK("a2", 800)
	WORK("a3", 640)
	WORK("a4", 520)
	WORK("a5", 400)
	WORK("a6", 300)
	WORK("a7", 220)
	WORK("a8", 120)
	meet(0);
	visit();
}

static void trail_with_eight(void)
{
	WORK("b1", 900)
	WORK("b2", 600)
	WORK("b3", 440)
	WORK("b4", 360)
	WORK("b5", 260)
	WORK("b6", 200)
	WORK("b7", 140)
	WORK("b8", 100)
	meet(1);
}

struct shape {
	const char *name;
	/// Each is repeated for ever: the first by the main thread, and the second by the others.
	void (*first)(void);
	void (*second)(void);
	int other_threads;
	void (*meet)(int side);
};

/// The shape without other threads has a child process, if it has a second part.
static const struct shape shapes[] = {
	{"barrier", lead, trail, 1, meet_at_barrier},
	{"semaphore", lead, trail, 1, meet_by_semaphore},
	{"futex", lead, trail, 1, meet_by_futex},
	{"pipes", lead, trail, 1, meet_by_pipe},
	{"fork", lead, trail, 0, meet_by_pipe},
	{"mutex", lock_in_turn, lock_in_turn, 1, NULL},
	{"pipeline", consume, produce, 1, NULL},
	{"sleep-series", work_then_sleep, NULL, 0, NULL},
	{"sleep-parallel", lead, sleep_longer, 1, meet_at_barrier},
	{"sleep-hidden", lead, sleep_nearly_as_long, 1, meet_at_barrier},
	{"crowd", lead_crowd, join_crowd, CROWD_THREADS - 1, NULL},
	{"latency", request, serve, 1, NULL},
	{"rival", use_turn, compete, 1, NULL},
	{"spawn", spawn_pair, NULL, 0, NULL},
	{"batches", load_batch, work_batch_off, 2, NULL},
	{"sixteen", lead_with_eight, trail_with_eight, 1, meet_at_barrier},
};

static void *repeat_second(void *shape)
{
	for (;;)
		((const struct shape *)shape)->second();
	return NULL;
}

static void run(const struct shape *shape)
{
	meet = shape->meet;
	pthread_barrier_init(&barrier, NULL, shape->other_threads + 1);
	for (int side = 0; side < 2; side++)
		if (sem_init(&semaphores[side], 0, 0) != 0 || pipe(pipes[side]) != 0)
			exit(1);
	for (int i = 0; i < shape->other_threads; i++)
		pthread_create(&(pthread_t){0}, NULL, repeat_second, (void *)shape);
	if (shape->second && shape->other_threads == 0 && fork() == 0) {
		close(pipes[1][1]);
		repeat_second((void *)shape);
	}
	for (;;)
		shape->first();
}

int main(int count, char **arguments)
{
	const char *name = read_arguments(count, arguments);
	for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++)
		if (strcmp(shapes[i].name, name) == 0)
			run(&shapes[i]);
	fprintf(stderr, "there is no shape %s\n", name);
	return 2;
}
