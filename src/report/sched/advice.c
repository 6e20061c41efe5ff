#include "report/sched/advice.h"

#include "analysis/sched/advice_basis.h"
#include "report/layout.h"

enum {
	MOST_SHOWN = 3,
	NAME_WIDTH = 50,
};

static const char *const kind_names[] = {
	[ADVICE_SMALLER_POOL] = "smaller-pool",	  [ADVICE_LARGER_BATCHES] = "larger-batches",
	[ADVICE_STOP_YIELDING] = "stop-yielding", [ADVICE_LONGER_SLICES] = "longer-slices",
	[ADVICE_OWN_CPUS] = "own-cpus",
};

static void put_threads(struct buffer *out, const struct advice_subject *subject)
{
	buffer_printf(out, "%s thread%s", text_count(subject->threads).text,
		      text_plural(subject->threads));
	if (subject->name)
		buffer_printf(out, " of %s", subject->name);
}

static const struct function *culprit(const struct advice *advice)
{
	if (advice->kind == ADVICE_LARGER_BATCHES)
		return advice->subject.habits.blocker;
	return advice->kind == ADVICE_STOP_YIELDING ? advice->subject.habits.yielder : NULL;
}

static void put_pace(struct buffer *out, const struct advice *advice, const char *what,
		     double count)
{
	put_threads(out, &advice->subject);
	buffer_printf(out, " %s%s once in %s of running", what,
		      advice->subject.threads == 1 ? "s" : "",
		      text_duration((double)advice->subject.counts.running_ns / count).text);
	if (culprit(advice)) {
		AUTO(memory_release) char *name = layout_name(culprit(advice)->name, NAME_WIDTH);
		buffer_printf(out, ", most often in %s", name);
	}
	buffer_puts(out, ".");
}

static void put_smaller_pool(struct buffer *out, const struct sched_run *run,
			     const struct advice *advice)
{
	buffer_printf(out, "Use %zu thread%s", advice->threads, text_plural(advice->threads));
	if (advice->subject.habits.uses_openmp)
		buffer_printf(out, " (OMP_NUM_THREADS=%zu)", advice->threads);
	else if (advice->subject.habits.uses_go)
		buffer_printf(out, " (GOMAXPROCS=%zu)", advice->threads);
	buffer_puts(out, ": ");
	put_threads(out, &advice->subject);
	bool by_quota = run->usable_cores < run->allowed_cpus;
	buffer_printf(out, " compete for %s%.4g core%s.", by_quota ? "a cgroup quota of " : "",
		      run->usable_cores, run->usable_cores == 1 ? "" : "s");
	if ((double)advice->threads > ceil(run->usable_cores))
		buffer_puts(out, " That leaves enough to cover their sleeps and I/O.");
}

static void put_change(struct buffer *out, const struct sched_run *run, const struct advice *advice)
{
	switch (advice->kind) {
	case ADVICE_SMALLER_POOL:
		put_smaller_pool(out, run, advice);
		break;
	case ADVICE_LARGER_BATCHES:
		buffer_printf(
			out,
			"Do %d times as much between waits, by larger batches, coarser locks or longer sleeps: ",
			ADVISED_BATCH_FACTOR);
		put_pace(out, advice, "block",
			 (1 - advice->subject.habits.monitoring) *
				 (double)advice->subject.counts.voluntary);
		break;
	case ADVICE_STOP_YIELDING:
		buffer_puts(out, "Drop sched_yield(), or sleep until there is work: ");
		put_pace(out, advice, "yield", advice->switches);
		break;
	case ADVICE_LONGER_SLICES:
		buffer_puts(
			out,
			"If latency does not matter, ask sched_setattr() for 100 ms time slices.");
		if (!advice->is_measured)
			buffer_puts(out,
				    " The kernel may not keep to them: try it with --compare.");
		break;
	case ADVICE_OWN_CPUS:
		buffer_puts(out, "Give the program CPUs of its own: other programs preempt it.");
		break;
	}
}

static bool has_compared_setting(const struct trials *trials)
{
	for (size_t side = 0; trials->rounds.count > 0 && side < trials->side_count; side++)
		if (trials->sides[side].setting)
			return true;
	return false;
}

