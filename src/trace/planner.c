#include "trace/planner.h"

#include "profile/facts.h"
#include "trace/module_notes.h"
#include "trace/watch_list.h"

enum {
	/// Address space only, until it is written to. A thunk takes 32 to 64 bytes.
	LATE_THUNK_BYTES = 128 * 1024,
	LARGEST_THUNK_BYTES = 128,
};

const char *planner_failure_text(enum patch_outcome failure)
{
	static const char *const texts[] = {
		[PATCH_CODE_DIFFERS] = "its code in memory is not that of its file",
		[PATCH_OUT_OF_REACH] = "there is no free memory within 2 GB of it",
		[PATCH_FORBIDDEN] = "the system forbids the process to change its code",
	};
	return failure < ARRAY_LENGTH(texts) ? texts[failure] : NULL;
}

/// A patch that has been found possible.
struct draft {
	const struct code_piece *piece;
	struct prologue prologue;
	struct patch_record record;
};

typedef VEC(struct draft) draft_list;

void planner_release(struct planner *planner)
{
	VEC_FOREACH(plan, &planner->plans) {
		if (!*plan)
			continue;
		segment_release(&(*plan)->segment);
		plan_builder_release(&(*plan)->builder);
		vec_release(&(*plan)->records);
		index_map_release(&(*plan)->watched_functions);
		prologue_finder_release(&(*plan)->finder);
		free(*plan);
	}
	vec_release(&planner->plans);
	vec_release(&planner->sites);
}

struct module_plan *planner_plan(const struct planner *planner, uint32_t module)
{
	return module < planner->plans.count ? planner->plans.items[module] : NULL;
}

static void note_obstacle(struct planner *planner, const struct patch_record *record,
			  const char *obstacle)
{
	if (record->watched)
		recording_warn_of_missing_calls(planner->recording,
						error_new("%s cannot be watched, as %s; %s",
							  record->watched->symbol, obstacle,
							  record->watched->purpose));
	else
		profile_set_fact(planner->recording->profile,
				 (struct fact){.subject = FACT_OF_FUNCTION,
					       .index = record->function.index,
					       .name = FACT_SKIPPED,
					       .text = obstacle});
}

static struct prologue_finder *finder_of(struct module_plan *plan, struct catalog_module *module)
{
	plan->finder.file = module->file;
	plan->finder.table = catalog_table(module);
	return &plan->finder;
}

static void draft_watches(struct planner *planner, struct catalog_module *module,
			  struct module_plan *plan, draft_list *drafts)
{
	const struct watched_function *watched = watch_list_of(module->file);
	for (; watched && watched->symbol; watched++) {
		const struct function_table *table = catalog_table(module);
		uint32_t function = function_table_find(table, watched->symbol);
		if (function == NO_INDEX ||
		    index_map_get(&plan->watched_functions, function) != NO_INDEX)
			continue;
		index_map_put(&plan->watched_functions, function, 0);
		struct draft draft = {
			.piece = &table->pieces.items[table->functions.items[function].main_piece],
			.record.watched = watched,
		};
		const char *obstacle =
			prologue_find(finder_of(plan, module), draft.piece, &draft.prologue);
		if (obstacle)
			note_obstacle(planner, &draft.record, obstacle);
		else
			VEC_PUSH(drafts, draft);
	}
}

static const char *obstacle_to(const struct planner *planner, const struct module_plan *plan,
			       struct function_origin origin)
{
	const struct function_table *table = origin.module->table;
	const struct binary_function *function = &table->functions.items[origin.table_index];
	if (table->pieces.items[function->main_piece].kind == PIECE_COLD)
		return "it is jumped to, never called";
	if (planner->sites.count + table->pieces.count > WIRE_MAX_SITES)
		return "a trace is limited to half a million functions";
	if (index_map_get(&plan->watched_functions, origin.table_index) != NO_INDEX)
		return "hotseat itself watches it";
	return NULL;
}

/// A function is patched at all of its entry points or at none: a count must not miss a clone.
static void draft_functions(struct planner *planner, struct catalog_module *module,
			    const chosen_list *chosen, draft_list *drafts)
{
	struct verdict {
		bool is_chosen;
		const char *obstacle;
	};
	if (chosen->count == 0)
		return;
	struct module_plan *plan = planner_plan(planner, module->number);
	const struct function_table *table = catalog_table(module);
	AUTO(memory_release)
	struct verdict *verdicts = memory_new(table->functions.count, sizeof(*verdicts));
	const char *module_obstacle = watch_list_obstacle(module->file);
	VEC_FOREACH(index, chosen) {
		struct function_origin origin = {module, *index};
		verdicts[*index] = (struct verdict){
			true,
			module_obstacle ? module_obstacle : obstacle_to(planner, plan, origin)};
	}

	AUTO(vec_release) draft_list found = {0};
	VEC_FOREACH(piece, &table->pieces) {
		struct verdict *verdict = &verdicts[piece->function];
		if (!verdict->is_chosen || verdict->obstacle || piece->kind == PIECE_COLD)
			continue;
		struct draft draft = {
			.piece = piece,
			.record.function =
				catalog_find((struct function_origin){module, piece->function}),
		};
		verdict->obstacle =
			prologue_find_for_tracing(finder_of(plan, module), piece, &draft.prologue);
		VEC_PUSH(&found, draft);
	}

	VEC_FOREACH(draft, &found)
		if (!verdicts[draft->piece->function].obstacle)
			VEC_PUSH(drafts, *draft);
	VEC_FOREACH(index, chosen) {
		struct patch_record record = {
			.function = catalog_find((struct function_origin){module, *index})};
		if (verdicts[*index].obstacle)
			note_obstacle(planner, &record, verdicts[*index].obstacle);
	}
}

