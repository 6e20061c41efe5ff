#include "causal/logbook.h"

/// A counter in the program's memory may be set back, as by an exec.
static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static struct logged_point *state_of_point(struct logbook *logbook, struct point_id point)
{
	VEC_FOREACH(state, &logbook->points)
		if (state->now.point.index == point.index)
			return state;
	VEC_PUSH(&logbook->points, (struct logged_point){.now.point = point});
	return &VEC_LAST(&logbook->points);
}

void logbook_read(struct logbook *logbook)
{
	logbook->point_readings.count = 0;
	logbook->now_ns = logbook->rig.read_points(logbook->rig.context, &logbook->point_readings);
	VEC_FOREACH(reading, &logbook->point_readings) {
		struct logged_point *state = state_of_point(logbook, reading->point);
		state->has_moved = reading->visits != state->now.visits;
		state->new_visits = growth(reading->visits, state->now.visits);
		state->now = *reading;
	}
}

static struct outside_wait *wait_of_thread(struct logbook *logbook, struct waiting_thread thread)
{
	VEC_FOREACH(wait, &logbook->waits)
		if (wait->tid == thread.tid && wait->system_call == thread.system_call)
			return wait;
	VEC_PUSH(&logbook->waits, (struct outside_wait){.window = logbook->window,
							.tid = thread.tid,
							.system_call = thread.system_call});
	return &VEC_LAST(&logbook->waits);
}

void logbook_look(struct logbook *logbook)
{
	logbook->waiting_threads.count = 0;
	if (!logbook->rig.read_waiting(logbook->rig.context, &logbook->waiting_threads))
		return;
	if (logbook->look_count++ > 0 && logbook->waiting_threads.count != logbook->last_waiting)
		logbook->changed_looks++;
	logbook->last_waiting = logbook->waiting_threads.count;
	wait_of_thread(logbook, (struct waiting_thread){0})->looks++;
	VEC_FOREACH(thread, &logbook->waiting_threads)
		wait_of_thread(logbook, *thread)->waiting++;
}

void logbook_begin_window(struct logbook *logbook, uint32_t window)
{
	const struct experiments *experiments = &logbook->profile->experiments;
	logbook->window = window;
	logbook->window_start_ns = logbook->slice_start_ns = logbook->now_ns;
	logbook->waits.count = 0;
	logbook->rig.slow(logbook->rig.context, &experiments->windows.items[window],
			  window_marks(experiments, window));
}

static struct line_state *state_of_line(struct logbook *logbook, struct frame_id line)
{
	uint32_t place = index_map_get(&logbook->line_places, line.index);
	if (place != NO_INDEX)
		return &logbook->lines.items[place];
	index_map_put(&logbook->line_places, line.index, logbook->lines.count);
	VEC_PUSH(&logbook->lines, (struct line_state){.unstored.line = line});
	return &VEC_LAST(&logbook->lines);
}

/// Returns the CPU time of all lines since the last call.
static uint64_t take_work_ns(struct logbook *logbook, bool is_plain)
{
	logbook->line_readings.count = 0;
	logbook->rig.read_lines(logbook->rig.context, &logbook->line_readings);
	uint64_t work_ns = 0;
	VEC_FOREACH(reading, &logbook->line_readings) {
		struct line_state *state = state_of_line(logbook, reading->line);
		uint64_t cpu_ns = growth(reading->cpu_ns, state->last.cpu_ns);
		state->unstored.samples += growth(reading->samples, state->last.samples);
		state->unstored.kernel_samples +=
			growth(reading->kernel_samples, state->last.kernel_samples);
		state->unstored.plain_ns += is_plain ? cpu_ns : 0;
		state->last = *reading;
		state->sliced_ns = cpu_ns;
		work_ns += cpu_ns;
	}
	return work_ns;
}

/// The part of what take_work_ns() last returned that is in the window's marked lines.
static uint64_t marked_work_ns(struct logbook *logbook)
{
	struct mark_list marks = window_marks(&logbook->profile->experiments, logbook->window);
	uint64_t work_ns = 0;
	for (size_t i = 0; i < marks.count; i++)
		work_ns += state_of_line(logbook, marks.items[i].line)->sliced_ns;
	return work_ns;
}

static void apportion_slice(struct logbook *logbook, const struct window *window, uint64_t work_ns)
{
	if (window->kind == WINDOW_WATCH || work_ns == 0)
		return;
	double time_ns = (double)(logbook->now_ns - logbook->slice_start_ns) * FULL_SPEED /
			 window->other_slowdown;
	VEC_FOREACH(state, &logbook->lines)
		state->unstored.apportioned_ns +=
			(uint64_t)(time_ns * (double)state->sliced_ns / (double)work_ns);
}

void logbook_cut(struct logbook *logbook, bool is_used, uint32_t aligned)
{
	struct experiments *experiments = &logbook->profile->experiments;
	const struct window *window = &experiments->windows.items[logbook->window];
	uint64_t work_ns = take_work_ns(logbook, is_used && window_slows_nothing(window));
	if (is_used)
		apportion_slice(logbook, window, work_ns);
	uint64_t marked_ns = marked_work_ns(logbook);
	for (uint32_t i = 0; i < logbook->points.count; i++) {
		struct logged_point *state = &logbook->points.items[i];
		enum slice_role role = SLICE_TIMED;
		if (i == aligned)
			role = logbook->is_of_batches ? SLICE_OF_BATCHES : SLICE_ALIGNED;
		int64_t in_flight_ns = state->now.in_flight_ns - state->start.in_flight_ns;
		struct window_slice slice = {
			.window = logbook->window,
			.point = state->now.point,
			.role = is_used ? role : SLICE_UNUSED,
			.age_ns = logbook->slice_start_ns - logbook->window_start_ns,
			.duration_ns = logbook->now_ns - logbook->slice_start_ns,
			.visits = growth(state->now.visits, state->start.visits),
			.arrivals = growth(state->now.arrivals, state->start.arrivals),
			.in_flight_ns = in_flight_ns > 0 ? in_flight_ns : 0,
			.work_ns = work_ns,
			.marked_ns = marked_ns,
		};
		VEC_PUSH(&experiments->slices, slice);
		state->start = state->now;
	}
	logbook->slice_start_ns = logbook->now_ns;
}

void logbook_store_waits(struct logbook *logbook)
{
	struct experiments *experiments = &logbook->profile->experiments;
	enum window_kind kind = experiments->windows.items[logbook->window].kind;
	if (kind != WINDOW_WATCH && kind != WINDOW_PLAIN && kind != WINDOW_ALL)
		return;
	VEC_FOREACH(wait, &logbook->waits) {
		wait->looks = logbook->waits.items[0].looks;
		VEC_PUSH(&experiments->waits, *wait);
	}
	logbook->waits.count = 0;
}

void logbook_store_lines(struct logbook *logbook)
{
	VEC_FOREACH(state, &logbook->lines) {
		state->unstored.since_window = logbook->stored_window;
		if (state->unstored.samples > 0 || state->unstored.kernel_samples > 0)
			VEC_PUSH(&logbook->profile->experiments.line_times, state->unstored);
		state->unstored = (struct line_time){.line = state->unstored.line};
	}
	logbook->stored_window = logbook->window;
}

void logbook_release(struct logbook *logbook)
{
	vec_release(&logbook->points);
	vec_release(&logbook->lines);
	index_map_release(&logbook->line_places);
	vec_release(&logbook->waits);
	vec_release(&logbook->point_readings);
	vec_release(&logbook->line_readings);
	vec_release(&logbook->waiting_threads);
}
