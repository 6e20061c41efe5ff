#include "report/processes.h"

#include "profile/ranks.h"

process_list views_processes(const struct views *views)
{
	const struct profile *profile = &views->stacks->profile;
	process_list processes = {0};
	AUTO(string_table_release) struct string_table keys = {0};
	VEC_FOREACH(view, &views->threads) {
		const struct thread *thread = &profile->threads.items[view->thread.index];
		AUTO(memory_release)
		char *key = string_format("%u %u %s", profile_thread_rank(profile, view->thread),
					  thread->pid, thread->program);
		uint32_t index = string_table_intern(&keys, key);
		if (index >= processes.count)
			VEC_PUSH(&processes,
				 (struct process_sums){
					 view->thread, 0,
					 memory_new(profile->metrics.count, sizeof(uint64_t))});
		processes.items[index].thread_count++;
		for (size_t metric = 0; metric < profile->metrics.count; metric++)
			processes.items[index].values[metric] += view->sums[metric].value;
	}
	return processes;
}

void process_list_release(process_list *processes)
{
	VEC_FOREACH(process, processes)
		free(process->values);
	vec_release(processes);
}
