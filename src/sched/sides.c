#include "sched/sides.h"

#include <inttypes.h>

#include "target/scheduling.h"

typedef VEC(struct trial_side) side_list;

void side_request_release(struct side_request *request)
{
	vec_release(&request->cpu_counts);
	string_list_release(&request->settings);
}

struct error *side_offer_find(struct side_offer *out)
{
	*out = (struct side_offer){.cpu_folder = SYSTEM_CPU_FOLDER};
	if (sched_getaffinity(0, sizeof(out->allowed), &out->allowed) != 0)
		return error_errno("cannot tell which CPUs the program may use");
	uint64_t usual_ns = scheduling_slice_ns();
	out->has_long_slices = scheduling_set_slice(LONGEST_SLICE_NS);
	scheduling_set_slice(usual_ns);
	return NULL;
}

static bool asks_for(const struct side_request *request, uint64_t cpus)
{
	VEC_FOREACH(count, &request->cpu_counts)
		if (*count == cpus)
			return true;
	return false;
}

static struct error *check_counts(const struct side_request *request, uint32_t allowed)
{
	VEC_FOREACH(count, &request->cpu_counts)
		if (*count > allowed)
			return error_hint(error_new("--cpus asks for %" PRIu64
						    " CPUs, and the program may use %u",
						    *count, allowed),
					  "give how many CPUs to use, not which");
	return NULL;
}

/// From the baseline down.
static void add_cpu_sides(const struct side_request *request, uint32_t allowed, side_list *out)
{
	for (uint32_t cpus = allowed; cpus > 0; cpus--)
		if (asks_for(request, cpus) || (cpus == allowed && request->cpu_counts.count < 2))
			VEC_PUSH(out, (struct trial_side){.cpus = cpus});
	if (out->count == 1 && out->items[0].cpus > 1)
		VEC_PUSH(out, (struct trial_side){.cpus = out->items[0].cpus / 2});
}

struct error *sides_plan(const struct side_request *request, const struct side_offer *offer,
			 struct side_plan *out)
{
	uint32_t allowed = (uint32_t)CPU_COUNT(&offer->allowed);
	struct error *err = check_counts(request, allowed);
	if (err)
		return err;

	AUTO(vec_release) side_list sides = {0};
	add_cpu_sides(request, allowed, &sides);
	uint32_t cpus = sides.count ? sides.items[0].cpus : allowed;
	if (offer->has_long_slices)
		VEC_PUSH(&sides, (struct trial_side){.cpus = cpus, .slice_ns = LONGEST_SLICE_NS});
	VEC_FOREACH(setting, &request->settings)
		VEC_PUSH(&sides, (struct trial_side){.cpus = cpus, .setting = *setting});
	if (sides.count < 2)
		return error_hint(error_new("there is nothing to compare: the program may use one "
					    "CPU, and its time slices cannot be lengthened"),
				  "allow it more CPUs, or give a --setting to try");
	if (sides.count > MAX_TRIAL_SIDES)
		return error_hint(error_new("a comparison has at most %d sides, not %zu",
					    MAX_TRIAL_SIDES, sides.count),
				  "give fewer --cpus or --setting");

	*out = (struct side_plan){.trials.side_count = sides.count, .allowed = offer->allowed};
	for (size_t i = 0; i < sides.count; i++) {
		struct cpu_choice choice =
			cpu_choose(offer->cpu_folder, &offer->allowed, sides.items[i].cpus);
		out->cpus[i] = choice.cpus;
		out->trials.sides[i] = sides.items[i];
		out->trials.sides[i].shares_cores = choice.shares_cores;
	}
	return NULL;
}

/// Williams's design: the rows are 0, 1, n-1, 2, n-2... shifted, and then the same backwards.
size_t sides_at(size_t side_count, size_t round, size_t place)
{
	if (round / side_count % 2)
		place = side_count - 1 - place;
	size_t first_row = place % 2 ? (place + 1) / 2 : side_count - place / 2;
	return (first_row + round) % side_count;
}
