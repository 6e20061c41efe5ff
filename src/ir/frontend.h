/// Makes IR from a source with clang or flang, whichever compiler the command line was meant for.
/// The run writes nothing outside the folders that it is given.
#pragma once

#include "ir/compiler_call.h"

struct frontend_job {
	const struct compiler_call *call;
	/// C, C++ or Fortran; as a rule one of the call's sources.
	const struct compiler_source *source;
	/// If `source` is a copy, the folder of the original, where its included files are. Or
	/// NULL.
	const char *original_folder;
	/// An absolute, private folder. flang looks for modules there first and writes its own
	/// there, so jobs that share the folder see each other's modules.
	const char *work_folder;
	/// The absolute path of the bitcode to write. It is unoptimised and has line tables;
	/// `hotseat-llvm prepare` takes it from there.
	const char *output;
	/// The caller has another way to whole IR, so fail rather than leave OpenMP out.
	bool must_be_whole;
};

/// On success *out_omissions is NULL, or says what had to be left out; the caller frees it.
/// An error gives the front end's first complaint, in one line. Its system_code is ENOENT if the
/// front end is not installed.
MUST_CHECK struct error *frontend_run(const struct frontend_job *job, char **out_omissions);
