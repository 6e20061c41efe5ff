#include "analysis/teams.h"

#include <sys/param.h>

/// A thread is the late one if it waits less than this share of what the others do, on average.
#define LATE_WAIT_SHARE 0.5

enum {
	CLOSING_BARRIER = 0
};

/// A thread's part in one run.
struct share {
	struct team_detail team;
	uint32_t region;
	/// These two are without hotseat's own time.
	uint64_t begin_ns;
	uint64_t duration_ns;
	/// 0 while it works.
	uint64_t end_ns;
	/// At the barriers before the closing one.
	uint64_t wait_ns;
	/// Spent on tasks since it came to the barrier where it is.
	uint64_t task_ns;
};

typedef VEC(struct share) share_list;

/// A run of which some steps are yet to come.
struct open_run {
	bool in_use;
	uint32_t region;
	bool has_joined;
	uint64_t join_ns;
	uint64_t elapsed_ns;
	/// Those that have ended.
	share_list shares;
};

/// By thread number. Such tasks are seen after the share that they belong to has ended.
typedef VEC(uint64_t) closing_task_times;

struct teams {
	parallel_region_list regions;
	/// By region.
	VEC(closing_task_times) closing_tasks;
	struct index_map region_by_function;
	struct index_map barrier_by_region_and_function;

	/// By thread: the teams that it is in, outermost first.
	VEC(share_list) threads;
	VEC(struct open_run) runs;
	VEC(uint32_t) free_runs;
	struct index_map run_by_instance;
};

struct teams *teams_new(void)
{
	return memory_new(1, sizeof(struct teams));
}

