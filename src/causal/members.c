#include "causal/members.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "causal/hazards.h"

/// A child that is about to exec may reset every signal by raw system calls. It is done by then.
#define LEAST_CPU_NS (2 * NS_PER_MS)
/// The dynamic loader has mapped what it preloads by then.
#define LOADER_CPU_NS (20 * NS_PER_MS)
#define YOUTH_NS (200 * NS_PER_MS)

#define STOP_PAUSE_NS (100 * NS_PER_US)
#define BUSY_PAUSE_NS (500 * NS_PER_US)
#define IDLE_PAUSE_NS (10 * NS_PER_MS)
#define LAST_STOP_PATIENCE_NS NS_PER_S

enum {
	MOST_INJECTIONS = 4,
	MOST_STOPS = 1000,
	MOST_WARNINGS = 16,
};

static struct member *find_member(const struct members *members, pid_t pid)
{
	uint32_t index = index_map_get(&members->by_pid, (uint64_t)pid);
	return index == NO_INDEX ? NULL : &members->all.items[index];
}

static struct process *process_of(const struct members *members, const struct member *member)
{
	return tasks_find_process(&members->sampling.tasks, member->pid);
}

static const struct sampled_module *module_of(const struct members *members,
					      const struct code_mapping *mapping)
{
	return members->sampling.tasks.modules.entries.items[mapping->module].module;
}

static uint64_t process_cpu_ns(pid_t pid)
{
	clockid_t clock;
	struct timespec time = {0};
	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &time);
	return clock_ns_of(time);
}

static struct member *add_member(struct members *members, pid_t pid)
{
	index_map_put(&members->by_pid, (uint64_t)pid, (uint32_t)members->all.count);
	VEC_PUSH(&members->all, (struct member){.pid = pid,
						.slot = NO_INDEX,
						.first_seen_ns = clock_now_ns(),
						.first_cpu_ns = process_cpu_ns(pid)});
	return &VEC_LAST(&members->all);
}

static void remove_member(struct members *members, pid_t pid)
{
	uint32_t index = index_map_take(&members->by_pid, (uint64_t)pid);
	if (index == NO_INDEX)
		return;
	struct member *member = &members->all.items[index];
	if (member->slot != NO_INDEX)
		VEC_PUSH(&members->free_slots, member->slot);
	index_map_release(&member->announced);
	*member = members->all.items[--members->all.count];
	if (index < members->all.count)
		index_map_put(&members->by_pid, (uint64_t)member->pid, index);
}

static void warn(struct members *members, const struct member *member, const char *text)
{
	AUTO(memory_release)
	char *warning = string_format("%s %s", process_of(members, member)->program, text);
	if (members->warnings.count < MOST_WARNINGS &&
	    !string_list_contains(&members->warnings, warning))
		string_list_adopt(&members->warnings, TAKE(warning));
}

static void leave_out(struct members *members, struct member *member, const char *reason)
{
	tickers_stop_process(&members->tickers, member->pid);
	AUTO(memory_release)
	char *text = string_format("was left out of the experiments: %s", reason);
	if (member->state != MEMBER_LEFT_OUT)
		warn(members, member, text);
	member->state = MEMBER_LEFT_OUT;
	members->has_left_out = true;
}

static void announce_mappings(struct members *members, struct member *member,
			      const struct process *process, bool is_inherited)
{
	VEC_FOREACH(mapping, &process->space.mappings) {
		// The top 16 bits of an address are free.
		uint64_t key = mapping->load_bias ^ index_pair(mapping->module << 16, 0);
		if (!mapping->table || index_map_get(&member->announced, key) != NO_INDEX)
			continue;
		index_map_put(&member->announced, key, 0);
		const struct sampled_module *module = module_of(members, mapping);
		VEC_PUSH(&members->mappings,
			 (struct engine_mapping){
				 .pid = process->pid,
				 .load_bias = mapping->load_bias,
				 .module_id = mapping->module,
				 .module = module,
				 .is_program = sampled_module_is_program(module),
				 .is_first = index_map_get(&members->announced_modules,
							   mapping->module) == NO_INDEX,
				 .is_inherited = is_inherited,
			 });
		index_map_put(&members->announced_modules, mapping->module, 0);
	}
}

