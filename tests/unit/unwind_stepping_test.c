/// The unwinder against the true stack, at every instruction of programs built in many ways.
#include "base/file.h"
#include "base/process.h"
#include "stepper.h"
#include "support.h"

#define C_SOURCE " \"$FIXTURES/frames.c\" -o program"
#define GO_SOURCE " -o program \"$FIXTURES/frames.go\""
#define GO_BUILD "GOCACHE=$PWD/cache GOPATH=$PWD/go go build"
#define NO_TABLES " -fno-asynchronous-unwind-tables -fno-unwind-tables"
#define STRIPPED " -s"

/// The argument that has the fixture use signals, coroutines, threads and vfork() as well.
static const char EVERYTHING[] = "everything";

static struct stepping_result build_and_step(const char *command, const char *argument,
					     struct stepping_options options)
{
	AUTO(scratch_folder_release) char *folder = NULL;
	assert_ok(scratch_folder_new(&folder));
	struct process_options shell = {.argv = (char *[]){"sh", "-c", (char *)command, NULL},
					.settings = (char *[]){"FIXTURES=" UNWIND_FIXTURES, NULL},
					.folder = folder};
	pid_t pid;
	assert_ok(process_start(&shell, &pid));
	assert_int_equal(process_wait(pid), 0);

	AUTO(memory_release) char *program = string_format("%s/program", folder);
	options.argv = (char *[]){program, (char *)argument, NULL};
	struct stepping_result result = step_through(&options);
	print_message("%zu of %zu stacks cut: %s\n", result.cut, result.steps, command);
	return result;
}

static struct stepping_result step_simply(const char *command)
{
	return build_and_step(command, NULL, (struct stepping_options){0});
}

static void expect_complete(const char *command)
{
	struct stepping_result result = step_simply(command);
	assert_int_equal(result.cut, 0);
	assert_true(result.in_vdso > 0);
}

static void expect_everything_complete(const char *command, bool includes_loader)
{
	struct stepping_result result = build_and_step(
		command, EVERYTHING, (struct stepping_options){.includes_loader = includes_loader});
	assert_int_equal(result.cut, 0);
	assert_true(result.in_signal_handlers > 0);
	assert_true(result.in_coroutines > 0);
	assert_true(result.in_other_tasks > 0);
	assert_true(result.complete_without_registers > 0);
}

static void stripped_program_is_complete_from_the_loader_to_exit(void **state)
{
	(void)state;
	expect_everything_complete("gcc -O2" STRIPPED C_SOURCE, true);
}

static void static_program_is_complete_without_a_search_table(void **state)
{
	(void)state;
	expect_everything_complete("gcc -O2 -static -Wl,--no-eh-frame-hdr" STRIPPED C_SOURCE, true);
}

static void every_compiler_and_linker_gives_complete_stacks(void **state)
{
	(void)state;
	expect_complete("gcc -O0 -no-pie -fuse-ld=gold" C_SOURCE);
	expect_complete("gcc -O2 -fcf-protection -fstack-clash-protection -fuse-ld=mold" C_SOURCE);
	expect_complete("clang-19 -O0 -no-pie -fuse-ld=mold" STRIPPED C_SOURCE);
	expect_complete("clang-19 -O2 -fuse-ld=lld" STRIPPED C_SOURCE);
}

static void debug_frame_alone_gives_complete_stacks(void **state)
{
	(void)state;
	expect_complete("gcc -O2 -g -gz" NO_TABLES C_SOURCE);
	expect_complete("gcc -O2 -g -gz=zlib-gnu" NO_TABLES C_SOURCE);
}

static void frame_pointers_stand_in_for_missing_rules(void **state)
{
	(void)state;
	struct stepping_result result =
		step_simply("clang-19 -O2 -fno-omit-frame-pointer" NO_TABLES C_SOURCE);
	assert_true(result.with_frame_pointers > 0);
	assert_true(result.cut < result.steps / 100);
	result = step_simply("gcc -O0" NO_TABLES STRIPPED C_SOURCE);
	assert_true(result.with_frame_pointers > 0);
}

static void code_without_rules_or_frame_pointers_is_right_or_cut(void **state)
{
	(void)state;
	assert_true(step_simply("gcc -O2" NO_TABLES STRIPPED C_SOURCE).cut > 0);
	assert_true(step_simply("gcc -O2 -fstack-clash-protection" NO_TABLES C_SOURCE).cut > 0);
	assert_true(step_simply("clang-19 -Os" NO_TABLES STRIPPED C_SOURCE).cut > 0);
}

static void stripped_go_program_is_complete(void **state)
{
	(void)state;
	struct stepping_result result =
		build_and_step(GO_BUILD " -ldflags='-s -w'" GO_SOURCE, NULL,
			       (struct stepping_options){.go_function = "main.work"});
	assert_int_equal(result.cut, 0);
	assert_true(result.in_vdso > 0);
	assert_true(result.on_system_stack > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stripped_program_is_complete_from_the_loader_to_exit),
		cmocka_unit_test(static_program_is_complete_without_a_search_table),
		cmocka_unit_test(every_compiler_and_linker_gives_complete_stacks),
		cmocka_unit_test(debug_frame_alone_gives_complete_stacks),
		cmocka_unit_test(frame_pointers_stand_in_for_missing_rules),
		cmocka_unit_test(code_without_rules_or_frame_pointers_is_right_or_cut),
		cmocka_unit_test(stripped_go_program_is_complete),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
