/// Random profiles, exported and read again.
#include <inttypes.h>
#include <string.h>

#include "analysis/cost_set.h"
#include "analysis/stack_costs.h"
#include "base/buffer.h"
#include "formats/callgrind.h"
#include "formats/folded.h"
#include "formats/import/recognise.h"
#include "formats/pprof.h"
#include "profile/merge.h"
#include "support.h"

enum {
	SEEDS = 150,
	FUNCTIONS = 12,
	THREADS = 3,
};

enum format {
	PPROF,
	FOLDED,
	CALLGRIND,
};

/// What a format keeps.
enum detail {
	WITH_CALLERS = 1 << 0,
	WITH_LINES = 1 << 1,
	/// Inlining, symbols, threads, numbers of samples and the second metric.
	WITH_THE_REST = 1 << 2,
};

static void define(struct profile *profile, uint64_t *seed)
{
	static const char *const names[FUNCTIONS] = {
		"main",
		"n::f<a, b>(int) const",
		"operator\"\" _x",
		"größe",
		"(below main)",
		"(7) x",
		"#hash",
		"=cmd()",
		"</script>",
		"a=b: c",
		"twin",
		"twin",
	};
	profile->kind = KIND_RECORD;
	profile_add_metric(profile, (struct metric){METRIC_CPU_TIME, UNIT_NS, BASIS_SAMPLED});
	profile_add_metric(profile, (struct metric){"faults", UNIT_COUNT, BASIS_SAMPLED});
	const struct module modules[] = {{"/lib/libm.so.6", "ab12"}, {"/my app", ""}};
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		AUTO(memory_release) char *symbol = string_format("symbol%u", i);
		AUTO(memory_release) char *file = string_format("/src/file %u.c", i % 5);
		struct module_id module =
			profile_intern_module(profile, modules[test_random(seed, 2)]);
		profile_intern_function(
			profile, (struct function){module, symbol, names[i], file, i + 1, 0});
	}
	for (uint32_t i = 0; i < THREADS; i++)
		profile_add_thread(profile, (struct thread){10, 10 + i, i ? "worker" : "", "app"});
}

static struct stack_id random_stack(struct profile *profile, uint64_t *seed)
{
	struct stack_id stack = test_random(seed, 8) ? STACK_ROOT : STACK_CUT;
	uint32_t module = NO_INDEX;
	for (size_t depth = 1 + test_random(seed, 9); depth > 0; depth--) {
		uint32_t index = test_random(seed, FUNCTIONS);
		const struct function *function = &profile->functions.items[index];
		struct frame frame = {{index},
				      function->file,
				      test_random(seed, 4),
				      function->module.index == module && test_random(seed, 2)};
		module = function->module.index;
		stack = profile_intern_stack(profile, stack, profile_intern_frame(profile, frame));
	}
	return stack;
}

static void make_profile(struct stack_set *set, uint64_t seed)
{
	define(&set->profile, &seed);
	for (uint32_t i = 0, count = 2 + test_random(&seed, 60); i < count; i++) {
		struct weight weight = {.thread = {test_random(&seed, THREADS)}, .metric = {i % 2}};
		weight.stack = random_stack(&set->profile, &seed);
		weight.samples = 1 + test_random(&seed, 5);
		weight.value = 1 + test_random(&seed, UINT64_C(1) << test_random(&seed, 55));
		VEC_PUSH(&set->weights, weight);
	}
}

static struct buffer write_as(enum format format, struct stack_set *set)
{
	char *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	const struct metric_id first = {0};
	if (format == PPROF) {
		pprof_write(&(struct pprof_request){&set->profile, &set->weights, first, true},
			    out);
	} else if (format == FOLDED) {
		folded_write(&set->profile, &set->weights, first, false, out);
	} else {
		AUTO(vec_release) cost_list costs = stack_set_costs(set, first, NULL);
		callgrind_write(&set->profile, &costs, out);
	}
	fclose(out);
	return (struct buffer){(uint8_t *)bytes, size, size};
}

/// Own costs become weights on stacks of one frame.
static struct error *read_back(const uint8_t *bytes, size_t size, struct stack_set *out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = import_adopt(input_over(bytes, size), "file", &reader);
	if (err)
		return err;
	AUTO(profile_merge_release)
	struct profile_merge merge = {.whole = &out->profile,
				      .part = profile_reader_profile(reader)};
	for (struct profile_records records; profile_reader_next_records(reader, &records);) {
		if (records.weights) {
			profile_merge_weights(&merge, records.weights);
			stack_set_add(out, records.weights);
			continue;
		}
		profile_merge_costs(&merge, records.costs);
		VEC_FOREACH(cost, records.costs) {
			struct frame_id frame = out->profile.sites.items[cost->site.index].frame;
			struct stack_id stack =
				profile_intern_stack(&out->profile, STACK_ROOT, frame);
			if (!cost_is_of_call(cost))
				VEC_PUSH(&out->weights,
					 (struct weight){cost->thread, stack, cost->metric, 0,
							 cost->value});
		}
	}
	profile_merge_finish(&merge);
	return NULL;
}

