/// The stack with which a program starts: its arguments, environment and auxiliary vector.
#pragma once

#include "launch.h"
#include "loader.h"

/// Maps and fills the stack, and points the kernel's /proc files at it. Returns the stack pointer,
/// or a negative errno.
long initial_stack_build(const struct launch *launch, const struct program *program,
			 const struct loaded_program *loaded);
