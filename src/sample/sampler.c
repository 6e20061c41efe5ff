#include "sample/sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/facts.h"
#include "sample/deep.h"
#include "sample/pause.h"
#include "sample/perf_reader.h"
#include "sample/poller.h"
#include "target/perf_alert.h"
#include "target/scheduling.h"
#include "target/thread_stop.h"

enum {
	PERF_FREQUENCY_HZ = 1000,
	PTRACE_FREQUENCY_HZ = 250,
	OFF_CPU_FREQUENCY_HZ = 100,
	LIGHT_OFF_CPU_FREQUENCY_HZ = 50,
	/// Each time that hotseat wakes may be a switch more for an observed program.
	OBSERVING_FREQUENCY_HZ = 12,
	OBSERVING_LOOKS = 8,
};
/// A process that starts threads faster than we can scan passes events on to them all the same.
enum {
	MOST_ATTACH_SCANS = 8
};

/// News comes in bursts, so after some we do not listen for more for this long.
#define NEWS_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_DRAIN_PAUSE_NS (50 * NS_PER_MS)
/// A light sampler stops no thread, so it need only drain for news, or when its caller wakes it.
#define LIGHT_DRAIN_PAUSE_NS NS_PER_S
/// How long to wait at the end for threads that were asked to stop. The kernel resumes any others.
#define LAST_STOPS_NS (500 * NS_PER_MS)
/// How long a signal may have to wait for a thread whose transfer we are finishing.
#define SIGNAL_CHECK_NS (5 * NS_PER_MS)

struct sampler {
	const struct sampler_options *options;
	struct supervisor *supervisor;
	struct sampler_method method;
	struct buffer note;

	struct sampling sampling;
	/// Its group is NULL under ptrace.
	struct perf_reader perf;
	struct perf_alert alert;
	struct poller poller;

	uint64_t news_pause_end_ns;
	/// When to look at perf's rings even if they are far from full, and the last such pause.
	uint64_t next_drain_ns;
	uint64_t drain_pause_ns;
	VEC(struct pollfd) watched;
};

static void end_task(void *context, struct task *task)
{
	struct sampler *sampler = context;
	deep_end(&sampler->sampling, task);
	poller_end(&sampler->poller, &sampler->sampling, task);
}

static struct error *attach_events(struct sampler *sampler)
{
	perf_raise_descriptor_limit();
	struct task_table *tasks = &sampler->sampling.tasks;
	AUTO(vec_release) pid_list added = {0};
	VEC_FOREACH(task, &tasks->tasks)
		VEC_PUSH(&added, (*task)->thread.tid);

	for (int scan = 0; scan < MOST_ATTACH_SCANS && added.count > 0; scan++) {
		sampler->perf.may_have_twins = scan > 0;
		VEC_FOREACH(tid, &added) {
			struct error *err = perf_group_add_thread(sampler->perf.group, *tid);
			// A descendant may belong to another user.
			const struct task *task = tasks_find(tasks, *tid);
			if (err && (err->system_code != EACCES ||
				    task->thread.pid == sampler->options->pid))
				return err;
			error_free(err);
		}
		added.count = 0;
		tasks_scan_family(tasks, &added);
	}
	// Code that was mapped between reading the maps and now was not announced.
	tasks_reread(tasks);
	return NULL;
}

