#include "target/breakpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "base/file.h"
#include "target/perf_event.h"

enum {
	MOST_ATTEMPTS = 16
};

static struct perf_event_attr attribute_for(uint64_t runtime_addr)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(struct perf_event_attr),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = runtime_addr,
		.bp_len = sizeof(long),
		.remove_on_exec = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
}

static struct error *open_in_threads(struct breakpoint *breakpoint, const pid_list *tids,
				     uint64_t runtime_addr)
{
	struct perf_event_attr attribute = attribute_for(runtime_addr);
	attribute.inherit = true;
	VEC_FOREACH(tid, tids) {
		int fd = perf_open(&attribute, *tid, -1);
		if (fd >= 0)
			VEC_PUSH(&breakpoint->fds, fd);
		else if (errno != ESRCH)
			return error_errno("cannot set a hardware breakpoint");
	}
	return NULL;
}

/// A thread that starts meanwhile may or may not have inherited the breakpoint, so we start over.
struct error *breakpoint_open(pid_t pid, uint64_t runtime_addr, struct breakpoint *out)
{
	AUTO(vec_release) pid_list before = {0};
	AUTO(vec_release) pid_list after = {0};
	for (int attempt = 1;; attempt++) {
		AUTO(breakpoint_release) struct breakpoint breakpoint = {0};
		before.count = after.count = 0;
		proc_list_threads(pid, &before);
		struct error *err = open_in_threads(&breakpoint, &before, runtime_addr);
		if (err)
			return err;
		proc_list_threads(pid, &after);
		bool has_new_thread = after.count > 0 &&
				      (before.count == 0 || VEC_LAST(&after) != VEC_LAST(&before));
		if (!has_new_thread || attempt == MOST_ATTEMPTS) {
			*out = breakpoint;
			breakpoint = (struct breakpoint){0};
			return NULL;
		}
	}
}

uint64_t breakpoint_count(const struct breakpoint *breakpoint)
{
	uint64_t total = 0;
	VEC_FOREACH(fd, &breakpoint->fds) {
		uint64_t count;
		if (read(*fd, &count, sizeof(count)) == sizeof(count))
			total += count;
	}
	return total;
}

void breakpoint_release(struct breakpoint *breakpoint)
{
	VEC_FOREACH(fd, &breakpoint->fds)
		fd_close(fd);
	vec_release(&breakpoint->fds);
}

/// The kernel does not say, so this takes the free ones for a moment.
int breakpoint_registers_in_use(pid_t tid)
{
	struct perf_event_attr attribute = attribute_for(0);
	attribute.disabled = true;
	AUTO(breakpoint_release) struct breakpoint taken = {0};
	while (taken.fds.count < BREAKPOINT_MOST) {
		int fd = perf_open(&attribute, tid, -1);
		if (fd < 0 && errno != ENOSPC)
			return -1;
		if (fd < 0)
			break;
		VEC_PUSH(&taken.fds, fd);
	}
	return BREAKPOINT_MOST - (int)taken.fds.count;
}
