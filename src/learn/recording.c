#include "learn/recording.h"

#include <string.h>

#include "analysis/analysis.h"
#include "analysis/stack_set.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/reader.h"
#include "symbols/names.h"

static bool is_profile(const char *path)
{
	FILE *stream = fopen(path, "rbe");
	if (!stream)
		return false;
	char magic[FORMAT_MAGIC_BYTES];
	bool matches = fread(magic, sizeof(magic), 1, stream) == 1 &&
		       memcmp(magic, FORMAT_MAGIC, sizeof(magic)) == 0;
	fclose(stream);
	return matches;
}

static struct summary summarise(struct profile_reader *reader)
{
	AUTO(analysis_release) struct analysis *analysis = analysis_new(false);
	for (struct event_batch batch; profile_reader_next(reader, &batch);)
		analysis_add(analysis, &batch);
	return analysis_finish(analysis, profile_reader_profile(reader));
}

static bool has_gaps(const struct profile *profile)
{
	static const char *const signs[] = {FACT_DAMAGE,      FACT_SIGNAL,	 FACT_STOPPED_EARLY,
					    FACT_LOST_EVENTS, FACT_LOST_SAMPLES, FACT_THROTTLES};
	for (size_t i = 0; i < ARRAY_LENGTH(signs); i++) {
		const struct fact *fact = profile_find_fact(profile, FACT_OF_RUN, 0, signs[i]);
		if (fact && (fact->text || fact->number != 0))
			return true;
	}
	return false;
}

static void read_trace(struct profile_reader *reader, struct labels *out)
{
	AUTO(summary_release) struct summary summary = summarise(reader);
	const struct profile *profile = profile_reader_profile(reader);

	out->caveats = (struct label_caveats){true, has_gaps(profile) || summary.untimed_calls > 0};
	VEC_FOREACH(stats, &summary.functions) {
		const struct function *function = &profile->functions.items[stats->function.index];
		labels_add(out, (struct label){
					.symbol = function->symbol,
					.file = path_base_name(function->file),
					.time = (double)stats->self_ns,
					.calls = (double)call_stats_calls(stats),
				});
	}
}

/// By stack: the innermost function that is in a program and has code of its own, or NO_INDEX.
/// The caller frees the result.
static uint32_t *find_credited(const struct profile *profile)
{
	AUTO(memory_release) bool *is_program = memory_new(profile->modules.count, sizeof(bool));
	for (size_t i = 0; i < profile->modules.count; i++)
		is_program[i] = module_is_program(&profile->modules.items[i]);
	uint32_t *credited = indices_new(profile->stacks.count);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		const struct frame *frame = &profile->frames.items[stack.frame.index];
		const struct function *function = &profile->functions.items[frame->function.index];
		if (!frame->inlined && is_program[function->module.index] &&
		    !text_ends_with(function->symbol, PLT_SUFFIX))
			credited[i] = frame->function.index;
		else if (!stack_is_base(stack.parent))
			credited[i] = credited[stack.parent.index];
	}
	return credited;
}

/// A function gets the samples of what is inlined into it, and of the library code that it calls.
static void read_samples(struct profile_reader *reader, struct labels *out)
{
	AUTO(stack_set_release) struct stack_set stacks = {0};
	for (const weight_list *weights; (weights = profile_reader_next_weights(reader));)
		stack_set_add(&stacks, weights);
	const struct profile *profile = profile_reader_profile(reader);
	AUTO(memory_release) uint32_t *credited = find_credited(profile);
	AUTO(memory_release)
	uint64_t *values = memory_new(profile->functions.count, sizeof(*values));
	VEC_FOREACH(weight, &stacks.weights)
		if (weight->metric.index == 0 && credited[weight->stack.index] != NO_INDEX)
			values[credited[weight->stack.index]] += weight->value;

	out->caveats.has_gaps = has_gaps(profile);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		if (values[i] > 0)
			labels_add(out,
				   (struct label){function->symbol, path_base_name(function->file),
						  .time = (double)values[i]});
	}
}

static struct error *read_profile(const char *path, struct labels *out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_reader_open(path, &reader);
	if (err)
		return err;
	if (strcmp(profile_reader_profile(reader)->kind, KIND_RECORD) == 0)
		read_samples(reader, out);
	else
		read_trace(reader, out);
	return NULL;
}

struct error *recording_read(const char *path, struct labels *out)
{
	if (is_profile(path))
		return read_profile(path, out);

	AUTO(buffer_release) struct buffer file = {0};
	struct error *err = file_read(path, &file);
	if (err)
		return err;
	err = labels_parse(file.bytes, file.size, out);
	return err ? error_wrap(err, "labels %s", path) : NULL;
}
