#include "report/combined.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/causal/causal_words.h"
#include "report/function_keys.h"
#include "report/trace/rows.h"

/// One line speaks for its function if it has this much of the function's time.
#define TELLING_PART 0.8

struct joining {
	struct combined *combined;
	struct function_keys keys;
	/// By key.
	uint32_t *rows;
};

static bool has_predictions(const struct profile *profile)
{
	VEC_FOREACH(fact, &profile->facts)
		if (fact->subject == FACT_OF_FUNCTION &&
		    strcmp(fact->name, FACT_PREDICTED_SHARE) == 0)
			return true;
	return false;
}

static void add_column(struct combined *combined, enum column_role role, uint32_t index,
		       struct metric_id source)
{
	const struct profile *profile = exhibit_profile(&combined->exhibits[index]);
	struct metric metric =
		source.index != NO_INDEX
			? profile->metrics.items[source.index]
			: (struct metric){"share", unit_of_decimals(MAX_DECIMALS), BASIS_PREDICTED};
	AUTO(memory_release) char *name = string_copy(metric.name);
	for (unsigned attempt = 1; string_table_find(&combined->names, name) != NO_INDEX;
	     attempt++) {
		free(name);
		name = attempt == 1 ? string_format("%s:%s", profile->kind, metric.name)
				    : string_format("%s%u:%s", profile->kind, attempt, metric.name);
	}
	metric.name = string_table_keep(&combined->names, name);
	VEC_PUSH(&combined->columns,
		 (struct combined_column){role, index, source, .metric = metric});
}

static enum column_role role_of(const struct metric *metric)
{
	if (metric->basis == BASIS_PREDICTED)
		return ROLE_PREDICTED;
	return metric->basis == BASIS_EXACT ? ROLE_EXACT : ROLE_SAMPLED;
}

static void add_own_columns(struct combined *combined, enum column_role role, bool of_traces)
{
	for (uint32_t i = 0; i < combined->exhibit_count; i++) {
		const struct exhibit *exhibit = &combined->exhibits[i];
		if (!exhibit->causal && (exhibit->summary != NULL) == of_traces &&
		    role_of(exhibit_metric(exhibit)) == role)
			add_column(combined, role, i, exhibit->metric);
	}
}

static void add_columns(struct combined *combined, enum column_role role)
{
	// The first column speaks for its role, and a trace has only some of the functions.
	add_own_columns(combined, role, false);
	add_own_columns(combined, role, true);
	// A trace's predictions and samples, and the samples of experiments, only fill a gap.
	for (uint32_t i = 0; i < combined->exhibit_count; i++) {
		const struct exhibit *exhibit = &combined->exhibits[i];
		const struct profile *profile = exhibit_profile(exhibit);
		if (combined_find_column(combined, role) != NO_INDEX)
			return;
		if (role == ROLE_PREDICTED && has_predictions(profile))
			add_column(combined, role, i, (struct metric_id){NO_INDEX});
		else if (role == ROLE_SAMPLED && exhibit->summary && exhibit->summary->samples > 0)
			add_column(combined, role, i,
				   profile_find_metric(profile, METRIC_CPU_TIME));
	}
	if (role == ROLE_SAMPLED && combined->causal != NO_INDEX &&
	    combined_find_column(combined, role) == NO_INDEX)
		add_column(combined, role, combined->causal,
			   combined->exhibits[combined->causal].metric);
}

static struct combined_row *find_row(struct joining *work, uint32_t exhibit, uint32_t index)
{
	struct combined *combined = work->combined;
	const struct profile *profile = exhibit_profile(&combined->exhibits[exhibit]);
	const struct function *function = &profile->functions.items[index];
	uint32_t *place = &work->rows[work->keys.keys.items[exhibit][index]];
	if (*place == NO_INDEX) {
		*place = combined->rows.count;
		VEC_PUSH(&combined->rows,
			 (struct combined_row){profile, function,
					       .cells = memory_new(combined->columns.count,
								   sizeof(struct combined_cell))});
	}
	struct combined_row *row = &combined->rows.items[*place];
	if (!exhibit_has_only_lines(&combined->exhibits[exhibit]) &&
	    (row->function->line == 0 && function->line > 0)) {
		row->profile = profile;
		row->function = function;
	}
	return row;
}

