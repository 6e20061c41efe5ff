#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/thread_states.h"
#include "base/file.h"
#include "base/sorted.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/html/findings.h"
#include "report/layout.h"
#include "report/rows.h"

enum {
	/// How many functions, and how many modules, get a mention.
	MOST_NAMED = 3,
	/// With fewer, a trace's own times tell more than its samples.
	TELLING_SAMPLES = 100,
};

/// A smaller share is not worth a sentence.
#define NOTABLE_SHARE 0.05
#define LEAST_LENT_SHARE 0.01
#define MOST_SHARE 0.5
#define NEARLY_ALL_SHARE 0.8

/// A sheet, seen in one of its metrics.
struct lens {
	const struct sheet *sheet;
	size_t index;
	const struct sheet_metric *shown;
	const struct metric *metric;
};

static struct lens lens_of(const struct sheet *sheet, size_t index)
{
	const struct sheet_metric *shown = &sheet->metrics.items[index];
	return (struct lens){sheet, index, shown, &sheet->profile->metrics.items[shown->id.index]};
}

/// A trace's samples also see the functions that were not traced, so they tell more unless the
/// program waits, which they do not see. A job's ranks spin while they wait.
static struct lens telling_lens(const struct sheet *sheet)
{
	const struct exhibit *exhibit = sheet->exhibit;
	const struct summary *summary = exhibit->summary;
	bool prefers_samples =
		summary && !exhibit->parallel && summary->samples >= TELLING_SAMPLES &&
		(double)summary->cpu_ns >= NEARLY_ALL_SHARE * (double)summary->traced_ns &&
		strcmp(exhibit_metric(exhibit)->name, METRIC_WALL_TIME) == 0;
	for (size_t i = 0; prefers_samples && i < sheet->metrics.count; i++)
		if (strcmp(lens_of(sheet, i).metric->name, METRIC_CPU_TIME) == 0)
			return lens_of(sheet, i);
	return lens_of(sheet, sheet->first_metric);
}

