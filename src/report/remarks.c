#include "report/remarks.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "profile/causal_facts.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/layout.h"
#include "report/signed_values.h"

enum {
	COMMAND_WIDTH = 50
};

uint64_t page_run_count(const struct page *page, const char *fact_name)
{
	return profile_count(page->profile, FACT_OF_RUN, 0, fact_name);
}

static char *imported_title(const struct profile *profile, const char *command, uint64_t ranks)
{
	const char *path = profile_text(profile, FACT_OF_RUN, 0, FACT_IMPORTED_FROM);
	AUTO(buffer_release) struct buffer title = {0};
	buffer_printf(&title, "%s (%s",
		      path && strcmp(path, "-") != 0 ? path_base_name(path) : "Standard input",
		      profile_noun(profile));
	if (*command)
		buffer_printf(&title, " of %s", command);
	if (ranks)
		buffer_printf(&title, " on %s rank%s", text_count(ranks).text, text_plural(ranks));
	return string_format("%s)", buffer_text(&title));
}

/// What is cut is the program's folder, and then the middle of its arguments.
static char *fit_command(const string_list *words, size_t width)
{
	if (words->count == 0)
		return string_copy("");
	AUTO(buffer_release) struct buffer arguments = {0};
	for (size_t i = 1; i < words->count; i++) {
		buffer_puts(&arguments, " ");
		text_append_printable(&arguments, words->items[i]);
	}
	const char *program = words->items[0];
	if (strlen(program) + arguments.size > width)
		program = path_base_name(program);
	AUTO(memory_release)
	char *name = layout_fit(program, width - MIN(arguments.size, width / 2));
	AUTO(memory_release) char *rest = layout_fit(buffer_text(&arguments), width - strlen(name));
	return string_format("%s%s", name, rest);
}

char *profile_title(const struct profile *profile, size_t command_width)
{
	const char *noun = profile_noun(profile);
	uint64_t files = profile_count(profile, FACT_OF_RUN, 0, FACT_FILE_COUNT);
	uint64_t ranks = profile_count(profile, FACT_OF_RUN, 0, FACT_RANKS_READ);
	if (files > 1 && ranks == 0)
		return string_format("%s %ss together", text_count(files).text, noun);

	AUTO(memory_release) char *command = fit_command(&profile->command, command_width);
	if (profile_is_imported(profile))
		return imported_title(profile, command, ranks);
	char *title = ranks ? string_format("%s of %s on %s rank%s", noun, command,
					    text_count(ranks).text, text_plural(ranks))
			    : string_format("%s of %s", noun, command);
	*title = (char)toupper((unsigned char)*title);
	return title;
}

void page_heading(const struct page *page, const char *details)
{
	AUTO(memory_release)
	char *title = profile_title(page->profile, page->options->wide ? SIZE_MAX : COMMAND_WIDTH);
	AUTO(buffer_release) struct buffer ending = {0};
	uint64_t elapsed_ns = page_run_count(page, FACT_ELAPSED_NS);
	if (elapsed_ns)
		buffer_printf(&ending, ", %s elapsed", text_duration((double)elapsed_ns).text);
	uint64_t status = page_run_count(page, FACT_EXIT_STATUS);
	if (status)
		buffer_printf(&ending, ", exit status %s", text_count(status).text);
	layout_paragraph(page->out, "%s: %s%s", title, details, buffer_text(&ending));
}

char *describe_recorded(const struct stack_set *stacks, struct metric_id id, bool is_net)
{
	const struct metric *metric = &stacks->profile.metrics.items[id.index];
	const struct metric_sums *sums = &stacks->sums[id.index];
	if (is_net) {
		AUTO(memory_release) char *name = metric_net_name(metric);
		return string_format(
			"%s %s on balance",
			layout_net_value(metric, sums[0].recorded.value, sums[1].recorded.value)
				.text,
			name);
	}
	const char *const shown_units[] = {UNIT_NS, UNIT_BYTES, UNIT_COUNT};
	bool is_plain = !profile_is_imported(&stacks->profile) ||
			strstr(metric->name, metric->unit) ||
			TEXT_IS_ONE_OF(metric_shown_unit(metric), shown_units);
	return string_format("%s %s%s%s", layout_value(metric, sums->recorded.value).text,
			     is_plain ? "" : metric->unit, is_plain ? "" : " of ", metric->name);
}

void page_other_metrics(const struct page *page, const struct stack_set *stacks)
{
	bool is_brief = profile_is_imported(page->profile) && page->profile->metrics.count > 2;
	AUTO(buffer_release) struct buffer list = {0};
	for (uint32_t i = 0; i < page->profile->metrics.count; i++) {
		if (i == page->options->metric.index && !page->options->is_net)
			continue;
		AUTO(memory_release)
		char *amount = describe_recorded(stacks, (struct metric_id){i}, false);
		if (is_brief)
			buffer_printf(&list, "%s; ", amount);
		else
			layout_paragraph(page->out, "Also recorded: %s; see it with --metric %s",
					 amount, page->profile->metrics.items[i].name);
	}
	if (is_brief)
		layout_paragraph(page->out, "Also recorded: %ssee one with --metric NAME",
				 buffer_text(&list));
}

