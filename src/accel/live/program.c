#include "accel/live/program.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "accel/live/free_range.h"
#include "base/file.h"
#include "base/text.h"
#include "target/memory_map.h"
#include "target/proc.h"

#define REACH_BYTES (UINT64_C(2) << 30)
/// The main thread's stack grows into what looks free.
#define STACK_ROOM_BYTES (UINT64_C(1) << 30)

struct error *live_open(pid_t pid, const char *folder, struct live_program **out)
{
	AUTO(live_program_release) struct live_program *program = memory_new(1, sizeof(*program));
	program->folder = string_copy(folder);
	program->journal_path = string_format("%s/patches", folder);
	program->lock_path = string_format("%s/patches.lock", folder);
	struct error *err = family_open(pid, &program->family, &program->executable);
	if (err)
		return err;
	*out = TAKE(program);
	return NULL;
}

void live_close(struct live_program *program)
{
	elf_file_release(&program->executable);
	free(program->folder);
	free(program->journal_path);
	free(program->lock_path);
	free(program);
}

uint64_t live_load_bias(const struct live_program *program)
{
	return program->family.load_bias;
}

struct error *program_read_journal(const struct live_program *program, struct patch_set *out)
{
	AUTO(buffer_release) struct buffer bytes = {0};
	struct error *err = file_read(program->journal_path, &bytes);
	if (err)
		return err;
	if (!patch_set_decode(cursor_over(bytes.bytes, bytes.size), out))
		return error_hint(
			error_new("%s is damaged, so the original code cannot be restored",
				  program->journal_path),
			"the program is sound; restart it to be rid of the new code");
	if (memcmp(out->family_secret, program->family.secret, FAMILY_SECRET_BYTES) == 0)
		return NULL;
	// An exec keeps the id and the start time, but none of the patches.
	errno = ENOENT;
	return error_errno("%s is of an earlier program", program->journal_path);
}

bool live_is_redirected(const struct live_program *program)
{
	AUTO(patch_set_release) struct patch_set set = {0};
	AUTO(error_release) struct error *err = program_read_journal(program, &set);
	return !err || err->system_code != ENOENT;
}

void live_list_processes(const struct live_program *program, pid_list *out)
{
	AUTO(patch_set_release) struct patch_set set = {0};
	AUTO(error_release) struct error *err = program_read_journal(program, &set);
	family_list(&program->family, err ? (struct image_mark){0} : set.mark, out);
}

static void add_mappings(struct address_plan *plan, uint64_t load_bias, pid_t pid)
{
	AUTO(memory_map_release) struct memory_map map = {0};
	memory_map_read(proc_living_thread(pid), &map);
	VEC_FOREACH(region, &map.regions) {
		uint64_t start = region->start;
		if (strcmp(region->path, "[stack]") == 0)
			start -= MIN(start, STACK_ROOM_BYTES);
		if (region->end <= load_bias || start >= load_bias + plan->limit)
			continue;
		struct taken_range range = {MAX(start, load_bias) - load_bias,
					    region->end - load_bias};
		VEC_PUSH(&plan->taken, range);
		if (strcmp(region->path, "[heap]") == 0)
			plan->heap_end = MAX(plan->heap_end, range.end);
	}
}

static struct address_plan plan_executable(const struct live_program *program)
{
	struct address_plan plan = {.limit = UINT64_MAX};
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(program->executable), i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		plan.limit = MIN(plan.limit, segment.p_vaddr + REACH_BYTES);
		plan.executable_end = MAX(plan.executable_end, segment.p_vaddr + segment.p_memsz);
	}
	// Such code has absolute addresses of 32 bits.
	if (elf_file_header(program->executable)->e_type == ET_EXEC)
		plan.limit = REACH_BYTES;
	plan.limit -= IMAGE_PAGE_BYTES;

	// The heap of a program that its loader started lies elsewhere.
	const struct family *family = &program->family;
	uint64_t heap = proc_stat_number(proc_living_thread(family->pid), STAT_HEAP_START);
	plan.heap_start = heap >= family->load_bias ? heap - family->load_bias : plan.limit;
	plan.heap_end = plan.heap_start;
	return plan;
}

struct error *live_find_range(const struct live_program *program, uint64_t size_bytes,
			      uint64_t *out_elf_vaddr)
{
	const struct family *family = &program->family;
	struct address_plan plan = plan_executable(program);
	AUTO(vec_release) pid_list processes = {0};
	live_list_processes(program, &processes);
	VEC_FOREACH(pid, &processes)
		add_mappings(&plan, family->load_bias, *pid);
	uint64_t elf_vaddr;
	bool is_found = address_plan_find(&plan, size_bytes, IMAGE_ALIGNMENT_BYTES, &elf_vaddr);
	vec_release(&plan.taken);

	AUTO(member_release) struct member member;
	struct error *err = member_open(family, family->pid, NULL, &member);
	if (err)
		return err;
	if (!is_found)
		return error_hint(
			error_new("process %d has no free %s within 2 GB of its executable",
				  family->pid, text_size((double)size_bytes).text),
			"its heap or earlier images have taken the space; restart it, and "
			"accelerate it sooner or run a snapshot");
	*out_elf_vaddr = elf_vaddr;
	return NULL;
}
