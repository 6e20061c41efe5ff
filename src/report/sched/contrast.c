#include "report/sched/contrast.h"

#include "analysis/sched/contrast.h"
#include "base/clock.h"
#include "base/table.h"
#include "profile/facts.h"
#include "report/layout.h"

enum {
	LABEL_WIDTH = 30
};

/// The repeats did other work than the first run if they used less than this share of its CPU time.
#define LEAST_REPEAT_SHARE 0.2
/// Unless the first run took less than this, which watching it may account for.
#define LEAST_TELLING_CPU_S 0.05

static void warn_of_side(const struct trials *trials, size_t index, string_list *out)
{
	const struct trial_side *side = &trials->sides[index];
	struct side_contrast contrast = trials_contrast(trials, index);
	AUTO(memory_release) char *label = trial_side_label(side);
	if (contrast.runs_for_fixed_time)
		string_list_adopt(
			out,
			string_format("with %s the program takes the same time but not the same "
				      "CPU time, so it seems to stop by the clock; give it a "
				      "fixed amount of work, or no side can be compared",
				      label));
	else if (contrast.switches_alike && trials->rounds.count > 1)
		string_list_adopt(
			out,
			string_format(
				"with %s the program switches much as the baseline does (%s times "
				"against %s); both sides switch alike, so their difference is "
				"not the cost of switching",
				label,
				text_count(llround(trials_mean(trials, index).switches.value)).text,
				text_count(llround(trials_mean(trials, 0).switches.value)).text));
	if (contrast.slices_were_cut)
		string_list_add(
			out, "the long slices did not hold: the threads yield, or the kernel cut "
			     "the slices short, as it does on CPUs that other programs use too");
	if (side->shares_cores != trials->sides[0].shares_cores)
		string_list_adopt(out, string_format("the baseline's CPUs share cores and those of "
						     "the side with %s do not, which alone makes "
						     "the same work take less CPU time there",
						     label));
}

static bool has_long_slices(const struct trials *trials)
{
	for (size_t i = 0; i < trials->side_count; i++)
		if (trials->sides[i].slice_ns)
			return true;
	return false;
}

/// Guard the result with string_list_release().
static string_list warnings_of(const struct profile *profile, const struct trials *trials)
{
	string_list warnings = {0};
	double first_cpu_s = (profile_number(profile, FACT_OF_RUN, 0, FACT_USER_NS) +
			      profile_number(profile, FACT_OF_RUN, 0, FACT_SYSTEM_NS)) /
			     NS_PER_S;
	double share = trials_mean(trials, 0).cpu_s.value / first_cpu_s;
	if (first_cpu_s > LEAST_TELLING_CPU_S && share < LEAST_REPEAT_SHARE)
		string_list_adopt(
			&warnings,
			string_format("the repeats used %s of the first run's CPU time, so "
				      "they did not do the same work; undo what a run "
				      "leaves behind with --prepare",
				      layout_percent(share).text));
	if (trials->rounds.count == 1)
		string_list_add(&warnings, "one round gives no intervals, and so no conclusion");
	for (size_t i = 1; i < trials->side_count; i++)
		warn_of_side(trials, i, &warnings);
	if (!has_long_slices(trials))
		string_list_add(&warnings,
				"long time slices were not tried: they need Linux 6.12, and "
				"the normal or the batch scheduling policy");
	return warnings;
}

static void add_seconds(struct table *table, struct estimate seconds)
{
	if (isfinite(seconds.high))
		table_add_cell(table, "%.3f +-%.3f", seconds.value, seconds.high - seconds.value);
	else
		table_add_cell(table, "%.3f", seconds.value);
}

static void put_table(const struct page *page, const struct trials *trials)
{
	static const char *const titles[] = {"user s", "kernel s", "elapsed s", "voluntary",
					     "involuntary"};
	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){"side", TABLE_LEFT,
						       page->options->wide ? 0 : LABEL_WIDTH});
	for (size_t i = 0; i < ARRAY_LENGTH(titles); i++)
		table_add_column(&table, (struct table_column){titles[i], TABLE_RIGHT, 0});
	for (size_t i = 0; i < trials->side_count; i++) {
		struct trial_figures mean = trials_mean(trials, i);
		AUTO(memory_release) char *label = trial_side_label(&trials->sides[i]);
		table_add_cell(&table, "%s%s", label, i == 0 ? " (baseline)" : "");
		add_seconds(&table, mean.user_s);
		add_seconds(&table, mean.system_s);
		add_seconds(&table, mean.elapsed_s);
		table_add_cell(&table, "%s", text_count(llround(mean.voluntary.value)).text);
		table_add_cell(&table, "%s", text_count(llround(mean.involuntary.value)).text);
	}
	table_render(&table, page->out);
	buffer_puts(page->out, "\n");
}

/// "-12.0% (-15.1% to -8.9%)".
static void put_change(struct buffer *out, const char *name, struct estimate change, double whole)
{
	if (whole <= 0)
		return;
	struct estimate percent = estimate_times(change, 100 / whole);
	buffer_printf(out, "%s%s %+.1f%% (%+.1f to %+.1f)", out->size ? ", " : "", name,
		      percent.value, fmax(percent.low, -100), percent.high);
}

