#include "causal/experimenter.h"

#include <sys/param.h>

#include "base/clock.h"
#include "causal/batches.h"
#include "causal/logbook.h"
#include "causal/window_lengths.h"

#define START_UP_POLL_NS (5 * NS_PER_MS)
#define WATCH_POLL_NS NS_PER_MS
#define LEAST_WATCH_NS (80 * NS_PER_MS)
/// A watch that goes on is stored this often.
#define WATCH_SLICE_NS (1000 * NS_PER_MS)
/// Windows follow the slowest point that is visited this often.
#define SLOWEST_LEAD_NS (50 * NS_PER_MS)
/// A point that is quicker needs no waiting for its visits.
#define FASTEST_ALIGNED_NS (200 * NS_PER_US)
/// Each waking takes a CPU from the program if it has them all, as it does more often when its
/// slowest thread is spared. That lowers the gains, while an edge that is seen late only adds
/// noise.
#define SHORTEST_POLL_NS (400 * NS_PER_US)
#define LONGEST_POLL_NS NS_PER_MS
#define USUAL_LATENESS_NS (250 * NS_PER_US)
/// With more time between visits, rounds are kept small.
#define SLOW_SPACING_NS (20 * NS_PER_MS)
#define LEAST_SETTLING_NS (2 * NS_PER_MS)
/// A window measures a few visits, unless that takes longer than this.
#define AMPLE_MEASURING_NS (200 * NS_PER_MS)
/// Visits are even if windows of FIRST_SLICE_NS, or single visits that are longer, scatter so
/// little.
#define EVEN_SCATTER 0.04
#define LEAST_PATIENCE_NS (200 * NS_PER_MS)
#define MEAN_LOOK_NS (3 * NS_PER_MS)
#define MEAN_IDLE_LOOK_NS (24 * NS_PER_MS)

enum {
	/// Readings that find new visits: to end the start-up, and then to know the pace.
	MOVES_TO_START = 2,
	MOVES_FOR_PACE = 2,
	POLLS_FOR_EACH_VISIT = 12,
	/// With other points beside the lead, more are needed, as their windows are not aligned.
	LEAST_VISITS = 4,
	LEAST_EVEN_VISITS = 2,
	LEAST_VISITS_BY_WORK = 1,
	LEAST_VISITS_BESIDE_OTHERS = 10,
	/// So many visits may fail to come before the program is taken to have paused.
	PATIENCE_IN_VISITS = 10,
	/// How often a visit may be passed over because it was seen too late.
	MOST_LATE_VISITS = 2,
	/// So that a disturbance in one does not look like a drift.
	SLICES_IN_LONG_STAGE = 4,
	/// The curves are computed again when the windows have grown by one in so many.
	REVIEW_GROWTH = 50,
	/// Where looks find a change less often, no sleep or I/O goes with the visits.
	LOOKS_FOR_EACH_CHANGE = 100,
};

enum phase {
	PHASE_START_UP,
	PHASE_WATCH,
	/// The start of a window, in which work from the last one is still under way.
	PHASE_SETTLE,
	PHASE_MEASURE,
	PHASE_WHOLE_RUN,
};

/// How one point moved during a watch.
struct movement {
	uint32_t moves;
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t first_visits;
};

struct experimenter {
	struct logbook logbook;
	struct round_planner planner;
	enum phase phase;
	/// The window to go on with after a watch, or NO_INDEX.
	uint32_t unfinished;
	size_t reviewed_slices;
	bool is_settled;
	bool has_slowed;
	uint64_t next_look_ns;

	/// By the logbook's points.
	VEC(struct movement) movements;
	/// The place there of the point at whose visits slices end, the time between those at full
	/// speed, and how many visits come at once.
	uint32_t lead;
	double spacing_ns;
	double burst;
	struct batches batches;

	/// The slice ends at the first visit from `due_ns` on.
	uint64_t due_ns;
	uint64_t window_end_ns;
	/// When the lead was last read since then, or 0.
	uint64_t polled_ns;
	unsigned late_visits;
};