static struct member *get_member(struct members *members, pid_t pid)
{
	struct member *member = find_member(members, pid);
	return member ? member : add_member(members, pid);
}

static void on_fork(void *context, const struct process *parent, const struct process *child)
{
	struct members *members = context;
	announce_mappings(members, get_member(members, parent->pid), parent, false);
	struct member inherited = *find_member(members, parent->pid);
	struct member *member = add_member(members, child->pid);
	member->first_cpu_ns = 0;
	member->is_injected = inherited.is_injected;
	member->is_displaced = inherited.is_displaced;
	if (inherited.state == MEMBER_LEFT_OUT)
		member->state = MEMBER_LEFT_OUT;
	announce_mappings(members, member, child, true);
}

static void on_thread_end(void *context, struct task *task)
{
	struct members *members = context;
	tickers_stop(&members->tickers, task->thread.tid);
	if (task->process->thread_count > 1)
		return;
	announce_mappings(members, get_member(members, task->thread.pid), task->process, false);
	remove_member(members, task->thread.pid);
}

struct error *members_open(struct members *members, const struct segment *session)
{
	members->session = session->memory;
	members->code.session = session->memory;
	members->tickers.session = session->memory;
	members->harmless_filters = proc_status_number(getpid(), "Seccomp_filters");
	members->pause_ns = BUSY_PAUSE_NS;
	members->request.is_light = true;
	members->request.covers_all_ranks = true;
	members->sampling.tasks = (struct task_table){
		.on_end = on_thread_end, .on_fork = on_fork, .context = members};

	struct error *err = injector_open(session->id, &members->injector);
	if (!err)
		err = perf_group_open(&members->request, &members->news.group);
	return err ? err : perf_group_add_next_child(members->news.group);
}

static void start_ticks(struct members *members, struct member *member, pid_t tid)
{
	if (tickers_has(&members->tickers, tid))
		return;
	AUTO(error_release)
	struct error *err = tickers_start(&members->tickers, member->pid, tid, member->slot);
	if (!err)
		return;
	AUTO(memory_release)
	char *text = string_format("has threads that are not slowed: %s%s%s", err->message,
				   err->hint ? "; " : "", err->hint ? err->hint : "");
	warn(members, member, text);
}

/// Brings the mappings and the ticks of all processes up to date with the news.
static void follow_news(struct members *members)
{
	const struct task_table *tasks = &members->sampling.tasks;
	VEC_FOREACH(process, &tasks->processes) {
		struct member *member = get_member(members, (*process)->pid);
		announce_mappings(members, member, *process, false);
		if (member->slot != NO_INDEX)
			code_tables_set_process(&members->code, member->slot, &(*process)->space);
	}
	VEC_FOREACH(task, &tasks->tasks) {
		struct member *member = find_member(members, (*task)->thread.pid);
		if (member->state == MEMBER_TICKING)
			start_ticks(members, member, (*task)->thread.tid);
	}
}

struct error *members_set_lines(struct members *members, uint32_t module,
				const line_range_list *ranges)
{
	struct error *err = code_tables_set_lines(&members->code, module, ranges);
	VEC_FOREACH(member, &members->all)
		if (member->slot != NO_INDEX)
			code_tables_set_process(&members->code, member->slot,
						&process_of(members, member)->space);
	return err;
}

static void take_news(struct members *members)
{
	uint64_t lost_before = members->news.losses.news;
	if (!perf_reader_drain(&members->news, &members->sampling))
		return;
	if (members->news.losses.news != lost_before) {
		AUTO(vec_release) pid_list added = {0};
		tasks_scan_family(&members->sampling.tasks, &added);
	}
	follow_news(members);
}

static void serve_withdrawal(struct members *members, uint64_t request)
{
	AUTO(memory_release)
	char *reason =
		hazard_explain((request >> CAUSAL_HAZARD_SHIFT) % CAUSAL_HAZARD_COUNT, false);
	// The process gives the id that it has in its own namespace.
	VEC_FOREACH(member, &members->all)
		if (proc_status_number(member->pid, "NSpid") == (uint32_t)request)
			leave_out(members, member, reason);
}

