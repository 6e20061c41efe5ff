#include "causal/causal.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "causal/blocked.h"
#include "causal/code_name.h"
#include "causal/earlier_runs.h"
#include "causal/engine_rig.h"
#include "profile/facts.h"
#include "profile/writer.h"
#include "target/job.h"
#include "target/scheduling.h"
#include "target/supervisor.h"

/// The pause between flushes doubles from the first to the second.
#define FIRST_FLUSH_NS (50 * NS_PER_MS)
#define FLUSH_PERIOD_NS NS_PER_S
#define NEWS_PERIOD_NS (100 * NS_PER_MS)
#define POINT_PATIENCE_NS (2 * NS_PER_S)

/// A whole run is timed to one part in so many.
enum {
	TIMING_PRECISION = 100
};

/// What the runs of one command share.
struct session {
	const struct causal_options *options;
	struct causal_runs *runs;
	struct supervisor *supervisor;
	/// NULL until the first run is sure to start.
	struct profile_writer *writer;
	struct candidates candidates;
	struct entrance_cache searches;
	struct code_name fixed_line;
	bool is_settled;
};

/// One run of the program.
struct run {
	struct session *session;
	uint64_t number;
	struct engine *engine;
	struct engine_rig rig;
	struct experimenter *experimenter;
	struct blocked_tally blocked;

	uint64_t start_ns;
	uint64_t next_flush_ns;
	uint64_t next_news_ns;
	/// The time of the whole run is not known well enough to count.
	bool end_was_missed;
	/// The facts that add up, as they were before this run.
	VEC(struct fact) earlier_sums;
};

static void session_release(struct session *session)
{
	supervisor_release(&session->supervisor);
	profile_writer_release(&session->writer);
	candidates_release(&session->candidates);
	entrance_cache_release(&session->searches);
	code_name_release(&session->fixed_line);
}

static void run_release(struct run *run)
{
	experimenter_release(&run->experimenter);
	blocked_tally_release(&run->blocked);
	engine_rig_release(&run->rig);
	engine_release(&run->engine);
	vec_release(&run->earlier_sums);
}

/// Makes `count` this run's part of a fact that adds up.
static void contribute(struct run *run, const char *name, uint64_t count)
{
	struct profile *profile = &run->session->runs->profile;
	const struct fact *before = NULL;
	VEC_FOREACH(fact, &run->earlier_sums)
		if (strcmp(fact->name, name) == 0)
			before = fact;
	if (!before) {
		VEC_PUSH(&run->earlier_sums,
			 (struct fact){.name = name,
				       .number = profile_number(profile, FACT_OF_RUN, 0, name)});
		before = &VEC_LAST(&run->earlier_sums);
	}
	profile_set_count(profile, name, (uint64_t)before->number + count);
}

static struct error *flush(struct run *run)
{
	struct session *session = run->session;
	const struct engine_reading *reading = &run->rig.reading;
	contribute(run, FACT_RUN_COUNT, 1);
	contribute(run, FACT_ELAPSED_NS, clock_now_ns() - run->start_ns);
	contribute(run, FACT_SAMPLES_IN_SCOPE, reading->ticks[CAUSAL_IN_SCOPE]);
	contribute(run, FACT_SAMPLES_OUT_OF_SCOPE, reading->ticks[CAUSAL_OUT_OF_SCOPE]);
	contribute(run, FACT_SAMPLES_UNRESOLVED, reading->ticks[CAUSAL_UNRESOLVED]);
	contribute(run, FACT_SAMPLES_IN_KERNEL, reading->ticks[CAUSAL_IN_KERNEL]);
	contribute(run, FACT_LOST_VISITS, reading->lost_visits);
	contribute(run, FACT_THREAD_STARTS, reading->thread_count);
	contribute(run, FACT_WATCHED_NS, run->blocked.watched_ns);
	profile_set_count(&session->runs->profile, FACT_LINES_IN_SCOPE,
			  candidates_count(&session->candidates));

