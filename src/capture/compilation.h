/// The state of one compiler call that makes code, shared by the steps of capture_compile().
#pragma once

#include "capture/fortran_modules.h"
#include "capture/source_ir.h"
#include "capture/user_command.h"

struct compilation {
	struct compiler_call *call;
	/// The compiler and its arguments, as written.
	char *const *argv;
	/// What `argv` points into, if hotseat has added to it.
	string_list extended_argv;
	enum driver_kind driver;
	struct user_command command;
	char *scratch;
	/// A copy of standard input, if that is a source.
	char *input_copy;
	struct fortran_modules modules;
	/// One for each of the call's sources, once the front ends have run.
	VEC(struct source_ir) irs;
};

void compilation_release(struct compilation *job);

/// If a source comes from standard input, reads it, so that two compilers can have it.
MUST_CHECK struct error *compilation_copy_input(struct compilation *job);
/// Runs clang or flang on every source. Trouble becomes the source's problem.
void compilation_run_frontends(struct compilation *job);
/// Finishes the IR of one source, appends its records to `out`, and reports how it fared. `object`
/// holds the source's machine code, or is NULL.
void compilation_write_record(struct compilation *job, size_t source_index, const char *object,
			      struct buffer *out);
