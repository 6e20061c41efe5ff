/// flang cannot read gfortran's modules, so it gets twins of its own. A twin is kept in the user's
/// cache folder under the hash of gfortran's file, and so follows that file wherever a build
/// copies, moves or installs it.
#pragma once

#include "base/string_list.h"
#include "ir/frontend.h"

struct staged_module {
	char *name;
	/// The twin's name in the cache.
	char *key;
	bool lacks_twin;
};

/// The modules in the work folder of one compiler call. Starts zeroed.
struct fortran_modules {
	VEC(struct staged_module) staged;
	/// What the call's own sources define.
	string_list defined;
};

/// Puts the twins of the modules that the job's source uses into its work folder. Fails if one of
/// gfortran's modules has none.
MUST_CHECK struct error *fortran_modules_stage(struct fortran_modules *modules,
					       const struct frontend_job *job);
/// Once gfortran has finished, keeps the twins of the modules that it wrote.
void fortran_modules_publish(struct fortran_modules *modules, const struct compiler_call *call,
			     const char *work_folder);
void fortran_modules_release(struct fortran_modules *modules);