static struct experiments *experiments_of(const struct experimenter *experimenter)
{
	return &experimenter->logbook.profile->experiments;
}

static const struct window *current_window(const struct experimenter *experimenter)
{
	return &experiments_of(experimenter)->windows.items[experimenter->logbook.window];
}

static void review(struct experimenter *experimenter)
{
	logbook_store_lines(&experimenter->logbook);
	planner_review(&experimenter->planner);
	experimenter->reviewed_slices = experiments_of(experimenter)->slices.count;
	experimenter->is_settled = planner_is_settled(&experimenter->planner);
	VEC_FOREACH(point, &experimenter->planner.curves.points)
		if (point->withheld == WITHHELD_PAUSES || point->has_batches)
			batches_insist(&experimenter->batches);
}

static void begin_watch(struct experimenter *experimenter, enum phase phase)
{
	struct experiments *experiments = experiments_of(experimenter);
	VEC_PUSH(&experiments->windows, (struct window){.kind = WINDOW_WATCH,
							.opens_round = true,
							.marked_slowdown = FULL_SPEED,
							.other_slowdown = FULL_SPEED});
	logbook_begin_window(&experimenter->logbook, experiments->windows.count - 1);
	experimenter->logbook.is_of_batches = false;
	experimenter->phase = phase;
	experimenter->movements.count = 0;
}

/// The time between the places where a slice can end, at full speed.
static double edge_spacing_ns(const struct experimenter *experimenter)
{
	return experimenter->batches.are_followed ? batches_period_ns(&experimenter->batches)
						  : experimenter->spacing_ns;
}

/// The same in this window, at most.
static uint64_t slowed_spacing_ns(const struct experimenter *experimenter)
{
	const struct window *window = current_window(experimenter);
	return (uint64_t)(edge_spacing_ns(experimenter) *
			  MAX(window->marked_slowdown, window->other_slowdown) / FULL_SPEED);
}

static void set_due(struct experimenter *experimenter, uint64_t due_ns)
{
	experimenter->due_ns = due_ns;
	experimenter->polled_ns = 0;
	experimenter->late_visits = 0;
}

/// A request that began in the last window must not end in the measured part of this one.
static uint64_t longest_latency_ns(const struct experimenter *experimenter)
{
	double longest_ns = 0;
	const struct curves *curves = &experimenter->planner.curves;
	for (size_t i = 0; i < curves->points.count; i++) {
		const struct point_result *point = &curves->points.items[i];
		if (experiments_of(experimenter)->points.items[i].kind == POINT_LATENCY &&
		    point->withheld != WITHHELD_FEW_VISITS)
			longest_ns = fmax(longest_ns, point->cost_ns.value);
	}
	return (uint64_t)fmin(longest_ns, AMPLE_MEASURING_NS);
}

static uint64_t least_visits(const struct experimenter *experimenter)
{
	if (experimenter->logbook.points.count > 1)
		return LEAST_VISITS_BESIDE_OTHERS;
	const struct curves *curves = &experimenter->planner.curves;
	uint32_t lead = experimenter->logbook.points.items[experimenter->lead].now.point.index;
	if (lead >= curves->points.count)
		return LEAST_VISITS;
	const struct point_result *point = &curves->points.items[lead];
	if (point->goes_by_work)
		return LEAST_VISITS_BY_WORK;
	double length = fmax(1, (double)slowed_spacing_ns(experimenter) / FIRST_SLICE_NS);
	bool is_even = point->scatter > 0 && point->scatter < EVEN_SCATTER * sqrt(length);
	return is_even ? LEAST_EVEN_VISITS : LEAST_VISITS;
}

