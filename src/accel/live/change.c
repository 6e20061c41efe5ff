// Loading, redirecting and restoring, over all processes of a program.

#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "accel/live/conditions.h"
#include "accel/live/directory.h"
#include "accel/live/errand.h"
#include "accel/live/patcher.h"
#include "accel/live/program.h"
#include "base/file.h"
#include "target/live_code.h"
#include "target/memory_map.h"

enum {
	MOST_PASSES = 64
};

/// It is used in the errand's child, whose end releases it.
struct change {
	const struct live_program *program;
	const struct code_image *image;
	const uint64_t *pointer_runtime_addrs;
	size_t pointer_count;
	uint64_t pointer_value;
	struct error *(*run)(struct change *change);
	struct live_report report;

	struct pauser *pauser;
	struct resume_points points;
	struct elf_file *image_file;
	struct lookup_runtime runtime;
	struct accel_listing listing;
	struct image_mark mark;
	struct patch_set patches;
	/// In the current pass over the processes.
	bool has_changed_any;
};

typedef struct error *member_action(struct change *change, const struct member *member);

static struct error *visit(struct change *change, pid_t pid, member_action *action)
{
	const struct family *family = &change->program->family;
	AUTO(member_release) struct member member;
	struct error *err = member_open(family, pid, change->pauser, &member);
	if (err)
		return err;
	err = action(change, &member);
	if (!err || member_is_alive(family, &member))
		return err;
	error_free(err);
	return member_ended(pid);
}

/// Takes `err`. The first that is of a worker which lives on is kept in *first.
static void note_outcome(struct live_report *report, struct error *err, struct error **first)
{
	if (!err)
		report->process_count++;
	if (!err || err->system_code == ESRCH || report->left_process_count++ > 0) {
		error_free(err);
		return;
	}
	snprintf(report->left_cause, sizeof(report->left_cause), "%s", err->message);
	*first = err;
}

/// A worker may fork until it has been changed, so the list is read until a pass changes nothing.
/// The process itself is left to the caller. Returns the first failure.
static struct error *visit_workers(struct change *change, member_action *action)
{
	const struct family *family = &change->program->family;
	AUTO(index_map_release) struct index_map visited = {0};
	index_map_put(&visited, (uint64_t)family->pid, 0);
	struct error *first = NULL;
	change->has_changed_any = true;
	for (unsigned pass = 0; change->has_changed_any && pass < MOST_PASSES; pass++) {
		change->has_changed_any = false;
		AUTO(vec_release) pid_list processes = {0};
		family_list(family, change->mark, &processes);
		VEC_FOREACH(pid, &processes) {
			if (index_map_get(&visited, (uint64_t)*pid) != NO_INDEX)
				continue;
			index_map_put(&visited, (uint64_t)*pid, 0);
			// One that has ended meanwhile may have left a child.
			change->has_changed_any |= pass == 0;
			note_outcome(&change->report, visit(change, *pid, action), &first);
		}
	}
	if (change->has_changed_any && !first)
		first = error_hint(error_new("the workers fork faster than they can be changed"),
				   "try again");
	return first;
}

/// A worker that cannot be changed goes on in its old code, and is only counted.
static struct error *visit_all(struct change *change, member_action *action)
{
	struct error *err = visit(change, change->program->family.pid, action);
	if (err)
		return err;
	change->report.process_count++;
	error_free(visit_workers(change, action));
	return NULL;
}

static struct error *relocate(const struct change *change, const struct member *member)
{
	uint64_t load_bias = change->program->family.load_bias;
	VEC_FOREACH(relocation, &change->image->relocations) {
		uint64_t value = load_bias + relocation->target_elf_vaddr;
		if (!live_code_write(member->memory, load_bias + relocation->elf_vaddr, &value,
				     sizeof(value)))
			return error_errno("cannot write to process %d", member->pid);
	}
	return NULL;
}

