#include "accel/meter.h"

#include <errno.h>
#include <hotseat.h>
#include <string.h>
#include <sys/param.h>

#include "accel/rewriting/call_gates.h"
#include "accel/rewriting/listener.h"
#include "base/clock.h"
#include "base/text.h"
#include "symbols/elf_file.h"
#include "target/breakpoint.h"
#include "target/perf_event.h"
#include "target/proc.h"

/// After a switch, the caches fill and calls that were under way come to an end.
#define SETTLING_SHARE 0.15
#define SHORTEST_POLL_NS (100 * NS_PER_US)
/// A wait for a visit overshoots by this part of itself.
#define POLL_SHARE 0.02
#define GLANCE_NS (20 * NS_PER_MS)
/// As for breakpoints. A gate takes a few nanoseconds.
#define GATE_COSTLY_GAP_NS 200
#define GATE_LEAST_GAP_NS 15
#define COSTLY_CAVEAT \
	"the function is called so often that counting its calls hides part of the difference"

struct member {
	pid_t pid;
	/// A thread that shows its memory.
	pid_t tid;
	/// The last readings stand for a process that has ended.
	uint64_t cpu_ns;
	uint64_t *point_visits;
	uint64_t gated_calls;
};

struct meter {
	struct meter_setup setup;
	/// Every copy of the function.
	VEC(struct function_place) copies;
	/// Borrowed from the places.
	const char *name;
	const char *caveat;

	/// For the length of one window.
	VEC(struct member) members;
	VEC(struct breakpoint) breakpoints;
};

struct reading {
	uint64_t time_ns;
	uint64_t visits;
	uint64_t cpu_ns;
};

static struct error *explain_breakpoint(struct error *err)
{
	bool is_denied = err->system_code == EACCES || err->system_code == EPERM;
	err = error_hint(err, "%sput HOTSEAT_PROGRESS in the source, or leave out --progress",
			 is_denied ? "run `sudo sysctl kernel.perf_event_paranoid=2`, " : "");
	err->system_code = EDOM;
	return err;
}

struct error *meter_check(pid_t pid, const struct progress_places *places)
{
	if (places->functions.count == 0)
		return NULL;
	perf_raise_descriptor_limit();
	// Nothing runs at the address, so the program does not notice.
	AUTO(breakpoint_release) struct breakpoint probe = {0};
	struct error *err = breakpoint_open(pid, IMAGE_PAGE_BYTES, &probe);
	return err ? explain_breakpoint(error_wrap(err, "cannot count '%s'", places->wanted))
		   : NULL;
}

static bool has_gates(const struct meter *meter)
{
	return meter->setup.image && meter->setup.image->gates.count > 0;
}

static void add_copy(struct meter *meter, struct function_place place)
{
	VEC_FOREACH(known, &meter->copies)
		if (known->runtime_addr == place.runtime_addr)
			return;
	VEC_PUSH(&meter->copies, place);
}

/// In a BINARY.inst, two old copies lead to each new one.
static void add_other_copies(struct meter *meter, const struct elf_file *image_file,
			     uint64_t runtime_addr)
{
	const struct code_image *image = meter->setup.image;
	uint64_t bias = live_load_bias(meter->setup.program);
	VEC_FOREACH(entry, &image->entries) {
		if (bias + entry->old_elf_vaddr != runtime_addr)
			continue;
		add_copy(meter, function_place_choose(image_file, entry->new_elf_vaddr, bias));
		VEC_FOREACH(other, &image->entries) {
			uint64_t old_addr = bias + other->old_elf_vaddr;
			if (other->new_elf_vaddr == entry->new_elf_vaddr)
				add_copy(meter, (struct function_place){old_addr, old_addr, false});
		}
	}
}

static struct error *find_copies(struct meter *meter)
{
	AUTO(elf_file_release) struct elf_file *image_file = NULL;
	struct error *err = elf_file_open(meter->setup.image->path, &image_file);
	if (err)
		return err;
	VEC_FOREACH(function, &meter->setup.places->functions)
		add_copy(meter, *function);
	VEC_FOREACH(function, &meter->setup.places->functions)
		add_other_copies(meter, image_file, function->runtime_addr);
	meter->name = meter->setup.places->wanted;
	return NULL;
}

static struct error *connect_points(struct meter *meter, struct live_report *out_report)
{
	const struct meter_setup *setup = &meter->setup;
	uint64_t code = live_load_bias(setup->program) + setup->image->listener_elf_vaddr;
	AUTO(vec_release) VEC(uint64_t) listeners = {0};
	VEC_FOREACH(point, &setup->places->points)
		VEC_PUSH(&listeners,
			 point->runtime_addr + offsetof(struct hotseat_point, listener));
	return live_set_pointers(setup->program, listeners.items, listeners.count, code,
				 out_report);
}

static void set_counting(const struct meter *meter, bool counts)
{
	AUTO(vec_release) pid_list pids = {0};
	live_list_processes(meter->setup.program, &pids);
	VEC_FOREACH(pid, &pids)
		VEC_FOREACH(point, &meter->setup.places->points)
			listener_set_counting(*pid, point->runtime_addr,
					      point->is_narrowed ? point->name : NULL, counts);
}