	weight_list *weights = &run->blocked.weights;
	weight_list_compact(weights);
	struct error *err = profile_writer_weights(session->writer, weights->items, weights->count);
	VEC_FOREACH(weight, weights)
		VEC_PUSH(&session->runs->blocked, *weight);
	weight_list_compact(&session->runs->blocked);
	weights->count = 0;
	uint64_t now_ns = clock_now_ns();
	run->next_flush_ns = now_ns + MIN(now_ns - run->start_ns, FLUSH_PERIOD_NS);
	return err ? err : profile_writer_flush(session->writer);
}

/// A server runs until it is stopped, which would be late to learn of a mistyped name.
static const char *take_uncounted_point(struct run *run)
{
	if (run->number > 1 || clock_now_ns() - run->start_ns < POINT_PATIENCE_NS)
		return NULL;
	VEC_FOREACH(point, &run->rig.named_points) {
		if (point->was_told || (point->was_found && !point->problem))
			continue;
		point->was_told = true;
		return point->text;
	}
	return NULL;
}

static void tell_news(struct run *run, bool has_ended)
{
	const struct causal_options *options = run->session->options;
	options->on_news(options->context,
			 &(struct causal_news){
				 .run = run->number,
				 .visits = engine_rig_visits(&run->rig),
				 .experiments = run->rig.slowed_count,
				 .has_ended = has_ended,
				 .uncounted_point = has_ended ? NULL : take_uncounted_point(run)});
	run->next_news_ns = clock_now_ns() + NEWS_PERIOD_NS;
}

/// Returns when to look again.
static uint64_t look_for_blocked(struct run *run, uint64_t now_ns)
{
	if (!window_is_free(&run->rig.window)) {
		blocked_tally_skip(&run->blocked);
		return UINT64_MAX;
	}
	if (now_ns >= run->blocked.next_look_ns) {
		engine_read(run->engine, &run->rig.reading);
		AUTO(vec_release) pid_list pids = {0};
		engine_list_processes(run->engine, &pids);
		blocked_tally_look(&run->blocked, &pids, &run->rig.reading);
	}
	return run->blocked.next_look_ns;
}

/// Reading a large module's lines can outlast the program.
static void take_mappings(struct run *run)
{
	uint64_t begin_ns = clock_now_ns();
	engine_rig_take_mappings(&run->rig);
	supervisor_handle_signals(run->session->supervisor);
	run->end_was_missed =
		supervisor_program_end(run->session->supervisor) &&
		(clock_now_ns() - begin_ns) * TIMING_PRECISION > begin_ns - run->start_ns;
}

static void wait_until(struct run *run, uint64_t deadline_ns)
{
	struct supervisor *supervisor = run->session->supervisor;
	struct pollfd watched[] = {{.fd = supervisor_fd(supervisor), .events = POLLIN},
				   {.fd = engine_mapping_fd(run->engine), .events = POLLIN}};
	uint64_t now_ns = clock_now_ns();
	struct timespec timeout = clock_timespec(deadline_ns > now_ns ? deadline_ns - now_ns : 0);
	if (ppoll(watched, ARRAY_LENGTH(watched), &timeout, NULL) <= 0)
		return;
	if (watched[0].revents)
		supervisor_handle_signals(supervisor);
	if (watched[1].revents && !supervisor_program_end(supervisor))
		take_mappings(run);
}

static bool is_over(const struct run *run)
{
	const struct causal_options *options = run->session->options;
	return supervisor_program_end(run->session->supervisor) ||
	       (options->duration_ns && clock_now_ns() - run->start_ns >= options->duration_ns) ||
	       (options->ends_when_settled && !options->is_end_to_end &&
		experimenter_is_settled(run->experimenter));
}

static struct error *experiment(struct run *run)
{
	while (!is_over(run)) {
		uint64_t deadline_ns = experimenter_step(run->experimenter);
		uint64_t now_ns = clock_now_ns();
		uint64_t look_ns = look_for_blocked(run, now_ns);
		if (now_ns >= run->next_news_ns)
			tell_news(run, false);
		struct error *err = now_ns >= run->next_flush_ns ? flush(run) : NULL;
		if (err)
			return err;
		wait_until(run, MIN(deadline_ns, MIN(look_ns, run->next_news_ns)));
	}
	return NULL;
}

