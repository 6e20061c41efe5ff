#include "analysis/analysis.h"

#include <assert.h>

#include "analysis/call_tree.h"
#include "profile/facts.h"

/// One function in one thread.
struct tally {
	struct call_stats stats;
	uint32_t thread;
	uint32_t open_calls;
};

struct open_call {
	/// On the thread's clock, which stands still during hotseat's own time.
	uint64_t start_ns;
	struct tally *caller;
};

struct thread_state {
	VEC(struct open_call) stack;
	/// The innermost open call.
	struct tally *current;
	uint64_t last_ns;
	uint64_t own_ns;
	bool started;
};

struct analysis {
	VEC(struct thread_state) threads;
	VEC(struct tally *) tallies;
	struct index_map tally_by_thread_and_function;
	/// By function: the tally that it used last, which saves a look-up within a batch.
	VEC(struct tally *) recent;
	/// The caller of the outermost calls. It belongs to no thread.
	struct tally outside;
	uint64_t unwound_calls;
	uint64_t abandoned_calls;
	struct call_tree *tree;
	struct teams *teams;
	struct counters *counters;
};

struct analysis *analysis_new(bool with_tree)
{
	struct analysis *analysis = memory_new(1, sizeof(*analysis));
	analysis->outside.thread = NO_INDEX;
	analysis->tree = with_tree ? call_tree_new() : NULL;
	analysis->teams = teams_new();
	analysis->counters = counters_new();
	return analysis;
}

static __attribute__((noinline)) struct tally *look_up_tally(struct analysis *analysis,
							     uint32_t thread, uint32_t function)
{
	uint64_t key = index_pair(thread, function);
	uint32_t index = index_map_get(&analysis->tally_by_thread_and_function, key);
	if (index == NO_INDEX) {
		struct tally *tally = memory_new(1, sizeof(*tally));
		tally->thread = thread;
		tally->stats.function.index = function;
		index = analysis->tallies.count;
		index_map_put(&analysis->tally_by_thread_and_function, key, index);
		VEC_PUSH(&analysis->tallies, tally);
	}
	while (analysis->recent.count <= function)
		VEC_PUSH(&analysis->recent, &analysis->outside);
	analysis->recent.items[function] = analysis->tallies.items[index];
	return analysis->recent.items[function];
}

static inline struct tally *find_tally(struct analysis *analysis, uint32_t thread,
				       uint32_t function)
{
	if (LIKELY(function < analysis->recent.count &&
		   analysis->recent.items[function]->thread == thread))
		return analysis->recent.items[function];
	return look_up_tally(analysis, thread, function);
}

/// A call's time is first all its own, and is taken back from its caller. The caller's self time
/// wraps below zero until it has ended too.
static inline void count_call(struct tally *callee, struct tally *caller, uint64_t duration_ns)
{
	struct call_stats *stats = &callee->stats;
	stats->timed_calls++;
	stats->self_ns += duration_ns;
	caller->stats.self_ns -= duration_ns;
	if (LIKELY(callee->open_calls == 0))
		stats->total_ns += duration_ns;
	else
		stats->nested_ns += (double)(int64_t)duration_ns;
	if (!LIKELY(duration_ns <= stats->worst_ns))
		stats->worst_ns = duration_ns;
}

static inline void enter(struct thread_state *thread, struct tally *callee, uint64_t time_ns)
{
	VEC_PUSH(&thread->stack, (struct open_call){time_ns - thread->own_ns, thread->current});
	thread->current = callee;
	callee->open_calls++;
}

static inline void leave(struct thread_state *thread, uint64_t time_ns)
{
	assert(thread->stack.count > 0);
	struct open_call frame = thread->stack.items[--thread->stack.count];
	thread->current->open_calls--;
	count_call(thread->current, frame.caller, time_ns - thread->own_ns - frame.start_ns);
	thread->current = frame.caller;
}

