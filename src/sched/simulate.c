#include "sched/simulate.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "count/count.h"
#include "profile/facts.h"
#include "profile/sched_costs.h"
#include "profile/sched_run.h"
#include "profile/sched_simulation.h"
#include "sched/memory_prices.h"
#include "sched/refill.h"
#include "target/scheduling.h"

enum {
	/// How far off the model may be, either way.
	MODEL_ERROR_FACTOR = 2,
	/// Fewer in the watched run are mostly chance, and fewer in the model's say nothing about
	/// the cost of one.
	FEWEST_SCALED_SWITCHES = 100,
	FEWEST_SWITCHES = 20,
	MOST_FUNCTIONS = 100,
};

/// The run under the model.
struct model_run {
	struct refill_prices prices;
	struct profile profile;
	struct cost_set costs;
	struct program_end end;
};

static void model_run_release(struct model_run *run)
{
	cost_set_release(&run->costs);
	profile_release(&run->profile);
}

static struct error *count_with_turns(const struct simulate_options *options, struct reruns *reruns,
				      struct supervisor *supervisor,
				      struct simulation_options *simulation, struct model_run *run)
{
	struct count_options count = {
		.argv = options->argv,
		.output = "/dev/null",
		// The C library then picks the routines that it did in the watched run.
		.is_cpu_native = true,
		.simulation = simulation,
		.debug_folders = options->debug_folders,
		.use_debuginfod = options->use_debuginfod,
		.supervisor = supervisor,
	};
	AUTO(memory_release) char *program = NULL;
	struct error *err = process_find(options->argv[0], &program);
	if (!err)
		err = reruns_begin(reruns, &count.streams);
	if (err)
		return err;
	count.program = program;

	// The model is some thirty times slower than the machine, and so are these slices longer.
	// A thread thus gets about as far as it did before it is preempted.
	scheduling_set_slice(LONGEST_SLICE_NS);
	struct count_outcome outcome;
	err = count_run(&count, &run->profile, &run->costs, &outcome);
	scheduling_set_slice(reruns_usual_slice_ns(reruns));
	AUTO(memory_release) char *refusal = outcome.refusal;
	if (!outcome.has_run)
		return err;
	run->end = *supervisor_program_end(supervisor);
	AUTO(error_release) struct error *run_err = reruns_end(reruns, outcome.exit_status);
	if (err)
		return err;
	return refusal ? error_new("%s", refusal) : TAKE(run_err);
}

/// The model's run may have done more or less work, as when a program runs for a fixed time. It is
/// scaled by the kind of switch that the watched run had most of, since being slow adds others.
static struct error *find_scale(const struct sched_run *watched, const struct program_end *end,
				double *out)
{
	bool mostly_blocks = watched->voluntary > watched->involuntary;
	uint64_t real = mostly_blocks ? watched->voluntary : watched->involuntary;
	uint64_t simulated = mostly_blocks ? end->voluntary_switches : end->involuntary_switches;
	if (real < FEWEST_SCALED_SWITCHES) {
		*out = 1;
		return NULL;
	}
	if (simulated < FEWEST_SWITCHES)
		return error_hint(error_new("under the model the program made %" PRIu64
					    " such switches as it made %" PRIu64 " of before",
					    simulated, real),
				  "give it more work, or try --compare");
	*out = (double)real / (double)simulated;
	return NULL;
}

/// The watched run cannot have lost more than its own code took, less what the instructions need.
static double most_possible_s(const struct sched_run *watched, const struct sched_costs *costs,
			      double instructions_s)
{
	double own_code_s =
		costs ? costs->cpu_s - costs->direct_s.value : (double)watched->cpu_ns / NS_PER_S;
	return fmax(own_code_s - instructions_s, 0);
}

static struct sched_simulation sum_up(const struct model_run *run, const struct refill_sums *sums,
				      double scale, double most_s)
{
	struct estimate indirect_s = estimate_times(
		(struct estimate){sums->total.likely_s, sums->total.least_s, sums->total.most_s},
		scale);
	double value_s = fmin(indirect_s.value, most_s);
	return (struct sched_simulation){
		.indirect_s = {value_s, fmin(indirect_s.low, most_s) / MODEL_ERROR_FACTOR,
			       fmin(indirect_s.high * MODEL_ERROR_FACTOR, most_s)},
		.instructions = sums->instructions,
		.switches = run->end.voluntary_switches + run->end.involuntary_switches,
		.scale = scale,
		.is_capped = indirect_s.value > most_s,
	};
}