static void set_window_end(struct experimenter *experimenter)
{
	const struct logbook *logbook = &experimenter->logbook;
	uint64_t spacing_ns = slowed_spacing_ns(experimenter);
	// The window goes on to the next visit, so it is due halfway to the last one.
	uint64_t visits_ns = least_visits(experimenter) * spacing_ns;
	uint64_t measuring_ns =
		MAX(MIN(visits_ns - spacing_ns / 2, AMPLE_MEASURING_NS), FIRST_SLICE_NS / 2);
	if (current_window(experimenter)->is_long)
		measuring_ns *= 4;
	if (logbook->is_of_batches)
		measuring_ns = current_window(experimenter)->is_long ? 2 * spacing_ns : 0;
	experimenter->window_end_ns =
		MAX(logbook->now_ns + measuring_ns,
		    logbook->window_start_ns +
			    planner_window_ns(&experimenter->planner, logbook->window));
}

/// A short rest is not worth a slice of its own.
static void plan_slice(struct experimenter *experimenter)
{
	const struct logbook *logbook = &experimenter->logbook;
	uint64_t age_ns = logbook->now_ns - logbook->window_start_ns;
	uint64_t length_ns = stage_end_ns(age_ns);
	if (current_window(experimenter)->is_long)
		length_ns = MAX(FIRST_SLICE_NS, length_ns / 2 / SLICES_IN_LONG_STAGE);
	uint64_t end_ns = logbook->window_start_ns + (age_ns / length_ns + 1) * length_ns;
	bool is_last = experimenter->window_end_ns < end_ns + length_ns / 3;
	set_due(experimenter, is_last ? experimenter->window_end_ns : end_ns);
}

static void begin_measuring(struct experimenter *experimenter)
{
	experimenter->phase = PHASE_MEASURE;
	set_window_end(experimenter);
	plan_slice(experimenter);
}

static void begin_window(struct experimenter *experimenter, uint32_t window)
{
	logbook_begin_window(&experimenter->logbook, window);
	experimenter->phase = PHASE_SETTLE;
	experimenter->has_slowed = true;
	uint64_t settling_ns = MAX(LEAST_SETTLING_NS, 2 * longest_latency_ns(experimenter));
	set_due(experimenter, experimenter->logbook.now_ns + settling_ns);
	// A batch has just begun, and to pass it over would double the window's time.
	const struct batches *batches = &experimenter->batches;
	experimenter->logbook.is_of_batches = batches->are_followed;
	if (batches->are_followed && batches->has_new_batch &&
	    batches_period_ns(batches) > SLOW_SPACING_NS)
		begin_measuring(experimenter);
}

/// The first window of the round to do next, or NO_INDEX if there is nothing to try.
static uint32_t next_round(struct experimenter *experimenter)
{
	struct experiments *experiments = experiments_of(experimenter);
	size_t reviewed = experimenter->reviewed_slices;
	if (experiments->slices.count > reviewed + reviewed / REVIEW_GROWTH ||
	    experimenter->phase == PHASE_WATCH)
		review(experimenter);
	uint32_t first = experimenter->unfinished;
	experimenter->unfinished = NO_INDEX;
	if (first != NO_INDEX)
		return first;
	first = experiments->windows.count;
	experimenter->planner.has_slow_windows = edge_spacing_ns(experimenter) > SLOW_SPACING_NS;
	return planner_add_round(&experimenter->planner) ? first : NO_INDEX;
}

static void note_movements(struct experimenter *experimenter)
{
	const struct logbook *logbook = &experimenter->logbook;
	for (size_t i = 0; i < logbook->points.count; i++) {
		if (i == experimenter->movements.count)
			VEC_PUSH(&experimenter->movements, (struct movement){0});
		struct movement *movement = &experimenter->movements.items[i];
		if (!logbook->points.items[i].has_moved)
			continue;
		if (movement->moves++ == 0) {
			movement->first_ns = logbook->now_ns;
			movement->first_visits = logbook->points.items[i].now.visits;
		}
		movement->last_ns = logbook->now_ns;
	}
}

