/// Runs the steps of `hotseat accel` that make files, one at a time and with no process to patch.
///
///   rewrite_code check BINARY
///   rewrite_code instrument BINARY OUTPUT
///   rewrite_code collect INSTRUMENTED PROFILE PID...
///   rewrite_code snapshot BINARY PROFILE OUTPUT
///   rewrite_code image BINARY ADDRESS [PROFILE [INSTRUMENTED]]
///
/// The last one prints the image. Files without a given name go in the current folder.

#include <inttypes.h>
#include <stdio.h>

#include "accel/rewriting/branch_counts.h"
#include "accel/rewriting/instrumented_binary.h"
#include "accel/rewriting/rewrite.h"
#include "base/file.h"
#include "symbols/elf_file.h"
#include "target/memory_map.h"
#include "target/proc.h"

static struct error *check(const char *path)
{
	AUTO(condition_list_release) condition_list conditions = {0};
	struct error *err = rewrite_check(path, &conditions);
	VEC_FOREACH(condition, &conditions)
		printf("%s %s: %s%s%s\n", condition->ok ? "ok" : "unmet", condition->name,
		       condition->finding, condition->ok ? "" : "; ",
		       condition->ok ? "" : condition->remedy);
	return err;
}

static uint64_t load_bias_of(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/exe", pid);
	AUTO(elf_file_release) struct elf_file *file = NULL;
	AUTO(buffer_release) struct buffer maps = {0};
	error_free(elf_file_open(path, &file));
	struct mapping_news first;
	uint64_t bias = 0;
	if (!file || !proc_read(pid, "maps", &maps))
		return 0;
	char *text = (char *)buffer_text(&maps);
	if (mapping_news_next(&text, &first))
		elf_file_load_bias(file, first.start, first.file_offset, &bias);
	return bias;
}

static struct error *collect(const char *instrumented, const char *profile, char **pids)
{
	AUTO(code_image_release) struct code_image image = {0};
	AUTO(branch_counts_release) struct branch_counts *counts = NULL;
	struct error *err = instrumented_binary_counters(instrumented, &image);
	if (err || (err = branch_counts_open(&image, &counts)))
		return err;
	// A negative id marks the beginning in that process.
	for (; *pids; pids++) {
		pid_t pid = (pid_t)strtol(*pids, NULL, 0);
		err = pid < 0 ? branch_counts_begin(counts, -pid, load_bias_of(-pid))
			      : branch_counts_read(counts, pid, load_bias_of(pid));
		if (err)
			return err;
	}
	struct branch_summary summary;
	if ((err = branch_counts_write(counts, profile, &summary)))
		return err;
	printf("processes %zu functions %zu of %zu events %" PRIu64 " matched %.3f\n",
	       summary.process_count, summary.active_function_count, summary.function_count,
	       summary.event_count, summary.matched_share);
	return NULL;
}

static struct error *print_image(const struct rewrite_job *job, const char *profile)
{
	AUTO(code_image_release) struct code_image image = {0};
	struct error *err = profile ? rewrite_optimised_image(job, profile, &image)
				    : rewrite_instrumented_image(job, &image);
	if (err)
		return err;
	printf("path %s\nreplaced %zu\nmatched %.3f\n", image.path, image.replaced_count,
	       image.matched_share);
	VEC_FOREACH(segment, &image.segments)
		printf("segment %" PRIx64 " %" PRIx64 " %d\n", segment->elf_vaddr,
		       segment->size_bytes, segment->protection);
	VEC_FOREACH(entry, &image.entries)
		printf("entry %" PRIx64 " %" PRIx64 " %d %d\n", entry->old_elf_vaddr,
		       entry->new_elf_vaddr, entry->can_redirect, entry->can_point_back);
	VEC_FOREACH(function, &image.skipped)
		printf("skipped %s: %s\n", function->symbol, function->reason);
	return NULL;
}

static struct error *run(int count, char **words)
{
	if (count < 2)
		return error_new("no step given");
	const char *step = words[0];
	struct rewrite_job job = {
		.binary_path = words[1], .name = path_base_name(words[1]), .folder = "."};
	if (strcmp(step, "check") == 0)
		return check(words[1]);
	if (strcmp(step, "instrument") == 0 && count == 3)
		return rewrite_instrumented_binary(&job, words[2]);
	if (strcmp(step, "collect") == 0 && count >= 4)
		return collect(words[1], words[2], &words[3]);
	if (strcmp(step, "snapshot") == 0 && count == 4)
		return rewrite_snapshot(&job, words[2], words[3]);
	if (strcmp(step, "image") != 0 || count < 3)
		return error_new("unknown step, or wrong arguments");

	job.free_elf_vaddr = strtoull(words[2], NULL, 0);
	job.instrumented_path = count > 4 ? words[4] : NULL;
	AUTO(memory_release) char *origin = NULL;
	struct error *err =
		job.instrumented_path
			? instrumented_binary_origin(job.instrumented_path, words[1], &origin)
			: NULL;
	return err ? err : print_image(&job, words[3]);
}

int main(int argc, char **argv)
{
	AUTO(error_release) struct error *err = run(argc - 1, argv + 1);
	if (err)
		fprintf(stderr, "%s\nhint: %s\n", err->message, err->hint ? err->hint : "none");
	return err ? 1 : 0;
}
