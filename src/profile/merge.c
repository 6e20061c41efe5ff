#include "profile/merge.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "profile/causal_facts.h"
#include "profile/communicators.h"
#include "profile/imported.h"
#include "profile/simulated.h"

static uint32_t merge_metric(struct profile *whole, struct metric metric)
{
	VEC_FOREACH(other, &whole->metrics)
		if (strcmp(other->name, metric.name) == 0 && strcmp(other->unit, metric.unit) == 0)
			return other - whole->metrics.items;
	return profile_add_metric(whole, metric).index;
}

static uint32_t merge_module(struct profile *whole, size_t earlier_count, struct module module)
{
	for (uint32_t i = 0; i < earlier_count; i++) {
		const struct module *other = &whole->modules.items[i];
		if (*module.build_id && strcmp(other->build_id, module.build_id) == 0)
			return i;
		if (strcmp(other->path, module.path) != 0)
			continue;
		if (*module.build_id && *other->build_id)
			profile_add_warning(
				whole,
				"the files are of different builds of %s, whose lines and instructions need not correspond",
				module.path);
		return i;
	}
	return profile_intern_module(whole, module).index;
}

static uint32_t intern_key(struct profile_merge *merge, const struct function *function)
{
	AUTO(memory_release)
	char *key = string_format("%u %zu %s%s", function->module.index, strlen(function->symbol),
				  function->symbol, function->file);
	return string_table_intern(&merge->keys, key);
}

/// Unequal sites seldom have the same key, and then only stay apart from their equals.
static uint64_t site_key(const struct code_site *site)
{
	const uint64_t odd_mixer = 0xd6e8feb86659fd93;
	return site->address + site->frame.index * odd_mixer;
}

static void index_whole(struct profile_merge *merge)
{
	size_t count = merge->whole->functions.count;
	for (size_t i = 0; i < count; i++) {
		VEC_PUSH(&merge->taken, false);
		VEC_PUSH(&merge->next_alike, NO_INDEX);
	}
	for (size_t i = count; i-- > 0;) {
		uint32_t key = intern_key(merge, &merge->whole->functions.items[i]);
		merge->next_alike.items[i] = index_map_get(&merge->candidates, key);
		index_map_put(&merge->candidates, key, i);
	}
	merge->earlier_modules = merge->whole->modules.count;
	merge->earlier_stacks = merge->whole->stacks.count;
	merge->earlier_sites = merge->whole->sites.count;
	for (size_t i = 0; i < merge->earlier_sites; i++)
		index_map_put(&merge->sites_by_key, site_key(&merge->whole->sites.items[i]), i);
	merge->indexed = true;
}

/// Among functions that are alike, the one at the same line is the best match.
static uint32_t find_match(struct profile_merge *merge, const struct function *function)
{
	uint32_t match = NO_INDEX;
	uint32_t first = index_map_get(&merge->candidates, intern_key(merge, function));
	for (uint32_t i = first; i != NO_INDEX; i = merge->next_alike.items[i]) {
		const struct function *other = &merge->whole->functions.items[i];
		if (merge->taken.items[i])
			continue;
		if (other->line == function->line && other->ordinal == function->ordinal)
			return i;
		if (match == NO_INDEX)
			match = i;
	}
	return match;
}

static uint32_t merge_function(struct profile_merge *merge, struct function function)
{
	function.module.index = merge->modules.items[function.module.index];
	uint32_t match = find_match(merge, &function);
	if (match != NO_INDEX) {
		merge->taken.items[match] = true;
		return match;
	}
	uint32_t next = merge->whole->functions.count;
	while (profile_intern_function(merge->whole, function).index != next)
		function.ordinal++;
	return next;
}

/// Those who sum events need to know this of a function before the other facts are merged.
static void merge_region(struct profile_merge *merge, uint32_t function)
{
	const char *label = profile_text(merge->part, FACT_OF_FUNCTION, function, FACT_REGION);
	if (label)
		profile_set_fact(merge->whole,
				 (struct fact){FACT_OF_FUNCTION, merge->functions.items[function],
					       FACT_REGION, .text = label});
}

