#include "simulated_program.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "profile/stacks.h"

#define STEP_JITTER 0.05
/// The machine's speed takes a new value this often, within this share of its mean.
#define MOOD_NS 70e6
#define MOOD_RANGE 0.03
#define STALL_NS 10e6
#define HOLD_UP_NS 2e6
#define MEAN_WORK_BETWEEN_HOLD_UPS_NS 500e6
#define SAMPLE_NS 250e3
#define LATEST_WAKE_NS 100e3
#define TRUTH_NS 20e9

struct simulated_thread {
	const struct script_step *script;
	const struct script_step *step;
	/// Of the step's work or sleep.
	double left_ns;
	double deadline_ns;
};

struct simulation {
	const struct program_model *model;
	struct profile *profile;
	struct random random;
	int fixed_line;
	bool fixes_function;
	struct simulated_thread threads[SIMULATED_THREADS];
	size_t thread_count;
	int semaphores[SIMULATED_SEMAPHORES];
	double slowdowns[SIMULATED_LINES];
	double cpu_ns[SIMULATED_LINES];
	double mood;
	double now_ns;
	uint64_t visits;
	uint64_t arrivals;
	uint64_t departures;
	double in_flight_ns;
};

static double around_one(struct simulation *simulation, double range)
{
	return 1 + range * (2 * random_unit(&simulation->random) - 1);
}

/// Its mean is 1.
static double random_size(struct simulation *simulation)
{
	double spread = simulation->model->spread;
	if (spread == 0)
		return 1;
	double normal = sqrt(-2 * log(1 - random_unit(&simulation->random))) *
			cos(2 * M_PI * random_unit(&simulation->random));
	return exp(spread * normal - spread * spread / 2);
}

static void enter_step(struct simulation *simulation, struct simulated_thread *thread,
		       const struct script_step *step)
{
	thread->step = step->action == DO_REPEAT ? thread->script : step;
	thread->left_ns = 1e3 * thread->step->duration_us;
	if (thread->step->action == DO_KEEP_PACE) {
		thread->deadline_ns += thread->left_ns;
		thread->left_ns = fmax(0, thread->deadline_ns - simulation->now_ns);
	}
	if (thread->step->action != DO_WORK)
		return;
	thread->left_ns *=
		around_one(simulation, STEP_JITTER) * simulation->mood * random_size(simulation);
	if (random_unit(&simulation->random) < thread->left_ns / MEAN_WORK_BETWEEN_HOLD_UPS_NS)
		thread->left_ns += HOLD_UP_NS;
}

static struct simulation start_simulation(const struct program_model *model, uint64_t seed)
{
	struct simulation simulation = {.model = model, .random = {seed}, .mood = 1};
	memcpy(simulation.semaphores, model->semaphores, sizeof(simulation.semaphores));
	for (size_t i = 0; i < SIMULATED_LINES; i++)
		simulation.slowdowns[i] = 1;
	for (size_t i = 0; i < SIMULATED_THREADS && model->scripts[i][0].action != DO_REPEAT; i++) {
		simulation.threads[simulation.thread_count++].script = model->scripts[i];
		enter_step(&simulation, &simulation.threads[i], model->scripts[i]);
	}
	return simulation;
}

/// Returns false if the step takes time, or must wait.
static bool finish_step(struct simulation *simulation, struct simulated_thread *thread)
{
	const struct script_step *step = thread->step;
	int *semaphores = simulation->semaphores;
	if (thread->left_ns > 1e-3 ||
	    (step->action == DO_WAIT && semaphores[step->which] < step->amount))
		return false;
	if (step->action == DO_WAIT || step->action == DO_POST)
		semaphores[step->which] += step->action == DO_POST ? step->amount : -step->amount;
	simulation->visits += step->action == DO_VISIT;
	simulation->arrivals += step->action == DO_BEGIN;
	simulation->departures += step->action == DO_END;
	enter_step(simulation, thread, step + 1);
	return true;
}

/// The threads take turns, so that one that posts and waits again does not starve the others.
static void finish_steps(struct simulation *simulation)
{
	for (bool has_moved = true; has_moved;) {
		has_moved = false;
		for (size_t i = 0; i < simulation->thread_count; i++)
			has_moved |= finish_step(simulation, &simulation->threads[i]);
	}
}

static double slowdown_of(const struct simulation *simulation, const struct script_step *step)
{
	return step->action == DO_WORK ? simulation->slowdowns[step->which] : 1;
}

static double stretch_of(const struct simulation *simulation, const struct script_step *step)
{
	return step->is_by_clock ? 1 : slowdown_of(simulation, step);
}

static void change_mood(struct simulation *simulation)
{
	const struct program_model *model = simulation->model;
	simulation->mood = around_one(simulation, MOOD_RANGE + model->unevenness);
	if (model->stall_chance > 0 && random_unit(&simulation->random) < model->stall_chance)
		simulation->now_ns += STALL_NS;
}

static void advance(struct simulation *simulation, double until_ns, uint64_t until_visits)
{
	while (simulation->now_ns < until_ns && simulation->visits < until_visits) {
		finish_steps(simulation);
		double step_ns = until_ns - simulation->now_ns;
		struct simulated_thread *end = simulation->threads + simulation->thread_count;
		for (struct simulated_thread *thread = simulation->threads; thread < end; thread++)
			if (thread->step->action != DO_WAIT)
				step_ns = fmin(step_ns, thread->left_ns * stretch_of(simulation,
										     thread->step));
		for (struct simulated_thread *thread = simulation->threads; thread < end;
		     thread++) {
			double done_ns = step_ns / slowdown_of(simulation, thread->step);
			thread->left_ns -= step_ns / stretch_of(simulation, thread->step);
			if (thread->step->action == DO_WORK)
				simulation->cpu_ns[thread->step->which] += done_ns;
		}
		simulation->in_flight_ns +=
			step_ns * ((double)simulation->arrivals - (double)simulation->departures);
		if (fmod(simulation->now_ns, MOOD_NS) + step_ns >= MOOD_NS)
			change_mood(simulation);
		simulation->now_ns += step_ns;
	}
}

