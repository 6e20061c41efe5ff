#include "report/sched/sched_costs.h"

static void put_direct(struct json_writer *json, const struct sched_costs *costs)
{
	static const char *const kinds[SWITCH_KIND_COUNT] = {
		[SWITCH_PREEMPTED] = "preempted",
		[SWITCH_BLOCKED] = "blocked",
		[SWITCH_TO_IDLE] = "to_idle",
	};
	json_begin_object(json, "direct");
	json_put_string(json, "method", "calibration");
	json_put_number(json, "calibration_threads", costs->calibration_threads);
	json_put_bool(json, "calibrated_busy", costs->was_calibrated_busy);
	for (size_t kind = 0; kind < SWITCH_KIND_COUNT; kind++) {
		json_begin_object(json, kinds[kind]);
		json_put_number(json, "switches", costs->kinds[kind].switches);
		json_put_estimate(json, "each_ns", costs->kinds[kind].each_ns);
		json_end_object(json);
	}
	json_put_number(json, "kernel_s", costs->kernel_s);
	json_put_number(json, "kernel_factor", costs->kernel_factor);
	json_end_object(json);
}

static void put_indirect(struct document *doc, const struct sched_findings *findings)
{
	static const char *const methods[INDIRECT_METHOD_COUNT] = {
		[INDIRECT_UNKNOWN] = "none",
		[INDIRECT_BY_WARMUP] = "warmup",
		[INDIRECT_BY_SIMULATION] = "simulation",
	};
	static const char *const speed_methods[SPEED_METHOD_COUNT] = {
		[SPEED_BY_MIX] = "by_mix_s",
		[SPEED_BY_COUNTER] = "by_counter_s",
		[SPEED_BY_WORK] = "by_work_s",
	};
	const struct sched_costs *costs = &findings->costs;
	struct json_writer *json = &doc->json;
	json_begin_object(json, "indirect");
	json_put_string(json, "method", methods[costs->method]);
	document_count(doc, "samples", findings->run.point_samples);
	json_put_number(json, "work_samples", costs->work_samples);
	for (size_t method = 0; method < SPEED_METHOD_COUNT; method++)
		json_put_number(json, speed_methods[method], costs->by_speed_method_s[method]);
	json_put_number(json, "cold_kernel_s", costs->cold_kernel_s);
	json_put_number(json, "never_warm_s", costs->never_warm_s);
	json_put_number(json, "not_compared_s", costs->not_compared_s);

	AUTO(vec_release) cold_function_list functions = cold_functions(findings);
	json_begin_array(json, "functions");
	VEC_FOREACH(function, &functions) {
		json_begin_object(json, NULL);
		document_reference(doc, function->id);
		document_count(doc, "lost_ns", function->lost_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void document_sched_costs(struct document *doc, const struct sched_findings *findings)
{
	const struct sched_costs *costs = &findings->costs;
	struct json_writer *json = &doc->json;
	bool is_known = findings->has_costs;
	json_put_estimate(json, "direct_s", is_known ? costs->direct_s : NO_ESTIMATE);
	json_put_estimate(json, "indirect_s", is_known ? costs->indirect_s : NO_ESTIMATE);
	json_put_estimate(json, "total_s", is_known ? costs->total_s : NO_ESTIMATE);
	json_put_estimate(json, "overhead_s", is_known ? costs->overhead_s : NO_ESTIMATE);
	json_put_estimate(json, "share",
			  costs->cpu_s > 0 ? estimate_times(costs->total_s, 1 / costs->cpu_s)
					   : NO_ESTIMATE);
	json_put_bool(json, "lower_bound", costs->is_lower_bound);
	if (!is_known)
		return;
	put_direct(json, costs);
	put_indirect(doc, findings);
}
