#include "causal/engine.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/preload.h"
#include "causal/members.h"
#include "causal/point_reader.h"
#include "causal/ranks.h"
#include "target/scheduling.h"

#define SAMPLING_PAUSE_NS NS_PER_MS

struct engine {
	struct segment segment;
	struct causal_session *session;
	string_list settings;
	/// As hotseat was given it, and as programs are to inherit it.
	struct rlimit descriptor_limit;
	/// The lines that are marked in each of the session's windows.
	VEC(uint32_t) marked[2];
	uint32_t window_serial;
	/// Events that count the CPU time of a process and its descendants.
	VEC(int) cpu_clocks;

	pthread_t thread;
	bool has_thread;
	/// Event descriptors: one that ends the thread, and one that tells of mappings.
	int finish_fd;
	int mapping_fd;

	/// Guards all that follows.
	pthread_mutex_t lock;
	struct members members;
	size_t taken_mappings;
	struct point_reader points;
};

static pthread_mutex_t *lock(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	return &engine->lock;
}

static void unlock(pthread_mutex_t **held)
{
	pthread_mutex_unlock(*held);
}

#define HOLD_LOCK(engine) AUTO(unlock) __attribute__((unused)) pthread_mutex_t *held = lock(engine)

/// Counts from the next exec of a thread or of its children on. `tid` 0 is the calling thread.
static struct error *count_cpu_time(struct engine *engine, pid_t tid)
{
	struct perf_event_attr attribute = {
		.size = sizeof(attribute),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.disabled = true,
		.inherit = true,
		.enable_on_exec = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	int fd = perf_open(&attribute, tid, -1);
	if (fd < 0)
		return perf_open_error(event_cpu_time());
	VEC_PUSH(&engine->cpu_clocks, fd);
	return NULL;
}

static struct error *open_session(struct engine *engine)
{
	struct tick_clock clock = tick_clock_begin(true);
	struct error *err = tickers_check();
	if (!err)
		err = segment_create(sizeof(struct causal_session), &engine->segment);
	if (!err)
		err = members_open(&engine->members, &engine->segment);
	if (err)
		return err;
	tick_clock_start(&clock);