static void note_functions(const struct profile *from, const struct refill_sums *sums,
			   double total_s, struct profile *profile)
{
	struct payer {
		uint32_t function;
		uint64_t cost_ns;
	};
	AUTO(vec_release) VEC(struct payer) payers = {0};
	for (uint32_t i = 0; sums->total.likely_s > 0 && i < sums->likely_s.count; i++) {
		double share = sums->likely_s.items[i] / sums->total.likely_s;
		VEC_PUSH(&payers, (struct payer){i, (uint64_t)(share * total_s * NS_PER_S)});
	}
	VEC_SORT_BY(&payers, cost_ns);
	for (size_t rank = 1; rank <= payers.count && rank <= MOST_FUNCTIONS; rank++) {
		struct payer payer = payers.items[payers.count - rank];
		if (payer.cost_ns == 0)
			break;
		struct function function = from->functions.items[payer.function];
		function.module =
			profile_intern_module(profile, from->modules.items[function.module.index]);
		profile_set_function_number(profile, profile_intern_function(profile, function),
					    FACT_SIMULATED_COLD_NS, (double)payer.cost_ns);
	}
}

static void replace_lower_bound(struct sched_costs *costs, struct estimate simulated_s)
{
	simulated_s.low = fmax(simulated_s.low, costs->indirect_s.low);
	costs->indirect_s = simulated_s;
	costs->method = INDIRECT_BY_SIMULATION;
	costs->is_lower_bound = false;
	sched_costs_add_up(costs);
}

static struct error *conclude(const struct sched_run *watched, const struct model_run *run,
			      struct profile *profile)
{
	double scale;
	struct error *err = find_scale(watched, &run->end, &scale);
	if (err)
		return err;
	AUTO(refill_sums_release)
	struct refill_sums sums = refill_add_up(&run->profile, &run->costs);
	struct sched_costs costs;
	bool has_costs = sched_costs_load(profile, &costs);
	double instructions_s =
		scale * (double)sums.instructions * run->prices.instruction_ps * S_PER_PS;
	struct sched_simulation simulation =
		sum_up(run, &sums, scale,
		       most_possible_s(watched, has_costs ? &costs : NULL, instructions_s));
	sched_simulation_store(&simulation, profile);
	note_functions(&run->profile, &sums, simulation.indirect_s.value, profile);
	// Below what was seen to be lost, the model has missed something and is no better a guide.
	if (has_costs && costs.is_lower_bound &&
	    simulation.indirect_s.value >= costs.indirect_s.value) {
		replace_lower_bound(&costs, simulation.indirect_s);
		sched_costs_store(&costs, profile);
	}

	AUTO(string_list_release) string_list warnings = profile_warnings(&run->profile);
	VEC_FOREACH(warning, &warnings)
		profile_add_warning(profile, "in the simulation, %s", *warning);
	return NULL;
}

/// How long a thread is off its CPU at a time. The mean is a harmonic one, so that threads which
/// sleep throughout do not count.
static uint64_t usual_absence_ns(const struct sched_run *watched)
{
	double switches = 0;
	double rates = 0;
	VEC_FOREACH(thread, &watched->threads) {
		double own_switches = (double)sched_counts_switches(&thread->counts);
		double absent_ns = (double)(thread->counts.waiting_ns + thread->counts.blocked_ns);
		switches += own_switches;
		rates += absent_ns > 0 ? own_switches * own_switches / absent_ns : 0;
	}
	return rates > 0 ? (uint64_t)(switches / rates) : 0;
}

struct error *simulate_run(const struct simulate_options *options, struct reruns *reruns,
			   struct supervisor *supervisor, struct profile *profile)
{
	AUTO(sched_run_release) struct sched_run watched = {0};
	if (!sched_run_load(profile, &watched) || watched.elapsed_ns == 0)
		return error_new("there is no watched run to simulate");
	struct cpu_caches caches = cpu_caches_find();
	struct memory_curve curve = memory_curve_measure(&caches, usual_absence_ns(&watched));
	double busy_cpus = (double)watched.cpu_ns / (double)watched.elapsed_ns;
	AUTO(model_run_release)
	struct model_run run = {
		.prices = memory_curve_prices(&curve, busy_cpus, caches.sharing_cpus)};
	struct simulation_options simulation = {.simulates_caches = true,
						.turn_prices = &run.prices};
	memcpy(simulation.caches, caches.own, sizeof(caches.own));

	options->on_running(options->context, true);
	struct error *err = count_with_turns(options, reruns, supervisor, &simulation, &run);
	options->on_running(options->context, false);
	if (!err)
		err = conclude(&watched, &run, profile);
	return err ? error_wrap(err, "the simulation gave no estimate") : NULL;
}
