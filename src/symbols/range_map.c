#include "symbols/range_map.h"

#include "base/sorted.h"

/// New ranges are searched one by one while there are few, so that a map that keeps growing is not
/// sorted again for each of them.
enum {
	MIN_UNSETTLED = 8,
	SETTLED_PER_UNSETTLED = 64,
};

typedef VEC(struct mapped_range) range_list;

void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t index)
{
	if (start < end)
		VEC_PUSH(&map->ranges,
			 (struct mapped_range){start, end, index, (uint32_t)map->ranges.count});
}

static int compare_ranges(const void *left_item, const void *right_item)
{
	const struct mapped_range *left = left_item;
	const struct mapped_range *right = right_item;
	return left->start != right->start ? COMPARE(left->start, right->start)
					   : COMPARE(left->rank, right->rank);
}

static void insert_by_rank(range_list *open, struct mapped_range range)
{
	VEC_PUSH(open, range);
	size_t place = open->count - 1;
	for (; place > 0 && open->items[place - 1].rank > range.rank; place--)
		open->items[place] = open->items[place - 1];
	open->items[place] = range;
}

/// Appends what is visible of the open ranges between two addresses, and closes those that end.
static void emit_visible(range_list *open, uint64_t from, uint64_t to, struct range_map *out)
{
	while (open->count > 0 && from < to) {
		struct mapped_range top = VEC_LAST(open);
		if (top.end > from) {
			uint64_t end = top.end < to ? top.end : to;
			range_map_add(out, from, end, top.index);
			from = end;
		}
		if (top.end <= from)
			open->count--;
	}
}

static void settle(struct range_map *map)
{
	struct range_map settled = {0};
	AUTO(vec_release) range_list open = {0};
	uint64_t reached = 0;
	VEC_SORT(&map->ranges, compare_ranges);
	VEC_FOREACH(range, &map->ranges) {
		emit_visible(&open, reached, range->start, &settled);
		reached = range->start;
		insert_by_rank(&open, *range);
	}
	emit_visible(&open, reached, UINT64_MAX, &settled);
	settled.settled_count = settled.ranges.count;
	range_map_release(map);
	*map = settled;
}

uint32_t range_map_find(struct range_map *map, uint64_t address)
{
	if (map->ranges.count - map->settled_count >
	    MIN_UNSETTLED + map->settled_count / SETTLED_PER_UNSETTLED)
		settle(map);

	const struct mapped_range *ranges = map->ranges.items;
	for (size_t i = map->ranges.count; i-- > map->settled_count;)
		if (ranges[i].start <= address && address < ranges[i].end)
			return ranges[i].index;

	size_t low = count_up_to_key(ranges, map->settled_count,
				     VEC_KEY_LAYOUT(&map->ranges, start), address);
	return low > 0 && address < ranges[low - 1].end ? ranges[low - 1].index : NO_INDEX;
}

void range_map_release(struct range_map *map)
{
	vec_release(&map->ranges);
	*map = (struct range_map){0};
}
