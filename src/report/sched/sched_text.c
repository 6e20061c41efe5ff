#include <math.h>
#include <sys/param.h>

#include "analysis/sched/demand.h"
#include "base/clock.h"
#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/sched/advice.h"
#include "report/sched/contrast.h"
#include "report/sched/sched_costs.h"
#include "report/sched/sched_simulation.h"
#include "report/sched/sched_sites.h"
#include "report/sched/sched_tables.h"
#include "report/trace/rows.h"

enum {
	SHORT_SITE_ROWS = 2,
	SITE_ROWS = 6,
	/// Starting and ending a process takes a few switches that have no records.
	UNRECORDED_SWITCHES = 20,
};

/// Smaller differences and doubts get no remark.
#define NOTABLE_SHARE 0.01
#define LEAST_NOTABLE_NS (10 * NS_PER_MS)
#define LARGE_SHARE 0.05
#define MOST 0.5

struct sched_findings sched_findings_of(const struct stack_set *stacks)
{
	struct sched_findings findings = {.stacks = stacks, .profile = &stacks->profile};
	findings.has_run = sched_run_load(findings.profile, &findings.run);
	findings.pools = thread_pools(findings.profile, &findings.run);
	findings.has_costs = sched_costs_load(findings.profile, &findings.costs);
	return findings;
}

void sched_findings_release(struct sched_findings *findings)
{
	thread_pools_release(&findings->pools);
	sched_run_release(&findings->run);
}

static void tell_run(const struct page *page, const struct sched_findings *findings)
{
	const struct sched_run *run = &findings->run;
	AUTO(memory_release)
	char *details = string_format(
		"%s thread%s, %s of CPU time", text_count(run->threads.count).text,
		text_plural(run->threads.count), text_duration((double)run->cpu_ns).text);
	page_heading(page, details);
	page_cost_answer(page, findings);
	page_simulation(page, findings);
	uint64_t switches = run->voluntary + run->involuntary;
	layout_paragraph(
		page->out,
		"Switches: %s (%s a second): %s voluntary, %s involuntary; %s migration%s",
		text_count(switches).text,
		text_count(switches * NS_PER_MS / MAX(run->elapsed_ns / NS_PER_US, 1)).text,
		text_count(run->voluntary).text, text_count(run->involuntary).text,
		text_count(run->all.migrations).text, text_plural(run->all.migrations));
}

static const char *verdict(const struct sched_run *run)
{
	bool are_asleep =
		report_share(run->all.blocked_ns, sched_counts_whole_ns(&run->all)) >= MOST;
	switch (contention_of_run(run)) {
	case CONTENTION_OWN:
		return are_asleep ? "Threads mostly sleep, but those that are awake compete"
				  : "Threads compete";
	case CONTENTION_OTHER:
		return "Threads wait for a CPU although there are cores enough (they wake in bursts, or "
		       "other programs have the cores)";
	default:
		return are_asleep ? "Threads mostly sleep, and do not compete"
				  : "Threads do not compete";
	}
}

void page_sched_demand(const struct page *page, const struct sched_run *run)
{
	struct demand demand = demand_of_run(run);
	AUTO(buffer_release) struct buffer limit = {0};
	if (run->usable_cores < run->allowed_cpus)
		buffer_printf(&limit, " (a cgroup's quota, on %g CPU%s)", run->allowed_cpus,
			      run->allowed_cpus == 1 ? "" : "s");
	else if (run->allowed_cpus < (double)page_run_count(page, FACT_CPU_COUNT))
		buffer_printf(&limit, " (by affinity, of %s)",
			      text_count(page_run_count(page, FACT_CPU_COUNT)).text);
	uint64_t whole_ns = sched_counts_whole_ns(&run->all);
	layout_paragraph(
		page->out,
		"%s: on average %.2f are runnable, for %.3g usable core%s%s. They run for %s "
		"of their time, wait for a CPU for %s and are blocked for %s.",
		verdict(run), demand_runnable_threads(&demand), run->usable_cores,
		run->usable_cores == 1 ? "" : "s", buffer_text(&limit),
		layout_percent(report_share(run->all.running_ns, whole_ns)).text,
		layout_percent(report_share(run->all.waiting_ns, whole_ns)).text,
		layout_percent(report_share(run->all.blocked_ns, whole_ns)).text);
}

