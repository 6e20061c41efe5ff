#include "task.h"

#include "engine.h"
#include "kernel.h"
#include "switch.h"
#include "translator.h"

#include <asm/prctl.h>
#include <stdlib.h>

// Below each task lie a guard page, the stack for the engine's signal handler, and the engine's.
enum {
	HANDLER_STACK_BYTES = 128 * 1024,
	ENGINE_STACK_BYTES = 512 * 1024,
	BELOW_TASK_BYTES = PAGE_BYTES + HANDLER_STACK_BYTES + ENGINE_STACK_BYTES,
};

static struct task *all_tasks;

static struct task *take_task(void)
{
	struct task *task = all_tasks;
	while (task && (task->in_use || task->lends_actions))
		task = task->next;
	if (!task) {
		char *memory = engine_map(BELOW_TASK_BYTES + sizeof(*task));
		KERNEL_CALL(SYS_mprotect, memory, PAGE_BYTES, PROT_NONE);
		task = (struct task *)(memory + BELOW_TASK_BYTES);
		task->next = all_tasks;
		all_tasks = task;
	}
	*task = (struct task){.in_use = true,
			      .next = task->next,
			      .actions = &task->own_actions,
			      .alternate_stack.ss_flags = SS_DISABLE};
	return task;
}

struct thread *task_new_thread(void)
{
	engine_lock();
	struct thread *thread = translator_thread_new();
	thread->task = take_task();
	engine_unlock();
	thread->exit_routine = switch_exit;
	thread->flags = FLAGS_INITIAL;
	thread->vector_state = thread->task->vector_state;
	vector_state_reset(thread->vector_state);
	return thread;
}

void task_release_thread(struct thread *thread)
{
	engine_lock();
	free(thread->task->exec_environment);
	thread->task->in_use = false;
	translator_thread_end(thread);
	engine_unlock();
}

void task_release_others(const struct task *survivor)
{
	for (struct task *task = all_tasks; task; task = task->next)
		task->in_use = task == survivor;
}

stack_t task_engine_stack(struct task *task)
{
	return (stack_t){.ss_sp = (char *)task - ENGINE_STACK_BYTES, .ss_size = ENGINE_STACK_BYTES};
}

void task_identify(struct thread *thread)
{
	thread->pid = (int32_t)KERNEL_CALL(SYS_getpid);
	thread->tid = (int32_t)KERNEL_CALL(SYS_gettid);
}

void task_adopt(struct thread *thread)
{
	const stack_t handler_stack = {
		.ss_sp = (char *)thread->task - ENGINE_STACK_BYTES - HANDLER_STACK_BYTES,
		.ss_size = HANDLER_STACK_BYTES,
	};
	task_identify(thread);
	if (KERNEL_CALL(SYS_arch_prctl, ARCH_SET_GS, thread) < 0 ||
	    KERNEL_CALL(SYS_sigaltstack, &handler_stack, NULL) < 0)
		engine_refuse("the kernel denies a thread arch_prctl() or sigaltstack()");
}
