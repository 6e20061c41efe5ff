/// Stores IR in, and finishes the patch points of, the files that the user's compiler wrote.
#pragma once

#include <time.h>

#include "capture/compilation.h"

/// The objects or the linked file that the call is to write. The caller releases the list.
string_list outputs_list(const struct compiler_call *call);

/// After -c. A call that failed may have written some of its objects all the same: then
/// `written_after` tells them from old ones. Otherwise it is NULL.
MUST_CHECK struct error *outputs_finish_objects(struct compilation *job,
						const struct timespec *written_after);
MUST_CHECK struct error *outputs_finish_link(struct compilation *job);
