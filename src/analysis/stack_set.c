#include "analysis/stack_set.h"

#include <string.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/pattern.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "symbols/names.h"

enum {
	/// Fewer weights than this are not worth sorting to save memory.
	MIN_COMPACTED_WEIGHTS = 1 << 21
};

/// What is true of a stack if it is of any of its frames.
enum stack_trait {
	TRAIT_CUT = 1 << 0,
	TRAIT_FOCUSED = 1 << 1,
	TRAIT_IGNORED = 1 << 2,
};

void stack_filter_release(struct stack_filter *filter)
{
	string_list_release(&filter->focus);
	string_list_release(&filter->ignore);
}

void stack_set_add(struct stack_set *stacks, const weight_list *weights)
{
	VEC_FOREACH(weight, weights)
		VEC_PUSH(&stacks->weights, *weight);
	if (stacks->weights.count < MIN_COMPACTED_WEIGHTS + 2 * stacks->compacted_count)
		return;
	weight_list_compact(&stacks->weights);
	stacks->compacted_count = stacks->weights.count;
}

struct stack_id *call_tree_stacks(struct profile *profile, const call_node_list *tree)
{
	struct stack_id *ids = memory_new(tree->count, sizeof(*ids));
	for (size_t i = 0; i < tree->count; i++) {
		const struct call_node *node = &tree->items[i];
		struct frame_id frame =
			profile_intern_frame(profile, (struct frame){.function = node->function});
		struct stack_id parent = node->parent == NO_INDEX ? STACK_ROOT : ids[node->parent];
		ids[i] = profile_intern_stack(profile, parent, frame);
	}
	return ids;
}

void stack_set_add_call_tree(struct stack_set *stacks, const call_node_list *tree)
{
	struct metric_id metric = profile_find_metric(&stacks->profile, METRIC_WALL_TIME);
	AUTO(memory_release) struct stack_id *ids = call_tree_stacks(&stacks->profile, tree);
	for (size_t i = 0; i < tree->count; i++)
		VEC_PUSH(&stacks->weights, (struct weight){.stack = ids[i],
							   .metric = metric,
							   .value = tree->items[i].self_ns});
}

void stack_set_keep_sampled(struct stack_set *stacks, struct metric_id *followed)
{
	struct profile *profile = &stacks->profile;
	AUTO(memory_release) uint32_t *ids = indices_new(profile->metrics.count);
	size_t kept = 0;
	for (size_t i = 0; i < profile->metrics.count; i++) {
		if (profile->metrics.items[i].basis != BASIS_SAMPLED)
			continue;
		ids[i] = kept;
		profile->metrics.items[kept++] = profile->metrics.items[i];
	}
	profile->metrics.count = kept;
	followed->index = ids[followed->index];
	kept = 0;
	VEC_FOREACH(weight, &stacks->weights) {
		weight->metric.index = ids[weight->metric.index];
		if (weight->metric.index != NO_INDEX)
			stacks->weights.items[kept++] = *weight;
	}
	stacks->weights.count = kept;
}

/// "puts@plt", as reports show a stub, reads as a pattern for the module "plt".
static bool matches_as_stub(struct pattern_set *set, const struct function *function)
{
	if (!text_ends_with(function->symbol, PLT_SUFFIX) ||
	    !text_ends_with(function->name, PLT_SUFFIX))
		return false;
	AUTO(memory_release)
	char *symbol =
		string_copy_prefix(function->symbol, strlen(function->symbol) - strlen(PLT_SUFFIX));
	AUTO(memory_release)
	char *name =
		string_copy_prefix(function->name, strlen(function->name) - strlen(PLT_SUFFIX));
	struct pattern_module module = {.base_name = &PLT_SUFFIX[1], .must_be_named = true};
	return pattern_set_match(set, module, symbol, name);
}

bool *functions_matching(const struct profile *profile, const string_list *patterns,
			 string_list *idle)
{
	bool *matches = memory_new(profile->functions.count, sizeof(*matches));
	if (patterns->count == 0)
		return matches;
	AUTO(pattern_set_release) struct pattern_set set = {0};
	VEC_FOREACH(text, patterns)
		pattern_set_add(&set, *text);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		const char *path = profile->modules.items[function->module.index].path;
		struct pattern_module module = {.base_name = path_base_name(path)};
		// Without its parameters, "f(int)@plt" would pass for the function that it leads
		// to.
		const char *name = text_ends_with(function->name, PLT_SUFFIX) ? function->symbol
									      : function->name;
		matches[i] = pattern_set_match(&set, module, function->symbol, name);
		matches[i] |= matches_as_stub(&set, function);
	}
	VEC_FOREACH(pattern, &set.patterns)
		if (!pattern->matched)
			string_list_add(idle, pattern->text);
	return matches;
}

