#include "learn/recording.h"

#include <math.h>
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

static bool starts_as_profile(const void *bytes, size_t size)
{
	return size >= FORMAT_MAGIC_BYTES && memcmp(bytes, FORMAT_MAGIC, FORMAT_MAGIC_BYTES) == 0;
}

bool recording_is_profile(const char *path)
{
	// A look into a pipe would take its start away.
	FILE *stream = path_is_regular_file(path) ? fopen(path, "rbe") : NULL;
	if (!stream)
		return false;
	char magic[FORMAT_MAGIC_BYTES];
	bool matches = starts_as_profile(magic, fread(magic, 1, sizeof(magic), stream));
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
	if (profile_is_count(profile_reader_profile(out->reader)))
		return error_hint(error_new("%s has counts of instructions, not times", path),
				  "measure the program with `hotseat record` or `hotseat trace`");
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

/// What one file measured.
struct tally {
	/// [functions]
	struct amount *functions;
	/// The samples with no function of a program or an own library on their stacks.
	struct amount outside;
	/// There are no samples, and the times are those of the traced calls.
	bool from_trace;
};

static void tally_release(struct tally *tally)
{
	free(tally->functions);
}

/// A function gets the samples of what is inlined into it, and of the library code that it calls.
/// Returns false if there are none at all.
static bool credit_samples(const struct measured_file *file, const enum likeness *likenesses,
			   struct tally *tally)
{
	const struct profile *profile = file->profile;
	AUTO(memory_release) bool *is_wanted = memory_new(profile->modules.count, sizeof(bool));
	for (size_t i = 0; i < profile->modules.count; i++)
		is_wanted[i] = module_is_program(&profile->modules.items[i]) ||
			       (likenesses && likenesses[i] != LIKENESS_NONE);
	AUTO(memory_release) uint32_t *credited = find_innermost(profile, is_wanted);
	bool has_samples = false;
	VEC_FOREACH(weight, &file->stacks.weights) {
		if (!is_label(profile, weight))
			continue;
		uint32_t function = credited[weight->stack.index];
		amount_add(function == NO_INDEX ? &tally->outside : &tally->functions[function],
			   (struct amount){.samples = weight->samples, .value = weight->value});
		has_samples |= function != NO_INDEX;
	}
	return has_samples;
}

/// `likenesses` is by module, or NULL if no library is the program's own.
static struct tally tally_of(const struct measured_file *file, const enum likeness *likenesses)
{
	const struct profile *profile = file->profile;
	struct tally tally = {
		.functions = memory_new(profile->functions.count, sizeof(struct amount)),
	};
	if (credit_samples(file, likenesses, &tally) || strcmp(profile->kind, KIND_RECORD) == 0)
		return tally;
	tally.from_trace = true;
	tally.outside = (struct amount){0};
	VEC_FOREACH(stats, &file->summary.functions)
		if (!profile_text(profile, FACT_OF_FUNCTION, stats->function.index, FACT_REGION))
			tally.functions[stats->function.index].value = stats->self_ns;
	return tally;
}

/// By function: its calls, or NAN if some were missed. The caller frees the result.
static double *count_calls(const struct measured_file *file, struct label_caveats *caveats)
{
	const struct profile *profile = file->profile;
	double *calls = memory_new(profile->functions.count, sizeof(*calls));
	bool has_all_calls = profile_has_all_calls(profile);
	VEC_FOREACH(stats, &file->summary.functions) {
		uint32_t index = stats->function.index;
		if (call_stats_calls(stats) == 0 ||
		    profile_text(profile, FACT_OF_FUNCTION, index, FACT_REGION))
			continue;
		bool is_whole = has_all_calls &&
				!function_is_partly_traced(profile, stats->function) &&
				!profile_text(profile, FACT_OF_FUNCTION, index, FACT_SKIPPED);
		calls[index] = is_whole ? (double)call_stats_calls(stats) : NAN;
		caveats->lacks_calls |= !is_whole;
	}
	return calls;
}

/// Where a label is from. Whether that is the program is known only once every file is read.
struct origin {
	enum likeness likeness;
	bool is_program;
	struct amount amount;
};

struct reading {
	own_modules *own;
	struct labels *labels;
	/// One for each label.
	VEC(struct origin) origins;
	struct amount outside;
};

static void reading_release(struct reading *reading)
{
	vec_release(&reading->origins);
}

static struct error *add_labels(const char *path, struct reading *reading)
{
	AUTO(measured_file_release) struct measured_file file = {0};
	struct error *err = measured_file_read(path, &file);
	if (err)
		return err;
	const struct profile *profile = file.profile;
	AUTO(memory_release)
	enum likeness *likenesses = memory_new(profile->modules.count, sizeof(*likenesses));
	for (size_t i = 0; i < profile->modules.count; i++)
		likenesses[i] = own_modules_compare(reading->own, profile->modules.items[i].path,
						    profile->modules.items[i].build_id);
	AUTO(tally_release) struct tally tally = tally_of(&file, likenesses);
	amount_add(&reading->outside, tally.outside);

	struct label_caveats *caveats = &reading->labels->caveats;
	caveats->from_trace |= tally.from_trace;
	caveats->has_gaps |= has_gaps(profile) || (tally.from_trace && file.summary.untimed_calls);
	AUTO(memory_release) double *calls = count_calls(&file, caveats);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		struct amount amount = tally.functions[i];
		if (amount.value == 0 && calls[i] == 0)
			continue;
		// It ran here without being counted, so what other ranks counted is only a part.
		double counted = calls[i] == 0 ? NAN : calls[i];
		labels_add(reading->labels,
			   (struct label){function->symbol, path_base_name(function->file),
					  (double)amount.value, counted});
		uint32_t module = function->module.index;
		VEC_PUSH(&reading->origins,
			 (struct origin){likenesses[module],
					 module_is_program(&profile->modules.items[module]),
					 amount});
	}
	return NULL;
}

