/// simulate_causal MODEL OUT: writes the profile of experiments on a simulated program. It is the
/// same each time.
#include <stdio.h>
#include <string.h>

#include "../unit/simulated_models.h"
#include "profile/causal_facts.h"
#include "profile/writer.h"

enum {
	SECONDS = 20
};

static const struct {
	const char *name;
	const struct program_model *model;
} models[] = {
	{"barrier", &barrier_model},
	{"rival", &rival_model},
	{"latency", &latency_model},
	{"sleep-beside", &close_sleep_beside_model},
};

static struct error *write_simulation(const struct program_model *model, char **argv)
{
	AUTO(profile_release) struct profile profile = {0};
	profile_describe_run(&profile, KIND_CAUSAL, (char *[]){argv[1], NULL});
	struct simulated_run run = {
		.options = {.fixed_speedup_percent = NO_FIXED_SPEEDUP, .seed = 1},
		.seconds = SECONDS};
	simulate_experiments(model, run, &profile);
	profile_set_count(&profile, FACT_RUN_COUNT, 1);
	profile_set_count(&profile, FACT_SAMPLE_NS, 1);
	profile_set_count(&profile, FACT_LINES_IN_SCOPE, profile.frames.count);
	uint64_t samples = 0;
	VEC_FOREACH(time, &profile.experiments.line_times)
		samples += time->samples;
	profile_set_count(&profile, FACT_SAMPLES_IN_SCOPE, samples);

	AUTO(profile_writer_release) struct profile_writer *writer = NULL;
	struct error *err = profile_writer_open(argv[2], &profile, &writer);
	return err ? err : profile_writer_finish(writer);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < ARRAY_LENGTH(models); i++) {
		if (strcmp(argv[1], models[i].name) != 0)
			continue;
		AUTO(error_release) struct error *err = write_simulation(models[i].model, argv);
		if (err)
			fprintf(stderr, "simulate_causal: %s\n", err->message);
		return err != NULL;
	}
	fputs("usage: simulate_causal MODEL OUT\n", stderr);
	return EXIT_FAILURE;
}
