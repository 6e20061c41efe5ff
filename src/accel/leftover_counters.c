#include "accel/leftover_counters.h"

#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/elf_file.h"
#include "target/live_code.h"

enum {
	NAP_NS = 20000000,
	MOST_NAPS = 100,
	/// A segment override, which does nothing in 64-bit code.
	PREFIX_DS = 0x3e,
};

static const uint8_t lock_inc[] = {0xf0, 0x48, 0xff, 0x05};

struct counter_watch {
	const struct code_image *image;
	pid_t pid;
	/// The process's memory. It stays that of the same program, even if the process execs.
	int memory_fd;
	uint64_t load_bias;
	/// What each counter has gained.
	uint64_t *gains;
};

static bool read_counters(const struct counter_watch *watch, uint64_t *out)
{
	return live_code_read(watch->memory_fd, watch->load_bias + watch->image->counters_elf_vaddr,
			      out, watch->image->counter_count * sizeof(*out));
}

/// On a busy machine, the process may have to wait for a CPU first.
static void let_run(pid_t pid)
{
	struct task_status first;
	struct task_status now;
	if (!proc_task_status(pid, 0, &first))
		return;
	for (int naps = 0; naps < MOST_NAPS; naps++) {
		clock_sleep_ns(NAP_NS);
		if (!proc_task_status(pid, 0, &now) || now.state != 'R' ||
		    now.user_ns + now.system_ns > first.user_ns + first.system_ns)
			return;
	}
}

/// Returns true if any counter moves.
static bool measure_gains(struct counter_watch *watch)
{
	size_t count = watch->image->counter_count;
	AUTO(memory_release) uint64_t *before = memory_new(count + 1, sizeof(*before));
	if (!read_counters(watch, before))
		return false;
	let_run(watch->pid);
	if (!read_counters(watch, watch->gains))
		return false;
	bool any_moved = false;
	for (size_t i = 0; i < count; i++) {
		watch->gains[i] -= before[i];
		any_moved |= watch->gains[i] != 0;
	}
	return any_moved;
}

/// `bytes` are those of the image's file. The process must have the same.
static void unlock_if_moving(struct counter_watch *watch, const uint8_t *bytes, uint64_t elf_vaddr)
{
	int32_t distance;
	uint8_t live[sizeof(lock_inc) + sizeof(distance)];
	memcpy(&distance, bytes + sizeof(lock_inc), sizeof(distance));
	uint64_t offset =
		elf_vaddr + sizeof(live) + (uint64_t)distance - watch->image->counters_elf_vaddr;
	size_t counter = offset / sizeof(uint64_t);
	uint64_t address = watch->load_bias + elf_vaddr;
	if (offset % sizeof(uint64_t) != 0 || counter >= watch->image->counter_count ||
	    watch->gains[counter] == 0 ||
	    !live_code_read(watch->memory_fd, address, live, sizeof(live)) ||
	    memcmp(live, bytes, sizeof(live)) != 0)
		return;
	live_code_write(watch->memory_fd, address, &(uint8_t){PREFIX_DS}, 1);
}

static void search_code(struct counter_watch *watch, struct cursor code, uint64_t elf_vaddr)
{
	const uint8_t *last = code.bytes + code.size - sizeof(int32_t);
	for (const uint8_t *at = code.bytes;
	     (at = memmem(at, (size_t)(last - at), lock_inc, sizeof(lock_inc))); at++)
		unlock_if_moving(watch, at, elf_vaddr + (uint64_t)(at - code.bytes));
}

static void unlock_in(const struct code_image *image, const struct elf_file *file, pid_t pid,
		      uint64_t load_bias)
{
	AUTO(fd_close) int memory_fd = live_code_open(pid);
	AUTO(memory_release) uint64_t *gains = memory_new(image->counter_count + 1, sizeof(*gains));
	struct counter_watch watch = {.image = image,
				      .pid = pid,
				      .memory_fd = memory_fd,
				      .load_bias = load_bias,
				      .gains = gains};
	if (memory_fd < 0 || !measure_gains(&watch))
		return;
	VEC_FOREACH(segment, &image->segments) {
		struct cursor code;
		if (elf_file_code(file, segment->elf_vaddr, &code) && code.size >= IMAGE_PAGE_BYTES)
			search_code(&watch, code, segment->elf_vaddr);
	}
}

void leftover_counters_unlock(const struct code_image *image, const pid_list *processes,
			      uint64_t load_bias)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	error_free(elf_file_open(image->path, &file));
	if (!file)
		return;
	VEC_FOREACH(pid, processes)
		unlock_in(image, file, *pid, load_bias);
}
