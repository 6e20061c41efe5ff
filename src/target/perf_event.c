#include "target/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signal_hold.h"
#include "target/proc.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/// The highest level at which users may sample their own programs.
enum {
	USER_SAMPLING_LEVEL = 2,
	PMU_TYPE_SHIFT = 32
};

static const struct event_kind events[] = {
	{"cpu-time", "ns", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false},
	{"page-faults", "count", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false},
	{"minor-faults", "count", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, false},
	{"major-faults", "count", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, false},
	{"context-switches", "count", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true},
	{"cpu-migrations", "count", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, true},
	{"cycles", "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false},
	{"instructions", "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false},
	{"cache-references", "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, false},
	{"cache-misses", "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, false},
	{"branches", "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, false},
	{"branch-misses", "count", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, false},
};

static const struct {
	const char *alias;
	const char *name;
} aliases[] = {
	{"task-clock", "cpu-time"},	     {"cpu-clock", "cpu-time"},
	{"faults", "page-faults"},	     {"cs", "context-switches"},
	{"migrations", "cpu-migrations"},    {"cpu-cycles", "cycles"},
	{"branch-instructions", "branches"},
};

static const char *const hybrid_pmus[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};

const struct event_kind *event_cpu_time(void)
{
	return &events[0];
}

struct error *event_find(const char *name, const struct event_kind **out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(aliases); i++)
		if (strcmp(aliases[i].alias, name) == 0)
			name = aliases[i].name;

	AUTO(buffer_release) struct buffer known = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(events); i++) {
		if (strcmp(events[i].name, name) == 0) {
			*out = &events[i];
			return NULL;
		}
		buffer_printf(&known, "%s%s", i ? ", " : "", events[i].name);
	}
	return error_hint(error_new("unknown event '%s'", name), "the events are %s",
			  buffer_text(&known));
}

/// Appends the numbers of a file that holds ranges, such as "0-3,8".
static void read_ranges(const char *path, cpu_list *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	AUTO(error_release) struct error *err = file_read(path, &text);
	for (char *rest = (char *)buffer_text(&text); *rest >= '0' && *rest <= '9';) {
		long first = strtol(rest, &rest, 10);
		long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
		for (long number = first; number <= last; number++)
			VEC_PUSH(out, (int)number);
		rest += *rest == ',';
	}
}

void perf_list_cpus(cpu_list *out)
{
	read_ranges("/sys/devices/system/cpu/online", out);
	if (out->count > 0)
		return;
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		VEC_PUSH(out, cpu);
}

static void read_pmu_file(const char *pmu, const char *name, cpu_list *out)
{
	AUTO(memory_release) char *path = string_format(PMU_FOLDER "/%s/%s", pmu, name);
	read_ranges(path, out);
}

uint64_t perf_config_for_cpu(const struct event_kind *event, int cpu)
{
	for (size_t i = 0; event->type == PERF_TYPE_HARDWARE && i < ARRAY_LENGTH(hybrid_pmus);
	     i++) {
		AUTO(vec_release) cpu_list cpus = {0};
		AUTO(vec_release) cpu_list type = {0};
		read_pmu_file(hybrid_pmus[i], "cpus", &cpus);
		read_pmu_file(hybrid_pmus[i], "type", &type);
		VEC_FOREACH(member, &cpus)
			if (*member == cpu && type.count == 1)
				return (uint64_t)type.items[0] << PMU_TYPE_SHIFT | event->config;
	}
	return event->config;
}

static int move_beyond_limit(int fd)
{
	struct rlimit limit;
	if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max ||
	    (rlim_t)fd < limit.rlim_cur / 4 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) != 0)
		return fd;
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
	setrlimit(RLIMIT_NOFILE, &limit);
	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

int perf_open(const struct perf_event_attr *attribute, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attribute, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool event_can_be_sampled(struct periodic_event event)
{
	struct perf_event_attr attribute = {
		.size = sizeof(attribute),
		.type = event.kind->type,
		.config = event.kind->config,
		.sample_period = event.period,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	AUTO(fd_close) int fd = perf_open(&attribute, 0, -1);
	return fd >= 0;
}

int perf_open_aside(const struct perf_event_attr *attribute, pid_t tid, int cpu)
{
	return move_beyond_limit(perf_open(attribute, tid, cpu));
}

static struct error *denial(void)
{
	long level = 0;
	struct error *err = error_errno("perf events are denied");
	if (proc_setting("kernel/perf_event_paranoid", &level) && level > USER_SAMPLING_LEVEL)
		return error_hint(err,
				  "kernel.perf_event_paranoid is %ld; `sudo sysctl "
				  "kernel.perf_event_paranoid=2` allows them",
				  level);
	return error_hint(err, "a seccomp filter or security module must allow perf_event_open (in "
			       "Docker, add --cap-add PERFMON)");
}

struct error *perf_open_error(const struct event_kind *event)
{
	bool is_unsupported = errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV;
	if (errno == EACCES || errno == EPERM || errno == ENOSYS)
		return denial();
	if (is_unsupported && event->type == PERF_TYPE_HARDWARE)
		return error_hint(
			error_new("this machine has no hardware counter for %s", event->name),
			"virtual machines seldom do; leave out -e to sample CPU time");
	if (errno == EMFILE)
		return error_hint(
			error_errno("cannot sample %s", event->name),
			"each thread needs a few descriptors for each CPU; raise `ulimit -n`");
	return error_errno("cannot sample %s", event->name);
}

static void *open_and_close(void *unused)
{
	struct perf_event_attr attribute = {
		.size = sizeof(attribute),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	int fd = perf_open(&attribute, 0, -1);
	if (fd >= 0)
		close(fd);
	return unused;
}

void perf_warm_up(void)
{
	pthread_t thread;
	if (signal_hold_create_thread(open_and_close, NULL, &thread) == 0)
		pthread_detach(thread);
	// On a single CPU, it would otherwise start only when this one sleeps.
	sched_yield();
}

void perf_raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}
