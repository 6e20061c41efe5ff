#include "sched/warmup_mix.h"

#include <math.h>

/// By how many standard errors an instruction must gain on the clock to be taken out of it.
#define ACCESS_EVIDENCE 1.0
#define OTHER_EVIDENCE 4.0
/// By what factor it must gain, however many samples there are.
#define ACCESS_GAIN 1.15
#define OTHER_GAIN 1.5
/// A clock with less of the samples than this follows the processor's quirks more than its speed.
#define MIN_CLOCK_SHARE 0.04
#define BLIND_MIX_SHARE 0.85

enum {
	CLOCK_REFINEMENTS = 3,
	MIN_POOL_WEIGHT = 8,
};

struct site_counts {
	bool shows_access;
	bool is_clock;
	uint32_t in_fold[WARMUP_FOLDS][AGE_BANDS];
	uint32_t in_all[AGE_BANDS];
	/// In the other folds, before and after the cut that is being tried.
	double young;
	double old;
};

typedef VEC(struct site_counts) site_list;

static site_list count_sites(struct sample_span stretch)
{
	site_list sites = {0};
	AUTO(index_map_release) struct index_map by_address = {0};
	for (size_t i = 0; i < stretch.count; i++) {
		const struct aged_sample *sample = stretch.items[i];
		uint32_t index = index_map_get(&by_address, sample->location.address);
		if (index == NO_INDEX) {
			index = (uint32_t)sites.count;
			index_map_put(&by_address, sample->location.address, index);
			VEC_PUSH(&sites,
				 (struct site_counts){.shows_access = sample->site.shows_access});
		}
		size_t band = warmup_band(i, stretch.count);
		sites.items[index].in_fold[warmup_fold(sample)][band]++;
		sites.items[index].in_all[band]++;
	}
	return sites;
}

/// Splits the other folds' samples before a band, and returns how unlike the two sides are, as
/// Pearson's chi-square.
static double split_sites(site_list *sites, size_t fold, size_t cut)
{
	double young = 0;
	double all = 0;
	VEC_FOREACH(site, sites) {
		site->young = site->old = 0;
		for (size_t band = 0; band < AGE_BANDS; band++)
			*(band < cut ? &site->young : &site->old) +=
				site->in_all[band] - site->in_fold[fold][band];
		young += site->young;
		all += site->young + site->old;
	}
	double share = young / all;
	double distance = 0;
	VEC_FOREACH(site, sites) {
		double count = site->young + site->old;
		if (count > 0 && young > 0 && young < all)
			distance +=
				pow(site->young - share * count, 2) / (count * share * (1 - share));
	}
	return distance;
}

/// Takes out of the clock those that are more common among the young than the rest of it is.
static void refine_clock(site_list *sites)
{
	double young = 0;
	double old = 0;
	VEC_FOREACH(site, sites) {
		young += site->is_clock ? site->young : 0;
		old += site->is_clock ? site->old : 0;
	}
	VEC_FOREACH(site, sites) {
		if (!site->is_clock)
			continue;
		double rest_young = young - site->young;
		double rest_old = old - site->old;
		double count = site->young + site->old;
		double variance = count * (rest_young + rest_old) * young * old / (young + old);
		double evidence = site->shows_access ? ACCESS_EVIDENCE : OTHER_EVIDENCE;
		double gain = site->shows_access ? ACCESS_GAIN : OTHER_GAIN;
		double excess = site->young * rest_old - site->old * rest_young;
		if (excess > evidence * sqrt(variance) &&
		    site->young * rest_old > gain * site->old * rest_young)
			site->is_clock = false;
	}
}

static void choose_clock(site_list *sites, size_t fold, struct warm_bands allowed)
{
	size_t best_cut = allowed.first;
	double best_distance = 0;
	for (size_t cut = allowed.first; cut < allowed.end; cut++) {
		double distance = split_sites(sites, fold, cut);
		if (distance > best_distance) {
			best_distance = distance;
			best_cut = cut;
		}
	}
	split_sites(sites, fold, best_cut);
	VEC_FOREACH(site, sites)
		site->is_clock = true;
	for (int round = 0; round < CLOCK_REFINEMENTS; round++)
		refine_clock(sites);
}

static struct work_sum ticks(const struct site_counts *site, double samples)
{
	double work = site->is_clock ? samples : 0;
	return (struct work_sum){samples, work, work};
}

static bool is_clock_sound(const struct work_curve *curve)
{
	struct work_sum older = work_curve_sum(curve, AGE_BANDS / 2, AGE_BANDS);
	return older.work >= MIN_CLOCK_SHARE * older.samples;
}

struct warmup_loss warmup_mix_loss(struct sample_span stretch)
{
	AUTO(vec_release) site_list sites = count_sites(stretch);
	struct warm_bands allowed = warmup_allowed_starts(stretch);
	double losses[WARMUP_FOLDS];
	for (size_t fold = 0; fold < WARMUP_FOLDS; fold++) {
		choose_clock(&sites, fold, allowed);
		struct work_curve own = {0};
		struct work_curve others = {0};
		VEC_FOREACH(site, &sites) {
			for (size_t band = 0; band < AGE_BANDS; band++) {
				uint32_t count = site->in_fold[fold][band];
				work_sum_add(&own.bands[band], ticks(site, count));
				work_sum_add(&others.bands[band],
					     ticks(site, site->in_all[band] - count));
			}
		}
		if (!is_clock_sound(&others) ||
		    !warmup_fold_loss(&others, &own, allowed, &losses[fold]))
			return (struct warmup_loss){0};
	}
	return warmup_total(losses);
}

bool warmup_mix_is_blind(struct sample_span loop)
{
	// Boyer and Moore's vote finds the instruction that has a majority, if one has.
	uint64_t leader = 0;
	size_t lead = 0;
	for (size_t i = 0; i < loop.count; i++) {
		if (lead == 0)
			leader = loop.items[i]->location.address;
		lead = leader == loop.items[i]->location.address ? lead + 1 : lead - 1;
	}
	size_t count = 0;
	for (size_t i = 0; i < loop.count; i++)
		count += loop.items[i]->location.address == leader;
	return (double)count >= BLIND_MIX_SHARE * (double)loop.count;
}

void mix_pool_add(struct mix_pool *pool, struct sample_span stretch, uint64_t young_ns)
{
	double young = 0;
	double waits = 0;
	double young_waits = 0;
	for (size_t i = 0; i < stretch.count; i++) {
		bool is_young = stretch.items[i]->age_ns < young_ns;
		young += is_young;
		waits += stretch.items[i]->site.shows_access;
		young_waits += is_young && stretch.items[i]->site.shows_access;
	}
	double count = (double)stretch.count;
	double old = count - young;
	if (young == 0 || old == 0)
		return;
	double old_waits = waits - young_waits;
	pool->slower += young_waits * (old - old_waits) / count;
	pool->faster += old_waits * (young - young_waits) / count;
	pool->young_waits += young_waits;
	pool->variance += young * old * waits * (count - waits) / (count * count * (count - 1));
}

struct warmup_loss mix_pool_loss(const struct mix_pool *pool)
{
	if (pool->slower < MIN_POOL_WEIGHT)
		return (struct warmup_loss){0};
	double scale = pool->young_waits / pool->slower;
	return (struct warmup_loss){.is_known = true,
				    .samples = scale * (pool->slower - pool->faster),
				    .variance = scale * scale * pool->variance};
}