static struct error *open_output(struct session *session)
{
	const struct causal_options *options = session->options;
	struct causal_runs *runs = session->runs;
	earlier_runs_take_up(options, runs);
	profile_set_count(&runs->profile, FACT_SAMPLE_NS, ENGINE_TICK_NS);
	profile_set_text(&runs->profile, FACT_FIXED_LINE, options->fixed_line);
	if (runs->profile.threads.count == 0)
		profile_add_thread(&runs->profile, (struct thread){.name = "all", .program = ""});
	struct error *err = profile_writer_open(options->output, &runs->profile, &session->writer);
	if (!err)
		err = profile_writer_weights(session->writer, runs->blocked.items,
					     runs->blocked.count);
	return err ? err : profile_writer_flush(session->writer);
}

static struct error *prepare(struct run *run)
{
	struct session *session = run->session;
	struct error *err = engine_new(&run->engine);
	if (!err && !session->writer)
		err = open_output(session);
	if (err)
		return err;
	struct profile *profile = &session->runs->profile;
	run->rig = (struct engine_rig){
		run->engine, &session->candidates, profile,
		.fixed_line = session->options->fixed_line ? &session->fixed_line : NULL,
		.ignores_points = session->options->is_end_to_end};
	VEC_FOREACH(text, &session->options->named_points)
		VEC_PUSH(&run->rig.named_points, named_point_make(*text, &session->searches));
	run->blocked =
		(struct blocked_tally){.candidates = &session->candidates, .profile = profile};
	return NULL;
}

static struct error *start(struct run *run)
{
	struct session *session = run->session;
	const struct causal_options *options = session->options;
	run->start_ns = clock_now_ns();
	run->next_flush_ns = run->start_ns + FIRST_FLUSH_NS;
	struct error *err = engine_start(
		run->engine, session->supervisor,
		(struct process_options){.argv = options->argv, .stderr_fd = options->stderr_fd});
	if (err)
		return err;
	struct experiment_options wanted = {
		.end_to_end = options->is_end_to_end,
		.fixed_speedup_percent = options->fixed_speedup_percent,
		.is_fixed_line = options->fixed_line ? engine_rig_is_fixed_line : NULL,
		.fixes_function = options->fixed_line && !session->fixed_line.line,
		.seed = run->start_ns,
	};
	run->experimenter =
		experimenter_new(&session->runs->profile, wanted, engine_rig_interface(&run->rig));
	return NULL;
}

/// A program inherits both settings, so they hold only between its start and the next one's.
static struct error *experiment_punctually(struct run *run)
{
	uint64_t slice_ns = scheduling_slice_ns();
	scheduling_ask_for_quick_wakeups();
	prctl(PR_SET_TIMERSLACK, 1);
	struct error *err = experiment(run);
	prctl(PR_SET_TIMERSLACK, 0);
	if (slice_ns)
		scheduling_set_slice(slice_ns);
	return err;
}

static void note_processes_left(struct run *run)
{
	struct profile *profile = &run->session->runs->profile;
	AUTO(vec_release) pid_list pids = {0};
	engine_list_processes(run->engine, &pids);
	VEC_FOREACH(pid, &pids) {
		struct task_status status;
		if (proc_has_ended(*pid) || !proc_task_status(*pid, 0, &status))
			continue;
		profile_set_count(profile, FACT_HAS_LEFT_RUNNING, 1);
		profile_add_warning(
			profile,
			"the command left %s running, and the experiments ended with the command",
			status.name);
		return;
	}
}

static struct error *finish(struct run *run)
{
	struct session *session = run->session;
	const struct program_end *end = supervisor_program_end(session->supervisor);
	experimenter_finish(run->experimenter,
			    end && end->wait_status == 0 && !run->end_was_missed);
	session->is_settled = experimenter_is_settled(run->experimenter);
	engine_finish(run->engine);
	if (end && !job_detect().is_parallel)
		note_processes_left(run);
	engine_rig_take_mappings(&run->rig);
	engine_read(run->engine, &run->rig.reading);
	AUTO(engine_gaps_release) struct engine_gaps gaps = {0};
	engine_read_gaps(run->engine, &gaps);
	contribute(run, FACT_CPU_NS, gaps.cpu_ns);
	contribute(run, FACT_UNSLOWED_NS, gaps.unslowed_ns);
	engine_rig_describe(&run->rig, &gaps);
	profile_set_fact(&session->runs->profile,
			 (struct fact){.name = FACT_SETTLED, .number = session->is_settled});
	return flush(run);
}

