#include "predict/rows.h"

#include <math.h>

#include "base/file.h"
#include "base/text.h"
#include "predict/binding.h"
#include "predict/name_list.h"
#include "symbols/source_map.h"
#include "symbols/source_path.h"

#define REASON_NOT_IN_IR "the IR has no such function; as a rule the compiler generated it"
#define REASON_NO_RECORDS "it was not built with `hotseat build`"
#define REASON_FOREIGN "linked in from a static library or object that was built without hotseat"
#define REASON_UNTRACED "from a source without IR, or a static library"

/// What compilers and C libraries link into every program, flang's runtime, which is static, and
/// our own procedures for Fortran's annotations.
static const char toolchain_symbols[] =
	"_start _init _fini _dl_relocate_static_pie __libc_csu_* __do_global_* frame_dummy "
	"register_tm_clones deregister_tm_clones call_gmon_start __gmon_start__ __do_init __do_fini "
	"__stack_chk_fail_local __clang_call_terminate __x86.get_pc_thunk* __x86_indirect_thunk* "
	"__x86_return_thunk _Fortran* CFI_* _Z*7Fortran* *$plt *$pltgot "
	"__hotseat_MOD_hotseat_* _QMhotseatPhotseat_*";
/// Stubs from the static part of glibc and from libgcc, unless the program has its own.
static const char support_symbols[] =
	"atexit at_quick_exit pthread_atfork __pthread_atfork stat stat64 fstat fstat64 lstat lstat64 "
	"__mul?c3 __div?c3 __powi?f2 __*ti3 __*ti4 __*tf2 __*tf3 __float* __fix* __popcount* "
	"__trunc?f?f2 __extend?f?f2 __sfp_handle_exceptions __cpu_indicator_init";
/// The rest of flang's runtime: these, and the static functions of its C++ sources.
static const char flang_symbols[] = "Convert*Decimal* *PointerPayload _Z*St*";

/// Traces the functions of one binary that have no IR to the modules that they came from.
struct tracer {
	const struct binary *binary;
	/// "/SYMBOL" for a global function, "UNIT/SYMBOL" for a static one, "UNIT/" and "/SOURCE".
	struct string_table names;
	struct index_map modules;
	/// Modules without IR that do not list their functions.
	VEC(uint32_t) unlisted;
	struct source_map *sources;
};

struct lister {
	struct program *program;
	struct prediction *out;
	/// [modules]: the number of functions that are ranked by size.
	size_t *size_counts;
	/// [binaries]: the number of those whose module is not known.
	size_t *untraced_counts;
};

static const char *keep(struct lister *lister, const char *text)
{
	return string_table_keep(&lister->out->strings, text);
}

/// Builds name their sources as "obj/../src/grid.c".
static const char *keep_path(struct lister *lister, const char *path)
{
	AUTO(memory_release) char *tidy = source_path(NULL, path);
	return keep(lister, tidy);
}

static void add_gap(struct lister *lister, const char *subject, const char *reason, size_t count)
{
	VEC_PUSH(&lister->out->gaps,
		 (struct prediction_gap){keep_path(lister, subject), keep(lister, reason), count});
}

static void add_row(struct lister *lister, struct predicted_function row, struct row_origin origin)
{
	// The unit tells a Fortran name from a C name as well as the path does.
	AUTO(memory_release)
	char *name = symbol_demangle(row.symbol, row.file ? row.file : row.unit);
	row.name = keep(lister, name);
	row.module = keep(lister, row.module);
	row.symbol = keep(lister, row.symbol);
	row.unit = keep(lister, row.unit);
	row.file = row.file ? keep_path(lister, row.file) : NULL;
	row.calls = NAN;
	lister->out->by_size_count += row.source == PREDICTED_BY_SIZE;
	VEC_PUSH(&lister->out->functions, row);
	VEC_PUSH(&lister->program->row_origins, origin);
}

static void set_position(const struct program *program, const struct routine *routine,
			 struct predicted_function *row)
{
	const char *source = program_summary(program, routine->module)->source;
	const char *file = *routine->function->file ? routine->function->file : source;
	row->file = *file && strcmp(file, IR_UNKNOWN_SOURCE) != 0 ? file : NULL;
	row->line = routine->function->line;
}

static void tracer_note(struct tracer *tracer, const char *first, const char *second,
			uint32_t module)
{
	AUTO(memory_release) char *name = string_format("%s/%s", first, second);
	uint32_t key = string_table_intern(&tracer->names, name);
	if (index_map_get(&tracer->modules, key) == NO_INDEX)
		index_map_put(&tracer->modules, key, module);
}

static uint32_t tracer_find(const struct tracer *tracer, const char *first, const char *second)
{
	AUTO(memory_release) char *name = string_format("%s/%s", first, second);
	return index_map_get(&tracer->modules, string_table_find(&tracer->names, name));
}

