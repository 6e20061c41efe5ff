#include "sample/tasks.h"

#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"

struct task *tasks_find(const struct task_table *table, pid_t tid)
{
	uint32_t index = index_map_get(&table->by_tid, (uint64_t)tid);
	struct task *task = index < table->tasks.count ? table->tasks.items[index] : NULL;
	return task && task->thread.tid == tid ? task : NULL;
}

struct process *tasks_find_process(const struct task_table *table, pid_t pid)
{
	uint32_t index = index_map_get(&table->by_pid, (uint64_t)pid);
	struct process *process =
		index < table->processes.count ? table->processes.items[index] : NULL;
	return process && process->pid == pid ? process : NULL;
}

static void copy_name(char *to, const char *from)
{
	snprintf(to, TASK_NAME_BYTES, "%s", from);
}

static struct process *add_process(struct task_table *table, pid_t pid, const char *program)
{
	struct process *process = memory_new(1, sizeof(*process));
	process->pid = pid;
	process->generated = NO_INDEX;
	copy_name(process->program, program);
	index_map_put(&table->by_pid, (uint64_t)pid, (uint32_t)table->processes.count);
	VEC_PUSH(&table->processes, process);
	table->has_had_several_processes |= table->processes.count > 1;
	return process;
}

static uint64_t change_time_ns(const struct task_table *table)
{
	return table->record_ns ? table->record_ns : clock_now_ns();
}

static struct task *add_task(struct task_table *table, struct process *process, pid_t tid,
			     const char *name, enum thread_origin origin)
{
	struct task *task = memory_new(1, sizeof(*task));
	task->thread = (struct sampled_thread){
		.serial = table->serial_count++, .pid = process->pid, .tid = tid};
	copy_name(task->thread.name, name);
	copy_name(task->thread.program, process->program);
	task->process = process;
	process->thread_count++;
	table->added_count++;
	index_map_put(&table->by_tid, (uint64_t)tid, (uint32_t)table->tasks.count);
	VEC_PUSH(&table->tasks, task);
	task->poll.looked_ns = change_time_ns(table);
	if (table->observer)
		table->observer->begin(table->observer->context, &task->thread, origin,
				       task->poll.looked_ns);
	return task;
}

static void remove_process(struct task_table *table, struct process *process)
{
	uint32_t index = index_map_get(&table->by_pid, (uint64_t)process->pid);
	struct process *last = table->processes.items[--table->processes.count];
	table->processes.items[index] = last;
	index_map_put(&table->by_pid, (uint64_t)last->pid, index);
	address_space_release(&process->space);
	free(process);
}

void tasks_remove(struct task_table *table, struct task *task)
{
	table->on_end(table->context, task);
	if (table->observer)
		table->observer->end(table->observer->context, &task->thread,
				     change_time_ns(table));
	uint32_t index = index_map_get(&table->by_tid, (uint64_t)task->thread.tid);
	struct task *last = table->tasks.items[--table->tasks.count];
	table->tasks.items[index] = last;
	index_map_put(&table->by_tid, (uint64_t)last->thread.tid, index);
	if (--task->process->thread_count == 0)
		remove_process(table, task->process);
	vec_release(&task->poll.blocked_frames);
	vec_release(&task->trail);
	free(task);
}

struct task *tasks_get(struct task_table *table, pid_t pid, pid_t tid)
{
	struct task *task = tasks_find(table, tid);
	if (task && task->thread.pid == pid)
		return task;
	if (task)
		tasks_remove(table, task);

	struct task_status status = {0};
	struct process *known = tasks_find_process(table, pid);
	if (!known)
		proc_task_status(pid, pid, &status);
	struct process *process = known ? known : add_process(table, pid, status.name);
	proc_task_status(pid, tid, &status);
	task = add_task(table, process, tid, status.name, THREAD_FOUND);
	if (!known)
		tasks_read_maps(table, task);
	return task;
}

/// From the fork on, parent and child can each put other code at the same address.
static void inherit_code(struct task_table *table, const struct process *parent,
			 struct process *child)
{
	address_space_copy(&parent->space, &child->space);
	if (parent->generated == NO_INDEX)
		return;
	child->generated = module_set_add_generated(&table->modules, child->pid, parent->generated);
	VEC_FOREACH(mapping, &child->space.mappings)
		if (mapping->module == parent->generated)
			mapping->module = child->generated;
}

void tasks_note_fork(struct task_table *table, pid_t parent_tid, pid_t pid, pid_t tid)
{
	// While attaching, a thread can be both found in /proc and announced.
	const struct task *parent = tasks_find(table, parent_tid);
	if (!parent || tasks_find(table, tid)) {
		tasks_get(table, pid, tid);
		return;
	}
	struct process *process = tasks_find_process(table, pid);
	if (!process) {
		process = add_process(table, pid, parent->process->program);
		inherit_code(table, parent->process, process);
		if (table->on_fork)
			table->on_fork(table->context, parent->process, process);
	}
	add_task(table, process, tid, parent->thread.name, THREAD_BORN);
}

