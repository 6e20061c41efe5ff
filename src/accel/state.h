/// What accel remembers of each process: a folder that only its owner can write, named after the
/// process's id, its start time and the boot. A reused id therefore finds nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

/// Names the folder that holds those of all processes.
#define ACCEL_STATE_VARIABLE "HOTSEAT_STATE_DIR"

/// Guard one with accel_state_release(). A zeroed one stands for nothing.
struct accel_state {
	pid_t pid;
	/// In clock ticks since the boot.
	uint64_t start_ticks;
	bool is_of_this_boot;
	char *folder;
	/// 0 until a lock is first used.
	int lock_fd;
};

typedef VEC(struct accel_state) accel_state_list;

/// Fails unless `pid` is a running process, and not just a thread of one.
MUST_CHECK struct error *accel_state_check_pid(pid_t pid);
/// Opens the state of a running process, and creates it if there is none.
MUST_CHECK struct error *accel_state_create(pid_t pid, struct accel_state *out);
/// Finds the state of the process that has this id, or if none has, of the last that had.
/// Where there is no such state, *out stays zeroed.
MUST_CHECK struct error *accel_state_find(pid_t pid, struct accel_state *out);
/// Appends those of this boot, in order of their start.
MUST_CHECK struct error *accel_state_list_all(accel_state_list *out);
/// Removes the states of processes that have ended and were last worked on a day ago, and all but
/// the small files of the others that have ended.
void accel_state_prune(void);

/// Whether the very process is still running.
bool accel_state_is_alive(const struct accel_state *state);
/// The path of a file in the folder. The caller frees it.
char *accel_state_path(const struct accel_state *state, const char *name);
void accel_state_release(struct accel_state *state);
void accel_state_list_release(accel_state_list *list);

/// The small files.
#define STATE_STATUS_FILE "status.json"
#define STATE_CONFIG_FILE "settings.conf"
#define STATE_PROFILE_FILE "profile.fdata"

enum accel_lock {
	/// Held by whoever may change the process.
	ACCEL_LOCK_PROCESS,
	/// Held by the worker of `start`, beside the first.
	ACCEL_LOCK_WORKER,
};

/// Does not wait. The error's system_code is EAGAIN if another process has the lock. Locks end
/// with their holder or with the state, and a child does not inherit them.
MUST_CHECK struct error *accel_state_lock(struct accel_state *state, enum accel_lock lock);
/// Whether another process has the lock. *out_holder, which may be NULL, is 0 if that process is
/// in another PID namespace.
bool accel_state_is_locked(struct accel_state *state, enum accel_lock lock, pid_t *out_holder);
