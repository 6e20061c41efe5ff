#include "target/stand_ins.h"

#include <sys/param.h>

#include "base/sorted.h"
#include "symbols/go_table.h"
#include "symbols/machine_code.h"

enum {
	CACHE_LINE_BYTES = 64,
	/// How many instructions away a stand-in may be.
	FARTHEST_STEPS = 256,
	/// An opcode and a displacement.
	NEAR_CALL_BYTES = 5,
	SHORT_JUMP_REACH = 130,
};

/// What else is in a cache line, from best to worst.
enum company {
	COMPANY_NONE,
	COMPANY_OTHER_FUNCTION,
	COMPANY_LOOP,
};

struct step {
	uint64_t elf_vaddr;
	enum control_flow flow;
	/// Of a jump or a branch. Otherwise 0.
	uint64_t target_vaddr;
	bool is_padding;
};

struct body {
	uint64_t start;
	uint64_t end;
	VEC(struct step) steps;
	/// The branches that close them.
	VEC(struct step) loops;
};

struct reader {
	const struct elf_file *file;
	struct unwind_table *table;
	bool has_go_code;
	struct go_table go;
	VEC(struct body *) bodies;
};

static void reader_release(struct reader *reader)
{
	unwind_table_release(&reader->table);
	VEC_FOREACH(body, &reader->bodies) {
		vec_release(&(*body)->steps);
		vec_release(&(*body)->loops);
		free(*body);
	}
	vec_release(&reader->bodies);
}

/// The index of the step that holds an address.
static size_t find_step(const struct body *body, uint64_t elf_vaddr)
{
	return VEC_COUNT_UP_TO(&body->steps, elf_vaddr, elf_vaddr) - 1;
}

/// A block that the compiler has moved out of the way jumps back too, but cannot be reached again.
static bool closes_loop(const struct body *body, uint64_t target_vaddr)
{
	size_t first = find_step(body, target_vaddr);
	uint64_t last_vaddr = VEC_LAST(&body->steps).elf_vaddr;
	AUTO(memory_release) bool *is_reached = memory_new(body->steps.count - first, sizeof(bool));
	is_reached[0] = true;
	for (size_t i = first; i + 1 < body->steps.count; i++) {
		const struct step *step = &body->steps.items[i];
		if (!is_reached[i - first])
			continue;
		if (step->flow == FLOW_INDIRECT_JUMP)
			return true;
		if (step->target_vaddr > step->elf_vaddr && step->target_vaddr <= last_vaddr)
			is_reached[find_step(body, step->target_vaddr) - first] = true;
		is_reached[i + 1 - first] |= step->flow == FLOW_NEXT || step->flow == FLOW_CALL ||
					     step->flow == FLOW_BRANCH;
	}
	return is_reached[body->steps.count - 1 - first];
}

static void decode(const struct elf_file *file, struct body *body)
{
	struct machine_instruction instruction;
	for (uint64_t elf_vaddr = body->start;
	     elf_vaddr < body->end && machine_code_decode(file, elf_vaddr, &instruction);
	     elf_vaddr = instruction.next_vaddr) {
		bool jumps = instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP;
		ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
		struct step step = {
			elf_vaddr, instruction.flow, jumps ? instruction.target_vaddr : 0,
			mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3};
		VEC_PUSH(&body->steps, step);
		// Go's functions jump back to their start when their stack has grown.
		bool is_restart = step.target_vaddr == body->start && step.flow == FLOW_JUMP;
		if (step.target_vaddr >= body->start && step.target_vaddr <= elf_vaddr &&
		    !is_restart && closes_loop(body, step.target_vaddr))
			VEC_PUSH(&body->loops, step);
	}
}

/// NULL if the address is in no function.
static const struct body *body_at(struct reader *reader, uint64_t elf_vaddr)
{
	VEC_FOREACH(body, &reader->bodies)
		if ((*body)->start <= elf_vaddr && elf_vaddr < (*body)->end)
			return (*body)->steps.count ? *body : NULL;
	struct go_function function;
	if (!reader->has_go_code || !go_table_find(&reader->go, elf_vaddr, &function)) {
		if (!unwind_table_function_start(reader->table, elf_vaddr, &function.start))
			return NULL;
		function.end = unwind_table_entry_end(reader->table, elf_vaddr);
	}
	if (elf_vaddr < function.start || elf_vaddr >= function.end)
		return NULL;
	struct body *body = memory_new(1, sizeof(*body));
	*body = (struct body){.start = function.start, .end = function.end};
	decode(reader->file, body);
	VEC_PUSH(&reader->bodies, body);
	return body->steps.count ? body : NULL;
}

static bool loop_holds(const struct step *loop, uint64_t elf_vaddr)
{
	return loop->target_vaddr <= elf_vaddr && elf_vaddr <= loop->elf_vaddr;
}

