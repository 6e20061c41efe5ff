#include "life_cycle.h"

#include "dispatch.h"
#include "engine.h"
#include "layout.h"
#include "memory_limits.h"
#include "signal_state.h"
#include "switch.h"
#include "translator.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>

/// A call of clone() or clone3(). The kernel gets the same one, which keeps its errors its own.
struct clone_request {
	long number;
	struct clone_args fields;
	/// For the child, or 0 for the parent's.
	uint64_t stack_pointer;
};

static _Atomic unsigned thread_count = 1;
/// The threads of other processes that may be running in this one's memory.
static _Atomic unsigned borrower_count;

/// Makes the call, for a child that starts with the engine's fs. With a `child`, that starts on its
/// engine stack in `start`; without, the call returns twice.
static long call_kernel(const struct clone_request *request, struct thread *child,
			void (*start)(struct thread *))
{
	struct clone_args fields = request->fields;
	stack_t stack = child ? task_engine_stack(child->task) : (stack_t){0};
	fields.flags &= ~(uint64_t)CLONE_SETTLS;
	fields.stack = (uint64_t)stack.ss_sp;
	fields.stack_size = stack.ss_size;
	const uint64_t for_clone3[6] = {(uint64_t)&fields, sizeof(fields)};
	const uint64_t for_clone[6] = {fields.flags, fields.stack + fields.stack_size,
				       fields.parent_tid, fields.child_tid};
	const uint64_t *arguments = request->number == SYS_clone3 ? for_clone3 : for_clone;
	return child ? switch_clone(request->number, arguments, start, child)
		     : switch_syscall(request->number, arguments);
}

static void apply_to_child(struct thread *child, const struct clone_request *request)
{
	if (request->stack_pointer)
		child->registers[GUEST_RSP] = request->stack_pointer;
	if (request->fields.flags & CLONE_SETTLS)
		child->fs_base = request->fields.tls;
	child->task->clears_actions = request->fields.flags & CLONE_CLEAR_SIGHAND;
}

static void start_child(struct thread *thread)
{
	task_adopt(thread);
	if (thread->task->clears_actions)
		signal_actions_clear(thread->task);
	dispatch_run(thread);
}

static struct thread *copy_thread(const struct thread *parent, uint64_t flags)
{
	struct thread *child = task_new_thread();
	memcpy(child->registers, parent->registers, sizeof(child->registers));
	memcpy(child->vector_state, parent->vector_state, cpu_vector_bytes);
	child->registers[GUEST_RAX] = 0;
	child->flags = parent->flags;
	child->pc = parent->pc;
	child->fs_base = parent->fs_base;

	struct task *task = child->task;
	task->blocked = parent->task->blocked;
	task->borrows_memory = parent->task->borrows_memory || !(flags & CLONE_THREAD);
	task->parent_waits = flags & CLONE_VFORK;
	if (flags & CLONE_VFORK)
		task->alternate_stack = parent->task->alternate_stack;
	engine_lock();
	if (flags & CLONE_SIGHAND) {
		task->actions = parent->task->actions;
		parent->task->lends_actions |= task->actions == &parent->task->own_actions;
	} else {
		task->own_actions = *parent->task->actions;
	}
	engine_unlock();
	return child;
}

static long clone_sharing_memory(struct thread *parent, const struct clone_request *request)
{
	struct thread *child = copy_thread(parent, request->fields.flags);
	apply_to_child(child, request);
	// Unless the parent waits, the child may be gone by the time that the call returns.
	bool parent_waits = child->task->parent_waits;
	_Atomic unsigned *count = child->task->borrows_memory ? &borrower_count : &thread_count;
	++*count;
	long result = call_kernel(request, child, start_child);
	if (result < 0 || (parent_waits && count == &borrower_count))
		--*count;
	if (result < 0 || parent_waits)
		task_release_thread(child);
	return result;
}

static long clone_copying_memory(struct thread *thread, const struct clone_request *request)
{
	engine_lock();
	translator_before_fork(thread);
	long result = call_kernel(request, NULL, NULL);
	if (result == 0) {
		struct task *task = thread->task;
		thread_count = 1;
		borrower_count = 0;
		memory_forget_locks();
		task->borrows_memory = task->parent_waits = task->traced = false;
		task_identify(thread);
		task_release_others(task);
		apply_to_child(thread, request);
		if (task->clears_actions)
			signal_actions_clear(task);
	}
	translator_after_fork(thread, result == 0);
	engine_unlock();
	return result;
}

static long clone_as_requested(struct thread *thread, const struct clone_request *request)
{
	if ((request->fields.flags & CLONE_SETTLS) && request->fields.tls >= LAYOUT_USER_END)
		return -EPERM;
	// Until a child has its own gs, the signal handler would take it for its parent.
	if (!signal_mask_block_all())
		return SYSCALL_POSTPONED;
	long result = request->fields.flags & CLONE_VM ? clone_sharing_memory(thread, request)
						       : clone_copying_memory(thread, request);
	signal_mask_resume(thread->task);
	return result;
}

long syscall_clone(struct thread *thread, const uint64_t *arguments)
{
	const struct clone_request request = {
		.number = SYS_clone,
		.fields = {.flags = (uint32_t)arguments[0],
			   .parent_tid = arguments[2],
			   .child_tid = arguments[3],
			   .tls = arguments[4]},
		.stack_pointer = arguments[1],
	};
	return clone_as_requested(thread, &request);
}

long syscall_clone3(struct thread *thread, uint64_t address, uint64_t size)
{
	union {
		struct clone_args known;
		uint8_t bytes[PAGE_BYTES];
	} given = {.bytes = {0}};
	if (size < CLONE_ARGS_SIZE_VER0)
		return -EINVAL;
	if (size > sizeof(given))
		return -E2BIG;
	if (!guest_read(&given, address, size))
		return -EFAULT;
	for (size_t i = sizeof(given.known); i < size; i++)
		if (given.bytes[i])
			return -E2BIG;
	if (!given.known.stack != !given.known.stack_size)
		return -EINVAL;
	const struct clone_request request = {
		.number = SYS_clone3,
		.fields = given.known,
		.stack_pointer = given.known.stack + given.known.stack_size,
	};
	return clone_as_requested(thread, &request);
}

void life_cycle_finish(struct thread *thread, enum count_ending ending)
{
	if (!thread->task->borrows_memory)
		translator_finish(thread, ending);
}

long syscall_exit(struct thread *thread, long status)
{
	if (!signal_mask_block_all())
		return SYSCALL_POSTPONED;
	struct task *task = thread->task;
	if (!task->borrows_memory && --thread_count == 0) {
		translator_finish(thread, COUNT_ENDING_EXIT);
		return KERNEL_CALL(SYS_exit, status);
	}
	if (task->parent_waits)
		return KERNEL_CALL(SYS_exit, status);
	translator_thread_end(thread);
	switch_end_thread(&task->in_use, status);
}

long syscall_exit_group(struct thread *thread, long status)
{
	if (!signal_mask_block_all())
		return SYSCALL_POSTPONED;
	life_cycle_finish(thread, COUNT_ENDING_EXIT);
	// The lock keeps other threads from being killed in the middle of a change to the raw file.
	// But a process that lives on in this memory would miss it.
	if (borrower_count == 0)
		engine_lock();
	return KERNEL_CALL(SYS_exit_group, status);
}
