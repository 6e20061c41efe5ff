#include "predict/program.h"

#include "predict/binding.h"
#include "predict/rows.h"
#include "symbols/loose_name.h"

/// Names are looked up in one program or library, among all the loose objects and IR, or anywhere.
#define LOOSE_SCOPE NO_INDEX
#define ANY_SCOPE (NO_INDEX - 1)

/// How well a definition stands for its name, worst first.
enum precedence {
	PRECEDENCE_ABSENT,
	PRECEDENCE_PRIVATE_COPY,
	PRECEDENCE_WEAK,
	PRECEDENCE_STRONG,
};

struct definition {
	struct target target;
	enum precedence precedence;
};

struct linker {
	struct program *program;
	struct string_table names;
	/// From index_pair(scope, name) to an index in `definitions`.
	struct index_map scopes;
	VEC(struct definition) definitions;
	/// The rows without IR, by their names' loose spelling.
	struct string_table bare_names;
	struct index_map bare_rows;
	/// From a name that no module defines to an index in `definitions`.
	struct index_map undefined;
};

static void collect_definitions(struct program *program)
{
	for (uint32_t module = 0; module < program->inputs->modules.count; module++) {
		const struct ir_summary *summary = program_summary(program, module);
		struct target *targets = memory_new(summary->symbols.count, sizeof(*targets));
		program->targets[module] = targets;
		VEC_FOREACH(function, &summary->functions) {
			targets[function->symbol] = (struct target){
				.kind = TARGET_ROUTINE, .index = program->routines.count};
			VEC_PUSH(&program->routines, (struct routine){.module = module,
								      .function = function,
								      .compiled = NO_INDEX,
								      .row = NO_INDEX});
		}
		VEC_FOREACH(table, &summary->tables) {
			targets[table->symbol] = (struct target){.kind = TARGET_TABLE,
								 .index = program->tables.count};
			VEC_PUSH(&program->tables, (struct address_table){module, table});
		}
		for (size_t i = 0; i < summary->symbols.count; i++)
			if (summary->symbols.items[i].aliasee != NO_INDEX)
				targets[i] = targets[summary->symbols.items[i].aliasee];
	}
}

static uint32_t scope_of(const struct program *program, uint32_t module)
{
	uint32_t binary = program->inputs->modules.items[module].binary;
	return binary != NO_INDEX && program->inputs->binaries.items[binary].is_linked
		       ? binary
		       : LOOSE_SCOPE;
}

static bool is_absent(const struct program *program, const struct routine *routine)
{
	return routine->compiled == NO_INDEX && routine_binary(program, routine) != NO_INDEX;
}

bool routine_is_private_copy(const struct program *program, const struct routine *routine)
{
	if (routine->compiled == NO_INDEX)
		return false;
	const struct binary *binary =
		&program->inputs->binaries.items[routine_binary(program, routine)];
	return *binary->table->functions.items[routine->compiled].unit;
}

/// Of equals, the first one wins.
static void define(struct linker *linker, uint32_t scope, uint32_t name,
		   struct definition definition)
{
	uint32_t known = index_map_get(&linker->scopes, index_pair(scope, name));
	if (known != NO_INDEX &&
	    linker->definitions.items[known].precedence >= definition.precedence)
		return;
	index_map_put(&linker->scopes, index_pair(scope, name), linker->definitions.count);
	VEC_PUSH(&linker->definitions, definition);
}

static enum precedence precedence_of(const struct program *program,
				     const struct summary_symbol *symbol, struct target target)
{
	if (target.kind == TARGET_ROUTINE) {
		const struct routine *routine = &program->routines.items[target.index];
		if (is_absent(program, routine))
			return PRECEDENCE_ABSENT;
		if (routine_is_private_copy(program, routine))
			return PRECEDENCE_PRIVATE_COPY;
	}
	return symbol->flags & SYMBOL_WEAK ? PRECEDENCE_WEAK : PRECEDENCE_STRONG;
}

static void export_symbols(struct linker *linker, uint32_t module)
{
	const struct program *program = linker->program;
	const struct ir_summary *summary = program_summary(program, module);
	for (size_t i = 0; i < summary->symbols.count; i++) {
		const struct summary_symbol *symbol = &summary->symbols.items[i];
		struct target target = program->targets[module][i];
		if (target.kind == TARGET_LIBRARY || (symbol->flags & SYMBOL_INTERNAL))
			continue;
		struct definition definition = {target, precedence_of(program, symbol, target)};
		uint32_t name = string_table_intern(&linker->names, symbol->name);
		define(linker, scope_of(program, module), name, definition);
		if (!(symbol->flags & SYMBOL_HIDDEN))
			define(linker, ANY_SCOPE, name, definition);
	}
}

static bool look_up(const struct linker *linker, uint32_t scope, const char *name,
		    struct target *out)
{
	uint64_t key = index_pair(scope, string_table_find(&linker->names, name));
	uint32_t index = index_map_get(&linker->scopes, key);
	if (index >= linker->definitions.count)
		return false;
	*out = linker->definitions.items[index].target;
	return true;
}

