/// Inlines in the IR what the user's compiler inlined in the object, so that each function of the
/// binary is predicted from the code that is really in it.
#pragma once

#include "definitions.h"

/// Inlines each call that the caller's machine code does not make. Recursive calls stay, and so do
/// calls that would make the module grow without bound. With no object to go by, inlines only the
/// small functions of the C++ library, which would otherwise crowd out the program's own.
void mirror_inlining(const struct definitions *definitions, struct object_code *object);
