#include <math.h>
#include <sys/param.h>

#include "base/sorted.h"
#include "report/html/sheet_writer.h"
#include "report/mpi/job_caveats.h"
#include "report/mpi/job_names.h"

enum {
	MAX_RANKS_SHOWN = 16384,
	MAX_CELLS = 65536,
	/// Of the causes, the waits and the spreads.
	MAX_TABLE_ROWS = 200,
};

static uint32_t rank_at(const struct parallel_summary *parallel, uint32_t place)
{
	return parallel->job->ranks.items[place].rank;
}

static void put_rank(const struct sheet_writer *writer, uint32_t place)
{
	struct json_writer *json = writer->json;
	const struct parallel_summary *parallel = writer->sheet->exhibit->parallel;
	const struct rank_times *times = &parallel->ranks[place];
	uint32_t rank = rank_at(parallel, place);
	AUTO(memory_release)
	char *problem = rank_fate(parallel->job, rank, writer->sheet->profile, times).cause;
	double waiting_ns = 0;
	for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++)
		waiting_ns += (double)times->waiting_ns[kind];
	json_begin_object(json, NULL);
	json_put_integer(json, "rank", rank);
	html_put_text(json, "host", parallel->job->ranks.items[place].host, HTML_MAX_NAME_BYTES);
	html_put_text(json, "problem", problem, HTML_MAX_NAME_BYTES);
	json_put_number(json, "useful_ns", (double)times->useful_ns);
	json_put_number(json, "mpi_ns", (double)times->mpi_ns);
	json_put_number(json, "waiting_ns", waiting_ns);
	json_put_number(json, "caused_ns", round(times->caused_ns));
	json_end_object(json);
}

/// Of too many, keeps those that work longest, as they hold up the others.
static void put_ranks(const struct sheet_writer *writer)
{
	const struct parallel_summary *parallel = writer->sheet->exhibit->parallel;
	AUTO(vec_release) ranking places = {0};
	for (uint32_t i = 0; i < parallel->job->ranks.count; i++)
		VEC_PUSH(&places, (struct ranked_row){~parallel->ranks[i].useful_ns, i});
	VEC_SORT_BY(&places, rank);
	places.count = MIN(places.count, html_room_for(writer->room, MAX_RANKS_SHOWN));
	VEC_SORT_BY(&places, row);
	json_begin_array(writer->json, "ranks");
	VEC_FOREACH(place, &places)
		put_rank(writer, place->row);
	json_end_array(writer->json);
	sheet_note_left_out(writer, parallel->job->ranks.count - places.count, "rank",
			    "those that work longest are shown");
}

/// Guard the result with vec_release().
static traffic_list sum_blocks(const traffic_list *matrix, uint32_t step)
{
	traffic_list blocks = {0};
	AUTO(index_map_release) struct index_map by_ends = {0};
	VEC_FOREACH(cell, matrix) {
		struct traffic corner = {.sender = cell->sender / step * step,
					 .receiver = cell->receiver / step * step};
		uint64_t key = index_pair(corner.sender, corner.receiver);
		uint32_t index = index_map_get(&by_ends, key);
		if (index >= blocks.count) {
			index = blocks.count;
			index_map_put(&by_ends, key, index);
			VEC_PUSH(&blocks, corner);
		}
		blocks.items[index].messages += cell->messages;
		blocks.items[index].bytes += cell->bytes;
		blocks.items[index].late_sender_ns += cell->late_sender_ns;
	}
	return blocks;
}

static void put_matrix(const struct sheet_writer *writer)
{
	static const char *const keys[] = {"from", "to", "messages", "bytes", "late_sender_ns"};
	const traffic_list *matrix = &writer->sheet->exhibit->parallel->replay.matrix;
	if (matrix->count == 0) {
		json_put_null(writer->json, "matrix");
		return;
	}
	uint32_t step = 1;
	AUTO(vec_release) traffic_list cells = sum_blocks(matrix, step);
	while (cells.count > html_room_for(writer->room, MAX_CELLS)) {
		AUTO(vec_release) traffic_list finer = cells;
		step *= 2;
		cells = sum_blocks(&finer, step);
	}
	json_begin_object(writer->json, "matrix");
	json_put_integer(writer->json, "step", step);
	for (size_t column = 0; column < ARRAY_LENGTH(keys); column++) {
		json_begin_array(writer->json, keys[column]);
		VEC_FOREACH(cell, &cells) {
			const uint64_t values[] = {cell->sender, cell->receiver, cell->messages,
						   cell->bytes, cell->late_sender_ns};
			json_put_number(writer->json, NULL, (double)values[column]);
		}
		json_end_array(writer->json);
	}
	json_end_object(writer->json);
	if (step > 1)
		findings_add(writer->findings,
			     (struct finding_topic){SECTION_TRUST, TONE_NOTE, .view = "ranks"},
			     "Each cell of the matrix is the sum over %u senders and %u receivers",
			     step, step);
}