/// Strong duplicates among loose inputs all stay: they are most likely of different programs.
static void mark_duplicates(struct linker *linker)
{
	struct program *program = linker->program;
	for (uint32_t i = 0; i < program->routines.count; i++) {
		struct routine *routine = &program->routines.items[i];
		const struct summary_symbol *symbol = routine_symbol(program, routine);
		uint32_t scope = scope_of(program, routine->module);
		struct target chosen;
		if ((symbol->flags & SYMBOL_INTERNAL) ||
		    !look_up(linker, scope, symbol->name, &chosen) ||
		    chosen.kind != TARGET_ROUTINE || chosen.index == i ||
		    routine_is_private_copy(program, routine))
			continue;
		routine->is_duplicate = scope != LOOSE_SCOPE || (symbol->flags & SYMBOL_WEAK);
	}
}

/// gfortran's symbol for a procedure is not the one that flang's IR calls.
static void index_bare_rows(struct linker *linker, const struct prediction *rows)
{
	for (uint32_t row = rows->functions.count; row-- > 0;) {
		const struct predicted_function *function = &rows->functions.items[row];
		if (function->source != PREDICTED_BY_SIZE || *function->unit)
			continue;
		AUTO(memory_release) char *name = loose_name(function->symbol);
		index_map_put(&linker->bare_rows, string_table_intern(&linker->bare_names, name),
			      row);
	}
}

static uint32_t find_bare_row(const struct linker *linker, const char *symbol)
{
	if (linker->bare_rows.count == 0)
		return NO_INDEX;
	AUTO(memory_release) char *name = loose_name(symbol);
	return index_map_get(&linker->bare_rows, string_table_find(&linker->bare_names, name));
}

static struct target undefined_target(struct linker *linker, const char *symbol)
{
	uint32_t name = string_table_intern(&linker->names, symbol);
	uint32_t known = index_map_get(&linker->undefined, name);
	if (known != NO_INDEX)
		return linker->definitions.items[known].target;

	struct target target = {.library_class = library_class_of(symbol)};
	uint32_t row = find_bare_row(linker, symbol);
	// A static C library has rows too, but the program's own open_grid() is no system call.
	if (row != NO_INDEX && (target.library_class == LIBRARY_OTHER ||
				!linker->program->row_origins.items[row].is_incidental))
		target = (struct target){.kind = TARGET_ROW, .index = row};
	index_map_put(&linker->undefined, name, linker->definitions.count);
	VEC_PUSH(&linker->definitions, (struct definition){.target = target});
	return target;
}

static struct target resolve(struct linker *linker, uint32_t module,
			     const struct summary_symbol *symbol, struct target own)
{
	const struct program *program = linker->program;
	const struct routine *routine =
		own.kind == TARGET_ROUTINE ? &program->routines.items[own.index] : NULL;
	bool is_weak = symbol->flags & SYMBOL_WEAK;
	bool stays = routine && !routine->is_duplicate && !is_absent(program, routine) &&
		     (!is_weak || routine_is_private_copy(program, routine));
	if (own.kind != TARGET_LIBRARY && (stays || (symbol->flags & SYMBOL_INTERNAL)))
		return own;

	// The dynamic loader lets the first binary's copy of an inline function serve them all.
	struct target target;
	bool is_shared = is_weak && !(symbol->flags & SYMBOL_HIDDEN);
	if ((!is_shared && look_up(linker, scope_of(program, module), symbol->name, &target)) ||
	    look_up(linker, ANY_SCOPE, symbol->name, &target))
		return target;
	return symbol->flags & SYMBOL_VARIABLE ? own : undefined_target(linker, symbol->name);
}

void program_link(const struct inputs *inputs, struct prediction *rows, struct program *out)
{
	*out = (struct program){
		.inputs = inputs,
		.rows = rows,
		.links = memory_new(inputs->binaries.count, sizeof(*out->links)),
		.targets = memory_new(inputs->modules.count, sizeof(*out->targets)),
	};
	struct linker linker = {.program = out};
	collect_definitions(out);
	bind_routines(out);
	for (uint32_t module = 0; module < inputs->modules.count; module++)
		export_symbols(&linker, module);
	mark_duplicates(&linker);
	rows_add(out);

	index_bare_rows(&linker, rows);
	for (uint32_t module = 0; module < inputs->modules.count; module++) {
		const struct ir_summary *summary = program_summary(out, module);
		struct target *targets = out->targets[module];
		for (size_t i = 0; i < summary->symbols.count; i++)
			targets[i] =
				resolve(&linker, module, &summary->symbols.items[i], targets[i]);
	}

	string_table_release(&linker.names);
	index_map_release(&linker.scopes);
	vec_release(&linker.definitions);
	string_table_release(&linker.bare_names);
	index_map_release(&linker.bare_rows);
	index_map_release(&linker.undefined);
}

void program_release(struct program *program)
{
	for (size_t i = 0; i < program->inputs->binaries.count; i++) {
		free(program->links[i].routines);
		free(program->links[i].rows);
	}
	for (size_t i = 0; i < program->inputs->modules.count; i++)
		free(program->targets[i]);
	free(program->links);
	free(program->targets);
	vec_release(&program->routines);
	vec_release(&program->tables);
	vec_release(&program->row_origins);
}
