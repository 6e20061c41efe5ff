#include <string.h>

#include "profile/facts.h"
#include "profile/imported.h"
#include "report/layout.h"
#include "report/mpi/job_text.h"
#include "report/remarks.h"
#include "report/sampling_caveats.h"
#include "report/view_tables.h"

static void tell_run(const struct page *page, const struct stack_set *stacks)
{
	AUTO(memory_release)
	char *details = describe_recorded(stacks, page->options->metric, page->options->is_net);
	page_heading(page, details);
}

static void tell_samples(const struct page *page, const struct views *views)
{
	uint32_t metric = page->options->metric.index;
	uint64_t samples = views->stacks->sums[metric].kept.samples;
	bool is_imported = profile_is_imported(page->profile);
	if (is_imported && samples == 0)
		return;
	size_t threads = 0;
	VEC_FOREACH(thread, &views->threads)
		threads += thread->sums[metric].samples > 0;

	AUTO(buffer_release) struct buffer line = {0};
	buffer_printf(&line, "Samples: %s", text_count(samples).text);
	if (stack_filter_is_set(views->stacks->filter))
		buffer_printf(&line, " of %s",
			      text_count(views->stacks->sums[metric].recorded.samples).text);
	if (threads > 1)
		buffer_printf(&line, " in %s threads", text_count(threads).text);
	const char *sampler = profile_text(page->profile, FACT_OF_RUN, 0, FACT_SAMPLER);
	if (sampler)
		buffer_printf(&line, ", by %s", sampler);
	uint64_t frequency_hz = page_run_count(page, FACT_FREQUENCY_HZ);
	uint64_t period = page_run_count(page, FACT_PERIOD);
	const char *name = page->profile->metrics.items[metric].name;
	bool is_off_cpu = strcmp(name, METRIC_OFF_CPU_TIME) == 0;
	if (period && !is_off_cpu && strcmp(name, METRIC_CPU_TIME) != 0)
		buffer_printf(&line, " once in %s", text_count(period).text);
	else if (frequency_hz && !is_off_cpu)
		buffer_printf(&line, " at %s Hz", text_count(frequency_hz).text);
	// Other tools do not say where they gave up on a stack.
	if (samples > 0 && !is_imported && views->stacks->sums[metric].cut.samples == 0)
		buffer_puts(&line, "; every stack is whole");
	layout_paragraph(page->out, "%s", buffer_text(&line));
}

void report_recording_text(const struct views *views, const struct report_options *options,
			   struct buffer *out)
{
	const struct stack_set *stacks = views->stacks;
	AUTO(memory_release) char *folder = realpath(".", NULL);
	struct page page = {&stacks->profile, NULL, options, folder, out};

	tell_run(&page, stacks);
	if (page_job(&page))
		return;
	tell_samples(&page, views);
	AUTO(memory_release) char *filter = describe_filter(stacks, options->metric);
	if (filter)
		layout_paragraph(out, "Filter: %s; shares are of that", filter);
	page_other_metrics(&page, stacks);
	buffer_puts(out, "\n");
	page_views(&page, views);
	page_sampling_caveats(&page, stacks);
	page_end(&page);
}

void report_recording_caveats(const struct stack_set *stacks, struct metric_id metric,
			      struct buffer *out)
{
	struct report_options options = {.top = 1, .metric = metric};
	struct page page = {&stacks->profile, NULL, &options, NULL, out};
	page_sampling_caveats(&page, stacks);
}