static void serve_withdrawals(struct members *members)
{
	for (size_t i = 0; i < CAUSAL_WITHDRAWAL_SLOTS; i++) {
		uint64_t request = members->session->withdrawals[i];
		if (request == 0)
			continue;
		take_news(members);
		serve_withdrawal(members, request);
		members->session->withdrawals[i] = 0;
	}
}

static bool has_preloaded(const struct members *members, const struct process *process)
{
	VEC_FOREACH(mapping, &process->space.mappings)
		if (text_ends_with(module_of(members, mapping)->path, "/" CAUSAL_PRELOADED_LIBRARY))
			return true;
	return false;
}

/// Returns false if the process had to be left out.
static bool check_confinement(struct members *members, struct member *member)
{
	if (proc_status_number(member->pid, "Seccomp_filters") <= members->harmless_filters &&
	    proc_status_number(member->pid, "Seccomp") != 1)
		return true;
	leave_out(members, member, "it is under a seccomp filter; run it with its sandbox off");
	return false;
}

/// Returns false if the process had to be left out.
static bool check_injection(struct members *members, struct member *member)
{
	const struct process *process = process_of(members, member);
	const struct code_mapping *program = process_program(&members->sampling.tasks, process);
	if (!program || has_preloaded(members, process))
		return check_confinement(members, member);
	if (index_map_get(&members->hazards, program->module) == NO_INDEX)
		index_map_put(&members->hazards, program->module,
			      hazard_find(module_of(members, program)->file));
	enum causal_hazard hazard = index_map_get(&members->hazards, program->module);
	if (hazard == CAUSAL_NO_HAZARD)
		return check_confinement(members, member);
	AUTO(memory_release) char *reason = hazard_explain(hazard, true);
	leave_out(members, member, reason);
	return false;
}

static void begin_ticking(struct members *members, struct member *member)
{
	if (member->slot == NO_INDEX && members->free_slots.count > 0)
		member->slot = members->free_slots.items[--members->free_slots.count];
	else if (member->slot == NO_INDEX && members->slot_count < CAUSAL_MAX_PROCESSES)
		member->slot = members->slot_count++;
	if (member->slot == NO_INDEX) {
		leave_out(members, member, "too many processes run at once");
		return;
	}
	member->state = MEMBER_TICKING;
	follow_news(members);
}

static void ask_for_injection(struct members *members, struct member *member)
{
	if (member->injection_count == MOST_INJECTIONS || member->stop_count == MOST_STOPS)
		leave_out(members, member, "it does not keep hotseat's handler of signal 32");
	else if (!injector_ask(&members->injector, &members->sampling.tasks, member->pid))
		leave_out(members, member,
			  "it does not load hotseat's library, and ptrace is denied; link it "
			  "dynamically, or allow ptrace");
}

/// A static program is given the runtime at once, so that its first progress counts.
static bool is_time_to_inject(const struct members *members, const struct process *process,
			      uint64_t cpu_ns)
{
	const struct code_mapping *program = process_program(&members->sampling.tasks, process);
	return program && (cpu_ns >= LOADER_CPU_NS ||
			   !elf_file_has_interpreter(module_of(members, program)->file));
}

static void advance_waiting(struct members *members, struct member *member)
{
	// The preloaded runtime guards a process from its start, which may be most of its life.
	const struct process *process = process_of(members, member);
	uint64_t least_cpu_ns = has_preloaded(members, process) ? 0 : LEAST_CPU_NS;
	bool is_urgent = member->is_due || (least_cpu_ns == 0 &&
					    clock_now_ns() - member->first_seen_ns < LOADER_CPU_NS);
	uint64_t cpu_ns = process_cpu_ns(member->pid);
	if (cpu_ns < member->first_cpu_ns || (cpu_ns == member->last_cpu_ns && !is_urgent))
		return;
	member->last_cpu_ns = cpu_ns;
	cpu_ns -= member->first_cpu_ns;

	bool has_runtime =
		!member->is_displaced && (member->is_injected || has_preloaded(members, process));
	member->is_due = !has_runtime && is_time_to_inject(members, process, cpu_ns);
	if (member->is_due) {
		if (check_injection(members, member))
			ask_for_injection(members, member);
	} else if (has_runtime && cpu_ns >= least_cpu_ns && check_confinement(members, member)) {
		if (thread_catches_ticks(member->pid))
			begin_ticking(members, member);
		else if (cpu_ns >= YOUTH_NS)
			leave_out(
				members, member,
				"it cannot reach hotseat's shared memory; it must run as the same "
				"user, in the same IPC namespace, and keep " CAUSAL_VARIABLE);
	}
}

