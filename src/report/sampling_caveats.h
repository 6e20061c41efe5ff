/// All that limits a recording, in plain words and with the next step.
#pragma once

#include "report/page.h"

struct cut_cause {
	const char *fact_name;
	const char *text;
	const char *hint;
};

enum {
	CUT_CAUSE_COUNT = 5,
	/// With fewer, the 95 % interval of a share can be wider than five points either way.
	TRUSTED_SAMPLES = 400,
};

extern const struct cut_cause cut_causes[CUT_CAUSE_COUNT];

/// What the filter kept of the metric, or NULL if there is no filter. The caller frees it.
char *describe_filter(const struct stack_set *stacks, struct metric_id id);

void page_sampling_caveats(const struct page *page, const struct stack_set *stacks);
/// Only the part about code without names, which a count has too.
void page_unresolved(const struct page *page, const struct metric_sums *sums);
