#include "report/causal/causal_words.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "report/layout.h"

enum {
	/// Of each verdict.
	MOST_SENTENCES = 3,
	NAME_WIDTH = 40,
};

/// Looks come at random, so a wait's two ends are each off by about this much.
#define LOOK_ERROR_NS (25.0 * NS_PER_MS)
/// A latency that is blocked for this share of the time is blocked "all" of it.
#define NEARLY_ALL 0.97

const char *point_kind_name(enum point_kind kind)
{
	static const char *const kind_names[POINT_KIND_COUNT] = {
		[POINT_THROUGHPUT] = "throughput",
		[POINT_LATENCY] = "latency",
		[POINT_END_TO_END] = "end-to-end",
	};
	return kind_names[kind];
}

const char *point_measure(enum point_kind kind)
{
	static const char *const measures[POINT_KIND_COUNT] = {
		[POINT_THROUGHPUT] = "throughput",
		[POINT_LATENCY] = "latency",
		[POINT_END_TO_END] = "run time",
	};
	return measures[kind];
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const verdict_names[] = {
		[VERDICT_UNCLEAR] = "unclear",
		[VERDICT_HELPS] = "helps",
		[VERDICT_NO_EFFECT] = "no-effect",
		[VERDICT_HURTS] = "hurts",
	};
	return verdict_names[verdict];
}

static double gain_as_growth(double gain)
{
	return gain < 1 ? (isinf(gain) ? -1 : gain / (1 - gain)) : INFINITY;
}

struct estimate gain_as_effect(struct estimate gain, enum point_kind kind)
{
	if (kind != POINT_THROUGHPUT)
		return gain;
	return (struct estimate){gain_as_growth(gain.value), gain_as_growth(gain.low),
				 gain_as_growth(gain.high)};
}

/// A path outside the current folder loses as many of its folders as leaves it unmistakable.
static const char *short_path(const struct page *page, const char *path)
{
	const char *relative = path_relative_to(path, page->folder);
	if (page->options->wide || relative != path)
		return relative;
	const char *tail = path_base_name(path);
	VEC_FOREACH(frame, &page->profile->frames)
		while (tail > path && strcmp(frame->file, path) != 0 &&
		       text_ends_with(frame->file, tail - 1)) {
			const char *slash = memrchr(path, '/', tail - 1 - path);
			tail = slash ? slash + 1 : path;
		}
	return tail;
}

struct function subject_function(const struct profile *profile, struct curve_subject subject)
{
	const struct frame *frame = &profile->frames.items[subject.line.index];
	struct function function = profile->functions.items[frame->function.index];
	if (function.line == 0 && frame->line > 0)
		function.file = frame->file;
	return function;
}

char *subject_source(const struct page *page, struct curve_subject subject)
{
	struct function function = subject_function(page->profile, subject);
	function.file = short_path(page, function.file);
	return layout_source(page->profile, &function, NULL);
}

char *subject_name(const struct page *page, struct curve_subject subject)
{
	const struct frame *frame = &page->profile->frames.items[subject.line.index];
	size_t width = page->options->wide ? SIZE_MAX : NAME_WIDTH;
	if (subject.is_function || frame->line == 0)
		return layout_name(page->profile->functions.items[frame->function.index].name,
				   width);
	AUTO(memory_release)
	char *place = string_format("%s:%u", short_path(page, frame->file), frame->line);
	return layout_fit(place, width);
}

static struct short_text speedup_verb(double speedup)
{
	struct short_text verb = {"halving"};
	if (round(100 * speedup) != 50)
		snprintf(verb.text, sizeof(verb.text), "cutting %.0f %% from", 100 * speedup);
	return verb;
}

/// Adding 0 turns -0 into 0.
static double whole_percent(double share)
{
	return round(100 * share) + 0.0;
}

