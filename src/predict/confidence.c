#include "predict/confidence.h"

#include <math.h>
#include <string.h>

double confidence_hot_chance(const struct prediction *prediction, size_t index)
{
	if (prediction->calibration.run_count == 0)
		return NAN;
	const struct predicted_function *function = &prediction->functions.items[index];
	struct hot_terms terms =
		hot_terms_of(function->share, index + 1, prediction->functions.count,
			     function->source == PREDICTED_BY_SIZE);
	return hot_chance(&prediction->calibration.hot_weights, &terms);
}

double confidence_selected_share(const struct prediction *prediction)
{
	if (prediction->selected_count == prediction->functions.count)
		return 1;
	double share = 0;
	VEC_FOREACH(function, &prediction->functions)
		share += function->selected ? function->share : 0;
	return share;
}

bool confidence_coverage(const struct prediction *prediction, struct coverage *out)
{
	if (prediction->calibration.run_count == 0 || prediction->selected_count == 0)
		return false;
	for (size_t i = 0; i < prediction->selected_count; i++)
		if (!prediction->functions.items[i].selected)
			return false;
	VEC_FOREACH(gap, &prediction->gaps)
		if (strcmp(gap->reason, GAP_MISSING_LIBRARY) == 0)
			return false;
	*out = calibration_coverage(&prediction->calibration,
				    confidence_selected_share(prediction));
	return true;
}

void confidence_find_unusual(const struct prediction *prediction, string_list *out)
{
	const struct calibration *calibration = &prediction->calibration;
	for (enum trait trait = 0; calibration->run_count > 0 && trait < TRAIT_COUNT; trait++) {
		char *phrase = trait_describe_if_unusual(trait, prediction->traits.values[trait],
							 calibration->least.values[trait],
							 calibration->most.values[trait]);
		if (phrase)
			string_list_adopt(out, phrase);
	}
}
