#include <stdio.h>

#include "base/clock.h"
#include "base/table.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/sched/sched_costs.h"
#include "report/sched/sched_simulation.h"

/// The calibration and the kernel's time agree if they are this close.
#define AGREEMENT 0.02

static const char *const indirect_methods[INDIRECT_METHOD_COUNT] = {
	[INDIRECT_BY_WARMUP] =
		"each loop's speed just after a switch-in, against its speed once warm",
	[INDIRECT_BY_SIMULATION] = "simulating the caches",
};

static const char *const kind_names[SWITCH_KIND_COUNT] = {
	[SWITCH_PREEMPTED] = "preempted or yielding",
	[SWITCH_BLOCKED] = "blocking, with a thread to take over",
	[SWITCH_TO_IDLE] = "blocking, with none",
};

static const char *const speed_method_names[SPEED_METHOD_COUNT] = {
	[SPEED_BY_MIX] = "where samples land in the loop",
	[SPEED_BY_COUNTER] = "a variable that counts iterations",
	[SPEED_BY_WORK] = "samples of work done",
};

static struct short_text format_duration(double time_s)
{
	return text_duration(time_s * NS_PER_S);
}

static struct short_text format_share(const struct sched_costs *costs, double time_s)
{
	return layout_percent(costs->cpu_s > 0 ? fmin(time_s / costs->cpu_s, 1) : 0);
}

/// "1.23 (1.00 to 1.50)", or for a lower bound "at least 1.23 (up to 4.00)", with `unit` after the
/// first number.
static void put_estimate(struct buffer *out, struct estimate time_s, bool is_lower_bound,
			 const char *unit)
{
	double scale_s = time_s.value > 0 ? time_s.value : time_s.high;
	struct short_text value = layout_seconds(time_s.value, scale_s);
	struct short_text high = layout_seconds(time_s.high, fmax(scale_s, time_s.high / 10));
	if (is_lower_bound)
		buffer_printf(out, "at least %s%s (up to %s)", value.text, unit, high.text);
	else
		buffer_printf(out, "%s%s (%s to %s)", value.text, unit,
			      layout_seconds(time_s.low, scale_s).text, high.text);
}

void page_cost_answer(const struct page *page, const struct sched_findings *findings)
{
	if (!findings->has_costs)
		return;
	const struct sched_costs *costs = &findings->costs;
	AUTO(buffer_release) struct buffer text = {0};
	put_estimate(&text, costs->total_s, costs->is_lower_bound, " core-seconds");
	buffer_printf(&text,
		      ", %s of the CPU time: ", format_share(costs, costs->total_s.value).text);
	put_estimate(&text, costs->direct_s, false, " direct");
	buffer_puts(&text, ", by switches times their calibrated cost, and ");
	if (costs->method == INDIRECT_UNKNOWN) {
		buffer_puts(&text, "an unknown indirect cost, for want of samples");
	} else {
		put_estimate(&text, costs->indirect_s, costs->is_lower_bound, " indirect");
		buffer_printf(&text, ", %sby %s", costs->is_lower_bound ? "a lower bound, " : "",
			      indirect_methods[costs->method]);
	}
	if (costs->overhead_s.value > 0) {
		buffer_puts(&text, "; hotseat's own overhead, which is in neither, was ");
		put_estimate(&text, costs->overhead_s, false, "");
	}
	layout_paragraph(page->out, "Switching cost %s.", buffer_text(&text));
}

static void tell_kernel_check(const struct page *page, const struct sched_costs *costs)
{
	if (fabs(costs->kernel_factor - 1) > AGREEMENT)
		layout_paragraph(
			page->out,
			"The program spent %s in the kernel, so these costs were multiplied "
			"by %.2f to agree with that.",
			format_duration(costs->kernel_s).text, costs->kernel_factor);
	else if (costs->kernel_s > costs->direct_s.value)
		layout_paragraph(page->out, "That is %s of the program's %s in the kernel.",
				 layout_percent(costs->direct_s.value / costs->kernel_s).text,
				 format_duration(costs->kernel_s).text);
}

static void tell_direct(const struct page *page, const struct sched_costs *costs)
{
	layout_paragraph(page->out, "Direct cost, as calibrated with %.0f threads taking turns:",
			 costs->calibration_threads);
	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){"switches", TABLE_RIGHT, 0});
	table_add_column(&table, (struct table_column){"each", TABLE_RIGHT, 0});
	table_add_column(&table, (struct table_column){"in all", TABLE_RIGHT, 0});
	table_add_column(&table, (struct table_column){.title = "kind"});
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++) {
		const struct switch_cost *cost = &costs->kinds[kind];
		table_add_cell(&table, "%s", text_count((uint64_t)cost->switches).text);
		table_add_cell(&table, "%s", text_duration(cost->each_ns.value).text);
		table_add_cell(&table, "%s",
			       text_duration(cost->switches * cost->each_ns.value).text);
		table_add_cell(&table, "%s", kind_names[kind]);
	}
	table_render(&table, page->out);
	tell_kernel_check(page, costs);
}

