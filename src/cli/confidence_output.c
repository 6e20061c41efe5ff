#include "cli/confidence_output.h"

#include <math.h>

#include "predict/confidence.h"
#include "report/layout.h"

struct short_text confidence_chance_text(double chance)
{
	if (isnan(chance))
		return (struct short_text){"-"};
	if (chance < 0.01 || chance > 0.99)
		return chance < 0.01 ? (struct short_text){"<1%"} : (struct short_text){">99%"};
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%.0f%%", 100 * chance);
	return text;
}

void confidence_remarks(const struct prediction *prediction, struct buffer *out)
{
	if (prediction->calibration.run_count == 0)
		layout_paragraph(out, "The model cannot say how sure it is: it was trained without "
				      "--folds.");
	if (prediction->recalled_count > 0)
		layout_paragraph(
			out,
			"The model was tuned on %s run%s of this program. How sure it is was "
			"measured on programs that it had not seen.",
			text_count(prediction->recalled_count).text,
			text_plural(prediction->recalled_count));

	AUTO(string_list_release) string_list unusual = {0};
	confidence_find_unusual(prediction, &unusual);
	if (unusual.count > 0)
		layout_paragraph(out,
				 "This program is unlike those that the model was trained on, so "
				 "trust the figures less. It has:");
	VEC_FOREACH(phrase, &unusual)
		layout_paragraph(out, "- %s", *phrase);
}

void confidence_text(const struct prediction *prediction, struct buffer *out)
{
	struct coverage coverage;
	if (prediction->selected_count < prediction->functions.count &&
	    confidence_coverage(prediction, &coverage)) {
		const float *figures = coverage.figures;
		layout_paragraph(
			out,
			"Expect them to cover %.0f%% of a run's time: %.0f%% to %.0f%% in half "
			"of the cases, %.0f%% to %.0f%% in 19 of 20.",
			100 * figures[COVERAGE_MEAN], 100 * figures[COVERAGE_LOWER_QUARTILE],
			100 * figures[COVERAGE_UPPER_QUARTILE], 100 * figures[COVERAGE_LOW],
			100 * figures[COVERAGE_HIGH]);
	}
	if (prediction->calibration.run_count > 0)
		layout_paragraph(
			out, "Hot is the chance that a function takes %g%% of the time or more.",
			100 * HOT_SHARE);
	confidence_remarks(prediction, out);
}

static void put_coverage(const struct prediction *prediction, struct json_writer *json)
{
	static const char *const keys[COVERAGE_FIGURE_COUNT] = {
		[COVERAGE_MEAN] = "value",
		[COVERAGE_LOW] = "low",
		[COVERAGE_HIGH] = "high",
		[COVERAGE_LOWER_QUARTILE] = "lower_quartile",
		[COVERAGE_UPPER_QUARTILE] = "upper_quartile",
	};
	struct coverage coverage;
	if (!confidence_coverage(prediction, &coverage)) {
		json_put_null(json, "coverage");
		return;
	}
	json_begin_object(json, "coverage");
	for (enum coverage_figure figure = 0; figure < COVERAGE_FIGURE_COUNT; figure++)
		json_put_number(json, keys[figure], coverage.figures[figure]);
	json_end_object(json);
}

void confidence_json(const struct prediction *prediction, struct json_writer *json)
{
	json_begin_object(json, "confidence");
	put_coverage(prediction, json);
	json_put_integer(json, "calibration_runs", prediction->calibration.run_count);
	json_put_integer(json, "recalled_runs", (int64_t)prediction->recalled_count);
	AUTO(string_list_release) string_list unusual = {0};
	confidence_find_unusual(prediction, &unusual);
	json_begin_array(json, "unusual");
	VEC_FOREACH(phrase, &unusual)
		json_put_string(json, NULL, *phrase);
	json_end_array(json);
	json_end_object(json);
}

void calibration_check_text(const struct calibration_check *check, struct buffer *out)
{
	if (check->run_count == 0)
		return;
	double runs = (double)check->run_count;
	layout_paragraph(
		out,
		"Calibration: the top 10%% were expected to cover %.1f%%, and covered %.1f%%. "
		"The 95%% interval held in %zu of %zu, and the 50%% interval in %zu.",
		100 * check->expected_sum / runs, 100 * check->covered_sum / runs,
		check->within_interval_count, check->run_count, check->within_quartiles_count);
	AUTO(buffer_release) struct buffer ranges = {0};
	for (size_t i = 0; i < CHANCE_RANGE_COUNT; i++) {
		const struct chance_range *range = &check->chances[i];
		double functions = (double)range->function_count;
		if (range->function_count > 0)
			buffer_printf(&ranges, "%s%.0f%% / %.0f%% of %s", ranges.size ? "; " : "",
				      100 * range->chance_sum / functions,
				      100 * (double)range->hot_count / functions,
				      text_count(range->function_count).text);
	}
	layout_paragraph(out, "Chance of being hot, stated / found: %s.", buffer_text(&ranges));
}

void calibration_check_json(const struct calibration_check *check, struct json_writer *json)
{
	if (check->run_count == 0) {
		json_put_null(json, "calibration");
		return;
	}
	double runs = (double)check->run_count;
	json_begin_object(json, "calibration");
	json_put_integer(json, "runs", (int64_t)check->run_count);
	json_put_number(json, "expected", check->expected_sum / runs);
	json_put_number(json, "covered", check->covered_sum / runs);
	json_put_integer(json, "within_interval", (int64_t)check->within_interval_count);
	json_put_integer(json, "within_quartiles", (int64_t)check->within_quartiles_count);
	json_put_number(json, "interval_width", check->interval_width_sum / runs);
	json_begin_array(json, "chances");
	for (size_t i = 0; i < CHANCE_RANGE_COUNT; i++) {
		const struct chance_range *range = &check->chances[i];
		json_begin_object(json, NULL);
		json_put_integer(json, "functions", (int64_t)range->function_count);
		json_put_number(json, "expected_hot", range->chance_sum);
		json_put_integer(json, "hot", (int64_t)range->hot_count);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}
