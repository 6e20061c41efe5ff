#include "support.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "target/borrowed_thread.h"
#include "target/live_code.h"
#include "target/proc.h"
#include "target/short_transfer.h"

enum {
	SYSTEM_CALL_INSTRUCTION_BYTES = 2,
	TRAP_FLAG = 0x100,
	WRITTEN_BYTES = 1 << 20,
};

/// A child that was stopped in a write of more than its pipe holds.
struct writer {
	pid_t pid;
	int ends[2];
};

static int start_writer(void **state)
{
	static struct writer writer;
	static char bytes[WRITTEN_BYTES];
	assert_int_equal(pipe(writer.ends), 0);
	writer.pid = fork();
	assert_true(writer.pid >= 0);
	if (writer.pid == 0) {
		close(writer.ends[0]);
		_exit(write(writer.ends[1], bytes, sizeof(bytes)) < 0);
	}
	*state = &writer;
	return 0;
}

static int end_writer(void **state)
{
	struct writer *writer = *state;
	kill(writer->pid, SIGKILL);
	while (waitpid(writer->pid, NULL, 0) > 0)
		continue;
	close(writer->ends[0]);
	close(writer->ends[1]);
	return 0;
}

static void stop_in_write(const struct writer *writer)
{
	char byte;
	assert_int_equal(read(writer->ends[0], &byte, 1), 1);
	if (!thread_stop_request(writer->pid, writer->pid))
		skip();
	siginfo_t news;
	assert_int_equal(waitid(P_PID, (id_t)writer->pid, &news, WSTOPPED | WNOWAIT), 0);
}

static void a_write_that_was_cut_short_is_taken_over(void **state)
{
	const struct writer *writer = *state;
	stop_in_write(writer);
	struct stopped_thread thread;
	assert_true(thread_stop_find(writer->pid, &thread));
	struct short_transfer transfer;
	assert_true(short_transfer_begin(&thread, &transfer));
	assert_in_range(transfer.done_bytes, 1, WRITTEN_BYTES - 1);
	short_transfer_end(&transfer);
}

static void the_number_of_a_restarting_call_is_no_count(void **state)
{
	const struct writer *writer = *state;
	stop_in_write(writer);
	// As the kernel leaves a thread that is stopped again on its way to a restart.
	struct user_regs_struct registers;
	assert_int_equal(ptrace(PTRACE_GETREGS, writer->pid, NULL, &registers), 0);
	assert_int_equal(registers.orig_rax, SYS_write);
	registers.rax = registers.orig_rax;
	registers.rip -= SYSTEM_CALL_INSTRUCTION_BYTES;
	assert_int_equal(ptrace(PTRACE_SETREGS, writer->pid, NULL, &registers), 0);

	struct stopped_thread thread;
	assert_true(thread_stop_find(writer->pid, &thread));
	struct short_transfer transfer;
	assert_false(short_transfer_begin(&thread, &transfer));
}

static void a_thread_that_steps_itself_is_not_borrowed(void **state)
{
	const struct writer *writer = *state;
	stop_in_write(writer);
	struct stopped_thread thread;
	assert_true(thread_stop_find(writer->pid, &thread));
	AUTO(fd_close) int memory = live_code_open(writer->pid);
	// The stub is never run, so it need not be executable.
	static uint8_t room[BORROWED_STUB_BYTES];
	uint64_t room_runtime_addr = (uintptr_t)room;
	struct borrowed_thread borrowed;
	assert_true(borrowed_thread_begin(&thread, memory, room_runtime_addr, &borrowed));
	borrowed_thread_end(&borrowed);

	struct user_regs_struct registers = borrowed.saved;
	registers.eflags |= TRAP_FLAG;
	assert_int_equal(ptrace(PTRACE_SETREGS, writer->pid, NULL, &registers), 0);
	assert_false(borrowed_thread_begin(&thread, memory, room_runtime_addr, &borrowed));
}

static void *await_end_of_input(void *fd)
{
	char byte;
	_exit((int)read((int)(intptr_t)fd, &byte, 1));
}

static void a_process_outlives_its_main_thread(void **state)
{
	(void)state;
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	pid_t child = fork();
	if (child == 0) {
		close(ends[1]);
		pthread_create(&(pthread_t){0}, NULL, await_end_of_input,
			       (void *)(intptr_t)ends[0]);
		syscall(SYS_exit, 0);
	}
	while (!proc_thread_has_ended(child, child))
		sched_yield();
	assert_false(proc_has_ended(child));
	AUTO(memory_release) char *executable = proc_executable_link(child);
	assert_true(file_is_same(executable, "/proc/self/exe"));

	close(ends[0]);
	close(ends[1]);
	assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
	assert_true(proc_has_ended(child));
	waitpid(child, NULL, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_write_that_was_cut_short_is_taken_over,
						start_writer, end_writer),
		cmocka_unit_test_setup_teardown(the_number_of_a_restarting_call_is_no_count,
						start_writer, end_writer),
		cmocka_unit_test_setup_teardown(a_thread_that_steps_itself_is_not_borrowed,
						start_writer, end_writer),
		cmocka_unit_test(a_process_outlives_its_main_thread),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
