#include "cli/profile_input.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/message.h"
#include "profile/merge.h"

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec ? a.tv_nsec > b.tv_nsec : a.tv_sec > b.tv_sec;
}

struct error *profile_input_newest(char **out)
{
	AUTO(globfree) glob_t matches = {0};
	glob("*.hot", 0, NULL, &matches);
	const char *newest = NULL;
	struct timespec newest_time = {0};
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		struct stat info;
		if (stat(matches.gl_pathv[i], &info) != 0 || !S_ISREG(info.st_mode))
			continue;
		if (!newest || is_later(info.st_mtim, newest_time)) {
			newest = matches.gl_pathv[i];
			newest_time = info.st_mtim;
		}
	}
	if (!newest)
		return error_hint(
			error_new("there is no *.hot file in this folder"),
			"name a file, or make one with `hotseat trace` or `hotseat record`");
	*out = string_copy(newest);
	return NULL;
}

struct error *profile_input_open(const char *path, struct profile_reader **out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_reader_open(path, &reader);
	if (err)
		return err;
	const char *kind = profile_reader_profile(reader)->kind;
	if (strcmp(kind, KIND_TRACE) != 0 && strcmp(kind, KIND_RECORD) != 0)
		return error_hint(
			error_new("%s is a profile of the kind '%s', not a trace or a recording",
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

void profile_input_warn_if_cut(const struct profile *profile)
{
	AUTO(memory_release) char *reason = profile_cut_short_reason(profile);
	if (reason)
		message_warn(error_new("this %s is cut short: %s", profile_noun(profile), reason));
}

/// Returns false at the end of the file.
static bool add_next(struct profile_input *input, struct profile_reader *reader,
		     struct profile_merge *merge)
{
	if (input->analysis) {
		struct event_batch batch;
		if (!profile_reader_next(reader, &batch))
			return false;
		profile_merge_batch(merge, &batch);
		analysis_add(input->analysis, &batch);
		return true;
	}
	weight_list *weights = profile_reader_next_weights(reader);
	if (!weights)
		return false;
	profile_merge_weights(merge, weights);
	stack_set_add(&input->stacks, weights);
	return true;
}

struct error *profile_input_add(struct profile_input *input, const char *path)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_input_open(path, &reader);
	if (err)
		return err;
	struct profile *whole = &input->stacks.profile;
	const struct profile *part = profile_reader_profile(reader);
	if (whole->kind && strcmp(whole->kind, part->kind) != 0)
		return error_hint(error_new("%s is a %s, and cannot be added to a %s", path,
					    profile_noun(part), profile_noun(whole)),
				  "report them one at a time");
	if (!input->analysis && strcmp(part->kind, KIND_TRACE) == 0)
		input->analysis = analysis_new(input->with_tree);

	AUTO(profile_merge_release) struct profile_merge merge = {.whole = whole, .part = part};
	AUTO(progress_end) struct progress progress = progress_begin();
	while (add_next(input, reader, &merge))
		profile_input_show_progress(&progress, path, reader);
	profile_merge_finish(&merge);
	// A trace that is cut short may end before it names its one metric.
	if (input->analysis && whole->metrics.count == 0)
		profile_add_metric(whole, (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	return NULL;
}

void profile_input_finish(struct profile_input *input, const struct stack_filter *filter)
{
	if (input->analysis) {
		input->summary = analysis_finish(input->analysis, &input->stacks.profile);
		stack_set_add_call_tree(&input->stacks, &input->summary.tree);
	}
	stack_set_settle(&input->stacks, filter);
}

int profile_input_fail(const struct profile_input *input, struct error *err)
{
	return message_fail(input->stacks.profile.metrics.count ? STATUS_USAGE : STATUS_FAILED,
			    err);
}

void profile_input_release(struct profile_input *input)
{
	analysis_release(&input->analysis);
	summary_release(&input->summary);
	stack_set_release(&input->stacks);
}
