#include "analysis/sched/advice_basis.h"

#include <string.h>

#include "profile/sched_costs.h"

static double sum_of(const struct stack_set *stacks, struct metric_id metric, const bool *members)
{
	double sum = 0;
	VEC_FOREACH(weight, &stacks->weights)
		if (weight->metric.index == metric.index && members[weight->thread.index])
			sum += (double)weight->value;
	return sum;
}

/// By the time that its threads were seen to lose, or where none was, by their switches.
static double indirect_share(const struct stack_set *stacks, const struct sched_run *run,
			     const struct thread_pool *pool, const bool *members)
{
	struct metric_id cold = profile_find_metric(&stacks->profile, METRIC_COLD_TIME);
	if (cold.index != NO_INDEX && stacks->sums[cold.index].kept.value > 0)
		return sum_of(stacks, cold, members) / (double)stacks->sums[cold.index].kept.value;
	return (double)sched_counts_switches(&pool->counts) /
	       fmax(1, (double)sched_counts_switches(&run->all));
}

static struct habits find_habits(const struct stack_set *stacks, const struct sched_run *run,
				 const bool *members, const struct sched_counts *counts)
{
	struct habits habits = habits_find(stacks, members, counts->voluntary);
	// Without records, a long sleep takes the switches of the short ones before it.
	if (!run->has_records)
		habits.blocker = NULL;
	return habits;
}

static struct advice_subject subject_of_pool(const struct stack_set *stacks,
					     const struct sched_run *run,
					     const struct thread_pool *pool)
{
	AUTO(memory_release)
	bool *members = memory_new(stacks->profile.threads.count, sizeof(bool));
	VEC_FOREACH(member, &pool->members)
		members[run->threads.items[*member].id.index] = true;
	return (struct advice_subject){
		.name = pool->name,
		.threads = pool->peak_threads,
		.counts = pool->counts,
		.habits = find_habits(stacks, run, members, &pool->counts),
		.indirect_share = indirect_share(stacks, run, pool, members),
	};
}

static struct advice_subject subject_of_run(const struct stack_set *stacks,
					    const struct sched_run *run)
{
	size_t thread_count = stacks->profile.threads.count;
	AUTO(memory_release) bool *members = memory_new(thread_count, sizeof(bool));
	memset(members, true, thread_count * sizeof(bool));
	return (struct advice_subject){
		.threads = run->peak_threads,
		.counts = run->all,
		.habits = find_habits(stacks, run, members, &run->all),
		.indirect_share = 1,
	};
}

bool advice_basis_gather(const struct stack_set *stacks, const struct sched_run *run,
			 const thread_pool_list *pools, struct advice_basis *out)
{
	*out = (struct advice_basis){.run = run};
	struct sched_costs costs;
	if (stack_filter_is_set(stacks->filter) || !sched_costs_load(&stacks->profile, &costs))
		return false;
	out->cpu_s = costs.cpu_s;
	out->system_s = fmin(costs.kernel_s, costs.cpu_s);
	out->direct_s = costs.direct_s;
	out->indirect_s = costs.indirect_s;
	out->is_lower_bound = costs.is_lower_bound;
	out->whole = subject_of_run(stacks, run);
	VEC_FOREACH(pool, pools)
		if ((double)pool->counts.running_ns >=
		    LEAST_SAVING_SHARE * fmax(1, (double)run->all.running_ns))
			VEC_PUSH(&out->pools, subject_of_pool(stacks, run, pool));
	trials_load(&stacks->profile, &out->trials);
	return true;
}

void advice_basis_release(struct advice_basis *basis)
{
	vec_release(&basis->pools);
	trials_release(&basis->trials);
}
