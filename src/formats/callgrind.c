#include "formats/callgrind.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/imported.h"
#include "profile/simulated.h"

#define UNKNOWN_NAME "???"

/// Readers derive sums and ratios from these names.
static const struct {
	const char *metric;
	const char *event;
} event_names[] = {
	{METRIC_INSTRUCTIONS, "Ir"},
	{METRIC_DATA_READS, "Dr"},
	{METRIC_DATA_WRITES, "Dw"},
	{METRIC_I1_MISSES, "I1mr"},
	{METRIC_D1_READ_MISSES, "D1mr"},
	{METRIC_D1_WRITE_MISSES, "D1mw"},
	{METRIC_LL_INSTRUCTION_MISSES, "ILmr"},
	{METRIC_LL_READ_MISSES, "DLmr"},
	{METRIC_LL_WRITE_MISSES, "DLmw"},
	{METRIC_BRANCHES, "Bc"},
	{METRIC_BRANCH_MISSES, "Bcm"},
	{METRIC_INDIRECT_BRANCHES, "Bi"},
	{METRIC_INDIRECT_MISSES, "Bim"},
};

struct writer {
	const struct profile *profile;
	FILE *out;
	bool is_count;
	bool has_addresses;
	/// The metrics that are written.
	VEC(uint32_t) events;
	/// Each kind of name has numbers of its own.
	struct string_table objects;
	struct string_table files;
	/// By function: its name has been given.
	bool *is_named;

	uint32_t function;
	const char *file;
	struct callgrind_counts counts;
};

static void writer_release(struct writer *writer)
{
	vec_release(&writer->events);
	string_table_release(&writer->objects);
	string_table_release(&writer->files);
	free(writer->is_named);
}

/// The format has no escapes, and a name ends with its line.
static void put_text(const struct writer *writer, const char *text)
{
	AUTO(buffer_release) struct buffer printable = {0};
	text_append_printable(&printable, *text ? text : UNKNOWN_NAME);
	fputs(buffer_text(&printable), writer->out);
}

static void put_event_name(const struct writer *writer, const struct metric *metric)
{
	for (size_t i = 0; writer->is_count && i < ARRAY_LENGTH(event_names); i++) {
		if (strcmp(metric->name, event_names[i].metric) == 0) {
			fputs(event_names[i].event, writer->out);
			return;
		}
	}
	// An event that came from such a file keeps its name.
	if (writer->is_count && profile_is_imported(writer->profile)) {
		put_text(writer, metric->name);
		return;
	}
	if (!isalpha((unsigned char)*metric->name))
		fputc('E', writer->out);
	for (const char *letter = metric->name; *letter; letter++)
		fputc(isalnum((unsigned char)*letter) ? *letter : '_', writer->out);
}

static void put_values(const struct writer *writer, const uint64_t *by_metric)
{
	size_t count = writer->events.count;
	while (count > 1 && by_metric[writer->events.items[count - 1]] == 0)
		count--;
	for (size_t i = 0; i < count; i++)
		fprintf(writer->out, " %" PRIu64, by_metric[writer->events.items[i]]);
	fputc('\n', writer->out);
}

static void put_description(const struct writer *writer, const char *label, const char *text)
{
	fputs("desc: ", writer->out);
	put_text(writer, label);
	fputs(": ", writer->out);
	put_text(writer, text);
	fputc('\n', writer->out);
}

static void put_header(const struct writer *writer, const uint64_t *totals)
{
	const struct profile *profile = writer->profile;
	fputs("# callgrind format\nversion: 1\ncreator: hotseat\ncmd:", writer->out);
	VEC_FOREACH(word, &profile->command) {
		fputc(' ', writer->out);
		if (**word)
			put_text(writer, *word);
	}
	fputs("\npart: 1\n", writer->out);
	VEC_FOREACH(fact, &profile->facts)
		if (fact_condition_label(fact))
			put_description(writer, fact_condition_label(fact), fact->text);
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(profile);
	if (cut_short)
		put_description(writer, "cut short", cut_short);

	fprintf(writer->out, "\npositions: %sline\n", writer->has_addresses ? "instr " : "");
	VEC_FOREACH(metric, &writer->events) {
		fputs("event: ", writer->out);
		put_event_name(writer, &profile->metrics.items[*metric]);
		fputs(" : ", writer->out);
		put_text(writer, profile->metrics.items[*metric].name);
		const char *unit = profile->metrics.items[*metric].unit;
		if (strcmp(unit, UNIT_COUNT) != 0) {
			fputs(" (", writer->out);
			put_text(writer, unit);
			fputc(')', writer->out);
		}
		fputc('\n', writer->out);
	}
	fputs("events:", writer->out);
	VEC_FOREACH(metric, &writer->events) {
		fputc(' ', writer->out);
		put_event_name(writer, &profile->metrics.items[*metric]);
	}
	fputs("\nsummary:", writer->out);
	put_values(writer, totals);
}

static void put_name(const struct writer *writer, const char *key, uint32_t index,
		     const char *new_name)
{
	fprintf(writer->out, "%s=(%u)", key, index + 1);
	if (new_name) {
		fputc(' ', writer->out);
		put_text(writer, new_name);
	}
	fputc('\n', writer->out);
}

static void put_path(const struct writer *writer, const char *key, struct string_table *table,
		     const char *path)
{
	size_t known = table->strings.count;
	uint32_t index = string_table_intern(table, path);
	put_name(writer, key, index, index == known ? path : NULL);
}

static void put_function_name(struct writer *writer, const char *key, struct function_id id)
{
	put_name(writer, key, id.index,
		 writer->is_named[id.index] ? NULL
					    : writer->profile->functions.items[id.index].name);
	writer->is_named[id.index] = true;
}

