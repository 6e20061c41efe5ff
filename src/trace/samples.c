#include "trace/samples.h"

#include <sys/param.h>

#include "base/file.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "sample/batch.h"
#include "symbols/symbolizer.h"
#include "trace/runner.h"
#include "trace/watch_list.h"

/// In place of a frame's index: the address is in hotseat's own code.
#define OWN_CODE (NO_INDEX - 1)

struct named_module {
	/// NULL for addresses in no mapping.
	const struct sampled_module *sampled;
	bool is_open;
	/// NULL unless the catalog has the same file.
	struct catalog_module *catalogued;
	/// For what that has no symbol for. NULL until it is needed.
	struct symbolizer *symbolizer;
	/// From an address to its frame, or OWN_CODE.
	struct index_map frames;
};

struct known_thread {
	struct sampled_thread sampled;
	/// NO_INDEX until it has a sample to show.
	struct thread_id id;
};

struct trace_samples {
	struct catalog *catalog;
	const struct live_patching *live;
	struct recording *recording;
	struct metric_id metric;
	/// NO_INDEX until it has a sample.
	struct metric_id off_cpu_metric;

	/// By the sampler's index.
	VEC(struct named_module) modules;
	struct named_module unknown;
	/// By serial.
	VEC(struct known_thread) threads;
	/// The frames of the last sample, outermost first.
	VEC(uint32_t) frames;
	struct frame_id kernel;
	weight_list weights;
	weight_list off_cpu_weights;

	uint64_t own_ns;
	struct sampler_counts counts;
};