static struct frame_id frame_of_line(struct profile *profile, int line)
{
	static const char *const names[] = {"first", "second", "third"};
	struct function function = {
		.module = profile_intern_module(profile, (struct module){"/app", "ab"}),
		.symbol = names[line / 10],
		.name = names[line / 10],
		.file = "app.c",
	};
	return profile_intern_frame(
		profile,
		(struct frame){profile_intern_function(profile, function), "app.c", line, false});
}

static void slow(void *context, const struct window *window, struct mark_list marks)
{
	struct simulation *simulation = context;
	for (size_t i = 0; i < SIMULATED_LINES; i++)
		simulation->slowdowns[i] = (double)window->other_slowdown / FULL_SPEED;
	for (size_t i = 0; i < marks.count; i++) {
		uint32_t line = simulation->profile->frames.items[marks.items[i].line.index].line;
		simulation->slowdowns[line] = (double)window->marked_slowdown / FULL_SPEED;
	}
	for (size_t i = 0; i < SIMULATED_LINES; i++)
		if (simulation->slowdowns[i] > 1)
			simulation->slowdowns[i] *= 1 + simulation->model->excess;
}

static uint64_t read_points(void *context, point_reading_list *out)
{
	struct simulation *simulation = context;
	const struct progress_point throughput = {"item", POINT_THROUGHPUT};
	const struct progress_point latency = {"request", POINT_LATENCY};
	if (simulation->visits)
		VEC_PUSH(out, (struct point_reading){.point = profile_intern_point(
							     simulation->profile, throughput),
						     .visits = simulation->visits});
	if (simulation->arrivals)
		VEC_PUSH(out,
			 (struct point_reading){profile_intern_point(simulation->profile, latency),
						simulation->departures, simulation->arrivals,
						(int64_t)simulation->in_flight_ns});
	return (uint64_t)simulation->now_ns;
}

static void read_lines(void *context, line_reading_list *out)
{
	struct simulation *simulation = context;
	for (int line = 0; line < SIMULATED_LINES; line++) {
		uint64_t samples = (uint64_t)(simulation->cpu_ns[line] / SAMPLE_NS);
		if (samples)
			VEC_PUSH(out,
				 (struct line_reading){frame_of_line(simulation->profile, line),
						       samples, samples * (uint64_t)SAMPLE_NS, 0});
	}
}

static bool read_waiting(void *context, waiting_thread_list *out)
{
	struct simulation *simulation = context;
	for (uint32_t i = 0; i < simulation->thread_count; i++)
		if (simulation->threads[i].step->action == DO_SLEEP ||
		    simulation->threads[i].step->action == DO_KEEP_PACE)
			VEC_PUSH(out, (struct waiting_thread){.tid = i + 1});
	return true;
}

static bool is_fixed_line(void *context, struct frame_id frame)
{
	struct simulation *simulation = context;
	int line = (int)simulation->profile->frames.items[frame.index].line;
	return simulation->fixes_function ? line / 10 == simulation->fixed_line / 10
					  : line == simulation->fixed_line;
}

struct simulated_outcome simulate_experiments(const struct program_model *model,
					      struct simulated_run run, struct profile *profile)
{
	struct simulation simulation = start_simulation(model, run.options.seed);
	simulation.profile = profile;
	simulation.fixed_line = run.fixed_line;
	simulation.fixes_function = run.options.fixes_function;
	if (run.fixed_line)
		run.options.is_fixed_line = is_fixed_line;
	struct rig rig = {&simulation, slow, read_points, read_lines, read_waiting};
	AUTO(experimenter_release)
	struct experimenter *experimenter = experimenter_new(profile, run.options, rig);

	uint64_t steps = 0;
	uint64_t last_visit = run.visits ? run.visits : UINT64_MAX;
	while (simulation.now_ns < 1e9 * run.seconds && simulation.visits < last_visit &&
	       !(run.until_settled && experimenter_is_settled(experimenter))) {
		double wake_ns = (double)experimenter_step(experimenter) +
				 LATEST_WAKE_NS * random_unit(&simulation.random);
		advance(&simulation, fmin(wake_ns + 1, 1e9 * run.seconds), last_visit);
		steps++;
	}
	experimenter_finish(experimenter, true);
	return (struct simulated_outcome){simulation.now_ns / 1e9, simulation.visits,
					  experimenter_is_settled(experimenter), steps};
}

static double true_cost_ns(const struct program_model *model, int first_line, int last_line,
			   double speedup)
{
	struct simulation simulation = start_simulation(model, 1);
	for (int line = first_line; line <= last_line; line++)
		simulation.slowdowns[line] = 1 - speedup;
	advance(&simulation, TRUTH_NS / 4, UINT64_MAX);
	struct simulation settled = simulation;
	advance(&simulation, TRUTH_NS, UINT64_MAX);
	if (simulation.departures)
		return (simulation.in_flight_ns - settled.in_flight_ns) /
		       (double)(simulation.departures - settled.departures);
	return (simulation.now_ns - settled.now_ns) / (double)(simulation.visits - settled.visits);
}

double simulate_true_gain(const struct program_model *model, int first_line, int last_line,
			  double speedup)
{
	return 1 -
	       true_cost_ns(model, first_line, last_line, speedup) / true_cost_ns(model, 0, 0, 0);
}
