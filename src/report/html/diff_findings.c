#include <math.h>

#include "report/diff.h"
#include "report/diff_conditions.h"
#include "report/html/findings.h"
#include "report/layout.h"

enum {
	/// Of the functions that rose, and of those that fell.
	MOST_NAMED = 3
};

static struct short_text size_of(const struct metric *metric, const struct change *change)
{
	return layout_value(metric, (uint64_t)llabs(change_difference(change)));
}

static void tell_total(struct findings *findings, const struct comparison *comparison)
{
	const struct metric *metric = &comparison->profile.metrics.items[0];
	const struct change *total = &comparison->totals.items[0];
	int64_t difference = change_difference(total);
	struct finding_topic topic = {SECTION_TIME, .view = "flame"};
	if (difference == 0) {
		findings_add(findings, topic, "The total of %s is %s in both runs", metric->name,
			     layout_value(metric, total->values[SIDE_OLD]).text);
		return;
	}
	if (!change_is_noise(total))
		topic.tone = difference > 0 ? TONE_WARNING : TONE_GOOD;
	AUTO(buffer_release) struct buffer noise = {0};
	if (total->margin > 0)
		buffer_printf(&noise, ", which is %s the sampling noise of %s",
			      change_is_noise(total) ? "within" : "beyond",
			      layout_value(metric, (uint64_t)total->margin).text);
	findings_add(findings, topic, "The total of %s %s from %s to %s (%s)%s", metric->name,
		     difference > 0 ? "rose" : "fell",
		     layout_value(metric, total->values[SIDE_OLD]).text,
		     layout_value(metric, total->values[SIDE_NEW]).text, diff_percent(total).text,
		     buffer_text(&noise));
}

static void tell_function(struct findings *findings, const struct comparison *comparison,
			  const struct compared_function *row)
{
	const struct metric *metric = &comparison->profile.metrics.items[0];
	const uint64_t *values = row->self.values;
	bool rose = change_difference(&row->self) > 0;
	AUTO(memory_release)
	char *name = sheet_label(comparison->profile.functions.items[row->id.index].name);
	const struct finding_topic topic = {rose ? SECTION_FIX : SECTION_TIME, .view = "calls",
					    .function = &row->id};
	if (values[SIDE_OLD] == 0)
		findings_add(findings, topic, "%s is new, and takes %s", name,
			     size_of(metric, &row->self).text);
	else if (values[SIDE_NEW] == 0)
		findings_add(findings, topic, "%s is gone, which saves %s", name,
			     size_of(metric, &row->self).text);
	else
		findings_add(findings, topic, "%s %s by %s (%s), to %s", name,
			     rose ? "rose" : "fell", size_of(metric, &row->self).text,
			     diff_percent(&row->self).text,
			     layout_value(metric, values[SIDE_NEW]).text);
	const struct function_measure *sides = row->sides;
	if (sides[SIDE_OLD].calls && sides[SIDE_NEW].calls && !row->is_pooled &&
	    sides[SIDE_OLD].calls != sides[SIDE_NEW].calls)
		findings_hint(findings, "its calls went from %s to %s",
			      text_count(sides[SIDE_OLD].calls).text,
			      text_count(sides[SIDE_NEW].calls).text);
}

static void tell_functions(struct findings *findings, const struct comparison *comparison)
{
	size_t risen = 0;
	size_t fallen = 0;
	size_t noisy = 0;
	size_t partial = 0;
	VEC_FOREACH(row, &comparison->functions) {
		int64_t difference = change_difference(&row->self);
		if (difference == 0)
			continue;
		if (change_is_noise(&row->self))
			noisy++;
		else if (!row->is_comparable)
			partial++;
		else if ((difference > 0 ? risen++ : fallen++) < MOST_NAMED)
			tell_function(findings, comparison, row);
	}
	if (risen == 0)
		findings_add(findings, (struct finding_topic){SECTION_FIX, .tone = TONE_GOOD},
			     "No function is known to have become dearer");
	const struct finding_topic note = {SECTION_TRUST, TONE_NOTE, .view = "functions"};
	if (noisy > 0)
		findings_add(
			findings, note,
			"In %s function%s the change is within sampling noise: the same program "
			"could give both figures",
			text_count(noisy).text, text_plural(noisy));
	if (partial > 0) {
		findings_add(findings, note, "%s function%s not traced for the whole of both runs",
			     text_count(partial).text, partial == 1 ? " was" : "s were");
		findings_hint(findings, "trace both with --fixed and the same functions");
	}
}

void findings_of_comparison(struct findings *findings, const struct sheet *sheet)
{
	const struct comparison *comparison = sheet->exhibit->comparison;
	tell_total(findings, comparison);
	tell_functions(findings, comparison);

	AUTO(buffer_release) struct buffer text = {0};
	if (sheet->exhibit->sides[SIDE_NEW]->costs)
		layout_paragraph(&text,
				 "the changes of functions are exact. Counts have no stacks, so "
				 "the flame graph's paths are estimated");
	AUTO(string_list_release) string_list warnings = diff_warnings(comparison);
	VEC_FOREACH(warning, &warnings)
		layout_paragraph(&text, "warning: %s", *warning);
	AUTO(diff_condition_list_release)
	diff_condition_list conditions = conditions_that_differ(comparison);
	VEC_FOREACH(condition, &conditions) {
		char *const *texts = condition->texts;
		layout_paragraph(
			&text,
			"warning: the runs differ in %s, which can explain a change: %s, then %s",
			condition->label, texts[SIDE_OLD] ? texts[SIDE_OLD] : "none",
			texts[SIDE_NEW] ? texts[SIDE_NEW] : "none");
	}
	page_diff_variation(&(struct page){.out = &text}, comparison);
	findings_take_text(findings, (struct finding_topic){.section = SECTION_TRUST}, &text);
}
