#include "sample/sleepers.h"

#include <sys/param.h>

#include "base/clock.h"
#include "sample/state.h"
#include "symbols/go_runtime.h"

enum {
	/// Of threads, and of each process's goroutines.
	MOST_READ_AT_A_LOOK = 64
};

#define LEAST_PAUSE_NS (10 * NS_PER_MS)
#define PAUSE_FOR_EACH_STACK_NS NS_PER_MS

struct module_runtime {
	bool is_go;
	struct go_runtime go;
};

struct sleepers {
	struct sampling sampling;
	pid_t newest_id;
	/// By module, as far as they were looked at.
	VEC(struct module_runtime) runtimes;
	/// Of the look that is going on.
	struct sleeper_sink sink;
	uint64_t read_count;
};

static void forget_task(void *context, struct task *task)
{
	(void)context;
	(void)task;
}

struct sleepers *sleepers_new(void)
{
	struct sleepers *sleepers = memory_new(1, sizeof(*sleepers));
	sleepers->sampling.tasks.on_end = forget_task;
	return sleepers;
}

void sleepers_free(struct sleepers *sleepers)
{
	sampling_release(&sleepers->sampling);
	vec_release(&sleepers->runtimes);
	free(sleepers);
}

const struct sampled_module *sleepers_module(const struct sleepers *sleepers, uint32_t index)
{
	return sleepers->sampling.tasks.modules.entries.items[index].module;
}

/// Every `step`th of some items, from a random one on.
struct selection {
	uint64_t first;
	uint64_t step;
};

static struct selection select_among(struct sleepers *sleepers, uint64_t count)
{
	uint64_t step = count / MOST_READ_AT_A_LOOK + 1;
	return (struct selection){(uint64_t)nrand48(sleepers->sampling.random_state) % step, step};
}

static void unwind_from(struct sleepers *sleepers, const struct task *task, uint64_t stack_pointer,
			uint64_t instruction_pointer)
{
	struct unwind_registers registers = {
		.values = {[UNWIND_RSP] = stack_pointer, [UNWIND_RIP] = instruction_pointer},
		.known = 1U << UNWIND_RSP | 1U << UNWIND_RIP,
	};
	sampling_unwind_live(&sleepers->sampling, task, &registers);
	sleepers->read_count++;
}

static void emit(struct sleepers *sleepers, uint64_t weight)
{
	sleepers->sink.take(sleepers->sink.context,
			    &(struct sleeper){&sleepers->sampling.frames, weight});
}

/// Returns false if the thread has ended.
static bool look_at_thread(struct sleepers *sleepers, const struct task *task, uint64_t weight)
{
	pid_t tid = task->thread.tid;
	struct thread_activity before;
	struct thread_activity after;
	struct blocked_thread blocked;
	if (!proc_thread_activity(tid, &before))
		return false;
	if (!proc_blocked_thread(tid, &blocked) || blocked.system_call < 0)
		return true;
	unwind_from(sleepers, task, blocked.stack_pointer, blocked.instruction_pointer);
	// If it woke up meanwhile, what was read may be of two stacks.
	if (proc_thread_activity(tid, &after) && after.runs == before.runs)
		emit(sleepers, weight);
	return true;
}

static bool read_if_parked(pid_t tid, uint64_t runtime_addr, const struct go_runtime *go,
			   struct goroutine_head *out)
{
	uint32_t status;
	uint8_t bytes[GOROUTINE_MOST_STATUS_OFFSET + sizeof(status)];
	size_t size = go->status_offset + sizeof(status);
	if (proc_read_memory(tid, runtime_addr, size, bytes) != size)
		return false;
	memcpy(out, bytes, sizeof(*out));
	memcpy(&status, bytes + go->status_offset, sizeof(status));
	return goroutine_is_parked(status) && !out->thread && out->stack_pointer;
}

static void look_at_goroutines(struct sleepers *sleepers, const struct task *task,
			       const struct go_runtime *go, uint64_t load_bias)
{
	pid_t tid = task->thread.tid;
	struct {
		uint64_t items;
		uint64_t count;
	} list;
	if (proc_read_memory(tid, load_bias + go->list_vaddr, sizeof(list), &list) !=
		    sizeof(list) ||
	    list.count > UINT32_MAX)
		return;
	struct selection selection = select_among(sleepers, list.count);
	for (uint64_t i = selection.first; i < list.count; i += selection.step) {
		uint64_t goroutine;
		struct goroutine_head before;
		struct goroutine_head after;
		if (proc_read_memory(tid, list.items + i * sizeof(goroutine), sizeof(goroutine),
				     &goroutine) != sizeof(goroutine) ||
		    !read_if_parked(tid, goroutine, go, &before))
			continue;
		unwind_from(sleepers, task, before.stack_pointer, before.instruction_pointer);
		if (read_if_parked(tid, goroutine, go, &after) &&
		    after.stack_pointer == before.stack_pointer)
			emit(sleepers, selection.step);
	}
}

static const struct module_runtime *runtime_of(struct sleepers *sleepers, uint32_t module)
{
	while (sleepers->runtimes.count <= module) {
		const struct elf_file *file =
			sleepers_module(sleepers, (uint32_t)sleepers->runtimes.count)->file;
		struct module_runtime runtime = {0};
		runtime.is_go = file && go_runtime_find(file, &runtime.go);
		VEC_PUSH(&sleepers->runtimes, runtime);
	}
	return &sleepers->runtimes.items[module];
}

static void look_at_process(struct sleepers *sleepers, const struct task *main_thread)
{
	tasks_read_maps(&sleepers->sampling.tasks, main_thread);
	uint32_t last_module = NO_INDEX;
	VEC_FOREACH(mapping, &main_thread->process->space.mappings) {
		const struct module_runtime *runtime = runtime_of(sleepers, mapping->module);
		if (runtime->is_go && mapping->module != last_module)
			look_at_goroutines(sleepers, main_thread, &runtime->go, mapping->load_bias);
		last_module = mapping->module;
	}
}

static void find_new_threads(struct sleepers *sleepers, const pid_list *pids)
{
	pid_t newest_id = proc_newest_id();
	bool has_news = newest_id != sleepers->newest_id || newest_id == 0;
	sleepers->newest_id = newest_id;
	AUTO(vec_release) pid_list added = {0};
	VEC_FOREACH(pid, pids)
		if (has_news || !tasks_find_process(&sleepers->sampling.tasks, *pid))
			tasks_scan_threads(&sleepers->sampling.tasks, *pid, &added);
}

uint64_t sleepers_look(struct sleepers *sleepers, const pid_list *pids, struct sleeper_sink sink)
{
	sleepers->sink = sink;
	sleepers->read_count = 0;
	find_new_threads(sleepers, pids);

	struct task_table *table = &sleepers->sampling.tasks;
	VEC_FOREACH(task, &table->tasks)
		if ((*task)->thread.tid == (*task)->thread.pid)
			look_at_process(sleepers, *task);
	struct selection selection = select_among(sleepers, table->tasks.count);
	for (size_t i = table->tasks.count; i-- > 0;)
		if (i % selection.step == selection.first &&
		    !look_at_thread(sleepers, table->tasks.items[i], selection.step))
			tasks_remove(table, table->tasks.items[i]);

	uint64_t work = sleepers->read_count + table->processes.count;
	return sampling_random_pause_ns(&sleepers->sampling,
					MAX(LEAST_PAUSE_NS, work * PAUSE_FOR_EACH_STACK_NS));
}
