/// Limits and locks on the whole address space. The engine's share of that is gigabytes, nearly all
/// untouched, so these are applied to the program's mappings alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/// Takes over RLIMIT_AS: `inherited` from the engine before the exec, or NULL for the real one.
void address_limit_init(const struct rlimit *inherited);
struct rlimit address_limit(void);
/// Whether the program may map so much more. Needs the lock.
bool address_limit_allows(uint64_t size_bytes);
/// Makes the program's soft limit the real one, for a program that runs natively, or lifts it
/// again.
void address_limit_expose(bool exposed);
/// prlimit() for the process's own RLIMIT_AS.
long syscall_address_limit(uint64_t new_address, uint64_t old_address);

long syscall_mlockall(int flags);
long syscall_munlockall(void);
/// Locks a new mapping if MCL_FUTURE is in force. Returns false if that fails. Needs the lock.
bool memory_lock_new(uint64_t address, uint64_t size_bytes);
/// A child of fork() inherits no locks.
void memory_forget_locks(void);