static void describe_weight(const struct profile *profile, const struct weight *weight,
			    enum detail detail, struct buffer *out)
{
	struct stack_id id = weight->stack;
	for (; !stack_is_base(id); id = profile->stacks.items[id.index].parent) {
		const struct frame *frame =
			&profile->frames.items[profile->stacks.items[id.index].frame.index];
		const struct function *function = &profile->functions.items[frame->function.index];
		const struct module *module = &profile->modules.items[function->module.index];
		buffer_printf(out, "%s|", function->name);
		if (detail & WITH_LINES)
			buffer_printf(out, "%s|%s:%u|", module->path, frame->file, frame->line);
		if (detail & WITH_THE_REST)
			buffer_printf(out, "%s %s %u %d|", module->build_id, function->symbol,
				      function->line, frame->inlined);
		if (!(detail & WITH_CALLERS))
			return;
	}
	buffer_puts(out, id.index == STACK_CUT.index ? "cut" : "root");
	const struct thread *thread = &profile->threads.items[weight->thread.index];
	const struct metric *metric = &profile->metrics.items[weight->metric.index];
	if (detail & WITH_THE_REST)
		buffer_printf(out, " %u %u %s %s %s", thread->pid, thread->tid, thread->name,
			      metric->name, metric->unit);
}

/// By description: what the original has, less what was read.
struct balance {
	struct string_table keys;
	VEC(struct amount) amounts;
};

static void add_to_balance(struct balance *balance, const struct stack_set *set, enum detail detail,
			   int sign)
{
	VEC_FOREACH(weight, &set->weights) {
		const char *metric = set->profile.metrics.items[weight->metric.index].name;
		if (weight->metric.index > 0 &&
		    !(detail & WITH_THE_REST && strcmp(metric, "faults") == 0))
			continue;
		AUTO(buffer_release) struct buffer key = {0};
		describe_weight(&set->profile, weight, detail, &key);
		uint32_t index = string_table_intern(&balance->keys, buffer_text(&key));
		if (index == balance->amounts.count)
			VEC_PUSH(&balance->amounts, (struct amount){0});
		amount_add(&balance->amounts.items[index],
			   (struct amount){detail & WITH_THE_REST ? sign * weight->samples : 0,
					   sign * weight->value});
	}
}

static void check_round_trips(enum format format, enum detail detail)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		AUTO(stack_set_release) struct stack_set original = {0};
		AUTO(stack_set_release) struct stack_set copy = {0};
		make_profile(&original, seed);
		AUTO(buffer_release) struct buffer file = write_as(format, &original);
		assert_ok(read_back(file.bytes, file.size, &copy));
		assert_null(profile_text(&copy.profile, FACT_OF_RUN, 0, FACT_DAMAGE));
		assert_null(profile_text(&copy.profile, FACT_OF_RUN, 0, FACT_WARNINGS));

		struct balance balance = {0};
		add_to_balance(&balance, &original, detail, 1);
		add_to_balance(&balance, &copy, detail, -1);
		assert_true(balance.amounts.count > 0);
		for (size_t i = 0; i < balance.amounts.count; i++)
			if (balance.amounts.items[i].value || balance.amounts.items[i].samples)
				fail_msg("seed %" PRIu64 ": %s", seed,
					 balance.keys.strings.items[i]);
		string_table_release(&balance.keys);
		vec_release(&balance.amounts);
	}
}

static void pprof_keeps_stacks_lines_inlining_threads_and_samples(void **state)
{
	(void)state;
	check_round_trips(PPROF, WITH_CALLERS | WITH_LINES | WITH_THE_REST);
}

static void folded_stacks_keep_paths_of_names(void **state)
{
	(void)state;
	check_round_trips(FOLDED, WITH_CALLERS);
}

static void callgrind_keeps_own_costs_by_line(void **state)
{
	(void)state;
	check_round_trips(CALLGRIND, WITH_LINES);
}

static uint64_t first_total(const struct stack_set *set)
{
	uint64_t total = 0;
	VEC_FOREACH(weight, &set->weights)
		total += weight->metric.index == 0 ? weight->value : 0;
	return total;
}

/// Folded stacks have no end, so a cut between two lines cannot be seen.
static void a_file_cut_anywhere_fails_or_says_so(void **state)
{
	(void)state;
	const enum format formats[] = {PPROF, CALLGRIND};
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		AUTO(stack_set_release) struct stack_set original = {0};
		make_profile(&original, 3);
		AUTO(buffer_release) struct buffer file = write_as(formats[i], &original);
		size_t partial_count = 0;
		for (size_t size = 0; size < file.size; size += 1 + file.size / 500) {
			AUTO(stack_set_release) struct stack_set copy = {0};
			AUTO(error_release) struct error *err = read_back(file.bytes, size, &copy);
			if (err)
				continue;
			assert_in_range(first_total(&copy), 0, first_total(&original));
			assert_true(copy.weights.count > 0 || profile_is_count(&copy.profile));
			if (first_total(&copy) < first_total(&original)) {
				assert_non_null(
					profile_text(&copy.profile, FACT_OF_RUN, 0, FACT_DAMAGE));
				partial_count++;
			}
		}
		assert_true(partial_count > 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pprof_keeps_stacks_lines_inlining_threads_and_samples),
		cmocka_unit_test(folded_stacks_keep_paths_of_names),
		cmocka_unit_test(callgrind_keeps_own_costs_by_line),
		cmocka_unit_test(a_file_cut_anywhere_fails_or_says_so),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
