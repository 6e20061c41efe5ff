#include "trace/planner.h"

#include <sys/stat.h>

#include "profile/facts.h"
#include "target/plan_builder.h"
#include "trace/module_notes.h"
#include "trace/watch_list.h"

static const char *const failure_reasons[] = {
	[PATCH_CODE_DIFFERS] = "its code in memory is not that of its file",
	[PATCH_OUT_OF_REACH] = "there is no free memory within 2 GB of it",
	[PATCH_FORBIDDEN] = "the system forbids the process to change its code",
};

/// Why a piece of code is patched: for a function's sake, or for a watch.
struct patch_purpose {
	struct function_id function;
	/// NULL for a function.
	const struct watched_function *watched;
};

struct planned_module {
	/// The file's identity and version.
	struct stat file;
	/// Not attached if there is nothing to patch.
	struct segment plan;
	struct module_notes notes;
	/// By patch.
	VEC(struct patch_purpose) purposes;
};

struct planner {
	struct trace_choice *choice;
	struct recording *recording;
	site_list sites;
	VEC(struct planned_module) modules;
};

/// What is to be done with one piece of the module that is being planned.
struct piece_plan {
	bool patched;
	struct patch_purpose purpose;
	struct prologue prologue;
};

struct planner *planner_new(struct trace_choice *choice, struct recording *recording)
{
	struct planner *planner = memory_new(1, sizeof(*planner));
	planner->choice = choice;
	planner->recording = recording;
	return planner;
}

void planner_free(struct planner *planner)
{
	VEC_FOREACH(module, &planner->modules) {
		segment_release(&module->plan);
		vec_release(&module->purposes);
	}
	vec_release(&planner->modules);
	vec_release(&planner->sites);
	free(planner);
}

const site_list *planner_sites(const struct planner *planner)
{
	return &planner->sites;
}

static void note_obstacle(struct planner *planner, struct patch_purpose purpose,
			  const char *obstacle)
{
	if (purpose.watched)
		recording_warn_of_missing_calls(planner->recording,
						error_new("%s cannot be watched, as %s; %s",
							  purpose.watched->symbol, obstacle,
							  purpose.watched->purpose));
	else
		profile_set_fact(planner->recording->profile,
				 (struct fact){.subject = FACT_OF_FUNCTION,
					       .index = purpose.function.index,
					       .name = FACT_SKIPPED,
					       .text = obstacle});
}

static void plan_watches(struct planner *planner, const struct prologue_finder *finder,
			 struct piece_plan *pieces)
{
	const struct function_table *table = finder->table;
	const struct watched_function *watched = watch_list_of(finder->file);
	for (; watched && watched->symbol; watched++) {
		uint32_t function = function_table_find(table, watched->symbol);
		if (function == NO_INDEX)
			continue;
		uint32_t index = table->functions.items[function].main_piece;
		struct piece_plan *piece = &pieces[index];
		piece->purpose.watched = watched;
		const char *obstacle =
			prologue_find(finder, &table->pieces.items[index], &piece->prologue);
		piece->patched = !obstacle;
		if (obstacle)
			note_obstacle(planner, piece->purpose, obstacle);
	}
}

/// A function is patched at all of its entry points or at none: a count must not miss a clone.
static void plan_functions(struct planner *planner, struct prologue_finder *finder,
			   const struct module_choice *chosen, struct piece_plan *pieces)
{
	const struct function_table *table = finder->table;
	struct verdict {
		const struct chosen_function *chosen;
		const char *obstacle;
	};
	AUTO(memory_release)
	struct verdict *verdicts = memory_new(table->functions.count, sizeof(*verdicts));
	const char *module_obstacle = watch_list_obstacle(finder->file);
	if (planner->sites.count + table->pieces.count > WIRE_MAX_SITES)
		module_obstacle = "a trace is limited to half a million functions";
	VEC_FOREACH(function, &chosen->functions) {
		const struct binary_function *entry =
			&table->functions.items[function->table_index];
		bool never_called = table->pieces.items[entry->main_piece].kind == PIECE_COLD;
		verdicts[function->table_index] = (struct verdict){
			.chosen = function,
			.obstacle =
				never_called ? "it is jumped to, never called" : module_obstacle,
		};
	}

	for (size_t i = 0; i < table->pieces.count; i++) {
		const struct code_piece *piece = &table->pieces.items[i];
		struct verdict *verdict = &verdicts[piece->function];
		if (!verdict->chosen || verdict->obstacle || piece->kind == PIECE_COLD)
			continue;
		verdict->obstacle =
			pieces[i].purpose.watched
				? "hotseat itself watches it"
				: prologue_find_for_tracing(finder, piece, &pieces[i].prologue);
	}

	for (size_t i = 0; i < table->pieces.count; i++) {
		const struct code_piece *piece = &table->pieces.items[i];
		const struct verdict *verdict = &verdicts[piece->function];
		if (!verdict->chosen)
			continue;
		struct patch_purpose purpose = {.function = verdict->chosen->id};
		if (verdict->obstacle) {
			note_obstacle(planner, purpose, verdict->obstacle);
		} else if (piece->kind != PIECE_COLD) {
			pieces[i].patched = true;
			pieces[i].purpose = purpose;
		}
	}
}

static uint32_t add_site(struct planner *planner, struct function_id function, enum piece_kind kind)
{
	VEC_PUSH(&planner->sites,
		 (struct site){.function = function, .is_part = kind == PIECE_PART});
	return wire_site_code((uint32_t)planner->sites.count - 1);
}