static int await_program(struct session *session)
{
	struct supervisor *supervisor = session->supervisor;
	bool terminates = session->options->terminates && !supervisor_program_end(supervisor);
	// mpirun answers the signal with status 1.
	bool is_launcher = terminates && job_is_launcher(supervisor_program(supervisor));
	if (terminates)
		kill(supervisor_program(supervisor), SIGTERM);
	int wait_status = supervisor_await_end(supervisor)->wait_status;
	int status = process_shell_status(wait_status);
	if ((terminates && status == process_shell_status(SIGTERM)) ||
	    (is_launcher && WIFEXITED(wait_status)))
		return 0;
	// Ctrl-C is how experiments on a server end, and does not cut them short.
	if (WIFSIGNALED(wait_status) && !supervisor_was_interrupted(supervisor))
		profile_set_count(&session->runs->profile, FACT_SIGNAL, WTERMSIG(wait_status));
	return status;
}

static struct error *run_once(struct session *session, uint64_t number, struct causal_outcome *out)
{
	struct error *err;
	{
		AUTO(run_release) struct run run = {.session = session, .number = number};
		err = prepare(&run);
		if (err)
			return err;
		err = start(&run);
		out->stage = err ? CAUSAL_START_FAILED : CAUSAL_MADE;
		if (err && number == 1)
			profile_writer_withdraw(session->writer);
		if (err)
			return err;
		err = experiment_punctually(&run);
		if (!err)
			err = finish(&run);
		tell_news(&run, true);
	}
	out->exit_status = await_program(session);
	return err;
}

/// Reading a large program takes seconds, in which it would run uncounted, and might even end. What
/// cannot be opened here is read, or explained, when it runs.
static void read_program_ahead(struct session *session)
{
	const struct causal_options *options = session->options;
	AUTO(memory_release) char *found = NULL;
	error_free(process_find(options->argv[0], &found));
	AUTO(memory_release) char *path = found ? realpath(found, NULL) : NULL;
	AUTO(elf_file_release) struct elf_file *file = NULL;
	if (path)
		error_free(elf_file_open(path, &file));
	if (!file)
		return;

	struct candidate_module module = {file, path, .root_fd = -1, .is_program = true};
	candidates_add_module(&session->candidates, module);
	VEC_FOREACH(text, &options->named_points) {
		options->on_news(options->context, &(struct causal_news){0});
		AUTO(code_name_release) struct code_name name = code_name_parse(*text);
		entrances_find(&session->searches, &session->candidates, module, &name);
	}
}

struct error *causal_run(const struct causal_options *options, struct causal_runs *runs,
			 struct causal_outcome *out)
{
	*out = (struct causal_outcome){.stage = CAUSAL_NOT_BEGUN};
	AUTO(session_release)
	struct session session = {
		.options = options,
		.runs = runs,
		.candidates = {.scope = &options->scope,
			       .debug_folders = options->debug_folders,
			       .use_debuginfod = options->use_debuginfod},
	};
	if (options->fixed_line)
		session.fixed_line = code_name_parse(options->fixed_line);
	// Before the signals are blocked, so that Ctrl-C ends it.
	read_program_ahead(&session);
	struct error *err = supervisor_new(&session.supervisor);
	for (uint64_t number = 1; !err && number <= options->run_count; number++) {
		err = run_once(&session, number, out);
		if (out->exit_status != 0 || supervisor_was_interrupted(session.supervisor) ||
		    (options->ends_when_settled && session.is_settled))
			break;
	}
	if (err)
		return err;
	profile_set_fact(&runs->profile,
			 (struct fact){.name = FACT_EXIT_STATUS, .number = out->exit_status});
	return profile_writer_finish(session.writer);
}
