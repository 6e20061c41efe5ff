/// The rows of a view in order, each with what its key stands for.
#pragma once

#include "report/report.h"

/// What the keys of a usage table are.
enum key_kind {
	KEYS_FUNCTIONS,
	KEYS_MODULES,
	KEYS_FRAMES,
	KEYS_CALLERS,
};

struct view_row {
	uint32_t key;
	/// NO_INDEX for a module, and for a caller that is no function.
	struct function_id function;
	const char *name;
	/// By metric.
	const struct usage *usages;
};

typedef VEC(struct view_row) view_row_list;

/// The rows borrow from the table. Guard the result with vec_release().
view_row_list view_rows(const struct profile *profile, const struct usage_table *table,
			enum key_kind kind, struct metric_id metric, enum report_order order);
/// Sorts again, by an increase less its decrease, or by the size of that.
void view_rows_sort_by_net(view_row_list *rows, struct metric_id increase, enum report_order order,
			   bool by_size);

typedef VEC(struct thread_view) thread_view_list;

/// Those with any value, busiest first. They borrow from the views. Guard the result with
/// vec_release().
thread_view_list view_threads(const struct views *views, struct metric_id metric);

/// Callers and callees go by their totals, unless the order is by name or by calls.
static inline enum report_order closeup_order(enum report_order order)
{
	return order == ORDER_NAME || order == ORDER_CALLS ? order : ORDER_TOTAL;
}
