#include "report/html/lens.h"

#include <string.h>

#include "base/file.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/layout.h"
#include "report/trace/rows.h"

struct lens lens_of(const struct sheet *sheet, size_t index)
{
	const struct sheet_metric *shown = &sheet->metrics.items[index];
	return (struct lens){sheet, index, shown, &sheet->profile->metrics.items[shown->id.index]};
}

bool lens_is_of_calls(const struct lens *lens)
{
	return lens->sheet->exhibit->summary && strcmp(lens->metric->name, METRIC_WALL_TIME) == 0;
}

const char *lens_words(const struct lens *lens)
{
	// Those after hotseat's own are pprof's, perf's, Callgrind's, Coz's and of folded stacks.
	static const char *const words[][2] = {
		{METRIC_CPU_TIME, "CPU time"},
		{METRIC_OFF_CPU_TIME, "time blocked"},
		{METRIC_WALL_TIME, "traced time"},
		{"cpu", "CPU time"},
		{"cpu-clock", "CPU time"},
		{"task-clock", "CPU time"},
		{"cycles", "cycles"},
		{"Ir", "instructions"},
		{METRIC_DISTINCT_SAMPLES, "samples"},
		{"value", "total"},
	};
	const char *name = lens->metric->name;
	// perf's modifiers follow a colon.
	size_t length = strcspn(name, ":");
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		if (length == strlen(words[i][0]) && text_starts_with(name, words[i][0]))
			return words[i][1];
	return lens->metric->basis == BASIS_PREDICTED ? "predicted time" : name;
}

struct short_text lens_percent(const struct lens *lens, uint64_t value)
{
	return layout_percent(report_share(value, lens->shown->total));
}

bool lens_finds_notable(const struct lens *lens, uint64_t value)
{
	return report_share(value, lens->shown->total) >= NOTABLE_SHARE;
}

void lens_mark_findings(const struct lens *lens, struct findings *findings, size_t first)
{
	for (size_t i = first; i < findings->list.count; i++)
		findings->list.items[i].metric = lens->index;
}

const char *module_words(const struct module *module)
{
	return module_is_kernel(module) ? "the kernel" : path_base_name(module->path);
}

char *function_words(const struct sheet *sheet, struct function_id id)
{
	const struct function *function = &sheet->profile->functions.items[id.index];
	const struct module *module = &sheet->profile->modules.items[function->module.index];
	AUTO(memory_release) char *label = sheet_label(function->name);
	const char *file = path_base_name(function->file);
	const char *owner = module_words(module);
	bool names_owner = *owner && *owner != '[';
	// Other tools have one row for all such code of a module.
	if (sheet_is_unnamed(sheet, id) && *label == '[' && names_owner)
		return string_format("Code without a name in %s", owner);
	if (!sheet_is_program(sheet, id) && !*file && names_owner && !strstr(label, owner))
		return string_format("%s (in %s)", label, owner);
	if (function->line == 0 || !*file || strstr(label, file))
		return TAKE(label);
	return string_format("%s (%s:%u)", label, file, function->line);
}
