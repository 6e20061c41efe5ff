#include "report/document.h"

#include <math.h>

#include "analysis/stack_set.h"
#include "base/file.h"
#include "profile/costs.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "profile/ranks.h"
#include "report/mpi/job_json.h"

enum {
	JSON_VERSION = 1
};

void document_count(struct document *doc, const char *key, uint64_t count)
{
	json_put_integer(&doc->json, key, count > INT64_MAX ? INT64_MAX : (int64_t)count);
}

void document_calls(struct document *doc, uint64_t calls)
{
	if (profile_knows_calls(doc->profile))
		document_count(doc, "calls", calls);
	else
		json_put_null(&doc->json, "calls");
}

void document_value(struct document *doc, const char *key, const struct metric *metric,
		    uint64_t value)
{
	if (metric_decimals(metric) == 0)
		document_count(doc, key, value);
	else
		json_put_raw(&doc->json, key, metric_decimal_text(metric, value).text);
}

void document_difference(struct document *doc, const char *key, const struct metric *metric,
			 uint64_t value, uint64_t less)
{
	if (value >= less) {
		document_value(doc, key, metric, value - less);
		return;
	}
	AUTO(memory_release)
	char *text = string_format("-%s", metric_decimal_text(metric, less - value).text);
	json_put_raw(&doc->json, key, text);
}

void document_run_count(struct document *doc, const char *name)
{
	document_count(doc, name, profile_count(doc->profile, FACT_OF_RUN, 0, name));
}

void document_run_fact(struct document *doc, const char *name)
{
	const struct fact *fact = profile_find_fact(doc->profile, FACT_OF_RUN, 0, name);
	if (fact && !fact->text)
		json_put_number(&doc->json, name, fact->number);
	else
		json_put_string(&doc->json, name, fact ? fact->text : NULL);
}

void document_strings(struct document *doc, const char *key, const string_list *strings)
{
	json_begin_array(&doc->json, key);
	VEC_FOREACH(text, strings)
		json_put_string(&doc->json, NULL, *text);
	json_end_array(&doc->json);
}

void document_open(struct document *doc, const char *kind)
{
	json_begin_object(&doc->json, NULL);
	document_count(doc, "version", JSON_VERSION);
	json_put_string(&doc->json, "kind", kind);
}

void document_run(struct document *doc)
{
	document_strings(doc, "command", &doc->profile->command);
	const char *const names[] = {
		FACT_DATE,	  FACT_HOST,   FACT_KERNEL,	FACT_CPU_COUNT,
		FACT_EXIT_STATUS, FACT_SIGNAL, FACT_ELAPSED_NS,
	};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		document_run_fact(doc, names[i]);
}

static void put_import(struct document *doc)
{
	json_begin_object(&doc->json, "import");
	document_run_fact(doc, FACT_FORMAT);
	json_put_string(&doc->json, "path",
			profile_text(doc->profile, FACT_OF_RUN, 0, FACT_IMPORTED_FROM));
	document_run_fact(doc, FACT_CREATOR);
	AUTO(string_list_release) string_list notes = profile_import_notes(doc->profile);
	document_strings(doc, "notes", &notes);
	json_end_object(&doc->json);
}

void document_begin(struct document *doc)
{
	document_open(doc, doc->profile->kind);
	if (profile_is_imported(doc->profile))
		put_import(doc);
	json_begin_object(&doc->json, "run");
	document_run(doc);
	json_end_object(&doc->json);
}

void document_end(struct document *doc)
{
	document_job(doc);
	json_end_object(&doc->json);
}

void document_run_quality(struct document *doc)
{
	AUTO(memory_release) char *cut_short = profile_cut_short_reason(doc->profile);
	json_put_bool(&doc->json, "cut_short", cut_short != NULL);
	json_put_string(&doc->json, "cut_short_reason", cut_short);
	document_run_count(doc, FACT_UNREAD_BYTES);
	document_run_count(doc, FACT_UNKNOWN_CHUNKS);
	if (profile_is_imported(doc->profile))
		document_run_count(doc, FACT_UNPARSED);
	AUTO(string_list_release) string_list warnings = profile_warnings(doc->profile);
	document_strings(doc, "warnings", &warnings);
}

static uint64_t value_at(const uint64_t *first, size_t stride, size_t index)
{
	return *(const uint64_t *)((const char *)first + index * stride);
}

