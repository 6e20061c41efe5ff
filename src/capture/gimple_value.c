#include "capture/gimple_value.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$."
#define DIGITS "0123456789"

enum {
	/// Layouts are unknown. Each field only needs an address of its own.
	FIELD_SPACING_BYTES = 16
};

static const struct {
	const char *name;
	unsigned bits;
} types[] = {
	[GIMPLE_INT64] = {"i64", 64},	  [GIMPLE_INT32] = {"i32", 32},
	[GIMPLE_INT16] = {"i16", 16},	  [GIMPLE_INT8] = {"i8", 8},
	[GIMPLE_BOOL] = {"i1", 1},	  [GIMPLE_FLOAT] = {"float", 32},
	[GIMPLE_DOUBLE] = {"double", 64}, [GIMPLE_POINTER] = {"ptr", 64},
};

void value_writer_release(struct value_writer *writer)
{
	buffer_release(&writer->entry);
	buffer_release(&writer->body);
	string_table_release(&writer->slots);
	string_table_release(&writer->fields);
	string_table_release(&writer->texts);
}

const char *ir_type_name(enum gimple_type type)
{
	return types[type].name;
}

bool ir_type_is_real(enum gimple_type type)
{
	return type == GIMPLE_FLOAT || type == GIMPLE_DOUBLE;
}

void ir_append_quoted(struct buffer *out, const char *text)
{
	buffer_u8(out, '"');
	for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
		if (isprint(*at) && *at != '"' && *at != '\\')
			buffer_u8(out, *at);
		else
			buffer_printf(out, "\\%02X", *at);
	}
	buffer_u8(out, '"');
}

PRINTF_LIKE(2, 3) static const char *keep(struct value_writer *writer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *text = string_vformat(format, arguments);
	va_end(arguments);
	return string_table_keep(&writer->texts, text);
}

struct ir_value value_compute(struct value_writer *writer, enum gimple_type type,
			      const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *instruction = string_vformat(format, arguments);
	va_end(arguments);
	struct ir_value value = {.type = type,
				 .text = keep(writer, "%%v%zu", writer->value_count++)};
	buffer_printf(&writer->body, "  %s = %s\n", value.text, instruction);
	return value;
}

static const char *conversion_name(struct ir_value value, enum gimple_type type)
{
	bool widens = types[type].bits > types[value.type].bits;
	if (value.type == GIMPLE_POINTER || type == GIMPLE_POINTER)
		return type == GIMPLE_POINTER ? "inttoptr" : "ptrtoint";
	if (ir_type_is_real(value.type) && ir_type_is_real(type))
		return widens ? "fpext" : "fptrunc";
	if (ir_type_is_real(value.type) || ir_type_is_real(type))
		return ir_type_is_real(type) ? "sitofp" : "fptosi";
	if (!widens)
		return "trunc";
	return value.is_unsigned || value.type == GIMPLE_BOOL ? "zext" : "sext";
}

struct ir_value value_convert(struct value_writer *writer, struct ir_value value,
			      enum gimple_type type)
{
	if (value.type == type)
		return value;
	if ((value.type == GIMPLE_POINTER && ir_type_is_real(type)) ||
	    (type == GIMPLE_POINTER && ir_type_is_real(value.type)))
		value = value_convert(writer, value, GIMPLE_INT64);
	return value_compute(writer, type, "%s %s %s to %s", conversion_name(value, type),
			     ir_type_name(value.type), value.text, ir_type_name(type));
}

struct ir_value value_of_global(struct value_writer *writer, const char *symbol)
{
	// LLVM has no use for an empty name, and keeps those that start like its intrinsics.
	if (!*symbol || text_starts_with(symbol, "llvm."))
		symbol = keep(writer, "_%s", symbol);
	string_table_intern(writer->globals, symbol);
	AUTO(buffer_release) struct buffer quoted = {0};
	ir_append_quoted(&quoted, symbol);
	return (struct ir_value){.type = GIMPLE_POINTER,
				 .text = keep(writer, "@%s", buffer_text(&quoted))};
}

static uint32_t find_variable(const struct gimple_function *function, const char *name,
			      size_t length)
{
	AUTO(memory_release) char *copy = string_copy_prefix(name, length);
	return string_table_find(&function->variable_names, copy);
}

/// An SSA name is a variable's name or none, "_" and a version. "(D)" after it marks the value on
/// entry, and "(ab)" one that crosses an abnormal edge.
struct ssa_name {
	/// 0 if the text does not start with an SSA name.
	size_t length;
	bool is_entry_value;
	/// Index in the function's variables, or NO_INDEX.
	uint32_t variable;
};

