/// What the clang and flang halves of frontend_run() share.
#pragma once

#include "base/process.h"
#include "ir/frontend.h"

MUST_CHECK struct error *frontend_run_clang(const struct frontend_job *job, char **out_omissions);
MUST_CHECK struct error *frontend_run_flang(const struct frontend_job *job, char **out_omissions);

/// Runs a front end in `folder`, within limits of time and memory. A failing status is no error.
MUST_CHECK struct error *frontend_process_run(const string_list *command, const char *folder,
					      struct process_output *out);
/// Says in one line why a run of the front end `name` failed.
MUST_CHECK struct error *frontend_process_failure(const char *name, struct process_output *output);

bool frontend_uses_openmp(const struct compiler_call *call);
/// Appends the -I options that an MPI wrapper adds, if the call's compiler is one.
void frontend_add_wrapper_folders(const struct compiler_call *call, string_list *command);
