#include "formats/perf/chains.h"

#include <linux/perf_event.h>

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
	CACHE_BITS = 15,
	REMEMBERED_DEPTH = 128,
	/// How many calls processors keep: Haswell, and Skylake and later.
	SHALLOW_CALL_STACK = 16,
	DEEP_CALL_STACK = 32,
	NOT_IN_DWARF = -1,
};

/// By perf's number for each register of x86-64.
static const int8_t dwarf_registers[] = {
	UNWIND_RAX,    UNWIND_RBX,    UNWIND_RCX,    UNWIND_RDX,    UNWIND_RSI,	   UNWIND_RDI,
	UNWIND_RBP,    UNWIND_RSP,    UNWIND_RIP,    NOT_IN_DWARF,  NOT_IN_DWARF,  NOT_IN_DWARF,
	NOT_IN_DWARF,  NOT_IN_DWARF,  NOT_IN_DWARF,  NOT_IN_DWARF,  UNWIND_R8,	   UNWIND_R8 + 1,
	UNWIND_R8 + 2, UNWIND_R8 + 3, UNWIND_R8 + 4, UNWIND_R8 + 5, UNWIND_R8 + 6, UNWIND_R15,
};

/// What an address is relative to: an index of a process's space, or one of these.
enum {
	SCOPE_KERNEL = NO_INDEX - 1,
	SCOPE_NOTHING = NO_INDEX - 2,
	/// Plus the index of a module, for one of its own addresses.
	SCOPE_MODULE = 1 << 30,
};

struct place {
	uint64_t address;
	uint32_t scope;
};

/// That a stack with one more place is another stack.
struct step {
	uint64_t address;
	uint32_t scope;
	uint32_t parent;
	/// The stack's index plus one, so that a zeroed step is free.
	uint32_t stored;
};

struct chains {
	const struct perf_header *header;
	const struct history *history;
	struct perf_modules *modules;
	struct chain_counts counts;

	/// Innermost first.
	VEC(struct place) places;
	code_location_list unwound;
	/// The latest step with each hash.
	struct step *steps;
	/// By depth, from the outside. The next sample mostly begins with the same steps.
	struct step last_steps[REMEMBERED_DEPTH];

	/// Each is a count and that many addresses, in the file's byte order.
	struct buffer deferred;
	/// To offsets in words.
	struct index_map deferred_by_cookie;
};

static bool is_own_architecture(const struct perf_header *header)
{
	return !header->is_swapped &&
	       (!header->architecture || strcmp(header->architecture, "x86_64") == 0);
}

bool chains_will_unwind(const struct perf_header *header)
{
	VEC_FOREACH(event, &header->events.list)
		if (event->sample_type & PERF_SAMPLE_STACK_USER)
			return is_own_architecture(header);
	return false;
}

struct chains *chains_new(const struct perf_header *header, const struct history *history,
			  struct perf_modules *modules)
{
	struct chains *chains = memory_new(1, sizeof(*chains));
	chains->header = header;
	chains->history = history;
	chains->modules = modules;
	chains->steps = memory_new(1 << CACHE_BITS, sizeof(*chains->steps));
	return chains;
}

void chains_free(struct chains *chains)
{
	vec_release(&chains->places);
	vec_release(&chains->unwound);
	free(chains->steps);
	buffer_release(&chains->deferred);
	index_map_release(&chains->deferred_by_cookie);
	free(chains);
}

const struct chain_counts *chains_counts(const struct chains *chains)
{
	return &chains->counts;
}

bool chains_add_deferred(struct chains *chains, struct fields body)
{
	uint64_t cookie = fields_u64(&body);
	size_t start = body.in.offset;
	fields_take(&body, fields_u64(&body), sizeof(uint64_t));
	size_t word = chains->deferred.size / sizeof(uint64_t);
	if (body.has_failed || word >= NO_INDEX)
		return false;
	index_map_put(&chains->deferred_by_cookie, cookie, word);
	buffer_append(&chains->deferred, body.in.bytes + start, body.in.offset - start);
	return true;
}

/// Is empty if that record never came.
static struct fields find_deferred(const struct chains *chains, uint64_t cookie)
{
	struct fields all = fields_over(chains->deferred.bytes, chains->deferred.size,
					chains->header->is_swapped);
	fields_take(&all, index_map_get(&chains->deferred_by_cookie, cookie), sizeof(uint64_t));
	return all.has_failed ? (struct fields){0}
			      : fields_take(&all, fields_u64(&all), sizeof(uint64_t));
}