static uint32_t add_site(struct planner *planner, const struct draft *draft)
{
	uint32_t site = (uint32_t)planner->sites.count;
	VEC_PUSH(&planner->sites, (struct site){.function = draft->record.function,
						.is_part = draft->piece->kind == PIECE_PART});
	if (planner->is_live)
		planner->session->shared->live.gates[site].calls_to_alarm =
			FIRST_ALARM_CALLS + GRACE_CALLS;
	return site;
}

static void add_patch(struct planner *planner, struct module_plan *plan, const struct draft *draft)
{
	struct plan_builder *builder = &plan->builder;
	const struct prologue *prologue = &draft->prologue;
	struct patch_record record = draft->record;
	if (!record.watched)
		record.site = add_site(planner, draft);
	record.replaces_nop = prologue_is_patch_point(prologue) &&
			      prologue->instruction_count == 1 &&
			      prologue->instructions[0].length == PATCH_BYTES;
	record.is_wanted = true;
	record.code_start = builder->code.size ? (uint32_t)builder->code.size : PLAN_HOOK_END;
	record.first_fixup = (uint32_t)builder->fixups.count;
	plan_builder_add(builder, prologue,
			 record.watched ? record.watched->watch : wire_site_code(record.site));
	record.code_end = (uint32_t)builder->code.size;
	record.end_fixup = (uint32_t)builder->fixups.count;
	VEC_PUSH(&plan->records, record);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(((const struct draft *)left)->prologue.elf_vaddr,
		       ((const struct draft *)right)->prologue.elf_vaddr);
}

static struct error *publish(struct module_plan *plan)
{
	struct error *err = segment_create(plan_builder_size(&plan->builder), &plan->segment);
	if (err)
		return err;
	plan_builder_write(&plan->builder, plan->segment.memory);
	plan->published_count = plan->records.count;
	plan->answer.segment = plan->segment.id;
	plan->answer.thunk_bytes = (uint32_t)plan->builder.code.size;
	return NULL;
}

static void leave_room(struct module_plan *plan, const struct catalog_module *module)
{
	GElf_Shdr text;
	if (watch_list_is_off_limits(module->file) ||
	    !elf_file_find_section(module->file, ".text", &text))
		return;
	plan_builder_reach(&plan->builder, text.sh_addr);
	plan_builder_reach(&plan->builder, text.sh_addr + text.sh_size);
	plan->answer.thunk_bytes += LATE_THUNK_BYTES;
	plan->has_room = true;
}

/// `pid` is the process that has loaded it, or 0.
static struct error *plan_module(struct planner *planner, struct catalog_module *module, pid_t pid)
{
	struct module_plan *plan = planner_plan(planner, module->number);
	if (watch_list_is_own(module->file))
		return NULL;
	plan->answer.notes = module_notes_take(module->file, planner->recording);

	AUTO(vec_release)
	chosen_list chosen =
		choice_make(planner->choice, planner->catalog, module, pid, planner->recording);
	AUTO(vec_release) draft_list drafts = {0};
	draft_watches(planner, module, plan, &drafts);
	draft_functions(planner, module, &chosen, &drafts);
	VEC_SORT(&drafts, compare_addresses);
	size_t sites_before = planner->sites.count;
	VEC_FOREACH(draft, &drafts)
		add_patch(planner, plan, draft);
	struct error *err = drafts.count > 0 ? publish(plan) : NULL;
	if (err)
		return err;

	if (planner->is_live)
		leave_room(plan, module);
	plan->answer.reach_start = plan->builder.reach_start;
	plan->answer.reach_end = plan->builder.reach_end;
	plan->answer.enrols = planner->sites.count > sites_before ||
			      (plan->has_room && planner->program_path &&
			       strcmp(planner->program_path, elf_file_path(module->file)) == 0);
	return NULL;
}

/// Does nothing for a module that has a plan.
static void make_plan(struct planner *planner, struct catalog_module *module, pid_t pid)
{
	while (planner->plans.count <= module->number)
		VEC_PUSH(&planner->plans, NULL);
	struct module_plan **plan = &planner->plans.items[module->number];
	if (*plan)
		return;
	*plan = memory_new(1, sizeof(**plan));
	(*plan)->answer = (struct plan_answer){.segment = NO_SEGMENT, .module = module->number};
	struct error *err = plan_module(planner, module, pid);
	if (err)
		recording_warn_of_missing_calls(
			planner->recording,
			error_wrap(err, "%s is not traced", elf_file_path(module->file)));
}

