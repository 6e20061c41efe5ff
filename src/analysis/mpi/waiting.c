#include "analysis/mpi/waiting.h"

#include "analysis/mpi/delays.h"
#include "profile/facts.h"

enum {
	/// Each takes a pass over the samples.
	MAX_REFINED_CAUSES = 64
};

struct tally {
	struct parallel_summary *parallel;
	struct delays *delays;
	/// By actor.
	uint32_t *places;
	bool *is_helper;
	struct index_map site_by_key;
};

static void on_call(void *context, uint32_t actor, const struct logged_call *call)
{
	delays_call(((struct tally *)context)->delays, actor, call);
}

static struct wait_site *find_site(struct tally *tally, const struct wait_state *wait)
{
	struct parallel_summary *parallel = tally->parallel;
	uint64_t key = index_pair(wait->activity * WAIT_KIND_COUNT + wait->kind, wait->caller);
	uint32_t index = index_map_get(&tally->site_by_key, key);
	if (index != NO_INDEX)
		return &parallel->sites.items[index];
	const struct activity *activities = parallel->job->log.activities.items;
	index_map_put(&tally->site_by_key, key, parallel->sites.count);
	VEC_PUSH(&parallel->sites, (struct wait_site){.kind = wait->kind,
						      .call = activities[wait->activity].function,
						      .caller = activities[wait->caller].function});
	return &VEC_LAST(&parallel->sites);
}

static void on_wait(void *context, const struct wait_state *wait)
{
	struct tally *tally = context;
	struct parallel_summary *parallel = tally->parallel;
	delays_wait(tally->delays, wait);
	struct wait_site *site = find_site(tally, wait);
	site->count++;
	site->waiting_ns += wait->duration_ns;
	parallel->ranks[tally->places[wait->waiter]].waiting_ns[wait->kind] += wait->duration_ns;
	parallel->waiting_ns += wait->duration_ns;
	if (wait->kind == WAIT_FINALIZE)
		parallel->time_ns += wait->duration_ns;
}

static void on_meeting(void *context, uint32_t group, const uint32_t *actors, size_t count)
{
	delays_meeting(((struct tally *)context)->delays, group, actors, count);
}

static int compare_sites(const void *left, const void *right)
{
	return COMPARE(((const struct wait_site *)right)->waiting_ns,
		       ((const struct wait_site *)left)->waiting_ns);
}

static int compare_identities(const void *left, const void *right)
{
	const struct cause *a = left;
	const struct cause *b = right;
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return COMPARE(index_pair(a->function.index, a->place),
		       index_pair(b->function.index, b->place));
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left;
	const struct cause *b = right;
	int order = COMPARE(cause_waiting_ns(b), cause_waiting_ns(a));
	if (order == 0)
		order = COMPARE(b->excess_ns, a->excess_ns);
	return order ? order : compare_identities(a, b);
}

void causes_sort(cause_list *causes)
{
	VEC_SORT(causes, compare_causes);
}

/// Joins those of one function and rank, and sorts them.
static void join_causes(cause_list *causes)
{
	VEC_SORT(causes, compare_identities);
	size_t kept = 0;
	VEC_FOREACH(cause, causes) {
		if (kept == 0 || compare_identities(&causes->items[kept - 1], cause) != 0) {
			causes->items[kept++] = *cause;
			continue;
		}
		struct cause *whole = &causes->items[kept - 1];
		whole->direct_ns += cause->direct_ns;
		whole->indirect_ns += cause->indirect_ns;
		whole->sampled_ns += cause->sampled_ns;
		whole->excess_ns += cause->excess_ns;
	}
	causes->count = kept;
	causes_sort(causes);
}

static struct cause cause_of(const struct tally *tally, const struct delay_cost *cost)
{
	struct cause cause = {
		.function = {NO_INDEX},
		.place = tally->places[cost->actor],
		.direct_ns = cost->direct_ns,
		.indirect_ns = cost->indirect_ns,
		.excess_ns = (double)cost->excess_ns,
	};
	if (cost->activity == ACTIVITY_MINOR)
		cause.kind = CAUSE_MINOR;
	else if (cost->activity == ACTIVITY_THREADS)
		cause.kind = CAUSE_THREADS;
	else if (cost->activity == ACTIVITY_UNTRACED)
		cause.kind = CAUSE_UNTRACED;
	else if (cost->activity == ACTIVITY_OWN)
		cause.kind = CAUSE_OWN;
	else
		cause.function =
			tally->parallel->job->log.activities.items[cost->activity].function;
	return cause;
}

/// A region is in no sampled stack.
static bool can_refine(const struct job_samples *samples, const struct cause *cause)
{
	if (cause->kind != CAUSE_FUNCTION)
		return cause->kind == CAUSE_UNTRACED;
	return !profile_text(samples->profile, FACT_OF_FUNCTION, cause->function.index,
			     FACT_REGION);
}

