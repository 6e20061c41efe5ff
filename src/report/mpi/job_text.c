#include "report/mpi/job_text.h"

#include <math.h>
#include <string.h>

#include "profile/communicators.h"
#include "profile/ranks.h"
#include "report/layout.h"
#include "report/mpi/job_caveats.h"
#include "report/mpi/job_names.h"
#include "report/mpi/job_tables.h"
#include "report/remarks.h"

enum {
	NAME_WIDTH = 50,
	RANKS_WIDTH = 24,
};

/// A rank shares the blame for a function if it has this much of the most guilty rank's.
#define GUILTY_SHARE 0.25
/// Waiting below this share of the time, and causes below this share of the waiting, are noise.
#define LEAST_SHARE 0.01
/// A cause with less than this is not the answer, only the largest part.
#define DOMINANT_SHARE 0.2

/// The causes of one function, over its ranks.
struct culprit {
	/// The greatest. The sums follow.
	struct cause worst;
	double waiting_ns;
	double indirect_ns;
	double sampled_ns;
	/// The ranks that share the blame, with their waiting and their excesses together.
	rank_list ranks;
	double guilty_ns;
	double excess_ns;
};

typedef VEC(struct culprit) culprit_list;

static void culprits_release(culprit_list *culprits)
{
	VEC_FOREACH(culprit, culprits)
		vec_release(&culprit->ranks);
	vec_release(culprits);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left;
	const struct culprit *b = right;
	int order = COMPARE(b->waiting_ns, a->waiting_ns);
	return order ? order : COMPARE(b->worst.excess_ns, a->worst.excess_ns);
}

static double blame(const struct parallel_summary *parallel, const struct cause *cause)
{
	return parallel->has_calls ? cause_waiting_ns(cause) : cause->excess_ns;
}

static culprit_list find_culprits(const struct parallel_summary *parallel)
{
	culprit_list culprits = {0};
	AUTO(index_map_release) struct index_map by_function = {0};
	VEC_FOREACH(cause, &parallel->causes) {
		uint64_t key = index_pair(cause->kind, cause->function.index);
		uint32_t index = index_map_get(&by_function, key);
		if (index >= culprits.count) {
			index = culprits.count;
			index_map_put(&by_function, key, index);
			VEC_PUSH(&culprits, (struct culprit){.worst = *cause});
		}
		struct culprit *culprit = &culprits.items[index];
		culprit->waiting_ns += cause_waiting_ns(cause);
		culprit->indirect_ns += cause->indirect_ns;
		culprit->sampled_ns += cause->sampled_ns;
		if (blame(parallel, cause) < GUILTY_SHARE * blame(parallel, &culprit->worst))
			continue;
		VEC_PUSH(&culprit->ranks, parallel->job->ranks.items[cause->place].rank);
		culprit->guilty_ns += cause_waiting_ns(cause);
		culprit->excess_ns += cause->excess_ns;
	}
	VEC_FOREACH(culprit, &culprits)
		VEC_SORT(&culprit->ranks, compare_numbers);
	VEC_SORT(&culprits, compare_culprits);
	return culprits;
}

static struct short_text mean_excess(const struct culprit *culprit)
{
	return text_duration(culprit->excess_ns / (double)culprit->ranks.count);
}

static bool is_by_samples(const struct culprit *culprit)
{
	return culprit->sampled_ns > LEAST_SHARE * culprit->waiting_ns;
}

/// "relax on rank 3".
static void append_culprit(const struct page *page, const struct culprit *culprit,
			   struct buffer *out)
{
	AUTO(memory_release)
	char *name = layout_name(cause_name(page->profile, &culprit->worst), NAME_WIDTH);
	AUTO(memory_release)
	char *ranks = describe_ranks(culprit->ranks.items, culprit->ranks.count, RANKS_WIDTH);
	buffer_printf(out, "%s on %s", name, ranks);
}