static struct ssa_name read_ssa_name(const struct gimple_function *function, const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	const char *separator = memrchr(text, '_', length);
	if (!separator || separator + 1 == text + length ||
	    separator + 1 + strspn(separator + 1, DIGITS) != text + length)
		return (struct ssa_name){0};

	struct ssa_name name = {.length = length,
				.is_entry_value = text_starts_with(text + length, "(D)"),
				.variable = find_variable(function, text, length)};
	if (name.variable == NO_INDEX)
		name.variable = find_variable(function, text, separator - text);
	if (name.variable == NO_INDEX && separator != text && !name.is_entry_value)
		return (struct ssa_name){0};
	name.length += name.is_entry_value ? strlen("(D)") : 0;
	name.length += text_starts_with(text + name.length, "(ab)") ? strlen("(ab)") : 0;
	return name;
}

bool operand_is_register(const struct gimple_function *function, const char *operand,
			 struct gimple_variable *out)
{
	struct ssa_name name = read_ssa_name(function, operand);
	if (name.length == 0 || operand[name.length] != '\0')
		return false;
	// Static chains are the only ones that are not declared.
	if (out)
		*out = name.variable == NO_INDEX ? (struct gimple_variable){.type = GIMPLE_POINTER}
						 : function->variables.items[name.variable];
	return true;
}

static bool is_number(const char *operand)
{
	operand += operand[0] == '-';
	return isdigit((unsigned char)operand[0]) || strcmp(operand, "Inf") == 0 ||
	       strcmp(operand, "Nan") == 0;
}

static bool is_constant(const char *operand)
{
	return is_number(operand) || strchr("&\"{", operand[0]) ||
	       text_starts_with(operand, "__complex__");
}

/// For `REALPART_EXPR <z_1>` and the like, the operand that it is a view of. The caller frees it.
static char *viewed_operand(const char *operand)
{
	const char *start = NULL;
	if (text_starts_with(operand, "REALPART_EXPR <") ||
	    text_starts_with(operand, "IMAGPART_EXPR <") ||
	    text_starts_with(operand, "BIT_FIELD_REF <"))
		start = strchr(operand, '<') + 1;
	else if (text_starts_with(operand, "VIEW_CONVERT_EXPR<") &&
		 operand[gimple_span_until(operand, '(')])
		start = operand + gimple_span_until(operand, '(') + 1;
	if (!start)
		return NULL;
	size_t length = gimple_span_until(start, start[-1] == '(' ? ')' : '>');
	size_t first_length = gimple_span_until(start, ',');
	return string_copy_prefix(start, first_length < length ? first_length : length);
}

bool operand_is_memory(const struct gimple_function *function, const char *operand)
{
	AUTO(memory_release) char *viewed = viewed_operand(operand);
	if (viewed)
		operand = viewed;
	return !is_constant(operand) && !operand_is_register(function, operand, NULL);
}

enum gimple_type operand_type(const struct gimple_function *function, const char *operand)
{
	struct gimple_variable variable;
	if (operand_is_register(function, operand, &variable))
		return variable.type;
	if (text_starts_with(operand, "__complex__") ||
	    (is_number(operand) && strpbrk(operand, ".IN")))
		return GIMPLE_DOUBLE;
	if (!is_number(operand) || text_ends_with(operand, "B"))
		return GIMPLE_POINTER;
	long long number = strtoll(operand, NULL, 10);
	return number < INT32_MIN || number > INT32_MAX ? GIMPLE_INT64 : GIMPLE_INT32;
}

/// `is_new` may be NULL.
static const char *slot_named(struct value_writer *writer, const char *name, enum gimple_type type,
			      bool *is_new)
{
	size_t count = writer->slots.strings.count;
	uint32_t index = string_table_intern(&writer->slots, name);
	const char *slot = keep(writer, "%%s%" PRIu32, index);
	if (index == count)
		buffer_printf(&writer->entry, "  %s = alloca %s\n", slot, ir_type_name(type));
	if (is_new)
		*is_new = index == count;
	return slot;
}

const char *value_phi_slot(struct value_writer *writer, const char *result)
{
	return slot_named(writer, keep(writer, "phi %s", result),
			  operand_type(writer->function, result), NULL);
}

static const char *register_slot(struct value_writer *writer, const char *operand,
				 enum gimple_type type)
{
	bool is_new;
	const char *slot = slot_named(writer, operand, type, &is_new);
	struct ssa_name name = read_ssa_name(writer->function, operand);
	if (!is_new || !name.is_entry_value)
		return slot;
	const char *first = keep(writer, "%%p%" PRIu32, name.variable);
	if (name.variable >= writer->function->parameter_count) {
		// Not undef, which would let LLVM delete what depends on it.
		first = keep(writer, "%s.first", slot);
		buffer_printf(&writer->entry, "  %s = load %s, ptr %s\n", first, ir_type_name(type),
			      value_of_global(writer, "unknown.value").text);
	}
	buffer_printf(&writer->entry, "  store %s %s, ptr %s\n", ir_type_name(type), first, slot);
	return slot;
}

