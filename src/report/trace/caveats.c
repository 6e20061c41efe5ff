#include "report/trace/caveats.h"

#include <string.h>

#include "analysis/call_tree.h"
#include "profile/facts.h"
#include "report/layout.h"
#include "report/remarks.h"
#include "report/trace/verdict.h"

enum {
	/// A list names this many, unless the report shows all rows.
	LISTED_NAMES = 4,
	LISTED_NAME_WIDTH = 48,
};

/// Waiting and distortion below this share of the traced time go unmentioned in the text.
#define NOTABLE_SHARE 0.01

/// Names that share a caveat. A zeroed list is empty.
struct name_list {
	struct buffer text;
	size_t count;
};

static bool has_room(const struct page *page, size_t count)
{
	return page->options->top == 0 || count <= LISTED_NAMES;
}

static void name_list_add(const struct page *page, struct name_list *list, const char *name)
{
	if (!has_room(page, ++list->count))
		return;
	AUTO(memory_release)
	char *fitted = layout_name(name, page->options->wide ? SIZE_MAX : LISTED_NAME_WIDTH);
	buffer_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", fitted);
}

/// Call it once.
static const char *name_list_finish(const struct page *page, struct name_list *list)
{
	if (!has_room(page, list->count))
		buffer_printf(&list->text, " and %s more",
			      text_count(list->count - LISTED_NAMES).text);
	return buffer_text(&list->text);
}

static void name_list_release(struct name_list *list)
{
	buffer_release(&list->text);
}

/// Names by the reason that they are listed for. A zeroed one is empty.
struct reasons {
	struct string_table texts;
	VEC(struct name_list) names;
};

static void reasons_add(const struct page *page, struct reasons *reasons, const char *reason,
			const char *name)
{
	uint32_t index = string_table_intern(&reasons->texts, reason);
	if (index == reasons->names.count)
		VEC_PUSH(&reasons->names, (struct name_list){0});
	name_list_add(page, &reasons->names.items[index], name);
}

static void reasons_release(struct reasons *reasons)
{
	VEC_FOREACH(list, &reasons->names)
		name_list_release(list);
	vec_release(&reasons->names);
	string_table_release(&reasons->texts);
}

static void tell_empty(const struct page *page, struct trace_counts counts)
{
	if (page->summary->timed_calls > 0 || counts.hit > 0 || counts.regions > 0)
		return;
	if (page->summary->samples > 0 && counts.patched == 0) {
		layout_paragraph(page->out, "note: no call was traced, so there are only samples");
		page_hint(page, "a function is added once it is hot, if it has a symbol; -f or "
				"`hotseat build` has functions traced from the start");
	} else if (counts.requested == 0) {
		layout_paragraph(page->out,
				 "warning: the trace is empty: no function was asked for");
		page_hint(
			page,
			"`hotseat predict PROGRAM` lists the functions; choose some with -f or --top");
	} else if (counts.patched == 0) {
		layout_paragraph(page->out, "warning: the trace is empty: no function was patched");
		page_hint(
			page,
			"choose others with -f or --top, or build the program with `hotseat build`");
	} else {
		layout_paragraph(page->out,
				 "warning: the trace is empty: no patched function was called");
		page_hint(page,
			  "this input may not reach them, or they were inlined into their callers; "
			  "choose more with --top, or the callers with -f");
	}
}

/// It may have been added just before the program ended, and never patched.
static bool is_added(const struct page *page, const struct report_row *row)
{
	return function_is_partly_traced(page->profile, row->stats.function);
}

