/// Whatever steps of teams and readings of counters a file has, their sums can be reported.
#include <assert.h>

#include "analysis/analysis.h"
#include "base/cursor.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/// Few, so that they often coincide.
enum {
	ID_COUNT = 3
};

static void define(struct profile *profile)
{
	profile->kind = KIND_TRACE;
	struct module_id module = profile_intern_module(profile, (struct module){"app", ""});
	for (uint32_t i = 0; i < ID_COUNT; i++) {
		profile_add_metric(profile, (struct metric){(const char *[]){"a", "b", "c"}[i],
							    "count", BASIS_EXACT});
		profile_intern_function(profile,
					(struct function){module, "f", "f", "", .line = i});
		profile_add_thread(profile, (struct thread){.tid = i, .name = "", .program = ""});
	}
}

static struct event_detail make_detail(uint8_t action, uint8_t value)
{
	static const enum detail_kind kinds[] = {
		DETAIL_COUNTER,	 DETAIL_FORK,	 DETAIL_JOIN, DETAIL_TEAM_BEGIN,
		DETAIL_TEAM_END, DETAIL_BARRIER, DETAIL_TASK,
	};
	struct event_detail detail = {.kind = kinds[action % ARRAY_LENGTH(kinds)]};
	if (detail.kind == DETAIL_COUNTER)
		detail.counter = (struct counter_detail){{value % ID_COUNT}, value};
	else
		detail.team = (struct team_detail){value & 1, (value >> 1) % ID_COUNT,
						   (value >> 4) % ID_COUNT};
	return detail;
}

static void add_events(struct analysis *analysis, struct cursor in)
{
	size_t depths[ID_COUNT] = {0};
	uint64_t time_ns = 0;
	for (uint8_t thread, action, value;
	     cursor_u8(&in, &thread) && cursor_u8(&in, &action) && cursor_u8(&in, &value);) {
		time_ns += thread;
		size_t *depth = &depths[thread % ID_COUNT];
		uint32_t code = EVENT_DETAIL;
		if (*depth == 0 || action % 8 == 0) {
			code = EVENT_ENTER + value % ID_COUNT;
			++*depth;
		} else if (action % 8 == 1) {
			code = EVENT_LEAVE;
			--*depth;
		}
		struct event_detail detail = make_detail(action / 8, value);
		analysis_add(analysis, &(struct event_batch){.thread = {thread % ID_COUNT},
							     .count = 1,
							     .codes = &code,
							     .times_ns = &time_ns,
							     .detail_count = code == EVENT_DETAIL,
							     .details = &detail});
	}
}

static void check(const struct summary *summary)
{
	VEC_FOREACH(sums, &summary->counters)
		VEC_FOREACH(value, &sums->functions)
			assert(value->self <= value->total && value->total <= sums->traced);
	VEC_FOREACH(region, &summary->parallel_regions) {
		struct team_balance balance = team_balance_of(&region->members);
		assert(balance.least_work_ns <= balance.mean_work_ns);
		assert(balance.mean_work_ns <= balance.greatest_work_ns);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(profile_release) struct profile profile = {0};
	define(&profile);
	AUTO(analysis_release) struct analysis *analysis = analysis_new(false);
	add_events(analysis, cursor_over(bytes, size));
	AUTO(summary_release) struct summary summary = analysis_finish(analysis, &profile);
	check(&summary);

	AUTO(buffer_release) struct buffer text = {0};
	report_text(&profile, &summary, &(struct report_options){0}, &text);
	return 0;
}
