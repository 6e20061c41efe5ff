#include "report/sched/sched_simulation.h"

#include "base/clock.h"
#include "profile/sched_simulation.h"
#include "report/layout.h"

/// A smaller difference between the two runs gets no remark.
#define NOTABLE_SCALE 1.25

void page_simulation(const struct page *page, const struct sched_findings *findings)
{
	struct sched_simulation simulation;
	if (!sched_simulation_load(findings->profile, &simulation))
		return;
	struct estimate indirect_ns = estimate_times(simulation.indirect_s, NS_PER_S);
	AUTO(buffer_release) struct buffer remarks = {0};
	if (findings->has_costs && findings->costs.method != INDIRECT_BY_SIMULATION)
		buffer_printf(&remarks, " The answer above keeps the sampled figure, as %s.",
			      findings->costs.is_lower_bound ? "more was seen to be lost than this"
							     : "threads were seen warm");
	if (simulation.scale > NOTABLE_SCALE || simulation.scale < 1 / NOTABLE_SCALE)
		buffer_printf(
			&remarks,
			" The two runs did not switch equally often, so the model's figure was "
			"multiplied by %.3g.",
			simulation.scale);
	if (simulation.is_capped)
		buffer_puts(&remarks, " It gave more than the watched run had time for, and was "
				      "cut down to that.");
	layout_paragraph(page->out,
			 "Simulated: cold caches cost %s (%s to %s), from a second run of %s "
			 "instructions and %s switches under a model of this machine's caches.%s",
			 text_duration(indirect_ns.value).text, text_duration(indirect_ns.low).text,
			 text_duration(indirect_ns.high).text,
			 text_count(simulation.instructions).text,
			 text_count(simulation.switches).text, buffer_text(&remarks));
}

void document_simulation(struct document *doc, const struct sched_findings *findings)
{
	struct sched_simulation simulation;
	if (!sched_simulation_load(findings->profile, &simulation)) {
		json_put_null(&doc->json, "simulation");
		return;
	}
	json_begin_object(&doc->json, "simulation");
	json_put_estimate(&doc->json, "indirect_s", simulation.indirect_s);
	document_count(doc, "instructions", simulation.instructions);
	document_count(doc, "switches", simulation.switches);
	json_put_number(&doc->json, "scale", simulation.scale);
	json_put_bool(&doc->json, "capped", simulation.is_capped);
	json_end_object(&doc->json);
}

void simulated_cold_functions(const struct profile *profile, cold_function_list *out)
{
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		uint64_t lost_ns =
			profile_count(profile, FACT_OF_FUNCTION, i, FACT_SIMULATED_COLD_NS);
		if (lost_ns > 0)
			VEC_PUSH(out, (struct cold_function){{i}, lost_ns});
	}
}
