#include "capture/gimple_expression.h"

#include <string.h>

#include "base/text.h"

enum {
	/// The dump does not give the size of a structure that is copied or cleared.
	ASSUMED_AGGREGATE_BYTES = 64
};

struct operation {
	const char *pattern;
	const char *on_signed;
	const char *on_unsigned;
	const char *on_reals;
};

static const struct operation comparisons[] = {
	{"?(un)lt_expr", "slt", "ult", "olt"},
	{"?(un)le_expr", "sle", "ule", "ole"},
	{"?(un)gt_expr", "sgt", "ugt", "ogt"},
	{"?(un)ge_expr", "sge", "uge", "oge"},
	{"?(un)eq_expr", "eq", "eq", "oeq"},
	{"@(ne|ltgt)_expr", "ne", "ne", "une"},
	{"unordered_expr", "ne", "ne", "uno"},
	{"ordered_expr", "eq", "eq", "ord"},
	{0},
};

/// Complex numbers have been taken apart by now, except where they are passed on whole.
static const struct operation binary_operations[] = {
	{"@(plus|complex)_expr", "add", "add", "fadd"},
	{"@(minus|pointer_diff)_expr", "sub", "sub", "fsub"},
	{"*mult*_expr", "mul", "mul", "fmul"},
	{"*div_expr", "sdiv", "udiv", "fdiv"},
	{"*_mod_expr", "srem", "urem", "frem"},
	{"*_and_expr", "and", "and", "fadd"},
	{"@(bit_ior|truth_or)_expr", "or", "or", "fadd"},
	{"@(*_xor|?rotate)_expr", "xor", "xor", "fadd"},
	{"lshift_expr", "shl", "shl", "fmul"},
	{"rshift_expr", "ashr", "lshr", "fmul"},
	{0},
};

const char *statement_operand(const struct gimple_statement *statement, size_t index)
{
	return index < statement->operands.count ? statement->operands.items[index] : "NULL";
}

bool operand_is_absent(const char *operand)
{
	return strcmp(operand, "NULL") == 0;
}

static const struct operation *find_operation(const struct operation *operation, const char *code)
{
	for (; operation->pattern; operation++)
		if (text_matches(operation->pattern, code))
			return operation;
	return NULL;
}

static const char *opcode_for(const struct operation *operation, struct gimple_variable kind)
{
	if (ir_type_is_real(kind.type))
		return operation->on_reals;
	return kind.is_unsigned ? operation->on_unsigned : operation->on_signed;
}

/// Constants do not show their type, so a register decides if there is one.
static struct gimple_variable common_kind(const struct gimple_function *function, const char *first,
					  const char *second)
{
	struct gimple_variable kind = {.type = operand_type(function, first)};
	if (!operand_is_register(function, first, &kind))
		operand_is_register(function, second, &kind);
	return kind;
}

static struct ir_value compare_values(struct value_writer *writer, const char *code,
				      struct gimple_variable kind, const char *left,
				      const char *right)
{
	const struct operation *comparison = find_operation(comparisons, code);
	if (!comparison)
		comparison = find_operation(comparisons, "ne_expr");
	return value_compute(writer, GIMPLE_BOOL, "%s %s %s %s, %s",
			     ir_type_is_real(kind.type) ? "fcmp" : "icmp",
			     opcode_for(comparison, kind), ir_type_name(kind.type), left, right);
}

struct ir_value expression_compare(struct value_writer *writer, const char *code, const char *left,
				   const char *right)
{
	struct gimple_variable kind = common_kind(writer->function, left, right);
	const char *left_value = operand_read(writer, left, kind.type).text;
	return compare_values(writer, code, kind, left_value,
			      operand_read(writer, right, kind.type).text);
}

static struct ir_value choose(struct value_writer *writer, struct ir_value condition,
			      struct ir_value if_true, struct ir_value if_false)
{
	const char *type = ir_type_name(if_true.type);
	return value_compute(writer, if_true.type, "select i1 %s, %s %s, %s %s", condition.text,
			     type, if_true.text, type, if_false.text);
}

