#include "target/breakpoint.h"

#include <signal.h>
#include <unistd.h>

#include "base/process.h"
#include "support.h"

static pid_t start_idle_child(void)
{
	pid_t child = fork();
	assert_true(child >= 0);
	if (child > 0)
		return child;
	for (;;)
		pause();
}

/// Ends the child.
static int registers_of(pid_t child)
{
	int count = breakpoint_registers_in_use(child);
	kill(child, SIGKILL);
	process_wait(child);
	return count;
}

static bool can_set_breakpoint(void)
{
	AUTO(breakpoint_release) struct breakpoint breakpoint = {0};
	AUTO(error_release)
	struct error *err = breakpoint_open(getpid(), (uintptr_t)start_idle_child, &breakpoint);
	return !err;
}

static void a_child_has_the_breakpoints_that_came_before_its_fork(void **state)
{
	(void)state;
	if (!can_set_breakpoint())
		skip(); // There are no debug registers, or perf events are denied.
	struct breakpoint breakpoints[BREAKPOINT_MOST] = {0};
	pid_t children[BREAKPOINT_MOST + 1] = {start_idle_child()};
	for (int i = 0; i < BREAKPOINT_MOST; i++) {
		error_free(breakpoint_open(getpid(), (uintptr_t)start_idle_child, &breakpoints[i]));
		children[i + 1] = start_idle_child();
	}
	int counts[BREAKPOINT_MOST + 1];
	for (int i = 0; i <= BREAKPOINT_MOST; i++)
		counts[i] = registers_of(children[i]);
	for (int i = 0; i < BREAKPOINT_MOST; i++)
		breakpoint_release(&breakpoints[i]);

	for (int i = 0; i <= BREAKPOINT_MOST; i++)
		assert_int_equal(counts[i], i);
	assert_int_equal(breakpoint_registers_in_use(getpid()), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_has_the_breakpoints_that_came_before_its_fork),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
