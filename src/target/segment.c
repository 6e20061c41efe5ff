#include "target/segment.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signal_hold.h"
#include "base/text.h"

static struct error *creation_error(size_t size_bytes)
{
	return error_hint(error_errno("cannot create %s of shared memory",
				      text_size((double)size_bytes).text),
			  "`ipcs -l` and `ulimit -v` show the limits");
}

struct error *segment_create(size_t size_bytes, struct segment *out)
{
	// Until it is marked for removal, the segment would outlive us.
	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	int id = shmget(IPC_PRIVATE, size_bytes, IPC_CREAT | SHM_NORESERVE | S_IRWXU);
	if (id < 0)
		return creation_error(size_bytes);
	void *memory = shmat(id, NULL, 0);
	struct error *err = (intptr_t)memory == -1 ? creation_error(size_bytes) : NULL;
	// Linux still lets others attach a segment that is marked for removal.
	shmctl(id, IPC_RMID, NULL);
	if (!err)
		*out = (struct segment){.id = id, .memory = memory};
	return err;
}

void segment_release(struct segment *segment)
{
	if (segment->memory)
		shmdt(segment->memory);
	segment->memory = NULL;
}

unsigned segment_other_users(const struct segment *segment)
{
	struct shmid_ds status;
	return shmctl(segment->id, IPC_STAT, &status) == 0 ? (unsigned)status.shm_nattch - 1 : 0;
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
	struct timespec timeout = clock_timespec(timeout_ns);
	syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout, NULL, 0);
}

void futex_wake_all(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