static void tell_cause(const struct page *page, const struct culprit *culprit, bool is_first,
		       struct buffer *out)
{
	const struct parallel_summary *parallel = page->options->parallel;
	double share = culprit->guilty_ns / (double)parallel->waiting_ns;
	buffer_puts(out, share >= DOMINANT_SHARE && is_first
				 ? " The main cause is "
				 : " The largest cause in the program is ");
	append_culprit(page, culprit, out);
	buffer_printf(out, ", with %s of that%s", layout_percent(share).text,
		      is_by_samples(culprit) ? " (named by samples)" : "");
	// Ranks that take turns at being late have no excess in the end.
	if (culprit->ranks.count <= parallel->job->ranks.count / 2 && culprit->excess_ns > 0)
		buffer_printf(out, ": it takes %s longer there than on the median rank.",
			      mean_excess(culprit).text);
	else
		buffer_puts(out, ".");
}

/// Time in MPI that is not waiting makes a rank late too, but is nothing that its code can mend.
static void tell_causes(const struct page *page, const culprit_list *culprits, struct buffer *out)
{
	const struct culprit *own = NULL;
	double in_mpi_ns = 0;
	double in_threads_ns = 0;
	VEC_FOREACH(culprit, culprits) {
		if (culprit->worst.kind == CAUSE_FUNCTION &&
		    function_is_mpi(page->profile, culprit->worst.function))
			in_mpi_ns += culprit->waiting_ns;
		else if (culprit->worst.kind == CAUSE_THREADS)
			in_threads_ns += culprit->waiting_ns;
		else if (!own && culprit->waiting_ns >= in_threads_ns * LEAST_SHARE)
			own = culprit;
	}
	if (own)
		tell_cause(page, own, own == culprits->items, out);
	if (own && own->worst.kind == CAUSE_UNTRACED)
		buffer_puts(out,
			    " To name that code, trace it with -f, or build with `hotseat build`.");
	double share = in_mpi_ns / (double)page->options->parallel->waiting_ns;
	if (share >= DOMINANT_SHARE)
		buffer_printf(out,
			      " %s of the waiting is for ranks that were busy in MPI calls: moving "
			      "data, polling, or kept from a CPU.",
			      layout_percent(fmin(share, 1)).text);
	share = in_threads_ns / (double)page->options->parallel->waiting_ns;
	if (share >= DOMINANT_SHARE / 2)
		buffer_printf(
			out,
			" The cause of %s is unknown, as it involves threads that did not initialise MPI.",
			layout_percent(fmin(share, 1)).text);
}

static void tell_answer(const struct page *page, const culprit_list *culprits)
{
	const struct parallel_summary *parallel = page->options->parallel;
	AUTO(buffer_release) struct buffer text = {0};
	if (parallel->has_calls && parallel->waiting_ns == 0) {
		buffer_puts(&text, "No rank was seen to wait for another.");
	} else if (parallel->has_calls) {
		double share = (double)parallel->waiting_ns / (double)parallel->time_ns;
		buffer_printf(&text,
			      "The ranks waited for each other for %s in all, %s of their time.",
			      text_duration((double)parallel->waiting_ns).text,
			      layout_percent(fmin(share, 1)).text);
		if (share >= LEAST_SHARE)
			tell_causes(page, culprits, &text);
	} else if (culprits->count > 0) {
		buffer_puts(&text, "The largest imbalance in the samples is ");
		append_culprit(page, culprits->items, &text);
		buffer_printf(&text, ": it takes %s more CPU time there than on the median rank.",
			      mean_excess(culprits->items).text);
	} else if (!isnan(parallel->efficiency.load_balance)) {
		buffer_puts(&text,
			    "No function has clearly more samples on one rank than on the others.");
	}
	if (!parallel->has_calls)
		buffer_printf(&text, "%sThere are no MPI calls on record to tell who waited%s.",
			      text.size ? " " : "",
			      strcmp(page->profile->kind, KIND_TRACE) == 0
				      ? ""
				      : "; `hotseat trace` records them");
	layout_paragraph(page->out, "%s", buffer_text(&text));
}

void page_job_answer(const struct page *page)
{
	AUTO(culprits_release) culprit_list culprits = find_culprits(page->options->parallel);
	tell_answer(page, &culprits);
}

