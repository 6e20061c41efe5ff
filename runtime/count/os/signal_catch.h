/// The engine's handler for all signals. It never runs the program's handler. It notes the signal
/// as waiting, and brings the thread to the dispatcher with the program's state exact:
///
/// - in the code cache, by single steps to the next boundary between the program's instructions;
/// - in a system call, by having the call return or be postponed;
/// - elsewhere in the engine, by doing nothing, as the thread is on its way there.
#pragma once

#include <signal.h>

void signal_catch(int number, siginfo_t *info, void *context);
