/// Evaluates the DWARF expressions of unwinding rules (DWARF 5, section 2.5).
#pragma once

#include "symbols/unwinding/frame_state.h"

/// `cfa` is pushed first; it is NULL for the expression that gives the CFA. An expression that
/// needs more than 64 values or 1,000 operations is taken to be corrupt.
MUST_CHECK bool cfi_expression_evaluate(const struct register_rule *rule, const uint64_t *cfa,
					uint64_t load_bias, struct frame_state *state,
					uint64_t *out);
