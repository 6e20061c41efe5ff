#include "report/mpi/job_json.h"

#include <math.h>

#include "report/mpi/job_caveats.h"
#include "report/mpi/job_names.h"

static void put_time(struct document *doc, const char *key, bool is_known, double time_ns)
{
	if (is_known)
		document_count(doc, key,
			       time_ns < (double)INT64_MAX ? (uint64_t)round(time_ns) : INT64_MAX);
	else
		json_put_null(&doc->json, key);
}

static void put_rank_number(struct document *doc, const char *key, uint32_t place)
{
	document_count(doc, key, doc->parallel->job->ranks.items[place].rank);
}

static void put_waiting(struct document *doc, const uint64_t *waiting_ns)
{
	if (!doc->parallel->has_calls) {
		json_put_null(&doc->json, "waiting_ns");
		return;
	}
	uint64_t total_ns = 0;
	json_begin_object(&doc->json, "waiting_ns");
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++) {
		document_count(doc, wait_kind_key(kind), waiting_ns[kind]);
		total_ns += waiting_ns[kind];
	}
	document_count(doc, "total", total_ns);
	json_end_object(&doc->json);
}

static void put_measured_rank(struct document *doc, const struct job_rank *rank,
			      const struct rank_times *times)
{
	bool has_calls = doc->parallel->has_calls;
	json_put_string(&doc->json, "file", rank->path);
	json_put_string(&doc->json, "host", rank->host);
	json_put_number(&doc->json, "exit_status",
			rank->exit_status < 0 ? NAN : (double)rank->exit_status);
	json_put_number(&doc->json, "signal", rank->signal ? (double)rank->signal : NAN);
	put_time(doc, "elapsed_ns", rank->elapsed_ns > 0, (double)rank->elapsed_ns);
	document_count(doc, "lost", rank->lost_events);
	put_time(doc, "useful_ns", times->is_timed, (double)times->useful_ns);
	put_time(doc, "mpi_ns", times->is_timed, (double)times->mpi_ns);
	put_waiting(doc, times->waiting_ns);
	put_time(doc, "caused_ns", has_calls, times->caused_ns);
	if (!has_calls)
		return;
	document_count(doc, "sent_messages", times->sent_messages);
	document_count(doc, "sent_bytes", times->sent_bytes);
}

static void put_rank(struct document *doc, uint32_t rank)
{
	static const char *const states[] = {
		[RANK_COMPLETE] = "complete",	[RANK_MISSING] = "missing",
		[RANK_CUT_SHORT] = "cut-short", [RANK_CRASHED] = "crashed",
		[RANK_KILLED] = "killed",	[RANK_ABORTED] = "aborted",
		[RANK_FAILED] = "failed",
	};
	const struct job *job = doc->parallel->job;
	uint32_t place = job_place(job, rank);
	const struct rank_times *times = place == NO_INDEX ? NULL : &doc->parallel->ranks[place];
	struct rank_fate fate = rank_fate(job, rank, doc->profile, times);
	json_begin_object(&doc->json, NULL);
	document_count(doc, "rank", rank);
	json_put_string(&doc->json, "state", states[fate.state]);
	json_put_string(&doc->json, "cause", fate.cause);
	if (times)
		put_measured_rank(doc, &job->ranks.items[place], times);
	json_end_object(&doc->json);
	free(fate.cause);
}

static void put_efficiency(struct document *doc)
{
	struct efficiency efficiency = doc->parallel->efficiency;
	json_begin_object(&doc->json, "efficiency");
	json_put_string(&doc->json, "basis", efficiency.is_sampled ? "sampled" : "exact");
	json_put_number(&doc->json, "parallel", efficiency.parallel);
	json_put_number(&doc->json, "load_balance", efficiency.load_balance);
	json_put_number(&doc->json, "communication", efficiency.communication);
	document_count(doc, "runtime_ns", efficiency.runtime_ns);
	json_end_object(&doc->json);
}

static void put_spread(struct document *doc, const char *metric, const struct spread *spread)
{
	json_begin_object(&doc->json, metric);
	document_count(doc, "least", spread->least);
	put_time(doc, "mean", true, spread->mean);
	document_count(doc, "greatest", spread->greatest);
	put_rank_number(doc, "least_rank", spread->least_place);
	put_rank_number(doc, "greatest_rank", spread->greatest_place);
	json_end_object(&doc->json);
}

static void put_function(struct document *doc, const struct function_spread *entry)
{
	json_begin_object(&doc->json, NULL);
	document_reference(doc, entry->function);
	json_put_bool(&doc->json, "partly_traced", entry->is_partial);
	json_begin_object(&doc->json, "self");
	if (entry->is_traced)
		put_spread(doc, METRIC_WALL_TIME, &entry->self);
	if (entry->is_sampled)
		put_spread(doc, METRIC_CPU_TIME, &entry->cpu);
	json_end_object(&doc->json);
	json_begin_object(&doc->json, "total");
	if (entry->is_traced)
		put_spread(doc, METRIC_WALL_TIME, &entry->total);
	json_end_object(&doc->json);
	json_end_object(&doc->json);
}

static void put_function_name(struct document *doc, const char *key, struct function_id function)
{
	json_put_string(&doc->json, key,
			function.index == NO_INDEX
				? NULL
				: doc->profile->functions.items[function.index].name);
}