static void tell_too_late(const struct page *page, const report_row_list *rows)
{
	AUTO(name_list_release) struct name_list names = {0};
	AUTO(reasons_release) struct reasons put_off = {0};
	VEC_FOREACH(row, rows) {
		if (!row->is_too_late ||
		    report_share(row->stats.cpu_self_ns, page->summary->cpu_ns) < NOTABLE_SHARE)
			continue;
		if (row->put_off)
			reasons_add(page, &put_off, row->put_off, row->function->name);
		else
			name_list_add(page, &names, row->function->name);
	}
	if (names.count > 0)
		layout_paragraph(page->out,
				 "note: found hot, but not called again, so only sampled: %s",
				 name_list_finish(page, &names));
	for (size_t i = 0; i < put_off.names.count; i++)
		layout_paragraph(
			page->out,
			"note: found hot, but only sampled: %s. Patching was put off, as %s",
			name_list_finish(page, &put_off.names.items[i]),
			put_off.texts.strings.items[i]);
	if (names.count + put_off.names.count > 0)
		page_hint(page, "-f NAME traces a function from the start");
}

static void tell_sampling(const struct page *page)
{
	const struct profile *profile = page->profile;
	if (!profile_text(profile, FACT_OF_RUN, 0, FACT_SAMPLER))
		return;
	const char *note = profile_text(profile, FACT_OF_RUN, 0, FACT_SAMPLER_NOTE);
	if (note)
		layout_paragraph(page->out, "note: sampling is second best: %s", note);
	uint64_t system_ns = page_run_count(page, FACT_SYSTEM_NS);
	bool sees_kernel =
		page_run_count(page, FACT_KERNEL_SAMPLED) ||
		strcmp(profile_text(profile, FACT_OF_RUN, 0, FACT_SAMPLER), "ptrace") == 0;
	if (!sees_kernel && report_share(system_ns, page->summary->cpu_ns) >= NOTABLE_SHARE)
		layout_paragraph(
			page->out,
			"note: %s in the kernel is not in the CPU time, as sampling it needs "
			"kernel.perf_event_paranoid=1",
			text_duration((double)system_ns).text);
	const struct counted_caveat caveats[] = {
		{page_run_count(page, FACT_LOST_SAMPLES), "warning", "sample",
		 "lost, so CPU times are too low",
		 "leave a core free for hotseat, or raise `ulimit -l`"},
		{page_run_count(page, FACT_THROTTLES), "warning", "pause",
		 "in sampling, forced by the kernel, so CPU times are too low", NULL},
		{page->summary->cut_samples, "note", "sample",
		 "with a cut stack; that lowers the CPU totals of callers, not their own shares",
		 NULL},
		{page->summary->unresolved_samples, "note", "sample",
		 "in code with no symbol, which cannot be traced",
		 "`hotseat report --modules --metric cpu-time` says where; use an unstripped build of that, or install its debug package"},
	};
	page_counted_caveats(page, caveats, ARRAY_LENGTH(caveats));
}

static void tell_skipped(const struct page *page, const report_row_list *rows)
{
	AUTO(reasons_release) struct reasons reasons = {0};
	VEC_FOREACH(row, rows) {
		if (!row->skipped && (row->patched || !row->is_requested || row->is_kept_out ||
				      row->is_too_late || is_added(page, row)))
			continue;
		AUTO(memory_release)
		char *reason = string_format(
			"%s%s", row->skipped ? row->skipped : "no reason was recorded",
			row->patched ? " (in part: patched elsewhere, so some calls are missing)"
				     : "");
		reasons_add(page, &reasons, reason, row->function->name);
	}
	for (size_t i = 0; i < reasons.names.count; i++)
		layout_paragraph(page->out, "note: skipped %s: %s",
				 name_list_finish(page, &reasons.names.items[i]),
				 reasons.texts.strings.items[i]);
}

static void tell_unreliable_threads(const struct page *page)
{
	AUTO(reasons_release) struct reasons reasons = {0};
	for (uint32_t i = 0; i < page->profile->threads.count; i++) {
		const char *reason =
			profile_text(page->profile, FACT_OF_THREAD, i, FACT_UNRELIABLE);
		if (!reason)
			continue;
		AUTO(memory_release)
		char *title = thread_title(page->profile, (struct thread_id){i});
		reasons_add(page, &reasons, reason, title);
	}
	for (size_t i = 0; i < reasons.names.count; i++) {
		struct name_list *threads = &reasons.names.items[i];
		layout_paragraph(page->out,
				 "warning: times and nesting are unreliable in thread%s %s: %s",
				 text_plural(threads->count), name_list_finish(page, threads),
				 reasons.texts.strings.items[i]);
	}
	if (reasons.names.count > 0)
		page_hint(
			page,
			"call counts still hold; `hotseat report --threads` keeps the threads apart");
}

