#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/table.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/causal/causal_words.h"
#include "report/combined.h"
#include "report/layout.h"
#include "report/remarks.h"

enum {
	NAME_WIDTH = 32,
	SOURCE_WIDTH = 24,
	COMMAND_WIDTH = 40,
	/// Of each flag.
	MOST_SENTENCES = 3,
};

#define PARTIAL_MARK "?"

/// The change in what the point measures, in percent.
static struct estimate change_of(const struct combined *combined, const struct curve *curve)
{
	enum point_kind kind = combined_point(combined, curve)->kind;
	return estimate_times(gain_as_effect(curve->headline.gain, kind),
			      kind == POINT_THROUGHPUT ? 100 : -100);
}

char *combined_explain(const struct combined *combined, const struct combined_row *row)
{
	static const char *const verdicts[] = {
		[FLAG_NONE] = "has no clear gain",
		[FLAG_WORTH_FIXING] = "is worth fixing",
		[FLAG_HOT_NOT_WORTH_FIXING] = "is hot, but not worth fixing",
		[FLAG_HURTS] = "is better left as it is",
	};
	const struct curve *curve = row->curve;
	const struct page page = {.profile = &combined->exhibits[combined->causal].causal->profile,
				  .options = &(struct report_options){0}};
	AUTO(memory_release)
	char *subject = row->is_curve_of_line ? subject_name(&page, curve->subject)
					      : string_copy("its time");
	struct estimate change = change_of(combined, curve);
	return string_format("%s: it has %s of the %s, and cutting %.0f%% from %s changes %s by "
			     "%+.1f%% (%.1f to %.1f)",
			     verdicts[row->flag], layout_percent(row->heat).text, row->heat_metric,
			     100 * curve->headline.speedup, subject,
			     point_measure(combined_point(combined, curve)->kind), change.value,
			     change.low, change.high);
}

string_list combined_warnings(const struct combined *combined)
{
	string_list warnings = {0};
	VEC_FOREACH(warning, &combined->warnings)
		string_list_add(&warnings, *warning);
	for (size_t i = 0; i < combined->exhibit_count; i++) {
		AUTO(memory_release)
		char *subject = string_format("the %s", exhibit_noun(&combined->exhibits[i]));
		profile_list_gaps(exhibit_profile(&combined->exhibits[i]), subject, &warnings);
	}
	return warnings;
}

/// "Recording of ./app (app.hot)". The caller frees it.
static char *describe_source(const struct page *page, const struct exhibit *exhibit)
{
	AUTO(memory_release)
	char *title = exhibit_title(exhibit, page->options->wide ? SIZE_MAX : COMMAND_WIDTH);
	// The title of another tool's profile begins with its file.
	if (profile_is_imported(exhibit_profile(exhibit)))
		return TAKE(title);
	return string_format("%s (%s)", title, exhibit->paths->items[0]);
}

static void tell_sources(const struct page *page, const struct combined *combined)
{
	VEC_FOREACH(column, &combined->columns) {
		AUTO(memory_release)
		char *source = describe_source(page, &combined->exhibits[column->exhibit]);
		if (column->role == ROLE_PREDICTED)
			layout_paragraph(page->out, "predicted: %s", source);
		else
			layout_paragraph(page->out, "%s: %s, %s %s", column_role_name(column->role),
					 source, layout_value(&column->metric, column->total).text,
					 column->metric.name);
	}
	if (combined->causal == NO_INDEX)
		return;
	AUTO(memory_release)
	char *source = describe_source(page, &combined->exhibits[combined->causal]);
	layout_paragraph(page->out, "causal: %s", source);
}

static void tell_flagged(const struct page *page, const struct combined *combined,
			 enum combined_flag flag)
{
	size_t told = 0;
	VEC_FOREACH(row, &combined->rows) {
		if (row->flag != flag || told++ >= MOST_SENTENCES)
			continue;
		AUTO(memory_release)
		char *name = layout_name(row->function->name, 2 * (size_t)NAME_WIDTH);
		AUTO(memory_release) char *reason = combined_explain(combined, row);
		layout_paragraph(page->out, "%s %s", name, reason);
	}
}

/// The role, unless several columns have it.
static const char *column_title(const struct combined *combined,
				const struct combined_column *column)
{
	VEC_FOREACH(other, &combined->columns)
		if (other != column && other->role == column->role)
			return column->metric.name;
	return column_role_name(column->role);
}

static void add_gain(struct table *table, const struct combined *combined,
		     const struct combined_row *row)
{
	if (!row->curve) {
		table_add_cell(table, "-");
		return;
	}
	struct estimate change = change_of(combined, row->curve);
	if (isfinite(change.low) && isfinite(change.high))
		table_add_cell(table, "%+.0f%% (%.0f to %.0f)", round(change.value) + 0.0,
			       round(change.low) + 0.0, round(change.high) + 0.0);
	else
		table_add_cell(table, "unclear");
}

