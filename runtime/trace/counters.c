#include "counters.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
	/// Descriptors are kept in the last quarter of these, or of those that the process may
	/// have. The program's own then get the numbers that they would have had.
	DESCRIPTOR_RANGE = 4096,
	NO_DESCRIPTOR = -1,
};

/// Where rdpmc is allowed it has only a page, which keeps the event alive. Otherwise it has only a
/// descriptor. Once it has failed, it has neither.
struct perf_counter {
	const struct perf_event_mmap_page *page;
	int fd;
	/// The kernel's id of the event, which tells whether `fd` is still ours.
	uint64_t id;
	/// What earlier events of this counter have counted, and that with the present one.
	uint64_t base;
	uint64_t value;
};

/// A thread's perf counters. Traced code runs until the thread's very end, so it is left to a later
/// thread to close them.
struct perf_holder {
	_Atomic uint32_t tid;
	uint32_t process_id;
	struct perf_counter counters[MAX_COUNTERS];
};

struct thread_counters {
	/// The process in which they were opened, or 0. A forked child has to open its own.
	uint32_t process_id;
	struct perf_holder *holder;
	uint64_t discounts[MAX_COUNTERS];
};

static struct perf_holder holders[MAX_RINGS];
static _Thread_local struct thread_counters own;

static bool has_descriptor(const struct perf_counter *counter)
{
	uint64_t id = 0;
	return counter->fd != NO_DESCRIPTOR &&
	       KERNEL_CALL(SYS_ioctl, counter->fd, PERF_EVENT_IOC_ID, &id) == 0 &&
	       id == counter->id;
}

static const struct perf_event_mmap_page *map_for_rdpmc(long fd)
{
	const struct perf_event_mmap_page *page =
		kernel_address(KERNEL_CALL(SYS_mmap, 0, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0));
	if (!page || page->cap_user_rdpmc)
		return page;
	KERNEL_CALL(SYS_munmap, page, PAGE_BYTES);
	return NULL;
}

static long copy_out_of_the_way(long fd)
{
	struct rlimit limit = {0};
	KERNEL_CALL(SYS_getrlimit, RLIMIT_NOFILE, &limit);
	uint64_t range = limit.rlim_cur < DESCRIPTOR_RANGE ? limit.rlim_cur : DESCRIPTOR_RANGE;
	return KERNEL_CALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, range - range / 4);
}

static void open_counter(struct wire_counter *wanted, struct perf_counter *counter)
{
	*counter = (struct perf_counter){
		.fd = NO_DESCRIPTOR, .base = counter->value, .value = counter->value};
	long fd = KERNEL_CALL(SYS_perf_event_open, &wanted->attribute, 0, -1, -1,
			      PERF_FLAG_FD_CLOEXEC);
	if (fd < 0) {
		wanted->failure = -fd;
		return;
	}
	KERNEL_CALL(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &counter->id);
	counter->page = map_for_rdpmc(fd);
	long copy = counter->page ? NO_DESCRIPTOR : copy_out_of_the_way(fd);
	KERNEL_CALL(SYS_close, fd);
	if (copy >= 0)
		counter->fd = (int)copy;
	else if (!counter->page)
		wanted->failure = -copy;
}

static bool thread_is_alive(uint32_t tid)
{
	return KERNEL_CALL(SYS_tgkill, KERNEL_CALL(SYS_getpid), tid, 0) != -ESRCH;
}

/// Takes the place of a thread that has gone if it can, and closes what that one left open.
static struct perf_holder *take_holder(void)
{
	uint32_t own_tid = KERNEL_CALL(SYS_gettid);
	for (struct perf_holder *holder = holders; holder < holders + MAX_RINGS; holder++) {
		uint32_t tid = holder->tid;
		if ((tid && thread_is_alive(tid)) ||
		    !atomic_compare_exchange_strong(&holder->tid, &tid, own_tid))
			continue;
		for (struct perf_counter *old = holder->counters;
		     old < holder->counters + MAX_COUNTERS; old++) {
			// A forked child inherits descriptors, but not these pages.
			if (old->page && holder->process_id == session_process_id())
				KERNEL_CALL(SYS_munmap, old->page, PAGE_BYTES);
			if (tid && has_descriptor(old))
				KERNEL_CALL(SYS_close, old->fd);
			*old = (struct perf_counter){.fd = NO_DESCRIPTOR};
		}
		holder->process_id = session_process_id();
		return holder;
	}
	return NULL;
}