static void put_conclusion(struct buffer *out, const struct side_contrast *contrast)
{
	const struct trial_figures *change = &contrast->change;
	if (contrast->runs_for_fixed_time)
		return;
	if (estimate_holds(change->cpu_s, 0)) {
		buffer_puts(out, " The CPU time does not clearly differ.");
		return;
	}
	double change_s = fabs(change->cpu_s.value);
	buffer_printf(out, " That %s %s core-seconds", change->cpu_s.value < 0 ? "saves" : "costs",
		      layout_seconds(change_s, change_s).text);
	struct estimate each_ns = estimate_times(contrast->switch_cost_s, NS_PER_S);
	if (!isnan(each_ns.value))
		buffer_printf(out, ", or %s a switch (%s to %s) if nothing else changed",
			      text_duration(each_ns.value).text, text_duration(each_ns.low).text,
			      text_duration(each_ns.high).text);
	buffer_puts(out, ".");
}

static void tell_of_side(const struct page *page, const struct trials *trials, size_t index)
{
	struct trial_figures baseline = trials_mean(trials, 0);
	struct side_contrast contrast = trials_contrast(trials, index);
	AUTO(buffer_release) struct buffer text = {0};
	put_change(&text, "CPU time", contrast.change.cpu_s, baseline.cpu_s.value);
	put_change(&text, "user time", contrast.change.user_s, baseline.user_s.value);
	put_change(&text, "switches", contrast.change.switches, baseline.switches.value);
	buffer_puts(&text, ".");
	put_conclusion(&text, &contrast);
	AUTO(memory_release) char *label = trial_side_label(&trials->sides[index]);
	layout_paragraph(page->out, "With %s: %s", label, buffer_text(&text));
}

void page_contrast(const struct page *page)
{
	AUTO(trials_release) struct trials trials;
	if (!trials_load(page->profile, &trials))
		return;
	layout_paragraph(page->out,
			 "Comparison: means of %zu interleaved round%s of unwatched runs, with "
			 "95%% intervals",
			 trials.rounds.count, text_plural(trials.rounds.count));
	put_table(page, &trials);
	for (size_t i = 1; trials.rounds.count > 1 && i < trials.side_count; i++)
		tell_of_side(page, &trials, i);
	AUTO(string_list_release) string_list warnings = warnings_of(page->profile, &trials);
	VEC_FOREACH(warning, &warnings)
		layout_paragraph(page->out, "warning: %s", *warning);
	buffer_puts(page->out, "\n");
}

static void put_figures(struct json_writer *json, const struct trial_figures *figures)
{
	json_put_estimate(json, "cpu_s", figures->cpu_s);
	json_put_estimate(json, "user_s", figures->user_s);
	json_put_estimate(json, "system_s", figures->system_s);
	json_put_estimate(json, "elapsed_s", figures->elapsed_s);
	json_put_estimate(json, "switches", figures->switches);
	json_put_estimate(json, "voluntary", figures->voluntary);
	json_put_estimate(json, "involuntary", figures->involuntary);
}

static void put_runs(struct document *doc, const struct trials *trials, size_t index)
{
	json_begin_array(&doc->json, "runs");
	VEC_FOREACH(round, &trials->rounds) {
		json_begin_object(&doc->json, NULL);
		for (size_t measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
			document_count(doc, trial_measure_name(measure),
				       round->sides[index].measures[measure]);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_contrast(struct json_writer *json, const struct trials *trials, size_t index)
{
	if (index == 0) {
		json_put_null(json, "change");
		return;
	}
	struct side_contrast contrast = trials_contrast(trials, index);
	json_begin_object(json, "change");
	put_figures(json, &contrast.change);
	json_put_estimate(json, "switch_cost_s", contrast.switch_cost_s);
	json_put_bool(json, "switches_alike", contrast.switches_alike);
	json_put_bool(json, "slices_were_cut", contrast.slices_were_cut);
	json_put_bool(json, "runs_for_fixed_time", contrast.runs_for_fixed_time);
	json_end_object(json);
}

static void put_side(struct document *doc, const struct trials *trials, size_t index)
{
	struct json_writer *json = &doc->json;
	const struct trial_side *side = &trials->sides[index];
	AUTO(memory_release) char *label = trial_side_label(side);
	json_begin_object(json, NULL);
	json_put_string(json, "label", label);
	document_count(doc, "cpus", side->cpus);
	json_put_number(json, "slice_ns", side->slice_ns ? (double)side->slice_ns : NAN);
	json_put_string(json, "setting", side->setting);
	struct trial_figures mean = trials_mean(trials, index);
	put_figures(json, &mean);
	put_contrast(json, trials, index);
	put_runs(doc, trials, index);
	json_end_object(json);
}

void document_contrast(struct document *doc)
{
	AUTO(trials_release) struct trials trials;
	if (!trials_load(doc->profile, &trials)) {
		json_put_null(&doc->json, "compare");
		return;
	}
	json_begin_object(&doc->json, "compare");
	document_count(doc, "rounds", trials.rounds.count);
	json_begin_array(&doc->json, "sides");
	for (size_t i = 0; i < trials.side_count; i++)
		put_side(doc, &trials, i);
	json_end_array(&doc->json);
	AUTO(string_list_release) string_list warnings = warnings_of(doc->profile, &trials);
	document_strings(doc, "warnings", &warnings);
	json_end_object(&doc->json);
}
