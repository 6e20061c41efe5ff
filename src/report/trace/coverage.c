#include "report/trace/coverage.h"

#include <math.h>

#include "base/clock.h"
#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"

#define NOTABLE_LIBRARY_SHARE 0.02

enum {
	/// A period that ends later is given in seconds.
	LATEST_MS = 9999
};

/// "traced", "sampled" or "both"; NULL for a function that nothing measured.
static const char *coverage_method(const struct profile *profile, const struct report_row *row)
{
	bool has_sampler = profile_text(profile, FACT_OF_RUN, 0, FACT_SAMPLER) != NULL;
	if (!row->patched)
		return has_sampler ? "sampled" : NULL;
	return row->is_partial && has_sampler ? "both" : "traced";
}

struct short_text coverage_period(const struct report_row *row)
{
	if (!row->patched)
		return (struct short_text){"-"};
	if (!row->is_partial)
		return row->is_muted || row->lacks_files ? (struct short_text){"part"}
							 : (struct short_text){"all"};
	bool in_seconds = fmax((double)row->from_ns, (double)row->until_ns) > LATEST_MS * NS_PER_MS;
	double unit_ns = in_seconds ? NS_PER_S : NS_PER_MS;
	const char *unit = in_seconds ? "s" : "ms";
	const char *mark = row->gaps > 0 ? "*" : "";
	double from = floor((double)row->from_ns / unit_ns);
	struct short_text period;
	if (row->until_ns)
		snprintf(period.text, sizeof(period.text), "%s%.0f-%.0f %s", mark, from,
			 ceil((double)row->until_ns / unit_ns), unit);
	else
		snprintf(period.text, sizeof(period.text), "%s%.0f %s-end", mark, from, unit);
	return period;
}

struct corrections {
	size_t added;
	size_t dropped;
	size_t kept_out;
	size_t standbys_hit;
};

static struct corrections count_corrections(const report_row_list *rows)
{
	struct corrections counts = {0};
	VEC_FOREACH(row, rows) {
		counts.added += row->from_ns > 0;
		counts.dropped += row->until_ns > 0;
		counts.kept_out += row->is_kept_out;
		counts.standbys_hit += row->is_standby && call_stats_calls(&row->stats) > 0;
	}
	return counts;
}

/// Shares of the sampled CPU time, by the functions' own. NAN if there is nothing to go by.
struct cpu_shares {
	/// With the libraries that they call, as `predict` and `eval` have it.
	double predicted;
	double predicted_in_libraries;
	double traced_from_start;
	double traced_at_end;
};

static struct cpu_shares add_shares(const struct summary *summary, const report_row_list *rows)
{
	if (summary->cpu_ns == 0)
		return (struct cpu_shares){NAN, NAN, NAN, NAN};
	struct cpu_shares shares = {0};
	bool has_prediction = false;
	VEC_FOREACH(row, rows) {
		double share = report_share(row->stats.cpu_self_ns, summary->cpu_ns);
		has_prediction |= row->is_predicted_hot;
		if (row->is_predicted_hot) {
			double credited = report_share(row->stats.cpu_credited_ns, summary->cpu_ns);
			shares.predicted += fmax(credited, share);
			shares.predicted_in_libraries += fmax(credited - share, 0);
		}
		shares.traced_from_start +=
			row->patched && !row->is_partial && !row->lacks_files ? share : 0;
		shares.traced_at_end += row->patched && !row->until_ns ? share : 0;
	}
	if (!has_prediction)
		shares.predicted = NAN;
	return shares;
}

static void tell_samples(const struct page *page)
{
	const char *sampler = profile_text(page->profile, FACT_OF_RUN, 0, FACT_SAMPLER);
	if (!sampler)
		return;
	AUTO(buffer_release) struct buffer line = {0};
	buffer_printf(&line, "Samples: %s, by %s at %s Hz", text_count(page->summary->samples).text,
		      sampler, text_count(page_run_count(page, FACT_FREQUENCY_HZ)).text);
	uint64_t low_hz = page_run_count(page, FACT_LOW_FREQUENCY_HZ);
	if (low_hz)
		buffer_printf(&line, " and later %s Hz", text_count(low_hz).text);
	buffer_printf(&line, ", for %s of CPU time",
		      text_duration((double)page->summary->cpu_ns).text);
	uint64_t burst_ns = page_run_count(page, FACT_BURST_SAMPLED_NS);
	if (burst_ns)
		buffer_printf(
			&line,
			". Threads switched so often that %s of it was sampled in bursts, "
			"which can miss phases under 0.2 s. A larger --budget avoids the bursts, "
			"and --no-samples the cost of the switches",
			text_duration((double)burst_ns).text);
	layout_paragraph(page->out, "%s", buffer_text(&line));
}