static struct error *open_perf(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	struct perf_request request = {
		.events = options->events,
		.event_count = options->event_count,
		.frequency_hz = options->frequency_hz ? options->frequency_hz : PERF_FREQUENCY_HZ,
		.low_frequency_hz = options->low_frequency_hz,
		.period = options->period,
		.wants_kernel = options->wants_kernel,
		.is_light = options->is_light,
		.wants_switches = options->observer != NULL,
		.point_frequency_hz = options->observer ? options->observer->point_frequency_hz : 0,
		.work = options->observer ? options->observer->work : (struct periodic_event){0},
	};
	struct error *err = perf_group_open(&request, &sampler->perf.group);
	// The pump starts first, so that it inherits no event, and takes what comes during
	// attaching.
	if (!err && options->observer)
		err = perf_pump_start(sampler->perf.group, &sampler->perf.pump);
	if (!err)
		err = options->pid ? attach_events(sampler)
				   : perf_group_add_next_child(sampler->perf.group);
	if (err) {
		perf_reader_release(&sampler->perf);
		return err;
	}
	sampler->method.samples_kernel = sampler->perf.group->samples_kernel;
	sampler->method.frequency_hz = request.frequency_hz;
	if (perf_group_is_cramped(sampler->perf.group))
		buffer_printf(
			&sampler->note,
			"the limit on locked memory leaves room to copy only %s of each stack; "
			"raise `ulimit -l`",
			text_size(sampler->perf.group->stack_copy_bytes).text);
	return NULL;
}

/// A main thread can end before the others. Returns 0 if we are not attaching.
static pid_t living_thread(const struct sampler *sampler)
{
	VEC_FOREACH(task, &sampler->sampling.tasks.tasks)
		if ((*task)->thread.pid == sampler->options->pid)
			return (*task)->thread.tid;
	return sampler->options->pid;
}

static struct error *check_polling(const struct sampler *sampler)
{
	struct thread_activity activity;
	if (proc_thread_activity(getpid(), &activity))
		return thread_stop_check(living_thread(sampler));
	if (errno == EMFILE)
		return error_errno("cannot read /proc/PID/schedstat");
	return error_hint(error_new("this kernel has no /proc/PID/schedstat"),
			  "it must be built with CONFIG_SCHED_INFO");
}

/// `perf_error` is NULL if perf events were not tried.
static struct error *use_ptrace(struct sampler *sampler, const struct error *perf_error)
{
	const struct sampler_options *options = sampler->options;
	if (options->event_count > 1 || options->events[0] != event_cpu_time())
		return error_hint(error_new("only CPU time can be sampled under ptrace"),
				  "leave out -e");
	struct error *err = check_polling(sampler);
	if (err && perf_error)
		return error_hint(error_wrap(err, "%s; and", perf_error->message), "%s",
				  perf_error->hint);
	if (err)
		return err;

	if (perf_error)
		buffer_printf(&sampler->note, "%s; %s", perf_error->message, perf_error->hint);
	sampler->method.uses_ptrace = true;
	sampler->method.samples_kernel = false;
	sampler->method.frequency_hz =
		options->frequency_hz ? options->frequency_hz : PTRACE_FREQUENCY_HZ;
	if (options->ptrace_frequency_hz)
		sampler->method.frequency_hz = options->ptrace_frequency_hz;
	sampler->poller.cpu_metric = 0;
	sampler->poller.is_only_source = true;
	sampler->poller.period_ns = NS_PER_S / sampler->method.frequency_hz;
	return NULL;
}

static void poll_only(struct sampler *sampler, const struct error *perf_error)
{
	buffer_printf(&sampler->note, "%s; %s", perf_error->message, perf_error->hint);
	sampler->method.only_polls = true;
	sampler->poller.is_only_source = true;
}

static bool is_denial(const struct error *err)
{
	int code = err->system_code;
	return code == EACCES || code == EPERM || code == ENOSYS || code == ENOMEM;
}

static struct error *choose_method(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	if (options->prefers_ptrace)
		return use_ptrace(sampler, NULL);

	AUTO(error_release) struct error *err = open_perf(sampler);
	if (err && options->observer && (is_denial(err) || err->system_code == EMFILE)) {
		poll_only(sampler, err);
		return NULL;
	}
	if (err && is_denial(err) && options->event_count == 1 &&
	    options->events[0] == event_cpu_time())
		return use_ptrace(sampler, err);
	if (err || !options->off_cpu || options->is_light)
		return TAKE(err);
	err = check_polling(sampler);
	return err ? error_wrap(TAKE(err), "--off-cpu cannot read blocked threads") : NULL;
}