static struct error *publish_plan(struct planner *planner, const struct function_table *table,
				  const struct piece_plan *pieces, struct planned_module *module)
{
	AUTO(plan_builder_release) struct plan_builder builder = {0};
	size_t sites_before = planner->sites.count;
	for (size_t i = 0; i < table->pieces.count; i++) {
		if (!pieces[i].patched)
			continue;
		struct patch_purpose purpose = pieces[i].purpose;
		uint32_t code = purpose.watched ? purpose.watched->watch
						: add_site(planner, purpose.function,
							   table->pieces.items[i].kind);
		plan_builder_add(&builder, &pieces[i].prologue, code);
		VEC_PUSH(&module->purposes, purpose);
	}
	if (builder.patches.count == 0)
		return NULL;

	struct error *err = segment_create(plan_builder_size(&builder), &module->plan);
	if (err)
		return err;
	struct patch_plan *plan = module->plan.memory;
	plan_builder_write(&builder, plan);
	plan->traces_functions = planner->sites.count > sites_before;
	return NULL;
}

static struct error *plan_module(struct planner *planner, const char *path,
				 const struct plan_request *request, struct planned_module *module)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	struct error *err = elf_file_open(path, &file);
	if (err || watch_list_is_own(file))
		return err;
	if (elf_file_dynamic_address(file) != request->dynamic_elf_vaddr)
		return error_hint(error_new("it is not the file that the process loaded"),
				  "start programs directly, not through the dynamic loader");

	module->notes = module_notes_take(file, planner->recording->profile);

	AUTO(module_choice_release)
	struct module_choice chosen =
		choice_make(planner->choice, file, request->pid, planner->recording);
	if (chosen.functions.count == 0 && !watch_list_of(file))
		return NULL;
	if (!chosen.table)
		chosen.table = function_table_new(file);

	AUTO(prologue_finder_release)
	struct prologue_finder finder = {.file = file, .table = chosen.table};
	AUTO(memory_release)
	struct piece_plan *pieces = memory_new(chosen.table->pieces.count, sizeof(*pieces));
	plan_watches(planner, &finder, pieces);
	plan_functions(planner, &finder, &chosen, pieces);
	return publish_plan(planner, chosen.table, pieces, module);
}

static bool is_same_version(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino &&
	       left->st_size == right->st_size && left->st_mtim.tv_sec == right->st_mtim.tv_sec &&
	       left->st_mtim.tv_nsec == right->st_mtim.tv_nsec;
}

static const struct planned_module *find_plan(const struct planner *planner,
					      const struct stat *file)
{
	VEC_FOREACH(module, &planner->modules)
		if (is_same_version(&module->file, file))
			return module;
	return NULL;
}

static int32_t answer(struct planner *planner, struct plan_request *request)
{
	request->notes = (struct module_notes){0};
	AUTO(memory_release) char *name = string_copy_prefix(request->path, sizeof(request->path));
	AUTO(memory_release) char *path = realpath(name, NULL);
	struct stat file;
	if (!path || stat(path, &file) != 0 || file.st_dev != request->device ||
	    file.st_ino != request->inode) {
		recording_warn_of_missing_calls(
			planner->recording,
			error_new(
				"%s is not traced: it was deleted, or only the program can see it",
				name));
		return NO_SEGMENT;
	}

	const struct planned_module *module = find_plan(planner, &file);
	if (!module) {
		struct planned_module planned = {.file = file};
		struct error *err = plan_module(planner, path, request, &planned);
		if (err)
			recording_warn_of_missing_calls(planner->recording,
							error_wrap(err, "%s is not traced", path));
		VEC_PUSH(&planner->modules, planned);
		module = &VEC_LAST(&planner->modules);
	}
	request->notes = module->notes;
	return module->plan.memory ? module->plan.id : NO_SEGMENT;
}

void planner_answer_requests(struct planner *planner, struct session *session)
{
	for (size_t i = 0; i < MAX_REQUESTS; i++) {
		struct plan_request *request = &session->shared->requests[i];
		if (request->state != REQUEST_ASKED)
			continue;
		request->plan_segment = answer(planner, request);
		request->state = REQUEST_ANSWERED;
		futex_wake_all(&request->state);
	}
}

static void note_outcome(struct planner *planner, struct plan_patch *patch,
			 struct patch_purpose purpose)
{
	// Clearing each flag makes this cheap from then on.
	if (patch->applied && atomic_exchange(&patch->applied, false) && !purpose.watched)
		profile_set_fact(planner->recording->profile,
				 (struct fact){.subject = FACT_OF_FUNCTION,
					       .index = purpose.function.index,
					       .name = FACT_PATCHED,
					       .number = 1});
	uint8_t failure = patch->failure ? atomic_exchange(&patch->failure, PATCH_PENDING) : 0;
	if (failure < ARRAY_LENGTH(failure_reasons) && failure_reasons[failure])
		note_obstacle(planner, purpose, failure_reasons[failure]);
}

void planner_note_outcomes(struct planner *planner)
{
	VEC_FOREACH(module, &planner->modules)
		for (size_t i = 0; module->plan.memory && i < module->purposes.count; i++)
			note_outcome(planner, &plan_patches(module->plan.memory)[i],
				     module->purposes.items[i]);
}
