/// A process and the workers that it forked: all that have the same executable at the same place.
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "target/process_pause.h"

enum {
	FAMILY_SECRET_BYTES = 16
};

struct family {
	pid_t pid;
	uint64_t start_ticks;
	dev_t executable_device;
	ino_t executable_inode;
	/// The random bytes that the kernel gives each exec. A fork keeps them.
	uint64_t secret_runtime_addr;
	uint8_t secret[FAMILY_SECRET_BYTES];
	uint64_t load_bias;
};

/// The caller closes *out_executable.
MUST_CHECK struct error *family_open(pid_t pid, struct family *out,
				     struct elf_file **out_executable);

/// A word that is set in the processes that have a certain image, and in no others.
struct image_mark {
	uint64_t runtime_addr;
	uint64_t value;
};

/// Appends the process and its descendants, and also orphans if they have the mark, which may be
/// zeroed. Children that still run in their parent's memory are left out.
void family_list(const struct family *family, struct image_mark mark, pid_list *out);

/// One of those processes. Whatever is written through `memory` reaches no other, even if the id is
/// used again.
struct member {
	pid_t pid;
	/// One of its threads that has not ended.
	pid_t tid;
	int memory;
	struct pauser *pauser;
};

/// Guard *out with member_release() even if this fails.
MUST_CHECK struct error *member_open(const struct family *family, pid_t pid, struct pauser *pauser,
				     struct member *out);
void member_release(struct member *member);
/// False once it has ended, or become another program.
bool member_is_alive(const struct family *family, const struct member *member);
/// Its system_code is ESRCH.
MUST_CHECK struct error *member_ended(pid_t pid);
bool member_has_mark(const struct member *member, struct image_mark mark);

/// Calls `run` once, with all threads stopped. It tries for some seconds to get them so.
MUST_CHECK struct error *member_pause(const struct member *member,
				      void (*run)(void *context, struct process_pause *pause),
				      void *context);
/// Lets the process get on between two pauses. It waits longer as the attempts add up.
void member_rest(unsigned attempt);