static struct error *load_member(struct change *change, const struct member *member)
{
	if (member_has_mark(member, change->mark))
		return NULL;
	AUTO(loaded_modules_release) struct loaded_modules loaded = {.memory = member->memory};
	struct mapping_order order = {.path = change->image->path,
				      .segments = change->image->segments.items,
				      .segment_count = change->image->segments.count,
				      .load_bias = change->program->family.load_bias};
	struct error *err = member_check(member);
	if (!err && !loaded_modules_read(&loaded, member->tid))
		err = member_ended(member->pid);
	if (!err)
		err = member_map(member, &loaded, &order);
	if (!err)
		err = relocate(change, member);
	if (!err)
		err = member_publish(member, &loaded, &change->runtime, &change->listing,
				     change->mark);
	change->has_changed_any |= !err;
	return err;
}

static struct error *patch_member(struct change *change, const struct member *member,
				  enum patch_direction direction)
{
	struct patch_counts counts;
	struct error *err =
		member_patch(member, &change->patches, direction, &change->points, &counts);
	change->has_changed_any |= counts.written[SITE_ENTRY] + counts.written[SITE_SLOT] > 0;
	if (member->pid == change->program->family.pid) {
		change->report.entry_count = counts.written[SITE_ENTRY];
		change->report.slot_count = counts.written[SITE_SLOT];
		change->report.busy_entry_count = counts.busy[SITE_ENTRY];
	}
	return err;
}

static struct error *redirect_member(struct change *change, const struct member *member)
{
	struct error *err = load_member(change, member);
	return err ? err : patch_member(change, member, PATCH_REDIRECT);
}

static struct error *restore_member(struct change *change, const struct member *member)
{
	return member_has_mark(member, change->mark) ? patch_member(change, member, PATCH_RESTORE)
						     : NULL;
}

static struct error *restore(struct change *change)
{
	const struct live_program *program = change->program;
	struct error *err = program_read_journal(program, &change->patches);
	if (err && err->system_code == ENOENT) {
		error_free(err);
		return NULL;
	}
	if (err)
		return err;

	change->mark = change->patches.mark;
	err = visit(change, program->family.pid, restore_member);
	change->report.process_count += !err;
	AUTO(error_release) struct error *of_worker = visit_workers(change, restore_member);
	if (err || of_worker)
		return err ? err : TAKE(of_worker);
	return unlink(program->journal_path) == 0
		       ? NULL
		       : error_errno("cannot remove %s", program->journal_path);
}

static struct error *open_image(struct change *change)
{
	const struct family *family = &change->program->family;
	const struct code_image *image = change->image;
	uint64_t seed = XXH3_64bits(family->secret, FAMILY_SECRET_BYTES);
	change->mark = (struct image_mark){
		.runtime_addr = family->load_bias + image->spare_elf_vaddr,
		.value = XXH3_64bits_withSeed(image->path, strlen(image->path), seed) | 1,
	};
	struct error *err = elf_file_open(image->path, &change->image_file);
	if (!err)
		err = listing_describe(change->image_file, family->load_bias, &change->listing);
	return err ? err : lookup_runtime_open(change->program->folder, &change->runtime);
}

static struct error *check_code(struct change *change, const struct member *member)
{
	return member_check_code(&change->program->family, member, change->program->executable);
}

static struct error *load(struct change *change)
{
	struct error *err = open_image(change);
	if (!err && !live_is_redirected(change->program))
		err = visit(change, change->program->family.pid, check_code);
	return err ? err : visit_all(change, load_member);
}