static void add_row(const struct page *page, struct table *table, const struct combined *combined,
		    const struct combined_row *row)
{
	static const char *const remarks[] = {
		[FLAG_WORTH_FIXING] = "worth fixing",
		[FLAG_HOT_NOT_WORTH_FIXING] = "hot, but not worth fixing",
		[FLAG_HURTS] = "would hurt",
	};
	for (size_t i = 0; i < combined->columns.count; i++)
		table_add_cell(table, "%s%s", row->cells[i].is_partial ? PARTIAL_MARK : "",
			       row->cells[i].is_known
				       ? layout_percent(combined_share(combined, row, i)).text
				       : "-");
	if (combined->causal != NO_INDEX)
		add_gain(table, combined, row);
	bool is_wide = page->options->wide;
	AUTO(memory_release)
	char *name = layout_name(row->function->name, is_wide ? SIZE_MAX : NAME_WIDTH);
	table_add_cell(table, "%s%s", name, row->is_inlined ? " (inlined)" : "");
	struct function function = *row->function;
	if (!is_wide &&
	    strlen(path_relative_to(function.file, page->folder)) > SOURCE_WIDTH - strlen(":999"))
		function.file = path_base_name(function.file);
	AUTO(memory_release) char *source = layout_source(row->profile, &function, page->folder);
	AUTO(memory_release) char *fitted = layout_fit(source, is_wide ? SIZE_MAX : SOURCE_WIDTH);
	table_add_cell(table, "%s", fitted);
	table_add_cell(table, "%s", row->flag ? remarks[row->flag] : "");
}

static void tell_legend(const struct page *page, const struct combined *combined, size_t shown)
{
	bool has_partial = false;
	bool has_inlined = false;
	bool has_gain = false;
	bool has_trace = false;
	for (size_t i = 0; i < shown; i++) {
		has_inlined |= combined->rows.items[i].is_inlined;
		has_gain |= combined->rows.items[i].curve != NULL;
		for (size_t column = 0; column < combined->columns.count; column++)
			has_partial |= combined->rows.items[i].cells[column].is_partial;
	}
	VEC_FOREACH(column, &combined->columns)
		has_trace |=
			column->role == ROLE_EXACT && combined->exhibits[column->exhibit].summary;
	const char *const sentences[] = {
		"Shares are of each function's own cost; - means that the profile does not have it.",
		has_trace ? " A trace's include the callees that were not traced." : "",
		has_partial ? " " PARTIAL_MARK " was traced for only a part of the run." : "",
		has_inlined ? " Predictions and counts have an inlined function in its callers."
			    : "",
		has_gain
			? " Causal is the change in throughput, latency or run time from making it "
			  "faster, with its 95% interval."
			: "",
	};
	AUTO(buffer_release) struct buffer legend = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(sentences); i++)
		buffer_puts(&legend, sentences[i]);
	layout_paragraph(page->out, "%s", buffer_text(&legend));
	if (combined->causal == NO_INDEX)
		layout_paragraph(page->out, "note: add a profile of `hotseat causal` to see which "
					    "functions are worth fixing");
	else if (!has_gain)
		layout_paragraph(page->out, "note: the causal profile has no gains for these; "
					    "`hotseat report` on it alone says why");
}

static void show_table(const struct page *page, const struct combined *combined, size_t shown)
{
	AUTO(table_release) struct table table = {0};
	AUTO(string_list_release) string_list titles = {0};
	VEC_FOREACH(column, &combined->columns) {
		string_list_adopt(&titles,
				  layout_fit(column_title(combined, column), SOURCE_WIDTH));
		table_add_column(&table, (struct table_column){VEC_LAST(&titles), TABLE_RIGHT, 0});
	}
	if (combined->causal != NO_INDEX)
		table_add_column(&table, (struct table_column){"causal", TABLE_RIGHT, 0});
	const char *const texts[] = {"function", "source", ""};
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		table_add_column(&table, (struct table_column){texts[i], TABLE_LEFT, 0});
	for (size_t i = 0; i < shown; i++)
		add_row(page, &table, combined, &combined->rows.items[i]);
	table_render(&table, page->out);
}

void combined_text(const struct combined *combined, const struct report_options *options,
		   struct buffer *out)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	const struct page page = {.options = options, .folder = folder, .out = out};
	tell_sources(&page, combined);
	buffer_puts(out, "\n");
	size_t size_before = out->size;
	tell_flagged(&page, combined, FLAG_WORTH_FIXING);
	tell_flagged(&page, combined, FLAG_HOT_NOT_WORTH_FIXING);
	if (out->size > size_before)
		buffer_puts(out, "\n");

	size_t shown = MIN(combined->rows.count, page_row_limit(&page));
	show_table(&page, combined, shown);
	size_t rest = combined->rows.count - shown;
	if (rest > 0)
		layout_paragraph(out, "%s more function%s: use --all", text_count(rest).text,
				 text_plural(rest));
	buffer_puts(out, "\n");
	tell_legend(&page, combined, shown);
	AUTO(string_list_release) string_list warnings = combined_warnings(combined);
	VEC_FOREACH(warning, &warnings)
		layout_paragraph(out, "warning: %s", *warning);
}