/// Another program of the run may have functions of the same names, as every one has a main.
static void drop_other_programs(struct reading *reading)
{
	struct labels *labels = reading->labels;
	enum likeness needed = own_modules_needed_likeness(reading->own);
	struct amount kept = {0};
	size_t kept_count = 0;
	for (size_t i = 0; i < reading->origins.count; i++) {
		struct origin origin = reading->origins.items[i];
		bool is_own = origin.likeness >= (origin.is_program ? needed : LIKENESS_NAME);
		amount_add(is_own ? &kept : &reading->outside, origin.amount);
		if (is_own)
			labels->rows.items[kept_count++] = labels->rows.items[i];
	}
	labels->rows.count = kept_count;
	labels->caveats.samples = kept.samples;
	labels->caveats.other_build = own_modules_other_build(reading->own);
	if (reading->outside.value > 0)
		labels->caveats.outside_share = (double)reading->outside.value /
						(double)(reading->outside.value + kept.value);
}

/// Adds the path itself, or the files of a job's directory. Adds nothing for a label file.
static struct error *list_profiles(const char *path, string_list *out)
{
	if (!path_is_folder(path)) {
		if (recording_is_profile(path))
			string_list_add(out, path);
		return NULL;
	}
	struct error *err = job_directory_list(path, out);
	if (err || out->count > 0)
		return err;
	return error_hint(error_new("the directory %s holds no profile", path),
			  "name a profile, or the directory that a job's ranks wrote to");
}

static struct error *read_label_file(const char *path, struct labels *out)
{
	AUTO(buffer_release) struct buffer file = {0};
	struct error *err = file_read(path, &file);
	if (err)
		return err;
	if (starts_as_profile(file.bytes, file.size))
		return error_hint(error_new("the profile %s is not a regular file", path),
				  "save it to one first");
	err = labels_parse(file.bytes, file.size, out);
	return err ? error_wrap(err, "labels %s", path) : NULL;
}

struct error *recording_read(const char *path, own_modules *own, struct labels *out)
{
	AUTO(string_list_release) string_list profiles = {0};
	struct error *err = list_profiles(path, &profiles);
	if (!err && profiles.count == 0)
		return read_label_file(path, out);
	AUTO(reading_release) struct reading reading = {.own = own, .labels = out};
	for (size_t i = 0; !err && i < profiles.count; i++)
		err = add_labels(profiles.items[i], &reading);
	if (!err)
		drop_other_programs(&reading);
	return err;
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
	AUTO(tally_release) struct tally tally = tally_of(&file, NULL);
	AUTO(memory_release) double *totals = memory_new(profile->modules.count, sizeof(*totals));
	for (size_t i = 0; i < profile->functions.count; i++)
		totals[profile->functions.items[i].module.index] +=
			(double)tally.functions[i].value;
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
