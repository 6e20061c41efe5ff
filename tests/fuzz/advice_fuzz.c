/// Gives any values to the facts of a run with a comparison, and reports it and the advice.
#include <assert.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "profile/trials.h"
#include "report/sched/advice.h"
#include "report/sched/contrast.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	THREADS = 4,
	ROUNDS = 3,
};

static void store_run(struct profile *profile)
{
	AUTO(sched_run_release)
	struct sched_run run = {.has_records = true,
				.elapsed_ns = NS_PER_S,
				.period_ns = NS_PER_S,
				.usable_cores = 1,
				.allowed_cpus = 2,
				.peak_threads = THREADS,
				.peak_memory_bytes = 3000,
				.cache_bytes = 1000};
	const struct sched_counts counts = {.running_ns = NS_PER_S / THREADS,
					    .waiting_ns = NS_PER_S / 2,
					    .voluntary = 1000,
					    .involuntary = 2000,
					    .involuntary_handoffs = 2000};
	for (uint32_t i = 0; i < THREADS; i++) {
		struct thread_id id =
			profile_add_thread(profile, (struct thread){1, i, "a\033", "app"});
		VEC_PUSH(&run.threads, (struct sched_thread){id, .counts = counts});
		sched_counts_add(&run.all, &counts);
	}
	VEC_PUSH(&run.periods, (struct sched_period){run.all.running_ns, run.all.waiting_ns, 1, 1});
	sched_run_store(&run, profile);
	sched_costs_store(&(struct sched_costs){.cpu_s = 1, .direct_s = estimate_around(0.2, 0.1)},
			  profile);
}

static void store_comparison(struct profile *profile)
{
	AUTO(trials_release)
	struct trials trials = {.sides = {{.cpus = 2}, {1, NS_PER_MS, "A=\033", true}},
				.side_count = 2};
	for (uint64_t i = 1; i <= ROUNDS; i++) {
		struct trial baseline = {{NS_PER_S, NS_PER_S + i, i, 900, 900}};
		struct trial other = {{NS_PER_S, NS_PER_S / 2, i, i, i}};
		VEC_PUSH(&trials.rounds, (struct trial_round){{baseline, other}});
		trials_store_last_round(&trials, profile);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(stack_set_release) struct stack_set stacks = {0};
	struct profile *profile = &stacks.profile;
	store_run(profile);
	store_comparison(profile);
	struct cursor in = cursor_over(data, size);
	double number;
	for (uint8_t which; cursor_u8(&in, &which) && cursor_copy(&in, sizeof(number), &number);)
		profile->facts.items[which % profile->facts.count].number = number;
	const struct stack_filter no_filter = {0};
	stack_set_settle(&stacks, &no_filter);

	AUTO(sched_findings_release) struct sched_findings findings = sched_findings_of(&stacks);
	AUTO(buffer_release) struct buffer text = {0};
	const struct page page = {profile, .options = &(struct report_options){0}, .out = &text};
	page_contrast(&page);
	page_advice(&page, &findings);
	assert(!strchr(buffer_text(&text), '\033'));
	assert(size > 0 || strstr(buffer_text(&text), "Use 1 thread"));

	struct document doc = {.json.out = fopencookie(NULL, "w", (cookie_io_functions_t){0}),
			       .profile = profile};
	json_begin_object(&doc.json, NULL);
	document_contrast(&doc);
	document_advice(&doc, &findings);
	fclose(doc.json.out);
	return 0;
}
