/// What to fix first, going by costs alone.
#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/mpi/job_samples.h"
#include "analysis/thread_states.h"
#include "base/file.h"
#include "base/sorted.h"
#include "profile/imported.h"
#include "report/html/lens.h"
#include "report/layout.h"
#include "report/trace/rows.h"
#include "symbols/names.h"

#define LEAST_LENT_SHARE 0.01
/// Of its function's own cost.
#define LEAST_LINE_PART 0.1
#define MOST_SHARE 0.5

/// Who answers for the cost of a function.
enum bearer {
	BEARER_NOBODY,
	BEARER_ITSELF,
	/// The function of the program that called it, or else itself.
	BEARER_CALLER,
	/// That function, or else nobody.
	BEARER_CALLER_ONLY,
};

/// A function, with the cost of the library code that it calls.
struct suspect {
	struct function_id function;
	uint64_t own;
	uint64_t lent;
	/// Falls as the sum of the two rises.
	uint64_t rank;
};

/// How a path's cost comes to a function of the program. Each may be NO_INDEX.
struct debt {
	uint32_t owner;
	/// The named function by which the path left the program.
	uint32_t entry;
};

struct inquiry {
	const struct flame_trees *trees;
	struct lens lens;
	/// A function that was always inlined counts for its caller, as library code does.
	bool joins_inlined;
	/// By path.
	struct debt *debts;
	/// The dearest first.
	VEC(struct suspect) suspects;
	/// The cost that is in code without a name, and that no suspect answers for.
	uint64_t unnamed;
};

static void inquiry_release(struct inquiry *inquiry)
{
	free(inquiry->debts);
	vec_release(&inquiry->suspects);
}

static bool is_stub(const struct sheet *sheet, struct function_id id)
{
	return text_ends_with(sheet->profile->functions.items[id.index].name, PLT_SUFFIX);
}

/// Waiting is no code to make faster, and a job's samples in MPI and its threads are of waiting.
static enum bearer bearer_of(const struct inquiry *inquiry, struct function_id id)
{
	const struct lens *lens = &inquiry->lens;
	const struct sheet *sheet = lens->sheet;
	if (thread_state_in(sheet->profile, id) != STATE_WORKING)
		return BEARER_NOBODY;
	if (sheet_is_program(sheet, id) && !is_stub(sheet, id))
		return inquiry->joins_inlined && sheet->views.only_inlined[id.index]
			       ? BEARER_CALLER
			       : BEARER_ITSELF;
	if (!sheet->exhibit->parallel || lens_is_of_calls(lens))
		return BEARER_CALLER;
	const struct function *function = &sheet->profile->functions.items[id.index];
	return job_zone_of(sheet->profile, function) == ZONE_WORK ? BEARER_CALLER_ONLY
								  : BEARER_NOBODY;
}

/// What is known of a function before any path is looked at.
struct character {
	enum bearer bearer;
	bool is_unnamed;
	bool is_stub;
};

static void charge_path(struct inquiry *inquiry, const struct character *characters, size_t path)
{
	const struct path_node *node = &inquiry->trees->all.nodes.items[path];
	struct debt *debt = &inquiry->debts[path];
	*debt = (struct debt){NO_INDEX, NO_INDEX};
	uint32_t function = node->function.index;
	// A cut stack has no function.
	if (function >= inquiry->suspects.count || characters[function].bearer == BEARER_NOBODY)
		return;
	assert(function < inquiry->suspects.count);
	struct character character = characters[function];
	uint64_t self = inquiry->trees->values[inquiry->lens.index].self[path];
	if (character.bearer != BEARER_ITSELF && node->parent != NO_INDEX)
		*debt = inquiry->debts[node->parent];
	if (character.bearer == BEARER_CALLER_ONLY && debt->owner == NO_INDEX)
		return;
	if (debt->owner < inquiry->suspects.count) {
		inquiry->suspects.items[debt->owner].lent += self;
		if (debt->entry == NO_INDEX && !character.is_unnamed && !character.is_stub)
			debt->entry = function;
	} else if (character.is_unnamed) {
		inquiry->unnamed += self;
	} else {
		inquiry->suspects.items[function].own += self;
		debt->owner = character.bearer == BEARER_ITSELF ? function : NO_INDEX;
	}
}

