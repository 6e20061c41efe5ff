#include "target/process_traits.h"

#include <inttypes.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"

bool proc_has_own_filter(pid_t tid)
{
	uint64_t mode = proc_status_number(tid, "Seccomp");
	return mode && (mode != proc_status_number(getpid(), "Seccomp") ||
			proc_status_number(tid, "Seccomp_filters") >
				proc_status_number(getpid(), "Seccomp_filters"));
}

bool proc_has_shadow_stack(pid_t tid)
{
	AUTO(buffer_release) struct buffer status = {0};
	return proc_read(tid, "status", &status) &&
	       strstr(buffer_text(&status), "\nx86_Thread_features:\tshstk");
}

static uint64_t signal_set(const char *status, const char *label)
{
	const char *found = strstr(status, label);
	return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

/// Those that it has a handler for and does not block. With `among`, only those of that set.
static uint64_t handled_signals(pid_t tid, const char *among)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!proc_read(tid, "status", &text))
		return 0;
	const char *status = buffer_text(&text);
	return signal_set(status, "\nSigCgt:") & ~signal_set(status, "\nSigBlk:") &
	       (among ? signal_set(status, among) : UINT64_MAX);
}

bool proc_handles_signals(pid_t tid)
{
	// Faults, and the C library's own two, are sent to one thread.
	const uint64_t of_one_thread = 1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) |
				       1U << (SIGFPE - 1) | 1U << (SIGILL - 1) |
				       1U << (SIGABRT - 1) | UINT64_C(3) << (__SIGRTMIN - 1);
	return handled_signals(tid, NULL) & ~of_one_thread;
}

bool proc_would_take_shared_signal(pid_t tid)
{
	return handled_signals(tid, "\nShdPnd:");
}

bool proc_disregards_children(pid_t tid)
{
	return !proc_status_has_signal(tid, "SigCgt", SIGCHLD) &&
	       !proc_status_has_signal(tid, "SigIgn", SIGCHLD) &&
	       !proc_status_has_signal(tid, "SigBlk", SIGCHLD);
}

bool proc_may_have_children(pid_t tid)
{
	AUTO(memory_release) char *name = string_format("task/%d/children", tid);
	AUTO(buffer_release) struct buffer list = {0};
	return !proc_read(tid, name, &list) || *buffer_text(&list);
}

bool proc_shares_memory(pid_t child, pid_t parent)
{
	long order = syscall(SYS_kcmp, child, parent, KCMP_VM, 0, 0);
	if (order >= 0)
		return order == 0;

	// Containers deny that call. But the parent of such a child waits for it.
	AUTO(vec_release) pid_list threads = {0};
	proc_list_threads(parent, &threads);
	VEC_FOREACH(tid, &threads) {
		struct blocked_thread blocked;
		if (proc_blocked_thread(*tid, &blocked) &&
		    (blocked.system_call == SYS_vfork || blocked.system_call == SYS_clone ||
		     blocked.system_call == SYS_clone3))
			return true;
	}
	return false;
}

uint64_t proc_stat_number(pid_t pid, enum stat_column column)
{
	// The second column is the name, which may hold anything.
	AUTO(buffer_release) struct buffer text = {0};
	const char *rest = proc_read(pid, "stat", &text) ? strrchr(buffer_text(&text), ')') : NULL;
	for (unsigned reached = 2; rest && reached < column; reached++)
		rest = strchr(rest + 1, ' ');
	return rest ? strtoull(rest, NULL, 10) : 0;
}

uint64_t proc_auxiliary_value(pid_t tid, uint64_t type)
{
	AUTO(buffer_release) struct buffer vector = {0};
	if (!proc_read(tid, "auxv", &vector))
		return 0;
	struct cursor in = cursor_over(vector.bytes, vector.size);
	for (uint64_t found, value; cursor_u64(&in, &found) && cursor_u64(&in, &value);)
		if (found == type)
			return value;
	return 0;
}

bool path_is_c_library(const char *path)
{
	static const char *const prefixes[] = {"libc.so", "libc-2.", "ld-linux", "ld-2.",
					       "ld-musl"};
	for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
		if (text_starts_with(path_base_name(path), prefixes[i]))
			return true;
	return false;
}

bool memory_map_read(pid_t tid, struct memory_map *map)
{
	map->regions.count = 0;
	char *rest = proc_read(tid, "maps", &map->text) ? (char *)map->text.bytes : NULL;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		struct memory_region region = {0};
		char rights[sizeof("r-xp")];
		int path_offset = 0;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
			   &region.start, &region.end, rights, &region.file_offset, &region.inode,
			   &path_offset) != 5)
			continue;
		region.is_executable = strchr(rights, 'x');
		region.path = line + path_offset;
		VEC_PUSH(&map->regions, region);
	}
	return map->regions.count > 0;
}

const struct memory_region *memory_map_find(const struct memory_map *map, uint64_t runtime_addr)
{
	size_t count = VEC_COUNT_UP_TO(&map->regions, start, runtime_addr);
	const struct memory_region *region = count ? &map->regions.items[count - 1] : NULL;
	return region && runtime_addr < region->end ? region : NULL;
}

void memory_map_release(struct memory_map *map)
{
	vec_release(&map->regions);
	buffer_release(&map->text);
}
