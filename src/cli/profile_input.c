#include "cli/profile_input.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "analysis/cost_stacks.h"
#include "analysis/cost_views.h"
#include "analysis/fractions.h"
#include "analysis/samples.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/exhibit_set.h"
#include "cli/message.h"
#include "formats/import/recognise.h"
#include "profile/causal_facts.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "profile/job_directory.h"
#include "profile/ranks.h"
#include "profile/simulated.h"
#include "report/mpi/job_caveats.h"

/// A folder with no rank files stands for the anchor of the one OTF2 archive in it, or for the file
/// `data` that `perf record --threads` puts beside `data.0`. Returns that for the caller to free,
/// or NULL.
static char *find_anchor(const char *folder)
{
	DIR *entries = opendir(folder);
	if (!entries)
		return NULL;
	AUTO(memory_release) char *anchor = NULL;
	bool is_alone = true;
	for (const struct dirent *entry; is_alone && (entry = readdir(entries));) {
		const char *name = strcmp(entry->d_name, "data.0") == 0 ? "data" : entry->d_name;
		bool is_anchor = name != entry->d_name || text_ends_with(name, ".otf2");
		is_alone = !(is_anchor && anchor) && !text_ends_with(entry->d_name, ".hot");
		if (is_alone && is_anchor)
			anchor = string_format("%s/%s", folder, name);
	}
	closedir(entries);
	return is_alone ? TAKE(anchor) : NULL;
}

/// 0 for what is no regular file.
static uint64_t file_modified_ns(const char *path)
{
	struct stat info;
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
		return 0;
	return 1 + clock_ns_of(info.st_mtim);
}

/// A job's folder is as new as its newest file.
static uint64_t modified_ns(const char *path)
{
	if (!path_is_folder(path))
		return file_modified_ns(path);
	AUTO(string_list_release) string_list files = {0};
	error_free(job_directory_list(path, &files));
	uint64_t newest_ns = 0;
	VEC_FOREACH(file, &files)
		newest_ns = MAX(newest_ns, file_modified_ns(*file));
	return newest_ns;
}

struct error *profile_input_newest(char **out)
{
	AUTO(globfree) glob_t matches = {0};
	glob("*.hot", 0, NULL, &matches);
	const char *newest = NULL;
	uint64_t newest_ns = 0;
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		uint64_t time_ns = modified_ns(matches.gl_pathv[i]);
		if (time_ns > newest_ns) {
			newest = matches.gl_pathv[i];
			newest_ns = time_ns;
		}
	}
	if (!newest)
		return error_hint(
			error_new("there is no *.hot file in this folder"),
			"name a file, or make one with `hotseat trace`, `record` or `count`");
	*out = string_copy(newest);
	return NULL;
}

struct opening {
	const char *path;
	struct progress progress;
};

static void show_opening(void *context, uint64_t read_bytes)
{
	struct opening *opening = context;
	progress_update(&opening->progress, "read %s of %s", text_size((double)read_bytes).text,
			opening->path);
}

struct error *profile_input_open(const char *path, struct profile_reader **out)
{
	struct opening opening = {path, progress_begin()};
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err =
		import_open(path, (struct input_watcher){show_opening, &opening}, &reader);
	progress_end(&opening.progress);
	if (err && path_holds_prediction(path)) {
		error_free(err);
		return error_hint(error_new("%s is a prediction, and has no measurements", path),
				  "`hotseat report` shows it, alone or beside profiles");
	}
	if (err)
		return err;
	if (profile_is_imported(profile_reader_profile(reader))) {
		*out = TAKE(reader);
		return NULL;
	}
	const char *kind = profile_reader_profile(reader)->kind;
	if (strcmp(kind, KIND_CAUSAL) == 0)
		return error_hint(
			error_new("%s is a causal profile, and has no stacks or calls", path),
			"name its file to `hotseat report` or to `hotseat export --format coz`");
	if (strcmp(kind, KIND_TRACE) != 0 && strcmp(kind, KIND_RECORD) != 0 &&
	    strcmp(kind, KIND_COUNT) != 0 && strcmp(kind, KIND_SCHED) != 0)
		return error_hint(
			error_new(
				"%s is a profile of the kind '%s', not a trace, a recording or a count",
				path, kind),
			"open it with the hotseat that wrote it");
	*out = TAKE(reader);
	return NULL;
}