/// Resumes the thread. `member` is NULL if nothing is to be injected.
static void inject(struct members *members, struct member *member,
		   const struct stopped_thread *thread)
{
	if (!member || member->state != MEMBER_WAITING || !check_injection(members, member)) {
		sampling_resume(&members->sampling, thread);
		return;
	}
	member->stop_count++;
	enum injection_outcome outcome =
		injector_finish(&members->injector, &members->sampling, thread);
	if (outcome == INJECTION_FAILED)
		leave_out(members, member, "hotseat found no way to put its code into it");
	if (outcome != INJECTION_STARTED)
		return;
	member->injection_count++;
	member->is_injected = true;
	member->is_displaced = false;
	member->is_due = false;
}

static void finish_injection(struct members *members)
{
	pid_t pid = members->injector.pid;
	struct stopped_thread thread;
	if (!injector_find_stop(&members->injector, &thread) || !thread.alive)
		return;
	take_news(members);
	// An exec meanwhile has made a new member, of which nothing was asked.
	struct member *member = find_member(members, pid);
	inject(members, member && member->is_due ? member : NULL, &thread);
}

void members_inject_at_exec(struct members *members, const struct stopped_thread *thread)
{
	take_news(members);
	inject(members, find_member(members, thread->tid), thread);
}

static void renew_ticks(struct members *members)
{
	AUTO(vec_release) deaf_thread_list deaf = {0};
	tickers_renew(&members->tickers, &deaf);
	VEC_FOREACH(thread, &deaf) {
		struct member *member = find_member(members, thread->pid);
		if (thread->blocks_signal) {
			warn(members, member,
			     "has threads that are not slowed: they block signal 32 by a raw system "
			     "call");
			continue;
		}
		// The C library puts in its own handler at the first pthread_cancel().
		tickers_stop_process(&members->tickers, member->pid);
		member->state = MEMBER_WAITING;
		member->is_displaced = true;
	}
}

uint64_t members_serve(struct members *members)
{
	take_news(members);
	serve_withdrawals(members);
	finish_injection(members);
	sampling_advance_transfers(&members->sampling);
	renew_ticks(members);
	bool is_busy = code_tables_answer(&members->code, &members->sampling.tasks.modules);

	uint64_t now_ns = clock_now_ns();
	VEC_FOREACH(member, &members->all)
		if (member->state == MEMBER_WAITING) {
			advance_waiting(members, member);
			is_busy |= now_ns - member->first_seen_ns < YOUTH_NS;
		}
	members->session->served_ns = now_ns;
	if (members->injector.pid || members->sampling.transfers.count > 0)
		return STOP_PAUSE_NS;
	members->pause_ns = is_busy ? BUSY_PAUSE_NS : MIN(members->pause_ns * 3 / 2, IDLE_PAUSE_NS);
	return members->pause_ns;
}

void members_finish(struct members *members)
{
	take_news(members);
	VEC_FOREACH(member, &members->all)
		member->state = MEMBER_LEFT_OUT;
	tickers_release(&members->tickers);
	members->session->served_ns = 0;

	uint64_t deadline_ns = clock_now_ns() + LAST_STOP_PATIENCE_NS;
	while ((members->injector.pid || members->sampling.transfers.count > 0) &&
	       clock_now_ns() < deadline_ns) {
		finish_injection(members);
		sampling_advance_transfers(&members->sampling);
		clock_sleep_ns(STOP_PAUSE_NS);
	}
	sampling_end_transfers(&members->sampling);
}

void members_release(struct members *members)
{
	sampling_release(&members->sampling);
	perf_reader_release(&members->news);
	code_tables_release(&members->code);
	tickers_release(&members->tickers);
	injector_release(&members->injector);
	vec_release(&members->all);
	index_map_release(&members->by_pid);
	vec_release(&members->free_slots);
	vec_release(&members->mappings);
	index_map_release(&members->announced_modules);
	index_map_release(&members->hazards);
	string_list_release(&members->warnings);
}
