#include "report/html/html.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/html/combined_data.h"
#include "report/html/shell.h"

enum {
	/// With the script and the style, it leaves a page under 10 MB.
	MAX_DATA_BYTES = 9400 * 1000,
	TITLE_COMMAND_WIDTH = 80,
	/// A stranger's file can have any number of warnings, of any length.
	MAX_FINDINGS = 400,
	MAX_FINDING_BYTES = 1500,
};

/// What stays the same however much room there is.
struct html_page {
	const struct html_options *options;
	size_t count;
	struct sheet *sheets;
	struct flame_trees *trees;
	struct combined combined;
	struct findings findings;
};

static void html_page_release(struct html_page *page)
{
	for (size_t i = 0; i < page->count; i++) {
		flame_trees_release(&page->trees[i]);
		sheet_release(&page->sheets[i]);
	}
	free(page->trees);
	free(page->sheets);
	combined_release(&page->combined);
	findings_release(&page->findings);
}

/// The first speaks for all, and each view opens on the first that has it. So they come in the
/// order in which they tell best where the time goes. The caller frees the result.
static struct exhibit *order_exhibits(const struct exhibit *exhibits, size_t count)
{
	static const char *const kinds[] = {KIND_RECORD, KIND_TRACE,   KIND_SCHED, KIND_COUNT,
					    KIND_CAUSAL, KIND_PREDICT, KIND_DIFF};
	struct exhibit *ordered = memory_new(count, sizeof(*ordered));
	size_t next = 0;
	for (size_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++)
		for (size_t i = 0; i < count; i++)
			if (strcmp(exhibit_profile(&exhibits[i])->kind, kinds[kind]) == 0)
				ordered[next++] = exhibits[i];
	assert(next == count);
	return ordered;
}

static void find_findings(struct html_page *page)
{
	struct findings *findings = &page->findings;
	if (page->sheets->exhibit->comparison) {
		findings_of_comparison(findings, page->sheets);
		return;
	}
	bool has_gains = false;
	VEC_FOREACH(row, &page->combined.rows)
		has_gains |= row->flag != FLAG_NONE;
	findings->sheet = NO_INDEX;
	if (page->count > 1)
		findings_of_combined(findings, &page->combined);
	findings->sheet = 0;
	findings_of_costs(findings, page->sheets);
	for (findings->sheet = 0; findings->sheet < page->count; findings->sheet++)
		findings_of_kind(findings, &page->sheets[findings->sheet]);
	// Costs only suggest what experiments have measured.
	findings->sheet = 0;
	if (!has_gains)
		findings_of_hot_code(findings, page->trees);
}

static void put_finding(const struct sheet_writer *writers, const struct finding *finding)
{
	static const char *const sections[] = {"time", "fix", "trust", "method"};
	static const char *const tones[] = {"plain", "good", "note", "warning"};
	struct json_writer *json = writers->json;
	bool has_sheet = finding->sheet != NO_INDEX;
	json_begin_object(json, NULL);
	json_put_string(json, "section", sections[finding->section]);
	json_put_string(json, "tone", tones[finding->tone]);
	html_put_text(json, "text", finding->text, MAX_FINDING_BYTES);
	html_put_text(json, "hint", finding->hint, MAX_FINDING_BYTES);
	json_put_integer(json, "profile", has_sheet ? (int64_t)finding->sheet : -1);
	json_put_integer(json, "function",
			 has_sheet ? sheet_place(&writers[finding->sheet], finding->function) : -1);
	json_put_integer(json, "metric",
			 finding->metric == NO_INDEX ? -1 : (int64_t)finding->metric);
	json_put_string(json, "view", finding->view);
	json_end_object(json);
}

