#include "report/trace/counters.h"

#include <string.h>

#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/rows.h"

/// Returns NULL unless the counter worked throughout.
static const struct metric *usable_metric(const struct profile *profile,
					  const struct counter_sums *sums)
{
	const struct metric *metric = &profile->metrics.items[sums->metric.index];
	AUTO(memory_release) char *fact = string_format(FACT_MISSING_COUNTER "%s", metric->name);
	return profile_text(profile, FACT_OF_RUN, 0, fact) ? NULL : metric;
}

/// Returns NULL for a fact that is about something else.
static const char *missing_counter(const struct fact *fact)
{
	return fact->text && text_starts_with(fact->name, FACT_MISSING_COUNTER)
		       ? fact->name + strlen(FACT_MISSING_COUNTER)
		       : NULL;
}

static int compare_falling_self(const void *left, const void *right)
{
	const struct counter_value *a = *(const struct counter_value *const *)left;
	const struct counter_value *b = *(const struct counter_value *const *)right;
	return a->self == b->self ? COMPARE(a, b) : COMPARE(b->self, a->self);
}

static void counter_table(const struct page *page, const struct metric *metric,
			  const struct counter_sums *sums)
{
	static const char *const titles[] = {"total", "self", "share"};
	AUTO(vec_release) VEC(const struct counter_value *) values = {0};
	VEC_FOREACH(value, &sums->functions)
		if (value->total > 0)
			VEC_PUSH(&values, value);
	VEC_SORT(&values, compare_falling_self);

	AUTO(vec_release) line_list lines = {0};
	uint64_t left_out = sums->traced;
	VEC_FOREACH(entry, &values) {
		if (lines.count == page_row_limit(page))
			break;
		const struct counter_value *value = *entry;
		struct function_id function = {value - sums->functions.items};
		struct line line = {
			.numbers = {layout_value(metric, value->total),
				    layout_value(metric, value->self),
				    layout_percent(report_share(value->self, sums->traced))},
			.function = &page->profile->functions.items[function.index],
		};
		if (function_is_partly_traced(page->profile, function) ||
		    page->summary->functions.items[function.index].untimed_calls > 0)
			line.remark = (struct short_text){" (part of the run)"};
		VEC_PUSH(&lines, line);
		left_out -= value->self;
	}
	layout_paragraph(page->out, "Counter %s: %s in timed calls", metric->name,
			 layout_value(metric, sums->traced).text);
	AUTO(memory_release) char *fact = string_format(FACT_COUNTER "%s", metric->name);
	if (page_run_count(page, fact) < page_run_count(page, FACT_FILE_COUNT))
		layout_paragraph(page->out, "warning: it was read in only %s of the %s files",
				 text_count(page_run_count(page, fact)).text,
				 text_count(page_run_count(page, FACT_FILE_COUNT)).text);
	if (lines.count > 0)
		page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	page_note_left_out(page, values.count - lines.count, "function",
			   report_share(left_out, sums->traced));
	buffer_puts(page->out, "\n");
}

bool page_shows_one_counter(const struct page *page)
{
	VEC_FOREACH(sums, &page->summary->counters)
		if (sums->metric.index == page->options->metric.index)
			return true;
	return false;
}

void page_counters(const struct page *page)
{
	bool shows_all = !page_shows_one_counter(page);
	VEC_FOREACH(sums, &page->summary->counters) {
		const struct metric *metric = usable_metric(page->profile, sums);
		if (metric && (shows_all || sums->metric.index == page->options->metric.index))
			counter_table(page, metric, sums);
	}
	const struct summary *summary = page->summary;
	if (summary->counters.count > 0 && summary->abandoned_calls + summary->open_calls > 0)
		layout_paragraph(page->out, "note: for a call whose end was not seen, the counters "
					    "stop at the thread's last traced call or return");
	VEC_FOREACH(fact, &page->profile->facts)
		if (missing_counter(fact))
			layout_paragraph(page->out, "warning: the counter %s is missing: %s",
					 missing_counter(fact), fact->text);
}

void document_counter_metrics(struct document *doc)
{
	VEC_FOREACH(sums, &doc->summary->counters) {
		const struct metric *metric = usable_metric(doc->profile, sums);
		if (!metric)
			continue;
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", metric->name);
		json_put_string(&doc->json, "unit", metric->unit);
		json_put_string(&doc->json, "basis", "exact");
		document_count(doc, "total", sums->traced);
		json_end_object(&doc->json);
	}
}

void document_counter_values(struct document *doc, struct function_id function, bool is_total)
{
	bool was_timed = doc->summary->functions.items[function.index].timed_calls > 0;
	VEC_FOREACH(sums, &doc->summary->counters) {
		const struct metric *metric = usable_metric(doc->profile, sums);
		struct counter_value value = sums->functions.items[function.index];
		if (metric && was_timed)
			document_count(doc, metric->name, is_total ? value.total : value.self);
		else if (metric)
			json_put_null(&doc->json, metric->name);
	}
}

void document_missing_counters(struct document *doc)
{
	json_begin_array(&doc->json, "missing_counters");
	VEC_FOREACH(fact, &doc->profile->facts) {
		if (!missing_counter(fact))
			continue;
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", missing_counter(fact));
		json_put_string(&doc->json, "reason", fact->text);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}
