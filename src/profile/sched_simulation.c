#include "profile/sched_simulation.h"

#include "base/clock.h"

#define FACT_PREFIX "sched.simulation."
#define FACT_INDIRECT FACT_PREFIX "indirect_ns"
#define FACT_INSTRUCTIONS FACT_PREFIX "instructions"
#define FACT_SWITCHES FACT_PREFIX "switches"
#define FACT_SCALE FACT_PREFIX "scale"
#define FACT_IS_CAPPED FACT_PREFIX "is_capped"

static void store_time(struct profile *profile, const char *name, double time_s)
{
	profile_set_count(profile, name, (uint64_t)(time_s * NS_PER_S));
}

static double load_time(const struct profile *profile, const char *name)
{
	return (double)profile_count(profile, FACT_OF_RUN, 0, name) / NS_PER_S;
}

void sched_simulation_store(const struct sched_simulation *simulation, struct profile *profile)
{
	store_time(profile, FACT_INDIRECT, simulation->indirect_s.value);
	store_time(profile, FACT_INDIRECT ".low", simulation->indirect_s.low);
	store_time(profile, FACT_INDIRECT ".high", simulation->indirect_s.high);
	profile_set_count(profile, FACT_INSTRUCTIONS, simulation->instructions);
	profile_set_count(profile, FACT_SWITCHES, simulation->switches);
	profile_set_count(profile, FACT_IS_CAPPED, simulation->is_capped);
	profile_set_fact(profile, (struct fact){.name = FACT_SCALE, .number = simulation->scale});
}

bool sched_simulation_load(const struct profile *profile, struct sched_simulation *out)
{
	double scale = profile_number(profile, FACT_OF_RUN, 0, FACT_SCALE);
	if (!(scale > 0 && isfinite(scale)))
		return false;
	*out = (struct sched_simulation){
		.indirect_s = {load_time(profile, FACT_INDIRECT),
			       load_time(profile, FACT_INDIRECT ".low"),
			       load_time(profile, FACT_INDIRECT ".high")},
		.instructions = profile_count(profile, FACT_OF_RUN, 0, FACT_INSTRUCTIONS),
		.switches = profile_count(profile, FACT_OF_RUN, 0, FACT_SWITCHES),
		.scale = scale,
		.is_capped = profile_count(profile, FACT_OF_RUN, 0, FACT_IS_CAPPED) > 0,
	};
	return true;
}
