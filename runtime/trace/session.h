/// This process's link to `hotseat trace`.
#pragma once

#include "kernel.h"
#include "wire/trace_session.h"

/// The kernel zeroes this page in the child of any kind of fork.
struct process_identity {
	/// Unique in the session; 0 in a forked child until session_process_id() is called.
	_Alignas(PAGE_BYTES) _Atomic uint32_t id;
};

/// Hidden, so that the hooks reach them without going through the global offset table.
#pragma GCC visibility push(hidden)
extern struct trace_session *session;
extern struct process_identity this_process;
extern bool ticks_are_tsc;
/// Ticks are those of rdtsc, and no counters are read.
extern bool events_are_plain;
/// The base name of the executable.
extern char program_name[PROGRAM_NAME_BYTES];
#pragma GCC visibility pop

/// Attaches the session that the environment names. Returns false if there is none.
bool session_join(char *const *environment);
/// False once hotseat has finished or died.
bool session_is_open(void);
void session_ring_doorbell(void);

uint32_t session_process_id(void);
/// True if this process came from fork(), with no exec since.
bool session_process_is_forked(void);
bool session_process_is_foreign(void);

/// Tells the collector that this process is about to exit, or to become another program.
void session_note_end(bool by_exec);

static inline uint64_t session_read_ticks(bool by_tsc)
{
	return by_tsc ? __builtin_ia32_rdtsc() : kernel_now_ns();
}

static inline uint64_t session_ticks(void)
{
	return session_read_ticks(ticks_are_tsc);
}