void profile_input_show_progress(struct progress *progress, const char *path,
				 const struct profile_reader *reader)
{
	// Batches can be tiny, and formatting a size for each would take longer than reading them.
	if (clock_now_ns() >= progress->next_draw_ns)
		progress_update(progress, "read %s of %s",
				text_size((double)profile_reader_offset(reader)).text, path);
}

static void add_records(struct profile_input *input, struct profile_merge *merge,
			struct profile_records *records)
{
	if (records->weights) {
		profile_merge_weights(merge, records->weights);
		stack_set_add(&input->stacks, records->weights);
	} else if (records->costs) {
		profile_merge_costs(merge, records->costs);
		cost_set_add(&input->costs, merge->whole, records->costs);
	} else if (input->analysis) {
		profile_merge_batch(merge, &records->events);
		analysis_add(input->analysis, &records->events);
		if (input->needs.tracks)
			tracks_add(&input->tracks, merge->whole, &records->events);
		if (input->is_job && input->needs.call_log)
			call_log_add(&input->job.log, merge->whole, &records->events);
	}
}

static struct error *check_fits(const struct profile_input *input, const char *path,
				const struct profile *part)
{
	const struct profile *whole = &input->stacks.profile;
	if (whole->kind && (strcmp(whole->kind, part->kind) != 0 ||
			    strcmp(profile_noun(whole), profile_noun(part)) != 0))
		return error_hint(error_new("%s is a %s, and cannot be added to a %s", path,
					    profile_noun(part), profile_noun(whole)),
				  "report them one at a time");
	if (input->is_job)
		return job_check_file(&input->job, path, part);
	if (input->files.count > 0 && profile_is_of_job(part))
		return error_hint(error_new("%s is part of a parallel job, and %s is not", path,
					    input->files.items[0].path),
				  "report them one at a time");
	return NULL;
}

/// Figures of different parts or simulations make no sense as a sum.
static struct error *check_counts_alike(const struct profile *whole, const char *path,
					const struct profile *part)
{
	static const char *const conditions[] = {FACT_COUNTED_PART, FACT_CACHES, FACT_CYCLE_MODEL};
	for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++) {
		const char *earlier = profile_text(whole, FACT_OF_RUN, 0, conditions[i]);
		const char *own = profile_text(part, FACT_OF_RUN, 0, conditions[i]);
		if (strcmp(earlier ?: "", own ?: "") != 0)
			return error_hint(
				error_new(
					"%s cannot be added to the earlier files, as they differ in the %s",
					path, conditions[i] + strlen(FACT_CONDITION)),
				"report them one at a time, or compare them with `hotseat diff`");
	}
	return NULL;
}

/// What is being read, and how it was named.
struct reading {
	struct profile_input *input;
	struct progress progress;
	/// It is one file.
	bool is_alone;
	/// That file has turned out to hold all the ranks of a job, and must be read again as one.
	bool found_job;
};

static bool holds_whole_job(const struct profile *part)
{
	return profile_is_of_job(part) && profile_rank(part) == NO_INDEX;
}

static struct error *add_file(struct reading *reading, const char *path,
			      struct profile_reader *reader)
{
	struct profile_input *input = reading->input;
	const struct profile *part = profile_reader_profile(reader);
	if (input->files.count == 0 && !input->is_job)
		input->is_job = reading->is_alone ? holds_whole_job(part) : profile_is_of_job(part);
	struct error *err = check_fits(input, path, part);
	if (err)
		return err;
	input->costs.by_thread = input->needs.threads;
	input->tracks.window = input->needs.window;
	if (!input->analysis && strcmp(part->kind, KIND_TRACE) == 0)
		input->analysis = analysis_new(input->needs.tree);

	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &input->stacks.profile, .part = part};
	// A launcher's file says what it is only once a rank has started MPI.
	bool may_be_job = reading->is_alone && !input->is_job && file_modified_ns(path) > 0;
	uint64_t revision = part->fact_revision;
	for (struct profile_records records; profile_reader_next_records(reader, &records);) {
		if (may_be_job && revision != part->fact_revision && holds_whole_job(part))
			break;
		revision = part->fact_revision;
		add_records(input, &merge, &records);
		profile_input_show_progress(&reading->progress, path, reader);
	}
	// The ranks of a job have one command line, but may have different processors.
	if (input->files.count > 0 && !input->is_job &&
	    (err = check_counts_alike(merge.whole, path, part)))
		return err;
	reading->found_job = may_be_job && holds_whole_job(part);
	profile_merge_finish(&merge);
	if (input->is_job)
		job_add_file(&input->job, path, &merge);
	VEC_PUSH(&input->files,
		 (struct input_file){string_copy(path), profile_reader_offset(reader)});
	return NULL;
}

