#include "accel/vigil.h"

#include <sys/param.h>

#include "base/clock.h"

#define SLICE_NS (100 * NS_PER_MS)
/// Shorter sleeps are for polling, which a look at the process would slow.
#define SHORT_NS (5 * NS_PER_MS)

struct error *vigil_check(const struct vigil *vigil)
{
	if (!accel_state_is_alive(vigil->state))
		return error_new("process %d has ended", vigil->state->pid);
	return *vigil->is_cancelled ? error_new("it was stopped") : NULL;
}

struct error *vigil_sleep(const struct vigil *vigil, uint64_t duration_ns)
{
	uint64_t end_ns = clock_now_ns() + duration_ns;
	for (uint64_t now_ns; (now_ns = clock_now_ns()) < end_ns;) {
		struct error *err =
			duration_ns >= SHORT_NS || *vigil->is_cancelled ? vigil_check(vigil) : NULL;
		if (err)
			return err;
		clock_sleep_ns(MIN(end_ns - now_ns, SLICE_NS));
	}
	return NULL;
}
