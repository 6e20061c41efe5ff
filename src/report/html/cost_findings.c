/// Where the time goes.
#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "base/sorted.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/html/lens.h"
#include "report/layout.h"
#include "report/trace/rows.h"

#define NEARLY_ALL_SHARE 0.8

/// The rows with any self value, the greatest first.
static ranking rank_by_self(const struct lens *lens, const struct usage_table *table)
{
	ranking rows = {0};
	for (uint32_t row = 0; row < table->keys.count; row++) {
		uint64_t self = usage_at(table, row, lens->shown->id)->self.value;
		if (self > 0)
			VEC_PUSH(&rows, (struct ranked_row){~self, row});
	}
	VEC_SORT_BY(&rows, rank);
	return rows;
}

static void tell_whole(struct findings *findings, const struct lens *lens, const ranking *rows)
{
	size_t count = 0;
	uint64_t sum = 0;
	while (count < rows->count && report_share(sum, lens->shown->total) < NEARLY_ALL_SHARE)
		sum += ~rows->items[count++].rank;
	AUTO(buffer_release) struct buffer text = {0};
	if (lens->metric->basis == BASIS_PREDICTED)
		buffer_puts(&text, "The prediction puts ");
	else if (strcmp(lens_words(lens), "total") == 0)
		buffer_printf(&text, "The %s has a total of %s, with ",
			      exhibit_noun(lens->sheet->exhibit),
			      layout_value(lens->metric, lens->shown->total).text);
	else
		buffer_printf(&text, "The %s has %s %s%s, with ",
			      exhibit_noun(lens->sheet->exhibit),
			      layout_value(lens->metric, lens->shown->total).text,
			      strcmp(metric_shown_unit(lens->metric), UNIT_COUNT) == 0 ? "" : "of ",
			      lens_words(lens));
	findings_add(findings,
		     (struct finding_topic){SECTION_TIME,
					    .view = lens->shown->has_paths ? "flame" : "functions"},
		     "%s%s of %s in %s function%s", buffer_text(&text),
		     lens_percent(lens, sum).text,
		     lens->metric->basis == BASIS_PREDICTED ? "the time" : "that",
		     text_count(count).text, text_plural(count));
}

static void tell_function(struct findings *findings, const struct lens *lens, uint32_t row)
{
	const struct sheet *sheet = lens->sheet;
	struct function_id id = {sheet->views.functions.keys.items[row]};
	const struct usage *usage = usage_at(&sheet->views.functions, row, lens->shown->id);
	AUTO(memory_release) char *name = function_words(sheet, id);
	AUTO(buffer_release) struct buffer more = {0};
	if (lens->metric->basis != BASIS_PREDICTED)
		buffer_printf(&more, " (%s)", layout_value(lens->metric, usage->self.value).text);
	bool is_partial = function_is_partly_traced(sheet->profile, id);
	if (is_partial && lens_is_of_calls(lens))
		buffer_puts(&more, " in the part of the run for which it was traced");
	if (sheet->calls && sheet->calls[id.index] != UNKNOWN_CALLS && sheet->calls[id.index] > 0 &&
	    !is_partial)
		buffer_printf(&more, " in %s call%s", text_count(sheet->calls[id.index]).text,
			      text_plural(sheet->calls[id.index]));
	if (lens_finds_notable(lens,
			       usage->total.value - MIN(usage->self.value, usage->total.value)))
		buffer_printf(&more, ", and %s with what it calls",
			      lens_percent(lens, usage->total.value).text);
	findings_add(findings,
		     (struct finding_topic){SECTION_TIME, .function = &id,
					    .view = lens->shown->has_paths ? "calls" : "functions"},
		     "%s takes %s%s", name, lens_percent(lens, usage->self.value).text,
		     buffer_text(&more));
}

static void tell_modules(struct findings *findings, const struct lens *lens, const ranking *rows)
{
	const struct sheet *sheet = lens->sheet;
	if (sheet->profile->modules.count < 2)
		return;
	AUTO(vec_release) ranking modules = {0};
	for (uint32_t i = 0; i < sheet->profile->modules.count; i++)
		VEC_PUSH(&modules, (struct ranked_row){UINT64_MAX, i});
	VEC_FOREACH(row, rows) {
		uint32_t function = sheet->views.functions.keys.items[row->row];
		struct module_id module = sheet->profile->functions.items[function].module;
		assert(module.index < modules.count);
		modules.items[module.index].rank -= ~row->rank;
	}
	VEC_SORT_BY(&modules, rank);
	if (!lens_finds_notable(lens, ~modules.items[1].rank))
		return;
	AUTO(buffer_release) struct buffer text = {0};
	for (size_t i = 0;
	     i < MIN(modules.count, MOST_NAMED) && lens_finds_notable(lens, ~modules.items[i].rank);
	     i++) {
		buffer_printf(&text, "%s%s in %s", i ? ", " : "",
			      lens_percent(lens, ~modules.items[i].rank).text,
			      module_words(&sheet->profile->modules.items[modules.items[i].row]));
	}
	findings_add(findings, (struct finding_topic){SECTION_TIME, .view = "functions"},
		     "By module: %s", buffer_text(&text));
}

/// A trace's times are by the clock, and its samples only see threads that run.
static void tell_off_cpu(struct findings *findings, const struct exhibit *exhibit)
{
	const struct summary *summary = exhibit->summary;
	if (!summary || summary->samples == 0 || exhibit->parallel ||
	    report_share(summary->cpu_ns, summary->traced_ns) >= NEARLY_ALL_SHARE ||
	    summary->cpu_ns >= summary->traced_ns)
		return;
	findings_add(findings, (struct finding_topic){SECTION_TIME, .view = "timeline"},
		     "Traced calls lasted %s, against %s of CPU time: for the rest, threads waited "
		     "or were kept from a CPU",
		     text_duration((double)summary->traced_ns).text,
		     text_duration((double)summary->cpu_ns).text);
	findings_hint(findings, "`hotseat record --off-cpu` shows where they wait");
}

void findings_of_costs(struct findings *findings, const struct sheet *sheet)
{
	struct lens lens = lens_of(sheet, sheet->first_metric);
	AUTO(vec_release) ranking rows = rank_by_self(&lens, &sheet->views.functions);
	if (rows.count == 0) {
		findings_add(findings, (struct finding_topic){SECTION_TIME, .tone = TONE_WARNING},
			     "The %s has no %s", exhibit_noun(sheet->exhibit), lens_words(&lens));
		return;
	}
	size_t first = findings->list.count;
	tell_whole(findings, &lens, &rows);
	for (size_t i = 0; i < MIN(rows.count, MOST_NAMED); i++)
		if (i == 0 || lens_finds_notable(&lens, ~rows.items[i].rank))
			tell_function(findings, &lens, rows.items[i].row);
	tell_modules(findings, &lens, &rows);
	lens_mark_findings(&lens, findings, first);
	tell_off_cpu(findings, sheet->exhibit);
}