static void tell_denial(const struct page *page, const struct sched_run *run)
{
	layout_paragraph(
		page->out,
		"warning: without perf events, all this comes from looking at /proc now and then, which can miss short-lived threads and a thread's last moments");
	double switch_share =
		report_share(sched_counts_switches(&run->all), run->voluntary + run->involuntary);
	double time_share = fmin(report_share(run->all.running_ns, run->cpu_ns), 1);
	if (fmin(switch_share, time_share) < 1 - NOTABLE_SHARE)
		layout_paragraph(
			page->out, "  the rows have %s of the switches and %s of the CPU time",
			layout_percent(switch_share).text, layout_percent(time_share).text);
	const char *note = profile_text(page->profile, FACT_OF_RUN, 0, FACT_SAMPLER_NOTE);
	if (note)
		page_hint(page, note);
}

static void tell_losses(const struct page *page, const struct sched_run *run)
{
	uint64_t recorded = sched_counts_switches(&run->all);
	AUTO(memory_release)
	char *text = string_format(
		"of switches (%s) lost, as hotseat did not take them in time. %s, and the times "
		"of threads that ran meanwhile are wrong or unknown",
		layout_percent(report_share(run->lost_records, run->lost_records + 2 * recorded))
			.text,
		run->has_kernel_counts
			? "The switches in all are the kernel's count, but the rows have too few"
			: "The counts are too low");
	const char *hint = "leave a core free for hotseat (taskset the program to the others), or "
			   "raise `ulimit -l`";
	const struct counted_caveat caveats[] = {
		{run->lost_records, "warning", "record", text, hint},
		{page_run_count(page, FACT_LOST_RECORDS), "warning", "record",
		 "of libraries and threads lost, so names and threads may be missing", hint},
		{page_run_count(page, FACT_LOST_SAMPLES), "note", "sample",
		 "lost, as hotseat did not take them in time", NULL},
		{page_run_count(page, FACT_THROTTLES), "warning", "pause",
		 "in sampling, which the kernel made to limit its cost", "use a lower -F"},
	};
	page_counted_caveats(page, caveats, ARRAY_LENGTH(caveats));
}

static bool is_notably_more(uint64_t more, uint64_t less)
{
	return (double)more > (1 + NOTABLE_SHARE) * (double)less + UNRECORDED_SWITCHES;
}

static void tell_kernel_count(const struct page *page, const struct sched_run *run)
{
	uint64_t recorded = sched_counts_switches(&run->all);
	uint64_t kernel = run->kernel_voluntary + run->kernel_involuntary;
	if (run->has_kernel_counts && is_notably_more(recorded, kernel))
		layout_paragraph(page->out,
				 "note: getrusage counts only %s switches, as it leaves out the "
				 "processes that nobody waited for",
				 text_count(kernel).text);
	if (run->has_records && run->lost_records == 0 && is_notably_more(kernel, recorded))
		layout_paragraph(page->out,
				 "note: %s switches are in no row, as there are no records of a "
				 "thread that is ending, nor of set-id programs",
				 text_count(kernel - recorded).text);
}

static void tell_unbooked_time(const struct page *page, const struct sched_run *run)
{
	uint64_t rest_ns = run->cpu_ns - MIN(run->cpu_ns, run->all.running_ns);
	if (run->has_records && rest_ns >= LEAST_NOTABLE_NS &&
	    report_share(rest_ns, run->cpu_ns) >= LARGE_SHARE)
		layout_paragraph(
			page->out, "note: %s of the CPU time is in no row, as %s",
			text_duration((double)rest_ns).text,
			run->lost_records
				? "records were lost"
				: "there are no records of a thread that is ending, which frees the memory");
}

static void tell_early_preemptions(const struct page *page, const struct sched_run *run)
{
	double share = report_share(run->all.early_preemptions, run->all.involuntary);
	if (share >= MOST &&
	    report_share(run->all.involuntary, sched_counts_switches(&run->all)) >= LARGE_SHARE)
		layout_paragraph(
			page->out,
			"note: %s of the preemptions came within half a millisecond, so the "
			"thread yielded or gave way to one that woke; a call that yields or wakes "
			"is seldom in the stack that ran before",
			layout_percent(share).text);
}

