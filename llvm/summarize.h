#pragma once

#include "base/buffer.h"
#include "module.h"

/// Appends the summary of a prepared module, as wire/ir_summary.h lays it out.
void summarize_module(LLVMModuleRef module, struct buffer *out);