static struct inquiry inquire(const struct flame_trees *trees, size_t metric, bool joins_inlined)
{
	const struct sheet *sheet = trees->sheet;
	struct inquiry inquiry = {
		.trees = trees,
		.lens = lens_of(sheet, metric),
		.joins_inlined = joins_inlined,
		.debts = memory_new(trees->all.nodes.count, sizeof(struct debt)),
	};
	size_t count = sheet->profile->functions.count;
	AUTO(memory_release) struct character *characters = memory_new(count, sizeof(*characters));
	for (struct function_id id = {0}; id.index < count; id.index++) {
		VEC_PUSH(&inquiry.suspects, (struct suspect){.function = id});
		characters[id.index] = (struct character){
			bearer_of(&inquiry, id), sheet_is_unnamed(sheet, id), is_stub(sheet, id)};
	}
	for (size_t path = 0; path < trees->all.nodes.count; path++)
		charge_path(&inquiry, characters, path);
	VEC_FOREACH(suspect, &inquiry.suspects) {
		// A little would only make the figure differ from that of the tables.
		if (report_share(suspect->lent, inquiry.lens.shown->total) < LEAST_LENT_SHARE)
			suspect->lent = 0;
		suspect->rank = ~(suspect->own + suspect->lent);
	}
	VEC_SORT_BY(&inquiry.suspects, rank);
	return inquiry;
}

static size_t count_notable(const struct inquiry *inquiry)
{
	size_t count = 0;
	while (count < MIN(inquiry->suspects.count, MOST_NAMED) &&
	       lens_finds_notable(&inquiry->lens, ~inquiry->suspects.items[count].rank))
		count++;
	return count;
}

/// In C++, a dear function's cost may be spread over many small ones that are inlined into it.
static struct inquiry inquiry_of(const struct flame_trees *trees, size_t metric)
{
	struct inquiry apart = inquire(trees, metric, false);
	if (count_notable(&apart) > 0)
		return apart;
	inquiry_release(&apart);
	return inquire(trees, metric, true);
}

/// Names the library function that has most of what the suspect is lent, if there is one.
static void append_lent(const struct inquiry *inquiry, const struct suspect *suspect,
			struct buffer *out)
{
	const struct profile *profile = inquiry->lens.sheet->profile;
	AUTO(memory_release) uint64_t *sums = memory_new(profile->functions.count, sizeof(*sums));
	uint32_t chief = NO_INDEX;
	for (size_t path = 0; path < inquiry->trees->all.nodes.count; path++) {
		struct debt debt = inquiry->debts[path];
		if (debt.owner != suspect->function.index || debt.entry == NO_INDEX)
			continue;
		sums[debt.entry] += inquiry->trees->values[inquiry->lens.index].self[path];
		if (sums[debt.entry] > suspect->lent / 2)
			chief = debt.entry;
	}
	buffer_printf(out, " (%s in %sthe library and kernel code that it calls",
		      lens_percent(&inquiry->lens, suspect->lent).text,
		      inquiry->joins_inlined ? "what is inlined into it and " : "");
	if (chief != NO_INDEX) {
		AUTO(memory_release)
		char *label = sheet_label(profile->functions.items[chief].name);
		buffer_printf(out, ", mostly %s", label);
	}
	buffer_puts(out, ")");
}

/// Appends the function's hottest line, if that stands out and libraries have the lesser part.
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
	if (!best || suspect->lent > suspect->own ||
	    report_share(most, suspect->own) < LEAST_LINE_PART)
		return false;
	buffer_printf(out, " Its hottest line is %s:%u, with %s.", path_base_name(best->file),
		      best->line, lens_percent(lens, most).text);
	return true;
}