/// The process is loaded first, so that one which refuses is never called redirected.
static struct error *write_journal(struct change *change, const struct member *member)
{
	const struct live_program *program = change->program;
	struct patch_source source = {.image = change->image,
				      .image_file = change->image_file,
				      .executable = program->executable,
				      .load_bias = program->family.load_bias,
				      .memory = member->memory};
	patch_set_release(&change->patches);
	change->patches = (struct patch_set){.mark = change->mark};
	memcpy(change->patches.family_secret, program->family.secret, FAMILY_SECRET_BYTES);
	struct error *err = check_code(change, member);
	if (!err)
		err = patch_set_build(&source, &change->patches);
	if (!err)
		err = load_member(change, member);
	if (err)
		return err;
	AUTO(buffer_release) struct buffer bytes = {0};
	patch_set_encode(&change->patches, &bytes);
	return file_replace(program->journal_path, bytes.bytes, bytes.size);
}

static struct error *redirect(struct change *change)
{
	struct error *err = restore(change);
	if (err)
		return err;
	change->report = (struct live_report){0};
	err = open_image(change);
	if (!err)
		err = visit(change, change->program->family.pid, write_journal);
	return err ? err : visit_all(change, redirect_member);
}

struct pointer_setter {
	const struct change *change;
	int memory;
	size_t unset_count;
};

static void visit_pointers(void *context, struct process_pause *pause)
{
	struct pointer_setter *setter = context;
	const struct change *change = setter->change;
	setter->unset_count = 0;
	for (size_t i = 0; i < change->pointer_count; i++) {
		uint64_t place = change->pointer_runtime_addrs[i];
		uint64_t present;
		if (live_code_read(setter->memory, place, &present, sizeof(present)) &&
		    present == 0)
			setter->unset_count +=
				!pause || !live_code_write(setter->memory, place,
							   &change->pointer_value, sizeof(present));
	}
}

static struct error *set_member_pointers(struct change *change, const struct member *member)
{
	// A worker that was left has nothing where they point.
	AUTO(memory_map_release) struct memory_map map = {0};
	memory_map_read(member->tid, &map);
	const struct memory_region *target = memory_map_find(&map, change->pointer_value);
	if (!target || !target->is_executable)
		return error_new("process %d does not have the new code", member->pid);

	struct pointer_setter setter = {.change = change, .memory = member->memory};
	visit_pointers(&setter, NULL);
	if (setter.unset_count == 0)
		return NULL;
	change->has_changed_any = true;
	struct error *err = member_pause(member, visit_pointers, &setter);
	return err || !setter.unset_count ? err
					  : error_new("cannot write to process %d", member->pid);
}

static struct error *set_pointers(struct change *change)
{
	return visit_all(change, set_member_pointers);
}

static struct error *run_in_child(void *context, struct pauser *pauser)
{
	struct change *change = context;
	change->pauser = pauser;
	struct error *err = change->run(change);
	change->report.longest_pause_ns = pauser->longest_ns;
	change->report.pause_count = pauser->count;
	return err;
}

static struct error *make_change(struct change change, struct live_report *out)
{
	struct errand errand = {.lock_path = change.program->lock_path,
				.run = run_in_child,
				.context = &change,
				.result = &change.report,
				.result_bytes = sizeof(change.report)};
	struct error *err = errand_run(&errand);
	*out = change.report;
	return err;
}

struct error *live_load(struct live_program *program, const struct code_image *image,
			struct live_report *out)
{
	return make_change((struct change){.program = program, .image = image, .run = load}, out);
}

struct error *live_redirect(struct live_program *program, const struct code_image *image,
			    struct live_report *out)
{
	return make_change((struct change){.program = program, .image = image, .run = redirect},
			   out);
}

struct error *live_restore(struct live_program *program, struct live_report *out)
{
	return make_change((struct change){.program = program, .run = restore}, out);
}

struct error *live_set_pointers(struct live_program *program, const uint64_t *runtime_addrs,
				size_t count, uint64_t value, struct live_report *out)
{
	struct change change = {.program = program,
				.pointer_runtime_addrs = runtime_addrs,
				.pointer_count = count,
				.pointer_value = value,
				.run = set_pointers};
	return make_change(change, out);
}
