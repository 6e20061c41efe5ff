#include "sched/miss_overlap.h"

#include <string.h>

#include "symbols/machine_code.h"

enum {
	/// Misses that are further apart do not overlap anyway.
	LONGEST_WAY = 256,
	MOST_VARIABLES = 32,
	MOST_LOADS = 16,
	DEEPEST_CALLS = 8,
	/// A branch that goes the rarer way less often than once in so many is predicted.
	PREDICTABLE_ODDS = 20,
};

/// A place in memory that code names by a register and a constant: a local or a global.
struct variable {
	ZydisRegister base;
	int64_t displacement;
};

/// What depends on the value that the instruction in question has loaded.
struct dependents {
	bool registers[ZYDIS_REGISTER_MAX_VALUE + 1];
	struct variable variables[MOST_VARIABLES];
	size_t variable_count;
};

struct walk {
	const struct overlap_finder *finder;
	struct module_id module;
	struct dependents dependents;
	uint64_t return_addresses[DEEPEST_CALLS];
	size_t depth;
	bool has_unpredictable_branch;
};

/// The way from a load back to itself.
struct lap {
	bool is_closed;
	/// What it loads goes into its own next address, and into that of a watched instruction.
	bool feeds_itself;
	bool feeds_watched;
	bool has_unpredictable_branch;
	/// The addresses of the first loads on the way.
	uint64_t loads[MOST_LOADS];
	size_t load_count;
};

static struct module_id module_of(const struct profile *profile, struct site_id site)
{
	return profile->functions.items[site_function(profile, site).index].module;
}

static uint64_t place_key(struct module_id module, uint64_t address)
{
	return (uint64_t)module.index << 48 ^ address;
}

static void index_sites(struct overlap_finder *finder)
{
	const struct profile *profile = finder->profile;
	for (struct site_id site = {0}; site.index < profile->sites.count; site.index++)
		index_map_put(&finder->site_by_place,
			      place_key(module_of(profile, site),
					profile->sites.items[site.index].address),
			      site.index);
}

static uint32_t site_at(const struct walk *walk, uint64_t address)
{
	return index_map_get(&walk->finder->site_by_place, place_key(walk->module, address));
}

static uint64_t runs_at(const struct walk *walk, uint64_t address)
{
	return value_grid_get(&walk->finder->costs->own, site_at(walk, address),
			      (struct metric_id){0});
}

static bool decode_at(const struct walk *walk, uint64_t address, struct machine_instruction *out)
{
	uint32_t index = site_at(walk, address);
	if (index == NO_INDEX)
		return false;
	const struct code_site *site = &walk->finder->profile->sites.items[index];
	return machine_bytes_decode(site->bytes, site->length, address, out);
}

static bool *register_mark(struct dependents *dependents, ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return &dependents->registers[whole == ZYDIS_REGISTER_NONE ? name : whole];
}

static struct variable variable_of(const struct machine_instruction *instruction,
				   const ZydisDecodedOperandMem *memory)
{
	uint64_t start = memory->base == ZYDIS_REGISTER_RIP ? instruction->next_vaddr : 0;
	return (struct variable){memory->base, (int64_t)(start + memory->disp.value)};
}

/// Returns their count if it is not among them.
static size_t find_variable(const struct dependents *dependents, struct variable variable)
{
	size_t i = 0;
	while (i < dependents->variable_count &&
	       (dependents->variables[i].base != variable.base ||
		dependents->variables[i].displacement != variable.displacement))
		i++;
	return i;
}

static void mark_variable(struct dependents *dependents, struct variable variable, bool depends)
{
	size_t index = find_variable(dependents, variable);
	if (index < dependents->variable_count)
		dependents->variables[index] = dependents->variables[--dependents->variable_count];
	if (depends && dependents->variable_count < MOST_VARIABLES)
		dependents->variables[dependents->variable_count++] = variable;
}

static bool address_depends(struct dependents *dependents,
			    const struct machine_instruction *instruction)
{
	for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (*register_mark(dependents, operand->mem.base) ||
		     *register_mark(dependents, operand->mem.index)))
			return true;
	}
	return false;
}

static bool clears_register(const struct machine_instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_PXOR) &&
	       operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value;
}