static struct error *open_ahead(const char *path, struct profile_reader **out)
{
	struct error *err = profile_input_open(path, out);
	if (!err)
		profile_reader_read_ahead(*out);
	return err;
}

/// A file that cannot be read is only noted: its rank may have died before it wrote anything.
static struct error *add_rank_file(struct reading *reading, const char *path)
{
	string_list *unreadable = &reading->input->job.unreadable;
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release) struct error *err = open_ahead(path, &reader);
	if (err) {
		string_list_add(unreadable, err->message);
		return NULL;
	}
	const struct profile *part = profile_reader_profile(reader);
	if (profile_is_of_job(part))
		return add_file(reading, path, reader);
	const char *damage = profile_text(part, FACT_OF_RUN, 0, FACT_DAMAGE);
	if (!damage)
		return error_hint(error_new("%s is not a rank of a parallel job", path),
				  "a folder is read as one job; name other files one by one");
	string_list_add(unreadable, damage);
	return NULL;
}

static struct error *add_folder(struct reading *reading, const char *path)
{
	AUTO(string_list_release) string_list files = {0};
	struct error *err = job_directory_list(path, &files);
	size_t earlier_count = reading->input->files.count;
	for (size_t i = 0; !err && i < files.count; i++)
		err = add_rank_file(reading, files.items[i]);
	if (err || reading->input->files.count > earlier_count)
		return err;
	if (files.count == 0)
		return error_hint(error_new("the folder %s has no *.hot file", path),
				  "name a profile, or the folder that a parallel job wrote");
	return error_hint(error_new("no rank in %s can be read: %s", path,
				    VEC_LAST(&reading->input->job.unreadable)),
			  "copy the folder again, or repeat the run");
}

static struct error *add_path(struct reading *reading, const char *given)
{
	AUTO(memory_release) char *anchor = find_anchor(given);
	const char *path = anchor ? anchor : given;
	if (path_is_folder(path))
		return add_folder(reading, path);
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = open_ahead(path, &reader);
	return err ? err : add_file(reading, path, reader);
}

/// Another tool may leave a file without data among those of one run, as Valgrind does.
static struct error *add_paths(struct reading *reading, const char *const *paths, size_t count)
{
	struct profile *whole = &reading->input->stacks.profile;
	AUTO(error_release) struct error *first_empty = NULL;
	AUTO(string_list_release) string_list empty = {0};
	for (size_t i = 0; i < count; i++) {
		AUTO(error_release) struct error *err = add_path(reading, paths[i]);
		if (!err)
			continue;
		if (err->system_code != ENODATA)
			return TAKE(err);
		string_list_add(&empty, paths[i]);
		if (!first_empty)
			first_empty = TAKE(err);
	}
	if (!profile_is_imported(whole))
		return TAKE(first_empty);
	VEC_FOREACH(path, &empty)
		profile_add_warning(whole, "%s has no measurements in it", *path);
	return NULL;
}

/// The reports of a count have no table of ranks to say these things.
static void note_rank_warnings(const struct job *job, struct profile *whole)
{
	AUTO(string_list_release) string_list warnings = job_rank_warnings(job, whole, NULL);
	VEC_FOREACH(warning, &warnings)
		profile_add_warning(whole, "%s", *warning);
}

static void reading_release(struct reading *reading)
{
	progress_end(&reading->progress);
}