void page_note_left_out(const struct page *page, size_t count, const char *noun, double share)
{
	if (count == 0)
		return;
	const struct profile *profile = page->profile;
	uint32_t metric = page->options->metric.index;
	bool is_time = metric >= profile->metrics.count ||
		       strcmp(profile->metrics.items[metric].unit, UNIT_NS) == 0;
	AUTO(memory_release) char *way = page_way_to_all_rows(page);
	layout_paragraph(page->out, "%s more %s%s, with %s of the %s: %s", text_count(count).text,
			 noun, text_plural(count), layout_percent(share).text,
			 is_time ? "time" : profile->metrics.items[metric].name, way);
}

char *page_way_to_all_rows(const struct page *page)
{
	if (!page->options->path)
		return string_copy("use --all");
	AUTO(memory_release) char *path = text_shell_word(page->options->path);
	return string_format("hotseat report --all %s", path);
}

void page_hint(const struct page *page, const char *text)
{
	layout_paragraph(page->out, "  hint: %s", text);
}

void page_counted_caveats(const struct page *page, const struct counted_caveat *caveats,
			  size_t count)
{
	for (const struct counted_caveat *caveat = caveats; caveat < caveats + count; caveat++) {
		if (caveat->count == 0)
			continue;
		layout_paragraph(page->out, "%s: %s %s%s %s", caveat->severity,
				 text_count(caveat->count).text, caveat->noun,
				 text_plural(caveat->count), caveat->text);
		if (caveat->hint)
			page_hint(page, caveat->hint);
	}
}

static void tell_cut_short(const struct page *page)
{
	AUTO(memory_release) char *reason = profile_cut_short_reason(page->profile);
	// A job has named the ranks.
	if (!reason || page->options->parallel)
		return;
	layout_paragraph(page->out, "warning: this %s is cut short: %s",
			 profile_noun(page->profile), reason);
	const char *kind = page->profile->kind;
	const char *command =
		strcmp(kind, KIND_CAUSAL) == 0 || strcmp(kind, KIND_SCHED) == 0 ? "run" : kind;
	if (profile_is_imported(page->profile))
		page_hint(page,
			  "the figures are of what could be read; for the rest, copy the file "
			  "again or repeat the run");
	else if (profile_text(page->profile, FACT_OF_RUN, 0, FACT_DAMAGE))
		layout_paragraph(page->out,
				 "  hint: the figures hold up to the cut. Unless the run is still "
				 "going, hotseat was killed, the disk filled up or the file was "
				 "damaged: %s again for the rest",
				 command);
	else
		layout_paragraph(page->out,
				 "  hint: the figures hold up to the cut; for the rest, remove the "
				 "cause and %s again",
				 command);
}

void page_run_caveats(const struct page *page)
{
	tell_cut_short(page);
	AUTO(string_list_release) string_list warnings = profile_warnings(page->profile);
	VEC_FOREACH(warning, &warnings)
		layout_paragraph(page->out, "warning: %s", *warning);
	AUTO(string_list_release) string_list notes = profile_import_notes(page->profile);
	VEC_FOREACH(note, &notes)
		layout_paragraph(page->out, "note: %s", *note);
	const struct counted_caveat unknown_chunks = {
		page_run_count(page, FACT_UNKNOWN_CHUNKS), "warning", "chunk",
		"of an unknown type skipped",
		"a newer hotseat wrote this file, and can show more of it"};
	page_counted_caveats(page, &unknown_chunks, 1);
}

void profile_list_gaps(const struct profile *profile, const char *subject, string_list *out)
{
	static const char *const losses[] = {FACT_LOST_SAMPLES, FACT_LOST_EVENTS, FACT_THROTTLES,
					     FACT_UNKNOWN_CHUNKS};
	AUTO(memory_release) char *reason = profile_cut_short_reason(profile);
	if (reason)
		string_list_adopt(out, string_format("%s is cut short: %s", subject, reason));
	bool has_losses = false;
	for (size_t i = 0; i < ARRAY_LENGTH(losses); i++)
		has_losses |= profile_count(profile, FACT_OF_RUN, 0, losses[i]) > 0;
	if (has_losses)
		string_list_adopt(
			out,
			string_format("%s has lost data; `hotseat report` says how much", subject));
	AUTO(string_list_release) string_list own = profile_warnings(profile);
	VEC_FOREACH(warning, &own)
		string_list_adopt(out, string_format("in %s: %s", subject, *warning));
}

void page_end(const struct page *page)
{
	// Each table ends in an empty line, which is one too many if nothing follows.
	if (text_ends_with(buffer_text(page->out), "\n\n"))
		page->out->size--;
}