	struct causal_session *session = engine->segment.memory;
	session->magic = CAUSAL_MAGIC;
	session->cycles_per_tick =
		CAUSAL_TICK_NS * NS_PER_S / tick_clock_duration_ns(&clock, NS_PER_S);
	session->served_ns = clock_now_ns();
	engine->session = session;
	engine->points = (struct point_reader){.session = session,
					       .clock = clock,
					       .distrusts_clock = !tick_clock_tsc_is_reliable()};
	engine_set_window(engine, &(struct engine_window){.marked_factor = 1, .other_factor = 1});
	return NULL;
}

static struct error *admit_rank(void *context, pid_t pid)
{
	struct engine *engine = context;
	struct error *err = perf_group_add_thread(engine->members.news.group, pid);
	return err ? err : count_cpu_time(engine, pid);
}

static struct error *admit_ranks(struct engine *engine, const struct job_membership *job,
				 const char *session)
{
	perf_raise_descriptor_limit();
	struct error *err = ranks_gather(job, session, (struct rank_sink){admit_rank, engine});
	setrlimit(RLIMIT_NOFILE, &engine->descriptor_limit);
	return err;
}

struct error *engine_new(struct engine **out)
{
	AUTO(engine_release) struct engine *engine = memory_new(1, sizeof(*engine));
	pthread_mutex_init(&engine->lock, NULL);
	getrlimit(RLIMIT_NOFILE, &engine->descriptor_limit);
	engine->finish_fd = eventfd(0, EFD_CLOEXEC);
	engine->mapping_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (engine->finish_fd < 0 || engine->mapping_fd < 0)
		return error_errno("cannot prepare the experiments");
	struct error *err = open_session(engine);
	if (!err)
		err = count_cpu_time(engine, 0);
	if (!err)
		err = preload_settings(CAUSAL_PRELOADED_LIBRARY, &engine->settings);
	if (err)
		return err;
	AUTO(memory_release)
	char *session =
		string_format("%d:%d", engine->segment.id, (int)engine->members.harmless_filters);
	string_list_adopt(&engine->settings, string_format(CAUSAL_VARIABLE "=%s", session));
	struct job_membership job = job_detect();
	if (job.is_parallel && job.rank == 0)
		err = admit_ranks(engine, &job, session);
	if (err)
		return err;
	*out = TAKE(engine);
	return NULL;
}

void engine_free(struct engine *engine)
{
	engine_finish(engine);
	members_release(&engine->members);
	point_reader_release(&engine->points);
	VEC_FOREACH(fd, &engine->cpu_clocks)
		fd_close(fd);
	vec_release(&engine->cpu_clocks);
	for (size_t i = 0; i < ARRAY_LENGTH(engine->marked); i++)
		vec_release(&engine->marked[i]);
	string_list_release(&engine->settings);
	fd_close(&engine->finish_fd);
	fd_close(&engine->mapping_fd);
	segment_release(&engine->segment);
	setrlimit(RLIMIT_NOFILE, &engine->descriptor_limit);
	pthread_mutex_destroy(&engine->lock);
	free(engine);
}

/// Returns how long there is nothing to do.
static uint64_t serve(struct engine *engine)
{
	HOLD_LOCK(engine);
	uint64_t pause_ns = members_serve(&engine->members);
	if (engine->members.mappings.count > engine->taken_mappings)
		eventfd_write(engine->mapping_fd, 1);
	return point_reader_sample(&engine->points) ? MIN(pause_ns, SAMPLING_PAUSE_NS) : pause_ns;
}

static void *follow_program(void *context)
{
	struct engine *engine = context;
	scheduling_ask_for_quick_wakeups();
	AUTO(vec_release) VEC(struct pollfd) watched = {0};
	VEC_PUSH(&watched, (struct pollfd){.fd = engine->finish_fd, .events = POLLIN});
	VEC_FOREACH(cpu, &engine->members.news.group->cpus)
		VEC_PUSH(&watched, (struct pollfd){.fd = cpu->news.fd, .events = POLLIN});
	while (!watched.items[0].revents) {
		struct timespec pause = clock_timespec(serve(engine));
		ppoll(watched.items, watched.count, &pause, NULL);
	}
	HOLD_LOCK(engine);
	members_finish(&engine->members);
	return NULL;
}

static void inject_at_exec(void *context, pid_t child, int *gate_fd)
{
	struct engine *engine = context;
	struct stopped_thread thread;
	if (thread_stop_at_exec(child, gate_fd, &thread))
		members_inject_at_exec(&engine->members, &thread);
}

struct error *engine_start(struct engine *engine, struct supervisor *supervisor,
			   struct process_options options)
{
	options.settings = engine->settings.items;
	if (command_takes_injection_at_exec(options.path ? options.path : options.argv[0])) {
		options.before_exec = inject_at_exec;
		options.context = engine;
	}
	struct error *err = supervisor_start(supervisor, options);
	if (err)
		return err;

