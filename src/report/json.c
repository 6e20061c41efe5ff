#include <math.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "profile/facts.h"
#include "report/verdict.h"

enum {
	JSON_VERSION = 1
};

struct document {
	struct json_writer json;
	const struct profile *profile;
	const struct summary *summary;
};

static void put_count(struct document *doc, const char *key, uint64_t count)
{
	json_put_integer(&doc->json, key, count > INT64_MAX ? INT64_MAX : (int64_t)count);
}

/// Writes a count of the run under the fact's own name. One that is absent is 0.
static void put_run_count(struct document *doc, const char *name)
{
	put_count(doc, name, profile_count(doc->profile, FACT_OF_RUN, 0, name));
}

/// Writes a fact of the run under its own name. One that is absent is null.
static void put_run_fact(struct document *doc, const char *name)
{
	const struct fact *fact = profile_find_fact(doc->profile, FACT_OF_RUN, 0, name);
	if (fact && !fact->text)
		json_put_number(&doc->json, name, fact->number);
	else
		json_put_string(&doc->json, name, fact ? fact->text : NULL);
}

/// Writes an object with a value for each metric.
static void put_time(struct document *doc, const char *key, uint64_t time_ns)
{
	json_begin_object(&doc->json, key);
	put_count(doc, METRIC_WALL_TIME, time_ns);
	json_end_object(&doc->json);
}

static void put_run(struct document *doc)
{
	json_begin_object(&doc->json, "run");
	json_begin_array(&doc->json, "command");
	VEC_FOREACH(word, &doc->profile->command)
		json_put_string(&doc->json, NULL, *word);
	json_end_array(&doc->json);
	const char *const names[] = {
		FACT_DATE,	  FACT_HOST,   FACT_KERNEL,	FACT_CPU_COUNT,
		FACT_EXIT_STATUS, FACT_SIGNAL, FACT_ELAPSED_NS,
	};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		put_run_fact(doc, names[i]);
	json_end_object(&doc->json);
}

static void put_metrics(struct document *doc)
{
	json_begin_array(&doc->json, "metrics");
	json_begin_object(&doc->json, NULL);
	json_put_string(&doc->json, "name", METRIC_WALL_TIME);
	json_put_string(&doc->json, "unit", "ns");
	json_put_string(&doc->json, "basis", "exact");
	put_count(doc, "total", doc->summary->traced_ns);
	json_end_object(&doc->json);
	json_end_array(&doc->json);
}

