#include "accel/live/conditions.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "accel/live.h"
#include "base/text.h"
#include "profile/module_path.h"
#include "target/live_code.h"
#include "target/proc.h"
#include "target/process_traits.h"

enum {
	COMPARED_BYTES = 256 * 1024
};

static void check_tracer(const pid_list *threads, condition_list *out)
{
	VEC_FOREACH(tid, threads) {
		pid_t tracer = pause_foreign_tracer(*tid);
		struct task_status status;
		if (tracer && proc_task_status(tracer, tracer, &status)) {
			condition_add(out, "tracer", "end that debugger or tracer first",
				      "process %d (%s) is tracing it already", tracer, status.name);
			return;
		}
	}
	condition_add(out, "tracer", NULL, "nothing else traces it");
}

static bool holds_for_any(const pid_list *threads, bool (*holds)(pid_t tid))
{
	VEC_FOREACH(tid, threads)
		if (proc_status_number(*tid, "Tgid") && holds(*tid))
			return true;
	return false;
}

static void check_sandbox(const pid_list *threads, condition_list *out)
{
	if (holds_for_any(threads, proc_has_own_filter))
		condition_add(out, "seccomp",
			      "start it without the filter (in a systemd unit, without "
			      "SystemCallFilter= and its like), or run hotseat in its container",
			      "it has a seccomp filter, which may kill it for loading code");
	else
		condition_add(out, "seccomp", NULL, "it has no seccomp filter of its own");
	if (holds_for_any(threads, proc_has_shadow_stack))
		condition_add(out, "shadow-stack",
			      "start it without glibc.cpu.hwcaps=SHSTK in GLIBC_TUNABLES",
			      "it runs with a shadow stack");
}

static void check_running(pid_t pid, pid_t tid, condition_list *out)
{
	struct task_status status;
	AUTO(memory_release) char *remedy = string_format("`kill -CONT %d` resumes it", pid);
	if (proc_task_status(pid, tid, &status) && status.state == 'T')
		condition_add(out, "running", remedy, "it is stopped");
	else
		condition_add(out, "running", NULL, "it is running");
}

static void check_state(pid_t pid, pid_t tid, condition_list *out)
{
	AUTO(vec_release) pid_list threads = {0};
	proc_list_threads(pid, &threads);
	check_tracer(&threads, out);
	check_sandbox(&threads, out);
	check_running(pid, tid, out);
}

static void check_permission(pid_t tid, condition_list *out)
{
	// Another tracer is a condition of its own.
	char byte;
	errno = 0;
	bool is_readable = proc_read_memory(tid, 0, 1, &byte) > 0 || errno == EFAULT;
	AUTO(error_release) struct error *err = thread_stop_check(is_readable ? 0 : tid);
	if (err)
		condition_add(out, "ptrace", err->hint ? err->hint : "try again", "%s",
			      err->message);
	else
		condition_add(out, "ptrace", NULL, "hotseat may attach to it");
}

static void check_file(const char *link, condition_list *out)
{
	char path[PATH_MAX + sizeof(MODULE_PATH_DELETED)] = "";
	struct stat info;
	if (readlink(link, path, sizeof(path) - 1) < 0 || stat(link, &info) != 0)
		return;
	// A file may really have such a name.
	struct stat named;
	if (!text_ends_with(path, MODULE_PATH_DELETED) ||
	    (stat(path, &named) == 0 && named.st_dev == info.st_dev &&
	     named.st_ino == info.st_ino)) {
		condition_add(out, "binary", NULL, "its executable is still the one on disk");
		return;
	}
	path[strlen(path) - strlen(MODULE_PATH_DELETED)] = '\0';
	condition_add(out, "binary", "restart the program, so that it runs the new file",
		      "%s was replaced or deleted after the process started", path);
}

struct error *live_check(pid_t pid, condition_list *out)
{
	if (proc_has_ended(pid)) {
		struct error *err = error_new("there is no process %d", pid);
		err->system_code = ESRCH;
		return err;
	}
	pid_t leader = (pid_t)proc_status_number(pid, "Tgid");
	if (leader != pid)
		return error_hint(error_new("%d is a thread", pid), "its process is %d", leader);

	pid_t tid = proc_living_thread(pid);
	AUTO(memory_release) char *link = proc_executable_link(tid);
	check_permission(tid, out);
	check_state(pid, tid, out);
	check_file(link, out);
	return NULL;
}

struct error *member_check(const struct member *member)
{
	// A sampler has a thread only for a moment.
	enum {
		ATTEMPTS = 5
	};
	for (unsigned attempt = 1;; member_rest(attempt++)) {
		AUTO(condition_list_release) condition_list conditions = {0};
		check_state(member->pid, member->tid, &conditions);
		const struct condition *unmet = condition_first_unmet(&conditions);
		if (!unmet)
			return NULL;
		if (attempt == ATTEMPTS || strcmp(unmet->name, "tracer") != 0)
			return error_hint(error_new("process %d is left alone, as %s", member->pid,
						    unmet->finding),
					  "%s", unmet->remedy);
	}
}

static struct error *code_differs(const struct member *member, uint64_t elf_vaddr)
{
	return error_hint(error_new("the code of process %d is not that of its executable, at "
				    "address %#" PRIx64,
				    member->pid, elf_vaddr),
			  "end what has patched it: a tracer, a probe, or the acceleration of its "
			  "parent");
}

static struct error *compare_code(const struct member *member, uint64_t load_bias,
				  uint64_t elf_vaddr, struct cursor code)
{
	AUTO(memory_release) uint8_t *running = memory_new(COMPARED_BYTES, 1);
	for (size_t offset = 0; offset < code.size; offset += COMPARED_BYTES) {
		size_t size = MIN(code.size - offset, COMPARED_BYTES);
		if (!live_code_read(member->memory, load_bias + elf_vaddr + offset, running, size))
			return code_differs(member, elf_vaddr + offset);
		if (memcmp(running, code.bytes + offset, size) == 0)
			continue;
		size_t same = 0;
		while (running[same] == code.bytes[offset + same])
			same++;
		return code_differs(member, elf_vaddr + offset + same);
	}
	return NULL;
}

struct error *member_check_code(const struct family *family, const struct member *member,
				const struct elf_file *executable)
{
	struct error *err = NULL;
	GElf_Phdr segment;
	for (int i = 0; !err && gelf_getphdr(elf_file_handle(executable), i, &segment); i++) {
		struct cursor code;
		if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_X | PF_W)) == PF_X &&
		    elf_file_loaded_bytes(executable, segment.p_vaddr, &code))
			err = compare_code(member, family->load_bias, segment.p_vaddr, code);
	}
	return err;
}
