/// Makes the ranks of a job from valid events in any order, which need not be a program that MPI
/// would run, and takes them through the replay and the reports.
#include <assert.h>
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/mpi/parallel.h"
#include "profile/communicators.h"
#include "profile/facts.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	RANKS = 3,
	THREADS = 2,
	WORK_FUNCTIONS = 2,
	/// Small ranges make operations meet.
	TAGS = 2,
	REQUESTS = 4,
};

static const char *const names[] = {"f", "g", "MPI_Init", "MPI_Finalize", "MPI_Wait"};

static uint32_t take(struct cursor *in, uint32_t limit)
{
	uint8_t byte;
	return cursor_u8(in, &byte) ? byte % limit : 0;
}

static void define(struct profile *part, uint32_t rank, struct cursor *in)
{
	part->kind = KIND_TRACE;
	profile_add_metric(part, (struct metric){METRIC_WALL_TIME, UNIT_NS, BASIS_EXACT});
	profile_add_metric(part, (struct metric){METRIC_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	profile_set_fact(part, (struct fact){.name = FACT_RANK, .number = rank});
	profile_set_text(part, FACT_CLOCK, take(in, 2) ? "shared" : NULL);
	profile_set_count(part, FACT_SIGNAL, take(in, 2));
	struct module_id module = profile_intern_module(part, (struct module){"/app", ""});
	for (uint32_t i = 0; i < ARRAY_LENGTH(names); i++) {
		profile_intern_function(part,
					(struct function){module, names[i], names[i], "", 0, 0});
		if (i >= WORK_FUNCTIONS)
			profile_set_fact(part, (struct fact){FACT_OF_FUNCTION, i, FACT_REGION,
							     .text = REGION_LABEL_MPI});
		struct frame_id frame = profile_intern_frame(part, (struct frame){.function = {i}});
		profile_intern_stack(part, i ? (struct stack_id){0} : STACK_ROOT, frame);
	}
	for (uint32_t i = 0; i < THREADS; i++)
		profile_add_thread(part, (struct thread){1, i, "", "app"});
	profile_add_communicator(part, (struct communicator){.members = "0-2"});
	profile_add_communicator(part, (struct communicator){.members = "1,1,7"});
	profile_add_communicator(part, (struct communicator){.members = rank ? "1-2" : "0",
							     .remote_members = rank ? "0" : "1-2"});
}

static struct event_detail take_detail(struct cursor *in, const struct profile *part)
{
	static const enum detail_kind kinds[] = {DETAIL_SEND,	    DETAIL_POST,     DETAIL_RECEIVE,
						 DETAIL_COLLECTIVE, DETAIL_COMPLETE, DETAIL_CANCEL,
						 DETAIL_PROBE};
	struct event_detail detail = {.kind = kinds[take(in, ARRAY_LENGTH(kinds))]};
	struct communicator_id communicator = {take(in, part->communicators.count)};
	uint32_t peer =
		take(in, communicator_peer_count(&part->communicators.items[communicator.index]));
	uint64_t request = take(in, REQUESTS);
	if (detail_form(detail.kind) == FORM_REQUEST)
		detail.request = request;
	else if (detail.kind == DETAIL_COLLECTIVE)
		detail.collective = (struct collective_detail){
			communicator, take(in, COLLECTIVE_KIND_COUNT), peer, 1, 1, request};
	else
		detail.message = (struct message_detail){
			communicator, detail.kind == DETAIL_POST && take(in, 2) ? DETAIL_ANY : peer,
			take(in, TAGS), 1, request};
	return detail;
}

struct whole {
	struct profile profile;
	struct analysis *analysis;
	struct job job;
	weight_list weights;
};

static void add_events(struct whole *whole, struct profile_merge *merge, struct cursor *in)
{
	uint64_t times_ns[THREADS] = {0};
	size_t depths[THREADS] = {0};
	while (cursor_left(in) > 0) {
		uint32_t thread = take(in, THREADS);
		times_ns[thread] += take(in, UINT8_MAX);
		const uint32_t codes[] = {EVENT_ENTER + take(in, ARRAY_LENGTH(names)),
					  depths[thread] ? EVENT_LEAVE : EVENT_OWN_TIME,
					  EVENT_DETAIL};
		uint32_t code = codes[take(in, ARRAY_LENGTH(codes))];
		depths[thread] += (code >= EVENT_ENTER) - (code == EVENT_LEAVE);
		struct event_detail detail = {0};
		if (code == EVENT_DETAIL)
			detail = take_detail(in, merge->part);
		struct event_batch batch = {
			{thread}, 1, &code, &times_ns[thread], code == EVENT_DETAIL, &detail};
		profile_merge_batch(merge, &batch);
		analysis_add(whole->analysis, &batch);
		call_log_add(&whole->job.log, &whole->profile, &batch);
	}
}

static void add_rank(struct whole *whole, uint32_t rank, struct cursor in)
{
	AUTO(profile_release) struct profile part = {0};
	define(&part, rank, &in);
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &whole->profile, .part = &part};
	AUTO(vec_release) weight_list weights = {0};
	uint64_t samples = take(&in, UINT8_MAX);
	VEC_PUSH(&weights,
		 (struct weight){{0}, {take(&in, part.stacks.count)}, {1}, samples, samples});
	profile_merge_weights(&merge, &weights);
	VEC_PUSH(&whole->weights, weights.items[0]);
	add_events(whole, &merge, &in);
	profile_merge_finish(&merge);
	job_add_file(&whole->job, "rank.hot", &merge);
}

static void check_reports(const struct profile *profile, const struct summary *summary,
			  const struct parallel_summary *parallel)
{
	double caused_ns = 0;
	VEC_FOREACH(cause, &parallel->causes)
		caused_ns += cause_waiting_ns(cause);
	assert(fabs(caused_ns - (double)parallel->waiting_ns) < 1);

	AUTO(buffer_release) struct buffer text = {0};
	struct report_options options = {.parallel = parallel, .job_view = JOB_VIEW_OVERVIEW};
	report_text(profile, summary, &options, &text);
	options.job_view = JOB_VIEW_RANKS | JOB_VIEW_MATRIX;
	report_text(profile, summary, &options, &text);
	FILE *sink = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	report_json(profile, summary, &options, sink);
	fclose(sink);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct whole whole = {.analysis = analysis_new(false)};
	struct cursor in = cursor_over(data, size);
	for (uint32_t rank = 0; rank < RANKS; rank++) {
		struct cursor share;
		if (cursor_slice(&in, size / RANKS, &share))
			add_rank(&whole, rank, share);
	}
	job_finish(&whole.job, &whole.profile);
	AUTO(summary_release)
	struct summary summary = analysis_finish(whole.analysis, &whole.profile);
	AUTO(parallel_summary_release) struct parallel_summary parallel = {0};
	AUTO(error_release)
	struct error *err =
		parallel_analyse(&whole.job, &whole.profile, &summary, &whole.weights, &parallel);
	assert(!err);
	check_reports(&whole.profile, &summary, &parallel);
	vec_release(&whole.weights);
	job_release(&whole.job);
	analysis_free(whole.analysis);
	profile_release(&whole.profile);
	return 0;
}
