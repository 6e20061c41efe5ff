/// Decides whether a compiler call makes code for the user's program.
#pragma once

#include "ir/compiler_call.h"

enum call_purpose {
	/// It makes objects or links them.
	PURPOSE_CODE,
	/// The same, for a processor or system that hotseat does not run on.
	PURPOSE_FOREIGN_CODE,
	/// A configure probe, or anything whose output is not machine code in a file.
	PURPOSE_OTHER,
};

/// `driver_name` is the name of the compiler's file, with links followed.
enum call_purpose call_purpose_of(const struct compiler_call *call, const char *driver_name);
