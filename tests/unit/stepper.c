#include "stepper.h"

#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "live_process.h"
#include "support.h"
#include "symbols/go_table.h"
#include "symbols/machine_code.h"

enum {
	ALL_REGISTERS = (1 << UNWIND_REGISTER_COUNT) - 1,
	RIP_AND_RSP = 1 << UNWIND_RIP | 1 << UNWIND_RSP,
	BREAKPOINT = 0xcc,
	/// swapcontext() returns within this many instructions of loading rsp.
	CONTEXT_LOAD_STEPS = 24,
	/// Deeper than anything that the fixtures do.
	MAX_DEPTH = 128,
};

struct true_frame {
	uint64_t resume_addr;
	bool made_call;
	bool was_interrupted;
};

/// The callers of the running function, outermost first.
struct true_stack {
	struct true_frame frames[MAX_DEPTH];
	size_t depth;
	bool is_coroutine;
};

struct task {
	pid_t tid;
	struct user_regs_struct registers;
	struct true_stack stack;
	/// The stack that swapcontext() left last.
	struct true_stack suspended;
	/// How many of the last stacks in a row were cut.
	size_t cut_run;
};

struct stepper {
	struct live_process process;
	struct go_table go;
	bool is_go;
	code_location_list frames;
	struct stepping_result result;
};

static void push_frame(struct true_stack *stack, struct true_frame frame)
{
	assert_true(stack->depth < MAX_DEPTH);
	stack->frames[stack->depth++] = frame;
}

static void read_registers(struct task *task)
{
	assert_int_equal(ptrace(PTRACE_GETREGS, task->tid, NULL, &task->registers), 0);
}

static int wait_for(pid_t tid)
{
	int status = 0;
	assert_int_equal(waitpid(tid, &status, __WALL), tid);
	return status;
}

static int resume(const struct task *task, enum __ptrace_request how, long signal_number)
{
	assert_int_equal(ptrace(how, task->tid, NULL, signal_number), 0);
	return wait_for(task->tid);
}

static void print_frames(const struct stepper *stepper)
{
	VEC_FOREACH(frame, &stepper->frames)
		print_error(
			"  %s %#" PRIx64 "\n",
			frame->module == NO_INDEX
				? "nothing"
				: elf_file_path(stepper->process.modules.items[frame->module].file),
			frame->address);
}

static bool ends_at_go_switch(const struct stepper *stepper)
{
	struct go_function function;
	return stepper->is_go &&
	       go_table_find(&stepper->go, VEC_LAST(&stepper->frames).address, &function) &&
	       (function.flags & GO_FUNCTION_WRITES_SP);
}

static bool frames_are_true(const struct stepper *stepper, const struct task *task,
			    bool is_complete)
{
	const struct true_stack *stack = &task->stack;
	size_t callers = stepper->frames.count - 1;
	if (callers > stack->depth ||
	    (is_complete && callers < stack->depth && !ends_at_go_switch(stepper)))
		return false;
	for (size_t i = 0; i <= callers; i++) {
		struct code_location frame = stepper->frames.items[i];
		struct true_frame truth =
			i ? stack->frames[stack->depth - i]
			  : (struct true_frame){.resume_addr = task->registers.rip};
		if (frame.module == NO_INDEX ||
		    frame.address + stepper->process.modules.items[frame.module].load_bias !=
			    truth.resume_addr - truth.made_call)
			return false;
	}
	return true;
}

static struct unwind_result unwind_truly(struct stepper *stepper, const struct task *task,
					 uint32_t known)
{
	struct unwind_result result =
		live_process_unwind(&stepper->process, &task->registers, known, &stepper->frames);
	if (!frames_are_true(stepper, task, result.end == UNWIND_COMPLETE)) {
		print_frames(stepper);
		fail_msg("this stack is wrong; the true one has %zu frames", task->stack.depth + 1);
	}
	return result;
}