void planner_plan_program(struct planner *planner)
{
	struct catalog_module *module = NULL;
	if (planner->program_path)
		error_free(catalog_open(planner->catalog, planner->program_path, &module));
	if (module && module->debug_problem)
		recording_warn(planner->recording,
			       error_wrap(TAKE(module->debug_problem), "the program is stripped"));
	if (module)
		make_plan(planner, module, 0);
}

static struct error *find_plan(struct planner *planner, const char *path,
			       const struct plan_request *request, struct plan_answer *out)
{
	struct catalog_module *module;
	struct error *err = catalog_open(planner->catalog, path, &module);
	if (err)
		return err;
	if (elf_file_dynamic_address(module->file) != request->dynamic_elf_vaddr)
		return error_hint(error_new("it is not the file that the process loaded"),
				  "start programs directly, not through the dynamic loader");
	make_plan(planner, module, request->pid);
	*out = planner_plan(planner, module->number)->answer;
	return NULL;
}

static struct plan_answer answer(struct planner *planner, const struct plan_request *request)
{
	struct plan_answer answer = {.segment = NO_SEGMENT, .module = NO_INDEX};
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
		return answer;
	}

	struct error *err = find_plan(planner, path, request, &answer);
	if (err)
		recording_warn_of_missing_calls(planner->recording,
						error_wrap(err, "%s is not traced", path));
	return answer;
}

void planner_answer_requests(struct planner *planner, pid_list *askers)
{
	for (size_t i = 0; i < MAX_REQUESTS; i++) {
		struct plan_request *request = &planner->session->shared->requests[i];
		if (request->state != REQUEST_ASKED)
			continue;
		if (request->pid > 0)
			VEC_PUSH(askers, request->pid);
		request->answer = answer(planner, request);
		request->state = REQUEST_ANSWERED;
		futex_wake_all(&request->state);
	}
}

static void note_outcome(struct planner *planner, struct plan_patch *patch,
			 const struct patch_record *record)
{
	// Clearing each flag makes this cheap from then on.
	if (patch->applied && atomic_exchange(&patch->applied, false) && !record->watched)
		profile_set_function_number(planner->recording->profile, record->function,
					    FACT_PATCHED, 1);
	uint8_t failure = patch->failure ? atomic_exchange(&patch->failure, PATCH_PENDING) : 0;
	if (planner_failure_text(failure))
		note_obstacle(planner, record, planner_failure_text(failure));
}

void planner_note_outcomes(struct planner *planner)
{
	VEC_FOREACH(plan, &planner->plans)
		for (size_t i = 0; *plan && i < (*plan)->published_count; i++)
			note_outcome(planner, &plan_patches((*plan)->segment.memory)[i],
				     &(*plan)->records.items[i]);
}

bool planner_may_add_to(const struct planner *planner, const struct catalog_module *module)
{
	const struct module_plan *plan = planner_plan(planner, module->number);
	return plan && plan->has_room;
}

static void note_change(struct planner *planner, struct module_plan *plan,
			struct patch_record *record)
{
	record->revision = ++plan->revision;
	planner->revision++;
}

bool planner_add(struct planner *planner, struct function_id function)
{
	struct function_origin origin = catalog_origin(planner->catalog, function);
	const struct function *names =
		&planner->recording->profile->functions.items[function.index];
	if (choice_excludes(planner->choice, origin.module, names->symbol, names->name))
		return false;

	struct module_plan *plan = planner_plan(planner, origin.module->number);
	chosen_list chosen = {.items = &origin.table_index, .count = 1};
	AUTO(vec_release) draft_list drafts = {0};
	draft_functions(planner, origin.module, &chosen, &drafts);
	if (plan->builder.code.size + drafts.count * LARGEST_THUNK_BYTES >
	    plan->answer.thunk_bytes) {
		note_obstacle(planner, &(struct patch_record){.function = function},
			      "its module has no room for more late patches");
		return false;
	}
	VEC_FOREACH(draft, &drafts) {
		draft->record.is_late = true;
		add_patch(planner, plan, draft);
		note_change(planner, plan, &VEC_LAST(&plan->records));
	}
	return drafts.count > 0;
}

void planner_switch(struct planner *planner, struct function_id function, bool is_wanted)
{
	VEC_FOREACH(plan, &planner->plans) {
		for (size_t i = 0; *plan && i < (*plan)->records.count; i++) {
			struct patch_record *record = &(*plan)->records.items[i];
			if (record->watched || record->function.index != function.index)
				continue;
			struct site_gate *gate =
				&planner->session->shared->live.gates[record->site];
			gate->calls_to_alarm = is_wanted ? FIRST_ALARM_CALLS + GRACE_CALLS : 0;
			gate->closed = !is_wanted;
			record->is_wanted = is_wanted;
			note_change(planner, *plan, record);
		}
	}
}