static struct error *find_process(struct sampler *sampler, pid_t pid)
{
	pid_t leader = (pid_t)proc_status_number(pid, "Tgid");
	if (leader && leader != pid)
		return error_hint(error_new("%d is a thread, not a process", pid), "write -p %d",
				  leader);
	if (kill(pid, 0) != 0 && errno == EPERM)
		return error_hint(error_new("process %d belongs to another user", pid),
				  "run hotseat as that user, or with sudo");

	AUTO(vec_release) pid_list added = {0};
	tasks_scan_threads(&sampler->sampling.tasks, pid, &added);
	if (added.count == 0)
		return error_hint(error_new("there is no process %d", pid), "`ps -e` lists them");
	tasks_scan_family(&sampler->sampling.tasks, &added);
	return NULL;
}

static struct poller make_poller(const struct sampler_options *options)
{
	struct poller poller = {
		.cpu_metric = NO_INDEX,
		.off_cpu_metric = options->off_cpu ? (uint32_t)options->event_count : NO_INDEX,
		.period_ns = NS_PER_S / OFF_CPU_FREQUENCY_HZ,
	};
	if (options->observer) {
		poller.period_ns = NS_PER_S / OBSERVING_FREQUENCY_HZ;
		poller.most_looks = OBSERVING_LOOKS;
	} else if (options->is_light) {
		poller.period_ns = NS_PER_S / LIGHT_OFF_CPU_FREQUENCY_HZ;
		poller.is_light = true;
	}
	return poller;
}

struct error *sampler_new(const struct sampler_options *options, struct sample_sink sink,
			  struct supervisor *supervisor, struct sampler **out)
{
	AUTO(sampler_release) struct sampler *sampler = memory_new(1, sizeof(*sampler));
	*sampler = (struct sampler){
		.options = options,
		.supervisor = supervisor,
		.sampling = {.sink = sink,
			     .returns = options->returns,
			     .leaves_deep_stacks = options->is_light,
			     .tasks = {.on_end = end_task,
				       .context = sampler,
				       .observer = options->observer}},
		.poller = make_poller(options),
	};
	struct error *err = options->pid ? find_process(sampler, options->pid) : NULL;
	if (!err)
		err = choose_method(sampler);
	if (err)
		return err;
	sampler->method.note = sampler->note.size ? buffer_text(&sampler->note) : NULL;
	*out = TAKE(sampler);
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	sampling_release(&sampler->sampling);
	perf_reader_release(&sampler->perf);
	perf_alert_release(&sampler->alert);
	buffer_release(&sampler->note);
	vec_release(&sampler->watched);
	free(sampler);
}

static bool is_polling(const struct sampler *sampler)
{
	return sampler->method.uses_ptrace || sampler->options->off_cpu;
}

void sampler_begin(struct sampler *sampler)
{
	// The program has inherited its own scheduling by now.
	scheduling_ask_for_quick_wakeups();
	if (is_polling(sampler))
		poller_start(&sampler->poller, &sampler->sampling);
	pid_t program = supervisor_program(sampler->supervisor);
	if (program && sampler->poller.is_only_source)
		tasks_get(&sampler->sampling.tasks, program, program);
}

static void drain(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->sampling;
	bool had_news = perf_reader_drain(&sampler->perf, sampling);
	perf_reader_count_losses(&sampler->perf, sampling, false);

	// A new thread's first samples are looked at soon, in case its stacks need stops.
	uint64_t now_ns = clock_now_ns();
	if (had_news) {
		sampler->news_pause_end_ns = now_ns + NEWS_PAUSE_NS;
		sampler->drain_pause_ns = NEWS_PAUSE_NS;
	} else if (sampler->options->is_light && now_ns >= sampler->news_pause_end_ns) {
		sampler->drain_pause_ns = LIGHT_DRAIN_PAUSE_NS;
	} else if (2 * sampler->drain_pause_ns < LONGEST_DRAIN_PAUSE_NS &&
		   sampler->drain_pause_ns) {
		sampler->drain_pause_ns *= 2;
	} else {
		sampler->drain_pause_ns = LONGEST_DRAIN_PAUSE_NS;
	}
	sampler->next_drain_ns = now_ns + sampler->drain_pause_ns;
}

