/// Turns GIMPLE operands into LLVM values, writing the instructions that they take.
///
/// Each SSA name gets a stack slot, which the IR's preparation promotes again. All other variables
/// become external globals, of which nothing can be assumed. A value is converted to whatever type
/// its user needs, so the IR is valid even where a type was misjudged.
#pragma once

#include "base/buffer.h"
#include "capture/gimple_dump.h"

struct ir_value {
	enum gimple_type type;
	bool is_unsigned;
	/// As an operand in LLVM's text: "%v12", "@\"name\"", "3".
	const char *text;
};

/// What the writing of one function needs.
struct value_writer {
	const struct gimple_function *function;
	/// The module's global names so far, which this adds to.
	struct string_table *globals;
	/// The entry block: slots, and their first values.
	struct buffer entry;
	struct buffer body;

	struct string_table slots;
	struct string_table fields;
	struct string_table texts;
	size_t value_count;
};

void value_writer_release(struct value_writer *writer);

const char *ir_type_name(enum gimple_type type);
bool ir_type_is_real(enum gimple_type type);
/// Appends a name or string in LLVM's quotes.
void ir_append_quoted(struct buffer *out, const char *text);

/// Writes an instruction that has a result.
PRINTF_LIKE(3, 4)
struct ir_value value_compute(struct value_writer *writer, enum gimple_type type,
			      const char *format, ...);
struct ir_value value_convert(struct value_writer *writer, struct ir_value value,
			      enum gimple_type type);
struct ir_value value_of_global(struct value_writer *writer, const char *symbol);

/// True for an SSA name, and then *out is its declaration. `out` may be NULL.
bool operand_is_register(const struct gimple_function *function, const char *operand,
			 struct gimple_variable *out);
/// True for a variable or a reference that has to be loaded from.
bool operand_is_memory(const struct gimple_function *function, const char *operand);
/// The type that a register or a constant has by itself.
enum gimple_type operand_type(const struct gimple_function *function, const char *operand);

struct ir_value operand_read(struct value_writer *writer, const char *operand,
			     enum gimple_type type);
void operand_write(struct value_writer *writer, const char *operand, struct ir_value value);
struct ir_value operand_address(struct value_writer *writer, const char *reference,
				enum gimple_type element);

/// The slot in which a phi's operands arrive. Each predecessor writes it before it jumps.
const char *value_phi_slot(struct value_writer *writer, const char *result);
