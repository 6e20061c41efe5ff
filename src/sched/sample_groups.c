#include "sched/sample_groups.h"

static sample_groups group_samples(struct sample_span span,
				   uint64_t (*key_of)(const struct aged_sample *))
{
	sample_groups groups = {0};
	AUTO(index_map_release) struct index_map by_key = {0};
	for (size_t i = 0; i < span.count; i++) {
		uint32_t index = index_map_get(&by_key, key_of(span.items[i]));
		if (index == NO_INDEX) {
			index = (uint32_t)groups.count;
			index_map_put(&by_key, key_of(span.items[i]), index);
			VEC_PUSH(&groups, (sample_list){0});
		}
		VEC_PUSH(&groups.items[index], span.items[i]);
	}
	return groups;
}

void sample_groups_release(sample_groups *groups)
{
	VEC_FOREACH(group, groups)
		vec_release(group);
	vec_release(groups);
}

static uint64_t loop_key(const struct aged_sample *sample)
{
	return (uintptr_t)sample->site.loop;
}

static uint64_t stretch_key(const struct aged_sample *sample)
{
	return sample->site.stretch_vaddr;
}

sample_groups samples_by_loop(struct sample_span span)
{
	return group_samples(span, loop_key);
}

sample_groups samples_by_stretch(struct sample_span loop)
{
	return group_samples(loop, stretch_key);
}