static void take_stop(struct sampler *sampler, const struct stopped_thread *stopped)
{
	struct sampling *sampling = &sampler->sampling;
	struct task *task = tasks_find(&sampling->tasks, stopped->tid);
	if (!task || !task->stop_reasons) {
		sampling_resume(sampling, stopped);
		return;
	}

	struct thread_activity activity = task->poll.activity;
	if (is_polling(sampler))
		proc_thread_activity(stopped->tid, &activity);
	if (sampler->method.uses_ptrace)
		tasks_read_maps(&sampling->tasks, task);
	struct unwind_result result = sampling_unwind_live(sampling, task, &stopped->registers);
	sampling_resume(sampling, stopped);

	if (is_polling(sampler))
		poller_take_stop(&sampler->poller, sampling, task, &activity, result.end);
	if (task->stop_reasons & STOP_FOR_DEEP_STACK)
		deep_take_stop(sampling, task, stopped->registers.values[UNWIND_RSP], result);
	task->stop_reasons = 0;
}

static void take_stops(struct sampler *sampler)
{
	struct stopped_thread stopped;
	while (thread_stop_next(supervisor_program(sampler->supervisor), &stopped)) {
		struct task *task = tasks_find(&sampler->sampling.tasks, stopped.tid);
		if (stopped.alive)
			take_stop(sampler, &stopped);
		else if (task)
			task->stop_reasons = 0;
	}
}

static void watch(struct sampler *sampler, int fd)
{
	VEC_PUSH(&sampler->watched, (struct pollfd){.fd = fd, .events = POLLIN});
}

/// Returns true if the supervisor has a signal.
static bool sleep_until(struct sampler *sampler, uint64_t deadline_ns)
{
	uint64_t now_ns = clock_now_ns();
	sampler->watched.count = 0;
	watch(sampler, supervisor_fd(sampler->supervisor));
	for (size_t i = 0; sampler->perf.group && i < sampler->perf.group->cpus.count; i++) {
		const struct perf_cpu *cpu = &sampler->perf.group->cpus.items[i];
		if (!sampler->perf.pump)
			watch(sampler, cpu->samples.fd);
		if (now_ns >= sampler->news_pause_end_ns)
			watch(sampler, cpu->news.fd);
	}
	VEC_FOREACH(transfer, &sampler->sampling.transfers) {
		VEC_PUSH(&sampler->watched,
			 (struct pollfd){.fd = transfer->fd,
					 .events = short_transfer_events(transfer)});
		deadline_ns = MIN(deadline_ns, now_ns + SIGNAL_CHECK_NS);
	}
	if (sampler->alert.is_on)
		watch(sampler, sampler->alert.fd);
	struct timespec timeout = clock_timespec(deadline_ns > now_ns ? deadline_ns - now_ns : 0);
	if (ppoll(sampler->watched.items, sampler->watched.count, &timeout, NULL) <= 0)
		return false;
	if (sampler->alert.is_on && VEC_LAST(&sampler->watched).revents)
		perf_alert_acknowledge(&sampler->alert);
	return sampler->watched.items[0].revents;
}

static void sleep_and_collect(struct sampler *sampler, uint64_t deadline_ns)
{
	bool has_signal = sleep_until(sampler, deadline_ns);
	if (has_signal)
		supervisor_handle_signals(sampler->supervisor);
	// A stopped thread's code must be known before it is unwound.
	if (sampler->perf.group)
		drain(sampler);
	if (has_signal)
		take_stops(sampler);
	sampling_advance_transfers(&sampler->sampling);
}

