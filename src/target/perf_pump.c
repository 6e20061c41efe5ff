#include "target/perf_pump.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/file.h"
#include "target/perf_spill.h"
#include "target/scheduling.h"

enum {
	/// All of them wake for a ring of switches, and the first to get a CPU does the work.
	PUMP_THREADS = 8,
	STACK_BYTES = 256 << 10,
	/// Only what is used takes memory. Once all are full the rings overflow, and that is
	/// counted.
	SPACE_BYTES = 32 << 20,
};

struct pump_thread {
	struct perf_group *group;
	/// The first asks the thread to end.
	VEC(struct pollfd) watched;
	struct spill_space space;
	pthread_t id;
};

struct perf_pump {
	struct perf_group *group;
	int stop_fd;
	struct pump_thread threads[PUMP_THREADS];
	size_t thread_count;
};

static void *pump_rings(void *argument)
{
	struct pump_thread *thread = argument;
	scheduling_ask_for_quick_wakeups();
	while (poll(thread->watched.items, thread->watched.count, -1) < 0 ||
	       !thread->watched.items[0].revents) {
		VEC_FOREACH(cpu, &thread->group->cpus) {
			perf_spill_move(&cpu->switches, &thread->space);
			perf_spill_move(&cpu->news, &thread->space);
			perf_spill_move(&cpu->samples, &thread->space);
		}
	}
	return NULL;
}

static void watch(struct pump_thread *thread, int fd)
{
	VEC_PUSH(&thread->watched, (struct pollfd){.fd = fd, .events = POLLIN});
}

static void pump_thread_release(struct pump_thread *thread)
{
	munmap(thread->space.bytes, thread->space.size_bytes);
	vec_release(&thread->watched);
}

/// Returns false with errno set.
static bool add_thread(struct perf_pump *pump)
{
	void *memory = mmap(NULL, SPACE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		return false;
	struct pump_thread *thread = &pump->threads[pump->thread_count];
	*thread =
		(struct pump_thread){pump->group, .space = {memory, SPACE_BYTES, .used_bytes = 0}};
	watch(thread, pump->stop_fd);
	VEC_FOREACH(cpu, &pump->group->cpus) {
		watch(thread, cpu->switches.fd);
		// One thread is enough for the steady flow of samples, and each waking may preempt.
		if (pump->thread_count == 0)
			watch(thread, cpu->samples.fd);
	}

	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	int code = pthread_create(&thread->id, &attributes, pump_rings, thread);
	pthread_attr_destroy(&attributes);
	if (code != 0)
		pump_thread_release(thread);
	pump->thread_count += code == 0;
	errno = code;
	return code == 0;
}

struct error *perf_pump_start(struct perf_group *group, struct perf_pump **out)
{
	VEC_FOREACH(cpu, &group->cpus) {
		cpu->news.spill = perf_spill_new();
		cpu->switches.spill = perf_spill_new();
		cpu->samples.spill = perf_spill_new();
	}
	AUTO(perf_pump_release) struct perf_pump *pump = memory_new(1, sizeof(*pump));
	pump->group = group;
	pump->stop_fd = eventfd(0, EFD_CLOEXEC);
	while (pump->stop_fd >= 0 && pump->thread_count < PUMP_THREADS && add_thread(pump))
		continue;
	if (pump->thread_count == 0)
		return error_errno("cannot start a thread to take perf's records");
	*out = TAKE(pump);
	return NULL;
}

void perf_pump_stop(struct perf_pump *pump)
{
	if (pump->stop_fd >= 0)
		eventfd_write(pump->stop_fd, 1);
	for (size_t i = 0; i < pump->thread_count; i++)
		pthread_join(pump->threads[i].id, NULL);
	VEC_FOREACH(cpu, &pump->group->cpus) {
		perf_spill_free(TAKE(cpu->news.spill));
		perf_spill_free(TAKE(cpu->switches.spill));
		perf_spill_free(TAKE(cpu->samples.spill));
	}
	for (size_t i = 0; i < pump->thread_count; i++)
		pump_thread_release(&pump->threads[i]);
	fd_close(&pump->stop_fd);
	free(pump);
}
