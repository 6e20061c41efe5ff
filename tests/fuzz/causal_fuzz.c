/// Reads a causal profile, and takes it through the curves and both reports.
#include <assert.h>
#include <sys/mman.h>

#include "../unit/simulated_models.h"
#include "base/file.h"
#include "mutation.h"
#include "profile/definitions.h"
#include "profile/stack_codec.h"
#include "report/causal/causal_report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	RUNS = 8
};

#define SECONDS_A_RUN 0.3

static const struct buffer *valid_file(void)
{
	static struct chunk_builder file;
	if (file.out.size)
		return &file.out;
	const char *const facts[RUNS] = {FACT_RUN_COUNT,	FACT_LINES_IN_SCOPE, FACT_SAMPLE_NS,
					 FACT_SAMPLES_IN_SCOPE, FACT_WATCHED_NS,     FACT_CPU_NS,
					 FACT_UNSLOWED_NS,	FACT_LOST_VISITS};
	begin_file(&file);
	AUTO(profile_release) struct profile profile = {.kind = KIND_CAUSAL};
	AUTO(stack_encoder_release) struct stack_encoder stacks = {0};
	AUTO(vec_release) weight_list weights = {0};
	struct definitions_written written = {0};
	profile_add_thread(&profile, (struct thread){0, 0, "all", ""});
	profile_add_metric(&profile, (struct metric){METRIC_OFF_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	profile_add_metric(&profile,
			   (struct metric){METRIC_BLOCKED_IN "request", UNIT_NS, BASIS_SAMPLED});
	// Short runs keep the columns short, and so uncompressed and open to change.
	for (uint32_t i = 0; i < RUNS; i++) {
		struct simulated_run run = {
			.options = {.fixed_speedup_percent = NO_FIXED_SPEEDUP, .seed = i},
			.seconds = SECONDS_A_RUN};
		simulate_experiments(&latency_model, run, &profile);
		profile_set_count(&profile, facts[i], 1000);
		struct stack_id stack =
			profile_intern_stack(&profile, STACK_ROOT, (struct frame_id){0});
		VEC_PUSH(&weights, (struct weight){{0}, stack, {i % 2}, 1, 1000});
		definitions_encode(&profile, &written, &file);
		stack_encoder_drain(&stacks, &profile, &file);
		weights_drain(&weights, &file);
	}
	end_file(&file);
	return &file.out;
}

static void add_file(struct causal_runs *runs, const struct buffer *file)
{
	AUTO(fd_close) int fd = memfd_create("profile", MFD_CLOEXEC);
	bool written = fd_write_all(fd, file->bytes, file->size);
	assert(written);
	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", fd);
	error_free(causal_runs_add_file(runs, path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_release) struct buffer file = {0};
	buffer_append(&file, valid_file()->bytes, valid_file()->size);
	apply_changes(&file, cursor_over(data, size));
	mend_checksums(&file);

	AUTO(causal_runs_release) struct causal_runs runs = {0};
	add_file(&runs, &file);
	if (!runs.profile.kind)
		return 0;
	if (size & 1)
		add_file(&runs, valid_file());
	AUTO(buffer_release) struct buffer text = {0};
	report_causal_text(&runs, &(struct report_options){.top = 2}, &text);
	assert(!strchr(buffer_text(&text), '\033'));
	FILE *sink = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	report_causal_json(&runs, sink);
	fclose(sink);
	return 0;
}
