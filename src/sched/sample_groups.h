/// Lists of samples, and their division by loop or by stretch.
#pragma once

#include "sched/warmup.h"

typedef VEC(const struct aged_sample *) sample_list;
typedef VEC(sample_list) sample_groups;

static inline struct sample_span span_of(const sample_list *list)
{
	return (struct sample_span){list->items, list->count};
}

/// These keep the order within each group. Guard the result with sample_groups_release().
sample_groups samples_by_loop(struct sample_span span);
sample_groups samples_by_stretch(struct sample_span loop);
void sample_groups_release(sample_groups *groups);