static size_t shown_rows(const struct sheet_writer *writer, size_t count)
{
	return MIN(count, html_room_for(writer->room, MAX_TABLE_ROWS));
}

static void put_causes(const struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct parallel_summary *parallel = writer->sheet->exhibit->parallel;
	size_t count = shown_rows(writer, parallel->causes.count);
	json_begin_array(json, "causes");
	for (size_t i = 0; i < count; i++) {
		const struct cause *cause = &parallel->causes.items[i];
		AUTO(memory_release)
		char *name = sheet_label(cause_name(writer->sheet->profile, cause));
		json_begin_object(json, NULL);
		json_put_string(json, "name", name);
		json_put_integer(json, "function", sheet_place(writer, cause->function));
		json_put_integer(json, "rank", rank_at(parallel, cause->place));
		json_put_number(json, "waiting_ns", round(cause_waiting_ns(cause)));
		json_put_number(json, "excess_ns", round(cause->excess_ns));
		json_end_object(json);
	}
	json_end_array(json);
	sheet_note_left_out(writer, parallel->causes.count - count, "cause",
			    "they made other ranks wait least");
}

static void put_label(const struct sheet_writer *writer, const char *key, struct function_id id)
{
	AUTO(memory_release)
	char *label = id.index == NO_INDEX
			      ? NULL
			      : sheet_label(writer->sheet->profile->functions.items[id.index].name);
	json_put_string(writer->json, key, label);
}

static void put_waits(const struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct parallel_summary *parallel = writer->sheet->exhibit->parallel;
	size_t count = shown_rows(writer, parallel->sites.count);
	json_begin_array(json, "waits");
	for (size_t i = 0; i < count; i++) {
		const struct wait_site *site = &parallel->sites.items[i];
		json_begin_object(json, NULL);
		json_put_string(json, "kind", wait_kind_words(site->kind));
		put_label(writer, "call", site->call);
		put_label(writer, "caller", site->caller);
		json_put_number(json, "count", (double)site->count);
		json_put_number(json, "waiting_ns", (double)site->waiting_ns);
		json_end_object(json);
	}
	json_end_array(json);
	sheet_note_left_out(writer, parallel->sites.count - count, "place",
			    "ranks waited least there");
}

/// A function that some rank traced only in part would seem uneven, so its samples stand for it.
static const struct spread *usable_spread(const struct function_spread *entry)
{
	if (entry->is_traced && !entry->is_partial)
		return &entry->self;
	return entry->is_sampled ? &entry->cpu : NULL;
}

static void put_spreads(const struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct parallel_summary *parallel = writer->sheet->exhibit->parallel;
	AUTO(vec_release) ranking rows = {0};
	for (uint32_t i = 0; i < parallel->functions.count; i++) {
		const struct spread *spread = usable_spread(&parallel->functions.items[i]);
		if (spread && spread->greatest > 0)
			VEC_PUSH(&rows,
				 (struct ranked_row){~(spread->greatest - spread->least), i});
	}
	VEC_SORT_BY(&rows, rank);
	rows.count = shown_rows(writer, rows.count);
	json_begin_array(json, "spreads");
	VEC_FOREACH(row, &rows) {
		const struct function_spread *entry = &parallel->functions.items[row->row];
		const struct spread *spread = usable_spread(entry);
		json_begin_object(json, NULL);
		sheet_put_function(writer, entry->function);
		json_put_bool(json, "sampled", spread == &entry->cpu);
		json_put_number(json, "least_ns", (double)spread->least);
		json_put_number(json, "mean_ns", round(spread->mean));
		json_put_number(json, "greatest_ns", (double)spread->greatest);
		json_put_integer(json, "least_rank", rank_at(parallel, spread->least_place));
		json_put_integer(json, "greatest_rank", rank_at(parallel, spread->greatest_place));
		json_end_object(json);
	}
	json_end_array(json);
}

void sheet_write_job(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	const struct parallel_summary *parallel = writer->sheet->exhibit->parallel;
	if (!parallel) {
		json_put_null(json, "job");
		return;
	}
	json_begin_object(json, "job");
	json_put_integer(json, "size", parallel->job->size);
	json_begin_object(json, "efficiency");
	json_put_number(json, "parallel", parallel->efficiency.parallel);
	json_put_number(json, "load_balance", parallel->efficiency.load_balance);
	json_put_number(json, "communication", parallel->efficiency.communication);
	json_put_bool(json, "sampled", parallel->efficiency.is_sampled);
	json_end_object(json);
	put_ranks(writer);
	put_matrix(writer);
	put_causes(writer);
	put_waits(writer);
	put_spreads(writer);
	json_end_object(json);
}
