// Changes a running program step by step, with images that BOLT makes only once.
//
//   change_live PID FOLDER STEP...
//
//   make:PREFIX      makes PREFIX.counting and, from a short run of that, PREFIX.fast
//   instrument:PREFIX  makes only the first
//   load:IMAGE  redirect:IMAGE  restore  check  list  range:BYTES
//   die:N            kills the helper of each later change, before its Nth ptrace() or pwrite()
//   repeat:N         takes the steps after it N times
//
// Each change prints a line of JSON. Images fit any process of the same executable.

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "accel/live.h"
#include "accel/rewriting/branch_counts.h"
#include "accel/rewriting/rewrite.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"

/// Above any heap that has not grown much.
enum {
	COUNTING_ELF_VADDR = 0x60000000,
	FAST_ELF_VADDR = 0x78000000,
	COUNTING_US = 200000,
};

static long calls_to_live;

long __real_ptrace(int request, pid_t tid, void *address, void *data);
long __wrap_ptrace(int request, pid_t tid, void *address, void *data);
ssize_t __real_pwrite(int fd, const void *bytes, size_t size, off_t offset);
ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset);

static void count_down(void)
{
	if (calls_to_live == 1)
		raise(SIGKILL);
	if (calls_to_live > 1)
		calls_to_live--;
}

long __wrap_ptrace(int request, pid_t tid, void *address, void *data)
{
	count_down();
	return __real_ptrace(request, tid, address, data);
}

ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	count_down();
	return __real_pwrite(fd, bytes, size, offset);
}

static void must(struct error *err)
{
	if (!err)
		return;
	fprintf(stderr, "%s\n%s\n", err->message, err->hint ? err->hint : "");
	_exit(1);
}

#define SAVE_VEC(out, vec) buffer_append(out, (vec).items, (vec).count * sizeof(*(vec).items))
#define LOAD_VEC(in, vec)                                             \
	((vec).items = memory_new((vec).count, sizeof(*(vec).items)), \
	 cursor_copy(in, (vec).count * sizeof(*(vec).items), (vec).items))

static void save_image(const struct code_image *image, const char *prefix, const char *suffix)
{
	AUTO(buffer_release) struct buffer out = {0};
	buffer_append(&out, image, sizeof(*image));
	buffer_string(&out, image->path);
	SAVE_VEC(&out, image->segments);
	SAVE_VEC(&out, image->relocations);
	SAVE_VEC(&out, image->entries);
	AUTO(memory_release) char *path = string_format("%s.%s", prefix, suffix);
	must(file_replace(path, out.bytes, out.size));
}

static struct code_image load_image(const char *path)
{
	AUTO(buffer_release) struct buffer bytes = {0};
	must(file_read(path, &bytes));
	struct cursor in = cursor_over(bytes.bytes, bytes.size);
	struct code_image image = {0};
	const char *file = "";
	if (!cursor_copy(&in, sizeof(image), &image) || !cursor_string(&in, &file) ||
	    !LOAD_VEC(&in, image.segments) || !LOAD_VEC(&in, image.relocations) ||
	    !LOAD_VEC(&in, image.entries))
		must(error_new("%s is no image", path));
	return (struct code_image){.path = string_copy(file),
				   .segments = image.segments,
				   .relocations = image.relocations,
				   .entries = image.entries,
				   .spare_elf_vaddr = image.spare_elf_vaddr,
				   .counter_count = image.counter_count};
}

static void print_report(const char *step, const struct live_report *report)
{
	printf("{\"step\": \"%s\", \"pause_ms\": %.3f, \"pauses\": %zu, \"processes\": %zu, "
	       "\"left\": %zu, \"entries\": %zu, \"slots\": %zu, \"busy\": %zu}\n",
	       step, (double)report->longest_pause_ns / NS_PER_MS, report->pause_count,
	       report->process_count, report->left_process_count, report->entry_count,
	       report->slot_count, report->busy_entry_count);
	if (report->left_process_count)
		fprintf(stderr, "%s\n", report->left_cause);
}

struct target {
	pid_t pid;
	const char *folder;
	struct live_program *program;
};

