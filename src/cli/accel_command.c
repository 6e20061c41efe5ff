#include <signal.h>

#include "cli/accel_prompt.h"
#include "cli/accel_verbs.h"
#include "cli/command.h"

static int run(char **argv)
{
	// Whoever started us may ignore it, and BOLT could then not be waited for.
	signal(SIGCHLD, SIG_DFL);
	return argv[1] ? accel_verb_run(argv + 1) : accel_prompt_run();
}

const struct command accel_command = {
	.name = "accel",
	.summary = "make a running program faster with BOLT, without a restart",
	.usage = "hotseat accel [VERB [OPTION...] [ARGUMENT...]]\n",
	.description =
		"Makes a running program faster without restarting it: counts its branches, has "
		"BOLT lay its code out anew, patches that in, and takes it out again if it is "
		"slower. The program needs its symbols, and to be linked with "
		"-Wl,--emit-relocs, which `hotseat build` adds.\n"
		"\n"
		"Verbs:\n"
		"  check BINARY|PID   say whether it can be accelerated, and if not, what to do\n"
		"  start PID          profile, optimise, patch and measure, in the background\n"
		"  status [PID]       the phase or the result: functions, longest pause, gain\n"
		"  stop PID           restore the original code\n"
		"  snapshot PID       write NAME.dbo, an optimised executable that stands alone\n"
		"  instrument BINARY  write BINARY.inst, which counts from its first "
		"instruction\n"
		"  conf PID FILE      read settings for a process from a file\n"
		"\n"
		"`hotseat accel VERB --help` describes one. Each may be spelled --VERB, as in "
		"hce-wae. Without a verb, they are read from a prompt.\n",
	.examples = "hotseat accel check \"$(pidof mariadbd)\"\n"
		    "hotseat accel start 4242 --progress dispatch_command --wait\n"
		    "hotseat accel stop 4242\n",
	.run = run,
};