static void tell_suspect(struct findings *findings, const struct inquiry *inquiry, size_t place,
			 const char *opening)
{
	const struct lens *lens = &inquiry->lens;
	const struct suspect *suspect = &inquiry->suspects.items[place];
	uint64_t sum = suspect->own + suspect->lent;
	AUTO(memory_release) char *name = function_words(lens->sheet, suspect->function);
	AUTO(buffer_release) struct buffer text = {0};
	buffer_printf(&text, "%s %s: it has %s of the %s", opening, name,
		      lens_percent(lens, sum).text, lens_words(lens));
	if (suspect->lent > 0)
		append_lent(inquiry, suspect, &text);
	if (place == 0 && lens_is_of_calls(lens))
		buffer_puts(&text,
			    ", which includes its waiting and the callees that were not traced");
	else if (place == 0)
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
static void tell_flat(struct findings *findings, const struct inquiry *inquiry)
{
	const struct lens *lens = &inquiry->lens;
	const struct path_node *deepest = NULL;
	uint64_t total = 0;
	for (size_t i = 0; i < inquiry->trees->all.nodes.count; i++) {
		const struct path_node *node = &inquiry->trees->all.nodes.items[i];
		uint64_t value = inquiry->trees->values[lens->index].total[i];
		if (report_share(value, lens->shown->total) > MOST_SHARE &&
		    node->function.index != NO_INDEX &&
		    inquiry->debts[i].owner == node->function.index) {
			deepest = node;
			total = value;
		}
	}
	const struct finding_topic topic = {SECTION_FIX, .view = "flame",
					    .function = deepest ? &deepest->function : NULL};
	findings_add(findings, topic, "No function of the program has even %.0f%% of the %s",
		     100 * NOTABLE_SHARE, lens_words(lens));
	if (!deepest)
		return;
	AUTO(memory_release) char *name = function_words(lens->sheet, deepest->function);
	findings_hint(findings, "look for work to avoid below %s, which leads to %s", name,
		      lens_percent(lens, total).text);
}

/// Returns false if it is too little to hide anything dearer than the first suspect.
static bool tell_unnamed(struct findings *findings, const struct inquiry *inquiry)
{
	const struct lens *lens = &inquiry->lens;
	if (!lens_finds_notable(lens, inquiry->unnamed) ||
	    inquiry->unnamed <= ~inquiry->suspects.items[0].rank)
		return false;
	findings_add(findings, (struct finding_topic){SECTION_FIX, TONE_NOTE, .view = "flame"},
		     "Code without a name has %s of the %s, so get its symbols first",
		     lens_percent(lens, inquiry->unnamed).text, lens_words(lens));
	return true;
}

static bool has_advice(const struct findings *findings)
{
	VEC_FOREACH(finding, &findings->list)
		if (finding->section == SECTION_FIX)
			return true;
	return false;
}

/// Where a trace's own times come first, its samples may tell of quite another function.
static void tell_by_samples(struct findings *findings, const struct inquiry *by_calls)
{
	size_t metric = sheet_telling_samples(by_calls->lens.sheet);
	if (metric == SIZE_MAX)
		return;
	AUTO(inquiry_release) struct inquiry inquiry = inquiry_of(by_calls->trees, metric);
	if (count_notable(&inquiry) == 0 ||
	    (count_notable(by_calls) > 0 && inquiry.suspects.items[0].function.index ==
						    by_calls->suspects.items[0].function.index))
		return;
	tell_suspect(findings, &inquiry, 0, "By CPU time, the dearest is");
	lens_mark_findings(&inquiry.lens, findings, findings->list.count - 1);
}

void findings_of_hot_code(struct findings *findings, const struct flame_trees *trees)
{
	const struct sheet *sheet = trees->sheet;
	const struct sheet_metric *metric = &sheet->metrics.items[sheet->first_metric];
	if (!metric->has_paths || metric->total == 0)
		return;
	if (profile_count(sheet->profile, FACT_OF_RUN, 0, FACT_COUNTS_TIME_TWICE)) {
		findings_add(findings,
			     (struct finding_topic){SECTION_FIX, TONE_NOTE, .view = "timeline"},
			     "The shares do not tell, as the file counts time several times");
		return;
	}
	AUTO(inquiry_release) struct inquiry inquiry = inquiry_of(trees, sheet->first_metric);
	size_t first = findings->list.count;
	// Who waited for whom, or how threads compete, goes before what is merely dear.
	bool follows_advice = has_advice(findings);
	const char *opening = follows_advice ? "By cost alone, the dearest is" : "Start with";
	if (tell_unnamed(findings, &inquiry))
		opening = "Of the named functions, the dearest is";
	size_t count = count_notable(&inquiry);
	for (size_t i = 0; i < count; i++) {
		tell_suspect(findings, &inquiry, i, i == 0 ? opening : "Then");
		if (i == 0 && sheet->profile->threads.count > 1)
			findings_hint(findings,
				      "with several threads or ranks, that need not make the run "
				      "any shorter; `hotseat causal` measures what would");
	}
	if (!has_advice(findings))
		tell_flat(findings, &inquiry);
	lens_mark_findings(&inquiry.lens, findings, first);
	if (lens_is_of_calls(&inquiry.lens))
		tell_by_samples(findings, &inquiry);
}
