#include "doctor/probes.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "accel/rewriting/bolt.h"
#include "base/file.h"
#include "base/process.h"
#include "ir/llvm_tool.h"
#include "target/breakpoint.h"
#include "target/perf_event.h"
#include "target/scheduling.h"
#include "target/segment.h"
#include "target/thread_stop.h"

enum {
	TRIAL_PERIOD = 1000000,
	/// About what `causal` takes, of which it touches little.
	TRIAL_SEGMENT_BYTES = 128 << 20,
};

static struct error *probe_installation(void)
{
	static const char *const files[] = {
		"hotseat-causal.bin",	"hotseat-count",	"hotseat-vdso.so",
		"include/hotseat.f90",	"include/hotseat.h",	"libhotseat-capture.so",
		"libhotseat-causal.so", "libhotseat-fortran.a", "libhotseat-trace.so",
		"libhotseat-accel.so",
	};
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		AUTO(memory_release) char *path = NULL;
		struct error *err = process_private_file(files[i], &path);
		if (err)
			return err;
	}
	return NULL;
}

static struct error *probe_llvm(void)
{
	AUTO(memory_release) char *helper = NULL;
	struct error *err = llvm_helper_find(&helper);
	if (err)
		return err;

	AUTO(fd_close) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char *argv[] = {helper, "summarize", NULL};
	AUTO(process_output_release) struct process_output output = {0};
	err = process_capture(&(struct process_options){.argv = argv, .stdin_fd = nothing},
			      &output);
	const char *complaint = buffer_text(&output.standard_error);
	if (!err && output.status != 0)
		err = error_new("%s does not start: %.*s", helper, (int)strcspn(complaint, "\n"),
				complaint);
	return err ? error_hint(err, "install the package libllvm" HOTSEAT_LLVM_VERSION) : NULL;
}

static struct error *find_tool(enum llvm_tool tool)
{
	AUTO(memory_release) char *path = NULL;
	return llvm_tool_find(tool, &path);
}

static struct error *probe_clang(void)
{
	return find_tool(LLVM_TOOL_CLANG);
}

static struct error *probe_flang(void)
{
	return find_tool(LLVM_TOOL_FLANG);
}

static struct error *probe_shared_memory(void)
{
	AUTO(segment_release) struct segment segment = {0};
	return segment_create(TRIAL_SEGMENT_BYTES, &segment);
}

static struct error *probe_perf_events(void)
{
	const struct event_kind *event = event_cpu_time();
	return event_can_be_sampled((struct periodic_event){event, TRIAL_PERIOD})
		       ? NULL
		       : perf_open_error(event);
}

static struct error *probe_kernel_samples(void)
{
	const struct perf_event_attr attribute = {.size = sizeof(attribute),
						  .type = PERF_TYPE_SOFTWARE,
						  .config = PERF_COUNT_SW_TASK_CLOCK,
						  .sample_period = TRIAL_PERIOD,
						  .disabled = true};
	AUTO(fd_close) int fd = perf_open(&attribute, 0, -1);
	if (fd >= 0)
		return NULL;
	struct error *err = probe_perf_events();
	return err ? err
		   : error_hint(error_new("the kernel may not be sampled"),
				"`sudo sysctl kernel.perf_event_paranoid=1` allows it");
}

static struct error *probe_hardware_counters(void)
{
	const struct event_kind *event = NULL;
	struct error *err = probe_perf_events();
	if (!err)
		err = event_find("instructions", &event);
	if (err || event_can_be_sampled((struct periodic_event){event, TRIAL_PERIOD}))
		return err;
	return error_hint(error_new("this machine shows no hardware counters"),
			  "in a virtual machine, have the host pass its PMU through; or use "
			  "`hotseat count`, which needs none");
}

