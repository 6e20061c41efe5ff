#include "cli/exhibit_set.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/causal/causal_stacks.h"
#include "base/file.h"
#include "cli/gap_output.h"
#include "formats/import/callgrind_reader.h"
#include "formats/import/recognise.h"
#include "profile/job_directory.h"
#include "profile/origin.h"
#include "profile/sched_run.h"

struct holding {
	/// NULL if it could not be told without reading.
	char *kind;
	string_list paths;
	struct profile_input input;
	struct parallel_summary parallel;
	/// Of hotseat's own causal runs.
	struct causal_runs runs;
	/// Of Coz's. It borrows the input's profile.
	struct causal_runs imported_runs;
	struct curves curves;
};

/// NULL for what is no profile, and for a pipe, which looking would use up. The caller frees it.
static char *kind_of_file(const char *path)
{
	if (!path_is_regular_file(path))
		return NULL;
	if (saved_prediction_is_in(path))
		return string_copy(KIND_PREDICT);
	// Files of different formats are not added together, so each format is a kind of its own.
	const struct import_format *format = import_identify(path);
	if (format)
		return string_copy(format->name);
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	AUTO(error_release)
	struct error *err = import_open(path, (struct input_watcher){0}, &reader);
	return err ? NULL : string_copy(profile_reader_profile(reader)->kind);
}

static char *kind_of_path(const char *path)
{
	// Valgrind leaves an empty file beside those of a run's threads.
	struct stat info;
	if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0)
		return string_copy(callgrind_format.name);
	char *kind = kind_of_file(path);
	AUTO(string_list_release) string_list files = {0};
	if (!kind)
		error_free(job_directory_list(path, &files));
	for (size_t i = 0; !kind && i < files.count; i++)
		kind = kind_of_file(files.items[i]);
	return kind;
}

bool path_holds_profile(const char *path)
{
	AUTO(memory_release) char *kind = kind_of_file(path);
	return kind != NULL;
}

bool path_holds_prediction(const char *path)
{
	return path_is_regular_file(path) && saved_prediction_is_in(path);
}

bool paths_differ_in_kind(const string_list *paths)
{
	AUTO(memory_release) char *first = NULL;
	for (size_t i = 0; paths->count > 1 && i < paths->count; i++) {
		AUTO(memory_release) char *kind = kind_of_path(paths->items[i]);
		if (kind && first && strcmp(kind, first) != 0)
			return true;
		if (!first)
			first = TAKE(kind);
	}
	return false;
}

/// The figures of scheduling profiles do not add up, nor do predictions.
static bool can_join(const struct holding *holding, const char *kind)
{
	return kind && holding->kind && strcmp(holding->kind, kind) == 0 &&
	       strcmp(kind, KIND_SCHED) != 0 && strcmp(kind, KIND_PREDICT) != 0;
}

static void group_path(struct exhibit_set *set, const char *path)
{
	AUTO(memory_release) char *kind = kind_of_path(path);
	VEC_FOREACH(holding, &set->holdings)
		if (can_join(*holding, kind)) {
			string_list_add(&(*holding)->paths, path);
			return;
		}
	struct holding *holding = memory_new(1, sizeof(*holding));
	holding->kind = TAKE(kind);
	string_list_add(&holding->paths, path);
	VEC_PUSH(&set->holdings, holding);
}

static struct error *read_paths(struct profile_input *input, const string_list *paths)
{
	return profile_input_read(input, (const char *const *)paths->items, paths->count);
}

static struct error *read_causal(struct holding *holding)
{
	VEC_FOREACH(path, &holding->paths) {
		struct error *err = causal_runs_add_file(&holding->runs, *path);
		if (err)
			return err;
	}
	causal_runs_stacks(&holding->runs, &holding->input.stacks);
	return NULL;
}

static struct error *read_holding(struct holding *holding, const struct exhibit_request *request)
{
	struct profile_input *input = &holding->input;
	const char *first = holding->paths.items[0];
	if (holding->kind && strcmp(holding->kind, KIND_PREDICT) == 0)
		return saved_prediction_read(first, &input->stacks.profile, &input->stacks.weights);
	if (causal_runs_are_in(first))
		return read_causal(holding);
	bool wants_all = request->is_for_page;
	input->needs = (struct input_needs){.tree = wants_all,
					    .call_log = wants_all,
					    .tracks = wants_all,
					    .window = request->window};
	struct error *err = read_paths(input, &holding->paths);
	if (!err)
		profile_input_tell_of_others(input, first);
	return err;
}

/// Where a part of a job's run lies in each rank's file is known only once the clocks are aligned.
static struct error *read_window_again(struct holding *holding)
{
	struct profile_input *input = &holding->input;
	AUTO(profile_input_release) struct profile_input again = {.needs = {.tracks = true}};
	again.needs.window = input->needs.window;
	again.needs.window.job = &input->job;
	struct error *err = read_paths(&again, &holding->paths);
	if (err)
		return error_wrap(err, "--timeline reads a job twice");
	if (again.stacks.profile.threads.count != input->stacks.profile.threads.count ||
	    again.stacks.profile.functions.count != input->stacks.profile.functions.count)
		return error_hint(
			error_new("%s changed while it was being read", holding->paths.items[0]),
			"wait for the run to end");
	tracks_release(&input->tracks);
	input->tracks = again.tracks;
	again.tracks = (struct tracks){0};
	return NULL;
}

