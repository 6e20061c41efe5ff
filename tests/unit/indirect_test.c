/// Simulated threads, whose loss is known, are sampled in loops of this program's own.
#include "own_code.h"

#include "base/random.h"
#include "sched/indirect.h"

// clang-format off
__asm__(".text\n"
	"counted:          .cfi_startproc\n"
	"counted_load:     mov (%rdi,%rax), %rax\n"
	"counted_wait:     add $1, %r8\n"
	"counted_clock:    cmp %r8, %rsi\n"
	"                  jne counted_load\n"
	"                  ret\n"
	"                  .cfi_endproc\n"
	"spin:             .cfi_startproc\n"
	"spin_clock:       dec %rax\n"
	"                  jne spin_clock\n"
	"                  ret\n"
	"                  .cfi_endproc\n"
	"uncounted:        .cfi_startproc\n"
	"uncounted_load:   mov (%rdi,%rax), %rax\n"
	"uncounted_wait:   imul %rax, %rdx\n"
	"uncounted_clock:  test %rax, %rax\n"
	"                  jne uncounted_load\n"
	"                  ret\n"
	"                  .cfi_endproc\n");
// clang-format on

extern const char counted_wait[], counted_clock[], uncounted_wait[], uncounted_clock[],
	spin_clock[];

#define PERIOD_NS 250000.0

enum {
	THREADS = 8,
	ITERATIONS = 4000,
};

struct program {
	size_t slices;
	size_t passes;
	/// An iteration's time at the other instructions, and at the load in the first pass and
	/// later.
	double clock_ns;
	double cold_wait_ns;
	double warm_wait_ns;
	/// Without this, the loop has no counter, and no register counts the passes.
	bool is_counted;
	/// Variables on the stack count the iterations and the passes.
	bool counts_on_stack;
	/// The passes are parts of one run of the loop.
	bool is_flat;
	/// Slices begin anywhere in the count of passes.
	bool is_preempted;
	/// The wait falls evenly from pass to pass.
	bool warms_gradually;
	/// Each pass is shorter than the last.
	bool has_shrinking_passes;
	/// Slices end after any number of passes.
	bool ends_early;
	/// In half of the slices, the first pass waits a quarter as long.
	bool is_uneven;
	/// Or it waits from a sixteenth to the whole of its time.
	bool is_erratic;
	/// Each slice begins with this long in the other loop, nearly all of it at the load.
	double prelude_ns;
	/// Each pass is followed by this long in a loop that touches no memory.
	double clock_apart_ns;
	/// If not 0, work is sampled once in so many iterations.
	double work_period;
	uint64_t seed;
};

struct simulation {
	struct program program;
	struct random random;
	struct aged_samples samples;
	struct sampled_thread thread;
	struct slice slice;
	double age_ns;
	double next_sample_ns;
	double next_work;
	double total_ns;
	double lost_ns;
};

struct pass {
	bool is_counted;
	uint64_t number;
	double first_count;
	double iterations;
	double bound;
	double wait_ns;
	/// Where all its samples land, if not in the usual loops.
	const char *label;
};

static void take_sample(struct simulation *run, struct pass pass, double progress, bool is_work)
{
	double iteration_ns = run->program.clock_ns + pass.wait_ns;
	bool waits = random_unit(&run->random) * iteration_ns < pass.wait_ns;
	const char *label = pass.is_counted ? (waits ? counted_wait : counted_clock)
					    : (waits ? uncounted_wait : uncounted_clock);
	struct unwind_registers registers = {0};
	registers.values[UNWIND_RAX] = random_next(&run->random);
	registers.values[UNWIND_RDI] = (uint64_t)run->thread.serial << 20;
	if (pass.is_counted) {
		registers.values[UNWIND_R8] = (uint64_t)(pass.first_count + progress);
		registers.values[UNWIND_RSI] = (uint64_t)pass.bound;
		registers.values[UNWIND_R15] = pass.number;
	}
	const uint32_t on_stack[] = {(uint32_t)progress, (uint32_t)pass.number};
	const struct point_sample sample = {
		.location = {0, own_vaddr(pass.label ? pass.label : label)},
		.registers = &registers,
		.time_ns = (uint64_t)(run->age_ns + progress * iteration_ns),
		.period_ns = is_work ? 0 : (uint64_t)PERIOD_NS,
		.is_work = is_work,
		.stack_top =
			cursor_over(on_stack, run->program.counts_on_stack ? sizeof(on_stack) : 0),
	};
	aged_samples_add(&run->samples, &run->thread, &run->slice, &sample);
}

