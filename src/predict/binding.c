#include "predict/binding.h"

#include <xxhash.h>

#include "base/file.h"
#include "symbols/loose_name.h"

/// Namesakes are told apart in rounds, surest first. Those that remain alike go in link order.
enum round {
	SAME_UNIT_AND_SIZE,
	SAME_SIZE,
	SAME_UNIT,
	GLOBAL,
	/// Link-time optimisation hides which source a static function came from.
	ANY_STATIC,
	ROUND_COUNT,
};

struct binder {
	struct program *program;
	const struct function_table *table;
	/// The binary's routines are [first, end).
	uint32_t first;
	uint32_t end;
	/// [functions of the table]
	uint32_t *owners;
	struct string_table known_units;
};

/// For each key, the table's functions that have it.
struct queues {
	struct index_map heads;
	uint32_t *next;
};

const char *record_unit(const struct ir_record *record)
{
	return path_base_name(*record->unit ? record->unit : record->source);
}

static uint64_t round_key(enum round round, const char *symbol, const char *unit,
			  uint64_t size_bytes)
{
	uint64_t seed = round <= SAME_SIZE ? size_bytes : 0;
	return XXH3_64bits_withSeed(symbol, strlen(symbol),
				    XXH3_64bits_withSeed(unit, strlen(unit), seed));
}

static void enqueue(const struct binder *binder, enum round round, uint32_t index,
		    struct queues *queues)
{
	const struct binary_function *function = &binder->table->functions.items[index];
	const char *unit = path_base_name(function->unit);
	if (string_table_find(&binder->known_units, unit) == NO_INDEX)
		unit = "";
	uint64_t key = round_key(round, function->symbol, unit, function->size_bytes);
	uint32_t head = index_map_get(&queues->heads, key);
	queues->next[index] = head == NO_INDEX ? index : head;
	index_map_put(&queues->heads, key, index);
}

/// The symbol that the routine would have in the binary, or NULL if it is known to have none.
static const char *expected_symbol(const struct program *program, const struct routine *routine)
{
	if (!program_summary(program, routine->module)->is_mirrored)
		return routine_symbol(program, routine)->name;
	return *routine->function->object_symbol ? routine->function->object_symbol : NULL;
}

static bool takes_part(const struct program *program, const struct routine *routine,
		       enum round round)
{
	uint32_t flags = routine_symbol(program, routine)->flags;
	bool is_mirrored = program_summary(program, routine->module)->is_mirrored;
	switch (round) {
	case SAME_UNIT_AND_SIZE:
	case SAME_SIZE:
		return is_mirrored;
	case GLOBAL:
		return !(flags & SYMBOL_INTERNAL);
	default:
		return true;
	}
}

static void claim(struct binder *binder, uint32_t routine, uint32_t function)
{
	binder->program->routines.items[routine].compiled = function;
	if (binder->owners[function] == NO_INDEX)
		binder->owners[function] = routine;
}

static void claim_next(struct binder *binder, enum round round, struct queues *queues,
		       uint32_t index)
{
	const struct program *program = binder->program;
	const struct routine *routine = &program->routines.items[index];
	const char *symbol = expected_symbol(program, routine);
	if (routine->compiled != NO_INDEX || !symbol || !takes_part(program, routine, round))
		return;
	bool by_unit = round == SAME_UNIT_AND_SIZE || round == SAME_UNIT;
	const char *unit =
		by_unit ? record_unit(program->inputs->modules.items[routine->module].record) : "";
	uint64_t key = round_key(round, symbol, unit, routine->function->object_bytes);
	uint32_t head = index_map_get(&queues->heads, key);
	if (head != NO_INDEX && binder->owners[head] == NO_INDEX) {
		claim(binder, index, head);
		index_map_put(&queues->heads, key, queues->next[head]);
	}
}

static void bind_round(struct binder *binder, enum round round)
{
	size_t count = binder->table->functions.count;
	struct queues queues = {.next = memory_new(count, sizeof(*queues.next))};
	// Each goes to the front, so the global ones end up before a system library's static ones.
	for (int is_global = 0; is_global <= 1; is_global++)
		for (uint32_t i = count; i-- > 0;)
			if (binder->owners[i] == NO_INDEX &&
			    (*binder->table->functions.items[i].unit == '\0') == is_global)
				enqueue(binder, round, i, &queues);

	// As for the linker, a strong definition goes before the weak ones.
	const struct program *program = binder->program;
	for (uint32_t weak = 0; weak <= SYMBOL_WEAK; weak += SYMBOL_WEAK)
		for (uint32_t i = binder->first; i < binder->end; i++)
			if ((routine_symbol(program, &program->routines.items[i])->flags &
			     SYMBOL_WEAK) == weak)
				claim_next(binder, round, &queues, i);
	index_map_release(&queues.heads);
	free(queues.next);
}