static void count(const struct target *target, const struct code_image *image, const char *path)
{
	struct live_report report;
	AUTO(branch_counts_release) struct branch_counts *counts = NULL;
	must(branch_counts_open(image, &counts));
	must(live_redirect(target->program, image, &report));
	print_report("redirect", &report);
	struct branch_summary summary;
	for (bool has_counts = false; !has_counts;) {
		usleep(COUNTING_US);
		must(branch_counts_read(counts, target->pid, live_load_bias(target->program)));
		AUTO(error_release) struct error *err = branch_counts_write(counts, path, &summary);
		has_counts = !err;
	}
	must(live_restore(target->program, &report));
	print_report("restore", &report);
}

static void make(const struct target *target, const char *prefix, bool optimises)
{
	AUTO(memory_release) char *binary = string_format("/proc/%d/exe", target->pid);
	AUTO(memory_release) char *profile = string_format("%s.fdata", prefix);
	struct rewrite_job job = {.binary_path = binary,
				  .name = "program",
				  .folder = target->folder,
				  .free_elf_vaddr = COUNTING_ELF_VADDR};
	AUTO(code_image_release) struct code_image counting = {0};
	AUTO(code_image_release) struct code_image fast = {0};
	must(rewrite_instrumented_image(&job, &counting));
	save_image(&counting, prefix, "counting");
	if (!optimises)
		return;
	count(target, &counting, profile);
	job.free_elf_vaddr = FAST_ELF_VADDR;
	must(rewrite_optimised_image(&job, profile, &fast));
	save_image(&fast, prefix, "fast");
}

static void check(pid_t pid)
{
	AUTO(condition_list_release) condition_list conditions = {0};
	must(live_check(pid, &conditions));
	VEC_FOREACH(condition, &conditions)
		if (!condition->ok)
			printf("%s: %s; %s\n", condition->name, condition->finding,
			       condition->remedy);
}

static void list(const struct target *target)
{
	AUTO(vec_release) pid_list processes = {0};
	live_list_processes(target->program, &processes);
	VEC_FOREACH(pid, &processes)
		printf("%d\n", *pid);
}

static void take_step(const struct target *target, const char *step)
{
	const char *argument = strchr(step, ':') ? strchr(step, ':') + 1 : "";
	struct live_report report;
	if (text_starts_with(step, "make:") || text_starts_with(step, "instrument:")) {
		make(target, argument, text_starts_with(step, "make:"));
	} else if (text_starts_with(step, "load:")) {
		AUTO(code_image_release) struct code_image image = load_image(argument);
		must(live_load(target->program, &image, &report));
		print_report("load", &report);
	} else if (text_starts_with(step, "redirect:")) {
		AUTO(code_image_release) struct code_image image = load_image(argument);
		must(live_redirect(target->program, &image, &report));
		print_report("redirect", &report);
	} else if (strcmp(step, "restore") == 0) {
		must(live_restore(target->program, &report));
		print_report("restore", &report);
	} else if (text_starts_with(step, "range:")) {
		uint64_t elf_vaddr;
		must(live_find_range(target->program, strtoull(argument, NULL, 0), &elf_vaddr));
		printf("%" PRIu64 "\n", live_load_bias(target->program) + elf_vaddr);
	} else if (text_starts_with(step, "die:")) {
		calls_to_live = strtol(argument, NULL, 10);
	} else if (strcmp(step, "check") == 0) {
		check(target->pid);
	} else if (strcmp(step, "list") == 0) {
		list(target);
	} else {
		must(error_new("unknown step %s", step));
	}
}

int main(int argc, char **argv)
{
	if (argc < 4)
		must(error_new("usage: change_live PID FOLDER STEP..."));
	setlinebuf(stdout);
	struct target target = {.pid = (pid_t)strtol(argv[1], NULL, 10), .folder = argv[2]};
	must(live_open(target.pid, target.folder, &target.program));
	int next = 3;
	for (; next < argc && !text_starts_with(argv[next], "repeat:"); next++)
		take_step(&target, argv[next]);
	long rounds = next < argc ? strtol(strchr(argv[next], ':') + 1, NULL, 10) : 0;
	for (long round = 0; round < rounds; round++)
		for (int i = next + 1; i < argc; i++)
			take_step(&target, argv[i]);
	live_close(target.program);
	return 0;
}
