#include "trace/process_update.h"

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/facts.h"
#include "target/live_code.h"
#include "target/memory_map.h"
#include "target/proc.h"
#include "target/process_traits.h"

#define NO_ACCESS "hotseat may not write to the running process (as under Yama, or after setuid)"
#define NO_STOPS "its threads would have to be stopped, which needs the sampler"
#define IN_THE_WAY "a thread was within its first instructions"
#define STACK_IS_CUT "a thread's stack could not be followed, so it may be within the function"
#define HIDDEN_STACKS "the process has coroutines, and one may be within its first instructions"
#define SANDBOXED "the process has a seccomp filter of its own, which may forbid what tracing calls"
#define SHARED_MEMORY "its memory is shared with another process"

/// A patch that is not as it should be.
struct change {
	const struct patch_record *record;
	uint64_t elf_vaddr;
	struct live_entry entry;
};

struct updater {
	struct process_update *update;
	struct roster_header header;
	VEC(struct roster_entry) modules;
	/// Those that need the threads stopped.
	VEC(struct change) waiting;
	bool is_complete;
};

static void note_success(const struct updater *updater, const struct patch_record *record)
{
	struct profile *profile = updater->update->planner->recording->profile;
	if (!record->is_late || !record->is_wanted ||
	    profile_count(profile, FACT_OF_FUNCTION, record->function.index, FACT_PATCHED))
		return;
	profile_set_function_number(profile, record->function, FACT_TRACED_FROM_NS,
				    (double)updater->update->now_ns);
	profile_set_function_number(profile, record->function, FACT_PATCHED, 1);
	if (profile_text(profile, FACT_OF_FUNCTION, record->function.index, FACT_SKIPPED))
		profile_set_function_number(profile, record->function, FACT_SKIPPED, 0);
}

/// A patch that cannot be taken out is only slower, as its gate is closed.
static void note_failure(const struct process_update *update, const struct patch_record *record,
			 const char *obstacle)
{
	struct profile *profile = update->planner->recording->profile;
	if (!record->is_late || !record->is_wanted)
		return;
	struct fact fact = {FACT_OF_FUNCTION, record->function.index, FACT_PUT_OFF,
			    .text = obstacle};
	profile_set_fact(profile, fact);
	fact.name = FACT_SKIPPED;
	if (!profile_count(profile, FACT_OF_FUNCTION, fact.index, FACT_PATCHED))
		profile_set_fact(profile, fact);
}

/// Whatever fails in a process that has ended, or become another program, is no obstacle.
static void note_obstacle(const struct updater *updater, const struct patch_record *record,
			  const char *obstacle)
{
	uint8_t byte;
	if (live_code_read(updater->update->memory, updater->update->roster_runtime_addr, &byte, 1))
		note_failure(updater->update, record, obstacle);
}

static void note_write(const struct updater *updater, const struct change *change, bool succeeded)
{
	if (succeeded)
		note_success(updater, change->record);
	else
		note_obstacle(updater, change->record, planner_failure_text(PATCH_FORBIDDEN));
}

static bool fits_32_bits(uint64_t distance)
{
	return (int64_t)distance == (int32_t)distance;
}

static enum patch_outcome write_thunk(const struct updater *updater, const struct module_plan *plan,
				      const struct patch_record *record,
				      const struct roster_entry *module)
{
	size_t size = record->code_end - record->code_start;
	AUTO(memory_release) uint8_t *code = memory_new(size, 1);
	memcpy(code, plan->builder.code.bytes + record->code_start, size);
	for (uint32_t i = record->first_fixup; i < record->end_fixup; i++) {
		const struct plan_fixup *fixup = &plan->builder.fixups.items[i];
		uint64_t value = fixup_value(fixup, module->load_bias, module->thunks.runtime_addr);
		if (fixup->kind == FIXUP_RELATIVE && !fits_32_bits(value))
			return PATCH_OUT_OF_REACH;
		memcpy(code + fixup->offset - record->code_start, &value, fixup_size(fixup));
	}
	return live_code_write(updater->update->memory,
			       module->thunks.runtime_addr + record->code_start, code, size)
		       ? PATCH_APPLIED
		       : PATCH_FORBIDDEN;
}