static void tell_estimated_waiting(const struct page *page, const struct sched_run *run)
{
	const struct sched_counts *all = &run->all;
	if (all->unread_wakeups > 0 && all->unread_wakeups >= all->voluntary)
		layout_paragraph(
			page->out,
			"note: the threads ended before their waiting after wake-ups could be "
			"read, so it counts as blocked");
	else if (report_share(all->estimated_waiting_ns, all->running_ns + all->waiting_ns) >=
		 LARGE_SHARE)
		layout_paragraph(
			page->out,
			"note: %s of the waiting is estimated, as threads ended before the wait "
			"after their last %s wake-ups could be read",
			text_duration((double)all->estimated_waiting_ns).text,
			text_count(all->unread_wakeups).text);
}

static void tell_own_switches(const struct page *page, const struct sched_run *run)
{
	uint64_t most = MIN(run->own_wakeups, run->involuntary);
	if (most > UNRECORDED_SWITCHES &&
	    report_share(most, run->voluntary + run->involuntary) >= LARGE_SHARE)
		layout_paragraph(page->out,
				 "note: up to %s of the preemptions may be by hotseat itself",
				 text_count(most).text);
}

static void tell_missing_stacks(const struct page *page, const struct sched_findings *findings)
{
	struct metric_id metric = profile_find_metric(page->profile, METRIC_OFF_CPU_TIME);
	if (metric.index == NO_INDEX)
		return;
	const struct metric_sums *sums = &findings->stacks->sums[metric.index];
	if (sums->recorded.samples == 0 && findings->run.all.blocked_ns >= NS_PER_S) {
		layout_paragraph(page->out, "note: no stack of a blocked thread could be read");
		page_hint(page,
			  "that takes a run of some length, and the right to ptrace: start the "
			  "program with `hotseat sched --`, or run as root");
	}
	double cut_share = report_share(sums->cut.samples, sums->recorded.samples);
	if (cut_share >= NOTABLE_SHARE)
		layout_paragraph(page->out, "note: %s of the stacks of blocked threads are cut",
				 layout_percent(cut_share).text);
}

void page_sched_caveats(const struct page *page, const struct sched_findings *findings)
{
	const struct sched_run *run = &findings->run;
	page_run_caveats(page);
	if (!run->has_records)
		tell_denial(page, run);
	page_cost_caveats(page, findings);
	tell_losses(page, run);
	tell_kernel_count(page, run);
	tell_unbooked_time(page, run);
	tell_estimated_waiting(page, run);
	tell_early_preemptions(page, run);
	tell_own_switches(page, run);
	tell_missing_stacks(page, findings);
}

void report_sched_text(const struct sched_findings *findings, const struct report_options *options,
		       bool is_short, struct buffer *out)
{
	AUTO(memory_release) char *folder = realpath(".", NULL);
	const struct page page = {findings->profile, NULL, options, folder, out};
	const struct sched_run *run = &findings->run;
	if (!findings->has_run) {
		page_heading(&page, "no figures, which are written when a run ends");
		AUTO(memory_release) char *reason = profile_cut_short_reason(page.profile);
		if (reason)
			layout_paragraph(out, "warning: it is cut short: %s", reason);
		page_hint(
			&page,
			"unless the run is still going, hotseat was killed, the disk filled up or the file was damaged. Run it again, and end it with --duration, Ctrl-C or SIGTERM");
		return;
	}

	tell_run(&page, findings);
	page_sched_demand(&page, run);
	buffer_puts(out, "\n");
	if (options->threads) {
		page_sched_threads(&page, findings);
	} else if (is_short) {
		page_pools(&page, findings);
		page_cold_functions(&page, findings, SHORT_SITE_ROWS);
		page_switch_sites(&page, findings, SHORT_SITE_ROWS);
	} else {
		page_cost_details(&page, findings);
		page_cold_functions(&page, findings, options->has_top ? options->top : SITE_ROWS);
		page_pools(&page, findings);
		page_slices(&page, &run->all);
		page_demand(&page, run);
		page_switch_sites(&page, findings, options->has_top ? options->top : SITE_ROWS);
	}
	if (!options->threads) {
		page_contrast(&page);
		page_advice(&page, findings);
	}
	page_sched_caveats(&page, findings);
	if (is_short) {
		AUTO(memory_release) char *path = text_shell_word(options->path);
		layout_paragraph(out, "More: hotseat report [--threads] %s", path);
	}
	page_end(&page);
}
