#include "profile/trials.h"

#include <stdio.h>

#include "base/text.h"
#include "profile/facts.h"

struct fact_name {
	char text[64];
};

static const char *const measure_names[TRIAL_MEASURE_COUNT] = {
	[TRIAL_ELAPSED_NS] = "elapsed_ns",   [TRIAL_USER_NS] = "user_ns",
	[TRIAL_SYSTEM_NS] = "system_ns",     [TRIAL_VOLUNTARY] = "voluntary",
	[TRIAL_INVOLUNTARY] = "involuntary",
};

static struct fact_name side_fact(size_t side, const char *property)
{
	struct fact_name name;
	snprintf(name.text, sizeof(name.text), FACT_TRIAL "%zu:%s", side, property);
	return name;
}

static struct fact_name measure_fact(size_t side, size_t round, size_t measure)
{
	struct fact_name name;
	snprintf(name.text, sizeof(name.text), FACT_TRIAL "%zu:%zu:%s", side, round,
		 measure_names[measure]);
	return name;
}

const char *trial_measure_name(enum trial_measure measure)
{
	return measure_names[measure];
}

char *trial_side_label(const struct trial_side *side)
{
	AUTO(buffer_release) struct buffer label = {0};
	buffer_printf(&label, "%u CPU%s", side->cpus, text_plural(side->cpus));
	if (side->slice_ns)
		buffer_printf(&label, ", %s slices", text_duration((double)side->slice_ns).text);
	if (side->setting)
		buffer_printf(&label, ", %s", side->setting);
	return string_copy(buffer_text(&label));
}

void trials_release(struct trials *trials)
{
	vec_release(&trials->rounds);
}

void trials_store_last_round(const struct trials *trials, struct profile *profile)
{
	size_t round = trials->rounds.count - 1;
	for (size_t i = 0; i < trials->side_count; i++) {
		const struct trial_side *side = &trials->sides[i];
		profile_set_count(profile, side_fact(i, "cpus").text, side->cpus);
		profile_set_count(profile, side_fact(i, "slice_ns").text, side->slice_ns);
		profile_set_text(profile, side_fact(i, "setting").text, side->setting);
		profile_set_count(profile, side_fact(i, "shares_cores").text, side->shares_cores);
		for (size_t measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
			profile_set_count(profile, measure_fact(i, round, measure).text,
					  VEC_LAST(&trials->rounds).sides[i].measures[measure]);
	}
}

static uint64_t read_count(const struct profile *profile, struct fact_name name)
{
	return profile_count(profile, FACT_OF_RUN, 0, name.text);
}

static bool load_side(const struct profile *profile, size_t index, struct trial_side *out)
{
	*out = (struct trial_side){
		.cpus = (uint32_t)read_count(profile, side_fact(index, "cpus")),
		.slice_ns = read_count(profile, side_fact(index, "slice_ns")),
		.setting = profile_text(profile, FACT_OF_RUN, 0, side_fact(index, "setting").text),
		.shares_cores = read_count(profile, side_fact(index, "shares_cores")),
	};
	return out->cpus > 0;
}

static bool load_round(const struct profile *profile, size_t round, size_t side_count,
		       struct trial_round *out)
{
	for (size_t side = 0; side < side_count; side++) {
		uint64_t *measures = out->sides[side].measures;
		for (size_t measure = 0; measure < TRIAL_MEASURE_COUNT; measure++)
			measures[measure] = read_count(profile, measure_fact(side, round, measure));
		if (measures[TRIAL_ELAPSED_NS] == 0)
			return false;
	}
	return true;
}

bool trials_load(const struct profile *profile, struct trials *out)
{
	*out = (struct trials){0};
	while (out->side_count < MAX_TRIAL_SIDES &&
	       load_side(profile, out->side_count, &out->sides[out->side_count]))
		out->side_count++;
	struct trial_round round = {0};
	while (out->side_count > 1 && out->rounds.count < MAX_TRIAL_ROUNDS &&
	       load_round(profile, out->rounds.count, out->side_count, &round))
		VEC_PUSH(&out->rounds, round);
	return out->rounds.count > 0;
}
