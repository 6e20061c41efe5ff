#include "causal/point_reader.h"

#include <string.h>

#include "base/clock.h"

static void find_new_points(struct point_reader *reader)
{
	while (reader->points.count < CAUSAL_MAX_POINTS) {
		const struct causal_point *point = &reader->session->points[reader->points.count];
		if (!point->has_name)
			return;
		char name[CAUSAL_NAME_BYTES] = {0};
		memcpy(name, point->name, sizeof(name) - 1);
		VEC_PUSH(&reader->points, (struct point_state){.name = string_copy(name)});
	}
}

static bool is_sampled(const struct point_reader *reader, const struct causal_point *point)
{
	return point->is_untimed || (reader->distrusts_clock && point->arrivals.count > 0);
}

bool point_reader_sample(struct point_reader *reader)
{
	find_new_points(reader);
	uint64_t now_ns = clock_now_ns();
	uint64_t elapsed_ns = reader->sampled_at_ns ? now_ns - reader->sampled_at_ns : 0;
	reader->sampled_at_ns = now_ns;
	bool is_needed = false;
	for (size_t i = 0; i < reader->points.count; i++) {
		const struct causal_point *point = &reader->session->points[i];
		struct point_state *state = &reader->points.items[i];
		uint64_t departures = point->departures.count;
		uint64_t in_flight = point->arrivals.count - departures;
		state->sampled_ns +=
			(int64_t)((in_flight + state->last_in_flight) * elapsed_ns) / 2;
		state->last_in_flight = in_flight;
		is_needed |= is_sampled(reader, point);
	}
	return is_needed;
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/// The sum of times wraps, but its change from one reading to the next does not.
static int64_t timed_in_flight_ns(const struct point_reader *reader,
				  const struct causal_point *point, struct point_state *state)
{
	uint64_t balance = point->balance;
	uint64_t now = tick_clock_read(&reader->clock) >> CAUSAL_CYCLE_SHIFT;
	uint64_t in_flight = (uint64_t)sign_extend(balance, CAUSAL_IN_FLIGHT_BITS);
	uint64_t cycle_sum = ((balance - in_flight) >> CAUSAL_IN_FLIGHT_BITS) + in_flight * now;
	state->in_flight_cycles +=
		sign_extend(cycle_sum - state->cycle_sum, 64 - CAUSAL_IN_FLIGHT_BITS);
	state->cycle_sum = cycle_sum;
	double ns_per_unit =
		(double)tick_clock_duration_ns(&reader->clock, NS_PER_S << CAUSAL_CYCLE_SHIFT) /
		(double)NS_PER_S;
	return (int64_t)((double)state->in_flight_cycles * ns_per_unit);
}

void point_reader_read(struct point_reader *reader, struct engine_reading *reading)
{
	point_reader_sample(reader);
	reading->time_ns = reader->sampled_at_ns;
	reading->points.count = 0;
	for (size_t i = 0; i < reader->points.count; i++) {
		const struct causal_point *point = &reader->session->points[i];
		struct point_state *state = &reader->points.items[i];
		struct engine_point counts = {.name = state->name, .visits = point->visits.count};
		counts.departures = point->departures.count;
		counts.arrivals = point->arrivals.count;
		counts.in_flight_ns = is_sampled(reader, point)
					      ? state->sampled_ns
					      : timed_in_flight_ns(reader, point, state);
		VEC_PUSH(&reading->points, counts);
	}
	const struct causal_point *overflow = &reader->session->points[CAUSAL_MAX_POINTS];
	reading->lost_visits =
		overflow->visits.count + overflow->arrivals.count + overflow->departures.count;
}

void point_reader_release(struct point_reader *reader)
{
	VEC_FOREACH(point, &reader->points)
		free(point->name);
	vec_release(&reader->points);
}
