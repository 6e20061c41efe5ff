#include "analysis/mpi/clock_link.h"

#include <math.h>
#include <string.h>

#include "base/statistics.h"
#include "base/vec.h"

/// Far beyond any working oscillator, whose error is some parts in 100,000.
#define MAX_DRIFT 0.02
/// Where the events allow it, the quickest message in each direction gets this long.
#define LATENCY_NS 1000.0
/// Hints count only if they differ from the guess by this many times their own error.
#define SIGNIFICANCE 3.0

enum {
	/// Narrows the range of drifts to less than a nanosecond a day.
	SEARCH_STEPS = 80,
	LEAST_HINTS_FOR_DRIFT = 4,
};

static int compare_times(const void *left_item, const void *right_item)
{
	const struct clock_point *left = left_item;
	const struct clock_point *right = right_item;
	return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
					       : COMPARE(left->difference_ns, right->difference_ns);
}

/// Twice the area by which `middle` rises above the line between the other two.
static double prominence(struct clock_point left, struct clock_point middle,
			 struct clock_point right)
{
	return (middle.difference_ns - left.difference_ns) * (right.time_ns - left.time_ns) -
	       (right.difference_ns - left.difference_ns) * (middle.time_ns - left.time_ns);
}

static void remove_point(struct clock_points *points, uint32_t index)
{
	points->count--;
	memmove(&points->items[index], &points->items[index + 1],
		(points->count - index) * sizeof(*points->items));
}

static void remove_flattest_corner(struct clock_points *hull)
{
	const struct clock_point *items = hull->items;
	uint32_t flattest = 1;
	for (uint32_t i = 2; i + 1 < hull->count; i++)
		if (prominence(items[i - 1], items[i], items[i + 1]) <
		    prominence(items[flattest - 1], items[flattest], items[flattest + 1]))
			flattest = i;
	remove_point(hull, flattest);
}

static void extend_hull(struct clock_points *hull, struct clock_point point)
{
	struct clock_point *items = hull->items;
	uint32_t place = hull->count;
	while (place >= 2 && prominence(items[place - 2], items[place - 1], point) <= 0)
		place--;
	items[place] = point;
	hull->count = place + 1;
}

static void insert_in_hull(struct clock_points *hull, struct clock_point point)
{
	struct clock_point *items = hull->items;
	uint32_t place = hull->count;
	while (place > 0 && compare_times(&items[place - 1], &point) > 0)
		place--;
	if (place > 0 && place < hull->count &&
	    prominence(items[place - 1], point, items[place]) <= 0)
		return;
	memmove(&items[place + 1], &items[place], (hull->count++ - place) * sizeof(*items));
	items[place] = point;

	while (place >= 2 && prominence(items[place - 2], items[place - 1], point) <= 0)
		remove_point(hull, --place);
	while (place + 2 < hull->count &&
	       prominence(point, items[place + 1], items[place + 2]) <= 0)
		remove_point(hull, place + 1);
}

/// Nearly all points come in the order of time.
static inline void add_to_hull(struct clock_points *hull, struct clock_point point)
{
	if (LIKELY(hull->count > 0 && hull->items[hull->count - 1].time_ns < point.time_ns))
		extend_hull(hull, point);
	else
		insert_in_hull(hull, point);
	if (hull->count == LINK_POINTS)
		remove_flattest_corner(hull);
}

void clock_link_add_order(struct clock_link *link, double first_ns, double second_ns,
			  bool first_is_earlier)
{
	if (first_is_earlier)
		add_to_hull(&link->floors, (struct clock_point){second_ns, first_ns - second_ns});
	else
		add_to_hull(&link->ceilings, (struct clock_point){second_ns, second_ns - first_ns});
}

void clock_link_add_hint(struct clock_link *link, double first_ns, double second_ns)
{
	struct clock_points *hints = &link->hints;
	if (link->hint_count++ % (UINT64_C(1) << link->hint_thinning) != 0)
		return;
	if (hints->count == LINK_POINTS) {
		hints->count /= 2;
		for (size_t i = 0; i < hints->count; i++)
			hints->items[i] = hints->items[2 * i];
		link->hint_thinning++;
	}
	hints->items[hints->count++] = (struct clock_point){second_ns, first_ns - second_ns};
}

static double median(double *values, size_t count)
{
	return statistics_quantile(values, count, 0.5);
}

/// The typical offset of the hints under a drift, and how far they typically lie from it.
static double hinted_offset(const struct clock_points *hints, double drift, double *scatter_ns)
{
	double values[LINK_POINTS];
	for (size_t i = 0; i < hints->count; i++)
		values[i] = hints->items[i].difference_ns - drift * hints->items[i].time_ns;
	double offset_ns = median(values, hints->count);
	for (size_t i = 0; i < hints->count; i++)
		values[i] = fabs(values[i] - offset_ns);
	*scatter_ns = fmax(median(values, hints->count), LATENCY_NS);
	return offset_ns;
}

