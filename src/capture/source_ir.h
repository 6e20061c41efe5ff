/// The IR of one source on its way into a record.
#pragma once

#include "base/buffer.h"
#include "ir/compiler_call.h"

struct source_ir {
	/// The absolute path of the file that the user wrote.
	char *source;
	/// The front end's output, or NULL if there is none.
	char *bitcode_path;
	/// As in `struct ir_record`, but may be NULL.
	char *problem;
};

void source_ir_release(struct source_ir *ir);
/// Gives up on the source's IR because of `err`, which this frees.
void source_ir_fail(struct source_ir *ir, struct error *err);

/// Prepares the bitcode and appends the record to `out`. `object` is the file that the compiler
/// made of this source alone, or NULL. Trouble becomes the record's problem.
void source_ir_write(struct source_ir *ir, const char *compiler, const char *object,
		     const char *scratch, struct buffer *out);
