/// Messages for hotseat, which shows them when the program has ended. The engine never prints:
/// the standard streams are the program's.
#pragma once

#include "wire/count_launch.h"

#include <stdbool.h>

/// Maps the folder's page of notices. Returns false if it is out of reach.
bool notices_open(const char *folder);

/// Notes that `path` is about to be executed natively. Returns the argument for notice_withdraw().
struct count_notice *notice_native_program(const char *path, const char *reason);
/// Takes that back, as the program could not be executed.
void notice_withdraw(struct count_notice *notice);

/// engine_refuse(), for `what` the program does at `address`.
_Noreturn void notice_refuse_at(uint64_t address, const char *what, const char *reason);

/// Ends the process as a shell would that cannot execute `path`. `error` is an errno.
_Noreturn void notice_cannot_run(const char *path, int error);