static void run_pass(struct simulation *run, struct pass pass)
{
	double iteration_ns = run->program.clock_ns + pass.wait_ns;
	double length_ns = pass.iterations * iteration_ns;
	while (run->next_sample_ns < length_ns) {
		take_sample(run, pass, run->next_sample_ns / iteration_ns, false);
		run->next_sample_ns += PERIOD_NS;
	}
	run->next_sample_ns -= length_ns;
	while (run->program.work_period > 0 && run->next_work < pass.iterations) {
		take_sample(run, pass, run->next_work, true);
		run->next_work += run->program.work_period * 2 * random_unit(&run->random);
	}
	run->next_work -= pass.iterations;
	run->age_ns += length_ns;
	run->total_ns += length_ns;
}

static void run_slice(struct simulation *run)
{
	const struct program *program = &run->program;
	run->age_ns = 0;
	run->next_sample_ns = PERIOD_NS * random_unit(&run->random);
	double prelude_wait_ns = 9 * program->clock_ns;
	if (program->prelude_ns > 0)
		run_pass(run, (struct pass){.iterations = program->prelude_ns /
							  (prelude_wait_ns + program->clock_ns),
					    .wait_ns = prelude_wait_ns});
	size_t passes = program->ends_early ? 1 + random_below(&run->random, program->passes)
					    : program->passes;
	uint64_t first = program->is_preempted ? random_below(&run->random, 100000) : 0;
	double strength = program->is_uneven && random_below(&run->random, 2) ? 0.25 : 1;
	if (program->is_erratic)
		strength = pow(0.06, random_unit(&run->random));
	for (size_t i = 0; i < passes; i++) {
		double left = 1 - (double)i / (double)program->passes;
		double coldness = program->warms_gradually ? left : i == 0;
		double excess_ns =
			strength * coldness * (program->cold_wait_ns - program->warm_wait_ns);
		struct pass pass = {program->is_counted,
				    first + i,
				    0,
				    ITERATIONS,
				    ITERATIONS,
				    program->warm_wait_ns + excess_ns,
				    NULL};
		if (program->has_shrinking_passes)
			pass.iterations = pass.bound = ITERATIONS * left;
		if (program->is_flat) {
			pass.number = 0;
			pass.first_count = (double)i * ITERATIONS;
			pass.bound = (double)program->passes * ITERATIONS;
		}
		run_pass(run, pass);
		if (program->clock_apart_ns > 0)
			run_pass(run, (struct pass){.iterations = 1,
						    .wait_ns = program->clock_apart_ns,
						    .label = spin_clock});
		run->lost_ns += pass.iterations * excess_ns;
	}
}

/// In shares of the time.
struct outcome {
	double truth;
	double found;
	double standard_error;
	double never_warm;
	double by_method[SPEED_METHOD_COUNT];
	double charged;
	size_t kept_samples;
};

static struct outcome simulate(void **state, struct program program)
{
	struct simulation run = {.program = program, .random = {program.seed}};
	for (size_t i = 0; i < program.slices; i++) {
		run.thread.serial = i % THREADS;
		run.slice.number = i / THREADS;
		run.slice.absence = program.is_preempted ? ABSENCE_PREEMPTED : ABSENCE_BLOCKED;
		run_slice(&run);
	}
	const struct elf_file *file = *state;
	AUTO(indirect_loss_release)
	struct indirect_loss loss = indirect_loss_find(&run.samples, &file, 1);
	double share = PERIOD_NS / run.total_ns;
	struct outcome outcome = {run.lost_ns / run.total_ns, loss.loss.samples * share,
				  sqrt(loss.loss.variance) * share, loss.never_warm * share,
				  .kept_samples = run.samples.kept.count};
	for (size_t method = 0; method < SPEED_METHOD_COUNT; method++)
		outcome.by_method[method] = loss.by_method[method] * share;
	VEC_FOREACH(charge, &loss.charges)
		outcome.charged += charge->samples * share;
	aged_samples_release(&run.samples);
	return outcome;
}

