/// More of what /proc says about a process, for those who are about to change it.
#pragma once

#include "target/proc.h"

/// True if a thread is under seccomp in a way that hotseat is not. Nobody without privilege can
/// read a filter, so any system call may be fatal to it.
bool proc_has_own_filter(pid_t tid);
/// True if the processor checks the thread's return addresses.
bool proc_has_shadow_stack(pid_t tid);
/// True if the thread would run a handler for some signal that is sent to its process.
bool proc_handles_signals(pid_t tid);
/// True if a signal waits for any thread of the process, and this thread would take it.
bool proc_would_take_shared_signal(pid_t tid);
/// True if the thread leaves SIGCHLD to its default, and does not block it.
bool proc_disregards_children(pid_t tid);
/// False if the thread is known to have none.
bool proc_may_have_children(pid_t tid);
/// True if a child still runs in its parent's memory, as after vfork().
bool proc_shares_memory(pid_t child, pid_t parent);
