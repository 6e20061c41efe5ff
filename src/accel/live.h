/// Everything that is done to a running program: to a process, and to the workers that it forked.
///
/// The program is sound after every step, so it does not matter when hotseat dies. What changes it
/// runs in a short-lived child of the caller, which signals to the caller's group do not reach.
/// Changes to one program wait for each other.
#pragma once

#include "accel/image.h"
#include "base/condition.h"
#include "base/error.h"
#include "target/proc.h"

/// Appends the conditions of a process, which it does not disturb. It fails only if there is no
/// such process.
MUST_CHECK struct error *live_check(pid_t pid, condition_list *out);

struct live_program;

/// `folder` is private, belongs to this process alone, and has an absolute path. It gets the files
/// `patches`, `patches.lock` and `libhotseat-accel.so`. Here and below, an error's system_code is
/// ESRCH if the process has ended or become another program.
MUST_CHECK struct error *live_open(pid_t pid, const char *folder, struct live_program **out);
/// Leaves the program as it is.
void live_close(struct live_program *program);
DEFINE_RELEASE(live_program, live_close)

/// What to add to the executable's addresses, in each of the processes.
uint64_t live_load_bias(const struct live_program *program);
/// Appends the process itself, and then its workers as they are now.
void live_list_processes(const struct live_program *program, pid_list *out);
/// Finds a place for an image that is free in all of them.
MUST_CHECK struct error *live_find_range(const struct live_program *program, uint64_t size_bytes,
					 uint64_t *out_elf_vaddr);

enum {
	LIVE_CAUSE_BYTES = 256
};

/// What one call did. It is filled on failure too.
struct live_report {
	uint64_t longest_pause_ns;
	size_t pause_count;
	/// The processes that are now as asked.
	size_t process_count;
	/// Workers that were left as they were, and why the first of them was.
	size_t left_process_count;
	char left_cause[LIVE_CAUSE_BYTES];
	/// Changed by this call, in the process itself.
	size_t entry_count;
	size_t slot_count;
	/// Entries there that were left, as a thread stayed within their first bytes.
	size_t busy_entry_count;
};

/// Maps an image for good, and makes it known to unwinders and debuggers. None of it runs yet.
/// Its file may be removed later, but must never be written to again.
MUST_CHECK struct error *live_load(struct live_program *program, const struct code_image *image,
				   struct live_report *out);
/// Has calls go to an image, in place of any other. It loads the image where that is still to do,
/// and may be called again after live_restore(). After a failure, call that.
MUST_CHECK struct error *live_redirect(struct live_program *program, const struct code_image *image,
				       struct live_report *out);
/// Brings back the original code, whichever hotseat changed it and however far that got. It works
/// on a stopped process too, and does nothing if nothing is changed.
MUST_CHECK struct error *live_restore(struct live_program *program, struct live_report *out);
/// Sets those of some words that are 0 to `value`, for good, while no thread can read half of one.
MUST_CHECK struct error *live_set_pointers(struct live_program *program,
					   const uint64_t *runtime_addrs, size_t count,
					   uint64_t value, struct live_report *out);
/// True from just before the first change until all have been undone.
bool live_is_redirected(const struct live_program *program);
