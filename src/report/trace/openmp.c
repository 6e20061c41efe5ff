#include "report/trace/openmp.h"

#include <math.h>
#include <sys/param.h>

#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/rows.h"

/// Less waiting than this, of a region's time in all threads, is not worth a culprit or a row.
#define NOTABLE_WAIT_SHARE 0.01
/// This much is worth fixing.
#define HARMFUL_WAIT_SHARE 0.1

static const struct short_text no_value = {"-"};

static uint64_t untimed_runs(const struct profile *profile, const struct parallel_region *region)
{
	return profile_count(profile, FACT_OF_FUNCTION, region->function.index, FACT_UNTIMED_RUNS);
}

static uint64_t all_runs(const struct profile *profile, const struct parallel_region *region)
{
	return region->runs + region->unfinished_runs + untimed_runs(profile, region);
}

static bool was_muted(const struct profile *profile, struct function_id function)
{
	return function.index != NO_INDEX && function_is_muted(profile, function);
}

/// Why its work cannot be told from its waiting, or NULL.
static const char *obstacle_to(const struct profile *profile, const struct parallel_region *region)
{
	if (region->runs == 0)
		return "no run of it was seen to its end";
	if (was_muted(profile, region->task_function))
		return "its tasks were too many to time within the budget";
	VEC_FOREACH(barrier, &region->barriers)
		if (was_muted(profile, barrier->function))
			return "its barriers were too many to time within the budget";
	return NULL;
}

/// `part` is the region's own balance, or that of one of its barriers.
static double wait_share(struct team_balance part, struct team_balance region)
{
	return report_share(part.wait_ns, region.work_ns + region.wait_ns);
}

static uint32_t late_member(struct team_balance part, struct team_balance region)
{
	return wait_share(part, region) >= NOTABLE_WAIT_SHARE ? part.late_member : NO_INDEX;
}

static struct short_text member_text(uint32_t member)
{
	return member == NO_INDEX ? no_value : text_count(member);
}

static struct short_text size_text(const struct parallel_region *region)
{
	struct short_text text = region->runs ? text_count(region->least_size) : no_value;
	if (region->least_size != region->members.count)
		snprintf(text.text, sizeof(text.text), "%u-%u", region->least_size,
			 (uint32_t)region->members.count);
	return text;
}

static struct line region_line(const struct page *page, const struct parallel_region *region)
{
	struct team_balance balance = team_balance_of(&region->members);
	bool is_known = !obstacle_to(page->profile, region);
	return (struct line){
		.numbers =
			{
				text_count(all_runs(page->profile, region)),
				size_text(region),
				is_known ? text_duration((double)balance.least_work_ns) : no_value,
				is_known ? text_duration((double)balance.mean_work_ns) : no_value,
				is_known ? text_duration((double)balance.greatest_work_ns)
					 : no_value,
				is_known ? layout_percent(wait_share(balance, balance)) : no_value,
				is_known ? member_text(late_member(balance, balance)) : no_value,
			},
		.function = &page->profile->functions.items[region->function.index],
	};
}

struct barrier_row {
	uint64_t wait_ns;
	struct line line;
};

typedef VEC(struct barrier_row) barrier_row_list;

static void add_barrier_rows(const struct page *page, const struct parallel_region *region,
			     barrier_row_list *rows)
{
	struct team_balance whole = team_balance_of(&region->members);
	VEC_FOREACH(barrier, &region->barriers) {
		struct team_balance balance = team_balance_of(&barrier->members);
		if (page->options->top && wait_share(balance, whole) < NOTABLE_WAIT_SHARE)
			continue;
		bool is_closing = barrier->function.index == NO_INDEX;
		struct function_id function = is_closing ? region->function : barrier->function;
		struct line line = {
			.numbers = {text_duration((double)balance.wait_ns),
				    layout_percent(wait_share(balance, whole)),
				    member_text(late_member(balance, whole))},
			.function = &page->profile->functions.items[function.index],
		};
		if (is_closing)
			line.indent = (struct short_text){"end of "};
		VEC_PUSH(rows, (struct barrier_row){balance.wait_ns, line});
	}
}

static int compare_falling_wait(const void *left, const void *right)
{
	const struct barrier_row *a = left;
	const struct barrier_row *b = right;
	return a->wait_ns == b->wait_ns ? COMPARE(a->line.function, b->line.function)
					: COMPARE(b->wait_ns, a->wait_ns);
}

static void barrier_table(const struct page *page)
{
	static const char *const titles[] = {"lost", "waiting", "late"};
	AUTO(vec_release) barrier_row_list rows = {0};
	VEC_FOREACH(region, &page->summary->parallel_regions)
		if (!obstacle_to(page->profile, region))
			add_barrier_rows(page, region, &rows);
	if (rows.count == 0)
		return;
	VEC_SORT(&rows, compare_falling_wait);

	AUTO(vec_release) line_list lines = {0};
	for (size_t i = 0; i < MIN(rows.count, page_row_limit(page)); i++)
		VEC_PUSH(&lines, rows.items[i].line);
	layout_paragraph(page->out,
			 "OpenMP barriers: the time lost there, in all threads together");
	page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	buffer_puts(page->out, "\n");
}

static void tell_limits(const struct page *page, const struct parallel_region *region)
{
	AUTO(memory_release)
	char *name = layout_name(page->profile->functions.items[region->function.index].name,
				 REPORT_WIDTH / 2);
	const char *obstacle = obstacle_to(page->profile, region);
	if (obstacle) {
		layout_paragraph(page->out, "note: work and waiting are unknown in %s: %s", name,
				 obstacle);
		if (region->runs > 0)
			page_hint(page, "trace with --fixed or a larger --budget");
	} else if (region->runs < all_runs(page->profile, region)) {
		layout_paragraph(page->out, "note: the times of %s cover %s of its runs; %s", name,
				 text_count(region->runs).text,
				 untimed_runs(page->profile, region)
					 ? "the rest were only counted, to keep within the budget"
					 : "the rest were not seen to their end");
	}
}

