#include "report/trace/regions.h"

#include <string.h>

#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"

static const struct {
	const char *fact;
	const char *key;
	const char *severity;
	/// What the region did so many times.
	const char *text;
} caveats[] = {
	{FACT_REGION_UNENDED, "unended", "warning",
	 "began and did not end in that thread, so it runs on to the thread's end or to an "
	 "exception or jump"},
	{FACT_REGION_STRAY_ENDS, "stray_ends", "warning",
	 "ended without having begun in that thread, which is ignored"},
	{FACT_REGION_TOO_DEEP, "too_deep", "warning",
	 "began in a thread with too many regions open, which is ignored"},
	{FACT_REGION_OVERLAPS, "overlaps", "note",
	 "ended before a region that began inside it; both totals hold"},
};

/// Counts the functions that have the fact, and returns the one with its highest value.
static uint32_t find_regions(const struct profile *profile, const char *fact, size_t *count)
{
	uint32_t worst = NO_INDEX;
	uint64_t worst_times = 0;
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		uint64_t times = profile_count(profile, FACT_OF_FUNCTION, i, fact);
		*count += times > 0;
		if (times > worst_times) {
			worst = i;
			worst_times = times;
		}
	}
	return worst;
}

void page_region_caveats(const struct page *page)
{
	const struct profile *profile = page->profile;
	for (size_t i = 0; i < ARRAY_LENGTH(caveats); i++) {
		size_t count = 0;
		uint32_t worst = find_regions(profile, caveats[i].fact, &count);
		if (count == 0)
			continue;
		uint64_t times = profile_count(profile, FACT_OF_FUNCTION, worst, caveats[i].fact);
		AUTO(memory_release)
		char *name = layout_fit(profile->functions.items[worst].name, REPORT_WIDTH / 2);
		layout_paragraph(page->out, "%s: %s time%s, the region '%s' %s",
				 caveats[i].severity, text_count(times).text, text_plural(times),
				 name, caveats[i].text);
		if (count == 1)
			continue;
		AUTO(memory_release)
		char *hint = string_format(
			"so did %zu more; `hotseat report --json` has the counts", count - 1);
		page_hint(page, hint);
	}
}

void document_region_caveats(struct document *doc, struct function_id function)
{
	const char *label =
		profile_text(doc->profile, FACT_OF_FUNCTION, function.index, FACT_REGION);
	if (!label || strcmp(label, REGION_LABEL_ANNOTATED) != 0)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(caveats); i++)
		document_count(doc, caveats[i].key,
			       profile_count(doc->profile, FACT_OF_FUNCTION, function.index,
					     caveats[i].fact));
}
