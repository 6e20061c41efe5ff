#include "count/harvest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "count/image_costs.h"
#include "count/simulated_costs.h"
#include "profile/facts.h"

struct raw_file {
	char *path;
	uint64_t start_ns;
	/// The engine has said that the image is over.
	bool has_ended;
	bool is_process_gone;
};

typedef VEC(struct raw_file) raw_file_list;

static void raw_file_list_release(raw_file_list *files)
{
	VEC_FOREACH(file, files)
		free(file->path);
	vec_release(files);
}

/// In the order of their starts. A file without a header has no counts yet.
static raw_file_list list_files(const char *folder)
{
	raw_file_list files = {0};
	DIR *entries = opendir(folder);
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		if (!text_ends_with(entry->d_name, COUNT_FILE_SUFFIX))
			continue;
		AUTO(memory_release) char *path = string_format("%s/%s", folder, entry->d_name);
		AUTO(fd_close) int fd = file_open_in_root(-1, path);
		// One that cannot be opened is listed, so that its loss is told in the end.
		struct count_header header = {0};
		if (fd < 0 || raw_header_read(fd, &header))
			VEC_PUSH(&files, (struct raw_file){
						 .path = TAKE(path),
						 .start_ns = header.start_ns,
						 .has_ended = header.ending != COUNT_ENDING_NONE,
						 .is_process_gone = header.pid <= 0 ||
								    (kill(header.pid, 0) != 0 &&
								     errno == ESRCH),
					 });
	}
	if (entries)
		closedir(entries);
	VEC_SORT_BY(&files, start_ns);
	return files;
}

static void add_thread(struct harvest *harvest, struct image_costs *work,
		       const struct count_thread *raw, uint64_t *slots)
{
	struct profile *profile = harvest->sites.profile;
	struct thread thread = {(uint32_t)raw->pid, (uint32_t)raw->tid, raw->name,
				path_base_name(work->image->program)};
	struct thread_id id = profile_add_thread(profile, thread);
	harvest->costs.count = 0;
	image_costs_add_thread(work, id, slots, &harvest->costs);
	simulated_costs_add_thread(harvest->simulation, work, id, slots, &harvest->costs);
	cost_set_add(harvest->sums, profile, &harvest->costs);
	// The writer gives the same error again at the end.
	error_free(profile_writer_costs(harvest->writer, &harvest->costs));
}

static void add_file(struct harvest *harvest, const char *path)
{
	AUTO(fd_close) int fd = file_open_in_root(-1, path);
	unlink(path);
	AUTO(raw_image_release) struct raw_image image = {0};
	AUTO(error_release) struct error *err = raw_image_read(fd, &image);
	if (err) {
		AUTO(memory_release)
		char *reason = string_format("the counts in the engine's file %s are lost, as %s",
					     path_base_name(path),
					     fd < 0 ? "it cannot be opened" : err->message);
		profile_set_text(harvest->sites.profile, FACT_STOPPED_EARLY, reason);
		return;
	}
	harvest->killed_processes += image.header.ending == COUNT_ENDING_SIGNAL;
	simulated_costs_add_image(harvest->simulation, &image);
	AUTO(image_costs_release)
	struct image_costs work = image_costs_begin(&image, &harvest->sites);
	AUTO(memory_release) uint64_t *slots = memory_new(image.header.slot_count, sizeof(*slots));
	VEC_FOREACH(thread, &image.threads) {
		if (raw_thread_read_slots(fd, &image, thread, slots))
			add_thread(harvest, &work, thread->start, slots);
		else
			harvest->lost_threads++;
	}
}

bool harvest_ended(struct harvest *harvest, uint64_t duration_ns)
{
	uint64_t end_ns = clock_now_ns() + duration_ns;
	AUTO(raw_file_list_release) raw_file_list files = list_files(harvest->folder);
	VEC_FOREACH(file, &files) {
		// Neither is enough alone: threads outlast an ending, and ids belong to namespaces.
		if (!file->has_ended || !file->is_process_gone)
			continue;
		add_file(harvest, file->path);
		if (clock_now_ns() > end_ns)
			return false;
	}
	return true;
}

void harvest_finish(struct harvest *harvest)
{
	AUTO(raw_file_list_release) raw_file_list files = list_files(harvest->folder);
	size_t running = 0;
	VEC_FOREACH(file, &files) {
		add_file(harvest, file->path);
		running += !file->has_ended && !file->is_process_gone;
	}
	site_table_note_shortfalls(&harvest->sites);

	struct profile *profile = harvest->sites.profile;
	bool is_first_killed = profile_count(profile, FACT_OF_RUN, 0, FACT_SIGNAL) > 0;
	size_t killed =
		harvest->killed_processes - (is_first_killed && harvest->killed_processes > 0);
	profile_set_count(profile, FACT_KILLED_CHILDREN, killed);
	if (killed > 0)
		profile_add_warning(
			profile, "a signal ended %zu child process%s; the counts hold up to there",
			killed, killed == 1 ? "" : "es");
	profile_set_count(profile, FACT_HAS_LEFT_RUNNING, running > 0);
	if (running > 0)
		profile_add_warning(
			profile,
			"the program left %zu process%s running, counted only so far; have it wait for its children",
			running, running == 1 ? "" : "es");
	if (harvest->lost_threads > 0)
		profile_add_warning(
			profile, "the counts of %zu thread%s are missing, as too many ran at once",
			harvest->lost_threads, text_plural(harvest->lost_threads));
}

void harvest_release(struct harvest *harvest)
{
	site_table_release(&harvest->sites);
	vec_release(&harvest->costs);
}