static uint32_t scope_of_mode(uint16_t misc, struct moment moment)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_USER	 ? moment.space_index
	       : mode == PERF_RECORD_MISC_KERNEL ? SCOPE_KERNEL
						 : SCOPE_NOTHING;
}

/// The first address of each context is where the thread was. The others are return addresses,
/// and stand for the call before them. Returns false if a part is missing.
static bool add_chain(struct chains *chains, struct fields chain, struct moment moment,
		      bool wants_user_part)
{
	uint32_t scope = moment.space_index;
	bool is_caller = false;
	bool was_deferred = false;
	while (fields_left(&chain) > 0) {
		uint64_t address = fields_u64(&chain);
		if (LIKELY(address < (uint64_t)PERF_CONTEXT_MAX)) {
			// A frame pointer that leads nowhere ends a chain with zeros.
			if (address != 0 && (wants_user_part || scope != moment.space_index))
				VEC_PUSH(&chains->places,
					 (struct place){address - is_caller, scope});
			is_caller = true;
			continue;
		}
		is_caller = false;
		scope = address == (uint64_t)PERF_CONTEXT_USER	   ? moment.space_index
			: address == (uint64_t)PERF_CONTEXT_KERNEL ? SCOPE_KERNEL
								   : SCOPE_NOTHING;
		if (address == CONTEXT_USER_DEFERRED && !was_deferred) {
			was_deferred = true;
			scope = moment.space_index;
			chain = find_deferred(chains, fields_u64(&chain));
			if (fields_left(&chain) == 0)
				return false;
		}
	}
	return true;
}

/// The sample's own address is the better one, as a precise event corrects only that.
static void put_leaf(struct chains *chains, struct place leaf)
{
	if (chains->places.count == 0 || chains->places.items[0].scope != leaf.scope) {
		VEC_PUSH(&chains->places, leaf);
		memmove(chains->places.items + 1, chains->places.items,
			(chains->places.count - 1) * sizeof(leaf));
	}
	chains->places.items[0] = leaf;
}

static bool take_registers(const struct recorded_event *event, struct fields values,
			   struct unwind_registers *out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(dwarf_registers); i++) {
		if (!(event->user_registers >> i & 1))
			continue;
		uint64_t value = fields_u64(&values);
		if (dwarf_registers[i] != NOT_IN_DWARF) {
			out->values[dwarf_registers[i]] = value;
			out->known |= 1U << dwarf_registers[i];
		}
	}
	return (out->known >> UNWIND_RIP & 1) && (out->known >> UNWIND_RSP & 1);
}

/// Returns false if the stack is cut.
static bool add_unwound(struct chains *chains, const struct recorded_event *event,
			const struct recorded_sample *sample, struct moment moment)
{
	// A thread of the kernel has no stack but the kernel's.
	if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE)
		return true;
	struct unwind_registers registers = {0};
	if (!is_own_architecture(chains->header) ||
	    sample->register_abi != PERF_SAMPLE_REGS_ABI_64 ||
	    !take_registers(event, sample->registers, &registers)) {
		chains->counts.other_machine++;
		return false;
	}
	struct stack_memory memory = {.start = registers.values[UNWIND_RSP],
				      .bytes = sample->stack.in.bytes,
				      .size = sample->stack.in.size};
	enum unwind_end end = unwind(moment.space, &registers, &memory, &chains->unwound).end;

	// A precise event's address may be a little before that of the registers.
	bool has_leaf = chains->places.count > 0 && chains->places.items[0].scope < SCOPE_MODULE;
	for (size_t i = has_leaf; i < chains->unwound.count; i++) {
		struct code_location location = chains->unwound.items[i];
		uint32_t scope = location.module == NO_INDEX ? SCOPE_NOTHING
							     : SCOPE_MODULE + location.module;
		VEC_PUSH(&chains->places, (struct place){location.address, scope});
	}
	chains->counts.short_copies += end == UNWIND_NO_MEMORY;
	chains->counts.no_rules += end != UNWIND_NO_MEMORY && end != UNWIND_COMPLETE;
	return end == UNWIND_COMPLETE;
}