void page_cost_details(const struct page *page, const struct sched_findings *findings)
{
	if (!findings->has_costs)
		return;
	const struct sched_costs *costs = &findings->costs;
	tell_direct(page, costs);
	AUTO(buffer_release) struct buffer parts = {0};
	for (size_t method = 0; method < SPEED_METHOD_COUNT; method++)
		if (costs->by_speed_method_s[method] > 0)
			buffer_printf(&parts, "%s%s from %s", parts.size ? ", " : "",
				      format_duration(costs->by_speed_method_s[method]).text,
				      speed_method_names[method]);
	if (parts.size > 0)
		layout_paragraph(page->out, "Loss seen in %s samples: %s.",
				 text_count(findings->run.point_samples).text, buffer_text(&parts));
	if (costs->cold_kernel_s > 0)
		layout_paragraph(
			page->out,
			"The indirect cost includes an estimated %s for the kernel's own cold caches.",
			format_duration(costs->cold_kernel_s).text);
	layout_paragraph(page->out, "Outside the program, hotseat itself used %s of CPU time.",
			 text_duration((double)findings->run.own_cpu_ns).text);
	buffer_puts(page->out, "\n");
}

static int compare_losses(const void *left_item, const void *right_item)
{
	const struct cold_function *left = left_item;
	const struct cold_function *right = right_item;
	return left->lost_ns != right->lost_ns ? COMPARE(right->lost_ns, left->lost_ns)
					       : COMPARE(left->id.index, right->id.index);
}

static void sampled_cold_functions(const struct sched_findings *findings, cold_function_list *out)
{
	struct metric_id metric = profile_find_metric(findings->profile, METRIC_COLD_TIME);
	if (metric.index == NO_INDEX)
		return;
	AUTO(usage_table_release)
	struct usage_table table = usage_by_function(findings->profile, &findings->stacks->weights);
	for (size_t row = 0; row < table.keys.count; row++) {
		uint64_t lost_ns = usage_at(&table, row, metric)->self.value;
		if (lost_ns > 0)
			VEC_PUSH(out, (struct cold_function){{table.keys.items[row]}, lost_ns});
	}
}

cold_function_list cold_functions(const struct sched_findings *findings)
{
	cold_function_list functions = {0};
	if (findings->costs.method == INDIRECT_BY_SIMULATION)
		simulated_cold_functions(findings->profile, &functions);
	else
		sampled_cold_functions(findings, &functions);
	VEC_SORT(&functions, compare_losses);
	return functions;
}

void page_cold_functions(const struct page *page, const struct sched_findings *findings,
			 size_t most_rows)
{
	static const char *const titles[] = {"lost", "of CPU"};
	AUTO(vec_release) cold_function_list functions = cold_functions(findings);
	AUTO(vec_release) line_list lines = {0};
	for (size_t i = 0; i < functions.count && i < most_rows; i++) {
		double lost_ns = (double)functions.items[i].lost_ns;
		VEC_PUSH(&lines,
			 (struct line){
				 .numbers = {text_duration(lost_ns),
					     format_share(&findings->costs, lost_ns / NS_PER_S)},
				 .function = &page->profile->functions
						      .items[functions.items[i].id.index],
			 });
	}
	if (lines.count == 0)
		return;
	layout_paragraph(page->out, "Functions that pay for cold caches:");
	page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	buffer_puts(page->out, "\n");
}

void page_cost_caveats(const struct page *page, const struct sched_findings *findings)
{
	const struct sched_costs *costs = &findings->costs;
	if (costs->was_calibrated_busy)
		layout_paragraph(page->out,
				 "note: the machine was busy during the calibration, which "
				 "may have made switches seem dearer");
	if (!costs->is_lower_bound || costs->method != INDIRECT_BY_WARMUP)
		return;
	if (costs->never_warm_s >= costs->not_compared_s) {
		layout_paragraph(
			page->out,
			"note: the indirect cost is a lower bound: %s of the CPU time is in "
			"loops that were never seen warm, as threads are switched too soon",
			format_share(costs, costs->never_warm_s).text);
		page_hint(page, "--simulate estimates it with a model of the caches");
	} else {
		layout_paragraph(
			page->out,
			"note: the indirect cost is a lower bound: %s of the CPU time is in "
			"code that has too few samples, or was generated at run time",
			format_share(costs, costs->not_compared_s).text);
		page_hint(page, "a longer run or a higher -F gives more samples, and --simulate "
				"needs none");
	}
}