void sampler_run(struct sampler *sampler, uint64_t deadline_ns)
{
	struct sampling *sampling = &sampler->sampling;
	if (is_polling(sampler)) {
		uint64_t poll_ns = poller_serve(&sampler->poller, sampling, clock_now_ns());
		deadline_ns = MIN(deadline_ns, poll_ns);
	}
	if (sampler->perf.group) {
		uint64_t now_ns = clock_now_ns();
		uint64_t stop_ns = deep_serve(sampling, now_ns);
		deadline_ns = MIN(deadline_ns, MIN(stop_ns, sampler->next_drain_ns));
		perf_alert_set(&sampler->alert, sampler->perf.group,
			       deep_wants_alert(sampling, now_ns));
	}
	sleep_and_collect(sampler, deadline_ns);
}

void sampler_shift(struct sampler *sampler, enum perf_gear gear)
{
	if (!sampler->perf.group)
		return;
	perf_group_shift(sampler->perf.group, gear);
	drain(sampler);
}

const char *sampler_pause(struct sampler *sampler, pid_t pid, struct pause_action action)
{
	const char *obstacle = pause_process(&sampler->sampling, sampler->supervisor, pid, action);
	take_stops(sampler);
	return obstacle;
}

void sampler_list_processes(const struct sampler *sampler, pid_list *out)
{
	VEC_FOREACH(process, &sampler->sampling.tasks.processes)
		VEC_PUSH(out, (*process)->pid);
}

static bool awaits_stop(const struct sampler *sampler)
{
	VEC_FOREACH(task, &sampler->sampling.tasks.tasks) {
		if ((*task)->stop_reasons &&
		    !proc_thread_has_ended((*task)->thread.pid, (*task)->thread.tid))
			return true;
	}
	return sampler->sampling.transfers.count > 0;
}

size_t sampler_finish(struct sampler *sampler)
{
	if (sampler->perf.group)
		perf_group_stop(sampler->perf.group);
	uint64_t deadline_ns = clock_now_ns() + LAST_STOPS_NS;
	do
		sleep_and_collect(sampler, awaits_stop(sampler) ? deadline_ns : 0);
	while (awaits_stop(sampler) && clock_now_ns() < deadline_ns);

	if (sampler->perf.group)
		perf_reader_count_losses(&sampler->perf, &sampler->sampling, true);
	sampling_end_transfers(&sampler->sampling);
	perf_reader_release(&sampler->perf);
	tasks_reread(&sampler->sampling.tasks);
	size_t process_count = sampler->sampling.tasks.processes.count;
	tasks_clear(&sampler->sampling.tasks);
	return process_count;
}

struct sampler_method sampler_method(const struct sampler *sampler)
{
	return sampler->method;
}

void sampler_method_describe(struct sampler_method method, struct profile *profile)
{
	const char *name = method.uses_ptrace ? "ptrace" : "perf";
	profile_set_text(profile, FACT_SAMPLER, method.only_polls ? "proc" : name);
	profile_set_text(profile, FACT_SAMPLER_NOTE, method.note);
	profile_set_count(profile, FACT_FREQUENCY_HZ, method.frequency_hz);
	profile_set_count(profile, FACT_KERNEL_SAMPLED, method.samples_kernel);
}

struct sampler_counts sampler_counts(const struct sampler *sampler)
{
	return sampler->sampling.counts;
}

uint32_t sampler_thread_count(const struct sampler *sampler)
{
	return sampler->sampling.tasks.added_count;
}

bool sampler_saw_several_processes(const struct sampler *sampler)
{
	return sampler->sampling.tasks.has_had_several_processes;
}

bool sampler_has_process(const struct sampler *sampler, pid_t pid)
{
	return tasks_find_process(&sampler->sampling.tasks, pid) != NULL;
}

size_t sampler_module_count(const struct sampler *sampler)
{
	return sampler->sampling.tasks.modules.entries.count;
}

const struct sampled_module *sampler_module(const struct sampler *sampler, uint32_t index)
{
	return sampler->sampling.tasks.modules.entries.items[index].module;
}
