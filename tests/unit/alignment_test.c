#include "support.h"

#include <math.h>

#include "analysis/mpi/alignment.h"
#include "profile/facts.h"

#define LATENCY_NS 2e3
#define SECOND_NS 1e9

enum {
	MAX_TEST_RANKS = 1024
};

/// How a host's clock departs from the truth.
struct skew {
	double offset_ns;
	double drift;
	/// The height of a slow wave on top.
	double wander_ns;
};

struct message {
	uint32_t sender;
	uint32_t receiver;
	double send_ns;
	double receive_ns;
};

struct simulation {
	struct alignment *alignment;
	uint32_t rank_count;
	struct skew skews[MAX_TEST_RANKS];
	VEC(struct message) messages;
	struct alignment_summary summary;
};

static void simulation_release(struct simulation *simulation)
{
	alignment_free(simulation->alignment);
	vec_release(&simulation->messages);
}

static void add_rank(struct alignment *alignment, uint32_t rank, const char *clock,
		     uint64_t origin_ticks, double tick_ns)
{
	AUTO(profile_release) struct profile profile = {0};
	profile_set_text(&profile, FACT_CLOCK, clock);
	profile_set_count(&profile, FACT_CLOCK_ORIGIN, origin_ticks);
	profile_set_fact(&profile, (struct fact){.name = FACT_CLOCK_TICK_NS, .number = tick_ns});
	alignment_add_rank(alignment, rank, &profile);
}

/// Each rank is on a host of its own, up to a second and 500 parts in a million off.
static void start(struct simulation *simulation, uint32_t rank_count, uint64_t *seed)
{
	simulation->alignment = alignment_new();
	simulation->rank_count = rank_count;
	for (uint32_t rank = 0; rank < rank_count; rank++) {
		simulation->skews[rank].offset_ns = (double)test_random(seed, SECOND_NS);
		simulation->skews[rank].drift = ((double)test_random(seed, 1001) - 500) * 1e-6;
		add_rank(simulation->alignment, rank, NULL, 0, 1);
	}
}

static uint64_t reading(const struct simulation *simulation, uint32_t rank, double true_ns)
{
	struct skew skew = simulation->skews[rank];
	return (uint64_t)(skew.offset_ns + (1 + skew.drift) * true_ns +
			  skew.wander_ns * (1 + sin(true_ns / SECOND_NS + rank)));
}

static double aligned(const struct simulation *simulation, uint32_t rank, double true_ns)
{
	return (double)alignment_time(simulation->alignment, rank,
				      reading(simulation, rank, true_ns));
}

static void transmit(struct simulation *simulation, struct message message)
{
	VEC_PUSH(&simulation->messages, message);
	alignment_add_order(simulation->alignment, message.sender,
			    reading(simulation, message.sender, message.send_ns), message.receiver,
			    reading(simulation, message.receiver, message.receive_ns));
}

/// Neighbours in a ring exchange messages for ten seconds. A third are received at once.
static void exchange_in_ring(struct simulation *simulation, uint32_t messages_each, uint64_t *seed)
{
	for (uint32_t rank = 0; rank < simulation->rank_count; rank++) {
		for (uint32_t i = 0; i < messages_each; i++) {
			uint32_t count = simulation->rank_count;
			double send_ns = (double)test_random(seed, 10 * SECOND_NS);
			double delay_ns = (double)test_random(seed, i % 3 ? 5000000 : 500);
			transmit(simulation,
				 (struct message){rank, (rank + (i % 2 ? 1 : count - 1)) % count,
						  send_ns, send_ns + LATENCY_NS + delay_ns});
		}
	}
}

static void solve_and_check_order(struct simulation *simulation)
{
	assert_ok(alignment_solve(simulation->alignment, &simulation->summary));
	assert_int_equal(simulation->summary.unordered_count, 0);
	VEC_FOREACH(message, &simulation->messages)
		assert_true(aligned(simulation, message->sender, message->send_ns) <=
			    aligned(simulation, message->receiver, message->receive_ns));
}

static double worst_error_ns(const struct simulation *simulation)
{
	double worst = 0;
	for (uint32_t rank = 1; rank < simulation->rank_count; rank++)
		for (int second = 1; second < 10; second++)
			worst = fmax(worst, fabs(aligned(simulation, rank, second * SECOND_NS) -
						 aligned(simulation, 0, second * SECOND_NS)));
	return worst;
}