static struct ir_value number_value(struct value_writer *writer, const char *operand,
				    enum gimple_type type)
{
	struct ir_value value = {.type = type};
	if (ir_type_is_real(type)) {
		double number = is_number(operand) ? strtod(operand, NULL) : 1;
		number = type == GIMPLE_FLOAT ? (float)number : number;
		uint64_t bits;
		memcpy(&bits, &number, sizeof(bits));
		value.text = keep(writer, "0x%016" PRIX64, bits);
		return value;
	}
	uint64_t number = strtoull(operand, NULL, 10);
	if (type == GIMPLE_POINTER)
		value.text =
			number ? keep(writer, "inttoptr (i64 %" PRId64 " to ptr)", (int64_t)number)
			       : "null";
	else
		value.text = keep(writer, "%" PRId64,
				  (int64_t)(number << (64 - types[type].bits)) >>
					  (64 - types[type].bits));
	return value;
}

/// Skips to the variable or pointer that a reference starts from, as in `(*a_1)[i_2]` and
/// `MEM <int> [(int *)a_1 + 4B]`.
static const char *skip_to_base(const char *text)
{
	text += strspn(text, "(*&");
	if (!text_starts_with(text, "MEM") || !strchr(" [", text[strlen("MEM")]))
		return text;
	text += gimple_span_until(text, '[');
	text += *text != '\0';
	if (*text == '(') {
		text += 1 + gimple_span_until(text + 1, ')');
		text += *text != '\0';
	}
	return text + strspn(text, "&");
}

/// Names have dots too: `FRAME.17.n` is the field n of FRAME.17.
static size_t variable_name_length(const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	for (size_t i = 1; i < length; i++)
		if (text[i] == '.' && !isdigit((unsigned char)text[i + 1]))
			return i;
	return length;
}

static struct ir_value read_base(struct value_writer *writer, const char **text)
{
	size_t length = read_ssa_name(writer->function, *text).length;
	bool is_register = length > 0;
	if (!is_register)
		length = variable_name_length(*text);
	AUTO(memory_release) char *name = string_copy_prefix(*text, length);
	*text += length;
	if (is_register)
		return operand_read(writer, name, GIMPLE_POINTER);
	if (find_variable(writer->function, name, length) == NO_INDEX)
		return value_of_global(writer, name);
	return value_of_global(writer, keep(writer, "%s.%s", name, writer->function->symbol));
}

struct ir_value operand_address(struct value_writer *writer, const char *reference,
				enum gimple_type element)
{
	AUTO(memory_release) char *viewed = viewed_operand(reference);
	const char *rest = skip_to_base(viewed ? viewed : reference);
	if (*rest == '"')
		return value_of_global(writer, "string.literal");
	struct ir_value address = read_base(writer, &rest);

	AUTO(buffer_release) struct buffer field = {0};
	if (viewed && text_starts_with(reference, "IMAG"))
		buffer_puts(&field, "imaginary");
	for (; *rest; rest++) {
		size_t length = *rest == '[' ? read_ssa_name(writer->function, rest + 1).length : 0;
		if (length > 0) {
			const char *index = keep(writer, "%.*s", (int)length, rest + 1);
			address = value_compute(writer, GIMPLE_POINTER,
						"getelementptr %s, ptr %s, i64 %s",
						ir_type_name(element), address.text,
						operand_read(writer, index, GIMPLE_INT64).text);
			rest += length;
		} else if (!strchr(")]", *rest)) {
			buffer_u8(&field, *rest);
		}
	}
	if (field.size == 0)
		return address;
	size_t ordinal = 1 + string_table_intern(&writer->fields, buffer_text(&field));
	return value_compute(writer, GIMPLE_POINTER, "getelementptr i8, ptr %s, i64 %zu",
			     address.text, ordinal * FIELD_SPACING_BYTES);
}

struct ir_value operand_read(struct value_writer *writer, const char *operand,
			     enum gimple_type type)
{
	struct gimple_variable variable;
	AUTO(memory_release) char *viewed = viewed_operand(operand);
	const char *plain = viewed ? viewed : operand;
	if (operand_is_register(writer->function, plain, &variable)) {
		struct ir_value value = value_compute(writer, variable.type, "load %s, ptr %s",
						      ir_type_name(variable.type),
						      register_slot(writer, plain, variable.type));
		value.is_unsigned = variable.is_unsigned;
		return value_convert(writer, value, type);
	}
	if (plain[0] == '&' || plain[0] == '"')
		return value_convert(writer, operand_address(writer, plain, GIMPLE_INT64), type);
	if (is_constant(plain))
		return number_value(writer, plain, type);
	return value_compute(writer, type, "load %s, ptr %s", ir_type_name(type),
			     operand_address(writer, operand, type).text);
}

void operand_write(struct value_writer *writer, const char *operand, struct ir_value value)
{
	struct gimple_variable variable;
	const char *place;
	if (operand_is_register(writer->function, operand, &variable)) {
		value = value_convert(writer, value, variable.type);
		place = register_slot(writer, operand, variable.type);
	} else {
		place = operand_address(writer, operand, value.type).text;
	}
	buffer_printf(&writer->body, "  store %s %s, ptr %s\n", ir_type_name(value.type),
		      value.text, place);
}