static void tracer_add(struct tracer *tracer, const struct source_module *module, uint32_t index)
{
	const char *unit = record_unit(module->record);
	VEC_FOREACH(function, &module->record->functions)
		tracer_note(tracer, function->is_local ? unit : "", function->symbol, index);
	tracer_note(tracer, unit, "", index);
	tracer_note(tracer, "", module->record->source, index);
	if (!module->has_summary && module->record->functions.count == 0)
		VEC_PUSH(&tracer->unlisted, index);
}

/// Modules without IR come first: of two with the same names, such a one is the likelier.
static struct tracer tracer_begin(const struct inputs *inputs, uint32_t binary, struct span modules)
{
	struct tracer tracer = {.binary = &inputs->binaries.items[binary]};
	tracer.sources = source_map_new(tracer.binary->file, NULL);
	for (int has_summary = 0; has_summary <= 1; has_summary++)
		for (uint32_t i = modules.first; i < modules.first + modules.count; i++)
			if (inputs->modules.items[i].has_summary == has_summary)
				tracer_add(&tracer, &inputs->modules.items[i], i);
	return tracer;
}

static void tracer_end(struct tracer *tracer)
{
	string_table_release(&tracer->names);
	index_map_release(&tracer->modules);
	vec_release(&tracer->unlisted);
	source_map_release(&tracer->sources);
}

static uint32_t trace_to_module(const struct tracer *tracer, const struct predicted_function *row)
{
	const char *unit = path_base_name(row->unit);
	uint32_t module = tracer_find(tracer, unit, row->symbol);
	if (module == NO_INDEX && row->file)
		module = tracer_find(tracer, "", row->file);
	if (module == NO_INDEX && *unit)
		module = tracer_find(tracer, unit, "");
	return module;
}

/// For a function that comes from none of the build's sources.
static bool is_support_code(const struct binary *binary, const struct predicted_function *row)
{
	if (name_list_matches(support_symbols, row->symbol))
		return true;
	return function_table_find(binary->table, "_FortranAProgramStart") != NO_INDEX &&
	       (text_ends_with(row->unit, ".cpp.o") ||
		name_list_matches(flang_symbols, row->symbol));
}

/// Returns false for a function of the toolchain. Counts one that it cannot trace in *untraced.
static bool describe_bare(struct lister *lister, const struct tracer *tracer,
			  struct predicted_function *row, struct row_origin *origin,
			  size_t *untraced)
{
	const struct binary *binary = tracer->binary;
	if (name_list_matches(toolchain_symbols, row->symbol))
		return false;
	if (binary->is_linked) {
		uint32_t piece = binary->table->functions.items[origin->compiled].main_piece;
		struct source_position position = source_map_function(
			tracer->sources, binary->table->pieces.items[piece].elf_vaddr);
		row->file = position.file;
		row->line = position.line;
	}
	uint32_t module = trace_to_module(tracer, row);
	if (module == NO_INDEX && is_support_code(binary, row))
		return false;
	if (module == NO_INDEX && tracer->unlisted.count == 1 && !*row->unit)
		module = tracer->unlisted.items[0];

	row->source = PREDICTED_BY_SIZE;
	if (module == NO_INDEX) {
		origin->is_incidental =
			binary->records.list.count > 0 && tracer->unlisted.count == 0;
		++*untraced;
		return true;
	}
	const struct source_module *source = &lister->program->inputs->modules.items[module];
	origin->is_incidental = source->has_summary && !source->problem;
	lister->size_counts[module]++;
	if (!row->file)
		row->file = source->subject;
	return true;
}

static void note_joined_namesakes(struct lister *lister, const struct binary *binary)
{
	AUTO(memory_release) uint32_t *counts = function_table_count_joined(binary->table);
	for (size_t i = 0; i < binary->table->functions.count; i++) {
		if (counts[i] <= 1)
			continue;
		AUTO(memory_release)
		char *name = symbol_demangle(binary->table->functions.items[i].symbol, NULL);
		AUTO(memory_release)
		char *reason = string_format(
			"%u static functions named %s share one row; build without -flto to tell them apart",
			counts[i], name);
		add_gap(lister, binary->path, reason, 0);
	}
}