static uint64_t time_between(uint64_t start_ns, uint64_t end_ns)
{
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

static struct team_member *member_at(team_member_list *members, uint32_t number)
{
	while (members->count <= number)
		VEC_PUSH(members, (struct team_member){0});
	return &members->items[number];
}

static uint32_t find_region(struct teams *teams, struct function_id function)
{
	uint32_t index = index_map_get(&teams->region_by_function, function.index);
	if (index != NO_INDEX)
		return index;
	struct parallel_region region = {.function = function, .task_function = {NO_INDEX}};
	VEC_PUSH(&region.barriers, (struct team_barrier){.function = {NO_INDEX}});
	index_map_put(&teams->region_by_function, function.index, teams->regions.count);
	VEC_PUSH(&teams->regions, region);
	VEC_PUSH(&teams->closing_tasks, (closing_task_times){0});
	return teams->regions.count - 1;
}

static struct team_barrier *find_barrier(struct teams *teams, uint32_t region_index,
					 struct function_id function)
{
	struct parallel_region *region = &teams->regions.items[region_index];
	uint64_t key = index_pair(region_index, function.index);
	uint32_t index = index_map_get(&teams->barrier_by_region_and_function, key);
	if (index == NO_INDEX) {
		index = region->barriers.count;
		index_map_put(&teams->barrier_by_region_and_function, key, index);
		VEC_PUSH(&region->barriers, (struct team_barrier){.function = function});
	}
	return &region->barriers.items[index];
}

static struct open_run *find_run(struct teams *teams, uint64_t instance, uint32_t region)
{
	uint32_t index = index_map_get(&teams->run_by_instance, instance);
	if (index != NO_INDEX)
		return &teams->runs.items[index];

	if (teams->free_runs.count == 0) {
		VEC_PUSH(&teams->free_runs, teams->runs.count);
		VEC_PUSH(&teams->runs, (struct open_run){0});
	}
	index = teams->free_runs.items[--teams->free_runs.count];
	index_map_put(&teams->run_by_instance, instance, index);
	struct open_run *run = &teams->runs.items[index];
	*run = (struct open_run){.in_use = true, .region = region, .shares = run->shares};
	run->shares.count = 0;
	return run;
}

/// A thread that has nobody to wait for only works its way through the runtime.
static bool is_alone(const struct share *share)
{
	return share->team.size == 1;
}

static void count_share(struct parallel_region *region, const struct share *share, uint64_t join_ns)
{
	uint64_t closing_ns = time_between(share->end_ns, join_ns);
	struct team_member *member = member_at(&region->members, share->team.member);
	member->visits++;
	member->work_ns += time_between(share->wait_ns, share->duration_ns);
	if (is_alone(share)) {
		member->work_ns += closing_ns;
		closing_ns = 0;
	}
	member->wait_ns += share->wait_ns + closing_ns;

	member = member_at(&region->barriers.items[CLOSING_BARRIER].members, share->team.member);
	member->visits++;
	member->wait_ns += closing_ns;
}

static void count_run_if_whole(struct teams *teams, struct open_run *run, uint64_t instance)
{
	uint32_t size = run->shares.count;
	if (!run->has_joined || size == 0 || size != run->shares.items[0].team.size)
		return;
	struct parallel_region *region = &teams->regions.items[run->region];
	region->least_size = region->runs ? MIN(region->least_size, size) : size;
	region->runs++;
	region->elapsed_ns += run->elapsed_ns;
	VEC_FOREACH(share, &run->shares)
		count_share(region, share, run->join_ns);
	run->in_use = false;
	VEC_PUSH(&teams->free_runs, index_map_take(&teams->run_by_instance, instance));
}

/// Returns NULL if the thread's beginning in that run was lost.
static struct share *find_share(share_list *shares, uint64_t instance)
{
	return shares->count > 0 && VEC_LAST(shares).team.instance == instance ? &VEC_LAST(shares)
									       : NULL;
}

static void begin_share(struct teams *teams, share_list *shares, const struct team_step *step)
{
	// Only the thread that starts a team can be in another one at the time.
	if (step->detail->team.member != 0)
		shares->count = 0;
	VEC_PUSH(shares, (struct share){.team = step->detail->team,
					.region = find_region(teams, step->function),
					.begin_ns = step->time_ns - step->own_ns});
}

static void end_share(struct teams *teams, struct share *share, const struct team_step *step)
{
	share->duration_ns = time_between(share->begin_ns, step->time_ns - step->own_ns);
	share->end_ns = step->time_ns;
	struct open_run *run = find_run(teams, share->team.instance, share->region);
	VEC_PUSH(&run->shares, *share);
	count_run_if_whole(teams, run, share->team.instance);
}

static void join(struct teams *teams, const struct team_step *step)
{
	uint64_t instance = step->detail->team.instance;
	struct open_run *run = find_run(teams, instance, find_region(teams, step->function));
	run->has_joined = true;
	run->join_ns = step->time_ns;
	run->elapsed_ns = step->open_ns;
	count_run_if_whole(teams, run, instance);
}

static void pass_barrier(struct teams *teams, struct share *share, const struct team_step *step)
{
	uint64_t wait_ns = is_alone(share) ? 0 : time_between(share->task_ns, step->open_ns);
	share->task_ns = 0;
	share->wait_ns += wait_ns;
	struct team_barrier *barrier = find_barrier(teams, share->region, step->function);
	struct team_member *member = member_at(&barrier->members, share->team.member);
	member->visits++;
	member->wait_ns += wait_ns;
}

static void end_task(struct teams *teams, struct share *share, const struct team_step *step)
{
	struct parallel_region *region = &teams->regions.items[share->region];
	region->task_function = step->function;
	region->task_ns += step->open_ns;
	if (share->end_ns == 0) {
		share->task_ns += step->open_ns;
		return;
	}
	closing_task_times *times = &teams->closing_tasks.items[share->region];
	while (times->count <= share->team.member)
		VEC_PUSH(times, 0);
	times->items[share->team.member] += step->open_ns;
}

void teams_add(struct teams *teams, const struct team_step *step)
{
	struct team_detail team = step->detail->team;
	if (team.size > MAX_TEAM_SIZE || team.member >= MAX(team.size, 1))
		return;
	while (teams->threads.count <= step->thread.index)
		VEC_PUSH(&teams->threads, (share_list){0});
	share_list *shares = &teams->threads.items[step->thread.index];
	struct share *share = find_share(shares, team.instance);

	enum detail_kind kind = step->detail->kind;
	if (kind == DETAIL_FORK) {
		find_run(teams, team.instance, find_region(teams, step->function));
	} else if (kind == DETAIL_JOIN) {
		shares->count -= share != NULL;
		join(teams, step);
	} else if (kind == DETAIL_TEAM_BEGIN) {
		begin_share(teams, shares, step);
	} else if (share && kind == DETAIL_TEAM_END) {
		end_share(teams, share, step);
	} else if (share && kind == DETAIL_BARRIER) {
		pass_barrier(teams, share, step);
	} else if (share && kind == DETAIL_TASK) {
		end_task(teams, share, step);
	}
}

static void count_closing_tasks(struct parallel_region *region, const closing_task_times *times)
{
	for (size_t i = 0; i < MIN(times->count, region->members.count); i++) {
		struct team_member *closing =
			&region->barriers.items[CLOSING_BARRIER].members.items[i];
		uint64_t task_ns = MIN(times->items[i], closing->wait_ns);
		closing->wait_ns -= task_ns;
		region->members.items[i].wait_ns -= task_ns;
		region->members.items[i].work_ns += task_ns;
	}
}

static int compare_falling_time(const void *left, const void *right)
{
	const struct parallel_region *a = left;
	const struct parallel_region *b = right;
	return a->elapsed_ns == b->elapsed_ns ? COMPARE(a->function.index, b->function.index)
					      : COMPARE(b->elapsed_ns, a->elapsed_ns);
}

parallel_region_list teams_finish(struct teams *teams)
{
	parallel_region_list regions = teams->regions;
	teams->regions = (parallel_region_list){0};
	VEC_FOREACH(run, &teams->runs)
		regions.items[run->region].unfinished_runs += run->in_use;
	for (size_t i = 0; i < regions.count; i++)
		count_closing_tasks(&regions.items[i], &teams->closing_tasks.items[i]);
	VEC_SORT(&regions, compare_falling_time);
	return regions;
}

void teams_free(struct teams *teams)
{
	parallel_region_list_release(&teams->regions);
	VEC_FOREACH(times, &teams->closing_tasks)
		vec_release(times);
	vec_release(&teams->closing_tasks);
	index_map_release(&teams->region_by_function);
	index_map_release(&teams->barrier_by_region_and_function);
	VEC_FOREACH(shares, &teams->threads)
		vec_release(shares);
	vec_release(&teams->threads);
	VEC_FOREACH(run, &teams->runs)
		vec_release(&run->shares);
	vec_release(&teams->runs);
	vec_release(&teams->free_runs);
	index_map_release(&teams->run_by_instance);
	free(teams);
}

void parallel_region_list_release(parallel_region_list *regions)
{
	VEC_FOREACH(region, regions) {
		VEC_FOREACH(barrier, &region->barriers)
			vec_release(&barrier->members);
		vec_release(&region->barriers);
		vec_release(&region->members);
	}
	vec_release(regions);
}

static double mean_wait_ns(const struct team_member *member)
{
	return (double)member->wait_ns / (double)member->visits;
}

struct team_balance team_balance_of(const team_member_list *members)
{
	struct team_balance balance = {.late_member = NO_INDEX};
	const struct team_member *last = NULL;
	size_t count = 0;
	VEC_FOREACH(member, members) {
		if (member->visits == 0)
			continue;
		balance.least_work_ns =
			count++ ? MIN(balance.least_work_ns, member->work_ns) : member->work_ns;
		balance.greatest_work_ns = MAX(balance.greatest_work_ns, member->work_ns);
		balance.visits += member->visits;
		balance.work_ns += member->work_ns;
		balance.wait_ns += member->wait_ns;
		if (!last || mean_wait_ns(member) < mean_wait_ns(last))
			last = member;
	}
	if (!last)
		return balance;

	balance.mean_work_ns = balance.work_ns / count;
	struct team_member others = {.visits = balance.visits - last->visits,
				     .wait_ns = balance.wait_ns - last->wait_ns};
	if (others.visits > 0 && mean_wait_ns(last) < LATE_WAIT_SHARE * mean_wait_ns(&others))
		balance.late_member = last - members->items;
	return balance;
}
