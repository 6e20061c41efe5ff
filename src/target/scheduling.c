#include "target/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/// The shortest that the kernel accepts.
enum {
	SHORTEST_SLICE_NS = 100000
};

/// The first version of the kernel's struct sched_attr, which glibc declares only from 2.41.
struct scheduling_attributes {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

static bool read_attributes(struct scheduling_attributes *out)
{
	*out = (struct scheduling_attributes){0};
	return syscall(SYS_sched_getattr, 0, out, sizeof(*out), 0) == 0 &&
	       (out->policy == SCHED_OTHER || out->policy == SCHED_BATCH);
}

uint64_t scheduling_slice_ns(void)
{
	struct scheduling_attributes attributes;
	return read_attributes(&attributes) ? attributes.runtime_ns : 0;
}

bool scheduling_set_slice(uint64_t slice_ns)
{
	struct scheduling_attributes attributes;
	if (!read_attributes(&attributes))
		return false;
	attributes.runtime_ns = slice_ns;
	// Older kernels accept the call and ignore the length.
	return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0 &&
	       scheduling_slice_ns() == slice_ns;
}

void scheduling_ask_for_quick_wakeups(void)
{
	scheduling_set_slice(SHORTEST_SLICE_NS);
}
