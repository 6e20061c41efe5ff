#include "trace/counters.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/facts.h"

/// METRIC_CPU_TIME is the sampled one, so the counter goes by perf's name.
#define METRIC_TASK_CLOCK "task-clock"
#define DISPLACED                                                                               \
	"the processor had no register for it all the time, and a share would be a guess; ask " \
	"for fewer hardware counters, or keep to one type of core with taskset"

/// What rdpmc takes, roughly. It is not measured, as hotseat might not be allowed to run it.
#define RDPMC_COST_NS 15.0

enum {
	TIMED_READINGS = 32,
	TIMING_ROUNDS = 5,
};

struct counter_set {
	struct counter_plan *plan;
	struct recording *recording;
	/// Those in the plan, in its order.
	size_t count;
	const struct event_kind *events[MAX_COUNTERS];
	struct metric_id metrics[MAX_COUNTERS];
	double reading_ns;
};

static struct error *add_event(struct counter_choice *choice, const char *name)
{
	const struct event_kind *event = NULL;
	struct error *err = event_find(name, &event);
	if (err)
		return error_wrap(err, "--counters");
	for (size_t i = 0; i < choice->count; i++)
		if (choice->events[i] == event)
			return NULL;
	if (choice->count == MAX_COUNTERS)
		return error_hint(error_new("--counters takes at most %d", MAX_COUNTERS),
				  "read the others in a second run");
	choice->events[choice->count++] = event;
	return NULL;
}

struct error *counter_choice_add(struct counter_choice *choice, const char *list)
{
	AUTO(memory_release) char *names = string_copy(list);
	struct error *err = NULL;
	for (char *rest = names; rest && !err;)
		err = add_event(choice, strsep(&rest, ","));
	return err;
}

static enum counter_source source_of(const struct event_kind *event)
{
	if (event == event_cpu_time())
		return SOURCE_CPU_TIME;
	if (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_PAGE_FAULTS)
		return SOURCE_PAGE_FAULTS;
	if (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		return SOURCE_CONTEXT_SWITCHES;
	return SOURCE_PERF;
}

static const char *metric_name(const struct event_kind *event)
{
	return event == event_cpu_time() ? METRIC_TASK_CLOCK : event->name;
}

/// A pinned counter is never multiplexed: it has a register, or it fails for good.
static struct perf_event_attr attribute_of(const struct event_kind *event)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = event->type,
		.config = event->config,
		.read_format = PERF_READING_FORMAT,
		.pinned = true,
		.exclude_kernel = !event->needs_kernel,
		.exclude_hv = true,
	};
}

/// `failure` is an errno or COUNTER_DISPLACED. The caller frees the result.
static char *explain_failure(const struct event_kind *event, uint32_t failure)
{
	if (failure == COUNTER_DISPLACED)
		return string_copy(DISPLACED);
	if (failure == ENOENT || failure == EOPNOTSUPP || failure == ENODEV)
		return string_copy("this machine has no hardware counter for it, as few virtual "
				   "machines do; page-faults, context-switches and cpu-time work "
				   "everywhere");
	if (failure == EACCES && event->needs_kernel)
		return string_copy("it is counted in the kernel; `sudo sysctl "
				   "kernel.perf_event_paranoid=1` allows that");
	if (failure != EACCES && failure != EPERM && failure != ENOSYS)
		return string_format("a thread could not open it: %s", strerror((int)failure));

	errno = (int)failure;
	AUTO(error_release) struct error *err = perf_open_error(event);
	return string_format("%s; %s", err->message, err->hint);
}

static void note_missing(struct counter_set *set, const struct event_kind *event, uint32_t failure)
{
	AUTO(memory_release)
	char *name = string_format(FACT_MISSING_COUNTER "%s", metric_name(event));
	AUTO(memory_release) char *cause = explain_failure(event, failure);
	profile_set_text(set->recording->profile, name, cause);
}

static bool is_counting(int fd)
{
	struct perf_reading reading;
	return read(fd, &reading, sizeof(reading)) == sizeof(reading) &&
	       reading.enabled_ns == reading.running_ns;
}

static bool allows_rdpmc(int fd)
{
	size_t size = (size_t)getpagesize();
	struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return false;
	bool allowed = page->cap_user_rdpmc;
	munmap(page, size);
	return allowed;
}

