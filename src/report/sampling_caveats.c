#include "report/sampling_caveats.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/statistics.h"
#include "profile/costs.h"
#include "profile/facts.h"
#include "profile/imported.h"
#include "report/go_caveats.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/rows.h"

enum {
	LISTED_MODULES = 3
};

/// A gap below this share of the samples is a note rather than a warning, and gets no details.
#define NOTABLE_SHARE 0.01
/// Sampled time may differ from the kernel's account by this share, and by this much in any case.
#define ACCOUNT_TOLERANCE 0.05
#define ACCOUNT_SLACK_NS (20 * NS_PER_MS)

const struct cut_cause cut_causes[CUT_CAUSE_COUNT] = {
	{FACT_CUT_NO_MEMORY, "the outer part of the stack could not be read",
	 "deep stacks are read with ptrace, so start the program with `hotseat record --`, outside "
	 "any debugger"},
	{FACT_CUT_NO_RULE, "code has neither unwind tables nor a frame pointer that can be trusted",
	 "`hotseat report --tree` shows it below [cut]; build it with -fasynchronous-unwind-tables"},
	{FACT_CUT_NO_REGISTER, "a caller can only be found from a register that was not saved",
	 "`hotseat report --tree` shows the function below [cut]"},
	{FACT_CUT_CORRUPT, "the unwind tables lead to no caller",
	 "`hotseat report --tree` shows the function below [cut]; assembly code and switching "
	 "stacks are the usual causes"},
	{FACT_CUT_TOO_DEEP, "the stack has more frames than hotseat follows",
	 "look for runaway recursion below [cut] in `hotseat report --tree`"},
};

static const char *severity_of(double share)
{
	return share < NOTABLE_SHARE ? "note" : "warning";
}

static void append_patterns(struct buffer *out, const char *option, const string_list *patterns)
{
	VEC_FOREACH(pattern, patterns)
		buffer_printf(out, "%s%s '%s'", out->size ? " " : "", option, *pattern);
}

char *describe_filter(const struct stack_set *stacks, struct metric_id id)
{
	if (!stack_filter_is_set(stacks->filter))
		return NULL;
	AUTO(buffer_release) struct buffer options = {0};
	append_patterns(&options, "--focus", &stacks->filter->focus);
	append_patterns(&options, "--ignore", &stacks->filter->ignore);
	const struct metric *metric = &stacks->profile.metrics.items[id.index];
	uint64_t recorded = stacks->sums[id.index].recorded.value;
	uint64_t kept = stacks->sums[id.index].kept.value;
	return string_format("%s left out %s (%s) and kept %s", buffer_text(&options),
			     layout_value(metric, recorded - kept).text,
			     layout_percent(report_share(recorded - kept, recorded)).text,
			     layout_value(metric, kept).text);
}

static void tell_filter_doubts(const struct page *page, const struct stack_set *stacks)
{
	VEC_FOREACH(pattern, &stacks->idle_patterns)
		layout_paragraph(page->out, "warning: no function matches '%s'", *pattern);
	if (stacks->idle_patterns.count > 0)
		page_hint(page,
			  "`hotseat report --all` lists the functions; a * stands for any text");
	const struct counted_caveat doubtful = {
		stacks->sums[page->options->metric.index].doubtful_samples, "note", "sample",
		"with a cut stack, which the filter could judge only by the part that is known",
		NULL};
	page_counted_caveats(page, &doubtful, 1);
}

static void tell_too_few(const struct page *page, const struct stack_set *stacks)
{
	uint32_t metric = page->options->metric.index;
	uint64_t samples = stacks->sums[metric].kept.samples;
	bool is_imported = profile_is_imported(page->profile);
	if (is_imported && stacks->sums[metric].recorded.samples == 0) {
		if (stacks->sums[metric].recorded.value == 0 && !page->options->is_net)
			layout_paragraph(page->out,
					 "warning: every value of %s is 0; --metric shows another",
					 page->profile->metrics.items[metric].name);
	} else if (stacks->sums[metric].recorded.samples == 0) {
		layout_paragraph(page->out, "warning: the recording has no samples of %s",
				 page->profile->metrics.items[metric].name);
		page_hint(page, "the program ended too soon, or only waited: give it more work, or "
				"record with a higher -F or with --off-cpu");
	} else if (samples > 0 && samples < TRUSTED_SAMPLES) {
		// The interval is widest for a share of one half.
		double margin = NORMAL_95_PERCENT * 0.5 / sqrt((double)samples);
		layout_paragraph(page->out,
				 "note: with only %s sample%s, a share can be off by %.0f points",
				 text_count(samples).text, text_plural(samples), 100 * margin);
		page_hint(page, is_imported ? "record a longer run"
					    : "record a longer run, or with a higher -F");
	}
}

