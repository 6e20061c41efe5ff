/// One compiler call: the user's compiler makes the code and has the last word on status,
/// diagnostics and files; IR is made beside it and stored in what it wrote.
#pragma once

#include "capture/build.h"

/// A call that needs nothing added replaces this process. An error after the compiler has run
/// means that the code is there and its IR is not.
MUST_CHECK struct error *capture_compile(char *const *argv, struct capture_outcome *out);
