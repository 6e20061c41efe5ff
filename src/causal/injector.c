#include "causal/injector.h"

#include <hotseat.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "symbols/annotation_points.h"
#include "wire/causal.h"

#define IMAGE_FILE "hotseat-causal.bin"

struct error *injector_open(int session_id, struct injector *out)
{
	AUTO(memory_release) char *path = NULL;
	AUTO(buffer_release) struct buffer code = {0};
	struct error *err = process_private_file(IMAGE_FILE, &path);
	if (!err)
		err = file_read(path, &code);
	if (!err)
		err = segment_create(code.size, &out->image);
	if (err)
		return err;
	memcpy(out->image.memory, code.bytes, code.size);
	out->session_id = session_id;
	return NULL;
}

void injector_release(struct injector *injector)
{
	segment_release(&injector->image);
}

bool injector_ask(struct injector *injector, const struct task_table *tasks, pid_t pid)
{
	if (injector->pid)
		return true;
	VEC_FOREACH(task, &tasks->tasks) {
		struct task_status status;
		pid_t tid = (*task)->thread.tid;
		if ((*task)->thread.pid != pid || !proc_task_status(pid, tid, &status) ||
		    status.state != 'R')
			continue;
		if (!thread_stop_request(pid, tid))
			return proc_thread_has_ended(pid, tid);
		injector->pid = pid;
		injector->is_own_child = status.parent == getpid();
		break;
	}
	return true;
}

bool injector_find_stop(struct injector *injector, struct stopped_thread *out)
{
	if (!injector->pid)
		return false;
	*out = (struct stopped_thread){0};
	pid_t own_child = injector->is_own_child ? injector->pid : 0;
	bool is_over = thread_stop_next(own_child, out) || (own_child && kill(own_child, 0) != 0);
	if (is_over)
		injector->pid = 0;
	return is_over;
}

bool command_takes_injection_at_exec(const char *command)
{
	AUTO(memory_release) char *path = NULL;
	AUTO(elf_file_release) struct elf_file *file = NULL;
	AUTO(error_release) struct error *err = process_find(command, &path);
	if (!err)
		err = elf_file_open(path, &file);
	struct stat info;
	return !err && !elf_file_has_interpreter(file) && stat(path, &info) == 0 &&
	       !(info.st_mode & (S_ISUID | S_ISGID)) &&
	       getxattr(path, "security.capability", NULL, 0) < 0;
}

bool sampled_module_is_program(const struct sampled_module *module)
{
	uint64_t flags = 0;
	return module->file &&
	       (elf_file_header(module->file)->e_type == ET_EXEC ||
		elf_file_dynamic_value(module->file, DT_DEBUG, &flags) ||
		(elf_file_dynamic_value(module->file, DT_FLAGS_1, &flags) && (flags & DF_1_PIE)));
}

static const struct sampled_module *module_of(const struct task_table *tasks,
					      const struct code_mapping *mapping)
{
	return tasks->modules.entries.items[mapping->module].module;
}

const struct code_mapping *process_program(const struct task_table *tasks,
					   const struct process *process)
{
	VEC_FOREACH(mapping, &process->space.mappings)
		if (sampled_module_is_program(module_of(tasks, mapping)))
			return mapping;
	return NULL;
}

/// A segment of code seldom fills its last page. Returns 0 if too little is left of it.
static uint64_t room_in(const struct sampled_module *module, const struct code_mapping *mapping)
{
	uint64_t page_bytes = (uint64_t)getpagesize();
	GElf_Phdr segment;
	if (!module->file ||
	    !elf_file_code_segment(module->file, mapping->end - page_bytes - mapping->load_bias,
				   &segment))
		return 0;
	uint64_t room = mapping->end - injection_room_bytes();
	return mapping->load_bias + segment.p_vaddr + segment.p_memsz <= room ? room : 0;
}

/// Libraries may be unloaded meanwhile, so only the executable and the vDSO will do.
static uint64_t find_room(const struct task_table *tasks, const struct process *process)
{
	VEC_FOREACH(mapping, &process->space.mappings) {
		const struct sampled_module *module = module_of(tasks, mapping);
		bool stays =
			sampled_module_is_program(module) || strcmp(module->path, VDSO_PATH) == 0;
		uint64_t room = stays ? room_in(module, mapping) : 0;
		if (room)
			return room;
	}
	return 0;
}

static enum injection_outcome inject(const struct injector *injector,
				     const struct task_table *tasks,
				     const struct stopped_thread *thread)
{
	const struct task *task = tasks_find(tasks, thread->tid);
	const struct code_mapping *program = task ? process_program(tasks, task->process) : NULL;
	// Until its exec has returned, a process lacks some of its mappings.
	if (!program ||
	    !address_space_find(&task->process->space, thread->registers.values[UNWIND_RIP]))
		return INJECTION_BAD_MOMENT;
	uint64_t room = find_room(tasks, task->process);
	if (!room)
		return INJECTION_FAILED;

	struct injection injection = {
		.code_segment = injector->image.id,
		.size_bytes = CAUSAL_INJECTED_BYTES,
		.arguments = {(uint64_t)injector->session_id},
	};
	AUTO(vec_release)
	annotation_point_list points = annotation_points_find(module_of(tasks, program)->file);
	if (points.count > 0) {
		injection.arguments[1] = program->load_bias + points.items[0];
		injection.arguments[2] =
			program->load_bias + VEC_LAST(&points) + sizeof(struct hotseat_point);
	}
	return injection_start(thread, room, &injection);
}

enum injection_outcome injector_finish(const struct injector *injector, struct sampling *sampling,
				       const struct stopped_thread *thread)
{
	// The stub would put back the count from before the transfer was finished.
	struct short_transfer transfer;
	if (short_transfer_begin(thread, &transfer)) {
		VEC_PUSH(&sampling->transfers, transfer);
		return INJECTION_BAD_MOMENT;
	}
	enum injection_outcome outcome = inject(injector, &sampling->tasks, thread);
	thread_stop_resume(thread);
	return outcome;
}