/// The median of the slopes between hints (Theil and Sen), or 0 if that may be chance.
static double hinted_drift(const struct clock_points *hints)
{
	double slopes[LINK_POINTS * LINK_POINTS / 2];
	double spans[LINK_POINTS * LINK_POINTS / 2];
	size_t count = 0;
	for (size_t i = 0; i < hints->count; i++) {
		for (size_t j = 0; j < i; j++) {
			struct clock_point one = hints->items[i];
			struct clock_point other = hints->items[j];
			if (one.time_ns == other.time_ns)
				continue;
			spans[count] = fabs(one.time_ns - other.time_ns);
			slopes[count++] = (one.difference_ns - other.difference_ns) /
					  (one.time_ns - other.time_ns);
		}
	}
	if (hints->count < LEAST_HINTS_FOR_DRIFT || count == 0)
		return 0;
	double drift = median(slopes, count);
	double scatter_ns;
	hinted_offset(hints, drift, &scatter_ns);
	bool is_clear = fabs(drift) * median(spans, count) > SIGNIFICANCE * scatter_ns;
	return is_clear && fabs(drift) < MAX_DRIFT ? drift : 0;
}

static double preferred_offset(const struct clock_points *hints, double drift, double guess_ns)
{
	if (hints->count == 0)
		return guess_ns;
	double scatter_ns;
	double offset_ns = hinted_offset(hints, drift, &scatter_ns);
	double error_ns = scatter_ns / sqrt(hints->count);
	return fabs(offset_ns - guess_ns) > SIGNIFICANCE * error_ns ? offset_ns : guess_ns;
}

static double highest_intercept(const struct clock_points *hull, double slope)
{
	double highest = -INFINITY;
	for (size_t i = 0; i < hull->count; i++)
		highest = fmax(highest,
			       hull->items[i].difference_ns - slope * hull->items[i].time_ns);
	return highest;
}

static double least_offset(const struct clock_link *link, double drift)
{
	return highest_intercept(&link->floors, drift);
}

static double greatest_offset(const struct clock_link *link, double drift)
{
	return -highest_intercept(&link->ceilings, -drift);
}

/// The range of offsets that keep the order. It is concave in the drift.
static double room_ns(const struct clock_link *link, double drift)
{
	return greatest_offset(link, drift) - least_offset(link, drift);
}

static double roomiest_drift(const struct clock_link *link)
{
	double low = -MAX_DRIFT;
	double high = MAX_DRIFT;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double third = (high - low) / 3;
		if (room_ns(link, low + third) < room_ns(link, high - third))
			low += third;
		else
			high -= third;
	}
	return low;
}

/// Goes from a drift that has `wanted_ns` of room towards `target`, for as long as that holds.
static double approach_drift(const struct clock_link *link, double from, double target,
			     double wanted_ns)
{
	if (room_ns(link, target) >= wanted_ns)
		return target;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = (from + target) / 2;
		if (room_ns(link, middle) >= wanted_ns)
			from = middle;
		else
			target = middle;
	}
	return from;
}

/// How far from `line` the lines of one drift that keep the order get, at any of the points.
static double farthest_ns(const struct clock_link *link, struct clock_line line, double drift,
			  const struct clock_points *points)
{
	double below_ns = least_offset(link, drift) - line.offset_ns;
	double above_ns = greatest_offset(link, drift) - line.offset_ns;
	double farthest = 0;
	for (size_t i = 0; i < points->count; i++) {
		double turn_ns = (drift - line.drift) * points->items[i].time_ns;
		farthest = fmax(farthest, fmax(fabs(below_ns + turn_ns), fabs(above_ns + turn_ns)));
	}
	return farthest;
}

static double uncertainty_ns(const struct clock_link *link, struct clock_line line)
{
	enum {
		DRIFTS_TRIED = 16
	};
	double lowest = approach_drift(link, line.drift, -MAX_DRIFT, 0);
	double highest = approach_drift(link, line.drift, MAX_DRIFT, 0);
	double farthest = 0;
	for (int i = 0; i <= DRIFTS_TRIED; i++) {
		double drift = lowest + (highest - lowest) * i / DRIFTS_TRIED;
		farthest = fmax(farthest, fmax(farthest_ns(link, line, drift, &link->floors),
					       farthest_ns(link, line, drift, &link->ceilings)));
	}
	return farthest;
}

struct clock_line clock_link_fit(const struct clock_link *link, double guess_ns)
{
	bool is_bounded = link->floors.count > 0 && link->ceilings.count > 0;
	struct clock_line line = {.drift = hinted_drift(&link->hints)};
	double wanted_ns = 2 * LATENCY_NS;
	if (is_bounded) {
		double roomiest = roomiest_drift(link);
		wanted_ns = fmin(wanted_ns, room_ns(link, roomiest));
		line.drift = approach_drift(link, roomiest, line.drift, wanted_ns);
	}
	line.offset_ns = preferred_offset(&link->hints, line.drift, guess_ns);
	line.offset_ns = fmax(line.offset_ns, least_offset(link, line.drift) + wanted_ns / 2);
	line.offset_ns = fmin(line.offset_ns, greatest_offset(link, line.drift) - wanted_ns / 2);
	line.uncertainty_ns = is_bounded ? uncertainty_ns(link, line) : INFINITY;
	return line;
}