static void put_quality(struct document *doc)
{
	const struct summary *summary = doc->summary;
	size_t unreliable_threads = 0;
	for (uint32_t i = 0; i < doc->profile->threads.count; i++)
		unreliable_threads +=
			profile_text(doc->profile, FACT_OF_THREAD, i, FACT_UNRELIABLE) != NULL;
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(doc->profile);

	json_begin_object(&doc->json, "quality");
	// A trace takes no samples and unwinds no stacks, and only has functions with a symbol.
	put_count(doc, "samples", 0);
	put_count(doc, "cut_stacks", 0);
	put_count(doc, "unresolved", 0);
	put_count(doc, "lost", profile_count(doc->profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS));
	json_put_bool(&doc->json, "cut_short", cut_short != NULL);
	json_put_string(&doc->json, "cut_short_reason", cut_short);
	put_run_count(doc, FACT_UNREAD_BYTES);
	put_run_count(doc, FACT_UNKNOWN_CHUNKS);
	put_run_count(doc, FACT_UNMATCHED_RETURNS);
	put_run_count(doc, FACT_UNTRACED_EXECS);
	put_count(doc, "untimed_calls", summary->untimed_calls);
	put_count(doc, "unwound_calls", summary->unwound_calls);
	put_count(doc, "abandoned_calls", summary->abandoned_calls);
	put_count(doc, "open_calls", summary->open_calls);
	put_count(doc, "unreliable_threads", unreliable_threads);
	if (summary->has_tree)
		put_count(doc, "tree_cut_calls", summary->tree_cut_calls);
	AUTO(string_list_release) string_list warnings = profile_warnings(doc->profile);
	json_begin_array(&doc->json, "warnings");
	VEC_FOREACH(warning, &warnings)
		json_put_string(&doc->json, NULL, *warning);
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_agreement(struct document *doc)
{
	struct agreement agreement = trace_agreement(doc->profile, doc->summary);
	if (agreement.top == 0) {
		json_put_null(&doc->json, "agreement");
		return;
	}
	json_begin_object(&doc->json, "agreement");
	put_count(doc, "top", agreement.top);
	put_count(doc, "shared", agreement.shared);
	json_put_number(&doc->json, "covered", agreement.covered_share);
	json_end_object(&doc->json);
}

static void put_trace(struct document *doc, const report_row_list *rows)
{
	struct trace_counts counts = trace_counts(rows);
	json_begin_object(&doc->json, "trace");
	put_count(doc, "requested", counts.requested);
	put_count(doc, "patched", counts.patched);
	put_count(doc, "hit", counts.hit);
	json_put_number(&doc->json, "overhead", trace_overhead(doc->profile, doc->summary));
	json_put_string(&doc->json, "overhead_basis", "estimated");
	put_count(doc, "calls", doc->summary->timed_calls + doc->summary->untimed_calls);
	put_run_fact(doc, FACT_SELECTION);
	put_run_fact(doc, FACT_CALL_COST_NS);
	put_run_count(doc, FACT_SETUP_NS);
	put_run_count(doc, FACT_STALL_NS);
	put_count(doc, "own_ns", doc->summary->own_ns);
	put_agreement(doc);
	json_end_object(&doc->json);
}

static void put_reference(struct document *doc, struct function_id id)
{
	put_count(doc, "id", id.index);
	json_put_string(&doc->json, "name", doc->profile->functions.items[id.index].name);
}

static void put_stats(struct document *doc, const struct report_row *row)
{
	const struct call_stats *stats = &row->stats;
	if (row->patched)
		put_count(doc, "calls", call_stats_calls(stats));
	else
		json_put_null(&doc->json, "calls");
	put_time(doc, "self", stats->self_ns);
	put_time(doc, "total", stats->total_ns);
	if (stats->timed_calls) {
		put_time(doc, "mean", (uint64_t)round(call_stats_mean_ns(stats)));
		put_time(doc, "worst", stats->worst_ns);
	} else {
		json_put_null(&doc->json, "mean");
		json_put_null(&doc->json, "worst");
	}
}

static void put_function(struct document *doc, const struct report_row *row)
{
	const struct function *function = row->function;
	const char *module_path = doc->profile->modules.items[function->module.index].path;
	json_begin_object(&doc->json, NULL);
	put_reference(doc, row->stats.function);
	json_put_string(&doc->json, "symbol", function->symbol);
	json_put_string(&doc->json, "module", path_base_name(module_path));
	json_put_string(&doc->json, "module_path", module_path);
	json_put_string(&doc->json, "file", *function->file ? function->file : NULL);
	json_put_number(&doc->json, "line", function->line ? (double)function->line : NAN);
	put_stats(doc, row);
	put_count(doc, "untimed_calls", row->stats.untimed_calls);
	json_put_string(&doc->json, "measured", row->patched ? "traced" : NULL);
	json_put_bool(&doc->json, "calls_complete", trace_calls_complete(doc->profile, row));
	json_put_bool(&doc->json, "distorted", trace_distorts(doc->profile, row));
	json_put_number(&doc->json, "predicted_share",
			row->has_prediction ? row->predicted_share : NAN);
	json_put_string(&doc->json, "skipped", row->skipped);
	json_end_object(&doc->json);
}

static void put_thread(struct document *doc, struct thread_id id, enum report_order order)
{
	const struct thread *thread = &doc->profile->threads.items[id.index];
	const struct thread_summary *sums = &doc->summary->threads.items[id.index];
	json_begin_object(&doc->json, NULL);
	put_count(doc, "pid", thread->pid);
	put_count(doc, "tid", thread->tid);
	json_put_string(&doc->json, "name", profile_thread_name(doc->profile, id));
	json_put_string(&doc->json, "program", thread->program);
	put_count(doc, "calls", sums->calls);
	put_time(doc, "total", sums->traced_ns);
	json_put_string(&doc->json, "unreliable",
			profile_text(doc->profile, FACT_OF_THREAD, id.index, FACT_UNRELIABLE));

	AUTO(vec_release) report_row_list rows = report_rows(doc->profile, &sums->functions, order);
	json_begin_array(&doc->json, "functions");
	VEC_FOREACH(row, &rows) {
		json_begin_object(&doc->json, NULL);
		put_reference(doc, row->stats.function);
		put_stats(doc, row);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
	json_end_object(&doc->json);
}

static void put_tree(struct document *doc)
{
	json_begin_array(&doc->json, "tree");
	VEC_FOREACH(node, &doc->summary->tree) {
		json_begin_object(&doc->json, NULL);
		put_reference(doc, node->function);
		json_put_number(&doc->json, "parent",
				node->parent == NO_INDEX ? NAN : (double)node->parent);
		put_count(doc, "depth", node->depth);
		put_count(doc, "calls", node->calls);
		put_time(doc, "self", node->self_ns);
		put_time(doc, "total", node->total_ns);
		put_count(doc, "cut_calls", node->cut_calls);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

void report_json(const struct profile *profile, const struct summary *summary,
		 enum report_order order, FILE *out)
{
	struct document doc = {.json.out = out, .profile = profile, .summary = summary};
	AUTO(vec_release) report_row_list rows = report_rows(profile, &summary->functions, order);

	json_begin_object(&doc.json, NULL);
	put_count(&doc, "version", JSON_VERSION);
	json_put_string(&doc.json, "kind", profile->kind);
	put_run(&doc);
	put_metrics(&doc);
	put_quality(&doc);
	put_trace(&doc, &rows);

	json_begin_array(&doc.json, "functions");
	VEC_FOREACH(row, &rows)
		put_function(&doc, row);
	json_end_array(&doc.json);

	json_begin_array(&doc.json, "threads");
	for (uint32_t i = 0; i < profile->threads.count; i++)
		put_thread(&doc, (struct thread_id){i}, order);
	json_end_array(&doc.json);

	// A profile without ranks has an empty list.
	json_begin_array(&doc.json, "ranks");
	json_end_array(&doc.json);

	if (summary->has_tree)
		put_tree(&doc);
	json_end_object(&doc.json);
}
