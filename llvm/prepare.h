/// Brings IR into the one form that the model sees, whichever front end made it: values in
/// registers, simple control flow, loops as the source has them, and no debug information.
/// Prepared IR is for reading only; it would not run.
#pragma once

#include "module.h"
#include "object_code.h"

/// With an object, the result has the functions that the object has, and mirrors its inlining.
/// With NULL, every function stays. A module that is already prepared is left alone.
MUST_CHECK struct error *prepare_module(LLVMModuleRef module, struct object_code *object);
