/// The ways in which two runs were not alike, besides the code of their programs.
#pragma once

#include "analysis/comparison.h"

struct differing_condition {
	char *label;
	/// NULL where that run says nothing of it.
	char *texts[SIDE_COUNT];
};

typedef VEC(struct differing_condition) condition_list;

condition_list conditions_that_differ(const struct comparison *comparison);
void condition_list_release(condition_list *conditions);
