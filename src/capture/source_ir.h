/// The IR of one source on its way into a record.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct source_ir {
	/// The absolute path of the file that the user wrote.
	char *source;
	/// The file with the front end's IR, or NULL if there is none.
	char *input;
	/// Empty until the input has been prepared.
	struct buffer packed_bitcode;
	/// As in `struct ir_record`, but may be NULL.
	char *problem;
};

void source_ir_release(struct source_ir *ir);
/// Gives up on the source's IR because of `err`, which this frees.
void source_ir_fail(struct source_ir *ir, struct error *err);

/// Has hotseat-llvm prepare the input, if there is one. `object` is the file that the compiler made
/// of the source, or NULL. Trouble becomes the problem.
void source_ir_prepare(struct source_ir *ir, const char *object, const char *scratch);

static inline bool source_ir_exists(const struct source_ir *ir)
{
	return ir->packed_bitcode.size > 0;
}

/// Appends the record to `out`.
void source_ir_write(const struct source_ir *ir, const char *compiler, const char *object,
		     struct buffer *out);
/// Tells the build's journal how the source fared.
void source_ir_report(const struct source_ir *ir);
