#include "sched/compare.h"

#include <math.h>

#include "base/clock.h"
#include "profile/facts.h"
#include "target/scheduling.h"

/// Without --rounds: as many as fit in this time, within these bounds.
enum {
	USUAL_DURATION_S = 20,
	FEWEST_USUAL_ROUNDS = 5,
	MOST_USUAL_ROUNDS = 20,
};

struct comparer {
	const struct compare_options *options;
	struct reruns *reruns;
	struct supervisor *supervisor;
	size_t planned_rounds;
	struct trials trials;
};

static void comparer_release(struct comparer *comparer)
{
	trials_release(&comparer->trials);
}

/// The program inherits its CPUs and its slices from the calling thread, which then gets its own
/// back.
static struct error *start(const struct comparer *comparer, size_t index,
			   struct process_options process)
{
	const struct side_plan *plan = &comparer->options->plan;
	const struct trial_side *side = &plan->trials.sides[index];
	if (sched_setaffinity(0, sizeof(cpu_set_t), &plan->cpus[index]) != 0)
		return error_errno("cannot choose the program's CPUs");
	if (side->slice_ns)
		scheduling_set_slice(side->slice_ns);
	char *settings[] = {(char *)side->setting, NULL};
	process.argv = comparer->options->argv;
	process.settings = settings;
	struct error *err = supervisor_start(comparer->supervisor, process);
	scheduling_set_slice(reruns_usual_slice_ns(comparer->reruns));
	sched_setaffinity(0, sizeof(cpu_set_t), &plan->allowed);
	return err;
}

static struct error *repeat(const struct comparer *comparer, size_t side, struct trial *out)
{
	struct process_options streams = {0};
	struct error *err = reruns_begin(comparer->reruns, &streams);
	uint64_t start_ns = clock_now_ns();
	if (!err)
		err = start(comparer, side, streams);
	if (err)
		return err;

	const struct program_end *end = supervisor_await_end(comparer->supervisor);
	*out = (struct trial){{
		[TRIAL_ELAPSED_NS] = clock_now_ns() - start_ns,
		[TRIAL_USER_NS] = end->user_ns,
		[TRIAL_SYSTEM_NS] = end->system_ns,
		[TRIAL_VOLUNTARY] = end->voluntary_switches,
		[TRIAL_INVOLUNTARY] = end->involuntary_switches,
	}};
	return reruns_end(comparer->reruns, process_shell_status(end->wait_status));
}

static struct error *run_round(struct comparer *comparer)
{
	const struct compare_options *options = comparer->options;
	struct trials *trials = &comparer->trials;
	size_t number = trials->rounds.count;
	struct trial_round round = {0};
	for (size_t place = 0; place < trials->side_count; place++) {
		options->on_progress(options->context, number * trials->side_count + place,
				     comparer->planned_rounds * trials->side_count);
		size_t side = sides_at(trials->side_count, number, place);
		struct error *err = repeat(comparer, side, &round.sides[side]);
		if (err) {
			AUTO(memory_release) char *label = trial_side_label(&trials->sides[side]);
			return error_wrap(err,
					  "the comparison stopped in round %zu of %zu, with %s",
					  number + 1, comparer->planned_rounds, label);
		}
	}
	VEC_PUSH(&trials->rounds, round);
	return NULL;
}

static size_t choose_rounds(const struct trials *trials, const struct program_end *first,
			    const struct profile *profile)
{
	double elapsed_s = profile_number(profile, FACT_OF_RUN, 0, FACT_ELAPSED_NS) / NS_PER_S;
	double cpu_s = (double)(first->user_ns + first->system_ns) / NS_PER_S;
	double round_s = 0;
	for (size_t i = 0; i < trials->side_count; i++)
		round_s += fmax(elapsed_s, cpu_s / trials->sides[i].cpus);
	return (size_t)fmax(FEWEST_USUAL_ROUNDS,
			    fmin(MOST_USUAL_ROUNDS, USUAL_DURATION_S / round_s));
}

struct error *compare_run(const struct compare_options *options, struct reruns *reruns,
			  struct supervisor *supervisor, struct profile *profile,
			  struct profile_writer *writer)
{
	AUTO(comparer_release)
	struct comparer comparer = {.options = options,
				    .reruns = reruns,
				    .supervisor = supervisor,
				    .planned_rounds = options->rounds,
				    .trials = options->plan.trials};
	if (comparer.planned_rounds == 0)
		comparer.planned_rounds = choose_rounds(
			&comparer.trials, supervisor_program_end(supervisor), profile);
	struct error *err = profile_writer_flush(writer);
	while (!err && comparer.trials.rounds.count < comparer.planned_rounds) {
		err = run_round(&comparer);
		if (err)
			break;
		trials_store_last_round(&comparer.trials, profile);
		err = profile_writer_flush(writer);
	}
	options->on_progress(options->context, 0, 0);
	return err;
}
