/// The ways in which two runs were not alike, besides the code of their programs.
#pragma once

#include "analysis/comparison.h"

struct differing_condition {
	char *label;
	/// NULL where that run says nothing of it.
	char *texts[SIDE_COUNT];
};

typedef VEC(struct differing_condition) diff_condition_list;

diff_condition_list conditions_that_differ(const struct comparison *comparison);
void diff_condition_list_release(diff_condition_list *conditions);