/// Returns false if no point has moved so often.
static bool choose_lead(struct experimenter *experimenter, uint32_t least_moves)
{
	uint32_t last_lead = experimenter->lead;
	bool has_lead = false;
	for (uint32_t i = 0; i < experimenter->movements.count; i++) {
		const struct movement *movement = &experimenter->movements.items[i];
		uint64_t visits = experimenter->logbook.points.items[i].now.visits;
		if (movement->moves < least_moves || visits <= movement->first_visits)
			continue;
		double span_ns = (double)(movement->last_ns - movement->first_ns);
		double new_visits = (double)(visits - movement->first_visits);
		double between_moves_ns = span_ns / (movement->moves - 1);
		// Visits that every reading finds may come at any pace, but not in slow bursts.
		bool is_steady = between_moves_ns < 2 * WATCH_POLL_NS;
		double burst = is_steady ? 1 : new_visits / (movement->moves - 1);
		double spacing_ns = burst * span_ns / new_visits;
		bool is_better = spacing_ns > experimenter->spacing_ns
					 ? spacing_ns <= SLOWEST_LEAD_NS
					 : experimenter->spacing_ns > SLOWEST_LEAD_NS;
		if (has_lead && !is_better)
			continue;
		has_lead = true;
		experimenter->lead = i;
		experimenter->spacing_ns = spacing_ns;
		experimenter->burst = burst;
	}
	if (experimenter->lead != last_lead)
		experimenter->batches = (struct batches){0};
	return has_lead;
}

static void step_start_up(struct experimenter *experimenter)
{
	note_movements(experimenter);
	if (!choose_lead(experimenter, MOVES_TO_START))
		return;
	logbook_cut(&experimenter->logbook, false, NO_INDEX);
	experimenter->movements.count = 0;
	experimenter->phase = PHASE_WATCH;
	note_movements(experimenter);
}

static void step_watch(struct experimenter *experimenter)
{
	struct logbook *logbook = &experimenter->logbook;
	note_movements(experimenter);
	if (!experimenter->has_slowed)
		logbook_look(logbook);
	uint64_t watched_ns = logbook->now_ns - logbook->slice_start_ns;
	bool is_ready = watched_ns >= LEAST_WATCH_NS && choose_lead(experimenter, MOVES_FOR_PACE) &&
			logbook->points.items[experimenter->lead].has_moved;
	if (experimenter->batches.are_followed)
		is_ready = experimenter->batches.has_new_batch;
	if (!is_ready && watched_ns < WATCH_SLICE_NS)
		return;
	logbook_cut(logbook, true, NO_INDEX);
	logbook_store_waits(logbook);
	uint32_t first = is_ready ? next_round(experimenter) : NO_INDEX;
	if (first != NO_INDEX)
		begin_window(experimenter, first);
	else
		logbook_store_lines(logbook);
}

static bool aligns(const struct experimenter *experimenter)
{
	return edge_spacing_ns(experimenter) >= FASTEST_ALIGNED_NS;
}

static uint64_t poll_ns(const struct experimenter *experimenter)
{
	uint64_t wanted_ns = (uint64_t)edge_spacing_ns(experimenter) / POLLS_FOR_EACH_VISIT / 2;
	return MIN(MAX(SHORTEST_POLL_NS, wanted_ns), LONGEST_POLL_NS);
}

/// Whether the slice can end at the last reading.
static bool is_at_edge(struct experimenter *experimenter)
{
	const struct logbook *logbook = &experimenter->logbook;
	const struct logged_point *lead = &logbook->points.items[experimenter->lead];
	if (logbook->now_ns < experimenter->due_ns)
		return false;
	if (logbook->is_of_batches)
		return experimenter->batches.has_new_batch;
	if (!aligns(experimenter) && lead->has_moved)
		return true;
	uint64_t last_ns = experimenter->polled_ns;
	experimenter->polled_ns = logbook->now_ns;
	if (last_ns == 0 || !lead->has_moved)
		return false;
	return logbook->now_ns - last_ns <= MAX(poll_ns(experimenter) + USUAL_LATENESS_NS,
						experimenter->spacing_ns / POLLS_FOR_EACH_VISIT) ||
	       experimenter->late_visits++ == MOST_LATE_VISITS;
}

