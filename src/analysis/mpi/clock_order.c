#include "analysis/mpi/clock_order.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/spool.h"

/// A step goes this much further than it must, which bounds the number of steps. It is well below
/// any latency between hosts, so the reply to a message does not push the sender in turn.
#define STEP_SURPLUS_NS 50.0

enum {
	/// Events that are sorted together.
	BATCH_EVENTS = 1 << 19,
	/// A step can call for others among the operations that were already seen. Times that can
	/// be ordered at all settle in a few rounds.
	MAX_ROUNDS = 64,
};

struct operation {
	const struct ordered_event *first;
	double latest_cause_ns;
};

struct clock_order {
	struct spool spool;
	struct reel events;
	/// The part of them that is being checked.
	VEC(struct ordered_event) batch;
	VEC(struct operation) operations;
};

/// How many steps begin at or before a time.
static size_t count_steps(const struct clock_map *map, double time_ns)
{
	size_t low = 0;
	for (size_t high = map->steps.count; low < high;) {
		size_t middle = (low + high) / 2;
		if (map->steps.items[middle].from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double clock_map_stepped_ns(const struct clock_map *map, double time_ns)
{
	size_t count = count_steps(map, time_ns);
	return count > 0 ? map->steps.items[count - 1].total_ns : 0;
}

/// Makes the clock read `wanted_ns` at `time_ns`, which is more than it does.
static void step_forward(struct clock_map *map, double time_ns, double wanted_ns)
{
	struct clock_step step = {time_ns, wanted_ns - map->offset_ns - map->rate * time_ns};
	size_t first = count_steps(map, nextafter(time_ns, -INFINITY));
	size_t end = first;
	while (end < map->steps.count && map->steps.items[end].total_ns <= step.total_ns)
		end++;
	size_t later_count = map->steps.count - end;
	VEC_RESERVE(&map->steps, map->steps.count + 1);
	memmove(&map->steps.items[first + 1], &map->steps.items[end], later_count * sizeof(step));
	map->steps.items[first] = step;
	map->steps.count = first + 1 + later_count;
}

struct clock_order *clock_order_new(void)
{
	return memory_new(1, sizeof(struct clock_order));
}

void clock_order_free(struct clock_order *order)
{
	reel_release(&order->events);
	spool_release(&order->spool);
	vec_release(&order->batch);
	vec_release(&order->operations);
	free(order);
}

void clock_order_add(struct clock_order *order, const struct ordered_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct ordered_event *kept =
			(void *)reel_begin_record(&order->events, &order->spool, sizeof(*kept));
		*kept = (struct ordered_event){events[i].time_ns, events[i].clock,
					       events[i].is_cause,
					       .ends_operation = i + 1 == count};
		reel_end_record(&order->events, (const uint8_t *)(kept + 1));
	}
}

static double latest_cause_ns(const struct ordered_event *event, const struct clock_map *maps)
{
	double latest_ns = -INFINITY;
	do {
		if (!event->is_cause)
			continue;
		double time_ns = clock_map_time(&maps[event->clock], event->time_ns);
		latest_ns = MAX(latest_ns, time_ns);
	} while (!event++->ends_operation);
	return latest_ns;
}

/// Returns true if the operation that starts at `event` was out of order.
static bool check_operation(const struct ordered_event *event, struct clock_map *maps, bool mend)
{
	double cause_ns = latest_cause_ns(event, maps);
	bool was_unordered = false;
	do {
		struct clock_map *map = &maps[event->clock];
		if (event->is_cause || clock_map_time(map, event->time_ns) >= cause_ns)
			continue;
		was_unordered = true;
		if (mend)
			step_forward(map, event->time_ns, cause_ns + STEP_SURPLUS_NS);
	} while (!event++->ends_operation);
	return was_unordered;
}

static uint64_t check_operations(struct clock_order *order, struct clock_map *maps, bool mend)
{
	uint64_t count = 0;
	VEC_FOREACH(operation, &order->operations)
		count += check_operation(operation->first, maps, mend);
	return count;
}

static int compare_operations(const void *left, const void *right)
{
	return COMPARE(((const struct operation *)left)->latest_cause_ns,
		       ((const struct operation *)right)->latest_cause_ns);
}

/// Returns how many operations were out of order.
static uint64_t check_batch(struct clock_order *order, struct clock_map *maps, bool mend)
{
	order->operations.count = 0;
	VEC_FOREACH(event, &order->batch)
		if (event == order->batch.items || event[-1].ends_operation)
			VEC_PUSH(&order->operations, (struct operation){.first = event});
	uint64_t count = check_operations(order, maps, false);
	if (count == 0 || !mend)
		return count;

	// In the order of time, most steps are taken before the operations that they delay.
	VEC_FOREACH(operation, &order->operations)
		operation->latest_cause_ns = latest_cause_ns(operation->first, maps);
	VEC_SORT(&order->operations, compare_operations);
	check_operations(order, maps, true);
	return count;
}

static uint64_t check_all(struct clock_order *order, struct clock_map *maps, bool mend)
{
	uint64_t count = 0;
	AUTO(buffer_release) struct buffer storage = {0};
	for (size_t i = 0; i < order->events.blocks.count; i++) {
		struct cursor in = reel_read_block(&order->events, &order->spool, i, &storage);
		for (struct ordered_event event; cursor_copy(&in, sizeof(event), &event);) {
			VEC_PUSH(&order->batch, event);
			bool is_last = i + 1 == order->events.blocks.count && cursor_left(&in) == 0;
			if (event.ends_operation &&
			    (is_last || order->batch.count >= BATCH_EVENTS)) {
				count += check_batch(order, maps, mend);
				order->batch.count = 0;
			}
		}
	}
	return count;
}

struct error *clock_order_enforce(struct clock_order *order, struct clock_map *maps,
				  size_t map_count, uint64_t *unordered_count)
{
	reel_finish(&order->events, &order->spool);
	*unordered_count = 0;
	for (int round = 0; round < MAX_ROUNDS; round++)
		if (check_all(order, maps, true) == 0)
			return spool_take_failure(&order->spool);
	for (size_t i = 0; i < map_count; i++)
		maps[i].steps.count = 0;
	*unordered_count = check_all(order, maps, false);
	return spool_take_failure(&order->spool);
}
