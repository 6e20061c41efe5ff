/// Finds each routine's machine code in its binary.
#pragma once

#include "predict/program.h"

/// Sets each routine's `compiled`, and the `routines` of each binary's links.
void bind_routines(struct program *program);

/// What the symbol table calls the record's source, without any folder.
const char *record_unit(const struct ir_record *record);