static void put_saving(struct buffer *out, const struct advice_basis *basis,
		       const struct advice *advice)
{
	struct estimate saving_s = advice->saving_s;
	double scale_s = saving_s.high;
	buffer_printf(out, " %s saving: %s%s core-seconds (%s to %s), %s of the CPU time.",
		      advice->is_measured ? "Measured" : "Expected",
		      advice->is_lower_bound ? "at least " : "",
		      layout_seconds(saving_s.value, scale_s).text,
		      layout_seconds(saving_s.low, scale_s).text,
		      layout_seconds(saving_s.high, scale_s).text,
		      layout_percent(saving_s.value / basis->cpu_s).text);
	if (advice->spinning_s >= LEAST_SAVING_SHARE * basis->cpu_s)
		buffer_printf(out, " That includes %s of spinning in the OpenMP runtime.",
			      layout_seconds(advice->spinning_s, scale_s).text);
	if (advice->kernel_s >= LEAST_SAVING_SHARE * basis->cpu_s)
		buffer_printf(out,
			      " The upper end includes %s of other kernel time, which goes if it "
			      "is spent on each thread's own memory.",
			      layout_seconds(advice->kernel_s, scale_s).text);
	if (advice->cache_s >= LEAST_SAVING_SHARE * basis->cpu_s)
		buffer_printf(
			out,
			" It may well be more: the program's %s overflow the %s cache, and the "
			"memory of fewer threads might not. %s",
			text_size((double)basis->run->peak_memory_bytes).text,
			text_size((double)basis->run->cache_bytes).text,
			has_compared_setting(&basis->trials)
				? "If the setting above is that change, go by its measured saving."
				: "--setting measures that.");
	else if (advice->is_lower_bound)
		buffer_puts(out, " It may well be more, as the indirect cost is a lower bound.");
}

/// The caller frees it.
static char *advice_text(const struct advice_basis *basis, const struct advice *advice)
{
	AUTO(buffer_release) struct buffer text = {0};
	put_change(&text, basis->run, advice);
	put_saving(&text, basis, advice);
	return string_copy(buffer_text(&text));
}

void page_advice(const struct page *page, const struct sched_findings *findings)
{
	AUTO(advice_basis_release) struct advice_basis basis;
	if (!advice_basis_gather(findings->stacks, &findings->run, &findings->pools, &basis))
		return;
	AUTO(vec_release) advice_list list = advice_find(&basis);
	if (list.count == 0)
		layout_paragraph(page->out,
				 "Advice: none. No pool is too large, and no other change "
				 "is expected to save much.");
	else
		layout_paragraph(page->out, "Advice%s:",
				 list.count > 1 ? " (the savings overlap, and do not add up)" : "");
	size_t shown = page->options->top == 0 || list.count < MOST_SHOWN ? list.count : MOST_SHOWN;
	for (size_t i = 0; i < shown; i++) {
		AUTO(memory_release) char *text = advice_text(&basis, &list.items[i]);
		layout_paragraph(page->out, "  - %s", text);
	}
	if (shown < list.count)
		layout_paragraph(page->out, "  %zu more: hotseat report --all", list.count - shown);
	buffer_puts(page->out, "\n");
}

void page_advice_items(const struct page *page, const struct sched_findings *findings)
{
	AUTO(advice_basis_release) struct advice_basis basis;
	if (!advice_basis_gather(findings->stacks, &findings->run, &findings->pools, &basis))
		return;
	AUTO(vec_release) advice_list list = advice_find(&basis);
	for (size_t i = 0; i < list.count && i < MOST_SHOWN; i++) {
		AUTO(memory_release) char *text = advice_text(&basis, &list.items[i]);
		layout_paragraph(page->out, "%s%s", text,
				 i == 1 ? " This saving overlaps with the one before." : "");
	}
}

static void put_advice(struct document *doc, const struct advice_basis *basis,
		       const struct advice *advice)
{
	struct json_writer *json = &doc->json;
	AUTO(memory_release) char *text = advice_text(basis, advice);
	json_begin_object(json, NULL);
	json_put_string(json, "kind", kind_names[advice->kind]);
	json_put_string(json, "text", text);
	json_put_string(json, "pool", advice->subject.name);
	document_count(doc, "threads_now", advice->subject.threads);
	json_put_number(json, "threads", advice->threads ? (double)advice->threads : NAN);
	json_put_string(json, "function", culprit(advice) ? culprit(advice)->name : NULL);
	json_put_number(json, "switches", round(advice->switches));
	json_put_estimate(json, "saving_s", advice->saving_s);
	json_put_estimate(json, "saving_share", estimate_times(advice->saving_s, 1 / basis->cpu_s));
	json_put_number(json, "spinning_s", advice->spinning_s);
	json_put_number(json, "kernel_s", advice->kernel_s);
	json_put_number(json, "cache_s", advice->cache_s);
	json_put_bool(json, "measured", advice->is_measured);
	json_put_bool(json, "lower_bound", advice->is_lower_bound);
	json_end_object(json);
}

void document_advice(struct document *doc, const struct sched_findings *findings)
{
	AUTO(advice_basis_release) struct advice_basis basis;
	AUTO(vec_release) advice_list list = {0};
	if (advice_basis_gather(findings->stacks, &findings->run, &findings->pools, &basis))
		list = advice_find(&basis);
	json_begin_array(&doc->json, "advice");
	VEC_FOREACH(advice, &list)
		put_advice(doc, &basis, advice);
	json_end_array(&doc->json);
}
