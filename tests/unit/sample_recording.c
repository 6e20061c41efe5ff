#include "sample_recording.h"

#include "support.h"

enum {
	METRICS = 2,
	MODULES = 2,
	THREADS = 3,
	LINES = 3,
};

static void begin(struct profile *profile)
{
	profile_describe_run(profile, KIND_RECORD, (char *[]){"app", NULL});
	profile_add_metric(profile, (struct metric){METRIC_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	profile_add_metric(profile, (struct metric){METRIC_OFF_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	profile_intern_module(profile, (struct module){"/opt/app", "ab12"});
	profile_intern_module(profile, (struct module){"/lib/libm.so.6", "cd34"});
	for (uint32_t i = 0; i < THREADS; i++)
		profile_add_thread(profile, (struct thread){10, 10 + i, "worker", "app"});
}

static void add_function(struct profile *profile)
{
	uint32_t index = profile->functions.count;
	AUTO(memory_release) char *name = string_format("f%u", index);
	profile_intern_function(profile,
				(struct function){{index % MODULES}, name, name, "a.c", index, 0});
}

static void add_stack(struct profile *profile, uint64_t *seed)
{
	size_t count = profile->stacks.count;
	uint64_t choice = test_random(seed, 16);
	struct stack_id parent = choice == 0 ? STACK_CUT : STACK_ROOT;
	if (count > 0 && choice > 1)
		parent.index = choice < 8 ? test_random(seed, count) : count - 1;

	struct frame frame = {.function = {test_random(seed, profile->functions.count)}};
	frame.line = test_random(seed, LINES);
	frame.file = frame.line ? "a.c" : "";
	frame.inlined = !stack_is_base(parent) && test_random(seed, 4) == 0;
	profile_intern_stack(profile, parent, profile_intern_frame(profile, frame));
}

void sample_recording_grow(struct sample_recording *recording, struct recording_shape shape,
			   uint64_t *seed)
{
	struct profile *profile = &recording->profile;
	if (!profile->kind)
		begin(profile);
	for (size_t i = 0; i < shape.functions; i++)
		add_function(profile);
	for (size_t i = 0; i < shape.stacks; i++)
		add_stack(profile, seed);
	for (size_t i = 0; i < shape.weights; i++) {
		struct weight weight = {.thread = {test_random(seed, THREADS)}};
		weight.stack.index = test_random(seed, profile->stacks.count);
		weight.metric.index = test_random(seed, METRICS);
		weight.samples = 1 + test_random(seed, 5);
		weight.value = 1 + test_random(seed, 1000000);
		VEC_PUSH(&recording->weights, weight);
	}
}

void sample_recording_release(struct sample_recording *recording)
{
	profile_release(&recording->profile);
	vec_release(&recording->weights);
}
