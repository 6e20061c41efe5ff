#include "analysis/measurement.h"

#include <string.h>

#include "profile/facts.h"
#include "profile/imported.h"

static void take_usage(struct measurement *out, const struct usage_table *table,
		       struct metric_id metric, bool has_calls)
{
	for (size_t row = 0; row < table->keys.count; row++) {
		const struct usage *usage = usage_at(table, row, metric);
		struct function_measure *function = &out->functions[table->keys.items[row]];
		function->self = usage->self.value;
		function->total = usage->total.value;
		function->has_calls = has_calls;
		function->calls = has_calls ? usage->self.samples : 0;
	}
}

static void take_samples(struct measurement *out, const struct profile_sums *sums,
			 struct metric_id metric)
{
	AUTO(usage_table_release)
	struct usage_table table = usage_by_function(sums->profile, sums->weights);
	take_usage(out, &table, metric, false);
	struct amount all = {0};
	for (size_t row = 0; row < table.keys.count; row++)
		amount_add(&all, usage_at(&table, row, metric)->self);
	out->sample_value = all.samples ? (double)all.value / (double)all.samples : 0;
}

static void take_calls(struct measurement *out, const struct profile_sums *sums,
		       struct metric_id metric)
{
	const struct profile *profile = sums->profile;
	bool is_time = strcmp(profile->metrics.items[metric.index].name, METRIC_WALL_TIME) == 0;
	VEC_FOREACH(stats, &sums->summary->functions) {
		uint32_t index = stats->function.index;
		bool is_traced = call_stats_calls(stats) > 0 ||
				 profile_count(profile, FACT_OF_FUNCTION, index, FACT_PATCHED);
		out->functions[index] = (struct function_measure){
			.self = is_time ? stats->self_ns : 0,
			.total = is_time ? stats->total_ns : 0,
			.calls = call_stats_calls(stats),
			.has_calls = is_traced,
			.is_whole = is_traced &&
				    !function_is_partly_traced(profile, stats->function) &&
				    !function_is_muted(profile, stats->function),
		};
	}
	VEC_FOREACH(counter, &sums->summary->counters) {
		for (size_t i = 0;
		     counter->metric.index == metric.index && i < counter->functions.count; i++) {
			out->functions[i].self = counter->functions.items[i].self;
			out->functions[i].total = counter->functions.items[i].total;
		}
	}
}

struct measurement measurement_take(const struct profile_sums *sums, struct metric_id metric)
{
	const struct profile *profile = sums->profile;
	struct measurement out = {
		.functions = memory_new(profile->functions.count, sizeof(*out.functions))};
	for (size_t i = 0; i < profile->functions.count; i++)
		out.functions[i].is_whole = true;
	if (profile_is_count(profile)) {
		AUTO(usage_table_release)
		struct usage_table table =
			cost_graph_usage(&sums->costs->functions, profile->metrics.count);
		take_usage(&out, &table, metric, profile_knows_calls(profile));
	} else if (sums->summary && profile->metrics.items[metric.index].basis != BASIS_SAMPLED) {
		take_calls(&out, sums, metric);
	} else {
		take_samples(&out, sums, metric);
	}
	for (size_t i = 0; i < profile->functions.count; i++)
		out.total += out.functions[i].self;
	return out;
}

void measurement_release(struct measurement *measurement)
{
	free(measurement->functions);
}
