#include "target/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

enum {
	LOOKS_FOR_LIVING_THREAD = 3
};

enum {
	PROC_PATH_BYTES = 128
};

static PRINTF_LIKE(2, 3) bool read_path(struct buffer *out, const char *format, ...)
{
	char path[PROC_PATH_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	out->size = 0;
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool succeeded = fd >= 0 && fd_read_all(fd, out);
	buffer_text(out);
	return succeeded;
}

bool proc_read(pid_t pid, const char *name, struct buffer *out)
{
	return read_path(out, "/proc/%d/%s", pid, name);
}

uint64_t proc_status_number(pid_t pid, const char *field)
{
	AUTO(buffer_release) struct buffer status = {0};
	AUTO(memory_release) char *label = string_format("\n%s:", field);
	char *rest = proc_read(pid, "status", &status) ? strstr((char *)status.bytes, label) : NULL;
	uint64_t number = 0;
	for (rest = rest ? rest + strlen(label) : NULL; rest && *rest == '\t';)
		number = strtoull(rest + 1, &rest, 10);
	return number;
}

/// The number after `label` in the text, or 0.
static uint64_t number_after(const char *text, const char *label, int base)
{
	const char *found = strstr(text, label);
	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

bool proc_status_has_signal(pid_t pid, const char *field, int signal_number)
{
	AUTO(buffer_release) struct buffer status = {0};
	AUTO(memory_release) char *label = string_format("\n%s:", field);
	return proc_read(pid, "status", &status) &&
	       (number_after(buffer_text(&status), label, 16) >> (signal_number - 1) & 1);
}

bool proc_descriptor_flags(pid_t pid, int fd, int *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!read_path(&text, "/proc/%d/fdinfo/%d", pid, fd))
		return false;
	*out = (int)number_after(buffer_text(&text), "\nflags:", 8);
	return true;
}

bool proc_is_undisturbed(pid_t tid)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!proc_read(tid, "status", &text))
		return false;
	const char *status = buffer_text(&text);
	// The kernel queues even ignored signals for a thread that is traced.
	const uint64_t ignored_by_default = 1U << (SIGCHLD - 1) | 1U << (SIGCONT - 1) |
					    1U << (SIGURG - 1) | 1U << (SIGWINCH - 1);
	uint64_t harmless = number_after(status, "\nSigBlk:", 16) |
			    number_after(status, "\nSigIgn:", 16) |
			    (ignored_by_default & ~number_after(status, "\nSigCgt:", 16));
	uint64_t pending =
		number_after(status, "\nSigPnd:", 16) | number_after(status, "\nShdPnd:", 16);
	return (pending & ~harmless) == 0;
}

bool proc_setting(const char *name, long *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!read_path(&text, "/proc/sys/%s", name))
		return false;
	*out = strtol(buffer_text(&text), NULL, 10);
	return true;
}

static void list_ids(const char *path, pid_list *out)
{
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
		if (id > 0)
			VEC_PUSH(out, id);
	}
	closedir(folder);
}

void proc_list_processes(pid_list *out)
{
	list_ids("/proc", out);
}

void proc_list_threads(pid_t pid, pid_list *out)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/task", pid);
	list_ids(path, out);
}

pid_t proc_newest_id(void)
{
	AUTO(buffer_release) struct buffer text = {0};
	const char *last =
		read_path(&text, "/proc/loadavg") ? strrchr(buffer_text(&text), ' ') : NULL;
	return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

bool proc_task_status(pid_t pid, pid_t tid, struct task_status *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!(tid ? read_path(&text, "/proc/%d/task/%d/stat", pid, tid)
		  : proc_read(pid, "stat", &text)))
		return false;

	// The name may hold anything, parentheses included.
	const char *name = strchr(buffer_text(&text), '(');
	const char *name_end = strrchr(buffer_text(&text), ')');
	uint64_t user_ticks;
	uint64_t system_ticks;
	if (!name || !name_end ||
	    sscanf(name_end, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64,
		   &out->state, &out->parent, &user_ticks, &system_ticks) != 4)
		return false;
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(name_end - name - 1), name + 1);
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	out->user_ns = user_ticks * tick_ns;
	out->system_ns = system_ticks * tick_ns;
	return true;
}

