#include <math.h>
#include <sys/param.h>

#include "report/causal/causal_causes.h"
#include "report/causal/causal_words.h"
#include "report/html/sheet_writer.h"

enum {
	/// Of lines, and as many of functions.
	MAX_CURVES = 1000,
	MAX_POINTS_SHOWN = 1000,
	MAX_STEPS = 101,
};

static void put_steps(struct json_writer *json, const struct curve *curve, enum point_kind kind)
{
	int64_t headline = -1;
	json_begin_array(json, "steps");
	for (size_t i = 0; i < MIN(curve->steps.count, MAX_STEPS); i++) {
		const struct curve_step *step = &curve->steps.items[i];
		if (step->speedup == curve->headline.speedup)
			headline = (int64_t)i;
		json_begin_object(json, NULL);
		json_put_number(json, "speedup", step->speedup);
		json_put_estimate(json, "effect", gain_as_effect(step->gain, kind));
		json_put_integer(json, "rounds", step->rounds);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_integer(json, "headline", headline);
}

static void put_curve(struct sheet_writer *writer, const struct curve *curve)
{
	struct json_writer *json = writer->json;
	const struct profile *profile = &writer->sheet->exhibit->causal->profile;
	const struct frame *frame = &profile->frames.items[curve->subject.line.index];
	const struct page page = {.profile = profile, .options = &(struct report_options){0}};
	AUTO(memory_release) char *name = subject_name(&page, curve->subject);
	json_begin_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_bool(json, "of_function", curve->subject.is_function);
	json_put_integer(json, "function", sheet_place(writer, frame->function));
	json_put_integer(json, "file", sheet_file(writer, frame->file));
	json_put_integer(json, "line", frame->line);
	json_put_integer(json, "point", curve->point.index);
	json_put_number(json, "cpu_share", curve->cpu_share);
	json_put_string(json, "verdict", verdict_name(curve->verdict));
	json_put_string(json, "withheld", withheld_explanation(curve->withheld));
	put_steps(json, curve, profile->experiments.points.items[curve->point.index].kind);
	json_end_object(json);
}

/// Returns how many were left out.
static size_t put_curves(struct sheet_writer *writer, const curve_list *curves, size_t point_count)
{
	size_t written = 0;
	VEC_FOREACH(curve, curves) {
		if (curve->point.index >= point_count ||
		    written == html_room_for(writer->room, MAX_CURVES))
			continue;
		put_curve(writer, curve);
		written++;
	}
	return curves->count - written;
}

void sheet_write_causal(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct exhibit *exhibit = writer->sheet->exhibit;
	if (!exhibit->causal) {
		json_put_null(json, "causal");
		return;
	}
	const struct profile *profile = &exhibit->causal->profile;
	const struct curves *curves = exhibit->curves;
	size_t point_count = MIN(curves->points.count, MAX_POINTS_SHOWN);
	json_begin_object(json, "causal");
	json_begin_array(json, "points");
	for (size_t i = 0; i < point_count; i++) {
		const struct progress_point *point = &profile->experiments.points.items[i];
		json_begin_object(json, NULL);
		html_put_text(json, "name", point->name, HTML_MAX_NAME_BYTES);
		json_put_string(json, "kind", point_kind_name(point->kind));
		json_put_number(json, "visits", (double)curves->points.items[i].visits);
		json_put_number(json, "cost_ns", curves->points.items[i].cost_ns.value);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "curves");
	size_t left_out = put_curves(writer, &curves->lines, point_count);
	left_out += put_curves(writer, &curves->functions, point_count);
	json_end_array(json);
	json_put_integer(json, "left_out", (int64_t)left_out);
	AUTO(empty_cause_release) struct empty_cause cause = empty_cause_find(profile, curves);
	html_put_text(json, "empty_reason", cause.name ? cause.explanation->message : NULL,
		      4 * (size_t)HTML_MAX_NAME_BYTES);
	json_end_object(json);
	sheet_note_left_out(writer, left_out, "curve", "they gain least");
}