static enum company company_of_step(const struct body *body, const struct step *step,
				    uint64_t place)
{
	if (step->is_padding || step->flow == FLOW_CALL)
		return COMPANY_NONE;
	VEC_FOREACH(loop, &body->loops)
		if (loop_holds(loop, step->elf_vaddr) && !loop_holds(loop, place))
			return COMPANY_LOOP;
	return body->start <= place && place < body->end ? COMPANY_NONE : COMPANY_OTHER_FUNCTION;
}

/// Appends the neighbours, unless `out` is NULL.
static enum company find_company(struct reader *reader, uint64_t place, address_list *out)
{
	enum company worst = COMPANY_NONE;
	uint64_t start = place - place % CACHE_LINE_BYTES;
	uint64_t end = start + CACHE_LINE_BYTES;
	for (uint64_t elf_vaddr = start; elf_vaddr < end;) {
		const struct body *body = body_at(reader, elf_vaddr);
		elf_vaddr = body ? body->end : elf_vaddr + 1;
		for (size_t i = 0; body && i < body->steps.count; i++) {
			const struct step *step = &body->steps.items[i];
			uint64_t step_end =
				i + 1 < body->steps.count ? step[1].elf_vaddr : body->end;
			if (step_end <= start || step->elf_vaddr >= end)
				continue;
			enum company company = company_of_step(body, step, place);
			worst = MAX(worst, company);
			if (company != COMPANY_NONE && out)
				VEC_PUSH(out, step->elf_vaddr);
		}
	}
	return worst;
}

/// True if the only way out of the stretch is to its last step, and the only way in by its first.
static bool run_alike(const struct body *body, size_t first, size_t last)
{
	uint64_t start = body->steps.items[first].elf_vaddr;
	uint64_t end = body->steps.items[last].elf_vaddr;
	for (size_t i = 0; i < body->steps.count; i++) {
		const struct step *step = &body->steps.items[i];
		bool is_inside = first <= i && i < last;
		bool leads_inside = start < step->target_vaddr && step->target_vaddr <= end;
		bool goes_on = step->flow == FLOW_NEXT || step->flow == FLOW_CALL;
		if (is_inside ? !goes_on && !leads_inside : leads_inside)
			return false;
		// A jump table may lead anywhere.
		if (step->flow == FLOW_INDIRECT_JUMP)
			return false;
	}
	return true;
}

/// Moves *place along its path to the nearest of the best steps.
static enum company move_along(struct reader *reader, uint64_t *place)
{
	enum company best = find_company(reader, *place, NULL);
	const struct body *body = body_at(reader, *place);
	if (!body)
		return best;
	size_t own = find_step(body, *place);
	if (body->steps.items[own].elf_vaddr != *place)
		return best;
	for (size_t distance = 1; distance <= FARTHEST_STEPS && best != COMPANY_NONE; distance++) {
		// One before the first wraps around, and so is out of range too.
		const size_t others[] = {own + distance, own - distance};
		for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
			if (others[i] >= body->steps.count ||
			    !run_alike(body, MIN(own, others[i]), MAX(own, others[i])))
				continue;
			uint64_t other = body->steps.items[others[i]].elf_vaddr;
			enum company company = find_company(reader, other, NULL);
			if (company < best) {
				best = company;
				*place = other;
			}
		}
	}
	return best;
}

static bool holds_pointer(const struct elf_file *file, const GElf_Phdr *segment, struct cursor in,
			  uint64_t entry)
{
	const GElf_Ehdr *header = elf_file_header(file);
	uint64_t headers_end = header->e_phoff + (uint64_t)header->e_phnum * header->e_phentsize;
	if (!cursor_seek(&in,
			 segment->p_offset == 0 ? headers_end : -segment->p_vaddr % sizeof(entry)))
		return false;
	for (uint64_t word; cursor_u64(&in, &word);)
		if (word == entry)
			return true;
	return false;
}

