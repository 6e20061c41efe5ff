/// Asks hotseat how to patch a module, and waits for the answer.
#pragma once

#include <link.h>

#include "wire/module_notes.h"
#include "wire/patch_plan.h"

/// Returns NULL if there is nothing to patch. The caller detaches the plan's segment.
/// Sets *notes either way, unless hotseat could not be asked.
struct patch_plan *request_plan(const struct link_map *module, struct module_notes *notes);
