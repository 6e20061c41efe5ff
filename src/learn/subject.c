#include "learn/subject.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "learn/recording.h"
#include "symbols/function_table.h"

/// With more of the time than this under unknown names, the recording is of something else.
static const double MAX_UNMATCHED_SHARE = 0.5;

/// Finds the rows that have a symbol.
struct row_index {
	const struct predicted_function *rows;
	struct string_table symbols;
	/// From an index in `symbols` to a row; the others of that symbol follow through `next`.
	struct index_map first;
	uint32_t *next;
};

static struct row_index row_index_of(const struct prediction *rows)
{
	struct row_index index = {.rows = rows->functions.items};
	index.next = memory_new(rows->functions.count, sizeof(uint32_t));
	for (uint32_t row = 0; row < rows->functions.count; row++) {
		uint32_t symbol = string_table_intern(&index.symbols, index.rows[row].symbol);
		index.next[row] = index_map_get(&index.first, symbol);
		index_map_put(&index.first, symbol, row);
	}
	return index;
}

static void row_index_release(struct row_index *index)
{
	string_table_release(&index->symbols);
	index_map_release(&index->first);
	free(index->next);
}

typedef VEC(uint32_t) row_list;

/// The rows with the label's symbol and file, or failing that all those with its symbol.
static row_list find_rows(const struct row_index *index, const struct label *label)
{
	row_list found = {0};
	uint32_t symbol = string_table_find(&index->symbols, label->symbol);
	uint32_t first = symbol == NO_INDEX ? NO_INDEX : index_map_get(&index->first, symbol);
	for (uint32_t row = first; row != NO_INDEX; row = index->next[row]) {
		assert(index->rows);
		const struct predicted_function *function = &index->rows[row];
		if (strcmp(function->unit, label->file) == 0 ||
		    (function->file && strcmp(path_base_name(function->file), label->file) == 0))
			VEC_PUSH(&found, row);
	}
	if (found.count == 0)
		for (uint32_t row = first; row != NO_INDEX; row = index->next[row])
			VEC_PUSH(&found, row);
	return found;
}

/// Rows that a label cannot tell apart share its time evenly, and their calls stay unknown.
static void attach_labels(struct subject *subject, const struct labels *labels)
{
	subject->measured = memory_new(subject_row_count(subject), sizeof(struct measurement));
	subject->caveats = labels->caveats;
	AUTO(row_index_release) struct row_index index = row_index_of(subject->program->rows);
	VEC_FOREACH(label, &labels->rows) {
		AUTO(vec_release) row_list rows = find_rows(&index, label);
		subject->total_time += label->time;
		if (rows.count == 0)
			subject->unmatched_time += label->time;
		if (rows.count == 1)
			subject->measured[rows.items[0]].calls += label->calls;
		VEC_FOREACH(row, &rows)
			subject->measured[*row].time += label->time / (double)rows.count;
	}
	for (size_t row = 0; row < subject_row_count(subject); row++)
		if (isnan(subject->measured[row].calls))
			subject->measured[row].calls = 0;
}

/// Another tool may know a function by one of its aliases, such as a constructor's other variant.
static void resolve_aliases(const char *program, struct labels *labels)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	// IR and sources have no symbol table, and need none.
	error_free(elf_file_open(program, &file));
	if (!file)
		return;
	AUTO(function_table_release) struct function_table *table = function_table_new(file);
	VEC_FOREACH(label, &labels->rows) {
		uint32_t function = function_table_find(table, label->symbol);
		if (function != NO_INDEX)
			label->symbol = string_table_keep(&labels->strings,
							  table->functions.items[function].symbol);
	}
}

struct error *subject_load(const char *program, const char *recording, struct subject **out)
{
	AUTO(subject_release) struct subject *subject = memory_new(1, sizeof(*subject));
	char *const paths[] = {(char *)program, NULL};
	struct error *err =
		program_graph_load(&(struct predict_inputs){.paths = paths}, &subject->program);
	if (err)
		return err;

	AUTO(own_modules_release) own_modules modules = own_modules_of(subject->program->rows);
	AUTO(labels_release) struct labels labels = {0};
	err = recording_read(recording, &modules, &labels);
	if (err)
		return err;

	resolve_aliases(program, &labels);
	attach_labels(subject, &labels);
	if (subject->total_time == 0)
		return error_hint(error_new("%s measures no time in %s", recording, program),
				  "measure a longer run of that program");
	double unmatched_share = subject->unmatched_time / subject->total_time;
	if (unmatched_share > MAX_UNMATCHED_SHARE)
		return error_hint(error_new("%.0f%% of the time in %s is in functions that %s "
					    "does not have",
					    100 * unmatched_share, recording, program),
				  "measure this build of this program, and name its functions "
				  "by their linker symbols");
	*out = TAKE(subject);
	return NULL;
}

void subject_free(struct subject *subject)
{
	program_graph_release(&subject->program);
	free(subject->measured);
	block_counts_release(&subject->counts);
	free(subject);
}

static void add_region_counts(const struct subject *subject, struct gnn_example *example)
{
	const struct program_graph *program = subject->program;
	const uint32_t *blocks = program->region_blocks.items;
	for (uint32_t i = 0; subject->counts.blocks && i < program->graph.regions.count; i++) {
		struct gnn_region region = program->graph.regions.items[i];
		if (region.parent == NO_INDEX || !subject->counts.is_known[region.function])
			continue;
		double parent_runs = subject->counts.blocks[blocks[region.parent]];
		if (parent_runs > 0)
			VEC_PUSH(&example->region_counts,
				 (struct gnn_region_count){i, subject->counts.blocks[blocks[i]],
							   parent_runs});
	}
}

struct gnn_example subject_example(const struct subject *subject)
{
	const struct program_graph *program = subject->program;
	struct gnn_example example = {.graph = &program->graph};
	for (size_t row = 0; row < subject_row_count(subject); row++) {
		struct measurement measured = subject->measured[row];
		VEC_PUSH(&example.targets, (struct gnn_target){measured.time, measured.calls,
							       program->row_nodes[row]});
	}
	VEC_FOREACH(part, &program->parts)
		VEC_PUSH(&example.credits,
			 (struct gnn_credit){part->node, part->row, part->fraction});
	add_region_counts(subject, &example);
	return example;
}