static struct thread_state *find_thread(struct analysis *analysis, const struct event_batch *batch)
{
	while (analysis->threads.count <= batch->thread.index)
		VEC_PUSH(&analysis->threads, (struct thread_state){.current = &analysis->outside});
	struct thread_state *thread = &analysis->threads.items[batch->thread.index];
	if (!thread->started)
		thread->last_ns = batch->times_ns[0];
	thread->started = true;
	return thread;
}

static __attribute__((noinline)) void
add_team_step(struct analysis *analysis, const struct thread_state *thread, struct thread_id id,
	      const struct event_detail *detail, uint64_t time_ns)
{
	if (thread->stack.count == 0)
		return;
	teams_add(analysis->teams,
		  &(struct team_step){
			  .detail = detail,
			  .thread = id,
			  .time_ns = time_ns,
			  .own_ns = thread->own_ns,
			  .function = thread->current->stats.function,
			  .open_ns = time_ns - thread->own_ns - VEC_LAST(&thread->stack).start_ns,
		  });
}

static __attribute__((noinline)) void add_rare_event(struct analysis *analysis,
						     struct thread_state *thread,
						     const struct event_batch *batch,
						     size_t position)
{
	uint32_t code = batch->codes[position];
	uint64_t time_ns = batch->times_ns[position];
	if (code == EVENT_OWN_TIME)
		thread->own_ns +=
			time_ns - (position ? batch->times_ns[position - 1] : thread->last_ns);
	if (code == EVENT_UNWIND || code == EVENT_ABANDON)
		leave(thread, time_ns);
	analysis->unwound_calls += code == EVENT_UNWIND;
	analysis->abandoned_calls += code == EVENT_ABANDON;
}

void analysis_add(struct analysis *analysis, const struct event_batch *batch)
{
	if (batch->count == 0)
		return;
	if (analysis->tree)
		call_tree_add(analysis->tree, batch);
	counters_add(analysis->counters, batch);

	const struct event_batch events = *batch;
	const struct event_detail *detail = events.details;
	struct thread_state *thread = find_thread(analysis, batch);
	for (size_t i = 0; i < events.count; i++) {
		uint32_t code = events.codes[i];
		if (code >= EVENT_ENTER) {
			struct tally *callee =
				find_tally(analysis, events.thread.index, code - EVENT_ENTER);
			// Where calls are frequent, most of them call nothing, and need no frame.
			if (LIKELY(i + 1 < events.count && events.codes[i + 1] == EVENT_LEAVE)) {
				count_call(callee, thread->current,
					   events.times_ns[i + 1] - events.times_ns[i]);
				i++;
			} else {
				enter(thread, callee, events.times_ns[i]);
			}
		} else if (LIKELY(code == EVENT_LEAVE)) {
			leave(thread, events.times_ns[i]);
		} else if (code == EVENT_DETAIL) {
			if (detail_form(detail->kind) == FORM_TEAM)
				add_team_step(analysis, thread, events.thread, detail,
					      events.times_ns[i]);
			detail++;
		} else {
			add_rare_event(analysis, thread, batch, i);
		}
	}
	thread->last_ns = events.times_ns[events.count - 1];
}

static void add_open_calls(const struct thread_state *thread, call_stats_list *out)
{
	const struct tally *callee = thread->current;
	for (size_t depth = thread->stack.count; depth-- > 0;) {
		struct open_call frame = thread->stack.items[depth];
		uint64_t duration_ns = thread->last_ns - thread->own_ns - frame.start_ns;
		out->items[callee->stats.function.index].self_ns += duration_ns;
		if (depth > 0)
			out->items[frame.caller->stats.function.index].self_ns -= duration_ns;
		callee = frame.caller;
	}
}

static void add_stats(struct call_stats *whole, const struct call_stats *part)
{
	whole->timed_calls += part->timed_calls;
	whole->self_ns += part->self_ns;
	whole->total_ns += part->total_ns;
	whole->nested_ns += part->nested_ns;
	if (part->worst_ns > whole->worst_ns)
		whole->worst_ns = part->worst_ns;
}

