#include "report/disassembly.h"

#include <inttypes.h>

#include "analysis/cost_set.h"
#include "base/file.h"
#include "base/table.h"
#include "report/layout.h"
#include "report/source_text.h"
#include "report/trace/rows.h"
#include "symbols/machine_code.h"

enum {
	TEXT_WIDTH = 60,
	CALLEE_WIDTH = 32,
};

static int compare_places(const void *left, const void *right)
{
	const struct listed_instruction *a = left;
	const struct listed_instruction *b = right;
	int order = COMPARE(a->frame->function.index, b->frame->function.index);
	return order ? order : COMPARE(a->site->address, b->site->address);
}

static void find_callees(const struct views *views, instruction_list *list)
{
	AUTO(index_map_release) struct index_map by_site = {0};
	VEC_FOREACH(instruction, list)
		index_map_put(&by_site, instruction->id.index, instruction - list->items);
	VEC_FOREACH(edge, &views->costs->calls.edges) {
		uint32_t position = index_map_get(&by_site, edge->from);
		if (position == NO_INDEX)
			continue;
		struct listed_instruction *caller = &list->items[position];
		caller->has_other_callees = caller->callee.index != NO_INDEX;
		if (edge->calls >= caller->callee_calls) {
			caller->callee =
				site_function(&views->stacks->profile, (struct site_id){edge->to});
			caller->callee_calls = edge->calls;
		}
	}
}

instruction_list disassembly_instructions(const struct views *views)
{
	const struct profile *profile = &views->stacks->profile;
	const struct usage_table *rows = &views->disassembly.rows;
	instruction_list list = {0};
	for (size_t row = 0; row < rows->keys.count; row++) {
		const struct code_site *site = &profile->sites.items[rows->keys.items[row]];
		VEC_PUSH(&list, (struct listed_instruction){
					.id = {rows->keys.items[row]},
					.site = site,
					.frame = &profile->frames.items[site->frame.index],
					.usages = usage_at(rows, row, (struct metric_id){0}),
					.callee = {NO_INDEX},
				});
	}
	find_callees(views, &list);
	VEC_SORT(&list, compare_places);
	return list;
}

char *disassembly_text(const struct code_site *site)
{
	return machine_bytes_format(site->bytes, site->length, site->address);
}

/// The table of one function.
struct listing {
	const struct page *page;
	uint64_t whole;
	struct table table;
	/// The function's own file, once a line of it has come.
	bool has_text;
	struct source_text text;
};

static const char *const number_titles[] = {"self", "share", "total", "address"};

static void listing_release(struct listing *listing)
{
	table_release(&listing->table);
	source_text_release(&listing->text);
}

static PRINTF_LIKE(2, 3) void add_remark(struct listing *listing, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *remark = string_vformat(format, arguments);
	va_end(arguments);
	for (char *tab = remark; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	for (size_t i = 0; i < ARRAY_LENGTH(number_titles); i++)
		table_add_cell(&listing->table, "%s", "");
	table_add_cell(&listing->table, "%s", remark);
}

static void add_source_line(struct listing *listing, const struct frame *frame)
{
	const struct profile *profile = listing->page->profile;
	bool is_own =
		strcmp(frame->file, profile->functions.items[frame->function.index].file) == 0;
	if (is_own && !listing->has_text)
		listing->text =
			source_text_read(profile, frame, listing->page->options->source_folders);
	listing->has_text |= is_own;
	const char *text = is_own && (!listing->text.problem || listing->text.has_only_moved)
				   ? source_text_line(&listing->text, frame->line)
				   : NULL;
	add_remark(listing, "# %s:%u  %s", path_base_name(frame->file), frame->line,
		   text ? text + strspn(text, " \t") : "");
}

static void add_instruction(struct listing *listing, const struct listed_instruction *instruction)
{
	const struct page *page = listing->page;
	struct usage usage = instruction->usages[page->options->metric.index];
	struct table *table = &listing->table;
	table_add_cell(table, "%s", usage.self.value ? text_count(usage.self.value).text : "");
	table_add_cell(table, "%s",
		       usage.self.value
			       ? layout_percent(report_share(usage.self.value, listing->whole)).text
			       : "");
	table_add_cell(table, "%s",
		       usage.total.value > usage.self.value ? text_count(usage.total.value).text
							    : "");
	table_add_cell(table, "%" PRIx64, instruction->site->address);

	AUTO(memory_release) char *text = disassembly_text(instruction->site);
	AUTO(buffer_release) struct buffer cell = {0};
	buffer_puts(&cell, text ? text : "(its bytes are not in the profile)");
	if (instruction->callee.index != NO_INDEX) {
		const char *name = page->profile->functions.items[instruction->callee.index].name;
		AUTO(memory_release)
		char *fitted = layout_name(name, page->options->wide ? SIZE_MAX : CALLEE_WIDTH);
		buffer_printf(&cell, "  <%s>%s", fitted,
			      instruction->has_other_callees ? " and others" : "");
	}
	table_add_cell(table, "  %s", buffer_text(&cell));
}

static void list_function(const struct page *page, const struct listed_instruction *instructions,
			  size_t count, uint64_t whole)
{
	AUTO(listing_release) struct listing listing = {.page = page, .whole = whole};
	for (size_t i = 0; i < ARRAY_LENGTH(number_titles); i++)
		table_add_column(&listing.table,
				 (struct table_column){number_titles[i], TABLE_RIGHT, 0});
	table_add_column(&listing.table,
			 (struct table_column){"instruction", TABLE_LEFT,
					       page->options->wide ? 0 : TEXT_WIDTH});
	for (size_t i = 0; i < count; i++) {
		const struct code_site *last = i ? instructions[i - 1].site : NULL;
		if (last && last->length &&
		    last->address + last->length < instructions[i].site->address)
			add_remark(&listing, "  ...");
		if (instructions[i].frame->line &&
		    (!last || instructions[i].frame != instructions[i - 1].frame))
			add_source_line(&listing, instructions[i].frame);
		add_instruction(&listing, &instructions[i]);
	}

	const struct function *function =
		&page->profile->functions.items[instructions->frame->function.index];
	const char *module = page->profile->modules.items[function->module.index].path;
	layout_paragraph(page->out, "%s in %s", function->name,
			 path_relative_to(module, page->folder));
	table_render(&listing.table, page->out);
	buffer_puts(page->out, "\n");
}

void page_disassembly(const struct page *page, const struct views *views, uint64_t whole)
{
	AUTO(vec_release) instruction_list list = disassembly_instructions(views);
	for (size_t first = 0, end = 0; first < list.count; first = end) {
		uint32_t function = list.items[first].frame->function.index;
		while (end < list.count && list.items[end].frame->function.index == function)
			end++;
		list_function(page, &list.items[first], end - first, whole);
	}
}
