/// Translates GCC's GIMPLE into LLVM's text form, for sources that clang or flang will not take.
/// The result is for reading, not for running: control flow, calls, arithmetic and the number of
/// memory accesses are those of the source, while layouts and some types are made up.
#pragma once

#include "base/buffer.h"
#include "capture/gcc_assembly.h"
#include "capture/gimple_dump.h"

/// `source` is the absolute path of the source; `folder` is where GCC ran.
void gimple_ir_write(const struct gimple_dump *dump, const struct gcc_assembly *assembly,
		     const char *source, const char *folder, struct buffer *out);
