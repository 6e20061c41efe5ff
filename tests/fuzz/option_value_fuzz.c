/// The values of options: amounts, selections, patterns and the names of lines.
#include <assert.h>

#include "base/text.h"
#include "causal/code_name.h"
#include "causal/scope.h"
#include "predict/selection.h"
#include "trace/counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
	FUNCTIONS = 1000
};

static void read_amounts(const char *text)
{
	uint64_t amount;
	assert(!text_parse_count(text, FUNCTIONS, &amount) || amount <= FUNCTIONS);
	assert(!text_parse_duration(text, &amount) || amount <= INT64_MAX);
	assert(!text_parse_size(text, &amount) || amount <= INT64_MAX);
	double percent;
	assert(!text_parse_percent(text, &percent) || percent >= 0);

	struct selection_rule rule = {0};
	AUTO(error_release) struct error *err = selection_rule_parse(text, &rule);
	assert(err || selection_rule_apply(rule, FUNCTIONS) <= FUNCTIONS);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(memory_release) char *text = string_copy_prefix((const char *)bytes, size);
	read_amounts(text);
	error_free(counter_choice_add(&(struct counter_choice){0}, text));
	scope_pattern_matches(text, "/src/grid/solve.c");
	AUTO(code_name_release) struct code_name name = code_name_parse(text);
	code_name_is_function(&name, "/opt/app", "_Z5solvei", "solve(int)");
	return 0;
}