/// A linker may fold identical functions into one, or make a global function local.
static void bind_aliases(struct binder *binder)
{
	const struct program *program = binder->program;
	for (uint32_t i = binder->first; i < binder->end; i++) {
		const struct routine *routine = &program->routines.items[i];
		const char *symbol = expected_symbol(program, routine);
		uint32_t found = symbol && routine->compiled == NO_INDEX
					 ? function_table_find(binder->table, symbol)
					 : NO_INDEX;
		if (found == NO_INDEX)
			continue;
		bool is_alias = strcmp(binder->table->functions.items[found].symbol, symbol) != 0;
		bool is_global = !(routine_symbol(program, routine)->flags & SYMBOL_INTERNAL);
		if (is_alias || (is_global && binder->owners[found] == NO_INDEX))
			claim(binder, i, found);
	}
}

/// IR that was prepared without an object still has clang's or flang's names.
static void bind_loosely(struct binder *binder)
{
	const struct program *program = binder->program;
	AUTO(vec_release) VEC(struct loose_symbol) in_ir = {0};
	AUTO(vec_release) VEC(struct loose_symbol) in_binary = {0};
	AUTO(vec_release) VEC(uint32_t) routines = {0};
	AUTO(vec_release) VEC(uint32_t) functions = {0};
	for (uint32_t i = binder->first; i < binder->end; i++) {
		const struct routine *routine = &program->routines.items[i];
		if (routine->compiled != NO_INDEX ||
		    program_summary(program, routine->module)->is_mirrored)
			continue;
		VEC_PUSH(&in_ir,
			 (struct loose_symbol){.symbol = routine_symbol(program, routine)->name});
		VEC_PUSH(&routines, i);
	}
	for (uint32_t i = 0; i < binder->table->functions.count; i++) {
		const struct binary_function *function = &binder->table->functions.items[i];
		if (binder->owners[i] != NO_INDEX)
			continue;
		// gfortran numbers its internal procedures, which link-time optimisation leaves
		// without a unit.
		bool is_static = *function->unit || strchr(function->symbol, '.');
		VEC_PUSH(&in_binary, (struct loose_symbol){.symbol = function->symbol,
							   .needs_signature = !is_static});
		VEC_PUSH(&functions, i);
	}
	if (routines.count == 0 || functions.count == 0)
		return;
	loose_name_pair(in_ir.items, in_ir.count, in_binary.items, in_binary.count);
	for (size_t i = 0; i < in_ir.count; i++)
		if (in_ir.items[i].partner != NO_INDEX)
			claim(binder, routines.items[i], functions.items[in_ir.items[i].partner]);
}

static void bind_binary(struct program *program, uint32_t binary, uint32_t first, uint32_t end)
{
	struct binder binder = {
		.program = program,
		.table = program->inputs->binaries.items[binary].table,
		.first = first,
		.end = end,
		.owners = program->links[binary].routines,
	};
	VEC_FOREACH(record, &program->inputs->binaries.items[binary].records.list)
		string_table_intern(&binder.known_units, record_unit(record));
	for (enum round round = 0; round < ROUND_COUNT; round++)
		bind_round(&binder, round);
	bind_aliases(&binder);
	bind_loosely(&binder);
	string_table_release(&binder.known_units);
}

void bind_routines(struct program *program)
{
	for (size_t binary = 0; binary < program->inputs->binaries.count; binary++)
		program->links[binary].routines =
			indices_new(program->inputs->binaries.items[binary].table->functions.count);

	// The modules of a binary, and so its routines, are next to each other.
	for (uint32_t first = 0, end = 0; first < program->routines.count; first = end) {
		uint32_t binary = routine_binary(program, &program->routines.items[first]);
		while (end < program->routines.count &&
		       routine_binary(program, &program->routines.items[end]) == binary)
			end++;
		if (binary != NO_INDEX)
			bind_binary(program, binary, first, end);
	}
}
