#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/statistics.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/causal/causal_causes.h"
#include "report/causal/causal_report.h"
#include "report/causal/causal_words.h"
#include "report/html/findings.h"
#include "report/layout.h"
#include "report/mpi/job_text.h"
#include "report/remarks.h"
#include "report/sampling_caveats.h"
#include "report/sched/advice.h"
#include "report/sched/sched_costs.h"
#include "report/trace/openmp.h"
#include "report/trace/verdict.h"

enum {
	/// Of each verdict, and of progress points.
	MOST_SENTENCES = 3
};

/// A text report in the making, whose paragraphs become findings.
struct teller {
	struct findings *findings;
	const struct sheet *sheet;
	struct page page;
};

static void take(const struct teller *teller, enum finding_section section, const char *view)
{
	findings_take_text(teller->findings, (struct finding_topic){section, .view = view},
			   teller->page.out);
}

static void tell_of_job(const struct teller *teller)
{
	page_job_efficiency(&teller->page);
	take(teller, SECTION_TIME, "ranks");
	page_job_answer(&teller->page);
	take(teller, SECTION_FIX, "ranks");
	page_job(&teller->page);
	take(teller, SECTION_TRUST, NULL);
}

/// In percentage points. The interval is widest for a share of one half.
static double sampling_margin(uint64_t samples)
{
	return 100 * NORMAL_95_PERCENT * 0.5 / sqrt((double)samples);
}

static void tell_of_tracing(const struct teller *teller)
{
	const struct page *page = &teller->page;
	size_t partial = sheet_count_partly_traced(teller->sheet);
	if (page->summary->timed_calls > 0)
		layout_paragraph(page->out, "traced calls are timed one by one. A function's self "
					    "time includes its callees that were not traced");
	if (partial > 0)
		layout_paragraph(page->out,
				 "%s function%s traced for only a part of the run, and %s calls "
				 "and times, marked *, are of that part",
				 text_count(partial).text, partial == 1 ? " was" : "s were",
				 partial == 1 ? "its" : "their");
	if (page->summary->samples > 0)
		layout_paragraph(page->out,
				 "CPU time is estimated from %s sample%s, so a share of it is good "
				 "to within %.1f percentage points, 19 times in 20",
				 text_count(page->summary->samples).text,
				 text_plural(page->summary->samples),
				 sampling_margin(page->summary->samples));
	double overhead = trace_overhead(page->profile, page->summary).all;
	if (overhead > 0)
		layout_paragraph(page->out, "tracing took an estimated %s of the run",
				 layout_percent(overhead).text);
	take(teller, SECTION_TRUST, NULL);
}

static void tell_of_trace(const struct teller *teller)
{
	page_openmp_answer(&teller->page);
	take(teller, SECTION_FIX, "timeline");
	tell_of_tracing(teller);
	struct findings *findings = teller->findings;
	size_t first = findings->list.count;
	report_trace_caveats(teller->page.profile, teller->page.summary, teller->page.options,
			     teller->page.out);
	take(teller, SECTION_TRUST, NULL);
	// All but its notes and warnings are details of the above.
	for (size_t i = first; i < findings->list.count; i++)
		if (findings->list.items[i].tone == TONE_PLAIN)
			findings->list.items[i].section = SECTION_METHOD;
}

static void tell_of_sched(const struct teller *teller)
{
	const struct page *page = &teller->page;
	AUTO(sched_findings_release)
	struct sched_findings sched = sched_findings_of(teller->sheet->exhibit->stacks);
	if (!sched.has_run) {
		layout_paragraph(page->out, "warning: there are no figures of switching, %s",
				 profile_is_merged(page->profile)
					 ? "as those of several files do not add up; name one"
					 : "which are written when a run ends");
		page_run_caveats(page);
		take(teller, SECTION_TRUST, NULL);
		return;
	}
	page_cost_answer(page, &sched);
	page_sched_demand(page, &sched.run);
	take(teller, SECTION_TIME, "switching");
	page_advice_items(page, &sched);
	take(teller, SECTION_FIX, "switching");
	page_sched_caveats(page, &sched);
	take(teller, SECTION_TRUST, NULL);
}

static size_t tell_of_curves(const struct teller *teller, enum verdict verdict)
{
	const curve_list *curves = &teller->sheet->exhibit->curves->lines;
	size_t told = 0;
	for (size_t i = 0; i < curves->count && told < MOST_SENTENCES; i++) {
		// Those that hurt most come last.
		const struct curve *curve =
			&curves->items[verdict == VERDICT_HURTS ? curves->count - 1 - i : i];
		if (curve->verdict != verdict ||
		    (verdict == VERDICT_NO_EFFECT && curve->cpu_share < HOT_SHARE))
			continue;
		const struct finding_topic topic = {
			SECTION_FIX, verdict == VERDICT_HELPS ? TONE_GOOD : TONE_NOTE, "causal",
			&teller->page.profile->frames.items[curve->subject.line.index].function};
		page_curve_answer(&teller->page, curve);
		findings_take_text(teller->findings, topic, teller->page.out);
		const struct experiments *experiments = &teller->page.profile->experiments;
		if (experiments->points.count > 1)
			findings_hint(teller->findings, "that is for \"%s\"",
				      experiments->points.items[curve->point.index].name);
		page_curve_doubt(&teller->page, curve);
		take(teller, SECTION_TRUST, "causal");
		told++;
	}
	return told;
}