struct error *meter_open(const struct meter_setup *setup, struct live_report *out_report,
			 struct meter **out)
{
	AUTO(meter_release) struct meter *meter = memory_new(1, sizeof(*meter));
	meter->setup = *setup;
	struct error *err = NULL;
	if (setup->places->points.count > 0)
		err = connect_points(meter, out_report);
	else if (has_gates(meter))
		meter->name = setup->places->wanted;
	else
		err = find_copies(meter);
	if (err)
		return err;
	set_counting(meter, true);
	*out = TAKE(meter);
	return NULL;
}

/// Whether a call of this copy goes on to another, where it is counted.
static bool is_redirected(const struct meter *meter, pid_t tid, uint64_t runtime_addr)
{
	uint64_t target;
	if (!image_read_jump(tid, runtime_addr, &target))
		return true;
	VEC_FOREACH(copy, &meter->copies)
		if (copy->runtime_addr == target)
			return true;
	return false;
}

static bool read_gated_calls(const struct meter *meter, pid_t tid, uint64_t *out)
{
	uint64_t place = live_load_bias(meter->setup.program) + meter->setup.image->calls_elf_vaddr;
	return call_gates_read(tid, place, out);
}

/// An entry that had to be left would pass for code that makes no progress.
static struct error *check_gates(const struct meter *meter, struct member *member)
{
	if (!read_gated_calls(meter, member->tid, &member->gated_calls))
		return NULL;
	uint64_t bias = live_load_bias(meter->setup.program);
	VEC_FOREACH(gate, &meter->setup.image->gates) {
		uint64_t from_entry;
		uint64_t from_prologue;
		if (!image_read_jump(member->tid, bias + gate->entry_elf_vaddr, &from_entry) ||
		    !image_read_jump(member->tid, bias + gate->prologue_elf_vaddr,
				     &from_prologue) ||
		    from_entry == bias + gate->to_new_elf_vaddr ||
		    from_prologue == bias + gate->to_old_elf_vaddr)
			continue;
		struct error *err = error_hint(
			error_new("'%s' could not be patched for counting in process %d",
				  meter->name, member->pid),
			"name one of its callers, or put HOTSEAT_PROGRESS in the source");
		err->system_code = EDOM;
		return err;
	}
	return NULL;
}

static struct error *watch_copies(struct meter *meter, const struct member *member)
{
	VEC_FOREACH(copy, &meter->copies) {
		if (is_redirected(meter, member->tid, copy->runtime_addr))
			continue;
		struct breakpoint breakpoint;
		struct error *err =
			breakpoint_open(member->pid, copy->watched_runtime_addr, &breakpoint);
		if (err)
			return explain_breakpoint(err);
		VEC_PUSH(&meter->breakpoints, breakpoint);
		if (copy->is_beside_loop && !meter->caveat)
			meter->caveat =
				"the breakpoint shares a cache line with a loop, which it may "
				"slow more in one code than in the other";
	}
	return NULL;
}

static struct error *begin_window(struct meter *meter)
{
	AUTO(vec_release) pid_list pids = {0};
	live_list_processes(meter->setup.program, &pids);
	VEC_FOREACH(pid, &pids) {
		uint64_t *visits =
			memory_new(meter->setup.places->points.count + 1, sizeof(*visits));
		VEC_PUSH(&meter->members, (struct member){.pid = *pid,
							  .tid = proc_living_thread(*pid),
							  .point_visits = visits});
		struct member *member = &VEC_LAST(&meter->members);
		struct error *err =
			has_gates(meter) ? check_gates(meter, member) : watch_copies(meter, member);
		if (err)
			return err;
	}
	return NULL;
}

static void end_window(struct meter *meter)
{
	while (meter->members.count > 0)
		free(meter->members.items[--meter->members.count].point_visits);
	while (meter->breakpoints.count > 0)
		breakpoint_release(&meter->breakpoints.items[--meter->breakpoints.count]);
}

void meter_close(struct meter *meter)
{
	end_window(meter);
	set_counting(meter, false);
	vec_release(&meter->copies);
	vec_release(&meter->members);
	vec_release(&meter->breakpoints);
	free(meter);
}

/// NULL stands for all names.
static uint64_t read_points(struct meter *meter, const char *name)
{
	uint64_t total = 0;
	for (size_t i = 0; i < meter->setup.places->points.count; i++) {
		const struct point_place *point = &meter->setup.places->points.items[i];
		if (name && strcmp(name, point->name) != 0)
			continue;
		VEC_FOREACH(member, &meter->members) {
			uint64_t visits;
			if (listener_read_visits(member->tid, point->runtime_addr, &visits))
				member->point_visits[i] = visits;
			total += member->point_visits[i];
		}
	}
	return total;
}

