#include "profile/imported.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "profile/causal_facts.h"

#define FRACTION_PREFIX "1e-"

bool profile_is_coz(const struct profile *profile)
{
	return profile_is_imported(profile) && strcmp(profile->kind, KIND_CAUSAL) == 0;
}

string_list profile_import_notes(const struct profile *profile)
{
	string_list lines = {0};
	const char *text = profile_text(profile, FACT_OF_RUN, 0, FACT_IMPORT_NOTES);
	AUTO(memory_release) char *copy = string_copy(text ? text : "");
	for (char *rest, *line = strtok_r(copy, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		string_list_add(&lines, line);
	return lines;
}

const char *unit_of_decimals(unsigned decimals)
{
	static const char *const units[MAX_DECIMALS + 1] = {
		UNIT_COUNT, "1e-1", "1e-2", "1e-3", "1e-4", "1e-5", "1e-6", "1e-7", "1e-8", "1e-9",
	};
	assert(decimals <= MAX_DECIMALS);
	return units[decimals];
}

unsigned metric_decimals(const struct metric *metric)
{
	if (strncmp(metric->unit, FRACTION_PREFIX, strlen(FRACTION_PREFIX)) != 0)
		return 0;
	const char *digit = metric->unit + strlen(FRACTION_PREFIX);
	return *digit >= '1' && *digit <= '9' && !digit[1] ? (unsigned)(*digit - '0') : 0;
}

uint64_t power_of_ten(unsigned exponent)
{
	uint64_t power = 1;
	while (exponent-- > 0)
		power *= 10;
	return power;
}

struct decimal_text metric_decimal_text(const struct metric *metric, uint64_t value)
{
	struct decimal_text out;
	uint64_t divisor = metric_divisor(metric);
	size_t length = (size_t)snprintf(out.text, sizeof(out.text), "%" PRIu64, value / divisor);
	if (value % divisor)
		out.text[length++] = '.';
	for (value %= divisor; value > 0; value %= divisor) {
		divisor /= 10;
		out.text[length++] = (char)('0' + value / divisor);
	}
	out.text[length] = '\0';
	return out;
}

char *metric_net_name(const struct metric *increase)
{
	return string_copy_prefix(increase->name, strlen(increase->name) - strlen(SUFFIX_INCREASE));
}

bool metric_is_increase(const struct profile *profile, struct metric_id metric)
{
	if ((size_t)metric.index + 1 >= profile->metrics.count)
		return false;
	const char *name = profile->metrics.items[metric.index].name;
	if (!text_ends_with(name, SUFFIX_INCREASE))
		return false;
	const char *next = profile->metrics.items[metric.index + 1].name;
	size_t length = strlen(name) - strlen(SUFFIX_INCREASE);
	return strncmp(name, next, length) == 0 && strcmp(next + length, SUFFIX_DECREASE) == 0;
}