static bool input_depends(struct dependents *dependents,
			  const struct machine_instruction *instruction)
{
	if (clears_register(instruction))
		return false;
	bool depends = address_depends(dependents, instruction);
	for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		// A conditional move keeps the old value if it does not write.
		if (!(operand->actions &
		      (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			depends |= *register_mark(dependents, operand->reg.value);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			depends |=
				find_variable(dependents, variable_of(instruction, &operand->mem)) <
				dependents->variable_count;
	}
	return depends;
}

static void mark_outputs(struct dependents *dependents,
			 const struct machine_instruction *instruction, bool depends)
{
	for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			*register_mark(dependents, operand->reg.value) = depends;
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index)
			mark_variable(dependents, variable_of(instruction, &operand->mem), depends);
	}
	// Branches and pushes change these, but not by their operands' values.
	*register_mark(dependents, ZYDIS_REGISTER_RIP) = false;
	*register_mark(dependents, ZYDIS_REGISTER_RSP) = false;
}

static uint64_t follow_branch(struct walk *walk, uint64_t address,
			      const struct machine_instruction *branch, bool depends)
{
	// Other ways can lead to either side, so each count is only an upper limit.
	uint64_t runs = runs_at(walk, address);
	uint64_t next_runs = runs_at(walk, branch->next_vaddr);
	uint64_t target_runs = runs_at(walk, branch->target_vaddr);
	uint64_t falls =
		next_runs < runs ? next_runs : runs - (target_runs < runs ? target_runs : 0);
	uint64_t rarer = falls < runs - falls ? falls : runs - falls;
	walk->has_unpredictable_branch |= depends && rarer > runs / PREDICTABLE_ODDS;
	return 2 * falls > runs ? branch->next_vaddr : branch->target_vaddr;
}

/// Returns the address of the next instruction, or 0.
static uint64_t follow(struct walk *walk, uint64_t address,
		       const struct machine_instruction *instruction, bool depends)
{
	switch (instruction->flow) {
	case FLOW_NEXT:
		return instruction->next_vaddr;
	case FLOW_BRANCH:
		return follow_branch(walk, address, instruction, depends);
	case FLOW_JUMP:
		return instruction->target_vaddr;
	case FLOW_CALL:
		if (walk->depth == DEEPEST_CALLS)
			return 0;
		walk->return_addresses[walk->depth++] = instruction->next_vaddr;
		return instruction->target_vaddr;
	case FLOW_RETURN:
		return walk->depth > 0 ? walk->return_addresses[--walk->depth] : 0;
	default:
		return 0;
	}
}

/// Whether it reads memory that is no variable.
static bool reads_through_pointer(const struct machine_instruction *instruction)
{
	for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) &&
		    operand->mem.base != ZYDIS_REGISTER_RSP &&
		    operand->mem.base != ZYDIS_REGISTER_RIP)
			return true;
	}
	return false;
}

/// Follows what the load at `start` gives, until it runs again.
static struct lap go_round(const struct overlap_finder *finder, struct module_id module,
			   uint64_t start, uint64_t watched)
{
	struct walk walk = {.finder = finder, .module = module};
	struct lap lap = {0};
	uint64_t address = start;
	struct machine_instruction instruction;
	for (int step = 0; step < LONGEST_WAY && decode_at(&walk, address, &instruction); step++) {
		bool is_fed = address_depends(&walk.dependents, &instruction);
		lap.feeds_watched |= is_fed && address == watched;
		if (step > 0 && address == start) {
			lap.is_closed = true;
			lap.feeds_itself = is_fed;
			break;
		}
		if (lap.load_count < MOST_LOADS && reads_through_pointer(&instruction))
			lap.loads[lap.load_count++] = address;
		bool depends = step == 0 || input_depends(&walk.dependents, &instruction);
		mark_outputs(&walk.dependents, &instruction, depends);
		address = follow(&walk, address, &instruction, depends);
	}
	lap.has_unpredictable_branch = walk.has_unpredictable_branch;
	return lap;
}

enum miss_overlap overlap_find(struct overlap_finder *finder, struct site_id site)
{
	if (finder->site_by_place.count == 0)
		index_sites(finder);
	struct module_id module = module_of(finder->profile, site);
	uint64_t address = finder->profile->sites.items[site.index].address;
	struct lap own = go_round(finder, module, address, address);
	if (!own.is_closed)
		return OVERLAP_UNKNOWN;
	if (own.feeds_itself)
		return OVERLAP_NONE;
	// In a list or a tree, the miss falls on whichever member of a node is read first.
	for (size_t i = 0; i < own.load_count; i++) {
		struct lap other = go_round(finder, module, own.loads[i], address);
		if (other.feeds_itself && other.feeds_watched)
			return OVERLAP_NONE;
	}
	return own.has_unpredictable_branch ? OVERLAP_UNKNOWN : OVERLAP_FULL;
}

void overlap_finder_release(struct overlap_finder *finder)
{
	index_map_release(&finder->site_by_place);
}
