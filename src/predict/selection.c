#include "predict/selection.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum {
	DEFAULT_PERCENT = 10
};

/// Keeps a product that is whole, but for the error of binary fractions, from being rounded up.
#define ROUNDING_SLACK 1e-9

struct error *selection_rule_parse(const char *text, struct selection_rule *out)
{
	uint64_t count;
	if (text_parse_count(text, UINT32_MAX, &count) && count > 0) {
		*out = (struct selection_rule){.count = count, .excluded = out->excluded};
		return NULL;
	}
	double percent;
	if (text_parse_percent(text, &percent) && percent > 0 && percent <= 100) {
		*out = (struct selection_rule){.percent = percent, .excluded = out->excluded};
		return NULL;
	}
	return error_new("--top takes a count such as 40 or a share such as 10%%, not '%s'", text);
}

size_t selection_rule_apply(struct selection_rule rule, size_t function_count)
{
	if (rule.count > 0 || function_count == 0)
		return rule.count < function_count ? rule.count : function_count;
	double percent = rule.percent > 0 ? rule.percent : DEFAULT_PERCENT;
	return (size_t)fmax(1, ceil((double)function_count * percent / 100 - ROUNDING_SLACK));
}
