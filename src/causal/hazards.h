/// The calls after which a tick could harm a process. The preloaded runtime sees them coming. An
/// injected one does not, so the executable is searched for them first.
#pragma once

#include "symbols/elf_file.h"
#include "wire/causal.h"

/// Finds a call of syscall(), prctl() or setrlimit() whose constant arguments make it a hazard,
/// whether it ever runs or not. That needs no symbols. With them, it also finds code that makes
/// stacks on which a tick may have no room.
enum causal_hazard hazard_find(const struct elf_file *program);
/// Why a process is left out, and what to do about it. The caller frees it.
char *hazard_explain(enum causal_hazard hazard, bool is_only_feared);
