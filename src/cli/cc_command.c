#include <string.h>

#include "capture/child.h"
#include "capture/compile.h"
#include "capture/driver_step.h"
#include "cli/message.h"

static int run_driver_step(char **argv)
{
	int status = 0;
	struct error *err = driver_step_run(argv, &status);
	child_resume_interrupt();
	return err ? message_fail_to_start(err) : status;
}

static int run_cc(int argc, char **argv)
{
	(void)argc;
	char **command = argv + 1;
	if (command[0] && (strcmp(command[0], "--help") == 0 || strcmp(command[0], "-h") == 0))
		return message_help(&cc_command);
	if (command[0] && command[1] && strcmp(command[0], DRIVER_STEP_OPTION) == 0)
		return run_driver_step(command + 1);
	if (command[0] && strcmp(command[0], "--") == 0)
		command++;
	if (!command[0] || command[0][0] == '-')
		return message_usage(
			STATUS_OWN_FAILURE, &cc_command,
			error_new("name the compiler first, as in `hotseat cc gcc -c x.c`"));

	struct capture_outcome outcome;
	struct error *err = capture_compile(command, &outcome);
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
	.help = "Usage: hotseat cc COMPILER [ARGUMENT...]\n"
		"\n"
		"Runs the compiler as asked, and stores the LLVM IR of each source in what it\n"
		"writes. The status, the diagnostics and the files are the compiler's own.\n"
		"`hotseat build` does this for a whole build; use `hotseat cc` to make it part\n"
		"of a build tree for good.\n"
		"\n"
		"COMPILER is gcc, g++, gfortran, clang, clang++ or flang under any of their\n"
		"names, or a wrapper of one, such as mpicc.\n"
		"\n"
		"Examples:\n"
		"  hotseat cc gcc -O2 solver.c -o solver -lm\n"
		"  make CC='hotseat cc gcc' FC='hotseat cc mpif90'\n"
		"  cmake -B build '-DCMAKE_C_COMPILER_LAUNCHER=hotseat;cc'\n",
	.run = run_cc,
};
