#include "analysis/sched/pools.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/// The caller frees it.
static char *name_pattern(const char *name)
{
	size_t end = strlen(name);
	while (end > 0 && !isdigit((unsigned char)name[end - 1]))
		end--;
	size_t start = end;
	while (start > 0 && isdigit((unsigned char)name[start - 1]))
		start--;
	return end ? string_format("%.*s*%s", (int)start, name, name + end) : string_copy(name);
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t count_peak(const struct thread_pool *pool, const struct sched_run *run)
{
	AUTO(vec_release) VEC(uint64_t) starts = {0};
	AUTO(vec_release) VEC(uint64_t) ends = {0};
	VEC_FOREACH(member, &pool->members) {
		const struct sched_thread *thread = &run->threads.items[*member];
		VEC_PUSH(&starts, thread->start_ns);
		VEC_PUSH(&ends, thread->start_ns + sched_counts_whole_ns(&thread->counts));
	}
	VEC_SORT(&starts, compare_times);
	VEC_SORT(&ends, compare_times);
	uint64_t peak = 0;
	for (size_t started = 0, ended = 0; started < starts.count; started++) {
		while (ended < started && ends.items[ended] <= starts.items[started])
			ended++;
		peak = MAX(peak, started + 1 - ended);
	}
	return peak;
}

int sched_counts_compare(const struct sched_counts *left, const struct sched_counts *right)
{
	int order =
		COMPARE(right->running_ns + right->waiting_ns, left->running_ns + left->waiting_ns);
	return order ? order : COMPARE(sched_counts_switches(right), sched_counts_switches(left));
}

static int compare_pools(const void *left, const void *right)
{
	const struct thread_pool *a = left;
	const struct thread_pool *b = right;
	int order = sched_counts_compare(&a->counts, &b->counts);
	return order ? order : COMPARE(a->members.items[0], b->members.items[0]);
}

thread_pool_list thread_pools(const struct profile *profile, const struct sched_run *run)
{
	thread_pool_list pools = {0};
	AUTO(string_table_release) struct string_table keys = {0};
	for (uint32_t i = 0; i < run->threads.count; i++) {
		const struct sched_thread *thread = &run->threads.items[i];
		const char *name = profile_thread_name(profile, thread->id);
		const char *program = profile->threads.items[thread->id.index].program;
		AUTO(memory_release) char *pattern = name_pattern(name);
		AUTO(memory_release)
		char *key = string_format("%zu %s%s", strlen(program), program, pattern);
		uint32_t index = string_table_intern(&keys, key);
		if (index >= pools.count)
			VEC_PUSH(&pools,
				 (struct thread_pool){string_copy(name), .program = program});
		struct thread_pool *pool = &pools.items[index];
		if (strcmp(pool->name, name) != 0) {
			free(pool->name);
			pool->name = TAKE(pattern);
		}
		VEC_PUSH(&pool->members, i);
		sched_counts_add(&pool->counts, &thread->counts);
	}
	VEC_FOREACH(pool, &pools)
		pool->peak_threads = count_peak(pool, run);
	VEC_SORT(&pools, compare_pools);
	return pools;
}

void thread_pools_release(thread_pool_list *pools)
{
	VEC_FOREACH(pool, pools) {
		free(pool->name);
		vec_release(&pool->members);
	}
	vec_release(pools);
}