void analysis_peek(struct analysis *analysis, call_stats_list *out)
{
	out->count = 0;
	for (uint32_t i = 0; i < analysis->recent.count; i++)
		VEC_PUSH(out, (struct call_stats){.function = {i}});
	VEC_FOREACH(tally, &analysis->tallies)
		add_stats(&out->items[(*tally)->stats.function.index], &(*tally)->stats);
	VEC_FOREACH(thread, &analysis->threads)
		add_open_calls(thread, out);
}

static void add_tally(struct summary *summary, const struct tally *tally)
{
	const struct call_stats *part = &tally->stats;
	assert(part->function.index < summary->functions.count);
	assert(tally->thread < summary->threads.count);
	add_stats(&summary->functions.items[part->function.index], part);

	struct thread_summary *thread = &summary->threads.items[tally->thread];
	VEC_PUSH(&thread->functions, *part);
	thread->calls += part->timed_calls;
	thread->traced_ns += part->self_ns;
	summary->timed_calls += part->timed_calls;
	summary->traced_ns += part->self_ns;
}

/// A call that was broken off and resumed has had its parts counted as calls.
static void discount_resumed_calls(struct summary *summary, const struct profile *profile)
{
	VEC_FOREACH(stats, &summary->functions) {
		uint64_t resumed = profile_count(profile, FACT_OF_FUNCTION, stats->function.index,
						 FACT_RESUMED_CALLS);
		if (resumed < stats->timed_calls) {
			stats->timed_calls -= resumed;
			summary->timed_calls -= resumed;
		}
	}
}

struct summary analysis_finish(struct analysis *analysis, const struct profile *profile)
{
	struct summary summary = {
		.unwound_calls = analysis->unwound_calls,
		.abandoned_calls = analysis->abandoned_calls,
		.has_tree = analysis->tree != NULL,
		.parallel_regions = teams_finish(analysis->teams),
		.counters = counters_finish(analysis->counters, profile->functions.count),
	};
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		uint64_t untimed = profile_count(profile, FACT_OF_FUNCTION, i, FACT_UNTIMED_CALLS);
		uint64_t merged = profile_count(profile, FACT_OF_FUNCTION, i, FACT_MERGED_CALLS);
		VEC_PUSH(&summary.functions, (struct call_stats){.function = {i},
								 .untimed_calls = untimed,
								 .merged_calls = merged});
		summary.untimed_calls += untimed;
		summary.merged_calls += merged;
	}

	assert(analysis->threads.count <= profile->threads.count);
	VEC_FOREACH(thread, &analysis->threads) {
		summary.open_calls += thread->stack.count;
		while (thread->stack.count > 0)
			leave(thread, thread->last_ns);
		summary.own_ns += thread->own_ns;
		VEC_PUSH(&summary.threads, (struct thread_summary){.own_ns = thread->own_ns});
	}
	while (summary.threads.count < profile->threads.count)
		VEC_PUSH(&summary.threads, (struct thread_summary){0});

	VEC_FOREACH(tally, &analysis->tallies)
		add_tally(&summary, *tally);
	discount_resumed_calls(&summary, profile);
	if (analysis->tree)
		summary.tree_cut_calls = call_tree_finish(analysis->tree, &summary.tree);
	return summary;
}

void analysis_free(struct analysis *analysis)
{
	VEC_FOREACH(thread, &analysis->threads)
		vec_release(&thread->stack);
	VEC_FOREACH(tally, &analysis->tallies)
		free(*tally);
	vec_release(&analysis->threads);
	vec_release(&analysis->tallies);
	vec_release(&analysis->recent);
	index_map_release(&analysis->tally_by_thread_and_function);
	if (analysis->tree)
		call_tree_free(analysis->tree);
	teams_free(analysis->teams);
	counters_free(analysis->counters);
	free(analysis);
}