static void check_stack(struct stepper *stepper, struct task *task,
			const struct live_module *module)
{
	struct stepping_result *counts = &stepper->result;
	counts->complete_without_registers +=
		unwind_truly(stepper, task, RIP_AND_RSP).end == UNWIND_COMPLETE;
	struct unwind_result result = unwind_truly(stepper, task, ALL_REGISTERS);
	bool is_cut = result.end != UNWIND_COMPLETE;
	task->cut_run = is_cut ? task->cut_run + 1 : 0;
	counts->steps++;
	counts->cut += is_cut;
	if (is_cut)
		return;

	counts->in_vdso += strcmp(elf_file_path(module->file), "[vdso]") == 0;
	counts->in_other_tasks += task->tid != stepper->process.pid;
	counts->in_coroutines += task->stack.is_coroutine;
	counts->on_system_stack += stepper->frames.count <= task->stack.depth;
	counts->with_frame_pointers += result.frame_pointer_steps > 0;
	for (size_t i = 0; i < task->stack.depth; i++)
		counts->in_signal_handlers += task->stack.frames[i].was_interrupted;
}

static void push_planted_frame(const struct stepper *stepper, struct task *task)
{
	uint64_t planted = live_process_word(&stepper->process, task->registers.rsp);
	push_frame(&task->stack, (struct true_frame){.resume_addr = planted});
}

/// A return to somewhere else than the caller is swapcontext() changing stacks.
static void follow_return(struct stepper *stepper, struct task *task)
{
	struct true_stack *stack = &task->stack;
	if (stack->frames[stack->depth - 1].resume_addr != task->registers.rip) {
		if (task->cut_run <= CONTEXT_LOAD_STEPS)
			stepper->result.cut -= task->cut_run;
		struct true_stack left = *stack;
		*stack = task->suspended;
		task->suspended = left;
	}
	if (stack->depth > 0) {
		stack->depth--;
	} else {
		stack->is_coroutine = true;
		push_planted_frame(stepper, task);
	}
}

/// Go resumes a goroutine by jumping to a return address.
static void follow_indirect_jump(struct task *task)
{
	for (size_t depth = task->stack.depth; depth-- > 0;) {
		if (task->stack.frames[depth].resume_addr == task->registers.rip) {
			task->stack.depth = depth;
			return;
		}
	}
}

static void follow_instruction(struct stepper *stepper, struct task *task,
			       const struct machine_instruction *instruction,
			       const struct user_regs_struct *before)
{
	if (instruction->flow == FLOW_CALL)
		push_frame(&task->stack,
			   (struct true_frame){.resume_addr =
						       before->rip + instruction->decoded.length,
					       .made_call = true});
	else if (instruction->flow == FLOW_RETURN)
		follow_return(stepper, task);
	else if (instruction->flow == FLOW_INDIRECT_JUMP && stepper->is_go)
		follow_indirect_jump(task);
	else if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL &&
		 before->rax == SYS_rt_sigreturn)
		task->stack.depth--;
}

static void enter_handler(const struct stepper *stepper, struct task *task, int signal_number)
{
	push_frame(&task->stack, (struct true_frame){.resume_addr = task->registers.rip,
						     .was_interrupted = true});
	resume(task, PTRACE_SINGLESTEP, signal_number);
	read_registers(task);
	push_planted_frame(stepper, task);
}

static bool step(struct stepper *stepper, struct task *task);

/// Steps a new thread, or the child of vfork(), to its end while its parent waits.
static void step_child(struct stepper *stepper, const struct task *parent, int event)
{
	unsigned long tid = 0;
	assert_int_equal(ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &tid), 0);
	struct task child = {.tid = (pid_t)tid};
	if (event == PTRACE_EVENT_VFORK)
		child.stack = parent->stack;
	wait_for(child.tid);
	read_registers(&child);
	while (step(stepper, &child))
		continue;
}

