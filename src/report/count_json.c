#include <string.h>

#include "analysis/cost_set.h"
#include "base/text.h"
#include "profile/imported.h"
#include "profile/simulated.h"
#include "report/processes.h"
#include "report/view_json.h"

static void put_metrics(struct document *doc, const struct stack_set *stacks)
{
	json_begin_array(&doc->json, "metrics");
	for (uint32_t i = 0; i < doc->profile->metrics.count; i++) {
		const struct metric *metric = &doc->profile->metrics.items[i];
		if (metric_is_increase(doc->profile, (struct metric_id){i}))
			document_net_metric(doc, (struct metric_id){i},
					    stacks->sums[i].recorded.value,
					    stacks->sums[i + 1].recorded.value);
		json_begin_object(&doc->json, NULL);
		document_metric(doc, metric);
		document_value(doc, "total", metric, stacks->sums[i].recorded.value);
		document_value(doc, "unresolved", metric, stacks->sums[i].unresolved.value);
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_quality(struct document *doc, const struct stack_set *stacks)
{
	json_begin_object(&doc->json, "quality");
	document_count(doc, "samples", 0);
	document_count(doc, "lost",
		       profile_count(doc->profile, FACT_OF_RUN, 0, FACT_UNCOUNTED_PROGRAMS));
	document_count(doc, "cut_stacks", 0);
	document_count(doc, "unresolved", stacks->sums[0].unresolved.value);
	document_run_quality(doc);
	json_end_object(&doc->json);
}

static void put_parts(struct document *doc)
{
	json_begin_array(&doc->json, "parts");
	VEC_FOREACH(fact, &doc->profile->facts) {
		if (fact->subject != FACT_OF_RUN ||
		    !text_starts_with(fact->name, FACT_PART_ENTRIES))
			continue;
		json_begin_object(&doc->json, NULL);
		json_put_string(&doc->json, "name", fact->name + strlen(FACT_PART_ENTRIES));
		document_count(doc, "entries",
			       profile_count(doc->profile, FACT_OF_RUN, 0, fact->name));
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

static void put_count(struct document *doc, const struct views *views)
{
	uint64_t calls = 0;
	VEC_FOREACH(edge, &views->costs->functions.edges)
		calls += edge->calls;
	json_begin_object(&doc->json, "count");
	document_calls(doc, calls);
	put_parts(doc);
	json_begin_object(&doc->json, "conditions");
	VEC_FOREACH(fact, &doc->profile->facts)
		if (fact_condition_label(fact))
			json_put_string(&doc->json, fact_condition_label(fact), fact->text);
	json_end_object(&doc->json);
	json_end_object(&doc->json);
}

static void put_processes(struct document *doc, const struct views *views)
{
	AUTO(process_list_release) process_list processes = views_processes(views);
	json_begin_array(&doc->json, "processes");
	VEC_FOREACH(process, &processes) {
		json_begin_object(&doc->json, NULL);
		document_thread(doc, process->thread);
		document_count(doc, "threads", process->thread_count);
		document_by_metric(doc, "total", process->values, sizeof(*process->values));
		json_end_object(&doc->json);
	}
	json_end_array(&doc->json);
}

void report_count_json(const struct views *views, const struct report_options *options, FILE *out)
{
	const struct stack_set *stacks = views->stacks;
	struct document doc = {.json.out = out, .profile = &stacks->profile};
	document_begin(&doc);
	put_metrics(&doc, stacks);
	put_quality(&doc, stacks);
	put_count(&doc, views);
	document_view_functions(&doc, views, options);
	put_processes(&doc, views);
	document_view_threads(&doc, views, options);
	document_views(&doc, views, options);
	if (views->request.tree) {
		json_put_string(&doc.json, "tree_basis", "estimated");
		document_view_tree(&doc, views, options);
	}
	document_end(&doc);
}