/// Appends the causes of cuts, and returns the most frequent, or NULL if none is known.
static const struct cut_cause *describe_cut_causes(const struct page *page, struct buffer *out)
{
	uint64_t counts[CUT_CAUSE_COUNT];
	uint64_t sum = 0;
	size_t chief = 0;
	for (size_t i = 0; i < CUT_CAUSE_COUNT; i++) {
		counts[i] = page_run_count(page, cut_causes[i].fact_name);
		sum += counts[i];
		if (counts[i] > counts[chief])
			chief = i;
	}
	for (size_t i = 0; i < CUT_CAUSE_COUNT; i++) {
		if (counts[i] == 0)
			continue;
		buffer_printf(out, "%s %s", out->size ? ";" : ":", cut_causes[i].text);
		if (counts[i] < sum)
			buffer_printf(out, " (%s of the cuts)",
				      layout_percent(report_share(counts[i], sum)).text);
	}
	return sum ? &cut_causes[chief] : NULL;
}

static void tell_cut_stacks(const struct page *page, const struct metric_sums *sums)
{
	double share = report_share(sums->cut.value, sums->recorded.value);
	if (sums->cut.samples == 0 && share > 0)
		layout_paragraph(page->out,
				 "%s: %s is in cut stacks, so outer callers' totals are too low",
				 severity_of(share), layout_percent(share).text);
	if (sums->cut.samples == 0)
		return;
	AUTO(buffer_release) struct buffer causes = {0};
	const struct cut_cause *chief = describe_cut_causes(page, &causes);
	layout_paragraph(page->out,
			 "%s: the stack is cut in %s sample%s (%s), so outer callers' totals are "
			 "too low%s",
			 severity_of(share), text_count(sums->cut.samples).text,
			 text_plural(sums->cut.samples), layout_percent(share).text,
			 buffer_text(&causes));
	if (chief && share >= NOTABLE_SHARE)
		page_hint(page, chief->hint);
}

static void tell_losses(const struct page *page, const struct stack_set *stacks)
{
	// The kernel does not say which event's samples it has lost.
	uint64_t samples = 0;
	for (size_t i = 0; i < page->profile->metrics.count; i++)
		if (strcmp(page->profile->metrics.items[i].name, METRIC_OFF_CPU_TIME) != 0)
			samples = MAX(samples, stacks->sums[i].recorded.samples);
	uint64_t lost = page_run_count(page, FACT_LOST_SAMPLES);
	double share = report_share(lost, lost + samples);
	const char *sampler = profile_text(page->profile, FACT_OF_RUN, 0, FACT_SAMPLER);
	bool by_ptrace = sampler && strcmp(sampler, "ptrace") == 0;
	bool is_imported = profile_is_imported(page->profile);
	AUTO(memory_release)
	char *lost_text = string_format("(%s) lost, as %s", layout_percent(share).text,
					by_ptrace     ? "a thread could not be stopped"
					: is_imported ? "the profiler did not take them in time"
						      : "hotseat did not take them in time");
	uint64_t stops = page_run_count(page, FACT_DEEP_STOPS);
	AUTO(memory_release)
	char *deep_text = string_format("too deep for the kernel's copy of the stack, placed by %s "
					"stop%s of the thread, so those shares are coarser",
					text_count(stops).text, text_plural(stops));
	const char *fewer_samples =
		is_imported ? "record fewer samples, or with larger buffers"
		: page_run_count(page, FACT_PERIOD)
			? "record with a higher -c, or leave a core free for hotseat"
			: "record with a lower -F, or leave a core free for hotseat";
	const struct counted_caveat caveats[] = {
		{lost, severity_of(share), "sample", lost_text,
		 by_ptrace
			 ? "ptrace is refused for a program that is set-id, not dumpable or under "
			   "a debugger; record as root, outside any debugger"
			 : fewer_samples},
		{page_run_count(page, FACT_LOST_RECORDS), "warning", "record",
		 "of libraries and threads lost, so names may be missing", fewer_samples},
		{page_run_count(page, FACT_THROTTLES), "warning", "pause",
		 "in sampling, which the kernel made to limit its cost, so time is missing",
		 "record with a lower -F"},
		{page_run_count(page, FACT_DEEP_SAMPLES), "note", "sample", deep_text, NULL},
	};
	page_counted_caveats(page, caveats, ARRAY_LENGTH(caveats));
}

static int compare_falling_value(const void *left, const void *right, void *context)
{
	const struct amount *amounts = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	int order = COMPARE(amounts[b].value, amounts[a].value);
	return order ? order : COMPARE(a, b);
}

/// "12 more samples" or, of a count, "12 more instructions". The caller frees it.
static char *describe_amount(const struct page *page, struct amount amount, const char *adjective)
{
	const struct metric *metric = &page->profile->metrics.items[page->options->metric.index];
	if (profile_is_count(page->profile) || amount.samples == 0)
		return string_format("%s %s%s", layout_value(metric, amount.value).text, adjective,
				     metric->name);
	return string_format("%s %ssample%s", text_count(amount.samples).text, adjective,
			     text_plural(amount.samples));
}