static void tell_of_causal(const struct teller *teller)
{
	const struct exhibit *exhibit = teller->sheet->exhibit;
	const struct page *page = &teller->page;
	for (uint32_t i = 0; i < MIN(exhibit->curves->points.count, MOST_SENTENCES); i++)
		page_point_pace(page, exhibit->causal, exhibit->curves, (struct point_id){i});
	take(teller, SECTION_TIME, "causal");

	const struct finding_topic note = {SECTION_FIX, TONE_NOTE, .view = "causal"};
	AUTO(empty_cause_release)
	struct empty_cause cause = empty_cause_find(page->profile, exhibit->curves);
	if (cause.name) {
		findings_add(teller->findings, note, "There are no gains to show: %s",
			     cause.explanation->message);
		if (cause.explanation->hint)
			findings_hint(teller->findings, "%s", cause.explanation->hint);
	} else if (tell_of_curves(teller, VERDICT_HELPS) == 0) {
		findings_add(teller->findings, note, "No line is known to help");
	}
	tell_of_curves(teller, VERDICT_NO_EFFECT);
	tell_of_curves(teller, VERDICT_HURTS);
	if (!cause.name)
		findings_add(teller->findings,
			     (struct finding_topic){SECTION_TRUST, .view = "causal"},
			     "Gains are estimates from %s experiments, each with its 95%% interval",
			     text_count(causal_runs_count_experiments(exhibit->causal)).text);
	page_causal_caveats(page, exhibit->causal, exhibit->curves);
	take(teller, SECTION_TRUST, NULL);
}

static void tell_of_samples(const struct teller *teller)
{
	const struct exhibit *exhibit = teller->sheet->exhibit;
	const struct metric_sums *sums = &exhibit->stacks->sums[exhibit->metric.index];
	AUTO(memory_release) char *filter = describe_filter(exhibit->stacks, exhibit->metric);
	if (filter)
		layout_paragraph(teller->page.out, "note: %s; shares are of that", filter);
	// The caveats tell of fewer.
	if (sums->kept.samples >= TRUSTED_SAMPLES &&
	    exhibit_metric(exhibit)->basis == BASIS_SAMPLED)
		layout_paragraph(
			teller->page.out,
			"the figures are estimates from %s samples, so a share is good to "
			"within %#.2g percentage points, 19 times in 20%s",
			text_count(sums->kept.samples).text, sampling_margin(sums->kept.samples),
			sums->cut.samples == 0 && !profile_is_imported(teller->page.profile)
				? ". Every stack is whole"
				: "");
	page_sampling_caveats(&teller->page, exhibit->stacks);
	take(teller, SECTION_TRUST, NULL);
}

static void tell_of_count(const struct teller *teller)
{
	const struct exhibit *exhibit = teller->sheet->exhibit;
	if (!profile_is_imported(teller->page.profile))
		layout_paragraph(teller->page.out,
				 "instructions and calls are counted, not sampled. "
				 "They do not show time lost to memory or to waiting");
	report_count_caveats(exhibit->stacks, exhibit->metric, true, teller->page.out);
	take(teller, SECTION_TRUST, NULL);
}

static bool has_doubts(const struct findings *findings, size_t first)
{
	for (size_t i = first; i < findings->list.count; i++) {
		const struct finding *finding = &findings->list.items[i];
		if (finding->section == SECTION_TRUST && finding->tone != TONE_PLAIN)
			return true;
	}
	return false;
}

void findings_of_kind(struct findings *findings, const struct sheet *sheet)
{
	const struct exhibit *exhibit = sheet->exhibit;
	const struct report_options options = {
		.top = MOST_SENTENCES, .metric = exhibit->metric, .parallel = exhibit->parallel};
	AUTO(buffer_release) struct buffer text = {0};
	const struct profile *profile =
		exhibit->causal ? &exhibit->causal->profile : sheet->profile;
	const struct teller teller = {
		findings, sheet, {profile, exhibit->summary, &options, NULL, &text}};
	size_t first = findings->list.count;
	if (exhibit->parallel)
		tell_of_job(&teller);
	if (exhibit->causal)
		tell_of_causal(&teller);
	else if (exhibit->summary)
		tell_of_trace(&teller);
	else if (exhibit->costs)
		tell_of_count(&teller);
	else if (profile_is_sched(profile))
		tell_of_sched(&teller);
	else if (strcmp(profile->kind, KIND_PREDICT) == 0)
		findings_add(
			findings, (struct finding_topic){SECTION_TRUST, .tone = TONE_NOTE},
			"The prediction comes from the code alone, and knows nothing of the input");
	else
		tell_of_samples(&teller);
	if (!has_doubts(findings, first))
		findings_add(findings, (struct finding_topic){SECTION_TRUST, .tone = TONE_GOOD},
			     "The %s shows no sign of lost or damaged data", exhibit_noun(exhibit));
}

void findings_of_combined(struct findings *findings, const struct combined *combined)
{
	const enum combined_flag flags[] = {FLAG_WORTH_FIXING, FLAG_HOT_NOT_WORTH_FIXING};
	for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
		size_t told = 0;
		VEC_FOREACH(row, &combined->rows) {
			if (row->flag != flags[i] || told++ >= MOST_SENTENCES)
				continue;
			AUTO(memory_release) char *name = sheet_label(row->function->name);
			AUTO(memory_release) char *reason = combined_explain(combined, row);
			enum finding_tone tone =
				row->flag == FLAG_WORTH_FIXING ? TONE_GOOD : TONE_NOTE;
			findings_add(findings,
				     (struct finding_topic){SECTION_FIX, tone, .view = "combined"},
				     "`%s` %s", name, reason);
		}
	}
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(warning, &combined->warnings)
		layout_paragraph(&text, "warning: %s", *warning);
	findings_take_text(findings, (struct finding_topic){SECTION_TRUST, .view = "combined"},
			   &text);
}