static struct error *probe_breakpoints(void)
{
	AUTO(breakpoint_release) struct breakpoint breakpoint = {0};
	struct error *err = probe_perf_events();
	if (err)
		return err;
	err = breakpoint_open(getpid(), (uintptr_t)probe_installation, &breakpoint);
	return err ? error_hint(err, "they need Linux 5.13 and a free debug register; or mark "
				     "progress with hotseat.h")
		   : NULL;
}

static struct error *probe_ptrace(void)
{
	return thread_stop_check(0);
}

/// Yama tells descendants from other processes, so a child of ours tries its parent. Reading memory
/// takes the same right as attaching.
static struct error *probe_attach(void)
{
	struct error *err = probe_ptrace();
	if (err)
		return err;
	pid_t child = fork();
	if (child < 0)
		return error_errno("cannot test ptrace");
	if (child == 0) {
		char byte;
		_exit(proc_read_memory(getppid(), (uintptr_t)probe_attach, 1, &byte) == 1 ? 0 : 1);
	}
	if (process_wait(child) == 0)
		return NULL;
	return error_hint(error_new("only programs that hotseat starts can be traced"),
			  "`sudo sysctl kernel.yama.ptrace_scope=0` allows the others");
}

static struct error *probe_long_slices(void)
{
	uint64_t usual_ns = scheduling_slice_ns();
	bool can_set = scheduling_set_slice(LONGEST_SLICE_NS);
	scheduling_set_slice(usual_ns);
	return can_set ? NULL
		       : error_hint(error_new("the length of a time slice cannot be chosen"),
				    "that needs Linux 6.12, and the normal scheduling policy");
}

static struct error *probe_bolt(void)
{
	AUTO(bolt_release) struct bolt bolt = {0};
	return bolt_find(&bolt);
}

static struct error *probe_otf2(void)
{
#ifdef HOTSEAT_HAS_OTF2
	return NULL;
#else
	return error_hint(error_new("hotseat was built without OTF2"),
			  "install libotf2-trace-dev, and build hotseat again");
#endif
}

static const struct {
	const char *name;
	const char *finding;
	struct error *(*run)(void);
} probes[PROBE_COUNT] = {
	[PROBE_INSTALLATION] = {"installation", "hotseat's own files are in place",
				probe_installation},
	[PROBE_LLVM] = {"llvm", "LLVM's IR can be read", probe_llvm},
	[PROBE_CLANG] = {"clang", "clang is installed", probe_clang},
	[PROBE_FLANG] = {"flang", "flang is installed", probe_flang},
	[PROBE_SHARED_MEMORY] = {"shared-memory", "System V shared memory can be made",
				 probe_shared_memory},
	[PROBE_PERF_EVENTS] = {"perf-events", "perf events are allowed", probe_perf_events},
	[PROBE_KERNEL_SAMPLES] = {"kernel-samples", "the kernel may be sampled",
				  probe_kernel_samples},
	[PROBE_HARDWARE_COUNTERS] = {"hardware-counters", "there are hardware counters",
				     probe_hardware_counters},
	[PROBE_BREAKPOINTS] = {"breakpoints", "hardware breakpoints can be set", probe_breakpoints},
	[PROBE_PTRACE] = {"ptrace", "programs that hotseat starts can be traced", probe_ptrace},
	[PROBE_ATTACH] = {"attach", "your running processes can be traced", probe_attach},
	[PROBE_LONG_SLICES] = {"long-slices", "the length of a time slice can be chosen",
			       probe_long_slices},
	[PROBE_BOLT] = {"bolt", "BOLT is installed", probe_bolt},
	[PROBE_OTF2] = {"otf2", "OTF2 can be read and written", probe_otf2},
};

const char *probe_name(enum probe probe)
{
	return probes[probe].name;
}

const char *probe_finding(enum probe probe)
{
	return probes[probe].finding;
}

struct error *probe_run(enum probe probe)
{
	struct error *err = probes[probe].run();
	if (err && !err->hint)
		return error_hint(err, "look for a limit or a sandbox that forbids it");
	return err;
}
