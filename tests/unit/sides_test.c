#include "support.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sched/sides.h"

static struct side_offer offer_of(int cpus, bool has_long_slices)
{
	struct side_offer offer = {.cpu_folder = "/nonexistent",
				   .has_long_slices = has_long_slices};
	for (int cpu = 0; cpu < cpus; cpu++)
		CPU_SET(cpu, &offer.allowed);
	return offer;
}

/// `counts` ends in 0.
static struct error *plan_for(struct side_offer offer, const uint64_t *counts,
			      struct side_plan *out)
{
	AUTO(side_request_release) struct side_request request = {0};
	for (; *counts; counts++)
		VEC_PUSH(&request.cpu_counts, *counts);
	return sides_plan(&request, &offer, out);
}

static void assert_sides(struct side_offer offer, const uint64_t *counts, const char *expected)
{
	struct side_plan plan;
	assert_ok(plan_for(offer, counts, &plan));
	AUTO(buffer_release) struct buffer labels = {0};
	for (size_t i = 0; i < plan.trials.side_count; i++) {
		AUTO(memory_release) char *label = trial_side_label(&plan.trials.sides[i]);
		buffer_printf(&labels, "%s%s", i ? "; " : "", label);
		assert_int_equal(CPU_COUNT(&plan.cpus[i]), plan.trials.sides[i].cpus);
	}
	assert_string_equal(buffer_text(&labels), expected);
}

static void one_count_meets_all_cpus_and_several_meet_the_largest(void **state)
{
	(void)state;
	assert_sides(offer_of(16, true), (uint64_t[]){0},
		     "16 CPUs; 8 CPUs; 16 CPUs, 100 ms slices");
	assert_sides(offer_of(16, false), (uint64_t[]){1, 0}, "16 CPUs; 1 CPU");
	assert_sides(offer_of(16, false), (uint64_t[]){16, 0}, "16 CPUs; 8 CPUs");
	assert_sides(offer_of(16, true), (uint64_t[]){2, 8, 4, 2, 0},
		     "8 CPUs; 4 CPUs; 2 CPUs; 8 CPUs, 100 ms slices");
	assert_sides(offer_of(1, true), (uint64_t[]){0}, "1 CPU; 1 CPU, 100 ms slices");
}

static void impossible_requests_are_refused(void **state)
{
	(void)state;
	struct side_plan plan;
	assert_error(plan_for(offer_of(2, true), (uint64_t[]){3, 0}, &plan), "may use 2");
	assert_error(plan_for(offer_of(1, false), (uint64_t[]){0}, &plan), "nothing to compare");
	assert_error(plan_for(offer_of(8, true), (uint64_t[]){1, 2, 3, 4, 5, 6, 7, 8, 0}, &plan),
		     "at most 8 sides, not 9");
}

static void describe_cpu(const char *folder, int cpu, const char *siblings)
{
	AUTO(memory_release) char *own = string_format("%s/cpu%d", folder, cpu);
	AUTO(memory_release) char *topology = string_format("%s/topology", own);
	AUTO(memory_release) char *path = string_format("%s/thread_siblings_list", topology);
	assert_int_equal(mkdir(own, S_IRWXU) | mkdir(topology, S_IRWXU), 0);
	assert_ok(file_replace(path, siblings, strlen(siblings)));
}

static void few_cpus_are_on_cores_of_their_own(void **state)
{
	(void)state;
	AUTO(scratch_folder_release) char *folder = NULL;
	assert_ok(scratch_folder_new(&folder));
	for (int cpu = 0; cpu < 4; cpu++)
		describe_cpu(folder, cpu, cpu < 2 ? "0-1\n" : "2-3\n");
	struct side_offer offer = offer_of(4, false);
	offer.cpu_folder = folder;
	struct side_plan plan;
	assert_ok(plan_for(offer, (uint64_t[]){2, 0}, &plan));
	assert_true(CPU_ISSET(1, &plan.cpus[1]) && CPU_ISSET(3, &plan.cpus[1]));
	assert_true(plan.trials.sides[0].shares_cores);
	assert_false(plan.trials.sides[1].shares_cores);
}

static void each_side_takes_each_place_and_follows_each_other_equally_often(void **state)
{
	(void)state;
	for (size_t count = 2; count <= MAX_TRIAL_SIDES; count++) {
		int at_place[MAX_TRIAL_SIDES][MAX_TRIAL_SIDES] = {0};
		int follows[MAX_TRIAL_SIDES][MAX_TRIAL_SIDES] = {0};
		for (size_t round = 0; round < 2 * count; round++) {
			for (size_t place = 0; place < count; place++)
				at_place[sides_at(count, round, place)][place]++;
			for (size_t place = 1; place < count; place++)
				follows[sides_at(count, round, place)]
				       [sides_at(count, round, place - 1)]++;
		}
		for (size_t side = 0; side < count; side++) {
			for (size_t other = 0; other < count; other++) {
				assert_int_equal(at_place[side][other], 2);
				assert_int_equal(follows[side][other], side == other ? 0 : 2);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_count_meets_all_cpus_and_several_meet_the_largest),
		cmocka_unit_test(impossible_requests_are_refused),
		cmocka_unit_test(few_cpus_are_on_cores_of_their_own),
		cmocka_unit_test(each_side_takes_each_place_and_follows_each_other_equally_often),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