struct trace_samples *trace_samples_new(struct catalog *catalog, const struct live_patching *live,
					struct recording *recording)
{
	struct trace_samples *samples = memory_new(1, sizeof(*samples));
	samples->catalog = catalog;
	samples->live = live;
	samples->recording = recording;
	samples->kernel.index = NO_INDEX;
	samples->off_cpu_metric.index = NO_INDEX;
	samples->metric = profile_add_metric(
		recording->profile, (struct metric){METRIC_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	return samples;
}

void trace_samples_free(struct trace_samples *samples)
{
	VEC_FOREACH(module, &samples->modules) {
		symbolizer_release(&module->symbolizer);
		index_map_release(&module->frames);
	}
	index_map_release(&samples->unknown.frames);
	vec_release(&samples->modules);
	vec_release(&samples->threads);
	vec_release(&samples->frames);
	vec_release(&samples->weights);
	vec_release(&samples->off_cpu_weights);
	free(samples);
}

static void open_module(struct trace_samples *samples, struct named_module *module)
{
	const struct sampled_module *sampled = module->sampled;
	module->is_open = true;
	if (!sampled || !sampled->file || sampled->path[0] != '/')
		return;
	error_free(catalog_open(samples->catalog, sampled->path, &module->catalogued));
	if (module->catalogued && strcmp(elf_file_build_id(module->catalogued->file),
					 elf_file_build_id(sampled->file)) != 0)
		module->catalogued = NULL;
}

static bool is_thunk(const struct trace_samples *samples, uint64_t runtime_addr)
{
	const struct live_patching *live = samples->live;
	uint32_t count = live->thunk_area_count;
	for (uint32_t i = 0; i < MIN(count, REMEMBERED_THUNK_AREAS); i++)
		if (runtime_addr - live->thunk_areas[i].runtime_addr <
		    live->thunk_areas[i].size_bytes)
			return true;
	return false;
}

static bool is_own_code(const struct trace_samples *samples, const struct named_module *module,
			uint64_t address)
{
	if (module->catalogued)
		return watch_list_is_own(module->catalogued->file);
	return (!module->sampled || module->sampled->kind == MODULE_GENERATED) &&
	       is_thunk(samples, address);
}

static struct function_id find_in_catalog(struct trace_samples *samples,
					  struct catalog_module *module, uint64_t elf_vaddr)
{
	const struct code_piece *piece = function_table_piece_at(catalog_table(module), elf_vaddr);
	if (!piece)
		return (struct function_id){NO_INDEX};
	struct function_origin origin = {module, piece->function};
	if (catalog_find(origin).index != NO_INDEX)
		return catalog_find(origin);

	struct function_description description = catalog_describe(origin, false);
	struct function_id id = catalog_define(samples->catalog, origin, &description);
	free(description.name);
	profile_set_function_number(samples->recording->profile, id, FACT_FOUND_BY_SAMPLES, 1);
	return id;
}

/// Returns false if the address has no name of its own. The strings of *out may be in `label`.
static bool name_address(struct named_module *module, char *const *debug_folders, uint64_t address,
			 struct function *out, char **label)
{
	const struct sampled_module *sampled = module->sampled;
	if (sampled && sampled->file) {
		struct debug_search search = {.path = sampled->path,
					      .root_fd = sampled->root_fd,
					      .folders = debug_folders,
					      .names_only = true};
		if (!module->symbolizer)
			module->symbolizer = symbolizer_for_file(sampled->file, &search);
		AUTO(vec_release) source_frame_list found = {0};
		bool is_named = symbolizer_resolve(module->symbolizer, address, &found);
		const struct source_frame *outer = &VEC_LAST(&found);
		*out = (struct function){.symbol = outer->symbol,
					 .name = outer->name,
					 .file = outer->function_file,
					 .line = outer->function_line,
					 .ordinal = outer->ordinal};
		return is_named;
	}
	const char *path = sampled ? sampled->path : UNKNOWN_MODULE_PATH;
	*label = path[0] == '[' ? string_copy(path) : string_format("[%s]", path_base_name(path));
	*out = (struct function){.symbol = *label, .name = *label, .file = ""};
	return sampled && sampled->kind == MODULE_KERNEL;
}

static struct function_id find_elsewhere(struct trace_samples *samples, struct named_module *module,
					 uint64_t address)
{
	struct profile *profile = samples->recording->profile;
	const struct sampled_module *sampled = module->sampled;
	struct function function;
	AUTO(memory_release) char *label = NULL;
	bool is_named =
		name_address(module, samples->recording->debug_folders, address, &function, &label);
	function.module = profile_intern_module(profile, sampled_module_describe(sampled));
	size_t count_before = profile->functions.count;
	struct function_id id = profile_intern_function(profile, function);
	if (id.index >= count_before)
		profile_set_function_number(profile, id, FACT_FOUND_BY_SAMPLES, 1);
	if (id.index >= count_before && !is_named)
		profile_set_function_number(profile, id, FACT_UNRESOLVED, 1);
	return id;
}

static uint32_t resolve(struct trace_samples *samples, struct named_module *module,
			uint64_t address)
{
	if (!module->is_open)
		open_module(samples, module);
	if (is_own_code(samples, module, address))
		return OWN_CODE;
	struct function_id function = {NO_INDEX};
	if (module->catalogued)
		function = find_in_catalog(samples, module->catalogued, address);
	if (function.index == NO_INDEX)
		function = find_elsewhere(samples, module, address);
	return profile_intern_frame(samples->recording->profile,
				    (struct frame){.function = function, .file = ""})
		.index;
}

static uint32_t find_frame(struct trace_samples *samples, struct code_location location)
{
	struct named_module *module = location.module == NO_INDEX
					      ? &samples->unknown
					      : &samples->modules.items[location.module];
	bool is_kernel = module->sampled && module->sampled->kind == MODULE_KERNEL;
	uint64_t address = is_kernel ? 0 : location.address;
	uint32_t frame = index_map_get(&module->frames, address);
	if (frame == NO_INDEX) {
		frame = resolve(samples, module, address);
		index_map_put(&module->frames, address, frame);
	}
	if (is_kernel)
		samples->kernel.index = frame;
	return frame;
}

static struct thread_id find_thread(struct trace_samples *samples, struct known_thread *known)
{
	struct thread thread = {
		.pid = (uint32_t)known->sampled.pid,
		.tid = (uint32_t)known->sampled.tid,
		.name = known->sampled.name,
		.program = known->sampled.program,
	};
	if (known->id.index == NO_INDEX)
		known->id = recording_add_thread(samples->recording, thread, THREAD_FROM_SAMPLES);
	return known->id;
}

static bool is_on_cpu(const struct batched_sample *sample)
{
	return sample->metric == RUNNER_CPU_METRIC;
}

static struct metric_id metric_of(struct trace_samples *samples,
				  const struct batched_sample *sample)
{
	if (is_on_cpu(sample))
		return samples->metric;
	if (samples->off_cpu_metric.index == NO_INDEX)
		samples->off_cpu_metric = profile_add_metric(
			samples->recording->profile,
			(struct metric){METRIC_OFF_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	return samples->off_cpu_metric;
}

static void weigh(struct trace_samples *samples, const struct batched_sample *sample)
{
	struct profile *profile = samples->recording->profile;
	const uint32_t *frames = samples->frames.items;
	size_t user_count = samples->frames.count;
	while (user_count > 0 && frames[user_count - 1] == samples->kernel.index)
		user_count--;
	if (user_count > 0 && frames[user_count - 1] == OWN_CODE) {
		samples->own_ns += is_on_cpu(sample) ? sample->value : 0;
		return;
	}

	struct stack_id stack = sample->end == UNWIND_COMPLETE ? STACK_ROOT : STACK_CUT;
	for (size_t i = 0; i < MIN(user_count + 1, samples->frames.count); i++)
		if (frames[i] != OWN_CODE)
			stack = profile_intern_stack(profile, stack, (struct frame_id){frames[i]});
	weight_list *weights = is_on_cpu(sample) ? &samples->weights : &samples->off_cpu_weights;
	VEC_PUSH(weights, (struct weight){.thread = find_thread(
						  samples, &samples->threads.items[sample->thread]),
					  .stack = stack,
					  .metric = metric_of(samples, sample),
					  .samples = sample->count,
					  .value = sample->value});
}

const weight_list *trace_samples_add(struct trace_samples *samples,
				     const struct sample_batch *batch, pid_list *active)
{
	VEC_FOREACH(module, &batch->modules)
		VEC_PUSH(&samples->modules, (struct named_module){.sampled = *module});
	VEC_FOREACH(thread, &batch->threads) {
		while (samples->threads.count <= thread->serial)
			VEC_PUSH(&samples->threads, (struct known_thread){.id = {NO_INDEX}});
		samples->threads.items[thread->serial].sampled = *thread;
	}
	samples->counts.lost_samples =
		MAX(samples->counts.lost_samples, batch->counts.lost_samples);
	samples->counts.throttles = MAX(samples->counts.throttles, batch->counts.throttles);

	samples->weights.count = 0;
	samples->off_cpu_weights.count = 0;
	const struct code_location *next_frame = batch->frames.items;
	VEC_FOREACH(sample, &batch->samples) {
		samples->frames.count = sample->shared_frames;
		for (uint32_t i = 0; i < sample->own_frames; i++)
			VEC_PUSH(&samples->frames, find_frame(samples, *next_frame++));
		weigh(samples, sample);
		pid_t pid = samples->threads.items[sample->thread].sampled.pid;
		if (active->count == 0 || VEC_LAST(active) != pid)
			VEC_PUSH(active, pid);
	}
	recording_add_weights(samples->recording, &samples->weights);
	recording_add_weights(samples->recording, &samples->off_cpu_weights);
	return &samples->weights;
}

void trace_samples_note_counts(const struct trace_samples *samples)
{
	struct profile *profile = samples->recording->profile;
	profile_set_count(profile, FACT_LOST_SAMPLES, samples->counts.lost_samples);
	profile_set_count(profile, FACT_THROTTLES, samples->counts.throttles);
	profile_set_count(profile, FACT_HOOK_CPU_NS, samples->own_ns);
}
