/// Brings IR into the one form that the model sees, whichever front end made it: values in
/// registers, simple control flow, loops as the source has them, and no debug information.
/// Large tables of data are blanked, so it may only be run if KEEP_DATA_VARIABLE was set.
#pragma once

#include "module.h"
#include "object_code.h"

#define KEEP_DATA_VARIABLE "HOTSEAT_KEEP_DATA"

/// With an object, the result has the functions that the object has, and mirrors its inlining.
/// With NULL, every function stays. A module that is already prepared is left alone.
MUST_CHECK struct error *prepare_module(LLVMModuleRef module, struct object_code *object);
/// True for a prepared module that has lost some of its data.
bool prepare_blanked_data(LLVMModuleRef module);