	perf_raise_descriptor_limit();
	engine->has_thread = pthread_create(&engine->thread, NULL, follow_program, engine) == 0;
	if (!engine->has_thread)
		string_list_add(
			&engine->members.warnings,
			"nothing was slowed: hotseat cannot start a thread; raise `ulimit -u`");
	return NULL;
}

void engine_finish(struct engine *engine)
{
	if (!engine->has_thread)
		return;
	eventfd_write(engine->finish_fd, 1);
	pthread_join(engine->thread, NULL);
	engine->has_thread = false;
}

bool engine_next_mapping(struct engine *engine, struct engine_mapping *out)
{
	HOLD_LOCK(engine);
	if (engine->taken_mappings < engine->members.mappings.count) {
		*out = engine->members.mappings.items[engine->taken_mappings++];
		return true;
	}
	engine->members.mappings.count = 0;
	engine->taken_mappings = 0;
	eventfd_t ignored;
	eventfd_read(engine->mapping_fd, &ignored);
	return false;
}

int engine_mapping_fd(const struct engine *engine)
{
	return engine->mapping_fd;
}

struct error *engine_set_lines(struct engine *engine, uint32_t module_id,
			       const line_range_list *ranges)
{
	HOLD_LOCK(engine);
	return members_set_lines(&engine->members, module_id, ranges);
}

void engine_list_processes(struct engine *engine, pid_list *out)
{
	HOLD_LOCK(engine);
	VEC_FOREACH(member, &engine->members.all)
		VEC_PUSH(out, member->pid);
}

static uint32_t shared_factor(double factor)
{
	return (uint32_t)lround(fmin(fmax(factor, 1), CAUSAL_MAX_FACTOR) * CAUSAL_FACTOR_ONE);
}

void engine_set_window(struct engine *engine, const struct engine_window *window)
{
	uint32_t side = ++engine->window_serial % 2;
	struct causal_window *shared = &engine->session->windows[side];
	VEC_FOREACH(line, &engine->marked[side])
		atomic_store_explicit(&shared->marks[*line], false, memory_order_relaxed);
	engine->marked[side].count = 0;
	for (size_t i = 0; i < window->marked_count; i++) {
		uint32_t line = window->marked_lines[i];
		if (line >= CAUSAL_MAX_LINES)
			continue;
		atomic_store_explicit(&shared->marks[line], true, memory_order_relaxed);
		VEC_PUSH(&engine->marked[side], line);
	}
	shared->marked_factor = shared_factor(window->marked_factor);
	shared->other_factor = shared_factor(window->other_factor);
	engine->session->window_serial = engine->window_serial;
}

void engine_read(struct engine *engine, struct engine_reading *out)
{
	HOLD_LOCK(engine);
	point_reader_read(&engine->points, out);
	struct tick_totals totals = tickers_totals(&engine->members.tickers);
	memcpy(out->ticks, totals.ticks, sizeof(out->ticks));
	out->marked_ticks = totals.marked_ticks;
	out->delay_ticks = totals.delay_ticks;
	out->thread_count = totals.thread_count;
}

void engine_reading_release(struct engine_reading *reading)
{
	vec_release(&reading->points);
}

void engine_read_lines(const struct engine *engine, line_ticks_list *out)
{
	const struct causal_session *session = engine->session;
	uint32_t count = MIN(session->seen_count, CAUSAL_MAX_LINES);
	out->count = 0;
	for (uint32_t i = 0; i < count; i++) {
		// A thread may be just about to fill this place, or have been killed then.
		uint32_t range = session->seen_ranges[i] - 1;
		if (range >= engine->members.code.range_lines.count)
			break;
		struct line_copy first = engine->members.code.range_lines.items[range];
		VEC_PUSH(out, (struct line_ticks){first, session->line_ticks[first.line],
						  session->line_kernel_ticks[first.line]});
	}
}

void engine_read_gaps(struct engine *engine, struct engine_gaps *out)
{
	out->cpu_ns = 0;
	VEC_FOREACH(fd, &engine->cpu_clocks) {
		uint64_t cpu_ns;
		if (read(*fd, &cpu_ns, sizeof(cpu_ns)) == sizeof(cpu_ns))
			out->cpu_ns += cpu_ns;
	}
	HOLD_LOCK(engine);
	struct tick_totals totals = tickers_totals(&engine->members.tickers);
	uint64_t ticks = totals.delay_ticks;
	for (size_t place = 0; place < CAUSAL_PLACE_COUNT; place++)
		ticks += totals.ticks[place];
	out->unslowed_ns = out->cpu_ns - MIN(out->cpu_ns, ticks * CAUSAL_TICK_NS);

	out->has_left_out = engine->members.has_left_out;
	string_list_release(&out->warnings);
	VEC_FOREACH(warning, &engine->members.warnings)
		string_list_add(&out->warnings, *warning);
}

void engine_gaps_release(struct engine_gaps *gaps)
{
	string_list_release(&gaps->warnings);
}