static const char *metric_words(const struct lens *lens)
{
	static const char *const words[][2] = {
		{METRIC_CPU_TIME, "CPU time"},
		{METRIC_OFF_CPU_TIME, "time blocked"},
		{METRIC_WALL_TIME, "traced time"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		if (strcmp(lens->metric->name, words[i][0]) == 0)
			return words[i][1];
	return lens->metric->basis == BASIS_PREDICTED ? "predicted time" : lens->metric->name;
}

static struct short_text percent_of(const struct lens *lens, uint64_t value)
{
	return layout_percent(report_share(value, lens->shown->total));
}

static bool is_notable(const struct lens *lens, uint64_t value)
{
	return report_share(value, lens->shown->total) >= NOTABLE_SHARE;
}

/// "relax (grid.c:40)". The caller frees it.
static char *describe_function(const struct sheet *sheet, struct function_id id)
{
	const struct function *function = &sheet->profile->functions.items[id.index];
	const char *module =
		path_base_name(sheet->profile->modules.items[function->module.index].path);
	AUTO(memory_release) char *label = sheet_label(function->name);
	const char *file = path_base_name(function->file);
	if (!sheet_is_program(sheet, id) && !*file && *module != '[')
		return string_format("%s (in %s)", label, module);
	if (function->line == 0 || !*file || strstr(label, file))
		return TAKE(label);
	return string_format("%s (%s:%u)", label, file, function->line);
}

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
	else
		buffer_printf(&text, "The %s has %s %s%s, with ",
			      exhibit_noun(lens->sheet->exhibit),
			      layout_value(lens->metric, lens->shown->total).text,
			      strcmp(metric_shown_unit(lens->metric), UNIT_COUNT) == 0 ? "" : "of ",
			      metric_words(lens));
	findings_add(findings,
		     (struct finding_topic){SECTION_TIME,
					    .view = lens->shown->has_paths ? "flame" : "functions"},
		     "%s%s of %s in %s function%s", buffer_text(&text), percent_of(lens, sum).text,
		     lens->metric->basis == BASIS_PREDICTED ? "the time" : "that",
		     text_count(count).text, text_plural(count));
}

static void tell_function(struct findings *findings, const struct lens *lens, uint32_t row)
{
	const struct sheet *sheet = lens->sheet;
	struct function_id id = {sheet->views.functions.keys.items[row]};
	const struct usage *usage = usage_at(&sheet->views.functions, row, lens->shown->id);
	AUTO(memory_release) char *name = describe_function(sheet, id);
	AUTO(buffer_release) struct buffer more = {0};
	if (lens->metric->basis != BASIS_PREDICTED)
		buffer_printf(&more, " (%s)", layout_value(lens->metric, usage->self.value).text);
	if (sheet->calls && sheet->calls[id.index] != UNKNOWN_CALLS && sheet->calls[id.index] > 0 &&
	    !function_is_partly_traced(sheet->profile, id))
		buffer_printf(&more, " in %s call%s", text_count(sheet->calls[id.index]).text,
			      text_plural(sheet->calls[id.index]));
	if (is_notable(lens, usage->total.value - MIN(usage->self.value, usage->total.value)))
		buffer_printf(&more, ", and %s with what it calls",
			      percent_of(lens, usage->total.value).text);
	findings_add(findings,
		     (struct finding_topic){SECTION_TIME, .function = &id,
					    .view = lens->shown->has_paths ? "calls" : "functions"},
		     "%s takes %s%s", name, percent_of(lens, usage->self.value).text,
		     buffer_text(&more));
}

static void tell_modules(struct findings *findings, const struct lens *lens, const ranking *rows)
{
	const struct sheet *sheet = lens->sheet;
	AUTO(vec_release) ranking modules = {0};
	for (uint32_t i = 0; i < sheet->profile->modules.count; i++)
		VEC_PUSH(&modules, (struct ranked_row){UINT64_MAX, i});
	VEC_FOREACH(row, rows) {
		uint32_t function = sheet->views.functions.keys.items[row->row];
		modules.items[sheet->profile->functions.items[function].module.index].rank -=
			~row->rank;
	}
	VEC_SORT_BY(&modules, rank);
	if (modules.count < 2 || !is_notable(lens, ~modules.items[1].rank))
		return;
	AUTO(buffer_release) struct buffer text = {0};
	for (size_t i = 0;
	     i < MIN(modules.count, MOST_NAMED) && is_notable(lens, ~modules.items[i].rank); i++) {
		const char *path = sheet->profile->modules.items[modules.items[i].row].path;
		buffer_printf(&text, "%s%s in %s", i ? ", " : "",
			      percent_of(lens, ~modules.items[i].rank).text,
			      strcmp(path, KERNEL_MODULE_PATH) == 0 ? "the kernel"
								    : path_base_name(path));
	}
	findings_add(findings, (struct finding_topic){SECTION_TIME, .view = "functions"},
		     "By module: %s", buffer_text(&text));
}

static void set_metric(struct findings *findings, size_t first, const struct lens *lens)
{
	for (size_t i = first; i < findings->list.count; i++)
		findings->list.items[i].metric = lens->index;
}

void findings_of_costs(struct findings *findings, const struct sheet *sheet)
{
	struct lens lens = telling_lens(sheet);
	AUTO(vec_release) ranking rows = rank_by_self(&lens, &sheet->views.functions);
	if (rows.count == 0) {
		findings_add(findings, (struct finding_topic){SECTION_TIME, .tone = TONE_WARNING},
			     "The %s has no %s", exhibit_noun(sheet->exhibit), metric_words(&lens));
		return;
	}
	size_t first = findings->list.count;
	tell_whole(findings, &lens, &rows);
	for (size_t i = 0; i < MIN(rows.count, MOST_NAMED); i++)
		if (i == 0 || is_notable(&lens, ~rows.items[i].rank))
			tell_function(findings, &lens, rows.items[i].row);
	tell_modules(findings, &lens, &rows);
	set_metric(findings, first, &lens);
}

/// A function of the program, with the time of the library code that it calls.
struct suspect {
	struct function_id function;
	uint64_t own;
	uint64_t lent;
	/// Falls as the sum of the two rises.
	uint64_t rank;
};

typedef VEC(struct suspect) suspect_list;

/// Who answers for the cost of a function.
enum bearer {
	BEARER_NOBODY,
	BEARER_ITSELF,
	BEARER_CALLER,
};

/// Waiting is no code to make faster, and a job's samples in libraries are mostly of waiting.
static enum bearer bearer_of(const struct sheet *sheet, struct function_id function)
{
	if (thread_state_in(sheet->profile, function) != STATE_WORKING)
		return BEARER_NOBODY;
	if (sheet_is_program(sheet, function))
		return BEARER_ITSELF;
	return sheet->exhibit->parallel && !sheet->exhibit->summary ? BEARER_NOBODY : BEARER_CALLER;
}

static suspect_list find_suspects(const struct flame_trees *trees, const struct lens *lens)
{
	const struct sheet *sheet = trees->sheet;
	suspect_list suspects = {0};
	size_t function_count = sheet->profile->functions.count;
	AUTO(memory_release) enum bearer *bearers = memory_new(function_count, sizeof(*bearers));
	for (struct function_id id = {0}; id.index < function_count; id.index++) {
		VEC_PUSH(&suspects, (struct suspect){.function = id});
		bearers[id.index] = bearer_of(sheet, id);
	}
	AUTO(memory_release) uint32_t *owners = indices_new(trees->all.nodes.count);
	for (size_t i = 0; i < trees->all.nodes.count; i++) {
		const struct path_node *node = &trees->all.nodes.items[i];
		uint32_t function = node->function.index;
		uint64_t self = trees->values[lens->index].self[i];
		if (function >= suspects.count)
			continue;
		if (bearers[function] == BEARER_ITSELF) {
			owners[i] = function;
			suspects.items[function].own += self;
		} else if (bearers[function] == BEARER_CALLER && node->parent != NO_INDEX &&
			   owners[node->parent] != NO_INDEX) {
			owners[i] = owners[node->parent];
			suspects.items[owners[i]].lent += self;
		}
	}
	VEC_FOREACH(suspect, &suspects) {
		// A little would only make the figure differ from that of the tables.
		if (report_share(suspect->lent, lens->shown->total) < LEAST_LENT_SHARE)
			suspect->lent = 0;
		suspect->rank = ~(suspect->own + suspect->lent);
	}
	VEC_SORT_BY(&suspects, rank);
	return suspects;
}

/// Appends the function's hottest line, unless libraries have most of its cost.
static bool append_hot_line(const struct lens *lens, const struct suspect *suspect,
			    struct buffer *out)
{
	const struct sheet *sheet = lens->sheet;
	const struct frame *best = NULL;
	uint64_t most = 0;
	VEC_FOREACH(ranked, &sheet->lines) {
		const struct frame *frame =
			&sheet->profile->frames.items[sheet->views.lines.keys.items[ranked->row]];
		uint64_t self =
			usage_at(&sheet->views.lines, ranked->row, lens->shown->id)->self.value;
		if (frame->function.index == suspect->function.index && self > most) {
			best = frame;
			most = self;
		}
	}
	if (!best || suspect->lent > suspect->own)
		return false;
	buffer_printf(out, " Its hottest line is %s:%u, with %s.", path_base_name(best->file),
		      best->line, percent_of(lens, most).text);
	return true;
}

static void tell_suspect(struct findings *findings, const struct lens *lens,
			 const struct suspect *suspect, bool is_first)
{
	uint64_t sum = suspect->own + suspect->lent;
	AUTO(memory_release) char *name = describe_function(lens->sheet, suspect->function);
	AUTO(buffer_release) struct buffer text = {0};
	buffer_printf(&text, "%s %s: it has %s of the %s", is_first ? "Start with" : "Then", name,
		      percent_of(lens, sum).text, metric_words(lens));
	if (suspect->lent > 0)
		buffer_printf(&text, " (%s in the library and kernel code that it calls)",
			      percent_of(lens, suspect->lent).text);
	if (is_first)
		buffer_printf(&text, ", so halving it would save %s",
			      layout_percent(report_share(sum, lens->shown->total) / 2).text);
	buffer_puts(&text, ".");
	bool has_line = append_hot_line(lens, suspect, &text);
	findings_add(findings,
		     (struct finding_topic){SECTION_FIX, .view = has_line ? "source" : "calls",
					    .function = &suspect->function},
		     "%s", buffer_text(&text));
}

/// With no function to blame, names the innermost path that still has most of the cost.
static void tell_flat(struct findings *findings, const struct flame_trees *trees,
		      const struct lens *lens)
{
	const struct path_node *deepest = NULL;
	uint64_t total = 0;
	for (size_t i = 0; i < trees->all.nodes.count; i++) {
		const struct path_node *node = &trees->all.nodes.items[i];
		uint64_t value = trees->values[lens->index].total[i];
		if (report_share(value, lens->shown->total) > MOST_SHARE &&
		    node->function.index != NO_INDEX &&
		    sheet_is_program(lens->sheet, node->function)) {
			deepest = node;
			total = value;
		}
	}
	const struct finding_topic topic = {SECTION_FIX, .view = "flame",
					    .function = deepest ? &deepest->function : NULL};
	findings_add(findings, topic, "No function of the program has even %.0f%% of the %s",
		     100 * NOTABLE_SHARE, metric_words(lens));
	if (!deepest)
		return;
	AUTO(memory_release) char *name = describe_function(lens->sheet, deepest->function);
	findings_hint(findings, "look for work to avoid below %s, which leads to %s", name,
		      percent_of(lens, total).text);
}

void findings_of_hot_code(struct findings *findings, const struct flame_trees *trees)
{
	const struct sheet *sheet = trees->sheet;
	struct lens lens = telling_lens(sheet);
	if (!lens.shown->has_paths || lens.shown->total == 0)
		return;
	AUTO(vec_release) suspect_list suspects = find_suspects(trees, &lens);
	size_t first = findings->list.count;
	size_t told = 0;
	for (; told < MIN(suspects.count, MOST_NAMED) &&
	       is_notable(&lens, ~suspects.items[told].rank);
	     told++) {
		tell_suspect(findings, &lens, &suspects.items[told], told == 0);
		if (told == 0 && sheet->profile->threads.count > 1)
			findings_hint(findings,
				      "with several threads or ranks, that need not make the run "
				      "any shorter; `hotseat causal` measures what would");
	}
	if (told == 0)
		tell_flat(findings, trees, &lens);
	set_metric(findings, first, &lens);
}
