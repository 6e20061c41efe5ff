#include "learn/recording.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/stack_set.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/job_directory.h"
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

/// One file, read to its end.
struct measured_file {
	struct profile_reader *reader;
	const struct profile *profile;
	struct summary summary;
	struct stack_set stacks;
};

static void measured_file_release(struct measured_file *file)
{
	summary_release(&file->summary);
	stack_set_release(&file->stacks);
	profile_reader_release(&file->reader);
}

static struct error *measured_file_read(const char *path, struct measured_file *out)
{
	struct error *err = profile_reader_open(path, &out->reader);
	if (err)
		return err;
	AUTO(analysis_release) struct analysis *analysis = analysis_new(false);
	for (struct profile_records records; profile_reader_next_records(out->reader, &records);)
		if (records.weights)
			stack_set_add(&out->stacks, records.weights);
		else
			analysis_add(analysis, &records.events);
	out->profile = profile_reader_profile(out->reader);
	out->summary = analysis_finish(analysis, out->profile);
	return NULL;
}

/// By stack: the innermost function that has code of its own in one of the modules, or NO_INDEX.
/// The caller frees the result.
static uint32_t *find_innermost(const struct profile *profile, const bool *is_wanted)
{
	uint32_t *innermost = indices_new(profile->stacks.count);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct stack stack = profile->stacks.items[i];
		const struct frame *frame = &profile->frames.items[stack.frame.index];
		const struct function *function = &profile->functions.items[frame->function.index];
		if (!frame->inlined && is_wanted[function->module.index] &&
		    !text_ends_with(function->symbol, PLT_SUFFIX))
			innermost[i] = frame->function.index;
		else if (!stack_is_base(stack.parent))
			innermost[i] = innermost[stack.parent.index];
	}
	return innermost;
}

/// The samples of a recording's first metric, or those that were taken beside a trace.
static bool is_label(const struct profile *profile, const struct weight *weight)
{
	if (strcmp(profile->kind, KIND_RECORD) == 0)
		return weight->metric.index == 0;
	return strcmp(profile->metrics.items[weight->metric.index].name, METRIC_CPU_TIME) == 0;
}

/// A function gets the samples of what is inlined into it, and of the library code that it calls.
/// Returns how many samples there are.
static uint64_t credit_samples(const struct measured_file *file, const string_list *own_modules,
			       double *times)
{
	const struct profile *profile = file->profile;
	AUTO(memory_release) bool *is_wanted = memory_new(profile->modules.count, sizeof(bool));
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		is_wanted[i] = module_is_program(module) ||
			       string_list_contains(own_modules, path_base_name(module->path));
	}
	AUTO(memory_release) uint32_t *credited = find_innermost(profile, is_wanted);
	uint64_t samples = 0;
	VEC_FOREACH(weight, &file->stacks.weights)
		if (is_label(profile, weight) && credited[weight->stack.index] != NO_INDEX) {
			times[credited[weight->stack.index]] += (double)weight->value;
			samples += weight->samples;
		}
	return samples;
}

/// By function: its samples, or for a trace without any its traced time. The caller frees the
/// result.
static double *find_times(const struct measured_file *file, const string_list *own_modules,
			  struct label_caveats *caveats)
{
	const struct profile *profile = file->profile;
	double *times = memory_new(profile->functions.count, sizeof(*times));
	caveats->has_gaps |= has_gaps(profile);
	uint64_t samples = credit_samples(file, own_modules, times);
	caveats->samples += samples;
	if (samples > 0 || strcmp(profile->kind, KIND_RECORD) == 0)
		return times;
	caveats->from_trace = true;
	caveats->has_gaps |= file->summary.untimed_calls > 0;
	VEC_FOREACH(stats, &file->summary.functions)
		if (!profile_text(profile, FACT_OF_FUNCTION, stats->function.index, FACT_REGION))
			times[stats->function.index] = (double)stats->self_ns;
	return times;
}