static void put_findings(const struct sheet_writer *writers, const struct findings *findings)
{
	struct findings *notes = writers->findings;
	size_t count = MIN(findings->list.count, html_room_for(writers->room, MAX_FINDINGS));
	notes->sheet = NO_INDEX;
	sheet_note_left_out(writers, findings->list.count - count, "more finding",
			    "`hotseat report` has all warnings");
	json_begin_array(writers->json, "findings");
	for (size_t i = 0; i < count; i++)
		put_finding(writers, &findings->list.items[i]);
	VEC_FOREACH(note, &notes->list)
		put_finding(writers, note);
	json_end_array(writers->json);
}

static void note_distrust(struct findings *notes, size_t file_count)
{
	if (file_count == 0)
		return;
	notes->sheet = NO_INDEX;
	findings_add(
		notes, (struct finding_topic){SECTION_TRUST, TONE_NOTE, .view = "source"},
		"Source text is left out, as a profile that was not made here could name any file");
	findings_hint(notes, "--source-dir FOLDER takes it from that folder");
}

static struct html_result write_data(const struct html_page *page, const char *title, double room,
				     FILE *out)
{
	struct html_result result = {0};
	struct json_writer json = {.out = out};
	AUTO(findings_release) struct findings notes = {0};
	AUTO(memory_release)
	struct sheet_writer *writers = memory_new(page->count, sizeof(*writers));
	json_begin_object(&json, NULL);
	json_put_string(&json, "title", title);
	json_put_string(&json, "generator", page->options->generator);
	json_begin_array(&json, "profiles");
	for (uint32_t i = 0; i < page->count; i++) {
		notes.sheet = i;
		writers[i] = (struct sheet_writer){
			&json, &page->sheets[i], &page->trees[i],  &page->combined, page->options,
			room,  &notes,		 .result = &result};
		sheet_write(&writers[i]);
	}
	json_end_array(&json);
	html_write_combined(writers, &page->combined);
	note_distrust(&notes, result.distrusted_files);
	put_findings(writers, &page->findings);
	json_end_object(&json);
	for (size_t i = 0; i < page->count; i++)
		sheet_writer_release(&writers[i]);
	return result;
}

/// Gives every table less room until the data fit. The caller frees *data_out.
static struct html_result fit_data(const struct html_page *page, const char *title, char **data_out)
{
	// Sizes do not quite follow the room, so each attempt aims lower.
	const double caution = 0.9;
	const double least_room = 1e-6;
	for (double room = 1;;) {
		size_t length;
		FILE *stream = open_memstream(data_out, &length);
		assert(stream);
		struct html_result result = write_data(page, title, room, stream);
		fclose(stream);
		size_t size_bytes = shell_data_bytes(*data_out);
		if (size_bytes <= MAX_DATA_BYTES || room < least_room)
			return result;
		free(*data_out);
		room *= caution * MAX_DATA_BYTES / (double)size_bytes;
	}
}

static char *page_title(const struct html_page *page)
{
	AUTO(memory_release)
	char *title = exhibit_title(page->sheets->exhibit, TITLE_COMMAND_WIDTH);
	if (page->count == 1)
		return TAKE(title);
	return string_format("%s, and %zu more profile%s", title, page->count - 1,
			     text_plural(page->count - 1));
}

struct html_result html_write(const struct exhibit *given, size_t count,
			      const struct html_options *options, FILE *out)
{
	AUTO(memory_release) struct exhibit *exhibits = order_exhibits(given, count);
	AUTO(html_page_release)
	struct html_page page = {
		.options = options,
		.count = count,
		.sheets = memory_new(count, sizeof(*page.sheets)),
		.trees = memory_new(count, sizeof(*page.trees)),
	};
	for (size_t i = 0; i < count; i++) {
		page.sheets[i] = sheet_of(&exhibits[i]);
		page.trees[i] = flame_trees_of(&page.sheets[i]);
	}
	// One trace has its predictions to hold against its samples.
	if (count > 1 || exhibits->summary)
		page.combined = combined_of(exhibits, count);
	find_findings(&page);

	AUTO(memory_release) char *title = page_title(&page);
	AUTO(memory_release) char *data = NULL;
	struct html_result result = fit_data(&page, title, &data);
	result.size_bytes = shell_write(title, data, out);
	return result;
}
