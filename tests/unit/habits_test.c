#include "support.h"

#include <string.h>

#include "analysis/sched/habits.h"
#include "profile/sched_run.h"

/// `path` is MODULE:FUNCTION for each frame from the outermost, with spaces between.
static void add(struct stack_set *stacks, uint32_t thread, const char *metric, const char *path,
		uint64_t value)
{
	struct profile *profile = &stacks->profile;
	while (profile->threads.count <= thread)
		profile_add_thread(profile, (struct thread){.name = ""});
	struct metric_id id = profile_find_metric(profile, metric);
	if (id.index == NO_INDEX)
		id = profile_add_metric(profile, (struct metric){metric, UNIT_NS, BASIS_SAMPLED});
	AUTO(memory_release) char *copy = string_copy(path);
	char *rest = copy;
	struct stack_id stack = STACK_ROOT;
	for (char *name; (name = strsep(&rest, " "));) {
		struct module module = {strsep(&name, ":"), ""};
		struct function function = {profile_intern_module(profile, module), name, name,
					    .file = strchr(name, '.') ? "any.go" : ""};
		struct frame frame = {profile_intern_function(profile, function), .file = ""};
		stack = profile_intern_stack(profile, stack, profile_intern_frame(profile, frame));
	}
	VEC_PUSH(&stacks->weights, (struct weight){{thread}, stack, id, 1, value});
}

static void waits_for_the_outside_are_told_from_waits_for_threads(void **state)
{
	(void)state;
	AUTO(stack_set_release) struct stack_set stacks = {0};
	add(&stacks, 0, METRIC_OFF_CPU_TIME, "app:fetch /lib/libc.so.6:__GI___libc_read", 20);
	add(&stacks, 0, METRIC_OFF_CPU_TIME, "app:nap /lib/libc.so.6:clock_nanosleep", 5);
	add(&stacks, 0, METRIC_OFF_CPU_TIME, "app:read_queue /lib/libc.so.6:pthread_cond_wait", 75);
	add(&stacks, 1, METRIC_OFF_CPU_TIME, "app:main /lib/libc.so.6:poll", 900);
	struct habits habits = habits_find(&stacks, (bool[]){true, false}, 0);
	assert_float_equal(habits.waiting_outside, 0.25, 1e-6);
	assert_false(habits.uses_openmp);
	assert_null(habits.blocker);
}

static void the_body_of_a_parallel_region_is_no_spinning(void **state)
{
	(void)state;
	AUTO(stack_set_release) struct stack_set stacks = {0};
	add(&stacks, 0, METRIC_CPU_TIME, "libgomp.so.1:gomp_thread_start app:relax._omp_fn.0", 70);
	add(&stacks, 0, METRIC_CPU_TIME, "libgomp.so.1:gomp_thread_start libgomp.so.1:do_spin", 30);
	struct habits habits = habits_find(&stacks, (bool[]){true}, 0);
	assert_float_equal(habits.spinning, 0.3, 1e-6);
	assert_true(habits.uses_openmp);
}

static void switches_are_blamed_on_the_programs_own_functions(void **state)
{
	(void)state;
	AUTO(stack_set_release) struct stack_set stacks = {0};
	add(&stacks, 0, METRIC_VOLUNTARY_SWITCHES, "app:main app:save libc.so.6:write", 40);
	add(&stacks, 0, METRIC_VOLUNTARY_SWITCHES, "app:main app:take libc.so.6:sem_wait", 30);
	add(&stacks, 0, METRIC_VOLUNTARY_SWITCHES, "app:work app:take libc.so.6:sem_wait", 30);
	add(&stacks, 0, METRIC_INVOLUNTARY_SWITCHES, "app:main app:crunch", 90);
	add(&stacks, 0, METRIC_INVOLUNTARY_SWITCHES, "app:spin libc.so.6:__sched_yield", 10);
	struct habits habits = habits_find(&stacks, (bool[]){true}, 100);
	assert_string_equal(habits.blocker->name, "take");
	assert_null(habits_find(&stacks, (bool[]){true}, 1000).blocker);
	assert_string_equal(habits.yielder->name, "spin");
	assert_float_equal(habits.yielding, 0.1, 1e-6);
}

static void the_monitor_of_go_is_no_habit_of_the_program(void **state)
{
	(void)state;
	AUTO(stack_set_release) struct stack_set stacks = {0};
	add(&stacks, 1, METRIC_VOLUNTARY_SWITCHES, "app:runtime.sysmon app:runtime.usleep", 70);
	add(&stacks, 0, METRIC_VOLUNTARY_SWITCHES, "app:runtime.mcall app:runtime.futex", 20);
	add(&stacks, 0, METRIC_VOLUNTARY_SWITCHES, "app:main.save app:syscall.Fsync", 10);
	struct habits habits = habits_find(&stacks, (bool[]){true, true}, 100);
	assert_float_equal(habits.monitoring, 0.7, 1e-6);
	assert_true(habits.uses_go);
	assert_string_equal(habits.blocker->name, "main.save");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(waits_for_the_outside_are_told_from_waits_for_threads),
		cmocka_unit_test(the_body_of_a_parallel_region_is_no_spinning),
		cmocka_unit_test(switches_are_blamed_on_the_programs_own_functions),
		cmocka_unit_test(the_monitor_of_go_is_no_habit_of_the_program),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