static void ranks_of_one_host_are_aligned_by_their_ticks(void **state)
{
	(void)state;
	AUTO(alignment_release) struct alignment *alignment = alignment_new();
	add_rank(alignment, 0, "host", 3000, 0.5);
	add_rank(alignment, 1, "host", 1000, 0.5 + 0x1p-12);
	assert_false(alignment_needs_order(alignment));
	struct alignment_summary summary;
	assert_ok(alignment_solve(alignment, &summary));

	// Both ranks see the counter at 1000 + 2^30.
	const uint64_t ticks = 1 << 30;
	assert_int_equal(alignment_time(alignment, 0, (ticks - 2000) / 2), ticks / 2);
	assert_in_range(alignment_time(alignment, 1, ticks / 2 + (ticks >> 12)), ticks / 2 - 1,
			ticks / 2);
	assert_true(summary.clock_count == 1 && summary.uncertainty_ns == 0);
}

static void offset_and_drift_are_found_from_messages(void **state)
{
	(void)state;
	for (uint64_t round = 1; round <= 20; round++) {
		uint64_t seed = round;
		AUTO(simulation_release) struct simulation simulation = {0};
		start(&simulation, 8, &seed);
		exchange_in_ring(&simulation, 300, &seed);
		solve_and_check_order(&simulation);
		assert_true(worst_error_ns(&simulation) <= simulation.summary.uncertainty_ns);
		assert_true(simulation.summary.uncertainty_ns < 20 * LATENCY_NS);
	}
}

static void a_thousand_wandering_clocks_keep_the_order(void **state)
{
	(void)state;
	uint64_t seed = 1;
	AUTO(simulation_release) struct simulation simulation = {0};
	start(&simulation, MAX_TEST_RANKS, &seed);
	for (uint32_t rank = 0; rank < MAX_TEST_RANKS; rank++)
		simulation.skews[rank].wander_ns = 2e4;
	exchange_in_ring(&simulation, 600, &seed);
	solve_and_check_order(&simulation);
	assert_true(simulation.summary.step_count > 0);
	assert_true(worst_error_ns(&simulation) <= simulation.summary.uncertainty_ns);
}

static void a_rank_that_is_always_last_stays_last(void **state)
{
	(void)state;
	enum {
		RANKS = 4,
		LATE_RANK = 2
	};
	uint64_t seed = 7;
	AUTO(simulation_release) struct simulation simulation = {0};
	start(&simulation, RANKS, &seed);
	for (int step = 1; step <= 100; step++) {
		struct alignment_member members[RANKS];
		double last_ns = step * SECOND_NS / 10;
		for (uint32_t rank = 0; rank < RANKS; rank++) {
			double enter_ns = rank == LATE_RANK ? last_ns : last_ns - 5e7;
			double leave_ns = last_ns + LATENCY_NS + (double)test_random(&seed, 2000);
			members[rank] = (struct alignment_member){
				rank, reading(&simulation, rank, enter_ns),
				reading(&simulation, rank, leave_ns), true, true};
			VEC_PUSH(&simulation.messages,
				 (struct message){LATE_RANK, rank, last_ns, leave_ns});
		}
		alignment_add_collective(simulation.alignment, members, RANKS);
	}
	solve_and_check_order(&simulation);
	assert_true(worst_error_ns(&simulation) < 2 * LATENCY_NS);
}

static void messages_in_one_direction_are_ordered_but_bound_nothing(void **state)
{
	(void)state;
	uint64_t seed = 3;
	AUTO(simulation_release) struct simulation simulation = {0};
	start(&simulation, 6, &seed);
	for (uint32_t i = 0; i < 500; i++)
		transmit(&simulation,
			 (struct message){i % 5, i % 5 + 1, i * 1e7, i * 1e7 + LATENCY_NS});
	solve_and_check_order(&simulation);
	assert_true(isinf(simulation.summary.uncertainty_ns));
}

static void contradictions_are_counted_and_move_nothing(void **state)
{
	(void)state;
	AUTO(alignment_release) struct alignment *alignment = alignment_new();
	add_rank(alignment, 0, "one", 0, 1);
	add_rank(alignment, 1, "other", 0, 1);
	// Each rank has the answer before it asks.
	alignment_add_order(alignment, 0, 2000000, 1, 1000000);
	alignment_add_order(alignment, 1, 2000000, 0, 1000000);
	struct alignment_summary summary;
	assert_ok(alignment_solve(alignment, &summary));
	assert_int_equal(summary.unordered_count, 2);
	assert_int_equal(summary.step_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranks_of_one_host_are_aligned_by_their_ticks),
		cmocka_unit_test(offset_and_drift_are_found_from_messages),
		cmocka_unit_test(a_thousand_wandering_clocks_keep_the_order),
		cmocka_unit_test(a_rank_that_is_always_last_stays_last),
		cmocka_unit_test(messages_in_one_direction_are_ordered_but_bound_nothing),
		cmocka_unit_test(contradictions_are_counted_and_move_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
