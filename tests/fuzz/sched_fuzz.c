/// Reports on a scheduling profile whose facts have any values. Ten bytes of input make a change:
/// which fact, and its new number.
#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "report/sched/sched_report.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	THREADS = 3,
	PERIODS = 2,
	/// A count of 0 would have no fact to change.
	FILL_BYTE = 1,
};

static void define(struct stack_set *stacks)
{
	struct profile *profile = &stacks->profile;
	profile->kind = KIND_SCHED;
	const char *const metrics[] = {METRIC_OFF_CPU_TIME, METRIC_VOLUNTARY_SWITCHES,
				       METRIC_INVOLUNTARY_SWITCHES};
	struct module_id module = profile_intern_module(profile, (struct module){"app", ""});
	struct function_id function = profile_intern_function(
		profile, (struct function){module, "f", "f\033", "a.c", 1, 0});
	struct frame_id frame =
		profile_intern_frame(profile, (struct frame){function, "\033.c", 1, false});
	struct stack_id stack = STACK_CUT;

	AUTO(sched_run_release)
	struct sched_run run = {.has_records = true,
				.lost_records = 1,
				.elapsed_ns = NS_PER_S,
				.voluntary = 9,
				.involuntary = 9,
				.has_kernel_counts = true,
				.kernel_voluntary = 9,
				.cpu_ns = NS_PER_S,
				.system_ns = 1,
				.usable_cores = 1,
				.allowed_cpus = 2,
				.quota_cores = 1,
				.own_wakeups = 1,
				.period_ns = NS_PER_S / PERIODS};
	for (uint32_t i = 0; i < THREADS; i++) {
		struct sched_thread thread = {
			profile_add_thread(profile,
					   (struct thread){1, i, i ? "w\033" : "main", "app"}),
			.start_ns = i};
		memset(&thread.counts, FILL_BYTE, sizeof(thread.counts));
		VEC_PUSH(&run.threads, thread);
		stack = profile_intern_stack(profile, stack, frame);
		struct metric_id metric = profile_add_metric(
			profile, (struct metric){metrics[i], UNIT_COUNT, BASIS_SAMPLED});
		VEC_PUSH(&stacks->weights, (struct weight){thread.id, stack, metric, 1, 1});
	}
	for (int i = 0; i < PERIODS; i++)
		VEC_PUSH(&run.periods, (struct sched_period){NS_PER_S, NS_PER_S, 1, 1});
	sched_run_store(&run, profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct stack_filter keep_all = {0};
	AUTO(stack_set_release) struct stack_set stacks = {0};
	define(&stacks);
	struct cursor in = cursor_over(bytes, size);
	uint16_t which;
	double number;
	while (cursor_copy(&in, sizeof(which), &which) && cursor_copy(&in, sizeof(number), &number))
		stacks.profile.facts.items[which % stacks.profile.facts.count].number = number;
	stack_set_settle(&stacks, &keep_all);

	AUTO(sched_findings_release) struct sched_findings findings = sched_findings_of(&stacks);
	AUTO(buffer_release) struct buffer text = {0};
	const struct report_options options = {.top = size & 1, .threads = size & 2, .path = "x"};
	report_sched_text(&findings, &options, size & 4, &text);
	assert(!strchr(buffer_text(&text), '\033'));

	FILE *sink = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	struct document doc = {.json.out = sink, .profile = &stacks.profile};
	document_begin(&doc);
	document_sched(&doc, &stacks);
	document_end(&doc);
	fclose(sink);
	return 0;
}
