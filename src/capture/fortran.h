/// IR from flang for a source that gfortran compiles.
#pragma once

#include "capture/fortran_modules.h"
#include "capture/source_ir.h"
#include "ir/frontend.h"

/// Like frontend_run(), but flang gets the text as gfortran's preprocessor leaves it, and modules
/// that it can read. Sets the problem of `ir`, and its source if the job's is only a preprocessed
/// copy.
MUST_CHECK struct error *fortran_make_ir(const struct frontend_job *job,
					 struct fortran_modules *modules, struct source_ir *ir);
