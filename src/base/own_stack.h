/// Frees hotseat from a low `ulimit -s`, which is meant for the measured program and must stay as
/// it is. libdw alone takes over 128 KiB of stack to read a line table.
#pragma once

/// Returns what `body` does. It, and every thread that starts later, has a stack of the usual size.
int own_stack_run(int (*body)(char **argv), char **argv);