/// Does all that comes before the entry itself is written.
static enum patch_outcome prepare(const struct updater *updater, const struct module_plan *plan,
				  const struct roster_entry *module, struct change *change)
{
	const struct patch_record *record = change->record;
	const struct plan_patch *patch = &plan->builder.patches.items[record - plan->records.items];
	uint64_t distance = patch_distance(patch, module->load_bias, module->thunks.runtime_addr);
	if (record->code_end > module->thunks.size_bytes || !fits_32_bits(distance))
		return PATCH_OUT_OF_REACH;
	change->elf_vaddr = patch->elf_vaddr;
	change->entry = (struct live_entry){.runtime_addr = module->load_bias + patch->elf_vaddr,
					    .jump = {PATCH_OPCODE},
					    .is_nop = record->replaces_nop};
	memcpy(change->entry.original, patch->original, PATCH_BYTES);
	memcpy(change->entry.jump + 1, &distance, sizeof(int32_t));

	enum live_state state = live_entry_state(updater->update->memory, &change->entry);
	if (state == LIVE_UNKNOWN)
		return PATCH_CODE_DIFFERS;
	if ((state == LIVE_PATCHED) == record->is_wanted)
		return PATCH_APPLIED;
	enum patch_outcome outcome = record->is_late && record->is_wanted
					     ? write_thunk(updater, plan, record, module)
					     : PATCH_APPLIED;
	return outcome == PATCH_APPLIED ? PATCH_PENDING : outcome;
}

/// What rules a patch out in this process for good, or NULL.
static const char *lasting_obstacle(const struct updater *updater,
				    const struct patch_record *record)
{
	if (!record->is_wanted)
		return NULL;
	if (!record->replaces_nop && updater->header.switches_stacks)
		return HIDDEN_STACKS;
	return record->is_late && proc_has_own_filter(updater->update->pid) ? SANDBOXED : NULL;
}

static void update_patch(struct updater *updater, const struct module_plan *plan,
			 const struct roster_entry *module, const struct patch_record *record)
{
	const char *obstacle = lasting_obstacle(updater, record);
	if (obstacle) {
		note_obstacle(updater, record, obstacle);
		return;
	}
	struct change change = {.record = record};
	enum patch_outcome outcome = prepare(updater, plan, module, &change);
	if (outcome == PATCH_APPLIED)
		return;
	if (outcome != PATCH_PENDING)
		note_obstacle(updater, record, planner_failure_text(outcome));
	else if (record->replaces_nop && (updater->header.takes_barriers || !record->is_wanted))
		note_write(updater, &change,
			   live_entry_toggle(updater->update->memory, &change.entry,
					     record->is_wanted));
	else
		VEC_PUSH(&updater->waiting, change);
}

/// A thread that a signal interrupted there counts too. The module is not compared: a stray match
/// only puts the patch off.
static const char *obstacle_to(const struct change *change, const struct paused_process *process)
{
	if (!change->record->is_wanted || change->entry.is_nop)
		return NULL;
	VEC_FOREACH(frame, &process->frames)
		if (frame->address > change->elf_vaddr &&
		    frame->address < change->elf_vaddr + PATCH_BYTES)
			return IN_THE_WAY;
	return process->stacks_are_whole ? NULL : STACK_IS_CUT;
}

static void defer(struct updater *updater, const struct change *change, const char *obstacle)
{
	note_obstacle(updater, change->record, obstacle);
	updater->is_complete = false;
}

static void defer_all(struct updater *updater, const char *obstacle)
{
	VEC_FOREACH(change, &updater->waiting)
		defer(updater, change, obstacle);
}

static void change_paused(void *context, const struct paused_process *process)
{
	struct updater *updater = context;
	VEC_FOREACH(change, &updater->waiting) {
		const char *obstacle = obstacle_to(change, process);
		if (obstacle)
			defer(updater, change, obstacle);
		else
			note_write(updater, change,
				   live_entry_replace(updater->update->memory, &change->entry,
						      change->record->is_wanted));
	}
}

/// As a child of vfork() does with its parent, whose threads would run on.
static bool shares_memory(const struct updater *updater, const struct sampler *sampler)
{
	const struct process_update *update = updater->update;
	uint64_t place = update->roster_runtime_addr + offsetof(struct roster, header.probe);
	if (!live_code_write(updater->update->memory, place, &update->now_ns,
			     sizeof(update->now_ns)))
		return true;
	AUTO(vec_release) pid_list others = {0};
	VEC_PUSH(&others, (pid_t)proc_status_number(update->pid, "PPid"));
	sampler_list_processes(sampler, &others);
	VEC_FOREACH(other, &others) {
		uint64_t probe = 0;
		if (*other != update->pid &&
		    proc_read_memory(*other, place, sizeof(probe), &probe) &&
		    probe == update->now_ns)
			return true;
	}
	return false;
}

