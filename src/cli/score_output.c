#include "cli/score_output.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "cli/confidence_output.h"
#include "cli/label_caveats_output.h"
#include "report/document.h"

struct heading {
	const char *key;
	const char *title;
};

static const struct heading CUTS[CUT_COUNT] = {
	[CUT_5_PERCENT] = {"top5pct", "top 5%"},
	[CUT_10_PERCENT] = {"top10pct", "top 10%"},
	[CUT_10] = {"top10", "top 10"},
	[CUT_20] = {"top20", "top 20"},
};

static const struct heading RANKINGS[RANKING_COUNT] = {
	[RANKING_MODEL] = {"model", "model"},
	[RANKING_EDGE_FREE] = {"edge_free", "no edges"},
	[RANKING_SIZE] = {"size", "size"},
	[RANKING_INSTRUCTIONS] = {"instructions", "IR size"},
	[RANKING_LOOP_DEPTH] = {"loop_depth", "loop depth"},
	[RANKING_WU_LARUS] = {"wu_larus", "Wu-Larus"},
	[RANKING_ORACLE] = {"oracle", "oracle"},
};

static void put_coverage(struct json_writer *json, const char *key, const double *coverage)
{
	json_begin_object(json, key);
	for (enum cut cut = 0; cut < CUT_COUNT; cut++)
		json_put_number(json, CUTS[cut].key, coverage[cut]);
	json_end_object(json);
}

static void put_hot_accuracy(struct json_writer *json, struct hot_accuracy hot)
{
	json_put_number(json, "precision", hot.precision);
	json_put_number(json, "recall", hot.recall);
	json_put_number(json, "average_precision", hot.average_precision);
}

static void put_hot(struct json_writer *json, const struct score *score)
{
	json_begin_object(json, "hot");
	json_put_number(json, "threshold", HOT_SHARE);
	json_put_integer(json, "measured", score->hot_count);
	json_put_integer(json, "predicted", score->predicted_hot_count);
	put_hot_accuracy(json, score->hot[RANKING_MODEL]);
	json_begin_object(json, "baselines");
	for (enum ranking ranking = RANKING_MODEL + 1; ranking < RANKING_COUNT; ranking++) {
		json_begin_object(json, RANKINGS[ranking].key);
		put_hot_accuracy(json, score->hot[ranking]);
		json_end_object(json);
	}
	json_end_object(json);
	json_end_object(json);
}

static void put_score(struct json_writer *json, const struct score *score)
{
	put_coverage(json, "coverage", score->coverage[RANKING_MODEL]);
	json_begin_object(json, "baselines");
	for (enum ranking ranking = RANKING_MODEL + 1; ranking < RANKING_COUNT; ranking++)
		put_coverage(json, RANKINGS[ranking].key, score->coverage[ranking]);
	json_end_object(json);
	put_hot(json, score);
	calibration_check_json(&score->calibration, json);

	json_begin_object(json, "calls");
	json_put_integer(json, "counted", score->counted_count);
	json_put_bool(json, "partial", score->caveats.lacks_calls);
	json_put_number(json, "median_factor", score->calls.median_factor);
	json_put_number(json, "within_tenfold", score->calls.within_tenfold);
	json_put_number(json, "correlation", score->calls.correlation);
	json_end_object(json);

	json_begin_object(json, "quality");
	json_put_integer(json, "functions", score->function_count);
	json_put_integer(json, "by_size", score->by_size_count);
	json_put_number(json, "unmatched_share", score->unmatched_share);
	json_put_number(json, "outside_share", score->caveats.outside_share);
	json_put_bool(json, "other_build", score->caveats.other_build != NULL);
	json_put_integer(json, "samples", (int64_t)score->caveats.samples);
	json_put_bool(json, "traced_only", score->caveats.from_trace);
	json_put_bool(json, "incomplete", score->caveats.has_gaps);
	json_end_object(json);
}

static struct json_writer begin_document(const struct score *score)
{
	struct document doc = {.json.out = stdout};
	document_open(&doc, "eval");
	put_score(&doc.json, score);
	return doc.json;
}

static size_t count_losses_to_size(const struct corpus *corpus)
{
	size_t count = 0;
	VEC_FOREACH(program, &corpus->programs)
		count += score_loses_to_size(&program->score);
	return count;
}

