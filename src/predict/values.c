#include "predict/values.h"

#include <math.h>

/// The chance of reaching a function is a product of many guesses, and counts by this power.
static const float CALL_CHANCE_TRUST = 0.3F;
/// The weights of the zero that a variable or a field starts with. An assignment that is sure to
/// be made has 1.
static const float GLOBAL_ZERO_WEIGHT = 0.3F;
static const float FIELD_ZERO_WEIGHT = 0.1F;

enum {
	/// Chains of more assignments than this may be missed.
	MAX_SWEEPS = 12
};

struct assignment {
	uint32_t cell;
	struct summary_value value;
	/// The index of the value's cell, or NO_INDEX if nothing is assigned to it.
	uint32_t from;
	float weight;
};

typedef VEC(struct assignment) assignment_list;

static bool starts_as_zero(enum value_source source)
{
	return source == SOURCE_GLOBAL || source == SOURCE_FIELD;
}

static void add_assignment(struct values *values, const struct summary_assignment *given,
			   float weight, assignment_list *out)
{
	uint32_t index = index_map_get(&values->indices, given->cell.number);
	if (index == NO_INDEX) {
		index = values->cells.count;
		index_map_put(&values->indices, given->cell.number, index);
		float zero = given->cell.source == SOURCE_GLOBAL ? GLOBAL_ZERO_WEIGHT
								 : FIELD_ZERO_WEIGHT;
		VEC_PUSH(&values->cells, (struct cell){0});
		// Initial values come first, and are the only assignments without a block.
		if (starts_as_zero(given->cell.source) && given->block != NO_INDEX) {
			VEC_PUSH(out,
				 (struct assignment){index, {SOURCE_CONSTANT, 0}, .weight = zero});
			values->cells.items[index].heaviest = zero;
		}
	}
	VEC_PUSH(out, (struct assignment){index, given->value, .weight = weight});
	values->cells.items[index].heaviest = fmaxf(values->cells.items[index].heaviest, weight);
}

static assignment_list collect(const struct program *program, const struct call_graph *calls,
			       const struct estimates *estimates, struct values *values)
{
	assignment_list list = {0};
	for (uint32_t module = 0; module < program->inputs->modules.count; module++) {
		const struct ir_summary *summary = program_summary(program, module);
		SPAN_FOREACH(assignment, &summary->assignments, summary->initial_values)
			add_assignment(values, assignment, 1, &list);
	}
	for (size_t i = 0; i < calls->nodes.count; i++) {
		uint32_t node = estimates->order[i];
		if (calls->nodes.items[node].kind != NODE_ROUTINE ||
		    !estimates->nodes[node].is_reachable)
			continue;
		const struct routine *routine =
			&program->routines.items[calls->nodes.items[node].index];
		float log_chance = CALL_CHANCE_TRUST * estimates->nodes[node].log_chance;
		SPAN_FOREACH(assignment, &program_summary(program, routine->module)->assignments,
			     routine->function->assignments)
			add_assignment(
				values, assignment,
				expf(log_chance + estimates_flow(estimates, node, assignment->block)
							  ->log_chance),
				&list);
	}
	return list;
}

/// What is known of a value that no assignment reaches.
static struct cell unassigned(struct summary_value value)
{
	if (value.source == SOURCE_CONSTANT)
		return (struct cell){.constants[0] = {(int32_t)value.number, 1}};
	// Something that was not seen may write to it.
	return (struct cell){.constants[0] = {0, starts_as_zero(value.source)}, .computed = 1};
}

static bool raise_to(float *likelihood, float offered)
{
	if (offered <= *likelihood)
		return false;
	*likelihood = offered;
	return true;
}

static bool offer_constant(struct cell *cell, int32_t number, float likelihood)
{
	size_t least = 0;
	for (size_t i = 0; i < CELL_MAX_CONSTANTS; i++) {
		if (cell->constants[i].number == number)
			return raise_to(&cell->constants[i].likelihood, likelihood);
		if (cell->constants[i].likelihood < cell->constants[least].likelihood)
			least = i;
	}
	float replaced = cell->constants[least].likelihood;
	if (likelihood <= replaced)
		return raise_to(&cell->computed, likelihood);
	raise_to(&cell->computed, replaced);
	cell->constants[least].number = number;
	cell->constants[least].likelihood = likelihood;
	return true;
}

static bool apply(struct values *values, const struct assignment *assignment)
{
	struct cell from = assignment->from == NO_INDEX ? unassigned(assignment->value)
							: values->cells.items[assignment->from];
	struct cell *to = &values->cells.items[assignment->cell];
	float weight = assignment->weight / to->heaviest;
	bool changed = raise_to(&to->computed, weight * from.computed);
	for (size_t i = 0; i < CELL_MAX_CONSTANTS; i++)
		if (from.constants[i].likelihood > 0)
			changed |= offer_constant(to, from.constants[i].number,
						  weight * from.constants[i].likelihood);
	return changed;
}

static uint32_t index_of(const struct values *values, struct summary_value value)
{
	return value.source > SOURCE_CONSTANT ? index_map_get(&values->indices, value.number)
					      : NO_INDEX;
}

struct values values_find(const struct program *program, const struct call_graph *calls,
			  const struct estimates *estimates)
{
	struct values values = {0};
	AUTO(vec_release) assignment_list assignments = collect(program, calls, estimates, &values);
	VEC_FOREACH(assignment, &assignments)
		assignment->from = index_of(&values, assignment->value);
	bool changed = true;
	for (int sweep = 0; changed && sweep < MAX_SWEEPS; sweep++) {
		changed = false;
		VEC_FOREACH(assignment, &assignments)
			if (sweep == 0 || assignment->from != NO_INDEX)
				changed |= apply(&values, assignment);
	}
	return values;
}

void values_release(struct values *values)
{
	vec_release(&values->cells);
	index_map_release(&values->indices);
}

struct cell values_of(const struct values *values, struct summary_value value)
{
	uint32_t index = index_of(values, value);
	return index == NO_INDEX ? unassigned(value) : values->cells.items[index];
}

/// The successor that a branch goes to, counted from 0, when its value is `number`.
static uint32_t way_for(const struct ir_summary *summary, const struct summary_condition *condition,
			int32_t number)
{
	if (condition->relation == RELATION_CASES) {
		for (uint32_t i = 0; i < condition->cases.count; i++)
			if (summary->cases.items[condition->cases.first + i] == number)
				return i + 1;
		return 0;
	}
	bool holds = condition->relation == RELATION_EQUAL  ? number == condition->constant
		     : condition->relation == RELATION_LESS ? number < condition->constant
							    : (number & condition->constant) != 0;
	return holds == condition->is_negated;
}

struct verdict values_judge(const struct values *values, const struct ir_summary *summary,
			    const struct summary_block *branch, uint32_t next)
{
	const struct summary_condition *condition = &branch->condition;
	if (condition->relation == RELATION_NONE || condition->relation == RELATION_COUNTS_TO ||
	    branch->successors.count < 2)
		return (struct verdict){.unknown = 1};
	struct cell cell = values_of(values, condition->value);
	struct verdict verdict = {.unknown = cell.computed};
	for (size_t i = 0; i < CELL_MAX_CONSTANTS; i++) {
		uint32_t way = way_for(summary, condition, cell.constants[i].number);
		bool is_taken = summary->successors.items[branch->successors.first + way] == next;
		raise_to(is_taken ? &verdict.taken : &verdict.not_taken,
			 cell.constants[i].likelihood);
	}
	return verdict;
}
