#include "session.h"

#include <sys/stat.h>

#include "dynamic_symbols.h"

struct trace_session *session;
struct process_identity this_process;
bool ticks_are_tsc;
bool events_are_plain;
char program_name[PROGRAM_NAME_BYTES];

/// The id of the process that joined. Forked children inherit it, and so can tell that they are.
static uint32_t joined_process_id;

static uint64_t read_number(const char **text)
{
	uint64_t number = 0;
	for (; **text >= '0' && **text <= '9'; ++*text)
		number = 10 * number + (uint64_t)(**text - '0');
	return number;
}

static struct trace_session *attach(const char *address)
{
	uint64_t segment = read_number(&address);
	if (*address++ != ':')
		return NULL;
	uint64_t cookie = read_number(&address);

	struct trace_session *shared = kernel_attach((int32_t)segment);
	if (!shared || (shared->version == SESSION_VERSION && shared->cookie == cookie))
		return shared;
	KERNEL_CALL(SYS_shmdt, shared);
	return NULL;
}

/// Replaces the first `from` among the pending execs with `to`.
static void replace_pending_exec(uint32_t from, uint32_t to)
{
	for (size_t i = 0; i < MAX_PENDING_EXECS; i++) {
		uint32_t expected = from;
		if (session->pending_execs[i] == from &&
		    atomic_compare_exchange_strong(&session->pending_execs[i], &expected, to))
			return;
	}
}

static bool is_ring_of(struct ring *ring, uint32_t pid, bool foreign)
{
	return ring->state == RING_LIVE && ring->pid == pid && ring->foreign == foreign;
}

/// Lets go of what this process had under the program that it ran before exec.
static void retire_previous_program(void)
{
	uint32_t pid = KERNEL_CALL(SYS_getpid);
	replace_pending_exec(pid, 0);
	// Several foreign namespaces can each have this pid, so their rings are left to the end.
	for (uint32_t i = 0; i < session->ring_count && !session_process_is_foreign(); i++) {
		uint32_t live = RING_LIVE;
		if (is_ring_of(&session->rings[i], pid, false))
			atomic_compare_exchange_strong(&session->rings[i].state, &live,
						       RING_RETIRED);
	}
}

bool session_join(char *const *environment)
{
	const char *address = NULL;
	for (; *environment && !address; environment++)
		address = name_after(*environment, SESSION_VARIABLE "=");
	if (!address || KERNEL_CALL(SYS_madvise, &this_process, PAGE_BYTES, MADV_WIPEONFORK) != 0)
		return false;

	session = attach(address);
	if (!session || !session_is_open())
		return false;
	KERNEL_CALL(SYS_madvise, session, sizeof(*session), MADV_DONTDUMP);
	ticks_are_tsc = session->ticks_are_tsc;
	events_are_plain = ticks_are_tsc && session->counters.count == 0;
	joined_process_id = session_process_id();
	retire_previous_program();
	return true;
}

bool session_is_open(void)
{
	return __atomic_load_n(&session->collector.__data.__lock, __ATOMIC_RELAXED) &
	       FUTEX_TID_MASK;
}

void session_ring_doorbell(void)
{
	session->doorbell++;
	KERNEL_CALL(SYS_futex, &session->doorbell, FUTEX_WAKE, 1);
}

uint32_t session_process_id(void)
{
	uint32_t none = 0;
	if (this_process.id == none)
		atomic_compare_exchange_strong(&this_process.id, &none, ++session->process_count);
	return this_process.id;
}

bool session_process_is_forked(void)
{
	return this_process.id != joined_process_id;
}

bool session_process_is_foreign(void)
{
	struct stat namespace;
	namespace.st_ino = 0;
	KERNEL_CALL(SYS_stat, "/proc/self/ns/pid", &namespace);
	return namespace.st_ino != session->pid_namespace;
}

void session_note_end(bool by_exec)
{
	// A child of vfork() gets here on its parent's memory, so only the kernel knows who we are.
	uint32_t pid = KERNEL_CALL(SYS_getpid);
	replace_pending_exec(pid, 0);
	if (by_exec)
		replace_pending_exec(0, pid);

	bool foreign = session_process_is_foreign();
	uint64_t now = session_ticks();
	for (uint32_t i = 0; i < session->ring_count; i++)
		if (is_ring_of(&session->rings[i], pid, foreign))
			session->rings[i].end_ticks = now;
}
