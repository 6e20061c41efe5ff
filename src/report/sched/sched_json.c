#include <math.h>

#include "analysis/sched/demand.h"
#include "analysis/sched/switch_sites.h"
#include "base/clock.h"
#include "report/sched/advice.h"
#include "report/sched/contrast.h"
#include "report/sched/sched_costs.h"
#include "report/sched/sched_simulation.h"

static void put_seconds(struct document *doc, const char *key, uint64_t time_ns)
{
	json_put_number(&doc->json, key, (double)time_ns / NS_PER_S);
}

static void put_slices(struct document *doc, const struct sched_counts *counts)
{
	const double median = 0.5;
	json_begin_object(&doc->json, "slices");
	document_count(doc, "count", sched_counts_slices(counts));
	document_count(doc, "median_ns", (uint64_t)sched_counts_slice_quantile_ns(counts, median));
	document_count(doc, "longest_ns", counts->longest_slice_ns);
	json_begin_array(&doc->json, "histogram");
	for (size_t i = 0; i < SLICE_BUCKETS; i++) {
		if (counts->slices[i] == 0)
			continue;
		json_begin_object(&doc->json, NULL);
		document_count(doc, "from_ns", slice_bucket_start_ns(i));
		document_count(doc, "count", counts->slices[i]);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_switches(struct document *doc, uint64_t voluntary, uint64_t involuntary)
{
	document_count(doc, "switches", voluntary + involuntary);
	document_count(doc, "voluntary", voluntary);
	document_count(doc, "involuntary", involuntary);
}

/// All but the switches.
static void put_counts(struct document *doc, const struct sched_run *run,
		       const struct sched_counts *counts)
{
	document_count(doc, "early_preemptions", counts->early_preemptions);
	document_count(doc, "migrations", counts->migrations);
	document_count(doc, "whole_ns", sched_counts_whole_ns(counts));
	document_count(doc, "running_ns", counts->running_ns);
	document_count(doc, "waiting_ns", counts->waiting_ns);
	document_count(doc, "blocked_ns", counts->blocked_ns);
	document_count(doc, "unknown_ns", counts->unknown_ns);
	document_count(doc, "estimated_waiting_ns", counts->estimated_waiting_ns);
	document_count(doc, "unread_wakeups", counts->unread_wakeups);
	if (run->has_records)
		put_slices(doc, counts);
	else
		json_put_null(&doc->json, "slices");
}

static void put_sources(struct document *doc, const struct sched_run *run)
{
	json_put_string(&doc->json, "source", run->has_records ? "records" : "proc");
	document_count(doc, "lost_records", run->lost_records);
	json_begin_object(&doc->json, "in_threads");
	put_switches(doc, run->all.voluntary, run->all.involuntary);
	json_end_object(&doc->json);
	if (!run->has_kernel_counts) {
		json_put_null(&doc->json, "getrusage");
		return;
	}
	json_begin_object(&doc->json, "getrusage");
	put_switches(doc, run->kernel_voluntary, run->kernel_involuntary);
	json_end_object(&doc->json);
}

static void put_cores(struct document *doc, const struct sched_run *run)
{
	static const char *const contentions[] = {
		[CONTENTION_NONE] = "none", [CONTENTION_OWN] = "own", [CONTENTION_OTHER] = "other"};
	struct demand demand = demand_of_run(run);
	json_put_number(&doc->json, "usable_cores", run->usable_cores);
	json_put_number(&doc->json, "allowed_cpus", run->allowed_cpus);
	json_put_number(&doc->json, "quota_cores", run->quota_cores > 0 ? run->quota_cores : NAN);
	json_put_number(&doc->json, "runnable", demand_runnable_threads(&demand));
	json_put_string(&doc->json, "contention", contentions[contention_of_run(run)]);
	document_count(doc, "peak_threads", run->peak_threads);
}

static void put_pools(struct document *doc, const struct sched_findings *findings)
{
	json_begin_array(&doc->json, "pools");
	VEC_FOREACH(pool, &findings->pools) {
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", pool->name);
		json_put_string(&doc->json, "program", pool->program);
		document_count(doc, "threads", pool->members.count);
		document_count(doc, "peak_threads", pool->peak_threads);
		put_switches(doc, pool->counts.voluntary, pool->counts.involuntary);
		put_counts(doc, &findings->run, &pool->counts);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_threads(struct document *doc, const struct sched_findings *findings)
{
	json_begin_array(&doc->json, "threads");
	VEC_FOREACH(pool, &findings->pools) {
		VEC_FOREACH(member, &pool->members) {
			const struct sched_thread *thread = &findings->run.threads.items[*member];
			json_begin_object(&doc->json, NULL);
			document_thread(doc, thread->id);
			document_count(doc, "pool", (uint64_t)(pool - findings->pools.items));
			document_count(doc, "start_ns", thread->start_ns);
			put_switches(doc, thread->counts.voluntary, thread->counts.involuntary);
			put_counts(doc, &findings->run, &thread->counts);
			json_end_object(&doc->json);
		}
	}
	json_end_array(&doc->json);
}

static void put_timeline(struct document *doc, const struct sched_run *run)
{
	json_begin_array(&doc->json, "timeline");
	for (size_t i = 0; i < run->periods.count; i++) {
		struct demand demand = demand_of_periods(run, i, 1);
		json_begin_object(&doc->json, NULL);
		document_count(doc, "start_ns", demand.start_ns);
		document_count(doc, "length_ns", demand.length_ns);
		json_put_number(&doc->json, "running", demand.running_threads);
		json_put_number(&doc->json, "runnable", demand_runnable_threads(&demand));
		json_put_number(&doc->json, "usable_cores", run->periods.items[i].usable_cores);
		document_count(doc, "switches", run->periods.items[i].switches);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_stack(struct document *doc, struct stack_id stack)
{
	const struct profile *profile = doc->profile;
	json_begin_array(&doc->json, "stack");
	for (; !stack_is_base(stack); stack = profile->stacks.items[stack.index].parent) {
		const struct frame *frame =
			&profile->frames.items[profile->stacks.items[stack.index].frame.index];
		json_begin_object(&doc->json, NULL);
		document_reference(doc, frame->function);
		document_place(doc, frame->file, frame->line);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	json_put_bool(&doc->json, "cut", stack.index == STACK_CUT.index);
}

static void put_sites(struct document *doc, const char *key, struct switch_sites found)
{
	json_begin_array(&doc->json, key);
	VEC_FOREACH(site, &found.sites) {
		json_begin_object(&doc->json, NULL);
		document_count(doc, "switches", site->switches);
		if (found.all.blocked_ns)
			document_count(doc, "blocked_ns", site->blocked_ns);
		document_count(doc, "samples", site->samples);
		put_stack(doc, site->stack);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	switch_sites_release(&found);
}

void document_sched(struct document *doc, const struct stack_set *stacks)
{
	AUTO(sched_findings_release) struct sched_findings findings = sched_findings_of(stacks);
	const struct sched_run *run = &findings.run;
	if (!findings.has_run) {
		json_put_null(&doc->json, "sched");
		return;
	}
	json_begin_object(&doc->json, "sched");
	put_switches(doc, run->voluntary, run->involuntary);
	document_sched_costs(doc, &findings);
	document_simulation(doc, &findings);
	put_seconds(doc, "cpu_s", run->cpu_ns);
	put_seconds(doc, "user_s", run->user_ns);
	put_seconds(doc, "system_s", run->system_ns);
	put_seconds(doc, "elapsed_s", run->elapsed_ns);
	put_sources(doc, run);
	put_cores(doc, run);
	put_counts(doc, run, &run->all);
	put_pools(doc, &findings);
	put_threads(doc, &findings);
	put_timeline(doc, run);
	put_sites(doc, "blocked_at", blocking_sites(stacks));
	put_sites(doc, "preempted_at", preemption_sites(stacks));
	json_end_object(&doc->json);
	document_contrast(doc);
	document_advice(doc, &findings);
}