static uint32_t merge_frame(struct profile_merge *merge, struct frame frame)
{
	frame.function.index = merge->functions.items[frame.function.index];
	return profile_intern_frame(merge->whole, frame).index;
}

/// The stacks of the first profile keep their ids, which saves looking up millions.
static struct stack_id stack_in_whole(const struct profile_merge *merge, struct stack_id stack)
{
	if (merge->earlier_stacks > 0 && !stack_is_base(stack))
		stack.index = merge->stacks.items[stack.index];
	return stack;
}

static void merge_stacks(struct profile_merge *merge)
{
	struct profile *whole = merge->whole;
	size_t done = merge->earlier_stacks > 0 ? merge->stacks.count : whole->stacks.count;
	for (size_t i = done; i < merge->part->stacks.count; i++) {
		struct stack stack = merge->part->stacks.items[i];
		struct stack_id parent = stack_in_whole(merge, stack.parent);
		struct frame_id frame = {merge->frames.items[stack.frame.index]};
		if (merge->earlier_stacks > 0)
			VEC_PUSH(&merge->stacks, profile_intern_stack(whole, parent, frame).index);
		else
			VEC_PUSH(&whole->stacks, (struct stack){parent, frame});
	}
}

/// The sites of the first profile keep their ids, as its stacks do.
static struct site_id site_in_whole(const struct profile_merge *merge, struct site_id site)
{
	if (merge->earlier_sites > 0 && site.index != NO_INDEX)
		site.index = merge->sites.items[site.index];
	return site;
}

static uint32_t merge_site(struct profile_merge *merge, const struct code_site *site)
{
	struct profile *whole = merge->whole;
	uint32_t index = index_map_get(&merge->sites_by_key, site_key(site));
	if (index != NO_INDEX && whole->sites.items[index].address == site->address &&
	    whole->sites.items[index].frame.index == site->frame.index)
		return index;
	VEC_PUSH(&whole->sites, *site);
	return whole->sites.count - 1;
}

static void merge_sites(struct profile_merge *merge)
{
	size_t done = merge->earlier_sites > 0 ? merge->sites.count : merge->whole->sites.count;
	for (size_t i = done; i < merge->part->sites.count; i++) {
		struct code_site site = merge->part->sites.items[i];
		site.frame.index = merge->frames.items[site.frame.index];
		uint32_t index = merge_site(merge, &site);
		if (merge->earlier_sites > 0)
			VEC_PUSH(&merge->sites, index);
	}
}

static uint32_t merge_communicator(struct profile *whole, struct communicator communicator)
{
	AUTO(memory_release)
	char *key = string_format("%" PRIx64 " %s %s", communicator.key, communicator.members,
				  communicator.remote_members);
	uint32_t index = string_table_intern(&whole->communicator_keys, key);
	if (index == whole->communicators.count)
		profile_add_communicator(whole, communicator);
	return index;
}

static void merge_definitions(struct profile_merge *merge)
{
	const struct profile *part = merge->part;
	if (!merge->indexed)
		index_whole(merge);
	for (size_t i = merge->metrics.count; i < part->metrics.count; i++) {
		VEC_PUSH(&merge->metrics, merge_metric(merge->whole, part->metrics.items[i]));
		merge->renumbers_details |= merge->metrics.items[i] != i;
	}
	for (size_t i = merge->modules.count; i < part->modules.count; i++)
		VEC_PUSH(&merge->modules, merge_module(merge->whole, merge->earlier_modules,
						       part->modules.items[i]));
	for (size_t i = merge->functions.count; i < part->functions.count; i++) {
		VEC_PUSH(&merge->functions, merge_function(merge, part->functions.items[i]));
		merge->renumbers_functions |= merge->functions.items[i] != i;
		merge_region(merge, i);
	}
	for (size_t i = merge->frames.count; i < part->frames.count; i++)
		VEC_PUSH(&merge->frames, merge_frame(merge, part->frames.items[i]));
	merge_stacks(merge);
	merge_sites(merge);
	for (size_t i = merge->threads.count; i < part->threads.count; i++)
		VEC_PUSH(&merge->threads,
			 profile_add_thread(merge->whole, part->threads.items[i]).index);
	for (size_t i = merge->communicators.count; i < part->communicators.count; i++) {
		VEC_PUSH(&merge->communicators,
			 merge_communicator(merge->whole, part->communicators.items[i]));
		merge->renumbers_details |= merge->communicators.items[i] != i;
	}
}

