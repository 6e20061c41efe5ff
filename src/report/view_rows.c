#include "report/view_rows.h"

#include <string.h>

#include "base/file.h"

#define NO_CALLER_NAME "[root]"

struct ordering {
	struct metric_id metric;
	enum report_order order;
};

static struct view_row describe_key(const struct profile *profile, enum key_kind kind, uint32_t key)
{
	struct view_row row = {.key = key, .function = {NO_INDEX}};
	if (kind == KEYS_MODULES) {
		row.name = path_base_name(profile->modules.items[key].path);
	} else if (kind == KEYS_CALLERS && key < CALLER_FUNCTION) {
		row.name = key == CALLER_CUT ? CUT_NAME : NO_CALLER_NAME;
	} else {
		if (kind == KEYS_FRAMES)
			row.function = profile->frames.items[key].function;
		else
			row.function.index = kind == KEYS_CALLERS ? key - CALLER_FUNCTION : key;
		row.name = profile->functions.items[row.function.index].name;
	}
	return row;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct view_row *a = left;
	const struct view_row *b = right;
	const struct ordering *ordering = context;
	const struct usage *of_a = &a->usages[ordering->metric.index];
	const struct usage *of_b = &b->usages[ordering->metric.index];
	int result = 0;
	if (ordering->order == ORDER_SELF)
		result = COMPARE(of_b->self.value, of_a->self.value);
	if (ordering->order == ORDER_CALLS)
		result = COMPARE(of_b->self.samples, of_a->self.samples);
	if (!result && ordering->order != ORDER_NAME)
		result = COMPARE(of_b->total.value, of_a->total.value);
	if (!result)
		result = strcmp(a->name, b->name);
	return result ? result : COMPARE(a->key, b->key);
}

view_row_list view_rows(const struct profile *profile, const struct usage_table *table,
			enum key_kind kind, struct metric_id metric, enum report_order order)
{
	view_row_list rows = {0};
	for (size_t i = 0; i < table->keys.count; i++) {
		VEC_PUSH(&rows, describe_key(profile, kind, table->keys.items[i]));
		VEC_LAST(&rows).usages = usage_at(table, i, (struct metric_id){0});
	}
	if (rows.count > 1)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows,
			&(struct ordering){metric, order});
	return rows;
}

struct net_ordering {
	struct ordering ordering;
	bool by_size;
};

static int64_t net_value(const struct view_row *row, const struct net_ordering *net)
{
	const struct usage *pair = &row->usages[net->ordering.metric.index];
	int64_t value = (int64_t)(net->ordering.order == ORDER_SELF
					  ? pair[0].self.value - pair[1].self.value
					  : pair[0].total.value - pair[1].total.value);
	return net->by_size ? llabs(value) : value;
}

static int compare_net_rows(const void *left, const void *right, void *context)
{
	struct net_ordering *net = context;
	int order = COMPARE(net_value(right, net), net_value(left, net));
	return order ? order : compare_rows(left, right, &net->ordering);
}

void view_rows_sort_by_net(view_row_list *rows, struct metric_id increase, enum report_order order,
			   bool by_size)
{
	if (rows->count > 1 && (order == ORDER_SELF || order == ORDER_TOTAL))
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_net_rows,
			&(struct net_ordering){{increase, order}, by_size});
}

static int compare_threads(const void *left, const void *right, void *context)
{
	const struct thread_view *a = left;
	const struct thread_view *b = right;
	uint32_t metric = ((const struct metric_id *)context)->index;
	int order = COMPARE(b->sums[metric].value, a->sums[metric].value);
	return order ? order : COMPARE(a->thread.index, b->thread.index);
}

thread_view_list view_threads(const struct views *views, struct metric_id metric)
{
	thread_view_list threads = {0};
	VEC_FOREACH(thread, &views->threads)
		if (thread->sums[metric.index].value > 0)
			VEC_PUSH(&threads, *thread);
	if (threads.count > 1)
		qsort_r(threads.items, threads.count, sizeof(*threads.items), compare_threads,
			&metric);
	return threads;
}