/// Says nothing unless one line has most of the latency, in what can only be one thread at a time.
static void append_blocked_part(const struct page *page, const struct causal_runs *runs,
				const char *name, const struct point_result *result,
				struct buffer *out)
{
	AUTO(vec_release) line_samples_list lines = causal_runs_blocked_lines(runs, name);
	double open_ns = result->cost_ns.value * (double)result->visits;
	if (lines.count == 0 || result->windows > 0 || !(open_ns > 4 * LOOK_ERROR_NS))
		return;
	double share = (double)lines.items[0].time_ns / open_ns;
	double error = 2 * LOOK_ERROR_NS / open_ns;
	double others = lines.count > 1 ? (double)lines.items[1].time_ns / open_ns : 0;
	double cpu_ns = profile_number(page->profile, FACT_OF_RUN, 0, FACT_SAMPLES_IN_SCOPE) *
			profile_number(page->profile, FACT_OF_RUN, 0, FACT_SAMPLE_NS);
	if (share < 0.5 || share + others + cpu_ns / open_ns > 1 + fmax(error, 1 - NEARLY_ALL))
		return;
	AUTO(memory_release)
	char *place = subject_name(page, (struct curve_subject){.line = lines.items[0].line});
	if (share >= NEARLY_ALL)
		buffer_printf(out, ", all of it blocked at %s", place);
	else
		buffer_printf(out, ", about %.0f %% of it blocked at %s", whole_percent(share),
			      place);
}

void page_point_pace(const struct page *page, const struct causal_runs *runs,
		     const struct curves *curves, struct point_id id)
{
	const struct progress_point *point = &page->profile->experiments.points.items[id.index];
	const struct point_result *result = &curves->points.items[id.index];
	double cost_ns = result->cost_ns.value;
	AUTO(buffer_release) struct buffer text = {0};
	if (point->kind == POINT_END_TO_END)
		buffer_printf(&text, "Whole runs: %s timed", text_count(result->visits).text);
	else
		buffer_printf(&text, "%s \"%s\": %s visit%s",
			      point->kind == POINT_LATENCY ? "Latency" : "Throughput", point->name,
			      text_count(result->visits).text, text_plural(result->visits));
	if (isfinite(cost_ns))
		buffer_printf(&text,
			      point->kind == POINT_LATENCY	? ", a latency of %s"
			      : point->kind == POINT_THROUGHPUT ? ", one every %s"
								: ", %s each",
			      text_duration(cost_ns).text);
	if (point->kind == POINT_LATENCY)
		append_blocked_part(page, runs, point->name, result, &text);
	if (point->kind == POINT_LATENCY && result->arrivals > result->visits)
		buffer_printf(&text, "; %s begun and not ended",
			      text_count(result->arrivals - result->visits).text);
	layout_paragraph(page->out, "%s", buffer_text(&text));
}

static bool has_time_out_of_scope(const struct profile *profile)
{
	double others = profile_number(profile, FACT_OF_RUN, 0, FACT_SAMPLES_OUT_OF_SCOPE) +
			profile_number(profile, FACT_OF_RUN, 0, FACT_SAMPLES_IN_KERNEL);
	return others >
	       (1 - NEARLY_ALL) * profile_number(profile, FACT_OF_RUN, 0, FACT_SAMPLES_IN_SCOPE);
}

