/// The values of options and of launchers' variables: amounts, selections, patterns and the names
/// of lines.
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "causal/code_name.h"
#include "causal/scope.h"
#include "predict/selection.h"
#include "target/job.h"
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

/// Each word of the text is the value of one variable.
static void read_job(const char *text)
{
	static const char *const variables[] = {
		"SLURM_PROCID",	  "SLURM_NTASKS", "SLURM_STEP_TASKS_PER_NODE",
		"SLURM_STEP_ID",  "PMI_RANK",	  "PMI_SIZE",
		"PMI_LOCAL_SIZE",
	};
	// The environment keeps these very strings, where setenv() would keep a copy of each for
	// ever.
	static char settings[ARRAY_LENGTH(variables)][64];
	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		int length = (int)strcspn(text, " ");
		snprintf(settings[i], sizeof(settings[i]), "%s=%.*s", variables[i], length, text);
		putenv(settings[i]);
		text += length + (text[length] == ' ');
	}
	struct job_membership job = job_detect();
	assert(!job.is_parallel ||
	       (job.ranks_on_host > 0 && (job.rank_count == 0 || job.rank < job.rank_count)));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(memory_release) char *text = string_copy_prefix((const char *)bytes, size);
	read_amounts(text);
	read_job(text);
	error_free(counter_choice_add(&(struct counter_choice){0}, text));
	scope_pattern_matches(text, "/src/grid/solve.c");
	AUTO(code_name_release) struct code_name name = code_name_parse(text);
	code_name_is_function(&name, "/opt/app", "_Z5solvei", "solve(int)");
	return 0;
}
