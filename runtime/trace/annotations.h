/// Listens to the regions that a program marks with hotseat.h.
#pragma once

#include "wire/module_notes.h"

/// Call it before the module's code runs.
void annotations_add_module(const struct module_notes *notes, uintptr_t load_bias);
