#include "walk.h"

#include <errno.h>

#include "kernel.h"
#include "session.h"

enum {
	MOST_FRAMES = 256,
	SCANNED_WORDS = 256,
	WORD_BYTES = 8,
	NO_RANGE = CAUSAL_MAX_RANGES,
};

struct frame {
	uint64_t rip;
	uint64_t rsp;
	uint64_t rbp;
	bool in_call;
	/// The last page that was found to be readable.
	uint64_t readable_page;
};

/// rt_sigprocmask() reads its set before it looks at `how`, so it tells of a bad address and
/// changes nothing.
static bool is_readable(uint64_t runtime_addr)
{
	const int no_such_how = -1;
	return KERNEL_CALL(SYS_rt_sigprocmask, no_such_how, runtime_addr, NULL, WORD_BYTES) ==
	       -EINVAL;
}

static bool read_word(struct frame *frame, uint64_t runtime_addr, uint64_t *out)
{
	uint64_t page = runtime_addr / PAGE_BYTES;
	if (runtime_addr % WORD_BYTES != 0 || page == 0 ||
	    (page != frame->readable_page && !is_readable(runtime_addr)))
		return false;
	frame->readable_page = page;
	*out = *(const uint64_t *)runtime_addr;
	return true;
}

static bool find_mapping(const struct causal_process *process, uint64_t runtime_addr,
			 struct causal_mapping *out)
{
	uint32_t low = 0;
	uint32_t high = process->mapping_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		*out = process->mappings[middle % CAUSAL_MAX_MAPPINGS];
		if (runtime_addr < out->start)
			high = middle;
		else if (runtime_addr >= out->end)
			low = middle + 1;
		else
			return out->module < CAUSAL_MAX_MODULES;
	}
	return false;
}

static uint32_t find_range(const struct causal_module *module, uint64_t elf_vaddr)
{
	uint32_t low = 0;
	uint32_t high = module->range_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		const struct causal_range *range =
			&session->ranges[(module->first_range + middle) % CAUSAL_MAX_RANGES];
		if (elf_vaddr < range->start)
			high = middle;
		else if (elf_vaddr >= range->end)
			low = middle + 1;
		else
			return (uint32_t)(range - session->ranges);
	}
	return NO_RANGE;
}

/// Returns NULL if the rule is not there yet, and asks for it.
static const struct causal_rule *find_rule(uint64_t key)
{
	uint32_t hash = causal_key_hash(key);
	for (uint32_t probe = 0; probe < CAUSAL_RULE_PROBES; probe++) {
		const struct causal_rule *rule =
			&session->rules[(hash + probe) % CAUSAL_RULE_SLOTS];
		uint64_t found = rule->key;
		if (found == key)
			return rule;
		if (found == 0) {
			session->requests[hash % CAUSAL_REQUEST_SLOTS] = key;
			break;
		}
	}
	return NULL;
}

static bool step_to_caller(struct frame *frame, const struct causal_rule *rule)
{
	uint64_t base = rule->kind == CAUSAL_RULE_FROM_RSP ? frame->rsp : frame->rbp;
	uint64_t end = base + (uint64_t)(int64_t)rule->frame_bytes;
	uint64_t rbp_place = end - (uint64_t)rule->rbp_slot * WORD_BYTES;
	if (rule->kind == CAUSAL_RULE_THROUGH_RBP) {
		rbp_place = frame->rbp;
		if (!read_word(frame, end, &end))
			return false;
	}
	if (end <= frame->rsp || !read_word(frame, end - WORD_BYTES, &frame->rip))
		return false;
	if (rule->rbp_slot == CAUSAL_REGISTER_LOST)
		frame->rbp = 0;
	else if (rule->rbp_slot != CAUSAL_REGISTER_SAME &&
		 !read_word(frame, rbp_place, &frame->rbp))
		return false;
	frame->rsp = end;
	frame->in_call = true;
	return true;
}

/// Where one rule is missing, those of the callers are too as a rule. Asking for whatever looks
/// like a return address gets them all at once, and not one at each tick.
static void ask_for_callers(const struct causal_process *process, struct frame *frame)
{
	uint64_t word;
	for (uint64_t i = 0;
	     i < SCANNED_WORDS && read_word(frame, frame->rsp + i * WORD_BYTES, &word); i++) {
		struct causal_mapping mapping;
		if (!find_mapping(process, word - 1, &mapping))
			continue;
		uint64_t resume_vaddr = word - mapping.load_bias;
		if (find_range(&session->modules[mapping.module], resume_vaddr - 1) == NO_RANGE)
			find_rule(causal_rule_key(mapping.module, resume_vaddr, true));
	}
}

/// Leaves *location unresolved if the stack cannot be followed.
static void walk(const struct causal_process *process, struct frame frame,
		 struct location *location)
{
	for (int depth = 0; depth < MOST_FRAMES; depth++) {
		struct causal_mapping mapping;
		if (!find_mapping(process, frame.rip - frame.in_call, &mapping))
			return;
		const struct causal_module *module = &session->modules[mapping.module];
		if (!module->has_ranges)
			return;
		uint64_t resume_vaddr = frame.rip - mapping.load_bias;
		location->range = find_range(module, resume_vaddr - frame.in_call);
		if (location->range != NO_RANGE) {
			location->line = session->ranges[location->range].line % CAUSAL_MAX_LINES;
			location->place = CAUSAL_IN_SCOPE;
			return;
		}

		const struct causal_rule *rule =
			find_rule(causal_rule_key(mapping.module, resume_vaddr, frame.in_call));
		if (!rule) {
			ask_for_callers(process, &frame);
			return;
		}
		location->is_spinning |= rule->is_spinning;
		if (rule->kind == CAUSAL_RULE_ROOT) {
			location->place = CAUSAL_OUT_OF_SCOPE;
			return;
		}
		if (rule->kind == CAUSAL_RULE_NONE || !step_to_caller(&frame, rule))
			return;
	}
}

struct location walk_to_line(const struct causal_process *process, const mcontext_t *registers)
{
	struct frame innermost = {
		.rip = (uint64_t)registers->gregs[REG_RIP],
		.rsp = (uint64_t)registers->gregs[REG_RSP],
		.rbp = (uint64_t)registers->gregs[REG_RBP],
	};
	if (process->is_out_of_scope)
		return (struct location){.place = CAUSAL_OUT_OF_SCOPE};
	struct location location = {.place = CAUSAL_UNRESOLVED};
	uint32_t revision = process->revision;
	if (revision % 2 == 0)
		walk(process, innermost, &location);
	atomic_thread_fence(memory_order_acquire);
	if (process->revision != revision)
		location.place = CAUSAL_UNRESOLVED;
	return location;
}
