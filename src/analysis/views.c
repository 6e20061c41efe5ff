#include "analysis/views.h"

#include <string.h>

/// What a key function goes by.
struct key_source {
	const struct profile *profile;
	/// By frame.
	const uint32_t *frame_keys;
	/// By function.
	const bool *matches;
};

static uint32_t function_of(const struct profile *profile, struct stack stack)
{
	return profile->frames.items[stack.frame.index].function.index;
}

static uint32_t key_by_function(const void *context, struct stack stack)
{
	const struct key_source *source = context;
	return function_of(source->profile, stack);
}

static uint32_t key_by_frame(const void *context, struct stack stack)
{
	const struct key_source *source = context;
	return source->frame_keys[stack.frame.index];
}

static uint32_t key_by_match(const void *context, struct stack stack)
{
	const struct key_source *source = context;
	return source->matches[function_of(source->profile, stack)] ? 0 : NO_INDEX;
}

static uint32_t key_by_caller(const void *context, struct stack stack)
{
	const struct key_source *source = context;
	const struct profile *profile = source->profile;
	if (!source->matches[function_of(profile, stack)])
		return NO_INDEX;
	if (stack_is_base(stack.parent))
		return stack.parent.index == STACK_CUT.index ? CALLER_CUT : CALLER_NONE;
	return CALLER_FUNCTION + function_of(profile, profile->stacks.items[stack.parent.index]);
}

static uint32_t key_by_callee(const void *context, struct stack stack)
{
	const struct key_source *source = context;
	const struct profile *profile = source->profile;
	if (stack_is_base(stack.parent) ||
	    !source->matches[function_of(profile, profile->stacks.items[stack.parent.index])])
		return NO_INDEX;
	return function_of(profile, stack);
}

struct computation {
	const struct profile *profile;
	const weight_list *weights;
	struct usage_adder *adder;
	struct views *views;
};

static struct usage_table add_up(const struct computation *work, stack_key_function *key_of,
				 struct key_source source, size_t key_count)
{
	source.profile = work->profile;
	usage_adder_set_keys(work->adder, key_of, &source, key_count);
	return usage_adder_table(work->adder, work->weights->items, work->weights->count);
}

static struct usage_table add_up_modules(const struct computation *work)
{
	const struct profile *profile = work->profile;
	AUTO(memory_release) uint32_t *keys = indices_new(profile->frames.count);
	for (size_t i = 0; i < profile->frames.count; i++)
		keys[i] = profile->functions.items[profile->frames.items[i].function.index]
				  .module.index;
	return add_up(work, key_by_frame, (struct key_source){.frame_keys = keys},
		      profile->modules.count);
}

uint32_t *views_line_keys(const struct profile *profile, const bool *matches)
{
	uint32_t *keys = indices_new(profile->frames.count);
	AUTO(string_table_release) struct string_table places = {0};
	AUTO(vec_release) VEC(uint32_t) first_frames = {0};
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct frame *frame = &profile->frames.items[i];
		if (matches && !matches[frame->function.index])
			continue;
		AUTO(memory_release)
		char *text = string_format("%x %x %s", matches ? 0 : frame->function.index,
					   frame->line, frame->file);
		uint32_t place = string_table_intern(&places, text);
		if (place >= first_frames.count)
			VEC_PUSH(&first_frames, i);
		keys[i] = first_frames.items[place];
	}
	return keys;
}

static struct usage_table add_up_lines(const struct computation *work, const bool *matches)
{
	AUTO(memory_release) uint32_t *keys = views_line_keys(work->profile, matches);
	return add_up(work, key_by_frame, (struct key_source){.frame_keys = keys},
		      work->profile->frames.count);
}

/// The adder's keys must be the functions.
static void add_up_threads(const struct computation *work)
{
	struct views *views = work->views;
	size_t thread_count = work->profile->threads.count;
	VEC_RESERVE(&views->threads, thread_count);
	for (uint32_t i = 0; i < thread_count; i++) {
		struct amount *sums = memory_new(work->profile->metrics.count, sizeof(*sums));
		VEC_PUSH(&views->threads, (struct thread_view){.thread = {i}, .sums = sums});
	}
	VEC_FOREACH(weight, work->weights)
		amount_add(&views->threads.items[weight->thread.index].sums[weight->metric.index],
			   weight_amount(weight));
	if (!views->request.threads)
		return;

	AUTO(memory_release) weight_list *by_thread = memory_new(thread_count, sizeof(*by_thread));
	VEC_FOREACH(weight, work->weights)
		VEC_PUSH(&by_thread[weight->thread.index], *weight);
	for (size_t i = 0; i < thread_count; i++) {
		views->threads.items[i].functions =
			usage_adder_table(work->adder, by_thread[i].items, by_thread[i].count);
		vec_release(&by_thread[i]);
	}
}

