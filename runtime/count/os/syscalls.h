/// Makes the program's system calls. Most go to the kernel as they are. The others would disturb
/// the engine or show it to the program, and are carried out on the program's own state.
#pragma once

#include "thread.h"

/// Makes the call that the registers describe, and clears the task's `syscall_due`, unless a signal
/// has to be delivered first.
void syscall_make(struct thread *thread);
