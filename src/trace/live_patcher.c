#include "trace/live_patcher.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "trace/process_update.h"

/// A process that has been quiet for so long is forgotten.
#define LONGEST_QUIET_NS NS_PER_S
/// The pause after an attempt that left something to do. It doubles each time.
#define FIRST_RETRY_NS (4 * NS_PER_MS)
#define LONGEST_RETRY_NS (30 * NS_PER_S)

struct followed_process {
	pid_t pid;
	uint64_t roster_runtime_addr;
	/// The planner's, when the process was last up to date.
	uint32_t revision;
	uint64_t active_ns;
	uint64_t next_attempt_ns;
	uint64_t retry_ns;
};

static struct followed_process *follow(struct live_patcher *patcher, pid_t pid, uint64_t now_ns)
{
	uint32_t index = index_map_get(&patcher->by_pid, (uint64_t)pid);
	if (index >= patcher->processes.count || patcher->processes.items[index].pid != pid) {
		index = (uint32_t)patcher->processes.count;
		VEC_PUSH(&patcher->processes, (struct followed_process){.pid = pid});
		index_map_put(&patcher->by_pid, (uint64_t)pid, index);
	}
	patcher->processes.items[index].active_ns = now_ns;
	return &patcher->processes.items[index];
}

static void close_memory(struct live_patcher *patcher)
{
	if (patcher->open_pid)
		fd_close(&patcher->open_memory);
	patcher->open_pid = 0;
}

void live_patcher_note_active(struct live_patcher *patcher, const pid_list *pids, uint64_t now_ns,
			      bool have_new_code)
{
	VEC_FOREACH(pid, pids) {
		struct followed_process *process = follow(patcher, *pid, now_ns);
		// After vfork() and exec, the descriptor would lead to the parent's memory.
		if (have_new_code && *pid == patcher->open_pid)
			close_memory(patcher);
		if (have_new_code)
			*process = (struct followed_process){
				.pid = *pid,
				.roster_runtime_addr = process->roster_runtime_addr,
				.active_ns = now_ns,
				.next_attempt_ns = now_ns + FIRST_RETRY_NS};
	}
}

/// A process that calls traced functions may have no samples yet, or never.
static void follow_traced_processes(struct live_patcher *patcher, uint64_t now_ns)
{
	const struct session *session = patcher->planner->session;
	for (uint32_t i = 0; i < session->ring_count; i++) {
		const struct ring *ring = &session->shared->rings[i];
		if (ring->state == RING_LIVE && !ring->foreign)
			follow(patcher, (pid_t)ring->pid, now_ns);
	}
}

static void update(struct live_patcher *patcher, struct followed_process *process, uint64_t now_ns)
{
	if (patcher->open_pid != process->pid)
		close_memory(patcher);
	struct process_update update = {
		.memory = patcher->open_pid ? patcher->open_memory : -1,
		.planner = patcher->planner,
		.runner = patcher->runner,
		.pid = process->pid,
		.roster_runtime_addr = process->roster_runtime_addr,
		.now_ns = now_ns,
	};
	if (process_update_run(&update)) {
		process->revision = patcher->planner->revision;
		process->retry_ns = 0;
	} else {
		process->retry_ns =
			MIN(MAX(2 * process->retry_ns, FIRST_RETRY_NS), LONGEST_RETRY_NS);
	}
	process->next_attempt_ns = now_ns + process->retry_ns;
	process->roster_runtime_addr = update.roster_runtime_addr;
	patcher->open_pid = process->pid;
	patcher->open_memory = update.memory;
}

static void forget(struct live_patcher *patcher, size_t index)
{
	struct followed_process *place = &patcher->processes.items[index];
	*place = patcher->processes.items[--patcher->processes.count];
	index_map_put(&patcher->by_pid, (uint64_t)place->pid, (uint32_t)index);
}

void live_patcher_serve(struct live_patcher *patcher, const struct tick_clock *clock)
{
	uint64_t now_ns = tick_clock_now_ns(clock);
	bool has_news = patcher->revision != patcher->planner->revision;
	patcher->revision = patcher->planner->revision;
	if (has_news)
		follow_traced_processes(patcher, now_ns);
	for (size_t i = patcher->processes.count; i-- > 0;) {
		struct followed_process *process = &patcher->processes.items[i];
		if (now_ns > process->active_ns + LONGEST_QUIET_NS)
			forget(patcher, i);
		else if (process->revision != patcher->revision &&
			 (has_news || now_ns >= process->next_attempt_ns))
			update(patcher, process, tick_clock_now_ns(clock));
	}
}

void live_patcher_release(struct live_patcher *patcher)
{
	close_memory(patcher);
	vec_release(&patcher->processes);
	index_map_release(&patcher->by_pid);
}