void tasks_note_exec(struct task_table *table, pid_t pid, const char *name)
{
	for (size_t i = table->tasks.count; i-- > 0;)
		if (table->tasks.items[i]->thread.pid == pid)
			tasks_remove(table, table->tasks.items[i]);
	add_task(table, add_process(table, pid, name), pid, name, THREAD_EXECUTED);
}

void tasks_note_program(struct task_table *table, struct task *task, const char *name)
{
	copy_name(task->process->program, name);
	copy_name(task->thread.program, name);
	// An observer goes on with the thread that it has.
	if (!table->observer)
		task->thread.serial = table->serial_count++;
}

void tasks_note_name(struct task *task, const char *name)
{
	if (strncmp(task->thread.name, name, TASK_NAME_BYTES - 1) == 0)
		return;
	copy_name(task->thread.name, name);
	task->thread.revision++;
}

void tasks_note_mapping(struct task_table *table, struct process *process,
			const struct mapping_news *news)
{
	// Every process has this page, and nothing runs in it.
	if (strcmp(news->path, "[vsyscall]") == 0)
		return;
	struct code_mapping mapping;
	if (!module_set_map(&table->modules, process->pid, news, &mapping)) {
		if (process->generated == NO_INDEX)
			process->generated =
				module_set_add_generated(&table->modules, process->pid, NO_INDEX);
		mapping = (struct code_mapping){
			.start = news->start, .end = news->end, .module = process->generated};
	}
	address_space_map(&process->space, mapping);
}

void tasks_read_maps(struct task_table *table, const struct task *task)
{
	struct process *process = task->process;
	AUTO(buffer_release) struct buffer text = {0};
	if (!proc_read(task->thread.tid, "maps", &text) || text.size == 0)
		return;
	uint64_t hash = XXH3_64bits(text.bytes, text.size);
	if (hash == process->maps_hash)
		return;

	process->maps_hash = hash;
	process->space.mappings.count = 0;
	char *rest = (char *)text.bytes;
	for (struct mapping_news news; mapping_news_next(&rest, &news);)
		tasks_note_mapping(table, process, &news);
}

void tasks_reread(struct task_table *table)
{
	for (size_t i = table->tasks.count; i-- > 0;) {
		struct task *task = table->tasks.items[i];
		if (proc_thread_has_ended(task->thread.pid, task->thread.tid))
			tasks_remove(table, task);
	}
	tasks_reread_maps(table);
}

void tasks_reread_maps(struct task_table *table)
{
	VEC_FOREACH(process, &table->processes)
		(*process)->maps_hash = 0;
	VEC_FOREACH(task, &table->tasks)
		if ((*task)->process->maps_hash == 0)
			tasks_read_maps(table, *task);
}

void tasks_scan_threads(struct task_table *table, pid_t pid, pid_list *added)
{
	AUTO(vec_release) pid_list tids = {0};
	proc_list_threads(pid, &tids);
	VEC_FOREACH(tid, &tids) {
		if (tasks_find(table, *tid) || proc_thread_has_ended(pid, *tid))
			continue;
		tasks_get(table, pid, *tid);
		VEC_PUSH(added, *tid);
	}
}

void tasks_scan_family(struct task_table *table, pid_list *added)
{
	// Ids rise, so one pass meets parents before their children.
	AUTO(vec_release) pid_list pids = {0};
	proc_list_processes(&pids);
	struct index_map strangers = {0};
	VEC_FOREACH(pid, &pids) {
		struct task_status status;
		bool is_stranger = index_map_get(&table->strangers, (uint64_t)*pid) != NO_INDEX;
		if (tasks_find_process(table, *pid) ||
		    (!is_stranger && *pid != getpid() && proc_task_status(*pid, *pid, &status) &&
		     tasks_find_process(table, status.parent)))
			tasks_scan_threads(table, *pid, added);
		else
			index_map_put(&strangers, (uint64_t)*pid, 0);
	}
	index_map_release(&table->strangers);
	table->strangers = strangers;
}

void tasks_clear(struct task_table *table)
{
	while (table->tasks.count > 0)
		tasks_remove(table, VEC_LAST(&table->tasks));
}

void tasks_release(struct task_table *table)
{
	tasks_clear(table);
	vec_release(&table->tasks);
	vec_release(&table->processes);
	index_map_release(&table->by_tid);
	index_map_release(&table->by_pid);
	index_map_release(&table->strangers);
	module_set_release(&table->modules);
}
