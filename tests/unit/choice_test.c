/// Chooses among this program's own functions, by made-up predictions.
#include "support.h"

#include <math.h>

#include "base/buffer.h"
#include "trace/choice.h"

struct made_up {
	const char *symbol;
	bool selected;
	double calls;
};

/// All but _start are large, in any build.
static const struct made_up prediction[] = {
	{"choice_make", true, 1000},
	{"catalog_open", true, 1e9},
	{"_start", false, 1},
	{"catalog_define", false, 1},
	{"profile_set_fact", false, 1e6},
	{"function_table_new", false, NAN},
};

static struct error *advise(void *context, const struct elf_file *module, pid_t pid,
			    advice_list *out)
{
	(void)context;
	(void)pid;
	AUTO(function_table_release) struct function_table *table = function_table_new(module);
	for (size_t i = 0; i < ARRAY_LENGTH(prediction); i++)
		VEC_PUSH(out,
			 (struct function_advice){
				 .table_index = function_table_find(table, prediction[i].symbol),
				 .selected = prediction[i].selected,
				 .calls = prediction[i].calls,
				 .name = prediction[i].symbol,
			 });
	return NULL;
}

/// `expected` has the symbols that are chosen, each with a space after it.
static void check_choice(struct trace_choice choice, const char *expected)
{
	AUTO(profile_release) struct profile profile = {0};
	AUTO(recording_release) struct recording recording = {.profile = &profile};
	AUTO(catalog_release) struct catalog catalog = {.profile = &profile};
	struct catalog_module *module;
	assert_null(catalog_open(&catalog, "/proc/self/exe", &module));
	choice.advise = advise;
	AUTO(vec_release)
	chosen_list chosen = choice_make(&choice, &catalog, module, 0, &recording);

	AUTO(buffer_release) struct buffer symbols = {0};
	VEC_FOREACH(index, &chosen)
		buffer_printf(&symbols, "%s ", module->table->functions.items[*index].symbol);
	assert_string_equal(buffer_text(&symbols), expected);
	pattern_set_release(&choice.wanted);
	pattern_set_release(&choice.excluded);
}

static void a_function_with_too_many_predicted_calls_is_kept_out_unless_named(void **state)
{
	(void)state;
	check_choice((struct trace_choice){0}, "choice_make catalog_open ");
	struct trace_choice choice = {.most_predicted_calls = 1e6};
	check_choice(choice, "choice_make ");
	pattern_set_add(&choice.wanted, "catalog_open");
	check_choice(choice, "choice_make catalog_open ");
}

static void standbys_are_seldom_called_not_excluded_and_large_ones_first(void **state)
{
	(void)state;
	struct trace_choice choice = {.has_standbys = true};
	check_choice(choice, "choice_make catalog_open catalog_define _start ");
	pattern_set_add(&choice.excluded, "catalog_define");
	check_choice(choice, "choice_make catalog_open _start ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_with_too_many_predicted_calls_is_kept_out_unless_named),
		cmocka_unit_test(standbys_are_seldom_called_not_excluded_and_large_ones_first),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