/// Makes the system calls that a traced thread does.
static void read_once(enum counter_source source, int fd)
{
	struct rusage usage;
	uint64_t id;
	if (source == SOURCE_CPU_TIME) {
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	} else if (source == SOURCE_PERF) {
		ioctl(fd, PERF_EVENT_IOC_ID, &id);
		is_counting(fd);
	} else {
		getrusage(RUSAGE_THREAD, &usage);
	}
}

static double measure_reading_ns(enum counter_source source, int fd)
{
	if (source == SOURCE_PERF && allows_rdpmc(fd))
		return RDPMC_COST_NS;
	double least_ns = INFINITY;
	for (int round = 0; round < TIMING_ROUNDS; round++) {
		uint64_t start_ns = clock_now_ns();
		for (int i = 0; i < TIMED_READINGS; i++)
			read_once(source, fd);
		least_ns = fmin(least_ns, (double)(clock_now_ns() - start_ns) / TIMED_READINGS);
	}
	return least_ns;
}

static bool uses_rusage(enum counter_source source)
{
	return source == SOURCE_PAGE_FAULTS || source == SOURCE_CONTEXT_SWITCHES;
}

static void add_to_plan(struct counter_set *set, const struct event_kind *event, int fd)
{
	enum counter_source source = source_of(event);
	bool is_paid_for = false;
	for (size_t i = 0; i < set->count; i++)
		is_paid_for |= uses_rusage(source) && uses_rusage(source_of(set->events[i]));
	if (!is_paid_for)
		set->reading_ns += measure_reading_ns(source, fd);

	set->plan->counters[set->count].source = source;
	set->plan->counters[set->count].attribute = attribute_of(event);
	set->events[set->count] = event;
	set->metrics[set->count] =
		profile_add_metric(set->recording->profile,
				   (struct metric){metric_name(event), event->unit, BASIS_EXACT});
	AUTO(memory_release) char *fact = string_format(FACT_COUNTER "%s", metric_name(event));
	profile_set_count(set->recording->profile, fact, 1);
	set->plan->count = ++set->count;
}

struct counter_set *counter_set_new(const struct counter_choice *choice, struct counter_plan *plan,
				    struct recording *recording)
{
	struct counter_set *set = memory_new(1, sizeof(*set));
	set->plan = plan;
	set->recording = recording;

	// Each is tried while the earlier ones are open, as they all have to fit at once.
	AUTO(vec_release) VEC(int) fds = {0};
	for (size_t i = 0; i < choice->count; i++) {
		const struct event_kind *event = choice->events[i];
		struct perf_event_attr attribute = attribute_of(event);
		bool is_perf = source_of(event) == SOURCE_PERF;
		int fd = is_perf ? perf_open(&attribute, 0, -1) : -1;
		if (is_perf && fd < 0)
			note_missing(set, event, errno);
		else if (is_perf && !is_counting(fd))
			note_missing(set, event, COUNTER_DISPLACED);
		else
			add_to_plan(set, event, fd);
		VEC_PUSH(&fds, fd);
	}
	VEC_FOREACH(fd, &fds)
		fd_close(fd);
	return set;
}

void counter_set_free(struct counter_set *set)
{
	free(set);
}

double counter_set_call_cost_ns(const struct counter_set *set)
{
	return 2 * set->reading_ns;
}

unsigned counter_set_events_per_call(const struct counter_set *set)
{
	return set->count ? 2 * (set->count + 1) : 0;
}

void counter_set_decode(struct counter_set *set, struct thread_id thread,
			const struct payload *payload)
{
	for (size_t i = 0; i < set->count && i < payload->count; i++) {
		struct event_detail detail = {
			.kind = DETAIL_COUNTER,
			.counter = {.metric = set->metrics[i], .value = payload->values[i]},
		};
		recording_add_detail(set->recording, thread, payload->time_ns, &detail);
	}
}

void counter_set_note_failures(struct counter_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		uint32_t failure = set->plan->counters[i].failure;
		if (failure)
			note_missing(set, set->events[i], failure);
	}
	if (set->plan->reopenings > 0)
		recording_warn(
			set->recording,
			error_new("the program closed a counter's descriptor; what that "
				  "counted since the last traced call or return is missing"));
}