/// Appends the calls and jumps to a function. Returns false if anything else may refer to it.
static bool find_calls_in(struct reader *reader, const GElf_Phdr *segment, uint64_t entry,
			  address_list *out)
{
	struct cursor in;
	if (!elf_file_loaded_bytes(reader->file, segment->p_vaddr, &in) ||
	    holds_pointer(reader->file, segment, in, entry))
		return false;
	bool has_fixed_addresses = elf_file_header(reader->file)->e_type == ET_EXEC;
	for (size_t offset = 1; (segment->p_flags & PF_X) && offset + sizeof(int32_t) <= in.size;
	     offset++) {
		int32_t operand;
		memcpy(&operand, in.bytes + offset, sizeof(operand));
		uint64_t operand_vaddr = segment->p_vaddr + offset;
		bool is_relative = operand_vaddr + sizeof(operand) + (uint64_t)operand == entry;
		if (!is_relative && !(has_fixed_addresses && (uint64_t)operand == entry))
			continue;
		// The zeros of the padding before a function look like a reference to it.
		const struct body *caller = body_at(reader, operand_vaddr);
		const struct step *step =
			caller ? &caller->steps.items[find_step(caller, operand_vaddr)] : NULL;
		if (operand == 0 && (!step || step->is_padding))
			continue;
		if (!step || !is_relative || step->elf_vaddr + 1 != operand_vaddr ||
		    (step->flow != FLOW_CALL && step->flow != FLOW_JUMP))
			return false;
		if (caller->start != entry || step->flow == FLOW_CALL)
			VEC_PUSH(out, step->elf_vaddr);
	}
	return true;
}

/// A tail call from close by is two bytes long.
static bool has_short_jump(struct reader *reader, uint64_t entry)
{
	for (uint64_t elf_vaddr = entry - MIN(entry, SHORT_JUMP_REACH);
	     elf_vaddr < entry + SHORT_JUMP_REACH;) {
		const struct body *body = body_at(reader, elf_vaddr);
		elf_vaddr = body ? body->end : elf_vaddr + 1;
		for (size_t i = 0; body && body->start != entry && i < body->steps.count; i++) {
			const struct step *step = &body->steps.items[i];
			uint64_t end = i + 1 < body->steps.count ? step[1].elf_vaddr : body->end;
			if (step->target_vaddr == entry && end - step->elf_vaddr < NEAR_CALL_BYTES)
				return true;
		}
	}
	return false;
}

static bool find_calls(struct reader *reader, uint64_t entry, address_list *out)
{
	const struct body *body = body_at(reader, entry);
	if (!body || body->start != entry || has_short_jump(reader, entry))
		return false;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(reader->file), i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_filesz > 0 &&
		    !find_calls_in(reader, &segment, entry, out))
			return false;
	return out->count > 0;
}

/// Whether the code at an address makes a call, and then starts its function again.
static bool restarts(const struct body *body, uint64_t elf_vaddr)
{
	if (elf_vaddr < body->start || elf_vaddr >= body->end)
		return false;
	bool has_called = false;
	for (size_t i = find_step(body, elf_vaddr); i < body->steps.count; i++) {
		const struct step *step = &body->steps.items[i];
		if (step->flow != FLOW_NEXT && step->flow != FLOW_CALL)
			return has_called && step->flow == FLOW_JUMP &&
			       step->target_vaddr == body->start;
		has_called |= step->flow == FLOW_CALL;
	}
	return false;
}

/// A Go function begins by checking its stack, and does so again after each time that the stack has
/// grown or the goroutine was preempted there. Only what follows runs once for each call.
static uint64_t skip_stack_check(struct reader *reader, uint64_t elf_vaddr)
{
	const struct body *body = reader->has_go_code ? body_at(reader, elf_vaddr) : NULL;
	for (size_t i = 0; body && i + 1 < body->steps.count; i++) {
		const struct step *step = &body->steps.items[i];
		if (step->flow == FLOW_BRANCH && restarts(body, step->target_vaddr))
			elf_vaddr = MAX(elf_vaddr, step[1].elf_vaddr);
		else if (step->flow != FLOW_NEXT)
			break;
	}
	return elf_vaddr;
}

struct stand_ins stand_ins_find(const struct elf_file *file, uint64_t elf_vaddr, size_t most_places)
{
	AUTO(reader_release) struct reader reader = {.file = file, .table = unwind_table_new(file)};
	reader.has_go_code = go_table_open(file, &reader.go);
	struct stand_ins found = {0};
	uint64_t place = skip_stack_check(&reader, elf_vaddr);
	enum company company = move_along(&reader, &place);

	enum company at_calls = COMPANY_LOOP;
	if (company == COMPANY_LOOP && find_calls(&reader, elf_vaddr, &found.places) &&
	    found.places.count <= most_places) {
		at_calls = COMPANY_NONE;
		VEC_FOREACH(call, &found.places) {
			enum company at_call = move_along(&reader, call);
			at_calls = MAX(at_calls, at_call);
		}
	}
	if (at_calls >= company) {
		found.places.count = 0;
		VEC_PUSH(&found.places, place);
	}
	VEC_FOREACH(chosen, &found.places)
		found.has_looping_neighbour |=
			find_company(&reader, *chosen, &found.neighbours) == COMPANY_LOOP;
	return found;
}

void stand_ins_release(struct stand_ins *stand_ins)
{
	vec_release(&stand_ins->places);
	vec_release(&stand_ins->neighbours);
}