static bool was_traced_throughout(const struct profile *profile, struct function_id function)
{
	return !profile_find_fact(profile, FACT_OF_FUNCTION, function.index, FACT_TRACED_FROM_NS) &&
	       profile_count(profile, FACT_OF_FUNCTION, function.index, FACT_TIMES_DROPPED) == 0;
}

static struct error *add_labels(const char *path, const string_list *own_modules,
				struct labels *out)
{
	AUTO(measured_file_release) struct measured_file file = {0};
	struct error *err = measured_file_read(path, &file);
	if (err)
		return err;
	const struct profile *profile = file.profile;
	AUTO(memory_release) double *times = find_times(&file, own_modules, &out->caveats);
	AUTO(memory_release) double *calls = memory_new(profile->functions.count, sizeof(*calls));
	VEC_FOREACH(stats, &file.summary.functions)
		if (was_traced_throughout(profile, stats->function))
			calls[stats->function.index] = (double)call_stats_calls(stats);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		if (times[i] > 0 || calls[i] > 0)
			labels_add(out,
				   (struct label){function->symbol, path_base_name(function->file),
						  times[i], calls[i]});
	}
	return NULL;
}

/// Adds the path itself, or the files of a job's directory. Adds nothing for a label file.
static struct error *list_profiles(const char *path, string_list *out)
{
	struct stat info;
	bool is_directory = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
	if (!is_directory) {
		if (is_profile(path))
			string_list_add(out, path);
		return NULL;
	}
	struct error *err = job_directory_list(path, out);
	if (err || out->count > 0)
		return err;
	return error_hint(error_new("the directory %s holds no profile", path),
			  "name a profile, or the directory that a job's ranks wrote to");
}

struct error *recording_read(const char *path, const string_list *own_modules, struct labels *out)
{
	AUTO(string_list_release) string_list profiles = {0};
	struct error *err = list_profiles(path, &profiles);
	for (size_t i = 0; !err && i < profiles.count; i++)
		err = add_labels(profiles.items[i], own_modules, out);
	if (err || profiles.count > 0)
		return err;

	AUTO(buffer_release) struct buffer file = {0};
	err = file_read(path, &file);
	if (err)
		return err;
	err = labels_parse(file.bytes, file.size, out);
	return err ? error_wrap(err, "labels %s", path) : NULL;
}

static struct recorded_module *intern_module(recorded_modules *modules, const struct module *module)
{
	VEC_FOREACH(known, modules)
		if (strcmp(known->path, module->path) == 0 &&
		    strcmp(known->build_id, module->build_id) == 0)
			return known;
	VEC_PUSH(modules, (struct recorded_module){.path = string_copy(module->path),
						   .build_id = string_copy(module->build_id),
						   .is_program = module_is_program(module)});
	return &VEC_LAST(modules);
}

static struct error *add_modules(const char *path, recorded_modules *out)
{
	AUTO(measured_file_release) struct measured_file file = {0};
	struct error *err = measured_file_read(path, &file);
	if (err)
		return err;
	const struct profile *profile = file.profile;
	struct label_caveats caveats = {0};
	AUTO(memory_release) double *times = find_times(&file, &(string_list){0}, &caveats);
	AUTO(memory_release) double *totals = memory_new(profile->modules.count, sizeof(*totals));
	for (size_t i = 0; i < profile->functions.count; i++)
		totals[profile->functions.items[i].module.index] += times[i];
	for (size_t i = 0; i < profile->modules.count; i++)
		intern_module(out, &profile->modules.items[i])->time += totals[i];
	return NULL;
}

struct error *recording_read_modules(const char *path, recorded_modules *out)
{
	AUTO(string_list_release) string_list profiles = {0};
	struct error *err = list_profiles(path, &profiles);
	for (size_t i = 0; !err && i < profiles.count; i++)
		err = add_modules(profiles.items[i], out);
	return err;
}

void recorded_modules_release(recorded_modules *modules)
{
	VEC_FOREACH(module, modules) {
		free(module->path);
		free(module->build_id);
	}
	vec_release(modules);
}