void document_by_metric(struct document *doc, const char *key, const uint64_t *first, size_t stride)
{
	json_begin_object(&doc->json, key);
	for (uint32_t i = 0; i < doc->profile->metrics.count; i++) {
		const struct metric *metric = &doc->profile->metrics.items[i];
		if (metric_is_increase(doc->profile, (struct metric_id){i})) {
			AUTO(memory_release) char *name = metric_net_name(metric);
			document_difference(doc, name, metric, value_at(first, stride, i),
					    value_at(first, stride, i + 1));
		}
		document_value(doc, metric->name, metric, value_at(first, stride, i));
	}
	json_end_object(&doc->json);
}

void document_samples_by_metric(struct document *doc, const char *key, const uint64_t *first,
				size_t stride)
{
	json_begin_object(&doc->json, key);
	for (size_t i = 0; i < doc->profile->metrics.count; i++)
		document_count(doc, doc->profile->metrics.items[i].name,
			       value_at(first, stride, i));
	json_end_object(&doc->json);
}

void document_net_metric(struct document *doc, struct metric_id id, uint64_t increase,
			 uint64_t decrease)
{
	struct metric metric = doc->profile->metrics.items[id.index];
	AUTO(memory_release) char *name = metric_net_name(&metric);
	metric.name = name;
	json_begin_object(&doc->json, NULL);
	document_metric(doc, &metric);
	document_difference(doc, "total", &metric, increase, decrease);
	json_end_object(&doc->json);
}

const char *metric_basis_name(enum metric_basis basis)
{
	static const char *const basis_names[BASIS_COUNT] = {
		[BASIS_EXACT] = "exact",
		[BASIS_SAMPLED] = "sampled",
		[BASIS_ESTIMATED] = "estimated",
		[BASIS_PREDICTED] = "predicted",
	};
	return basis_names[basis];
}

void document_metric(struct document *doc, const struct metric *metric)
{
	json_put_string(&doc->json, "name", metric->name);
	json_put_string(&doc->json, "unit", metric_shown_unit(metric));
	json_put_string(&doc->json, "basis", metric_basis_name(metric->basis));
}

void document_reference(struct document *doc, struct function_id id)
{
	document_count(doc, "id", id.index);
	json_put_string(&doc->json, "name", doc->profile->functions.items[id.index].name);
}

void document_place(struct document *doc, const char *file, uint32_t line)
{
	json_put_string(&doc->json, "file", *file ? file : NULL);
	json_put_number(&doc->json, "line", line ? (double)line : NAN);
}

void document_function(struct document *doc, struct function_id id)
{
	const struct function *function = &doc->profile->functions.items[id.index];
	const char *module_path = doc->profile->modules.items[function->module.index].path;
	document_reference(doc, id);
	json_put_string(&doc->json, "symbol", function->symbol);
	json_put_string(&doc->json, "module", path_base_name(module_path));
	json_put_string(&doc->json, "module_path", module_path);
	document_place(doc, function->file, function->line);
}

void document_thread(struct document *doc, struct thread_id id)
{
	const struct thread *thread = &doc->profile->threads.items[id.index];
	uint32_t rank = profile_thread_rank(doc->profile, id);
	json_put_number(&doc->json, "rank", rank == NO_INDEX ? NAN : (double)rank);
	document_count(doc, "pid", thread->pid);
	document_count(doc, "tid", thread->tid);
	json_put_string(&doc->json, "name", profile_thread_name(doc->profile, id));
	json_put_string(&doc->json, "program", thread->program);
}

void document_no_threads(struct document *doc)
{
	document_strings(doc, "threads", &(string_list){0});
	document_strings(doc, "ranks", &(string_list){0});
}

void document_summed_quality(struct document *doc, const struct stack_set *const *profiles,
			     size_t count, const string_list *warnings)
{
	struct metric_sums all = {0};
	uint64_t lost = 0;
	for (size_t i = 0; i < count; i++) {
		const struct profile *profile = &profiles[i]->profile;
		lost += profile_count(profile, FACT_OF_RUN, 0, FACT_LOST_SAMPLES) +
			profile_count(profile, FACT_OF_RUN, 0, FACT_LOST_EVENTS);
		for (size_t metric = 0;
		     !profile_is_count(profile) && metric < profile->metrics.count; metric++) {
			amount_add(&all.recorded, profiles[i]->sums[metric].recorded);
			amount_add(&all.cut, profiles[i]->sums[metric].cut);
			amount_add(&all.unresolved, profiles[i]->sums[metric].unresolved);
		}
	}
	json_begin_object(&doc->json, "quality");
	document_count(doc, "samples", all.recorded.samples);
	document_count(doc, "lost", lost);
	document_count(doc, "cut_stacks", all.cut.samples);
	document_count(doc, "unresolved", all.unresolved.samples);
	document_strings(doc, "warnings", warnings);
	json_end_object(&doc->json);
}
