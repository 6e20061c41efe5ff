#include "target/perf_group.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/job.h"
#include "target/proc.h"

enum {
	KIB = 1024,
	/// The most that the kernel copies.
	FULL_STACK_COPY_BYTES = 64 * KIB - 8,
	/// A sample takes room for a full copy whatever it holds, so this is an eighth of a second.
	LARGEST_RING_BYTES = 8 * KIB * KIB,
	/// Rings take about 0.3 ms a megabyte to set up and to free.
	LIGHT_STACK_COPY_BYTES = 32 * KIB,
	LIGHT_RING_DIVISOR = 4,
	SMALLEST_RING_BYTES = 32 * KIB,
	ALL_RINGS_BYTES = 256 * KIB * KIB,
	LEAST_SAMPLES_IN_RING = 4,
	SAMPLE_BYTES_PER_NEWS_BYTE = 8,
	/// A switch takes 64 bytes, so the largest ring of a light group has room for 32,768. It is
	/// drained early, as hotseat may wait long for a CPU among many runnable threads.
	SWITCH_WAKE_FRACTION = 4,
	/// A ring is drained once this share of it is used.
	WAKE_FRACTION = 2,
	/// PERF_FORMAT_LOST, which older headers lack.
	FORMAT_LOST = 1 << 4,
};

static void release_rings(struct perf_group *group)
{
	VEC_FOREACH(cpu, &group->cpus) {
		perf_ring_release(&cpu->samples);
		perf_ring_release(&cpu->news);
		perf_ring_release(&cpu->switches);
	}
}

static uint32_t wanted_copy_bytes(const struct perf_group *group)
{
	return group->request.is_light ? LIGHT_STACK_COPY_BYTES : FULL_STACK_COPY_BYTES;
}

/// Returns false with errno set.
static bool open_rings(struct perf_group *group, size_t ring_bytes)
{
	// With switches, samples are few and threads many.
	bool wants_switches = group->request.wants_switches;
	size_t sample_bytes = wants_switches ? ring_bytes / 2 : ring_bytes;
	size_t news_bytes =
		wants_switches ? ring_bytes / 2 : ring_bytes / SAMPLE_BYTES_PER_NEWS_BYTE;
	VEC_FOREACH(cpu, &group->cpus)
		if (!perf_ring_open(cpu->number, sample_bytes, sample_bytes / WAKE_FRACTION,
				    &cpu->samples) ||
		    !perf_ring_open(cpu->number, news_bytes, 1, &cpu->news) ||
		    (wants_switches &&
		     !perf_ring_open(cpu->number, ring_bytes, ring_bytes / SWITCH_WAKE_FRACTION,
				     &cpu->switches)))
			return false;
	size_t share = sample_bytes / LEAST_SAMPLES_IN_RING;
	group->stack_copy_bytes =
		share < wanted_copy_bytes(group) ? share : wanted_copy_bytes(group);
	return true;
}

static struct error *open_largest_rings(struct perf_group *group, size_t ranks_on_host)
{
	size_t divisor = group->request.is_light ? LIGHT_RING_DIVISOR : 1;
	size_t ring_bytes = LARGEST_RING_BYTES / divisor;
	while (ring_bytes * group->cpus.count * ranks_on_host > ALL_RINGS_BYTES / divisor &&
	       ring_bytes > SMALLEST_RING_BYTES)
		ring_bytes /= 2;
	for (; ring_bytes >= SMALLEST_RING_BYTES; ring_bytes /= 2) {
		if (open_rings(group, ring_bytes))
			return NULL;
		if (errno != ENOMEM)
			return perf_open_error(event_cpu_time());
		release_rings(group);
	}
	errno = ENOMEM;
	return error_hint(
		error_errno("the limit on locked memory leaves no room for perf's buffers"),
		"raise `ulimit -l`, or end the other profilers that you are running");
}

static struct perf_event_attr common_attribute(const struct perf_group *group)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = group->counts_losses ? FORMAT_LOST : 0,
		.disabled = true,
		.inherit = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = PERF_CLOCK,
	};
}

static struct perf_event_attr news_attribute(const struct perf_group *group)
{
	struct perf_event_attr attribute = common_attribute(group);
	attribute.mmap = true;
	attribute.mmap2 = true;
	attribute.build_id = group->has_build_ids;
	attribute.comm = true;
	attribute.comm_exec = true;
	attribute.task = true;
	return attribute;
}

static struct perf_event_attr sample_attribute(const struct perf_group *group,
					       const struct event_kind *event, int cpu,
					       enum perf_gear gear)
{
	struct perf_event_attr attribute = common_attribute(group);
	attribute.type = event->type;
	attribute.config = perf_config_for_cpu(event, cpu);
	attribute.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attribute.sample_regs_user = PERF_SAMPLED_REGISTERS;
	attribute.sample_stack_user = group->stack_copy_bytes;
	if (group->samples_kernel) {
		attribute.exclude_kernel = false;
		attribute.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attribute.exclude_callchain_user = true;
	}