void page_curve_answer(const struct page *page, const struct curve *curve)
{
	static const char *const effects[POINT_KIND_COUNT][2] = {
		[POINT_THROUGHPUT] = {"more throughput", "less throughput"},
		[POINT_LATENCY] = {"less latency", "more latency"},
		[POINT_END_TO_END] = {"less run time", "more run time"},
	};
	enum point_kind kind = page->profile->experiments.points.items[curve->point.index].kind;
	bool hurts = curve->verdict == VERDICT_HURTS;
	struct estimate effect =
		estimate_times(gain_as_effect(curve->headline.gain, kind), hurts ? -1 : 1);
	AUTO(memory_release) char *name = subject_name(page, curve->subject);
	struct short_text verb = speedup_verb(curve->headline.speedup);
	const char *article = curve->subject.is_function ? "all of " : "";
	const char *among = has_time_out_of_scope(page->profile) ? " in scope" : "";
	double cpu_percent = whole_percent(curve->cpu_share);
	if (curve->verdict == VERDICT_NO_EFFECT)
		layout_paragraph(
			page->out,
			"  %s %s%s gains nothing (%.0f to %.0f %%), although it has %.0f %% of the CPU time%s",
			verb.text, article, name, whole_percent(effect.low),
			whole_percent(effect.high), cpu_percent, among);
	else
		layout_paragraph(
			page->out,
			"  %s %s%s %s %.0f %% (%.0f to %.0f) %s; it has %.0f %% of the CPU time%s",
			verb.text, article, name, hurts ? "would hurt:" : "gives",
			whole_percent(effect.value), whole_percent(effect.low),
			whole_percent(effect.high), effects[kind][hurts], cpu_percent, among);
}

void page_curve_doubt(const struct page *page, const struct curve *curve)
{
	if (curve->outruns_other_work && curve->verdict == VERDICT_HELPS)
		layout_paragraph(
			page->out,
			"    other threads did not keep pace with that; if they fill or drain a "
			"queue that lasts over %s, the gain is smaller",
			text_duration((double)curve->evidence.longest_window_ns).text);
}

static bool is_worth_a_sentence(const struct curve *curve, struct point_id point,
				enum verdict verdict)
{
	return curve->point.index == point.index && curve->verdict == verdict &&
	       (verdict != VERDICT_NO_EFFECT || curve->cpu_share >= HOT_SHARE);
}

static size_t tell_of_lines(const struct page *page, const struct curves *curves,
			    struct point_id point, enum verdict verdict)
{
	size_t told_count = 0;
	for (size_t i = 0; i < curves->lines.count && told_count < MOST_SENTENCES; i++) {
		// Those that hurt most come last.
		size_t index = verdict == VERDICT_HURTS ? curves->lines.count - 1 - i : i;
		if (is_worth_a_sentence(&curves->lines.items[index], point, verdict)) {
			page_curve_answer(page, &curves->lines.items[index]);
			if (told_count++ == 0)
				page_curve_doubt(page, &curves->lines.items[index]);
		}
	}
	return told_count;
}

/// The best function is news if it clearly beats every single line.
static bool tell_of_function(const struct page *page, const struct curves *curves,
			     struct point_id point)
{
	double best_line_gain = 0;
	VEC_FOREACH(curve, &curves->lines)
		if (is_worth_a_sentence(curve, point, VERDICT_HELPS))
			best_line_gain = fmax(best_line_gain, curve->headline.gain.value);
	VEC_FOREACH(curve, &curves->functions)
		if (is_worth_a_sentence(curve, point, VERDICT_HELPS) &&
		    curve->headline.gain.low > best_line_gain) {
			page_curve_answer(page, curve);
			return true;
		}
	return false;
}

static bool is_unclear(const struct curve *curve, struct point_id point)
{
	return curve->point.index == point.index && curve->verdict == VERDICT_UNCLEAR;
}

void page_point_answer(const struct page *page, const struct curves *curves, struct point_id point)
{
	size_t helping_count = tell_of_lines(page, curves, point, VERDICT_HELPS);
	helping_count += tell_of_function(page, curves, point);
	if (helping_count == 0) {
		bool has_unclear = false;
		VEC_FOREACH(curve, &curves->lines)
			has_unclear |= is_unclear(curve, point);
		layout_paragraph(page->out, has_unclear ? "  no line is known to help so far"
							: "  no line that was tried helps");
	}
	tell_of_lines(page, curves, point, VERDICT_NO_EFFECT);
	tell_of_lines(page, curves, point, VERDICT_HURTS);
}
