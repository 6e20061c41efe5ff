/// Usage: machine_allows perf-events|breakpoints
/// Succeeds if the kernel lets this user open such an event. It shares no code with hotseat, so a
/// fault there fails a test, and does not skip it.
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	if (argc > 1 && strcmp(argv[1], "breakpoints") == 0) {
		event.type = PERF_TYPE_BREAKPOINT;
		event.config = 0;
		event.bp_type = HW_BREAKPOINT_X;
		event.bp_addr = (uintptr_t)main;
		event.bp_len = sizeof(long);
	}
	return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