static struct ir_value apply(struct value_writer *writer, const char *code,
			     struct gimple_variable kind, const char *left, const char *right)
{
	return value_compute(writer, kind.type, "%s %s %s, %s",
			     opcode_for(find_operation(binary_operations, code), kind),
			     ir_type_name(kind.type), left, right);
}

static struct ir_value compute_arithmetic(struct value_writer *writer, const char *code,
					  struct gimple_variable kind, const char *first,
					  const char *second)
{
	if (kind.type == GIMPLE_POINTER)
		kind.type = GIMPLE_INT64;
	struct ir_value left = operand_read(writer, first, kind.type);
	if (text_ends_with(code, "_not_expr"))
		return apply(writer, "bit_xor_expr", kind, left.text,
			     operand_read(writer, "-1", kind.type).text);
	if (operand_is_absent(second)) {
		const char *zero = operand_read(writer, "0", kind.type).text;
		struct ir_value negated = apply(writer, "minus_expr", kind, zero, left.text);
		return strcmp(code, "negate_expr") == 0
			       ? negated
			       : choose(writer,
					compare_values(writer, "lt_expr", kind, left.text, zero),
					negated, left);
	}
	struct ir_value right = operand_read(writer, second, kind.type);
	if (find_operation(binary_operations, code))
		return apply(writer, code, kind, left.text, right.text);
	const char *test = strcmp(code, "min_expr") == 0 ? "lt_expr" : "gt_expr";
	return choose(writer, compare_values(writer, test, kind, left.text, right.text), left,
		      right);
}

static bool is_arithmetic(const char *code)
{
	return find_operation(binary_operations, code) ||
	       text_matches("@(min|max|abs|absu|negate|*_not)_expr", code);
}

static struct ir_value compute(struct value_writer *writer,
			       const struct gimple_statement *statement)
{
	const char *code = statement_operand(statement, 0);
	const char *first = statement_operand(statement, 2);
	const char *second = statement_operand(statement, 3);
	struct gimple_variable kind = {.type = operand_type(writer->function, first)};
	operand_is_register(writer->function, statement_operand(statement, 1), &kind);

	if (find_operation(comparisons, code))
		return expression_compare(writer, code, first, second);
	if (is_arithmetic(code))
		return compute_arithmetic(writer, code, kind, first, second);
	if (strcmp(code, "pointer_plus_expr") == 0) {
		const char *base = operand_read(writer, first, GIMPLE_POINTER).text;
		return value_compute(writer, GIMPLE_POINTER, "getelementptr i8, ptr %s, i64 %s",
				     base, operand_read(writer, second, GIMPLE_INT64).text);
	}
	if (strcmp(code, "cond_expr") == 0) {
		struct ir_value condition = operand_read(writer, first, GIMPLE_BOOL);
		struct ir_value if_true = operand_read(writer, second, kind.type);
		return choose(writer, condition, if_true,
			      operand_read(writer, statement_operand(statement, 4), kind.type));
	}
	// The address of a function is written without "&".
	if (strcmp(code, "addr_expr") == 0)
		return operand_address(writer, first, GIMPLE_INT64);
	return operand_read(writer, first, kind.type);
}

void expression_write_assignment(struct value_writer *writer,
				 const struct gimple_statement *statement)
{
	const char *target = statement_operand(statement, 1);
	const char *source = statement_operand(statement, 2);
	if (text_starts_with(source, "{CLOBBER"))
		return;
	bool to_memory = operand_is_memory(writer->function, target);
	bool is_copy = operand_is_memory(writer->function, source) &&
		       strcmp(statement_operand(statement, 0), "addr_expr") != 0;
	if (!to_memory || (!is_copy && source[0] != '{')) {
		operand_write(writer, target, compute(writer, statement));
		return;
	}

	const char *to = operand_address(writer, target, GIMPLE_INT64).text;
	const char *from = is_copy ? operand_address(writer, source, GIMPLE_INT64).text : NULL;
	if (from)
		buffer_printf(&writer->body, "  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %s",
			      to, from);
	else
		buffer_printf(&writer->body, "  call void @llvm.memset.p0.i64(ptr %s, i8 0", to);
	buffer_printf(&writer->body, ", i64 %d, i1 false)\n", ASSUMED_AGGREGATE_BYTES);
}