static void tell_counts(const struct page *page)
{
	const struct summary *summary = page->summary;
	const struct counted_caveat caveats[] = {
		{page_run_count(page, FACT_LOST_EVENTS), "warning", "event",
		 "lost, so calls are missing and times are off",
		 "raise --buffer or --max-wait, or --exclude the functions with the most calls"},
		{page_run_count(page, FACT_UNTRACED_EXECS), "warning", "program",
		 "started by exec could not be traced, and any calls there are missing",
		 "it may be static or set-id, or follow a change of user or of the environment; put `hotseat trace` right before such a program"},
		{summary->untimed_calls, "note", "call",
		 "counted but not timed; that time is in the callers' self time", NULL},
		{summary->merged_calls, "note", "poll",
		 "of MPI found nothing; their time is estimated, and a loop of them is timed as one",
		 NULL},
		{summary->abandoned_calls, "note", "call",
		 "whose end was not seen, closed at an estimated time", NULL},
		{summary->open_calls, "note", "call",
		 "still open at the end, closed at the thread's last event", NULL},
		{page_run_count(page, FACT_UNMATCHED_RETURNS), "note", "return",
		 "ignored, from calls that began before a fork, during a loss or on another stack",
		 NULL},
		{summary->unwound_calls, "note", "call",
		 "ended by an exception, longjmp, exit or exec", NULL},
	};
	page_counted_caveats(page, caveats, ARRAY_LENGTH(caveats));
}

static void tell_tree_cut(const struct page *page)
{
	uint64_t count = page->summary->tree_cut_calls;
	if (count == 0)
		return;
	layout_paragraph(
		page->out,
		"warning: %s call%s cut from the tree, which holds %d levels and %s paths; that "
		"time is in the self time of the callers marked [cut]",
		text_count(count).text, text_plural(count), CALL_TREE_MAX_DEPTH,
		text_count(CALL_TREE_MAX_NODES).text);
	page_hint(page, "the table without --tree has every call");
}

static void tell_stalls(const struct page *page)
{
	uint64_t stall_ns = page_run_count(page, FACT_STALL_NS);
	if (report_share(stall_ns, page->summary->traced_ns) < NOTABLE_SHARE)
		return;
	layout_paragraph(page->out, "note: threads waited %s for hotseat to take their events",
			 text_duration((double)stall_ns).text);
	page_hint(page, "raise --buffer, trace fewer functions, or leave a core free for hotseat");
}

static void tell_distortion(const struct page *page, const report_row_list *rows)
{
	double cost_ns = profile_number(page->profile, FACT_OF_RUN, 0, FACT_CALL_COST_NS);
	double added_ns = 0;
	AUTO(name_list_release) struct name_list names = {0};
	VEC_FOREACH(row, rows) {
		if (!trace_distorts(page->profile, row) || row->until_ns)
			continue;
		name_list_add(page, &names, row->function->name);
		added_ns += cost_ns * (double)row->stats.timed_calls;
	}
	if (added_ns <= NOTABLE_SHARE * (double)page->summary->traced_ns)
		return;
	layout_paragraph(page->out,
			 "warning: tracing adds about %s a call, which distorts the times of %s",
			 text_duration(cost_ns).text, name_list_finish(page, &names));
	page_hint(
		page,
		"the counts hold; for truer times, here and in the callers, trace with --exclude NAME");
}

void page_caveats(const struct page *page, const report_row_list *rows)
{
	page_run_caveats(page);
	tell_empty(page, trace_counts(rows));
	tell_unreliable_threads(page);
	tell_tree_cut(page);
	tell_distortion(page, rows);
	tell_counts(page);
	tell_stalls(page);
	tell_skipped(page, rows);
	tell_too_late(page, rows);
	tell_sampling(page);
}