/// Checks the stack and runs one instruction. Returns false once the task has ended.
static bool step(struct stepper *stepper, struct task *task)
{
	struct user_regs_struct before = task->registers;
	const struct live_module *module = live_process_module(&stepper->process, before.rip);
	check_stack(stepper, task, module);
	struct machine_instruction instruction;
	assert_true(
		machine_code_decode(module->file, before.rip - module->load_bias, &instruction));

	int status = resume(task, PTRACE_SINGLESTEP, 0);
	int event = status >> 16;
	if (event != 0) {
		step_child(stepper, task, event);
		status = resume(task, PTRACE_SINGLESTEP, 0);
	}
	if (!WIFSTOPPED(status)) {
		assert_int_equal(status, 0);
		return false;
	}
	read_registers(task);
	if (WSTOPSIG(status) == SIGTRAP)
		follow_instruction(stepper, task, &instruction, &before);
	else if (WSTOPSIG(status) != SIGCHLD && WSTOPSIG(status) != SIGURG)
		enter_handler(stepper, task, WSTOPSIG(status));
	return true;
}

static void run_to(struct task *task, uint64_t runtime_addr)
{
	long original = ptrace(PTRACE_PEEKTEXT, task->tid, runtime_addr, NULL);
	long patched = (original & ~(long)UINT8_MAX) | BREAKPOINT;
	assert_int_equal(ptrace(PTRACE_POKETEXT, task->tid, runtime_addr, patched), 0);
	while (WSTOPSIG(resume(task, PTRACE_CONT, 0)) != SIGTRAP)
		continue;
	assert_int_equal(ptrace(PTRACE_POKETEXT, task->tid, runtime_addr, original), 0);
	read_registers(task);
	task->registers.rip = runtime_addr;
	assert_int_equal(ptrace(PTRACE_SETREGS, task->tid, NULL, &task->registers), 0);
}

static uint64_t find_entry_point(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/auxv", pid);
	AUTO(buffer_release) struct buffer contents = {0};
	assert_ok(file_read(path, &contents));
	struct cursor in = cursor_over(contents.bytes, contents.size);
	Elf64_auxv_t item = {0};
	while (item.a_type != AT_ENTRY)
		assert_true(cursor_copy(&in, sizeof(item), &item));
	return item.a_un.a_val;
}

static uint64_t find_go_function(const struct go_table *table, const char *name)
{
	struct go_function function = {.end = table->text_vaddr, .name = ""};
	while (strcmp(function.name, name) != 0)
		assert_true(go_table_find(table, function.end, &function));
	return function.start;
}

/// Stops at each function on the way in, to see where it will return to.
static void step_go_function(struct stepper *stepper, struct task *task, const char *name)
{
	struct live_module module = *live_process_module(&stepper->process, task->registers.rip);
	assert_true(go_table_open(module.file, &stepper->go));
	stepper->is_go = true;
	const char *const way_in[] = {"runtime.main", "main.main", name};
	for (size_t i = 0; i < ARRAY_LENGTH(way_in); i++) {
		run_to(task, module.load_bias + find_go_function(&stepper->go, way_in[i]));
		push_planted_frame(stepper, task);
		task->stack.frames[i].made_call = true;
	}
	while (task->stack.depth >= ARRAY_LENGTH(way_in))
		assert_true(step(stepper, task));
	kill(task->tid, SIGKILL);
	wait_for(task->tid);
}

struct stepping_result step_through(const struct stepping_options *options)
{
	struct task task = {.tid = fork()};
	if (task.tid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(options->argv[0], options->argv, (char *[]){NULL});
		_exit(EXIT_FAILURE);
	}
	assert_true(WIFSTOPPED(wait_for(task.tid)));
	long children = options->go_function ? 0 : PTRACE_O_TRACECLONE | PTRACE_O_TRACEVFORK;
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, task.tid, NULL, PTRACE_O_EXITKILL | children),
			 0);
	read_registers(&task);
	if (!options->includes_loader)
		run_to(&task, find_entry_point(task.tid));

	struct stepper stepper = {.process.pid = task.tid};
	if (options->go_function)
		step_go_function(&stepper, &task, options->go_function);
	else
		while (step(&stepper, &task))
			continue;
	vec_release(&stepper.frames);
	live_process_release(&stepper.process);
	return stepper.result;
}