void page_coverage(const struct page *page, const report_row_list *rows)
{
	struct corrections counts = count_corrections(rows);
	if (counts.standbys_hit > 0)
		layout_paragraph(
			page->out,
			"Standbys: %s more were hit, patched as they seemed too seldom called to add later",
			text_count(counts.standbys_hit).text);
	if (counts.added + counts.dropped + counts.kept_out > 0)
		layout_paragraph(
			page->out,
			"Corrections: %s added as hot, %s dropped for the budget, %s kept out "
			"by predicted calls",
			text_count(counts.added).text, text_count(counts.dropped).text,
			text_count(counts.kept_out).text);
	tell_samples(page);
}

void page_coverage_shares(const struct page *page, const report_row_list *rows)
{
	struct cpu_shares shares = add_shares(page->summary, rows);
	if (isnan(shares.traced_at_end))
		return;
	if (shares.predicted_in_libraries >= NOTABLE_LIBRARY_SHARE)
		layout_paragraph(page->out,
				 "Prediction: the functions that it chose took %s of the CPU time, "
				 "%s in libraries that they call",
				 layout_percent(shares.predicted).text,
				 layout_percent(shares.predicted_in_libraries).text);
	else if (!isnan(shares.predicted))
		layout_paragraph(page->out,
				 "Prediction: the functions that it chose took %s of the CPU time",
				 layout_percent(shares.predicted).text);
	layout_paragraph(
		page->out,
		"Traced: functions with %s of the CPU time for the whole run, and %s in the end",
		layout_percent(shares.traced_from_start).text,
		layout_percent(shares.traced_at_end).text);
}

void document_row_coverage(struct document *doc, const struct report_row *row)
{
	json_put_string(&doc->json, "measured", coverage_method(doc->profile, row));
	json_put_number(&doc->json, "traced_from_ns", row->patched ? (double)row->from_ns : NAN);
	json_put_number(&doc->json, "traced_until_ns", row->until_ns ? (double)row->until_ns : NAN);
	document_count(doc, "gaps", row->gaps);
	json_put_bool(&doc->json, "kept_out", row->is_kept_out);
	json_put_bool(&doc->json, "standby", row->is_standby);
	json_put_bool(&doc->json, "patched_too_late", row->is_too_late);
	json_put_string(&doc->json, FACT_PUT_OFF, row->put_off);
}

void document_coverage(struct document *doc, const report_row_list *rows)
{
	struct corrections counts = count_corrections(rows);
	document_count(doc, "added", counts.added);
	document_count(doc, "dropped", counts.dropped);
	document_count(doc, "kept_out", counts.kept_out);
	document_count(doc, "standbys_hit", counts.standbys_hit);
	const char *const names[] = {
		FACT_SAMPLER,	       FACT_SAMPLER_NOTE, FACT_FREQUENCY_HZ, FACT_LOW_FREQUENCY_HZ,
		FACT_BURST_SAMPLED_NS, FACT_USER_NS,	  FACT_SYSTEM_NS};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		document_run_fact(doc, names[i]);
	json_put_bool(&doc->json, FACT_KERNEL_SAMPLED,
		      profile_count(doc->profile, FACT_OF_RUN, 0, FACT_KERNEL_SAMPLED));

	struct cpu_shares shares = add_shares(doc->summary, rows);
	json_begin_object(&doc->json, "cpu_shares");
	json_put_number(&doc->json, "predicted", shares.predicted);
	json_put_number(&doc->json, "traced_throughout", shares.traced_from_start);
	json_put_number(&doc->json, "traced_at_end", shares.traced_at_end);
	json_end_object(&doc->json);
}