static void start_thread_unsignalled(void)
{
	own.process_id = session_process_id();
	own.holder = NULL;
	for (uint32_t i = 0; i < session->counters.count; i++) {
		struct wire_counter *wanted = &session->counters.counters[i];
		own.discounts[i] = 0;
		if (wanted->source != SOURCE_PERF)
			continue;
		own.holder = own.holder ? own.holder : take_holder();
		if (own.holder)
			open_counter(wanted, &own.holder->counters[i]);
		else
			wanted->failure = EMFILE;
	}
}

static void start_thread(void)
{
	uint64_t blocked = kernel_block_signals();
	if (own.process_id != session_process_id())
		start_thread_unsignalled();
	kernel_restore_signals(blocked);
}

static void reopen_counter(struct wire_counter *wanted, struct perf_counter *counter)
{
	uint64_t blocked = kernel_block_signals();
	if (!has_descriptor(counter)) {
		session->counters.reopenings++;
		open_counter(wanted, counter);
	}
	kernel_restore_signals(blocked);
}

static uint64_t read_pmc(uint32_t index)
{
	return __builtin_ia32_rdpmc((int)index);
}

/// A pinned counter that has lost its place gives no bytes.
static bool read_descriptor(int fd, uint64_t *out)
{
	struct perf_reading reading = {0};
	long size = KERNEL_CALL(SYS_read, fd, &reading, sizeof(reading));
	*out = reading.value;
	return size == sizeof(reading) && reading.enabled_ns == reading.running_ns;
}

static uint64_t read_perf(struct wire_counter *wanted, struct perf_counter *counter)
{
	// The program may have closed the descriptor, and its number may now be a file of its own.
	if (counter->fd != NO_DESCRIPTOR && !has_descriptor(counter))
		reopen_counter(wanted, counter);
	if (!counter->page && counter->fd == NO_DESCRIPTOR)
		return counter->value;

	uint64_t value = 0;
	if (counter->page ? counter_page_read(counter->page, read_pmc, &value)
			  : read_descriptor(counter->fd, &value))
		counter->value = counter->base + value;
	else if (counter->page || has_descriptor(counter))
		wanted->failure = COUNTER_DISPLACED;
	return counter->value;
}

/// One system call serves both of the counters that come from it.
static const struct rusage *usage_of_thread(struct rusage *usage, bool *is_read)
{
	if (!*is_read) {
		usage->ru_minflt = usage->ru_majflt = usage->ru_nvcsw = usage->ru_nivcsw = 0;
		KERNEL_CALL(SYS_getrusage, RUSAGE_THREAD, usage);
	}
	*is_read = true;
	return usage;
}

void counters_read(uint64_t values[MAX_COUNTERS])
{
	if (own.process_id != session_process_id())
		start_thread();
	struct rusage usage;
	bool has_usage = false;
	for (uint32_t i = 0; i < session->counters.count; i++) {
		struct wire_counter *wanted = &session->counters.counters[i];
		uint64_t value;
		if (wanted->source == SOURCE_PERF) {
			value = own.holder && !wanted->failure
					? read_perf(wanted, &own.holder->counters[i])
					: 0;
		} else if (wanted->source == SOURCE_CPU_TIME) {
			value = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		} else {
			const struct rusage *used = usage_of_thread(&usage, &has_usage);
			value = wanted->source == SOURCE_PAGE_FAULTS
					? used->ru_minflt + used->ru_majflt
					: used->ru_nvcsw + used->ru_nivcsw;
		}
		values[i] = value > own.discounts[i] ? value - own.discounts[i] : 0;
	}
}

void counters_discount_since(const uint64_t values[MAX_COUNTERS])
{
	uint64_t now[MAX_COUNTERS];
	counters_read(now);
	for (uint32_t i = 0; i < session->counters.count; i++)
		own.discounts[i] += now[i] > values[i] ? now[i] - values[i] : 0;
}