void page_unresolved(const struct page *page, const struct metric_sums *sums)
{
	const struct profile *profile = page->profile;
	AUTO(vec_release) VEC(uint32_t) modules = {0};
	for (uint32_t i = 0; i < profile->modules.count; i++)
		if (sums->unresolved_by_module[i].value > 0)
			VEC_PUSH(&modules, i);
	if (modules.count > 1)
		qsort_r(modules.items, modules.count, sizeof(*modules.items), compare_falling_value,
			sums->unresolved_by_module);

	struct amount rest = {0};
	size_t listed = 0;
	VEC_FOREACH(module, &modules) {
		struct amount amount = sums->unresolved_by_module[*module];
		double share = report_share(amount.value, sums->recorded.value);
		if (page->options->top && (listed == LISTED_MODULES || share < NOTABLE_SHARE)) {
			amount_add(&rest, amount);
			continue;
		}
		AUTO(memory_release) char *quantity = describe_amount(page, amount, "");
		layout_paragraph(page->out, "%s: %s (%s) in code without a name in %s",
				 severity_of(share), quantity, layout_percent(share).text,
				 path_base_name(profile->modules.items[*module].path));
		const char *shortfall =
			profile_text(profile, FACT_OF_MODULE, *module, FACT_SHORTFALL);
		if (shortfall)
			page_hint(page, shortfall);
		listed++;
	}
	AUTO(memory_release) char *quantity = describe_amount(page, rest, listed ? "more " : "");
	if (rest.value > 0)
		layout_paragraph(
			page->out,
			"note: %s (%s) in code without a name; `hotseat report --all` says where",
			quantity,
			layout_percent(report_share(rest.value, sums->recorded.value)).text);
}

static void tell_sampler(const struct page *page)
{
	const char *note = profile_text(page->profile, FACT_OF_RUN, 0, FACT_SAMPLER_NOTE);
	if (note)
		layout_paragraph(page->out, "note: %s", note);
}

static void tell_missing_time(const struct page *page, uint64_t missing_ns, uint64_t used_ns)
{
	uint64_t system_ns = page_run_count(page, FACT_SYSTEM_NS);
	bool kernel_explains =
		!page_run_count(page, FACT_KERNEL_SAMPLED) && system_ns >= missing_ns / 2;
	AUTO(buffer_release) struct buffer cause = {0};
	if (kernel_explains)
		buffer_printf(&cause, "; %s was in the kernel, which was not sampled",
			      text_duration((double)system_ns).text);
	layout_paragraph(
		page->out,
		"warning: the program used %s of CPU time, and %s (%s) is in no sample%s",
		text_duration((double)used_ns).text, text_duration((double)missing_ns).text,
		layout_percent(report_share(missing_ns, used_ns)).text, buffer_text(&cause));
	page_hint(page, kernel_explains
				? "the kernel is sampled for root, or after `sudo sysctl "
				  "kernel.perf_event_paranoid=1`, unless --no-kernel is given"
				: "threads and processes that live for less than the time between "
				  "samples are missed; try a higher -F");
}

/// Compares the sampled CPU time with the kernel's own account.
static void tell_account(const struct page *page, const struct stack_set *stacks)
{
	uint32_t metric = page->options->metric.index;
	uint64_t used_ns =
		page_run_count(page, FACT_USER_NS) + page_run_count(page, FACT_SYSTEM_NS);
	// A file that is damaged has the two up to different times, and of several, some may lack
	// one.
	bool is_mixed = profile_is_merged(page->profile) && !page_run_count(page, FACT_RANKS_READ);
	if (used_ns == 0 || is_mixed || profile_text(page->profile, FACT_OF_RUN, 0, FACT_DAMAGE) ||
	    strcmp(page->profile->metrics.items[metric].name, METRIC_CPU_TIME) != 0)
		return;
	uint64_t sampled_ns = stacks->sums[metric].recorded.value;
	uint64_t tolerance_ns =
		MAX((uint64_t)(ACCOUNT_TOLERANCE * (double)used_ns), ACCOUNT_SLACK_NS);
	if (sampled_ns + tolerance_ns < used_ns) {
		tell_missing_time(page, used_ns - sampled_ns, used_ns);
	} else if (sampled_ns > used_ns + tolerance_ns) {
		layout_paragraph(
			page->out,
			"warning: the samples add up to %s, but the kernel counts %s of CPU "
			"time",
			text_duration((double)sampled_ns).text,
			text_duration((double)used_ns).text);
		page_hint(page, "the kernel leaves out children that nobody waited for, and time "
				"that a hypervisor took away");
	}
}

void page_sampling_caveats(const struct page *page, const struct stack_set *stacks)
{
	const struct metric_sums *sums = &stacks->sums[page->options->metric.index];
	page_run_caveats(page);
	tell_filter_doubts(page, stacks);
	tell_too_few(page, stacks);
	tell_cut_stacks(page, sums);
	tell_losses(page, stacks);
	tell_account(page, stacks);
	page_unresolved(page, sums);
	page_go_caveats(page, stacks);
	tell_sampler(page);
}