static struct measurement take_predictions(const struct profile *profile)
{
	struct measurement out = {
		.total = power_of_ten(MAX_DECIMALS),
		.functions = memory_new(profile->functions.count, sizeof(*out.functions)),
	};
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		double share = profile_number(profile, FACT_OF_FUNCTION, i, FACT_PREDICTED_SHARE);
		uint64_t value = share > 0 ? (uint64_t)ceil(fmin(share, 1) * (double)out.total) : 0;
		out.functions[i] = (struct function_measure){value, value, .is_whole = true};
	}
	return out;
}

/// By function: the metric's weight in its machine code. The caller frees it.
static uint64_t *sum_compiled(const struct stack_set *stacks, struct metric_id metric)
{
	const struct profile *profile = &stacks->profile;
	AUTO(memory_release) uint32_t *owners = indices_new(profile->stacks.count);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		const struct frame *frame = &profile->frames.items[stack.frame.index];
		owners[i] = frame->inlined && !stack_is_base(stack.parent)
				    ? owners[stack.parent.index]
				    : frame->function.index;
	}
	uint64_t *sums = memory_new(profile->functions.count, sizeof(*sums));
	VEC_FOREACH(weight, &stacks->weights)
		if (weight->metric.index == metric.index)
			sums[owners[weight->stack.index]] += weight->value;
	return sums;
}

static void fill_column(struct joining *work, size_t index)
{
	struct combined_column *column = &work->combined->columns.items[index];
	const struct exhibit *exhibit = &work->combined->exhibits[column->exhibit];
	const struct profile_sums sums = exhibit_sums(exhibit);
	AUTO(measurement_release)
	struct measurement measurement = column->source.index == NO_INDEX
						 ? take_predictions(sums.profile)
						 : measurement_take(&sums, column->source);
	AUTO(memory_release)
	uint64_t *compiled = column->role == ROLE_SAMPLED && !exhibit->costs
				     ? sum_compiled(exhibit->stacks, column->source)
				     : NULL;
	column->total = measurement.total;
	for (uint32_t i = 0; i < sums.profile->functions.count; i++) {
		const struct function_measure *part = &measurement.functions[i];
		if (part->total == 0 && part->calls == 0)
			continue;
		struct combined_row *row = find_row(work, column->exhibit, i);
		struct combined_cell *cell = &row->cells[index];
		// A count's calls are complete, and a trace's may not be.
		if (part->has_calls && part->is_whole && (!row->has_calls || cell->is_known)) {
			row->calls += part->calls;
			row->has_calls = true;
		}
		cell->function = cell->is_known ? cell->function : (struct function_id){i};
		cell->is_known = true;
		cell->self += part->self;
		cell->total = MAX(MAX(cell->total, part->total), cell->self);
		cell->compiled_self += compiled ? compiled[i] : part->self;
		cell->is_partial |= !part->is_whole;
	}
}

/// A trace's own times include waiting, and the callees that it did not trace.
static bool tells_heat(const struct combined *combined, size_t index)
{
	const struct combined_column *column = &combined->columns.items[index];
	if (column->role == ROLE_EXACT && combined->exhibits[column->exhibit].summary)
		return combined_find_column(combined, ROLE_SAMPLED) == NO_INDEX;
	return column->role != ROLE_PREDICTED;
}