static void pause_and_change(void *context, struct sampler *sampler)
{
	struct updater *updater = context;
	struct pause_action action = {.run = change_paused, .context = updater};
	const char *obstacle = shares_memory(updater, sampler)
				       ? SHARED_MEMORY
				       : sampler_pause(sampler, updater->update->pid, action);
	if (obstacle)
		defer_all(updater, obstacle);
}

static bool read_header(struct updater *updater)
{
	const struct process_update *update = updater->update;
	return update->roster_runtime_addr &&
	       live_code_read(updater->update->memory, update->roster_runtime_addr,
			      &updater->header, sizeof(updater->header)) &&
	       updater->header.cookie == update->planner->session->shared->cookie &&
	       updater->header.count <= MAX_ROSTER_MODULES;
}

static uint64_t find_roster(const struct process_update *update)
{
	AUTO(buffer_release) struct buffer maps = {0};
	char *rest = proc_read(proc_living_thread(update->pid), "maps", &maps) ? (char *)maps.bytes
									       : NULL;
	for (struct mapping_news mapping; mapping_news_next(&rest, &mapping);) {
		struct catalog_module *runtime = NULL;
		uint64_t load_bias;
		if (session_is_runtime(mapping.path))
			error_free(catalog_open(update->planner->catalog, mapping.path, &runtime));
		if (runtime && elf_file_load_bias(runtime->file, mapping.start, mapping.file_offset,
						  &load_bias))
			return load_bias + update->planner->session->shared->live.roster_elf_vaddr;
	}
	return 0;
}

static uint64_t entry_runtime_addr(const struct process_update *update, size_t index)
{
	return update->roster_runtime_addr + offsetof(struct roster, entries) +
	       index * sizeof(struct roster_entry);
}

static void note_no_access(const struct process_update *update)
{
	VEC_FOREACH(plan, &update->planner->plans)
		for (size_t i = 0; *plan && i < (*plan)->records.count; i++)
			note_failure(update, &(*plan)->records.items[i], NO_ACCESS);
}

static bool open_process(struct updater *updater)
{
	struct process_update *update = updater->update;
	fd_close(&update->memory);
	update->memory = live_code_open(update->pid);
	if (update->memory < 0) {
		if (errno == EACCES || errno == EPERM)
			note_no_access(update);
		return false;
	}
	if (read_header(updater))
		return true;
	update->roster_runtime_addr = find_roster(update);
	return read_header(updater);
}

/// Returns false if the process has none, or it is changing.
static bool read_roster(struct updater *updater)
{
	if (!read_header(updater) && !open_process(updater))
		return false;
	VEC_RESERVE(&updater->modules, updater->header.count);
	updater->modules.count = updater->header.count;
	return !updater->header.changing &&
	       live_code_read(updater->update->memory, entry_runtime_addr(updater->update, 0),
			      updater->modules.items,
			      updater->modules.count * sizeof(struct roster_entry));
}

static void update_modules(struct updater *updater)
{
	const struct process_update *update = updater->update;
	VEC_FOREACH(module, &updater->modules) {
		const struct module_plan *plan = planner_plan(update->planner, module->module);
		for (size_t i = 0;
		     plan && plan->revision != module->revision && i < plan->records.count; i++)
			if (plan->records.items[i].revision > module->revision)
				update_patch(updater, plan, module, &plan->records.items[i]);
	}
	if (updater->waiting.count > 0 && !runner_call(update->runner, pause_and_change, updater))
		defer_all(updater, NO_STOPS);

	for (size_t i = 0; updater->is_complete && i < updater->modules.count; i++) {
		const struct roster_entry *module = &updater->modules.items[i];
		const struct module_plan *plan = planner_plan(update->planner, module->module);
		if (plan && plan->revision != module->revision)
			live_code_write(updater->update->memory,
					entry_runtime_addr(update, i) +
						offsetof(struct roster_entry, revision),
					&plan->revision, sizeof(plan->revision));
	}
}

bool process_update_run(struct process_update *update)
{
	struct updater updater = {.update = update};
	_Atomic uint32_t *writing = &update->planner->session->shared->live.writing;
	*writing = true;
	updater.is_complete = read_roster(&updater);
	if (updater.is_complete)
		update_modules(&updater);
	*writing = false;
	futex_wake_all(writing);
	vec_release(&updater.modules);
	vec_release(&updater.waiting);
	return updater.is_complete;
}
