#include "report/html/sheet_writer.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/document.h"
#include "report/layout.h"
#include "report/remarks.h"

enum {
	TITLE_COMMAND_WIDTH = 80,
	MAX_ABOUT_BYTES = 2000,
};

size_t html_room_for(double room, size_t full)
{
	return (size_t)fmax(room * (double)full, 1);
}

void html_put_text(struct json_writer *json, const char *key, const char *text, size_t limit)
{
	AUTO(memory_release)
	char *cut = text && strlen(text) > limit ? layout_fit(text, limit) : NULL;
	json_put_string(json, key, cut ? cut : text);
}

int64_t sheet_place(const struct sheet_writer *writer, struct function_id function)
{
	uint32_t place = function.index == NO_INDEX ? NO_INDEX : writer->places[function.index];
	return place == NO_INDEX ? -1 : (int64_t)place;
}

int64_t sheet_file(struct sheet_writer *writer, const char *path)
{
	return *path ? (int64_t)string_table_intern(&writer->files, path) : -1;
}

void sheet_put_value(const struct sheet_writer *writer, const char *key,
		     const struct sheet_metric *metric, uint64_t value)
{
	uint64_t divisor =
		value ? metric_divisor(&writer->sheet->profile->metrics.items[metric->id.index])
		      : 1;
	if (divisor == 1 && value <= INT64_MAX)
		json_put_integer(writer->json, key, (int64_t)value);
	else
		json_put_number(writer->json, key, (double)value / (double)divisor);
}

void sheet_put_function(const struct sheet_writer *writer, struct function_id function)
{
	AUTO(memory_release)
	char *label = sheet_label(writer->sheet->profile->functions.items[function.index].name);
	json_put_string(writer->json, "name", label);
	json_put_integer(writer->json, "function", sheet_place(writer, function));
}

void sheet_note_left_out(const struct sheet_writer *writer, size_t count, const char *noun,
			 const char *text)
{
	if (count > 0)
		findings_add(writer->findings,
			     (struct finding_topic){.section = SECTION_TRUST, .tone = TONE_NOTE},
			     "The page has no room for %s %s%s: %s", text_count(count).text, noun,
			     text_plural(count), text);
}

static void put_about(struct json_writer *json, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	json_begin_array(json, NULL);
	json_put_string(json, NULL, label);
	html_put_text(json, NULL, text, MAX_ABOUT_BYTES);
	json_end_array(json);
}

static void put_words(struct json_writer *json, const char *label, const string_list *words,
		      const char *separator)
{
	AUTO(buffer_release) struct buffer text = {0};
	VEC_FOREACH(word, words)
		buffer_printf(&text, "%s%s", text.size ? separator : "", *word);
	put_about(json, label, buffer_text(&text));
}

static void put_run(struct json_writer *json, const struct exhibit *exhibit)
{
	static const char *const texts[][2] = {
		{"Date", FACT_DATE}, {"Host", FACT_HOST},	   {"Kernel", FACT_KERNEL},
		{"MPI", FACT_MPI},   {"Written by", FACT_CREATOR},
	};
	const struct profile *profile = exhibit_profile(exhibit);
	put_words(json, "Command", &profile->command, " ");
	put_words(json, exhibit->paths->count == 1 ? "File" : "Files", exhibit->paths, ", ");
	uint64_t elapsed_ns = profile_count(profile, FACT_OF_RUN, 0, FACT_ELAPSED_NS);
	if (elapsed_ns)
		put_about(json, "Elapsed", text_duration((double)elapsed_ns).text);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		put_about(json, texts[i][0], profile_text(profile, FACT_OF_RUN, 0, texts[i][1]));
	uint64_t cpus = profile_count(profile, FACT_OF_RUN, 0, FACT_CPU_COUNT);
	if (cpus)
		put_about(json, "CPUs", text_count(cpus).text);
	uint64_t status = profile_count(profile, FACT_OF_RUN, 0, FACT_EXIT_STATUS);
	if (status)
		put_about(json, "Exit status", text_count(status).text);
}

static void put_side(struct json_writer *json, const char *label, const struct exhibit *side)
{
	AUTO(memory_release) char *title = exhibit_title(side, TITLE_COMMAND_WIDTH);
	const char *date = profile_text(exhibit_profile(side), FACT_OF_RUN, 0, FACT_DATE);
	AUTO(memory_release)
	char *text = string_format("%s (%s%s%s)", title, side->paths->items[0], date ? ", " : "",
				   date ? date : "");
	put_about(json, label, text);
}

static void write_heading(const struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct exhibit *exhibit = writer->sheet->exhibit;
	AUTO(memory_release) char *title = exhibit_title(exhibit, TITLE_COMMAND_WIDTH);
	json_put_string(json, "kind", writer->sheet->profile->kind);
	html_put_text(json, "label", exhibit_noun(exhibit), HTML_MAX_NAME_BYTES);
	html_put_text(json, "title", title, HTML_MAX_NAME_BYTES);
	json_begin_array(json, "about");
	if (exhibit->comparison) {
		put_side(json, "Old", exhibit->sides[SIDE_OLD]);
		put_side(json, "New", exhibit->sides[SIDE_NEW]);
	} else {
		put_run(json, exhibit);
	}
	json_end_array(json);
}

static void write_metrics(const struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct sheet *sheet = writer->sheet;
	json_begin_array(json, "metrics");
	VEC_FOREACH(shown, &sheet->metrics) {
		const struct metric *metric = &sheet->profile->metrics.items[shown->id.index];
		json_begin_object(json, NULL);
		html_put_text(json, "name", metric->name, HTML_MAX_NAME_BYTES);
		html_put_text(json, "unit", exhibit_unit(metric), HTML_MAX_NAME_BYTES);
		json_put_string(json, "basis", metric_basis_name(metric->basis));
		sheet_put_value(writer, "total", shown, shown->total);
		json_put_number(json, "samples", (double)shown->samples);
		json_put_bool(json, "has_paths", shown->has_paths);
		json_put_bool(json, "has_lines", shown->has_lines);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_integer(json, "metric", (int64_t)sheet->first_metric);
	sheet_note_left_out(writer, sheet->metrics_left_out, "metric", "name one with --metric");
}

void sheet_write(struct sheet_writer *writer)
{
	json_begin_object(writer->json, NULL);
	write_heading(writer);
	write_metrics(writer);
	sheet_write_functions(writer);
	sheet_write_trees(writer);
	sheet_write_edges(writer);
	sheet_write_timeline(writer);
	sheet_write_job(writer);
	sheet_write_causal(writer);
	sheet_write_sched(writer);
	sheet_write_prediction(writer);
	sheet_write_source(writer);
	json_end_object(writer->json);
}

void sheet_writer_release(struct sheet_writer *writer)
{
	free(writer->places);
	string_table_release(&writer->files);
}
