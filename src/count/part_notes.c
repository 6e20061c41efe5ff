#include "count/part_notes.h"

#include "base/text.h"
#include "profile/simulated.h"

enum {
	LISTED_NAMES = 8
};

static const char *list_names(const string_list *names, struct buffer *out)
{
	for (size_t i = 0; i < names->count && i < LISTED_NAMES; i++)
		buffer_printf(out, "%s'%s'", i ? ", " : "", names->items[i]);
	if (names->count > LISTED_NAMES)
		buffer_puts(out, " and more");
	return buffer_text(out);
}

static void warn_of_unentered(const struct part *part, const struct part_findings *findings,
			      struct profile *profile)
{
	const struct pattern *pattern = part->functions.patterns.items;
	AUTO(buffer_release) struct buffer regions = {0};
	if (findings->region_names.count > 0) {
		buffer_puts(&regions, "; the program's regions are ");
		list_names(&findings->region_names, &regions);
	}
	if (!pattern || string_list_contains(&findings->region_names, part->text))
		profile_add_warning(
			profile,
			"no region that matches '%s' began, so nothing was counted for it%s",
			part->text,
			regions.size ? buffer_text(&regions)
				     : "; no HOTSEAT_BEGIN was found in the program");
	else if (pattern->matched)
		profile_add_warning(
			profile,
			"the function '%s' was never called, so nothing was counted for it; if its calls were inlined, mark it noinline",
			part->text);
	else
		profile_add_warning(
			profile,
			"no function or region matches '%s', so nothing was counted for it; it may be misspelt, stripped, or inlined everywhere%s",
			part->text, buffer_text(&regions));
}

static void warn_of_unpaired(const struct part *part, uint64_t unended, uint64_t stray_ends,
			     struct profile *profile)
{
	if (unended > 0)
		profile_add_warning(
			profile,
			"the region '%s' had %s beginning%s with no end, and was counted to the end of the thread",
			part->text, text_count(unended).text, text_plural(unended));
	if (stray_ends > 0)
		profile_add_warning(
			profile,
			"the region '%s' had %s end%s with no beginning in the same thread",
			part->text, text_count(stray_ends).text, text_plural(stray_ends));
}

static void describe_visits(const struct part *part, const struct part_visits *visits,
			    struct buffer *out)
{
	buffer_printf(out, "%s'%s' (", out->size ? ", " : "", part->text);
	if (visits->calls > 0)
		buffer_printf(out, "entered %s time%s%s", text_count(visits->calls).text,
			      text_plural(visits->calls), visits->beginnings ? ", " : "");
	if (visits->beginnings > 0)
		buffer_printf(out, "%s time%s as a region", text_count(visits->beginnings).text,
			      text_plural(visits->beginnings));
	buffer_puts(out, visits->calls || visits->beginnings ? ")" : "never entered)");
}

void part_notes_write(const struct simulation_options *options,
		      const struct part_findings *findings, struct profile *profile)
{
	AUTO(buffer_release) struct buffer text = {0};
	for (size_t i = 0; i < options->parts.count; i++) {
		const struct part *part = &options->parts.items[i];
		const struct part_visits *visits = &findings->visits[i];
		describe_visits(part, visits, &text);
		AUTO(memory_release) char *fact = string_format(FACT_PART_ENTRIES "%s", part->text);
		profile_set_fact(profile, (struct fact){.name = fact,
							.number = (double)(visits->calls +
									   visits->beginnings)});
		if (visits->calls == 0 && visits->beginnings == 0)
			warn_of_unentered(part, findings, profile);
		warn_of_unpaired(part, findings->unended_regions[i], visits->stray_ends, profile);
	}
	if (findings->inherited_threads > 0)
		buffer_printf(&text, ", and the whole of %s that started there",
			      findings->inherited_threads == 1 ? "the thread or program"
							       : "the threads and programs");
	if (findings->idle_threads > 0)
		buffer_printf(&text, "; %s thread%s counted nothing",
			      text_count(findings->idle_threads).text,
			      text_plural(findings->idle_threads));
	profile_set_text(profile, FACT_PARTS, buffer_text(&text));

	AUTO(buffer_release) struct buffer modules = {0};
	if (findings->unsearched_modules.count > 0)
		profile_add_warning(
			profile,
			"the functions and regions of %s may be missing, as a process that ran it was out of hotseat's reach, or the file was gone",
			list_names(&findings->unsearched_modules, &modules));
}