static void put_object(struct writer *writer, const char *key, struct module_id id)
{
	put_path(writer, key, &writer->objects, writer->profile->modules.items[id.index].path);
}

static void begin_function(struct writer *writer, struct function_id id)
{
	const struct function *function = &writer->profile->functions.items[id.index];
	fputc('\n', writer->out);
	put_object(writer, "ob", function->module);
	put_path(writer, "fl", &writer->files, function->file);
	put_function_name(writer, "fn", id);
	writer->function = id.index;
	writer->file = function->file;
	writer->counts.functions++;
}

/// callgrind_annotate takes the current folder off the path of a function, but not off that of a
/// callee. So that is given only where it must be.
static void put_callee(struct writer *writer, struct function_id id)
{
	const struct function *functions = writer->profile->functions.items;
	if (functions[id.index].module.index != functions[writer->function].module.index)
		put_object(writer, "cob", functions[id.index].module);
	if (strcmp(functions[id.index].file, writer->file) != 0)
		put_path(writer, "cfi", &writer->files, functions[id.index].file);
	put_function_name(writer, "cfn", id);
}

static void put_position(const struct writer *writer, const struct code_site *site)
{
	if (writer->has_addresses)
		fprintf(writer->out, "0x%" PRIx64 " ", site->address);
	fprintf(writer->out, "%u", writer->profile->frames.items[site->frame.index].line);
}

static void move_to(struct writer *writer, const struct frame *frame)
{
	const char *own_file = writer->profile->functions.items[frame->function.index].file;
	if (frame->function.index != writer->function)
		begin_function(writer, frame->function);
	const char *file = *frame->file ? frame->file : own_file;
	if (strcmp(file, writer->file) != 0)
		put_path(writer, strcmp(file, own_file) == 0 ? "fe" : "fi", &writer->files, file);
	writer->file = file;
}

/// The costs that agree in site and callee.
struct entry {
	struct site_id site;
	struct site_id callee;
	uint64_t calls;
	uint64_t values[MAX_METRICS];
};

static void put_entry(struct writer *writer, struct entry *entry)
{
	const struct profile *profile = writer->profile;
	const struct code_site *site = &profile->sites.items[entry->site.index];
	move_to(writer, &profile->frames.items[site->frame.index]);
	if (entry->callee.index != NO_INDEX) {
		struct function_id callee = site_function(profile, entry->callee);
		// Readers add up the calls to a function, and this one lies within another.
		if (callee.index == writer->function)
			memset(entry->values, 0, sizeof(entry->values));
		put_callee(writer, callee);
		// callgrind_annotate takes the cost after "calls=0" for the caller's own.
		writer->counts.unseen_calls += entry->calls == 0;
		fprintf(writer->out, "calls=%" PRIu64 " ", entry->calls ? entry->calls : 1);
		put_position(writer, &profile->sites.items[entry->callee.index]);
		fputc('\n', writer->out);
	}
	put_position(writer, site);
	put_values(writer, entry->values);
}

struct ordered_cost {
	const struct cost *cost;
	uint64_t address;
	uint32_t function;
	/// The site, and then 0 for its own cost or one more than the callee.
	uint64_t ends;
};

typedef VEC(struct ordered_cost) cost_order;

static cost_order order_costs(const struct profile *profile, const cost_list *costs)
{
	cost_order order = {0};
	VEC_RESERVE(&order, costs->count);
	VEC_FOREACH(cost, costs)
		VEC_PUSH(&order,
			 (struct ordered_cost){
				 .cost = cost,
				 .address = profile->sites.items[cost->site.index].address,
				 .function = site_function(profile, cost->site).index,
				 .ends = index_pair(cost->site.index, cost->callee.index + 1),
			 });
	VEC_SORT_BY(&order, ends);
	VEC_SORT_BY(&order, address);
	VEC_SORT_BY(&order, function);
	return order;
}

static bool has_addresses(const struct profile *profile)
{
	VEC_FOREACH(site, &profile->sites)
		if (site->address != 0)
			return true;
	return profile_is_count(profile) && !profile_is_imported(profile);
}

struct callgrind_counts callgrind_write(const struct profile *profile, const cost_list *costs,
					FILE *out)
{
	AUTO(writer_release)
	struct writer writer = {
		.profile = profile,
		.out = out,
		.is_count = profile_is_count(profile),
		.has_addresses = has_addresses(profile),
		.is_named = memory_new(profile->functions.count, sizeof(bool)),
		.function = NO_INDEX,
		.file = "",
	};
	uint64_t totals[MAX_METRICS] = {0};
	VEC_FOREACH(cost, costs)
		if (!cost_is_of_call(cost))
			totals[cost->metric.index] += cost->value;
	for (uint32_t i = 0; i < profile->metrics.count; i++)
		if (totals[i] > 0 || writer.is_count || (i == 0 && costs->count == 0))
			VEC_PUSH(&writer.events, i);
	put_header(&writer, totals);

	AUTO(vec_release) cost_order order = order_costs(profile, costs);
	for (size_t i = 0; i < order.count && !ferror(out);) {
		struct entry entry = {.site = order.items[i].cost->site,
				      .callee = order.items[i].cost->callee};
		for (uint64_t ends = order.items[i].ends;
		     i < order.count && order.items[i].ends == ends; i++) {
			const struct cost *cost = order.items[i].cost;
			if (cost->metric.index == COST_CALLS.index)
				entry.calls += cost->value;
			else
				entry.values[cost->metric.index] += cost->value;
		}
		put_entry(&writer, &entry);
	}
	fputs("\ntotals:", out);
	put_values(&writer, totals);
	return writer.counts;
}
