#include "report/diff.h"

#include <math.h>
#include <string.h>

#include "profile/sched_run.h"
#include "report/diff_conditions.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/sched/sched_diff.h"

enum {
	COMMAND_WIDTH = 70,
	CONDITION_WIDTH = 40,
	LEAST_DECIMALS = 2,
	MOST_DECIMALS = 6,
};

#define NOISE_MARK "~"
#define PARTIAL_MARK "?"

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

bool diff_gate_is_exceeded(const struct diff_gate *gate, const struct comparison *comparison)
{
	return gate->is_set && change_ratio(&comparison->totals.items[0]) > gate->limit;
}

struct short_text diff_percent(const struct change *change)
{
	double percent = 100 * change_ratio(change);
	if (percent == 0)
		return (struct short_text){"0%"};
	if (isinf(percent))
		return (struct short_text){"new"};
	int decimals = (int)fmin(fmax(-floor(log10(fabs(percent))), LEAST_DECIMALS), MOST_DECIMALS);
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(percent) >= 100 ? 0 : decimals,
		 percent);
	return text;
}

string_list diff_warnings(const struct comparison *comparison)
{
	string_list warnings = {0};
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct profile *profile = comparison->sides[side];
		AUTO(memory_release)
		char *subject = string_format("the %s %s", side_names[side], profile_noun(profile));
		profile_list_gaps(profile, subject, &warnings);
	}
	return warnings;
}

static struct short_text signed_text(const struct metric *metric, int64_t difference)
{
	if (difference == 0)
		return (struct short_text){"0"};
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%c%.30s", difference > 0 ? '+' : '-',
		 layout_value(metric, (uint64_t)llabs(difference)).text);
	return text;
}

static void tell_total(const struct page *page, const struct metric *metric,
		       const struct change *total)
{
	AUTO(buffer_release) struct buffer line = {0};
	buffer_printf(&line, "%s: %s", metric->name,
		      layout_value(metric, total->values[SIDE_OLD]).text);
	if (change_difference(total) == 0)
		buffer_puts(&line, " in both");
	else
		buffer_printf(&line, " -> %s (%s, %s)",
			      layout_value(metric, total->values[SIDE_NEW]).text,
			      signed_text(metric, change_difference(total)).text,
			      diff_percent(total).text);
	if (total->margin > 0)
		buffer_printf(&line, ", %s the sampling noise of %s",
			      change_is_noise(total) ? "within" : "beyond",
			      layout_value(metric, (uint64_t)total->margin).text);
	layout_paragraph(page->out, "%s", buffer_text(&line));
}

static int64_t change_in_calls(const struct compared_function *row)
{
	return row->is_pooled ? 0
			      : (int64_t)(row->sides[SIDE_NEW].calls - row->sides[SIDE_OLD].calls);
}

static struct line row_line(const struct page *page, const struct compared_function *row)
{
	const struct metric *metric = &page->profile->metrics.items[0];
	const struct short_text nothing = {"-"};
	const uint64_t *values = row->self.values;
	struct line line = {
		.numbers =
			{
				values[SIDE_OLD] ? layout_value(metric, values[SIDE_OLD]) : nothing,
				values[SIDE_NEW] ? layout_value(metric, values[SIDE_NEW]) : nothing,
				signed_text(metric, change_difference(&row->self)),
				values[SIDE_NEW] || !values[SIDE_OLD] ? diff_percent(&row->self)
								      : (struct short_text){"gone"},
				signed_text(&(struct metric){.unit = UNIT_COUNT},
					    change_in_calls(row)),
			},
		.function = &page->profile->functions.items[row->id.index],
	};
	if (change_is_noise(&row->self))
		line.indent = (struct short_text){NOISE_MARK " "};
	else if (!row->is_comparable)
		line.indent = (struct short_text){PARTIAL_MARK " "};
	return line;
}