/// Follows the program's pace as it changes.
static void update_spacing(struct experimenter *experimenter)
{
	const struct logbook *logbook = &experimenter->logbook;
	const struct logged_point *lead = &logbook->points.items[experimenter->lead];
	if (current_window(experimenter)->kind != WINDOW_PLAIN ||
	    lead->now.visits <= lead->start.visits)
		return;
	double spacing_ns = experimenter->burst *
			    (double)(logbook->now_ns - logbook->slice_start_ns) /
			    (double)(lead->now.visits - lead->start.visits);
	experimenter->spacing_ns = sqrt(experimenter->spacing_ns * spacing_ns);
}

static void end_window(struct experimenter *experimenter)
{
	logbook_store_waits(&experimenter->logbook);
	uint32_t next = experimenter->logbook.window + 1;
	if (next == window_round_end(experiments_of(experimenter), next - 1)) {
		next = next_round(experimenter);
		// Planning takes time, which must not count towards the next window's settling.
		logbook_read(&experimenter->logbook);
		logbook_cut(&experimenter->logbook, false, NO_INDEX);
	}
	if (next == NO_INDEX)
		begin_watch(experimenter, PHASE_WATCH);
	else
		begin_window(experimenter, next);
}

static void step_window(struct experimenter *experimenter)
{
	struct logbook *logbook = &experimenter->logbook;
	uint64_t patience_ns =
		MAX(LEAST_PATIENCE_NS, PATIENCE_IN_VISITS * slowed_spacing_ns(experimenter));
	if (logbook->is_of_batches != experimenter->batches.are_followed) {
		// Windows of both kinds cannot be compared, so the round is given up.
		logbook_cut(logbook, false, NO_INDEX);
		begin_watch(experimenter, PHASE_WATCH);
		return;
	}
	if (!is_at_edge(experimenter)) {
		if (logbook->now_ns < experimenter->due_ns + patience_ns)
			return;
		logbook_cut(logbook, false, NO_INDEX);
		experimenter->unfinished = logbook->window;
		begin_watch(experimenter, PHASE_WATCH);
		return;
	}
	if (experimenter->phase == PHASE_SETTLE) {
		logbook_cut(logbook, false, NO_INDEX);
		begin_measuring(experimenter);
		return;
	}
	uint32_t aligned = aligns(experimenter) ? experimenter->lead : NO_INDEX;
	update_spacing(experimenter);
	logbook_cut(logbook, true, aligned);
	if (logbook->now_ns < experimenter->window_end_ns)
		plan_slice(experimenter);
	else
		end_window(experimenter);
}

static void begin_whole_run(struct experimenter *experimenter)
{
	uint32_t window = next_round(experimenter);
	if (window == NO_INDEX)
		begin_watch(experimenter, PHASE_WHOLE_RUN);
	else
		logbook_begin_window(&experimenter->logbook, window);
	experimenter->phase = PHASE_WHOLE_RUN;
}

struct experimenter *experimenter_new(struct profile *profile, struct experiment_options options,
				      struct rig rig)
{
	struct experimenter *experimenter = memory_new(1, sizeof(*experimenter));
	experimenter->logbook = (struct logbook){.profile = profile, .rig = rig};
	experimenter->logbook.window = MAX(profile->experiments.windows.count, 1) - 1;
	experimenter->planner = (struct round_planner){
		.profile = profile,
		.options = options,
		.context = rig.context,
		.random = {options.seed + profile->experiments.windows.count},
	};
	review(experimenter);
	experimenter->is_settled = false;
	experimenter->unfinished = planner_find_unfinished(&experimenter->planner);
	logbook_read(&experimenter->logbook);
	if (options.end_to_end)
		begin_whole_run(experimenter);
	else
		begin_watch(experimenter, PHASE_START_UP);
	return experimenter;
}

