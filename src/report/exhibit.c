#include "report/exhibit.h"

#include <string.h>

#include "base/file.h"
#include "profile/imported.h"
#include "report/layout.h"
#include "report/remarks.h"

const char *exhibit_noun(const struct exhibit *exhibit)
{
	const struct profile *profile = exhibit_profile(exhibit);
	if (exhibit->comparison)
		return "comparison";
	return strcmp(profile->kind, KIND_PREDICT) == 0 ? "prediction" : profile_noun(profile);
}

char *exhibit_title(const struct exhibit *exhibit, size_t command_width)
{
	const struct profile *profile = exhibit_profile(exhibit);
	if (exhibit->comparison) {
		const char *old = exhibit->sides[SIDE_OLD]->paths->items[0];
		const char *new = exhibit->sides[SIDE_NEW]->paths->items[0];
		bool are_alike = strcmp(path_base_name(old), path_base_name(new)) == 0;
		return string_format("Changes from %s to %s", are_alike ? old : path_base_name(old),
				     are_alike ? new : path_base_name(new));
	}
	if (strcmp(profile->kind, KIND_PREDICT) != 0)
		return profile_title(profile, command_width);
	AUTO(memory_release)
	char *program = layout_fit(path_base_name(profile->modules.items[0].path), command_width);
	return string_format("Prediction for %s", program);
}

const char *exhibit_unit(const struct metric *metric)
{
	return metric->basis == BASIS_PREDICTED ? "share" : metric_shown_unit(metric);
}