static void add_binary_rows(struct lister *lister, uint32_t index, struct span modules)
{
	struct program *program = lister->program;
	const struct binary *binary = &program->inputs->binaries.items[index];
	struct binary_links *links = &program->links[index];
	links->rows = indices_new(binary->table->functions.count);
	AUTO(tracer_end) struct tracer tracer = tracer_begin(program->inputs, index, modules);
	note_joined_namesakes(lister, binary);
	size_t untraced = 0;
	for (uint32_t i = 0; i < binary->table->functions.count; i++) {
		const struct binary_function *function = &binary->table->functions.items[i];
		struct predicted_function row = {
			.module = binary->path,
			.table_index = binary->is_linked ? i : NO_INDEX,
			.symbol = function->symbol,
			.unit = function->unit,
			.size_bytes = function->size_bytes,
		};
		struct row_origin origin = {
			.binary = index, .compiled = i, .routine = links->routines[i]};
		if (origin.routine == NO_INDEX) {
			if (!describe_bare(lister, &tracer, &row, &origin, &untraced))
				continue;
		} else {
			struct routine *routine = &program->routines.items[origin.routine];
			if (routine->is_duplicate && !binary->is_linked)
				continue;
			routine->is_duplicate = false;
			set_position(program, routine, &row);
		}
		links->rows[i] = lister->out->functions.count;
		add_row(lister, row, origin);
	}
	lister->untraced_counts[index] = untraced;
	if (untraced > 0)
		add_gap(lister, binary->path,
			binary->records.list.count == 0 ? REASON_NO_RECORDS
			: tracer.unlisted.count > 0	? REASON_UNTRACED
							: REASON_FOREIGN,
			untraced);
}

static void add_routine_row(struct lister *lister, uint32_t index)
{
	struct program *program = lister->program;
	struct routine *routine = &program->routines.items[index];
	uint32_t binary = routine_binary(program, routine);
	if (routine->is_duplicate)
		return;
	if (binary != NO_INDEX) {
		if (routine->compiled != NO_INDEX)
			routine->row = program->links[binary].rows[routine->compiled];
		return;
	}
	struct predicted_function row = {
		.module = program->inputs->modules.items[routine->module].container,
		.table_index = NO_INDEX,
		.symbol = routine_symbol(program, routine)->name,
		.unit = "",
	};
	set_position(program, routine, &row);
	routine->row = lister->out->functions.count;
	add_row(lister, row,
		(struct row_origin){.binary = NO_INDEX, .compiled = NO_INDEX, .routine = index});
}

static int compare_gaps(const void *left_item, const void *right_item)
{
	const struct prediction_gap *left = left_item;
	const struct prediction_gap *right = right_item;
	if (left->function_count != right->function_count)
		return COMPARE(right->function_count, left->function_count);
	int order = strcmp(left->subject, right->subject);
	return order ? order : strcmp(left->reason, right->reason);
}

/// As with hand-written assembly whose symbols have no type or size.
static bool has_no_rows(const struct lister *lister, size_t index)
{
	const struct source_module *module = &lister->program->inputs->modules.items[index];
	if (module->has_summary || lister->size_counts[index] > 0)
		return false;
	return module->binary == NO_INDEX || lister->untraced_counts[module->binary] == 0;
}

static void add_gaps(struct lister *lister)
{
	const struct inputs *inputs = lister->program->inputs;
	VEC_FOREACH(gap, &inputs->gaps)
		add_gap(lister, gap->subject, gap->reason, 0);
	for (size_t i = 0; i < inputs->modules.count; i++) {
		const struct source_module *module = &inputs->modules.items[i];
		const char *reason = module->problem ? module->problem : REASON_NOT_IN_IR;
		AUTO(memory_release)
		char *unranked = string_format("%s; none of its code is ranked", reason);
		if (lister->size_counts[i] > 0 || module->problem)
			add_gap(lister, module->subject, has_no_rows(lister, i) ? unranked : reason,
				lister->size_counts[i]);
	}
	VEC_SORT(&lister->out->gaps, compare_gaps);
}

void rows_add(struct program *program)
{
	const struct inputs *inputs = program->inputs;
	AUTO(memory_release)
	size_t *size_counts = memory_new(inputs->modules.count, sizeof(*size_counts));
	AUTO(memory_release)
	size_t *untraced_counts = memory_new(inputs->binaries.count, sizeof(*untraced_counts));
	AUTO(memory_release)
	struct span *modules = memory_new(inputs->binaries.count, sizeof(*modules));
	for (uint32_t i = inputs->modules.count; i-- > 0;) {
		uint32_t binary = inputs->modules.items[i].binary;
		if (binary != NO_INDEX)
			modules[binary] = (struct span){i, modules[binary].count + 1};
	}

	struct lister lister = {
		.program = program,
		.out = program->rows,
		.size_counts = size_counts,
		.untraced_counts = untraced_counts,
	};
	for (uint32_t i = 0; i < inputs->binaries.count; i++)
		add_binary_rows(&lister, i, modules[i]);
	for (uint32_t i = 0; i < program->routines.count; i++)
		add_routine_row(&lister, i);
	add_gaps(&lister);
}