bool proc_thread_has_ended(pid_t pid, pid_t tid)
{
	struct task_status status;
	return !proc_task_status(pid, tid, &status) || task_status_has_ended(&status);
}

/// The oldest, which is the least likely to end next, or 0.
static pid_t find_living_thread(pid_t pid)
{
	// Threads may end and start in the middle of a look. One that calls exec takes the main
	// thread's id.
	for (int look = 0; look < LOOKS_FOR_LIVING_THREAD; look++) {
		if (!proc_thread_has_ended(pid, pid))
			return pid;
		AUTO(vec_release) pid_list threads = {0};
		proc_list_threads(pid, &threads);
		VEC_FOREACH(tid, &threads)
			if (!proc_thread_has_ended(pid, *tid))
				return *tid;
	}
	return 0;
}

bool proc_has_ended(pid_t pid)
{
	return find_living_thread(pid) == 0;
}

pid_t proc_living_thread(pid_t pid)
{
	return find_living_thread(pid) ?: pid;
}

char *proc_executable_link(pid_t pid)
{
	return string_format("/proc/%d/exe", proc_living_thread(pid));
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

bool proc_thread_activity(pid_t tid, struct thread_activity *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	return proc_read(tid, "schedstat", &text) &&
	       sscanf(buffer_text(&text), "%" SCNu64 " %" SCNu64 " %" SCNu64, &out->cpu_ns,
		      &out->waiting_ns, &out->runs) == 3;
}

bool proc_thread_switches(pid_t tid, struct thread_switches *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!proc_read(tid, "status", &text))
		return false;
	*out = (struct thread_switches){
		.voluntary = number_after(buffer_text(&text), "\nvoluntary_ctxt_switches:", 10),
		.involuntary =
			number_after(buffer_text(&text), "\nnonvoluntary_ctxt_switches:", 10),
	};
	const char *line = proc_read(tid, "sched", &text)
				   ? strstr(buffer_text(&text), "\nse.nr_migrations")
				   : NULL;
	if (line)
		out->migrations = number_after(line, ":", 10);
	return true;
}

bool proc_blocked_thread(pid_t tid, struct blocked_thread *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	if (!proc_read(tid, "syscall", &text))
		return false;

	char *rest;
	*out = (struct blocked_thread){.system_call = strtol(buffer_text(&text), &rest, 10)};
	if (rest == buffer_text(&text))
		return false;
	for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS && out->system_call >= 0; i++)
		out->arguments[i] = strtoull(rest, &rest, 16);
	out->stack_pointer = strtoull(rest, &rest, 16);
	out->instruction_pointer = strtoull(rest, &rest, 16);
	return out->instruction_pointer != 0;
}

size_t proc_read_memory(pid_t tid, uint64_t runtime_addr, size_t size, void *out)
{
	struct iovec local = {.iov_base = out, .iov_len = size};
	struct iovec remote = {.iov_base = (void *)runtime_addr, .iov_len = size};
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got > 0 ? (size_t)got : 0;
}

void proc_touch_pages(pid_t tid, uint64_t first_runtime_addr, uint64_t last_runtime_addr)
{
	enum {
		PAGE_BYTES = 4096,
		MOST_PAGES = 64
	};
	uint64_t page = first_runtime_addr / PAGE_BYTES;
	uint64_t last_page = last_runtime_addr / PAGE_BYTES;
	struct iovec remote[MOST_PAGES];
	size_t count = 0;
	for (bool is_last = false; !is_last && count < MOST_PAGES;
	     page += page < last_page ? 1 : -1) {
		remote[count++] =
			(struct iovec){.iov_base = (void *)(page * PAGE_BYTES), .iov_len = 1};
		is_last = page == last_page;
	}
	char bytes[MOST_PAGES];
	process_vm_readv(tid, &(struct iovec){.iov_base = bytes, .iov_len = count}, 1, remote,
			 count, 0);
}