static void check_found_by(struct outcome outcome, enum speed_method method)
{
	assert_true(outcome.truth > 0.2);
	assert_float_equal(outcome.found, outcome.truth, 0.04);
	assert_float_equal(outcome.by_method[method], outcome.found, 1e-6);
	assert_float_equal(outcome.charged, outcome.found, 1e-6);
	assert_float_equal(outcome.never_warm, 0, 1e-6);
}

static const struct program mixed = {
	.slices = 4000, .passes = 8, .clock_ns = 3, .cold_wait_ns = 50, .warm_wait_ns = 3};
/// All its samples land on one instruction.
static const struct program chase = {
	.slices = 4000, .passes = 8, .cold_wait_ns = 50, .warm_wait_ns = 6, .is_counted = true};

static void the_mix_finds_the_loss_of_a_loop_without_a_counter(void **state)
{
	check_found_by(simulate(state, mixed), SPEED_BY_MIX);
}

static void counters_find_the_loss_where_all_samples_land_alike(void **state)
{
	struct program program = chase;
	check_found_by(simulate(state, program), SPEED_BY_COUNTER);
	program.is_flat = true;
	check_found_by(simulate(state, program), SPEED_BY_COUNTER);
}

static void a_first_pass_that_is_long_and_uneven_is_still_one_of_several(void **state)
{
	struct program program = chase;
	program.is_uneven = true;
	program.cold_wait_ns = 160;
	check_found_by(simulate(state, program), SPEED_BY_COUNTER);
}

static void one_run_of_a_loop_is_read_however_uneven_its_start(void **state)
{
	struct program program = chase;
	program.is_flat = program.is_erratic = true;
	program.cold_wait_ns = 200;
	check_found_by(simulate(state, program), SPEED_BY_COUNTER);
}

static void one_clock_serves_all_loops_only_if_they_run_at_every_age(void **state)
{
	struct program program = {.slices = 1000,
				  .passes = 100,
				  .cold_wait_ns = 16,
				  .warm_wait_ns = 2,
				  .warms_gradually = true,
				  .is_preempted = true,
				  .clock_apart_ns = 16000};
	struct outcome outcome = simulate(state, program);
	assert_true(outcome.truth > 0.5);
	assert_true(outcome.found > 0.7 * outcome.truth && outcome.found < outcome.truth);
	assert_true(outcome.charged > 0.8 * outcome.found);

	program.cold_wait_ns = program.warm_wait_ns = 6;
	program.clock_ns = 1;
	program.is_counted = true;
	program.prelude_ns = 1000000;
	assert_float_equal(simulate(state, program).found, 0, 0.03);
}

static void neighbouring_samples_find_the_loss_after_preemption(void **state)
{
	struct program program = chase;
	program.is_preempted = true;
	program.slices = 400;
	program.passes = 60;
	program.cold_wait_ns = 200;
	program.warm_wait_ns = 12;
	check_found_by(simulate(state, program), SPEED_BY_COUNTER);
}

static void passes_of_unknown_length_count_only_if_the_mix_bears_them_out(void **state)
{
	struct program program = mixed;
	program.counts_on_stack = true;
	program.cold_wait_ns = 90;
	check_found_by(simulate(state, program), SPEED_BY_COUNTER);
	program.cold_wait_ns = program.warm_wait_ns;
	program.has_shrinking_passes = true;
	assert_float_equal(simulate(state, program).found, 0, 0.03);
}

static void samples_of_work_need_neither_a_counter_nor_a_mix(void **state)
{
	struct program program = chase;
	program.is_counted = false;
	assert_float_equal(simulate(state, program).found, 0, 1e-6);
	program.work_period = 4000;
	program.slices = 8000;
	struct outcome outcome = simulate(state, program);
	assert_float_equal(outcome.by_method[SPEED_BY_WORK], outcome.truth, 0.04);
}

static void other_code_after_each_switch_is_no_loss(void **state)
{
	struct program program = mixed;
	program.cold_wait_ns = program.warm_wait_ns;
	program.is_counted = true;
	program.prelude_ns = 150000;
	struct outcome outcome = simulate(state, program);
	assert_float_equal(outcome.found, 0, 0.03);
	assert_float_equal(outcome.charged, 0, 1e-6);
}

