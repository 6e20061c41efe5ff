#include "sched/indirect.h"

#include <math.h>

#include "base/sorted.h"
#include "sched/loop_verdict.h"
#include "sched/warmup_even.h"
#include "sched/warmup_mix.h"
#include "symbols/unwind_table.h"

enum {
	/// How far a function is read past its last sample, if nothing says where it ends.
	UNKNOWN_TAIL_BYTES = 1024,
};

typedef VEC(struct function_loops *) function_list;

struct analysis {
	uint64_t period_ns;
	/// For the pool: the median age.
	uint64_t young_ns;
	struct mix_pool pool;
	double pooled_samples;
	/// What the mix found, until it joins the result.
	struct indirect_loss mixed;
	struct indirect_loss result;
};

static int compare_places(const void *left_item, const void *right_item)
{
	const struct code_location *left = &((const struct aged_sample *)left_item)->location;
	const struct code_location *right = &((const struct aged_sample *)right_item)->location;
	return left->module != right->module ? COMPARE(left->module, right->module)
					     : COMPARE(left->address, right->address);
}

/// Sets the sites of one module's samples, which are in order of address.
static void place_in_file(const struct elf_file *file, struct aged_sample *samples, size_t count,
			  function_list *functions)
{
	AUTO(unwind_table_release) struct unwind_table *table = unwind_table_new(file);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		uint64_t start;
		uint64_t next_start;
		if (!unwind_table_function_start(table, samples[first].location.address, &start))
			continue;
		while (end < count &&
		       (samples[end].location.address == samples[end - 1].location.address ||
			(unwind_table_function_start(table, samples[end].location.address,
						     &next_start) &&
			 next_start == start)))
			end++;
		uint64_t last = samples[end - 1].location.address;
		uint64_t stop = unwind_table_entry_end(table, last);
		VEC_PUSH(functions,
			 function_loops_new(file, start,
					    stop > last ? stop : last + UNKNOWN_TAIL_BYTES));
		for (size_t i = first; i < end; i++)
			function_loops_site(VEC_LAST(functions), samples[i].location.address,
					    &samples[i].site);
	}
}

static void place_samples(struct aged_samples *samples, const struct elf_file *const *files,
			  size_t file_count, function_list *functions)
{
	VEC_SORT(&samples->kept, compare_places);
	struct aged_sample *items = samples->kept.items;
	for (size_t first = 0, end = 0; first < samples->kept.count; first = end) {
		uint32_t module = items[first].location.module;
		while (end < samples->kept.count && items[end].location.module == module)
			end++;
		if (module < file_count && files[module])
			place_in_file(files[module], items + first, end - first, functions);
	}
}

static void add_loss(struct warmup_loss *sum, struct warmup_loss part)
{
	sum->is_known |= part.is_known;
	sum->samples += part.samples;
	sum->variance += part.variance;
}

/// The loss goes to the loop's accesses, by their share of its younger samples.
static void charge_loop(struct indirect_loss *result, struct sample_span loop, double samples)
{
	size_t young = loop.count / 2;
	size_t accesses = 0;
	for (size_t i = 0; i < young; i++)
		accesses += loop.items[i]->site.shows_access;
	for (size_t i = 0; i < young; i++)
		if (loop.items[i]->site.shows_access || accesses == 0)
			VEC_PUSH(&result->charges,
				 (struct cold_charge){loop.items[i]->thread,
						      loop.items[i]->location,
						      samples / (double)(accesses ?: young)});
}

static enum speed_method analyse_loop(struct analysis *analysis, struct sample_span loop,
				      struct sample_span work)
{
	AUTO(sample_groups_release) sample_groups stretches = samples_by_stretch(loop);
	struct warmup_loss mix = {0};
	struct mix_pool pool = analysis->pool;
	double thin_samples = 0;
	double thick_samples = 0;
	VEC_FOREACH(stretch, &stretches) {
		if (!stretch->items[0]->site.stretch_has_access)
			continue;
		if (stretch->count >= WARMUP_MIN_SAMPLES) {
			add_loss(&mix, warmup_mix_loss(span_of(stretch)));
			thick_samples += (double)stretch->count;
		} else {
			mix_pool_add(&pool, span_of(stretch), analysis->young_ns);
			thin_samples += (double)stretch->count;
		}
	}
	struct loop_loss found = {mix, SPEED_BY_MIX};
	if (thick_samples + thin_samples >= WARMUP_MIN_SAMPLES)
		found = loop_loss_choose(mix, loop, work, analysis->period_ns);
	// Counters speak for the whole loop, and the mix for its busy stretches alone.
	if (found.method == SPEED_BY_MIX) {
		analysis->pool = pool;
		analysis->pooled_samples += thin_samples;
	} else {
		thick_samples += thin_samples;
	}

	struct indirect_loss *result =
		found.method == SPEED_BY_MIX ? &analysis->mixed : &analysis->result;
	add_loss(&result->loss, found.loss);
	result->by_method[found.method] += found.loss.samples;
	if (loss_stands_out(found.loss))
		charge_loop(result, loop, found.loss.samples);
	if (thick_samples > 0 && !loop_is_seen_warm(loop, found.loss, thick_samples))
		analysis->result.never_warm += fmax(0, thick_samples - fmax(0, found.loss.samples));
	return found.method;
}

