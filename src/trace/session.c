#include "trace/session.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/file.h"

static void hold_collector_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_lock(mutex);
}

struct error *session_open(uint32_t ring_events, uint64_t max_wait_ns,
			   const struct tick_clock *clock, struct session **out)
{
	AUTO(session_release) struct session *session = memory_new(1, sizeof(*session));
	struct error *err = segment_create(sizeof(struct trace_session), &session->segment);
	if (err)
		return err;

	struct trace_session *shared = session->segment.memory;
	struct stat namespace;
	if (stat("/proc/self/ns/pid", &namespace) != 0)
		return error_hint(error_errno("cannot read /proc/self/ns/pid"), "mount /proc");
	if (getrandom(&shared->cookie, sizeof(shared->cookie), 0) < 0)
		return error_errno("cannot get a random number");
	shared->version = SESSION_VERSION;
	shared->ticks_are_tsc = clock->uses_tsc;
	shared->ring_events = ring_events;
	shared->max_wait_ns = max_wait_ns;
	shared->pid_namespace = namespace.st_ino;
	hold_collector_mutex(&shared->collector);

	session->shared = shared;
	session->ring_events = ring_events;
	session->open = true;
	err = session_add_rings(session);
	if (err)
		return err;
	*out = TAKE(session);
	return NULL;
}

void session_end(struct session *session)
{
	if (session->open)
		pthread_mutex_unlock(&session->shared->collector);
	session->open = false;
}

void session_free(struct session *session)
{
	session_end(session);
	VEC_FOREACH(block, &session->blocks)
		segment_release(block);
	vec_release(&session->blocks);
	segment_release(&session->segment);
	free(session);
}

bool session_is_runtime(const char *path)
{
	return strcmp(path_base_name(path), RUNTIME_LIBRARY) == 0;
}

char *session_setting(const struct session *session)
{
	return string_format(SESSION_VARIABLE "=%d:%" PRIu64, session->segment.id,
			     session->shared->cookie);
}

struct error *session_add_rings(struct session *session)
{
	if (session->blocks.count == MAX_RING_BLOCKS)
		return error_new("more than %d threads are traced at once", MAX_RINGS);
	struct segment block;
	size_t size = (size_t)RINGS_PER_BLOCK * session->ring_events * sizeof(struct wire_event);
	struct error *err = segment_create(size, &block);
	if (err)
		return error_hint(err, "%s; a smaller --buffer needs less", err->hint);

	session->shared->block_segments[session->blocks.count] = block.id;
	VEC_PUSH(&session->blocks, block);
	session->ring_count += RINGS_PER_BLOCK;
	session->shared->ring_count = session->ring_count;
	return NULL;
}

void session_announce_rings(struct session *session)
{
	session->shared->ring_supply++;
	futex_wake_all(&session->shared->ring_supply);
}

const struct wire_event *session_ring_events(const struct session *session, uint32_t ring)
{
	const struct wire_event *block = session->blocks.items[ring / RINGS_PER_BLOCK].memory;
	return block + (size_t)(ring % RINGS_PER_BLOCK) * session->ring_events;
}

bool session_has_traced_process(const struct session *session)
{
	return segment_other_users(&session->blocks.items[0]) > 0;
}

static bool process_exists(uint32_t pid)
{
	return (pid_t)pid > 0 && (kill((pid_t)pid, 0) == 0 || errno != ESRCH);
}

bool session_has_process(const struct session *session)
{
	for (size_t i = 0; i < MAX_PENDING_EXECS; i++)
		if (process_exists(session->shared->pending_execs[i]))
			return true;
	return segment_other_users(&session->segment) > 0;
}

uint64_t session_take_untraced_execs(struct session *session, bool final)
{
	uint64_t count = 0;
	for (size_t i = 0; i < MAX_PENDING_EXECS; i++) {
		_Atomic uint32_t *pending = &session->shared->pending_execs[i];
		uint32_t pid = *pending;
		if (pid && (final || !process_exists(pid)))
			count += atomic_compare_exchange_strong(pending, &pid, 0);
	}
	return count;
}
