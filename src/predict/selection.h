/// How many of the ranked functions to follow: the value of --top.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/pattern.h"

/// At most one of the two numbers is positive. A zeroed rule is the default, 10 %.
struct selection_rule {
	double percent;
	uint64_t count;
	/// May be NULL. These are passed over, and the next functions take their places.
	struct pattern_set *excluded;
};

/// Parses "10%", "2.5%" or "40", and leaves the exclusions as they are.
MUST_CHECK struct error *selection_rule_parse(const char *text, struct selection_rule *out);
/// How many of `function_count` functions the rule selects. A percentage is rounded up.
size_t selection_rule_apply(struct selection_rule rule, size_t function_count);
