#include <sys/param.h>

#include "analysis/sched/demand.h"
#include "base/clock.h"
#include "base/sorted.h"
#include "report/html/sheet_writer.h"
#include "report/sched/sched_costs.h"

enum {
	MAX_THREADS_SHOWN = 2000,
	MAX_COLD_FUNCTIONS = 20,
};

static void put_cost(struct json_writer *json, const struct sched_findings *findings)
{
	const struct sched_costs *costs = &findings->costs;
	if (!findings->has_costs) {
		json_put_null(json, "cost");
		return;
	}
	json_begin_object(json, "cost");
	json_put_estimate(json, "direct_ns", estimate_times(costs->direct_s, NS_PER_S));
	json_put_estimate(json, "indirect_ns",
			  costs->method == INDIRECT_UNKNOWN
				  ? NO_ESTIMATE
				  : estimate_times(costs->indirect_s, NS_PER_S));
	json_put_estimate(json, "total_ns", estimate_times(costs->total_s, NS_PER_S));
	json_put_bool(json, "lower_bound", costs->is_lower_bound);
	json_end_object(json);
}

static void put_periods(struct json_writer *json, const struct sched_run *run)
{
	json_begin_array(json, "periods");
	for (size_t i = 0; i < MIN(run->periods.count, MOST_SCHED_PERIODS); i++) {
		struct demand demand = demand_of_periods(run, i, 1);
		if (demand.length_ns == 0)
			continue;
		json_begin_object(json, NULL);
		json_put_number(json, "length_ns", (double)demand.length_ns);
		json_put_number(json, "running", demand.running_threads);
		json_put_number(json, "runnable", demand_runnable_threads(&demand));
		json_put_number(json, "cores", demand.usable_cores);
		json_put_number(json, "switches", (double)run->periods.items[i].switches);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_row(struct json_writer *json, const char *name, size_t threads,
		    const struct sched_counts *counts)
{
	json_begin_object(json, NULL);
	html_put_text(json, "name", name, HTML_MAX_NAME_BYTES);
	json_put_number(json, "threads", (double)threads);
	json_put_number(json, "running_ns", (double)counts->running_ns);
	json_put_number(json, "waiting_ns", (double)counts->waiting_ns);
	json_put_number(json, "blocked_ns", (double)counts->blocked_ns);
	json_put_number(json, "unknown_ns", (double)counts->unknown_ns);
	json_put_number(json, "voluntary", (double)counts->voluntary);
	json_put_number(json, "involuntary", (double)counts->involuntary);
	json_end_object(json);
}

static void put_threads(const struct sheet_writer *writer, const struct sched_findings *findings)
{
	struct json_writer *json = writer->json;
	const struct sched_run *run = &findings->run;
	size_t limit = html_room_for(writer->room, MAX_THREADS_SHOWN);
	json_begin_array(json, "pools");
	for (size_t i = 0; i < MIN(findings->pools.count, limit); i++) {
		const struct thread_pool *pool = &findings->pools.items[i];
		put_row(json, pool->name, pool->members.count, &pool->counts);
	}
	json_end_array(json);

	AUTO(vec_release) ranking rows = {0};
	for (uint32_t i = 0; i < run->threads.count; i++) {
		const struct sched_counts *counts = &run->threads.items[i].counts;
		VEC_PUSH(&rows, (struct ranked_row){~(counts->running_ns + counts->waiting_ns), i});
	}
	VEC_SORT_BY(&rows, rank);
	rows.count = MIN(rows.count, limit);
	json_begin_array(json, "threads");
	VEC_FOREACH(row, &rows) {
		const struct sched_thread *thread = &run->threads.items[row->row];
		AUTO(memory_release)
		char *name =
			string_format("%s %u", profile_thread_name(findings->profile, thread->id),
				      findings->profile->threads.items[thread->id.index].tid);
		put_row(json, name, 1, &thread->counts);
	}
	json_end_array(json);
	json_put_number(json, "threads_left_out", (double)(run->threads.count - rows.count));
	sheet_note_left_out(writer, run->threads.count - rows.count, "thread",
			    "those that were runnable longest are shown");
}

static void put_slices(struct json_writer *json, const struct sched_run *run)
{
	json_begin_array(json, "slices");
	for (size_t i = 0; run->has_records && i < SLICE_BUCKETS; i++) {
		json_begin_object(json, NULL);
		json_put_number(json, "from_ns", (double)slice_bucket_start_ns(i));
		json_put_number(json, "count", (double)run->all.slices[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_cold(const struct sheet_writer *writer, const struct sched_findings *findings)
{
	AUTO(vec_release) cold_function_list functions = cold_functions(findings);
	json_begin_array(writer->json, "cold");
	for (size_t i = 0; i < MIN(functions.count, MAX_COLD_FUNCTIONS); i++) {
		json_begin_object(writer->json, NULL);
		sheet_put_function(writer, functions.items[i].id);
		json_put_number(writer->json, "lost_ns", (double)functions.items[i].lost_ns);
		json_end_object(writer->json);
	}
	json_end_array(writer->json);
}

void sheet_write_sched(struct sheet_writer *writer)
{
	struct json_writer *json = writer->json;
	AUTO(sched_findings_release) struct sched_findings findings = {0};
	if (profile_is_sched(writer->sheet->profile))
		findings = sched_findings_of(writer->sheet->exhibit->stacks);
	if (!findings.has_run) {
		json_put_null(json, "sched");
		return;
	}
	const struct sched_run *run = &findings.run;
	json_begin_object(json, "sched");
	json_put_number(json, "voluntary", (double)run->voluntary);
	json_put_number(json, "involuntary", (double)run->involuntary);
	json_put_number(json, "migrations", (double)run->all.migrations);
	// Shares of it are then those of the text report.
	json_put_number(json, "cpu_ns",
			findings.has_costs ? findings.costs.cpu_s * NS_PER_S : (double)run->cpu_ns);
	put_cost(json, &findings);
	put_periods(json, run);
	put_threads(writer, &findings);
	put_slices(json, run);
	put_cold(writer, &findings);
	json_end_object(json);
}