static void show_functions(const struct page *page, const struct comparison *comparison)
{
	static const char *const titles[] = {"old", "new", "change", "by", "calls"};
	AUTO(vec_release) line_list lines = {0};
	size_t changed = 0;
	bool has_calls = false;
	bool has_noise = false;
	bool has_partial = false;
	VEC_FOREACH(row, &comparison->functions) {
		if (change_difference(&row->self) == 0 && change_in_calls(row) == 0)
			continue;
		if (changed++ >= page_row_limit(page))
			continue;
		VEC_PUSH(&lines, row_line(page, row));
		has_calls |= row->sides[SIDE_OLD].has_calls || row->sides[SIDE_NEW].has_calls;
		has_noise |= change_is_noise(&row->self);
		has_partial |= !row->is_comparable;
	}
	if (changed == 0) {
		buffer_puts(page->out, "No function changed.\n\n");
		return;
	}
	page_lines(page, titles, ARRAY_LENGTH(titles) - !has_calls, &lines);
	if (changed > lines.count)
		layout_paragraph(page->out, "%s more function%s changed: use --all",
				 text_count(changed - lines.count).text,
				 text_plural(changed - lines.count));
	buffer_puts(page->out, "\n");
	if (has_noise)
		buffer_puts(
			page->out, NOISE_MARK
			" Within sampling noise: the same program could give these two figures.\n");
	if (has_partial)
		buffer_puts(
			page->out, PARTIAL_MARK
			" Not traced for the whole of both runs; trace both with --fixed and the same functions.\n");
}

static void tell_conditions(const struct page *page, const struct comparison *comparison)
{
	AUTO(diff_condition_list_release)
	diff_condition_list conditions = conditions_that_differ(comparison);
	if (conditions.count == 0)
		return;
	layout_paragraph(page->out,
			 "warning: the conditions of the runs differ, which can explain a change:");
	size_t width = page->options->wide ? SIZE_MAX : CONDITION_WIDTH;
	VEC_FOREACH(condition, &conditions) {
		char *const *texts = condition->texts;
		AUTO(memory_release)
		char *old = layout_fit(texts[SIDE_OLD] ? texts[SIDE_OLD] : "none", width);
		AUTO(memory_release)
		char *new = layout_fit(texts[SIDE_NEW] ? texts[SIDE_NEW] : "none", width);
		layout_paragraph(page->out, "  %s: %s -> %s", condition->label, old, new);
	}
}

void page_diff_variation(const struct page *page, const struct comparison *comparison)
{
	const struct profile *new = comparison->sides[SIDE_NEW];
	if (change_difference(&comparison->totals.items[0]) == 0)
		return;
	if (comparison->profile.metrics.items[0].basis == BASIS_SAMPLED &&
	    comparison->totals.items[0].margin == 0)
		layout_paragraph(
			page->out,
			"note: the files do not say how many samples these values come from, so no change is marked as noise");
	else if (!profile_is_count(new))
		layout_paragraph(
			page->out,
			"note: timed runs also vary with the machine's load, by how much two runs cannot tell; `hotseat count` gives figures that repeat");
	else if (new->threads.count > 1)
		layout_paragraph(
			page->out,
			"note: counts can vary where threads or processes wait for each other");
}

static bool has_merged_scheduling(const struct comparison *comparison)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		if (profile_is_sched(comparison->sides[side]) &&
		    profile_is_merged(comparison->sides[side]))
			return true;
	return false;
}

void diff_text(const struct comparison *comparison, const struct report_options *options,
	       struct buffer *out)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	struct page page = {&comparison->profile, NULL, options, folder, out};
	for (int side = 0; side < SIDE_COUNT; side++) {
		AUTO(memory_release)
		char *title = profile_title(comparison->sides[side],
					    options->wide ? SIZE_MAX : COMMAND_WIDTH);
		layout_paragraph(out, "%s: %s", side_names[side], title);
	}
	// The samples of switches sum to less than the counts in that table.
	size_t total_count = comparison->totals.count;
	if (page_sched_diff(&page, comparison)) {
		buffer_puts(out, "\nAs sampled in user mode:\n");
		total_count = 1;
	} else if (has_merged_scheduling(comparison)) {
		layout_paragraph(
			out,
			"note: these are only samples, as the exact figures of ranks do not add up; for those, compare one rank's files");
	}
	for (size_t i = 0; i < total_count; i++)
		tell_total(&page, &comparison->profile.metrics.items[i],
			   &comparison->totals.items[i]);
	buffer_puts(out, "\n");
	show_functions(&page, comparison);
	AUTO(string_list_release) string_list warnings = diff_warnings(comparison);
	VEC_FOREACH(warning, &warnings)
		layout_paragraph(out, "warning: %s", *warning);
	tell_conditions(&page, comparison);
	page_diff_variation(&page, comparison);
	page_end(&page);
}