static void write_corpus_json(const struct corpus *corpus, const char *basis)
{
	struct score all = corpus_mean_score(corpus, NULL);
	struct json_writer json = begin_document(&all);
	json_put_string(&json, "scored", basis);
	json_put_integer(&json, "losses_to_size", count_losses_to_size(corpus));

	AUTO(string_list_release) string_list languages = {0};
	corpus_languages(corpus, &languages);
	json_begin_array(&json, "languages");
	VEC_FOREACH(language, &languages) {
		struct score mean = corpus_mean_score(corpus, *language);
		json_begin_object(&json, NULL);
		json_put_string(&json, "language", *language);
		put_score(&json, &mean);
		json_end_object(&json);
	}
	json_end_array(&json);

	json_begin_array(&json, "programs");
	VEC_FOREACH(program, &corpus->programs) {
		json_begin_object(&json, NULL);
		json_put_string(&json, "name", program->entry->name);
		json_put_string(&json, "language", program->entry->language);
		put_score(&json, &program->score);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

static void add_column(struct table *table, const char *title, enum table_alignment alignment)
{
	table_add_column(table, (struct table_column){.title = title, .alignment = alignment});
}

static void add_percent(struct table *table, double share)
{
	if (isnan(share))
		table_add_cell(table, "-");
	else
		table_add_cell(table, "%.1f%%", 100 * share);
}

static void print_table(const struct table *table)
{
	AUTO(buffer_release) struct buffer text = {0};
	table_render(table, &text);
	fputs(buffer_text(&text), stdout);
}

static void print_rankings(const struct score *score)
{
	AUTO(table_release) struct table table = {0};
	add_column(&table, "ranking", TABLE_LEFT);
	for (enum cut cut = 0; cut < CUT_COUNT; cut++)
		add_column(&table, CUTS[cut].title, TABLE_RIGHT);
	add_column(&table, "precision", TABLE_RIGHT);
	add_column(&table, "recall", TABLE_RIGHT);
	for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
		table_add_cell(&table, "%s", RANKINGS[ranking].title);
		for (enum cut cut = 0; cut < CUT_COUNT; cut++)
			add_percent(&table, score->coverage[ranking][cut]);
		add_percent(&table, score->hot[ranking].precision);
		add_percent(&table, score->hot[ranking].recall);
	}
	table_add_cell(&table, "lead over the best heuristic");
	for (enum cut cut = 0; cut < CUT_COUNT; cut++)
		table_add_cell(&table, "%+.1f ",
			       100 * (score->coverage[RANKING_MODEL][cut] -
				      score->coverage[score_best_heuristic(score, cut)][cut]));
	table_add_cell(&table, "%s", "");
	table_add_cell(&table, "%s", "");
	print_table(&table);
}

static void print_notes(const struct score *score)
{
	printf("\nFunctions: %s, of which %s ranked by size for lack of IR.\n",
	       text_count(score->function_count).text, text_count(score->by_size_count).text);
	printf("Hot, with %g%% of the time or more: %s measured, %s predicted. Each ranking names as many.\n",
	       100 * HOT_SHARE, text_count(score->hot_count).text,
	       text_count(score->predicted_hot_count).text);
	if (score->counted_count > 0)
		printf("Calls: off by a median factor of %.1f; %.0f%% of %s counted function%s "
		       "within a factor of 10.\n",
		       score->calls.median_factor, 100 * score->calls.within_tenfold,
		       text_count(score->counted_count).text, text_plural(score->counted_count));
	AUTO(buffer_release) struct buffer calibration = {0};
	calibration_check_text(&score->calibration, &calibration);
	fputs(buffer_text(&calibration), stdout);
	if (score->unmatched_share > 0)
		printf("Unmatched: %.2g%% of the time is under unknown names, and counts as missed.\n",
		       100 * score->unmatched_share);
	label_caveats_print(score->caveats);
}

static void add_whole_percent(struct table *table, double share)
{
	if (isnan(share))
		table_add_cell(table, "-");
	else
		table_add_cell(table, "%.0f", 100 * share);
}

/// The model's scores, then the other rankings' top 10 %.
static void add_program_row(struct table *table, const char *name, const char *language,
			    const struct score *score)
{
	table_add_cell(table, "%s", name);
	table_add_cell(table, "%s", language);
	for (enum cut cut = 0; cut < CUT_COUNT; cut++)
		add_whole_percent(table, score->coverage[RANKING_MODEL][cut]);
	add_whole_percent(table, score->hot[RANKING_MODEL].precision);
	add_whole_percent(table, score->hot[RANKING_MODEL].recall);
	table_add_cell(table, "|");
	for (enum ranking ranking = RANKING_MODEL + 1; ranking < RANKING_COUNT; ranking++)
		add_whole_percent(table, score->coverage[ranking][CUT_10_PERCENT]);
}

static void print_programs(const struct corpus *corpus)
{
	AUTO(table_release) struct table table = {0};
	add_column(&table, "program", TABLE_LEFT);
	add_column(&table, "language", TABLE_LEFT);
	for (enum cut cut = 0; cut < CUT_COUNT; cut++)
		add_column(&table, CUTS[cut].title + strlen("top "), TABLE_RIGHT);
	add_column(&table, "prec.", TABLE_RIGHT);
	add_column(&table, "recall", TABLE_RIGHT);
	add_column(&table, "|", TABLE_LEFT);
	for (enum ranking ranking = RANKING_MODEL + 1; ranking < RANKING_COUNT; ranking++)
		add_column(&table, RANKINGS[ranking].title, TABLE_RIGHT);
	VEC_FOREACH(program, &corpus->programs)
		add_program_row(&table, program->entry->name, program->entry->language,
				&program->score);

	AUTO(string_list_release) string_list languages = {0};
	corpus_languages(corpus, &languages);
	VEC_FOREACH(language, &languages) {
		struct score mean = corpus_mean_score(corpus, *language);
		add_program_row(&table, "(mean)", *language, &mean);
	}
	print_table(&table);
}

void score_output_program(const struct score *score, bool as_json)
{
	if (as_json) {
		struct json_writer json = begin_document(score);
		json_end_object(&json);
		return;
	}
	puts("Share of the measured time in the top functions, with their inlined code and library calls:\n");
	print_rankings(score);
	print_notes(score);
}

void score_output_corpus(const struct corpus *corpus, const char *basis, bool as_json)
{
	if (as_json) {
		write_corpus_json(corpus, basis);
		return;
	}
	printf("Percent of the measured time in the model's top functions | in the top 10%% of other "
	       "rankings (%s):\n\n",
	       basis);
	print_programs(corpus);
	printf("\nMean of %zu program%s:\n\n", corpus->programs.count,
	       text_plural(corpus->programs.count));
	struct score all = corpus_mean_score(corpus, NULL);
	print_rankings(&all);
	print_notes(&all);
	printf("The top 10%% by size cover over 10 points more than the model's in %zu of %zu.\n",
	       count_losses_to_size(corpus), corpus->programs.count);
}