void page_openmp_answer(const struct page *page)
{
	const struct parallel_region *worst = NULL;
	struct team_balance most = {0};
	VEC_FOREACH(region, &page->summary->parallel_regions) {
		struct team_balance balance = team_balance_of(&region->members);
		if (!obstacle_to(page->profile, region) && balance.wait_ns > most.wait_ns) {
			worst = region;
			most = balance;
		}
	}
	if (!worst || wait_share(most, most) < HARMFUL_WAIT_SHARE)
		return;
	AUTO(memory_release)
	char *name = layout_name(page->profile->functions.items[worst->function.index].name,
				 REPORT_WIDTH / 2);
	bool has_culprit = most.late_member != NO_INDEX;
	layout_paragraph(
		page->out,
		"In the parallel region %s, threads wait at barriers for %s of their time, "
		"%s in all%s%s",
		name, layout_percent(wait_share(most, most)).text,
		text_duration((double)most.wait_ns).text, has_culprit ? ", mostly for thread " : "",
		has_culprit ? text_count(most.late_member).text : "");
}

static bool has_teams(const parallel_region_list *regions)
{
	VEC_FOREACH(region, regions)
		if (region->members.count != 1)
			return true;
	return false;
}

void page_openmp(const struct page *page)
{
	static const char *const titles[] = {"runs",	 "threads", "least", "mean",
					     "greatest", "waiting", "late"};
	const parallel_region_list *regions = &page->summary->parallel_regions;
	if (regions->count == 0)
		return;
	// So most jobs are run, with a rank for each core.
	if (page->options->top && !has_teams(regions)) {
		layout_paragraph(page->out,
				 "OpenMP: no region had more than one thread, so none waited");
		return;
	}

	size_t shown = MIN(regions->count, page_row_limit(page));
	AUTO(vec_release) line_list lines = {0};
	uint64_t all_ns = 0;
	uint64_t left_out_ns = 0;
	for (size_t i = 0; i < regions->count; i++) {
		all_ns += regions->items[i].elapsed_ns;
		if (i < shown)
			VEC_PUSH(&lines, region_line(page, &regions->items[i]));
		else
			left_out_ns += regions->items[i].elapsed_ns;
	}
	layout_paragraph(page->out,
			 "OpenMP regions: a thread's work, the share of waiting, and the "
			 "thread that the others wait for");
	page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	page_note_left_out(page, regions->count - shown, "region",
			   report_share(left_out_ns, all_ns));
	for (size_t i = 0; i < shown; i++)
		tell_limits(page, &regions->items[i]);
	buffer_puts(page->out, "\n");
	barrier_table(page);
}

static void put_waiting(struct document *doc, struct team_balance part, struct team_balance region)
{
	uint32_t late = late_member(part, region);
	document_count(doc, "wait_ns", part.wait_ns);
	json_put_number(&doc->json, "wait_share", wait_share(part, region));
	json_put_number(&doc->json, "late_thread", late == NO_INDEX ? NAN : (double)late);
}

static void put_members(struct document *doc, const team_member_list *members, bool with_work)
{
	json_begin_array(&doc->json, "by_thread");
	VEC_FOREACH(member, members) {
		json_begin_object(&doc->json, NULL);
		document_count(doc, "thread", member - members->items);
		document_count(doc, "visits", member->visits);
		if (with_work)
			document_count(doc, "work_ns", member->work_ns);
		document_count(doc, "wait_ns", member->wait_ns);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_balance(struct document *doc, const struct parallel_region *region)
{
	struct team_balance balance = team_balance_of(&region->members);
	json_begin_object(&doc->json, "work_ns");
	document_count(doc, "least", balance.least_work_ns);
	document_count(doc, "mean", balance.mean_work_ns);
	document_count(doc, "greatest", balance.greatest_work_ns);
	json_end_object(&doc->json);
	document_count(doc, "task_ns", region->task_ns);
	put_waiting(doc, balance, balance);
	put_members(doc, &region->members, true);

	json_begin_array(&doc->json, "barriers");
	VEC_FOREACH(barrier, &region->barriers) {
		bool is_closing = barrier->function.index == NO_INDEX;
		json_begin_object(&doc->json, NULL);
		document_function(doc, is_closing ? region->function : barrier->function);
		json_put_bool(&doc->json, "closing", is_closing);
		put_waiting(doc, team_balance_of(&barrier->members), balance);
		put_members(doc, &barrier->members, false);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_region(struct document *doc, const struct parallel_region *region)
{
	json_begin_object(&doc->json, NULL);
	document_function(doc, region->function);
	document_count(doc, "instances", all_runs(doc->profile, region));
	document_count(doc, "timed_instances", region->runs);
	document_count(doc, "unfinished_instances", region->unfinished_runs);
	document_count(doc, "threads", region->members.count);
	document_count(doc, "least_threads", region->least_size);
	document_count(doc, "elapsed_ns", region->elapsed_ns);
	const char *obstacle = obstacle_to(doc->profile, region);
	json_put_string(&doc->json, "withheld_reason", obstacle);
	if (!obstacle)
		put_balance(doc, region);
	json_end_object(&doc->json);
}

void document_openmp(struct document *doc)
{
	json_begin_array(&doc->json, "openmp");
	VEC_FOREACH(region, &doc->summary->parallel_regions)
		put_region(doc, region);
	json_end_array(&doc->json);
}
