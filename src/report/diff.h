/// A comparison for people, and for programs.
#pragma once

#include "analysis/comparison.h"
#include "base/text.h"
#include "report/page.h"

/// A limit on the rise of the first metric's total.
struct diff_gate {
	bool is_set;
	/// 0.01 for 1 %.
	double limit;
};

bool diff_gate_is_exceeded(const struct diff_gate *gate, const struct comparison *comparison);
/// "+1.23%", with as many digits as it takes to show that there is a change.
struct short_text diff_percent(const struct change *change);
/// What is missing from either profile, a sentence each. Guard the result with
/// string_list_release().
string_list diff_warnings(const struct comparison *comparison);

/// Says what else than the program and sampling can make two runs differ.
void page_diff_variation(const struct page *page, const struct comparison *comparison);

/// Of the options, only `top` and `wide` apply.
void diff_text(const struct comparison *comparison, const struct report_options *options,
	       struct buffer *out);
/// The caller checks the stream for errors.
/// `stacks` are those of the sides, settled.
void diff_json(const struct comparison *comparison,
	       const struct stack_set *const stacks[SIDE_COUNT], const struct diff_gate *gate,
	       FILE *out);