struct error *profile_input_read(struct profile_input *input, const char *const *paths,
				 size_t count)
{
	AUTO(reading_release)
	struct reading reading = {input, progress_begin(),
				  .is_alone = count == 1 && !path_is_folder(paths[0])};
	struct error *err = add_paths(&reading, paths, count);
	if (!err && reading.found_job) {
		struct input_needs needs = input->needs;
		profile_input_release(input);
		*input = (struct profile_input){needs, .is_job = true};
		err = add_path(&reading, paths[0]);
	}
	if (err)
		return err;

	struct profile *whole = &input->stacks.profile;
	if (input->is_job)
		job_finish(&input->job, whole);
	input->is_job = input->job.ranks.count > 0;
	if (input->is_job && profile_is_count(whole))
		note_rank_warnings(&input->job, whole);
	cost_set_settle(&input->costs, whole);
	if (profile_is_imported(whole) && !input->analysis && !profile_is_count(whole))
		stack_set_join_fractions(&input->stacks);
	if (!input->analysis)
		return NULL;
	// A trace that is cut short may end before it names its metric.
	if (profile_find_metric(whole, METRIC_WALL_TIME).index == NO_INDEX)
		profile_add_metric(whole, (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	input->summary = analysis_finish(input->analysis, whole);
	tracks_finish(&input->tracks);
	summary_add_samples(&input->summary, whole, &input->stacks.weights);
	return NULL;
}

bool profile_input_is_sampled(const struct profile_input *input, struct metric_id metric)
{
	return !input->analysis ||
	       input->stacks.profile.metrics.items[metric.index].basis == BASIS_SAMPLED;
}

struct error *profile_input_check_has_stacks(const struct profile_input *input,
					     struct metric_id metric)
{
	const char *name = input->stacks.profile.metrics.items[metric.index].name;
	if (profile_input_is_sampled(input, metric) || strcmp(name, METRIC_WALL_TIME) == 0)
		return NULL;
	return error_hint(error_new("the counter %s is not summed by stack", name),
			  "`hotseat report` has it by function, and --format otf2 by call");
}

void profile_input_finish(struct profile_input *input, struct metric_id *metric,
			  const struct stack_filter *filter)
{
	if (profile_is_count(&input->stacks.profile) && input->needs.tree)
		stack_set_add_estimated_paths(&input->stacks, &input->costs.functions);
	else if (profile_is_count(&input->stacks.profile))
		stack_set_add_functions(&input->stacks, &input->costs.functions);
	else if (!profile_input_is_sampled(input, *metric))
		stack_set_add_call_tree(&input->stacks, &input->summary.tree);
	else if (input->analysis)
		stack_set_keep_sampled(&input->stacks, metric);
	stack_set_settle(&input->stacks, filter);
}

struct error *profile_input_views(const struct profile_input *input,
				  const struct view_request *request, struct views *out)
{
	if (profile_is_count(&input->stacks.profile))
		return views_compute_costs(&input->stacks, &input->costs, request, out);
	return views_compute(&input->stacks, request, out);
}

void profile_input_tell_of_others(const struct profile_input *input, const char *path)
{
	const struct profile *profile = &input->stacks.profile;
	AUTO(memory_release) char *successor = job_directory_successor(path);
	if (successor)
		message_note("a later job wrote %s", successor);
	if (input->is_job || profile_rank(profile) == NO_INDEX)
		return;
	AUTO(memory_release) char *folder = path_folder(path);
	message_note("this is only rank %u; for the whole job, name its folder, %s",
		     profile_rank(profile), folder);
}

struct progress profile_input_announce_replay(const struct profile_input *input)
{
	struct progress progress = progress_begin();
	if (input->job.log.spool.has_file)
		progress_hurry(&progress);
	progress_update(&progress, "matching the messages of %s ranks",
			text_count(input->job.ranks.count).text);
	return progress;
}

void profile_input_warn_of_ranks(const struct profile_input *input, const struct rank_times *times)
{
	AUTO(string_list_release)
	string_list warnings = job_rank_warnings(&input->job, &input->stacks.profile, times);
	VEC_FOREACH(warning, &warnings)
		message_warn(error_new("%s", *warning));
}

int profile_input_fail(const struct profile_input *input, struct error *err)
{
	return message_fail(input->stacks.profile.metrics.count ? STATUS_USAGE : STATUS_FAILED,
			    err);
}

void profile_input_release(struct profile_input *input)
{
	VEC_FOREACH(file, &input->files)
		free(file->path);
	vec_release(&input->files);
	job_release(&input->job);
	analysis_release(&input->analysis);
	summary_release(&input->summary);
	tracks_release(&input->tracks);
	cost_set_release(&input->costs);
	stack_set_release(&input->stacks);
}
