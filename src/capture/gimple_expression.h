/// Writes GIMPLE's assignments and comparisons as LLVM instructions.
#pragma once

#include "capture/gimple_value.h"

/// The statement's operand at `index`, or "NULL" as GCC writes for one that is absent.
const char *statement_operand(const struct gimple_statement *statement, size_t index);
bool operand_is_absent(const char *operand);

void expression_write_assignment(struct value_writer *writer,
				 const struct gimple_statement *statement);
/// `code` is such as "lt_expr". The result is an i1.
struct ir_value expression_compare(struct value_writer *writer, const char *code, const char *left,
				   const char *right);