static void put_site(struct document *doc, const struct wait_site *site)
{
	json_begin_object(&doc->json, NULL);
	json_put_string(&doc->json, "kind", wait_kind_key(site->kind));
	put_function_name(doc, "call", site->call);
	put_function_name(doc, "caller", site->caller);
	document_count(doc, "count", site->count);
	document_count(doc, "waiting_ns", site->waiting_ns);
	json_end_object(&doc->json);
}

static void put_cause(struct document *doc, const struct cause *cause)
{
	bool has_calls = doc->parallel->has_calls;
	json_begin_object(&doc->json, NULL);
	json_put_number(&doc->json, "id",
			cause->kind == CAUSE_FUNCTION ? (double)cause->function.index : NAN);
	json_put_string(&doc->json, "name", cause_name(doc->profile, cause));
	put_rank_number(doc, "rank", cause->place);
	json_put_string(&doc->json, "basis",
			has_calls && cause->sampled_ns == 0 ? "exact" : "sampled");
	put_time(doc, "waiting_ns", has_calls, cause_waiting_ns(cause));
	put_time(doc, "indirect_ns", has_calls, cause->indirect_ns);
	put_time(doc, "sampled_ns", has_calls, cause->sampled_ns);
	put_time(doc, "excess_ns", true, cause->excess_ns);
	json_end_object(&doc->json);
}

static void put_traffic(struct document *doc, const struct traffic *cell)
{
	json_begin_object(&doc->json, NULL);
	document_count(doc, "from", cell->sender);
	document_count(doc, "to", cell->receiver);
	document_count(doc, "messages", cell->messages);
	document_count(doc, "bytes", cell->bytes);
	document_count(doc, "late_sender_ns", cell->late_sender_ns);
	json_end_object(&doc->json);
}

static void put_communication(struct document *doc)
{
	if (!doc->parallel->has_calls) {
		json_put_null(&doc->json, "communication");
		return;
	}
	struct replay_counts counts = doc->parallel->replay.counts;
	json_begin_object(&doc->json, "communication");
	document_count(doc, "messages", counts.messages);
	document_count(doc, "bytes", counts.bytes);
	document_count(doc, "unmatched_sends", counts.unmatched_sends);
	document_count(doc, "unmatched_receives", counts.unmatched_receives);
	document_count(doc, "backward_messages", counts.backward_messages);
	document_count(doc, "resized_messages", counts.resized_messages);
	document_count(doc, "collectives", counts.collectives);
	document_count(doc, "incomplete_collectives", counts.incomplete_collectives);
	json_begin_array(&doc->json, "matrix");
	VEC_FOREACH(cell, &doc->parallel->replay.matrix)
		put_traffic(doc, cell);
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_clocks(struct document *doc)
{
	if (!doc->parallel->has_calls) {
		json_put_null(&doc->json, "clocks");
		return;
	}
	struct alignment_summary alignment = doc->parallel->alignment;
	json_begin_object(&doc->json, "clocks");
	document_count(doc, "count", alignment.clock_count);
	json_put_number(&doc->json, "offset_ns", alignment.offset_ns);
	json_put_number(&doc->json, "drift", alignment.drift);
	json_put_number(&doc->json, "uncertainty_ns", alignment.uncertainty_ns);
	document_count(doc, "steps", alignment.step_count);
	json_put_number(&doc->json, "stepped_ns", alignment.stepped_ns);
	document_count(doc, "unordered", alignment.unordered_count);
	json_end_object(&doc->json);
}

static void put_waits(struct document *doc)
{
	const struct parallel_summary *parallel = doc->parallel;
	uint64_t waiting_ns[WAIT_KIND_COUNT] = {0};
	json_begin_array(&doc->json, "waits");
	VEC_FOREACH(site, &parallel->sites) {
		waiting_ns[site->kind] += site->waiting_ns;
		put_site(doc, site);
	}
	json_end_array(&doc->json);
	put_waiting(doc, waiting_ns);
	put_time(doc, "time_ns", parallel->has_calls, (double)parallel->time_ns);
}

static void put_parallel(struct document *doc)
{
	const struct parallel_summary *parallel = doc->parallel;
	json_begin_object(&doc->json, "parallel");
	json_put_string(&doc->json, "job", parallel->job->id);
	document_count(doc, "size", parallel->job->size);
	document_strings(doc, "unreadable", &parallel->job->unreadable);
	put_efficiency(doc);
	put_waits(doc);
	json_begin_array(&doc->json, "causes");
	VEC_FOREACH(cause, &parallel->causes)
		put_cause(doc, cause);
	json_end_array(&doc->json);
	json_begin_array(&doc->json, "functions");
	VEC_FOREACH(entry, &parallel->functions)
		put_function(doc, entry);
	json_end_array(&doc->json);
	put_communication(doc);
	put_clocks(doc);
	json_end_object(&doc->json);
}

void document_job(struct document *doc)
{
	json_begin_array(&doc->json, "ranks");
	for (uint32_t rank = 0; doc->parallel && rank < doc->parallel->job->size; rank++)
		put_rank(doc, rank);
	json_end_array(&doc->json);
	if (doc->parallel)
		put_parallel(doc);
}