static void judge(const struct combined *combined, struct combined_row *row)
{
	bool is_compiled = false;
	for (size_t i = 0; i < combined->columns.count; i++) {
		const struct combined_cell *cell = &row->cells[i];
		enum column_role role = combined->columns.items[i].role;
		if (tells_heat(combined, i) && combined_share(combined, row, i) > row->heat) {
			row->heat = combined_share(combined, row, i);
			const char *name = combined->columns.items[i].metric.name;
			row->heat_metric = strcmp(name, METRIC_CPU_TIME) == 0 ? "CPU time" : name;
		}
		is_compiled |= cell->is_known && (role != ROLE_SAMPLED || cell->compiled_self > 0);
		row->is_inlined |= cell->self > 0;
	}
	row->is_inlined &= !is_compiled;
	const struct curve *curve = row->curve;
	if (!curve)
		return;
	if (!row->heat_metric || (row->heat < HOT_SHARE && curve->cpu_share > row->heat)) {
		row->heat = curve->cpu_share;
		row->heat_metric = "CPU time in the experiments";
	}
	bool speaks_for_all =
		!row->is_curve_of_line || curve->cpu_share >= TELLING_PART * row->heat;
	bool is_vain = curve->verdict == VERDICT_NO_EFFECT || curve->verdict == VERDICT_HURTS;
	if (curve->verdict == VERDICT_HELPS)
		row->flag = FLAG_WORTH_FIXING;
	else if (is_vain && speaks_for_all && row->heat >= HOT_SHARE)
		row->flag = FLAG_HOT_NOT_WORTH_FIXING;
	else if (curve->verdict == VERDICT_HURTS)
		row->flag = FLAG_HURTS;
}

/// Whatever helps any point is worth fixing, and only what is known to help none is not.
static bool is_more_telling(const struct curve *curve, bool is_of_line,
			    const struct combined_row *row)
{
	const struct curve *best = row->curve;
	if (!best || best->verdict == VERDICT_HELPS || curve->verdict == VERDICT_HELPS)
		return !best || best->verdict != VERDICT_HELPS;
	if (is_of_line != row->is_curve_of_line)
		return !is_of_line;
	if (curve->samples != best->samples)
		return curve->samples > best->samples;
	return curve->verdict == VERDICT_UNCLEAR && best->verdict != VERDICT_UNCLEAR;
}

static void add_curves(struct joining *work, const curve_list *curves)
{
	const struct exhibit *exhibit = &work->combined->exhibits[work->combined->causal];
	VEC_FOREACH(curve, curves) {
		if (curve->withheld)
			continue;
		struct function_id id =
			exhibit->causal->profile.frames.items[curve->subject.line.index].function;
		struct combined_row *row = find_row(work, work->combined->causal, id.index);
		bool is_of_line = !curve->subject.is_function || exhibit_has_only_lines(exhibit);
		if (is_more_telling(curve, is_of_line, row)) {
			row->curve = curve;
			row->is_curve_of_line = is_of_line;
		}
	}
}

/// A predicted share, or a trace's time that may all be in callees, earns a row a place near the
/// top. It only approaches HOT_SHARE, so that what was measured to be hot comes first.
static double weight_of(const struct combined *combined, const struct combined_row *row)
{
	double weight = row->heat;
	for (size_t i = 0; i < combined->columns.count; i++) {
		double share = combined_share(combined, row, i);
		weight = fmax(weight, share * HOT_SHARE / (share + HOT_SHARE));
	}
	return row->flag == FLAG_WORTH_FIXING ? fmax(weight, row->curve->headline.gain.value)
					      : weight;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct combined_row *a = left;
	const struct combined_row *b = right;
	int order = COMPARE(weight_of(context, b), weight_of(context, a));
	if (!order)
		order = strcmp(a->function->name, b->function->name);
	return order ? order : strcmp(a->function->file, b->function->file);
}

static bool has_program(const struct profile *profile, const struct module *program,
			bool same_build)
{
	VEC_FOREACH(module, &profile->modules) {
		bool have_ids = *module->build_id && *program->build_id;
		if (have_ids && strcmp(module->build_id, program->build_id) == 0)
			return true;
		if (!(same_build && have_ids) &&
		    strcmp(path_base_name(module->path), path_base_name(program->path)) == 0)
			return true;
	}
	return false;
}