static void renumber_detail(const struct profile_merge *merge, struct event_detail *detail)
{
	enum detail_form form = detail_form(detail->kind);
	if (form == FORM_COUNTER) {
		detail->counter.metric.index = merge->metrics.items[detail->counter.metric.index];
	} else if (form == FORM_MESSAGE || form == FORM_COLLECTIVE) {
		struct communicator_id *id = form == FORM_MESSAGE
						     ? &detail->message.communicator
						     : &detail->collective.communicator;
		id->index = merge->communicators.items[id->index];
	}
}

static void merge_details(struct profile_merge *merge, struct event_batch *batch)
{
	VEC_RESERVE(&merge->details, batch->detail_count);
	for (size_t i = 0; i < batch->detail_count; i++) {
		merge->details.items[i] = batch->details[i];
		renumber_detail(merge, &merge->details.items[i]);
	}
	batch->details = merge->details.items;
}

void profile_merge_batch(struct profile_merge *merge, struct event_batch *batch)
{
	merge_definitions(merge);
	batch->thread.index = merge->threads.items[batch->thread.index];
	if (merge->renumbers_details)
		merge_details(merge, batch);
	if (!merge->renumbers_functions)
		return;
	VEC_RESERVE(&merge->codes, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t code = batch->codes[i];
		if (code >= EVENT_ENTER)
			code = EVENT_ENTER + merge->functions.items[code - EVENT_ENTER];
		merge->codes.items[i] = code;
	}
	batch->codes = merge->codes.items;
}

void profile_merge_weights(struct profile_merge *merge, weight_list *weights)
{
	merge_definitions(merge);
	VEC_FOREACH(weight, weights) {
		weight->metric.index = merge->metrics.items[weight->metric.index];
		weight->thread.index = merge->threads.items[weight->thread.index];
		weight->stack = stack_in_whole(merge, weight->stack);
	}
}

void profile_merge_costs(struct profile_merge *merge, cost_list *costs)
{
	merge_definitions(merge);
	VEC_FOREACH(cost, costs) {
		if (cost->metric.index != COST_CALLS.index)
			cost->metric.index = merge->metrics.items[cost->metric.index];
		cost->thread.index = merge->threads.items[cost->thread.index];
		cost->site = site_in_whole(merge, cost->site);
		cost->callee = site_in_whole(merge, cost->callee);
	}
}