/// The processor notes each call that has not returned. Returns false if it had no more room.
static bool add_call_stack(struct chains *chains, struct fields branches, struct moment moment)
{
	bool has_leaf = chains->places.items[0].scope == moment.space_index;
	size_t count = 0;
	for (; fields_left(&branches) > 0; count++) {
		uint64_t source = fields_u64(&branches);
		uint64_t target = fields_u64(&branches);
		fields_u64(&branches); // flags
		if (count == 0 && !has_leaf)
			VEC_PUSH(&chains->places, (struct place){target, moment.space_index});
		VEC_PUSH(&chains->places, (struct place){source, moment.space_index});
	}
	bool is_full = count == SHALLOW_CALL_STACK || count == DEEP_CALL_STACK;
	chains->counts.too_long += is_full;
	return !is_full;
}

/// Returns false if the stack is cut.
static bool list_places(struct chains *chains, const struct recorded_sample *sample, uint16_t misc,
			struct moment moment)
{
	const struct recorded_event *event = &chains->header->events.list.items[sample->event];
	bool has_copy = event->sample_type & PERF_SAMPLE_STACK_USER &&
			event->sample_type & PERF_SAMPLE_REGS_USER;
	bool has_calls = event->sample_type & PERF_SAMPLE_BRANCH_STACK &&
			 event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	chains->places.count = 0;
	bool is_whole = add_chain(chains, sample->chain, moment, !has_copy && !has_calls);
	size_t chain_length = chains->places.count;
	if (event->sample_type & PERF_SAMPLE_IP || chain_length == 0)
		put_leaf(chains, (struct place){sample->runtime_addr, scope_of_mode(misc, moment)});
	if (has_copy)
		return add_unwound(chains, event, sample, moment);
	if (has_calls)
		return add_call_stack(chains, sample->branches, moment);

	bool has_chain = event->sample_type & PERF_SAMPLE_CALLCHAIN;
	chains->counts.by_frame_pointers += has_chain;
	chains->counts.without_callers += !has_chain;
	chains->counts.no_user_part += !is_whole;
	chains->counts.too_long += is_whole && chain_length >= event->max_chain;
	return is_whole && chain_length < event->max_chain;
}

static struct code_location locate(const struct chains *chains, struct place place,
				   struct moment moment)
{
	if (place.scope == SCOPE_NOTHING)
		return (struct code_location){NO_INDEX, 0};
	if (place.scope != SCOPE_KERNEL && place.scope >= SCOPE_MODULE)
		return (struct code_location){place.scope - SCOPE_MODULE, place.address};
	const struct code_mapping *mapping = address_space_find(
		place.scope == SCOPE_KERNEL ? history_kernel_space(chains->history) : moment.space,
		place.address);
	return mapping ? (struct code_location){mapping->module, place.address - mapping->load_bias}
		       : (struct code_location){NO_INDEX, 0};
}

static inline bool step_is(const struct step *step, struct stack_id parent, struct place place)
{
	return step->stored && step->address == place.address && step->scope == place.scope &&
	       step->parent == parent.index;
}

static inline struct step find_step(struct chains *chains, struct stack_id parent,
				    struct place place, struct moment moment)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = (place.address ^ index_pair(parent.index, place.scope)) * golden_ratio;
	struct step *step = &chains->steps[hash >> (64 - CACHE_BITS)];
	if (LIKELY(step_is(step, parent, place)))
		return *step;
	struct stack_id stack =
		perf_modules_extend(chains->modules, parent, locate(chains, place, moment));
	return *step = (struct step){place.address, place.scope, parent.index, stack.index + 1};
}

struct stack_id chains_stack(struct chains *chains, const struct recorded_sample *sample,
			     uint16_t misc, struct moment moment)
{
	struct stack_id stack = list_places(chains, sample, misc, moment) ? STACK_ROOT : STACK_CUT;
	size_t count = chains->places.count;
	for (size_t depth = 0; depth < count; depth++) {
		struct place place = chains->places.items[count - 1 - depth];
		struct step *last = &chains->last_steps[depth % REMEMBERED_DEPTH];
		if (!step_is(last, stack, place))
			*last = find_step(chains, stack, place, moment);
		stack.index = last->stored - 1;
	}
	return stack;
}
