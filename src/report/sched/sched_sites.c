#include "report/sched/sched_sites.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/sched/switch_sites.h"
#include "base/file.h"
#include "base/table.h"
#include "report/layout.h"
#include "report/trace/rows.h"

enum {
	STACK_WIDTH = 66,
	STACK_LINES = 2,
};

/// A stack with less than this share of the switches and of the blocked time gets no row.
#define LEAST_ROW_SHARE 0.02

/// The sites that read alike.
struct site_row {
	struct switch_site sums;
	/// Innermost first. Only the first `shared_words` are the same in all of them.
	string_list words;
	size_t shared_words;
};

typedef VEC(struct site_row) site_row_list;

static void site_rows_release(site_row_list *rows)
{
	VEC_FOREACH(row, rows)
		string_list_release(&row->words);
	vec_release(rows);
}

static const struct frame *innermost_frame(const struct profile *profile, struct stack_id stack)
{
	return &profile->frames.items[profile->stacks.items[stack.index].frame.index];
}

static const struct module *innermost_module(const struct profile *profile, struct stack_id stack)
{
	struct function_id function = innermost_frame(profile, stack)->function;
	return &profile->modules.items[profile->functions.items[function.index].module.index];
}

static bool is_in_c_library(const struct profile *profile, struct stack_id stack)
{
	if (stack_is_base(stack))
		return false;
	const char *name = path_base_name(innermost_module(profile, stack)->path);
	return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-") ||
	       text_starts_with(name, "libpthread");
}

/// Of the C library it has only what was called by name. The program's first call has its line.
static string_list describe_stack(const struct page *page, struct stack_id stack)
{
	const struct profile *profile = page->profile;
	bool is_wide = page->options->wide;
	string_list words = {0};
	bool has_source = false;
	for (; !stack_is_base(stack); stack = profile->stacks.items[stack.index].parent) {
		if (!is_wide && is_in_c_library(profile, stack) &&
		    is_in_c_library(profile, profile->stacks.items[stack.index].parent))
			continue;
		const struct frame *frame = innermost_frame(profile, stack);
		AUTO(memory_release)
		char *name = layout_name(profile->functions.items[frame->function.index].name,
					 is_wide ? SIZE_MAX : STACK_WIDTH / 2);
		bool shows_source = !has_source && frame->line && words.count > 0 &&
				    module_is_program(innermost_module(profile, stack));
		has_source |= shows_source;
		string_list_adopt(&words, shows_source ? string_format("%s (%s:%u)", name,
								       path_base_name(frame->file),
								       frame->line)
						       : TAKE(name));
	}
	if (stack.index == STACK_CUT.index)
		string_list_add(&words, "[cut]");
	return words;
}

static int compare_rows(const void *left, const void *right)
{
	return switch_sites_compare(&((const struct site_row *)left)->sums,
				    &((const struct site_row *)right)->sums);
}

static void join_row(struct site_row *row, const struct switch_site *site, const string_list *words)
{
	row->sums.switches += site->switches;
	row->sums.blocked_ns += site->blocked_ns;
	size_t shared = 0;
	while (shared < MIN(row->shared_words, words->count) &&
	       strcmp(row->words.items[shared], words->items[shared]) == 0)
		shared++;
	row->shared_words = shared;
}

/// Sites share a row if their first `key_words` words agree.
static site_row_list make_rows(const struct page *page, const struct switch_sites *found,
			       size_t key_words)
{
	site_row_list rows = {0};
	AUTO(string_table_release) struct string_table keys = {0};
	VEC_FOREACH(site, &found->sites) {
		AUTO(string_list_release) string_list words = describe_stack(page, site->stack);
		AUTO(buffer_release) struct buffer key = {0};
		for (size_t i = 0; i < MIN(words.count, key_words); i++)
			buffer_printf(&key, "%s\n", words.items[i]);
		uint32_t index = string_table_intern(&keys, buffer_text(&key));
		if (index < rows.count) {
			join_row(&rows.items[index], site, &words);
		} else {
			VEC_PUSH(&rows, (struct site_row){*site, words, words.count});
			words = (string_list){0};
		}
	}
	VEC_SORT(&rows, compare_rows);
	return rows;
}

