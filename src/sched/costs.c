#include "sched/costs.h"

#include "sched/pricing.h"

static struct indirect_loss find_loss(struct aged_samples *samples, const struct sampler *sampler)
{
	size_t count = sampler_module_count(sampler);
	AUTO(vec_release) VEC(const struct elf_file *) files = {0};
	for (uint32_t module = 0; module < count; module++)
		VEC_PUSH(&files, sampler_module(sampler, module)->file);
	return indirect_loss_find(samples, files.items, count);
}

static struct error *write_charges(const struct indirect_loss *loss, double sample_s,
				   const struct ledger *ledger, const struct record_ending *ending)
{
	if (loss->charges.count == 0)
		return NULL;
	struct metric_id metric = profile_add_metric(
		ending->profile, (struct metric){METRIC_COLD_TIME, UNIT_NS, BASIS_ESTIMATED});
	AUTO(vec_release) weight_list weights = {0};
	VEC_FOREACH(charge, &loss->charges) {
		const struct account *account = ledger->accounts.items[charge->thread];
		if (account)
			VEC_PUSH(&weights,
				 (struct weight){
					 scribe_name_thread(ending->scribe, account->thread),
					 scribe_name_location(ending->scribe, charge->location),
					 metric, .samples = 1,
					 .value = (uint64_t)(charge->samples * sample_s *
							     NS_PER_S)});
	}
	return profile_writer_weights(ending->writer, weights.items, weights.count);
}

struct error *costs_conclude(const struct sched_run *run, struct aged_samples *samples,
			     const struct ledger *ledger, const struct record_ending *ending)
{
	struct calibration calibration;
	const struct calibration_request request = {
		.thread_count = pricing_thread_count(run),
		.with_perf_events = run->has_records,
		.program_goes_on = ending->processes_left > 0,
	};
	AUTO(error_release) struct error *failure = calibration_get(request, &calibration);
	if (failure) {
		profile_add_warning(ending->profile, "the cost of switching is unknown: %s",
				    failure->message);
		return NULL;
	}
	AUTO(indirect_loss_release) struct indirect_loss loss = find_loss(samples, ending->sampler);
	struct sched_costs costs = pricing_find_costs(run, &calibration, &loss, samples->period_ns);
	sched_costs_store(&costs, ending->profile);
	return write_charges(&loss, pricing_sample_s(run, &calibration, samples->period_ns), ledger,
			     ending);
}