void page_job_efficiency(const struct page *page)
{
	struct efficiency efficiency = page->options->parallel->efficiency;
	const char *basis = efficiency.is_sampled ? ", by samples" : "";
	if (!isnan(efficiency.parallel))
		layout_paragraph(
			page->out,
			"Parallel efficiency %s: load balance %s, communication efficiency %s%s",
			layout_percent(efficiency.parallel).text,
			layout_percent(efficiency.load_balance).text,
			layout_percent(efficiency.communication).text, basis);
	else if (!isnan(efficiency.load_balance))
		layout_paragraph(page->out, "Load balance %s%s",
				 layout_percent(efficiency.load_balance).text, basis);
}

static struct line culprit_line(const struct page *page, const struct culprit *culprit)
{
	const struct cause *worst = &culprit->worst;
	struct line line = {.numbers = {
				    text_duration(culprit->waiting_ns),
				    layout_percent(culprit->waiting_ns /
						   (double)page->options->parallel->waiting_ns),
				    text_duration(culprit->indirect_ns),
				    mean_excess(culprit),
			    }};
	AUTO(memory_release)
	char *ranks = rank_list_format(culprit->ranks.items, culprit->ranks.count);
	struct short_text *cell = &line.numbers[4];
	if (strlen(ranks) <= RANKS_WIDTH / 2)
		snprintf(cell->text, sizeof(cell->text), "%s", ranks);
	else
		snprintf(cell->text, sizeof(cell->text), "%zu ranks", culprit->ranks.count);
	if (worst->kind == CAUSE_FUNCTION)
		line.function = &page->profile->functions.items[worst->function.index];
	snprintf(line.remark.text, sizeof(line.remark.text), "%s",
		 worst->kind != CAUSE_FUNCTION ? cause_name(page->profile, worst)
		 : is_by_samples(culprit)      ? " (by samples)"
					       : "");
	return line;
}

static void show_culprits(const struct page *page, const culprit_list *culprits)
{
	static const char *const titles[] = {"caused", "share", "indirect", "excess", "ranks"};
	double least_ns = LEAST_SHARE * (double)page->options->parallel->waiting_ns;
	AUTO(vec_release) line_list lines = {0};
	VEC_FOREACH(culprit, culprits)
		if (job_table_has_room(page, lines.count, culprit->waiting_ns >= least_ns))
			VEC_PUSH(&lines, culprit_line(page, culprit));
	buffer_puts(page->out, "What caused the waiting:\n");
	page_lines(page, titles, ARRAY_LENGTH(titles), &lines);
	buffer_puts(page->out, "\n");
}

static void warn(const struct page *page, string_list warnings)
{
	VEC_FOREACH(warning, &warnings)
		layout_paragraph(page->out, "warning: %s", *warning);
	string_list_release(&warnings);
}

static void show_overview(const struct page *page)
{
	const struct parallel_summary *parallel = page->options->parallel;
	AUTO(culprits_release) culprit_list culprits = find_culprits(parallel);
	tell_answer(page, &culprits);
	page_job_efficiency(page);
	buffer_puts(page->out, "\n");
	if (parallel->waiting_ns > 0) {
		show_culprits(page, &culprits);
		page_wait_sites(page);
	}
	page_spreads(page);
	page_traffic(page);
	buffer_puts(page->out, "All ranks together:\n");
}

bool page_job(const struct page *page)
{
	const struct report_options *options = page->options;
	const struct parallel_summary *parallel = options->parallel;
	if (!parallel)
		return false;
	warn(page, job_rank_warnings(parallel->job, page->profile, parallel->ranks));
	warn(page, job_replay_warnings(parallel->job, &parallel->replay.counts));
	AUTO(memory_release) char *alignment = describe_alignment(&parallel->alignment);
	if (alignment)
		layout_paragraph(page->out, "note: %s", alignment);
	AUTO(memory_release) char *crowding = describe_crowding(parallel->job);
	if (crowding)
		layout_paragraph(page->out, "note: %s", crowding);
	if (options->job_view == JOB_VIEW_NONE)
		return false;
	buffer_puts(page->out, "\n");
	if (options->job_view == JOB_VIEW_OVERVIEW) {
		show_overview(page);
		return false;
	}
	if (options->job_view & JOB_VIEW_RANKS)
		page_rank_table(page);
	if (options->job_view & JOB_VIEW_MATRIX)
		page_matrix(page);
	page_end(page);
	return true;
}