/// Fills the last cell of the table's row, and adds rows for what does not fit.
static void add_stack(const struct page *page, struct table *table, const struct site_row *row)
{
	AUTO(buffer_release) struct buffer line = {0};
	size_t lines = 1;
	size_t shown = 0;
	for (; shown < row->shared_words; shown++) {
		const char *word = row->words.items[shown];
		if (shown > 0 && !page->options->wide && line.size + strlen(word) > STACK_WIDTH) {
			if (lines++ == STACK_LINES && page->options->top)
				break;
			table_add_cell(table, "%s", buffer_text(&line));
			for (size_t column = 1; column < table->columns.count; column++)
				table_add_cell(table, "%s", "");
			line.size = 0;
		}
		buffer_printf(&line, "%s%s", shown ? " < " : "", word);
	}
	table_add_cell(table, "%s%s", buffer_text(&line), shown < row->words.count ? " < ..." : "");
}

static void add_share(struct table *table, uint64_t part, uint64_t whole)
{
	table_add_cell(table, "%s", part ? layout_percent(report_share(part, whole)).text : "-");
}

static void add_shares(struct table *table, const struct switch_site *part,
		       const struct switch_site *all)
{
	add_share(table, part->switches, all->switches);
	if (all->blocked_ns)
		add_share(table, part->blocked_ns, all->blocked_ns);
}

static bool is_notable(const struct switch_site *site, const struct switch_site *all)
{
	return report_share(site->switches, all->switches) >= LEAST_ROW_SHARE ||
	       report_share(site->blocked_ns, all->blocked_ns) >= LEAST_ROW_SHARE;
}

static void page_sites(const struct page *page, const struct switch_sites *found, size_t key_words,
		       size_t most_rows)
{
	const struct switch_site *all = &found->all;
	AUTO(site_rows_release) site_row_list rows = make_rows(page, found, key_words);
	AUTO(table_release) struct table table = {0};
	table_add_column(&table, (struct table_column){"switches", TABLE_RIGHT, 0});
	if (all->blocked_ns)
		table_add_column(&table, (struct table_column){"blocked", TABLE_RIGHT, 0});
	table_add_column(&table, (struct table_column){.title = "stack"});
	struct switch_site rest = {0};
	size_t left_out = rows.count;
	VEC_FOREACH(row, &rows) {
		size_t shown = rows.count - left_out;
		if (page->options->top && shown > 0 &&
		    (shown == most_rows || !is_notable(&row->sums, all))) {
			rest.switches += row->sums.switches;
			rest.blocked_ns += row->sums.blocked_ns;
			continue;
		}
		left_out--;
		add_shares(&table, &row->sums, all);
		add_stack(page, &table, row);
	}
	if (left_out > 0) {
		add_shares(&table, &rest, all);
		table_add_cell(&table, "(%s more)", text_count(left_out).text);
	}
	table_render(&table, page->out);
	buffer_puts(page->out, "\n");
}

/// Says what the table rests on. Returns false if that is nothing.
static bool introduce_sites(const struct page *page, const char *title,
			    const struct switch_site *all, uint64_t switches)
{
	if (all->samples > 0)
		layout_paragraph(
			page->out, "%s, from %s sample%s for %s of %s switches:", title,
			text_count(all->samples).text, text_plural(all->samples),
			layout_percent(fmin(report_share(all->switches, switches), 1)).text,
			text_count(switches).text);
	return all->samples > 0;
}

void page_switch_sites(const struct page *page, const struct sched_findings *findings,
		       size_t most_rows)
{
	AUTO(switch_sites_release) struct switch_sites blocking = blocking_sites(findings->stacks);
	if (introduce_sites(page, "Where threads blocked", &blocking.all, findings->run.voluntary))
		page_sites(page, &blocking, SIZE_MAX, most_rows);
	// A preemption can come anywhere, so whole stacks would split it into too many rows.
	AUTO(switch_sites_release)
	struct switch_sites preemption = preemption_sites(findings->stacks);
	if (introduce_sites(page, "What ran before a preemption", &preemption.all,
			    findings->run.involuntary))
		page_sites(page, &preemption, page->options->top ? 1 : SIZE_MAX, most_rows);
}