static struct reading take_reading(struct meter *meter)
{
	struct reading reading = {.visits = read_points(meter, meter->name)};
	VEC_FOREACH(breakpoint, &meter->breakpoints)
		reading.visits += breakpoint_count(breakpoint);
	VEC_FOREACH(member, &meter->members) {
		uint64_t calls;
		if (has_gates(meter) && read_gated_calls(meter, member->tid, &calls))
			member->gated_calls = calls;
		reading.visits += member->gated_calls;
	}
	reading.time_ns = clock_now_ns();
	VEC_FOREACH(member, &meter->members) {
		clockid_t clock;
		struct timespec used;
		if (clock_getcpuclockid(member->pid, &clock) == 0 &&
		    clock_gettime(clock, &used) == 0)
			member->cpu_ns = clock_ns_of(used);
		reading.cpu_ns += member->cpu_ns;
	}
	return reading;
}

/// Takes a reading just after the next visit, or once the patience has run out.
static struct error *await_visit(struct meter *meter, struct reading *out, bool *out_came)
{
	struct reading first = take_reading(meter);
	for (*out = first; out->visits == first.visits; *out = take_reading(meter)) {
		uint64_t waited_ns = out->time_ns - first.time_ns;
		if (waited_ns > meter->setup.patience_ns)
			break;
		struct error *err = vigil_sleep(
			meter->setup.vigil,
			MAX(SHORTEST_POLL_NS, (uint64_t)((double)waited_ns * POLL_SHARE)));
		if (err)
			return err;
	}
	*out_came = out->visits != first.visits;
	return NULL;
}

/// Watches for a while, and settles on the name with the most visits if any has had one.
static struct error *choose_name(struct meter *meter, uint64_t length_ns)
{
	const struct progress_places *places = meter->setup.places;
	AUTO(memory_release) uint64_t *before = memory_new(places->points.count, sizeof(*before));
	for (size_t i = 0; i < places->points.count; i++)
		before[i] = read_points(meter, places->points.items[i].name);
	struct reading unused;
	bool came;
	struct error *err =
		await_visit(meter, &unused, &came) ?: vigil_sleep(meter->setup.vigil, length_ns);
	uint64_t most = 0;
	for (size_t i = 0; i < places->points.count; i++) {
		uint64_t visits = read_points(meter, places->points.items[i].name) - before[i];
		if (visits > most)
			meter->name = places->points.items[i].name;
		most = MAX(most, visits);
	}
	return err;
}

static struct error *check_cost(struct meter *meter, const struct trial_window *window)
{
	if (meter->setup.places->functions.count == 0 || window->cpu_ns == 0)
		return NULL;
	uint64_t costly_gap_ns = has_gates(meter) ? GATE_COSTLY_GAP_NS : BREAKPOINT_COSTLY_GAP_NS;
	uint64_t least_gap_ns = has_gates(meter) ? GATE_LEAST_GAP_NS : BREAKPOINT_LEAST_GAP_NS;
	if (window->visits * costly_gap_ns > window->cpu_ns)
		meter->caveat = COSTLY_CAVEAT;
	if (window->visits * least_gap_ns <= window->cpu_ns)
		return NULL;
	struct error *err = error_hint(
		error_new(
			"'%s' is called every %s, and counting the calls would be most of what is measured",
			meter->name,
			text_duration((double)window->cpu_ns / (double)window->visits).text),
		"name one of its callers, or put HOTSEAT_PROGRESS in the source");
	err->system_code = EDOM;
	return err;
}

static struct error *count_window(struct meter *meter, uint64_t length_ns, struct trial_window *out)
{
	const struct vigil *vigil = meter->setup.vigil;
	*out = (struct trial_window){.elapsed_ns = meter->setup.patience_ns};
	struct error *err = vigil_sleep(vigil, (uint64_t)((double)length_ns * SETTLING_SHARE));
	if (!err && !meter->name)
		err = choose_name(meter, length_ns);
	if (err || !meter->name)
		return err;

	struct reading first;
	struct reading last;
	bool came = false;
	err = await_visit(meter, &first, &came);
	if (err || !came)
		return err;
	err = vigil_sleep(vigil, length_ns) ?: await_visit(meter, &last, &came);
	if (err || !came)
		return err;
	*out = (struct trial_window){last.visits - first.visits, last.time_ns - first.time_ns,
				     last.cpu_ns - first.cpu_ns};
	return check_cost(meter, out);
}

struct error *meter_observe(struct meter *meter, uint64_t length_ns, struct trial_window *out)
{
	struct error *err = begin_window(meter) ?: count_window(meter, length_ns, out);
	end_window(meter);
	return err;
}

bool meter_suits_breakpoints(struct live_program *program, const struct progress_places *places,
			     const struct vigil *vigil)
{
	AUTO(meter_release) struct meter *meter = memory_new(1, sizeof(*meter));
	meter->setup = (struct meter_setup){.program = program,
					    .places = places,
					    .vigil = vigil,
					    .patience_ns = 10 * GLANCE_NS};
	meter->name = places->wanted;
	VEC_FOREACH(function, &places->functions)
		add_copy(meter, *function);
	struct trial_window window;
	AUTO(error_release) struct error *err = meter_observe(meter, GLANCE_NS, &window);
	return !err && !meter->caveat;
}

const char *meter_name(const struct meter *meter)
{
	return meter->name;
}

const char *meter_caveat(const struct meter *meter)
{
	return meter->caveat;
}