static bool adds_up(const char *fact_name)
{
	static const char *const names[] = {
		FACT_ELAPSED_NS,	FACT_SETUP_NS,
		FACT_STALL_NS,		FACT_LOST_EVENTS,
		FACT_UNMATCHED_RETURNS, FACT_UNTRACED_EXECS,
		FACT_UNTIMED_CALLS,	FACT_UNREAD_BYTES,
		FACT_UNKNOWN_CHUNKS,	FACT_LOST_SAMPLES,
		FACT_LOST_RECORDS,	FACT_THROTTLES,
		FACT_USER_NS,		FACT_SYSTEM_NS,
		FACT_DEEP_SAMPLES,	FACT_DEEP_STOPS,
		FACT_CUT_NO_MEMORY,	FACT_CUT_NO_REGISTER,
		FACT_CUT_NO_RULE,	FACT_CUT_CORRUPT,
		FACT_CUT_TOO_DEEP,	FACT_RESUMED_CALLS,
		FACT_REGION_OVERLAPS,	FACT_REGION_STRAY_ENDS,
		FACT_REGION_UNENDED,	FACT_REGION_TOO_DEEP,
		FACT_UNTIMED_RUNS,	FACT_PREPARE_NS,
		FACT_TOOL_CPU_NS,	FACT_SAMPLING_COST_NS,
		FACT_BURST_SAMPLED_NS,	FACT_HOOK_CPU_NS,
		FACT_MERGED_CALLS,	FACT_UNCOUNTED_PROGRAMS,
		FACT_KILLED_CHILDREN,	FACT_UNPARSED,
		FACT_SAMPLE_COUNT,	CAUSAL_SUMMED_FACTS,
	};
	return TEXT_IS_ONE_OF(fact_name, names) || text_starts_with(fact_name, FACT_COUNTER) ||
	       text_starts_with(fact_name, FACT_PART_ENTRIES);
}

static void merge_warnings(struct profile *whole, const struct profile *part)
{
	AUTO(string_list_release) string_list lines = profile_warnings(part);
	VEC_FOREACH(line, &lines)
		profile_add_warning(whole, "%s", *line);
}

/// Counts add up. Of other numbers the largest stands, and of texts the first.
static void merge_fact(struct profile_merge *merge, struct fact fact)
{
	if (fact.subject == FACT_OF_FUNCTION)
		fact.index = merge->functions.items[fact.index];
	else if (fact.subject == FACT_OF_THREAD)
		fact.index = merge->threads.items[fact.index];
	else if (fact.subject == FACT_OF_MODULE)
		fact.index = merge->modules.items[fact.index];

	const struct fact *old =
		profile_find_fact(merge->whole, fact.subject, fact.index, fact.name);
	if (old && old->text)
		return;
	if (old)
		fact.number = adds_up(fact.name) ? old->number + fact.number
						 : fmax(old->number, fact.number);
	profile_set_fact(merge->whole, fact);
}

static void count_file(struct profile *whole, enum fact_subject subject, uint32_t index)
{
	double count = profile_number(whole, subject, index, FACT_FILE_COUNT) + 1;
	profile_set_fact(whole, (struct fact){subject, index, FACT_FILE_COUNT, .number = count});
}

void profile_merge_finish(struct profile_merge *merge)
{
	struct profile *whole = merge->whole;
	const struct profile *part = merge->part;
	merge_definitions(merge);
	if (!whole->kind) {
		whole->kind = string_table_keep(&whole->strings, part->kind);
		VEC_FOREACH(word, &part->command)
			string_list_add(&whole->command, *word);
	}
	merge_warnings(whole, part);
	experiments_merge(whole, &part->experiments, merge->frames.items);
	VEC_FOREACH(fact, &part->facts)
		merge_fact(merge, *fact);

	count_file(whole, FACT_OF_RUN, 0);
	for (uint32_t i = 0; i < part->functions.count; i++)
		if (profile_count(part, FACT_OF_FUNCTION, i, FACT_PATCHED))
			count_file(whole, FACT_OF_FUNCTION, merge->functions.items[i]);
}

void profile_merge_release(struct profile_merge *merge)
{
	vec_release(&merge->metrics);
	vec_release(&merge->modules);
	vec_release(&merge->frames);
	vec_release(&merge->stacks);
	vec_release(&merge->sites);
	index_map_release(&merge->sites_by_key);
	vec_release(&merge->functions);
	vec_release(&merge->threads);
	string_table_release(&merge->keys);
	index_map_release(&merge->candidates);
	vec_release(&merge->next_alike);
	vec_release(&merge->taken);
	vec_release(&merge->codes);
	vec_release(&merge->communicators);
	vec_release(&merge->details);
}