	// Asking for the period along with a fixed one would make software events sample every
	// time.
	if (gear == PERF_GEAR_LOW) {
		attribute.sample_period = NS_PER_S / group->request.low_frequency_hz;
	} else if (event == event_cpu_time()) {
		attribute.sample_period = NS_PER_S / group->request.frequency_hz;
	} else if (group->request.period) {
		attribute.sample_period = group->request.period;
	} else {
		attribute.freq = true;
		attribute.sample_freq = group->request.frequency_hz;
		attribute.sample_type |= PERF_SAMPLE_PERIOD;
	}
	return attribute;
}

static struct perf_event_attr switch_attribute(const struct perf_group *group)
{
	struct perf_event_attr attribute = common_attribute(group);
	attribute.context_switch = true;
	return attribute;
}

static struct perf_event_attr point_attribute(const struct perf_group *group)
{
	struct perf_event_attr attribute = common_attribute(group);
	attribute.config = event_cpu_time()->config;
	attribute.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attribute.sample_stack_user = PERF_POINT_STACK_BYTES;
	attribute.sample_regs_user = PERF_SAMPLED_REGISTERS;
	attribute.sample_period = NS_PER_S / MAX(group->request.point_frequency_hz, 1);
	return attribute;
}

static struct perf_event_attr work_attribute(const struct perf_group *group, int cpu)
{
	struct perf_event_attr attribute = point_attribute(group);
	attribute.type = group->request.work.kind->type;
	attribute.config = perf_config_for_cpu(group->request.work.kind, cpu);
	attribute.sample_period = group->request.work.period;
	return attribute;
}

static struct perf_event_attr source_attribute(const struct perf_group *group, uint32_t event,
					       int cpu, enum perf_gear gear)
{
	switch (event) {
	case PERF_SOURCE_NEWS:
		return news_attribute(group);
	case PERF_SOURCE_SWITCHES:
		return switch_attribute(group);
	case PERF_SOURCE_POINTS:
		return point_attribute(group);
	case PERF_SOURCE_WORK:
		return work_attribute(group, cpu);
	default:
		return sample_attribute(group, group->request.events[event], cpu, gear);
	}
}

static const struct perf_ring *source_ring(const struct perf_cpu *cpu, uint32_t event)
{
	if (event == PERF_SOURCE_SWITCHES)
		return &cpu->switches;
	return event == PERF_SOURCE_NEWS ? &cpu->news : &cpu->samples;
}

static bool is_accepted(struct perf_event_attr attribute)
{
	AUTO(fd_close) int fd = perf_open(&attribute, 0, -1);
	return fd >= 0;
}

/// Turns on, one by one, what the kernel accepts.
static void probe_kernel(struct perf_group *group)
{
	group->counts_losses = true;
	group->counts_losses = is_accepted(news_attribute(group));
	group->has_build_ids = true;
	group->has_build_ids = is_accepted(news_attribute(group));

	struct perf_event_attr with_kernel = common_attribute(group);
	with_kernel.exclude_kernel = false;
	group->samples_kernel = group->request.wants_kernel && is_accepted(with_kernel);
}

static struct error *check_request(const struct perf_group *group)
{
	const struct perf_request *request = &group->request;
	long highest_hz;
	if (proc_setting("kernel/perf_event_max_sample_rate", &highest_hz) &&
	    MAX(request->frequency_hz, request->point_frequency_hz) > highest_hz)
		return error_hint(
			error_new("the kernel allows at most %ld samples a second", highest_hz),
			"lower -F, or raise kernel.perf_event_max_sample_rate with sysctl");
	for (size_t i = 0; i < request->event_count; i++)
		if (request->events[i]->needs_kernel && !group->samples_kernel)
			return error_hint(
				error_new("%s happen in the kernel, which is not being sampled",
					  request->events[i]->name),
				"`sudo sysctl kernel.perf_event_paranoid=1` allows that; "
				"--off-cpu shows where threads block without it");
	return NULL;
}

struct error *perf_group_open(const struct perf_request *request, struct perf_group **out)
{
	AUTO(perf_group_release) struct perf_group *group = memory_new(1, sizeof(*group));
	group->request = *request;
	group->own_pid = getpid();
	AUTO(vec_release) cpu_list cpus = {0};
	perf_list_cpus(&cpus);
	// A launcher binds each rank to its own CPUs, and a host may have a hundred ranks.
	struct job_membership job =
		request->covers_all_ranks ? (struct job_membership){0} : job_detect();
	cpu_set_t own;
	bool is_bound = job.is_parallel && sched_getaffinity(0, sizeof(own), &own) == 0;
	VEC_FOREACH(number, &cpus)
		if (!is_bound || CPU_ISSET(*number, &own))
			VEC_PUSH(&group->cpus, (struct perf_cpu){.number = *number});

	struct error *err = open_largest_rings(group, job.is_parallel ? job.ranks_on_host : 1);
	if (err)
		return err;
	probe_kernel(group);
	*out = TAKE(group);
	return NULL;
}

