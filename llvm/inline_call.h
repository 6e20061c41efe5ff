/// The one operation that LLVM's C interface lacks.
#pragma once

#include <llvm-c/Types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Replaces a direct call with its callee's body, and passes each call in the copy to `on_call`.
/// Returns false and changes nothing if the callee cannot be inlined, as when it calls itself.
bool inline_call(LLVMValueRef call, void (*on_call)(LLVMValueRef call, void *context),
		 void *context);

#ifdef __cplusplus
}
#endif