/// Replaces the loops' separate mixes by one, where that is sound.
static bool analyse_evenly(struct indirect_loss *mixed, struct sample_span all)
{
	AUTO(sample_groups_release) sample_groups loops = samples_by_loop(all);
	struct warmup_loss loss = warmup_even_loss(all, &loops);
	if (!loss.is_known || !slices_are_long(all))
		return false;
	mixed->loss = loss;
	mixed->charges.count = 0;
	if (!loss_stands_out(loss))
		return true;

	AUTO(memory_release) double *parts = memory_new(loops.count, sizeof(*parts));
	warmup_even_parts(all, &loops, parts);
	double sum = 0;
	for (size_t i = 0; i < loops.count; i++)
		sum += parts[i];
	// A part is of the young third alone, and may stand for up to three times itself.
	for (size_t i = 0; i < loops.count; i++)
		if (parts[i] > 0)
			charge_loop(mixed, span_of(&loops.items[i]),
				    parts[i] * fmin(3, loss.samples / sum));
	return true;
}

static void add_pool(struct analysis *analysis, struct sample_span all)
{
	struct indirect_loss *mixed = &analysis->mixed;
	struct warmup_loss pooled = mix_pool_loss(&analysis->pool);
	add_loss(&mixed->loss, pooled);
	if (!slices_are_long(all))
		analysis->result.not_compared +=
			fmax(0, analysis->pooled_samples - fmax(0, pooled.samples));
}

static void analyse_loops(struct analysis *analysis, struct sample_span placed)
{
	AUTO(sample_groups_release) sample_groups loops = samples_by_loop(placed);
	AUTO(index_map_release) struct index_map mixed_loops = {0};
	VEC_FOREACH(loop, &loops) {
		AUTO(vec_release) sample_list time = {0};
		AUTO(vec_release) sample_list work = {0};
		for (size_t i = 0; i < loop->count; i++)
			VEC_PUSH(loop->items[i]->is_work ? &work : &time, loop->items[i]);
		if (analyse_loop(analysis, span_of(&time), span_of(&work)) == SPEED_BY_MIX)
			index_map_put(&mixed_loops, (uintptr_t)loop->items[0]->site.loop, 0);
	}

	AUTO(vec_release) sample_list left = {0};
	for (size_t i = 0; i < placed.count; i++)
		if (!placed.items[i]->is_work &&
		    index_map_get(&mixed_loops, (uintptr_t)placed.items[i]->site.loop) != NO_INDEX)
			VEC_PUSH(&left, placed.items[i]);
	if (!analyse_evenly(&analysis->mixed, span_of(&left)))
		add_pool(analysis, span_of(&left));

	struct indirect_loss *result = &analysis->result;
	add_loss(&result->loss, analysis->mixed.loss);
	result->by_method[SPEED_BY_MIX] = analysis->mixed.loss.samples;
	VEC_FOREACH(charge, &analysis->mixed.charges)
		VEC_PUSH(&result->charges, *charge);
	indirect_loss_release(&analysis->mixed);
}

static void scale_loss(struct indirect_loss *result, double factor)
{
	result->loss.samples *= factor;
	result->loss.variance *= factor * factor;
	for (size_t method = 0; method < SPEED_METHOD_COUNT; method++)
		result->by_method[method] *= factor;
	result->after_system_calls *= factor;
	result->at_accesses *= factor;
	result->never_warm *= factor;
	result->not_compared *= factor;
	VEC_FOREACH(charge, &result->charges)
		charge->samples *= factor;
}

struct indirect_loss indirect_loss_find(struct aged_samples *samples,
					const struct elf_file *const *files, size_t file_count)
{
	if (samples->kept.count == 0)
		return (struct indirect_loss){0};
	AUTO(vec_release) function_list functions = {0};
	place_samples(samples, files, file_count, &functions);
	VEC_SORT_BY(&samples->kept, age_ns);

	struct analysis analysis = {
		.period_ns = samples->period_ns,
		.young_ns = samples->kept.items[samples->kept.count / 2].age_ns,
	};
	if (analysis.young_ns > WARMUP_HORIZON_NS)
		analysis.young_ns = WARMUP_HORIZON_NS;
	AUTO(vec_release) sample_list placed = {0};
	struct indirect_loss *result = &analysis.result;
	VEC_FOREACH(sample, &samples->kept) {
		bool may_be_cold = !sample->is_work && sample->age_ns < WARMUP_HORIZON_NS;
		result->at_accesses += may_be_cold && sample->site.shows_access;
		if (!sample->site.loop)
			result->not_compared += may_be_cold;
		else if (sample->site.follows_system_call)
			result->after_system_calls += !sample->is_work;
		else
			VEC_PUSH(&placed, sample);
	}
	analyse_loops(&analysis, span_of(&placed));

	VEC_FOREACH(function, &functions)
		function_loops_free(*function);
	scale_loss(result, (double)samples->seen / (double)samples->kept.count);
	result->work_samples = (double)samples->work_seen;
	return analysis.result;
}

void indirect_loss_release(struct indirect_loss *loss)
{
	vec_release(&loss->charges);
}
