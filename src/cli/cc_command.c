#include <string.h>

#include "capture/child.h"
#include "capture/compile.h"
#include "capture/driver_step.h"
#include "cli/help.h"
#include "cli/message.h"

static int run_driver_step(char **argv)
{
	int status = 0;
	struct error *err = driver_step_run(argv, &status);
	child_resume_interrupt();
	return err ? message_fail_to_start(err) : status;
}

static int fail_without_compiler(void)
{
	return message_usage(&cc_command,
			     error_new("name the compiler first, as in `hotseat cc gcc -c x.c`"));
}

static int run(char **argv)
{
	// This is how a compiler's driver calls us back. It is no option for users.
	if (argv[1] && argv[2] && strcmp(argv[1], DRIVER_STEP_OPTION) == 0)
		return run_driver_step(argv + 2);
	bool lacks_compiler = argv[1] && argv[1][0] == '-' && strcmp(argv[1], "--") != 0;
	if (lacks_compiler && !help_is_asked_by(argv[1]))
		return fail_without_compiler();
	AUTO(command_line_release) struct command_line line = {.command = &cc_command};
	int status;
	if (!command_line_read(&line, argv, &status))
		return status;
	if (line.operands.count == 0)
		return fail_without_compiler();

	struct capture_outcome outcome;
	struct error *err = capture_compile(line.operands.items, &outcome);
	child_resume_interrupt();
	if (err && outcome.failed_to_start)
		return message_fail_to_start(err);
	if (err && !outcome.has_run)
		return message_fail(STATUS_OWN_FAILURE, err);
	if (err)
		message_warn(error_wrap(err, "the IR was not stored"));
	return outcome.status;
}

const struct command cc_command = {
	.name = "cc",
	.summary = "run one compiler call, keeping its IR and leaving patch points",
	.usage = "hotseat cc COMPILER [ARGUMENT...]\n",
	.description =
		"Runs the compiler as asked, and stores the LLVM IR of each source in what it "
		"writes. The diagnostics and the files are the compiler's own. `hotseat build` "
		"does this for a whole build; use `hotseat cc` to make it part of a build tree "
		"for good.\n"
		"\n"
		"COMPILER is gcc, g++, gfortran, clang, clang++ or flang under any of their "
		"names, or a wrapper of one, such as mpicc.\n",
	.exit_status =
		"the compiler's; 125 if hotseat failed, 126 or 127 if it could not be started",
	.examples = "hotseat cc gcc -O2 solver.c -o solver -lm\n"
		    "make CC='hotseat cc gcc' FC='hotseat cc mpif90'\n"
		    "cmake -B build -DCMAKE_C_{COMPILER,LINKER}_LAUNCHER='hotseat;cc'\n",
	.runs_program = true,
	.run = run,
};