/// Also true if either names no program.
static bool share_program(const struct profile *one, const struct profile *other, bool same_build)
{
	bool names_any[2] = {false, false};
	VEC_FOREACH(module, &other->modules)
		names_any[1] |= module_is_program(module);
	VEC_FOREACH(module, &one->modules) {
		names_any[0] |= module_is_program(module);
		if (module_is_program(module) && has_program(other, module, same_build))
			return true;
	}
	return !names_any[0] || !names_any[1];
}

static bool have_same_arguments(const struct profile *one, const struct profile *other)
{
	if (one->command.count == 0 || other->command.count == 0 || profile_is_imported(one) ||
	    profile_is_imported(other))
		return true;
	return profile_has_same_arguments(one, other);
}

static const char *find_mismatch(const struct profile *one, const struct profile *other)
{
	if (!share_program(one, other, false))
		return "seem to be of different programs";
	if (!share_program(one, other, true))
		return "are of different builds, so a function may not be the same code in both";
	return have_same_arguments(one, other)
		       ? NULL
		       : "had different arguments, so their work may differ";
}

static void check_alike(struct combined *combined)
{
	for (size_t later = 1; later < combined->exhibit_count; later++)
		for (size_t i = 0; i < later; i++) {
			const struct exhibit *one = &combined->exhibits[i];
			const struct exhibit *other = &combined->exhibits[later];
			const char *mismatch =
				find_mismatch(exhibit_profile(one), exhibit_profile(other));
			if (!mismatch)
				continue;
			string_list_adopt(&combined->warnings,
					  string_format("the %s and the %s %s", exhibit_noun(one),
							exhibit_noun(other), mismatch));
			break;
		}
}

struct combined combined_of(const struct exhibit *exhibits, size_t count)
{
	struct combined combined = {exhibits, count, .causal = NO_INDEX};
	for (uint32_t i = count; i-- > 0;)
		if (exhibits[i].causal)
			combined.causal = i;
	for (enum column_role role = 0; role < COLUMN_ROLE_COUNT; role++)
		add_columns(&combined, role);

	struct joining work = {&combined, .keys = function_keys_of(exhibits, count)};
	work.rows = indices_new(work.keys.count);
	for (size_t i = 0; i < combined.columns.count; i++)
		fill_column(&work, i);
	if (combined.causal != NO_INDEX) {
		add_curves(&work, &exhibits[combined.causal].curves->functions);
		add_curves(&work, &exhibits[combined.causal].curves->lines);
	}
	free(work.rows);
	function_keys_release(&work.keys);

	VEC_FOREACH(row, &combined.rows)
		judge(&combined, row);
	if (combined.rows.count > 1)
		qsort_r(combined.rows.items, combined.rows.count, sizeof(*combined.rows.items),
			compare_rows, &combined);
	check_alike(&combined);
	return combined;
}

void combined_release(struct combined *combined)
{
	vec_release(&combined->columns);
	VEC_FOREACH(row, &combined->rows)
		free(row->cells);
	vec_release(&combined->rows);
	string_list_release(&combined->warnings);
	string_table_release(&combined->names);
}

double combined_share(const struct combined *combined, const struct combined_row *row,
		      size_t column)
{
	return report_share(row->cells[column].self, combined->columns.items[column].total);
}

uint32_t combined_find_column(const struct combined *combined, enum column_role role)
{
	for (uint32_t i = 0; i < combined->columns.count; i++)
		if (combined->columns.items[i].role == role)
			return i;
	return NO_INDEX;
}

const struct progress_point *combined_point(const struct combined *combined,
					    const struct curve *curve)
{
	const struct profile *profile = &combined->exhibits[combined->causal].causal->profile;
	return &profile->experiments.points.items[curve->point.index];
}

const char *column_role_name(enum column_role role)
{
	static const char *const names[COLUMN_ROLE_COUNT] = {"predicted", "sampled", "exact"};
	return names[role];
}

const char *combined_flag_name(enum combined_flag flag)
{
	static const char *const names[] = {
		[FLAG_WORTH_FIXING] = "worth-fixing",
		[FLAG_HOT_NOT_WORTH_FIXING] = "hot-not-worth-fixing",
		[FLAG_HURTS] = "hurts",
	};
	return names[flag];
}