void perf_group_close(struct perf_group *group)
{
	VEC_FOREACH(source, &group->sources)
		fd_close(&source->fd);
	release_rings(group);
	vec_release(&group->sources);
	vec_release(&group->cpus);
	index_map_release(&group->by_id);
	free(group);
}

bool perf_group_is_cramped(const struct perf_group *group)
{
	return group->stack_copy_bytes < wanted_copy_bytes(group);
}

/// `tid` 0 stands for the next child. Returns false with errno set.
static bool add_source(struct perf_group *group, pid_t tid, const struct perf_cpu *cpu,
		       uint32_t event, enum perf_gear gear)
{
	struct perf_event_attr attribute = source_attribute(group, event, cpu->number, gear);
	// Our own copy stays off, as we never exec. The child's comes on when it does.
	attribute.enable_on_exec = tid == 0 && gear == PERF_GEAR_FULL;
	int fd = perf_open_aside(&attribute, tid, cpu->number);
	if (fd < 0)
		return false;
	VEC_PUSH(&group->sources, (struct perf_source){
					  .fd = fd,
					  .cpu = cpu->number,
					  .event = event,
					  .period = attribute.freq ? 0 : attribute.sample_period,
					  .gear = gear,
				  });

	uint64_t id;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
	    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, source_ring(cpu, event)->fd) != 0)
		return false;
	index_map_put(&group->by_id, id, (uint32_t)group->sources.count - 1);
	return tid == 0 || gear != PERF_GEAR_FULL || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

struct error *perf_group_add_thread(struct perf_group *group, pid_t tid)
{
	struct error *err = group->sources.count == 0 ? check_request(group) : NULL;
	if (err)
		return err;
	VEC_FOREACH(cpu, &group->cpus) {
		if (!add_source(group, tid, cpu, PERF_SOURCE_NEWS, PERF_GEAR_FULL) ||
		    (group->request.wants_switches &&
		     !add_source(group, tid, cpu, PERF_SOURCE_SWITCHES, PERF_GEAR_FULL)) ||
		    (group->request.point_frequency_hz &&
		     !add_source(group, tid, cpu, PERF_SOURCE_POINTS, PERF_GEAR_FULL)))
			return errno == ESRCH ? NULL : perf_open_error(event_cpu_time());
		if (group->request.work.kind &&
		    !add_source(group, tid, cpu, PERF_SOURCE_WORK, PERF_GEAR_FULL))
			return errno == ESRCH ? NULL : perf_open_error(group->request.work.kind);
		for (uint32_t i = 0; i < group->request.event_count; i++)
			if (!add_source(group, tid, cpu, i, PERF_GEAR_FULL))
				return errno == ESRCH ? NULL
						      : perf_open_error(group->request.events[i]);
		if (group->request.low_frequency_hz &&
		    !add_source(group, tid, cpu, 0, PERF_GEAR_LOW))
			return errno == ESRCH ? NULL : perf_open_error(event_cpu_time());
	}
	return NULL;
}

struct error *perf_group_add_next_child(struct perf_group *group)
{
	return perf_group_add_thread(group, 0);
}

void perf_group_stop(struct perf_group *group)
{
	VEC_FOREACH(source, &group->sources)
		ioctl(source->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void switch_gear(const struct perf_group *group, enum perf_gear gear, unsigned long request)
{
	VEC_FOREACH(source, &group->sources)
		if (perf_source_has_samples(source) && source->gear == gear)
			ioctl(source->fd, request, 0);
}

/// A new period would not reach the copies that threads have inherited, but switching an event on
/// or off does. So each gear has events of its own.
void perf_group_shift(struct perf_group *group, enum perf_gear gear)
{
	switch_gear(group, gear, PERF_EVENT_IOC_ENABLE);
	group->previous_gear = group->gear;
	group->gear = gear;
	group->shift_ns = clock_now_ns();
	if (group->previous_gear != gear)
		switch_gear(group, group->previous_gear, PERF_EVENT_IOC_DISABLE);
}

bool perf_group_vet_sample(struct perf_group *group, uint32_t source, pid_t pid, uint64_t time_ns)
{
	enum perf_gear gear = group->sources.items[source].gear;
	// A shift switches on our own copy of an event too.
	if (group->shift_ns && pid == group->own_pid)
		return false;
	if (time_ns < group->shift_ns)
		return gear == group->previous_gear;
	// Each exec switches the full gear on in its process.
	if (gear != group->gear)
		switch_gear(group, gear, PERF_EVENT_IOC_DISABLE);
	return gear == group->gear;
}

struct perf_losses perf_group_losses(const struct perf_group *group)
{
	struct perf_losses losses = {0};
	VEC_FOREACH(source, &group->sources) {
		struct {
			uint64_t value;
			uint64_t lost;
		} reading;
		if (!group->counts_losses ||
		    read(source->fd, &reading, sizeof(reading)) != sizeof(reading))
			continue;
		if (source->event == PERF_SOURCE_NEWS)
			losses.news += reading.lost;
		else if (source->event == PERF_SOURCE_SWITCHES)
			losses.switches += reading.lost;
		else
			losses.samples += reading.lost;
	}
	return losses;
}
