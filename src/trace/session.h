/// hotseat's side of the memory that it shares with the traced processes.
#pragma once

#include "base/vec.h"
#include "target/segment.h"
#include "target/tick_clock.h"
#include "wire/trace_session.h"

#define RUNTIME_LIBRARY "libhotseat-trace.so"

struct session {
	struct trace_session *shared;
	/// Our own copies of what `shared` has too, since a wild program could change those.
	uint32_t ring_events;
	uint32_t ring_count;

	struct segment segment;
	VEC(struct segment) blocks;
	bool open;
};

/// `ring_events` is a power of two. The session belongs to the thread that opens it.
MUST_CHECK struct error *session_open(uint32_t ring_events, uint64_t max_wait_ns,
				      const struct tick_clock *clock, struct session **out);
/// Tells the processes that nobody collects any more. They run on, untraced.
void session_end(struct session *session);
void session_free(struct session *session);
DEFINE_RELEASE(session, session_free)

bool session_is_runtime(const char *path);
/// The "NAME=value" by which a process finds the session. The caller frees it.
char *session_setting(const struct session *session);

/// Makes RINGS_PER_BLOCK more rings.
MUST_CHECK struct error *session_add_rings(struct session *session);
/// Wakes the threads that wait for a ring.
void session_announce_rings(struct session *session);
const struct wire_event *session_ring_events(const struct session *session, uint32_t ring);

/// True while a process with traced functions is alive.
bool session_has_traced_process(const struct session *session);
/// True while a process that has joined is alive, or may be about to join again after exec.
bool session_has_process(const struct session *session);
/// Counts, once each, the processes that called exec and never joined again. Those that are still
/// alive count only if `final`.
uint64_t session_take_untraced_execs(struct session *session, bool final);