static void refine_causes(const struct job_samples *samples, cause_list *causes)
{
	if (samples->weights->count == 0)
		return;
	cause_list refined = {0};
	size_t passes = 0;
	VEC_FOREACH(cause, causes) {
		if (can_refine(samples, cause) && passes++ < MAX_REFINED_CAUSES)
			job_samples_refine(samples, *cause, &refined);
		else
			VEC_PUSH(&refined, *cause);
	}
	vec_release(causes);
	*causes = refined;
}

/// Takes "relax:12" from "relax:12 [omp body]". NO_INDEX for a function that is none of OpenMP's.
static uint32_t intern_construct(struct string_table *constructs, const struct function *function)
{
	const char *end = strstr(function->name, " [omp ");
	if (!end)
		return NO_INDEX;
	AUTO(memory_release)
	char *key = string_format("%u %.*s", function->module.index, (int)(end - function->name),
				  function->name);
	return string_table_intern(constructs, key);
}

/// A parallel region has rows for its body, its closing barrier and its tasks, but is one cause.
static void blame_whole_regions(const struct profile *profile, cause_list *causes)
{
	AUTO(string_table_release) struct string_table constructs = {0};
	AUTO(memory_release) uint32_t *regions = indices_new(profile->functions.count);
	AUTO(memory_release) uint32_t *construct_of = indices_new(profile->functions.count);
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		construct_of[i] = intern_construct(&constructs, &profile->functions.items[i]);
		const char *label = profile_text(profile, FACT_OF_FUNCTION, i, FACT_REGION);
		if (construct_of[i] != NO_INDEX && label &&
		    strcmp(label, REGION_LABEL_OMP_PARALLEL) == 0)
			regions[construct_of[i]] = i;
	}
	VEC_FOREACH(cause, causes) {
		uint32_t construct = cause->kind == CAUSE_FUNCTION
					     ? construct_of[cause->function.index]
					     : NO_INDEX;
		if (construct != NO_INDEX && regions[construct] != NO_INDEX)
			cause->function.index = regions[construct];
	}
}

static struct error *find_causes(struct tally *tally, const struct job_samples *samples)
{
	struct parallel_summary *parallel = tally->parallel;
	AUTO(vec_release) delay_cost_list costs = {0};
	struct error *err = delays_finish(tally->delays, &costs);
	if (err)
		return err;
	VEC_FOREACH(cost, &costs) {
		struct cause cause = cause_of(tally, cost);
		parallel->ranks[cause.place].caused_ns += cause_waiting_ns(&cause);
		VEC_PUSH(&parallel->causes, cause);
	}
	join_causes(&parallel->causes);
	refine_causes(samples, &parallel->causes);
	blame_whole_regions(samples->profile, &parallel->causes);
	join_causes(&parallel->causes);
	return NULL;
}

static void tally_release(struct tally *tally)
{
	delays_free(tally->delays);
	free(tally->places);
	free(tally->is_helper);
	index_map_release(&tally->site_by_key);
}

/// By actor. The caller frees it.
static bool *find_helpers(const struct job *job)
{
	AUTO(index_map_release) struct index_map initialisers = {0};
	const struct call_log *log = &job->log;
	for (uint32_t actor = 0; actor < log->threads.count; actor++)
		if (log->threads.items[actor].initialized)
			index_map_put(&initialisers, job_rank_of_actor(job, actor), actor);
	bool *is_helper = memory_new(log->threads.count, sizeof(*is_helper));
	for (uint32_t actor = 0; actor < log->threads.count; actor++)
		is_helper[actor] =
			!log->threads.items[actor].initialized &&
			index_map_get(&initialisers, job_rank_of_actor(job, actor)) != NO_INDEX;
	return is_helper;
}

struct error *waiting_analyse(struct job *job, const struct job_samples *samples,
			      struct parallel_summary *parallel)
{
	struct error *err = replay_align(job, samples->profile, &parallel->alignment);
	if (err)
		return err;
	AUTO(tally_release)
	struct tally tally = {
		.parallel = parallel,
		.places = indices_new(job->log.threads.count),
		.is_helper = find_helpers(job),
	};
	tally.delays = delays_new(&job->log, tally.places, tally.is_helper);
	for (size_t i = 0; i < job->log.threads.count; i++)
		tally.places[i] = job_place_of_thread(job, job->log.threads.items[i].thread);

	const struct replay_listener listener = {&tally, .call = on_call, .wait = on_wait,
						 .meeting = on_meeting};
	err = replay_run(job, samples->profile, &listener, &parallel->replay);
	if (err)
		return err;
	VEC_SORT(&parallel->sites, compare_sites);
	VEC_FOREACH(cell, &parallel->replay.matrix) {
		struct rank_times *sender = &parallel->ranks[job_place(job, cell->sender)];
		sender->sent_messages += cell->messages;
		sender->sent_bytes += cell->bytes;
	}
	return find_causes(&tally, samples);
}
