/// The command that makes the code: the user's own, plus patch points and relocations, minus
/// stripping.
#pragma once

#include "ir/compiler_call.h"
#include "wire/capture.h"

struct user_command {
	string_list argv;
	/// The word of `argv` by which hotseat asks for patch points, or NULL.
	const char *patch_point_option;
	/// Where in `argv` hotseat asks the linker to keep its relocations, or 0.
	size_t relocations_word;
	/// The user asked to strip the output, and only its debug information is.
	bool keeps_symbols;
};

/// `arguments` are the call's, as written. With `wants_patch_points`, they are asked for unless
/// the compiler has none to give or the user has other plans for the start of each function.
struct user_command user_command_make(const struct compiler_call *call, char *const *arguments,
				      enum driver_kind driver, bool wants_patch_points);
/// For a command that has a `relocations_word`.
void user_command_drop_relocations(struct user_command *command);
void user_command_release(struct user_command *command);
/// True if the compiler, being too old or built otherwise, refuses the request for patch points.
/// Runs it to find out.
bool user_command_lacks_patch_points(const struct user_command *command, enum driver_kind driver,
				     const char *scratch);