static void passes_that_get_shorter_or_rarer_are_no_loss(void **state)
{
	struct program program = chase;
	program.slices = 10000;
	program.cold_wait_ns = program.warm_wait_ns;
	program.has_shrinking_passes = true;
	assert_float_equal(simulate(state, program).found, 0, 0.03);
	program.has_shrinking_passes = false;
	program.ends_early = true;
	assert_float_equal(simulate(state, program).found, 0, 0.03);
}

static void one_pass_a_turn_is_never_warm_even_if_it_speeds_up(void **state)
{
	struct program program = mixed;
	program.is_counted = program.is_flat = true;
	program.slices = 1000;
	program.warm_wait_ns = program.cold_wait_ns;
	assert_true(simulate(state, program).never_warm > 0.9);

	program.warms_gradually = true;
	program.warm_wait_ns = 15;
	struct outcome outcome = simulate(state, program);
	assert_true(outcome.found > 0.2);
	assert_float_equal(outcome.found + outcome.never_warm, 1, 0.03);
}

static void a_loop_that_reruns_on_its_data_is_warm_though_it_loses_nothing(void **state)
{
	struct program program = chase;
	program.cold_wait_ns = program.warm_wait_ns;
	assert_float_equal(simulate(state, program).never_warm, 0, 1e-6);
}

static void intervals_hold_the_truth_with_and_without_a_loss(void **state)
{
	const size_t runs = 40;
	for (int variant = 0; variant < 4; variant++) {
		struct program program = mixed;
		program.slices = 1000;
		program.is_counted = variant & 1;
		program.cold_wait_ns = variant & 2 ? program.warm_wait_ns : 20;
		size_t held = 0;
		double error_sum = 0;
		for (program.seed = 0; program.seed < runs; program.seed++) {
			struct outcome outcome = simulate(state, program);
			held += fabs(outcome.found - outcome.truth) <=
				2.2 * outcome.standard_error + 0.01;
			error_sum += outcome.found - outcome.truth;
		}
		assert_in_range(held, runs * 85 / 100, runs);
		assert_float_equal(error_sum / (double)runs, 0, 0.025);
	}
}

static void a_long_run_is_thinned_and_gives_the_same_loss(void **state)
{
	struct program program = mixed;
	program.slices = MOST_AGED_SAMPLES * 3 / 4;
	struct outcome outcome = simulate(state, program);
	assert_in_range(outcome.kept_samples, MOST_AGED_SAMPLES / 2, MOST_AGED_SAMPLES * 3 / 4);
	check_found_by(outcome, SPEED_BY_MIX);
}

static void a_few_long_slices_say_nothing_of_switching(void **state)
{
	struct program program = mixed;
	program.slices = 3;
	program.cold_wait_ns = 50000;
	program.passes = 8000;
	struct outcome outcome = simulate(state, program);
	assert_float_equal(outcome.found, 0, 1e-6);
	assert_float_equal(outcome.never_warm, 0, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_mix_finds_the_loss_of_a_loop_without_a_counter),
		cmocka_unit_test(counters_find_the_loss_where_all_samples_land_alike),
		cmocka_unit_test(a_first_pass_that_is_long_and_uneven_is_still_one_of_several),
		cmocka_unit_test(one_run_of_a_loop_is_read_however_uneven_its_start),
		cmocka_unit_test(one_clock_serves_all_loops_only_if_they_run_at_every_age),
		cmocka_unit_test(neighbouring_samples_find_the_loss_after_preemption),
		cmocka_unit_test(passes_of_unknown_length_count_only_if_the_mix_bears_them_out),
		cmocka_unit_test(samples_of_work_need_neither_a_counter_nor_a_mix),
		cmocka_unit_test(other_code_after_each_switch_is_no_loss),
		cmocka_unit_test(passes_that_get_shorter_or_rarer_are_no_loss),
		cmocka_unit_test(one_pass_a_turn_is_never_warm_even_if_it_speeds_up),
		cmocka_unit_test(a_loop_that_reruns_on_its_data_is_warm_though_it_loses_nothing),
		cmocka_unit_test(intervals_hold_the_truth_with_and_without_a_loss),
		cmocka_unit_test(a_long_run_is_thinned_and_gives_the_same_loss),
		cmocka_unit_test(a_few_long_slices_say_nothing_of_switching),
	};
	return cmocka_run_group_tests(tests, own_file_open, own_file_close);
}
