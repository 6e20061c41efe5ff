/// Lets a program include hotseat.h, or use the module hotseat, with no option of its own. A copy
/// that the project has itself comes first. If anything here fails, the compiler will say what it
/// misses.
#pragma once

#include "ir/compiler_call.h"

/// Puts the header at the end of the search path of every compiler that this process starts.
void annotations_offer_header(void);
/// If the call needs the module and would not find it, compiles it into the user's cache, and
/// returns the option that finds it there for the caller to free. Otherwise returns NULL.
/// `compiler_path` is the call's compiler.
char *annotations_module_option(const struct compiler_call *call, const char *compiler_path);
/// If the call links code that uses the module, appends the library with its procedures.
void annotations_add_library(const struct compiler_call *call, string_list *command);
