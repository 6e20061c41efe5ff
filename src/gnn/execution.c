#include "gnn/execution.h"

#include "gnn/layers.h"
#include "gnn/paths.h"

/// The logarithm of an empty sum.
static const float LOG_NOTHING = -100;
/// The walk weighs costs by this power, as they are products of many guesses.
static const float WALK_TEMPER = 0.35F;

struct solver {
	struct tape *tape;
	const struct input *input;
	const struct tensor *guesses;
	size_t function_count;
	size_t descent_count;
};

/// What one call of a function does, in logarithms.
struct body {
	/// [descents]: the chance that the call is ever made, and how often it then is.
	struct tensor chances;
	struct tensor counts;
	/// [functions]
	struct tensor costs;
};

/// left + factor * right.
static struct tensor combine(const struct solver *solver, struct tensor left, float factor,
			     struct tensor right)
{
	struct tensor out = tape_tensor(solver->tape, left.rows, 1);
	layer_add(solver->tape, left, 1, out);
	layer_add(solver->tape, right, factor, out);
	return out;
}

static struct tensor scaled(const struct solver *solver, float factor, struct tensor in)
{
	struct tensor out = tape_tensor(solver->tape, in.rows, 1);
	layer_add(solver->tape, in, factor, out);
	return out;
}

static struct tensor gather(const struct solver *solver, struct tensor in, enum link_kind kind,
			    size_t rows)
{
	struct tensor out = tape_tensor(solver->tape, rows, 1);
	layer_add_gathered(solver->tape, in, &solver->input->links[kind], out);
	return out;
}

/// base + `in` gathered along the links.
static struct tensor plus_gathered(const struct solver *solver, struct tensor base,
				   struct tensor in, enum link_kind kind)
{
	struct tensor out = gather(solver, in, kind, base.rows);
	layer_add(solver->tape, base, 1, out);
	return out;
}

static struct tensor log_sum(const struct solver *solver, struct tensor in, enum link_kind kind,
			     size_t rows)
{
	struct tensor nothing = tape_constant(solver->tape, rows, 1);
	for (size_t i = 0; i < rows; i++)
		nothing.values[i] = LOG_NOTHING;
	return layer_log_sum(solver->tape, nothing, in, &solver->input->links[kind]);
}

/// The logarithm of the sum over the program, in the row of each function.
static struct tensor program_total(const struct solver *solver, struct tensor in)
{
	return gather(solver, log_sum(solver, in, FUNCTION_TO_PROGRAM, 1), PROGRAM_TO_FUNCTION,
		      in.rows);
}

/// Sums steps down each function's tree of regions. The first region's step is ignored.
static struct tensor from_entry(const struct solver *solver, struct tensor steps)
{
	return layer_chain(solver->tape, gather(solver, steps, BRANCHES, steps.rows),
			   &solver->input->links[PARENT_TO_CHILD]);
}

static struct tensor log_chance(const struct solver *solver, enum guess guess)
{
	return layer_curve(solver->tape, solver->guesses[guess], curve_log_sigmoid);
}

static struct body solve_bodies(const struct solver *solver)
{
	const struct tensor *priors = solver->input->priors;
	const struct tensor *guesses = solver->guesses;
	struct body body;
	struct tensor ratios =
		combine(solver, priors[PRIOR_LOG_RATIO], 1, guesses[GUESS_REGION_RATIO]);
	struct tensor counts = from_entry(solver, ratios);
	struct tensor chances = from_entry(solver, log_chance(solver, GUESS_REGION_RUNS));

	struct tensor costs = combine(solver, priors[PRIOR_LOG_COST], 1, counts);
	layer_add(solver->tape, chances, 1, costs);
	body.costs = log_sum(solver, costs, REGION_TO_FUNCTION, solver->function_count);

	body.chances = plus_gathered(
		solver, gather(solver, chances, REGION_TO_DESCENT, solver->descent_count),
		log_chance(solver, GUESS_CALL_RUNS), DOUBTFUL_CALL_TO_DESCENT);
	body.counts = plus_gathered(
		solver, plus_gathered(solver, priors[PRIOR_LOG_WEIGHT], counts, REGION_TO_DESCENT),
		guesses[GUESS_CALL_WEIGHT], DOUBTFUL_CALL_TO_DESCENT);
	body.counts =
		plus_gathered(solver, body.counts, guesses[GUESS_RECURSION], CALLEE_TO_DESCENT);
	return body;
}

static void solve_walk(const struct solver *solver, const struct body *body,
		       struct tensor total_costs, struct tensor *measures)
{
	const struct input *input = solver->input;
	struct tensor call_costs =
		plus_gathered(solver, body->counts, total_costs, CALLEE_TO_DESCENT);
	struct tensor to_call = combine(solver, body->chances, WALK_TEMPER, call_costs);
	struct tensor to_stop = scaled(solver, WALK_TEMPER, body->costs);
	struct tensor choices =
		layer_log_sum(solver->tape, to_stop, to_call, &input->links[DESCENT_TO_CALLER]);

	struct tensor steps = combine(solver, to_call, -1,
				      gather(solver, choices, CALLER_TO_DESCENT, to_call.rows));
	struct tensor starts =
		plus_gathered(solver, input->priors[PRIOR_LOG_START], choices, ROOTS);
	struct tensor visits =
		layer_all_paths(solver->tape, starts, steps, &input->links[DESCENTS]);
	struct tensor stops = combine(solver, visits, 1, combine(solver, to_stop, -1, choices));
	struct tensor total = program_total(solver, stops);
	measures[MEASURE_VISITS] = combine(solver, visits, -1, total);
	measures[MEASURE_STOPS] = combine(solver, stops, -1, total);
}

struct tensor execution_solve(struct tape *tape, const struct input *input,
			      const struct tensor guesses[GUESS_COUNT])
{
	const link_list *descents = &input->links[DESCENTS];
	struct tensor starts = input->priors[PRIOR_LOG_START];
	const struct solver *solver =
		&(struct solver){tape, input, guesses, starts.rows, descents->count};
	struct body body = solve_bodies(solver);
	struct tensor expected_counts = combine(solver, body.counts, 1, body.chances);
	struct tensor expected_calls = layer_all_paths(tape, starts, expected_counts, descents);
	struct tensor work = combine(solver, expected_calls, 1, body.costs);

	struct tensor measures[MEASURE_COUNT];
	measures[MEASURE_CHANCE] = layer_best_path(tape, starts, body.chances, descents);
	measures[MEASURE_CALLS] = combine(solver, expected_calls, -1, measures[MEASURE_CHANCE]);
	measures[MEASURE_COST] = body.costs;
	measures[MEASURE_TOTAL_COST] =
		layer_all_paths(tape, body.costs,
				gather(solver, expected_counts, DESCENT_TO_ASCENT, descents->count),
				&input->links[ASCENTS]);
	measures[MEASURE_WORK] = combine(solver, work, -1, program_total(solver, work));
	solve_walk(solver, &body, measures[MEASURE_TOTAL_COST], measures);

	struct tensor columns = tape_tensor(tape, starts.rows, MEASURE_COUNT);
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		layer_add_column(tape, measures[measure], measure, columns);
	return columns;
}