/// By stack. The caller frees the result.
static uint8_t *find_traits(struct stack_set *stacks)
{
	const struct profile *profile = &stacks->profile;
	const struct stack_filter *filter = stacks->filter;
	AUTO(memory_release)
	bool *focused = functions_matching(profile, &filter->focus, &stacks->idle_patterns);
	AUTO(memory_release)
	bool *ignored = functions_matching(profile, &filter->ignore, &stacks->idle_patterns);

	AUTO(memory_release) uint8_t *of_frame = memory_new(profile->frames.count, 1);
	for (size_t i = 0; i < profile->frames.count; i++) {
		uint32_t function = profile->frames.items[i].function.index;
		if (focused[function] || filter->focus.count == 0)
			of_frame[i] |= TRAIT_FOCUSED;
		if (ignored[function])
			of_frame[i] |= TRAIT_IGNORED;
	}

	uint8_t *traits = memory_new(profile->stacks.count, 1);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		traits[i] = of_frame[stack.frame.index];
		if (!stack_is_base(stack.parent))
			traits[i] |= traits[stack.parent.index];
		else if (stack.parent.index == STACK_CUT.index)
			traits[i] |= TRAIT_CUT;
	}
	return traits;
}

static void count_unresolved(struct stack_set *stacks)
{
	const struct profile *profile = &stacks->profile;
	// By frame: its module if its function has no name.
	AUTO(memory_release) uint32_t *modules = indices_new(profile->frames.count);
	for (size_t i = 0; i < profile->frames.count; i++) {
		uint32_t function = profile->frames.items[i].function.index;
		if (profile_count(profile, FACT_OF_FUNCTION, function, FACT_UNRESOLVED))
			modules[i] = profile->functions.items[function].module.index;
	}

	for (size_t i = 0; i < profile->metrics.count; i++)
		stacks->sums[i].unresolved_by_module =
			memory_new(profile->modules.count, sizeof(struct amount));
	VEC_FOREACH(weight, &stacks->weights) {
		uint32_t module = modules[profile->stacks.items[weight->stack.index].frame.index];
		if (module == NO_INDEX)
			continue;
		struct metric_sums *sums = &stacks->sums[weight->metric.index];
		amount_add(&sums->unresolved, weight_amount(weight));
		amount_add(&sums->unresolved_by_module[module], weight_amount(weight));
	}
}

static bool is_doubtful(const struct stack_filter *filter, uint8_t traits)
{
	if (!(traits & TRAIT_CUT) || traits & TRAIT_IGNORED)
		return false;
	return !(traits & TRAIT_FOCUSED) || filter->ignore.count > 0;
}

void stack_set_settle(struct stack_set *stacks, const struct stack_filter *filter)
{
	stacks->filter = filter;
	stacks->sums = memory_new(stacks->profile.metrics.count, sizeof(*stacks->sums));
	count_unresolved(stacks);

	AUTO(memory_release) uint8_t *all_traits = find_traits(stacks);
	size_t kept_count = 0;
	VEC_FOREACH(weight, &stacks->weights) {
		uint8_t traits = all_traits[weight->stack.index];
		struct metric_sums *sums = &stacks->sums[weight->metric.index];
		amount_add(&sums->recorded, weight_amount(weight));
		if (traits & TRAIT_CUT)
			amount_add(&sums->cut, weight_amount(weight));
		if (is_doubtful(filter, traits))
			sums->doubtful_samples += weight->samples;
		if ((traits & (TRAIT_FOCUSED | TRAIT_IGNORED)) != TRAIT_FOCUSED)
			continue;
		amount_add(&sums->kept, weight_amount(weight));
		stacks->weights.items[kept_count++] = *weight;
	}
	stacks->weights.count = kept_count;
}

void stack_set_release(struct stack_set *stacks)
{
	for (size_t i = 0; stacks->sums && i < stacks->profile.metrics.count; i++)
		free(stacks->sums[i].unresolved_by_module);
	free(stacks->sums);
	profile_release(&stacks->profile);
	vec_release(&stacks->weights);
	string_list_release(&stacks->idle_patterns);
}

struct error *stack_set_find_metric(const struct stack_set *stacks, const char *name,
				    struct metric_id *out)
{
	const struct profile *profile = &stacks->profile;
	if (profile->metrics.count == 0)
		return error_hint(error_new("the profile ends before it says what was measured"),
				  "copy the file again, or repeat the run");
	AUTO(buffer_release) struct buffer names = {0};
	for (uint32_t i = 0; i < profile->metrics.count; i++) {
		const struct metric *metric = &profile->metrics.items[i];
		AUTO(memory_release)
		char *net = metric_is_increase(profile, (struct metric_id){i})
				    ? metric_net_name(metric)
				    : NULL;
		if (!name || strcmp(name, metric->name) == 0 || (net && strcmp(name, net) == 0)) {
			out->index = i;
			return NULL;
		}
		buffer_printf(&names, "%s%s", i ? ", " : "", metric->name);
	}
	return error_hint(error_new("the profile has no metric '%s'", name), "it has %s",
			  buffer_text(&names));
}