static struct error *analyse_job(struct holding *holding)
{
	struct profile_input *input = &holding->input;
	const struct profile *profile = &input->stacks.profile;
	AUTO(progress_end) struct progress progress = profile_input_announce_replay(input);
	struct error *err =
		parallel_analyse(&input->job, profile, input->analysis ? &input->summary : NULL,
				 &input->stacks.weights, &holding->parallel);
	if (err || !input->analysis)
		return err;
	if (track_window_is_set(&input->needs.window))
		err = read_window_again(holding);
	return err ? err : tracks_add_job(&input->tracks, &input->job, profile);
}

struct exhibit exhibit_of_input(struct profile_input *input, struct metric_id metric,
				const struct stack_filter *filter)
{
	const struct profile *profile = &input->stacks.profile;
	// Finishing for a trace's own metric keeps its samples too.
	struct metric_id finished =
		input->analysis ? profile_find_metric(profile, METRIC_WALL_TIME) : metric;
	profile_input_finish(input, &finished, filter);
	return (struct exhibit){
		.stacks = &input->stacks,
		.metric = metric,
		.summary = input->analysis ? &input->summary : NULL,
		.tracks = input->analysis && input->needs.tracks ? &input->tracks : NULL,
		.costs = profile_is_count(profile) ? &input->costs : NULL,
	};
}

static bool are_own(const struct holding *holding)
{
	bool is_own = true;
	VEC_FOREACH(file, &holding->input.files)
		is_own = is_own && profile_file_is_own(file->path);
	for (size_t i = 0; holding->input.files.count == 0 && i < holding->paths.count; i++)
		is_own = is_own && profile_file_is_own(holding->paths.items[i]);
	return is_own;
}

static struct error *add_exhibit(struct exhibit_set *set, struct holding *holding,
				 const struct exhibit_request *request)
{
	struct profile_input *input = &holding->input;
	const struct profile *profile = &input->stacks.profile;
	bool has_metric =
		request->metric && profile_find_metric(profile, request->metric).index != NO_INDEX;
	struct metric_id metric;
	struct error *err =
		stack_set_find_metric(&input->stacks, has_metric ? request->metric : NULL, &metric);
	bool has_waits = request->is_for_page && input->is_job && !profile_is_count(profile);
	if (!err && has_waits)
		err = analyse_job(holding);
	if (err)
		return err;

	struct exhibit exhibit = exhibit_of_input(input, metric, request->filter);
	exhibit.paths = &holding->paths;
	exhibit.is_metric_named = has_metric;
	exhibit.is_own = request->is_for_page && are_own(holding);
	exhibit.parallel = has_waits ? &holding->parallel : NULL;
	if (strcmp(profile->kind, KIND_CAUSAL) == 0) {
		holding->imported_runs.profile = *profile;
		exhibit.causal =
			holding->runs.profile.kind ? &holding->runs : &holding->imported_runs;
		holding->curves = curves_compute(&exhibit.causal->profile);
		exhibit.curves = &holding->curves;
	}
	VEC_PUSH(&set->exhibits, exhibit);
	return NULL;
}

static struct error *check_request(const struct exhibit_set *set,
				   const struct exhibit_request *request)
{
	bool has_metric = !request->metric;
	bool has_trace = false;
	VEC_FOREACH(holding, &set->holdings) {
		const struct profile *profile = &(*holding)->input.stacks.profile;
		has_metric = has_metric ||
			     profile_find_metric(profile, request->metric).index != NO_INDEX;
		has_trace |= (*holding)->input.analysis != NULL;
		if (stack_filter_is_set(request->filter) &&
		    (set->holdings.count > 1 || strcmp(profile->kind, KIND_RECORD) != 0))
			return error_hint(
				error_new("only the page of a recording can be filtered"),
				"leave out --focus and --ignore; the page can search and zoom");
	}
	if (track_window_is_set(&request->window) && !has_trace)
		return error_hint(error_new("only a trace has a timeline"), "leave out --timeline");
	struct metric_id unused;
	return has_metric ? NULL
			  : stack_set_find_metric(&set->holdings.items[0]->input.stacks,
						  request->metric, &unused);
}

static struct error *check_window(const struct exhibit_set *set, const struct track_window *window)
{
	VEC_FOREACH(exhibit, &set->exhibits)
		if (track_window_is_set(window) && exhibit->tracks &&
		    exhibit->tracks->span_count == 0)
			return error_hint(
				error_new("no call lies in the part that --timeline names"),
				"times count from the start of the run, as in the page's timeline");
	return NULL;
}

struct error *exhibit_set_read(struct exhibit_set *set, const string_list *paths,
			       const struct exhibit_request *request)
{
	VEC_FOREACH(path, paths)
		group_path(set, *path);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < set->holdings.count; i++)
		err = read_holding(set->holdings.items[i], request);
	if (err)
		return err;
	err = check_request(set, request);
	set->is_misused = err != NULL;
	for (size_t i = 0; !err && i < set->holdings.count; i++)
		err = add_exhibit(set, set->holdings.items[i], request);
	if (err)
		return err;
	err = check_window(set, &request->window);
	set->is_misused = err != NULL;
	return err;
}

void exhibit_set_warn(const struct exhibit_set *set)
{
	VEC_FOREACH(holding, &set->holdings)
		if ((*holding)->input.is_job)
			profile_input_warn_of_ranks(&(*holding)->input, (*holding)->parallel.ranks);
		else
			gap_warn_if_cut(&(*holding)->input.stacks.profile);
}

void exhibit_set_release(struct exhibit_set *set)
{
	VEC_FOREACH(entry, &set->holdings) {
		struct holding *holding = *entry;
		curves_release(&holding->curves);
		causal_runs_release(&holding->runs);
		parallel_summary_release(&holding->parallel);
		profile_input_release(&holding->input);
		string_list_release(&holding->paths);
		free(holding->kind);
		free(holding);
	}
	vec_release(&set->holdings);
	vec_release(&set->exhibits);
}