static bool *find_only_inlined(const struct profile *profile)
{
	bool *only_inlined = memory_new(profile->functions.count, sizeof(*only_inlined));
	VEC_FOREACH(frame, &profile->frames)
		only_inlined[frame->function.index] = true;
	VEC_FOREACH(frame, &profile->frames)
		only_inlined[frame->function.index] &= frame->inlined;
	return only_inlined;
}

bool *views_match(const struct views *views, const char *pattern, struct closeup *closeup)
{
	AUTO(string_list_release) string_list patterns = {0};
	AUTO(string_list_release) string_list idle = {0};
	string_list_add(&patterns, pattern);
	bool *matches = functions_matching(&views->stacks->profile, &patterns, &idle);
	closeup->pattern = pattern;
	VEC_FOREACH(function, &views->functions.keys)
		if (matches[*function])
			VEC_PUSH(&closeup->functions, (struct function_id){*function});
	return matches;
}

static struct error *explain_no_match(const struct views *views, const char *pattern)
{
	struct error *err =
		error_new("no %sstack has a function that matches '%s'",
			  stack_filter_is_set(views->stacks->filter) ? "kept " : "", pattern);
	// Fortran's sources spell a name in any case, and never with the linker's underscore.
	AUTO(memory_release) char *external = string_format("%s_", pattern);
	VEC_FOREACH(function, &views->stacks->profile.functions)
		if (strcmp(function->name, pattern) != 0 &&
		    (strcasecmp(function->name, pattern) == 0 ||
		     strcasecmp(function->name, external) == 0))
			return error_hint(err, "the profile has '%s'", function->name);
	return error_hint(err,
			  "`hotseat report --all` lists the functions; a * stands for any text");
}

static struct error *add_up_closeup(const struct computation *work, const char *pattern,
				    struct closeup *closeup)
{
	if (!pattern)
		return NULL;
	struct views *views = work->views;
	AUTO(memory_release) bool *matches = views_match(views, pattern, closeup);
	if (closeup->functions.count == 0)
		return explain_no_match(views, pattern);

	struct key_source source = {.matches = matches};
	size_t function_count = work->profile->functions.count;
	closeup->whole = add_up(work, key_by_match, source, 1);
	if (closeup == &views->callers)
		closeup->rows =
			add_up(work, key_by_caller, source, CALLER_FUNCTION + function_count);
	else if (closeup == &views->callees)
		closeup->rows = add_up(work, key_by_callee, source, function_count);
	else
		closeup->rows = add_up_lines(work, matches);
	return NULL;
}

struct error *views_compute(const struct stack_set *stacks, const struct view_request *request,
			    struct views *out)
{
	const struct profile *profile = &stacks->profile;
	*out = (struct views){.stacks = stacks, .request = *request};
	AUTO(usage_adder_release) struct usage_adder *adder = usage_adder_new(profile);
	struct computation work = {profile, &stacks->weights, adder, out};

	out->functions =
		add_up(&work, key_by_function, (struct key_source){0}, profile->functions.count);
	add_up_threads(&work);
	out->only_inlined = find_only_inlined(profile);
	if (request->modules)
		out->modules = add_up_modules(&work);
	if (request->lines)
		out->lines = add_up_lines(&work, NULL);
	if (request->tree)
		out->tree = path_tree_build(profile, RECURSION_FOLDED);

	struct error *err = add_up_closeup(&work, request->callers, &out->callers);
	if (!err)
		err = add_up_closeup(&work, request->callees, &out->callees);
	if (!err)
		err = add_up_closeup(&work, request->source, &out->source);
	return err;
}

static void closeup_release(struct closeup *closeup)
{
	vec_release(&closeup->functions);
	usage_table_release(&closeup->whole);
	usage_table_release(&closeup->rows);
}

void views_release(struct views *views)
{
	usage_table_release(&views->functions);
	free(views->only_inlined);
	VEC_FOREACH(thread, &views->threads) {
		free(thread->sums);
		usage_table_release(&thread->functions);
	}
	vec_release(&views->threads);
	usage_table_release(&views->modules);
	usage_table_release(&views->lines);
	closeup_release(&views->callers);
	closeup_release(&views->callees);
	closeup_release(&views->source);
	closeup_release(&views->disassembly);
	path_tree_release(&views->tree);
}