static uint64_t mean_look_ns(const struct logbook *logbook)
{
	bool is_idle = logbook->look_count > LOOKS_FOR_EACH_CHANGE * (logbook->changed_looks + 1);
	return is_idle ? MEAN_IDLE_LOOK_NS : MEAN_LOOK_NS;
}

/// Looks are made in every window, so that all are disturbed alike, and at random times.
static uint64_t look_if_due(struct experimenter *experimenter)
{
	struct logbook *logbook = &experimenter->logbook;
	if (logbook->now_ns >= experimenter->next_look_ns) {
		if (experimenter->phase != PHASE_SETTLE)
			logbook_look(logbook);
		uint64_t mean_ns = mean_look_ns(logbook);
		experimenter->next_look_ns = logbook->now_ns + mean_ns / 2 +
					     random_below(&experimenter->planner.random, mean_ns);
	}
	return experimenter->next_look_ns;
}

static void note_batches(struct experimenter *experimenter)
{
	const struct logbook *logbook = &experimenter->logbook;
	if (experimenter->phase == PHASE_START_UP || experimenter->phase == PHASE_WHOLE_RUN)
		return;
	batches_note(&experimenter->batches, logbook->now_ns,
		     logbook->points.items[experimenter->lead].new_visits,
		     (double)current_window(experimenter)->other_slowdown / FULL_SPEED);
}

uint64_t experimenter_step(struct experimenter *experimenter)
{
	struct logbook *logbook = &experimenter->logbook;
	logbook_read(logbook);
	note_batches(experimenter);
	if (experimenter->phase == PHASE_START_UP)
		step_start_up(experimenter);
	else if (experimenter->phase == PHASE_WATCH)
		step_watch(experimenter);
	else if (experimenter->phase != PHASE_WHOLE_RUN)
		step_window(experimenter);

	if (experimenter->phase == PHASE_START_UP)
		return logbook->now_ns + START_UP_POLL_NS;
	if (experimenter->phase == PHASE_WATCH)
		return logbook->now_ns + WATCH_POLL_NS;
	uint64_t wake_ns = experimenter->phase == PHASE_WHOLE_RUN ? logbook->now_ns + WATCH_SLICE_NS
								  : experimenter->due_ns;
	if (wake_ns <= logbook->now_ns)
		wake_ns = logbook->now_ns + poll_ns(experimenter);
	uint64_t look_ns = look_if_due(experimenter);
	return MIN(wake_ns, look_ns);
}

bool experimenter_is_settled(const struct experimenter *experimenter)
{
	return experimenter->is_settled;
}

static void end_whole_run(struct experimenter *experimenter, bool completed)
{
	struct logbook *logbook = &experimenter->logbook;
	struct point_id end = profile_intern_point(
		logbook->profile, (struct progress_point){"end-to-end", POINT_END_TO_END});
	logbook->points.count = 0;
	VEC_PUSH(&logbook->points,
		 (struct logged_point){.now = {.point = end, .visits = completed}});
	logbook_cut(logbook, completed, 0);
	logbook_store_waits(logbook);
}

void experimenter_finish(struct experimenter *experimenter, bool completed)
{
	struct logbook *logbook = &experimenter->logbook;
	logbook_read(logbook);
	const struct window plain = {.marked_slowdown = FULL_SPEED, .other_slowdown = FULL_SPEED};
	logbook->rig.slow(logbook->rig.context, &plain, (struct mark_list){0});
	if (experimenter->phase == PHASE_WHOLE_RUN) {
		end_whole_run(experimenter, completed);
	} else {
		// What follows the last visit is wind-down, unless there is nothing else to show.
		bool is_all = current_window(experimenter)->kind == WINDOW_WATCH &&
			      experimenter->planner.curves.samples == 0;
		logbook_cut(logbook, is_all, NO_INDEX);
	}
	review(experimenter);
}

void experimenter_free(struct experimenter *experimenter)
{
	logbook_release(&experimenter->logbook);
	round_planner_release(&experimenter->planner);
	vec_release(&experimenter->movements);
	free(experimenter);
}
