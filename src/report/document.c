#include "report/document.h"

#include <math.h>

#include "base/file.h"
#include "profile/facts.h"
#include "profile/ranks.h"
#include "report/job_json.h"

enum {
	JSON_VERSION = 1
};

void document_count(struct document *doc, const char *key, uint64_t count)
{
	json_put_integer(&doc->json, key, count > INT64_MAX ? INT64_MAX : (int64_t)count);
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

void document_begin(struct document *doc)
{
	document_open(doc, doc->profile->kind);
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
	AUTO(string_list_release) string_list warnings = profile_warnings(doc->profile);
	document_strings(doc, "warnings", &warnings);
}

void document_by_metric(struct document *doc, const char *key, const uint64_t *first, size_t stride)
{
	json_begin_object(&doc->json, key);
	for (size_t i = 0; i < doc->profile->metrics.count; i++)
		document_count(doc, doc->profile->metrics.items[i].name,
			       *(const uint64_t *)((const char *)first + i * stride));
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
	json_put_string(&doc->json, "unit", metric->unit);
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
